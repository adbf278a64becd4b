"""Results and reports say which checks ran, and why others could not."""

import re

import numpy as np
import pandas as pd
import pytest

from delphi import analyze
from delphi.analysis.base.options import Options
from delphi.analysis.flags import checks
from delphi.analysis.rounds.summary import summarise
from delphi.analysis.rounds.table import tabulate
from delphi.reports.checks import checks_in_words
from delphi.reports.documents import document_html
from delphi.reports.report import Report
from delphi.reports.terminal import as_text
from tests.support.data.flags import rated, table

CALM = [7, 8, 8, 9] * 3


def report_on(rows, audience="coordinator"):
    judgments = tabulate(rows, Options.read(scale="1-9"))
    return Report("T", audience, judgments, summarise(judgments))


def test_a_first_round_records_what_it_cannot_show():
    entry = analyze(table(rated(CALM))).to_dict()["items"][0]
    assert set(entry["checks_run"]) == {"two-camps", "rule-dependent", "fragile"}
    assert entry["checks_not_run"] == {
        "group-dissent": checks.NO_GROUPS,
        **dict.fromkeys(["attrition", "churn", "dominant-voice", "conformity"], checks.FIRST_ROUND),
    }


@pytest.mark.parametrize(
    ("item", "code", "cause"),
    [
        (rated(CALM, CALM), "conformity", checks.NO_REASONS),
        (rated(CALM, [8] * 4 + [np.nan] * 8), "churn", checks.FEW_IN_BOTH),
        (rated([8] * 4), "two-camps", checks.FEW_ANSWERS),
        (rated([8] * 2), "fragile", checks.FEW_ANSWERS),
        # The best that three against three can give is p = 0.1.
        (rated([8] * 6, groups=[3, 3]), "group-dissent", checks.NO_GROUPS),
        (rated([8] * 8, groups=[4, 4]), "group-dissent", None),
    ],
)
def test_a_check_that_could_find_nothing_does_not_count_as_run(item, code, cause):
    result = analyze(table(item)).item("q0")
    assert (result.checks_not_run.get(code), code in result.checks_run) == (cause, cause is None)


def test_a_round_counts_its_items_checks_and_has_its_own():
    found = {
        (c.code, c.on): c for c in analyze(table(rated(CALM), rated(CALM), rated([8] * 4))).rounds[0].checks
    }
    assert (found["two-camps", "item"].run, found["two-camps", "item"].not_run) == (
        2,
        {checks.FEW_ANSWERS: 1},
    )
    assert (found["factions", "round"].run, found["factions", "round"].not_run) == (0, {checks.FEW_ITEMS: 1})


def test_the_words_name_each_cause_once():
    assert checks_in_words(report_on(table(*[rated(CALM)] * 4, rated([8] * 4)))) == [
        "Checked for split opinion, factions, dependence on the method and close calls.",
        "Not checked for moving without a reason, following one person, swapping sides or the effect of "
        "drop-out, because there are no earlier answers to compare with.",
        "Not checked for groups that disagree, because there are no groups large enough to compare.",
        "Not checked for split opinion (on 1 question), because too few people answered.",
    ]


def test_a_summary_from_the_first_release_claims_no_checks():
    report = report_on(table(rated(CALM)))
    old = Report("T", "coordinator", report.judgments, report.analysis.model_copy(update={"version": 1}))
    assert "did not record which checks ran" in checks_in_words(old)[0]


@pytest.mark.parametrize("audience", ["coordinator", "panel"])
def test_every_form_of_a_report_has_the_checks_and_the_replication(audience):
    estimates = pd.DataFrame({"expert": list("012345"), "item": "e", "round": 1, "value": range(1, 7)})
    report = report_on(pd.concat([table(rated([7] * 14 + [6] * 6)), estimates]), audience)
    for shown in (as_text(report), document_html(report, ".html"), document_html(report, ".pdf")):
        assert re.search(r"(Not|not be) checked for|no check for", " ".join(shown.split()))
    assert "about 6 times in 10" in as_text(report)
    assert "about 6 times in 10" in document_html(report, ".html" if audience == "panel" else ".pdf")
