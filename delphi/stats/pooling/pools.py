"""Mathematical pools of several experts' distributions. Weights sum to one."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from delphi.stats import Floats
from delphi.stats.curves.exact import Cdfs, Curves

T = TypeVar("T", bound=np.generic)

FLAT = 1e-11
"""A CDF that rises by less than this has a gap there."""
# The root search tries these shares of a cell. The first six are offsets from the secant estimate, and
# converge quickly on a smooth CDF. The others shrink the cell whatever the CDF's shape.
_PROBES = np.array([-0.05, 0.05, -2e-3, 2e-3, -1e-5, 1e-5, 1e-4, 1 / 3, 2 / 3, 1 - 1e-4])
_FROM_SECANT = np.arange(len(_PROBES)) < 6
_MOST_STEPS = 400
"""Each step cuts a cell to a third or less, so this many reach from the largest value to the smallest."""
OUTLINE = np.array([0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99])


def equal_weights(experts: int) -> Floats:
    return np.full(experts, 1 / experts)


def _is_large_panel(weights: Floats) -> bool:
    """Return whether the panel is so large that its pool is smooth, and costly to evaluate at many places."""
    return bool(weights @ weights < 1 / 101)


def linear_quantiles(curves: Cdfs, p: Floats, *, weights: Floats) -> Floats:
    """Invert the weighted mean of the CDFs. Where it is flat at p, take the middle of the gap."""
    # The answer lies among the experts' own quantiles. Starting from them by rank, not by value,
    # keeps its precision when one expert is many orders of magnitude from the rest.
    own = np.sort(curves.quantile(p), axis=0)
    large_panel = _is_large_panel(weights)
    x, close = np.unique(thin_by_rank(own, 5 if large_panel else 7)), 1e-4 if large_panel else 1e-7
    finest = 1e-15 * np.abs(x[x != 0]).min(initial=1e100)
    cdf, targets = weights @ curves.cdf(x), np.array([p - FLAT, p + FLAT])
    for step in range(_MOST_STEPS + 1):
        after = np.searchsorted(np.maximum.accumulate(cdf), targets)
        before, after = (after - 1).clip(0), after.clip(0, len(x) - 1)
        start, width, rise = x[before], x[after] - x[before], cdf[after] - cdf[before]
        share = ((p - cdf[before]) / np.maximum(rise, 1e-300)).clip(0, 1)
        # A cell that hardly rises may still hold the end of a gap.
        rough = ((rise > close) | (width > close * (x[-1] - x[0]))) & (width > 1e-13 * np.abs(start) + finest)
        if not rough.any() or step == _MOST_STEPS:
            found = np.where(rise > close, x[after], start + share * width)  # At a jump, take its position.
            break
        shares = share[rough, None] * _FROM_SECANT + _PROBES
        if large_panel and step < 3:
            shares = shares[:, :4]
        trial = np.unique((start[rough, None] + shares * width[rough, None])[(shares > 0) & (shares < 1)])
        order = np.argsort(x := np.append(x, trial), kind="stable")
        x, cdf = x[order], np.append(cdf, weights @ curves.cdf(trial))[order]
    return np.asarray(found.clip(own[0], own[-1]).mean(axis=0))


def thin_by_rank(rising: NDArray[T], most: int) -> NDArray[T]:
    """Thin a sorted array to at most `most` entries that are evenly spaced by rank."""
    if len(rising) <= most:
        return rising
    return rising[np.linspace(0, len(rising) - 1, most).round().astype(np.intp)]


def linear_mass(curves: Curves, low: float, high: float, *, weights: Floats) -> float:
    """Return the linear pool's probability of a closed interval."""
    margin = 1e-13 * max(abs(low), abs(high)) or 1e-300
    below, up_to = weights @ curves.cdf(np.array([low - margin, high + margin]))
    return float(up_to - below)


def average_quantiles(curves: Curves, p: Floats, *, weights: Floats) -> Floats:
    """Return the weighted mean of the experts' quantiles (Vincentisation)."""
    return weights @ curves.quantile(p)


def log_masses(curves: Curves, edges: Floats) -> Floats:
    """Return each expert's log probability of each cell.

    Far out in a tail, differences of the CDF have no digits left, so the density is used instead.
    """
    mass = np.diff(curves.cdf(edges))
    faint = ~(mass > 1e-9)
    np.log(mass.clip(1e-9, out=mass), out=mass)
    if len(cells := np.flatnonzero(faint.any(axis=0))):
        rough = curves.log_density((edges[cells] + edges[cells + 1]) / 2)
        rough += np.log(edges[cells + 1] - edges[cells])
        mass[faint] = np.minimum(rough[faint[:, cells]], np.log(1e-9))
    return mass


@dataclass(frozen=True)
class VarianceSplit:
    mean: float
    within: float
    between: float


def split_variance(means: Floats, variances: Floats, *, weights: Floats) -> VarianceSplit:
    """Split a linear pool's variance into the experts' own doubt and their disagreement."""
    shift = means - means[0]
    centre = weights @ shift
    return VarianceSplit(
        float(means[0] + centre), float(weights @ variances), float(weights @ (shift - centre) ** 2)
    )


@dataclass(frozen=True)
class NormalPosterior:
    mean: float
    sd: float
    effective_experts: float
    """How many independent experts would give the same precision."""

    def quantile(self, p: Floats, lower: float = -np.inf, upper: float = np.inf) -> Floats:
        """Return the posterior's quantiles, under a prior that is flat between the limits."""
        below, up_to = ndtr((np.array([lower, upper]) - self.mean) / self.sd)
        return np.asarray(self.mean + self.sd * ndtri(below + p * (up_to - below)))


def bayesian_normal(
    means: Floats, variances: Floats, *, weights: Floats, correlation: float
) -> NormalPosterior | None:
    """Return the posterior if each expert's mean is the truth plus a normal error of their own variance.

    Every pair of errors has the same `correlation`. The evidence is the precision-weighted mean. Weights that
    also exploit the correlation would turn negative, and put the pool outside every expert's range.

    An expert who is sure of one value is left out. Returns None if all are.
    """
    counted = (variances > 0) & (weights > 0)
    if not counted.any():
        return None
    share = weights[counted] * (variances[counted].min() / variances[counted])
    share /= share.sum()
    errors = share * np.sqrt(variances[counted])
    independent = errors @ errors
    variance = (1 - correlation) * independent + correlation * errors.sum() ** 2
    return NormalPosterior(
        float(share @ means[counted]), np.sqrt(variance), counted.sum() * independent / variance
    )


def leave_one_out_quantiles(curves: Cdfs, p: Floats) -> Floats:
    """Return the equal-weight linear pool's quantiles with each of two or more experts left out in turn.

    All these pools are read off one grid, which is refined where they cross p. So the work grows with
    the number of experts, not with its square.
    """
    own = np.sort(curves.quantile(p), axis=0)
    n = len(own)
    budget = max(4, 1_200 // n)
    grid, targets = np.unique(thin_by_rank(own, budget)), np.array([p - FLAT, p + FLAT])
    each, expert = curves.cdf(grid), np.arange(n)
    for last in (False, False, False, True):
        rest = (each.sum(axis=0) - each) / (n - 1)
        after = (rest.T.copy() < targets[..., None, None]).sum(axis=2, dtype=np.int16)
        before, after = (after - 1).clip(0), after.clip(0, len(grid) - 1)
        cells = np.unique(before[after > before])
        parts = min(budget * len(p) // max(len(cells), 1), 12)
        if last or parts < 2 or not len(cells):
            break
        trial = np.linspace(grid[cells], grid[cells + 1], parts + 1)[1:-1].ravel()
        kept = np.union1d(before, after)
        order = np.argsort(grid := np.append(grid[kept], trial), kind="stable")
        grid, each = grid[order], np.hstack([each[:, kept], curves.cdf(trial)])[:, order]
    start, rise = rest[expert, before], rest[expert, after] - rest[expert, before]
    share = ((targets[..., None] - start) / np.maximum(rise, 1e-300)).clip(0, 1)
    found = (grid[before] + share * (grid[after] - grid[before])).mean(axis=0)
    return np.asarray(found.T.clip(own[0], own[-1]))


def linear_pool_points(curves: Cdfs, *, weights: Floats) -> tuple[Floats, Floats]:
    """Return points (p, x) of the linear pool's CDF, at about every fifth percentile and in both tails."""
    z = np.linspace(-3, 3, 9 if _is_large_panel(weights) else 41)
    sample = curves.quantile(ndtr(z)).ravel()
    order = sample.argsort()
    running = np.outer(weights, np.exp(-(z**2) / 2)).ravel()[order].cumsum()
    x = sample[order[np.searchsorted(running, (OUTLINE + FLAT) * running[-1])]]
    return (weights @ curves.cdf(x)).clip(0, 1), x
