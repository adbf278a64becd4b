"""Charts of ratings."""

from collections.abc import Mapping, Sequence
from functools import cache

from markupsafe import Markup, escape

from delphi.analysis.base.results import ItemResult
from delphi.analysis.families.ratings import GroupRatings, RatingFigures, RatingResult
from delphi.formatting import listed, percent
from delphi.i18n import _, ngettext
from delphi.questions.scales import BANDS, Band, Scale
from delphi.reports.charts import svg

COLOURS: dict[Band, str] = {"low": svg.WARM, "middle": svg.GREY, "high": svg.ACCENT}
_BASE, _TALLEST = 76, 60
_STRIP_BASE, _STRIP_TALLEST, _SMALL_WIDTH = 34, 21, 40


@cache
def _axis(points: range, marked: frozenset[int] = frozenset()) -> str:
    """Draw a scale's axis, with a number at each point or at those `marked`."""
    step, every = svg.WIDTH / len(points), next(k for k in (1, 2, 5, 10) if len(points) <= 12 * k)
    ticks = [
        (min(max((position + 0.5) * step, 4), svg.WIDTH - 10), _BASE + 15, point)
        for position, point in enumerate(points)
    ]
    line = svg.stroked(svg.segment(0, _BASE, svg.WIDTH, _BASE), svg.RULE)
    shown = [tick for tick in ticks if tick[2] in marked] if marked else ticks[::every]
    return line + svg.figures(shown, fill=svg.INK, bold=True)


def _counts_in_words(result: RatingResult) -> str:
    counts = ", ".join(
        ngettext("%(n)s rated %(point)s", "%(n)s rated %(point)s", count, n=count, point=point)
        for point, count in result.counts.items()
        if count
    )
    return _("Ratings in round %(round)s: %(counts)s.", round=result.round, counts=counts or _("none"))


def histogram(result: RatingResult, scale: Scale, *, own: object = None, counts: bool = True) -> Markup:
    """Draw the count at each scale point, and mark the reader's own rating.

    Digits are slow to print, so without `counts` only the ends and the start of the high band are numbered.
    """
    marked = frozenset(() if counts else (scale.min, scale.max, scale.bands["high"][0]))
    step, most = svg.WIDTH / len(scale.points), max(result.counts.values()) or 1
    bars, heights, marks = [], [], []
    for band, points in scale.bands.items():
        path = ""
        for point in points:
            centre = (point - scale.min + 0.5) * step
            if count := result.counts[str(point)]:
                top = _BASE - max(1.5, _TALLEST * count / most)
                # A thick line is quicker to print than a rectangle.
                path += f"M{centre:.1f} {_BASE}V{top:.1f}"
                heights.append((centre, top - 4, count))
            if point == own:
                marks.append(svg.filled(f"M{centre:.1f} {_BASE + 20}l5 7h-10z", svg.INK))
                marks.append(svg.label(centre, _BASE + 39, _("You"), fill=svg.INK))
        bars.append(svg.stroked(path, COLOURS[band], round(0.78 * step, 1)))
    return svg.chart(
        _BASE + (43 if marks else 20),
        _counts_in_words(result),
        [
            *bars,
            svg.figures(heights) if counts and len(scale.points) <= 12 else "",
            _axis(scale.points, marked),
            *marks,
        ],
    )


def strip(result: RatingResult, scale: Scale, *, own: object = None) -> Markup:
    """Draw a low histogram for a row of ratings. It stretches, so that its bars stay over the radios."""
    step, most, parts = 100 / len(scale.points), max(result.counts.values()) or 1, []
    for position, point in enumerate(scale.points):
        centre = (position + 0.5) * step
        if count := result.counts[str(point)]:
            height = max(2, round(_STRIP_TALLEST * count / most))
            top, colour = _STRIP_BASE - height, svg.INK if point == own else svg.GREY
            parts.append(
                f'<rect x="{centre - 0.3 * step:.1f}%" y="{top}" width="{0.6 * step:.1f}%" height="{height}"'
                f' fill="{colour}"/><text x="{centre:.1f}%" y="{top - 3}">{count}</text>'
            )
        if point == own:
            parts.append(
                f'<text x="{centre:.1f}%" y="{_STRIP_BASE + 11}" fill="{svg.INK}">{escape(_("You"))}</text>'
            )
    spoken = escape(_counts_in_words(result))
    return Markup(
        f'<svg class="strip" height="{_STRIP_BASE + 15}" role="img" aria-label="{spoken}"'
        f' text-anchor="middle" fill="{svg.MUTED}"><title>{spoken}</title>'
        f'<rect y="{_STRIP_BASE}" width="100%" height="1" fill="{svg.RULE}"/>{"".join(parts)}</svg>'
    )


def band_counts(figures: RatingFigures, scale: Scale) -> dict[Band, int]:
    """Count the ratings in this scale's bands, which may be a rule's and not those of `figures.bands`."""
    return {band: sum(figures.counts[str(point)] for point in own) for band, own in scale.bands.items()}


def band_shares(figures: RatingFigures, scale: Scale) -> dict[Band, float]:
    """As `band_counts`, over the figures' own denominator, which may include those unable to score."""
    rated_share = sum(figures.shares.values())
    total = round(sum(figures.counts.values()) / rated_share) if rated_share else 1
    return {band: count / total for band, count in band_counts(figures, scale).items()}


def support(figures: RatingFigures, scale: Scale) -> str:
    return rated(band_shares(figures, scale)[scale.favoured], scale.span(scale.favoured))


def against(scale: Scale) -> Band:
    """Return the band whose share is stated beside the one in favour."""
    return "high" if scale.favoured == "low" else "low"


def _for_and_against(parts: Mapping[Band, float], scale: Scale) -> list[str]:
    return [rated(parts[band], scale.span(band)) for band in (scale.favoured, against(scale))]


def small_band_bar(figures: GroupRatings, scale: Scale) -> Markup:
    """Draw a group's low, middle and high shares at the size of a word."""
    left, parts, own = 0.0, [], band_shares(figures, scale)
    for band in BANDS:
        if width := _SMALL_WIDTH * own[band]:
            parts.append(svg.filled(svg.box(left, 0, max(width - 1, 1), 8), COLOURS[band]))
        left += width
    spoken = escape(listed(_for_and_against(own, scale)))
    return Markup(
        f'<svg width="{_SMALL_WIDTH}" height="8" role="img" aria-label="{spoken}">{"".join(parts)}</svg>'
    )


def rated(share: float, span: str) -> str:
    return _("%(share)s rated %(band)s", share=percent(share), band=span)


def by_group(result: RatingResult, scale: Scale) -> Markup:
    rows = [(group.group, group) for group in result.groups]
    return band_bars(rows, scale) if len(rows) > 1 else Markup()


def by_round(results: Sequence[ItemResult], scale: Scale) -> Markup:
    rows = [(f"Round {r.round}", r) for r in results if isinstance(r, RatingResult)]
    return band_bars(rows, scale) if len(rows) > 1 else Markup()


def band_bars(rows: Sequence[tuple[str, GroupRatings | RatingResult]], scale: Scale) -> Markup:
    return shares(
        [(name, figures.n, [*band_shares(figures, scale).values()]) for name, figures in rows], scale
    )


def shares(rows: Sequence[tuple[str, int, Sequence[float]]], scale: Scale) -> Markup:
    """Draw one bar for each row, split into the low, middle and high bands."""
    bars, labels, spoken = dict.fromkeys(BANDS, ""), [], []
    for position, (name, n, parts) in enumerate(rows):
        top, left = 30 * position, 0.0
        for band, share in zip(BANDS, parts, strict=True):
            if share:
                bars[band] += svg.box(left, top + 15, max(svg.WIDTH * share - 1, 1), 9)
            left += svg.WIDTH * share
        stated = _for_and_against(dict(zip(BANDS, parts, strict=True)), scale)
        labels.append(svg.text(0, top + 11, f"{svg.shortened(name, 27)} ({n})", anchor="start", fill=svg.INK))
        labels.append(svg.text(svg.WIDTH, top + 11, stated[0], anchor="end"))
        spoken.append(f"{name}: {listed(stated)}.")
    shapes = [svg.filled(path, COLOURS[band]) for band, path in bars.items()]
    return svg.chart(30 * len(rows) - 4, " ".join(spoken), shapes + labels)
