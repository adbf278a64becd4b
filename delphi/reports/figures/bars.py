"""Figures of stacked bars: how each item was answered, and each domain's outcomes."""

from collections import Counter
from collections.abc import Sequence
from math import ceil

from delphi.formatting import listed, number
from delphi.i18n import _
from delphi.protocol.rules.outcomes import Outcome
from delphi.questions.rating import Rating
from delphi.questions.scales import format_points
from delphi.reports.charts.svg import Axis
from delphi.reports.figures import canvas, palette
from delphi.reports.figures.canvas import SMALL, WIDE, Figure, Key
from delphi.reports.figures.layout import Layout, Line, by_domain, lines_of, outcome_label, titled
from delphi.reports.figures.text import width_of
from delphi.reports.results.measures import Measure
from delphi.reports.results.stats import Stats
from delphi.reports.results.table import Row, outcomes_in_order

_UNWORDED_ENDS = Rating.model_fields["anchors"].default


def _scale_keys(measure: Measure) -> list[Key]:
    """Make a key for each run of points that share a colour."""
    assert measure.scale
    scale, runs = measure.scale, dict[str, list[int]]()
    for point, colour in zip(scale.points, palette.point_colours(scale), strict=True):
        runs.setdefault(colour, []).append(point)
    words = (
        {}
        if measure.anchors == _UNWORDED_ENDS
        else dict(zip((scale.min, scale.max), measure.anchors, strict=True))
    )
    words |= {point: scale.label(point) for point in scale.points if scale.label(point)}
    keys = []
    for colour, own in runs.items():
        named = [words[p] if len(own) == 1 else f"({p} = {words[p]})" for p in own if p in words]
        keys.append(Key(" ".join([format_points(range(own[0], own[-1] + 1)), *named]), colour))
    return keys


def _shares(stats: Stats) -> list[float]:
    """Return the share at each point, over the rule's own denominator."""
    off_scale = stats.result.off_scale.count if stats.result.off_scale else 0
    total = sum(stats.counts) + (stats.unable + off_scale) * stats.rule.count_unable
    return [count / (total or 1) for count in stats.counts]


def last_rounds(rows: Sequence[Row]) -> str:
    """Say in which round the rows were last answered."""
    rounds = sorted({row.last.round for row in rows})
    if rounds[1:]:
        return _("Each item is shown as in the last round that asked it.")
    return _("The answers are those of round %(round)s.", round=rounds[0])


def _cells(row: Row) -> list[str]:
    return [row.written(row.last), number(row.last.n), outcome_label(row)]


def _headings(measure: Measure) -> list[str]:
    if measure.scale and measure.is_share:
        first = _("Rated %(band)s", band=measure.favoured)
    else:
        first = {"support": _(measure.favoured), "median": _("Median"), "mean": _("Mean")}[measure.statistic]
    return [first, "n", _("Outcome")]


def diverging_bars(rows: Sequence[Row], width: float = WIDE, *, counts: bool = True) -> Figure:
    """Draw each item's ratings, or its yeses and noes, on both sides of the scale's middle, by domain.

    The rows must share one measure. With `counts` false, the column of n is left out.
    """
    rows, measure = by_domain(rows), rows[0].measure
    if scale := measure.scale:
        colours, keys = palette.point_colours(scale), _scale_keys(measure)
        shares = [_shares(row.last) for row in rows]
        low, middle = scale.columns(scale.bands["low"]), scale.columns(scale.bands["middle"])
        lefts = [sum(own[low]) + sum(own[middle]) / 2 for own in shares]
    else:
        colours = palette.ORANGE, palette.BLUE
        keys = [Key(_("No"), colours[0]), Key(_("Yes"), colours[1])]
        shares = [list(reversed(row.last.shares)) for row in rows]
        lefts = [sum(own[:1]) for own in shares]

    def cells(row: Row) -> list[str]:
        statistic, n, outcome = _cells(row)
        return [statistic, n * counts, outcome]

    layout = Layout(lines_of(rows, cells), width, _headings(measure))
    rights = [sum(own) - left for own, left in zip(shares, lefts, strict=True)]
    before, after = (max(ceil(4 * max(side) - 1e-9), 1) for side in (lefts, rights))
    axis = Axis(-before / 4, after / 4, left=layout.left, right=layout.right)
    unit = (axis.right - axis.left) / (axis.high - axis.low)
    ticks = [(axis.x(k / 4), str(abs(25 * k))) for k in range(-before, after + 1) if unit > 100 or k % 2 == 0]

    def draw(position: int, y: float) -> str:
        lengths = dict.fromkeys(colours, 0.0)
        for colour, share in zip(colours, shares[position], strict=False):
            lengths[colour] += unit * share
        return canvas.stacked(axis.x(-lefts[position]), y, ((n, colour) for colour, n in lengths.items()))

    note = _("Each bar shows how the answers were shared out.")
    if scale and scale.bands["middle"]:
        note = _(
            "Each bar shows how the ratings were shared out, with those of %(band)s centred on zero.",
            band=scale.span("middle"),
        )
    if rows[0].entry.rule.by_group and rows[0].last.n == rows[0].last.result.n:
        note += " " + _(
            "The rule is applied by group, so an outcome can differ from what the whole panel’s bar suggests."
        )
    return layout.figure(
        titled(_("Ratings of each item") if scale else _("Answers to each item"), rows),
        f"{note} {last_rounds(rows)}",
        draw,
        keys=keys,
        ticks=ticks,
        axis_title=_("Percentage of answers"),
        zero=axis.x(0),
    )


def _labelled_bar(x: float, y: float, parts: Sequence[tuple[float, str, str]]) -> str:
    """Draw a stacked bar of lengths, colours and labels. A label is left out where it does not fit."""
    shapes = [canvas.stacked(x, y, ((length, colour) for length, colour, _label in parts), 14)]
    for length, colour, label in parts:
        if length > width_of(label, SMALL) + 2:
            shapes.append(
                canvas.text(x + length / 2, y, label, "middle", fill=palette.text_on(colour), size=SMALL)
            )
        x += length
    return "".join(shapes)


def choice_bars(rows: Sequence[Row], width: float = WIDE) -> Figure:
    """Draw the share who chose each option: in one bar for each item, or in a bar for each option."""
    rows, options = by_domain(rows), rows[0].measure.options
    parts: list[Sequence[tuple[float, str, str]]]
    is_stacked = bool(rows[1:]) and 0 < len(options) <= len(palette.CATEGORIES)
    if is_stacked:
        lines = lines_of(rows, lambda row: ["", *_cells(row)[1:]], 19)
        parts = [
            [
                (share, colour, row.last.rule.percent(share))
                for share, colour in zip(row.last.shares, palette.CATEGORIES, strict=False)
            ]
            for row in rows
        ]
    elif options:
        each = [
            (row, *own)
            for row in rows
            for own in zip(options, row.last.shares, row.last.counts, strict=False)
        ]
        lines = [
            Line(name, row.title, [row.last.rule.percent(share), f"{n}/{row.last.n}", ""])
            for row, name, share, n in each
        ]
        parts = [[(share, palette.BLUE, "")] for _row, _name, share, _n in each]
    else:
        lines = lines_of(rows, _cells)
        parts = [[(row.last.support or 0, palette.BLUE, "")] for row in rows]
    layout = Layout(lines, width, ["Chosen", "n", "Outcome"])
    axis = Axis(0, 1, left=layout.left, right=layout.right)
    unit = axis.right - axis.left
    return layout.figure(
        titled("Options chosen", rows),
        last_rounds(rows),
        lambda k, y: _labelled_bar(axis.left, y, [(unit * share, *rest) for share, *rest in parts[k]]),  # type: ignore[misc]
        keys=list(map(Key, options, palette.CATEGORIES)) if is_stacked else [],
        ticks=canvas.ticks_of(axis, percent=True),
        axis_title="Percentage of answers",
    )


def outcomes_by_domain(rows: Sequence[Row], width: float = WIDE) -> Figure:
    """Count each domain's items by outcome. It suits any number of items, of any kinds that a rule judges.

    An item counts once if a rule across criteria judged it, and otherwise once on each criterion.
    """
    whole = {row.item: (row.domain, "", row.item_outcome) for row in rows if row.item_outcome}
    found = Counter(
        (row.domain, row.criterion, row.outcome) for row in rows if row.outcome and not row.item_outcome
    )
    found.update(whole.values())
    has_domains = any(domain for domain, _criterion, _outcome in found)
    counts: dict[tuple[str, str], Counter[Outcome]] = {}
    for (domain, criterion, outcome), n in sorted(found.items(), key=lambda pair: not pair[0][0]):
        domain = domain or (_("Other items") if has_domains else _("All items"))
        place = (criterion, domain) if has_domains else ("", criterion or domain)
        counts.setdefault(place, Counter())[outcome] += n
    criteria = list(dict.fromkeys(criterion for criterion, _domain in counts))
    places = sorted(counts, key=lambda place: (not place[0], criteria.index(place[0])))
    other = _("Other items") if criteria[1:] else ""
    lines = [
        Line(name, heading or other, [number(counts[heading, name].total())], 21) for heading, name in places
    ]
    order = outcomes_in_order(rows, [outcome for own in counts.values() for outcome in own])
    colours, layout = palette.outcome_colours(order), Layout(lines, width, [_("Items")])
    axis = Axis(
        0, max(own.total() for own in counts.values()), left=layout.left, right=layout.right, whole=True
    )
    unit = (axis.right - axis.left) / axis.high
    names = {each: _(each.label) if each.is_usual else each.label for each in order}
    totals = sum(counts.values(), Counter[Outcome]())
    return layout.figure(
        _("Outcomes by domain") if has_domains else _("Outcomes"),
        listed([f"{names[each]} ({number(totals[each])})" for each in order]) + ".",
        lambda k, y: _labelled_bar(
            axis.left,
            y,
            [(unit * (n := counts[places[k]][each]), colours[each], number(n)) for each in order],
        ),
        keys=[Key(names[each], colours[each]) for each in order],
        ticks=canvas.ticks_of(axis),
        axis_title=_("Number of items"),
    )
