"""The flags on plain estimates and events."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu, wilcoxon

from benchmarks import estimates
from benchmarks.panels import Item
from delphi import analyze
from delphi.stats.base.followers import net_moves_toward, rival_places
from tests.support.data.flags import flags, table

FIRST = np.array([100, 130, 210, 290, 400, 520, 750, 1100, 1900.0])
SECOND = np.array([300, 330, 350, 380, 400, 430, 450, 520, 600.0])


def estimated(*rounds, groups=None, kind="estimate"):
    groups = None if groups is None else np.repeat(range(len(groups)), groups)
    return Item([np.array(round, dtype=float) for round in rounds], groups, kind=kind)


def test_narrowing_needs_no_reasons_and_compares_with_the_first_round():
    flag = flags(estimated(FIRST, SECOND, SECOND))["narrowing"]
    assert "ran from 210 to 750 in round 1, and now runs from 350 to 450" in flag.message
    closer = np.abs(np.log(FIRST / 400)) - np.abs(np.log(SECOND / 400))
    assert flag.evidence["p"] == pytest.approx(wilcoxon(closer[closer != 0], alternative="greater").pvalue)


@pytest.mark.parametrize(
    "second",
    [FIRST, FIRST + 2000, FIRST / 10, np.where((FIRST > 200) & (FIRST < 600), FIRST, np.nan)],
    ids=["no move", "all add", "all divide", "the outer people leave"],
)
def test_a_shift_or_a_drop_out_is_no_narrowing(second):
    assert "narrowing" not in flags(estimated(FIRST, second))


def test_events_narrow_in_percent():
    message = flags(estimated(FIRST / 2000, SECOND / 2000, kind="event"))["narrowing"].message
    assert "from 10.5% to 37.5% in round 1, and now runs from 17.5% to 22.5%" in message


@pytest.mark.parametrize(("leavers", "shown"), [(0, True), (1, False), (5, True)])
def test_the_panel_is_not_given_the_first_quartiles_without_a_few_leavers(leavers, shown):
    item = estimated([*FIRST, *[444] * leavers], [*SECOND, *[np.nan] * leavers])
    assert ("narrowing" in flags(item), "narrowing" in flags(item, "panel")) == (True, shown)


def test_two_camps_of_estimates_say_where_they_are():
    flag = flags(estimated([8, 9, 10, 10, 12, 800, 900, 1000, 1000, 1100, 1200, 1300]))["two-camps"]
    assert (
        flag.message
        == "7 people put this near 1000 and 5 near 10, with few between. The median of 850 hides that."
    )
    assert flag.evidence["split"] == pytest.approx((12 * 800) ** 0.5)


@pytest.mark.parametrize(
    ("values", "kind", "split"),
    [
        ([10] * 10 + [1000] * 10, "estimate", True),
        ([2029, 2030, 2031, 2032, 2058, 2059, 2061, 2062] * 2, "estimate", True),
        ([-21, -20, -18, -17, 17, 19, 20, 22] * 2, "estimate", True),
        ([0, 0.05, 0.1, 0.15, 0.85, 0.9, 0.95, 1] * 2, "event", True),
        ([50] * 10 + [100] * 10, "estimate", False),
        (np.geomspace(1, 1000, 30), "estimate", False),
        ([*range(90, 108), 1e5, 1e5], "estimate", False),
        (np.linspace(0, 1, 21), "event", False),
        ([0] * 20, "estimate", False),
        (-np.append(np.geomspace(4, 25, 10), np.geomspace(400, 2500, 10)), "estimate", True),
        ([*np.linspace(-40, 50, 10), *np.linspace(210, 300, 10)], "estimate", True),
        ([*[0] * 10, *np.linspace(900, 1100, 10)], "estimate", True),
        ([*[0] * 10, *[1] * 10], "estimate", False),
        ([0, 0, 0, 0, 0.3, *np.geomspace(100, 900, 25)], "estimate", False),
        ([10, 1500, 4000, *np.geomspace(60_000, 250_000, 15)], "estimate", False),
        ([1000, 1500, 2000, *np.geomspace(60_000, 250_000, 15)], "estimate", True),
    ],
)
def test_camps_are_told_from_round_numbers_long_tails_and_slips(values, kind, split):
    assert ("two-camps" in flags(estimated(values, kind=kind))) == split


def test_the_panel_is_not_told_where_a_camp_of_a_few_stands():
    item = estimated([9, 10, 11] + [900, 1000, 1100] * 3)
    assert ("two-camps" in flags(item), "two-camps" in flags(item, "panel")) == (True, False)


@pytest.mark.parametrize(("size", "shown"), [(4, False), (6, True)])
def test_a_group_dissents_by_the_order_of_its_estimates(size, shown):
    own, others = 600 + 100 * np.arange(size), np.linspace(55, 655, 20)
    item = estimated([*own, *others], groups=[size, 20])
    flag = flags(item)["group-dissent"]
    assert flag.groups == ("0",)
    assert flag.evidence["p"] == pytest.approx(mannwhitneyu(own, others, method="exact").pvalue, rel=1e-4)
    assert ("group-dissent" in flags(item, "panel")) == shown


def test_a_slip_does_not_hide_the_dissent_of_a_group_that_is_only_just_large_enough():
    item = estimated([900, 1000, 1100, 1e6, 80, 90, 100, 110, 120], groups=[4, 5])
    assert flags(item)["group-dissent"].evidence["p"] == pytest.approx(2 / 126, rel=1e-4)


def test_groups_too_small_for_three_tests_are_not_said_to_be_checked():
    # At best p is 3 * 2 / C(10, 4) = 0.029, and the level is 0.02.
    (result,) = analyze(table(estimated(range(1, 11), groups=[3, 3, 4]))).items
    assert "group-dissent" in result.checks_not_run


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=12))
def test_a_place_scores_the_moves_that_came_closer_less_the_rest(moves):
    expected = [sum(1 if abs(b - at) < abs(a - at) else -1 for a, b in moves if a != b) for at in range(10)]
    assert net_moves_toward(np.arange(10), *np.array(moves).T).tolist() == expected


def leaders(items):
    return [flag.experts for flag in analyze(table(*items)).rounds[-1].flags if flag.code == "dominant-voice"]


def test_a_voice_that_was_followed_in_an_earlier_round_is_still_named():
    items = estimates.study(np.random.default_rng(1), estimates.World(), 41, 4, "one", 2)
    for item in items:
        item.rounds.append(item.rounds[-1])
    assert leaders(items) == [("0",)]


def test_a_voice_that_was_followed_on_items_no_longer_asked_is_still_named():
    items = estimates.study(np.random.default_rng(1), estimates.World(), 41, 4, "one", 2)
    items[0].rounds.append(items[0].rounds[-1])
    assert leaders(items) == [("0",)]


def test_the_median_of_the_larger_side_is_a_rival_to_any_leader():
    assert 24 in rival_places(np.array([0, 1, 2, 20, 21, 22, 24, 27, 31, 35.0]))


@pytest.mark.parametrize("move", ["to the median", "up"])
def test_someone_who_always_stands_where_the_panel_goes_is_no_leader(move):
    rng, items = np.random.default_rng(2), []
    for _ in range(8):
        others = rng.lognormal(5, 0.5, 20)
        first = np.append(np.median(others) if move == "to the median" else 1.05 * others.max(), others)
        items.append(estimated(first, (first + first[0]) / 2 if move == "to the median" else first + 60))
    assert leaders(items) == []
