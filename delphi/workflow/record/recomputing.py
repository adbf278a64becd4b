"""Computing a bundle's results again. This needs no database and no secret."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from io import StringIO
from math import isclose
from typing import Any

import pandas as pd
from pydantic import TypeAdapter

from delphi.analysis.base.judgments import UNLINKED
from delphi.analysis.rounds.summary import VERSION, Analysis, summarise
from delphi.analysis.rounds.table import tabulate
from delphi.errors import Refused
from delphi.files.judgments import write_judgments
from delphi.protocol.actions import Action
from delphi.protocol.record import AuditStep, MeetingJudgment, Statement
from delphi.protocol.study import Protocol
from delphi.questions.base import question_id
from delphi.reports.record.study_history import StudyHistory
from delphi.workflow.answers.judgments import commitment
from delphi.workflow.answers.not_asked import omissions_digest
from delphi.workflow.core import audit
from delphi.workflow.meetings.outcomes import words_digest
from delphi.workflow.privacy.digests import digests_after_erasures
from delphi.workflow.record.bundles import FORMAT, ClosedRound, evidence_path, judgments_of, outcome_entries
from delphi.workflow.record.statements import entry_faults
from delphi.workflow.studies.studies import (
    AMENDMENTS,
    attached_to,
    digest_as_created,
    own_files_in,
    settings_in_round,
    version_digest,
    worded_in_round,
)

# Another processor or build of SciPy ends a numerical search on slightly different digits.
_RELATIVE, _ABSOLUTE = 1e-6, 1e-12
# No release may change these, so they are compared in summaries of any version.
_LASTING = ("item", "criterion", "round", "n", "unable", "counts", "verdict")


@dataclass(frozen=True)
class RoundCheck:
    number: int
    fingerprint: str
    """The fingerprint of the judgments and the summary that the bundle holds."""
    is_as_recorded: bool
    results: int
    differences: list[str]
    erasures: int
    unchecked: list[str]
    """The words of a meeting that could not be checked against the trail, and why."""
    is_older: bool
    """Whether an earlier release froze the summary. Only its counts and verdicts are then recomputed."""


@dataclass(frozen=True)
class Recomputed:
    account: StudyHistory
    software: dict[str, str]
    rounds: list[RoundCheck]

    @property
    def differs(self) -> bool:
        return any(each.differences or not each.is_as_recorded for each in self.rounds)

    @property
    def matches(self) -> bool:
        return not self.differs and not any(each.unchecked for each in self.rounds)


def recompute(files: Mapping[str, bytes]) -> Recomputed:
    """Recompute a bundle's rounds and compare them with its summaries. Raise `Refused` if it is not whole."""
    if "manifest.json" not in files:
        raise Refused("this is not a bundle: it has no manifest.json.")
    try:
        return _recompute(files, json.loads(files["manifest.json"]))
    except Refused:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:200]}"
        raise Refused(f"its files are not laid out as a bundle’s ({cause}).") from None


def _check_files(files: Mapping[str, bytes], digests: Mapping[str, str]) -> None:
    for name in sorted({*files, *digests} - {"manifest.json"}):
        if name not in files or name not in digests:
            raise Refused(f"{name} was {'inserted' if name in files else 'removed'}.")
        if sha256(files[name]).hexdigest() != digests[name]:
            raise Refused(f"{name} was altered.")


_Spec = dict[str, Any]


def _protocol_file(files: Mapping[str, bytes]) -> tuple[_Spec, list[_Spec]]:
    """Read protocol.json into its settings and each item's versions, oldest first."""
    settings = json.loads(files["protocol.json"])
    specs = settings.pop("items")
    place = {id: k for k, id in enumerate(dict.fromkeys(spec["id"] for spec in specs))}
    return settings, sorted(specs, key=lambda spec: (place[spec["id"]], spec["version"]))


def _check_protocol(
    files: Mapping[str, bytes], settings: _Spec, specs: list[_Spec], account: StudyHistory
) -> None:
    """Refuse a protocol.json or an attachment that does not match the trail's digests."""
    positions, digests = {id: k for k, id in enumerate(account.protocol.items_by_id)}, []
    for spec in specs:
        id, attached = spec["id"], attached_to(spec)
        held = {each["digest"]: sha256(files.get(evidence_path(each), b"")).hexdigest() for each in attached}
        if any(named != found for named, found in held.items()):
            raise Refused(f"an attachment of item “{id}” was altered or removed.")
        digests.append(version_digest(id, spec["version"], positions[id], spec, held))
    for own in own_files_in(settings, (step.details for step in account.did(Action.PROTOCOL_AMENDED))):
        if sha256(files.get(evidence_path(own), b"")).hexdigest() != own["digest"]:
            raise Refused(f"the file “{own['file']}” was altered or removed.")
    found = digest_as_created(
        account.protocol.slug,
        settings,
        digests,
        amendments=_amendments(account),
        reissued=_reissues(account),
    )
    (created,) = account.did(Action.STUDY_CREATED)
    if found != created.details["protocol"]:
        raise Refused("protocol.json is not the protocol that the trail vouches for.")


def _amendments(account: StudyHistory) -> list[dict[str, Any]]:
    return [step.details for step in account.did(*AMENDMENTS)]


def _reissues(account: StudyHistory) -> list[dict[str, Any]]:
    return [
        step.details for step in account.did(Action.DOSSIER_ISSUED, Action.ITEM_REVISED, Action.ITEM_ADDED)
    ]


def _check_wording(settings: _Spec, specs: list[_Spec], account: StudyHistory, round: ClosedRound) -> None:
    then = Protocol.model_validate(
        settings_in_round(round.number, settings, _amendments(account))
        | {"items": worded_in_round(round.number, specs, _reissues(account))}
    )
    if then.model_dump() != round.protocol.model_dump():
        raise Refused(f"rounds/{round.number}/protocol.json is not the protocol as it was then.")


def _account(
    files: Mapping[str, bytes], settings: _Spec, specs: list[_Spec], amendments: int
) -> StudyHistory:
    protocol = Protocol.model_validate(settings | {"items": [*{spec["id"]: spec for spec in specs}.values()]})
    steps = TypeAdapter(list[AuditStep]).validate_json(files["trail.json"])
    entries = {int(number): text for number, text in json.loads(files["statements.json"]).items()}
    vouched = {
        step.number: step.details["digest"]
        for step in steps
        if step.action in (Action.RECORD_STATED, Action.RECORD_SIGNED)
    }
    reworded = [
        pair for step in steps if step.action == Action.RECORD_REWORDED for pair in step.details["digests"]
    ]
    for _, fault in entry_faults(entries, digests_after_erasures(vouched, reworded)):
        raise Refused(fault)
    statements = {number: Statement.model_validate_json(text) for number, text in entries.items()}
    return StudyHistory(protocol, steps, statements, None, amendments=amendments)


def _outcome_faults(
    round: ClosedRound, entries: Mapping[str, Any], salts: Mapping[str, str], rows: Mapping[str, Any]
) -> Iterator[str]:
    if [made.item for made in round.agreed] != [*entries]:
        yield "an outcome was removed or inserted"
        return
    for made in round.agreed:
        entry = entries[made.item]
        if entry["answer"] != audit.digest(made.answer):
            yield f"item “{made.item}”: the agreed judgment is not the recorded one"
        if row := rows.get(made.item):
            is_recorded = audit.digest(row) == entry["digest"] and MeetingJudgment.model_validate(row) == made
        else:
            is_recorded = made.item not in salts or words_digest(made, salts[made.item]) == entry["words"]
        if not is_recorded:
            yield f"item “{made.item}”: the explanation or the dissent is not the recorded one"
    if [*entries.values()][-1]["summary"] != audit.digest(round.analysis):
        yield "the frozen summary is not the recorded one"


def _unchecked(entries: Mapping[str, Any], checked: Collection[str]) -> list[str]:
    return [
        f"the meeting’s explanation and dissent on item “{item}”, "
        "which the bundle says are no longer worded as they were recorded"
        for item in entries
        if item not in checked
    ]


def _recompute(files: Mapping[str, bytes], manifest: dict[str, Any]) -> Recomputed:
    if manifest["format"] != FORMAT:
        raise Refused(f"it has format {manifest['format']}, and this release reads format {FORMAT}.")
    _check_files(files, manifest["files"])
    settings, specs = _protocol_file(files)
    account = _account(files, settings, specs, manifest.get("amendments", 0))
    if account.version != manifest["version"]:
        raise Refused("trail.json is not that of the version in the manifest.")
    _check_protocol(files, settings, specs, account)
    recorded = {
        step.details["round"]: step.details["commitment"] for step in account.did(Action.ROUND_CLOSED)
    }
    not_asked = {s.details["round"]: s.details.get("not_asked") for s in account.did(Action.ROUND_CLOSED)}
    if stray := {*recorded} ^ {*map(int, manifest["rounds"])}:
        raise Refused(f"round {min(stray)} was removed or inserted.")
    if not recorded:
        raise Refused("it has no closed round, so there is nothing to compute.")

    rounds, checks = list[ClosedRound](), []
    for number in sorted(recorded):
        folder, facts = f"rounds/{number}", manifest["rounds"][str(number)]
        protocol = Protocol.model_validate(json.loads(files[f"{folder}/protocol.json"]))
        answers = pd.DataFrame(json.loads(files[f"{folder}/answers.json"]), dtype=object)
        frozen, erasures = files[f"{folder}/summary.json"].decode(), int(facts["erasures"])
        omissions = json.loads(files.get(f"{folder}/not-asked.json", "[]"))
        if omissions_digest(omissions) != not_asked[number]:
            raise Refused(f"{folder}/not-asked.json is not what the trail vouches for.")
        closed = ClosedRound(number, protocol, answers, frozen, facts["salt"], omissions=omissions)
        results, found = _compare(rounds, closed, erasures)
        entries, salts = outcome_entries(account, number), facts["outcome_salts"]
        rows = json.loads(files.get(f"{folder}/agreed-rows.json", "{}"))
        if entries:
            agreed = TypeAdapter(list[MeetingJudgment]).validate_json(files[f"{folder}/agreed.json"])
            closed = replace(closed, agreed=agreed, analysis=files[f"{folder}/agreed-summary.json"].decode())
            later = [*_outcome_faults(closed, entries, salts, rows), *_compare(rounds, closed, erasures)[1]]
            found += [f"after the meeting, {each}" for each in later]
        rounds.append(closed)
        fingerprint = commitment(protocol, answers, frozen, facts["salt"])
        is_recorded, unchecked = fingerprint == recorded[number], _unchecked(entries, {*salts, *rows})
        is_older = json.loads(frozen).get("version") != VERSION
        checks.append(
            RoundCheck(number, fingerprint, is_recorded, results, found, erasures, unchecked, is_older)
        )
    result = Recomputed(account, dict(manifest["software"]), checks)
    if not result.differs:  # otherwise the differences say more
        for each in rounds:
            _check_wording(settings, specs, account, each)
        write_judgments(judgments_of(rounds), table := StringIO())
        if table.getvalue().encode() != files["judgments.csv"]:
            raise Refused("judgments.csv does not hold the rounds’ answers.")
    return result


def _compare(earlier: list[ClosedRound], round: ClosedRound, erasures: int) -> tuple[int, list[str]]:
    """Return how many results the round has, and where they differ from its frozen ones."""
    frozen = Analysis.model_validate_json(round.analysis)
    judgments = tabulate(judgments_of([*earlier, round]), round.protocol)
    rulebooks = frozen.rulebooks
    if rulebooks[round.number].item_rule:  # It may ask for verdicts of earlier rounds.
        for each in earlier:
            rulebooks |= Analysis.model_validate_json(each.analysis).rulebooks
    judgments = judgments.under(rulebooks)
    absent = (name for each in frozen.rounds for name in each.absent_groups)  # No answer shows these groups.
    again = summarise(judgments.with_groups(absent, round.number), [round.number])
    then, now = frozen.to_dict(), Analysis.model_validate_json(again.model_dump_json()).to_dict()
    if then["version"] > VERSION:
        raise Refused(
            f"round {round.number} was closed by a newer release of delphi. Upgrade to recompute it."
        )
    if then["version"] < VERSION:
        return len(then["items"]), list(_differences(_lasting(then), _lasting(now), ""))
    divided = {made.item for made in round.agreed if made.answer is None}
    for result in then["items"]:
        if question_id(result["item"], result["criterion"]) in divided:  # the meeting added the last note
            result["notes"].pop()
    if erasures:
        _allow_for_erasures(then, now, erasures)
    if any(
        name.startswith(UNLINKED) for each in (*earlier, round) for name in each.answers["expert"].unique()
    ):
        _allow_for_unlinking(then, now)
    return len(then["items"]), list(_differences(then, now, ""))


def _lasting(analysis: dict[str, Any]) -> dict[str, Any]:
    return {"items": [{key: result.get(key) for key in _LASTING} for result in analysis["items"]]}


def _allow_for_erasures(then: dict[str, Any], now: dict[str, Any], erasures: int) -> None:
    """Ignore the count and the flag that depend on whether a reason was given, which an erasure removes."""
    for frozen, again in zip(then["items"], now["items"], strict=False):
        before, after = frozen.get("change"), again.get("change")
        if before and after and 0 < before["explained"] - after["explained"] <= erasures:
            after["explained"] = before["explained"]
    for result in (*then["items"], *now["items"]):
        result["flags"] = [flag for flag in result["flags"] if flag["code"] != "conformity"]


def _allow_for_unlinking(then: dict[str, Any], now: dict[str, Any]) -> None:
    """Ignore turnout and attrition, which written answers without pseudonyms can no longer show."""
    for frozen, again in zip(then["rounds"], now["rounds"], strict=True):
        again |= {key: frozen[key] for key in ("experts", "groups", "absent_groups")}
        for result in (frozen, again):
            result["flags"] = [flag for flag in result["flags"] if flag["code"] != "attrition"]


def _differences(then: Any, now: Any, place: str) -> Iterator[str]:
    if isinstance(then, dict) and isinstance(now, dict):
        place = f"item “{question_id(then['item'], then.get('criterion'))}”" if "item" in then else place
        for key in then | now:
            yield from _differences(then.get(key), now.get(key), f"{place} {key}".strip())
    elif isinstance(then, list) and isinstance(now, list):
        if len(then) != len(now):
            yield f"{place}: {len(then)} frozen, {len(now)} recomputed"
        else:
            for pair in zip(then, now, strict=True):
                yield from _differences(pair[0], pair[1], place)
    elif then != now and not (
        isinstance(then, float)
        and isinstance(now, float)
        and isclose(then, now, rel_tol=_RELATIVE, abs_tol=_ABSOLUTE)
    ):
        yield f"{place}: frozen {then!r:.80}, recomputed {now!r:.80}"
