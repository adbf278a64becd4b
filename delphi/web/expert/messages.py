"""Asking the coordinator about an item, and the discussion between rounds."""

from collections.abc import Callable
from typing import Any

from flask import Blueprint, abort, redirect, request
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.store.models.messages import Kind, MessageStatus
from delphi.web.expert.access import expert_page, home, require_admitted, switch_language
from delphi.web.expert.feedback import feedback
from delphi.web.pages import current_site, form_text
from delphi.workflow.answers import messages
from delphi.workflow.answers.results.summaries import report_on, summary_links

routes = Blueprint("talk", __name__, url_prefix="/e/<token>")


def _send(use_case: Callable[..., None], token: str, item: str) -> dict[str, Any]:
    """Send a posted message and redirect to the same page, or else return what the form should show."""
    if request.method != "POST":
        return {"error": "", "draft": "", "sent": "sent" in request.args}
    site = current_site()
    with site.db.read() as db:
        seat = require_admitted(db, token)
    if switch_language(seat):
        return {"error": "", "draft": form_text("text"), "sent": False}
    try:
        use_case(site, seat, item, form_text("text"), now=site.now())
    except Refused as refusal:
        return {"error": str(refusal), "draft": form_text("text"), "sent": False, "status": 422}
    return abort(redirect(f"{request.script_root}{request.path}?sent", 303))


@routes.route("/ask/<item>", methods=["GET", "POST"])
def ask(token: str, item: str) -> Response:
    form = _send(messages.ask, token, item)
    with current_site().db.read() as db:
        seat = require_admitted(db, token)
        question = seat.protocol.items_by_id.get(item) or abort(404)
        if not (form["error"] or (seat.round and item in seat.protocol.by_item(seat.round.items))):
            return redirect(home(token), 303)
        mine = [each for each in messages.own_messages(db, seat, Kind.QUESTION) if each.item == item]
        clarified = messages.clarifications(db, seat.study.id, seat.protocol).get(item, [])
    return expert_page("ask", seat, token, question=question, mine=mine, clarified=clarified, **form)


@routes.route("/discussion/<item>", methods=["GET", "POST"])
def discuss(token: str, item: str) -> Response:
    site, form = current_site(), _send(messages.post, token, item)
    with site.db.read() as db:
        seat = require_admitted(db, token)
        question = seat.protocol.items_by_id.get(item) or abort(404)
        between = messages.interlude(db, seat.study.id, seat.protocol)
        if between is None or item not in between.items:
            if not form["error"]:
                return redirect(home(token), 303)
            return expert_page("discussion", seat, token, question=question, between=None, **form)
        report = report_on(site, db, seat.study, between.after, "panel")
        mine = messages.own_messages(db, seat, Kind.POST)
        return expert_page(
            "discussion",
            seat,
            token,
            question=question,
            between=between,
            seen=[(each, feedback(site, report, seat, each.id)) for each in seat.protocol.questions_of(item)],
            summary=summary_links(site, db, seat.study.id)[between.after],
            posts=messages.posts(site, db, seat.study.id, between.after, [item]).get(item, []),
            mine=[
                m
                for m in mine
                if (m.item, m.round) == (item, between.after) and m.fate != MessageStatus.ACCEPTED
            ],
            **form,
        )
