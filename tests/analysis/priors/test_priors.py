"""Expected values are closed forms, published figures, or scipy's own quadrature."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, stats
from scipy.special import expit, logit, softmax

import delphi
from delphi import Arms, Count, Estimate, Refused
from delphi.analysis.priors.trial_text import read_data, read_value
from delphi.stats.priors.likelihoods import TwoArms
from tests.support.data.priors import MEANS, SDS, judged, normals

TRIAL = Arms(Count(14, 181), Count(97, 1685), intercept_sd=1)
RISKS = judged({"E1": (10, 20, 40), "E2": (5, 10, 15)}, min=0, max=100)
HAZARD_RATIO = judged({"E1": np.exp([-0.5 - 0.2 * 1.644854, -0.5, -0.5 + 0.2 * 1.644854])}, min=0)


def view(found, name):
    return next(each for each in found.others if each.name == name)


def test_weights_move_to_the_experts_who_foresaw_the_data():
    found = delphi.update(delphi.prior(normals(MEANS, SDS), "x"), Estimate(np.log(2.5), 0.33323), threshold=0)
    assert list(found.weights.values()) == approx([0.2723, 0.2452, 0, 0.4825, 0], abs=1e-4)
    assert (1 - found.below, 1 - view(found, "Flat prior").below) == approx((0.9057, 0.9970), abs=1e-4)
    predicted = stats.norm.sf(np.log(2.5), MEANS, np.hypot(SDS, 0.33323)).mean()
    assert found.posterior.conflict == approx(2 * predicted, rel=1e-3)


def test_two_arms_give_the_published_odds_ratio_and_bayes_factor():
    found = delphi.update(
        delphi.prior(normals([0], [1]), "x", transform="already-log"), TRIAL, widths=[0.4, 1]
    )
    after = found.posterior
    assert np.exp([after.p2_5, after.p50, after.p97_5]) == approx([0.802, 1.425, 2.397], abs=1e-3)
    assert found.bayes_factors[0].higher == approx(1.81, abs=0.005)
    assert found.bayes_factors[1].either == approx(found.bayes_factor, rel=1e-3)
    p = np.linspace(0.02, 0.98, 49)
    half = judged({"E1": stats.halfnorm.ppf(p, scale=0.4)}, p, min=0)
    assert delphi.update(delphi.prior(half, "x", transform="already-log"), TRIAL).bayes_factor == approx(
        1.81, abs=0.005
    )


@settings(max_examples=20)
@given(st.floats(-40, 40), st.floats(-4, 2), st.sampled_from([1e-9, 1, 1e12]))
def test_normal_experts_update_as_in_closed_form_in_any_unit_however_far_the_data(y, log_se, unit):
    se = 10**log_se
    weights = softmax(stats.norm.logpdf(y, MEANS, np.hypot(SDS, se)))
    spread = (SDS**-2 + se**-2) ** -0.5
    centre = spread**2 * (MEANS / SDS**2 + y / se**2)
    at = weights @ centre
    prior = delphi.prior(normals(MEANS * unit, SDS * unit), "x")
    found = delphi.update(prior, Estimate(y * unit, se * unit), threshold=at * unit)
    assert list(found.weights.values()) == approx(weights, abs=1e-3)
    assert found.below == approx(weights @ stats.norm.cdf(at, centre, spread), abs=1e-3)


def test_on_a_log_scale_the_estimate_is_still_in_the_items_own_unit():
    table = judged({"E1": stats.lognorm.ppf([0.05, 0.5, 0.95], 1, scale=20)}, scale="log")
    mass = [
        integrate.quad(lambda x: stats.lognorm.pdf(x, 1, scale=20) * stats.norm.pdf(30, x, 10), 0, end)[0]
        for end in (25, 200)
    ]
    found = delphi.update(delphi.prior(table, "x"), Estimate(30, 10), threshold=25)
    assert found.below == approx(mass[0] / mass[1], abs=1e-4)
    logged = delphi.update(delphi.prior(table, "x", transform="log"), Estimate(np.log(20) + 2, 1))
    assert logged.posterior.p50 == approx(np.log(20) + 1, abs=1e-3)


def test_an_expert_sure_of_one_value_stays_so_while_the_data_agree():
    table = pd.concat([normals([0], [1]), judged({"sure": (1, 1, 1)})])
    found = delphi.update(delphi.prior(table, "x"), Estimate(1, 1), threshold=1)
    doubt = integrate.quad(lambda x: stats.cauchy.pdf(x) * stats.norm.pdf(x), -9, 9)[0]
    likely = np.array([stats.norm.pdf(1, 0, 2**0.5), 0.99 * stats.norm.pdf(0) + 0.01 * doubt])
    assert list(found.weights.values()) == approx(likely / likely.sum(), abs=1e-4)
    assert (view(found, "sure").p5, view(found, "sure").p95) == approx((1, 1))


@pytest.mark.parametrize("curves", ["exact", "fitted"])
@pytest.mark.parametrize(
    ("how", "function"),
    [
        ({"transform": "log"}, lambda p, p0: np.log(100 * p)),
        ({"transform": "logit"}, lambda p, p0: logit(p)),
        ({"transform": "rate", "time": 2}, lambda p, p0: -np.log(1 - p) / 2),
        ({"transform": "cycle", "time": 24, "cycle": 6}, lambda p, p0: 1 - (1 - p) ** 0.25),
        ({"transform": "log-odds-ratio", "baseline": 30}, lambda p, p0: logit(p) - logit(0.3)),
        (
            {"transform": "log-hazard-ratio", "given": "y"},
            lambda p, p0: np.log(np.log(1 - p) / np.log(1 - p0)),
        ),
    ],
)
def test_each_expert_is_transformed_before_pooling(how, function, curves):
    table = pd.concat([RISKS, judged({"E1": (20, 30, 40), "E2": (9, 12, 20)}, item="y", min=0, max=100)])
    prior = delphi.prior(table, "x", pooling={"curves": curves}, **how)
    medians = function(np.array([0.2, 0.1]), np.array([0.3, 0.12]))
    assert prior.curves.quantile(np.array([0.5]))[:, 0] == approx(
        medians, rel=1e-9 if curves == "exact" else 0.05
    )
    at = medians[0] + np.array([1e-4, 1.01e-4, 1.02e-4])
    slope = np.diff(prior.curves.cdf(at[::2]))[:, 0] / 2e-6
    assert np.exp(prior.curves.log_density(at))[:, 1] == approx(slope, rel=1e-4)


@pytest.mark.parametrize("transform", ["none", "log", "logit"])
def test_a_count_updates_a_beta_prior_to_a_beta_on_any_scale(transform):
    p = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
    table = judged({"E1": 100 * stats.beta.ppf(p, 3, 12)}, p, min=0, max=100)
    prior = delphi.prior(table, "x", transform=transform, pooling={"curves": "fitted"})
    at = {"none": 25, "log": np.log(25), "logit": logit(0.25)}[transform]
    found = delphi.update(prior, Count(14, 50), threshold=at)
    assert found.below == approx(stats.beta.cdf(0.25, 17, 48), abs=1e-3)
    predicted = stats.betabinom(50, 3, 12)
    assert found.posterior.conflict == approx(2 * predicted.sf(14) + predicted.pmf(14), abs=1e-3)


def test_without_events_a_flat_prior_on_a_ratio_has_no_posterior():
    prior = delphi.prior(RISKS, "x", transform="log-odds-ratio", baseline=20)
    found = delphi.update(prior, read_data("0/20 vs 3/20", prior))
    assert "Flat prior" not in [each.name for each in found.others]
    assert found.posterior.p50 < found.prior.p50


def test_every_pool_and_the_agreed_judgment_decide_too():
    table = pd.concat([normals([-1, 2], [1, 1]), normals([-3], [1]).assign(expert="consensus")])
    found = delphi.update(delphi.prior(table, "x"), Estimate(0, 1), threshold=0)
    # Both pools are N(0.5, 1), and the Bayesian one N(0.5, 0.75).
    for name in ("Logarithmic pool", "Quantile average"):
        assert view(found, name).below == approx(stats.norm.cdf(0, 0.25, 0.5**0.5), abs=1e-3)
    assert view(found, "Bayesian normal").p50 == approx(0.5 / 1.75, abs=1e-3)
    assert found.changes == ("Agreed consensus",) and found.headline == "Agreed consensus"


def test_the_export_holds_the_study_s_result_where_that_is_not_the_linear_pool():
    table = normals([-1, 2], [1, 3])
    agreed = pd.concat([table, normals([-3], [1]).assign(expert="consensus")])
    averaged = delphi.prior(table, "x", pooling={"pool": "quantile-average"})
    for prior, expected in ((delphi.prior(agreed, "x"), (-3, 1)), (averaged, (0.5, 2))):
        (refit,) = delphi.export_prior(prior).headline.refits
        assert refit.family == "normal"
        assert tuple(refit.components[0].parameters.values()) == approx(expected, abs=1e-3)
    assert delphi.export_prior(delphi.prior(table, "x")).headline is None


@pytest.mark.parametrize(
    ("table", "how", "data", "cause"),
    [
        (normals([0], [1]), {"transform": "log"}, "1 se 1", "may be negative"),
        (normals([0], [1]), {"transform": "logit"}, "1 se 1", "not a risk"),
        (normals([0], [1]), {}, "3/10", "needs a risk"),
        (RISKS, {"transform": "rate"}, "1 se 1", "“time”"),
        (RISKS, {"transform": "log-odds-ratio"}, "1 se 1", "compare with"),
        (RISKS, {"transform": "log-odds-ratio", "baseline": 100}, "1 se 1", "below 100"),
        (RISKS, {"round": 3}, "1 se 1", "no round 3"),
        (RISKS, {}, "3/10 vs 4/10", "transform log-hazard-ratio"),
        (RISKS, {"transform": "log"}, "3/10 vs 4/10", "transform log-hazard-ratio"),
        (HAZARD_RATIO, {}, "HR 0.8 (0.6 to 1.07)", "use the transform log or"),
        (HAZARD_RATIO, {}, "3/10 vs 4/10", "use the transform log or"),
        (RISKS, {}, "11/10", "not a count"),
        (RISKS, {}, "1 se 0", "above 0"),
        (RISKS, {}, "nan se 1", "not a usable number"),
        (RISKS, {}, "1, 2", "is not like"),
    ],
)
def test_what_makes_no_sense_is_refused(table, how, data, cause):
    with pytest.raises(Refused, match=cause):
        prior = delphi.prior(table, "x", **how)
        delphi.update(prior, read_data(data, prior))


def test_a_large_weighted_panel_is_monitored_as_in_closed_form():
    means = np.linspace(-2, 1, 70)
    pooling = {"expert_weights": {"E70": 50}, "rationale": "Ran the pilot."}
    prior = delphi.prior(normals(means, np.ones(70)), "x", pooling=pooling)
    (rule,) = delphi.monitor(prior, [Estimate(-1, 1), Estimate(-1, 0.1)], stop_below=(0, 0.8)).rules
    weights = softmax(stats.norm.logpdf(-1, means, 2**0.5) + np.log([1] * 69 + [50]))
    each = stats.norm.cdf(0, (means - 1) / 2, 0.5**0.5)
    assert rule.readings[0].pool == approx(weights @ each, abs=1e-3)
    assert rule.readings[0].convinced == (each >= 0.8).sum()
    assert rule.first == {"flat": 1, "majority": 1, "pool": 2, "all": 2}


@pytest.mark.parametrize(("experts", "estimate", "se"), [(1, -1000, 0.01), (200, -1000, 1), (3, 1e6, 30)])
def test_data_far_out_in_the_tail_give_the_conjugate_posterior(experts, estimate, se):
    mean, sd = estimate / (1 + se**2), se / np.hypot(1, se)
    prior = delphi.prior(normals([0] * experts, [1] * experts), "x")
    found = delphi.update(prior, delphi.Estimate(estimate, se), threshold=mean + 0.4 * sd)
    assert found.below == approx(stats.norm.cdf(0.4), abs=0.005)


def test_a_narrow_priors_bayes_factor_holds_when_the_data_conflict_with_it():
    found = delphi.update(
        delphi.prior(normals([0], [1]), "x"), delphi.Estimate(3, 0.1), no_effect=0, widths=[0.05]
    )
    expected = stats.norm.logpdf(3, 0, np.hypot(0.05, 0.1)) - stats.norm.logpdf(3, 0, 0.1)
    assert np.log(found.bayes_factors[0].either) == approx(expected, abs=0.05)


def test_a_point_mass_keeps_its_place_and_is_noted_where_a_transform_sends_it_to_infinity():
    table = judged({"E1": (0, 0, 20), "E2": (40, 40, 40)}, min=0, max=100)
    found = delphi.update(delphi.prior(table, "x"), delphi.Count(400, 1000))
    assert (found.prior.p5, found.posterior.p5, found.posterior.p95) == (0, 40, 40)
    assert "1 expert gave probability to a limit" in delphi.prior(table, "x", transform="logit").notes[0]
    assert not delphi.prior(table, "x", transform="cycle", time=2, cycle=1).notes


@pytest.mark.parametrize("hazards", [False, True])
@pytest.mark.parametrize("arms", [((0, 40), (0, 40)), ((3, 10**6), (5000, 10**6)), ((20, 20), (9, 21))])
def test_two_arms_match_a_plain_sum_over_the_intercept(arms, hazards):
    x, b = np.linspace(-9, 5, 13), np.linspace(-60, 60, 30_001)[:, None]
    height = -(b**2) / 200
    for (events, total), y in zip(arms, (b + x / 2, b - x / 2), strict=True):
        spared = -np.exp(y) if hazards else -np.logaddexp(0, y)
        height = height + events * np.log(-np.expm1(spared)) + (total - events) * spared
    expected, found = np.logaddexp.reduce(height), TwoArms(*arms, hazards, 10).log(x)
    assert found - found.max() == approx(expected - expected.max(), abs=0.01, rel=5e-4)


PLAIN = delphi.prior(normals([0], [1]), "x")
HAZARDS = delphi.prior(RISKS, "x", transform="log-hazard-ratio", baseline=20)


@pytest.mark.parametrize(
    "text",
    [
        *("HR 0.5 (95% CI 0.25 to 1)", "HR 0.5 (95% CI 0.25-1)", "HR 0.5 (0.25, 1)", "HR=0.5 [0.25; 1]"),
        *("hazard ratio, 0.5; 95% confidence interval [CI], 0.25 to 1", "HR 0·5 (0·25–1)", "HR 0.5 [0.25,1]"),
        *(
            "HR 0.5, 95% CI [0.25, 1]",
            "HR 0.5 (0.25 - 1)",
            "HR 0,5 (0,25 to 1)",
            "log HR −0.69315 (−1.3863 to 0)",
        ),
        *("log HR -0.69315 (SE 0.35365)", "log(0.5) se 0.35365"),
    ],
)
@pytest.mark.parametrize("natural", [False, True])
def test_a_ratio_may_be_typed_as_a_trial_reports_it(text, natural):
    found = read_data(text, HAZARDS, natural=natural)
    assert (found.value, found.se) == approx((np.log(0.5), np.log(2) / 1.96), rel=1e-4)


@pytest.mark.parametrize(
    "text", ["-2 (-3--1)", "-2 (0-3 to -1)", "-2 (-3, -1)", "−2 [−3, −1]", "-2 (-3 - -1)"]
)
def test_an_interval_may_be_negative(text):
    found = read_data(text, PLAIN)
    assert (found.value, found.se) == approx((-2, 1 / 1.96), rel=1e-4)


@pytest.mark.parametrize(
    "text", ["20% (15% to 25%)", "20% (95% CI 15-25)", "20 % [15 %, 25 %]", "20% se 2.551"]
)
@pytest.mark.parametrize("whole", [1, 100, 1000])
def test_percentages_are_put_in_the_unit_of_a_risk(text, whole):
    prior = delphi.prior(RISKS.assign(value=RISKS["value"] * whole / 100, max=whole), "x")
    found = read_data(text, prior)
    assert (found.value, found.se) == approx((0.2 * whole, 0.05 * whole / 1.96), rel=1e-4)
    assert read_value("20%", prior) == approx(0.2 * whole)


@pytest.mark.parametrize("text", ["140/1,810", "140 of 1 810", "140 out of 1810", "140/1,810 (7.7%)"])
def test_counts_may_have_their_thousands_set_apart(text):
    assert read_data(text, PLAIN) == Count(140, 1810)
    assert read_data(f"{text} versus 1,001/2,000", PLAIN) == Arms(Count(140, 1810), Count(1001, 2000))


@pytest.mark.parametrize(
    ("text", "prior", "cause"),
    [
        ("0.5 (0.25 to 1)", PLAIN, "lopsided"),
        ("3 (4 to 5)", PLAIN, "inside its 95% interval"),
        ("20% (15% to 25%)", PLAIN, "without %"),
        ("2 (90% CI 1 to 3)", PLAIN, "90% interval"),
        ("HR 0.5 (0 to 1)", HAZARDS, "above 0"),
        ("HR 0.5 se 0.1", HAZARDS, "two ways"),
        ("0.8 (0.65 to 0.98)", HAZARDS, "two ways"),
        ("OR 0.5 (0.25 to 1)", HAZARDS, "into a log odds ratio"),
    ],
)
def test_figures_whose_meaning_is_in_doubt_are_refused(text, prior, cause):
    with pytest.raises(Refused, match=cause):
        read_data(text, prior)


def test_on_the_page_values_are_logarithms_only_where_they_say_so():
    assert [read_value(text, HAZARDS) for text in ("1.5", "HR 1.5", "log(1.5)")] == approx([np.log(1.5)] * 3)
    assert read_value("log HR 1.5", HAZARDS) == 1.5
    assert read_value("20", delphi.prior(RISKS, "x", transform="logit")) == approx(logit(0.2))
    with pytest.raises(Refused, match="two ways"):
        read_data("0.8 se 0.1", HAZARDS, natural=True)


@pytest.mark.parametrize("limits", [{}, {"min": 0}, {"min": 0, "max": 100}, {"min": -5}, {"scale": "log"}])
@pytest.mark.parametrize("values", [(0.5, 0.7, 0.95), (0.05, 0.7, 3)])
@pytest.mark.parametrize("data", [Estimate(-0.7, 0.15, "hazard ratio"), TRIAL])
def test_no_limits_or_answers_decide_between_a_ratio_and_its_logarithm(limits, values, data):
    prior = delphi.prior(judged({"E1": values}, **limits), "x")
    with pytest.raises(Refused, match=r"transform log.*transform already-log"):
        delphi.update(prior, data)
    with pytest.raises(Refused, match=r"transform log.*transform already-log"):
        delphi.monitor(prior, [data], stop_above=(0, 0.9))


@pytest.mark.parametrize(
    ("transform", "limits"), [("log", {}), ("log-ratio", {}), ("log-ratio", {"min": 0, "max": 100})]
)
def test_a_ratio_without_a_lower_limit_shows_the_benefit_once_it_is_said_to_be_one(transform, limits):
    table = judged({"A": (0.5, 0.7, 0.95), "B": (0.6, 0.8, 1.05), "C": (0.55, 0.75, 1)}, **limits)
    prior = delphi.prior(table, "x", transform=transform)
    assert delphi.update(prior, read_data("HR 0.7 (0.52 to 0.94)", prior)).below == approx(0.997, abs=1e-3)


def test_an_item_that_is_itself_a_ratio_is_updated_as_its_logarithm_and_says_so():
    prior = delphi.prior(HAZARD_RATIO.assign(scale="log"), "x", transform="log")
    found = delphi.update(prior, data := Estimate(0.5, 0.2, "hazard ratio"))
    assert (found.threshold, found.below) == approx((0, 0.5), abs=1e-3)  # as precise, and opposite
    assert "taking the item as the hazard ratio" in found.notes[0]
    assert delphi.monitor(prior, [data, data], stop_above=(0, 0.9)).notes == found.notes[:1]


CERTAIN = {
    "no chips above 40": judged({"E1": (0, 10, 20, 30, 40, 100)}, (0, 0.1, 0.4, 0.8, 1, 1), min=0, max=100),
    "an empty bin between": judged({"E1": (0, 40, 80, 100)}, (0, 0.9, 0.9, 1), min=0, max=100),
    "a range at 100%": judged({"E1": (70, 80, 90)}, (0, 0.5, 1), min=0, max=100),
    "one value": judged({"E1": (0, 0, 0)}, min=0, max=100),
}


@pytest.mark.parametrize("transform", ["none", "logit"])
@pytest.mark.parametrize("answer", CERTAIN)
def test_strong_data_prevail_over_values_that_were_given_no_chance(answer, transform):
    prior = delphi.prior(CERTAIN[answer], "x", transform=transform)
    found, flat = delphi.update(prior, Count(300, 500)), stats.beta(301, 201).ppf([0.05, 0.5, 0.95])
    for each in (found.posterior, view(found, "E1"), view(found, "Pooled histograms")):
        ends = np.array([each.p5, each.p50, each.p95])
        assert (ends / 100 if transform == "none" else expit(ends)) == approx(flat, abs=0.005)
    assert any("strong data can prevail" in note for note in found.notes)
    at = 50 if transform == "none" else 0
    assert delphi.monitor(prior, [Count(300, 500)], stop_above=(at, 0.99)).rules[0].first["pool"] == 1


def test_weak_data_leave_an_empty_bin_nearly_empty_and_the_stated_prior_is_quoted():
    prior = delphi.prior(CERTAIN["no chips above 40"], "x")
    found = delphi.update(prior, Count(1, 4), threshold=40)
    assert 0.99 < found.below < 1 == approx(delphi.update(prior, threshold=40).below)
    assert found.prior.p95 == approx(delphi.update(prior).prior.p95, rel=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "HR 0.7 (95% CI 0.52-0.94; p=0.02)",
        "aHR 0.7 (0.52 to 0.94), P < .05",
        "adjusted hazard ratio, 0.7; 95% CI, 0.52 to 0.94; P=0.02",
    ],
)
def test_a_ratio_may_be_pasted_with_its_p_value(text):
    found = read_data(text, delphi.prior(RISKS, "x", transform="log-ratio"))
    assert (found.value, found.se) == approx((-0.35667, 0.15103), rel=1e-3)  # ln 0.7; ln(0.94 / 0.52) / 3.92
