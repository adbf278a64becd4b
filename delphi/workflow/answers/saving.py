"""Saving and loading an expert's answers."""

import json
import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter
from typing import Any

from sqlalchemy import bindparam, insert, select, update
from sqlmodel import Session

from delphi import formatting
from delphi.errors import Refused
from delphi.i18n import _
from delphi.protocol.actions import Action
from delphi.store.connections.database import table
from delphi.store.models.studies import (
    Extension,
    Participant,
    Participation,
    Revision,
    Round,
    RoundState,
    Study,
)
from delphi.workflow.answers.counting import CONFLICT, COUNTED, DRAFT, GIVEN, PROXY
from delphi.workflow.answers.entries import (
    AnswerRevision,
    AnswerState,
    Note,
    Part,
    Submission,
    answer_state,
    merge,
)
from delphi.workflow.answers.overview import drafts_in
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.studies.seats import OpenRound, Seat, deadline_in

MOST_REVISIONS = 2_000
"""How often one person can change one answer in one round."""

_revisions, _rounds, _participations = table(Revision), table(Round), table(Participation)
_seats, _studies, _extensions = table(Participant), table(Study), table(Extension)
_mine = _revisions.c.participant_id == bindparam("seat")
_CONTENT = _revisions.c["item", "number", "status", "fields", "answer", "reason", "private", "tab"]
_ALL = select(*_CONTENT).where(_revisions.c.round_id == bindparam("round"), _mine)
_ALL = _ALL.order_by(_revisions.c.item, _revisions.c.number)
# SQLAlchemy expands a list parameter at every execution, so an autosave's one item has its own statement.
_OF_ONE = _ALL.where(_revisions.c.item == bindparam("items"))
_OF_MANY = _ALL.where(_revisions.c.item.in_(bindparam("items", expanding=True)))
_EARLIER = (
    select(*_CONTENT, _revisions.c.item_version, _rounds.c.number.label("round"))
    .join(_rounds, _rounds.c.id == _revisions.c.round_id)
    .where(_rounds.c.study_id == bindparam("study"), _rounds.c.number < bindparam("before"), _mine)
    .where(_revisions.c.item.in_(bindparam("items", expanding=True)))
    .order_by(_rounds.c.number, _revisions.c.number)
)
_my_part = (_participations.c.round_id == bindparam("round")) & (
    _participations.c.participant_id == bindparam("seat")
)
_STATE = (
    select(
        *_rounds.c["state", "closes"],
        *_participations.c["finished", "tab", "sequence"],
        _extensions.c.closes.label("own_deadline"),
        _studies.c.paused,
        _seats.c.left,
    )
    .select_from(_rounds.join(_studies))
    .join(_seats, _seats.c.id == bindparam("seat"))
    .outerjoin(_participations, _my_part)
    .outerjoin(
        _extensions, (_extensions.c.round_id == _rounds.c.id) & (_extensions.c.participant_id == _seats.c.id)
    )
    .where(_rounds.c.id == bindparam("round"))
)
_cells = itemgetter(*_revisions.c.keys())
_ADD_PARTICIPATION, _UPDATE_PARTICIPATION, _APPEND = (
    insert(_participations),
    update(_participations).where(_my_part),
    insert(_revisions),
)


class RoundClosed(Refused):
    def __init__(self) -> None:
        super().__init__("This round has closed, so these changes were not saved.")


class NotAsked(Refused):
    """Answers were sent to questions that this person is not asked."""

    def __init__(self, seat: Seat, questions: Collection[str]) -> None:
        text = seat.protocol.questions[min(questions)].text
        super().__init__(_("“%(question)s” is not asked of this person, so it was not saved.", question=text))
        self.questions = questions


@dataclass(frozen=True)
class EarlierAnswer:
    """The expert's own latest answer in a closed round."""

    round: int
    entry: AnswerRevision
    item_version: int


def _entry(row: Any) -> AnswerRevision:
    number, status, fields, answer, reason, private, tab = row[1:8]
    note, draft = Note(reason, private), status == DRAFT
    return AnswerRevision(number, json.loads(fields), note, answer and json.loads(answer), tab, draft)


def blank_revision(row: Revision) -> dict[str, Any]:
    """Return a blank to go on top of this revision. It is never a draft, so nothing shows through it."""
    blank = {"fields": "{}", "answer": None, "reason": "", "private": False, "tab": ""}
    status = GIVEN if row.status == DRAFT else row.status
    return row.model_dump() | blank | {"status": status, "salt": secrets.token_hex(8)}


def _visible(seat: Seat) -> tuple[str, ...]:
    return (PROXY,) if seat.by_proxy else COUNTED


def _rows(db: Session, seat: Seat, round: OpenRound, items: Sequence[str]) -> Sequence[Any]:
    if not items:
        return []
    query, named = (_OF_ONE, items[0]) if len(items) == 1 else (_OF_MANY, items)
    return db.connection().execute(query, {"round": round.id, "seat": seat.id, "items": named}).all()


def answer_states(db: Session, seat: Seat, round: OpenRound, items: Sequence[str]) -> dict[str, AnswerState]:
    """Load the state of this expert's answer to each of these items."""
    visible = _visible(seat)
    latest = {row[0]: row for row in _rows(db, seat, round, items) if row[2] in visible}
    return {
        item: answer_state(
            seat.protocol.questions[item], _entry(latest[item]) if item in latest else AnswerRevision()
        )
        for item in items
    }


def earlier_answers(
    db: Session, seat: Seat, round: OpenRound, items: Iterable[str]
) -> dict[str, EarlierAnswer]:
    """Load this expert's latest answer to each item from before this round."""
    if round.number == 1:
        return {}
    given = {"study": seat.study.id, "before": round.number, "seat": seat.id, "items": list(items)}
    rows, visible = db.connection().execute(_EARLIER, given), _visible(seat)
    last = {(row[0], row[-1]): row for row in rows if row[2] in visible}
    return {
        item: EarlierAnswer(number, _entry(row), row.item_version)
        for (item, number), row in last.items()
        if row.answer
    }


def still_comparable(seat: Seat, earlier: Mapping[str, EarlierAnswer]) -> dict[str, EarlierAnswer]:
    """Leave out the answers that were given before their item's meaning changed."""
    questions = seat.protocol.questions
    return {item: e for item, e in earlier.items() if e.item_version >= questions[item].comparable_from}


def has_finished(db: Session, seat: Seat, round: OpenRound) -> bool | None:
    """Say whether the expert has pressed Finish in this round, or return None before their first save."""
    finished: bool | None = (
        db.connection().execute(_STATE, {"round": round.id, "seat": seat.id}).one().finished
    )
    return finished


def cells_digest(rows: Iterable[tuple[Any, ...]]) -> str:
    """Return the digest of one save's revisions, given as table rows. Their salts make it unguessable."""
    return audit.digest(sorted(rows))


def batch_digest(rows: Iterable[Mapping[Any, Any]]) -> str:
    return cells_digest(map(_cells, rows))


def save_answers(
    site: Site,
    seat: Seat,
    round: OpenRound,
    submissions: Mapping[str, Submission],
    *,
    now: datetime,
    tab: str = "",
    sequence: int = 0,
) -> dict[str, AnswerState]:
    """Save a page's submissions, which are on disk when this returns.

    `sequence` numbers the autosaves of one `tab`, so that one that arrives out of order is ignored.
    """
    return site.db.write_batched(
        seat.study.id, lambda db: save_in(db, seat, round, submissions, now=now, tab=tab, sequence=sequence)
    )


def save_in(
    db: Session,
    seat: Seat,
    round: OpenRound,
    submissions: Mapping[str, Submission],
    *,
    now: datetime,
    tab: str = "",
    sequence: int = 0,
) -> dict[str, AnswerState]:
    """Do the work of `save_answers` inside the caller's transaction."""
    trail, connection = audit.lock_trail(db, seat.study.id), db.connection()
    state = _require_open(db, seat, round, now)
    if unasked := round.not_asked.intersection(submissions):
        raise NotAsked(seat, unasked)
    if sequence and state.tab == tab and sequence < state.sequence:
        return answer_states(db, seat, round, list(submissions))

    histories: dict[str, list[AnswerRevision]] = {}
    last: dict[str, Any] = {}
    for row in _rows(db, seat, round, list(submissions)):
        last[row[0]] = row
        if row[2] in _visible(seat):
            histories.setdefault(row[0], []).append(_entry(row))

    outcome, added = {}, []
    common = {"round_id": round.id, "participant_id": seat.id, "entry": trail.length + 1, "tab": tab}
    for item, submission in submissions.items():
        question, number = seat.protocol.questions[item], last[item].number + 1 if item in last else 1
        result = outcome[item] = merge(
            question, histories.get(item, []), submission, number=number, tab=tab, own=bool(sequence)
        )
        status = PROXY if seat.by_proxy else DRAFT if result.saved.draft else GIVEN
        new = [(status, result.saved)] if result.saved.number == number else []
        if result.conflict:
            new.append((CONFLICT, AnswerRevision(number + len(new), result.fields, result.note)))
        if new and number > MOST_REVISIONS:
            most = formatting.number(MOST_REVISIONS)
            raise Refused(_("An answer can be changed %(most)s times in one round, and no more.", most=most))
        added += [
            {**common, "item": item, "item_version": question.version, "status": status, **_stored(entry)}
            for status, entry in new
        ]
    if added:
        connection.execute(_APPEND, added)
        trail.record(Action.ANSWERS_SAVED, now=now, by=audit.EXPERT, digest=batch_digest(added))
    if state.finished is None:
        connection.execute(
            _ADD_PARTICIPATION,
            {"round_id": round.id, "participant_id": seat.id, "tab": tab, "sequence": sequence},
        )
    elif sequence:
        connection.execute(
            _UPDATE_PARTICIPATION, {"round": round.id, "seat": seat.id, "tab": tab, "sequence": sequence}
        )
    return outcome


def _stored(entry: AnswerRevision) -> dict[str, Any]:
    return {
        "number": entry.number,
        "fields": audit.canonical_json(entry.fields),
        "answer": entry.answer and audit.canonical_json(entry.answer),
        "reason": entry.note.reason,
        "private": entry.note.private,
        "salt": secrets.token_hex(8),
    }


def _require_open(db: Session, seat: Seat, round: OpenRound, now: datetime) -> Any:
    state = db.connection().execute(_STATE, {"round": round.id, "seat": seat.id}).one()
    if state.state != RoundState.OPEN or now >= deadline_in(state) or state.paused or state.left:
        raise RoundClosed
    return state


def confirm_drafts(site: Site, seat: Seat, round: OpenRound, *, now: datetime) -> None:
    """Confirm the drafts that were left when a page was closed."""
    with site.db.read() as db:
        drafts = answer_states(db, seat, round, sorted(drafts_in(db, seat, round)))
    left = {item: Submission(Part(each.fields, each.saved.number), None) for item, each in drafts.items()}
    if left:
        save_answers(site, seat, round, left, now=now)


def finish(site: Site, seat: Seat, round: OpenRound, *, now: datetime) -> None:
    """Record that the expert pressed Finish, which stops reminders. Answers can change until the close."""
    with site.db.write() as db:
        trail = audit.lock_trail(db, seat.study.id)
        finished = _require_open(db, seat, round, now).finished
        if finished is None:
            db.connection().execute(
                _ADD_PARTICIPATION, {"round_id": round.id, "participant_id": seat.id, "finished": True}
            )
        else:
            db.connection().execute(
                _UPDATE_PARTICIPATION, {"round": round.id, "seat": seat.id, "finished": True}
            )
        if not finished:
            trail.record(Action.QUESTIONNAIRE_FINISHED, now=now, by=audit.EXPERT, round=round.number)
