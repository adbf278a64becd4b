"""One slip of the keyboard neither makes nor hides a flag, on any item or on the round."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtri

from benchmarks.panels import Item
from delphi import analyze
from tests.support.data.flags import rated, table

N = 16
RNG = np.random.default_rng(4)
HALVES = np.arange(N) % 2


def spread(sd=1.0):
    """Return the quantiles of a normal distribution in a random order, so that no sample is odd by chance."""
    return sd * RNG.permutation(ndtri((np.arange(N) + 0.5) / N))


def amounts(*rounds, **more):
    return Item([200 * np.exp(each) for each in rounds], kind="estimate", **more)


def beliefs(*rounds, **more):
    return Item([50 + each for each in rounds], doubt=[1] * len(rounds), **more)


def led(first, share=0.7):
    return first, first + share * (first[0] - first)


def still(first):
    return first, first


ONE_OUT = np.append(2.0, spread(0.3)[1:])
STUDIES = {
    "calm estimates": ([amounts(*still(spread(0.5)), groups=HALVES) for _ in range(4)], set()),
    "calm beliefs": ([beliefs(*still(spread(0.3))) for _ in range(4)], set()),
    "calm ratings": ([rated(*still(np.resize([7, 8, 8, 9], N)), groups=[8, 8])], set()),
    "herding": ([amounts(x := spread(0.7), 0.2 * x, explained=0.05)], {"narrowing"}),
    "camps": ([amounts(spread(0.4) + 4.6 * HALVES)], {"two-camps"}),
    "dissent": ([amounts(spread(0.35) + 1.5 * HALVES, groups=HALVES)], {"group-dissent"}),
    "a leader": ([amounts(*led(spread(0.5))) for _ in range(7)], {"dominant-voice", "narrowing"}),
    "one who stands out": ([beliefs(*led(ONE_OUT))], {"dominant-voice"}),
    "agreed with one": ([beliefs(ONE_OUT, agreed=52)], {"dominant-voice"}),
    "factions": ([amounts(spread(0.3) + way * HALVES) for way in (1, -1) * 4], {"factions"}),
    "camps of beliefs": ([beliefs(spread(0.4) + 10 * (np.arange(N) < 5))], {"two-camps", "overconfident"}),
    "scattered beliefs": ([beliefs(spread(2.5))], {"overconfident"}),
    "doubters leave": ([rated([8] * 9 + [2] * 7, [8] * 9 + [np.nan] * 7)], {"attrition"}),
    "swaps": ([rated([2, 8] * 8, [8, 2] * 8)], {"churn", "two-camps"}),
    "conformity": ([rated([1, 2, 3, 5, 5, 7, 8, 9] * 2, [5] * N, explained=0.1)], {"conformity"}),
}


def codes(items):
    """Return the codes on each item of the last round, and then on the round."""
    analysis = analyze(table(*items), scale="1-9")
    last = analysis.rounds[-1]
    return [{flag.code for flag in r.flags} for r in (*analysis.items, last) if r.round == last.round]


@pytest.mark.parametrize("study", STUDIES)
@settings(max_examples=8)
@given(person=st.integers(1, N - 1), round=st.integers(0, 1), factor=st.sampled_from([1e-3, 1e3, 4e9, -1]))
def test_one_wild_answer_neither_makes_nor_hides_a_flag(study, person, round, factor):
    items, planted = STUDIES[study]
    slipped = deepcopy(items)
    item = slipped[0]
    item.rounds = [answers.copy() for answers in item.rounds]
    answers = item.rounds[round % len(item.rounds)]
    if not np.isnan(answers[person]):
        answers[person] = answers[person] * factor if item.kind or item.doubt else 9 if factor > 1 else 1
    found = set().union(*codes(slipped))
    assert found == set().union(*codes(items))
    assert found >= planted and bool(found) == bool(planted)


@settings(max_examples=25)
@given(
    st.lists(st.lists(st.integers(1, 500), min_size=9, max_size=9), min_size=2, max_size=2),
    st.integers(0, 1),
    st.booleans(),
)
def test_how_wild_an_answer_is_never_matters(rounds, round, are_beliefs):
    def with_answer(wild):
        answers = np.array(rounds, dtype=float) + 100
        answers[round, 0] = wild
        more = {"doubt": [40, 40]} if are_beliefs else {"kind": "estimate"}
        return codes([Item(list(answers), np.arange(9) % 2, explained=0.1, **more)])

    assert with_answer(1e5) == with_answer(4e9)


def test_one_wide_range_is_no_flag():
    medians = 50 + spread(0.3)
    rows = {"expert": range(N), "item": "a", "lower": medians - 2, "best": medians, "upper": medians + 2}
    rows["upper"][3] *= 1000
    assert analyze(pd.DataFrame(rows)).item("a").flags == ()
