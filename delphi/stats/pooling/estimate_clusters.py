"""A test of whether plain estimates, which come with no range of their own, form two camps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import log

import numpy as np

from delphi.stats import Floats
from delphi.stats.base.robust import best_cut, winsorised

FEWEST_IN_CAMP, SMALLEST_CAMP = 3, 0.1
_SMALL_CAMP = 0.3
_FAR_RATIO, _DISTINCT_RATIO = 20, 5
_FAR_SHARE = 0.4
"""Camps are also far apart if this much of a bounded range lies between them."""
_SD_PER_MEAN_DEVIATION = 1.25
_CLEAR = 1.25
_OWN_SEPARATION = 4
"""How many of its own standard deviations a small camp stands from the other. A long tail stands closer."""
_POSITIVE = 2 / 3
"""The least share of positive values for logarithms to be tried."""


@dataclass(frozen=True)
class TwoMedians:
    """The best division of sorted values into two clusters, by their distances from each cluster's median."""

    below: int
    """How many values are in the lower cluster."""
    distance: float
    """The distance between the two medians."""
    separation: float
    """That distance in robust standard deviations within the clusters."""
    smaller: int
    """How many values are in the smaller cluster."""
    is_tail: bool
    """Whether the smaller cluster is scattered too widely, for its distance, to hold one view."""
    is_heaped: bool
    """Whether half the values, zeros aside, sit on a median, so that rounding may hide their scatter."""


def two_medians(rising: Floats) -> TwoMedians:
    n, centred = len(rising), rising - np.median(rising)
    values = winsorised(centred)
    below = best_cut(values)
    low, high = np.median(values[:below]), np.median(values[below:])
    residuals = np.abs(values - np.where(np.arange(n) < below, low, high))
    # A stray counts as no further from its camp than the camps are from each other.
    spread = _SD_PER_MEAN_DEVIATION * np.minimum(residuals, high - low).mean()
    separation = (high - low) / max(spread, 1e-3 * (high - low)) if high > low else 0
    # Winsorising would make the few values of a small cluster look alike.
    few = min(centred[:below], centred[below:], key=len)
    scatter = _SD_PER_MEAN_DEVIATION * np.abs(few - np.median(few)).mean()
    return TwoMedians(
        below=below,
        distance=float(high - low),
        separation=float(separation),
        smaller=len(few),
        is_tail=bool(len(few) < _SMALL_CAMP * n and high - low < _OWN_SEPARATION * scatter),
        is_heaped=bool(2 * (residuals[rising != 0] == 0).sum() >= np.count_nonzero(rising)),
    )


def _in_logarithms(rising: Floats) -> TwoMedians | None:
    """Split the positive values. The others have no logarithm, so they join the lower cluster afterwards."""
    positive = rising[rising > 0]
    if len(positive) < _POSITIVE * len(rising):
        return None
    split = two_medians(np.log(positive))
    return replace(split, below=split.below + len(rising) - len(positive))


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
    n, logs = len(rising), _in_logarithms(rising)
    distinct, tight = 3.5 + 18 / n, 7 + 50 / n
    if logs and logs.distance >= log(_DISTINCT_RATIO) - 1e-9:
        yield logs, distinct if logs.distance >= log(_FAR_RATIO) - 1e-9 else tight
    plain = two_medians(rising)
    if plain.distance >= _FAR_SHARE * span:
        yield plain, min(4.5 + 32 / n, tight)
    elif not plain.is_heaped and rising[1] < 0 < rising[-2]:  # Errors on both sides of zero do not multiply.
        yield plain, 4 + 64 / n
    elif not plain.is_heaped and (logs is None or logs.separation >= tight):  # A long tail is no camp.
        yield plain, tight


def camps_of_estimates(rising: Floats, *, span: float) -> EstimateCamps | None:
    """Find two camps among sorted estimates. `span` is the distance between the limits, if there are any."""
    n = len(rising)
    if 2 * (rising < 0).sum() > n:  # Losses are compared by their size, as gains are.
        mirrored = camps_of_estimates(-rising[::-1], span=span)
        return mirrored and replace(mirrored, below=n - mirrored.below)
    found = []
    for split, needed in _splits(rising, span) if n >= 2 * FEWEST_IN_CAMP else ():
        # A small camp must stand further off, since a few strays often fall on one side.
        margin = split.separation / needed / (1 + 3 * max(_SMALL_CAMP - split.smaller / n, 0))
        if margin >= 1 and not split.is_tail and split.smaller >= max(FEWEST_IN_CAMP, SMALLEST_CAMP * n):
            found.append(EstimateCamps(split.below, split.separation, margin >= _CLEAR))
    return max(found, key=lambda camps: camps.is_clear, default=None)
