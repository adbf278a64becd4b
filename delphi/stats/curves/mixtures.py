"""Small mixtures of one family, fitted to many CDFs at once."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtri, softmax

from delphi.stats import Floats, Ints
from delphi.stats.base.least_squares import minimise
from delphi.stats.curves.distributions import Distribution
from delphi.stats.curves.fitting import CdfPoints


@dataclass(frozen=True)
class Mixtures:
    """Fitted mixtures, with a row per CDF and a column per component."""

    weights: Floats
    centre: Floats
    width: Floats
    sse: Floats
    miss: Floats
    """The largest distance from a given probability."""


def fit_mixtures(family: Distribution, points: CdfPoints, components: int) -> Mixtures:
    """Fit a mixture to each CDF by least squares.

    Each CDF has the same number of points, spread over its probabilities. The search starts twice: from
    components side by side, and from components nested inside each other.
    """
    count, size = len(points.sizes), points.sizes[0]
    y, p = points.transformed(family).reshape(count, size), points.p.reshape(count, size)
    finite = np.where(np.isfinite(y), y, np.nan)
    inside = np.fmax(
        np.fmin(y, np.fmax.reduce(finite, axis=1)[:, None]), np.fmin.reduce(finite, axis=1)[:, None]
    )
    inside = np.nan_to_num(inside, posinf=0, neginf=0)
    marks = inside[:, np.linspace(2, size - 3, 2 * components + 1).round().astype(np.intp)]
    whole = (marks[:, -1:] - marks[:, :1]) / (2 * ndtri(0.95))
    whole = np.where(whole > 0, whole, 0.1 * np.abs(marks[:, :1]) + (marks[:, :1] == 0))
    middle = marks[:, [components] * components]
    centre = np.vstack([marks[:, 1::2], middle])
    width = np.vstack(
        [np.maximum(np.diff(marks[:, ::2]) / 3, whole / 50), whole * np.geomspace(0.3, 1.2, components)]
    )
    y, p = np.vstack([y, y]), np.vstack([p, p])

    def unpack(theta: Floats, which: Ints) -> tuple[Floats, Floats, Floats]:
        odds, shift, stretch = np.split(np.insert(theta, 0, 0, axis=-1), 3, axis=-1)
        return (
            softmax(odds, axis=-1),
            centre[which] + width[which] * shift,
            width[which] * np.exp(stretch.clip(-7, 7)),
        )

    def residuals(which: Ints, theta: Floats) -> Floats:
        weights, c, w = (part[..., None] for part in unpack(theta.swapaxes(1, 2), which))
        return np.asarray((weights * family.cdf(y[which, None], c, w)).sum(axis=2) - p[which]).reshape(
            len(theta), -1
        )

    start, sizes = np.zeros((3 * components - 1, 2 * count)), np.full(2 * count, size)
    theta, sse = minimise(lambda which: partial(residuals, which), start, sizes, tolerance=1e-2, rounds=25)
    best = np.arange(count) + count * (sse[count:] < sse[:count])
    miss = np.abs(residuals(best, theta[None, :, best]).reshape(count, size)).max(axis=1)
    return Mixtures(*unpack(theta.T[best], best), sse[best], miss)
