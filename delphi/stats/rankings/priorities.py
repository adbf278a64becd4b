"""Priority scores over several criteria, and the uncertainty of the order that they give.

Answers have one layer for each criterion, one row for each expert and one column for each item. They run
from 0 to 1, and a blank is NaN.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from delphi.stats import Floats, Ints
from delphi.stats.rankings.voting import ranks_of

Average = Literal["mean", "median"]

RESAMPLES = 1_000
_AT_ONCE = 500_000
"""How many resampled cells are held at a time. It keeps the memory small at any number of items."""


@dataclass(frozen=True)
class Priorities:
    by_criterion: Floats
    """The panel's average on each criterion (rows) for each item (columns), or NaN if it has no answer."""
    scores: Floats
    ranks: Ints
    rank_low: Ints
    rank_high: Ints


def rescaled_ranks(answers: Floats) -> Floats:
    """Replace each expert's answers on one criterion by their mid-ranks: 1 for the first, 0 for the last."""
    given = ~np.isnan(answers)
    size = given.sum(axis=1, keepdims=True)
    ranks = ranks_of(np.where(given, answers, -np.inf))
    return np.where(given, 0.5 + ((size + 1) / 2 - ranks) / np.maximum(size - 1, 1), np.nan)


def _means(answers: Floats, drawn: Floats) -> Floats:
    """Return each item's mean (rows) in each panel (columns). `drawn` counts each expert in each panel."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nan_to_num(answers).T @ drawn / (~np.isnan(answers).T @ drawn))


def _medians(answers: Floats, drawn: Floats) -> Floats:
    """Return the medians, as `_means` does the means. One sort serves all the panels."""
    size = (~np.isnan(answers).T @ drawn).astype(np.int64)
    narrow = np.min_scalar_type(len(drawn))
    counts, lower_half, upper_half = (each.astype(narrow) for each in (drawn, (size + 1) // 2, size // 2))
    passed, lower, upper = np.zeros((3, *size.shape), dtype=narrow)
    for experts in np.argsort(answers, axis=0)[:-1]:
        passed += counts[experts]
        lower += passed < lower_half
        upper += passed <= upper_half
    rising = np.sort(answers, axis=0).T
    middle = np.take_along_axis(rising, lower, axis=1) + np.take_along_axis(rising, upper, axis=1)
    return np.where(size > 0, middle / 2, np.nan)


def _combine(averages: Floats, weights: Floats, how: Average) -> Floats:
    """Return the weighted mean or median over the first axis, leaving out NaN."""
    shares = np.where(np.isnan(averages), 0, weights[:, None, None])
    shares /= shares.sum(axis=0)
    if how == "mean":
        return np.asarray((np.nan_to_num(averages) * shares).sum(axis=0))
    order = np.argsort(averages, axis=0)
    passed = np.take_along_axis(shares, order, axis=0).cumsum(axis=0).round(9)
    middle = np.stack([(passed < 0.5).sum(axis=0), (passed <= 0.5).sum(axis=0)])
    return np.asarray(np.take_along_axis(np.sort(averages, axis=0), middle, axis=0).mean(axis=0))


def _places(scores: Floats) -> Ints:
    """Return each score's place in its row, from 1 for the highest. Equal scores share the better place."""
    falling = -scores.round(9)
    order = np.argsort(falling, axis=1)
    is_new = np.diff(np.take_along_axis(falling, order, axis=1), axis=1, prepend=np.nan) != 0
    places = np.empty(scores.shape, dtype=np.intp)
    shared = np.maximum.accumulate(is_new * np.arange(1, scores.shape[1] + 1), axis=1)
    np.put_along_axis(places, order, shared, axis=1)
    return places


def _drawn_panels(experts: int, rng: np.random.Generator) -> Floats:
    """Count each expert (rows) in each panel (columns). The first panel is the real one."""
    resampled = rng.multinomial(experts, np.full(experts, 1 / experts), RESAMPLES)
    return np.column_stack([np.ones(experts), resampled.T])


def _ranks_with_intervals(scores: Floats) -> tuple[Ints, Ints, Ints]:
    """Return the ranks in the first row, and the ends of the middle 95% of those in the other rows."""
    places = _places(scores)
    low, high = np.quantile(places[1:], [0.025, 0.975], axis=0, method="inverted_cdf").astype(np.intp)
    return places[0], np.minimum(low, places[0]), np.maximum(high, places[0])


def place_intervals(points: Floats, *, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Return the ends of the middle 95% of each option's places when ballots are drawn with replacement.

    `points` has a row for each ballot and a column for each option. The order of the rows does not matter.
    """
    drawn = _drawn_panels(len(points), rng)
    return _ranks_with_intervals(drawn.T @ points[np.lexsort(points.T)])[1:]


def prioritise(
    answers: Floats,
    weights: Floats,
    *,
    average: Average = "mean",
    combine: Average = "mean",
    rng: np.random.Generator,
) -> Priorities:
    """Score and rank the items. Each needs an answer on some criterion, and every weight is above 0.

    `average` is taken over the experts within each criterion, and `combine` over the criteria. A rank's
    interval is the middle 95% of the item's ranks when whole experts are drawn with replacement. Where a
    drawn panel has no answer to a cell, the real panel's average stands in.
    """
    criteria, experts, items = answers.shape
    # Experts are ordered by their answers, so that their names cannot change the draws.
    answers = answers[:, sorted(range(experts), key=lambda k: np.nan_to_num(answers[:, k], nan=-1).tobytes())]
    drawn = _drawn_panels(experts, rng)
    over_experts = _means if average == "mean" else _medians
    observed, scores = np.empty((criteria, items)), np.empty((drawn.shape[1], items))
    step = max(1, _AT_ONCE // (RESAMPLES * criteria))
    for start in range(0, items, step):
        own = slice(start, start + step)
        averages = np.stack([over_experts(layer[:, own], drawn) for layer in answers])
        observed[:, own] = averages[..., 0]
        averages = np.where(np.isnan(averages), averages[..., :1], averages)
        scores[:, own] = _combine(averages, weights / weights.max(), combine).T
    return Priorities(observed.round(12), scores[0].round(12), *_ranks_with_intervals(scores))


def modal_shares(answers: Floats) -> Floats:
    """Return, for each item on one criterion, the share who gave its commonest answer, or NaN if none did."""
    rising, position = np.sort(answers, axis=0), np.arange(len(answers))[:, None]
    is_new = np.diff(rising, axis=0, prepend=np.nan) != 0
    runs = position + 1 - np.maximum.accumulate(np.where(is_new, position, 0), axis=0)
    size = (~np.isnan(answers)).sum(axis=0)
    return np.asarray(runs.max(axis=0) / np.where(size, size, np.nan))
