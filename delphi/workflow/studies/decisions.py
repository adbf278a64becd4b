"""Reading the committee's decisions.

Each is an audit entry with a reason, so `verify`, erasure and the bundle reach it like any other.
"""

import json
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, func
from sqlalchemy import select as select_columns
from sqlmodel import Session, col, select

from delphi.protocol.actions import Action
from delphi.protocol.plan import Plan
from delphi.protocol.rounds.decisions import Decision
from delphi.store.connections.database import table
from delphi.store.models.decisions import DecisionReason
from delphi.store.models.studies import AuditEntry, Round, RoundState

_entries = table(AuditEntry)


def _decided(study_id: int) -> tuple[ColumnElement[bool], ...]:
    # Going by the reasons spares a scan of the trail, which has an entry for every save.
    with_reason = select(DecisionReason.entry).where(DecisionReason.study_id == study_id)
    return (
        _entries.c.trail_id == study_id,
        _entries.c.number.in_(with_reason),
        _entries.c.action == Action.ITEM_DECIDED,
    )


def last_decision_entry(db: Session, study_id: int) -> int:
    """Return the audit entry of the latest decision, or 0. Caches of what shows decisions go by it."""
    latest = select_columns(func.max(_entries.c.number)).where(*_decided(study_id))
    return db.connection().execute(latest).scalar_one() or 0


def decision_log(db: Session, study_id: int) -> list[Decision]:
    """Return every decision, oldest first, with those that were replaced or withdrawn."""
    reasons = dict(
        db.exec(
            select(DecisionReason.entry, DecisionReason.text).where(DecisionReason.study_id == study_id)
        ).all()
    )
    rows = select_columns(*_entries.c["number", "at", "actor", "details"]).where(*_decided(study_id))
    return [
        Decision(
            **{name: facts[name] for name in ("item", "status", "round")},
            reason=reasons[number],
            by=actor,
            at=datetime.fromisoformat(at),
            entry=number,
        )
        for number, at, actor, details in db.connection().execute(rows.order_by(_entries.c.number))
        if (facts := json.loads(details))
    ]


def standing_after(log: Sequence[Decision], plan: Plan, closed: Sequence[Round]) -> dict[str, Decision]:
    """Return the decisions that stood after these closed rounds, by item."""
    latest = {each.item: each for each in log if closed and each.round <= closed[-1].number}
    asked = {round.number: set(round.items) for round in closed} if latest else {}

    def is_asked_again(decision: Decision) -> bool:
        own = [question.id for question in plan.questions_of(decision.item)]
        return any(number > decision.round and not ids.isdisjoint(own) for number, ids in asked.items())

    return {item: each for item, each in latest.items() if each.status and not is_asked_again(each)}


def standing_decisions(db: Session, plan: Plan, study_id: int) -> dict[str, Decision]:
    """Return the decisions that stand now, by item."""
    if not (latest := last_decision_entry(db, study_id)):
        return {}
    closed = select(Round).where(Round.study_id == study_id, Round.state == RoundState.CLOSED)
    rounds = db.exec(closed.order_by(col(Round.number))).all()
    # One request can ask several times, and a long study has thousands.
    if (key := ("decisions", study_id, latest, len(rounds))) not in db.info:
        db.info[key] = standing_after(decision_log(db, study_id), plan, rounds)
    return dict(db.info[key])
