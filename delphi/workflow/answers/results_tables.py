"""A study's table of results, kept for as long as the report that it was made from."""

from dataclasses import replace

from sqlmodel import Session

from delphi.analysis.audience.filtering import Audience
from delphi.errors import Refused
from delphi.reports.results.table import ResultsTable
from delphi.reports.results.view import Explorer
from delphi.store.models.studies import Study
from delphi.workflow.answers.summaries import report_on, results_of
from delphi.workflow.core.site import Site


class NoSuchGroup(Refused):
    """The group is not on the panel, or is too small to be shown to this audience."""


def explore_results(
    site: Site, db: Session, study: Study, round: int, audience: Audience, group: str = ""
) -> Explorer:
    """Return the results as they stood after a closed round, for the whole panel or for one group."""
    results, report = (
        results_of(site, db, study, round, audience),
        report_on(site, db, study, round, audience),
    )
    table = whole = site.rendered(results, "table", lambda: ResultsTable.of(results))
    if group and group not in whole.groups:
        raise NoSuchGroup(f"There are no results to show for a group named “{group[:200]}”.")
    if group:
        table = site.rendered(results, ("table", group), lambda: whole.for_group(group))
    return site.rendered(
        report, ("explorer", group), lambda: Explorer(replace(table, decisions=report.decisions))
    )
