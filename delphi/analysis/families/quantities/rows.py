"""Reads and checks the rows and per-item columns that describe quantities in the judgments table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field

from delphi.analysis.base.cells import Cells
from delphi.analysis.families.quantities.beliefs import natural_limits, without_tiny
from delphi.errors import Refused
from delphi.formatting import plain
from delphi.protocol.validation import checked
from delphi.questions.quantiles import Quantiles
from delphi.questions.quantity import Quantity
from delphi.stats import SMALLEST, Bools, Floats, Ints

MOST_POINTS = 200


def quantity_settings(item: str, facts: Mapping[str, Any]) -> dict[str, Any]:
    """Return a quantity's settings from its per-item columns, for a table that has no study file."""
    if facts.get("outcome", 0) not in (0, 1):
        raise Refused("outcome must be 1 if the event happened, or 0 if it did not.")
    columns = ("min", "max", "scale", "unit", "truth", "event", "outcome")
    return {"id": item, "text": facts.get("item_text", item), **{c: facts[c] for c in columns if c in facts}}


class TableQuantity(Quantiles):
    """A quantity that is known only from a table."""

    level: float = Field(default=90, exclude=True)

    @property
    def range_level(self) -> float:
        return self.level


def infer_quantity(item: str, facts: Mapping[str, Any]) -> TableQuantity:
    """Make a table's quantity. If its intervals share one confidence, results are shown at that level."""
    levels = [*facts.get("confidences", ())]
    shared = {"level": levels[0]} if len(levels) == 1 and 50 <= levels[0] < 100 else {}
    return checked(TableQuantity, quantity_settings(item, facts) | shared)


def _plain_points(cells: Cells) -> Floats:
    """Return every row's probability and value, or NaN unless the row is a point that needs no attention."""
    p, x = points = np.array([cells.numbers("probability"), cells.numbers("value")])
    is_usable = np.isfinite(x) & ((np.abs(x) >= SMALLEST) | (x == 0))
    return np.where((p >= 0) & (p <= 1) & is_usable & ~np.isinf(cells.numbers("best")), points, np.nan)


def _as_written(question: Quantity, cells: Cells, rows: Ints, judge: Ints) -> Floats | None:
    """Read the usual item, on which all have as many sound points, in order. Return None for any other."""
    experts = int(judge[-1]) + 1
    size = len(rows) // experts
    if size * experts != len(rows) or not 1 < size <= MOST_POINTS:
        return None
    if experts > 1 and (judge != np.arange(experts).repeat(size)).any():
        return None
    points = cells.once(_plain_points).take(rows, 1).reshape(2, experts, size)
    (lower, upper), x, rises = natural_limits(question), points[1], points[..., 1:] >= points[..., :-1]
    if np.count_nonzero(rises) < rises.size or np.count_nonzero((x < lower) | (x > upper)):
        return None
    return points.swapaxes(0, 1).copy()


def gather_beliefs(question: Quantity, cells: Cells, rows: Ints, judge: Ints) -> tuple[Floats, Bools]:
    """Read rows into the array that `beliefs` describes, and mark who was able to answer.

    `judge` gives, for each row, the index of the response that it belongs to.
    """
    if (beliefs := _as_written(question, cells, rows, judge)) is not None:
        return beliefs, np.ones(len(beliefs), dtype=bool)
    unable = np.isinf(cells.numbers("value")[rows]) | np.isinf(cells.numbers("best")[rows])
    interval = ~unable & np.isnan(cells.numbers("probability")[rows])
    able, source = np.ones(judge[-1] + 1, dtype=bool), np.arange(len(rows))
    if np.count_nonzero(unable | interval):
        point, alone = ~unable & ~interval, np.bincount(judge)[judge] == 1
        cause = "{expert} has more than one judgment of “{item}” in this round."
        cells.require(rows, alone | ~interval, "expert", cause)
        able[judge[unable]] = False
        cells.require(rows, able[judge] | unable, "expert", cause)
        forms = ((_points, rows[point]), (_intervals, rows[interval]))
        p, x = np.hstack(
            [read(question, cells, own) if len(own) else np.empty((2, 0)) for read, own in forms]
        )
        source = np.concatenate([source[point], source[interval].repeat(3)])
    else:
        p, x = _points(question, cells, rows)
    owner = judge[source]
    if np.count_nonzero((owner[1:] <= owner[:-1]) & ((owner[1:] < owner[:-1]) | (p[1:] <= p[:-1]))):
        order = np.lexsort((x, p, owner))  # Sort only when needed, since most tables are in order.
        p, x, source, owner = p[order], x[order], source[order], owner[order]
    falls = (owner[1:] == owner[:-1]) & (x[1:] < x[:-1])
    cause = "{expert} gives “{item}” a lower value ({cell}) at a higher probability. Values must rise."
    cells.require(rows[source[1:]], ~falls, "value", cause)

    place = np.arange(len(owner)) - owner.searchsorted(owner)
    cause = f"{{expert}} gives more than {MOST_POINTS} points for “{{item}}”."
    cells.require(rows[source], place < MOST_POINTS, "value", cause)
    beliefs = np.full((len(able), 2, place.max(initial=0) + 1), np.nan)
    beliefs[owner, 0, place], beliefs[owner, 1, place] = p, x
    return beliefs, able


def _points(question: Quantity, cells: Cells, rows: Ints) -> Floats:
    p = cells.numbers("probability")[rows]
    cause = "{cell} is not between 0 and 1. Write 5% as 0.05."
    cells.require(rows, (p >= 0) & (p <= 1), "probability", cause)
    return np.array([p, checked_values(question, cells, rows, "value")])


def _intervals(question: Quantity, cells: Cells, rows: Ints) -> Floats:
    """Read intervals as three points of a CDF: `best` is the median, and the ends leave equal tails."""
    lower, best, upper = (
        checked_values(question, cells, rows, column) for column in ("lower", "best", "upper")
    )
    cause = "{expert}’s best estimate of “{item}”, {cell}, is not between their lower and upper values."
    cells.require(rows, (lower <= best) & (best <= upper), "best", cause)
    confidence = np.nan_to_num(cells.numbers("confidence")[rows], nan=90)
    cause = "{cell} is not a percentage above 1 and up to 100. Write 90 for 90%."
    cells.require(rows, (confidence > 1) & (confidence <= 100), "confidence", cause)
    p = np.round(0.5 + np.outer(confidence / 200, [-1, 0, 1]), 12)
    return np.array([p.ravel(), np.column_stack([lower, best, upper]).ravel()])


def checked_values(question: Quantity, cells: Cells, rows: Ints, column: str) -> Floats:
    """Return a column's values, refusing any that is missing or outside the quantity's limits."""
    values = cells.numbers(column)[rows]
    cells.require(rows, ~np.isnan(values), column, "this part of {expert}’s judgment of “{item}” is missing.")
    whose = "{expert}’s {cell} for “{item}”"
    if question.min is not None:
        cells.require(
            rows, values >= question.min, column, f"{whose} is below its min, {plain(question.min)}."
        )
    if question.max is not None:
        cells.require(
            rows, values <= question.max, column, f"{whose} is above its max, {plain(question.max)}."
        )
    if question.scale == "log":
        cells.require(rows, values >= 0, column, f"{whose} must be above 0 on a log scale.")
    return without_tiny(values, question)
