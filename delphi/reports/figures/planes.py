"""Figures with two axes: one criterion against another, and a curve over ordered questions."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, takewhile
from math import ceil
from statistics import fmean
from typing import NamedTuple

from delphi.formatting import count
from delphi.reports.charts.svg import Axis, polyline, segment, stroked
from delphi.reports.figures import canvas, palette
from delphi.reports.figures.bars import last_rounds
from delphi.reports.figures.canvas import SMALL, WIDE, Figure, Key, Ticks
from delphi.reports.figures.dots import sources
from delphi.reports.figures.text import width_of, wrapped
from delphi.reports.results.stats import Stats
from delphi.reports.results.table import Row

MOST_CURVES = len(palette.LINES)
_MOST_NAMED, _MOST_LISTED = 60, 30
_LEFT = 66
Point = tuple[float, float]
Box = tuple[float, float, float, float]


def _axis_title(x: float, y: float, words: str, length: float, *, upright: bool = False) -> str:
    drawn = canvas.lines(0, 0, wrapped(words, length, 2), "middle")
    return f'<g transform="translate({x:.1f} {y:.1f}){" rotate(-90)" * upright}">{drawn}</g>'


def _left_axis(axis: Axis, ticks: Ticks, right: float, title: str) -> str:
    """Draw an upright axis, whose `left` is its foot, with grid lines across to `right`."""
    across = stroked("".join(segment(_LEFT, y, right, y) for y, _ in ticks), palette.GRID, 0.6)
    marks = segment(_LEFT, axis.left, _LEFT, axis.right) + "".join(
        segment(_LEFT - 3, y, _LEFT, y) for y, _ in ticks
    )
    labels = "".join(canvas.text(_LEFT - 5, y, label, "end", size=SMALL) for y, label in ticks)
    x = max(_LEFT - 22 - max(width_of(label, SMALL) for _, label in ticks), 12)
    named = _axis_title(x, (axis.left + axis.right) / 2, title, axis.left - axis.right, upright=True)
    return across + stroked(marks, palette.INK, 0.7) + labels + named


def _overlap(a: Box, b: Box) -> float:
    return max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)


def _point_labels(labels: dict[tuple[float, float], str], area: Box) -> str:
    """Put each label beside its point, where it covers the least. One that must go further gets a line."""
    taken, shapes = [(x - 5, y - 5, x + 5, y + 5) for x, y in labels], []
    sides = [(1, 0), (-1, 0), (0, -1), (0, 1), (0.8, -0.8), (0.8, 0.8), (-0.8, -0.8), (-0.8, 0.8)]
    for (x, y), words in labels.items():
        half = width_of(words, SMALL) / 2
        tried: list[tuple[float, int, Point, Box, Point | None]] = []
        for gap in (6, 15, 26):
            for dx, dy in sides:
                at = x + dx * (gap + half), y + dy * (gap + 5)
                box = at[0] - half, at[1] - 5, at[0] + half, at[1] + 5
                covered = sum(_overlap(box, other) for other in taken) + 20 * half - _overlap(box, area)
                tried.append(
                    (
                        round(covered + gap / 3, 3),
                        len(tried),
                        at,
                        box,
                        (dx * gap, dy * gap) if gap > 6 else None,
                    )
                )
        _, _, at, box, leader = min(tried)
        taken.append(box)
        if leader:
            shapes.append(stroked(segment(x, y, x + leader[0], y + leader[1]), palette.MUTED, 0.5))
        shapes.append(canvas.text(*at, words, "middle", size=SMALL))
    return "".join(shapes)


def _listed(rows: Sequence[Row], width: float, top: float) -> tuple[str, float]:
    """Write out the items' wordings, in two columns if there is room."""
    columns = 2 if width >= WIDE else 1
    shapes, bottom, each = [], top, ceil(len(rows) / columns)
    for column in range(columns):
        y = top
        for row in rows[column * each : (column + 1) * each]:
            for line in wrapped(row.title, width / columns - 12, 3, SMALL):
                shapes.append(canvas.text(2 + column * width / columns, y + 6, line, size=SMALL))
                y += 12
            y += 2
        bottom = max(bottom, y)
    return "".join(shapes), bottom


def scatter(pairs: Sequence[tuple[Row, Row]], width: float = WIDE) -> Figure:
    """Draw each item's statistic on one criterion, across, against that on another, upwards."""
    across, up = (row.measure for row in pairs[0])
    values = [(getattr(a.last, across.statistic), getattr(b.last, up.statistic)) for a, b in pairs]
    is_named, domains = len(pairs) <= _MOST_NAMED, list(dict.fromkeys(a.domain for a, _ in pairs))
    by_domain = is_named and 1 < len(domains) <= len(palette.LINES)
    keys = {
        name: Key(name or "Other items", palette.LINES[k], k) for k, name in enumerate(domains) if by_domain
    }
    key_shapes, top = canvas.legend(list(keys.values()), width)
    top, right = top + 10, width - 14
    foot = top + min(0.9 * (right - _LEFT), 360)
    xs = canvas.padded_axis((x for x, _ in values), _LEFT, right, log=across.is_log)
    ys = canvas.padded_axis((y for _, y in values), foot, top, log=up.is_log)
    x_ticks, (x_mean, y_mean) = (
        canvas.ticks_of(xs, percent=across.is_share),
        map(fmean, zip(*values, strict=True)),
    )
    means = segment(xs.x(x_mean), top, xs.x(x_mean), foot) + segment(_LEFT, ys.x(y_mean), right, ys.x(y_mean))
    shapes = [
        key_shapes,
        canvas.grid(x_ticks, top, foot),
        _left_axis(ys, canvas.ticks_of(ys, percent=up.is_share), right, up.axis_title),
        canvas.bottom_axis(x_ticks, _LEFT, right, foot),
        _axis_title((_LEFT + right) / 2, foot + 33, across.axis_title, right - _LEFT),
        stroked(means, palette.MUTED, 0.8, dashed=True),
    ]
    notes, bottom = ["The dashed lines are the means over the items."], foot + 48
    if is_named:
        labels: dict[tuple[float, float], list[str]] = {}
        for (row, _), (x, y) in zip(pairs, values, strict=True):
            place = round(xs.x(x), 1), round(ys.x(y), 1)
            labels.setdefault(place, []).append(row.label or row.entry.label)
            shapes.append(keys.get(row.domain, Key("", palette.BLUE, 0)).drawn(*place))
        words = {
            place: ", ".join(own) if len(own) < 5 else count(len(own), "item")
            for place, own in labels.items()
        }
        shapes.append(_point_labels(words, (_LEFT, 0, width, foot)))
        notes.insert(0, "Points are labelled with the items’ numbers.")
        if len(pairs) <= _MOST_LISTED:
            listing, bottom = _listed([row for row, _ in pairs], width, bottom + 4)
            shapes.append(listing)
    else:
        # Items that lie within a few units of each other share the circle of the commonest of them.
        crowds, centres = Counter[Point](), dict[Point, Point]()
        for (x, y), n in Counter(values).most_common():
            place = round(xs.x(x), 1), round(ys.x(y), 1)
            crowds[centres.setdefault((place[0] // 5, place[1] // 5), place)] += n
        most = max(crowds.values())
        size = min(3, 11 / most**0.5)
        circles = (f'<circle cx="{x}" cy="{y}" r="{size * n**0.5:.1f}"/>' for (x, y), n in crowds.items())
        shapes.append(f'<g fill="{palette.BLUE}" fill-opacity=".55">{"".join(circles)}</g>')
        areas = f", and a circle’s area shows how many are there (up to {most:,})" * (most > 1)
        notes.insert(0, f"There are {count(len(pairs), 'item')}{areas}.")
    notes.append(last_rounds([row for pair in pairs for row in pair]))
    return Figure(f"“{up.name}” against “{across.name}”", " ".join(notes), width, bottom + 4, "".join(shapes))


class Curve(NamedTuple):
    name: str
    rows: Sequence[Row | None]
    """Its row at each step, or None where it has none."""


def _shared_start(sentences: Sequence[Sequence[str]]) -> int:
    """Count the words with which they all begin."""
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*sentences, strict=False))))


def steps_apart(wordings: Sequence[str]) -> tuple[list[str], str]:
    """Split similar wordings into the words that differ, and the frame that they share."""
    words = [re.findall(r"\w+(?:[.,]\d+)?\s*|\W\s*", each) for each in wordings]
    start = _shared_start(words)
    end = _shared_start([own[start:][::-1] for own in words])
    steps = ["".join(own[start : len(own) - end]).strip() for own in words]
    if not (all(steps) and start + end):
        return list(wordings), ""
    return steps, f"{''.join(words[0][:start])}… {''.join(words[0][len(words[0]) - end :])}".strip()


def shared_wording(rows: Sequence[Row]) -> str:
    """Return the wording that scenarios share, with "…" for each factor's level, or "" if they share none."""
    tags = [set(row.entry.question.tags) for row in rows]
    found, common = set(), set.intersection(*tags)
    for row, own in zip(rows, tags, strict=True):
        levels = sorted(filter(None, (tag.partition(": ")[2] for tag in own - common)), key=len, reverse=True)
        pattern = rf"(?<!\w)({'|'.join(map(re.escape, levels))})(?!\w)"
        found.add(re.sub(pattern, "…", row.text) if levels else row.text)
    return found.pop() if len(found) == 1 else ""


def _step_places(steps: Sequence[str], left: float, right: float) -> list[float]:
    """Space the steps by their numbers if they are rising numbers with room between, and otherwise evenly."""
    margin = (right - left) / len(steps) / 2
    numbers = [float(each) for each in steps if re.fullmatch(r"-?\d{1,12}(\.\d+)?", each)]
    if len(numbers) == len(steps) and all(a < b for a, b in pairwise(numbers)):
        places = list(map(Axis(numbers[0], numbers[-1], left=left + 24, right=right - 24).x, numbers))
        if min(b - a for a, b in pairwise(places)) > 8 * max(map(len, steps)):
            return places
    return [left + margin * (2 * k + 1) for k in range(len(steps))]


def curve(curves: Sequence[Curve], steps: Sequence[str], along: str, width: float = WIDE) -> Figure:
    """Draw medians and their ranges along ordered steps. A single curve is drawn with its first round too."""
    rows = [row for each in curves for row in each.rows if row]
    measure = rows[0].measure
    series: list[tuple[Key, list[Stats | None]]] = [
        (Key(each.name, palette.LINES[k], k), [row.last if row else None for row in each.rows])
        for k, each in enumerate(curves)
    ]
    first, last = min(row.comparable[0].round for row in rows), {row.last.round for row in rows}
    if not curves[1:] and last == {max(last)} != {first}:
        earlier = [
            row.comparable[0] if row and row.comparable[0].round == first else None for row in curves[0].rows
        ]
        series = [
            (Key(f"Round {first}", palette.MUTED, 0, True), earlier),
            (Key(f"Round {max(last)}", palette.BLUE, 0), series[0][1]),
        ]
    key_shapes, top = canvas.legend([key for key, _ in series if key.label], width)
    top, right = top + 10, width - 8
    foot, places = top + min(0.75 * (right - _LEFT), 290), _step_places(steps, _LEFT, right)
    ends = [end for _, own in series for s in own if s for end in (s.low, s.high) if end is not None]
    axis = canvas.padded_axis(
        ends if measure.is_log else [*ends, *_limits(rows[0])], foot, top, log=measure.is_log
    )
    if measure.scale:
        axis = Axis(measure.scale.min, measure.scale.max, left=foot - 8, right=top, whole=True)
    title = "Rating" if measure.scale else f"Estimate ({measure.unit})" if measure.unit else "Estimate"
    shapes = [
        key_shapes,
        _left_axis(axis, canvas.ticks_of(axis), right, title + ", on a log scale" * axis.log),
    ]
    room = min((b - a for a, b in pairwise(places)), default=right - _LEFT)
    for position, (key, own) in enumerate(series):
        shift = min(7, room / 2 / len(series)) * (position - (len(series) - 1) / 2)
        points = [
            (x + shift, axis.x(s.low or 0), axis.x(s.median), axis.x(s.high or 0))
            for x, s in zip(places, own, strict=True)
            if s and s.median is not None
        ]
        whiskers = "".join(
            segment(x, a, x, b) + segment(x - 2.5, a, x + 2.5, a) + segment(x - 2.5, b, x + 2.5, b)
            for x, a, _, b in points
        )
        line = polyline((x, y) for x, _, y, _ in points) if points else ""
        shapes += [stroked(whiskers, key.colour), stroked(line, key.colour, 1.6, dashed=key.hollow)]
        shapes += [key.drawn(x, y) for x, _, y, _ in points]
    every = ceil(min(max(width_of(step, SMALL) for step in steps) + 4, 44) / room)
    labels = [
        (x, wrapped(step, min(every * room - 4, 2 * (width - x)), 4, SMALL))
        for x, step in zip(places, steps, strict=True)
    ][::every]
    shapes.append(canvas.bottom_axis([(x, "") for x in places], _LEFT, right, foot))
    shapes += [canvas.lines(x, foot + 5 + 6 * len(own), own, "middle", size=SMALL) for x, own in labels]
    bottom = foot + 8 + 12 * max(len(own) for _, own in labels)
    shapes.append(_axis_title((_LEFT + right) / 2, bottom + 14, along, right - _LEFT))
    subject = steps_apart([row.text for row in rows])[1] if not curves[1:] else shared_wording(rows)
    note = f"Points are medians, and upright lines are {measure.range_name}s."
    note = " ".join([note, *sources(s for _, own in series for s in own if s)])
    return Figure(
        subject or (along if "…" in along else "") or f"Answers in order{f': {along}' * bool(along)}",
        note if len(series) > len(curves) else f"{note} {last_rounds(rows)}",
        width,
        bottom + (30 if along else 4),
        "".join(shapes),
    )


def _limits(row: Row) -> list[float]:
    """Return zero if it is a quantity's lower limit, since a curve's axis should then start there."""
    return [0] * (row.measure.limits[0] == 0)
