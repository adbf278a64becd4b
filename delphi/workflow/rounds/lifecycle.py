"""What happens to rounds as time passes: opening, reminding, extending and ending."""

from datetime import datetime, timedelta
from typing import Any

from sqlmodel import Session, col, delete, func, select

from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.protocol.editing.timeline import reminders_in
from delphi.protocol.rounds.schedule import (
    DAY,
    Window,
    default_reminders,
    delay_after_downtime,
    postponed,
    rounded_up,
)
from delphi.protocol.rules.rule import FEWEST_ANSWERS
from delphi.protocol.study import Protocol
from delphi.store.models.studies import Extension, Participant, Participation, Round, RoundState, Study
from delphi.workflow.core import audit, outbox
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.drafting.changes import draft_row
from delphi.workflow.rounds.drafting.draft import NextRound
from delphi.workflow.rounds.drafting.edits import require_draft
from delphi.workflow.rounds.drafting.opening import apply_draft
from delphi.workflow.rounds.drafting.readiness import composed_with_problems, ready, reasons_to_wait
from delphi.workflow.rounds.invitees import invite_those_waiting, store_invitees
from delphi.workflow.studies.privacy import awaited_in, counted_in
from delphi.workflow.studies.studies import plan_digest, protocol_of, rounds_of


def later_rounds(db: Session, round: Round) -> list[Round]:
    return [
        each for each in rounds_of(db, round.study_id)[round.number :] if each.state == RoundState.SCHEDULED
    ]


def require_mailed(round: Round) -> None:
    if round.meeting_id:
        raise Refused("This round is a meeting’s vote. Its facilitator opens and closes it.")


def move_later_rounds(db: Session, protocol: Protocol, round: Round, delay: timedelta) -> None:
    """Move the later rounds by a delay. Each keeps its length and, if it is long, its time of day."""
    previous_close = last_deadline(db, round)
    for later in later_rounds(db, round):
        rounded = rounded_up(delay, Window(later.opens, later.closes))
        if rounded != delay and abs(delay) < DAY and later.opens >= previous_close:
            return  # The gap before this round absorbs a delay of a few hours.
        delay = rounded
        later.opens = postponed(later.opens, delay, protocol.zone)
        later.closes = previous_close = postponed(later.closes, delay, protocol.zone)


def local_shift(protocol: Protocol, before: datetime, after: datetime) -> timedelta:
    """Return a difference on the study's wall clock, where a change to summer time does not shorten a day."""
    return after.astimezone(protocol.zone) - before.astimezone(protocol.zone)


def lock_round(site: Site, db: Session, round: Round) -> tuple[audit.TrailWriter, Protocol, Round]:
    """Lock the study's trail, and return it with the protocol and the round as they are now."""
    trail = audit.lock_trail(db, round.study_id)
    return trail, protocol_of(site, db, db.get_one(Study, round.study_id)), db.get_one(Round, round.id)


def state_in_words(round: Round) -> str:
    """Describe a round's state, for refusing a step that the state rules out."""
    words = {
        RoundState.SCHEDULED: "has not opened yet",
        RoundState.OPEN: "is already open",
        RoundState.HELD: "is on hold",
        RoundState.CLOSED: "has already closed",
        RoundState.CANCELLED: "was cancelled",
    }
    return f"Round {round.number} {words[RoundState(round.state)]}."


def opening_problem(db: Session, round: Round) -> str | None:
    """Say what keeps a round from opening, if anything does."""
    earlier = rounds_of(db, round.study_id)[: round.number - 1]
    if round.state != RoundState.SCHEDULED:
        return state_in_words(round)
    if any(each.meeting_id and each.state != RoundState.CLOSED for each in earlier):
        return "A meeting is under way. This round waits until it ends, and is numbered after its votes."
    if any(each.state != RoundState.CLOSED for each in earlier):
        return f"Round {round.number} is not the next one waiting to open."
    if db.get_one(Study, round.study_id).paused:
        return "The study is paused. Resume it first."
    if earlier and not earlier[-1].released:
        return f"Review and release the summary of round {round.number - 1} first."
    return None


def _hold_draft(trail: audit.TrailWriter, draft: NextRound, now: datetime) -> None:
    """Keep a round that is due but not ready for a person to open, or it would go out half edited."""
    draft.row.is_held, number = True, draft.round.number
    draft.db.add(draft.row)
    trail.record(Action.DRAFT_HELD, now=now, round=number)
    text = f"Round {number} is due, but its draft is not ready. It will open when you open it."
    subject, key = f"round {number} waits for you to open it", f"draft:{trail.length}"
    outbox.alert(draft.db, trail.trail, key, subject=subject, text=text, now=now, path="next/")


def open_when_ready(site: Site, round: Round, *, now: datetime) -> None:
    with site.db.read() as db:
        is_free = not draft_row(db, round.study_id).is_held and opening_problem(db, round) is None
    if is_free:
        open_round(site, round, now=now)


def open_round(
    site: Site, round: Round, *, now: datetime, by: str = audit.ENGINE, revision: int | None = None
) -> None:
    """Open a round with its draft. `revision` is that of the draft as a person was shown it."""
    with site.db.write() as db:
        trail, protocol, round = lock_round(site, db, round)
        require_mailed(round)
        problem = opening_problem(db, round)
        if by == audit.ENGINE and (problem or now < round.opens):
            return
        if problem:
            raise Refused(problem)
        draft = require_draft(site, db, db.get_one(Study, round.study_id))
        if by == audit.ENGINE and draft.is_held:
            return
        if by == audit.ENGINE and (composed_with_problems(draft)[1] or reasons_to_wait(draft)):
            _hold_draft(trail, draft, now)
            return
        composed = ready(draft, revision)
        apply_draft(draft, trail, composed, now=now)
        protocol = composed.protocol
        if delay := delay_after_downtime(Window(round.opens, round.closes), now):
            round.closes = postponed(round.closes, delay, protocol.zone)
            move_later_rounds(db, protocol, round, delay)
            trail.record(Action.ROUND_POSTPONED, now=now, round=round.number, closes=round.closes)
        round.state, round.opens = RoundState.OPEN, now
        store_invitees(db, protocol, round)
        trail.record(
            Action.ROUND_OPENED,
            now=now,
            by=by,
            round=round.number,
            closes=round.closes,
            items=round.items,
            plan=plan_digest(draft.study.protocol, draft.place),
        )
        outbox.queue_for_panel(db, outbox.INVITATION, round, now=now)


def _latest_due(round: Round, times: list[datetime], now: datetime) -> datetime | None:
    """Return the reminder time that is due. Of several that were missed, only the latest counts."""
    return max((time for time in times if (round.reminded or round.opens) < time <= now), default=None)


def planned_number(db: Session, protocol: Protocol, round: Round) -> int:
    """Return a round's number in the protocol's schedule, which has no votes or imported rounds."""
    mailed = select(func.count()).where(Round.study_id == round.study_id, col(Round.meeting_id).is_(None))
    return db.exec(mailed.where(Round.number <= round.number)).one() - protocol.imported


def reminder_due(db: Session, protocol: Protocol, round: Round, now: datetime) -> datetime | None:
    times = reminders_in(protocol, planned_number(db, protocol, round), Window(round.opens, round.closes))
    return _latest_due(round, times, now) if now < round.closes else None


def own_reminders_due(db: Session, protocol: Protocol, round: Round, now: datetime) -> list[int]:
    """Return the seats with extra time to remind now. It has the reminders of a round of that length."""
    if now < round.closes or protocol.reminders(planned_number(db, protocol, round)) == []:
        return []
    running = select(Extension).where(Extension.round_id == round.id, Extension.closes > now)
    return [
        own.participant_id
        for own in db.exec(running)
        if _latest_due(round, default_reminders(Window(round.closes, own.closes), protocol.zone), now)
    ]


def remind(site: Site, round: Round, *, now: datetime) -> None:
    with site.db.write() as db:
        trail, protocol, round = lock_round(site, db, round)
        if round.state != RoundState.OPEN:
            return
        if reminder_due(db, protocol, round, now):
            round.reminded = now
            people = outbox.queue_for_panel(db, outbox.REMINDER, round, now=now, occasion=trail.length)
            # In an anonymous study the number would tell whether someone who has left had finished.
            counts: dict[str, Any] = {} if protocol.privacy == "anonymous" else {"people": people}
            trail.record(Action.ROUND_REMINDED, now=now, round=round.number, **counts)
        elif seats := own_reminders_due(db, protocol, round, now):
            round.reminded = now
            outbox.queue_for_panel(db, outbox.REMINDER, round, now=now, occasion=trail.length, only=seats)
            trail.record(Action.PERSON_REMINDED, now=now, round=round.number)


def extend(
    db: Session,
    trail: audit.TrailWriter,
    protocol: Protocol,
    round: Round,
    *,
    closes: datetime,
    reason: str,
    by: str,
    now: datetime,
) -> None:
    if round.meeting_id:  # a vote has no deadline to move
        return
    trail.record(
        Action.ROUND_EXTENDED,
        now=now,
        by=by,
        round=round.number,
        before=round.closes,
        closes=closes,
        reason=reason,
    )
    before, was_held = round.closes, round.state == RoundState.HELD
    round.state, round.closes, round.reminded = RoundState.OPEN, closes, now
    move_later_rounds(db, protocol, round, max(local_shift(protocol, before, closes), timedelta(0)))
    if was_held:
        invite_those_waiting(db, round)
        outbox.invite_again(db, round, now=now, occasion=trail.length)
    # A few more minutes on a round of weeks are not worth a mail.
    if was_held or closes - before >= (closes - round.opens) / 500:
        outbox.queue_for_panel(db, outbox.DEADLINE, round, now=now, occasion=trail.length)


def last_deadline(db: Session, round: Round) -> datetime:
    """Return the round's deadline, or the latest personal one if that is later."""
    latest = (
        select(Extension.closes).where(Extension.round_id == round.id).order_by(col(Extension.closes).desc())
    )
    return max(round.closes, db.exec(latest.limit(1)).first() or round.closes)


def overrun(db: Session, round: Round, deadline: datetime) -> timedelta:
    """Return how far a personal deadline reaches into the next round."""
    later = later_rounds(db, round)
    return max(deadline - later[0].opens, timedelta(0)) if later else timedelta(0)


def postpone_for_extensions(site: Site, round: Round, *, now: datetime) -> None:
    """Postpone the later rounds if a personal deadline reaches into the next one."""
    with site.db.write() as db:
        trail, protocol, round = lock_round(site, db, round)
        if delay := overrun(db, round, last_deadline(db, round)):
            move_later_rounds(db, protocol, round, delay)
            following = rounds_of(db, round.study_id)[round.number]
            trail.record(Action.ROUND_POSTPONED, now=now, round=following.number, closes=following.closes)


def invited_to(db: Session, round: Round) -> int:
    return db.exec(select(func.count()).select_from(Participant).where(counted_in(round))).one()


def all_have_finished(db: Session, round: Round) -> bool:
    finishers = select(func.count()).select_from(Participation).join(Participant).where(awaited_in(round))
    finished = db.exec(finishers.where(Participation.round_id == round.id, col(Participation.finished))).one()
    awaited = db.exec(select(func.count()).select_from(Participant).where(awaited_in(round))).one()
    return finished >= max(awaited, FEWEST_ANSWERS)


def close_early(site: Site, round: Round, *, now: datetime) -> None:
    with site.db.write() as db:
        trail, _, round = lock_round(site, db, round)
        if round.state == RoundState.OPEN and all_have_finished(db, round):
            shorten(db, trail, round, reason="Everyone has finished.", by=audit.ENGINE, now=now)


def shorten(
    db: Session, trail: audit.TrailWriter, round: Round, *, reason: str, by: str, now: datetime
) -> None:
    """Bring everyone's deadline forward to now. The round will not extend itself, however few answered."""
    require_mailed(round)
    before, round.closes = round.closes, min(now, last_deadline(db, round))
    round.state, round.opens, round.may_extend_itself = RoundState.OPEN, min(round.opens, now), False
    trail.record(Action.ROUND_SHORTENED, now=now, by=by, round=round.number, before=before, reason=reason)
    db.exec(delete(Extension).where(col(Extension.round_id) == round.id))


def release(db: Session, round: Round, now: datetime) -> None:
    """Let the panel see a round's summary, and queue the mail that says so."""
    round.released = True
    outbox.queue_for_panel(db, outbox.SUMMARY, round, now=now)
    if db.get_one(Study, round.study_id).protocol.get("discussion"):
        outbox.queue_for_panel(db, "messages.discussion", round, now=now)


def end_study(
    db: Session, trail: audit.TrailWriter, study: Study, *, reason: str, by: str, now: datetime
) -> None:
    for round in rounds_of(db, study.id):
        if round.meeting_id and round.state in (RoundState.SCHEDULED, RoundState.OPEN):
            raise Refused("A meeting is under way. End it first.")
        if round.state != RoundState.CLOSED:
            round.state = RoundState.CANCELLED
    study.ended = now
    trail.record(Action.STUDY_ENDED, now=now, by=by, reason=reason)
