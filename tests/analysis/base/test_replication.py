"""The chance that another panel would reach the same verdict, against exact values and a plain bootstrap."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom, multinomial

from delphi import analyze
from delphi.analysis.audience.filtering import seen_by
from delphi.reports.wording import replication_in_words
from tests.support.data.flags import rated, seen, table


def replication(ratings, sizes=None, **options):
    return seen(rated(ratings, groups=sizes), "coordinator", **options).replication


@pytest.mark.parametrize(
    ("high", "n"), [(14, 20), (5, 6), (20, 20), (760, 1000), (735, 1000), (710, 1000), (2130, 3000)]
)
def test_a_share_replicates_as_the_binomial_says(high, n):
    exact = binom.sf(np.ceil(0.7 * n) - 1, n, high / n)
    assert replication([8] * high + [5] * (n - high)) == pytest.approx(exact, abs=0.005 if n < 2000 else 0.03)


def test_no_consensus_replicates_too():
    assert replication([8] * 12 + [5] * 8) == round(binom.cdf(13, 20, 0.6), 3)


def test_both_parts_of_the_rule_count_and_the_spread_inside_a_band_does_not():
    ways = [(low, 20 - low - high, high) for high in range(14, 21) for low in range(min(3, 21 - high))]
    exact = round(multinomial.pmf(ways, 20, [0.1, 0.1, 0.8]).sum(), 3)
    assert replication([1, 1, 5, 5] + [9] * 16) == replication([2, 3, 4, 6] + [7, 8] * 8) == exact


@pytest.mark.parametrize("groups", ["each", "any"])
def test_each_group_keeps_its_size(groups):
    first, second = binom.sf(3, 5, 0.8), binom.sf(13, 20, 0.75)
    exact = first * second if groups == "each" else 1 - (1 - first) * (1 - second)
    ratings = [8] * 4 + [5] + [8] * 15 + [5] * 5
    assert replication(ratings, [5, 20], groups=groups) == round(exact, 3)


@pytest.mark.parametrize(("counted", "exact"), [(False, 1), (True, binom.sf(6, 10, 0.7))])
def test_those_unable_to_score_count_as_the_rule_counts_them(counted, exact):
    rows = pd.DataFrame({"expert": range(10), "item": "a", "rating": [8] * 7 + ["unable"] * 3})
    assert analyze(rows, rule={"count_unable": counted}).item("a").replication == round(exact, 3)


@pytest.mark.parametrize("rule", ["rand", "ipras", "median-iqr", "cvi", "mean >= 6.5 and sd < 2.2"])
def test_any_rule_agrees_with_analysing_resampled_panels(rule):
    rng, ratings = np.random.default_rng(0), [2, 3, 5, 6, 6, 6, 7, 7, 7, 7, 8, 8, 8, 9, 9]
    own, *others = analyze(
        table(rated(ratings), *(rated(rng.choice(ratings, 15)) for _ in range(200))), rule=rule
    ).items
    assert own.replication == pytest.approx(np.mean([r.verdict == own.verdict for r in others]), abs=0.1)


@settings(max_examples=15)
@given(st.lists(st.integers(1, 9), min_size=3, max_size=40), st.sampled_from(["comet", "ipras"]))
def test_neither_names_nor_other_items_matter(ratings, rule):
    among = analyze(table(rated([9, 1, 5] * 9), rated(ratings[::-1])), rule=rule).item("q1")
    assert among.replication == replication(ratings, rule=rule)


def test_without_a_verdict_there_is_none():
    assert replication([8, 8]) is replication([8] * 9, rule="none") is None


@pytest.mark.parametrize(
    ("kind", "answers", "exact"),
    [
        ("yes-no", ["No"] * 8 + ["Yes"] * 2, binom.sf(6, 10, 0.8)),
        ("choice", ["A"] * 7 + ["B"] * 2 + ["C"], binom.sf(6, 10, 0.7)),
        ("choice", ["A"] * 5 + ["B"] * 5, 1 - 2 * binom.sf(6, 10, 0.5)),
        ("multiple-choice", ["A"] * 8 + ["B"] * 2, binom.sf(6, 10, 0.8)),
    ],
)
def test_a_choice_replicates_if_the_same_options_are_agreed(kind, answers, exact):
    rows = pd.DataFrame({"expert": range(10), "item": "a", "kind": kind, "answer": answers})
    assert analyze(rows).item("a").replication == round(exact, 3)


def test_estimates_under_a_rule_replicate_and_the_panel_gets_a_round_figure():
    rows = pd.DataFrame({"expert": range(9), "item": "a", "value": [1.5, 2, 3, 11, 12, 15, 20, 31, 50]})
    analysis = analyze(rows, rule="median >= 10")
    assert analysis.item("a").replication == pytest.approx(binom.sf(4, 9, 2 / 3), abs=0.03)
    assert seen_by("panel", analysis).item("a").replication in (0.8, 0.9)


@pytest.mark.parametrize(
    "rule",
    ["each criterion (share(7-9) >= 70)", "each criterion (verdict = in)"],
)
@pytest.mark.parametrize("same_doubters", [True, False])
def test_an_items_criteria_are_resampled_by_person(rule, same_doubters):
    first = [8] * 8 + [5] * 2
    second = first if same_doubters else first[::-1]
    rows = {"expert": [*range(10)] * 2, "item": "a", "criterion": np.repeat(["x", "y"], 10)}
    (outcome,) = analyze(pd.DataFrame(rows | {"rating": first + second}), rule=rule).rounds[0].item_outcomes
    ways = [(x, y, 10 - x - y) for x in range(4) for y in range(4)]
    exact = binom.sf(6, 10, 0.8) if same_doubters else multinomial.pmf(ways, 10, [0.2, 0.2, 0.6]).sum()
    assert outcome.replication == round(exact, 3)


@pytest.mark.parametrize(
    ("small", "groups", "shown"), [(4, "each", False), (5, "each", True), (4, "panel", True)]
)
def test_the_panel_cannot_solve_a_hidden_groups_ratings_from_it(small, groups, shown):
    item = rated([5] + [8] * (small + 19), groups=[small, 20])
    assert (seen(item, groups=groups).replication is not None) == shown


@pytest.mark.parametrize(
    ("chance", "words"), [(0.87, "about 9 times"), (0.45, "about 5 times"), (1, "over 9 times")]
)
def test_it_is_worded_in_tenths_and_never_as_certain(chance, words):
    assert replication_in_words(chance) == f"Another panel like this would agree {words} in 10."
