"""Exports the pool after data as its prior is exported: as parameters, as code and as draws."""

import numpy as np
import pandas as pd

from delphi.analysis.families.quantities.beliefs import MEDIAN_AND_90
from delphi.analysis.families.quantities.item_pools import Interval
from delphi.analysis.priors.export import Export, export_points
from delphi.analysis.priors.joint_draws import DRAWS, check_draws
from delphi.analysis.priors.prior import Prior
from delphi.analysis.priors.trial_data import Data, assumptions
from delphi.analysis.priors.updates import posteriors
from delphi.stats.pooling.pools import OUTLINE


def export_posterior(prior: Prior, data: Data) -> Export:
    """Refit the linear pool's posterior, and write it as code."""
    pool = posteriors(prior, data, ()).pool
    x = pool.quantile(OUTLINE)[0]
    found = export_points(prior, pool.cdf(x)[0], x, Interval.of(pool.quantile(MEDIAN_AND_90)[0]), "posterior")
    return found.model_copy(update={"data": str(data), "notes": (*assumptions(prior, data), *found.notes)})


def posterior_draws(prior: Prior, data: Data, *, size: int = DRAWS, seed: int = 1) -> pd.DataFrame:
    """Draw from the linear pool's posterior, on the prior's scale."""
    check_draws(size, seed)
    values = posteriors(prior, data, ()).pool.quantile(np.random.default_rng(seed).random(size))[0]
    scale = f", {prior.scale}" * (prior.how.transform != "none")
    frame = pd.DataFrame({f"{prior.question.id} (posterior{scale})": values})
    frame.attrs["notes"] = (*prior.cautions, *assumptions(prior, data))
    return frame
