"""The coordinator's decisions about a running study."""

import json
from datetime import datetime
from typing import NamedTuple

from sqlmodel import Session, col, select

from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.protocol.rounds.schedule import Window, delay_after_pause, postponed
from delphi.protocol.study import Protocol
from delphi.store.models.studies import Extension, Mail, Round, RoundState, Study
from delphi.workflow.core import audit, outbox
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.adding import FURTHEST
from delphi.workflow.rounds.ending import end_if_reviewed
from delphi.workflow.rounds.holds import hold_of, latest_entry
from delphi.workflow.rounds.lifecycle import (
    end_study,
    extend,
    last_deadline,
    local_shift,
    lock_round,
    move_later_rounds,
    release,
    require_mailed,
    shorten,
    state_in_words,
)
from delphi.workflow.studies.studies import protocol_of, rounds_of


class Restore(NamedTuple):
    backup: datetime
    closed_since: list[int]
    """The rounds that are known to have closed after the backup was made."""


def pending_restore(db: Session, study: Study) -> Restore | None:
    """Return the restore that paused this study, if its coordinator has not yet resumed it."""
    entry = (
        latest_entry(db, study.id, Action.DATABASE_RESTORED, Action.STUDY_RESUMED) if study.paused else None
    )
    if (
        not entry
        or entry.action != Action.DATABASE_RESTORED
        or not (details := json.loads(entry.details)).get("paused")
    ):
        return None
    return Restore(datetime.fromisoformat(details["backup"]), details["closed_since"])


def schedule_stamp(db: Session, study: Study) -> str:
    """Return a digest of all that a steering decision rests on, by which a stale page is recognised."""
    rounds = [(each.id, each.state, each.opens, last_deadline(db, each)) for each in rounds_of(db, study.id)]
    return audit.digest(study.paused, study.ended, rounds)[:16]


def _require_near(closes: datetime, now: datetime) -> None:
    if closes > now + FURTHEST:
        raise Refused("Choose a time within ten years.")


def extend_round(site: Site, round: Round, *, closes: datetime, reason: str, by: str, now: datetime) -> None:
    """Give an open round a later deadline, or reopen a held one."""
    with site.db.write() as db:
        trail, protocol, round = lock_round(site, db, round)
        if round.state not in (RoundState.OPEN, RoundState.HELD):
            raise Refused(f"Round {round.number} is not open, so it cannot be extended.")
        # A round that was held while the clock ran ahead may keep its deadline.
        if closes <= now or (round.state == RoundState.OPEN and closes <= round.closes):
            raise Refused("Choose a time that is after the current deadline and has not passed.")
        _require_near(closes, now)
        extend(db, trail, protocol, round, closes=closes, reason=reason, by=by, now=now)


def reschedule_round(
    site: Site, round: Round, *, opens: datetime | None, closes: datetime, reason: str, by: str, now: datetime
) -> None:
    """Move a round that has not closed, either way. Later rounds follow.

    `opens` applies only to a round that has not opened.
    """
    with site.db.write() as db:
        trail, protocol, round = lock_round(site, db, round)
        require_mailed(round)
        if round.state not in (RoundState.SCHEDULED, RoundState.OPEN):
            raise Refused(state_in_words(round))
        _require_near(closes, now)
        is_open, before = round.state == RoundState.OPEN, round.closes
        opens = min(round.opens, now) if is_open else opens or round.opens
        if closes <= max(opens, now):
            raise Refused("Choose a deadline that is after the round opens and has not passed.")
        if (opens, closes) == (round.opens, before):
            return
        if not is_open:
            _require_free(db, round, opens)
            opens = max(opens, now)  # in the past, the engine would think it late and move the deadline
        round.opens = opens
        if is_open and closes > before:
            extend(db, trail, protocol, round, closes=closes, reason=reason, by=by, now=now)
            return
        round.closes, round.reminded = closes, now if is_open else None
        move_later_rounds(db, protocol, round, local_shift(protocol, before, closes))
        times = {"before": before, "opens": opens, "closes": closes}
        trail.record(Action.ROUND_RESCHEDULED, now=now, by=by, round=round.number, reason=reason, **times)
        if is_open:
            outbox.queue_for_panel(db, outbox.EARLIER, round, now=now, occasion=trail.length)


def _require_free(db: Session, round: Round, opens: datetime) -> None:
    for earlier in rounds_of(db, round.study_id)[: round.number - 1]:
        if (
            earlier.state != RoundState.CLOSED
            and not earlier.meeting_id
            and opens < last_deadline(db, earlier)
        ):
            raise Refused(f"Round {round.number} cannot open before round {earlier.number} closes.")


def _has_enough_answers(db: Session, round: Round) -> bool:
    return round.state == RoundState.HELD and hold_of(db, round).can_close


def bring_deadline_forward(site: Site, round: Round, *, by: str, now: datetime) -> None:
    """Make a round close now. It may be open, or on hold with enough answers."""
    with site.db.write() as db:
        trail, _, round = lock_round(site, db, round)
        if round.state != RoundState.OPEN and not _has_enough_answers(db, round):
            raise Refused(state_in_words(round))
        if db.get_one(Study, round.study_id).paused:
            raise Refused("The study is paused. Resume it first.")
        shorten(db, trail, round, reason="", by=by, now=now)


def release_summary(site: Site, round: Round, *, by: str, now: datetime) -> None:
    """Release a summary that waits for the coordinator's review."""
    with site.db.write() as db:
        trail, _, round = lock_round(site, db, round)
        if round.released:
            raise Refused(f"The summary of round {round.number} has already been released.")
        if round.state != RoundState.CLOSED:
            raise Refused(f"The summary of round {round.number} is not waiting for review.")
        trail.record(Action.SUMMARY_RELEASED, now=now, by=by, round=round.number)
        release(db, round, now)
        end_if_reviewed(site, db, trail, round.study_id, now)


def pause_study(site: Site, study: Study, *, reason: str, by: str, now: datetime) -> None:
    """Pause a study, so that no answers are taken, no round opens or closes, and the rounds' mail waits."""
    with site.db.write() as db:
        trail, study = audit.lock_trail(db, study.id), db.get_one(Study, study.id)
        if study.paused or study.ended:
            raise Refused("The study has ended." if study.ended else "The study is already paused.")
        study.paused = now
        trail.record(Action.STUDY_PAUSED, now=now, by=by, reason=reason)


def resume_study(site: Site, study: Study, *, by: str, now: datetime) -> None:
    """Resume a study. An open round gets back the time that it lost, and later rounds follow."""
    with site.db.write() as db:
        trail, study = audit.lock_trail(db, study.id), db.get_one(Study, study.id)
        if not (paused := study.paused):
            raise Refused("The study is not paused.")
        protocol, restore = protocol_of(site, db, study), pending_restore(db, study)
        study.paused = None
        trail.record(Action.STUDY_RESUMED, now=now, by=by)
        for round in rounds_of(db, study.id):
            if round.state != RoundState.OPEN or round.meeting_id:
                continue
            if restore:  # This is queued first, so that it replaces the mail about a new deadline.
                about = {"backup": restore.backup.isoformat()}
                outbox.queue_for_panel(
                    db, outbox.RESTORED, round, now=now, occasion=trail.length, details=about
                )
            _give_time_back(db, trail, protocol, round, paused, by=by, now=now)


def _give_time_back(
    db: Session,
    trail: audit.TrailWriter,
    protocol: Protocol,
    round: Round,
    paused: datetime,
    *,
    by: str,
    now: datetime,
) -> None:
    """Move each deadline that had not passed when the pause began, and tell those whose it is."""

    def moved(closes: datetime) -> datetime:
        return postponed(closes, delay_after_pause(Window(round.opens, closes), paused, now), protocol.zone)

    seats = []
    later = select(Extension).where(Extension.round_id == round.id, col(Extension.closes) > round.closes)
    for own in db.exec(later).all():
        if (closes := moved(own.closes)) != own.closes:
            own.closes = closes
            seats.append(own.participant_id)
    outbox.queue_for_panel(db, outbox.DEADLINE, round, now=now, occasion=trail.length, only=seats)
    round.reminded = now if seats else round.reminded
    if (closes := moved(round.closes)) != round.closes:
        extend(db, trail, protocol, round, closes=closes, reason="The study was paused.", by=by, now=now)


def stop_study(site: Site, study: Study, *, reason: str, by: str, now: datetime) -> None:
    with site.db.write() as db:
        trail, study = audit.lock_trail(db, study.id), db.get_one(Study, study.id)
        if study.ended:
            raise Refused("This study has already ended.")
        rounds = rounds_of(db, study.id)
        if any(round.state == RoundState.OPEN or _has_enough_answers(db, round) for round in rounds):
            raise Refused("Close the open round first, so that its answers count.")
        study.paused = None
        end_study(db, trail, study, reason=reason, by=by, now=now)


def thank_panel(site: Site, study: Study, *, by: str, now: datetime) -> int:
    """Queue the study's one thank-you mail, with a link to the final summary. Return how many get it."""
    with site.db.write() as db:
        trail, study = audit.lock_trail(db, study.id), db.get_one(Study, study.id)
        released = [round for round in rounds_of(db, study.id) if round.released]
        if not study.ended or not released:
            raise Refused("The panel is thanked once the study has ended and its summary is out.")
        if db.exec(
            select(Mail.id).where(Mail.round_id == released[-1].id, Mail.kind == outbox.THANKS)
        ).first():
            raise Refused("The thank-you mail has already been written.")
        people = outbox.queue_for_panel(db, outbox.THANKS, released[-1], now=now)
        trail.record(Action.PANEL_THANKED, now=now, by=by, people=people)
    return people
