"""A confidential study's results by background answers."""

import csv
from io import StringIO

import pytest

from delphi.errors import Refused
from delphi.workflow.record.verification import verify
from tests.support.data import sample_items
from tests.support.data.audience import rating
from tests.support.team import colleague, program, token_for

pytestmark = pytest.mark.databases

WORK = {
    "id": "work",
    "text": "Where do you work?",
    "options": ["Hospital", "=Home", "Other"],
    "breakdown": True,
}
PAGE = "/studies/knee/rounds/1/background"


def play(installation, answers, **settings):
    study = {"privacy": "confidential", "about": [WORK], "items": [rating("pain")]} | settings
    installation.create([""] * len(answers), **study).open(1)
    for person, (work, values) in enumerate(answers):
        installation.answer(person, {"about.work": work, **values})
    return installation.close(1).coordinator()


def rated(work, *ratings):
    return [(work, {"pain.rating": str(each)}) for each in ratings]


def download(lead):
    return list(csv.DictReader(StringIO(lead.client.get(f"{PAGE}.csv").data.decode("utf-8-sig"))))


def test_the_team_gets_each_cells_figures_as_they_were_at_the_close(installation):
    lead = play(installation, rated("Hospital", 5, 7, 8, 9, 9) + rated("=Home", 1, 2, 3, 4, 7))
    lead.open("/studies/knee/rounds/1/")
    text = lead.follow("By background").text
    assert "Median 8, quartiles 7 to 9. 80% rated it 7" in text and "Median 3, quartiles 2 to 4. 20%" in text
    rows = download(lead)
    medians = {row["answer"]: float(row["value"]) for row in rows if row["measure"] == "median"}
    assert medians == {"Hospital": 8, "'=Home": 3}
    (found,) = program(installation, token_for(installation, "lead")).get(f"/api/v1{PAGE}").json["breakdowns"]
    assert {answer: cell["median"] for answer, cell in found["cells"].items()} == {"Hospital": 8, "=Home": 3}
    visitor = installation.visitor()
    visitor.open(f"{installation.link(0)}/about")
    visitor.submit({"about.work": "=Home"})
    assert download(lead) == rows and verify(installation.site)
    assert colleague(installation, "watcher", "observer").open(PAGE).status == 403
    installation.sql("UPDATE breakdown SET figures = '[]'")
    with pytest.raises(Refused, match="by background"):
        verify(installation.site)


def test_a_cell_is_hidden_where_the_total_would_give_a_few_away(installation):
    lead = play(installation, rated("Hospital", 8, 8, 8, 8, 8, 8) + rated("Other", 1))
    assert "Nothing can be shown" in lead.open(PAGE).text and download(lead) == []


def test_every_kind_with_figures_by_group_is_broken_down(installation):
    kinds = list(sample_items.EXAMPLES)
    answers = [("Hospital", sample_items.typed(*kinds))] * 5
    lead = play(installation, answers, items=list(map(sample_items.item, kinds)), page_size=100)
    assert lead.open(PAGE).status == 200
    missing = {sample_items.item(kind)["id"] for kind in kinds} - {row["item"] for row in download(lead)}
    assert missing <= {sample_items.item(kind)["id"] for kind in ("text", "dependence")}


def test_experts_are_told_before_they_consent(installation):
    installation.create(privacy="confidential", about=[WORK]).open(1)
    text = installation.visitor().open(installation.link(0)).text
    assert "compares the results by what members say about themselves" in text
    assert "apart from your answers" not in text


def test_without_that_notice_there_is_no_breakdown(installation):
    lead = play(installation, rated("Hospital", 8, 8, 8, 8, 8), about=[WORK | {"breakdown": False}])
    assert lead.open(PAGE).status == 404 and installation.sql("SELECT * FROM breakdown") == []


def test_an_anonymous_study_cannot_ask_for_one(installation):
    with pytest.raises(ValueError, match="anonymous study cannot break"):
        installation.create(about=[WORK])
