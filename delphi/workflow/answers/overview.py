"""Where an expert stands in a whole round. It parses few answers, so it is quick at 20,000 questions."""

import json
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import bindparam, select
from sqlmodel import Session

from delphi.questions.base import Question
from delphi.questions.rating import Rating
from delphi.store.connections.database import table
from delphi.store.models.studies import Revision, Round
from delphi.workflow.answers.counting import COUNTED, DRAFT
from delphi.workflow.answers.entries import AnswerRevision, answer_state
from delphi.workflow.studies.seats import OpenRound, Seat

_revisions, _rounds = table(Revision), table(Round)
_mine = (_revisions.c.participant_id == bindparam("seat")) & _revisions.c.status.in_(COUNTED)
_PRESENT = (
    select(*_revisions.c["item", "status", "fields", "answer"])
    .where(_mine, _revisions.c.round_id == bindparam("round"))
    .order_by(_revisions.c.item, _revisions.c.number)
)
_EARLIER = (
    select(*_revisions.c["item", "round_id", "item_version", "answer"])
    .join(_rounds, _rounds.c.id == _revisions.c.round_id)
    .where(_mine, _rounds.c.study_id == bindparam("study"), _rounds.c.number < bindparam("before"))
    .order_by(_rounds.c.number, _revisions.c.item, _revisions.c.number)
)


@dataclass(frozen=True)
class Overview:
    """The ids of a round's questions, by the state of one expert's entry."""

    entered: set[str]
    answered: set[str]
    """Those with an answer that counts. For an invalid entry, that is the one before it."""
    invalid: set[str]
    drafts: set[str]


def _rows(db: Session, query: Any, **given: int) -> list[Any]:
    """Return the driver's own tuples, which take half the time of SQLAlchemy's rows."""
    with db.connection().execute(query, given) as result:
        return list(result.cursor.fetchall())


def _latest(db: Session, seat: Seat, round: OpenRound) -> list[Any]:
    latest = {row[0]: row for row in _rows(db, _PRESENT, seat=seat.id, round=round.id)}
    return [latest[id] for id in round.items if id in latest]


def _reader_of(question: Question) -> Hashable:
    """Return what questions share if they read their fields alike, so that each entry is checked once."""
    if isinstance(question, Rating):
        return question.scale.points, bool(question.off_scale)
    return f".{question.criterion}" if question.cell else question.id


def overview(db: Session, seat: Seat, round: OpenRound) -> Overview:
    found, questions = Overview(set(), set(), set(), set()), seat.protocol.questions
    is_invalid: dict[tuple[Hashable, str], bool] = {}
    for id, status, fields, answer in _latest(db, seat, round):
        if answer:
            found.answered.add(id)
        if status == DRAFT:
            found.drafts.add(id)
        if fields == "{}":
            continue
        found.entered.add(id)
        question = questions[id]
        if (entry := (_reader_of(question), fields)) not in is_invalid:
            is_invalid[entry] = bool(answer_state(question, AnswerRevision(fields=json.loads(fields))).errors)
        if is_invalid[entry]:
            found.invalid.add(id)
    return found


def drafts_in(db: Session, seat: Seat, round: OpenRound) -> list[str]:
    """Return the overview's `drafts`, without reading any answer."""
    return [id for id, status, *_ in _latest(db, seat, round) if status == DRAFT]


def count_keepable(db: Session, seat: Seat, round: OpenRound, present: Overview) -> int:
    """Count the blank questions for which the expert has an earlier answer with today's meaning."""
    if round.number == 1 or not (blank := set(round.items) - present.entered):
        return 0
    rows = _rows(db, _EARLIER, seat=seat.id, study=seat.study.id, before=round.number)
    last_in_round = {row[:2]: row for row in rows if row[0] in blank}
    versions = {id: version for id, _, version, answer in last_in_round.values() if answer}
    questions = seat.protocol.questions
    return sum(version >= questions[id].comparable_from for id, version in versions.items())
