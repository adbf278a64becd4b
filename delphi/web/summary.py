"""The panel's summary: at the link that the whole panel shares, and behind an expert's own."""

from dataclasses import replace
from typing import Any

from flask import Blueprint, abort, redirect, request
from sqlmodel import Session
from werkzeug.wrappers import Response

from delphi.protocol.translation import languages_of
from delphi.reports.panel.summary import PanelSummary
from delphi.reports.report import Report, ReportItem
from delphi.store.models.studies import Study
from delphi.web.downloads import panel_download
from delphi.web.expert.access import expert_page, home, require_admitted
from delphi.web.languages import choose_reading_language
from delphi.web.pages import current_site, page
from delphi.workflow.answers.results.panel_summaries import cover_of, items_of, panel_summary
from delphi.workflow.answers.results.summaries import find_summary, report_on, summary_links
from delphi.workflow.studies.seats import Seat
from delphi.workflow.studies.studies import protocol_of

routes = Blueprint("summary", __name__)


def entry_of(report: Report, number: int) -> ReportItem:
    return next((entry for entry in report.entries if entry.number == number), None) or abort(404)


def asked_summary(db: Session, study: Study, round: int) -> PanelSummary:
    """Return the page of the panel's summary that the address asks for."""
    site = current_site()
    report, cover = report_on(site, db, study, round, "panel"), cover_of(site, db, study, round)
    return panel_summary(site, report, cover, request.args.get("page", 1, type=int))


def summary_context(summary: PanelSummary, item: int | None) -> dict[str, Any]:
    """Return what a summary's page shows, or an item's own. Any of its cells' numbers leads to an item."""
    if item is None:
        return {"summary": summary, "items": items_of(current_site(), summary), "back": None}
    id = entry_of(summary.report, item).question.item_id
    planned = next(each for each in summary.outline.items if each.section.id == id)
    one = replace(summary, page=1, only=[planned], keep=PanelSummary.keep)
    return {"summary": one, "items": None, "back": one.address(planned)}


def _shared(token: str) -> tuple[PanelSummary, Study, dict[str, str]]:
    site = current_site()
    with site.db.read() as db:
        study, round = find_summary(site, db, token) or abort(404)
        languages = choose_reading_language(languages_of(protocol_of(site, db, study)))
        return asked_summary(db, study, round), study, languages


@routes.get("/s/<token>/")
@routes.get("/s/<token>/items/<int:number>")
def shared(token: str, number: int | None = None) -> Response:
    summary, _study, languages = _shared(token)
    context = summary_context(summary, number)
    return page("panel/shared.html", appearance=summary.report.appearance, languages=languages, **context)


@routes.get("/s/<token>/report.<extension>")
def document(token: str, extension: str) -> Response:
    summary, study, _languages = _shared(token)
    return panel_download(summary, study.slug, extension)


def _released(db: Session, token: str) -> tuple[Seat, dict[int, str]]:
    seat = require_admitted(db, token)
    return seat, summary_links(current_site(), db, seat.study.id)


@routes.get("/e/<token>/summary/")
def latest(token: str) -> Response:
    with current_site().db.read() as db:
        _seat, links = _released(db, token)
    return redirect(f"{home(token)}/summary/{max(links)}/" if links else home(token), 303)


@routes.get("/e/<token>/summary/<int:round>/")
@routes.get("/e/<token>/summary/<int:round>/items/<int:number>")
def own(token: str, round: int, number: int | None = None) -> Response:
    with current_site().db.read() as db:
        seat, links = _released(db, token)
        link = links.get(round) or abort(404)
        summary = asked_summary(db, db.get_one(Study, seat.study.id), round)
    context = summary_context(replace(summary, pseudonym=seat.pseudonym), number)
    return expert_page("summary", seat, token, shared_link=link, rounds=list(links), **context)
