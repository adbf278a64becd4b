"""A study's table of results, kept for as long as the report that it was made from."""

from dataclasses import replace

from sqlmodel import Session, col, select

from delphi.analysis.audience.filtering import Audience
from delphi.errors import Refused
from delphi.protocol.rounds.lineage import Origin
from delphi.reports.figures.catalogue import Catalogue
from delphi.reports.report import Report
from delphi.reports.results.origins import Step, origins_in_words
from delphi.reports.results.table import ResultsTable
from delphi.reports.results.view import Explorer, View
from delphi.store.models.round_drafts import Lineage
from delphi.store.models.studies import Study
from delphi.workflow.answers.results.summaries import report_on, results_of
from delphi.workflow.core.caches import Cache
from delphi.workflow.core.site import Site

_VIEWS_KEPT = 4


class NoSuchGroup(Refused):
    """The group is not on the panel, or is too small to be shown to this audience."""


def results_table(db: Session, study: Study, report: Report) -> ResultsTable:
    """Make a report's table of results, with the items' lineage."""
    rows = select(Lineage).where(Lineage.study_id == study.id, Lineage.round <= report.last.round)
    steps = (
        Step(each.round, each.item, Origin(each.origin), each.sources)
        for each in db.exec(rows.order_by(col(Lineage.id)))
    )
    return replace(ResultsTable.of(report), origins=origins_in_words(steps, report.judgments.plan.numbers))


def explore_results(
    site: Site, db: Session, study: Study, round: int, audience: Audience, group: str = ""
) -> Explorer:
    """Return the results as they stood after a closed round, for the whole panel or for one group."""
    results, report = (
        results_of(site, db, study, round, audience),
        report_on(site, db, study, round, audience),
    )
    table = whole = site.rendered(results, "table", lambda: results_table(db, study, results))
    if group and group not in whole.groups:
        raise NoSuchGroup(f"There are no results to show for a group named “{group[:200]}”.")
    if group:
        table = site.rendered(results, ("table", group), lambda: whole.for_group(group))
    return site.rendered(
        report, ("explorer", group), lambda: Explorer(replace(table, decisions=report.decisions))
    )


def catalogue_of(site: Site, explorer: Explorer, view: View) -> Catalogue:
    """Return a view's rows and figures. The last few are kept, since a reader pages through one view."""
    views = site.rendered(explorer, "views", lambda: Cache(_VIEWS_KEPT))
    return views.get(
        view, lambda: Catalogue(explorer.table, explorer.rows(view), keeps_order=bool(view.sort))
    )
