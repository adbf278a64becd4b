"""A test of whether a panel's revisions follow one member, by their signs alone."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from delphi.stats import Floats
from delphi.stats.base.robust import best_cut, winsorised

_DECILES = np.linspace(0, 1, 11)
RIVALS = len(_DECILES) + 4
_NARROWED = 0.75
_LEVELS = 64
_EXACT_UP_TO = 60


def _sorted_quantiles(rising: Floats, p: Floats | list[float]) -> Floats:
    return np.asarray(np.interp(np.multiply(p, len(rising) - 1), np.arange(len(rising)), rising))


def rival_places(values: Floats, later: Floats | None = None) -> Floats:
    """Return the places that a panel can move to without following anyone.

    They are its deciles, ends, means and mode, and the median of its larger side.

    A shift of everyone looks like a move to an end. Where the `later` values drew together it was no mere
    shift, and the ends are no rivals.
    """
    rising = np.sort(values)
    places = _sorted_quantiles(rising, _DECILES)
    before, after = (
        np.ptp(_sorted_quantiles(each, [0.2, 0.8]))
        for each in (rising, rising[:1] if later is None else np.sort(later))
    )
    if after <= _NARROWED * before:
        places[[0, -1]] = places[[1, -2]]
    half = len(rising) // 2
    densest = int((rising[half:] - rising[: len(rising) - half]).argmin())
    tame = winsorised(rising)
    side = max(np.split(rising, [best_cut(tame) if half >= 2 else 0]), key=len)
    centres = [rising.mean(), tame.mean(), rising[densest + half // 2]]
    return np.append(places, [*centres, *_sorted_quantiles(side, [0.5])])


def net_moves_toward(places: Floats, before: Floats, after: Floats) -> Floats:
    """Count, for each place, the moves that ended closer to it, less the moves that did not."""
    halfway = (before + after) / 2
    rises, falls = np.sort(halfway[after > before]), np.sort(halfway[after < before])
    closer = rises.searchsorted(places, "left") + len(falls) - falls.searchsorted(places, "right")
    return np.asarray(2 * closer - len(rises) - len(falls), dtype=np.float64)


@dataclass(frozen=True)
class Leader:
    column: int
    p: float
    """The chance that anyone scores as much if names are shuffled within items, by Bonferroni's bound."""


def _shuffled_p(levels: Floats, column: int) -> float:
    """Return the chance of this column's total or more, if it took one score at random from each row."""
    rows = levels[~np.isnan(levels[:, column])]
    total = rows[:, column].sum()
    if len(rows) > _EXACT_UP_TO:
        spread = np.sqrt(np.nanvar(rows, axis=1).sum())
        return float(ndtr((np.nanmean(rows, axis=1).sum() - total) / spread)) if spread else 1
    chances = np.ones(1)
    for row in rows:
        counts = np.bincount(row[~np.isnan(row)].astype(np.intp))
        chances = np.convolve(chances, counts / counts.sum())
    return float(chances[int(total) :].sum())


def find_leader(scores: Floats, rivals: Floats, *, fewest_items: int, level: float) -> Leader | None:
    """Find a person (column) whose scores over the items (rows) beat chance and every rival place's.

    A score is NaN where the person did not answer.
    """
    answered = ~np.isnan(scores)
    tried = np.flatnonzero(answered.sum(axis=0) >= fewest_items)
    if len(tried) < 2:
        return None
    excess = np.nansum(scores - np.nanmean(scores, axis=1, keepdims=True), axis=0)[tried].round(9)
    second, first = excess.argsort()[-2:]
    best, own = int(tried[first]), answered[:, tried[first]]
    if excess[first] == excess[second] or scores[own, best].sum() <= rivals[own].sum(axis=0).max() + 1e-9:
        return None
    raised = scores - np.nanmin(scores, axis=1, keepdims=True)
    levels = np.rint(raised / max(np.nanmax(raised) / _LEVELS, 1))
    if (p := len(tried) * _shuffled_p(levels, best)) > level:
        return None
    # In a faction that closes ranks, each member seems to lead the rest.
    is_close = excess[second] >= 0.75 * excess[first]
    if is_close and len(tried) * _shuffled_p(levels, int(tried[second])) <= level:
        return None
    return Leader(best, p)
