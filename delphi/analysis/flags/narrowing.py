"""The flag `narrowing`: estimates drew together after feedback, which can hide the uncertainty."""

import numpy as np

from delphi.analysis.base.results import Flag
from delphi.analysis.flags.stances import Stances
from delphi.stats import Floats
from delphi.stats.ratings.stability import signed_rank_test

FEWEST_PEOPLE = 5
"""Fewer cannot pass the test."""
_LEVEL = 0.04
"""People who think again alone also draw together a little, so the test is stricter than usual."""
_SPREAD_LEFT, _PLAIN_SPREAD_LEFT = 0.75, 0.9
"""The most that may be left of the interquartile range: in logarithms if there are any, and as shown."""


def _quartiles(values: Floats) -> Floats:
    return np.quantile(values, [0.25, 0.75])


def _share_left(before: Floats, after: Floats) -> float:
    spread = np.ptp(_quartiles(before))
    return float(np.ptp(_quartiles(after)) / spread) if spread else 1


def _drew_together(before: Floats, after: Floats) -> float:
    """Return the one-sided p-value that people's distances from their round's median shrank."""
    distances = [np.abs(values - np.median(values)) for values in (before, after)]
    closer = np.round((distances[0] - distances[1]) / np.ptp(_quartiles(before)), 9)
    closer = closer[closer != 0]
    sizes, places = np.unique(np.abs(closer), return_inverse=True)
    shrank, grew = (np.bincount(places[side], minlength=len(sizes)) for side in (closer > 0, closer < 0))
    return signed_rank_test(shrank, grew)


def detect(stances: Stances) -> Flag | None:
    history = stances.case.history
    same = stances.paired(history.first, history.now).without_wild()
    if len(same.who) < FEWEST_PEOPLE or _share_left(same.before, same.after) > _PLAIN_SPREAD_LEFT:
        return None
    before, after = stances.evened(np.array([same.before, same.after]))
    if (left := _share_left(before, after)) > _SPREAD_LEFT:
        return None
    if (p := _drew_together(before, after)) > _LEVEL:
        return None
    first, now = (stances.worded_range(*_quartiles(values)) for values in (same.before, same.after))
    rounds = history.first, history.now
    apart = [
        len(np.setdiff1d(one.experts[one.able], other.experts[other.able]))
        for one, other in (rounds, rounds[::-1])
    ]
    return Flag(
        code="narrowing",
        title="Drew together after feedback",
        message=(
            f"Among the same people, the middle half of the estimates ran from {first} in round "
            f"{history.first.round}, and now runs from {now}. Closer estimates are not always better ones."
        ),
        advice="Report the first, independent round’s range as the uncertainty, and not this round’s.",
        degree=1 - left,
        evidence={"p": p, "spread_left": left},
        people=min(filter(None, [*apart, len(same.who)])),
        picture=stances.picture({f"Round {round.round}": stances.of(round) for round in rounds}),
    )
