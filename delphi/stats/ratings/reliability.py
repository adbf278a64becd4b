"""Agreement between raters over a set of items: Kendall's W, the intraclass correlation and Gwet's AC2.

Any rating may be missing. With none missing, each is the textbook statistic. Intervals are 95%.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import fdtri, stdtrit

from delphi.stats import Floats, Ints

_UPPER = 0.975


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Ratings:
    """The ratings that were given, one entry each. Raters and items are numbered from 0, without gaps."""

    rater: Ints
    item: Ints
    point: Ints
    """The rating's position on a scale of `points` equal steps, from 0."""
    points: int

    def _tallies(self, owner: Ints) -> Floats:
        size = (owner.max() + 1) * self.points
        counts = np.bincount(owner * self.points + self.point, minlength=size)
        return counts.reshape(-1, self.points).astype(np.float64)

    @cached_property
    def by_item(self) -> Floats:
        return self._tallies(self.item)

    @cached_property
    def by_rater(self) -> Floats:
        return self._tallies(self.rater)


def kendall_w(ratings: Ratings) -> Estimate | None:
    """Return Kendall's W, corrected for ties, with a jackknife interval over the raters.

    W is (1 + (k - 1) r) / k, where r is the pooled correlation between raters' ranks and k the mean number of
    raters of an item. Each rater ranks only the items that they rated. Returns None if too few told the items
    apart.
    """
    rater, item, tallies = ratings.rater, ratings.item, ratings.by_rater
    rated = tallies.sum(axis=1, keepdims=True)
    rank = ((tallies.cumsum(axis=1) - (tallies + rated) / 2) / (rated + 1))[rater, ratings.point]
    square, sizes = rank * rank, ratings.by_item.sum(axis=1)
    sums, squares = np.bincount(item, rank), np.bincount(item, square)
    shared, possible = (sums**2 - squares).sum(), (sizes - 1) @ squares
    shared_without = shared - 2 * np.bincount(rater, rank * sums[item] - square)
    possible_without = possible - np.bincount(rater, squares[item] + (sizes[item] - 2) * square)
    if len(tallies) < 3 or not (possible_without > 1e-12).all():
        return None
    n, k, r = len(tallies), sizes.mean(), shared / possible
    margin = stdtrit(n - 1, _UPPER) * np.sqrt((n - 1) * (shared_without / possible_without).var())
    return Estimate(*((1 + (k - 1) * (r + np.array([0, -margin, margin]))) / k).clip(0, 1).tolist())


def icc(ratings: Ratings) -> tuple[Estimate, Estimate] | None:
    """Return ICC(2,1) and ICC(2,k): two-way random effects, absolute agreement, for one rater and the mean.

    The variance components come from Henderson's first method, which allows gaps. The interval is that of
    Shrout and Fleiss (1979), with the mean numbers of ratings in place of the numbers of items and raters.
    Returns None if the ratings do not vary, or are too few to tell raters from items.
    """
    values = np.arange(ratings.points) - ratings.point.mean()
    per_item, per_rater = ratings.by_item.sum(axis=1), ratings.by_rater.sum(axis=1)
    total, items, raters = len(ratings.point), len(per_item), len(per_rater)
    sums_of_squares = [
        ((ratings.by_item @ values) ** 2 / per_item).sum(),
        ((ratings.by_rater @ values) ** 2 / per_rater).sum(),
        ratings.by_item.sum(axis=0) @ values**2,
    ]
    error_df = total - items - raters + 1
    if error_df < 1 or min(items, raters) < 2 or sums_of_squares[2] < 1e-9:
        return None
    item_weight, rater_weight = per_item @ per_item / total, per_rater @ per_rater / total
    expected = [
        [total - item_weight, items - rater_weight, items - 1],
        [raters - item_weight, total - rater_weight, raters - 1],
        [total - item_weight, total - rater_weight, total - 1],
    ]
    of_items, of_raters, error = np.linalg.solve(expected, sums_of_squares)
    k, n, error = total / items, total / raters, max(error, 0)
    between_items, between_raters = max(error + k * of_items, 0), max(error + n * of_raters, 0)
    noise = k * between_raters + (k * n - k - n) * error
    if noise < 1e-9:
        return Estimate(1, 1, 1), Estimate(1, 1, 1)

    def correlation(f: Floats | float) -> Floats:
        return np.asarray(n * (between_items - f * error) / (f * noise + n * between_items))

    r = max(float(correlation(1)), 0)
    parts = np.array([k * r * between_raters, (n * (1 - r) + k * r * (n - 1)) * error])
    df = parts.sum() ** 2 / (parts**2 @ [1 / (raters - 1), 1 / error_df]) if parts.any() else error_df
    single = correlation(np.array([1, fdtri(items - 1, df, _UPPER), fdtri(items - 1, df, 1 - _UPPER)]))
    average = k * single / np.maximum(1 + (k - 1) * single, 1e-9)
    return Estimate(*single.clip(-1, 1).tolist()), Estimate(*average.clip(-1, 1).tolist())


def gwet_ac2(ratings: Ratings) -> Estimate | None:
    """Return Gwet's AC2 with quadratic weights, and his interval over the items, as irrCAC computes them.

    Returns None unless there are two items, one of them with two ratings.
    """
    tallies, q = ratings.by_item, ratings.points
    sizes, items = tallies.sum(axis=1), len(tallies)
    if items < 2 or not (is_paired := sizes > 1).any():
        return None
    weights = 1 - (np.subtract.outer(np.arange(q), np.arange(q)) / (q - 1)) ** 2
    observed = (tallies * (tallies @ weights - 1)).sum(axis=1) / np.maximum(sizes * (sizes - 1), 1)
    shares = tallies / sizes[:, None]
    chances = weights.sum() / (q * (q - 1)) * shares @ (1 - shares.mean(axis=0))
    chance = chances.mean()
    each = (observed - chance * is_paired) / (1 - chance) / is_paired.mean()
    value = each.mean()
    influence = each - 2 * (1 - value) * (chances - chance) / (1 - chance)
    margin = stdtrit(items - 1, _UPPER) * influence.std(ddof=1) / np.sqrt(items)
    return Estimate(float(value), float(min(value, max(value - margin, -1))), float(min(value + margin, 1)))
