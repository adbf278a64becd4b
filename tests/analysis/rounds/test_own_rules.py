"""A protocol's own rule on a table: ratings, choices, estimates and whole items."""

import pandas as pd
import pytest

from delphi import Refused, analyze
from delphi.analysis.rounds.summary import Analysis
from tests.support.commands import analysed, run


def table(column="rating", round=1, **items):
    """Each item's answers are a list, or lists by group. An item's name may be `item__criterion`."""
    rows = [
        {
            "item": item,
            "criterion": criterion,
            "round": round,
            "expert": f"{group}{k}",
            "group": group,
            column: answer,
        }
        for name, answers in items.items()
        for item, _, criterion in [name.partition("__")]
        for group, own in (answers if isinstance(answers, dict) else {"": answers}).items()
        for k, answer in enumerate(own)
    ]
    return pd.DataFrame(rows)


def outcomes(frame, **settings):
    return {
        r.question_id: r.conclusion and r.conclusion.label
        for r in analyze(frame, scale="1-9", **settings).items
    }


def test_rand_ucla_says_appropriate_uncertain_and_inappropriate():
    frame = table(a=[4, 5, 6, *[7] * 5, *[8] * 5, 9, 9], b=[3] * 3 + [7] * 6, c=[2] * 9, d=[9, 9])
    assert outcomes(frame, rule="rand") == {
        "a": "Appropriate",
        "b": "Uncertain",
        "c": "Inappropriate",
        "d": "Too few answers",
    }
    assert outcomes(frame, rule="ipras")["a"] == "Appropriate"


def test_a_summary_that_was_frozen_without_labels_gets_its_own_rules_words():
    frozen = analyze(table(a={"P": [8] * 4, "S": [5, 8]}, b=[5] * 4, c=[9, 9]), rule="rand").to_dict()
    for figures in (each for result in frozen["items"] for each in (result, *result["groups"])):
        del figures["outcome"]
    del frozen["rounds"][0]["rulebook"]
    frozen["rule"] = {key: value for key, value in frozen["rule"].items() if not key.endswith("_label")}
    opened = Analysis.model_validate(frozen)
    assert [result.outcome for result in opened.items] == ["Appropriate", "Uncertain", "Too few answers"]
    assert [group.outcome for group in opened.items[0].groups] == ["Appropriate", "Too few answers"]
    assert opened.rounds[0].rulebook.rule.name == "rand"


def test_graded_agreement_takes_the_first_outcome_that_holds():
    frame = table(**{f"of{high}": [8] * high + [5] * (20 - high) for high in (20, 19, 16, 15, 11, 10)})
    assert [(r.outcome, r.verdict) for r in analyze(frame, rule="graded").items] == [
        ("Strong consensus", "in"),
        *[("Consensus", "in")] * 2,
        *[("Majority agreement", "none")] * 2,
        ("No consensus", "none"),
    ]


def test_out_can_have_its_own_condition_in_each_group():
    half, most = [8] * 2 + [5] * 2, [8] * 3 + [5]
    frame = table(a={"P": half, "S": half}, b={"P": half, "S": most}, c={"P": most, "S": most, "N": [1]})
    rule = {"in": "each group (share(7-9) >= 70)", "out": "each group (share(7-9) <= 50)", "in_label": "Core"}
    assert outcomes(frame, rule=rule) == {"a": "Consensus out", "b": "No consensus", "c": "Core"}
    flags = {flag.code: flag.message for flag in analyze(frame, rule=rule).item("c").flags}
    assert "leaves out “N”" in flags["small-group"]


def test_a_flag_speaks_in_the_protocols_words():
    (flag,) = (
        f
        for f in analyze(table(a=[6] * 4 + [7] * 4 + [9]), rule="rand").item("a").flags
        if f.code == "fragile"
    )
    assert flag.message.startswith("The result is “Appropriate”, but only just: the median is 7")


def test_a_group_that_the_rule_names_and_the_table_lacks_is_pointed_out():
    analysis = analyze(table(a={"Patients": [8] * 5}), rule="group Patents (median >= 7)")
    assert (analysis.item("a").verdict, analysis.item("a").outcome) == ("none", "Too few answers")
    assert analysis.notes == ("The rule names the group “Patents”, from which there is no answer.",)


@pytest.mark.parametrize(("groups", "second"), [("panel", [1] * 5), ("any", [1] * 5)])
def test_a_preset_has_no_verdict_where_in_and_out_both_hold_but_own_conditions_try_in_first(groups, second):
    frame = table(a={"P": [9] * 5, "S": second})
    assert analyze(frame, threshold=50, groups=groups).item("a").verdict == "none"
    own = {"in": "share(7-9) >= 50", "out": "share(1-3) >= 50"}
    assert analyze(frame, rule=own, groups=groups).item("a").verdict == "in"


def test_without_a_rule_answers_are_only_described():
    result = analyze(table(a=[7, 8, 8, 8, 6]), rule="none").item("a")
    assert (result.median, result.verdict, result.outcome, result.methods, result.flags) == (
        8,
        "none",
        None,
        {},
        (),
    )


def test_support_is_the_share_that_the_rule_asks_for():
    frame = table(a=[6] * 3 + [9, 1, "unable"])
    assert analyze(frame, rule="share(6-9) >= 80").item("a").support == 4 / 5
    counting = analyze(frame, rule="share(6-9) >= 80", count_unable=True).item("a")
    assert (counting.support, counting.verdict) == (4 / 6, "none")


def test_a_probability_has_consensus_at_an_interquartile_range_of_25_points_or_less():
    # The quartiles of five answers are the second and the fourth.
    frame = table("value", at=[0.1, 0.3, 0.4, 0.55, 0.9], over=[0.1, 0.3, 0.4, 0.56, 0.9]).assign(
        kind="event"
    )
    analysis = analyze(frame, rule={"in": "iqr <= 25", "in_label": "Consensus"})
    assert [(r.verdict, r.rule_outcome) for r in analysis.items] == [
        ("in", "Consensus"),
        ("none", "No consensus"),
    ]


def test_a_rule_for_ratings_leaves_the_estimates_beside_them_alone():
    frame = pd.concat([table(a=[8] * 5), table("value", years=[8, 8, 8])])
    assert outcomes(frame, rule="median >= 7") == {"a": "Consensus in", "years": None}
    assert outcomes(table("value", years=[8, 8, 8])) == {"years": None}


def test_an_estimate_on_a_log_scale_is_judged_by_the_figures_that_are_shown():
    frame = table("value", dose=[1, 10, 1000, 10_000]).assign(scale="log")
    assert outcomes(frame, rule="median = 100 and mean = 100 and share(1-10) = 50") == {
        "dose": "Consensus in"
    }


def test_a_yes_no_item_is_judged_by_its_yeses():
    frame = table("answer", a=["yes"] * 4 + ["no"], b=["yes"] * 2 + ["no"] * 3, c=["yes"] * 3 + ["no"] * 2)
    rule = {"in": "share(yes) >= 80", "out": "share(yes) < 50", "out_label": "Rejected"}
    assert outcomes(frame.assign(kind="yes-no"), rule=rule) == {
        "a": "Consensus in",
        "b": "Rejected",
        "c": "No consensus",
    }


def test_a_rule_about_ratings_lends_choices_its_percentage():
    frame = table("answer", a=["Hip"] * 4 + ["Knee"], b=["Hip"] * 3 + ["Knee"]).assign(kind="choice")
    assert outcomes(frame, rule="share(7-9) >= 80") == {"a": "Consensus in", "b": "No consensus"}


def test_an_items_rule_combines_its_criteria_and_waits_for_those_not_yet_asked():
    first = table(a__need=[8] * 4, b__need=[8] * 4, c__need=[2] * 4)
    second = table(round=2, a__cost=[7] * 4, b__cost=[5] * 4, c__cost=[9] * 4, d__need=[9] * 4)
    rule = {
        "in": "criterion need (median >= 7) and criterion cost (median >= 7)",
        "out": "any criterion (median < 4)",
    }
    rounds = analyze(pd.concat([first, second]), rule=rule).rounds
    assert [{each.item: each.outcome for each in round.item_outcomes} for round in rounds] == [
        {"a": "Too few answers", "b": "Too few answers", "c": "Consensus out"},
        {"a": "Consensus in", "b": "No consensus", "c": "Consensus out", "d": "Consensus in"},
    ]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("share(8-10) >= 70", "“share(8-10) >= 70” counts ratings that are not on the scale of 1 to 9"),
        ("median >= 70", "70 is not on the scale"),
        ("criterion ned (median >= 7)", "no criterion “ned”"),
        ("n > 3 and criterion need (median >= 7)", "say which criterion “n > 3” is about"),
        ({"out": "median < 4"}, "give a condition for “in”"),
        ({"name": "rand", "in": "median > 4"}, "either the rule “rand” or your own conditions"),
        ({"in": "median > 4", "threshold": 80}, "“threshold” is not a setting"),
        ({"in": "each group (n > 4)", "groups": "each"}, "leave out “groups”"),
        ({"in": "n > 4", "in_label": "Core", "none_label": "core"}, "“core” would mean two things"),
        ({"outcomes": [{"when": "n > 4", "verdict": "in"}, *[{"verdict": "out"}] * 2]}, "only the last"),
    ],
)
def test_a_rule_that_cannot_apply_is_refused(rule, cause):
    with pytest.raises(Refused) as refusal:
        analyze(table(a__need=[8] * 4), rule=rule)
    assert cause in str(refusal.value)


def test_the_command_takes_conditions_and_labels(tmp_path):
    table(a=[8] * 14 + [5] * 4 + [2] * 2, b=[8] * 14 + [5] * 3 + [2] * 3, c=[2] * 20).to_csv(
        path := tmp_path / "t.csv"
    )
    accepted = ("--in", "share(7-9) >= 70 and share(1-3) < 15")
    assert [entry["verdict"] for entry in analysed(path, *accepted)] == ["in", "none", "none"]
    labelled = (*accepted, "--out", "median <= 3", "--in-label", "Core")
    assert [entry["outcome"] for entry in analysed(path, *labelled)] == [
        "Core",
        "No consensus",
        "Consensus out",
    ]
    assert "Ratings: 1 Core, 1 out, 1 without consensus." in run("analyze", path, *labelled).stdout
    assert "needs --in. To write a report, use -o FILE" in run("analyze", path, "--out", "report.pdf").stderr
    wrong = run("analyze", path, "--in", "share(7-9) >= seventy")
    assert wrong.exit_code == 1 and "at character 15 (“seventy”): expected a number" in wrong.stderr
