from io import BytesIO

import pandas as pd
import pytest
from pypdf import PdfReader

from benchmarks.tables import ratings
from delphi.analysis.base.options import Options
from delphi.analysis.rounds.summary import summarise
from delphi.analysis.rounds.table import tabulate
from delphi.errors import Refused
from delphi.reports import pdf
from delphi.reports.charts import svg
from delphi.reports.documents import document_html
from delphi.reports.report import Report

pytestmark = pytest.mark.usefixtures("pango")


def descriptions(node):
    node = node.get_object()
    if isinstance(node, list):
        return [found for kid in node for found in descriptions(kid)]
    if not isinstance(node, dict) or "/K" not in node:
        return []
    return [node.get("/Alt")] if node.get("/S") == "/Figure" else descriptions(node["/K"])


def test_a_chart_keeps_its_words_and_its_description():
    words = 'Pain & <b>"50%"</b> #1? é'
    printed = PdfReader(BytesIO(pdf.to_pdf(svg.chart(40, words, [svg.text(0, 20, words, anchor="start")]))))
    assert descriptions(printed.trailer["/Root"]["/StructTreeRoot"]) == [words]
    assert "".join(printed.pages[0].extract_text().split()) == words.replace(" ", "")


def test_a_long_report_links_to_every_item_and_describes_every_chart(caplog):
    judgments = tabulate(ratings(12, 31, rounds=2), Options())
    html = document_html(Report("Study", "coordinator", judgments, summarise(judgments)), ".pdf")
    printed = PdfReader(BytesIO(pdf.to_pdf(html)))
    found = descriptions(printed.trailer["/Root"]["/StructTreeRoot"])
    assert all(found) and sum(each.startswith("Ratings in round 2") for each in found) == 31
    assert {f"item-{k}" for k in range(1, 32)} <= printed.named_destinations.keys()
    assert not caplog.records


def test_no_pools_name_is_broken_in_a_heading():
    rows = [(name, 10 + k, 20 + k, 30 + k) for k, name in enumerate("ABCD")] + [("consensus", 90, 92, 95)]
    table = pd.DataFrame(
        {"expert": name, "item": "cost", "probability": probability, "value": value}
        for name, *values in rows
        for probability, value in zip((0.05, 0.5, 0.95), values, strict=True)
    )
    judgments = tabulate(table, Options())
    html = document_html(Report("Study", "coordinator", judgments, summarise(judgments)), ".pdf")
    text = " ".join(page.extract_text() for page in PdfReader(BytesIO(pdf.to_pdf(html))).pages)
    headings = text.partition("The methods differ")[2].partition("cost")[0].split()
    assert {"Linear", "Quantile"} <= set(headings)


def test_a_local_file_is_left_out_and_losses_are_logged(tmp_path, caplog):
    (file := tmp_path / "own.txt").write_text("private")
    printed = pdf.to_pdf(f'<html lang="en"><link rel="attachment" href="{file.as_uri()}"><p>\U0010fffd')
    assert not PdfReader(BytesIO(printed)).attachments
    assert "disallowed protocol" in caplog.text and "No font here has U+10FFFD" in caplog.text


def test_a_pdf_that_takes_too_long_is_refused_in_words(monkeypatch):
    monkeypatch.setattr("delphi.subprocesses.LONGEST", 0.01)
    with pytest.raises(Refused, match="The HTML version"):
        pdf.to_pdf_in_subprocess("<p>Slow")
