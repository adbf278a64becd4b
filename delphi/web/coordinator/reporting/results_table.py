"""The Results tab: the table of all items across all rounds, its figures, and both as files."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from io import StringIO
from typing import Any
from urllib.parse import urlencode

import pandas as pd
from flask import Blueprint, abort, request
from werkzeug.wrappers import Response

from delphi.files.sheets import as_text, write_sheet
from delphi.files.workbooks import workbook
from delphi.reports.figures.canvas import NARROW
from delphi.reports.figures.catalogue import KINDS, Catalogue, Chart
from delphi.reports.figures.sparks import spark
from delphi.reports.results.sheet import sheet
from delphi.reports.results.table import Row
from delphi.reports.results.view import Explorer, View
from delphi.web.coordinator.access import coordinator_page, my_study, require_sign_in, team_audience
from delphi.web.downloads import attachment, csv_download
from delphi.web.pages import clean_text, current_site
from delphi.web.paging import Paging
from delphi.workflow.answers.judgments import closed_rounds
from delphi.workflow.answers.results.results_tables import NoSuchGroup, catalogue_of, explore_results
from delphi.workflow.studies.studies import protocol_of

routes = Blueprint("results_table", __name__, url_prefix="/studies/<slug>/results")
routes.before_request(require_sign_in)

_ROWS_A_PAGE, _FIGURES_A_PAGE, _LONGEST_VALUE = 50, 3, 300
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


@dataclass(frozen=True)
class Asked:
    """The results that the address asks for."""

    explorer: Explorer
    view: View
    query: dict[str, str]
    """The address's fields that every link keeps."""

    @property
    def rows(self) -> Sequence[Row]:
        return self.catalogue.rows

    @cached_property
    def catalogue(self) -> Catalogue:
        return catalogue_of(current_site(), self.explorer, self.view)

    def link(self, path: str = "./", **changes: object) -> str:
        """Return an address with the same view, relative to the table's."""
        query = urlencode({name: value for name, value in (self.query | changes).items() if value})
        return f"{path}?{query}" if query else path

    def chart(self) -> tuple[Chart | None, Sequence[Chart]]:
        """Return the figure that is asked for, or else the nearest, with all those of its kind."""
        key = self.query.get("figure", "")
        kind = next((each for each in self.catalogue.kinds if key.startswith(each)), None)
        kinds = [kind] if kind else self.catalogue.kinds[:1]
        alike = self.catalogue.charts(*kinds) if kinds else []
        return next((each for each in (*(c for c in alike if c.key == key), *alike)), None), alike


def _asked(slug: str) -> tuple[Asked | None, dict[str, Any]]:
    """Return the results, or None if no round has closed, and the context of the page around them."""
    site, names = current_site(), [each.name for each in fields(View)]
    given = {
        name: clean_text(request.args.get(name, ""))[:_LONGEST_VALUE]
        for name in (*names, "group", "round", "figure")
    }
    with site.db.read() as db:
        study = my_study(db, slug)
        closed = [each.number for each in closed_rounds(db, study.id)]
        context = {"study": study, "protocol": protocol_of(site, db, study), "closed": closed, "KINDS": KINDS}
        if not closed:
            return None, context
        round = next((each for each in closed if str(each) == given["round"]), closed[-1])
        try:
            explorer = explore_results(site, db, study, round, team_audience(), given["group"])
        except NoSuchGroup as refusal:
            if request.view_args and "extension" in request.view_args:
                abort(404)
            explorer = explore_results(site, db, study, round, team_audience())
            context["notice"], given["group"] = f"{refusal} These are the whole panel’s.", ""
    return Asked(explorer, View(**{name: given[name] for name in names}), given), context


@routes.get("/")
def table(slug: str) -> Response:
    asked, context = _asked(slug)
    if asked:
        chart, alike = asked.chart()
        context |= {"paging": Paging(len(asked.rows), _ROWS_A_PAGE), "chart": chart, "alike": alike}
    return coordinator_page(
        "results/table", asked=asked, spark=spark, NARROW=NARROW, FIGURES_A_PAGE=_FIGURES_A_PAGE, **context
    )


@routes.get("/figures")
def figures(slug: str) -> Response:
    """Show the figures at a journal's width: the first of each kind, or all those of one kind."""
    asked, context = _asked(slug)
    if asked:
        kind = next((each for each in asked.catalogue.kinds if each == asked.query["figure"]), "")
        charts = asked.catalogue.charts(kind) if kind else asked.catalogue.leading
        context |= {
            "kind": kind,
            "charts": charts,
            "paging": Paging(len(charts), _FIGURES_A_PAGE if kind else len(KINDS)),
        }
    return coordinator_page("results/figures", asked=asked, NARROW=NARROW, **context)


@routes.get("/table.<any(csv, xlsx):extension>")
def table_file(slug: str, extension: str) -> Response:
    asked = _asked(slug)[0] or abort(404)
    columns = sheet(asked.explorer.table, asked.rows)
    if extension == "xlsx":
        return attachment(
            workbook({"Results": pd.DataFrame(columns, dtype=object)}), f"{slug}-results.xlsx", _XLSX
        )
    rows = (
        [as_text(c) if isinstance(c, str) else c for c in row] for row in zip(*columns.values(), strict=True)
    )
    write_sheet(out := StringIO(), list(map(as_text, columns)), rows)
    return csv_download(out, f"{slug}-results")


@routes.get("/figure.<any(svg, png):extension>")
def figure_file(slug: str, extension: str) -> Response:
    asked = _asked(slug)[0] or abort(404)
    chart = asked.chart()[0] or abort(404)
    if asked.query["figure"] not in ("", chart.kind, chart.key):
        abort(404)
    figure, name = chart.draw(), f"{slug}-{chart.key}.{extension}"
    if extension == "png":
        return attachment(figure.png(), name, "image/png")
    return attachment(figure.standalone, name, "image/svg+xml")
