"""Verdicts explained from the rule's conditions. The expected figures are counted from the ratings."""

import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from delphi.analysis.base.options import Options
from delphi.analysis.rounds.summary import summarise
from delphi.analysis.rounds.table import tabulate
from delphi.reports.panel.outline import Outline
from delphi.reports.panel.summary import PanelSummary
from delphi.reports.report import Report
from tests.support.data.panel_summary import METHOD_NAMES

EACH = {"name": "comet", "groups": "each"}


def summary_of(rule, **items):
    """Each item has each group's ratings as a string of digits."""
    rows = [
        {"expert": f"{group}{k}", "group": group, "item": item, "rating": int(rating)}
        for item, groups in items.items()
        for group, ratings in groups.items()
        for k, rating in enumerate(ratings)
    ]
    judgments = tabulate(pd.DataFrame(rows), Options.read(scale="1-9", rule=rule))
    report = Report("Study", "panel", judgments, summarise(judgments))
    return PanelSummary(report, Outline.of(report))


def explained(rule, **groups):
    return summary_of(rule, pain=groups).items[0].results[0].explanation


@pytest.mark.parametrize(
    ("rule", "groups", "text"),
    [
        (
            EACH,
            {"Clinicians": "88888", "Patients": "99999", "Researchers": "888855"},
            "Clinicians and Patients agreed, but among Researchers only 4 of 6 rated it 7 to 9 "
            "(67%; the rule needs at least 70%). Every group had to agree.",
        ),
        (
            EACH,
            {"A": "88855", "B": "88555", "C": "9" * 20},
            "C agreed, but among A only 3 of 5 rated it 7 to 9 (60%; the rule needs at least 70%) "
            "and among B 2 of 5 (40%). Every group had to agree.",
        ),
        (
            "comet",
            {"A": "8888888811"},
            "8 of 10 rated it 7 to 9, but as many as 2 of 10 rated it 1 to 3 "
            "(20%; the rule needs under 15%).",
        ),
        (
            "comet",
            {"A": "8" * 16 + "5" * 7},
            "Only 16 of 23 rated it 7 to 9 (69.6%; the rule needs at least 70%).",
        ),
        ("rand", {"A": "888888222"}, "The middle answer was 8, but opinion was sharply divided."),
        (
            {"name": "comet", "groups": "any"},
            {"A": "99999", "B": "5555555555"},
            "This is the outcome because A agreed",
        ),
        (
            {"in": "mean >= 7 and sd < 1.5"},
            {"A": "999999933"},
            "The average answer was 7.7, but the answers were spread out.",
        ),
        (
            {"in": "share(7-9) >= 70 and group B (median >= 8)"},
            {"A": "99999", "B": "77777"},
            "10 of 10 rated it 7 to 9, but among B the middle answer was 7 (the rule needs at least 8).",
        ),
        (
            {
                "outcomes": [
                    {"when": "count(1) >= 1", "verdict": "out"},
                    {"when": "median >= 7", "verdict": "in"},
                ]
            },
            {"A": "99991"},
            "This is the outcome because 1 of 5 rated it 1.",
        ),
    ],
)
def test_a_surprising_verdict_is_explained_by_the_part_that_settled_it(rule, groups, text):
    explanation = explained(rule, **groups)
    assert explanation.text.startswith(text) and explanation.is_surprising


@pytest.mark.parametrize("ratings", ["9999999999", "8885555555", "1111111115"])
def test_a_verdict_that_its_figure_explains_is_no_surprise(ratings):
    assert not explained("comet", A=ratings).is_surprising


def test_an_item_that_fails_with_more_support_than_one_that_passed_is_explained():
    summary = summary_of({"in": "mean >= 7"}, passes={"A": "99666"}, fails={"A": "77771"})
    explanation = summary.items[1].results[0].explanation
    assert explanation.is_surprising
    assert explanation.text == "The average answer was 5.8 (the rule needs at least 7)."


def test_a_hidden_group_is_neither_named_nor_counted():
    # Carers are too few to show, and Nurses are hidden to cover them.
    shown = {"Surgeons": "9" * 10}
    texts = {
        explained(EACH, **shown, Nurses=nurses, Carers=carers).text
        for nurses, carers in (("99999", "955"), ("99955", "999"))
    }
    assert texts == {
        "Surgeons agreed, but another group did not. Every group had to agree. "
        "Some groups’ figures are not shown, to protect people’s privacy."
    }


PARTS = st.sampled_from(
    [
        *(
            "share(7-9) >= 60",
            "share(1-3) < 20",
            "count(9) >= 2",
            "median >= 7",
            "q1 > 5",
            "iqr <= 2",
            "n >= 9",
        ),
        *("sd < 2", "cv < 0.3", "min > 2", "share(mode) >= 50", "kappa(7-9) > 0.74", "cvr(7-9) >= 0.5"),
        *("binomial_p(7-9) <= 0.05", "disagreement(ipras)", "mean = 7"),
    ]
)


def combined(parts):
    joined = st.tuples(parts, st.sampled_from([" and ", " or "]), parts).map(
        lambda three: f"({''.join(three)})"
    )
    return joined | parts.map("not ({})".format)


PLAIN = st.recursive(PARTS, combined, max_leaves=3)
SCOPES = st.sampled_from(
    ["each group", "any group", "no group", "at least 2 groups", "group Hidden", "group Many"]
)
CONDITIONS = st.recursive(PLAIN | st.builds("{} ({})".format, SCOPES, PLAIN), combined, max_leaves=2)


def digits(size):
    return st.text("1257899", min_size=size, max_size=size)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(CONDITIONS, CONDITIONS, digits(11), digits(7), digits(4))
def test_any_rule_is_explained_in_plain_words_from_figures_that_are_shown(
    accept, reject, many, cover, hidden
):
    summary = summary_of({"in": accept, "out": reject}, pain={"Many": many, "Cover": cover, "Hidden": hidden})
    text = summary.items[0].results[0].explanation.text
    assert not METHOD_NAMES.search(text + str(summary.rules))
    assert "Cover" not in text and not re.search(r"among Hidden (only|as many|none|\d)", text)
    for count, total, low, high in re.findall(r"(\d+) of (\d+) rated it (\d) to (\d)", text):
        ratings = {"11": many, "22": many + cover + hidden}[total]
        assert int(count) == sum(low <= rating <= high for rating in ratings)
