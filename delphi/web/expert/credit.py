"""The page on which an expert asks to be named in the study's paper, and gets a certificate."""

from collections.abc import Mapping
from threading import Semaphore

from flask import Blueprint, abort, redirect, request
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.i18n import _
from delphi.reports.certificate import certificate_html
from delphi.reports.pdf import to_pdf_in_subprocess
from delphi.web.downloads import attachment
from delphi.web.expert.access import expert_page, home, is_locked, seat_for
from delphi.web.pages import current_site, form_text
from delphi.web.security import throttle
from delphi.workflow.answers.participation import contribution_of
from delphi.workflow.panel.credit import choose_credit, credit_of, name_fault, read_credit, takes_requests
from delphi.workflow.studies.appearance import appearance_of
from delphi.workflow.studies.seats import Seat

routes = Blueprint("credit", __name__, url_prefix="/e/<token>")

_FIELDS = ("role", "name", "affiliation", "orcid")
# Each certificate holds a server thread and a process while it is made.
_printing_slots = Semaphore(2)


def _seat(token: str) -> Seat:
    """Return the link's seat. Consent is not needed, or a request would show that it had been given."""
    with current_site().db.read() as db:
        seat = seat_for(db, token)
    return abort(redirect(home(token), 303)) if is_locked(seat) else seat


def _page(seat: Seat, token: str, typed: Mapping[str, str] = {}, faults: Mapping[str, str] = {}) -> Response:
    site = current_site()
    with site.db.read() as db:
        stored = credit_of(db, seat)
        return expert_page(
            "credit",
            seat,
            token,
            stored=stored,
            given=(vars(stored) if stored else {}) | dict(typed),
            faults=faults,
            is_saved="saved" in request.args,
            takes_requests=takes_requests(db, seat.study.id),
            did=contribution_of(site, db, seat),
            status=422 if faults else 200,
        )


@routes.route("/credit", methods=["GET", "POST"])
def credit(token: str) -> Response:
    site, seat = current_site(), _seat(token)
    if request.method != "POST":
        return _page(seat, token)
    throttle(20, "credit", seat.id)
    typed = {field: form_text(field) for field in _FIELDS}
    chosen, faults = read_credit(typed)
    with site.db.read() as db:
        if chosen is None and typed["name"].strip() and credit_of(db, seat) is None:
            faults = {"name": _("You wrote a name, but “No” is chosen. Choose how to be named, or clear it.")}
    try:
        if not faults:
            choose_credit(site, seat, chosen, now=site.now())
            return redirect(f"{home(token)}/credit?saved", 303)
    except Refused as refusal:
        faults = {"name": str(refusal)}
    return _page(seat, token, typed, faults)


@routes.post("/certificate")
def certificate(token: str) -> Response:
    """Make a certificate. Neither it nor the name is kept, and no one is told."""
    site, seat, name = current_site(), _seat(token), " ".join(form_text("holder").split())
    throttle(10, "certificate", seat.id)
    with site.db.read() as db:
        did, appearance = contribution_of(site, db, seat), appearance_of(site, db, seat.study)
    if did is None:
        return redirect(f"{home(token)}/credit", 303)
    if fault := name_fault(name):
        return _page(seat, token, {"holder": name}, {"holder": fault})
    html = certificate_html(
        seat.protocol, appearance, name, did, site.now().astimezone(seat.protocol.zone).date()
    )
    if not _printing_slots.acquire(blocking=False):
        busy = _("Other certificates are being made. Try again in a moment.")
        return _page(seat, token, {"holder": name}, {"holder": busy})
    try:
        return attachment(
            to_pdf_in_subprocess(html), f"{seat.protocol.slug}-certificate.pdf", "application/pdf"
        )
    except Refused:
        failed = _("The certificate could not be made. Please tell the study team.")
        return _page(seat, token, {"holder": name}, {"holder": failed})
    finally:
        _printing_slots.release()
