"""Figures of dots along an axis: movement across rounds, estimates with their ranges, and ranks."""

from collections.abc import Iterable, Sequence
from typing import Literal

from delphi.analysis.base.results import Priority
from delphi.analysis.families.ranking_results import RankingResult
from delphi.formatting import count, fixed, number
from delphi.reports.charts.svg import Axis, polyline, segment, stroked
from delphi.reports.figures import canvas, palette
from delphi.reports.figures.bars import last_rounds
from delphi.reports.figures.canvas import WIDE, Figure, Key
from delphi.reports.figures.layout import Layout, Line, by_domain, lines_of, outcome_label, titled
from delphi.reports.results.stats import Stats
from delphi.reports.results.table import Row

MOST_ROUNDS = 5
_STEP = 4
"""Each round's dot is this much lower than the one before, so that none hides another."""


def _threshold(rows: Sequence[Row]) -> float | None:
    """Return the share that is needed, if it is the same for every item in every round."""
    rules = {id(each.rule): each.rule for row in rows for each in row.comparable}.values()
    needed: set[float | None] = set()
    for rule in rules:
        if rule.method == "share":
            needed.add(rule.threshold)
        else:
            needed |= {
                float(each.limit) if each.statistic == "share" else None for each in rule.supporting
            } or {None}
    found = needed.pop() if len(needed) == 1 and rows[0].measure.is_share else None
    return found and found / 100


def movement(rows: Sequence[Row], width: float = WIDE) -> Figure:
    """Draw each item's statistic round by round. The rows share a measure that has ends, such as a rank."""
    rows, measure = by_domain(rows), rows[0].measure
    assert measure.ends
    paths = [{s.round: s for s in row.comparable if row.value(s) is not None} for row in rows]
    rounds = sorted({round for path in paths for round in path})
    rounds = rounds if len(rounds) <= MOST_ROUNDS else [rounds[0], *rounds[1 - MOST_ROUNDS :]]
    path_of = {id(row): path for row, path in zip(rows, paths, strict=True)}

    def cells(row: Row) -> list[str]:
        return [row.written(own) if (own := path_of[id(row)].get(round)) else "–" for round in rounds]

    headings = [f"R{round}" for round in rounds] if rounds[1:] else [measure.title]
    layout = Layout(lines_of(rows, cells, 13 + _STEP * len(rounds)), width, headings)
    # An earlier round's list may have been longer.
    highest = max(
        measure.ends[1],
        *(row.value(own) or 0 for row, path in zip(rows, paths, strict=True) for own in path.values()),
    )
    axis = Axis(
        measure.ends[0], highest, left=layout.left, right=layout.right - 4, whole=not measure.is_share
    )
    keys = {
        round: Key(f"Round {round}{f' (R{round})' * len(rounds[1:2])}", *style)
        for round, style in zip(rounds, _round_styles(len(rounds)), strict=True)
    }

    def draw(position: int, y: float) -> str:
        row, top = rows[position], y - _STEP * (len(rounds) - 1) / 2
        places = {
            round: (axis.x(row.value(own) or 0), top + _STEP * step)
            for step, round in enumerate(rounds)
            if (own := paths[position].get(round))
        }
        dots = (keys[round].drawn(*place) for round, place in places.items())
        return stroked(polyline(places.values()) if len(places) > 1 else "", palette.MUTED) + "".join(dots)

    notes = ["Each round counts those who answered in it." * (len(rounds) > 1)]
    if measure.kind == "rank":
        notes.insert(0, "Rank 1 is first.")
    if any(len(path) < len(rounds) for path in paths):
        notes.append("A dash means that the item has no comparable result in that round.")
    bands = {
        (n, band): None
        for row, path in zip(rows, paths, strict=True)
        for n, own in path.items()
        if (band := row.favoured_in(own))
    }
    notes += [
        f"In round {round}, the rule counted ratings of {band}." for round, band in bands if measure.is_share
    ]
    if threshold := _threshold(rows):
        notes.append(f"The line marks the rule’s threshold of {number(100 * threshold)}%.")
        notes += ["The rule is applied by group."] * rows[0].entry.rule.by_group
    subject = "Mean rank" if measure.kind == "rank" else "Movement"
    return layout.figure(
        titled(f"{subject} across rounds" if rounds[1:] else subject, rows),
        " ".join(filter(None, notes)),
        draw,
        keys=list(keys.values()),
        ticks=canvas.ticks_of(axis, percent=measure.is_share),
        axis_title=measure.title,
        zero=axis.x(threshold) if threshold else None,
    )


def _round_styles(rounds: int) -> list[tuple[str, int, bool]]:
    """Give each round a colour, a shape and whether it is hollow. Only the last is filled."""
    earlier = [
        (palette.MUTED, 0, True),
        (palette.ORANGE, 2, True),
        (palette.MUTED, 1, True),
        (palette.ORANGE, 3, True),
    ]
    return [*earlier[: rounds - 1], (palette.BLUE, 0, False)]


def _whisker(axis: Axis, y: float, low: float, middle: float, high: float, key: Key) -> str:
    ends = "".join(segment(axis.x(end), y - 3, axis.x(end), y + 3) for end in (low, high))
    return stroked(segment(axis.x(low), y, axis.x(high), y) + ends, key.colour, 1.3) + key.drawn(
        axis.x(middle), y
    )


def _compared(row: Row, by: str, groups: Sequence[str]) -> list[tuple[str, Stats]]:
    if by == "round":
        return [(f"Round {each.round}", each) for each in row.comparable]
    return [*((name, own) for name in groups if (own := row.of_group(name))), ("Whole panel", row.last)]


def intervals(
    rows: Sequence[Row],
    width: float = WIDE,
    *,
    by: Literal["item", "round", "group"] = "item",
    groups: Sequence[str] = (),
) -> Figure:
    """Draw estimates or quantities as medians with their ranges: for each item, or its rounds or groups."""
    rows, measure = by_domain(rows), rows[0].measure
    shown: list[tuple[Row, Stats]]
    if by == "item":
        shown = [(row, row.last) for row in rows]
        lines = lines_of(rows, lambda row: [row.with_range(row.last), number(row.last.n), outcome_label(row)])
    else:
        named = [
            (row, name, own)
            for row in rows
            for name, own in _compared(row, by, groups)
            if own.median is not None
        ]
        shown = [(row, own) for row, _, own in named]
        lines = [Line(name, row.title, [row.with_range(own), number(own.n), ""]) for row, name, own in named]
    layout = Layout(lines, width, [measure.summary_title, "n", "Outcome"])
    ends = [end for _, own in shown for end in (own.low, own.median, own.high) if end is not None]
    axis = canvas.padded_axis(ends, layout.left, layout.right, log=measure.is_log)

    def draw(position: int, y: float) -> str:
        row, own = shown[position]
        key = Key("", palette.BLUE, 0) if own is row.last else Key("", palette.MUTED, 0, True)
        return _whisker(axis, y, own.low or 0, own.median or 0, own.high or 0, key)

    notes = [f"Dots are medians, and lines are {measure.range_name}s."]
    notes += sources([own for row, own in shown if by != "group" or own is row.last])
    if measure.kind == "quantity" and by == "group":
        notes.append("A group’s figures are the medians of its members’ own.")
    if by != "round":
        notes.append(last_rounds(rows))
    if any(own.result.off_scale and own.result.off_scale.count for _, own in shown):
        notes.append(f"Answers of “{getattr(rows[0].entry.question, 'off_scale', '')}” are left out.")
    subject = {"item": "Estimates", "round": "Estimates across rounds", "group": "Estimates by group"}[by]
    return layout.figure(
        titled(subject, rows),
        " ".join(notes),
        draw,
        ticks=canvas.ticks_of(axis),
        axis_title=value_title(rows) + ", on a log scale" * axis.log,
    )


def sources(shown: Iterable[Stats]) -> list[str]:
    """Say in a sentence, if any, where the figures of these quantities come from."""
    names = dict.fromkeys(each.source for each in shown if each.source)
    return [f"Source: {'; '.join(names)}."] * bool(names)


def value_title(rows: Sequence[Row]) -> str:
    """Name the axis of rows that are answered with numbers."""
    name, unit = rows[0].criterion or "Estimate", rows[0].measure.unit
    return f"{name} ({unit})" if unit else name


def _rank_figure(layout: Layout, spans: Sequence[tuple[int, int, int]], title: str, note: str) -> Figure:
    """Draw each line's rank between the ends of its interval. They are given as low, rank and high."""
    ends = [end for own in spans for end in own]
    axis = Axis(min(ends), max(*ends, min(ends) + 1), left=layout.left, right=layout.right, whole=True)
    ticks = canvas.ticks_of(axis)
    if ticks[0][0] - axis.left > 20:
        ticks = [(axis.left, str(axis.low)), *ticks]

    def draw(position: int, y: float) -> str:
        return _whisker(axis, y, *spans[position], Key("", palette.BLUE, 0))

    return layout.figure(title, note, draw, ticks=ticks, axis_title="Rank (1 is first)")


def ranks(ranked: Sequence[tuple[Row, Priority]], width: float = WIDE) -> Figure:
    """Draw the items' ranks under one score, each with its 95% interval."""
    lines = [
        Line(row.title, "", [fixed(own.score, 3), f"{own.rank} ({own.rank_low}–{own.rank_high})"])
        for row, own in ranked
    ]
    first = ranked[0][1]
    return _rank_figure(
        Layout(lines, width, ["Score", "Rank (95% interval)"]),
        [(own.rank_low, own.rank, own.rank_high) for _, own in ranked],
        f"Ranks by {', '.join(filter(None, (f'“{first.name}”', first.domain)))}",
        "Dots are ranks, and lines hold the middle 95% of an item’s ranks when the experts are resampled. "
        "Scores run from 0 to 1.",
    )


def option_ranks(rows: Sequence[Row], width: float = WIDE) -> Figure:
    """Draw the ranks of one list's options, with their 95% intervals where the count has them."""
    first, stats = rows[0].last, [row.last for row in rows]
    lines = lines_of(rows, lambda row: [row.written(row.last), row.last.written_place])
    notes = ["Dots are ranks by total points."]
    if first.place_low:
        notes.append("Lines hold the middle 95% of an option’s ranks when the experts are resampled.")
        if isinstance(first.result, RankingResult) and first.result.kendall_w is not None:
            notes.append(f"Kendall’s W is {fixed(first.result.kendall_w)}.")
    notes.append(f"Round {first.round} had {count(first.n, 'ballot')}.")
    return _rank_figure(
        Layout(lines, width, ["Mean rank", "Rank (95% interval)" if first.place_low else "Rank"]),
        [(own.place_low or place, place, own.place_high or place) for own in stats if (place := own.place)],
        titled("Ranks", rows),
        " ".join(notes),
    )
