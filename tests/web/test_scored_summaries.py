"""Summaries of whole studies that have criteria, scores and indices."""

import re
from io import BytesIO
from statistics import mean

import pandas as pd
import pytest

from delphi import analyze
from delphi.workflow.record.verification import verify
from tests.support.data.priorities import priority_study, simulated_answers
from tests.support.record import made_file, visible_text


def first_round(installation, items=4, experts=6, **settings):
    installation.create(groups=["Nurses"] * experts, **priority_study(items) | settings, page_size=100).open(
        1
    )
    for person in range(experts):
        installation.answer(person, simulated_answers(person, items))
    return installation.close(1)


def test_the_summary_ranks_the_items_and_gives_each_one_heading(installation):
    page = first_round(installation).coordinator().open("/studies/knee/rounds/1/")
    given = [simulated_answers(person, 4) for person in range(6)]
    use, cost, can = (
        mean(int(own[f"q0.{name}"]) for own in given) for name in ("use.rating", "cost.rating", "can.choice")
    )
    score = (2 * (use - 1) / 8 + (5 - cost) / 4 + (3 - can) / 2) / 4
    assert f"<td>{score:.3f}</td>" in page.html
    assert len(re.findall(r"<h3>\d\. Question", page.html)) == 4
    for words in (
        "Research priority, round 1",
        "Items by criteria",
        "Kendall’s W",
        "Boundary values",
        "2d. Year",
    ):
        assert words in page.text
    assert page.text.count("A simulated reason 0") == 1
    targets = set(re.findall(r'id="(item-\d+)"', page.html))
    assert set(re.findall(r'href="#(item-\d+)"', page.html)) <= targets


def test_never_is_its_own_share_beside_the_median_of_the_years(installation):
    table = first_round(installation).export()
    text = installation.coordinator().open("/studies/knee/rounds/1/").text
    assert "3 of 6 (50%) answered “Never”" in text
    assert "The median of 3 answers is 2034" in text
    found = analyze(table).item("q1", criterion="when")
    assert (found.n, found.unable, found.median, found.off_scale.share) == (3, 0, 2034, 0.5)
    verify(installation.site)
    assert "Never" in installation.open(2).expert(0).page.text


def test_a_long_summary_is_divided_and_every_item_can_be_reached(installation):
    visitor, link = first_round(installation, items=30, experts=3).coordinator(), "/studies/knee/rounds/1/"
    first = visitor.open(link)
    assert 'href="items/117"' in first.html
    assert "#item-" not in first.html and "item-result" not in first.html
    assert "See all 30 rows" in first.text
    assert visitor.open(f"{link}?view=score-1").text.count(". Question") >= 30
    pages = [visitor.open(f"{link}?view=items&page={number}").html for number in (1, 2)]
    assert [int(n) for html in pages for n in re.findall(r"<h3>(\d+)\. Q", html)] == list(range(1, 31))
    own = visitor.open(f"{link}items/119")
    assert 'href="../?view=items&amp;page=2#item-117"' in own.html
    assert "30a. Usefulness" in own.text and "30d. Year" in own.text
    assert "30. Question" in visitor.open(f"{link}?view=items&page=999").text
    assert "Items by criteria" in visitor.open(f"{link}?view=nothing&page=x").text


@pytest.mark.parametrize(
    ("audience", "words"), [("", "Too few answers to judge: item 1"), ("for-panel/", "1 Too few answers")]
)
def test_a_choice_with_too_few_answers_is_listed_only_as_that(installation, audience, words):
    installation.create(items=[{"id": id, "kind": "yes-no", "text": "Is it?"} for id in "qr"]).open(1)
    for person in range(3):
        installation.answer(person, {"r.choice": "1"} | ({} if person else {"q.choice": "1"}))
    text = installation.close(1).coordinator().open(f"/studies/knee/rounds/1/{audience}").text
    assert words in text
    assert "without consensus:" not in text.lower() and "No consensus" not in text


def test_the_pack_has_the_priorities_the_indices_and_their_methods(installation):
    files = made_file(first_round(installation), "pack.zip")
    words = visible_text(files["pack.pdf"].decode())
    assert "Research priority, round 1" in words and "“Usefulness” (weight 2)" in words
    data = pd.read_csv(BytesIO(files["data/priorities.csv"]))
    score = {"weights": {"use": 2, "cost": 1, "can": 1}, "reverse": ["cost"]}
    exported = analyze(installation.export(), scores=[score]).rounds[0].priorities
    for measure in ("rank", "rank_low", "rank_high"):
        found = data[data.measure == measure].set_index("item").value.to_dict()
        assert found == {each.item: getattr(each, measure) for each in exported}
    assert "concordance.w" in files["data/indices.csv"].decode()
