"""A printed table, its layout on a page, and the numbers behind its cells."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Self

from delphi.reports.figures.text import width_of

Value = str | float | None
BLANK = "–"
PORTRAIT, LANDSCAPE = 170, 257
"""The widths of a page's text, in millimetres."""
POINTS = 8
"""The size of a table's text."""

_PADDING, _LONGEST_WORD, _NARROWEST_WORDING, _WIDEST_WORDING = 2.6, 26, 40, 110
_LONGEST_FIGURE = 26
_FIGURE = re.compile(r"[-−<>]? ?\d")
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,2}(,\d{3})*|[1-9]\d*)(\.\d+)?")


class Cell(str):
    """A cell's text, with the values that a spreadsheet gets in its place, by their columns' names."""

    values: Mapping[str, Value]

    def __new__(cls, text: str, values: Mapping[str, Value]) -> Self:
        made = super().__new__(cls, text)
        made.values = values
        return made

    def under(self, heading: str) -> "Cell":
        """Put a heading, such as a round, before the names of its values."""
        return Cell(self, {f"{heading}: {name}": value for name, value in self.values.items()})

    def followed_by(self, words: str) -> "Cell":
        return Cell(self + words, self.values)


class Column(NamedTuple):
    width: float
    is_figures: bool


def _millimetres(words: str, *, bold: bool = False) -> float:
    return _PADDING + width_of(words, POINTS, bold=bold) * 25.4 / 72


def _longest_word(words: str, *, bold: bool = False) -> float:
    return min(max((_millimetres(word, bold=bold) for word in words.split()), default=0), _LONGEST_WORD)


def _longest(cells: Sequence[str]) -> list[str]:
    """Return the few cells that are worth measuring."""
    return sorted(set(cells), key=lambda cell: (len(cell), cell))[-20:]


def _values(cell: str, name: str, *, is_subject: bool) -> Mapping[str, Value]:
    if isinstance(cell, Cell):
        return cell.values
    if cell in ("", BLANK):
        return {}
    if is_subject or not _NUMBER.fullmatch(figure := cell.removesuffix("%")):
        return {name: cell}
    return {name + " (%)" * (figure != cell): float(figure.replace(",", ""))}


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    """A row of one cell is the heading of the rows below it."""
    note: str = ""
    spans: Sequence[str] = ()
    """For each column, the heading that it shares with its neighbours, or ""."""
    sections: str = "Domain"
    """What the headings among the rows name."""
    topic: str = ""
    """A word or two for its sheet, and by which a checklist points to it."""
    label: str = ""
    """Its name in the text, such as "Table 2"."""

    @cached_property
    def body(self) -> list[Sequence[str]]:
        """The rows that are not headings."""
        return [row for row in self.rows if len(row) == len(self.header)]

    @cached_property
    def spanned(self) -> list[tuple[str, int]]:
        """The upper line of headings, each with its number of columns. It is empty if there is none."""
        return [(name, len(list(own))) for name, own in groupby(self.spans)] if any(self.spans) else []

    @cached_property
    def _needs(self) -> list[tuple[float, float, bool]]:
        """For each column, its least width, the width at which nothing wraps, and whether it has figures."""
        shares = [_longest_word(name, bold=True) / n for name, n in self.spanned for _ in range(n)]
        found = []
        for position, (heading, *cells) in enumerate(zip(self.header, *self.body, strict=True)):
            filled = [cell for cell in cells if cell not in ("", BLANK)]
            longest, least = (
                _longest(filled),
                max([_longest_word(heading, bold=True), *shares[position:][:1]]),
            )
            whole = min(max(map(_millimetres, longest), default=0), _WIDEST_WORDING)
            is_figures = position > 0 and all(
                _FIGURE.match(cell) and len(cell) <= _LONGEST_FIGURE for cell in filled
            )
            words, is_unbroken = map(_longest_word, longest), is_figures or whole <= _LONGEST_WORD
            least = max(least, whole if is_unbroken else min(whole, max(0.3 * whole, *words, 0)), 7)
            least = max(least, min(whole, _NARROWEST_WORDING)) if position == 0 else least
            found.append((least, max(least, whole), is_figures))
        return found

    @property
    def is_landscape(self) -> bool:
        return sum(least for least, _, _ in self._needs) > PORTRAIT

    @cached_property
    def columns(self) -> list[Column]:
        """Give each column room for its figures and its longest word. Wordings share what is left."""
        page, needs = LANDSCAPE if self.is_landscape else PORTRAIT, self._needs
        least, most = (sum(each[k] for each in needs) for k in (0, 1))
        if least < page < most:
            share = (page - least) / (most - least)
            return [Column(low + share * (high - low), is_figures) for low, high, is_figures in needs]
        if most <= page:
            return [Column(high + (page - most) / len(needs), is_figures) for _, high, is_figures in needs]
        return [Column(low * page / least, is_figures) for low, _, is_figures in needs]

    def _records(self) -> Iterator[dict[tuple[int, str], Value]]:
        spans, section = self.spans or [""] * len(self.header), None
        names = [": ".join(filter(None, pair)) for pair in zip(spans, self.header, strict=True)]
        for row in self.rows:
            if len(row) < len(names):
                section = row[0]
                continue
            yield {(-1, self.sections): section} | {
                (position, name): value
                for position, cell in enumerate(row)
                for name, value in _values(cell, names[position], is_subject=position == 0).items()
            }

    def as_sheet(self) -> list[Sequence[Value]]:
        """Return the header and the rows for a spreadsheet, with each number in a cell of its own."""
        records, names = list(self._records()), list[str]()
        filled = dict.fromkeys(key for each in records for key, value in each.items() if value is not None)
        keys = sorted(filled, key=lambda key: key[0])
        for position, name in keys:
            names.append(f"{name} ({position + 1})" if name in names else name)
        return [names, *([each.get(key) for key in keys] for each in records)]


def without_empty_columns(table: Table) -> Table:
    kept = [
        k for k in range(len(table.header)) if k == 0 or any(row[k] not in ("", BLANK) for row in table.body)
    ]
    return replace(
        table,
        header=[table.header[k] for k in kept],
        spans=table.spans and [table.spans[k] for k in kept],
        rows=[[row[k] for k in kept] if len(row) == len(table.header) else row for row in table.rows],
    )
