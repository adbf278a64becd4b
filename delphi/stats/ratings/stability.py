"""Statistics of change between two rounds.

A table counts the people who rated in both, with the earlier rating by row and the later by column.
"""

import numpy as np
from scipy.special import ndtr

from delphi.stats import Ints
from delphi.stats.ratings.descriptives import binomial_sf
from delphi.stats.ratings.rank_tests import midranks

_EXACT_UP_TO = 50


def net_change(table: Ints) -> float:
    """Return Scheibe's measure: the least share of people who must have moved to give the new counts."""
    return float(np.abs(table.sum(axis=0) - table.sum(axis=1)).sum() / 2 / table.sum())


def quadratic_kappa(table: Ints) -> float | None:
    """Return Cohen's kappa with quadratic weights, or None if every rating in both rounds is the same."""
    points = np.arange(len(table))
    weights = (points[:, None] - points) ** 2
    expected = table.sum(axis=1) @ weights @ table.sum(axis=0) / table.sum()
    return float(1 - (weights * table).sum() / expected) if expected else None


def mcnemar_test(gained: int, lost: int) -> float:
    """Return the two-sided p-value of McNemar's exact test."""
    return min(1.0, 2 * float(binomial_sf(max(gained, lost), gained + lost)))


def signed_rank_test(up: Ints, down: Ints) -> float:
    """Return the one-sided p-value of Wilcoxon's signed-rank test that changes go up.

    The changes are counted by their size, smallest first. Up to 50 it is exact, conditional on the ties.
    """
    changes = up + down
    ranks = midranks(changes)
    against = down @ ranks
    if changes.sum() > _EXACT_UP_TO:
        return float(ndtr((against - changes @ ranks / 2) / np.sqrt(changes @ ranks**2 / 4)))
    ways = np.zeros(int(2 * against) + 1)
    ways[0] = 1
    for doubled in np.repeat(2 * ranks, changes).astype(np.intp).tolist():
        ways[doubled:] += ways[:-doubled]
    return float(ways.sum() / 2.0 ** changes.sum())


def wilcoxon_test(table: Ints) -> float | None:
    """Return the two-sided p-value of Wilcoxon's signed-rank test, or None if no one changed."""
    before, after = np.nonzero(table)
    size = len(table)
    steps = np.bincount(after - before + size - 1, table[before, after], 2 * size - 1).astype(np.intp)
    up, down = steps[size:], steps[size - 2 :: -1]
    if not (changes := up + down).any():
        return None
    rises = (up - down) @ midranks(changes) > 0
    return min(1.0, 2 * (signed_rank_test(up, down) if rises else signed_rank_test(down, up)))
