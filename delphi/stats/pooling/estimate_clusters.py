"""A test of whether plain estimates, which come with no range of their own, form two camps."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log

import numpy as np

from delphi.stats import Floats, Ints
from delphi.stats.base.robust import winsorised

FEWEST_IN_CAMP, SMALLEST_CAMP = 3, 0.1
_SMALL_CAMP = 0.3
_FAR_RATIO, _DISTINCT_RATIO = 20, 5
_FAR_SHARE = 0.4
"""Camps are also far apart if this much of a bounded range lies between them."""
_SD_PER_MEAN_DEVIATION = 1.25
_CLEAR = 1.25


@dataclass(frozen=True)
class TwoMedians:
    """The best division of sorted values into two clusters, by their distances from each cluster's median."""

    below: int
    """How many values are in the lower cluster."""
    distance: float
    """The distance between the two medians."""
    separation: float
    """That distance in robust standard deviations within the clusters."""
    is_heaped: bool
    """Whether half the values sit exactly on a median, so that rounding may hide their scatter."""


def two_medians(rising: Floats) -> TwoMedians:
    n, values = len(rising), winsorised(rising - np.median(rising))
    sums, cuts = np.append(0, values.cumsum()), np.arange(2, n - 1)

    def deviations(start: Ints | int, stop: Ints | int) -> Floats:
        """Sum the distances from a stretch's median: its upper half less its lower half."""
        half = (stop - start) // 2
        return np.asarray(sums[stop] - sums[stop - half] - sums[start + half] + sums[start])

    totals = deviations(0, cuts) + deviations(cuts, n)
    below = int(cuts[(totals / (np.ptp(values) or 1)).round(9).argmin()])
    low, high = np.median(values[:below]), np.median(values[below:])
    residuals = np.abs(values - np.where(np.arange(n) < below, low, high))
    # A stray counts as no further from its camp than the camps are from each other.
    spread = _SD_PER_MEAN_DEVIATION * np.minimum(residuals, high - low).mean()
    separation = (high - low) / max(spread, 1e-3 * (high - low)) if high > low else 0
    return TwoMedians(below, float(high - low), float(separation), bool(2 * (residuals == 0).sum() >= n))


@dataclass(frozen=True)
class EstimateCamps:
    below: int
    """How many values are in the lower camp."""
    separation: float
    is_clear: bool
    """Whether the separation is well beyond what is needed."""


def _splits(rising: Floats, span: float) -> Iterator[tuple[TwoMedians, float]]:
    """Yield the best split in logarithms and as the values are, each with the separation that it needs.

    Camps that are far apart need only be distinct. Nearer ones must be tight, since round numbers and long
    tails leave gaps in a single cluster. Chance leaves wider gaps in a small panel.
    """
    n, positive = len(rising), rising[rising > 0]
    distinct, tight = 3.5 + 18 / n, 7 + 50 / n
    logs = two_medians(np.log(rising.clip(positive[0]))) if len(positive) >= 0.8 * n else None
    if logs and logs.distance >= log(_DISTINCT_RATIO) - 1e-9:
        yield logs, distinct if logs.distance >= log(_FAR_RATIO) - 1e-9 else tight
    plain = two_medians(rising)
    if plain.distance >= _FAR_SHARE * span:
        yield plain, min(4.5 + 32 / n, tight)
    elif not plain.is_heaped and (logs is None or logs.separation >= tight):  # A long tail is no camp.
        yield plain, tight


def camps_of_estimates(rising: Floats, *, span: float) -> EstimateCamps | None:
    """Find two camps among sorted estimates. `span` is the distance between the limits, if there are any."""
    n = len(rising)
    found = []
    for split, needed in _splits(rising, span) if n >= 2 * FEWEST_IN_CAMP else ():
        minority = min(split.below, n - split.below)
        # A small camp must stand further off, since a few strays often fall on one side.
        margin = split.separation / needed / (1 + 3 * max(_SMALL_CAMP - minority / n, 0))
        if margin >= 1 and minority >= max(FEWEST_IN_CAMP, SMALLEST_CAMP * n):
            found.append(EstimateCamps(split.below, split.separation, margin >= _CLEAR))
    return max(found, key=lambda camps: camps.is_clear, default=None)
