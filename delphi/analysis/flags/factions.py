"""The flag `factions`: the same people side together across items."""

from collections.abc import Sequence
from itertools import compress
from math import ceil

import numpy as np

from delphi.analysis.base.results import Flag
from delphi.analysis.flags import pictures
from delphi.analysis.flags.stances import Stances
from delphi.stats import Bools, Floats, Ints
from delphi.stats.base.robust import winsorised
from delphi.stats.ratings.bimodality import first_component_scores, two_means_split

LEVEL = 0.015
FEWEST_ITEMS = 4
FEWEST_EXPERTS = 8
_MIN_EXPLAINED = 0.78
"""The least share of the variance that a split must explain. Cutting an even spread explains 0.75."""


def _z_scores(stances: Sequence[Stances]) -> tuple[Floats, Ints]:
    """Return a table of z-scores (experts by questions, NaN where missing) and each expert's group."""
    roster = stances[0].case.history.roster
    table, groups = (
        np.full((len(stances), len(roster.experts)), np.nan),
        np.zeros(len(roster.experts), np.intp),
    )
    for row, each in zip(table, stances, strict=True):
        known, now = each.is_tame(each.now), each.case.history.now
        if not known.any():
            continue
        given = each.now[known]
        given = given if each.case.result.kind == "rating" else winsorised(each.evened(given))
        row[now.experts[known]] = ((given - given.mean()) / given.std()).clip(-3, 3) if np.ptp(given) else 0
        groups[now.experts] = now.groups
    return table.T, groups


def _divided(table: Floats, side: Bools) -> Bools:
    """Mark the questions on which the two sides' means are at least a standard deviation apart."""
    means = [
        np.nansum(part, axis=0) / np.maximum((~np.isnan(part)).sum(axis=0), 1)
        for part in (table[side], table[~side])
    ]
    return np.asarray(np.abs(means[0] - means[1]) >= 1)


def detect(stances: Sequence[Stances]) -> Flag | None:
    all_items = len({each.item for each in stances})
    table, groups = _z_scores(stances)
    members = np.flatnonzero((~np.isnan(table)).mean(axis=1) > 0.5)
    if (n := len(members)) < FEWEST_EXPERTS:
        return None
    table, groups = table[members], groups[members]
    # Some people rate everything higher, which can hide a split or be one.
    for standings in (table, table - np.nanmean(table, axis=1, keepdims=True)):
        scores = first_component_scores(standings)
        split = two_means_split(scores, fewest=max(3, ceil(0.1 * n)))
        if split is None or split.p > LEVEL or split.explained < _MIN_EXPLAINED:
            continue
        cut = np.sort(scores)[split.below - 1 : split.below + 1].mean()
        side = (scores < cut) == (2 * split.below <= n)
        divided = _divided(table, side)
        # An item counts once, since answers on its criteria tend to go together.
        items = len({each.item for each in compress(stances, divided)})
        if items >= FEWEST_ITEMS and divided.sum() >= 0.2 * len(stances):
            break
    else:
        return None

    roster, smaller = stances[0].case.history.roster, int(side.sum())
    astray = sum(min(side[groups == group].sum(), (~side)[groups == group].sum()) for group in set(groups))
    declared = "largely follow" if astray <= 0.25 * smaller else "cut across"
    return Flag(
        code="factions",
        title="Two factions",
        message=(
            f"The same {smaller:,} people side together against the other {n - smaller:,} "
            f"on {items} of {all_items} items."
            + (f" The factions {declared} the declared groups." if len(set(groups)) > 1 else "")
        ),
        advice="Find out what divides them. On these items, a verdict reflects which faction is larger.",
        degree=split.explained,
        evidence={"p": 2 * split.p, "minority": smaller, "items": items},
        experts=tuple(roster.experts[members[side]]),
        picture=pictures.of_values(
            {"Experts": scores},
            (scores.min(), scores.max()),
            ("One side", "The other"),
            mark=cut,
            mark_label="Gap",
        ),
    )
