"""The figures' colours. Blue is for and orange against, which colour-blind readers can tell apart.

Neighbours also differ in lightness, so that a figure can be read in grey.
"""

from collections.abc import Sequence
from functools import lru_cache

from delphi.protocol.conditions.parts import Verdict
from delphi.protocol.rules.outcomes import Outcome
from delphi.questions.scales import Scale

INK, MUTED, GRID, STRIPE, WHITE = "#1b2733", "#55626e", "#d9dee3", "#f6f8f9", "#ffffff"
BLUE, ORANGE, GREY = "#0b4f6c", "#d9731a", "#cdd2d7"
MUTED_BAR = "#a3adb6"
"""A grey that shows in a thin bar."""

_FOR = ("#66abca", "#2a7fa4", BLUE)
_AGAINST = ("#eda257", "#d9731a", "#a8480a")
_NEITHER = ("#dde1e4", "#bfc5cb")
"""Each ramp runs from the weakest answer to the strongest."""
_PALEST_ORANGE = "#f7c896"
_SEQUENTIAL = ("#e9f3f8", "#a9d3e1", "#4b9bbd", BLUE)

CATEGORIES = (BLUE, GREY, ORANGE, "#a9d3e1", "#2a7fa4", _PALEST_ORANGE)
"""For things without an order, such as options or lines. They are dark and light by turns."""
LINES = (BLUE, ORANGE, "#4b9bbd", INK, "#a8480a", "#7d8791")
"""These are dark enough for a thin line. Each goes with its own marker."""
VERDICTS: dict[Verdict, str] = {"in": BLUE, "none": GREY, "out": ORANGE}
MOST_SHADED_POINTS = 11
"""A longer scale has one colour for each band."""


def _channels(colour: str) -> list[int]:
    return [int(colour[k : k + 2], 16) for k in (1, 3, 5)]


def _along(ramp: Sequence[str], position: float) -> str:
    """Return the colour at a position from 0 to 1."""
    at = min(max(position, 0), 1) * (len(ramp) - 1)
    step = min(int(at), len(ramp) - 2)
    pairs = zip(_channels(ramp[step]), _channels(ramp[step + 1]), strict=True)
    return "#" + "".join(f"{round(a + (b - a) * (at - step)):02x}" for a, b in pairs)


def _shades(ramp: Sequence[str], n: int, alone: str) -> list[str]:
    return [alone] if n == 1 else [_along(ramp, k / (n - 1)) for k in range(n)]


def sequential(position: float) -> str:
    return _along(_SEQUENTIAL, position)


def luminance(colour: str) -> float:
    """Return the relative luminance, as WCAG defines it."""
    linear = [c / 3294.6 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in _channels(colour)]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def text_on(colour: str) -> str:
    return WHITE if luminance(colour) < 0.19 else "#000000"


def band_colours(scale: Scale) -> list[str]:
    """Return the colours of the low, middle and high bands. The one in favour is blue."""
    return {"high": [ORANGE, GREY, BLUE], "low": [BLUE, GREY, ORANGE], "middle": [ORANGE, BLUE, _AGAINST[0]]}[
        scale.favoured
    ]


@lru_cache(maxsize=200)
def point_colours(scale: Scale) -> tuple[str, ...]:
    """Return a colour for each point of a scale, darker towards its ends."""
    sizes, plain = [len(points) for points in scale.bands.values()], band_colours(scale)
    if len(scale.points) > MOST_SHADED_POINTS or scale.favoured == "middle":
        return tuple(colour for colour, size in zip(plain, sizes, strict=True) for _ in range(size))
    # Without a grey between them, the palest orange must be paler than the blue beside it.
    against = _AGAINST if sizes[1] else (_PALEST_ORANGE, *_AGAINST[1:])
    low, high = (_FOR, against) if scale.favoured == "low" else (against, _FOR)
    return (
        *reversed(_shades(low, sizes[0], plain[0])),
        *_shades(_NEITHER, sizes[1], GREY),
        *_shades(high, sizes[2], plain[2]),
    )


def outcome_colours(outcomes: Sequence[Outcome]) -> dict[Outcome, str]:
    """Colour outcomes by their verdicts. Of several with one verdict, the first is darkest."""
    found: dict[Outcome, str] = {}
    ramps: dict[Verdict, Sequence[str]] = {"in": _FOR, "none": ("#dde1e4", "#a3abb3"), "out": _AGAINST}
    for verdict, ramp in ramps.items():
        own = [each for each in outcomes if each.verdict == verdict]
        found |= dict(zip(own, reversed(_shades(ramp, len(own), VERDICTS[verdict])), strict=True))
    return found
