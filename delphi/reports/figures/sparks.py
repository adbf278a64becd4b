"""A row's distribution at the size of a word."""

from collections.abc import Sequence

from markupsafe import Markup, escape

from delphi.analysis.families.quantities.summary import QuantityResult
from delphi.reports.figures import palette
from delphi.reports.results.table import Row

_WIDTH, _HEIGHT = 72, 22
_BASE = f'<path d="M0 {_HEIGHT - 0.5}h{_WIDTH}" stroke="{palette.GREY}"/>'


def _columns(heights: Sequence[float], colours: Sequence[str]) -> str:
    step, most, paths = _WIDTH / len(heights), max(heights) or 1, dict[str, str]()
    for position, (height, colour) in enumerate(zip(heights, colours, strict=True)):
        if height:
            line = (
                f"M{step * (position + 0.5):.1f} {_HEIGHT - 1}v-{max((_HEIGHT - 1) * height / most, 1):.1f}"
            )
            paths[colour] = paths.get(colour, "") + line
    thickness = min(step - 1, 12) if step > 4 else step
    bars = (f'<path d="{path}" stroke="{colour}"/>' for colour, path in paths.items())
    return f'{_BASE}<g stroke-width="{thickness:.1f}">{"".join(bars)}</g>'


def _bar(counts: Sequence[float], colours: Sequence[str]) -> str:
    x, shapes = 0.0, []
    for count, colour in zip(counts, colours, strict=False):
        if length := _WIDTH * count / sum(counts):
            shapes.append(
                f'<path d="M{x:.1f} {_HEIGHT / 2}h{length:.1f}" stroke="{colour}" stroke-width="11"/>'
            )
        x += length
    return "".join(shapes)


def _drawn(row: Row, is_whole_panel: bool) -> tuple[str, str]:
    """Return the shapes and their meaning in words."""
    measure, counts, result = row.measure, row.last.counts, row.last.result
    if (scale := measure.scale) and any(counts):
        bands = zip(scale.bands.values(), palette.band_colours(scale), strict=True)
        colours = [
            palette.MUTED_BAR if colour == palette.GREY else colour for own, colour in bands for _ in own
        ]
        spoken = ", ".join(f"{n} rated {point}" for point, n in zip(scale.points, counts, strict=True) if n)
        return _columns(counts, colours), spoken
    if measure.kind == "option" and any(counts):
        return _bar(counts, (palette.BLUE, palette.GREY)), f"{counts[0]} of {row.last.n} chose it"
    if measure.kind == "choice" and any(counts):
        spoken = ", ".join(f"{option}: {n}" for option, n in zip(measure.options, counts, strict=True) if n)
        if len(counts) > len(palette.CATEGORIES):
            return _columns(counts, [palette.BLUE] * len(counts)), spoken
        return _bar(
            counts, (palette.BLUE, palette.ORANGE) if measure.is_yes_no else palette.CATEGORIES
        ), spoken
    if measure.kind == "rank" and row.last.mean:
        x = 4 + (_WIDTH - 8) * (row.last.mean - 1) / max(len(measure.options) - 1, 1)
        line = f'<path d="M0 {_HEIGHT / 2}h{_WIDTH}" stroke="{palette.MUTED_BAR}"/>'
        dot = f'<circle cx="{x:.1f}" cy="{_HEIGHT / 2}" r="4" fill="{palette.BLUE}"/>'
        return line + dot, f"Mean rank {row.written(row.last)}, from 1 to {len(measure.options)}"
    if isinstance(result, QuantityResult) and result.density and is_whole_panel:
        heights = result.density.heights
        step, most = _WIDTH / len(heights), max(heights) or 1
        points = "".join(
            f"L{step * (k + 0.5):.1f} {(_HEIGHT - 1) * (1 - h / most):.0f}" for k, h in enumerate(heights)
        )
        return (
            f'{_BASE}<path d="M0 {_HEIGHT - 1}{points}V{_HEIGHT - 1}z" fill="{palette.BLUE}"/>',
            "The pooled answers",
        )
    if measure.kind == "estimate" and any(counts):
        return _columns(counts, [palette.BLUE] * len(counts)), "The answers, from the lowest to the highest"
    return "", ""


def spark(row: Row, *, is_whole_panel: bool = True) -> Markup:
    """Draw the answers that stand, or nothing if the row has none to draw."""
    shapes, spoken = _drawn(row, is_whole_panel)
    element = (
        f'<svg width="{_WIDTH}" height="{_HEIGHT}" role="img"><title>{escape(spoken)}</title>{shapes}</svg>'
    )
    return Markup(element if shapes else "")
