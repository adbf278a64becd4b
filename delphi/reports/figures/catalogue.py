"""Which figures suit some rows of a table of results. None is drawn until it is asked for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, combinations
from math import ceil
from operator import attrgetter
from typing import TypeVar

from delphi.analysis.base.results import Priority
from delphi.protocol.answer_orders import Order
from delphi.protocol.scenarios import level_tag
from delphi.reports.figures import bars, columns, dots, planes
from delphi.reports.figures.canvas import WIDE, Figure
from delphi.reports.figures.layout import MOST_LINES, by_domain
from delphi.reports.figures.palette import CATEGORIES
from delphi.reports.results.table import ResultsTable, Row

T = TypeVar("T")
Drawing = tuple[str, Callable[[float], Figure]]
"""What tells a figure from the others of its kind, and the function that draws it at a width."""
Sets = Iterator[Iterable[Drawing]]
"""A kind's figures, in sets that are never empty. A set is sorted and divided only when it is read."""

KINDS = {
    "ranks": "Ranks",
    "curve": "Curve",
    "heat-map": "Heat map",
    "scatter": "Two criteria",
    "answers": "Answers",
    "groups": "Groups",
    "rounds": "Rounds",
    "outcomes": "Outcomes",
}
"""The kinds of figure, with their names."""
_PAGE = 900
"""The height that a figure's lines may take, so that a wide one fits on a page."""
_MOST_SHOWN_SINGLY = 500
"""With more rows than this, the counts of outcomes come before the figures that show each item."""
_LETTERS_A_LINE, _MOST_PAIRED = 48, 10


@dataclass(frozen=True)
class Chart:
    """A figure that is not drawn yet."""

    kind: str
    number: int
    """Its place among those of its kind, from 1."""
    name: str
    """What tells it from them, such as its criterion or its part."""
    group: str
    _draw: Callable[[float], Figure]

    @property
    def key(self) -> str:
        """Its name in addresses and files."""
        return f"{self.kind}-{self.number}"

    def draw(self, width: float = WIDE) -> Figure:
        figure = self._draw(width)
        only = f"Only the answers of the group “{self.group}” are counted."
        return figure.noted(only) if self.group else figure


def _height(row: Row) -> float:
    return 6 + 13 * min(ceil((len(row.option or row.text) + 4) / _LETTERS_A_LINE), MOST_LINES)


def _in_parts(
    name: str,
    members: Sequence[T],
    height: Callable[[T], float],
    draw: Callable[[Sequence[T], float], Figure],
) -> Iterator[Drawing]:
    """Divide a long figure into parts of about equal height, each of which fits on a page."""
    heights = list(map(height, members))
    total, parts, used = sum(heights), dict[int, list[T]](), 0.0
    room = total / ceil(total / _PAGE)
    for member, own in zip(members, heights, strict=True):
        parts.setdefault(int((used + own / 2) / room), []).append(member)
        used += own
    for number, part in enumerate(parts.values(), 1):
        which = f"part {number} of {len(parts)}" * (len(parts) > 1)
        yield ", ".join(filter(None, (name, which))), partial(_drawn_part, draw, part, which)


def _drawn_part(
    draw: Callable[[Sequence[T], float], Figure], part: Sequence[T], which: str, width: float
) -> Figure:
    figure = draw(part, width)
    return figure.noted(f"This is {which}.") if which else figure


def _chunks(members: Sequence[T], most: int) -> list[Sequence[T]]:
    size = ceil(len(members) / ceil(len(members) / most)) if members else 1
    return [members[k : k + size] for k in range(0, len(members), size)]


def _name(rows: Sequence[Row]) -> str:
    measure = rows[0].measure
    if measure.name or not rows[1:]:
        return measure.name or rows[0].title
    if measure.scale:
        return f"Ratings from {measure.scale}"
    return " or ".join(measure.options) or f"Estimates{f' ({measure.unit})' * bool(measure.unit)}"


class Catalogue:
    """The figures of a table's rows, or of some of them.

    Within a domain the highest results come first, unless `keeps_order` asks for the rows' own order.
    """

    def __init__(
        self, table: ResultsTable, rows: Sequence[Row] | None = None, *, keeps_order: bool = False
    ) -> None:
        self._table, self._keeps_order = table, keeps_order
        self.rows = table.rows if rows is None else rows
        self._charts: dict[str, list[Chart]] = {}

    @cached_property
    def kinds(self) -> list[str]:
        """The kinds that these rows have. The first is the one that a paper on them would lead with."""
        covered = {
            "ranks": sum(len(rows) for rows in self._series if rows[0].priorities or rows[0].last.place),
            "curve": sum(len(own.questions) for _, own in self._table.chains)
            * any(rows[0].measure.has_range for rows in self._series),
        }
        minor = [kind for kind, rows in covered.items() if 2 * rows < len(self._measured)]
        found = sorted((kind for kind in KINDS if next(self._sets(kind), None)), key=minor.__contains__)
        if "outcomes" in found and found[0] != "ranks" and len(self._measured) > _MOST_SHOWN_SINGLY:
            found.sort(key=lambda kind: kind != "outcomes")
        return found

    def charts(self, *kinds: str) -> list[Chart]:
        """List the figures of these kinds, or of all."""
        for kind in set(kinds or self.kinds) - self._charts.keys():
            self._charts[kind] = list(self._numbered(kind))
        return [chart for kind in kinds or self.kinds for chart in self._charts[kind]]

    @cached_property
    def leading(self) -> list[Chart]:
        """The first figure of each kind."""
        return [next(self._numbered(kind)) for kind in self.kinds]

    def _numbered(self, kind: str) -> Iterator[Chart]:
        for number, (name, draw) in enumerate(chain.from_iterable(self._sets(kind)), 1):
            yield Chart(kind, number, name, self._table.group, draw)

    def _sets(self, kind: str) -> Sets:
        sets = {
            "ranks": self._ranks,
            "curve": self._curve,
            "heat-map": self._heat_map,
            "scatter": self._scatter,
            "answers": self._answers,
            "groups": self._groups,
            "rounds": self._rounds,
            "outcomes": self._outcomes,
        }
        return sets[kind]()

    @cached_property
    def _measured(self) -> list[Row]:
        return [row for row in self.rows if getattr(row.last, row.measure.statistic) is not None]

    @cached_property
    def _series(self) -> list[list[Row]]:
        """The rows that share a measure. The table holds one object for each."""
        found: dict[int, list[Row]] = {}
        for row in self._measured:
            found.setdefault(id(row.measure), []).append(row)
        return list(found.values())

    def _by_row(
        self,
        rows: Sequence[Row],
        height: Callable[[Row], float],
        draw: Callable[[Sequence[Row], float], Figure],
        aside: str = "",
    ) -> Iterator[Drawing]:
        """Put rows of one measure in order, and divide them into parts."""
        measure = rows[0].measure
        if not self._keeps_order:
            domains = {name: k for k, name in enumerate([*self._table.domains, ""])}
            if not measure.has_range:
                result = attrgetter(f"last.{measure.statistic}")
                rows = sorted(
                    rows, key=lambda row: (result(row), row.last.mean or 0), reverse=measure.kind != "rank"
                )
            rows = sorted(rows, key=lambda row: domains[row.domain])
        yield from _in_parts(_name(rows) + aside, by_domain(rows), height, draw)

    def _answers(self) -> Sets:
        for rows in self._series:
            measure = rows[0].measure
            if measure.has_range:
                yield self._by_row(rows, _height, dots.intervals)
            elif measure.scale or measure.is_yes_no:
                yield self._by_row(rows, _height, bars.diverging_bars)
            elif measure.kind != "rank":
                is_long = len(measure.options) > len(CATEGORIES)
                yield self._by_row(rows, _listing_height if is_long else _height, bars.choice_bars)

    def _rounds(self) -> Sets:
        for rows in self._series if self._table.rounds[1:] else ():
            if not any(map(_has_moved, rows)):
                continue
            if rows[0].measure.has_range:
                yield self._by_row(
                    rows, lambda row: 24 + 17 * len(row.rounds), partial(dots.intervals, by="round")
                )
            else:
                yield self._by_row(rows, self._path_height, dots.movement)

    def _path_height(self, row: Row) -> float:
        return max(_height(row), 13 + 4 * min(len(self._table.rounds), dots.MOST_ROUNDS))

    def _groups(self) -> Sets:
        for rows in self._series if self._table.groups[1:] and not self._table.group else ():
            if not (shown := [row for row in rows if len(row.last.result.groups) > 1]):
                continue
            present = {each.group for row in rows for each in row.last.result.groups}
            names = [name for name in self._table.groups if name in present]
            if shown[0].measure.has_range:
                draw = partial(dots.intervals, by="group", groups=names)
                yield self._by_row(shown, lambda row: 41 + 17 * len(row.last.result.groups), draw)
                continue
            for some in _chunks(names, columns.MOST_GROUPS):
                aside = f" ({', '.join(some)})" * (len(some) < len(names))
                yield self._by_row(rows, _height, partial(_side_by_side, some), aside)

    def _ranks(self) -> Sets:
        scores: dict[tuple[str, str | None], dict[str, tuple[Row, Priority]]] = {}
        for row in self.rows if self._table.plan.scores else ():
            for each in row.priorities:
                scores.setdefault((each.name, each.domain), {}).setdefault(each.item, (row, each))
        for name, own in scores.items():
            ranked = sorted(own.values(), key=lambda pair: pair[1].rank)
            yield _in_parts(", ".join(filter(None, name)), ranked, lambda pair: _height(pair[0]), dots.ranks)
        for rows in self._series:
            if rows[0].measure.kind == "rank":
                by_place = sorted(rows, key=lambda row: row.last.place or 0)
                yield _in_parts(_name(rows), by_place, _height, dots.option_ranks)

    @cached_property
    def _cells(self) -> tuple[list[dict[str, Row]], dict[str, list[Row]]]:
        """Each item's rows by criterion, and each criterion's rows."""
        items: dict[str, dict[str, Row]] = {}
        criteria: dict[str, list[Row]] = {each.id: [] for each in self._table.plan.scored_criteria}
        for row in self._measured if len(criteria) > 1 else ():
            if row.option is None and (criterion := row.measure.criterion) in criteria:
                items.setdefault(row.item, {})[criterion] = row
                criteria[criterion].append(row)
        return list(items.values()), {id: own for id, own in criteria.items() if own}

    def _heat_map(self) -> Sets:
        items, criteria = self._cells
        for ids in _chunks(list(criteria), columns.MOST_CRITERIA) if len(criteria) > 1 else ():
            some = {id: criteria[id] for id in ids}
            shown = [own for own in items if not own.keys().isdisjoint(ids)]
            which = f" ({some[ids[0]][0].criterion} to {some[ids[-1]][0].criterion})" * (
                len(ids) < len(criteria)
            )
            is_judged = all(own[0].outcome for own in some.values())
            for by_outcome in (True, False) if is_judged else (False,):
                name = ("Outcomes" if by_outcome else "Values") + which
                draw = partial(_heat_map, some, by_outcome)
                yield _in_parts(name, shown, lambda own: _height(next(iter(own.values()))), draw)

    def _scatter(self) -> Sets:
        items, criteria = self._cells
        for a, b in combinations(list(criteria)[:_MOST_PAIRED], 2):
            both = (own for own in items if a in own and b in own)
            if next(both, None) and next(both, None):
                name = f"{criteria[b][0].criterion} against {criteria[a][0].criterion}"
                yield [(name, partial(_scatter, items, a, b))]

    def _curve(self) -> Sets:
        if not self._table.chains:
            return
        shown = {row.id: row for row in self._measured if row.last.median is not None}
        alike: dict[tuple[tuple[str, ...], str, object], list[planes.Curve]] = {}
        for order, own in self._table.chains:
            if len(rows := [shown[id] for id in own.questions if id in shown]) > 1:
                steps, along = _steps(order, rows)
                measure = rows[0].measure
                place = tuple(steps), along, (measure.range_name, measure.unit, measure.ends)
                alike.setdefault(place, []).append(planes.Curve(_curve_name(order, rows[0]), rows))
        for (names, along, _), curves in alike.items():
            for some in _chunks(curves, planes.MOST_CURVES):
                more = f" and {len(some) - 2} more" * (len(some) > 2)
                name = ("; ".join(filter(None, (each.name for each in some[:2]))) or along) + more
                yield [(name, partial(planes.curve, some, names, along))]

    def _outcomes(self) -> Sets:
        domains: dict[str, list[Row]] = {}
        for row in self.rows:
            if row.outcome or row.item_outcome:
                domains.setdefault(row.domain, []).append(row)
        each = 21 * max(len(self._table.plan.criteria), 1)
        if domains:
            yield _in_parts("", list(domains.values()), lambda _: each, _outcomes)


def _listing_height(row: Row) -> float:
    return 24 + 17 * len(row.measure.options)


def _has_moved(row: Row) -> bool:
    """Say whether a row has numbers in two rounds that can be compared."""
    return sum(row.value(each) is not None for each in row.comparable) > 1


def _side_by_side(groups: Sequence[str], rows: Sequence[Row], width: float) -> Figure:
    return columns.groups_side_by_side(rows, groups, width)


def _heat_map(
    criteria: dict[str, list[Row]], by_outcome: bool, items: Sequence[dict[str, Row]], width: float
) -> Figure:
    return columns.heat_map(items, criteria, width, by_outcome=by_outcome)


def _scatter(items: Sequence[dict[str, Row]], a: str, b: str, width: float) -> Figure:
    return planes.scatter([(own[a], own[b]) for own in items if a in own and b in own], width)


def _outcomes(domains: Sequence[list[Row]], width: float) -> Figure:
    return bars.outcomes_by_domain([row for own in domains for row in own], width)


def _steps(order: Order, rows: Sequence[Row]) -> tuple[list[str], str]:
    """Name the steps of a chain, and what they are steps of."""
    if not order.factor:
        return planes.steps_apart([row.text if order.items else row.criterion for row in rows])
    prefix = level_tag(order.factor, "")
    tags = (next(tag for tag in row.entry.question.tags if tag.startswith(prefix)) for row in rows)
    return [tag.removeprefix(prefix) for tag in tags], order.factor[0].upper() + order.factor[1:]


def _curve_name(order: Order, first: Row) -> str:
    if order.is_along_criteria:
        return first.title
    own = level_tag(order.factor, "")
    others = [
        tag for tag in first.entry.question.tags if order.factor and ": " in tag and not tag.startswith(own)
    ]
    return " · ".join(filter(None, (first.criterion, *others)))
