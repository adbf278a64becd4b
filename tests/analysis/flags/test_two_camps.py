import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import panels
from delphi import analyze
from delphi.stats.pooling.quantity_clusters import rounding_step, spread_ties
from tests.support.data.flags import flags, rated, table


def believed(medians, reach=1.645, **columns):
    medians = np.array(medians, dtype=float)
    rows = {"item": "a", "lower": medians - reach, "best": medians, "upper": medians + reach}
    found = analyze(pd.DataFrame(rows | columns | {"expert": range(len(medians))})).item("a").flags
    return next((flag for flag in found if flag.code == "two-camps"), None)


def around(*camps):
    return np.concatenate([centre + np.linspace(-0.6, 0.6, size) for centre, size in camps])


@pytest.mark.parametrize(
    ("scale", "low", "high", "each"),
    [
        ("1-9", 5, 9, 50),
        ("1-9", 1, 5, 8),
        ("1-9", 3, 7, 8),
        ("1-3", 1, 3, 15),
        ("0-2", 0, 2, 6),
        ("1-4", 1, 4, 8),
        ("1-5", 3, 5, 20),
        ("1-7", 4, 7, 15),
        ("0-100", 50, 100, 15),
    ],
)
def test_a_perfect_split_is_found_anywhere_on_any_scale(scale, low, high, each):
    assert low < flags(rated([low, high] * each), scale=scale)["two-camps"].evidence["split"] < high


@pytest.mark.parametrize(
    ("scale", "counts"),
    [
        ("1-3", {1: 11, 2: 8, 3: 11}),
        ("1-3", {1: 1, 3: 29}),
        ("1-3", {2: 15, 3: 15}),
        ("1-5", {2: 2, 4: 4}),
        ("1-5", {1: 5, 2: 6, 3: 45, 4: 14, 5: 30}),
        ("1-9", {1: 3, 3: 3, 4: 5, 5: 53, 6: 8, 7: 7, 8: 5, 9: 16}),
        ("1-9", {5: 1, 6: 2, 8: 38}),
        ("1-9", {3: 50, 5: 300, 7: 450, 9: 200}),
        ("0-100", {30: 3, 40: 5, 50: 50, 60: 9, 70: 8, 80: 6, 90: 3, 100: 16}),
    ],
)
def test_favourite_numbers_and_shallow_dips_are_not_camps(scale, counts):
    assert "two-camps" not in flags(rated(np.repeat(list(counts), list(counts.values()))), scale=scale)


def test_a_small_camp_between_whole_points_is_found_beside_a_large_one():
    # These are the expected counts of 12 people around 2.5 and 88 around 7.5, each with an sd of 1.
    found = flags(rated(np.repeat(range(1, 10), [2, 4, 4, 2, 2, 12, 30, 30, 14])))["two-camps"]
    assert 4 <= found.evidence["split"] <= 5


def test_three_camps_of_beliefs_are_all_named():
    flag = believed(around((50, 4), (60, 4), (70, 4)))
    assert flag.message.startswith("4 experts put this near 50, 4 near 60 and 4 near 70, and their ranges")


def test_an_outlier_neither_hides_camps_nor_joins_one():
    flag = believed([*around((50, 6), (60, 6)), 90])
    assert flag.evidence["split"] == pytest.approx(55)
    assert "6 near 60, and their ranges hardly meet. 1 other is in no camp." in flag.message


@pytest.mark.parametrize(("few", "n"), [(2, 12), (2, 15), (3, 20), (100, 1000)])
def test_a_small_camp_far_away_is_found(few, n):
    assert believed(around((50, n - few), (60, few))).evidence["minority"] == few


@pytest.mark.parametrize("strays", [[60], [40, 60], [60, 90]])
def test_lone_outliers_are_not_a_camp(strays):
    assert believed([*around((50, 10)), *strays]) is None


@pytest.mark.parametrize("unit", [1e-9, 1, 2.54, 1e12])
@pytest.mark.parametrize("scale", ["linear", "log"])
def test_neighbouring_round_numbers_are_not_camps_but_distant_ones_are(unit, scale):
    def found(medians):
        return believed(np.array(medians) * unit, 5 * unit, scale=scale) is not None

    assert not found([30] * 10 + [40] * 10)
    assert not found([20] * 3 + [30] * 12 + [40] * 4 + [33])
    assert found([30] * 10 + [60] * 10)


def test_ties_are_spread_over_the_step_they_were_rounded_to():
    medians = np.array([30.0, 30, 40, 40, 40, 40, 60])
    assert rounding_step(medians, doubt=3) == 10
    assert spread_ties(medians, np.full(7, 10.0)).tolist() == [27.5, 32.5, 36.25, 38.75, 41.25, 43.75, 60]


@given(
    st.lists(st.sampled_from([20, 21, 22, 24, 30, 31, 40, 41, 75]), min_size=4, max_size=14),
    st.sampled_from([1e-9, 2.54, 1e12]),
)
def test_camps_of_beliefs_depend_on_neither_unit_nor_order(medians, unit):
    first, second = believed(medians), believed(np.array(medians[::-1]) * unit, 1.645 * unit)
    assert (first is None) == (second is None)
    if first:
        scaled = second.evidence | {"split": second.evidence["split"] / unit}
        assert scaled == pytest.approx(first.evidence, rel=1e-4)


def test_rounded_answers_from_one_cluster_are_seldom_flagged():
    rng = np.random.default_rng(1)
    results = analyze(table(*(panels.rounded(rng, n) for n in (10, 20) * 50))).items
    assert sum(flag.code == "two-camps" for result in results for flag in result.flags) <= 3


def test_a_group_far_from_the_others_is_possible_dissent_where_no_one_has_a_verdict():
    flag = flags(rated([3, 4, 4, 5] * 5 + [5, 6, 7, 8] * 20, groups=[20, 80]))["group-dissent"]
    assert flag.strength == "possible"
    assert "the median rating is 4. Among the others, the median rating is 6.5." in flag.message


@pytest.mark.parametrize(
    ("group", "others"), [([7] * 20, [9] * 80), ([4, 5] * 10, [5, 6] * 40)], ids=["both in", "a small gap"]
)
def test_a_group_that_shares_the_verdict_or_stands_close_does_not_dissent(group, others):
    assert "group-dissent" not in flags(rated(group + others, groups=[20, 80]))
