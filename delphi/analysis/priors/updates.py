"""Updates a prior with data, and compares the result under each expert's, each pool's and a flat prior."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import softmax

from delphi.analysis.base.results import Result
from delphi.analysis.families.quantities.beliefs import MEDIAN_AND_90
from delphi.analysis.families.quantities.item_pools import Interval
from delphi.analysis.priors.alternatives import alternative_pools
from delphi.analysis.priors.headline import headline_prior
from delphi.analysis.priors.prior import Prior
from delphi.analysis.priors.trial_data import Data, assumptions, ratio_in
from delphi.errors import Refused
from delphi.formatting import count
from delphi.stats import Floats
from delphi.stats.priors import updating
from delphi.stats.priors.likelihoods import Likelihood
from delphi.stats.priors.updating import Gridded

CONFLICT = 0.05
"""Data conflict with a prior if their two-sided tail probability under it is below this."""
MOST_WIDTHS = 12
_CHART_CELLS = 72
Kind = Literal["pool", "expert", "flat"]


class PosteriorSummary(Interval):
    """The posterior under one prior."""

    name: str
    kind: Kind
    p2_5: float
    p97_5: float
    below: float | None
    """The probability of a value at or below the threshold."""
    decision: bool | None
    """Whether `below` reaches the level."""
    conflict: float | None
    """The two-sided tail probability of the data under this prior. Small is surprising."""


class BayesFactor(Result):
    """Bayes factors for an effect against none, under a normal prior around no effect and each half of it."""

    sd: float
    either: float
    lower: float
    higher: float


class ChartCells(Result):
    """Probabilities over cells of equal width, for a chart."""

    low: float
    high: float
    curves: dict[str, tuple[float, ...]]


class Update(Result):
    item: str
    round: int
    scale: str
    data: str | None
    threshold: float | None
    level: float
    weights: dict[str, float]
    """Each expert's weight in the posterior mixture."""
    prior_weights: dict[str, float]
    below: float | None
    prior: Interval
    posterior: PosteriorSummary
    others: tuple[PosteriorSummary, ...]
    headline: str | None = None
    """The one of `others` that is the study's result, if that is not the linear pool."""
    changes: tuple[str, ...]
    """The priors under which the decision is the opposite one."""
    no_effect: float | None
    bayes_factor: float | None
    """The Bayes factor for an effect against none, under the pooled prior."""
    bayes_factors: tuple[BayesFactor, ...]
    heights: ChartCells
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Posteriors:
    """The posteriors of one update, all on the same grid."""

    likelihood: Likelihood | None
    log: Floats
    """The log likelihood in each cell."""
    before: Gridded
    """Each expert's prior."""
    each: Gridded
    """Each expert's posterior."""
    pool: Gridded
    flat: Gridded | None
    weights: dict[str, float]


def posteriors(prior: Prior, data: Data | None, marks: Sequence[float]) -> Posteriors:
    """Update each expert's prior, their pool and a flat prior, on a grid with an edge at each of `marks`."""
    if not all(abs(mark) < 1e50 for mark in marks):
        raise Refused("a threshold must be a finite number.")
    likelihood = data.likelihood(prior) if data else None
    before, log = updating.discretise_for_update(
        prior.curves, prior.weights, likelihood, marks, certain=prior.certain, limits=prior.limits
    )
    each = before.times(log)
    pool = each.linear_pool(prior.weights)
    if np.isinf(pool.log_total[0]):
        raise Refused("every expert ruled these data out, so there is no posterior.")
    with np.errstate(divide="ignore"):
        weights = softmax(each.log_total + np.log(prior.weights)) if data else prior.weights
    flat = updating.flat_posterior(before.edges, log, prior.limits) if data else None
    named = dict(zip(prior.experts, weights.tolist(), strict=True))
    return Posteriors(likelihood, log, before, each, pool, flat, named)


def _from_log_factor(log: float) -> float:
    return float(np.exp(np.clip(log, -690, 690)))


def _heights(curves: dict[str, Gridded]) -> ChartCells:
    ends = np.vstack([each.quantile(np.array([0.01, 0.99])) for each in curves.values()])
    margin = 0.08 * np.ptp(ends)
    edges = np.linspace(ends.min() - margin, ends.max() + margin, _CHART_CELLS + 1)
    cells = {name: np.diff(each.cdf(edges)[0]).round(5).tolist() for name, each in curves.items()}
    return ChartCells(low=edges[0], high=edges[-1], curves=cells)


def _bayes_factors(
    likelihood: Likelihood, pool: Gridded, null: float, widths: Sequence[float]
) -> tuple[BayesFactor, ...]:
    if len(widths) > MOST_WIDTHS or not all(1e-50 < sd < 1e50 for sd in widths):
        raise Refused(f"give at most {MOST_WIDTHS} prior widths, each above 0.")
    reach = np.sqrt(pool.masses[0] @ (updating.midpoints(pool.edges) - null) ** 2)
    found = []
    for sd in sorted(widths) or [float(f"{reach * 2.0**power:.2g}") for power in range(-3, 3)]:
        either, lower, higher = map(_from_log_factor, updating.log_bayes_factors(likelihood, null, sd))
        found.append(BayesFactor(sd=sd, either=either, lower=lower, higher=higher))
    return tuple(found)


def update(
    prior: Prior,
    data: Data | None = None,
    *,
    threshold: float | None = None,
    level: float = 0.9,
    no_effect: float | None = None,
    widths: Sequence[float] = (),
) -> Update:
    """Update the linear pool, and take one decision under every prior: is P(at most `threshold`) >= `level`?

    All values are on the prior's scale. For a ratio, `no_effect` and `threshold` default to 0. Without
    data, the priors themselves are compared.
    """
    if not 0 < level < 1:
        raise Refused("the level must be a probability between 0 and 1, such as 0.9.")
    if no_effect is None and (prior.how.log_ratio or ratio_in(data)):
        no_effect = 0
    threshold = no_effect if threshold is None else threshold
    found = posteriors(prior, data, [mark for mark in (threshold, no_effect) if mark is not None])
    likelihood, before = found.likelihood, found.before.linear_pool(prior.weights)
    stated = updating.gridded(prior.curves, before.edges).linear_pool(prior.weights)
    tail = likelihood.tail(updating.midpoints(before.edges)) if likelihood else None

    def views(
        names: Sequence[str], kind: Kind, after: Gridded, start: Gridded | None
    ) -> list[PosteriorSummary]:
        values = after.quantile(np.array([0.025, *MEDIAN_AND_90, 0.975]))
        below = None if threshold is None else after.cdf(np.array([threshold]))[:, 0]
        conflict = None if tail is None or start is None else updating.conflict_p_value(start.masses @ tail)
        return [
            PosteriorSummary.of(
                values[k, 1:4],
                p2_5=values[k, 0],
                p97_5=values[k, 4],
                name=name,
                kind=kind,
                below=None if below is None else below[k],
                decision=None if below is None else bool(below[k] >= level - 1e-9),
                conflict=None if conflict is None else conflict[k],
            )
            for k, name in enumerate(names)
            if np.isfinite(after.log_total[k])
        ]

    (main,) = views(["Linear pool" + ", weighted" * prior.weighted], "pool", found.pool, before)
    notes, others = [*prior.cautions, *assumptions(prior, data)], []
    for name, pool in alternative_pools(prior, found.before, doubted=data is not None):
        if not (view := views([name], "pool", pool.times(found.log), pool)):
            notes.append(f"{name}: left out, because it allows no value that the data allow.")
        others += view
    curves = {"prior": stated} | ({"posterior": found.pool} if data else {})
    if found.flat:
        others += views(["Flat prior"], "flat", found.flat, None)
        curves["flat"] = found.flat
    elif data:
        notes.append("These data are too few to give a posterior under a flat prior.")
    experts = views(prior.experts, "expert", found.each, found.before)
    others += experts
    if ruled_out := len(prior.rows) - len(experts):
        notes.append(f"Left out: {count(ruled_out, 'expert')} who allowed no value that the data allow.")
    if main.conflict is not None and main.conflict < CONFLICT:
        notes.append("The data conflict with the pooled prior. Give the flat prior’s result beside it.")
    elif data and all((each.conflict or 0) < CONFLICT for each in experts):
        notes.append("No expert foresaw these data: they fall in a gap between the experts’ views.")

    factor, factors = None, tuple[BayesFactor, ...]()
    if likelihood and no_effect is not None:
        if np.isinf(at_null := likelihood.log(np.array([no_effect], dtype=float))[0]):
            raise Refused("the data are impossible at the value given for no effect.")
        factor = _from_log_factor(found.pool.log_total[0] - at_null)
        factors = _bayes_factors(likelihood, stated, no_effect, widths)
    return Update(
        item=prior.question.id,
        round=prior.history.now.round,
        scale=prior.scale,
        data=str(data) if data else None,
        threshold=threshold,
        level=level,
        weights=found.weights,
        prior_weights=dict(zip(prior.experts, prior.weights.tolist(), strict=True)),
        below=main.below,
        prior=Interval.of(stated.quantile(MEDIAN_AND_90)[0]),
        posterior=main,
        others=tuple(others),
        headline=lead.name if (lead := headline_prior(prior)) else None,
        changes=tuple(each.name for each in others if each.decision != main.decision),
        no_effect=no_effect,
        bayes_factor=factor,
        bayes_factors=factors,
        heights=_heights(curves),
        notes=tuple(notes),
    )
