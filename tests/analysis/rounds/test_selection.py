"""Choosing items and options from results. Expected values are counted by hand, or by sorting."""

from fractions import Fraction

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from delphi.analysis.rounds.progression import next_round
from delphi.analysis.rounds.selection import Candidate, item_candidates, option_candidates, select
from delphi.analysis.rounds.summary import summarise
from delphi.analysis.rounds.table import tabulate
from delphi.protocol.plan import Plan
from delphi.protocol.rounds.selection import Selection

RATINGS = {"a": "9999", "b": "8877", "c": "5555", "d": "1112", "e": "9951"}
DOMAINS = {"a": "Body", "b": "Body", "c": "Mind", "d": "Mind", "e": "Mind"}


def analysed(plan, rows):
    return summarise(tabulate(pd.DataFrame(rows, dtype=object), plan))


@pytest.mark.parametrize(
    ("selection", "chosen"),
    [
        ({"outcomes": ["in"]}, "ab"),
        ({"outcomes": ["none", "Not wanted"]}, "cde"),
        ({"decisions": ["include"]}, "c"),
        ({"outcomes": ["in"], "decisions": ["include"]}, "ac"),
        ({"top": 2}, "ae"),  # The committee excluded b, whose mean of 7.5 is above e's 6.
        ({"top": 1, "per_domain": True}, "ae"),
        ({"top": 1, "outcomes": ["none"]}, "e"),
    ],
)
def test_items_are_chosen_by_outcome_decision_and_rank(selection, chosen):
    items = [{"id": id, "kind": "rating", "text": id, "domain": domain} for id, domain in DOMAINS.items()]
    plan = Plan(items=items, rule={"name": "comet", "out_label": "Not wanted"})
    rows = [
        {"expert": f"E{k}", "item": id, "rating": r} for id, own in RATINGS.items() for k, r in enumerate(own)
    ]
    candidates = item_candidates(plan, analysed(plan, rows), {"b": "exclude", "c": "include"})
    assert "".join(select(Selection(**selection), candidates)) == chosen


def test_a_share_is_compared_on_whole_counts():
    candidates = [Candidate("half", picked=Fraction(5, 10)), Candidate("nearly", picked=Fraction(16, 23))]
    assert select(Selection(picked_by=50), candidates) == ["half", "nearly"]
    assert select(Selection(picked_by=50, strict=True), candidates) == ["nearly"]
    assert select(Selection(picked_by=70), candidates) == []


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from("xy")), max_size=12), st.integers(1, 4))
def test_the_top_few_are_those_that_fewer_than_so_many_beat(entries, top):
    candidates = [Candidate(str(k), merit, domain=domain) for k, (merit, domain) in enumerate(entries)]
    beaten = [sum(other > merit and where == domain for other, where in entries) for merit, domain in entries]
    expected = [str(k) for k, times in enumerate(beaten) if times < top]
    assert select(Selection(top=top, per_domain=True), candidates) == expected


def test_groups_with_opposite_orders_have_their_own_favourites_and_each_its_own_high_w():
    ranking = {"id": "list", "kind": "ranking", "text": "List", "options": list("xyz")}
    rows = [
        {
            "expert": f"{group}{k}",
            "group": group,
            "item": "list",
            "option": option,
            "rank": order.index(option) + 1,
        }
        for group, order in (("A", "xyz"), ("B", "zyx"))
        for k in range(3)
        for option in "xyz"
    ]
    plan = Plan(items=[ranking], stop="concordant")
    analysis = analysed(plan, rows)
    best = [select(Selection(top=1), option_candidates(plan.items[0], analysis, [g])) for g in "AB"]
    assert best == [["x"], ["z"]] and not next_round(plan, analysis).stop
    assert (
        "in every group" in next_round(plan.model_copy(update={"concordant_in": "each-group"}), analysis).stop
    )
