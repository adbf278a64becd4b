"""Divide a long summary into pages, so that each is small and quick at any size of study.

A short summary is one page, and so is a file. A long one has these views, each with numbered pages: the
overview (""), the items in detail ("items"), and each table of scores or indices, under that table's key.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import ClassVar, Self
from urllib.parse import urlencode

from delphi.protocol.criteria import Criterion
from delphi.reports import score_tables
from delphi.reports.figures.canvas import NARROW, Figure
from delphi.reports.figures.catalogue import Catalogue
from delphi.reports.outcomes import by_domain
from delphi.reports.report import Report, ReportItem, Section
from delphi.reports.results.table import ResultsTable, Row
from delphi.reports.score_tables import FigureTable

_MOST_ON_ONE_PAGE = 100
"""The most questions in a summary that is not divided."""
_DETAILS_A_PAGE = 60
_OVERVIEW_A_PAGE = 1_000
"""The size of a page of the overview, where each question counts 1 and each item `_ROW` more."""
_ROW = 2
_ROWS_A_PAGE, _LEADING_ROWS = 200, 20
_CRITERIA_ACROSS = 5
_LISTED_ROWS = 60
_MOST_HEADLINES_FIRST = 15


def _divided(sections: Iterable[Section], room: int, each: int = 0) -> list[list[Section]]:
    """Fill pages with whole items. An item takes up its number of questions, and `each` more."""
    pages, used = list[list[Section]](), 0
    for section in sections:
        size = len(section.entries) + each
        if not pages or used + size > room:
            pages.append([])
            used = 0
        pages[-1].append(section)
        used += size
    return pages


def address(view: str = "", number: int = 1) -> str:
    """Return a page's address, relative to the summary's."""
    query = urlencode([pair for pair in (("view", view), ("page", number)) if pair[1] not in ("", 1)])
    return f"?{query}" * bool(query)


@dataclass(frozen=True)
class SummaryPages:
    """What all the pages of one report share. It can be cached, since it does not keep the report alive."""

    MOST_PRINTED_WITH_CHARTS: ClassVar[int] = 250
    """A PDF of more questions lists them, since hundreds of pages of charts take minutes and are not read."""

    sections: list[Section]
    families: list[str]
    criteria: Sequence[Criterion]
    priorities: list[FigureTable]
    indices: list[FigureTable]

    @classmethod
    def of(cls, report: Report) -> Self:
        tables = list(score_tables.priority_tables(report)), list(score_tables.index_tables(report))
        return cls([*report.sections.values()], [*report.families], report.judgments.plan.criteria, *tables)

    @cached_property
    def is_long(self) -> bool:
        return sum(len(section.entries) for section in self.sections) > _MOST_ON_ONE_PAGE

    @cached_property
    def item_pages(self) -> dict[str, list[list[Section]]]:
        """The items on each page of the overview and of the details."""
        overview = _divided(self.sections, _OVERVIEW_A_PAGE, _ROW)
        return {"": overview, "items": _divided(self.sections, _DETAILS_A_PAGE)}

    def table(self, key: str) -> FigureTable | None:
        return next((each for each in (*self.priorities, *self.indices) if each.key == key), None)

    def pages_in(self, view: str) -> int:
        table = self.table(view)
        return max(ceil(len(table.rows) / _ROWS_A_PAGE) if table else len(self.item_pages[view]), 1)

    def whole(self, medium: str = "") -> "Page":
        questions = sum(len(section.entries) for section in self.sections)
        return Page(
            self, is_whole=True, is_listing=medium == ".pdf" and questions > self.MOST_PRINTED_WITH_CHARTS
        )

    def page(self, view: str = "", number: int = 1) -> "Page":
        """Return the page that is asked for, or the nearest one that exists."""
        if not self.is_long:
            return self.whole()
        view = view if view in self.item_pages or self.table(view) else ""
        return Page(self, view, min(max(number, 1), self.pages_in(view)))

    def address_of(self, entry: ReportItem) -> str:
        """Return the address of an item's details, relative to the summary's."""
        pages = self.item_pages["items"] if self.is_long else []
        number = next((k for k, own in enumerate(pages, 1) if entry.number <= own[-1].entries[-1].number), 0)
        return f"{address('items', number) if number else ''}#item-{entry.number}"


@dataclass(frozen=True)
class Page:
    summary: SummaryPages
    view: str = ""
    number: int = 1
    is_whole: bool = False
    is_listing: bool = False
    """Whether a few lines for each item stand in for the overview and the details."""

    @property
    def is_first(self) -> bool:
        return (self.view, self.number) == ("", 1)

    @property
    def last(self) -> int:
        return 1 if self.is_whole else self.summary.pages_in(self.view)

    @cached_property
    def sections(self) -> list[Section]:
        if self.is_whole:
            return self.summary.sections
        pages = self.summary.item_pages.get(self.view)
        return pages[self.number - 1] if pages else []

    @property
    def has_details(self) -> bool:
        return self.is_whole or self.view == "items"

    @cached_property
    def _numbers(self) -> set[int]:
        return {entry.number for section in self.sections for entry in section.entries}

    def details(self, number: int) -> bool:
        """Whether this page shows the question with this number in detail."""
        return self.has_details and number in self._numbers

    @cached_property
    def families(self) -> dict[str, list[ReportItem]]:
        """The page's items that have a kind and figures to show, by their family."""
        found: dict[str, list[ReportItem]] = {}
        for entry in (section.entries[0] for section in self.sections if not section.has_criteria):
            if entry.result.kind != "withheld":
                found.setdefault(entry.result.kind, []).append(entry)
        return {name: found[name] for name in self.summary.families if name in found}

    @cached_property
    def leading_families(self) -> list[str]:
        """The families whose headlines come before the flags, if so few that the flags stay in sight."""
        if not self.is_first or self.is_listing:
            return []
        found = [name for name in self.families if name in ("quantity", "estimate", "event")]
        return found if sum(len(self.families[name]) for name in found) <= _MOST_HEADLINES_FIRST else []

    @cached_property
    def criteria_tables(self) -> list[tuple[dict[str, str], list[Section]]]:
        """Lay the items out by criteria. Each table has its criteria's names by id, and its items."""
        answered = {entry.question.criterion for section in self.sections for entry in section.entries}
        criteria = [each for each in self.summary.criteria if each.id in answered]
        across = ceil(len(criteria) / ceil(len(criteria) / _CRITERIA_ACROSS)) if criteria else 1
        parts = ({c.id: c.name for c in criteria[k : k + across]} for k in range(0, len(criteria), across))
        return [(part, [s for s in self.sections if s.by_criterion.keys() & part.keys()]) for part in parts]

    @property
    def most_rows(self) -> int | None:
        """How many rows of a table are shown outside its own view, or None for all."""
        if self.is_listing:
            return _LISTED_ROWS
        return None if self.is_whole else _LEADING_ROWS

    @staticmethod
    def rows_by_domain(report: Report) -> dict[str, list[tuple[Section, list[Row]]]]:
        """Gather each item's rows of the table of results, under the item's domain."""
        rows: dict[str, list[Row]] = {}
        for row in ResultsTable.of(report).rows:
            rows.setdefault(row.item, []).append(row)
        domains = by_domain(list(report.sections.values()))
        return {name: [(section, rows[section.id]) for section in own] for name, own in domains.items()}

    @staticmethod
    def needs_detail(section: Section, report: Report) -> bool:
        """Say whether an item's result is words, which a listing would lose."""
        return any(
            e.question.is_prose or (e.question.id, e.result.round) in report.outcomes for e in section.entries
        )

    @staticmethod
    def domain_figure(report: Report) -> Figure | None:
        """Draw the outcomes by domain, if there are several domains and they fit in one figure."""
        if len({entry.question.domain for entry in report.entries}) < 2:
            return None
        charts = Catalogue(ResultsTable.of(report)).charts("outcomes")
        return charts[0].draw(NARROW) if len(charts) == 1 else None

    def rows_of(self, table: FigureTable) -> Sequence[tuple[Section | ReportItem | str, Sequence[str]]]:
        if self.view == table.key:
            return table.rows[(self.number - 1) * _ROWS_A_PAGE : self.number * _ROWS_A_PAGE]
        return table.rows[: self.most_rows]

    def address(self, step: int) -> str:
        return f"./{address(self.view, self.number + step)}"
