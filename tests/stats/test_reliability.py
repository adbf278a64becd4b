import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from delphi.stats.ratings.reliability import Ratings, gwet_ac2, icc, kendall_w

NA = np.nan
SHROUT_AND_FLEISS = [[9, 6, 8, 7, 10, 6], [2, 1, 4, 1, 5, 2], [5, 3, 6, 2, 6, 4], [8, 2, 8, 6, 9, 7]]
GWET = [
    [1, 2, 3, 3, 2, 1, 4, 1, 2, NA, NA, NA],
    [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, NA, NA],
    [NA, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, 3],
    [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, NA],
]


def ratings(by_rater, points):
    table = np.array(by_rater, dtype=float)
    rater, item = np.nonzero(~np.isnan(table))
    codes = (np.unique(each, return_inverse=True)[1] for each in (rater, item))
    return Ratings(*codes, table[rater, item].astype(int) - 1, points)


def figures(estimate):
    return estimate.value, estimate.low, estimate.high


def test_icc_gives_shrout_and_fleiss_s_example_with_the_intervals_of_pingouin():
    single, average = icc(ratings(SHROUT_AND_FLEISS, 10))
    assert figures(single) == pytest.approx((0.29, 0.02, 0.76), abs=0.005)
    assert figures(average) == pytest.approx((0.62, 0.07, 0.93), abs=0.005)


def test_ac2_with_blanks_gives_irrcac_s_value_and_standard_error():
    margin = stats.t.ppf(0.975, 11) * 0.10396
    assert figures(gwet_ac2(ratings(GWET, 5))) == pytest.approx((0.914, 0.914 - margin, 1), abs=2e-5)


def test_w_with_ties_follows_from_friedman_s_statistic_and_its_interval_from_leaving_raters_out():
    table = np.random.default_rng(1).integers(1, 4, (12, 6)) + np.arange(6) // 2

    def correlation(rows):
        k = len(rows)
        return (stats.friedmanchisquare(*rows.T).statistic / 5 - 1) / (k - 1)

    others = [correlation(np.delete(table, k, axis=0)) for k in range(12)]
    margin = stats.t.ppf(0.975, 11) * np.sqrt(11 * np.var(others))
    expected = (1 + 11 * (correlation(table) + np.array([0, -margin, margin]))) / 12
    assert figures(kendall_w(ratings(table, 5))) == pytest.approx(expected)


@pytest.mark.parametrize("blank", [0, 0.4])
def test_the_icc_s_interval_holds_the_true_value_with_or_without_blanks(blank):
    rng, held = np.random.default_rng(2), []
    for _ in range(400):
        table = 50 + 8 * rng.normal(size=20) + 5 * rng.normal(size=(15, 1)) + 7 * rng.normal(size=(15, 20))
        table = np.where(rng.random(table.shape) < blank, NA, table.round().clip(1, 100))
        single, _ = icc(ratings(table, 100))
        held.append(single.low <= 64 / (64 + 25 + 49) <= single.high)
    assert 0.91 <= np.mean(held) <= 0.98


def test_raters_who_all_agree_get_one_and_ratings_that_never_vary_get_no_correlation():
    alike, constant = ratings([[1, 5, 9]] * 4, 9), ratings([[7, 7, 7]] * 4, 9)
    for found in (kendall_w(alike), *icc(alike), gwet_ac2(alike), gwet_ac2(constant)):
        assert figures(found) == pytest.approx((1, 1, 1))
    assert kendall_w(constant) is None and icc(constant) is None


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from([NA, 1, 2, 3]), min_size=3, max_size=3), min_size=1, max_size=6))
def test_any_table_gives_finite_figures_inside_their_intervals_or_none(table):
    if np.isnan(table).all():
        return
    own = ratings(table, 3)
    for found in filter(None, (kendall_w(own), *(icc(own) or ()), gwet_ac2(own))):
        assert (
            np.isfinite(figures(found)).all()
            and found.low - 1e-9 <= found.value <= found.high + 1e-9 <= 1.001
        )
