"""A participant's one page, which shows whatever the meeting is doing."""

from collections.abc import Mapping

from flask import Blueprint, abort, redirect, request
from sqlmodel import Session
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.i18n import _, shipped_languages
from delphi.store.models.meetings import Attendee, Meeting
from delphi.store.models.studies import Participant
from delphi.web.expert import form
from delphi.web.expert.item_view import single_page_views
from delphi.web.languages import choose_reading_language
from delphi.web.meeting.page_context import as_typed, meeting_context, readers_view, receipt
from delphi.web.pages import current_site, form_number, form_text, page
from delphi.web.security import throttle
from delphi.workflow.answers.conditional import known_answers
from delphi.workflow.answers.entries import AnswerState
from delphi.workflow.core import audit
from delphi.workflow.meetings import ideas, room, votes
from delphi.workflow.meetings.meeting_view import MeetingView
from delphi.workflow.meetings.transactions import AlreadyDone, meeting_transaction

routes = Blueprint("meeting_phone", __name__, url_prefix="/m/seat/<token>")


def _arrive(db: Session, token: str) -> tuple[MeetingView, Attendee, dict[str, str]]:
    if not (attendee := room.find_attendee(current_site(), db, token)):
        choose_reading_language(shipped_languages())
        abort(page("meeting/moved.html", status=404))
    throttle(600, "meeting-seat", attendee.id)
    # The facilitator saw the code of a seat that was handed over, and a language would show it had been used.
    own = "" if attendee.handed else db.get_one(Participant, attendee.participant_id).language
    scene, languages = readers_view(db, db.get_one(Meeting, attendee.meeting_id), own)
    return scene, attendee, languages


@routes.get("")
def show(token: str, error: str | None = None, rejected: Mapping[str, AnswerState] = {}) -> Response:
    site = current_site()
    with site.db.read() as db:
        scene, attendee, languages = _arrive(db, token)
        meeting, ballot, is_in = scene.meeting, [], False
        if (round := scene.vote) and not attendee.removed:
            seat = room.seat_of(site, db, attendee, now=site.now())
            round = seat.for_own_group(round)
            standings, is_in = votes.own_ballot(db, seat, attendee, round)
            known = {} if attendee.handed else known_answers(db, seat, round, round.items)
            earlier = votes.own_earlier(db, meeting, attendee, seat, round)
            ballot = single_page_views(scene.shown, standings | dict(rejected), known, earlier)
        return page(
            "meeting/phone.html",
            attendee=attendee,
            name=room.name_of(db, attendee),
            own_ideas=ideas.waiting_ideas(db, attendee) if meeting.nominal else (),
            device=room.device_of(attendee),
            ballot=ballot,
            is_in=is_in,
            error=error,
            languages=languages,
            form=request.form,
            status=422 if error else 200,
            **meeting_context(scene),
        )


@routes.post("")
def act(token: str) -> Response:
    site, now = current_site(), current_site().now()
    with site.db.read() as db:
        scene, attendee, _languages = _arrive(db, token)
        meeting, submissions, vote = scene.meeting, {}, form_number("vote")
        if (round := votes.open_vote_of(db, meeting)) and round.id == vote:
            seat = room.seat_of(site, db, attendee, now=now)
            round = seat.for_own_group(round)
            earlier = votes.own_earlier(db, meeting, attendee, seat, round)
            submissions = form.submissions(db, seat, round, form.posted_in(seat.protocol, round), earlier)
    try:
        if "vote" in request.form:
            votes.cast_ballot(site, meeting, attendee, vote, submissions, now=now, receipt=receipt())
        elif "withdraw" in request.form:
            if not ideas.withdraw_idea(site, meeting, attendee, form_number("withdraw"), now=now):
                raise Refused(_("That idea is no longer waiting: it has already been shared or withdrawn."))
        else:
            with meeting_transaction(site, meeting, by=audit.EXPERT, now=now, receipt=receipt()) as sat:
                if "pass" in request.form:
                    ideas.set_passing(sat, attendee, form_text("pass") == "yes")
                else:
                    ideas.write_idea(sat, attendee, form_text("idea"))
    except AlreadyDone:
        pass
    except votes.FaultyBallot as faulty:
        return show(token, str(faulty), faulty.standings)
    except Refused as refusal:
        return show(token, str(refusal), as_typed(submissions))
    return redirect(request.script_root + request.path, 303)
