"""Tests of whether judgments fall into two separate clusters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from scipy.special import ndtr

from delphi.stats import Floats, Ints
from delphi.stats.ratings.descriptives import percentiles

_MOST_CELLS = 11
_DRAWS = 5_000
_LARGEST_SAMPLE = 100
_LARGE_PANEL, _FAR_APART = 40, 0.4

_Model = tuple[Floats, Floats]
"""The prior weight of each candidate shape, and the shapes' log probabilities of the cells."""


def _cells(size: int) -> Ints:
    """Map scale points to at most eleven cells, since people favour round numbers on long scales."""
    return np.asarray(np.rint(np.linspace(0, min(size, _MOST_CELLS) - 1, size)), dtype=np.intp)


def _two_piece_normals(size: int, modes: Floats, left: Floats, right: Floats, *, piled: bool) -> Floats:
    """Return two-piece normal shapes, defined on a 1-9 scale and stretched to `size` points.

    With `piled`, the tails are added to the end points. Otherwise they are cut off.
    """
    half = 4 / (size - 1)
    edges = np.linspace(1 - half, 9 + half, size + 1)
    if piled:
        edges[[0, -1]] = -np.inf, np.inf
    beyond, left, right = edges - modes[:, None], left[:, None], right[:, None]
    mass = np.diff(
        np.where(beyond < 0, left * (ndtr(beyond / left) - 0.5), right * (ndtr(beyond / right) - 0.5))
    )
    return np.asarray(mass / mass.sum(axis=1, keepdims=True))


def _heaping_matrix(favoured: Ints, share: float, cells: int) -> Floats:
    """Return where an opinion in each cell is recorded if `share` of people round to a favoured cell."""
    distance = np.abs(np.arange(cells)[:, None] - favoured)
    nearest = distance == distance.min(axis=1, keepdims=True)
    moves = (1 - share) * np.eye(cells)
    moves[:, favoured] += share * nearest / nearest.sum(axis=1, keepdims=True)
    return moves


def _response_styles(size: int, lowest: int) -> tuple[list[Floats], list[Floats]]:
    """Return the matrices of two response styles: favouring odd numbers, and the middle and the ends.

    A scale that is too short for the first gets the second, and one too short for both gets no style.
    """
    cells = min(size, _MOST_CELLS)
    if cells < 5:
        return [np.eye(cells)], [np.eye(cells)]
    odd, anchors = np.arange(1 - lowest, cells, 2), np.array([0, (cells - 1) // 2, cells - 1])
    anchored = [_heaping_matrix(anchors, share, cells) for share in (0.3, 0.6)]
    return [_heaping_matrix(odd, share, cells) for share in (0.5, 0.9)] if cells >= 7 else anchored, anchored


def _cell_log_probabilities(shapes: Floats, strays: float, styles: Sequence[Floats] = ()) -> Floats:
    """Return the cells' log probabilities under each response style, with a share `strays` at random."""
    size = shapes.shape[1]
    cells = _cells(size)
    shapes = (1 - strays) * shapes / shapes.sum(axis=1, keepdims=True) + strays / size
    gathered = shapes @ (cells[:, None] == np.arange(cells[-1] + 1))
    return np.asarray(np.log(np.vstack([gathered @ style for style in styles] or [gathered])))


def _mixture_model(*families: tuple[float, Floats]) -> _Model:
    """Combine families of shapes into a model, sharing each family's weight equally among its shapes."""
    weights = [np.full(len(shapes), weight / len(shapes)) for weight, shapes in families]
    return np.concatenate(weights) / sum(weight for weight, _ in families), np.vstack(
        [shapes for _, shapes in families]
    )


@cache
def _unimodal_model(size: int, lowest: int) -> _Model:
    """Return the one-mode model. It gives most weight to shapes whose samples often look bimodal."""
    widths = [(sd, sd) for sd in (0.7, 1.3, 1.9, 2.5, 3)] + [(2, 0.8), (3.2, 1), (0.8, 2), (1, 3.2)]
    modes, left, right = np.array([(m, *w) for m, w in product(np.arange(1, 9.5, 0.5), widths)]).T
    piled, cut = (_two_piece_normals(size, modes, left, right, piled=piled) for piled in (True, False))
    humps, points = np.vstack([piled, cut]), np.linspace(1, 9, size)
    tails = np.array(
        [fall ** np.abs(points - top) for top, fall in product((1, 2, 8, 9), (0.55, 0.65, 0.75))]
    )
    odd, anchored = _response_styles(size, lowest)
    return _mixture_model(
        (0.1, _cell_log_probabilities(humps, 0.003)),
        (0.1, _cell_log_probabilities(humps, 0.06)),
        (0.03, _cell_log_probabilities(humps, 0.25)),
        (0.1, _cell_log_probabilities(humps, 0.01, odd)),
        (0.25, _cell_log_probabilities(humps, 0.01, anchored)),
        (0.27, _cell_log_probabilities(piled[(left == 3) & (np.abs(np.abs(modes - 5) - 2.5) <= 1)], 0.003)),
        (0.06, _cell_log_probabilities(tails, 0.003)),
        (0.09, _cell_log_probabilities(np.ones((1, size)), 0)),
    )


@cache
def _bimodal_model(size: int, lowest: int) -> _Model:
    """Return the two-mode model, in which the modes are at least half the scale apart."""

    def camps(
        places: Sequence[tuple[float, float]],
        sd: float,
        styles: Sequence[Floats] = (),
        shares: Sequence[float] = (0.15, 0.3, 0.45, 0.55, 0.7, 0.85),
    ) -> Floats:
        low, high, share = np.array([(*place, share) for place, share in product(places, shares)]).T
        width = np.full(len(share), sd)
        lower, upper = (_two_piece_normals(size, centre, width, width, piled=True) for centre in (low, high))
        return _cell_log_probabilities(share[:, None] * lower + (1 - share[:, None]) * upper, 0.005, styles)

    anywhere = [(low, high) for low in range(1, 6) for high in range(low + 4, 10)]
    # A large panel pins the centres down more finely than whole points, and shows a smaller minority.
    half_points = [(low / 2, high / 2) for low in range(2, 11) for high in range(low + 8, 19)]
    return _mixture_model(
        *((0.04, camps(half_points, sd, shares=(0.1, 0.15, 0.85, 0.9))) for sd in (0.75, 1.05)),
        (0.42, camps([(2, 8)], 1)),
        (0.08, camps([(2, 7), (3, 8)], 1)),
        (0.02, camps(anywhere, 1.1)),
        (0.36, camps(anywhere, 0.6)),
        (0.1, camps(anywhere, 0.25)),
        (0.02, camps([(1, 9), (2, 8)], 1, _response_styles(size, lowest)[0])),
    )


def bimodality_log_bayes_factor(counts: Ints, *, lowest: int) -> float:
    """Return the log Bayes factor of two modes against one, which may be broad, skewed, flat or heaped."""
    gathered = np.bincount(_cells(len(counts)), counts)

    def evidence(weights: Floats, shapes: Floats) -> float:
        fits = shapes @ gathered
        return float(fits.max() + np.log(weights @ np.exp(np.maximum(fits - fits.max(), -50))))

    return evidence(*_bimodal_model(len(counts), lowest % 2)) - evidence(
        *_unimodal_model(len(counts), lowest % 2)
    )


def _between_medians(counts: list[int], start: int, stop: int) -> float:
    """Return the distance between the medians below and above a stretch, as a share of the scale."""
    low, high = (percentiles(np.array(side), np.array([0.5]))[0] for side in (counts[:start], counts[stop:]))
    return float((stop + high - low) / (len(counts) - 1))


def find_valley(counts: Ints, *, fewest: int) -> range | None:
    """Find the emptiest stretch of the scale that has `fewest` people and a clear peak on each side.

    On scales of seven points or more, the stretch and each peak span at least two points, so that a single
    unpopular number is not taken for a gap. Beside a large majority a small camp's gap can be one point wide,
    so in a large panel that will do, if there is no wider one and the camps are far apart.
    """
    cells = _cells(len(counts))
    gathered = np.bincount(cells, counts).tolist()
    width = 2 if len(gathered) >= 7 else 1
    peaks = [sum(gathered[k : k + width]) / width for k in range(len(gathered) - width + 1)]
    found = []
    narrowest = 1 if sum(gathered) >= _LARGE_PANEL else width
    for start in range(1, len(gathered) - narrowest):
        for stop in range(start + narrowest, len(gathered)):
            if min(sum(gathered[:start]), sum(gathered[stop:])) < fewest:
                continue
            if stop - start < width and _between_medians(gathered, start, stop) < _FAR_APART:
                continue
            left = max(peaks[: start - width + 1], default=gathered[0] / width)
            peak = min(left, max(peaks[stop:], default=gathered[-1] / width))
            height = sum(gathered[start:stop]) / (stop - start)
            if height <= 0.75 * peak:
                depth = (stop - start) * (peak**0.5 - height**0.5) ** 2
                found.append((stop - start >= width, depth, start, stop))
    if not found:
        return None
    start, stop = np.searchsorted(cells, max(found)[2:])
    return range(start, stop)


@dataclass(frozen=True)
class Split:
    """A division of sorted values into a lower and an upper cluster."""

    below: int
    """How many values are in the lower cluster."""
    explained: float
    """The share of the variance that lies between the clusters."""
    p: float
    """The probability that a normal sample splits at least as cleanly."""


def _explained_variance(rising: Floats) -> Floats:
    """Return the share of variance between the two sides, for each cut of each sorted row."""
    n = rising.shape[-1]
    centred, below = rising - rising.mean(axis=-1, keepdims=True), np.arange(1, n)
    between = centred.cumsum(axis=-1)[..., :-1] ** 2 * n / (below * (n - below))
    return np.asarray(between / (centred**2).sum(axis=-1, keepdims=True))


@cache
def _null_distribution(n: int) -> Floats:
    """Simulate the share of variance that the best split explains in normal samples of size `n`."""
    samples = np.sort(np.random.default_rng(n).standard_normal((_DRAWS, n)))
    return np.sort(_explained_variance(samples)[:, 1:-1].max(axis=1))


def two_means_split(values: Floats, *, fewest: int = 2) -> Split | None:
    """Split the values by two-means, with at least `fewest` (and two) on each side. None if impossible."""
    rising, n, fewest = np.sort(values), len(values), max(fewest, 2)
    if n < 2 * fewest or rising[0] == rising[-1]:
        return None
    explained = _explained_variance((rising - rising[0]) / (rising[-1] - rising[0]))
    below = fewest + int(explained[fewest - 1 : n - fewest].argmax())
    # Beyond 20, sizes share the table of a slightly smaller sample, which errs toward finding nothing.
    chance = _null_distribution(n if n < 20 else min(n - n % 5, _LARGEST_SAMPLE))
    as_clean = _DRAWS - int(np.searchsorted(chance, explained[below - 1]))
    return Split(below, float(explained[below - 1]), (as_clean + 1) / (_DRAWS + 1))


def first_component_scores(table: Floats) -> Floats:
    """Return each row's score on the first principal component. Columns are centred, and NaN is missing."""
    known = ~np.isnan(table)
    filled = np.where(known, table, 0)
    loadings = filled[(filled**2).sum(axis=1).argmax()]
    for _ in range(30):  # a split worth finding dominates, so power iteration soon settles on it
        loadings = filled @ loadings @ filled
        loadings /= np.linalg.norm(loadings) or 1
    return np.asarray(filled @ loadings / np.maximum(known @ loadings**2, 1e-9))
