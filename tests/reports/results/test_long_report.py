"""The coordinator's report: its domains, its explanations, and its form in a very long PDF."""

import re

import pandas as pd

from delphi.analysis.rounds.summary import summarise
from delphi.analysis.rounds.table import tabulate
from delphi.protocol.plan import Plan
from delphi.reports.documents import document_html
from delphi.reports.report import Report
from delphi.reports.summary_pages import SummaryPages
from tests.support.record import visible_text
from tests.support.results import simulated_report

CRITERIA = Plan.model_validate(
    {
        "criteria": [{"id": name, "kind": "rating", "text": name} for name in ("Value", "Ease")],
        "items": [
            *({"id": f"i{k}", "text": f"Policy {k}", "domain": f"Field {k % 2}"} for k in range(3)),
            {"id": "rank", "kind": "ranking", "text": "In order", "options": ["Tea", "Milk"]},
            {"id": "words", "kind": "text", "text": "What is missing?"},
        ],
    }
)


def test_a_high_share_without_consensus_is_explained_under_its_domain():
    items = [{"id": id, "kind": "rating", "text": id, "domain": f"About {id}"} for id in ("pain", "cost")]
    groups = ["Patients"] * 14 + ["Researchers"] * 6
    rows = [
        {"expert": f"E{k}", "group": group, "item": id, "rating": 5 if id == "pain" and k >= 18 else 8}
        for id in ("pain", "cost")
        for k, group in enumerate(groups)
    ]
    judgments = tabulate(
        pd.DataFrame(rows), Plan.model_validate({"items": items, "rule": {"groups": "each"}})
    )
    for medium in (".html", ".pdf"):
        text = visible_text(
            document_html(Report("Study", "coordinator", judgments, summarise(judgments)), medium)
        )
        overview, _, details = text.partition("Item by item")
        assert re.search(r"About pain 1\. pain.*4 of 6.*About cost 2\. cost", overview)
        assert re.search(r"About pain\s*1\. pain.*Researchers only 4 of 6.*About cost", details)


def test_a_criterions_moves_have_one_heading_in_print():
    text = visible_text(document_html(simulated_report(CRITERIA), ".pdf"))
    assert "Who moved in round 2" in text and text.count("Who moved") == text.count("Who moved in round 2")


def test_a_very_long_pdf_lists_every_question_and_keeps_written_answers(monkeypatch):
    monkeypatch.setattr(SummaryPages, "MOST_PRINTED_WITH_CHARTS", 5)
    report = simulated_report(CRITERIA)
    html = document_html(report, ".pdf")
    listing = html.partition("Item by item")[2]
    assert "<svg" not in listing and "A simulated answer." in listing and "Milk." in listing
    assert set(re.findall(r'href="#(item-\d+)"', html)) <= set(re.findall(r'id="(item-\d+)"', listing))
    counts = report.analysis.item("i1", criterion="Ease").counts.values()
    assert ",\N{NO-BREAK SPACE}".join(map(str, counts)) in listing.partition("Policy 1")[2]
    assert "<svg" in document_html(report, ".html").partition("Item by item")[2]


def test_the_panels_very_long_pdf_names_every_item_with_its_outcomes(monkeypatch):
    monkeypatch.setattr(SummaryPages, "MOST_PRINTED_WITH_CHARTS", 5)
    report = simulated_report(CRITERIA, audience="panel")
    listing = document_html(report, ".pdf").partition("Item by item")[2]
    for entry in report.entries[:6]:
        lines = listing.partition(f"<b>{entry.question.cell.item_text}</b>")[2].partition("</p>")[0]
        assert re.search(rf"\n{entry.question.criterion}: .*{entry.outcome.label}", lines)
    assert "Milk" in listing
