"""Check what is stored against the audit trail."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import select as select_columns
from sqlmodel import Session, col, select

from delphi.errors import Refused, located
from delphi.protocol.actions import Action
from delphi.store.connections.database import table
from delphi.store.models.audience import Breakdown
from delphi.store.models.studies import AuditEntry, Participant, Revision, RoundState, Study, Summary, Trail
from delphi.workflow.answers.judgments import commitment
from delphi.workflow.answers.latest_answers import last_answers
from delphi.workflow.answers.not_asked import omissions_digest, omissions_of
from delphi.workflow.answers.profiles import profile_digest, profiles_in
from delphi.workflow.answers.saving import cells_digest
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.panel.credit import credit_faults
from delphi.workflow.privacy.digests import (
    KINDS,
    REDACTIONS,
    Fault,
    digest_mismatches,
    digests_after_erasures,
)
from delphi.workflow.record.statements import entries_of, entry_faults
from delphi.workflow.studies.consent import consent_digest, consent_records
from delphi.workflow.studies.roster import roster_digest
from delphi.workflow.studies.studies import (
    attached_to,
    files_of,
    item_versions,
    own_files_in,
    plan_digest,
    protocol_digest,
    protocol_of,
    rounds_of,
    version_digests,
)

_entries, _revisions = table(AuditEntry), table(Revision)
_ROWS_AT_ONCE = 1_000
_Facts = dict[str, dict[int, dict[str, Any]]]
"""Each entry's details, by action and number."""


@dataclass(frozen=True)
class Verified:
    slug: str
    entries: int
    revisions: int
    commitments: dict[int, str]


def verify(site: Site) -> list[Verified]:
    """Verify every study. Raise `Refused` at the earliest record that was altered, removed or inserted."""
    with site.db.read() as db:
        with located("The installation"):
            registered, discarded = _registered(_chain(db, audit.INSTALLATION))
            kept = select(Study.id, Study.slug).where(col(Study.id).not_in(discarded))
            studies = db.exec(kept.order_by(col(Study.id))).all()
            if stray := registered ^ {id for id, _ in studies}:
                fate = "removed" if min(stray) in registered else "inserted"
                raise Refused(f"study number {min(stray)} was {fate}.")
        verified = []
        for id, slug in studies:
            with located(f"Study “{slug}”"):
                verified.append(_study(site, db, id))
        return verified


def _registered(facts: _Facts) -> tuple[set[int], set[int]]:
    """Return the ids of the studies that the trail records as existing, and those of discarded imports.

    SQLite can reuse a discarded id, so the last entry for each id decides.
    """
    discards = facts.get(Action.STUDY_DISCARDED, {})
    last = {
        e["study"]: number
        for number, e in sorted((facts.get(Action.STUDY_REGISTERED, {}) | discards).items())
    }
    discarded = {study for study, number in last.items() if number in discards}
    return last.keys() - discarded, discarded


def _chain(db: Session, trail: int) -> _Facts:
    facts: _Facts = {}
    head, length = "", 0
    rows = select_columns(_entries).where(_entries.c.trail_id == trail).order_by(_entries.c.number)
    for _, number, at, action, actor, details, digest in db.connection().execute(rows):
        length += 1
        if number != length:
            raise Refused(f"audit entry {length} was removed.")
        head = audit.entry_digest(head, trail, number, at, action, actor, details)
        if head != digest:
            raise Refused(f"audit entry {number} ({action}) was altered.")
        facts.setdefault(action, {})[number] = json.loads(details)
    end = db.get(Trail, trail)
    if end is None or (end.length, end.head) != (length, head):
        raise Refused(f"the audit trail does not end where it should: its last entry is number {length}.")
    return facts


def _study(site: Site, db: Session, id: int) -> Verified:
    facts = _chain(db, id)
    end = 1 + sum(map(len, facts.values()))
    try:
        study = db.get_one(Study, id)
        # Rounds are read by the protocol and the panel, so they are checked only while those are sound.
        faults = [*_protocol(db, study, facts), *_roster(db, study, facts)]
        faults = faults or [*_plans(study, facts)]
        sound = 0 if faults else end
        revisions, unsound = _saves(db, study, facts)
        faults += [*unsound, *_writings(db, study, facts, end), *_profiles(db, study, facts, end)]
        faults += [*_consents(db, study, facts, end), *credit_faults(db, study.id, facts, end)]
        faults += _rounds_closed(site, db, study, facts, end, before=min([sound, *(n for n, _ in unsound)]))
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Refused(f"a record was altered, and can no longer be read ({error!r:.120}).") from None
    if faults:
        raise Refused(min(faults, key=itemgetter(0))[1])
    closes = facts.get(Action.ROUND_CLOSED, {}).values()
    return Verified(study.slug, end - 1, revisions, {entry["round"]: entry["commitment"] for entry in closes})


def _protocol(db: Session, study: Study, facts: _Facts) -> Iterator[Fault]:
    ((number, created),) = facts[Action.STUDY_CREATED].items()
    files = files_of(db, study.id)
    for each in own_files_in(study.protocol, facts.get(Action.PROTOCOL_AMENDED, {}).values()):
        if sha256(files.get(each["digest"], b"")).hexdigest() != each["digest"]:
            yield (
                number,
                f"the file “{each['file']}” was {'altered' if each['digest'] in files else 'removed'}.",
            )
    if created["protocol"] == protocol_digest(db, study):
        return
    for row in item_versions(db, study.id):
        for each in attached_to(row.spec):
            if sha256(files.get(each["digest"], b"")).hexdigest() != each["digest"]:
                fate = "altered" if each["digest"] in files else "removed"
                yield number, f"the attachment “{each['file']}” of item “{row.item}” was {fate}."
    stored = version_digests(db, study.id)
    vouched = {(item, version): (number, digest) for item, version, digest in created["versions"]}
    for action in (Action.DOSSIER_ISSUED, Action.ITEM_REVISED, Action.ITEM_ADDED):
        vouched |= {(e["item"], e["version"]): (n, e["digest"]) for n, e in facts.get(action, {}).items()}
    faults = [
        (entry, key, "altered" if key in stored else "removed")
        for key, (entry, digest) in vouched.items()
        if stored.get(key) != digest
    ]
    faults += [(number, key, "inserted") for key in stored if key not in vouched]
    for entry, (item, version), fate in faults:
        yield entry, f"version {version} of item “{item}” was {fate}."
    if not faults:
        yield number, "the protocol was altered."


def _plans(study: Study, facts: _Facts) -> Iterator[Fault]:
    """Check that no amendment has reached back to a round that had opened."""
    mailed = [(n, entry) for n, entry in facts.get(Action.ROUND_OPENED, {}).items() if "meeting" not in entry]
    for place, (number, entry) in enumerate(mailed):
        if "plan" in entry and entry["plan"] != plan_digest(study.protocol, place):
            yield number, f"the plan of round {entry['round']} was altered after it opened."


def _roster(db: Session, study: Study, facts: _Facts) -> Iterator[Fault]:
    changes = sorted((facts.get(Action.PANEL_SEATED, {}) | facts.get(Action.PANEL_REGROUPED, {})).items())
    found_next = [*(entry["found"] for _, entry in changes[1:]), roster_digest(db, study)]
    for (number, entry), found in zip(changes, found_next, strict=True):
        if entry["roster"] != found:
            what = "a pseudonym or a group was altered, or a seat was inserted or removed"
            yield number, f"after audit entry {number}, {what}."


def _saves(db: Session, study: Study, facts: _Facts) -> tuple[int, list[Fault]]:
    """Count the revisions and check each save's digest. An erasure records the digests before and after."""
    saves, faults = (
        {number: entry["digest"] for number, entry in facts.get(Action.ANSWERS_SAVED, {}).items()},
        [],
    )
    for entry in facts.get(Action.PERSON_ERASED, {}).values():
        for number, found, left in entry["saves"]:
            if saves.pop(number, None) != found:
                faults.append(
                    (number, f"the judgments of audit entry {number} were altered before an erasure.")
                )
            if left:
                saves[number] = left
    numbers = {round.id: round.number for round in rounds_of(db, study.id)}
    rows = select_columns(_revisions).where(_revisions.c.round_id.in_(numbers)).order_by(_revisions.c.entry)
    revisions, found = 0, db.connection().execute(rows.execution_options(yield_per=_ROWS_AT_ONCE))
    for number, group in groupby(found, key=itemgetter(_revisions.c.keys().index("entry"))):
        revisions += len(batch := list(group))
        if cells_digest(map(tuple, batch)) != (vouched := saves.pop(number, None)):
            items = ", ".join(sorted({row.item for row in batch})[:5])
            fate = "altered, removed or inserted" if vouched else "inserted"
            place = f"round {numbers[batch[0].round_id]}: {items}"
            faults.append((number, f"the judgments of audit entry {number} ({place}) were {fate}."))
    return revisions, faults + [(n, f"the judgments of audit entry {n} were removed.") for n in saves]


def _writings(db: Session, study: Study, facts: _Facts, end: int) -> Iterator[Fault]:
    erasures = facts.get(Action.PERSON_ERASED, {})
    reworded = [pair for entry in erasures.values() for pair in entry["reworded"]]

    def vouched(*actions: Action) -> dict[int, str]:
        entries = {n: entry["digest"] for action in actions for n, entry in facts.get(action, {}).items()}
        return digests_after_erasures(entries, reworded)

    for kind in KINDS:
        stored = list(map(kind.digest, kind.rows(db, study.id)))
        if kind.action:
            expected = vouched(kind.action)
        else:
            entries = sorted(each for by_number in facts.values() for each in by_number.items())
            given = {n: entry[audit.REASON_DIGEST] for n, entry in entries if audit.REASON_DIGEST in entry}
            expected = digests_after_erasures(given, reworded)
        if kind is REDACTIONS:  # an erasure deletes those of the person's reasons, and says how many
            gone = [n for n in expected if expected[n] not in stored and n < max(erasures, default=0)]
            excused = gone[: sum(entry["redactions"] for entry in erasures.values())]
            expected = {n: digest for n, digest in expected.items() if n not in excused}
        yield from digest_mismatches(kind.noun, stored, expected, end)
    yield from entry_faults(entries_of(db, study.id), vouched(Action.RECORD_STATED, Action.RECORD_SIGNED))


def _profiles(db: Session, study: Study, facts: _Facts, end: int) -> Iterator[Fault]:
    """Check experts' profiles. Each change records the digest before it, so none can hide an alteration."""
    saves, what = facts.get(Action.PROFILE_SAVED, {}), "what an expert declared about themselves"
    changes = {n: [(e["found"], e["digest"])] for n, e in saves.items()}
    changes |= {n: entry["profiles"] for n, entry in facts.get(Action.PERSON_ERASED, {}).items()}
    standing: dict[str, int] = {}
    for number, pairs in sorted(changes.items()):
        for found, left in pairs:
            if found and standing.pop(found, None) is None:
                yield number, f"{what} was altered before audit entry {number}."
            if left:
                standing[left] = number
    stored = set(map(profile_digest, profiles_in(db, study.id)))
    is_stray = bool(stored - standing.keys())
    for digest in standing.keys() - stored:
        number = standing[digest]
        yield number, f"{what} (audit entry {number}) was {'altered' if is_stray else 'removed'}."
    if is_stray:
        yield end, f"{what} was inserted, and no audit entry vouches for it."


def _consents(db: Session, study: Study, facts: _Facts, end: int) -> Iterator[Fault]:
    given = facts.get(Action.CONSENT_GIVEN, {})
    last = {
        entry["seat"]: number
        for number, entry in sorted((given | facts.get(Action.CONSENT_LAPSED, {})).items())
    }
    standing = {seat: number for seat, number in last.items() if number in given}
    stored = set(db.exec(select(Participant.id).filter_by(study_id=study.id, consented=True)))
    for seat in standing.keys() - stored:
        yield standing[seat], f"the consent of audit entry {standing[seat]} was removed."
    records = {each.entry: consent_digest(each) for each in consent_records(db, study.id)}
    vouched = {number: entry["digest"] for number, entry in given.items() if "digest" in entry}
    for number, digest in vouched.items():
        if records.get(number) != digest:
            yield (
                number,
                f"the consent of audit entry {number} was {'altered' if number in records else 'removed'}.",
            )
    if stored - standing.keys() or records.keys() - vouched.keys():
        yield end, "a consent was inserted, which no audit entry vouches for."


def _rounds_closed(
    site: Site, db: Session, study: Study, facts: _Facts, end: int, *, before: int
) -> Iterator[Fault]:
    """Check the closed rounds. A fingerprint is recomputed only if its round closed `before` that entry."""
    closes = {entry["round"]: (number, entry) for number, entry in facts.get(Action.ROUND_CLOSED, {}).items()}
    # A cancelled vote's number is given out again, so the last opening counts.
    openings = sorted((facts.get(Action.ROUND_OPENED, {}) | facts.get(Action.ROUND_IMPORTED, {})).items())
    asked = {entry["round"]: (number, entry["items"]) for number, entry in openings}
    for round in rounds_of(db, study.id):
        summary, (number, entry) = db.get(Summary, round.id), closes.pop(round.number, (end, {}))
        if bool(summary) != bool(entry):
            yield number, f"the summary of round {round.number} was {'removed' if entry else 'inserted'}."
        elif (round.state == RoundState.CLOSED) != bool(entry):
            yield number, f"round {round.number} was {'reopened' if entry else 'closed with no audit entry'}."
        elif summary and [round.opens.timestamp(), round.closes.timestamp()] != entry["open"]:
            yield number, f"the dates of round {round.number} were altered."
        elif summary and round.items != asked[round.number][1]:
            yield asked[round.number][0], f"the list of items of round {round.number} was altered."
        elif summary and omissions_digest(omissions_of(db, round)) != entry.get("not_asked"):
            yield number, f"the record of what round {round.number} did not ask was altered."
        elif ((row := db.get(Breakdown, round.id)) and audit.digest(row.figures)) != entry.get("breakdowns"):
            yield number, f"the results of round {round.number} by background were altered."
        elif summary and number < before:
            protocol = protocol_of(site, db, study)
            found = commitment(protocol, last_answers(db, protocol, round), summary.analysis, summary.salt)
            if not found == summary.commitment == entry["commitment"] or summary.invited != entry["invited"]:
                yield number, f"the frozen summary of round {round.number} was altered."
    yield from ((number, f"round {round} was removed.") for round, (number, _) in closes.items())
