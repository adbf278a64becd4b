"""Starting a meeting, and its record."""

from typing import Any

from flask import Blueprint, abort, redirect, request, url_for
from flask_login import current_user
from sqlmodel import Session
from werkzeug.wrappers import Response

from delphi.analysis.audience.filtering import Audience
from delphi.errors import Refused
from delphi.store.models.meetings import Meeting
from delphi.web.coordinator.access import (
    coordinator_page,
    current_actor,
    my_study,
    require_sign_in,
    study_page,
)
from delphi.web.coordinator.deadlines import zones
from delphi.web.downloads import document_download
from delphi.web.pages import current_site, form_text
from delphi.workflow.accounts.roles import Role
from delphi.workflow.meetings import stages, transactions
from delphi.workflow.meetings.meeting_view import MeetingView
from delphi.workflow.rounds.drafting.draft import next_round_draft

routes = Blueprint("meetings", __name__)
routes.before_request(require_sign_in)


def my_meeting(db: Session, slug: str, id: int, role: Role | None = None) -> Meeting:
    meetings = transactions.meetings_of(db, my_study(db, slug, role).id)
    return next((meeting for meeting in meetings if meeting.id == id), None) or abort(404)


def _item() -> dict[str, Any]:
    if not (form_text("title") and form_text("text")):
        raise Refused("Enter a title and the question.")
    item = {"text": form_text("text"), "help": form_text("help")}
    if form_text("format") != "workshop":
        return {"kind": "text", **item}
    limits = {name: form_text(name) for name in ("min", "max") if form_text(name)}
    return {"kind": "quantiles", "unit": form_text("unit"), **limits, **item}


@routes.route("/meetings/new", methods=["GET", "POST"])
def new() -> Response:
    site, error = current_site(), None
    if request.method == "POST":
        try:
            study, meeting = stages.start_standalone_meeting(
                site,
                current_user.coordinator,
                title=form_text("title"),
                item=_item(),
                timezone=form_text("timezone") or "UTC",
                privacy=form_text("privacy") or "anonymous",
                now=site.now(),
            )
        except Refused as refusal:
            error = str(refusal)
        else:
            return redirect(url_for("facilitator.console", slug=study.slug, id=meeting.id), 303)
    return coordinator_page("meetings/new", zones=zones(), error=error)


@routes.route("/studies/<slug>/meetings", methods=["GET", "POST"])
def of_study(slug: str) -> Response:
    site = current_site()
    with site.db.read() as db:
        study = my_study(db, slug)
        if request.method != "POST":
            return study_page(
                db,
                study,
                "meetings/list",
                scenes=[MeetingView(site, db, meeting) for meeting in transactions.meetings_of(db, study.id)],
                obstacle=stages.meeting_start_problem(db, study),
                draft=next_round_draft(site, db, study),
            )
    meeting = stages.start_in_study(site, study, by=current_actor(), now=site.now())
    return redirect(url_for("facilitator.console", slug=slug, id=meeting.id), 303)


@routes.get("/studies/<slug>/meetings/<int:id>/<any(panel, coordinator):audience>.<any(html, pdf):extension>")
def document(slug: str, id: int, audience: Audience, extension: str) -> Response:
    site, medium = current_site(), f".{extension}"
    with site.db.read() as db:
        meeting = my_meeting(db, slug, id, "editor" if audience == "coordinator" else None)
        html = MeetingView(site, db, meeting, audience).document(medium)
    return document_download(html, slug, f"meeting-{audience}", medium)
