"""Summaries that a slip of the keyboard cannot move far."""

import numpy as np

from delphi.stats import Bools, Floats, Ints

_WINSORISED = 0.05
_FEWEST_TO_TELL = 5
_WILD_GAP, _WILD_LOG_GAP = 10, 1.5


def winsorised(values: Floats) -> Floats:
    """Pull in the highest and the lowest twentieth of each row, and at least one value at each end."""
    n = values.shape[-1]
    k = min(max(int(_WINSORISED * n), 1), (n - 1) // 2)
    rising = np.sort(values)
    return values.clip(rising[..., k, None], rising[..., n - 1 - k, None])


def mean_deviation(values: Floats) -> float:
    """Return the mean distance of the winsorised values from their median."""
    return float(np.abs(winsorised(values) - np.median(values)).mean())


def best_cut(rising: Floats) -> int:
    """Cut four or more sorted values in two, closest to the two medians. Return the lower part's size."""
    n = len(rising)
    sums, cuts = np.append(0, rising.cumsum()), np.arange(2, n - 1)

    def deviations(start: Ints | int, stop: Ints | int) -> Floats:
        """Sum the distances from a stretch's median: its upper half less its lower half."""
        half = (stop - start) // 2
        return np.asarray(sums[stop] - sums[stop - half] - sums[start + half] + sums[start])

    totals = deviations(0, cuts) + deviations(cuts, n)
    return int(cuts[(totals / (np.ptp(rising) or 1)).round(9).argmin()])


def is_wild(values: Floats) -> Bools:
    """Mark the highest and the lowest value if they lie far beyond the span of all the others.

    Far is ten times that span, or one and a half times it in logarithms and by a factor of five.
    """
    if len(values) < _FEWEST_TO_TELL:
        return np.zeros(len(values), dtype=bool)
    rising = np.sort(values)
    low, high = rising[1], rising[-2]
    if high < 0:
        return is_wild(-values)
    reach = _WILD_GAP * ((high - low) or abs(high)) or np.inf
    floor, ceiling = low - reach, high + reach
    if low > 0:
        factor = max(min(high / low, 1e50) ** _WILD_LOG_GAP, 5)
        floor, ceiling = max(floor, low / factor), min(ceiling, high * factor)
    return np.asarray((values < floor) | (values > ceiling))
