"""Writing into a study's record, and signing it off."""

import secrets
from collections.abc import Iterator, Mapping
from datetime import date, datetime

from sqlmodel import Session, select

from delphi.errors import Refused
from delphi.markdown import plain_text
from delphi.protocol.actions import Action
from delphi.protocol.record import DEVIATION, SIGN_OFF, TOPICS, Statement
from delphi.questions.base import LONGEST_TEXT
from delphi.reports.record.study_history import StudyHistory
from delphi.store.models.record import RecordEntry
from delphi.store.models.studies import Study
from delphi.workflow.answers.judgments import closed_rounds
from delphi.workflow.answers.results.summaries import analysis_of
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.privacy.digests import Fault
from delphi.workflow.record.amendments import count_amendments
from delphi.workflow.rounds.progress import milestones
from delphi.workflow.studies.masking import name_mask
from delphi.workflow.studies.studies import item_versions, protocol_of

_LONGEST_LINE = 200


def entries_of(db: Session, study_id: int) -> dict[int, str]:
    rows = select(RecordEntry.entry, RecordEntry.statement).where(RecordEntry.study_id == study_id)
    return dict(db.exec(rows).all())


def _wordings(db: Session, study_id: int) -> dict[tuple[str, int], str]:
    return {
        (row.item, row.version): plain_text(row.spec["text"], inline=True)
        for row in item_versions(db, study_id)
    }


def account_of(site: Site, db: Session, study: Study) -> StudyHistory:
    """Gather a study's history. Experts' own steps appear only as counts, which outlast an erasure."""
    rounds, seatings = closed_rounds(db, study.id), audit.details_of(db, study.id, Action.PANEL_SEATED)
    protocol, steps = protocol_of(site, db, study), milestones(db, study)
    return StudyHistory(
        protocol,
        steps,
        {number: Statement.model_validate_json(text) for number, text in entries_of(db, study.id).items()},
        analysis_of(site, db, rounds) if rounds else None,
        trained=audit.count(db, study.id, Action.LESSON_FINISHED),
        erased=audit.count(db, study.id, Action.PERSON_ERASED),
        seated={number: entry["people"] for number, entry in seatings.items()},
        wordings=site.rendered(protocol, "wordings", lambda: _wordings(db, study.id)),
        amendments=count_amendments(db, study.id, protocol, steps),
    ).masked(name_mask(site, db, study.id))


def entry_faults(entries: Mapping[int, str], vouched: Mapping[int, str]) -> Iterator[Fault]:
    """Compare the record's statements with `vouched`, the audit trail's digests by entry number."""
    for number in sorted({*entries, *vouched}):
        if number not in entries or audit.digest(entries[number]) != vouched.get(number):
            fate = "inserted" if number not in vouched else "altered" if number in entries else "removed"
            yield number, f"the record’s statement of audit entry {number} was {fate}."


def _add(
    trail: audit.TrailWriter, action: Action, statement: Statement, by: str, now: datetime, **more: int
) -> None:
    text = statement.model_dump_json()
    trail.record(action, now=now, by=by, topic=statement.topic, digest=audit.digest(text), **more)
    trail.db.add(RecordEntry(study_id=trail.trail, entry=trail.length, statement=text))


def _past_day(typed: str, today: date) -> date:
    try:
        day = date.fromisoformat(typed)
    except ValueError:
        raise Refused(f"“{typed[:40]}” is not a date. Write it as {today}.") from None
    if day > today:
        raise Refused(f"{day} is still to come. The record tells only what has happened.")
    return day


def store_statement(
    site: Site,
    study: Study,
    topic: str,
    *,
    text: str,
    day: str = "",
    authoriser: str = "",
    by: str,
    now: datetime,
) -> Statement:
    if not 0 < len(text) <= LONGEST_TEXT:
        raise Refused(f"Write a text of up to {LONGEST_TEXT:,} characters.")
    if len(authoriser) > _LONGEST_LINE:
        raise Refused(f"Shorten who authorised it to {_LONGEST_LINE} characters.")
    with site.db.write() as db:
        trail, today = (
            audit.lock_trail(db, study.id),
            now.astimezone(protocol_of(site, db, study).zone).date(),
        )
        statement = Statement(
            topic=topic,
            text=text,
            day=_past_day(day, today) if day and TOPICS[topic].day else None,
            authoriser=authoriser if topic == DEVIATION else "",
            salt=secrets.token_hex(8),
        )
        _add(trail, Action.RECORD_STATED, statement, by, now)
    return statement


def sign_off(site: Site, study: Study, *, version: str, capacity: str, by: str, now: datetime) -> None:
    """Sign the record off, provided that it is still the `version` that the signer read."""
    if not 0 < len(capacity) <= _LONGEST_LINE:
        raise Refused(f"Say in what capacity you sign, in up to {_LONGEST_LINE} characters.")
    with site.db.write() as db:
        trail = audit.lock_trail(db, study.id)
        account = account_of(site, db, db.get_one(Study, study.id))
        if not account.analysis:
            raise Refused("No round has closed yet, so there is nothing to sign off.")
        if version != account.version:
            raise Refused("The record has changed since you opened this page. Read it again, then sign.")
        given = {(each.statement.covers, each.step.actor, each.statement.text) for each in account.sign_offs}
        if (version, by, capacity) not in given:
            signed = Statement(topic=SIGN_OFF, text=capacity, covers=version, salt=secrets.token_hex(8))
            _add(trail, Action.RECORD_SIGNED, signed, by, now, amendments=account.amendments)
