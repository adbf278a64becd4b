"""Coding through the pages, without JavaScript, and through the API."""

import csv
import re
from io import StringIO

import pytest

from delphi.workflow.privacy.erasure import erase_person
from delphi.workflow.record.verification import verify
from delphi.workflow.studies.redactions import redact
from tests.support.coding import Coding, commented
from tests.support.meeting import MeetingDriver, vote
from tests.support.record import made_file
from tests.support.studies import seat_of
from tests.support.team import colleague, everything_stored, program, token_for

THEMES = "/studies/knee/themes"


@pytest.fixture
def lead(installation):
    return commented(installation).coordinator()


def at(visitor, coding, words):
    return visitor.open(f"{THEMES}/code?point={coding.id(words)}")


def rows(text):
    return list(csv.DictReader(StringIO(text.lstrip("\ufeff"))))


def test_comments_are_split_coded_undone_merged_and_exported(installation, lead):
    coding = Coding(installation)
    assert "Round 1: 0 of 15 points coded" in lead.open(THEMES).text
    at(lead, coding, "keeps people awake")
    lead.submit({"name": "Sleep at night"}, button="Save")
    at(lead, coding, "too expensive")
    lead.submit({"name": "=Cost of measuring"}, button="Save")

    at(lead, coding, "lose sleep")
    refused = lead.submit({"lines": "Patients sleep well.\nIt costs."}, button="Split")
    assert refused.status == 422 and "Patients sleep well." in refused.html
    at(lead, coding, "lose sleep")
    assert "<mark>Patients lose sleep at night.</mark>" in lead.submit(button="Split").html
    assert lead.page.forms[2].buttons[1]["text"].split() == ["1", "Sleep", "at", "night"]
    page = lead.page
    assert "<mark>It also costs too much to measure.</mark>" in lead.submit(button="Sleep at night").html
    lead.submit(button="Cost of", page=page)  # The same form again does nothing.
    assert "Its themes so far" in lead.submit({"more": "yes"}, button="Cost of").text
    lead.submit({"name": "Burden"}, button="Save")
    assert coding.counts() == {"Sleep at night": 2, "=Cost of measuring": 2, "Burden": 1}
    assert "costs too much" in lead.submit(button="Undo").text
    assert list(coding.space.labels.values()) == ["Sleep at night", "=Cost of measuring"]

    at(lead, coding, "is rare")
    assert "is rare" not in lead.submit(button="Skip").html.split("</article>")[0]
    at(lead, coding, "is rare")
    lead.submit(button="No theme")
    at(lead, coding, "sleeps well")
    lead.submit(button="Save")
    assert coding.counts()["Nobody sleeps well with a painful knee"] == 1
    lead.open(THEMES)
    both = [str(coding.theme(name)) for name in ("Sleep at night", "Nobody sleeps well with a painful knee")]
    page = lead.submit({"theme": both, "name": "Sleep"}, button="Merge")
    assert "Sleep Rated 7 to 9 (3) 3" in page.text and "Rated 7 to 9 (1) · Rated 1 to 3 (1) 2" in page.text
    assert "3 themes" in lead.submit(button="Undo my last merge").text
    lead.submit({"theme": both, "name": "Sleep"}, button="Merge")
    lead.follow("=Cost")
    lead.submit({"name": "sleep"}, button="Rename")
    assert "Another theme is called" in lead.page.text

    lead.open(f"{THEMES}/codes.csv")
    table = {row["text"]: row for row in rows(lead.response.text)}
    assert table["It is too expensive to measure"]["theme_name"] == "'=Cost of measuring"
    assert [table["It also costs too much to measure."][name] for name in ("point", "side")] == [
        "2",
        "Rated 7 to 9",
    ]
    assert table["Rest pain is rare after the first month"]["status"] == "no theme"
    assert table["Climbing stairs"]["status"] == "not coded" and "Zqafirst" not in lead.response.text
    trail = lead.open("/studies/knee/trail").text
    steps = ("Coding started, round 1", "Themes merged", "Themes restored", "Coding step")
    assert [trail.count(step) for step in steps] == [1, 2, 1, 0]
    verify(installation.site)


def test_people_are_counted_once_and_only_groups_that_expose_no_one(installation):
    lead = commented(installation, ["Nurses"] * 6 + ["Surgeons"] * 5 + ["Carers"] * 2).coordinator()
    coding = Coding(installation)
    for words in ("Return to work", "Climbing stairs", "Idea 5", "Idea 7", "Idea 12"):
        coding.code(words, "Function")
    page = lead.open(f"{THEMES}?item=other").text
    # The surgeons are hidden too, or the two carers could be had by subtraction.
    assert "Function Nurses (2) · Other groups (2) 4" in page
    lead.open(f"{THEMES}/themes.csv?item=other")
    assert lead.response.text.splitlines()[1] == "1,Function,4,5,2,2"


def test_two_editors_never_overwrite_each_other(installation, lead):
    other, coding = colleague(installation, "other", "editor"), Coding(installation)
    at(lead, coding, "is rare"), at(other, coding, "is rare")
    lead.submit({"name": "Rarity"}, button="Save")
    page = other.submit({"name": "Timing"}, button="Save")
    assert "coded meanwhile as “Rarity”" in page.text and 'value="Timing"' in page.html
    Coding(installation, "other").code("Idea 1", "Rarity")
    assert "Later work rests on that step" in lead.submit(button="Undo").text
    at(lead, coding, "lose sleep")
    Coding(installation, "other").split("Patients lose sleep at night.", "It also costs too much to measure.")
    assert "split differently meanwhile" in lead.submit(button="Rarity").text
    assert coding.counts() == {"Rarity": 2}


def test_a_second_coder_works_blind_and_disagreements_are_settled_without_moving_kappa(installation, lead):
    first, visitor = Coding(installation), colleague(installation, "other", "editor")
    points = ["keeps people awake", "sleeps well", "too expensive", "is rare"]
    for words, name in zip(points, ["Sleep", "Sleep", "Cost", "Cost"], strict=True):
        first.code(words, name)
    assert "Code blind" not in lead.open(THEMES).text
    lead.submit({"theme": "1"}, button="Make items of them")
    made = "/studies/knee/review/?item=added-1"
    assert "sleeps well" in visitor.open(made).text
    visitor.open(THEMES)
    assert "0 of 15 coded" in visitor.submit(button="Code blind").text
    for path in ("theme?theme=1", "digest", "agreement", "codes.csv", "themes.csv"):
        assert visitor.open(f"{THEMES}/{path}").status == 403
    assert "sleeps well" not in visitor.open(made).text
    api = program(installation, token_for(installation, "other"))
    assert {point["themes"] for point in api.get(f"/api/v1{THEMES}/points").json["points"]} == {None}
    assert {theme["people"] for theme in api.get(f"/api/v1{THEMES}").json["themes"]} == {0}
    for words, name in zip(points, ["Sleep", "Sleep", "Cost", "Sleep"], strict=True):
        assert "Its themes so far" not in at(visitor, first, words).text
        visitor.submit(button=name)
    assert first.counts() == {"Sleep": 2, "Cost": 2}
    visitor.open(THEMES)
    # They agree on 3/4, and by chance on 1/2 × 3/4 + 1/2 × 1/4, so kappa is (3/4 − 1/2) / (1/2).
    figures = "3 of 4 points (75%). Cohen’s kappa is 0.50."
    page = visitor.submit(button="Finish and compare").text
    assert figures in page and "1 disagreement to settle" in page
    page = visitor.submit(button="Second coder: Sleep").text
    assert figures in page and "No disagreement is left" in page
    assert first.counts() == {"Sleep": 3, "Cost": 1}


def test_themes_become_items_that_keep_their_quotes_and_take_no_private_words(installation, lead):
    coding = Coding(installation).code_pain()
    coding.code("ignored it", ""), coding.code("Return to work", "")
    lead.open(THEMES)
    assert "Give that theme a name of your own" in lead.submit(button="Make items of all").text
    coding.code("ignored it")
    lead.open(THEMES)
    assert "draft has 5 new items" in lead.submit(button="Make items of all").text
    assert "already an item" in lead.submit({"theme": "1"}, button="Make items of them").text
    assert "holds its quotes" in lead.submit({"theme": "1"}, button="Delete").text
    page = installation.open(2).expert(1).page.text
    assert all(name in page for name in ("Sleep", "Cost", "Wording", "Rarity", "Return to work"))
    assert "It is too expensive to measure" in lead.open("/studies/knee/history?item=added-2").text
    page = lead.open(f"{THEMES}/theme?theme={coding.theme('Cost')}").text
    assert "It became the item “Cost”" in page and "It is too expensive to measure" in page


@pytest.mark.databases
def test_words_that_are_erased_or_withheld_do_not_reach_the_panel_as_a_drafted_item(installation, lead):
    coding, site, now = Coding(installation), installation.site, installation.now
    for words in ("I agree with", "is rare", "keeps people awake"):
        coding.code(words, "")
    lead.open(THEMES)
    lead.submit(button="Make items of all")
    lead.open("/studies/knee/next/round")
    lead.submit(button="Preview as an expert")
    lead.submit({"consent": "yes"})
    erase_person(site, installation.study, seat_of(installation, 3), now=now)
    assert "wording is vague" not in str(everything_stored(installation)) and verify(site)
    author = coding.space.point(coding.id("is rare")).text.expert
    redact(site, installation.round(1), pseudonym=author, item="pain", text="", by="Lead", now=now)

    assert installation.open(2).round(2).state == "scheduled"
    api = program(installation, token_for(installation, "lead"))
    erased, withheld = api.get("/api/v1/studies/knee/draft").json["problems"]
    assert "1 new item reads “[erased]”" in erased and withheld.startswith("“Rest pain is rare")
    edits = [{"do": "drop", "id": id, "reason": ""} for id in ("added-1", "added-2")]
    assert not api.post("/api/v1/studies/knee/draft/items", json={"edits": edits}).json["problems"]


def test_the_api_codes_and_releases_and_the_bundle_has_only_what_the_panel_may_read(installation, lead):
    api, address = program(installation, token_for(installation, "lead")), f"/api/v1{THEMES}"

    def post(path, status=200, **body):
        reply = api.post(f"{address}{path}", json=body)
        assert reply.status_code == status, reply.text
        return reply.json

    def points(**query):
        return {
            each["text"]: each for each in api.get(f"{address}/points", query_string=query).json["points"]
        }

    post("", names=["Sleep", "Cost", "Money"])
    mixed = points()["Patients lose sleep at night. It also costs too much to measure."]
    post("/splits", point=mixed["id"], lines=re.split(r"(?<=\.) ", mixed["comment"]))
    found = points(item="pain", only="uncoded")
    sleep, cost = found["Patients lose sleep at night."], found["It also costs too much to measure."]
    assert (sleep["suggestions"][0], cost["suggestions"][0]) == (1, 2)
    post("/codes", point=sleep["id"], themes=[1], key="a")
    post("/codes", point=sleep["id"], themes=[2], key="a")
    post("/codes", 409, point=sleep["id"], themes=[2])
    post("/codes", 409, point=cost["id"], themes=[9])
    post("/codes", point=cost["id"], themes=[3])
    post("/codes", point=found["My own surgeon ignored it completely in Zqprivate"]["id"], names=["Neglect"])
    post("/merge", themes=[2, 3])
    post("/undo", step=post("/delete", themes=[1])["key"])
    post("/rename", theme=2, name="Price")
    post("/quote", theme=2, point=cost["id"])
    post("/digest", round=1)
    listed = api.get(address).json
    assert {each["name"]: each["people"] for each in listed["themes"]} == {
        "Sleep": 1,
        "Price": 1,
        "Neglect": 1,
    }
    assert listed["is_released"] and "Neglect" in api.get(f"{address}/codes").text
    digest = api.get("/api/v1/studies/knee/rounds/1/summary").json["themes"]
    assert [(each["name"], each["quotes"]) for each in digest] == [
        ("Sleep", [sleep["text"]]),
        ("Price", [cost["text"]]),
    ]
    assert len(post("/items", themes=[1], wordings={"3": "What it costs"})["items"]) == 2
    shared = made_file(installation, "bundle.zip")["codes.csv"].decode()
    assert {row["theme_name"] for row in rows(shared)} == {"", "Sleep", "Price"} and "Zq" not in shared


def test_ideas_are_matched_across_nominal_groups_and_their_ranks_pooled(installation):
    lead = installation.coordinator()
    north = [{f"ranking-1.option{a}": "1", f"ranking-1.option{b}": "2"} for a, b in [(1, 3), (2, 3), (3, 2)]]
    south = [{"idea-1.rating": str(a), "idea-2.rating": str(b)} for a, b in [(9, 5), (9, 5), (4, 8), (7, 7)]]
    for title, ideas, method, ballots in [
        ("North", "Drug list\nTransport home\nPill chart", "ranking", north),
        ("South", "A list of drugs\nCarers", "rating", south),
    ]:
        room = MeetingDriver(installation, lead).start(title=title)
        phones = [room.guest(f"Guest {k}") for k in range(len(ballots))]
        room.do("go", stage="clarifying"), room.do("add", wording=ideas)
        room.do("vote-on-ideas", method=method, top="2")
        for phone, ballot in zip(phones, ballots, strict=True):
            vote(phone, ballot)
        room.do("close"), room.do("end")
    lead.open(f"/studies/{room.slug}/themes")
    lead.follow("Match ideas across")
    assert "You can add only" in lead.submit({"meeting": ["1", "2", "3"]}, button="Match").text
    lead.submit({"meeting": ["1", "2"]}, button="Match")
    lead.follow("Start matching")
    for button in ("Save", "No theme", "Drug list", "Drug list"):
        lead.submit(button=button)
    lead.open(f"/studies/{room.slug}/themes/themes.csv?round=0")
    found = {row["name"]: (row["place"], float(row["importance"])) for row in rows(lead.response.text)}
    # A voter's best rank for a theme counts, and two equal ratings share rank 1.5. There are seven voters.
    assert found == {
        "Drug list": ("1", pytest.approx((1 + 1 / 2 + 1 + 1 + 1 + 1 / 2 + 1 / 1.5) / 7)),
        "Carers": ("2", pytest.approx((1 / 2 + 1 / 2 + 1 + 1 / 1.5) / 7)),
        "Transport home": ("3", pytest.approx((1 + 1 / 2) / 7)),
    }
    assert "1 Drug list North: 0.83 · South: 0.79" in lead.open(f"/studies/{room.slug}/themes").text
