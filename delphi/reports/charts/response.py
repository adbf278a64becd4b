"""The share of a panel that had finished on each day of a round, beside the round before."""

from collections.abc import Sequence
from typing import Protocol

from markupsafe import Markup

from delphi.formatting import percent
from delphi.reports.charts import svg

_TOP, _BOTTOM, _LEFT = 24, 134, 36


class Curve(Protocol):
    @property
    def round(self) -> int: ...
    @property
    def invited(self) -> int: ...
    @property
    def days(self) -> int: ...
    @property
    def finished(self) -> list[int]: ...
    @property
    def reminders(self) -> list[int]: ...


def _y(share: float) -> float:
    return _BOTTOM - (_BOTTOM - _TOP) * min(share, 1)


def over_time(curves: Sequence[Curve]) -> Markup:
    """Draw the last curve solid with its reminders, and any before it dashed."""
    latest, axis = curves[-1], svg.Axis(0, max(curve.days for curve in curves), left=_LEFT, whole=True)
    parts = axis.drawn(_TOP, _BOTTOM)
    for share in (0, 0.5, 1):
        parts.append(svg.stroked(svg.segment(_LEFT, _y(share), axis.right, _y(share)), svg.RULE))
        parts.append(svg.text(_LEFT - 5, _y(share) + 4, percent(share), anchor="end"))
    for place, curve in enumerate(curves):
        points = [(axis.x(day), _y(n / curve.invited)) for day, n in enumerate([0, *curve.finished])]
        colour, is_earlier = (svg.ACCENT, False) if curve is latest else (svg.MUTED, True)
        left = _LEFT + 100 * place
        line = svg.polyline(points) + svg.segment(left, 8, left + 20, 8)
        parts.append(svg.stroked(line, colour, 1.5 if is_earlier else 2.5, dashed=is_earlier))
        parts.append(svg.dot(*points[-1], 3.5, colour))
        parts.append(svg.text(left + 25, 12, f"Round {curve.round}", anchor="start"))
    if latest.reminders:
        key = _LEFT + 100 * len(curves)
        marks = [(key + 4, 12), *((axis.x(day), _BOTTOM) for day in latest.reminders)]
        parts.append(svg.filled("".join(f"M{x - 4:.1f} {y}h8l-4 -8z" for x, y in marks), svg.WARM))
        parts.append(svg.text(key + 13, 12, "Reminder", anchor="start"))
    parts.append(svg.text((_LEFT + axis.right) / 2, _BOTTOM + 30, "Day of the round"))
    spoken = (f"Round {c.round}: {c.finished[-1]} of {c.invited} by day {len(c.finished)}." for c in curves)
    return svg.chart(_BOTTOM + 35, f"How many had finished. {' '.join(spoken)}", parts)
