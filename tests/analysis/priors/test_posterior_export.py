"""A Beta(3, 12) prior and 14 events in 50 give the posterior Beta(17, 48)."""

from io import StringIO

import numpy as np
import pandas as pd
from pytest import approx
from scipy import stats

import delphi
from delphi.analysis.priors.posterior_export import export_posterior, posterior_draws
from tests.support.commands import run
from tests.support.data.priors import judged

P = np.arange(1, 100) / 100
TABLE = judged({"E1": 100 * stats.beta.ppf(P, 3, 12)}, P, min=0, max=100)
AFTER, DATA = stats.beta(17, 48), delphi.Count(14, 50)


def test_the_posterior_is_exported_as_its_conjugate_beta():
    found = export_posterior(delphi.prior(TABLE, "x"), DATA)
    (component,) = found.refits[-1].components
    assert found.refits[-1].family == "beta"
    assert list(component.parameters.values()) == approx([17, 48], rel=0.03)
    assert "posterior_x" in found.code["stan"] and "prior_x" not in found.code["stan"]


def test_draws_follow_the_posterior_on_the_chosen_scale():
    drawn = posterior_draws(delphi.prior(TABLE, "x", transform="logit"), DATA, size=4_000)
    assert stats.kstest(1 / (1 + np.exp(-drawn["x (posterior, log odds)"])), AFTER.cdf).statistic < 0.03


def test_the_commands_give_the_posterior_when_they_are_given_data(tmp_path):
    TABLE.to_csv(file := tmp_path / "table.csv", index=False)
    assert "posterior_x" in run("prior", file, "--item", "x", "--data", "14/50", "--format", "r").stdout
    drawn = pd.read_csv(StringIO(run("draws", file, "--item", "x", "--data", "14/50").stdout))
    assert drawn["x (posterior)"].mean() == approx(100 * AFTER.mean(), abs=0.3)
    assert "give one --item" in run("draws", file, "--data", "14/50").stderr
