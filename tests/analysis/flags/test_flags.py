from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import panels
from delphi import analyze
from delphi.analysis.audience.filtering import seen_by
from delphi.analysis.base.options import Options
from delphi.analysis.rounds.progression import next_round
from delphi.analysis.rounds.summary import Analysis, summarise
from delphi.analysis.rounds.table import tabulate
from delphi.protocol.plan import Plan
from delphi.questions.rating import Rating
from delphi.reports.documents import document_html, page_content
from delphi.reports.report import Report
from delphi.reports.terminal import as_text
from tests.support.data.flags import flags, rated, seen, table

GONE = np.nan


def test_two_camps_says_who_is_where():
    message = flags(rated([7] * 6 + [8] * 15 + [9] * 10 + [1] * 3 + [2] * 4 + [3] * 2))["two-camps"].message
    assert (
        message == "31 people rated this 7 to 9 and 9 rated it 1 to 3, with no one between. "
        "The median of 8 hides that."
    )


@pytest.mark.parametrize(
    "ratings",
    [
        [1] + [8, 9] * 7,
        [1] * 2 + [3] * 8 + [5] * 14 + [7] * 10 + [9] * 4,
        [*range(1, 10)] * 4,
        [9] * 16 + [8] * 8 + [7] * 5 + [6, 6, 6, 5, 5, 4, 3, 2],
    ],
    ids=["outlier", "odd numbers", "flat", "skewed"],
)
def test_one_hump_is_not_two_camps(ratings):
    assert "two-camps" not in flags(rated(ratings))


@pytest.mark.parametrize(("scale", "low", "high"), [("1-5", 1, 5), ("0-10", 1, 9), ("0-100", 10, 90)])
def test_two_camps_on_other_scales(scale, low, high):
    assert low < flags(rated([low] * 8 + [high] * 12), scale=scale)["two-camps"].evidence["split"] < high


def test_the_gap_between_beliefs_is_in_the_items_unit():
    medians = np.array([0.9, 1, 1.1, 1.2, 90, 100, 110, 120])
    rows = {"expert": range(8), "item": "a", "lower": medians / 2, "best": medians, "upper": medians * 2}
    found = {flag.code: flag for flag in analyze(pd.DataFrame(rows | {"scale": "log"})).item("a").flags}
    assert found["two-camps"].evidence["split"] == pytest.approx((1.2 * 90) ** 0.5)


def test_a_finding_that_one_of_many_items_could_give_by_chance_is_only_possible():
    doubtful = rated([5, 5, 6, 7, 7, 7] + [7] * 4 + [8] * 10 + [6] * 4, groups=[6, 18])
    assert flags(doubtful)["group-dissent"].strength == "clear"
    crowd = analyze(table(doubtful, *[rated([8] * 24, groups=[6, 18])] * 60)).item("q0")
    assert {flag.code: flag.strength for flag in crowd.flags}["group-dissent"] == "possible"


def test_a_group_that_misses_the_rule_by_chance_does_not_dissent():
    assert "group-dissent" not in flags(rated([8] * 6 + [6] * 4 + [8] * 24 + [6] * 6, groups=[10, 30]))


def test_a_group_can_dissent_on_a_yes_or_no():
    rows = {"expert": range(40), "item": "a", "kind": "yes-no", "answer": ["No"] * 8 + ["Yes"] * 32}
    (flag,) = analyze(pd.DataFrame(rows | {"group": ["Patients"] * 8 + ["Doctors"] * 32})).item("a").flags
    assert (flag.code, flag.groups) == ("group-dissent", ("Patients",))


@pytest.mark.parametrize(
    ("ratings", "cause"),
    [
        ([8] * 14 + [5] * 6, "70% rate it 7 to 9, and the rule’s limit is 70%"),
        ([8] * 86 + [2] * 14, "14% rate it 1 to 3, and the rule’s limit is 15%"),
        ([8] * 703 + [5] * 297, "70.3% rate it 7 to 9, and the rule’s limit is 70%"),
    ],
)
def test_a_close_call_names_the_condition_that_it_hangs_on(ratings, cause):
    assert flags(rated(ratings))["fragile"].message == f"The result is consensus in, but only just: {cause}."


@pytest.mark.parametrize("ratings", [[7] * 16 + [6] * 7, [7] * 17 + [6] * 3, [4, 4, 7, 7, 7, 7]])
def test_a_near_miss_or_a_firm_verdict_is_left_to_its_replication(ratings):
    assert flags(rated(ratings)) == {}


@pytest.mark.parametrize(
    ("carers", "code", "words"),
    [
        ([8, 8, 8, 5], "fragile", "consensus in, hangs on the group “0” (4 answers)"),
        ([8, 8, 8, 6, 6], "fragile", "no consensus, hangs on the group “0” (5 answers)"),
        ([8, 6, 6, 6], "rule-dependent", "no consensus, because of the group “0” (4 answers) alone"),
    ],
)
def test_a_verdict_by_group_names_the_small_group_that_it_hangs_on(carers, code, words):
    found = flags(rated(carers + [8] * 57 + [6] * 3, groups=[len(carers), 30, 30]), groups="each")
    assert words in found[code].message
    assert found[code].groups == ("0",)


def test_a_close_call_on_a_choice_names_the_option():
    rows = {"expert": range(20), "item": "a", "kind": "choice", "answer": ["A"] * 14 + ["B", "C"] * 3}
    (flag,) = analyze(pd.DataFrame(rows)).item("a").flags
    assert flag.message.startswith("The result for “A” is consensus in, but only just: 70% choose it")


def test_rule_dependent_names_the_other_rules():
    assert "“RAND IPRAS”" in flags(rated([7] * 12 + [6] * 8))["rule-dependent"].message
    assert "rule-dependent" not in flags(rated([8] * 20))


@pytest.mark.parametrize(
    ("ratings", "rule", "verdict"),
    [
        ([6] * 20, "share(6-9) >= 70", "in"),
        ([7] * 20, "share(8-9) >= 70", "none"),
        ([2] * 20, "share(1-3) >= 70", "in"),
        ([9] * 20, "share(1-3) >= 70", "out"),
    ],
)
def test_the_common_rules_use_the_band_of_the_studys_rule(ratings, rule, verdict):
    result = seen(rated(ratings), "coordinator", rule=rule)
    assert (set(result.methods.values()), result.flags) == ({verdict}, ())


@pytest.mark.parametrize(
    ("rule", "stayers", "leavers"),
    [("share(1-3) >= 70", 2, [8]), ("median <= 3", 3, [8, 8]), ("share(4-6) >= 70", 5, [1, 9])],
)
def test_attrition_is_found_whichever_ratings_the_rule_favours(rule, stayers, leavers):
    gone = leavers * 6
    assert "attrition" in flags(rated([stayers] * 10 + gone, [stayers] * 10 + [GONE] * len(gone)), rule=rule)


def test_churn_is_between_the_sides_of_the_studys_rule():
    item = rated([7] * 10 + [9] * 10, [9] * 10 + [7] * 10)
    assert "churn" not in flags(item)
    assert "churn" in flags(item, rule="share(8-9) >= 70")


def test_wavering_without_a_consensus_is_flagged_only_where_it_keeps_a_study_going():
    item = rated([1] * 15 + [4, 7] * 10 + [9] * 15, [1] * 15 + [7, 4] * 10 + [9] * 15)
    assert "churn" not in flags(item)
    plan = Plan(items=(Rating(id="q0", text="A"),), stop="stable")
    assert next_round(plan, summarise(tabulate(table(item), plan))).stop is None


def test_conformity_is_not_assessed_where_no_reason_was_asked():
    item = rated([1, 2, 3, 4, 5, 6, 7, 8, 9] * 2, [5] * 18)
    assert "conformity" not in flags(item)
    asked = summarise(tabulate(table(item), Plan(items=(Rating(id="q0", text="Q"),))))
    assert "conformity" in [flag.code for flag in asked.item("q0").flags]


def test_the_three_contrasts():
    first, second = [8] * 12 + [2] * 8, [8] * 12 + [GONE] * 5 + [2, 2, 8]
    contrasts = analyze(table(rated(first, second, groups=[12, 8]))).item("q0").contrasts
    assert {name: (round(each.support, 3), each.verdict) for name, each in contrasts.items()} == {
        "first-round": (0.6, "none"),
        "equal-groups": (0.667, "none"),
        "leavers-carried": (0.65, "none"),
    }


def test_stability_counts_only_people_in_both_rounds():
    result = analyze(table(rated([2, 5, 8, 8, 8, GONE], [8, 5, 8, 8, GONE, 1]))).item("q0")
    assert (result.stability.unchanged, result.stability.net_change) == (0.75, 0.25)
    assert (result.movement.flows, result.movement.left) == (((0, 0, 1), (0, 1, 0), (0, 0, 2)), (0, 0, 1))


@pytest.mark.parametrize(("leavers", "shown"), [(4, False), (5, True)])
def test_the_panel_learns_nothing_of_a_few_leavers(leavers, shown):
    item = rated([8] * 8 + [2] * leavers, [8] * 8 + [GONE] * leavers)
    assert "attrition" in flags(item)
    result = seen(item)
    assert [bool(result.flags), bool(result.movement), "leavers-carried" in result.contrasts] == [shown] * 3


def test_one_more_leaver_cannot_be_had_by_subtracting_two_reports():
    item = rated([8] * 9 + [2] * 6, [8] * 9 + [2] + [GONE] * 5, [8] * 9 + [GONE] * 6)
    result = seen(item)
    assert (result.flags, list(result.contrasts)) == ((), ["first-round"])


def test_the_panel_learns_nothing_of_a_small_group():
    item = rated([2] * 4 + [8] * 26, groups=[4, 26])
    assert "group-dissent" in flags(item)
    result = seen(item)
    assert (result.groups, result.contrasts) == ((), {})
    assert "group-dissent" not in flags(item, "panel")


@pytest.fixture(scope="module")
def eventful():
    """A study with something planted for each flag."""
    rng, n = np.random.default_rng(5), 40
    lasting = [
        *panels.study(rng, n, 12, np.repeat([2, -2], n // 2)),
        panels.grouped(rng, [10, 30], 3),
        rated([8] * 28 + [5] * 12),
    ]
    for item in lasting:
        item.rounds *= 2
    ratings = table(
        *lasting,
        panels.doubters_leave(rng, n),
        panels.converge(rng, n, 0.1),
        panels.swap(rng, n),
        rated([7] * 24 + [6] * 16),
    )
    beliefs = table(
        panels.herd(rng, 12, 2), *(panels.follow(rng, 12) for _ in range(12)), panels.follow(rng, 12, 4)
    )
    rows = pd.concat([ratings, beliefs.assign(item="b" + beliefs["item"])], ignore_index=True)
    return rows.assign(expert="Person" + rows["expert"])


def test_every_flag_is_raised_and_has_a_next_step(eventful):
    analysis = analyze(eventful)
    found = [flag for result in (*analysis.items, *analysis.rounds) for flag in result.flags]
    assert {flag.code for flag in found} == {
        *("two-camps", "group-dissent", "attrition", "overconfident", "fragile", "rule-dependent"),
        *("conformity", "churn", "dominant-voice", "factions"),
    }
    assert all(flag.advice and flag.message.endswith(".") for flag in found)


def test_the_order_of_rows_changes_nothing(eventful):
    first, second = analyze(eventful), analyze(eventful.sample(frac=1, random_state=1))
    assert first.rounds == second.rounds
    assert all(result == second.item(result.item, result.round) for result in first.items)


@pytest.mark.parametrize("audience", ["coordinator", "panel"])
def test_frozen_results_open_again(eventful, audience):
    analysis = seen_by(audience, analyze(pd.concat([eventful, table(rated([5, 5])).assign(item="few")])))
    assert Analysis.model_validate_json(analysis.model_dump_json()) == analysis


def test_the_panels_version_follows_no_one(eventful):
    judgments = tabulate(eventful, Options())
    full, panel = (
        Report("T", audience, judgments, summarise(judgments)) for audience in ("coordinator", "panel")
    )
    assert "Each judgment’s path" in document_html(full, ".html")
    shown = (
        document_html(panel, ".html")
        + page_content(panel)
        + as_text(panel)
        + panel.analysis.model_dump_json()
    )
    assert "Person" not in shown
    assert "Each judgment’s path" not in shown


@pytest.mark.parametrize("audience", ["coordinator", "panel"])
def test_the_coordinators_answer_stands_under_its_flag(eventful, audience):
    judgments = tabulate(eventful, Options())
    answers = {
        (2, "q14", "attrition"): "We <wrote> to them.",
        (2, "", "factions"): "Two schools.",
        (1, "q13", "fragile"): "Asked again.",
    }
    page = page_content(Report("T", audience, judgments, summarise(judgments), flag_answers=answers))
    assert all(words in page for words in ("We &lt;wrote&gt; to them.", "Two schools.", "Asked again."))


def test_the_opening_of_a_summary_stays_short_at_200_items():
    rng = np.random.default_rng(2)
    judgments = tabulate(table(*(draw(rng, 20) for draw in [panels.hump, panels.camps] * 100)), Options())
    report = Report("T", "panel", judgments, summarise(judgments))
    assert page_content(report).split('id="ratings"')[0].count("<a ") < 100
    assert report.attention[0].worst.code == "two-camps"


@given(
    st.lists(
        st.tuples(
            st.integers(1, 3), st.integers(0, 7), st.integers(0, 5), st.sampled_from([1, 2, 4, 5, "unable"])
        ),
        min_size=1,
        max_size=120,
        unique_by=lambda row: row[:3],
    ),
    st.sampled_from(["comet", "rand", "ipras", "median-iqr", "cvi", "cvr"]),
    st.sampled_from(["panel", "each", "any"]),
)
def test_any_ragged_table_is_counted_and_reported(rows, rule, groups):
    frame = pd.DataFrame(rows, columns=["round", "expert", "item", "rating"])
    judgments = tabulate(
        frame.assign(group=frame["expert"] % 2), Options.read(scale="1-5", rule=rule, groups=groups)
    )
    analysis = summarise(judgments)
    assert {(r.round, int(r.item)): r.n + r.unable for r in analysis.items} == Counter(
        (r[0], r[2]) for r in rows
    )
    for audience in ("coordinator", "panel"):
        report = Report("T", audience, judgments, analysis)
        assert "Item by item" in document_html(report, ".html")
        assert as_text(report)


SETTLED, OPEN = rated([8] * 10, [8] * 10), rated([5] * 10, [5] * 9 + [6])
REJECTED, ACCEPTED_LATE = rated([2] * 10, [2] * 10), rated([5] * 10, [8] * 10)
MOVING, CHURNING = rated([4] * 10, [6] * 10), rated([2] * 5 + [8] * 5, [8] * 5 + [2] * 5)


@pytest.mark.parametrize(
    ("settings", "items", "asked", "stops"),
    [
        ({}, [SETTLED, SETTLED], ("q0", "q1"), False),
        ({"carry": "undecided"}, [SETTLED, OPEN], ("q1",), False),
        ({"carry": "undecided"}, [SETTLED, SETTLED], (), True),
        ({"carry": "not-out"}, [SETTLED, OPEN], ("q0", "q1"), False),
        ({"carry": "not-out"}, [SETTLED, REJECTED], ("q0",), False),
        ({"carry": "not-out"}, [REJECTED, REJECTED], (), True),
        ({"carry": "in"}, [SETTLED, OPEN], ("q0",), False),
        ({"carry": "in"}, [OPEN, REJECTED], (), True),
        ({"carry": "in"}, [REJECTED], ("q1",), False),
        ({"carry": "in"}, [REJECTED, rated([2, 2])], ("q1",), False),
        ({"carry": "in", "rule": "none"}, [REJECTED, OPEN], ("q0", "q1"), False),
        ({"stop": "settled"}, [SETTLED, MOVING], ("q0", "q1"), True),
        ({"stop": "settled"}, [SETTLED, ACCEPTED_LATE], ("q0", "q1"), False),
        ({"stop": "settled", "settled_at": 50}, [SETTLED, ACCEPTED_LATE], ("q0", "q1"), True),
        ({"stop": "settled"}, [rated([8] * 10)] * 2, ("q0", "q1"), False),
        ({"stop": "settled", "rule": "none"}, [SETTLED, SETTLED], ("q0", "q1"), False),
        ({"stop": "all-decided"}, [SETTLED, OPEN], ("q0", "q1"), False),
        ({"stop": "all-decided"}, [SETTLED, SETTLED], ("q0", "q1"), True),
        ({"stop": "all-decided"}, [SETTLED], ("q0", "q1"), False),
        ({"stop": "stable"}, [SETTLED, OPEN], ("q0", "q1"), True),
        ({"stop": "stable", "stable_under": 10}, [SETTLED, OPEN], ("q0", "q1"), False),
        ({"stop": "stable"}, [SETTLED, MOVING], ("q0", "q1"), False),
        ({"stop": "stable"}, [SETTLED, CHURNING], ("q0", "q1"), False),
        ({"stop": "stable"}, [rated([8] * 10)] * 2, ("q0", "q1"), False),
    ],
)
def test_what_the_next_round_asks_and_when_the_study_stops(settings, items, asked, stops):
    plan = Plan(items=(Rating(id="q0", text="A"), Rating(id="q1", text="B")), **settings)
    progression = next_round(plan, summarise(tabulate(table(*items), plan)))
    assert (progression.items, bool(progression.stop)) == (asked, stops)
