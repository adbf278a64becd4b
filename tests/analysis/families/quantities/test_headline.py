import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from delphi import analyze, pool, read_judgments, score
from delphi.analysis.audience.filtering import seen_by
from delphi.analysis.base.options import Options
from delphi.analysis.rounds.summary import Analysis, summarise
from delphi.analysis.rounds.table import tabulate
from delphi.protocol.plan import Plan
from delphi.protocol.pooling import Pooling
from delphi.reports.documents import document_html
from delphi.reports.report import Report
from delphi.reports.terminal import as_text

NINETY = [0.05, 0.5, 0.95]


def normals(*means, confidence=90, **columns):
    ends = stats.norm.ppf(0.5 + confidence / 200 * np.array([-1, 0, 1]))
    table = pd.DataFrame(np.add.outer(means, ends), columns=["lower", "best", "upper"])
    experts = [f"E{k}" for k in table.index]
    return table.assign(**{"expert": experts, "item": "q", "confidence": confidence, **columns})


def estimates(*rounds, **columns):
    rows = [(n, f"E{k}", value) for n, own in enumerate(rounds, 1) for k, value in enumerate(own)]
    return pd.DataFrame(rows, columns=["round", "expert", "value"]).assign(item="q", **columns)


def report(table, audience="coordinator", plan=None):
    judgments = tabulate(table.reset_index(drop=True), plan or Options())
    return Report("Study", audience, judgments, summarise(judgments))


def ends(interval):
    return [interval.p5, interval.p50, interval.p95]


def test_a_quantity_leads_with_the_linear_pool_and_asks_no_one_to_justify_the_typical_answer():
    result = analyze(normals(0, 3, 6)).item("q")
    assert result.headline.source == "linear"
    assert stats.norm.cdf(np.c_[ends(result.headline)], [0, 3, 6]).mean(axis=1) == pytest.approx(NINETY)
    (flag,) = (each for each in result.flags if each.code == "overconfident")
    assert "Ask" not in flag.advice and "typical answer" in flag.message


def test_an_agreed_judgment_comes_before_the_protocol_s_pool_and_that_before_the_linear_one():
    table, planned = normals(0, 3, 9), Options(pooling=Pooling(pool="quantile-average"))
    shown = report(table, plan=planned)
    assert ends(shown.analysis.item("q").headline) == pytest.approx(stats.norm.ppf(NINETY, 4))
    for text in (as_text(shown), document_html(shown, ".html")):
        assert text.index("4 (2.36 to 5.64)") < text.index("3 (1.36 to 4.64)")

    agreed = report(pd.concat([table, normals(5, expert="consensus")]), plan=planned).analysis.item("q")
    assert agreed.headline.source == "agreed"
    assert ends(agreed.headline) == pytest.approx(stats.norm.ppf(NINETY, 5))
    assert any("Ask the group to explain" in flag.advice for flag in agreed.flags)


def test_the_linear_pool_stands_in_where_the_protocol_s_does_not_exist():
    points = [(e, p, start + p) for e, start in (("A", 0), ("B", 5)) for p in (0, 0.5, 1)]
    table = pd.DataFrame(points, columns=["expert", "probability", "value"]).assign(item="q")
    assert pool(table, pool="log").item("q").headline.source == "linear"


def test_every_range_is_shown_at_the_protocol_s_level():
    plan = Plan.model_validate(
        {"items": [{"id": "q", "kind": "four-step", "level": 80, "text": "How many?"}]}
    )
    shown = report(normals(10, 10, 10, confidence=80), plan=plan)
    result = shown.analysis.item("q")
    for each in (
        result.headline,
        result.consensus,
        result.pools["log"],
        *result.intervals,
        *result.scenarios,
    ):
        assert (each.range.low, each.range.high) == pytest.approx(stats.norm.ppf([0.1, 0.9], 10), abs=1e-3)
        assert ends(each) == pytest.approx(stats.norm.ppf(NINETY, 10), abs=1e-3)
    for text in (as_text(shown), document_html(shown, ".html")):
        assert "80% range" in text and "10 (8.72 to 11.3)" in text and "8.36 to 11.6" not in text


@pytest.mark.parametrize(("confidences", "is_shared"), [([80, 80, 80], True), ([80, 80, 60], False)])
def test_a_table_is_shown_at_the_level_that_its_intervals_share(confidences, is_shared):
    ends = {"lower": 8, "best": 10, "upper": 12, "confidence": confidences}
    text = as_text(report(pd.DataFrame({"expert": [*"abc"], "item": "q", **ends})))
    assert ("80% range" in text, "10 (8 to 12)" in text) == (is_shared, is_shared)


def test_pools_that_mostly_miss_are_folded_away_and_raise_no_flag():
    # One very sure expert drags the logarithmic and Bayesian pools, and a wild one the quantile average.
    sure = pd.DataFrame([{"expert": "sure", "item": "q", "lower": 4.99, "best": 5, "upper": 5.01}])
    table = pd.concat([normals(*[0] * 8, 90), sure, normals(0, expert="consensus")])
    result = (shown := report(table)).analysis.item("q")
    assert all(
        result.pools[name].p50 > result.headline.p95 for name in ("log", "bayesian", "quantile-average")
    )
    assert "rule-dependent" not in {flag.code for flag in result.flags}
    before, folded = document_html(shown, ".html").split("Pools whose ranges mostly miss")
    assert "Logarithmic pool" not in before and "Logarithmic pool" in folded.split("</details>")[0]


@pytest.mark.parametrize(("size", "source_weights"), [(2, "equal"), (5, "groups")])
def test_the_panel_gets_a_weighted_headline_only_where_every_weighted_group_is_shown(size, source_weights):
    table = normals(*[0] * 5, *[4] * size, group=["a"] * 5 + ["b"] * size)
    plan = Options(pooling=Pooling(group_weights={"b": 3}, rationale="They see the patients."))
    headline = report(table, "panel", plan).analysis.item("q").headline
    share = 3 * size / (5 + 3 * size) if source_weights == "groups" else size / (5 + size)
    assert headline.weights == source_weights
    assert stats.norm.cdf(np.c_[ends(headline)], [0, 4]) @ [1 - share, share] == pytest.approx(NINETY)


def test_cooke_s_pool_of_a_calibration_item_is_weighted_as_if_its_answer_were_unknown(shared):
    table = read_judgments(shared / "cooke" / "daniela" / "judgments.csv")
    seeds, held = table.loc[table["truth"] != "", "item"].unique(), []
    everything, compared = analyze(table), 0
    for item in seeds:
        blind = table.assign(truth=table["truth"].mask(table["item"] == item, ""))
        expected, result = score(blind).pools["global"].quantiles[item], everything.item(item)
        values = table.loc[table["item"] == item, "value"].astype(float)
        if values.min() < result.truth < values.max():  # Otherwise the answer also widens the item's range.
            compared += 1
            assert ends(result.cooke["global"]) == pytest.approx(expected)
        held.append(result.cooke["global"].p5 <= result.truth <= result.cooke["global"].p95)
    assert compared > 3
    assert score(table).pools["global"].item_left_out.coverage == pytest.approx(np.mean(held))


def test_an_estimate_leads_with_the_last_median_and_the_first_round_s_range():
    first, last = np.arange(0, 101, 5), [48, 50, 55, 56, 57]
    headline = analyze(estimates(first, last)).item("q").headline
    assert (headline.source, *ends(headline)) == ("first-round", 5, 55, 95)
    agreed = pd.DataFrame([{"round": 2, "expert": "consensus", "item": "q", "value": 99}])
    headline = analyze(pd.concat([estimates(first, last), agreed], ignore_index=True)).item("q").headline
    assert (headline.source, *ends(headline)) == ("agreed", 5, 99, 99)


def test_a_round_too_small_to_be_fed_back_gives_no_range():
    headline = report(estimates([7, 900], [10, 20, 30]), "coordinator").analysis.item("q").headline
    assert (headline.range_round, *ends(headline)) == (2, 11, 20, 29)


def test_a_small_panel_s_headline_does_not_tell_its_extreme_answers():
    seen = [
        report(estimates([low, 40, 50, 60, high], [45, 48, 50, 52, 55]), "panel").analysis.item("q").headline
        for low, high in ((3, 94), (11, 87), (14, 108))
    ]
    assert seen[0] == seen[1] == seen[2] and ends(seen[0]) == [0, 50, 100]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.floats(1e-6, 970), min_size=3, max_size=22), st.sampled_from(["linear", "log"]))
def test_the_panel_s_range_holds_the_team_s_and_keeps_within_the_limits(values, scale):
    shown = report(estimates(values, min=0, max=970, scale=scale), "panel")
    exact, rounded = shown.full_analysis.item("q").headline, shown.analysis.item("q").headline
    assert 0 <= rounded.p5 <= exact.p5 * (1 + 1e-8) and exact.p95 * (1 - 1e-8) <= rounded.p95 <= 970
    assert rounded.p50 == exact.p50 and (scale == "linear" or rounded.p5 > 0)


def test_a_summary_stored_without_headlines_gets_them_when_it_is_read():
    shown = report(
        pd.concat([normals(0, 3, 6), estimates([1, 2, 9], [2, 3, 4]).assign(item="e")]).fillna({"round": 1})
    )
    stored = shown.full_analysis.to_dict()
    stored["items"] = [{key: own[key] for key in own if key != "headline"} for own in stored["items"]]
    read = seen_by("coordinator", Analysis.model_validate(stored), shown.judgments)
    assert [each.headline for each in read.items] == [each.headline for each in shown.analysis.items]
    assert all(each.headline for each in read.items)


def test_only_the_coordinator_is_told_of_a_slip_and_the_headline_comes_before_the_flags():
    others = list(range(90, 115))
    table = estimates([*others, 123_000], [*others, 100])
    html, doubt = document_html(report(table), ".html"), "One answer in round 1, 123,000, lies far"
    assert doubt in html
    assert doubt in as_text(report(table))
    assert html.index("<h2>Plain estimates") < html.index("<h2>What needs attention")
    assert html.count("<h2>Plain estimates") == 1
    assert [result.wild for result in report(table, "panel").analysis.items] == [(), ()]
