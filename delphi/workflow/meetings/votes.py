"""A meeting's votes: rounds that the facilitator opens and closes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from sqlmodel import Session, col, select

from delphi.errors import Refused
from delphi.formatting import count
from delphi.i18n import _
from delphi.protocol.actions import Action
from delphi.protocol.rules.rule import FEWEST_ANSWERS
from delphi.store.models.meetings import Attendee, Meeting, Stage
from delphi.store.models.studies import Revision, Round, RoundState, Study
from delphi.workflow.answers.counting import PROXY
from delphi.workflow.answers.entries import AnswerRevision, AnswerState, Note, Part, Submission, answer_state
from delphi.workflow.answers.idea_board import board_of
from delphi.workflow.answers.saving import (
    EarlierAnswer,
    RoundClosed,
    answer_states,
    earlier_answers,
    finish,
    save_in,
    still_comparable,
)
from delphi.workflow.core import audit, outbox
from delphi.workflow.core.site import Site
from delphi.workflow.meetings.ballots import questions_on
from delphi.workflow.meetings.room import attendee_in, device_of, seat_of
from delphi.workflow.meetings.stages import present_items
from delphi.workflow.meetings.transactions import MeetingTransaction, meeting_transaction
from delphi.workflow.panel.paper import KEYED
from delphi.workflow.rounds import meeting_rounds
from delphi.workflow.rounds.closing import close_round
from delphi.workflow.rounds.items import store_question
from delphi.workflow.studies.privacy import PAPER, seat_privacy
from delphi.workflow.studies.seats import OpenRound, Seat
from delphi.workflow.studies.studies import protocol_of

_WITHDRAWN = Submission(Part({}, None), Part(Note(), None))


class FaultyBallot(Refused):
    def __init__(self, standings: Mapping[str, AnswerState]) -> None:
        super().__init__(_("Not sent yet. Please correct what is marked below."))
        self.standings = standings


class AlreadyVoted(Refused):
    def __init__(self) -> None:
        super().__init__("That seat’s ballot is already in, so this card was not counted.")


def open_vote(site: Site, sat: MeetingTransaction, items: Sequence[str]) -> None:
    present_items(site, sat, items, Stage.VOTING)
    round = meeting_rounds.current_vote(sat.db, sat.meeting)
    round.state, round.items = RoundState.OPEN, sat.meeting.items
    round.opens, round.closes = sat.now, sat.now + meeting_rounds.LONGEST_VOTE
    sat.record(Action.ROUND_OPENED, round=round.number, closes=round.closes, items=round.items)


def open_vote_on_ideas(site: Site, sat: MeetingTransaction, method: str, top: int) -> None:
    """Make the ideas the study's items and open a vote on them. A changed item gets a new version."""
    sat.require_no_vote()
    db, study = sat.db, sat.db.get_one(Study, sat.meeting.study_id)
    protocol, number = protocol_of(site, db, study), meeting_rounds.current_vote(db, sat.meeting).number
    questions = questions_on(board_of(db, sat.meeting).masked(sat.mask), protocol, method, top)
    for question in questions:
        store_question(
            db,
            sat.trail,
            study,
            protocol.questions.get(question.id),
            question,
            round=number,
            by=sat.by,
            now=sat.now,
        )
    open_vote(site, sat, [question.id for question in questions])


def open_vote_of(db: Session, meeting: Meeting) -> OpenRound | None:
    if meeting.stage != Stage.VOTING:
        return None
    round = meeting_rounds.current_vote(db, meeting)
    return OpenRound(round.id, round.number, round.closes, round.items)


def voters(db: Session, meeting: Meeting, round_id: int, *, removed: bool = False) -> set[int]:
    """Return the ids of the attendees who have cast a ballot."""
    voted = select(Revision.participant_id).where(
        Revision.round_id == round_id,
        Revision.participant_id == Attendee.participant_id,
        col(Revision.answer).is_not(None),
    )
    seats = select(Attendee.id).where(Attendee.meeting_id == meeting.id, Attendee.removed == removed)
    return set(db.exec(seats.where(voted.exists())))


def card_voters(db: Session, round_id: int) -> set[int]:
    """Give the participants for whom a card was keyed in."""
    keyed = select(Revision.participant_id).where(Revision.round_id == round_id, Revision.status == PROXY)
    return set(db.exec(keyed))


def own_ballot(
    db: Session, seat: Seat, attendee: Attendee, round: OpenRound
) -> tuple[dict[str, AnswerState], bool]:
    """Return a seat's ballot, and whether it has been cast.

    A link that the facilitator could hold shows only what was sent through that link.
    """
    saved = answer_states(db, seat, round, round.items)
    is_in = any(each.saved.answer for each in saved.values())
    return {
        item: answer_state(seat.protocol.questions[item], AnswerRevision())
        if attendee.handed and each.saved.tab != device_of(attendee)
        else each
        for item, each in saved.items()
    }, is_in


def own_earlier(
    db: Session, meeting: Meeting, attendee: Attendee, seat: Seat, round: OpenRound
) -> dict[str, EarlierAnswer]:
    """Return a seat's earlier answers.

    A link that the facilitator could hold gets none. Nor does a nominal group, whose list may have changed.
    """
    if attendee.handed or meeting.nominal:
        return {}
    return still_comparable(seat, earlier_answers(db, seat, round, round.items))


def _to_save(submissions: Mapping[str, Submission], *, unseen: bool) -> dict[str, Submission]:
    """Choose what to save, and refuse a blank ballot.

    If the voter cannot see their earlier ballot (`unseen`), an item left blank keeps its earlier answer.
    """
    # The judgment and the note are both written, so that an invalid one cannot revive an earlier one.
    whole = {
        item: Submission(each.fields or _WITHDRAWN.fields, each.note or _WITHDRAWN.note)
        for item, each in submissions.items()
    }
    if not any(each.fields and each.fields.value for each in whole.values()):
        raise Refused(_("The ballot is blank, so it was not sent."))
    return {item: each for item, each in whole.items() if each != _WITHDRAWN or not unseen}


def _store(
    sat: MeetingTransaction, attendee: Attendee, round_id: int, submissions: Mapping[str, Submission]
) -> tuple[Seat, OpenRound]:
    by_proxy = sat.by != audit.EXPERT
    what = "card" if by_proxy else _("ballot")
    round, latest = open_vote_of(sat.db, sat.meeting), attendee_in(sat, attendee.id)
    if round is None or round.id != round_id:
        raise Refused(_("That vote has closed, so this %(ballot)s was not counted.", ballot=what))
    if latest.removed or latest.salt != attendee.salt:
        raise Refused(
            _("This seat has been removed or moved, so the %(ballot)s was not counted.", ballot=what)
        )
    ballot = _to_save(submissions, unseen=latest.handed)
    has_voted = by_proxy and latest.id in voters(sat.db, sat.meeting, round.id)
    seat = replace(seat_of(sat.site, sat.db, latest, now=sat.now), by_proxy=by_proxy)
    if sat.db.get_one(Study, sat.meeting.study_id).paused:
        raise Refused(
            _(
                "The study is paused, so the %(ballot)s was not counted. Send it again once it resumes.",
                ballot=what,
            )
        )
    if seat.left:
        raise Refused(
            _("This seat’s holder has left the study, so the %(ballot)s was not counted.", ballot=what)
        )
    saved = save_in(sat.db, seat, seat.for_own_group(round), ballot, now=sat.now, tab=device_of(latest))
    if any(each.errors for each in saved.values()):
        raise FaultyBallot(saved)
    if has_voted:  # Checked last, so that no other refusal tells whether this person has voted.
        raise AlreadyVoted
    return seat, round


def cast_ballot(
    site: Site,
    meeting: Meeting,
    attendee: Attendee,
    round_id: int,
    submissions: Mapping[str, Submission],
    *,
    now: datetime,
    receipt: str = "",
) -> None:
    """Count a phone's ballot, in place of any earlier one from that seat."""
    with meeting_transaction(site, meeting, by=audit.EXPERT, now=now, receipt=receipt) as sat:
        seat, round = _store(sat, attendee, round_id, submissions)
    with suppress(RoundClosed):
        finish(site, seat, round, now=now)


def key_in_card(
    site: Site,
    meeting: Meeting,
    attendee: Attendee,
    round_id: int,
    submissions: Mapping[str, Submission],
    *,
    told: bool,
    by: str,
    now: datetime,
    receipt: str = "",
) -> None:
    """Count a card, which never replaces a ballot.

    The export marks it, which ties a member to their pseudonym. So they are mailed, and in an anonymous
    study they must have been `told` beforehand.
    """
    try:
        with meeting_transaction(site, meeting, by=by, now=now, receipt=receipt) as sat:
            protocol = protocol_of(site, sat.db, sat.db.get_one(Study, meeting.study_id))
            is_open = (vote := open_vote_of(sat.db, sat.meeting)) and vote.id == round_id
            if is_open and protocol.privacy == "anonymous" and not (attendee.guest or told):
                raise Refused("This is a panel member. Tell them what a card shows you, and tick the box.")
            seat, round = _store(sat, attendee, round_id, submissions)
            sat.meeting.beat += 1
            audit.record(sat.db, meeting.study_id, Action.CARD_KEYED, now=now, by=by, round=round.number)
            if not attendee.guest:
                seat_privacy(sat.db, seat.id).singled_out = PAPER
                whom = {"study_id": meeting.study_id, "participant_id": seat.id}
                key, details = f"{seat.id}:vote:{round.id}", {"round": round.number}
                outbox.queue_mail(sat.db, KEYED, key, now=now, details=details, **whom)
    except AlreadyVoted:  # The refusal tells that this person has voted, so it is recorded.
        with site.db.write() as db:
            audit.record(db, meeting.study_id, Action.CARD_DECLINED, now=now, by=by, meeting=meeting.id)
        raise
    with suppress(RoundClosed):
        finish(site, seat, round, now=now)


def close_vote(
    site: Site, meeting: Meeting, *, by: str, now: datetime, receipt: str = "", meant_for: str = ""
) -> None:
    """End the open vote and then close its round. If the server stops in between, the engine closes it."""
    with meeting_transaction(site, meeting, by=by, now=now, receipt=receipt, meant_for=meant_for) as sat:
        db, meeting = sat.db, sat.meeting
        if (round := open_vote_of(db, meeting)) is None:
            raise Refused("No vote is open.")
        if db.get_one(Study, meeting.study_id).paused:
            raise Refused("The study is paused. Resume it first.")
        if (ballots := len(voters(db, meeting, round.id))) < FEWEST_ANSWERS:
            raise Refused(
                f"With {count(ballots, 'ballot')}, the result would show how people voted. "
                "Wait for three, key in cards, or cancel the vote."
            )
        sat.record(Action.VOTE_ENDED, round=round.number)
        for id in voters(db, meeting, round.id, removed=True):
            seat = seat_of(site, db, attendee_in(sat, id), now=now)
            with suppress(RoundClosed):  # they have left the study, or this vote has just been ended
                save_in(db, seat, round, dict.fromkeys(round.items, _WITHDRAWN), now=now)
        vote = db.get_one(Round, round.id)
        vote.closes = min(now, vote.closes)
    close_round(site, vote, now=now)


def cancel_vote(sat: MeetingTransaction) -> None:
    if sat.meeting.stage != Stage.VOTING:
        raise Refused("No vote is open.")
    round = meeting_rounds.current_vote(sat.db, sat.meeting)
    meeting_rounds.vote_cancelled(sat.db, sat.trail, round, by=sat.by, now=sat.now)
