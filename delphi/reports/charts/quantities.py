"""Charts of uncertain quantities."""

from collections.abc import Sequence
from typing import Literal

from markupsafe import Markup

from delphi.analysis.families.quantities.item_pools import Interval
from delphi.analysis.families.quantities.summary import Density, QuantityResult
from delphi.formatting import number
from delphi.i18n import _
from delphi.questions.quantity import Quantity
from delphi.reports.charts import svg
from delphi.reports.charts.rows import Range, over_axis, ranges
from delphi.reports.headline_text import POOL_NAMES, pool_rows, source

_POOL_HEIGHT = 56
_CURVES_HEIGHT = 110

_Row = tuple[str, Interval | None, str]
"""A range's label, its figures if there are any, and its colour."""


def _compared(result: QuantityResult, agreed_label: str = "") -> list[_Row]:
    """List the headline, and then what it is compared with: the typical answer and the linear pools."""
    if not ((headline := result.headline) and result.consensus):
        return []
    is_linear = headline.source == "linear" and headline.weights == "equal"
    label = (headline.source == "agreed" and agreed_label) or f"Result: {_lower(source(headline))}"
    return [
        (label, headline, svg.ACCENT),
        (POOL_NAMES["linear"], None if is_linear else result.pools["linear"], svg.MUTED),
        ("Typical answer", None if result.consensus.agreed else result.consensus, svg.MUTED),
        ("First round’s linear pool", result.first_pool, svg.MUTED),
    ]


def _lower(name: str) -> str:
    return name if name.startswith(("Cooke", "Bayesian")) else name.lower()


def _other_pools(result: QuantityResult) -> list[_Row]:
    others = (row for row in pool_rows(result) if not row.mostly_misses)
    own = result.headline and source(result.headline)
    return [(row.name, row.interval, svg.MUTED) for row in others if row.name != own]


def against_pools(question: Quantity, result: QuantityResult, agreed_label: str = "") -> Markup:
    """Draw the linear pool's curve, the headline with what it is compared with, and each expert."""
    return _chart(question, result, _compared(result, agreed_label), tinted=result.consensus)


def in_brief(question: Quantity, result: QuantityResult) -> Markup:
    """Draw only the curve and the headline's range, since text in a chart slows a long PDF."""
    return _chart(question, result, _compared(result)[:1], experts=False, figures=False)


def with_curves(question: Quantity, result: QuantityResult) -> Markup:
    """Draw each expert's curve behind the linear pool's, above the headline and what it is compared with."""
    return _chart(question, result, _compared(result), above="curves", experts=False)


def every_pool(question: Quantity, result: QuantityResult) -> Markup:
    """Draw each expert's curve behind the linear pool's, above the pools that mostly hold the truth."""
    rows = [*_compared(result)[:1], *_other_pools(result)]
    return _chart(question, result, rows, above="curves", experts=False, figures=False)


def compared_with_pools(question: Quantity, result: QuantityResult, *, every_pool: bool) -> Markup:
    """Draw the headline above the ranges that a flag is about."""
    rows = [*_compared(result)[:1], *_other_pools(result)] if every_pool else _compared(result)
    return _chart(question, result, rows, above=None, experts=False)


def feedback(question: Quantity, result: QuantityResult, own: Interval | None) -> Markup:
    """Draw an expert's own range beside the headline, and the typical answers of the panel and the groups."""
    if not (result.headline and result.consensus):
        return Markup()
    is_agreed = result.consensus.agreed
    rows: list[_Row] = [
        (_("You"), own, svg.WARM),
        (_("Agreed consensus") if is_agreed else _("All answers pooled"), result.headline, svg.ACCENT),
        (_("Panel’s typical answer"), None if is_agreed else result.consensus, svg.MUTED),
    ]
    if len(result.groups) > 1:
        rows += [(f"{svg.shortened(each.group, 20)} ({each.n})", each, svg.MUTED) for each in result.groups]
    return _chart(question, result, rows)


def proposal(question: Quantity, result: QuantityResult) -> Markup:
    """Draw a meeting's proposal against everyone's answers, in words for a lay reader."""
    is_proposed = result.consensus is not None and result.consensus.agreed
    rows: list[_Row] = [
        (_("Proposal"), result.headline if is_proposed else None, svg.ACCENT),
        (_("All answers pooled"), result.pools["linear"] if is_proposed else result.headline, svg.MUTED),
        (_("The first answers pooled"), result.first_pool, svg.MUTED),
    ]
    return _chart(question, result, rows)


def _chart(
    question: Quantity,
    result: QuantityResult,
    labelled: Sequence[_Row],
    *,
    tinted: Interval | None = None,
    above: Literal["pool", "curves"] | None = "pool",
    experts: bool = True,
    figures: bool = True,
) -> Markup:
    """Draw ranges under a curve that is tinted inside the 90% range of `tinted`, or the headline's range."""
    if result.headline is None:
        return Markup()
    lead = result.headline.range
    rows = [
        Range(label, each.range.low, each.p50, each.range.high, each.figures(lead.level), colour)
        for label, each, colour in labelled
        if each
    ]
    ends = [end for row in rows for end in (row.low, row.high)]
    ends += [result.density.low, result.density.high] if result.density and above else []
    axis = svg.Axis(min(ends), max(ends), log=question.scale == "log")
    parts, y = [], 0.0
    if result.density and above == "curves":
        parts += _curves(result.density, axis)
        y += _CURVES_HEIGHT + 4
    elif result.density and above:
        low, high = (tinted.p5, tinted.p95) if tinted else (lead.low, lead.high)
        parts += _pool_curve(result.density, low, high, axis)
        y += _POOL_HEIGHT + 4
    drawn, y = ranges(rows, axis, y, figures=figures)
    parts += drawn
    each, y = _experts(result, axis, y) if experts else ([], y)
    for flag in result.flags:
        if above and "split" in flag.evidence:
            x = axis.x(flag.evidence["split"])
            parts.append(svg.stroked(svg.segment(x, 14, x, y), svg.MUTED, 1, dashed=True))
            parts.append(svg.text(x, 10, _("Gap")))
    level = number(lead.level)
    title = _("Medians and %(level)s%% ranges in round %(round)s.", level=level, round=result.round)
    return over_axis(parts + each, axis, y, unit=question.unit, spoken=" ".join([title, *map(str, rows)]))


def _pool_curve(density: Density, low: float, high: float, axis: svg.Axis) -> list[str]:
    """Draw the pool's curve, tinted from `low` to `high`."""
    left, right, heights = axis.x(density.low), axis.x(density.high), density.heights
    step = (right - left) / len(heights)
    if step <= 0:
        return []

    def height(x: float) -> float:
        at = min(max((x - left) / step - 0.5, 0), len(heights) - 1)
        cell = min(int(at), len(heights) - 2)
        return _POOL_HEIGHT - (_POOL_HEIGHT - 4) * (
            heights[cell] + (at - cell) * (heights[cell + 1] - heights[cell])
        )

    def outline(start: float, end: float) -> list[tuple[float, float]]:
        centres = (left + (cell + 0.5) * step for cell in range(len(heights)))
        return [(x, height(x)) for x in (start, *(x for x in centres if start < x < end), end)]

    def area(start: float, end: float) -> str:
        return svg.polyline([(start, _POOL_HEIGHT), *outline(start, end), (end, _POOL_HEIGHT)]) + "z"

    return [
        svg.filled(area(left, right), svg.PALE),
        svg.filled(area(max(axis.x(low), left), min(axis.x(high), right)), svg.TINT),
        svg.stroked(svg.polyline(outline(left, right)), svg.MUTED),
    ]


def _curves(density: Density, axis: svg.Axis) -> list[str]:
    """Draw the experts' curves and the pool's on one scale.

    A peak of over four times the pool's is cut off, so that the rest can be seen.
    """
    left, step = axis.x(density.low), (axis.x(density.high) - axis.x(density.low)) / len(density.heights)
    top = min(max([100, *map(max, density.experts)]), 400)

    def line(heights: Sequence[float]) -> str:
        """Trace a curve, leaving out the tails that lie on the axis."""
        raised = [cell for cell, height in enumerate(heights) if height > 0] or [0]
        cells = range(max(raised[0] - 1, 0), min(raised[-1] + 2, len(heights)))
        return svg.polyline(
            (left + (cell + 0.5) * step, _CURVES_HEIGHT - (_CURVES_HEIGHT - 4) * min(heights[cell] / top, 1))
            for cell in cells
        )

    return [
        svg.stroked("".join(map(line, density.experts)), svg.GREY),
        svg.stroked(line([100 * height for height in density.heights]), svg.INK, 2),
    ]


def _experts(result: QuantityResult, axis: svg.Axis, y: float) -> tuple[list[str], float]:
    shown = len(result.intervals)
    some = _("%(shown)s of %(n)s experts, evenly spread", shown=shown, n=number(result.n))
    label = _("Each expert") if shown == result.n else some
    title, pitch = svg.text(0, y + 12, label, anchor="start"), 6 if shown <= 12 else 3.2
    lines = medians = ""
    y += 17
    for interval in result.intervals:
        y += pitch
        lines += svg.segment(axis.x(interval.range.low), y, axis.x(interval.range.high), y)
        medians += svg.box(axis.x(interval.p50) - 1.5, y - 1.5, 3, 3)
    return [title, svg.stroked(lines, svg.GREY, 1.2), svg.filled(medians, svg.INK)], y + 5
