"""Starting a meeting, moving it through its stages, and ending it."""

import re
import secrets
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlmodel import Session, col, delete, select

from delphi.analysis.base.results import SMALLEST_GROUP
from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.protocol.study import Protocol
from delphi.protocol.validation import checked
from delphi.questions.base import LONGEST_TEXT
from delphi.store.models.meetings import Attendee, Meeting, Minute, Stage
from delphi.store.models.studies import Coordinator, Round, RoundState, Study
from delphi.workflow.accounts.coordinators import actor
from delphi.workflow.answers.idea_board import board_of
from delphi.workflow.answers.judgments import closed_rounds
from delphi.workflow.answers.results.summaries import analysis_of
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.meetings import outcome_drafts, transactions
from delphi.workflow.meetings.room import dismiss_guests
from delphi.workflow.meetings.transactions import MeetingTransaction
from delphi.workflow.rounds import meeting_rounds
from delphi.workflow.rounds.ending import plan_later_rounds
from delphi.workflow.rounds.lifecycle import end_study
from delphi.workflow.rounds.meeting_rounds import running_meeting
from delphi.workflow.studies.studies import create_study, protocol_of, rounds_of

QUESTION = "question"
"""The id of the first item of a meeting that is held without mailed rounds."""
LONGEST_TIMER = 240


def _begin(db: Session, trail: audit.TrailWriter, meeting: Meeting, by: str) -> Meeting:
    meeting.after_round = len(closed_rounds(db, meeting.study_id))
    db.add(meeting)
    db.flush()
    meeting_rounds.hold_next_vote(db, meeting, meeting.started)
    trail.record(Action.MEETING_STARTED, now=meeting.started, by=by, meeting=meeting.id)
    return meeting


def start_standalone_meeting(
    site: Site, owner: Coordinator, *, title: str, item: Mapping[str, Any], now: datetime, **settings: Any
) -> tuple[Study, Meeting]:
    """Start a meeting in a study of its own: a nominal group if the item asks for text, else a workshop."""
    words = "-".join(re.findall(r"[a-z0-9]+", title.lower()))[:40].strip("-") or "meeting"
    protocol = checked(
        Protocol,
        {
            "slug": f"{words}-{secrets.token_hex(3)}",
            "title": title,
            # It never opens: the meeting's first vote takes its place.
            "rounds": [
                {"opens": now + meeting_rounds.LONGEST_VOTE, "closes": now + 2 * meeting_rounds.LONGEST_VOTE}
            ],
            "items": [{"id": QUESTION, **item}],
            **settings,
        },
    )
    study = create_study(site, protocol, [], now=now, owner=owner.email, by=actor(owner))
    with site.db.write() as db:
        trail, nominal = audit.lock_trail(db, study.id), next(iter(protocol.questions.values())).is_prose
        db.exec(delete(Round).where(col(Round.study_id) == study.id))
        meeting = Meeting(
            study_id=study.id, nominal=nominal, alone=True, salt=secrets.token_hex(8), started=now
        )
        return study, _begin(db, trail, meeting, actor(owner))


def meeting_start_problem(db: Session, study: Study) -> str | None:
    """Return the reason why this study cannot start a meeting now, if there is one."""
    rounds = rounds_of(db, study.id)
    if running_meeting(db, study.id):
        return "A meeting of this study is already under way."
    if any(meeting.nominal for meeting in transactions.meetings_of(db, study.id)):
        return "A nominal group meets once. Start a new meeting for another."
    if study.paused:
        return "The study is paused. Resume it first."
    for round in rounds:
        if round.state in (RoundState.OPEN, RoundState.HELD):
            return f"Round {round.number} has not closed. A meeting can start once it has."
        if round.state == RoundState.CLOSED and not round.released:
            return f"Review and release the summary of round {round.number} first."
    return None


def start_in_study(site: Site, study: Study, *, by: str, now: datetime) -> Meeting:
    """Start a meeting before, between or after a study's mailed rounds. Rounds still to come wait for it."""
    with site.db.write() as db:
        trail = audit.lock_trail(db, study.id)
        if cause := meeting_start_problem(db, db.get_one(Study, study.id)):
            raise Refused(cause)
        meeting = Meeting(
            study_id=study.id, nominal=False, alone=False, salt=secrets.token_hex(8), started=now
        )
        return _begin(db, trail, meeting, by)


def go_to_stage(sat: MeetingTransaction, stage: str) -> None:
    sat.require_no_vote()
    for_ideas = (Stage.WRITING, Stage.SHARING, Stage.CLARIFYING) if sat.meeting.nominal else ()
    if stage not in (Stage.GATHERING, *for_ideas):
        raise Refused("This meeting has no such stage.")
    meeting_rounds.enter_stage(sat.meeting, Stage(stage), sat.now)
    sat.record(Action.MEETING_MOVED_ON, stage=stage)


def present_items(site: Site, sat: MeetingTransaction, items: Sequence[str], stage: Stage) -> None:
    sat.require_no_vote()
    protocol = protocol_of(site, sat.db, sat.db.get_one(Study, sat.meeting.study_id))
    if not (known := [id for id in protocol.questions if id in items]):
        raise Refused("Tick at least one item.")
    sat.meeting.items = known
    meeting_rounds.enter_stage(sat.meeting, stage, sat.now)
    _fix_those_compared(sat)
    sat.record(Action.MEETING_MOVED_ON, stage=stage, items=known)


def _fix_those_compared(sat: MeetingTransaction) -> None:
    if sat.meeting.after_round and not sat.meeting.compared:
        invited = select(Attendee.participant_id).where(
            Attendee.meeting_id == sat.meeting.id,
            ~col(Attendee.removed),
            ~col(Attendee.guest),
        )
        if len(present := sorted(sat.db.exec(invited))) >= SMALLEST_GROUP:
            sat.meeting.compared = present


def set_timer(sat: MeetingTransaction, minutes: int | None) -> None:
    """Set the timer, or stop it with 0. It only shows the time: the facilitator ends a stage."""
    if minutes is None or minutes > LONGEST_TIMER:
        raise Refused(f"Enter a whole number of minutes, up to {LONGEST_TIMER}.")
    sat.meeting.timer_ends = sat.now + timedelta(minutes=minutes) if minutes else None
    sat.meeting.beat += 1
    sat.record(Action.TIMER_SET, minutes=minutes)


def take_minute(sat: MeetingTransaction, text: str) -> None:
    if not 0 < len(text) <= LONGEST_TEXT:
        raise Refused(f"Write a minute of up to {LONGEST_TEXT:,} characters.")
    sat.keep(Minute(at=sat.now.replace(microsecond=0), text=text))


def minutes_of(db: Session, meeting: Meeting) -> Sequence[Minute]:
    return db.exec(select(Minute).where(Minute.meeting_id == meeting.id).order_by(col(Minute.id))).all()


def needs_new_vote(db: Session, meeting: Meeting) -> bool:
    return bool(meeting.balloted) and meeting.balloted != board_of(db, meeting).wording


def end_meeting(site: Site, sat: MeetingTransaction) -> None:
    db, meeting = sat.db, sat.meeting
    sat.require_no_vote()
    if needs_new_vote(db, meeting):
        raise Refused("The list has changed since the last vote. Vote again, or undo the change.")
    if unrecorded := outcome_drafts.items_of(meeting):
        question = protocol_of(site, db, db.get_one(Study, meeting.study_id)).questions[unrecorded[0]]
        raise Refused(
            f"The outcome that you typed for “{question.text}” has not been recorded. "
            "Record it or discard it first."
        )
    db.delete(meeting_rounds.current_vote(db, meeting))
    meeting_rounds.renumber(db, rounds_of(db, meeting.study_id))
    meeting_rounds.enter_stage(meeting, Stage.ENDED, sat.now)
    meeting.ended, study = sat.now, db.get_one(Study, meeting.study_id)
    sat.record(Action.MEETING_ENDED)
    if meeting.alone:
        end_study(db, sat.trail, study, reason="The meeting has ended.", by=sat.by, now=sat.now)
        return
    dismiss_guests(sat)
    if not study.ended and (closed := closed_rounds(db, study.id)):
        plan_later_rounds(site, db, sat.trail, closed[-1], analysis_of(site, db, closed), sat.now)
