"""The bundle: all that is needed to compute a study's results again, and nothing that names an expert."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from io import StringIO
from pathlib import PurePath
from typing import Any

import pandas as pd
from sqlmodel import Session, select

from delphi.analysis.audience.reasons import ERASED_WORDS
from delphi.analysis.base.judgments import UNLINKED
from delphi.files.archive import zipped
from delphi.files.judgments import write_judgments
from delphi.protocol.actions import Action
from delphi.protocol.record import MeetingJudgment
from delphi.protocol.study import Protocol
from delphi.reports.record.study_history import StudyHistory
from delphi.reports.templating import render
from delphi.store.models.meetings import Agreement, Meeting
from delphi.store.models.profiles import DomainOrder
from delphi.store.models.studies import Participant, Round, Study, Summary, Trail
from delphi.version import __version__
from delphi.workflow.answers.judgments import (
    agreed_table,
    agreements_on,
    closed_rounds,
    concat_tables,
    counted_answers,
    not_asked_table,
    protocol_in_round,
    round_table,
)
from delphi.workflow.answers.not_asked import Omissions, omissions_of
from delphi.workflow.answers.results.summaries import last_closed, shared_outcome
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.meetings.outcomes import words_digest, words_salt
from delphi.workflow.meetings.transactions import row_digest
from delphi.workflow.privacy.digests import digests_after_erasures
from delphi.workflow.record.statements import account_of, entries_of
from delphi.workflow.rounds.drafting.lineage import lineages_of
from delphi.workflow.studies.masking import name_mask
from delphi.workflow.studies.redactions import redaction_texts, redactions_of
from delphi.workflow.studies.studies import attached_to, files_of, item_versions, own_files_in, protocol_of
from delphi.workflow.studies.unlinked_answers import aliases_of, apply_aliases
from delphi.workflow.themes.reading import coded_workspace
from delphi.workflow.themes.tables import codes_table

FORMAT = 1
WITHHELD = "[withheld]"


@dataclass(frozen=True)
class ClosedRound:
    number: int
    protocol: Protocol
    """The protocol as it was worded in this round."""
    answers: pd.DataFrame
    analysis: str
    salt: str
    agreed: Sequence[MeetingJudgment] = ()
    agreed_analysis: str = ""
    """The summary as it was frozen again with what a meeting agreed."""
    omissions: Omissions = ()


def software() -> dict[str, str]:
    return {"delphi": __version__, **{name: version(name) for name in ("numpy", "scipy", "pandas")}}


def judgments_of(rounds: Sequence[ClosedRound]) -> pd.DataFrame:
    tables = []
    for each in rounds:
        agreements = [Agreement(**made.model_dump()) for made in each.agreed]
        tables.append(round_table(each.protocol, each.number, each.answers))
        tables.append(not_asked_table(each.protocol, each.number, each.omissions))
        tables.append(agreed_table(each.protocol, each.number, agreements))
    return concat_tables(tables)


def _shareable(
    answers: pd.DataFrame, shown: "pd.Series[Any]", protocol: Protocol, mask: Callable[[str], str]
) -> pd.DataFrame:
    """Reduce words to what the panel may read. Withheld ones leave a mark, as the analysis counts reasons."""

    def words(text: str, private: bool, instead: str | None) -> str:
        return text and (
            WITHHELD if private or instead == "" or text == ERASED_WORDS else mask(instead or text)
        )

    def written(answer: str, private: bool, instead: str | None) -> str:
        return audit.canonical_json({"answer": words(json.loads(answer)["answer"], private, instead)})

    answers = answers.assign(private=answers["private"].astype(bool))
    unjudged = [id for id, question in protocol.questions.items() if question.is_prose]
    texts = answers["item"].isin(unjudged) & (answers["answer"] != "")
    for column, rows, change in (("reason", answers["reason"] != "", words), ("answer", texts, written)):
        if rows.any():
            cells = zip(answers.loc[rows, column], answers.loc[rows, "private"], shown[rows], strict=True)
            answers.loc[rows, column] = [change(*cell) for cell in cells]
    return answers


def agreed_after(db: Session, round: Round) -> list[MeetingJudgment]:
    return [shared_outcome(made) for made in agreements_on(db, round)]


def outcome_entries(account: StudyHistory, round: int) -> dict[str, dict[str, Any]]:
    """Return the audit details of the latest outcome on each item, oldest first."""
    latest: dict[str, dict[str, Any]] = {}
    for step in account.did(Action.JUDGMENT_AGREED, Action.OUTCOME_MASKED):
        entry, item = step.details, step.details["item"]
        if entry["round"] != round:
            continue
        if step.action != Action.OUTCOME_MASKED:
            latest.pop(item, None)
            latest[item] = entry
        elif latest[item]["words"] == entry["found"]:
            latest[item] = latest[item] | {"words": entry["words"]}
    reworded = [pair for step in account.did(Action.RECORD_REWORDED) for pair in step.details["digests"]]
    digests = digests_after_erasures({item: entry["digest"] for item, entry in latest.items()}, reworded)
    return {item: entry | {"digest": digests[item]} for item, entry in latest.items()}


def _outcome_rows(db: Session, account: StudyHistory, round: Round) -> dict[str, Any]:
    """Return, by item, the stored outcomes whose digest matches the bundle's trail."""
    entries = outcome_entries(account, round.number)
    return {
        made.item: made.model_dump(mode="json", exclude={"id"})
        for made in agreements_on(db, round)
        if row_digest(made) == entries[made.item]["digest"]
    }


def _words_salts(db: Session, account: StudyHistory, round: ClosedRound) -> dict[str, str]:
    """Return, by item, the salt of each outcome whose words have a digest of their own in the trail."""
    entries, salts = outcome_entries(account, round.number), {}
    for shared in round.agreed:
        entry = entries[shared.item]
        salt = words_salt(db.get_one(Meeting, entry["meeting"]), shared)
        if words_digest(shared, salt) == entry.get("words"):
            salts[shared.item] = salt
    return salts


def shareable_rounds(site: Site, db: Session, study: Study) -> list[ClosedRound]:
    last_closed(db, study)
    protocol, redactions = protocol_of(site, db, study), redactions_of(db, study.id)
    mask, found = cache(name_mask(site, db, study.id)), []
    aliases = aliases_of(db, study.id)
    for round in closed_rounds(db, study.id):
        then, summary = protocol_in_round(db, protocol, round), db.get_one(Summary, round.id)
        answers = apply_aliases(counted_answers(db, then, round).assign(round=round.number), aliases)
        shown, answers = redaction_texts(answers, redactions), answers.drop(columns="round")
        made = agreements_on(db, round)
        agreed = agreed_after(db, round)
        answers, again = _shareable(answers, shown, then, mask), made[-1].analysis if made else ""
        frozen, omissions = (summary.analysis, summary.salt), omissions_of(db, round)
        found.append(ClosedRound(round.number, then, answers, *frozen, agreed, again, omissions))
    return found


def who_answered(rounds: Sequence[ClosedRound]) -> set[str]:
    experts = {expert for each in rounds for expert in each.answers["expert"].unique()}
    return {expert for expert in experts if not expert.startswith(UNLINKED)}


def domain_orders(db: Session, study: Study, rounds: Sequence[ClosedRound]) -> dict[str, list[str]]:
    """Return the order in which each expert who answered saw the domains, by pseudonym."""
    answered = who_answered(rounds)
    drawn = select(Participant.pseudonym, DomainOrder.domains).join(DomainOrder)
    found = db.exec(drawn.where(Participant.study_id == study.id).order_by(Participant.pseudonym))
    return {expert: list(domains) for expert, domains in found if expert in answered}


def evidence_path(attached: Mapping[str, Any]) -> str:
    return f"evidence/{attached['digest']}{PurePath(attached['file']).suffix.lower()}"


def _json(content: Any) -> bytes:
    return json.dumps(content, ensure_ascii=False, indent=1).encode()


def make_bundle(site: Site, db: Session, study: Study) -> bytes:
    rounds, account = shareable_rounds(site, db, study), account_of(site, db, study)
    versions, table = [row.spec for row in item_versions(db, study.id)], StringIO()
    write_judgments(judgments_of(rounds), table)
    files = {
        "README.txt": render("record/bundle.txt", protocol=account.protocol).encode(),
        "protocol.json": _json({**study.protocol, "items": versions}),
        "judgments.csv": table.getvalue().encode(),
        "trail.json": _json([step.model_dump(mode="json") for step in account.steps]),
        "orders.json": _json(domain_orders(db, study, rounds)),
        "statements.json": _json(entries_of(db, study.id)),
    }
    if lineages := lineages_of(db, study.id):
        mask, told = name_mask(site, db, study.id), {"round", "item", "version", "origin", "sources"}
        files["lineage.json"] = _json([e.model_dump(include=told) | {"note": mask(e.note)} for e in lineages])
    if space := coded_workspace(site, db, study):
        files["codes.csv"] = codes_table(space, for_outsiders=True).getvalue().encode()
    for each in rounds:
        files[f"rounds/{each.number}/protocol.json"] = _json(each.protocol.model_dump(mode="json"))
        files[f"rounds/{each.number}/answers.json"] = audit.canonical_json(
            each.answers.to_dict("list")
        ).encode()
        files[f"rounds/{each.number}/summary.json"] = each.analysis.encode()
        if each.omissions:
            files[f"rounds/{each.number}/not-asked.json"] = audit.canonical_json(each.omissions).encode()
        if each.agreed:
            files[f"rounds/{each.number}/agreed.json"] = _json([made.model_dump() for made in each.agreed])
            files[f"rounds/{each.number}/agreed-summary.json"] = each.agreed_analysis.encode()
    for round in closed_rounds(db, study.id):
        if rows := _outcome_rows(db, account, round):
            files[f"rounds/{round.number}/agreed-rows.json"] = _json(rows)
    contents = files_of(db, study.id)
    for spec in versions:
        for attached in attached_to(spec):
            files[evidence_path(attached)] = contents[attached["digest"]]
    for own in own_files_in(study.protocol, (step.details for step in account.did(Action.PROTOCOL_AMENDED))):
        files[evidence_path(own)] = contents[own["digest"]]

    erasures, end = audit.details_of(db, study.id, Action.PERSON_ERASED), db.get_one(Trail, study.id)
    closes = {step.details["round"]: step.number for step in account.did(Action.ROUND_CLOSED)}
    manifest = {
        "format": FORMAT,
        "study": study.slug,
        "version": account.version,
        "amendments": account.amendments,
        "software": software(),
        "trail": {"length": end.length, "head": end.head},
        "rounds": {
            each.number: {
                "salt": each.salt,
                "erasures": sum(n > closes[each.number] for n in erasures),
                "outcome_salts": _words_salts(db, account, each),
            }
            for each in rounds
        },
        "files": {name: sha256(content).hexdigest() for name, content in files.items()},
    }
    return zipped({"manifest.json": _json(manifest), **files})
