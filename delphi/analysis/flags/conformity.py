"""The flag `conformity`: the spread collapsed toward the feedback, and few of those who moved said why."""

import numpy as np

from delphi.analysis.base.results import Flag
from delphi.analysis.flags.significance import SIGNIFICANCE_LEVEL
from delphi.analysis.flags.stances import Stances
from delphi.formatting import percent
from delphi.stats.base.robust import mean_deviation
from delphi.stats.ratings.descriptives import binomial_sf

_SPREAD_LEFT = 0.6
_FEWEST_MOVERS = 0.25
_EXPLAINED = 0.3
FEWEST_PEOPLE = 5
"""Fewer cannot pass the test."""


def detect(stances: Stances) -> Flag | None:
    history, revisions = stances.case.history, stances.revisions.without_wild()
    before, after = revisions.before, revisions.after
    if len(before) < FEWEST_PEOPLE or not history.previous:
        return None
    spreads = mean_deviation(before), mean_deviation(after)
    if spreads[1] >= _SPREAD_LEFT * spreads[0]:
        return None
    feedback = float(np.nanmedian(stances.of(history.previous)))
    closer = np.abs(before - feedback) - np.abs(after - feedback)
    toward, away, moved = int((closer > 0).sum()), int((closer < 0).sum()), before != after
    explained = int((history.now.explanations[revisions.who[moved]] != "").sum())
    p = float(binomial_sf(toward, toward + away))
    if (
        p > SIGNIFICANCE_LEVEL
        or toward < _FEWEST_MOVERS * len(before)
        or explained >= _EXPLAINED * moved.sum()
    ):
        return None
    fall = 1 - spreads[1] / spreads[0]
    return Flag(
        code="conformity",
        title="Drawn to the feedback",
        message=(
            f"{toward:,} of {len(before):,} people moved toward the last round’s median of "
            f"{stances.worded(feedback)}, and the spread fell by {percent(fall)}. "
            f"Of the {moved.sum():,} who moved, {f'only {explained}' if explained else 'none'} gave a reason."
        ),
        advice="Ask what changed their minds. Until they say, give the first round’s spread its due weight.",
        degree=fall,
        evidence={"p": p, "toward": toward, "explained": explained},
        picture=stances.both_rounds(mark=feedback, mark_label="Median shown"),
    )
