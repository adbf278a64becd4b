"""How many had finished a round, day by day.

It counts the whole panel and whole days, because a group or an hour could point to one person.
"""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from sqlmodel import Session, col, func, select

from delphi.protocol.actions import Action
from delphi.protocol.rules.rule import FEWEST_ANSWERS
from delphi.protocol.study import Protocol
from delphi.store.models.studies import AuditEntry, Participation, Round, RoundState, Study, Summary
from delphi.workflow.core import audit
from delphi.workflow.rounds.progress import by_group
from delphi.workflow.studies.privacy import is_anonymous
from delphi.workflow.studies.studies import rounds_of

_LONGEST_CURVE = 366


@dataclass(frozen=True)
class ResponseCurve:
    round: int
    invited: int
    days: int
    """The number of calendar days from its opening to its deadline, counting both."""
    finished: list[int]
    """How many had finished by the end of each day so far. The last is the present or final count."""
    reminders: list[int]
    """The days, from 1, on which a reminder was queued."""

    def share_on(self, day: int) -> float:
        return self.finished[min(day, len(self.finished)) - 1] / self.invited


def in_steps(counts: list[int], least: int) -> list[int]:
    """Hold a rising count back until it has risen by `least`. The last is known, so it stays exact."""
    shown, held = 0, []
    for count in counts[:-1]:
        if count - shown >= least and not 0 < counts[-1] - count < least:
            shown = count
        held.append(shown)
    return [*held, counts[-1]]


def _days_of(db: Session, round: Round, action: Action, zone: ZoneInfo) -> list[int]:
    entries = select(AuditEntry.at).where(AuditEntry.trail_id == round.study_id, AuditEntry.action == action)
    own = audit.canonical_json({"round": round.number})
    # The round is the last key of both actions' details.
    times = db.exec(entries.where(col(AuditEntry.details).endswith(own[1:])))
    return sorted(_day(round, datetime.fromisoformat(at), zone) for at in times)


def _day(round: Round, time: datetime, zone: ZoneInfo) -> int:
    return (time.astimezone(zone).date() - round.opens.astimezone(zone).date()).days + 1


def _curve(db: Session, study: Study, round: Round, zone: ZoneInfo, now: datetime) -> ResponseCurve:
    if round.state == RoundState.CLOSED:
        done = select(func.count()).where(Participation.round_id == round.id, col(Participation.finished))
        invited = db.exec(select(Summary.invited).where(Summary.round_id == round.id)).one()
        total = db.exec(done).one()
    else:
        groups = by_group(db, study, round).values()
        invited, total = sum(n.total() for n in groups), sum(n["Finished"] for n in groups)
    # A deadline at midnight belongs to the day before, and those with more time count on the last day.
    days = max(_day(round, round.closes - datetime.resolution, zone), 1)
    elapsed = min(max(_day(round, now, zone), 1), days, _LONGEST_CURVE)
    # Those who were asked again after a change of meaning finished twice, and the earlier time is void.
    times = _days_of(db, round, Action.QUESTIONNAIRE_FINISHED, zone)
    times = times[max(len(times) - total, 0) :]
    counts = [*(bisect_right(times, day) for day in range(1, elapsed)), total]
    reminders = {day for day in _days_of(db, round, Action.ROUND_REMINDED, zone) if day <= days}
    finished = in_steps(counts, FEWEST_ANSWERS if is_anonymous(study) else 1)
    return ResponseCurve(round.number, invited, days, finished, sorted(reminders))


def response_curves(
    db: Session, study: Study, protocol: Protocol, now: datetime, *, last: int | None = None
) -> list[ResponseCurve]:
    """Return the curves of the mailed rounds that have opened, oldest first: all, or the `last` few."""
    begun = [
        round
        for round in rounds_of(db, study.id)[protocol.imported :]
        if round.state in (RoundState.OPEN, RoundState.HELD, RoundState.CLOSED) and not round.meeting_id
    ]
    curves = (_curve(db, study, round, protocol.zone, now) for round in begun[-last if last else 0 :])
    return [curve for curve in curves if curve.invited]
