"""Which figures a paper prints, and which go with its supplement."""

import re
from collections.abc import Iterator
from itertools import islice

from markupsafe import Markup

from delphi.reports.figures.catalogue import Catalogue, Chart
from delphi.reports.record.blocks import Figure
from delphi.reports.report import Report
from delphi.reports.results.table import ResultsTable, Row
from delphi.reports.templating import macros

LEADING_RANKS = 20
_MOST_OF_A_KIND, _MOST_RANKINGS, _MOST_CURVES, _MOST_FURTHER = 4, 8, 6, 40


def _is_leading(row: Row) -> bool:
    return min([each.rank for each in row.priorities] or [row.last.place or 0]) <= LEADING_RANKS


def _leading_charts(table: ResultsTable, catalogue: Catalogue) -> Iterator[Chart]:
    """Yield the figures that a paper on this design leads with."""
    (kind, *others), kinds = catalogue.kinds, {row.measure.kind for row in table.rows}
    if kind == "heat-map" and "scatter" in others and kinds >= {"rating", "estimate"}:
        yield catalogue.charts("scatter")[0]  # Foresight papers plot impact against probability.
    if kind == "answers" and "groups" in others and any(row.entry.rule.by_group for row in table.rows):
        kind = "groups"
    charts = catalogue.charts(kind)
    if kind == "heat-map":
        charts = [each for each in charts if each.name[:6] == charts[0].name[:6]]
    if kind == "ranks":
        charts = Catalogue(table, list(filter(_is_leading, table.rows))).charts(kind)
    most = _MOST_RANKINGS if kind == "ranks" else _MOST_OF_A_KIND
    is_too_long = len(charts) > most and "outcomes" in others and kind != "ranks"
    yield from () if is_too_long else charts[:most]
    if kind in ("ranks", "heat-map"):
        rest = [row for row in table.rows if not (row.criterion or row.priorities or row.last.place)]
        yield from Catalogue(table, rest).charts("answers")[:_MOST_OF_A_KIND]
    if "outcomes" in others and (is_too_long or table.domains[1:]):
        yield from catalogue.charts("outcomes")[:_MOST_OF_A_KIND]


def _drawn(chart: Chart, note: str = "") -> Figure:
    figure = chart.draw().noted(note)
    return Figure(figure.caption, figure.svg, figure.millimetres)


def _own_charts(report: Report, table: ResultsTable) -> Iterator[Figure]:
    """Yield the summary's chart of each uncertain quantity, or other item that no overview can show."""
    entries = [row.entry for row in table.rows if row.measure.kind in ("quantity", "count")]
    for entry in (each for each in entries if each.result.kind not in ("withheld", "text")):
        detail = macros(f"results/{entry.result.kind}.html").detail(entry, report)
        if chart := re.search(r'<svg class="chart".*?</svg>', detail, re.DOTALL):
            legend = macros(f"results/{entry.result.kind}.txt").legend
            yield Figure(f"{legend}, round {entry.result.round}. Item {entry.title}", Markup(chart[0]))


def figures_of(report: Report, table: ResultsTable) -> tuple[list[Figure], list[Figure]]:
    """Return the figures of the manuscript, and the further ones."""
    catalogue = Catalogue(table)
    leading = list(_leading_charts(table, catalogue)) if catalogue.kinds else []
    cut = f"Only the first {LEADING_RANKS} ranks are shown." * (not all(map(_is_leading, table.rows)))
    main = [_drawn(chart, cut * (chart.kind == "ranks")) for chart in leading]
    own = list(islice(_own_charts(report, table), _MOST_FURTHER))
    if len(own) <= _MOST_CURVES and "curve" not in catalogue.kinds[:1]:
        main, own = main + own, []
    printed = {(chart.kind, chart.name) for chart in leading}
    rest = [chart for chart in catalogue.charts() if (chart.kind, chart.name) not in printed]
    # Where there are too many, each kind keeps its first few.
    kept = sorted(rest, key=lambda chart: chart.number)[:_MOST_FURTHER]
    return main, [*(_drawn(chart) for chart in rest if chart in kept), *own]
