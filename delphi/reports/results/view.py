"""Searching, filtering and sorting a table of results."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any
from unicodedata import combining, normalize

from delphi.protocol.rounds.decisions import STATUS_LABELS
from delphi.protocol.rules.outcomes import Outcome
from delphi.reports.results.stats import Stats
from delphi.reports.results.table import ResultsTable, Row, outcomes_in_order

ANY_FLAG = "any"
SORTS = {
    "item": "Item number",
    "wording": "Wording",
    "domain": "Domain",
    "outcome": "Outcome",
    "rank": "Rank",
    "result": "Latest result",
    "median": "Median",
    "change": "Change since the round before",
    "n": "Number of answers",
    "replication": "Chance that another panel agrees",
    "flags": "Number of flags",
}
"""What rows can be sorted by, besides `round-1` and so on. A minus before the name reverses the order."""
SORT_PATTERN = rf"^(-?({'|'.join(SORTS)}|round-[0-9]{{1,4}}))?$"


@dataclass(frozen=True)
class View:
    """Which rows are shown, and in what order. An empty field leaves everything in."""

    search: str = ""
    domain: str = ""
    criterion: str = ""
    """A criterion's id."""
    outcome: str = ""
    overall: str = ""
    """The outcome of the whole item, across its criteria."""
    decision: str = ""
    """The status that the committee gave."""
    flag: str = ""
    """A flag's code, or `ANY_FLAG`."""
    sort: str = ""

    @property
    def filters(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value and name != "sort"}


def _folded(text: str) -> str:
    """Drop case and accents, so that a search finds a word however it is typed."""
    if not text.isascii():
        text = "".join(letter for letter in normalize("NFKD", text) if not combining(letter))
    return text.casefold().replace("’", "'")


def _outcomes(rows: Sequence[Row], found: Iterable[Outcome | None]) -> dict[str, str]:
    order = outcomes_in_order(rows, [each for each in dict.fromkeys(found) if each])
    return {each.label: each.label for each in order}


def _change(row: Row) -> float | None:
    values = [value for each in row.comparable if (value := row.value(each)) is not None]
    return values[-1] - values[-2] if values[1:] else None


def _on_its_scale(row: Row, value: float | None) -> tuple[Any, ...] | None:
    """Make a sort key that never compares a share with a rating, or one unit with another."""
    measure = row.measure
    return (
        None if value is None else (measure.statistic, measure.unit, measure.owner, measure.ends or (), value)
    )


def _result(row: Row, stats: Stats | None) -> tuple[Any, ...] | None:
    key = _on_its_scale(row, row.value(stats)) if stats else None
    return (*key, stats.mean or 0) if key and stats else None


class Explorer:
    """Answers views of one table. It keeps what they share, so it is cached with the table."""

    def __init__(self, table: ResultsTable) -> None:
        self.table = table
        self._orders: dict[str, Sequence[int]] = {"": range(len(table.rows))}

    @cached_property
    def choices(self) -> dict[str, dict[str, str]]:
        """For each filter, the values that some row has, with their labels."""
        table, rows = self.table, self.table.rows
        flags = {flag.code: flag.title for row in rows for flag in row.flags}
        criteria, statuses = (
            {row.measure.criterion for row in rows},
            {d.status for d in table.decisions.values()},
        )
        return {
            "domain": {name: name for name in table.domains},
            "criterion": {each.id: each.name for each in table.plan.criteria if each.id in criteria},
            "outcome": _outcomes(rows, (row.outcome for row in rows)),
            "overall": _outcomes(rows, (row.item_outcome for row in rows)),
            "decision": {status: label for status, label in STATUS_LABELS.items() if status in statuses},
            "flag": {ANY_FLAG: "Any flag", **dict(sorted(flags.items()))} if flags else {},
        }

    @cached_property
    def sorts(self) -> dict[str, str]:
        """The orders that mean something for this table."""
        rounds = {f"round-{n}": f"Result in round {n}" for n in self.table.rounds if self.table.rounds[1:]}
        return {
            name: label
            for name, label in (SORTS | rounds).items()
            if name == "item" or any(each is not None for each in map(self._key(name), self.table.rows))
        }

    @cached_property
    def _searched(self) -> list[str]:
        return [
            _folded(" ".join((row.full_title, row.domain, row.item, *row.entry.question.tags)))
            for row in self.table.rows
        ]

    def _key(self, name: str) -> Callable[[Row], Any]:
        """Return the function that gives a row's sort key, or None for a row that goes last."""
        if name.startswith("round-"):
            round = int(name.removeprefix("round-"))
            return lambda row: _result(row, row.rounds.get(round))
        places = {label: k for k, label in enumerate(self.choices["outcome"])}
        domains = {domain: k for k, domain in enumerate(self.table.domains)}
        keys: dict[str, Callable[[Row], Any]] = {
            "item": lambda row: row.entry.number,
            "wording": lambda row: _folded(row.option or row.text),
            "domain": lambda row: domains.get(row.domain),
            "outcome": lambda row: places[row.outcome.label] if row.outcome else None,
            "rank": lambda row: row.priorities[0].rank if row.priorities else row.last.place,
            "result": lambda row: _result(row, row.last),
            "median": lambda row: _on_its_scale(row, row.last.median),
            "change": lambda row: _on_its_scale(row, _change(row)),
            "n": lambda row: row.last.n,
            "replication": lambda row: row.replication,
            "flags": lambda row: len(row.flags) or None,
        }
        return keys[name]

    def _order(self, sort: str) -> Sequence[int]:
        name = sort.removeprefix("-")
        if not re.fullmatch(SORT_PATTERN, sort) or not (
            name in SORTS or int(name[6:] or 0) in self.table.rounds
        ):
            sort = ""
        if sort not in self._orders:
            keys = list(map(self._key(name), self.table.rows))
            ranked = sorted(
                (k for k, key in enumerate(keys) if key is not None),
                key=keys.__getitem__,
                reverse=sort != name,
            )
            self._orders[sort] = [*ranked, *(k for k, key in enumerate(keys) if key is None)]
        return self._orders[sort]

    def rows(self, view: View) -> list[Row]:
        """Return the rows that pass every filter, in the view's order."""
        order, decisions = self._order(view.sort), self.table.decisions
        for word in set(_folded(view.search).split()):
            texts = self._searched
            order = [k for k in order if word in texts[k]]
        rows = [self.table.rows[k] for k in order]
        tests: dict[str, Callable[[Row, str], object]] = {
            "domain": lambda row, value: row.domain == value,
            "criterion": lambda row, value: row.measure.criterion == value,
            "outcome": lambda row, value: row.outcome and row.outcome.label == value,
            "overall": lambda row, value: row.item_outcome and row.item_outcome.label == value,
            "decision": lambda row, value: row.item in decisions and decisions[row.item].status == value,
            "flag": lambda row, value: row.flags and value in (ANY_FLAG, *(flag.code for flag in row.flags)),
        }
        for name, value in view.filters.items():
            rows = [row for row in rows if tests[name](row, value)] if name in tests else rows
        return rows
