"""The chart of judgments that are one number each."""

from collections.abc import Sequence

from markupsafe import Markup

from delphi.analysis.families.quantities.estimates import EstimateResult
from delphi.formatting import from_to
from delphi.i18n import _
from delphi.questions.single_value import Estimate, Event
from delphi.reports.charts import rows, svg

_HISTOGRAM_HEIGHT = 56
_NARROWEST_BAR = 12


def _joined(counts: Sequence[int], room: float) -> list[int]:
    """Join neighbouring cells until each bar is wide enough for its count."""
    cells = len(counts)
    fitting = (k for k in range(1, cells) if cells % k == 0 and room * k / cells >= _NARROWEST_BAR)
    size = next(fitting, cells)
    return [sum(counts[start : start + size]) for start in range(0, cells, size)]


def spread(question: Estimate, result: EstimateResult, own: float | None = None) -> Markup:
    """Draw how many gave each value, above the headline and the middle half of the panel and each group."""
    headline, bars = result.headline, result.histogram
    if not (headline and bars) or result.median is None or result.q1 is None or result.q3 is None:
        return Markup()
    factor = 100 / question.limits[1] if isinstance(question, Event) else 1

    def row(label: str, low: float, middle: float, high: float, colour: str = svg.MUTED) -> rows.Range:
        half = f" ({from_to(question.bare(low), question.bare(high))})" if low < high else ""
        return rows.Range(
            label, factor * low, factor * middle, factor * high, question.bare(middle) + half, colour
        )

    shown = [] if own is None else [row(_("You"), own, own, own, svg.WARM)]
    if headline.source == "agreed":
        label = _("Agreed, round %(n)s’s range", n=headline.range_round)
    else:
        label = _("Panel, round %(n)s’s range", n=headline.range_round)
    shown.append(row(label, headline.p5, headline.p50, headline.p95, svg.ACCENT))
    shown.append(row(_("Panel, middle half"), result.q1, result.median, result.q3))
    if len(result.groups) > 1:
        shown += [row(f"{svg.shortened(g.group, 20)} ({g.n})", g.q1, g.median, g.q3) for g in result.groups]

    ends = [factor * bars.low, factor * bars.high, *(end for each in shown for end in (each.low, each.high))]
    axis = svg.Axis(min(ends), max(ends), log=question.scale == "log")
    left, right = axis.x(factor * bars.low), axis.x(factor * bars.high)
    counts = _joined(bars.counts, right - left)
    width = (right - left) / len(counts)
    path, parts = "", []
    for cell, count in enumerate(counts):
        if count:
            x, height = left + (cell + 0.5) * width, (_HISTOGRAM_HEIGHT - 14) * count / max(counts)
            path += svg.box(x - (thick := max(width - 2, 4)) / 2, _HISTOGRAM_HEIGHT - height, thick, height)
            parts.append(svg.text(x, _HISTOGRAM_HEIGHT - height - 3, count))
    parts.append(svg.filled(path, svg.TINT))

    ranges, bottom = rows.ranges(shown, axis, _HISTOGRAM_HEIGHT + 4)
    unit = _("chance in percent") if isinstance(question, Event) else question.unit
    spoken = " ".join([_("Medians and ranges in round %(round)s.", round=result.round), *map(str, shown)])
    return rows.over_axis(parts + ranges, axis, bottom, unit=unit, spoken=spoken)
