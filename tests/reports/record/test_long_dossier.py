"""The dossier of a study with many items or long rankings."""

import re

from delphi.reports.record import dossier
from delphi.workflow.answers.results.summaries import answer_flag
from delphi.workflow.record import contents
from tests.support.installation import ITEMS
from tests.support.record import dossier_text, made_file


def test_a_long_study_gets_a_line_for_each_item_and_loses_no_result_or_flag(installation, monkeypatch):
    monkeypatch.setattr(dossier, "_MOST_IN_DETAIL", 2)
    items = [{"id": f"q{k}", "kind": "rating", "text": f"Outcome {k}?"} for k in (1, 2, 3)]
    items[2]["help"] = "Think of a year."
    installation.create([""] * 10, items=items).open(1)
    for person, rating in enumerate([1, 1, 1, 1, 1, 9, 9, 9, 9, 9]):
        installation.answer(person, {"q1.rating": str(rating), "q2.rating": str(rating), "q3.rating": "8"})
    flag = {"item": "q2", "code": "two-camps", "text": "We discussed it."}
    answer_flag(installation.site, installation.close(1).round(1), **flag, by="Lead", now=installation.now)

    text = dossier_text(installation)
    assert "1. Outcome 1? [q1] 2. Outcome 2? [q2]" in text and "Think of a year." in text
    assert "2. R1: n 10, 50%, 5 (1–9), No consensus 3. R1: n 10, 100%, 8 (8–8), Consensus in" in text
    assert re.search(r"Round 1: [\w ()]+, on 1 question\. Missing: [\w ]+\. ?1\.", text)
    assert "Resolution: We discussed it." in text


def test_long_ballots_are_left_to_the_bundle_and_other_judgments_are_still_printed(installation, monkeypatch):
    monkeypatch.setattr(contents, "MOST_JUDGMENTS", 14)
    ranking = {"id": "order", "kind": "ranking", "text": "In what order?", "options": [*"ABCD"]}
    installation.create(items=[ITEMS[0], ranking]).open(1)
    for person in range(3):
        installation.answer(person, {"pain.rating": "7"} | {f"order.option{k}": str(k) for k in (1, 2, 3, 4)})
    html = made_file(installation.close(1), "dossier.pdf")
    assert re.findall(r'id="judgments-(\d)"', html) == ["1"]
    assert "too many to print on item 2, so the bundle’s judgments.csv has them all" in html
