"""Every pool of one item's judgments, under equal weights or the protocol's."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import Field

from delphi.analysis.base.judgments import History
from delphi.analysis.base.results import Result
from delphi.analysis.families.quantities.beliefs import (
    MEDIAN_AND_90,
    histograms,
    round_significant,
    to_natural,
    working_limits,
)
from delphi.analysis.families.quantities.cooke_inputs import calibrate
from delphi.analysis.families.quantities.expert_curves import chosen_fits
from delphi.formatting import from_to, number, quantiles
from delphi.i18n import _
from delphi.questions.quantity import Quantity
from delphi.stats import Bools, Floats
from delphi.stats.curves.exact import Curves
from delphi.stats.curves.fitting import FAMILY_NAMES
from delphi.stats.pooling import pools
from delphi.stats.pooling.cooke import Weighting
from delphi.stats.pooling.log_pool import log_pool_quantiles

MOST_SCENARIOS = 30


class Range(Result):
    """A central range that holds `level` percent of the probability."""

    level: float
    low: float
    high: float


class Interval(Result):
    """A median with its 90% interval."""

    p5: float
    p50: float
    p95: float
    at_level: Range | None = Field(default=None, exclude_if=lambda own: own is None)
    """The range at the protocol's level, if that is not 90%."""

    @classmethod
    def of(cls, values: Floats, **more: Any) -> Self:
        p5, p50, p95 = sorted(round_significant(values))  # rounding can swap values that are all but equal
        return cls(p5=p5, p50=p50, p95=p95, **more)

    @property
    def range(self) -> Range:
        """The range that reports show."""
        return self.at_level or Range(level=90, low=self.p5, high=self.p95)

    def figures(self, level: float | None = 90) -> str:
        """State the median and the range, naming the range's level unless it is the expected one."""
        own = self.range
        low, middle, high = quantiles(own.low, self.p50, own.high)
        ends = from_to(low, high)
        if own.level != level:
            ends = _("%(level)s%% range %(ends)s", level=number(own.level), ends=ends)
        return f"{middle} ({ends})"

    def __str__(self) -> str:
        return self.figures()


@dataclass(frozen=True)
class Percentiles:
    """The percentiles that an item's results hold: 5, 50 and 95, and then the ends at any other level."""

    question: Quantity
    level: float

    @classmethod
    def of(cls, history: History[Quantity]) -> Self:
        """Take the protocol's level, unless the group agreed a range at another, which is quoted as it is."""
        found, agreed = cls(history.question, history.question.range_level), history.now.agreed
        is_stated = agreed is None or np.isin(found.p[-2:], agreed[0]).all()
        return found if is_stated else cls(history.question, 90)

    @property
    def p(self) -> Floats:
        ends = np.round(0.5 + np.array([-1, 1]) * self.level / 200, 12)
        return MEDIAN_AND_90 if self.level == 90 else np.append(MEDIAN_AND_90, ends)

    def fields(self, values: Floats) -> dict[str, Any]:
        """Return an interval's fields from the values at `p`, in the item's own unit."""
        p5, p50, p95 = sorted(round_significant(values[:3]))
        found: dict[str, Any] = {"p5": p5, "p50": p50, "p95": p95}
        if ends := round_significant(values[3:]):
            found["at_level"] = Range(level=self.level, low=min(ends[0], p50), high=max(ends[1], p50))
        return found

    def interval(self, working: Floats | None) -> Interval | None:
        """Convert the values at `p` on the working scale to an interval in the item's own unit."""
        return None if working is None else Interval(**self.fields(to_natural(working, self.question)))


class Variance(Result):
    """The linear pool's mean and variance, on the item's scale."""

    mean: float
    within: float
    """The part of the variance that is the experts' own uncertainty."""
    between: float
    """The part of the variance that is disagreement between experts."""

    @property
    def between_share(self) -> float:
        return self.between / (self.within + self.between or 1)


class Scenario(Interval):
    """One expert's own interval, and the pool without them."""

    expert: str
    without: Interval | None
    """The equal-weight linear pool of everyone else."""
    weight: float | None = None
    """The expert's weight, or None if the protocol's weights are equal."""
    family: str = "exact"
    sse: float = 0


def _bayesian(
    history: History[Quantity], moments: tuple[Floats, Floats], weights: Floats
) -> pools.NormalPosterior | None:
    return pools.bayesian_normal(*moments, weights=weights, correlation=history.plan.pooling.correlation)


def pool_quantiles(
    history: History[Quantity],
    counted: Bools,
    curves: Curves,
    weights: Floats,
    p: Floats,
    moments: tuple[Floats, Floats] | None = None,
) -> dict[str, Floats | None]:
    """Return every pool's quantiles on the working scale, or None for a pool that does not exist."""
    question, posterior = history.question, _bayesian(history, moments or curves.moments(), weights)
    binned = histograms(history.now.answers[counted], question)
    return {
        "linear": pools.linear_quantiles(curves, p, weights=weights),
        "log": log_pool_quantiles(curves, p, weights=weights),
        "quantile-average": pools.average_quantiles(curves, p, weights=weights),
        "histogram": pools.linear_quantiles(binned, p, weights=weights),
        "bayesian": posterior.quantile(p, *working_limits(question)) if posterior else None,
    }


def all_pools(history: History[Quantity], counted: Bools, curves: Curves, weights: Floats) -> dict[str, Any]:
    """Compute the fields `pools`, `variance` and `effective_experts` of a result."""
    at, moments = Percentiles.of(history), curves.moments()
    found, posterior = (
        pool_quantiles(history, counted, curves, weights, at.p, moments),
        _bayesian(history, moments, weights),
    )
    return {
        "pools": {name: at.interval(working) for name, working in found.items()},
        "variance": Variance(**vars(pools.split_variance(*moments, weights=weights))),
        "effective_experts": posterior.effective_experts if posterior else None,
    }


def cooke_pools(history: History[Quantity]) -> dict[str, Interval | None]:
    """Return the pools under Cooke's global and item weights, or nothing without calibration items."""
    if (study := history.across_items(calibrate)) is None:
        return {}
    at = Percentiles.of(history)
    weightings: tuple[Weighting, ...] = ("global", "item")
    weights = np.array([study.weights_earned_elsewhere(history, each) for each in weightings])
    return dict(zip(weightings, map(at.interval, study.item(history).pools(at.p, weights)), strict=True))


def planned_weights(history: History[Quantity], counted: Bools) -> Floats | None:
    """Return the protocol's weights, or None if they are equal or no one who answered has any."""
    pooling, now, roster = history.plan.pooling, history.now, history.roster
    if not pooling.weighted:
        return None
    experts = now.experts[counted]
    if pooling.cooke:
        if (study := history.across_items(calibrate)) is None:
            return None
        weights = study.weights_earned_elsewhere(history, pooling.cooke)[experts]
    else:
        of_group = {name.casefold(): weight for name, weight in pooling.group_weights.items()}
        named = zip(roster.experts[experts], roster.groups[now.groups[counted]], strict=True)
        weights = np.array([pooling.expert_weights.get(e, of_group.get(g.casefold(), 1.0)) for e, g in named])
    return weights / weights.sum() if weights.any() else None


def scenarios(
    history: History[Quantity], counted: Bools, curves: Curves, weights: Floats | None
) -> tuple[Scenario, ...]:
    """Return the experts' scenarios, by their influence on the linear pool, up to `MOST_SCENARIOS`."""
    at = Percentiles.of(history)
    own = curves.quantile(at.p)
    rest = pools.leave_one_out_quantiles(curves, at.p) if len(own) > 1 else None
    order = np.zeros(1, dtype=np.intp)
    if rest is not None:
        pull = np.abs(rest - np.median(rest, axis=0)).max(axis=1)
        order = np.argsort(-(pull / (pull.max() or 1)).round(6), kind="stable")[:MOST_SCENARIOS]
    fits = chosen_fits(history) if history.plan.pooling.curves == "fitted" else None
    names = history.roster.experts[history.now.experts[counted]]
    return tuple(
        Scenario(
            **at.fields(to_natural(own[k], history.question)),
            expert=names[k],
            without=None if rest is None else at.interval(rest[k]),
            weight=None if weights is None else weights[k],
            **({"family": FAMILY_NAMES[fits.family[k]], "sse": fits.sse[k]} if fits else {}),
        )
        for k in order
    )
