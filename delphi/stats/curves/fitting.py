"""Fit every family to many judgments at once, and choose among them."""

from dataclasses import dataclass

import numpy as np

from delphi.stats import Bools, Floats, Ints
from delphi.stats.base.least_squares import Residuals, concatenated_ranges, minimise
from delphi.stats.curves.distributions import (
    ANCHORS,
    DISTRIBUTIONS,
    Distribution,
    every_transform,
    possible_anchors,
)

FIT_TOLERANCE = 0.02
"""The most by which an acceptable fit may miss a stated probability."""
EXACT = -1
"""Takes the place of a family's index where none fits well enough, so that the exact curve is used."""
FAMILY_NAMES = (*DISTRIBUTIONS, "exact")
CHOOSABLE = np.array([[family.finite_variance] for family in DISTRIBUTIONS.values()])
"""Marks the families that can be chosen, which are those with a finite variance."""

_EQUALLY_GOOD = 1e-10
_PAIR_PLACES = np.linspace(0, 1, 5)[:, None]
"""Where, from a judgment's first pair of points to its last, the further searches start."""
_MOST_START_ERROR = 4
"""A starting point whose error is this many times the best so far is skipped, as it does no better."""

_SHAPES = tuple({family.shape: family for family in DISTRIBUTIONS.values()}.values())
"""One family for each distinct CDF of the transformed value."""
_SHAPE_NUMBERS = np.arange(len(_SHAPES) + 1)
_SHAPE_OF = np.array([[each.shape for each in _SHAPES].index(f.shape) for f in DISTRIBUTIONS.values()])
_BY_SHAPE = _SHAPE_OF.argsort(kind="stable")
_ANCHOR_OF = np.array([ANCHORS.index(family.anchor) for family in DISTRIBUTIONS.values()])


@dataclass(frozen=True)
class CdfPoints:
    """The CDF points (p, x) of many judgments, each sorted, joined end to end.

    `sizes`, `lower`, `upper` and `positive` have one entry per judgment.
    """

    p: Floats
    x: Floats
    sizes: Ints
    lower: Floats
    upper: Floats
    positive: Bools
    """Whether the quantity must be above 0, whatever its limits."""

    @property
    def firsts(self) -> Ints:
        """The index of each judgment's first point."""
        return np.asarray(self.sizes.cumsum() - self.sizes)

    def of(self, judgments: Ints) -> "CdfPoints":
        """Select some of the judgments."""
        at = concatenated_ranges(self.firsts[judgments], self.sizes[judgments])
        limits = self.lower[judgments], self.upper[judgments]
        return CdfPoints(self.p[at], self.x[at], self.sizes[judgments], *limits, self.positive[judgments])

    def transformed(self, family: Distribution) -> Floats:
        return family.transform(self.x, self.lower.repeat(self.sizes), self.upper.repeat(self.sizes))


@dataclass(frozen=True)
class ChosenFits:
    """Each judgment's chosen family, as an index of `DISTRIBUTIONS`, and its fit.

    The exact curve has an error of 0.
    """

    family: Ints
    centre: Floats
    width: Floats
    sse: Floats

    def of(self, judgments: Ints) -> "ChosenFits":
        return ChosenFits(*(column[judgments] for column in vars(self).values()))


@dataclass(frozen=True)
class Fits:
    """The fit of every family (by row, in the order of `DISTRIBUTIONS`) to every judgment (by column).

    An entry is NaN where the limits do not allow the family.
    """

    centre: Floats
    width: Floats
    sse: Floats
    miss: Floats
    """The largest distance from a stated probability."""
    admissible: Bools
    """Whether the fit is determined, has a finite variance, and has its 1% and 99% points in the limits."""

    def choose(self, within: float = FIT_TOLERANCE) -> ChosenFits:
        """Choose the admissible family of least error that misses by at most `within`, or else `EXACT`."""
        sse = np.where(self.admissible & (self.miss <= within), self.sse, np.inf)
        least = sse.min(axis=0)
        found, best = np.isfinite(least), (sse <= least + _EQUALLY_GOOD).argmax(axis=0)
        at = best, np.arange(len(best))
        return ChosenFits(
            np.where(found, best, EXACT), self.centre[at], self.width[at], np.where(found, sse[at], 0)
        )


class _Problems:
    """Least-squares problems, each of one family and one judgment, with their points joined end to end.

    They are sorted by `shape`, a position in `_SHAPES`, so that one call serves all that share a CDF.
    """

    def __init__(self, shape: Ints, sizes: Ints, y: Floats, p: Floats) -> None:
        self.shape, self.sizes, self.y, self.p = shape, sizes, y, p
        self.firsts, self.owner = sizes.cumsum() - sizes, np.arange(len(sizes)).repeat(sizes)
        ends = shape.repeat(sizes).searchsorted(_SHAPE_NUMBERS).tolist()
        self._runs = [
            (family, slice(start, end))
            for family, start, end in zip(_SHAPES, ends, ends[1:], strict=False)
            if start < end
        ]

    def of(self, which: Ints) -> "_Problems":
        """Select some of the problems, in rising order."""
        at = concatenated_ranges(self.firsts[which], sizes := self.sizes[which])
        return _Problems(self.shape[which], sizes, self.y[at], self.p[at])

    def only(self, kept: Bools) -> "_Problems":
        """Keep some of each problem's points."""
        return _Problems(self.shape, np.bincount(self.owner[kept]), self.y[kept], self.p[kept])

    def scores(self) -> Floats:
        p = np.minimum(np.maximum(self.p, 0.001), 0.999)
        return np.concatenate([family.scores(p[run]) for family, run in self._runs])

    def errors(self, centre: Floats, width: Floats) -> Floats:
        """Return the CDF less the stated probability at each point. The last axis runs over problems."""
        y, c, w = self.y, centre.take(self.owner, -1), width.take(self.owner, -1)
        cdfs = [family.cdf(y[run], c[..., run], w[..., run]) for family, run in self._runs]
        return np.concatenate(cdfs, axis=-1) - self.p

    def varies(self, values: Floats, among: Bools) -> Bools:
        """Mark the problems whose chosen points have more than one value, for each row of `values`."""
        chosen = np.where(among, values, np.nan)
        return np.fmin.reduceat(chosen, self.firsts, -1) < np.fmax.reduceat(chosen, self.firsts, -1)


def _with_limits(points: CdfPoints, family: Ints, judgment: Ints) -> _Problems:
    """Set up each family's problem for each judgment, with the limits as a first and a last point."""
    sizes = points.sizes + 2
    firsts = sizes.cumsum() - sizes
    p, x = np.zeros((2, len(points.p) + 2 * len(sizes)))
    stated = concatenated_ranges(firsts + 1, points.sizes)
    p[stated], x[stated], x[firsts + sizes - 1] = points.p, points.x, points.upper
    x[firsts] = np.where(points.positive, np.maximum(points.lower, 0), points.lower)
    y = every_transform(x, points.lower.repeat(sizes), points.upper.repeat(sizes))
    at = concatenated_ranges(firsts[judgment], sizes := sizes[judgment])
    return _Problems(_SHAPE_OF[family], sizes, y[_ANCHOR_OF[family].repeat(sizes), at], p[at])


def fit_families(points: CdfPoints, wanted: Bools | None = None) -> Fits:
    """Fit each family by least squares on the CDF. Each judgment needs two different probabilities.

    `wanted` has the layout of the results, and saves the work on fits that will not be used.
    """
    figures = np.full((4, len(DISTRIBUTIONS), len(points.sizes)), np.nan)
    admissible = np.zeros(figures.shape[1:], dtype=bool)
    possible = possible_anchors(points.lower, points.upper)[_ANCHOR_OF] & (wanted is None or wanted)
    place, judgment = possible[_BY_SHAPE].nonzero()
    if len(judgment):
        family = _BY_SHAPE[place]
        found, is_sound = _fit_and_check(_with_limits(points, family, judgment))
        figures[:, family, judgment], admissible[family, judgment] = found, is_sound
    return Fits(figures[0], figures[1], figures[2], figures[3], admissible & CHOOSABLE)


def _fit_and_check(problems: _Problems) -> tuple[Floats, Bools]:
    """Return each fit's centre, width, error and miss, and whether it is determined and within the limits."""
    p, lowest, highest = problems.p, problems.firsts, problems.firsts + problems.sizes - 1
    stated, inner = np.ones(len(p), dtype=bool), (p > 0) & (p < 1)
    stated[lowest] = stated[highest] = False
    # Probabilities of 0 and 1 only state limits, so they are dropped if enough other points remain.
    informative = inner | (stated & ~problems.varies(p, inner)[problems.owner])
    centre, width, sse = _fit(problems.only(informative))

    errors = problems.errors(centre, width)
    miss = np.maximum.reduceat(np.where(stated, np.abs(errors), 0), lowest)
    within = (errors[lowest] <= 0.01) & (errors[highest] >= 0.99)
    # Two parameters take two points that differ in probability and in value, and are not limits.
    determined = problems.varies(np.array([p, problems.y]), inner & np.isfinite(problems.y))
    return np.array([centre, width, sse, miss]), within & determined[0] & determined[1]


def _descend(problems: _Problems, centre: Floats, width: Floats) -> Floats:
    """Return the centres, widths and squared errors that a search reaches from these starting points."""

    def unpack(theta: Floats, c: Floats, w: Floats) -> tuple[Floats, Floats]:
        return c + w * theta[..., 0, :], w * np.exp(np.minimum(np.maximum(theta[..., 1, :], -20.0), 20.0))

    def select(which: Ints) -> Residuals:
        own = problems.of(which) if len(which) < len(centre) else problems
        c, w = centre[which], width[which]
        return lambda theta: own.errors(*unpack(theta, c, w))

    theta, sse = minimise(select, np.zeros((2, len(centre))), problems.sizes)
    return np.array([*unpack(theta, centre, width), sse])


def _fit(problems: _Problems) -> Floats:
    """Return the centre, width and squared error of each problem's fit, as rows.

    The search starts from a line through all the points. If that fit misses a point badly, it may be a local
    minimum, so the search starts again from lines through neighbouring pairs.
    """
    y, p, z, firsts = problems.y, problems.p, problems.scores(), problems.firsts
    found = _descend(problems, *_starting_values(problems, z))

    is_far = np.abs(problems.errors(found[0], found[1])) > 0.4 * np.minimum(p, 1 - p)
    if not len(doubtful := np.logical_or.reduceat(is_far, firsts).nonzero()[0]):
        return found
    is_left = np.zeros(len(y), dtype=bool)
    is_left[firsts[doubtful] + (_PAIR_PLACES * (problems.sizes[doubtful] - 2)).round().astype(np.intp)] = True
    is_finite = np.isfinite(y)
    left = (is_left[:-1] & is_finite[:-1] & is_finite[1:] & (y[1:] > y[:-1]) & (z[1:] > z[:-1])).nonzero()[0]
    if not len(left):
        return found
    width = (y[left + 1] - y[left]) / (z[left + 1] - z[left])
    centre, again = y[left] - width * z[left], problems.of(which := problems.owner[left])
    sse = np.add.reduceat(again.errors(centre, width) ** 2, again.firsts)
    if len(hopeful := (sse < _MOST_START_ERROR * found[2, which]).nonzero()[0]):
        others, which = _descend(again.of(hopeful), centre[hopeful], width[hopeful]), which[hopeful]
        for start in (others[2] < found[2, which] - _EQUALLY_GOOD).nonzero()[0].tolist():
            if others[2, start] < found[2, which[start]]:
                found[:, which[start]] = others[:, start]
    return found


def _starting_values(problems: _Problems, z: Floats) -> tuple[Floats, Floats]:
    """Return the centre and width that match the points' mean and spread, weighted as the CDF weighs them."""
    finite = np.isfinite(problems.y)
    both, weight = np.array([np.where(finite, problems.y, 0), z]), finite / (1 + z**2) ** 2
    total = np.add.reduceat(weight + 1e-300, problems.firsts)

    def mean(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(weight * values, problems.firsts, axis=1) / total)

    middle, score = means = mean(both)
    spread, scatter = np.sqrt(mean((both - means.take(problems.owner, 1)) ** 2))
    # If all values are equal, or only one is off the limits, any width does as well as another.
    sloped = (spread > 1e-14 * np.abs(middle)) & (scatter > 1e-9)
    width = np.where(sloped, spread / np.where(sloped, scatter, 1), 0.1 * np.abs(middle) + (middle == 0))
    return middle - width * score, width
