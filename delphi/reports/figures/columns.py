"""Figures with a column for each group or criterion."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase

from delphi.formatting import number
from delphi.questions.scales import BANDS, format_points
from delphi.reports.charts.svg import Axis, segment, stroked
from delphi.reports.figures import canvas, palette
from delphi.reports.figures.bars import last_rounds
from delphi.reports.figures.canvas import SMALL, WIDE, Figure, Key
from delphi.reports.figures.layout import Layout, Panel, by_domain, lines_of, titled
from delphi.reports.figures.text import width_of, wrapped
from delphi.reports.results.measures import Measure
from delphi.reports.results.stats import Stats
from delphi.reports.results.table import Row, outcomes_in_order

MOST_GROUPS, MOST_CRITERIA = 5, 9
_FIGURES = 37
"""The room for the number beside a group's bar."""


def _panels(
    names: Sequence[str], left: float, step: float, footings: Sequence[str] = ()
) -> tuple[list[Panel], list[Key]]:
    """Head the columns with their names: level if they fit, else upright, else by letters with a legend."""
    under = [[each] for each in footings] or [[] for _ in names]

    def laid_out(headings: Sequence[list[str]], is_upright: bool) -> list[Panel]:
        return [Panel(left + step * (k + 0.5), own + under[k], is_upright) for k, own in enumerate(headings)]

    for length, most, is_upright in ((step - 3, 3, False), (110, int(step // 12) - len(under[0]), True)):
        headings = [wrapped(name, length, max(most, 1), SMALL, bold=True) for name in names]
        if all(" ".join(own).split() == name.split() for own, name in zip(headings, names, strict=True)):
            return laid_out(headings, is_upright), []
    lettered = list(zip(ascii_uppercase, names, strict=False))
    keys = [Key(f"{letter}: {name}", "") for letter, name in lettered]
    return laid_out([[letter] for letter, _ in lettered], False), keys


def _bar_keys(measure: Measure) -> list[Key]:
    if scale := measure.scale:
        spans = (format_points(scale.bands[band]) for band in BANDS)
        return [
            Key(f"Rated {span}", colour)
            for span, colour in zip(spans, palette.band_colours(scale), strict=True)
            if span
        ]
    if measure.is_yes_no:
        return [Key("Yes", palette.BLUE), Key("No", palette.ORANGE)]
    if 0 < len(measure.options) <= len(palette.CATEGORIES) and measure.kind == "choice":
        return list(map(Key, measure.options, palette.CATEGORIES))
    return [Key(measure.favoured or "Chose it", palette.BLUE), Key("Did not choose it", palette.GREY)]


def _bar_counts(measure: Measure, own: Stats, parts: int) -> Sequence[int]:
    if scale := measure.scale:
        return [sum(own.counts[scale.columns(points)]) for points in scale.bands.values() if points]
    chose = own.counts[measure.followed]
    return own.counts if len(own.counts) == parts else [chose, sum(own.counts) - chose]


def groups_side_by_side(rows: Sequence[Row], groups: Sequence[str], width: float = WIDE) -> Figure:
    """Draw each group's answers in a column of its own, with the statistic beside them."""
    rows, measure = by_domain(rows), rows[0].measure
    found = [[row.of_group(name) for name in groups] for row in rows]
    layout = Layout(lines_of(rows, lambda _: ()), width, label_share=0.42 if len(groups) < 4 else 0.33)
    step, is_rank = (width - layout.left) / len(groups), measure.kind == "rank"
    length, keys = step - _FIGURES - 9, [] if is_rank else _bar_keys(measure)
    sizes = (sorted({own.n for own in column if own and own.n}) or [0] for column in zip(*found, strict=True))
    footings = [f"n = {number(own[0])}" + f"–{number(own[-1])}" * (len(own) > 1) for own in sizes]
    panels, letters = _panels(groups, layout.left - 4, step, footings)

    def cell(row: Row, own: Stats | None, x: float, y: float) -> str:
        if not (own and own.n):
            return canvas.text(x + length / 2, y, "–", "middle", fill=palette.MUTED)
        if is_rank:
            axis = Axis(1, len(measure.options), left=x + 4, right=x + length)
            drawn = stroked(segment(axis.left, y, axis.right, y), palette.GREY)
            drawn += canvas.marker(axis.x(own.mean or 0), y, palette.BLUE)
        else:
            counts = _bar_counts(measure, own, len(keys))
            drawn = canvas.stacked(
                x, y, ((length * n / sum(counts), key.colour) for n, key in zip(counts, keys, strict=True))
            )
        is_in = bool(own.outcome and own.outcome.sign > 0)
        return drawn + canvas.text(x + length + _FIGURES, y, row.written(own), "end", size=SMALL, bold=is_in)

    def draw(position: int, y: float) -> str:
        return "".join(
            cell(rows[position], own, layout.left + step * k, y) for k, own in enumerate(found[position])
        )

    notes = [f"The numbers are {measure.described}."]
    if any(own and own.outcome and own.outcome.sign > 0 for each in found for own in each):
        notes.append("Bold means that the group on its own would put the item in.")
    if not all(own and own.n for each in found for own in each):
        notes.append("A dash means that the group did not answer, or that its figures are withheld.")
    return layout.figure(
        titled("Results by group", rows),
        " ".join([*notes, last_rounds(rows)]),
        draw,
        keys=[*keys, *letters],
        panels=panels,
        axis_title=measure.title,
    )


def _range_of(column: Sequence[Row]) -> tuple[float, float]:
    """Return the values that get the lightest and the darkest colour."""
    measure = column[0].measure
    if measure.ends or measure.limits == (0, 100):
        return measure.ends or (0, 100)
    values = [row.value() or 0 for row in column]
    return min(values), max(values)


def heat_map(
    items: Sequence[Mapping[str, Row]],
    criteria: Mapping[str, Sequence[Row]],
    width: float = WIDE,
    *,
    by_outcome: bool = False,
) -> Figure:
    """Draw items down and criteria across, shaded by each one's statistic or coloured by its outcome.

    `items` has each item's rows by criterion, and `criteria` all the rows of each, which fix its shades.
    """
    cells_of = {id(first := next(iter(own.values()))): (first, own) for own in items}
    rows = by_domain(first for first, _ in cells_of.values())
    cells = [row for own in items for id, row in own.items() if id in criteria]
    share = 0.6 if len(criteria) < 4 else 0.45 if len(criteria) < 8 else 0.4
    overall = lines_of(rows, lambda row: [row.item_outcome.label if row.item_outcome else ""], 19)
    layout = Layout(overall, width, ["Outcome"], share)
    left = 0 if layout.is_narrow else layout.left - 8
    step = (layout.right + 4 - left) / len(criteria)
    measures = [column[0].measure for column in criteria.values()]
    panels, letters = _panels([each.name for each in measures], left, step)
    ranges = {id: _range_of(column) for id, column in criteria.items()}
    order = outcomes_in_order(cells, [row.outcome for row in cells if row.outcome])
    colours = palette.outcome_colours(order)

    def shade(criterion: str, row: Row) -> str:
        if by_outcome:
            return colours[row.outcome] if row.outcome else palette.WHITE
        low, high = ranges[criterion]
        return palette.sequential(((row.value() or 0) - low) / (high - low) if high > low else 0.5)

    def draw(position: int, y: float) -> str:
        shapes, own, height = [], cells_of[id(rows[position])][1], layout.height_of(position) - 1
        for column, criterion in enumerate(criteria):
            x, colour, words = left + step * column, "", "–"
            if row := own.get(criterion):
                colour, words = shade(criterion, row), row.written(row.last)
                shapes.append(canvas.rectangle(x + 0.5, y - height / 2, step - 1, height, colour))
            size = min(SMALL, round(SMALL * (step - 3) / width_of(words, SMALL), 1))
            ink = palette.text_on(colour) if colour else palette.MUTED
            shapes.append(canvas.text(x + step / 2, y, words, "middle", fill=ink, size=size))
        return "".join(shapes)

    described: dict[str, list[str]] = {}
    for each in measures:
        described.setdefault(each.described, []).append(f"“{each.name}”")
    numbers = [
        f"{words} for {', '.join(names)}" if len(described) > 1 else words
        for words, names in described.items()
    ]
    notes = [f"The numbers are {'; '.join(numbers)}."]
    if by_outcome:
        keys = [Key(each.label, colours[each]) for each in order]
    else:
        keys = _shade_keys(measures[0], set(ranges.values()))
        notes += ["Each criterion is shaded along its own scale."] * (len(set(ranges.values())) > 1)
    if len(cells) < len(rows) * len(criteria):
        notes.append("A dash means that the item has no result on that criterion.")
    return layout.figure(
        "Outcomes of the items on each criterion" if by_outcome else "Items by criteria",
        " ".join([*notes, last_rounds(cells)]),
        draw,
        keys=[*keys, *letters],
        panels=panels,
        axis_title=measures[0].title if len(described) == 1 else "",
    )


def _shade_keys(measure: Measure, ranges: set[tuple[float, float]]) -> list[Key]:
    if len(ranges) > 1:
        return [Key(name, palette.sequential(k / 2)) for k, name in enumerate(("Low", "Middle", "High"))]
    ((low, high),) = ranges
    values = [low + (high - low) * k / 4 for k in range(5)]
    labels = (f"{100 * each:.0f}%" if measure.is_share else number(each) for each in values)
    return [Key(label, palette.sequential(k / 4)) for k, label in enumerate(labels)]
