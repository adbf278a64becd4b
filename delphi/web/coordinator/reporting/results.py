"""Summaries, flags and downloads."""

from typing import Any

from flask import Blueprint, abort, flash, redirect, request
from werkzeug.wrappers import Response

from delphi.analysis.audience.filtering import Audience
from delphi.analysis.audience.reasons import Reason
from delphi.errors import Refused
from delphi.reports.report import Report, ReportItem, item_title
from delphi.store.models.studies import Round, RoundState
from delphi.web.coordinator.access import (
    coordinator_page,
    current_actor,
    my_round,
    my_study,
    redirect_with_message,
    require_sign_in,
    team_audience,
)
from delphi.web.downloads import judgments_download, report_download
from delphi.web.pages import current_site, form_text
from delphi.web.paging import Paging
from delphi.web.summary import entry_of
from delphi.workflow.answers.judgments import export_table
from delphi.workflow.answers.results.summaries import answer_flag, content_of, pages_of, report_on
from delphi.workflow.studies.redactions import redact, redactions_of
from delphi.workflow.studies.studies import protocol_of

routes = Blueprint("results", __name__, url_prefix="/studies/<slug>")
routes.before_request(require_sign_in)


def round_report(
    slug: str, number: int, audience: Audience | None = "coordinator"
) -> tuple[Report, dict[str, Any]]:
    """Return a closed round's report, and the context of the page around it.

    With no `audience`, the report shows as much as the reader's role may see.
    """
    site = current_site()
    with site.db.read() as db:
        study, round = my_round(db, slug, number)
        if audience == "coordinator":
            my_study(db, slug, "editor")
        if round.state != RoundState.CLOSED:
            abort(404)
        report = report_on(site, db, study, number, audience or team_audience())
        return report, {
            "study": study,
            "protocol": protocol_of(site, db, study),
            "round": round,
        }


@routes.get("/rounds/<int:number>/")
def summary(slug: str, number: int) -> Response:
    report, context = round_report(slug, number, None)
    view, page = request.args.get("view", ""), request.args.get("page", 1, type=int)
    content = content_of(current_site(), report, view, page)
    return coordinator_page("results/summary", report=report, content=content, **context)


@routes.get("/rounds/<int:number>/items/<int:item>")
def one_item(slug: str, number: int, item: int) -> Response:
    """Show an item's own page. Any of its cells' numbers leads to it."""
    report, context = round_report(slug, number, None)
    section = report.sections[entry_of(report, item).question.item_id]
    back = pages_of(current_site(), report).address_of(section.entries[0])
    return coordinator_page("results/item", report=report, section=section, back=back, **context)


def _shared_words(report: Report, round: Round, item: str) -> list[tuple[str, ReportItem, Reason]]:
    """List what the panel may read about an item, each with the id of the question that stores it."""
    entries = [e for e in report.entries if e.question.item_id == item and e.result.round == round.number]
    holder = report.judgments.plan.reason_holder(item, round.items)
    # Where no one answered the question that stores the reasons, they are shown with another.
    elsewhere = holder.id if holder and holder.id not in {e.question.id for e in entries} else None
    return [
        (elsewhere if elsewhere and not entry.question.is_prose else entry.question.id, entry, reason)
        for entry in entries
        for side in report.reasons(entry.result, None)
        for reason in side.reasons
        if not reason.private
    ]


@routes.route("/rounds/<int:number>/items/<int:item>/reasons", methods=["GET", "POST"])
def reasons(slug: str, number: int, item: int) -> Response:
    site, error = current_site(), None
    report, context = round_report(slug, number)
    items = report.judgments.plan.items
    subject = items[item - 1] if 1 <= item <= len(items) else abort(404)
    if request.method == "POST":
        given = {
            "pseudonym": form_text("expert"),
            "item": form_text("question") or subject.id,
            "text": "" if form_text("withhold") else form_text("text"),
        }
        try:
            redact(site, context["round"], **given, by=current_actor(), now=site.now())
        except Refused as refusal:
            error = str(refusal)
        else:
            flash("The panel now sees your version. The original is kept.")
            return redirect(request.script_root + request.full_path, 303)
    with site.db.read() as db:
        shown = redactions_of(db, context["study"].id)
    said = _shared_words(report, context["round"], subject.id)
    return coordinator_page(
        "results/reasons",
        title=item_title(subject, str(item)),
        reasons=said,
        paging=Paging(len(said)),
        shown=shown,
        error=error,
        **context,
    )


@routes.route("/rounds/<int:number>/flags", methods=["GET", "POST"])
def flags(slug: str, number: int) -> Response:
    site, error = current_site(), None
    report, context = round_report(slug, number, None)
    if request.method == "POST":
        given = {name: form_text(name) for name in ("item", "code", "text")}
        # An item that was not asked again keeps the flags of its last round.
        with site.db.read() as db:
            _, raised_in = my_round(db, slug, min(request.form.get("round", number, type=int), number))
        try:
            answer_flag(site, raised_in, **given, by=current_actor(), now=site.now())
        except Refused as refusal:
            error = str(refusal)
        else:
            return redirect_with_message(
                "Your answer is in the record, and is shown under its flag.",
                ".flags",
                slug=slug,
                number=number,
                page=request.args.get("page", type=int),
            )
    flagged = [pair for group in report.attention for pair in group.flagged]
    paging = Paging(len(flagged), 50)
    return coordinator_page(
        "results/flags", report=report, flagged=flagged, paging=paging, error=error, **context
    )


@routes.get("/rounds/<int:number>/coordinator.<extension>")
def document(slug: str, number: int, extension: str) -> Response:
    return report_download(round_report(slug, number)[0], slug, extension)


@routes.get("/judgments.csv")
def export(slug: str) -> Response:
    site = current_site()
    with site.db.read() as db:
        table = export_table(site, db, my_study(db, slug, "editor"))
    return judgments_download(table, slug, "utf-8-sig")
