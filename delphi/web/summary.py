"""The panel's read-only view of a round."""

from typing import Any

from flask import Blueprint, Response, abort, request
from markupsafe import Markup

from delphi.reports.report import Report, ReportItem
from delphi.web.downloads import report_download
from delphi.web.pages import current_site, page
from delphi.workflow.answers.summaries import content_of, find_summary, pages_of, report_on
from delphi.workflow.rounds.meeting_rounds import running_meeting
from delphi.workflow.studies.studies import find_study

routes = Blueprint("summary", __name__, url_prefix="/s/<token>")


def entry_of(report: Report, number: int) -> ReportItem:
    return next((entry for entry in report.entries if entry.number == number), None) or abort(404)


def asked_content(report: Report) -> Markup:
    """Render the page of a summary that the address asks for."""
    view, number = request.args.get("view", ""), request.args.get("page", 1, type=int)
    return content_of(current_site(), report, view, number)


def item_context(report: Report, number: int) -> dict[str, Any]:
    """Return what an item's own page shows. Any of its cells' numbers leads to it."""
    section = report.sections[entry_of(report, number).question.item_id]
    return {"section": section, "back": pages_of(current_site(), report).address_of(section.entries[0])}


def _report(token: str) -> tuple[Report, str]:
    site = current_site()
    with site.db.read() as db:
        study, round = find_summary(site, db, token) or abort(404)
        return report_on(site, db, study, round, "panel"), study.slug


@routes.get("/")
def summary(token: str) -> Response:
    site, (report, slug) = current_site(), _report(token)
    with site.db.read() as db:
        is_meeting = running_meeting(db, find_study(db, slug).id) is not None
    return page(
        "panel/summary.html",
        report=report,
        appearance=report.appearance,
        content=asked_content(report),
        is_meeting=is_meeting,
    )


@routes.get("/items/<int:number>")
def item(token: str, number: int) -> Response:
    report, _ = _report(token)
    return page(
        "panel/item.html", report=report, appearance=report.appearance, **item_context(report, number)
    )


@routes.get("/report.<extension>")
def document(token: str, extension: str) -> Response:
    return report_download(*_report(token), extension)
