"""Ways into a meeting: its code, its QR code, or an expert's own link."""

import re
import secrets
from typing import Any

from flask import Blueprint, abort, redirect, request
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.i18n import _, shipped_languages
from delphi.protocol.translation import languages_of
from delphi.protocol.welcome.consent import Consent
from delphi.store.models.meetings import Attendee, Meeting
from delphi.web.expert.access import home, is_locked, seat_for
from delphi.web.expert.consent import admit, checked_statements, ticked_statements
from delphi.web.languages import choose_reading_language, language_names
from delphi.web.meeting.page_context import meeting_context, readers_view
from delphi.web.pages import current_site, form_text, page
from delphi.web.security import rate_limit, set_cookie
from delphi.workflow.meetings import room
from delphi.workflow.meetings.meeting_view import MeetingView
from delphi.workflow.rounds.meeting_rounds import running_meeting
from delphi.workflow.studies.seats import needs_consent

routes = Blueprint("meeting_door", __name__)

_SEAT_COOKIE, _BROWSER_COOKIE = "meeting-seat", "meeting-browser"
# Only wrong codes count, since a whole room may share one address. The QR code never counts.
_WRONG_FROM_ONE_ADDRESS, _WRONG_IN_ALL = "60/minute", "1000/minute"


def _browser() -> str:
    """Return the random id by which a second tap, or a retry after a lost reply, is recognised."""
    given = form_text("browser") or request.cookies.get(_BROWSER_COOKIE, "")
    return given if re.fullmatch("[0-9a-f]{32}", given) else secrets.token_hex(16)


def _join_page(template: str, **context: Any) -> Response:
    browser = _browser()
    response = page(template, browser=browser, status=422 if context["error"] else 200, **context)
    set_cookie(response, _BROWSER_COOKIE, browser, days=1, path=request.script_root + request.path)
    return response


def _to_seat(attendee: Attendee) -> Response:
    """Redirect to the attendee's page, with a cookie that leads a second scan of the QR code back to it."""
    token = room.phone_token(current_site(), attendee)
    response = redirect(f"{request.script_root}/m/seat/{token}", 303)
    door = f"{request.script_root}/m/{room.DOOR}/"
    set_cookie(response, f"{_SEAT_COOKIE}-{attendee.meeting_id}", token, days=1, path=door)
    return response


@routes.route("/m", methods=["GET", "POST"])
def by_code() -> Response:
    languages = choose_reading_language(shipped_languages())
    if request.method != "POST":
        return _join_page("meeting/code.html", code="", error=None, languages=languages)
    site = current_site()
    limits = [
        (_WRONG_FROM_ONE_ADDRESS, "meeting-code", str(request.remote_addr)),
        (_WRONG_IN_ALL, "meeting-code"),
    ]
    for each in limits:
        rate_limit(*each, counting=False)  # A right code is refused too, or guessing could go on.
    with site.db.read() as db:
        found = room.find_by_code(site, db, form_text("code"), _browser())
        if isinstance(found, Meeting):
            return redirect(request.script_root + room.path_of(site, found, room.DOOR), 303)
        meeting = found and db.get_one(Meeting, found.meeting_id)
    if found and meeting:
        return _to_seat(room.take_over_seat(site, meeting, found, now=site.now(), browser=_browser()))
    for each in limits:
        rate_limit(*each)
    error = _("No meeting that is under way has this code. Check it against the screen.")
    return _join_page("meeting/code.html", code=form_text("code"), error=error, languages=languages)


@routes.route(f"/m/{room.DOOR}/<token>", methods=["GET", "POST"])
def as_guest(token: str) -> Response:
    site, error = current_site(), None
    with site.db.read() as db:
        meeting = room.find_meeting(site, db, token, room.DOOR) or abort(404)
        known = room.find_attendee(site, db, request.cookies.get(f"{_SEAT_COOKIE}-{meeting.id}", ""))
        scene, languages = readers_view(db, meeting)
        consent, language = scene.shown.consent, scene.language
    if known and known.meeting_id == meeting.id:
        return _to_seat(known)
    if request.method == "POST":
        try:
            name, group = form_text("name"), form_text("group")
            ticked = checked_statements(consent)
            return _to_seat(
                room.join_as_guest(
                    site,
                    meeting,
                    name,
                    group,
                    now=site.now(),
                    browser=_browser(),
                    ticked=ticked,
                    language=language,
                )
            )
        except Refused as refusal:
            error = str(refusal)
    return _door_page(meeting, error, consent, language, languages, guest=True)


@routes.route("/e/<token>/meeting", methods=["GET", "POST"])
def as_expert(token: str) -> Response:
    site, error = current_site(), None
    with site.db.read() as db:
        seat = seat_for(db, token)
        meeting = running_meeting(db, seat.study.id)
    if meeting is None or is_locked(seat) or seat.left:
        return redirect(home(token), 303)
    consent = seat.protocol.consent if needs_consent(seat) else None
    if request.method == "POST":
        try:
            ticked = checked_statements(consent) if consent else set()
            attendee = room.join_as_expert(site, meeting, seat, now=site.now(), browser=_browser())
        except Refused as refusal:
            error = str(refusal)
        else:
            if consent:
                admit(seat, ticked)
            return _to_seat(attendee)
    languages = language_names(languages_of(seat.protocol))
    return _door_page(
        meeting, error, consent, seat.language, languages, guest=False, seat=seat, home=home(token)
    )


def _door_page(
    meeting: Meeting,
    error: str | None,
    consent: Consent | None,
    language: str,
    languages: dict[str, str],
    *,
    guest: bool,
    **more: Any,
) -> Response:
    """Show the door. It has the consent form for someone who has yet to agree to it."""
    site = current_site()
    with site.db.read() as db:
        context = meeting_context(MeetingView(site, db, meeting, language=language)) | more
        context |= {
            "consent": consent,
            "language": language,
            "languages": languages,
            "ticked": consent and ticked_statements(consent),
        }
        return _join_page("meeting/door.html", guest=guest, form=request.form, error=error, **context)
