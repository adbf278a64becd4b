"""Expected values are exact binomial and multinomial sums. 10,000 panels give a standard error of 0.005."""

import json

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import delphi
from delphi.analysis.planning.design import PanelDesign
from delphi.analysis.planning.detection import detections
from delphi.analysis.planning.verdicts import Simulation, hump
from delphi.questions.scales import Scale
from tests.support.commands import run

NOISE = 0.018


def simulation(groups, **settings):
    return Simulation(PanelDesign.model_validate({"groups": groups, "dropout": 0, **settings}))


def passing(n, share, percent):
    """Return the chance that at least this percentage of n are in favour."""
    return stats.binom.sf(-(-np.asarray(n) * percent // 100) - 1, n, share)


def test_a_share_rule_is_reached_as_often_as_the_binomial_says():
    for row in simulation({"": 20}, rule={"threshold": 75, "can_exclude": False}).by_support():
        expected = passing(20, row.in_favour, 75)
        assert row.right_verdict == ("in" if row.in_favour >= 0.75 else "none")
        assert row.right == approx(expected if row.in_favour >= 0.75 else 1 - expected, abs=NOISE)


def test_comet_s_limit_on_those_against_follows_the_trinomial():
    opinion = np.array([0.1, 0, 0, 0, 0.1, 0, 0, 0, 0.8])
    expected = sum(
        stats.multinomial.pmf([low, 20 - low - high, high], 20, [0.1, 0.1, 0.8])
        for low in range(3)
        for high in range(14, 21 - low)
    )
    assert simulation({"": 20}).chances(opinion, np.array([20]))["in"] == approx(expected, abs=NOISE)


def test_drop_out_mixes_the_panel_s_sizes_and_can_leave_too_few():
    own = simulation({"": 8}, rule="share", rounds=3, response=80, dropout=25)
    n = np.arange(3, 9)
    sizes = stats.binom.pmf(n, 8, 0.8 * 0.75**2)
    found = own.chances(own.in_favour(85), own.sizes)
    assert found["in"] == approx(sizes @ passing(n, 0.85, 75), abs=NOISE)
    assert found["too-few"] == approx(1 - sizes.sum(), abs=NOISE)


def test_a_rule_for_each_group_multiplies_the_groups_chances():
    own = simulation({"patients": 6, "surgeons": 30}, rule={"threshold": 70, "groups": "each"})
    expected = passing(6, 0.8, 70) * passing(30, 0.8, 70)
    (size,) = (each for each in own.by_size() if each.invited == 36)
    assert own.compared_items == (80, 60) and size.above == approx(expected, abs=NOISE)


def test_a_yes_no_item_is_out_when_as_many_say_no():
    rule = {"threshold": 70, "can_exclude": False}
    row = simulation({"": 10}, kind="yes-no", rule=rule).by_support()[-1]
    assert (row.against, row.right_verdict) == (approx(0.9), "out")
    assert row.right == approx(passing(10, 0.9, 70), abs=NOISE)


@pytest.mark.parametrize(("rule", "threshold"), [("comet", 70), ("rand", 50), ("cvr", 50), ("graded", 75)])
def test_the_threshold_is_where_the_whole_population_s_verdict_turns(rule, threshold):
    assert simulation({"": 9}, rule=rule).threshold == threshold


def test_opinion_is_a_normal_hump_with_the_stated_share_in_the_band():
    expected = np.diff(
        stats.norm.cdf(np.arange(1.5, 9), 6.5 + 2 * stats.norm.ppf(0.8), 2), prepend=0, append=1
    )
    assert hump(Scale(), range(7, 10), 0.8) == approx(expected)
    assert hump(Scale(), range(1, 4), 0.8) == approx(expected[::-1])


def test_a_large_panel_detects_what_a_tiny_one_cannot():
    def found(groups, **settings):
        design = PanelDesign.model_validate({"groups": groups, "kind": "estimate", **settings})
        return {each.code: each for each in detections(design)}

    large, tiny = found({"a": 20, "b": 20}), found({"a": 2, "b": 2}, rounds=1)
    assert large.keys() == {"two-camps", "group-dissent", "narrowing", "dominant-voice"}
    assert all(each.chance >= 0.7 and not each.obstacle for each in large.values())
    assert all(each.chance == 0 and each.obstacle for each in tiny.values())


def test_the_command_reads_a_study_file_and_agrees_with_the_library(tmp_path):
    people = [f"p{k}@example.org,{'nurse' if k < 4 else 'doctor'}" for k in range(10)]
    (tmp_path / "panel.csv").write_text("\n".join(["email,group", *people]))
    (tmp_path / "study.toml").write_text(
        'slug = "a"\ntitle = "A"\npanel = "panel.csv"\nrule = "share"\n'
        "[[rounds]]\nopens = 2027-03-01\ncloses = 2027-03-09\n"
        '[[items]]\nid = "q"\nkind = "rating"\ntext = "Q"\nscale = "1-5"\n'
    )
    given = ("plan", tmp_path / "study.toml", "--response", 50, "--threshold", 80)
    printed = json.loads(run(*given, "--format", "json").stdout)
    expected = delphi.plan({"doctor": 6, "nurse": 4}, scale="1-5", threshold=80, rounds=1, response=50)
    assert printed == expected.to_dict()
    assert [each["five_answer"] for each in printed["groups"]] == approx([7 / 64, 0])
    assert "Of 10 invited, about 5 would answer round 1." in run(*given).stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "say who is invited"),
        (["--size", 0], "invite from 1"),
        (["--group", "patients"], "NAME=NUMBER"),
        (["--size", 9, "--dropout", 100], "“dropout”"),
        (["--size", 9, "--in", 'group "Carers" (median >= 7)'], "“Carers”, from which no one is invited"),
        (["--size", 9, "--in", "at least 2 groups (median >= 7)"], "more groups"),
        (["--size", 9, "--scale", "1-5", "--band", "7-9"], "not on the scale"),
    ],
)
def test_a_plan_that_cannot_be_made_is_refused_with_its_cause(options, cause):
    result = run("plan", *options)
    assert result.exit_code == 1 and cause in result.stderr
