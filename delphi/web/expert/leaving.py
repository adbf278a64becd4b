"""The three ways to leave: no more mail, leaving the answers behind, and erasure."""

from flask import Blueprint, abort, redirect, request
from werkzeug.wrappers import Response

from delphi.store.models.studies import Contact
from delphi.web.expert.access import expert_page, home, is_locked, seat_for
from delphi.web.pages import current_site, form_text, page
from delphi.workflow.privacy.erasure import erase_person
from delphi.workflow.studies.leaving import grant_wish, is_discreet

routes = Blueprint("leaving", __name__, url_prefix="/e/<token>")


@routes.route("/leave", methods=["GET", "POST"])
def leave(token: str) -> Response:
    """Show the ways to leave.

    Each needs a ticked box, so a mail scanner that presses buttons changes nothing.
    """
    site, wish = current_site(), form_text("wish")
    with site.db.read() as db:
        seat = seat_for(db, token)
        wants_mail = db.get_one(Contact, seat.id).wants_mail
    if is_locked(seat):
        return redirect(home(token), 303)
    if request.method == "POST" and form_text("sure") == wish:
        if wish == "erase":
            keep_words = bool(form_text("keep_words"))
            erase_person(site, seat.study, seat.id, now=site.now(), keep_words=keep_words)
            return page(
                "expert/erased.html",
                study=seat.protocol,
                appearance=seat.protocol.appearance,
                keep_words=keep_words,
            )
        if wish in ("stop", "resume", "leave", "return"):
            grant_wish(site, seat, wish, now=site.now())
            return redirect(f"{home(token)}/leave?after={wish}", 303)
    return expert_page(
        "leave",
        seat,
        token,
        wants_mail=wants_mail,
        discreet=is_discreet(seat),
        unticked=wish,
        after=request.args.get("after"),
        status=422 if wish else 200,
    )


@routes.post("/mail")
def unsubscribe(token: str) -> Response:
    """Handle a mail program's unsubscribe button (RFC 8058).

    No page has this form, so no scanner sends it.
    """
    site = current_site()
    with site.db.read() as db:
        seat = seat_for(db, token, in_browser=False)
    if seat.handed:  # No mail from this server holds a mail-merge link.
        abort(404)
    if form_text("List-Unsubscribe") != "One-Click":
        abort(400)
    grant_wish(site, seat, "stop", now=site.now())
    return Response(status=200)
