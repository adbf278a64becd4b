"""The layout of figures that have a line for each item: wordings, domains, a plot and columns of numbers.

A wide figure has the wordings beside the plot. A narrow one has each above its line.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from delphi.i18n import _
from delphi.reports.charts.svg import segment, stroked
from delphi.reports.figures import canvas, palette
from delphi.reports.figures.canvas import SMALL, Figure, Key, Ticks
from delphi.reports.figures.text import LINE, width_of, wrapped
from delphi.reports.results.table import Row

_GAP, _BAR = 10, 17
_NARROWEST_BESIDE = 500
MOST_LINES = 8
"""A longer wording is cut short. Its number leads to the whole of it in the table."""


class Line(NamedTuple):
    label: str
    heading: str = ""
    """What it stands under, such as its domain. Neighbours share one."""
    cells: Sequence[str] = ()
    height: float = _BAR
    """The height that its part of the plot needs."""


def by_domain(rows: Iterable[Row]) -> list[Row]:
    """Bring each domain's rows together, and keep their order otherwise. Rows without one come last."""
    found: dict[str, list[Row]] = {}
    for row in rows:
        found.setdefault(row.domain, []).append(row)
    return [row for domain in sorted(found, key=lambda name: not name) for row in found[domain]]


def lines_of(rows: Sequence[Row], cells: Callable[[Row], Sequence[str]], height: float = _BAR) -> list[Line]:
    """Label rows of one measure. A list's options go by their own names, since its wording is the title."""
    other = _("Other items") if any(row.domain for row in rows) else ""
    return [
        Line(row.option or row.title, "" if row.measure.owner else row.domain or other, cells(row), height)
        for row in rows
    ]


def outcome_label(row: Row) -> str:
    outcome = row.outcome
    return "" if outcome is None else _(outcome.label) if outcome.is_usual else outcome.label


def titled(subject: str, rows: Sequence[Row]) -> str:
    """Add the criterion or the list that the rows are about."""
    return f"{subject}: {name}" if (name := rows[0].measure.name) else subject


class Panel(NamedTuple):
    """The heading of one column of a plot."""

    centre: float
    heading: Sequence[str]
    is_upright: bool = False

    @property
    def height(self) -> float:
        if self.is_upright:
            return 2 + max(width_of(line, SMALL, bold=True) for line in self.heading)
        return 12 * len(self.heading)

    def drawn(self, bottom: float) -> str:
        if not self.is_upright:
            return canvas.lines(
                self.centre, bottom - 2 - self.height / 2, self.heading, "middle", size=SMALL, bold=True
            )
        words = canvas.lines(0, 0, self.heading, size=SMALL, bold=True)
        return f'<g transform="translate({self.centre:.1f} {bottom - 4:.1f}) rotate(-90)">{words}</g>'


class _Column(NamedTuple):
    position: int
    heading: list[str]
    width: float
    is_words: bool


@dataclass(frozen=True)
class Layout:
    lines: Sequence[Line]
    width: float
    headings: Sequence[str] = ()
    """The headings of the lines' cells. A column without any text is left out."""
    label_share: float = 0.42
    """The most of a wide figure that the wordings may take."""

    @cached_property
    def _widest_label(self) -> float:
        return max(width_of(line.label[:200]) for line in self.lines)

    @property
    def is_narrow(self) -> bool:
        """Whether the wordings stand above their lines, for want of room beside them."""
        return self.width < _NARROWEST_BESIDE and self._widest_label > self.width / 5

    @cached_property
    def _columns(self) -> list[_Column]:
        found = []
        for position, heading in enumerate(self.headings):
            if cells := [line.cells[position] for line in self.lines if line.cells[position]]:
                is_words = any(cell[0].isalpha() for cell in cells)
                widest = min(
                    max(width_of(cell, SMALL) for cell in cells), 84 if is_words else 0.42 * self.width
                )
                own = wrapped(heading, max(widest, 58), 3, SMALL, bold=True)
                width = max(widest, *(width_of(line, SMALL, bold=True) for line in own))
                found.append(_Column(position, own, width, is_words))
        return found

    @cached_property
    def _label_width(self) -> float:
        if self.is_narrow:
            return self.width - 4
        return min(self._widest_label, self.label_share * self.width)

    @property
    def left(self) -> float:
        """Where the plot starts."""
        return 12 if self.is_narrow else self._label_width + _GAP + 8

    @property
    def right(self) -> float:
        return (
            self.width - sum(column.width + _GAP for column in self._columns) - (6 if self._columns else 14)
        )

    def _cells(self, y: float, cells: Sequence[Sequence[str]], *, bold: bool = False) -> str:
        shapes, x = [], self.right + 4
        for column, own in zip(self._columns, cells, strict=True):
            x += _GAP + column.width
            place, anchor = (x - column.width, "start") if column.is_words else (x, "end")
            middle = y - 6 * (len(own) - 1) * bold  # Headings stand on one base line.
            shapes.append(canvas.lines(place, middle, own, anchor, size=SMALL, bold=bold))
        return "".join(shapes)

    @cached_property
    def _wrapped(self) -> list[tuple[list[str], list[list[str]]]]:
        """Each line's label and cells, broken to their widths."""
        return [
            (
                wrapped(line.label, self._label_width, MOST_LINES),
                [wrapped(line.cells[each.position], each.width, 5, SMALL) for each in self._columns],
            )
            for line in self.lines
        ]

    def height_of(self, position: int) -> float:
        """Return the height of a line's part of the plot."""
        label, cells = self._wrapped[position]
        beside = 0 if self.is_narrow else LINE * len(label) + 4
        return max(self.lines[position].height, beside, *(12 * len(own) + 4 for own in cells))

    def _body(
        self, top: float, draw: Callable[[int, float], str], ticks: Ticks, zero: float | None
    ) -> tuple[str, float]:
        behind, shapes, y, heading, striped = [], [], top, "", False
        spans: list[tuple[float, float]] = []
        for position, (line, (label, cells)) in enumerate(zip(self.lines, self._wrapped, strict=True)):
            if line.heading != heading:
                heading, own = line.heading, wrapped(line.heading, self.width - 4, 4, bold=True)
                shapes.append(canvas.lines(2, y + 6 + LINE * len(own) / 2, own, bold=True))
                y, striped = y + 8 + LINE * len(own), False
            above, height = LINE * len(label) + 3 if self.is_narrow else 0, self.height_of(position)
            middle = y + above + height / 2
            if striped := not striped:
                behind.append(canvas.rectangle(0, y, self.width, above + height, palette.STRIPE))
            shapes.append(canvas.lines(2, y + 1.5 + above / 2 if above else middle, label))
            shapes += [draw(position, middle), self._cells(middle, cells)]
            # Grid lines stop at any words that cross the plot.
            if spans and abs(spans[-1][1] - y - above) < 0.01:
                spans[-1] = spans[-1][0], y + height
            else:
                spans.append((y + above, y + above + height))
            y += above + height
        behind += [canvas.grid(ticks, *span) for span in spans]
        if zero is not None:
            behind.append(stroked("".join(segment(zero, a, zero, b) for a, b in spans), palette.MUTED, 0.8))
        return "".join(behind + shapes), y

    def figure(
        self,
        title: str,
        note: str,
        draw: Callable[[int, float], str],
        *,
        keys: Sequence[Key] = (),
        ticks: Ticks = (),
        axis_title: str = "",
        zero: float | None = None,
        panels: Sequence[Panel] = (),
    ) -> Figure:
        """Draw the figure. `draw` gives the plot of the line at a position, centred on a y."""
        key_shapes, y = canvas.legend(keys, self.width)
        headings = [column.heading for column in self._columns]
        y += 4 + max((*(12 * len(own) for own in headings), *(each.height for each in panels)), default=0)
        shapes = [key_shapes, self._cells(y - 8, headings, bold=True), *(each.drawn(y) for each in panels)]
        body, bottom = self._body(y, draw, ticks, zero)
        shapes += [body, stroked(segment(0, y, self.width, y), palette.INK, 0.7)]
        if ticks:
            shapes.append(canvas.bottom_axis(ticks, self.left, self.right, bottom))
            bottom += 18
        else:
            shapes.append(stroked(segment(0, bottom, self.width, bottom), palette.INK, 0.7))
        if axis_title:
            own = wrapped(axis_title, self.width - 4, 2, SMALL)
            half = max(width_of(line, SMALL) for line in own) / 2
            centre = min(max((self.left + self.right) / 2, half + 2), self.width - half - 2)
            shapes.append(canvas.lines(centre, bottom + 3 + 6 * len(own), own, "middle", size=SMALL))
            bottom += 3 + 12 * len(own)
        return Figure(title, note, self.width, bottom + 4, "".join(shapes))
