"""Solves many small least-squares problems at once, by the Levenberg-Marquardt method."""

from collections.abc import Callable

import numpy as np

from delphi.stats import Floats, Ints

Residuals = Callable[[Floats], Floats]
"""Takes parameters of the shape (trials, parameters, problems), and returns the shape (trials, points)."""

_FINITE_DIFFERENCE = 1e-6
_MAX_STEP = 2.0
# The damping changes with the gain ratio: the share of its predicted improvement that a step delivered.
_GAINS, _DAMPING_CHANGE = np.array([0, 0.25, 0.6]), np.array([10, 3, 1, 0.1])
_LEAST_DAMPING = np.array([1e-3, 1e-10, 1e-10, 1e-10])


def concatenated_ranges(starts: Ints, sizes: Ints) -> Ints:
    """Concatenate the index ranges that have the given starts and sizes."""
    shifts = (starts - sizes.cumsum() + sizes).repeat(sizes)
    return np.asarray(shifts + np.arange(len(shifts)))


def minimise(
    select: Callable[[Ints], Residuals],
    start: Floats,
    sizes: Ints,
    *,
    tolerance: float = 1e-6,
    rounds: int = 60,
) -> tuple[Floats, Floats]:
    """Return each problem's best parameters, as a column, and its sum of squares.

    `select` gives the residuals of the numbered problems, and `sizes` counts their points. Parameters
    should be of the order of 1. A problem is no longer iterated once it has converged.
    """
    dimension, count = start.shape
    shifts = np.eye(dimension + 1, dimension, -1)[..., None]
    identity, probes = shifts[1:], _FINITE_DIFFERENCE * shifts

    def products(residuals: Residuals, theta: Floats, firsts: Ints) -> Floats:
        """Sum the products of the errors and their derivatives, which hold all that a step needs."""
        found = residuals(theta + probes)
        found[1:] = (found[1:] - found[0]) / _FINITE_DIFFERENCE
        return np.add.reduceat(found[:, None] * found, firsts, axis=2)

    active, here, damping = np.arange(count), start, np.full(count, 1e-3)
    residuals = of_all = select(active)
    firsts = all_firsts = sizes.cumsum() - sizes
    sums = products(residuals, here, firsts)
    best, last_step, least = np.empty(start.shape), np.empty(start.shape), np.empty(count)
    for rounds_left in reversed(range(rounds)):
        sse, gradient, curvature = sums[0, 0], sums[0, 1:], sums[1:, 1:]
        ridge = damping * np.add.reduce(curvature.diagonal(), 1) / dimension + 1e-100
        step = _solve(curvature + ridge * identity, gradient)
        predicted = np.add.reduce(step * gradient)
        step /= np.maximum(np.maximum.reduce(np.abs(step)) / _MAX_STEP, 1.0)
        trial = here - step

        going = (predicted > tolerance * (sse - predicted) + 1e-24).nonzero()[0]
        if len(going) < len(active) or not rounds_left:
            best[:, active], last_step[:, active], least[active] = here, trial, sse
            if not (len(going) and rounds_left):
                break
            active, predicted, damping = active[going], predicted[going], damping[going]
            here, trial, sums = here.take(going, 1), trial.take(going, 1), sums.take(going, 2)
            residuals, own = select(active), sizes[active]
            firsts = own.cumsum() - own

        tried = products(residuals, trial, firsts)
        gain = (sums[0, 0] - tried[0, 0]) / (predicted + 1e-100)
        better = gain > 0
        here, sums = np.where(better, trial, here), np.where(better, tried, sums)
        band = _GAINS.searchsorted(gain)
        damping = np.maximum(damping * _DAMPING_CHANGE[band], _LEAST_DAMPING[band])

    # A problem's last step needs no derivatives, so all are tried together.
    reached = np.add.reduceat(of_all(last_step[None])[0] ** 2, all_firsts)
    better = reached < least
    return np.where(better, last_step, best), np.where(better, reached, least)


def _solve(matrices: Floats, vectors: Floats) -> Floats:
    """Solve symmetric systems, which run along the last axis."""
    if len(vectors) != 2:
        return np.asarray(np.linalg.solve(matrices.T, vectors.T[..., None])[..., 0].T, dtype=float)
    a, b, d = matrices[0, 0], matrices[0, 1], matrices[1, 1]  # Two by two is much quicker by formula.
    return np.asarray((np.array([d, a]) * vectors - b * vectors[::-1]) / (a * d - b * b))
