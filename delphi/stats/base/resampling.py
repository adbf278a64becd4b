"""The bootstrap (Efron, 1979) of people who fall into kinds, within which they are interchangeable."""

from collections.abc import Callable
from functools import lru_cache
from itertools import combinations
from math import comb, prod

import numpy as np
from scipy.special import gammaln

from delphi.stats import Bools, Floats, Ints

_PILOT, _DRAWS = 200, 2_000
_MOST_CELLS = 200_000
"""Fewer resamples are drawn where they would fill more cells than this, but never under twice the pilot."""


@lru_cache(maxsize=256)
def _compositions(n: int, kinds: int) -> tuple[Ints, Floats]:
    """List every way to share `n` people among the kinds, with its log multinomial coefficient."""
    bars = np.array([(-1, *each, n + kinds - 1) for each in combinations(range(n + kinds - 1), kinds - 1)])
    ways = np.diff(bars) - 1
    return ways, gammaln(n + 1) - gammaln(ways + 1).sum(axis=1)


def _every_resample(strata: list[Ints]) -> tuple[Ints, Floats]:
    """List every resample with its probability."""
    resamples, logs = np.zeros((1, 0), dtype=np.intp), np.zeros(1)
    for counts in strata:
        n = int(counts.sum())
        ways, coefficients = _compositions(n, len(counts)) if len(counts) > 1 else (counts[None], np.zeros(1))
        resamples = np.hstack([resamples.repeat(len(ways), axis=0), np.tile(ways, (len(resamples), 1))])
        logs = np.add.outer(logs, coefficients + ways @ np.log(counts / n)).ravel()
    return resamples, np.exp(logs)


def bootstrap_probability(
    strata: list[Ints], test: Callable[[Ints], Bools], *, width: int = 1, is_rough: bool = False
) -> float:
    """Return the probability that a resample passes the test. Each stratum keeps its size.

    A stratum counts its people of each kind, with no zeros. `test` gets a row for each resample, with the
    strata's counts side by side, and may need `width` cells for each. The result is exact where there are few
    possible resamples. Otherwise they are drawn from a fixed seed, and no more once a pilot all agree.
    With `is_rough`, the pilot is all that is drawn.
    """
    draws = min(max(_MOST_CELLS // max(width, sum(map(len, strata))), 2 * _PILOT), _DRAWS)
    draws = _PILOT if is_rough else draws
    if prod(comb(int(counts.sum()) + len(counts) - 1, len(counts) - 1) for counts in strata) <= draws:
        resamples, probabilities = _every_resample(strata)
        return float(probabilities @ test(resamples))
    rng = np.random.default_rng(0)

    def passes(size: int) -> int:
        drawn = [rng.multinomial(counts.sum(), counts / counts.sum(), size) for counts in strata]
        return int(test(np.hstack(drawn)).sum())

    pilot = passes(_PILOT)
    return pilot / _PILOT if is_rough or pilot in (0, _PILOT) else (pilot + passes(draws - _PILOT)) / draws
