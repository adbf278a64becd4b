"""The first pages behind an expert's link: the passphrase, consent, or a notice that no round is open."""

import re

from flask import Blueprint, Response, redirect, request
from sqlmodel import Session
from werkzeug.wrappers import Response as AnyResponse

from delphi.errors import Refused
from delphi.i18n import _
from delphi.protocol.translation import languages_of
from delphi.store.models.studies import Study
from delphi.web.expert.access import (
    LANGUAGE_COOKIE,
    UNLOCK_COOKIE,
    expert_page,
    home,
    is_locked,
    require_domains,
    require_lesson,
    seat_for,
)
from delphi.web.expert.consent import admit, checked_statements, consent_page
from delphi.web.expert.questionnaire_pages import in_own_order, items_page
from delphi.web.pages import current_site, form_text
from delphi.web.security import rate_limit, set_cookie
from delphi.workflow.answers.messages import interlude, post_counts
from delphi.workflow.answers.profiles import choose_language, needs_profile
from delphi.workflow.answers.results.summaries import summary_links
from delphi.workflow.panel.seat_replacement import replace_former_answers
from delphi.workflow.rounds.drafting.changes import draft_row
from delphi.workflow.rounds.meeting_rounds import running_meeting
from delphi.workflow.rounds.progress import current_round
from delphi.workflow.studies.passphrases import unlock
from delphi.workflow.studies.seats import Seat, needs_consent
from delphi.workflow.studies.studies import rounds_of

routes = Blueprint("entrance", __name__, url_prefix="/e/<token>")

_ITEMS_LISTED = 200


def _waiting_page(db: Session, seat: Seat, token: str) -> Response:
    site, between = current_site(), interlude(db, seat.study.id, seat.protocol)
    if between and needs_consent(seat) and "join" in request.args:
        return consent_page(db, seat, token)
    items = between.items if between else []
    parts = [items[k : k + _ITEMS_LISTED] for k in range(0, len(items), _ITEMS_LISTED)] or [[]]
    return expert_page(
        "waiting",
        seat,
        token,
        upcoming=current_round(rounds_of(db, seat.study.id)),
        summaries=summary_links(site, db, seat.study.id),
        paused=db.get_one(Study, seat.study.id).paused,
        ended=db.get_one(Study, seat.study.id).ended,
        is_undated=draft_row(db, seat.study.id).is_held,
        now=site.now(),
        between=between,
        parts=parts,
        part=min(max(request.args.get("part", 1, int), 1), len(parts)),
        consented=not needs_consent(seat),
        posts=post_counts(db, seat.study.id, between.after) if between else {},
    )


@routes.get("")
def arrive(token: str) -> AnyResponse:
    """Lead the expert to their next step. This changes nothing, because mail scanners open links too."""
    site = current_site()
    with site.db.read() as db:
        seat = seat_for(db, token)
        if is_locked(seat):
            return expert_page("passphrase", seat, token, error=None)
        if seat.left:  # That page lets them come back.
            return redirect(f"{home(token)}/leave", 303)
        if seat.round is None and running_meeting(db, seat.study.id):
            return redirect(f"{home(token)}/meeting", 303)
        if seat.round is None and not (
            seat.consent_is_outdated and not db.get_one(Study, seat.study.id).ended
        ):
            return _waiting_page(db, seat, token)
        if seat.round is None or needs_consent(seat):
            return consent_page(db, seat, token)
        if needs_profile(db, seat):
            return redirect(f"{home(token)}/about", 303)
        require_domains(seat, token)
        require_lesson(db, seat, token)
        return items_page(db, seat, in_own_order(db, seat, seat.round), token, 1, arriving=True)


@routes.post("")
def consent(token: str) -> AnyResponse:
    site = current_site()
    with site.db.read() as db:
        seat = seat_for(db, token)
        invited = seat.round or seat.consent_is_outdated or interlude(db, seat.study.id, seat.protocol)
        if needs_consent(seat) and not is_locked(seat) and invited:
            try:
                ticked = checked_statements(seat.protocol.consent)
                if not (seat.protocol.consent.required or form_text("consent")):
                    raise Refused(_("Tick the box if you agree to take part."))
            except Refused as refusal:
                return consent_page(db, seat, token, error=str(refusal))
            replace_former_answers(site, seat, now=site.now())
            admit(seat, ticked)
        if seat.round is None or needs_profile(db, seat):
            return redirect(home(token), 303)
    return redirect(f"{home(token)}/{seat.round.number}/1", 303)


@routes.post("/passphrase")
def passphrase(token: str) -> AnyResponse:
    site, response = current_site(), redirect(home(token), 303)
    with site.db.read() as db:
        seat = seat_for(db, token)
    if seat.needs_passphrase:
        rate_limit("10/minute", "passphrase", seat.id)
        rate_limit("100/day", "passphrase", seat.id)
        try:
            proof = unlock(site, seat, form_text("passphrase"), form_text("again"), now=site.now())
        except Refused as refusal:
            return expert_page("passphrase", seat, token, error=str(refusal), status=422)
        set_cookie(response, UNLOCK_COOKIE, proof, days=365, path=home(token))
    return response


@routes.post("/language")
def choose(token: str) -> AnyResponse:
    site = current_site()
    with site.db.read() as db:
        seat = seat_for(db, token)
    back, chosen = form_text("back"), form_text("language")
    response = redirect(home(token) + (back if re.fullmatch(r"(/\w[\w.-]*)*", back) else ""), 303)
    if not is_locked(seat):
        choose_language(site, seat, chosen, now=site.now())
    if chosen in languages_of(seat.protocol):  # without the passphrase, a choice holds only for this browser
        set_cookie(response, LANGUAGE_COOKIE, chosen, days=365, path=home(token))
    return response


@routes.get("/mail")
def mail(token: str) -> AnyResponse:
    """Redirect a mail's unsubscribe link to the page for leaving."""
    with current_site().db.read() as db:
        seat_for(db, token)
    return redirect(f"{home(token)}/leave", 303)
