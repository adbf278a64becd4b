"""The study's headline as a prior, where it is not the linear pool that priors are built on."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from delphi.analysis.families.quantities.beliefs import exact_curves, has_curve, to_natural
from delphi.analysis.families.quantities.expert_curves import curves_of
from delphi.analysis.families.quantities.item_pools import planned_weights, pool_quantiles
from delphi.analysis.priors.prior import Prior
from delphi.stats.curves.transforms import Transformed
from delphi.stats.pooling.pools import equal_weights

AGREED_NAME = "Agreed consensus"
POOL_NAMES = {
    "log": "Logarithmic pool",
    "quantile-average": "Quantile average",
    "histogram": "Pooled histograms",
    "bayesian": "Bayesian normal",
}
_OUTLINE = np.unique([*ndtr(np.linspace(-4, 4, 33)), 0.05, 0.95])


@dataclass(frozen=True)
class HeadlinePrior:
    name: str
    curve: Transformed


def headline_prior(prior: Prior) -> HeadlinePrior | None:
    """Put the agreed judgment, or else the protocol's pool, on the prior's scale.

    Returns None if the headline is the linear pool, and for a ratio against each expert's own guess.
    """
    history, question, shift = prior.history, prior.question, prior.curves.shift
    if np.ptp(shift):
        return None
    if (agreed := history.now.agreed) is not None and has_curve(agreed[None], question)[0]:
        return HeadlinePrior(AGREED_NAME, prior.alike(exact_curves(agreed[None], question), shift[:1]))
    if (pool := history.plan.pooling.planned or "linear") not in POOL_NAMES:
        return None
    counted = has_curve(history.now.answers, question)
    weights = planned_weights(history, counted)
    weights = equal_weights(counted.sum()) if weights is None else weights
    if (
        working := pool_quantiles(history, counted, curves_of(history, counted), weights, _OUTLINE)[pool]
    ) is None:
        return None
    values = np.maximum.accumulate(to_natural(working, question)).clip(*question.limits)
    curve = exact_curves(np.array([[_OUTLINE, values]]), question)
    return HeadlinePrior(POOL_NAMES[pool], prior.alike(curve, shift[:1]))
