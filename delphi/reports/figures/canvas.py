"""A figure, and the shapes, legends and axes that all figures share."""

import re
import struct
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from markupsafe import Markup, escape

from delphi.formatting import numbers
from delphi.reports.charts.svg import Axis, segment, stroked
from delphi.reports.figures import palette
from delphi.reports.figures.text import LINE, SIZE, width_of, wrapped

WIDE, NARROW = 680, 350
"""The widths of a figure across a journal's page, and in one column or on a phone."""
SMALL = 9.5
DPI = 300
_DOTS_A_METRE, _PNG_HEADER = round(DPI / 0.0254), 33
_MILLIMETRES_A_UNIT = 180 / WIDE
FONTS = "Arial, Helvetica, Liberation Sans, Noto Sans, DejaVu Sans, sans-serif"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_MARKERS = (
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "m-3.5-3.5h7v7h-7z",
    "m0-4.6l4.6 8h-9.2z",
    "m0-5l5 5l-5 5l-5-5z",
    "m0 4.6l4.6-8h-9.2z",
    "m-1.6-4.5h3.2v2.9h2.9v3.2h-2.9v2.9h-3.2v-2.9h-2.9v-3.2h2.9z",
)


@dataclass(frozen=True)
class Figure:
    title: str
    note: str
    """How to read it. A journal prints the title and the note as the caption, so neither is drawn."""
    width: float
    height: float
    shapes: str

    @property
    def heading(self) -> str:
        """The title as a sentence."""
        return self.title if self.title.endswith((".", "?", "!")) else f"{self.title}."

    @property
    def caption(self) -> str:
        return f"{self.heading} {self.note}".strip()

    def noted(self, sentence: str) -> Self:
        return replace(self, note=f"{self.note} {sentence}".strip())

    def _element(self, attributes: str) -> str:
        spoken = escape(self.caption)
        return _NOT_XML.sub(
            " ",
            f'<svg {attributes} viewBox="0 0 {self.width:.0f} {self.height:.0f}" role="img"'
            f' aria-label="{spoken}" font-size="{SIZE}" font-family="{FONTS}" fill="{palette.INK}"'
            f' direction="ltr"><title>{spoken}</title>{self.shapes}</svg>',
        )

    @property
    def svg(self) -> Markup:
        """The figure for a page or a PDF. Put it in `<figure class="plot">` to give it the full width."""
        return Markup(self._element('class="chart"'))

    @property
    def millimetres(self) -> float:
        """The width at which it is meant to be printed."""
        return self.width * _MILLIMETRES_A_UNIT

    @property
    def standalone(self) -> str:
        """The figure as an SVG file."""
        size = f'width="{self.millimetres:.1f}mm" height="{self.height * _MILLIMETRES_A_UNIT:.1f}mm"'
        return self._element(f'xmlns="http://www.w3.org/2000/svg" {size}')

    def png(self) -> bytes:
        return png_of(self.standalone)


def png_of(svg: str) -> bytes:
    """Draw an SVG file, whose size is in millimetres, as a PNG file of 300 dots to the inch."""
    from resvg_py import svg_to_bytes

    drawn = svg_to_bytes(svg, background="white", dpi=DPI)
    # Journals check the stated resolution, which the renderer leaves out. Saving again with Pillow would
    # take half as long as drawing, so the chunk that states it goes in after the header.
    chunk = b"pHYs" + struct.pack(">IIB", _DOTS_A_METRE, _DOTS_A_METRE, 1)
    stated = struct.pack(">I13sI", 9, chunk, zlib.crc32(chunk))
    return drawn[:_PNG_HEADER] + stated + drawn[_PNG_HEADER:]


def text(
    x: float,
    y: float,
    words: str,
    anchor: str = "start",
    *,
    fill: str = "",
    size: float = SIZE,
    bold: bool = False,
) -> str:
    """Write one line, with `y` at its middle."""
    style = (
        f' text-anchor="{anchor}"' * (anchor != "start")
        + f' fill="{fill}"' * bool(fill)
        + f' font-size="{size}"' * (size != SIZE)
        + ' font-weight="bold"' * bold
    )
    return f'<text x="{x:.1f}" y="{y + 0.35 * size:.1f}"{style}>{escape(words)}</text>' if words else ""


def lines(
    x: float,
    y: float,
    own: Sequence[str],
    anchor: str = "start",
    *,
    fill: str = "",
    size: float = SIZE,
    bold: bool = False,
) -> str:
    """Write several lines, with `y` at the middle of them all."""
    step = LINE * size / SIZE
    first = y - step * (len(own) - 1) / 2
    return "".join(
        text(x, first + step * k, line, anchor, fill=fill, size=size, bold=bold) for k, line in enumerate(own)
    )


def rectangle(x: float, y: float, width: float, height: float, colour: str, *, edge: str = "") -> str:
    outline = f' stroke="{edge}" stroke-width=".6"' * bool(edge)
    return f'<path d="M{x:.1f} {y:.1f}h{width:.1f}v{height:.1f}h{-width:.1f}z" fill="{colour}"{outline}/>'


def marker(x: float, y: float, colour: str, shape: int = 0, *, hollow: bool = False) -> str:
    paint = f'fill="#fff" stroke="{colour}" stroke-width="1.2"' if hollow else f'fill="{colour}"'
    return f'<path d="M{x:.1f} {y:.1f}{_MARKERS[shape % len(_MARKERS)]}" {paint}/>'


def stacked(x: float, y: float, parts: Iterable[tuple[float, str]], height: float = 12) -> str:
    """Draw a bar of lengths and their colours, from `x` rightwards, with `y` at its middle."""
    shapes = []
    for length, colour in parts:
        if length:
            shapes.append(rectangle(x, y - height / 2, length, height, colour, edge=palette.WHITE))
        x += length
    return "".join(shapes)


class Key(NamedTuple):
    """An entry of a legend: a marker if it has a shape, or else a patch if it has a colour."""

    label: str
    colour: str
    shape: int | None = None
    hollow: bool = False

    def drawn(self, x: float, y: float) -> str:
        if self.shape is None:
            return rectangle(x - 5.5, y - 5, 11, 10, self.colour) if self.colour else ""
        return marker(x, y, self.colour, self.shape, hollow=self.hollow)


def legend(keys: Sequence[Key], width: float, top: float = 0) -> tuple[str, float]:
    """Lay the keys out in as many lines as they need, and return the shapes and the y at which they end."""
    shapes, x, y, tallest = [], 0.0, top + 8, 1
    for position, key in enumerate(keys):
        own, indent = wrapped(key.label, width - 16, 3, SMALL), 15 if key.colour else 1
        needed = indent + max(width_of(line, SMALL) for line in own)
        if x and (x + needed > width or (keys[position - 1].colour and not key.colour)):
            x, y, tallest = 0, y + 3 + 12 * tallest, 1
        shapes.append(key.drawn(x + 6, y))
        shapes += [text(x + indent, y + 12 * k, line, size=SMALL) for k, line in enumerate(own)]
        x, tallest = x + needed + 9, max(tallest, len(own))
    return "".join(shapes), y + 12 * tallest if keys else top


Ticks = Sequence[tuple[float, str]]
"""Positions along an axis, each with its label."""


def ticks_of(axis: Axis, *, percent: bool = False) -> Ticks:
    """Choose round values whose labels do not run into each other."""
    values = [each for each in axis.ticks() if not (percent and each > 1)] or [axis.low, axis.high]
    labels = numbers(*(round(100 * each, 9) if percent else each for each in values))
    room = abs(axis.right - axis.left) / max(len(values) - 1, 1)
    every = int(max(width_of(each, SMALL) + 5 for each in labels) // room) + 1
    return list(zip(map(axis.x, values), labels, strict=True))[::every]


def grid(ticks: Ticks, top: float, bottom: float) -> str:
    return stroked("".join(segment(x, top, x, bottom) for x, _ in ticks), palette.GRID, 0.6)


def bottom_axis(ticks: Ticks, left: float, right: float, y: float) -> str:
    marks = segment(left, y, right, y) + "".join(segment(x, y, x, y + 3) for x, _ in ticks)
    labels = (text(x, y + 11, label, "middle", size=SMALL) for x, label in ticks)
    return stroked(marks, palette.INK, 0.7) + "".join(labels)


def padded_axis(values: Iterable[float], left: float, right: float, *, log: bool = False) -> Axis:
    """Return an axis that holds the values with a little to spare."""
    own = list(values)
    low, high = min(own), max(own)
    if log and low > 0:
        spare = (high / low) ** 0.05 if high > low else 1.5
        return Axis(low / spare, high * spare, True, left, right)
    spare = 0.05 * (high - low) or 0.1 * abs(high) or 1
    return Axis(low - spare if low else 0, high + spare, False, left, right)
