"""The consent form: asking for it, and the page on which an expert reads or changes what they agreed to."""

from flask import Blueprint, Response, redirect, request
from sqlmodel import Session
from werkzeug.wrappers import Response as AnyResponse

from delphi.errors import Refused
from delphi.i18n import _
from delphi.protocol.welcome.consent import Consent
from delphi.web.expert.access import expert_page, home, require_admitted
from delphi.web.expert.round_preview import round_preview
from delphi.web.pages import current_site, form_number, form_text
from delphi.workflow.answers.profiles import choose_language, draw_order
from delphi.workflow.panel.seat_replacement import has_answers_to_replace
from delphi.workflow.studies.consent import latest_consent, standing_ticks
from delphi.workflow.studies.seats import Seat, give_consent, group_size

routes = Blueprint("consent", __name__, url_prefix="/e/<token>")


def ticked_statements(consent: Consent) -> set[str]:
    """Return the statements that the posted form ticked. Ticks on an earlier version's form do not count."""
    ticked = {each.id for each in consent.statements if form_text(f"statement.{each.id}")}
    return ticked if _is_current(consent) else set()


def _is_current(consent: Consent) -> bool:
    return form_number("consent.version") in (0, consent.version)


def _require_current(consent: Consent) -> None:
    if not _is_current(consent):
        raise Refused(_("The consent form was changed while this page was open. Please read it again."))


def checked_statements(consent: Consent) -> set[str]:
    """Return the ticked statements, or refuse a form that lacks a required one."""
    _require_current(consent)
    if not consent.required <= (ticked := ticked_statements(consent)):
        raise Refused(_("To take part, tick each statement that is not marked as optional."))
    return ticked


def admit(seat: Seat, ticked: set[str]) -> None:
    """Record an expert's consent on their way in, by the questionnaire or by a meeting's door."""
    site = current_site()
    if seat.protocol.translations:  # Their pages and mails stay in the language that they agreed in.
        choose_language(site, seat, seat.language, now=site.now())
    draw_order(site, seat, now=site.now())
    give_consent(site, seat, ticked, now=site.now())


def consent_page(db: Session, seat: Seat, token: str, *, error: str = "", given: bool = False) -> Response:
    """Show the consent form. With `given`, it shows what the expert has agreed to."""
    consent, latest = seat.protocol.consent, latest_consent(db, seat.id) if given else None
    return expert_page(
        "consent",
        seat,
        token,
        group_size=group_size(db, seat),
        replacing=not given and seat.round and has_answers_to_replace(db, seat),
        given=given,
        preview=round_preview(current_site(), db, seat),
        saved="saved" in request.args,
        latest=latest,
        ticked={*consent.required, *(standing_ticks(db, seat.study.id, latest) if latest else ())}
        if given
        else ticked_statements(consent),
        error=error,
        status=422 if error else 200,
    )


@routes.route("/consent", methods=["GET", "POST"])
def review(token: str) -> AnyResponse:
    site, error = current_site(), ""
    with site.db.read() as db:
        seat = require_admitted(db, token)
    if seat.consent_is_outdated:
        return redirect(home(token), 303)
    if request.method == "POST":
        try:
            _require_current(seat.protocol.consent)
        except Refused as refusal:
            error = str(refusal)
        else:
            give_consent(site, seat, ticked_statements(seat.protocol.consent), now=site.now())
            return redirect(f"{home(token)}/consent?saved", 303)
    with site.db.read() as db:
        return consent_page(db, seat, token, error=error, given=True)
