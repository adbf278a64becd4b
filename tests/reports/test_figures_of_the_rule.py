"""Reports and feedback show the figures that the rule judges."""

from datetime import timedelta

import pytest

from delphi.protocol.rules.bands import judged_scale
from delphi.protocol.rules.rule import Rule
from delphi.protocol.validation import checked
from delphi.questions.scales import BANDS, Scale
from delphi.reports.documents import document_html
from delphi.workflow.answers.results.summaries import report_on
from tests.support.data.audience import GROUPS, ROUNDS, rating
from tests.support.data.criteria import STUDY, rated

SIX_OR_SEVEN = {"in": "share(6-7) >= 75"}


def report_html(installation, round, medium):
    with installation.site.db.read() as db:
        report = report_on(installation.site, db, installation.study, round, "coordinator")
    return document_html(report, medium)


@pytest.mark.parametrize(
    ("rule", "spans", "favoured"),
    [
        ({"name": "comet"}, ["1 to 3", "4", "5 to 7"], "high"),
        (SIX_OR_SEVEN, ["1 to 3", "4 to 5", "6 to 7"], "high"),
        ({"name": "share", "band": "6-7"}, ["1 to 2", "3 to 5", "6 to 7"], "high"),
        ({"in": "share(7) >= 50 and share(1) < 10"}, ["1", "2 to 6", "7"], "high"),
        ({"in": "share(3-7) >= 75"}, ["1 to 2", "", "3 to 7"], "high"),
        ({"in": "share(1-2) >= 75"}, ["1 to 2", "3 to 4", "5 to 7"], "low"),
        ({"in": "share(3-5) >= 75"}, ["1 to 2", "3 to 5", "6 to 7"], "middle"),
        ({"in": "share(1-7) >= 75"}, ["1 to 3", "4", "5 to 7"], "high"),
    ],
)
def test_the_ratings_in_favour_are_one_band(rule, spans, favoured):
    scale = judged_scale(Scale(max=7), checked(Rule, rule))
    assert ([scale.span(band) for band in BANDS], scale.favoured) == (spans, favoured)


def test_charts_reasons_and_feedback_follow_the_rules_band(installation):
    plan = {"rule": SIX_OR_SEVEN, "carry": "all", "feedback": {"outcome": True, "groups": "all"}}
    installation.create(GROUPS, items=[rating("pain", scale="1-7")], **plan).open(1)
    for person, given in enumerate("7765576522"):
        installation.answer(person, {"pain.rating": given, "pain.reason": "It matters"})
    row = installation.close(1).open(2).expert(0).page
    assert row.text.count("50% rated 6 to 7") == 1 and "5 to 7" not in row.html
    assert "60% rated 6 to 7" in row.html and "40% rated 6 to 7" in row.html
    for person, given in enumerate("7766576622"):
        installation.answer(person, {"pain.rating": given})
    html = report_html(installation.close(2), 2, ".html")
    assert "Round 1: 50% rated 6 to 7" in html and "Round 2: 70% rated 6 to 7" in html
    assert "Patients: 80% rated 6 to 7" in html and "Rated 4 to 5" in html
    assert "2 from 4 to 5 into 6 to 7." in html


@pytest.mark.parametrize("medium", [".html", ".pdf"])
def test_a_rule_across_criteria_brings_its_mean_into_the_table(installation, medium):
    installation.create(**STUDY, rule="none", item_rule={"in": "any criterion (mean >= 3)"}).open(1)
    for person, given in enumerate((7, 7, 2, 9)):
        installation.answer(person, rated("pain", given, 3))
    assert ", mean 6.25</small>" in report_html(installation.close(1), 1, medium)


def test_the_printed_overview_has_the_mean_that_the_rule_judges(installation):
    installation.create(items=[rating("pain")], rule="mean >= 6").open(1).rate(7, 7, 2, 9).close(1)
    # The squared deviations add up to 26.75, and the root of a third of that is 2.99.
    assert '<td class="figure">6.25 (2.99)</td>' in report_html(installation, 1, ".pdf")


def test_real_time_feedback_follows_the_rules_band(installation):
    plan = {"rule": SIX_OR_SEVEN, "real_time": True, "rounds": ROUNDS[:1]}
    installation.create([""] * 5, items=[rating("pain", scale="1-7")], **plan).open(1).rate(7, 6, 5, 5, 2)
    assert (
        "40% rated 6 to 7"
        in installation.go(timedelta(hours=1)).expert(0).open(f"{installation.link(0)}/1/1").text
    )
