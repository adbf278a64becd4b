"""The small pictures of the panel's summary. Their words are in the page around them, where they can wrap."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup, escape

from delphi.analysis.families.quantities.item_pools import Interval
from delphi.analysis.families.ratings import RatingFigures
from delphi.formatting import from_to, listed, number
from delphi.i18n import _
from delphi.questions.quantity import Quantity
from delphi.questions.rating import Rating
from delphi.questions.scales import BANDS, Scale
from delphi.questions.single_value import Event
from delphi.reports.charts import ratings, rows, svg
from delphi.reports.figures import canvas, palette

_WIDTH, _HEIGHT = 120, 12
_OVERVIEW_WIDTH, _OVERVIEW_HEIGHT = 340, 18


def _picture(width: int, height: int, spoken: str, shapes: str) -> Markup:
    return Markup(
        f'<svg class="chart" viewBox="0 0 {width} {height}" role="img" font-family="sans-serif">'
        f"<title>{escape(spoken)}</title>{shapes}</svg>"
    )


def _left_share(figures: RatingFigures, scale: Scale) -> float:
    shares = ratings.band_shares(figures, scale)
    return shares["low"] + shares["middle"] / 2


def diverging_extent(rated: Sequence[tuple[RatingFigures, Scale]]) -> tuple[float, float]:
    """Return how far any of these ratings' bars reaches to the left and to the right of the centre."""
    lefts = [_left_share(*each) for each in rated] or [0.5]
    return max(lefts), 1 - min(lefts)


def diverging_bar(figures: RatingFigures, scale: Scale, extent: tuple[float, float]) -> Markup:
    """Draw the low ratings to the left of a centre line and the high ones to its right."""
    shares, unit = ratings.band_shares(figures, scale), (_WIDTH - 2) / sum(extent)
    centre = 1 + unit * extent[0]
    parts = zip((unit * shares[band] for band in BANDS), palette.band_colours(scale), strict=True)
    bar = canvas.stacked(centre - unit * _left_share(figures, scale), _HEIGHT / 2, parts, _HEIGHT - 3)
    line = svg.stroked(svg.segment(centre, 0, centre, _HEIGHT), palette.MUTED, 0.6)
    spoken = listed([ratings.rated(shares[band], scale.span(band)) for band in BANDS if scale.bands[band]])
    return _picture(_WIDTH, _HEIGHT, spoken, line + bar)


def share_bar(share: float, spoken: str) -> Markup:
    parts = (_WIDTH * share, palette.BLUE), (_WIDTH * (1 - share), palette.GREY)
    return _picture(_WIDTH, _HEIGHT, spoken, canvas.stacked(0, _HEIGHT / 2, parts, _HEIGHT - 3))


def swatch(colour: str) -> Markup:
    shape = canvas.rectangle(0, 0, 10, 10, colour)
    return Markup(f'<svg class="swatch" viewBox="0 0 10 10" aria-hidden="true">{shape}</svg>')


def scale_key(question: Rating) -> list[tuple[Markup, str]]:
    """Pair each band's colour with its ratings, and with what the questionnaire called them."""
    scale, keys = question.scale, []
    is_worded = question.anchors != Rating.model_fields["anchors"].default
    named = dict(zip((scale.min, scale.max), question.anchors, strict=True)) if is_worded else {}
    named |= {point: scale.label(point) for point in scale.points if scale.label(point)}
    for band, colour in zip(BANDS, palette.band_colours(scale), strict=True):
        words = list(dict.fromkeys(named[point] for point in scale.bands[band] if point in named))
        meaning = from_to(words[0], words[-1]) if words[2:] else listed(words, "or")
        if scale.bands[band]:
            keys.append((swatch(colour), scale.span(band) + f" ({meaning})" * bool(meaning)))
    return keys


def outcome_bar(counts: Mapping[str, tuple[int, str]], most: int) -> Markup:
    """Draw how many items had each outcome. `counts` has a count and a colour by the outcome's words."""
    unit, x, middle, shapes = _OVERVIEW_WIDTH / most, 0.0, _OVERVIEW_HEIGHT / 2, []
    for count, colour in counts.values():
        shapes.append(canvas.stacked(x, middle, [(unit * count, colour)], _OVERVIEW_HEIGHT))
        if unit * count > 8 * len(words := number(count)):
            fill = palette.text_on(colour)
            shapes.append(canvas.text(x + unit * count / 2, middle, words, "middle", fill=fill, size=12))
        x += unit * count
    spoken = listed([f"{words}: {number(count)}" for words, (count, _colour) in counts.items()])
    return _picture(_OVERVIEW_WIDTH, _OVERVIEW_HEIGHT, spoken, "".join(shapes))


def range_line(question: Quantity, panel: Interval, own: Interval | float | None) -> Markup:
    """Draw the panel's middle value and range over an axis, with the reader's own answer."""
    factor = 100 / question.limits[1] if isinstance(question, Event) else 1

    def row(label: str, given: Interval | float, colour: str) -> rows.Range:
        values = (
            (given.range.low, given.p50, given.range.high) if isinstance(given, Interval) else [given] * 3
        )
        low, middle, high = (factor * value for value in values)
        return rows.Range(label, low, middle, high, number(middle), colour)

    shown = [row(_("Panel"), panel, palette.BLUE)]
    shown += [] if own is None else [row(_("You"), own, svg.WARM)]
    low, high = min(each.low for each in shown), max(each.high for each in shown)
    if question.scale == "log" and low > 0:
        axis = svg.Axis(low / 1.2, high * 1.2, log=True)
    else:
        margin, (least, most) = (high - low) / 10, question.limits
        axis = svg.Axis(max(low - margin, factor * least), min(high + margin, factor * most))
    parts, bottom = rows.ranges(shown, axis, 0, figures=False)
    return rows.over_axis(parts, axis, bottom, unit="", spoken=" ".join(map(str, shown)))
