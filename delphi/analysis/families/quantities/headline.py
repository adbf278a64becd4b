"""The headline: the one result of a quantity or an estimate that every report leads with."""

from collections.abc import Mapping
from math import ceil, floor, log10
from typing import Literal, Self

import numpy as np

from delphi.analysis.base.disclosure import fewest_shown
from delphi.analysis.base.judgments import History
from delphi.analysis.families.quantities.beliefs import panel_quantiles, round_significant
from delphi.analysis.families.quantities.item_pools import Interval
from delphi.protocol.pooling import Pooling, PoolName
from delphi.questions.quantity import Quantity

HELD_THE_TRUTH: Mapping[str, float] = {
    "histogram": 0.96,
    "linear": 0.91,
    "cooke-global": 0.81,
    "cooke-item": 0.81,
    "quantile-average": 0.69,
    "consensus": 0.68,
    "log": 0.42,
    "bayesian": 0.34,
}
"""How often each 90% range held the known answer in public studies, as `benchmarks.headlines` measures it."""
PUBLIC_STUDIES, PUBLIC_QUESTIONS = 15, 172

_FEWEST_WITHOUT_EXTREMES = 21
"""From this many answers up, the 5% and 95% points do not depend on the lowest and highest answers."""
_MOST_STEPS = 6

Weights = Literal["equal", "groups", "experts", "cooke"]


def mostly_misses(pool: str) -> bool:
    """Return whether this pool's range missed the truth more often than not in public studies."""
    return HELD_THE_TRUTH[pool] < 0.5


class Headline(Interval):
    """The median and range that reports lead with."""

    source: Literal["agreed", "first-round"] | PoolName
    """The group's agreed judgment, a pool, or the median of plain estimates with the first round's range."""
    weights: Weights = "equal"
    """What decides the experts' weights in the pool."""
    range_round: int | None = None
    """For plain estimates, the round whose answers give the range."""
    range_n: int | None = None
    """The number of those answers."""
    is_approximate: bool = False
    """True in the panel's version, where a rounded range or equal weights stand in for the team's figures."""

    @classmethod
    def quoting(cls, interval: Interval, source: str, **more: object) -> Self:
        figures = {name: getattr(interval, name) for name in Interval.model_fields}
        return cls.model_validate({**figures, "source": source, **more})


def weights_of(pooling: Pooling) -> Weights:
    if pooling.cooke:
        return "cooke"
    return "experts" if pooling.expert_weights else "groups" if pooling.group_weights else "equal"


def of_estimates(history: History[Quantity], median: float, agreed: float | None) -> Headline:
    """Put the 5% and 95% points of the independent answers round the last median, or the agreed value.

    The range is not moved with the median, and reaches further only to take it in. A round with too few
    answers to be fed back leaves the next one independent.
    """
    question, middle = history.question, median if agreed is None else agreed
    rounds = [
        (each.round, each.answers[each.able & ((each.answers != 0) | (question.scale != "log"))])
        for each in history.rounds
    ]
    fewest = fewest_shown(history.plan, question.id)
    round, values = next((each for each in rounds if len(each[1]) >= fewest), rounds[-1])
    low, high = panel_quantiles(values, np.array([0.05, 0.95]), question)
    return Headline.of(
        np.array([min(low, middle), middle, max(high, middle)]),
        source="first-round" if agreed is None else "agreed",
        range_round=round,
        range_n=len(values),
    )


def _round_step(least: float) -> float:
    """Return the smallest of 1, 2 or 5 times a power of ten that reaches `least`."""
    power = 10.0 ** floor(log10(least))
    return next(each * power for each in (1, 2, 5, 10) if each * power >= least * (1 - 1e-9))


def without_extremes(headline: Headline, question: Quantity | None) -> Headline:
    """Round a small panel's range outward, since its exact ends would solve the most extreme answers."""
    low, high = headline.p5, headline.p95
    if headline.range_n is None or headline.range_n >= _FEWEST_WITHOUT_EXTREMES or low == high:
        return headline
    step = _round_step((high - low) / _MOST_STEPS)
    # A low end above 0 keeps its first digit, so that a range over several powers of ten does not start at 0.
    low_step = min(step, 10.0 ** floor(log10(low))) if question and question.scale == "log" else step
    ends = np.array([floor(low / low_step + 1e-9) * low_step, ceil(high / step - 1e-9) * step])
    low, high = round_significant(ends.clip(*question.limits) if question else ends)
    rounded = {"p5": min(low, headline.p50), "p95": max(high, headline.p50), "is_approximate": True}
    return headline.model_copy(update=rounded)
