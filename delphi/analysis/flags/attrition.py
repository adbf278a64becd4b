"""The flag `attrition`: the result would differ if those who left had kept their last answers."""

from collections.abc import Callable

import numpy as np

from delphi.analysis.base.judgments import History, Responses
from delphi.analysis.base.results import Flag
from delphi.analysis.families.polls import Poll
from delphi.analysis.families.quantities.beliefs import to_working
from delphi.analysis.flags import pictures
from delphi.analysis.flags.significance import SIGNIFICANCE_LEVEL, over_polls
from delphi.analysis.flags.stances import Stances
from delphi.formatting import count
from delphi.protocol.rules.bands import judged_scale
from delphi.questions.base import Question
from delphi.stats import Floats, Ints
from delphi.stats.ratings.rank_tests import mann_whitney_test, probability_of_superiority

_TITLE = "Rests on who left"
_ADVICE = "Ask those who left to answer again. If they do not, report the result both ways."
_SHIFT = 0.25
"""The least shift of the median that is flagged, as a share of the consensus's 90% range."""


def _leavers_p_value(
    history: History[Question], values: Callable[[Responses], Floats], direction: float
) -> float:
    """Return the p-value that leavers differed from stayers in this direction, over the earlier rounds."""
    p_values = []
    for earlier in history.rounds[:-1]:
        known = ~np.isnan(given := values(earlier))
        stayed = np.isin(earlier.experts[known], history.heard(history.now), kind="table")
        if stayed.all() or not stayed.any():
            continue
        levels, codes = np.unique(given[known], return_inverse=True)
        leavers, stayers = (np.bincount(codes[who], minlength=len(levels)) for who in (~stayed, stayed))
        agrees = (probability_of_superiority(leavers, stayers) - 0.5) * direction > 0
        p_values.append(mann_whitney_test(leavers, stayers) if agrees else 1)
    return min(p_values, default=1) * max(len(p_values), 1)


def _poll_p_value(poll: Poll, left: Ints) -> float:
    """Test whether the leavers differed in the direction in which they would pull the result."""
    scale = judged_scale(poll.scale, poll.rule)
    if scale.favoured != "middle":
        direction = probability_of_superiority(left[:-1], poll.panel[:-1]) - 0.5
        return _leavers_p_value(poll.history, poll.ratings, direction)

    def in_band(responses: Responses) -> Floats:
        ratings = poll.ratings(responses)
        return np.where(np.isnan(ratings), np.nan, np.isin(ratings, scale.bands["middle"]))

    return _leavers_p_value(poll.history, in_band, poll.support(left) - poll.support(poll.panel))


@over_polls
def in_polls(poll: Poll, polls: int) -> Flag | None:
    if not poll.leavers.any() or (carried := poll.judge(poll.by_group + poll.leavers)).sign == poll.sign:
        return None
    left, side = poll.leavers.sum(axis=0), poll.sign or carried.sign
    if (p := polls * _poll_p_value(poll, left)) > SIGNIFICANCE_LEVEL:
        return None
    return Flag(
        code="attrition",
        title=_TITLE,
        message=(
            f"Of those who answered this round, {poll.stated(poll.panel, side)}: "
            f"{poll.worded(poll.outcome)}. "
            f"Of those who left or could no longer answer, {poll.stated(left, side)} when they last did. "
            f"With them the result would be {poll.worded(carried)}."
        ),
        advice=_ADVICE,
        degree=abs(poll.support(poll.panel) - poll.support(poll.panel + left)),
        evidence={"p": p, "leavers": left.sum()},
        people=poll.history.smallest_departure,
        picture=pictures.of_tallies(poll, {"This round": poll.panel, "Those who left": left}),
    )


def in_beliefs(stances: Stances) -> Flag | None:
    history, consensus = stances.case.history, stances.case.result.consensus
    gone = [stances.of(round)[who] for round, who in history.last_answers if len(who)]
    if not gone or not len(left := np.concatenate(gone)[~np.isnan(np.concatenate(gone))]):
        return None
    low, high = to_working(np.array([consensus.p5, consensus.p95]), history.question)
    now, carried = float(np.nanmedian(stances.now)), float(np.nanmedian(np.append(stances.now, left)))
    if (
        abs(carried - now) <= _SHIFT * (high - low)
        or (p := _leavers_p_value(history, stances.of, carried - now)) > SIGNIFICANCE_LEVEL
    ):
        return None
    return Flag(
        code="attrition",
        title=_TITLE,
        message=(
            f"{count(len(left), 'expert')} left, who had estimated {'higher' if carried > now else 'lower'} "
            f"than the others. With their last answers, the panel’s median would be "
            f"{stances.worded(carried)} and not {stances.worded(now)}."
        ),
        advice=_ADVICE,
        degree=abs(carried - now) / (abs(carried - now) + high - low),
        evidence={"p": p, "leavers": len(left)},
        people=history.smallest_departure,
        picture=stances.picture({"This round": stances.now, "Those who left": left}),
    )
