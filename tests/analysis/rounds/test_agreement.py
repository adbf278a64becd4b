import pandas as pd
from pytest import approx

from delphi.analysis.base.options import Options
from delphi.analysis.rounds.summary import summarise
from delphi.analysis.rounds.table import tabulate
from delphi.reports.documents import document_html
from delphi.reports.report import Report
from delphi.reports.terminal import as_text

SHROUT_AND_FLEISS = [[9, 6, 8, 7, 10, 6], [2, 1, 4, 1, 5, 2], [5, 3, 6, 2, 6, 4], [8, 2, 8, 6, 9, 7]]


def rows(by_expert, **columns):
    cells = [(f"E{e}", f"q{k}", rating) for e, own in enumerate(by_expert) for k, rating in enumerate(own)]
    return pd.DataFrame(cells, columns=["expert", "item", "rating"]).assign(**columns)


def test_each_criterion_of_each_round_has_its_agreement_in_the_coordinator_s_report_only():
    alike = [[1, 5, 10]] * 3 + [[1, "unable", 10], ["unable"] * 3]
    table = pd.concat(
        [
            rows(SHROUT_AND_FLEISS, round=1, criterion="need"),
            rows(alike, round=1, criterion="cost"),
            rows(alike, round=2, criterion="need"),
        ],
        ignore_index=True,
    )
    judgments = tabulate(table, Options.read(scale="1-10"))
    report = Report("Study", "coordinator", judgments, summarise(judgments))
    (cost, need), (later,) = (each["agreement"] for each in report.analysis.to_dict()["rounds"])
    assert need["icc_single"] == approx({"value": 0.29, "low": 0.02, "high": 0.76}, abs=0.005)
    assert (cost["criterion"], cost["raters"], cost["ratings"]) == ("cost", 4, 11)
    assert cost["gwet_ac2"]["value"] == later["gwet_ac2"]["value"] == 1
    assert all("0.62 (0.07 to 0.93)" in text for text in (as_text(report), document_html(report, ".html")))
    panel = Report("Study", "panel", judgments, report.full_analysis)
    assert not any(each.agreement for each in panel.analysis.rounds)
