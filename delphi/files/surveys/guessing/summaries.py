"""Rows and columns that sum up the others, such as medians and counts.

A row collects clues: a statistic's name, a label unlike the others, a gap above it, and numbers that are a
statistic of the other rows. With three clues it is a summary, and with two it is asked about. Last rows
whose labels give no clue are asked about if responses would hardly ever be those statistics by chance.
"""

import re
from collections.abc import Sequence
from itertools import compress
from typing import Final

import numpy as np

from delphi.analysis.base.cells import CodedColumn
from delphi.files.clues.headings import is_named
from delphi.files.clues.profiles import shape_of
from delphi.files.surveys.columns import Column, Survey, compact
from delphi.stats import Bools, Floats

_CODED = re.compile(r"(?!.*%).*[\d@_]")
_LONGEST_BLOCK = 12
_MOST_COMPARED = 40
_BY_CHANCE = 0.02
_BY_CHANCE_ALONE = 0.0005
_METHODS: Final = ("linear", "weibull", "lower", "higher")


def is_summary_name(label: str) -> bool:
    return is_named(label, "statistic") or is_named(label, "statistic_or_name")


def _statistics(values: Floats) -> list[list[float]]:
    """Return the values that each usual statistic of one column can take."""
    if len(values := values[~np.isnan(values)]) < 2:
        return []
    distinct, counts = np.unique(values, return_counts=True)
    low, median, high = np.transpose(
        [np.percentile(values, (25, 50, 75), method=m) for m in _METHODS]
    ).tolist()
    return [
        *(low, median, high, [b - a for a, b in zip(low, high, strict=True)]),
        *([each] for each in (values.mean(), values.sum(), values.min(), values.max(), len(values))),
        [values.std(), values.std(ddof=1)],
        distinct[counts == counts.max()].tolist(),
        # These are the percentages who agree, wherever on a rating scale agreement starts.
        *([100 * np.mean(values >= least)] if distinct[-1] <= 10 else [] for least in range(4, 9)),
    ]


def _is_statistic(row: Floats, others: Floats) -> bool:
    """Return whether a single statistic of the other rows gives each of this row's numbers."""
    fits: list[list[bool]] = []
    for value, column in zip(row, others.T, strict=True):
        if not np.isnan(value) and (statistics := _statistics(column)):
            within = 0.051 if value % 1 else 0.5 - 1e-9
            fits.append([any(abs(value - each) <= within for each in own) for own in statistics])
            if not np.all(fits, axis=0).any():
                return False
    return bool(fits)


def _chance(row: Floats, others: Floats) -> float:
    """Return a rough chance that one more response has just these numbers."""
    numbers = row[~np.isnan(row)]
    is_off_scale = (numbers < np.nanmin(others, initial=1)) | (numbers > np.nanmax(others, initial=10))
    if is_off_scale.any() or ((numbers % 1).any() and not np.nansum(others % 1)):
        return 0
    alike = others[:, ~np.isnan(row)] == numbers
    return 1 if alike.all(axis=1).any() else float(np.prod((alike.sum(axis=0) + 1) / (len(others) + 1)))


def _closing_statistics(labels: CodedColumn, values: Floats, apart: Bools, by_chance: float) -> int:
    """Return where the last rows start that are all statistics of those above, and hardly so by chance."""
    shapes, coded, end = labels.renamed(shape_of).codes, labels.where(_CODED.match), len(values)
    for start in range(end - 1, max(end - _LONGEST_BLOCK, 2) - 1, -1):
        above, is_unlikely = values[:start], False
        for row in range(start, len(values)):
            if _is_statistic(values[row], above):
                chance = _chance(values[row], above)
                of_label = (np.sum(shapes[:start] == shapes[row]) + 1) / (start + 1)
                # A row with an id like the others, or with one rating throughout, needs impossible numbers.
                is_usual = (coded[row] and of_label > 0.5) or not np.nanstd(values[row])
                is_unlikely |= row < end and (not chance if is_usual else chance * of_label < by_chance)
            elif not apart[row]:
                break
        else:
            end = start if is_unlikely else end
    return end


def _strays(labels: CodedColumn) -> Bools:
    """Mark the labels that do not belong to a series such as E1, E2 and E3, or to a list of addresses."""
    shapes = labels.renamed(lambda text: "@" if "@" in text else re.sub(r"\d+", "9", text)).codes
    alone: Bools = np.bincount(shapes)[shapes] == 1
    return ~labels.where(_CODED.match) | (alone & bool(alone.mean() < 0.5))


def _classify(labels: CodedColumn, values: Floats, after_gap: Bools, by_chance: float) -> tuple[Bools, Bools]:
    """Return the rows that surely are summaries, and those that may be."""
    named, coded, labelled = labels.where(is_summary_name), labels.where(_CODED.match), labels.where(bool)
    are_codes, filled = coded[:3].sum() > 1, ~np.isnan(values).all(axis=1)
    odd = ~coded if are_codes else (~labelled | coded & ~coded[:3].any()) & labelled[0]
    apart = named | (_strays(labels) if are_codes else odd | after_gap)
    is_last = np.logical_and.accumulate(apart[::-1])[::-1]
    is_no_person = labels.where(lambda text: is_named(text, "statistic"))
    clues = np.sum([named, is_no_person, odd & (is_last | named), apart & after_gap], axis=0)
    compared = named | is_last | (apart & labelled & (apart.sum() <= 2 * _LONGEST_BLOCK))
    closing = np.arange(len(values)) >= _closing_statistics(labels, values, apart, by_chance)
    for row in np.flatnonzero(compared & filled)[-3 * _LONGEST_BLOCK :]:
        above = values[:row][~(apart | closing)[:row]]
        if _is_statistic(values[row], others := above if len(above) > 1 else values[~apart]):
            clues[row] += 1 + (_chance(values[row], others) < _BY_CHANCE)
    follows = np.logical_or.accumulate((clues > 2) & is_last & filled)
    sure = filled & ((clues > 2) | (follows & (clues > 0)))
    return sure, filled & ~sure & (closing | (clues == 2) | (is_last & (follows.any() | (odd & labelled))))


def summary_rows(survey: Survey, key: Column | None, numeric: Sequence[Column]) -> tuple[Bools, Bools]:
    """Return the rows that surely are summaries, and those that may be.

    `key` is the column that labels the rows.
    """
    count = len(survey.rows)
    after_gap, gaps = np.zeros(count, dtype=bool), np.flatnonzero(np.diff(survey.rows) > 1) + 1
    if not numeric:
        return after_gap, after_gap
    labels = key.cells if key else compact(np.zeros(count, dtype=np.intp), [""])
    values = np.column_stack([column.numbers() for column in numeric[-_MOST_COMPARED:]])
    if 0 < len(gaps) < count / 3 and count - (start := gaps[-1]) <= _LONGEST_BLOCK:
        # A gap is a clue only if the rows below it have new labels, and most of them are statistics.
        fits = [_is_statistic(row, values[:start]) for row in values[start:] if not np.isnan(row).all()]
        are_known = key is not None and np.isin(labels.codes[start:], labels.codes[:start]).any()
        after_gap[start:] = 2 * sum(fits) >= len(fits) and not are_known
    return _classify(labels, values, after_gap, _BY_CHANCE_ALONE)


def summary_columns(columns: Sequence[Column]) -> tuple[list[Column], list[Column]]:
    """Return the columns that surely are summaries of those on their left, and those that may be."""
    if len(columns) < 3:
        return [], []
    values = np.array([column.numbers()[:_MOST_COMPARED].copy() for column in columns])
    headings = compact(np.arange(len(columns)), [column.wording for column in columns])
    sure, unsure = _classify(headings, values, np.zeros(len(columns), dtype=bool), _BY_CHANCE / 2)
    return [*compress(columns, sure)], [*compress(columns, unsure)]
