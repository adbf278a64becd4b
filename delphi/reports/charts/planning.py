"""The chart of a panel's plan: how often an item gets in, by its support among all such experts."""

from markupsafe import Markup

from delphi.analysis.planning.panel_plan import PanelPlan
from delphi.formatting import percent
from delphi.reports.charts import svg

_TOP, _BOTTOM, _LEFT = 36, 166, 38


def chance_of_in(plan: PanelPlan) -> Markup:
    """Draw this panel's curve beside the step that a panel of all such experts would give."""
    points = sorted((100 * each.in_favour, each.chances["in"]) for each in plan.verdicts)
    points = [point for point in points if point[0] >= 30]
    if not points:
        return Markup()
    axis = svg.Axis(30, 100, left=_LEFT, right=svg.WIDTH - 18)

    def y(chance: float) -> float:
        return _BOTTOM - chance * (_BOTTOM - _TOP)

    levels = (0, 0.25, 0.5, 0.75, 1)
    parts = [
        svg.text(0, 11, "Chance that the item is in", anchor="start", fill=svg.INK, bold=True),
        svg.text(0, 25, "● This panel", anchor="start", fill=svg.ACCENT),
        svg.stroked("".join(svg.segment(axis.left, y(p), axis.right, y(p)) for p in levels), svg.PALE),
        *(svg.text(_LEFT - 5, y(p) + 4, percent(p), anchor="end") for p in levels),
        *(svg.label(axis.x(tick), _BOTTOM + 15, f"{tick}%") for tick in range(30, 101, 10)),
        svg.text((axis.left + axis.right) / 2, _BOTTOM + 31, "In favour, among all such experts"),
    ]
    if plan.threshold is not None:
        step = axis.x(plan.threshold)
        corners = [(axis.left, y(0)), (step, y(0)), (step, y(1)), (axis.right, y(1))]
        parts.append(svg.stroked(svg.polyline(corners), svg.MUTED, 1.2, dashed=True))
        parts.append(svg.text(90, 25, "- - If all were asked", anchor="start"))
    parts.append(svg.stroked(svg.polyline((axis.x(x), y(p)) for x, p in points), svg.ACCENT, 2))
    parts += [svg.dot(axis.x(x), y(p), 3.2, svg.ACCENT) for x, p in points]
    return svg.chart(_BOTTOM + 36, "The chance that an item is in, by its support, as in the table.", parts)
