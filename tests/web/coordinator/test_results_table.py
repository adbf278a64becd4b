"""The Results tab, its files and its API, on one study whose answers are written out below."""

import csv
import re
from io import BytesIO, StringIO

import openpyxl
import pytest

from delphi.demo.simulation import seat_for_link
from delphi.workflow.answers.entries import Part, Submission
from delphi.workflow.answers.saving import save_answers
from delphi.workflow.review.decisions import decide
from delphi.workflow.rounds.drafting import edits
from delphi.workflow.studies.seats import give_consent
from tests.support.browser import assert_usable, press, signed_in
from tests.support.installation import Installation
from tests.support.team import colleague, program, token_for

PAGE, API = "/studies/knee/results/", "/api/v1/studies/knee/results"
GROUPS = ["Patients"] * 5 + ["Surgeons"] * 5 + ["Zqfunders"] * 3
ITEMS = [
    {"id": "pain", "kind": "rating", "text": "Pain at rest", "domain": "Symptoms"},
    {"id": "cost", "kind": "rating", "text": "=Cost of the café", "domain": "Resources"},
    {"id": "sleep", "kind": "rating", "text": "Sleep <at> night", "domain": "Symptoms"},
    {"id": "days", "kind": "estimate", "text": "Days in hospital", "unit": "days", "min": 0},
]
RATINGS = {
    1: {"pain": [8] * 7 + [5] * 6, "cost": [2] * 13, "sleep": [9] * 13},
    2: {"pain": [8] * 12 + [5], "cost": [2] * 13, "sleep": [9] * 5 + [1] * 5 + [9] * 3},
}


def play(installation):
    site = installation.create(GROUPS, items=ITEMS, privacy="confidential").site
    for round, ratings in RATINGS.items():
        installation.open(round)
        for person in range(13):
            given = {id: {"rating": str(own[person])} for id, own in ratings.items()}
            entered = {
                id: Submission(Part(own, None), None)
                for id, own in (given | {"days": {"value": str(person + 1)}}).items()
            }
            seat = seat_for_link(site, installation.link(person), installation.now)
            give_consent(site, seat, now=installation.now)
            save_answers(site, seat, seat.round, entered, now=installation.now)
        if round == 1:
            when = {"by": "Lead", "now": installation.now}
            edits.reword(installation.site, installation.study, "sleep", text="Sleep <all> night", **when)
        installation.close(round)
    return installation


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    installation = play(Installation(tmp_path_factory.mktemp("results")))
    decide(
        installation.site,
        installation.study,
        "sleep",
        "include",
        reason="Vital",
        by="Lead",
        now=installation.now,
    )
    installation.lead = installation.coordinator()
    installation.api = program(installation, token_for(installation, "lead"))
    yield installation
    installation.site.db.close()


def shown(visitor, query=""):
    """Return the ids of the table's items, in order."""
    return re.findall(r'history\?item=(\w+)"', visitor.open(f"{PAGE}?{query}").html)


def downloaded(visitor, query=""):
    return list(
        csv.DictReader(StringIO(visitor.client.get(f"{PAGE}table.csv?{query}").data.decode("utf-8-sig")))
    )


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", "pain cost sleep days"),
        ("search=CAFE+cost", "cost"),
        ("search=nothing", ""),
        ("domain=Symptoms&sort=-item", "sleep pain"),
        ("outcome=Consensus+out", "cost"),
        ("flag=group-dissent", "sleep days"),
        ("decision=include", "sleep"),
        ("domain=Symptoms&sort=-round-1", "sleep pain"),
        ("domain=Symptoms&sort=-result", "pain sleep"),
        ("sort=outcome", "pain sleep cost days"),
        ("group=Surgeons&outcome=Consensus+out", "cost sleep"),
        ("round=1&outcome=Consensus+in", "sleep"),
    ],
)
def test_the_page_its_file_and_the_api_give_the_same_rows(study, query, expected):
    api = study.api.get(f"{API}?audience=coordinator&{query}").json
    assert shown(study.lead, query) == expected.split()
    assert [row["Item id"] for row in downloaded(study.lead, query)] == expected.split()
    assert [row["item"] for row in api["rows"]] == expected.split()


def test_a_row_has_every_round_with_its_history_and_the_committees_decision(study):
    text = study.lead.open(PAGE).text
    assert re.search(r"Pain at rest.*13\s*8 \(8–8\)\s*54%\s*92%\s*Rated 7–9\s*Consensus in", text)
    assert re.search(
        r"Sleep <all> night Symptoms · Reworded for round 2.*Other wording 62%.*Committee: Included", text
    )
    assert "7 (4 to 10)" in text
    pain, cost, sleep, _ = downloaded(study.lead)
    assert (
        float(pain["Round 1 in favour (%)"]) == pytest.approx(700 / 13) and pain["Last round rated 8"] == "12"
    )
    assert (cost["Item"], sleep["Committee’s reason"]) == ("'=Cost of the café", "Vital")
    sheet = openpyxl.load_workbook(
        BytesIO(study.lead.client.get(f"{PAGE}table.xlsx?search=cost").data)
    ).active
    cells = {head.value: cell for head, cell in zip(*sheet.rows, strict=True)}
    assert (cells["Item"].value, cells["Item"].data_type, cells["Round 2 median"].value) == (
        "=Cost of the café",
        "s",
        2,
    )
    page = study.api.get(f"{API}?offset=2&limit=1").json
    assert page["total"] == 4
    assert [(each["comparable"], each["counts"][-1]) for each in page["rows"][0]["rounds"]] == [
        (False, 13),
        (True, 8),
    ]


def test_figures_follow_the_filter_and_links_keep_the_view(study):
    study.lead.open(f"{PAGE}?domain=Symptoms&group=Patients")
    address = study.lead.follow("Rounds").links["Download SVG"]
    figure = study.lead.client.get(PAGE + address)
    assert figure.mimetype == "image/svg+xml" and "Movement across rounds" in figure.text
    assert "Pain at rest" in figure.text and "Cost" not in figure.text and "group “Patients”" in figure.text
    assert study.lead.client.get(f"{PAGE}figure.png?search=pain").data.startswith(b"\x89PNG")
    assert study.lead.client.get(f"{PAGE}figure.svg?figure=curve-1").status_code == 404


def test_an_observer_gets_no_small_group_on_any_path(study):
    observer = colleague(study, "observer", "observer")
    assert "Zqfunders" in study.lead.open(f"{PAGE}figures").html
    for path in ("", "figures", "?figure=groups", "table.csv"):
        reply = observer.client.get(PAGE + path)
        assert reply.status_code == 200 and "Pain at rest" in reply.text and "Zqfunders" not in reply.text
    assert "These are the whole panel’s" in observer.open(f"{PAGE}?group=Zqfunders").text
    assert observer.client.get(f"{PAGE}table.csv?group=Zqfunders").status_code == 404
    api = program(study, token_for(study, "observer"))
    assert [
        api.get(f"{API}?{query}").status_code for query in ("group=Zqfunders", "audience=coordinator")
    ] == [422, 403]


def test_a_mangled_address_still_shows_the_table(study):
    query = "sort=round-99999999999999999999&page=-4&round=x&figure=%00&flag="
    assert shown(study.lead, query) == shown(study.lead, "sort=-round-7") == ["pain", "cost", "sleep", "days"]
    assert study.api.get(f"{API}?sort=colour").status_code == 422


def test_before_a_round_has_closed_the_tab_says_so(installation):
    lead = installation.create().coordinator()
    assert "No results yet" in lead.open(PAGE).text
    assert lead.client.get(f"{PAGE}table.csv").status_code == 404


def test_the_tab_is_usable_on_a_phone(live_installation, open_browser):
    live_installation.create(items=ITEMS[:1]).open(1).rate(7, 8, 9).close(1)
    page = signed_in(live_installation, open_browser(360))
    page.goto(live_installation.site.base_url + PAGE)
    page.get_by_label("Search").fill("pain")
    press(page, "Show")
    assert "search=pain" in page.url
    assert_usable(page)
