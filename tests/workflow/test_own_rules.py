"""Studies that run under a protocol's own rules: by round, by criterion and across criteria."""

from io import BytesIO

import pytest
from openpyxl import load_workbook

from delphi.errors import Refused
from delphi.files.study import read_uploaded_study, study_text
from delphi.protocol.study import Protocol
from delphi.protocol.validation import checked
from tests.support.data.criteria import FEASIBILITY, IMPORTANCE, rated
from tests.support.installation import ITEMS, ROUNDS
from tests.support.meeting import MeetingDriver, vote
from tests.support.record import dossier_text, is_sound, made_file, pack_text
from tests.support.studies import summary_link, team_report
from tests.support.team import program, token_for

pytestmark = pytest.mark.databases

CORE = {"in": "share(7-9) >= 70", "in_label": "Core", "none_label": "Still open"}
HALF_AT_FIRST = [ROUNDS[0] | {"rule": {"threshold": 50, "in_label": "Kept"}}, ROUNDS[1]]
TWO_CRITERIA = {
    "criteria": [IMPORTANCE | {"rule": CORE}, FEASIBILITY | {"rule": "median >= 4"}],
    "items": [{"id": name, "text": name.title()} for name in ("pain", "sleep", "cost")],
    "item_rule": {
        "outcomes": [
            {"label": "Recommended", "when": "each criterion (verdict = in)", "verdict": "in"},
            {"label": "Rejected", "when": "criterion importance (median <= 3)", "verdict": "out"},
        ]
    },
}


def panel_text(installation, round):
    return installation.visitor().open(summary_link(installation, round) + "report.html").text


def test_each_round_keeps_its_own_rule_although_a_meeting_renumbers_them(installation):
    rounds = [HALF_AT_FIRST[0], ROUNDS[1] | {"rule": {"in": "share(7-9) > 50", "in_label": "Final"}}]
    installation.create(groups=[""] * 5, items=ITEMS[:1], rounds=rounds, rule=CORE)
    installation.open(1).rate(8, 8, 8, 5, 5).close(1)
    room = MeetingDriver(installation).start_in_study()
    phones = [room.member(person) for person in range(5)]
    room.do("vote", item=["pain"])
    for phone, rating in zip(phones, "88855", strict=True):
        vote(phone, {"pain.rating": rating})
    room.do("close")
    assert "Still open" in room.projector().text
    room.do("end")
    installation.open(3).rate(8, 8, 8, 5, 5).close(3)
    assert "1 Kept" in panel_text(installation, 1)
    last = team_report(installation, 3)
    assert "1 Final" in last
    for number, words in enumerate(
        ["“Kept” when at least 50%", "“Core” when at least 70%", "“Final” when over 50%"], 1
    ):
        assert f"Ratings from 1 to 9 in round {number}. An item is {words}" in last
    assert is_sound(installation)


@pytest.mark.parametrize(
    ("first", "rounds_run"), [(HALF_AT_FIRST[0], 1), (ROUNDS[0], 2), (ROUNDS[0] | {"rule": "none"}, 2)]
)
def test_carrying_and_stopping_follow_the_rounds_rule(installation, first, rounds_run):
    installation.create(
        groups=[""] * 5, items=ITEMS[:1], rounds=[first, ROUNDS[1]], rule=CORE, carry="undecided"
    )
    installation.open(1).rate(8, 8, 8, 5, 5).close(1).go(installation.round(1).closes)
    states = [state for (state,) in installation.sql("select state from round order by number")]
    assert ("scheduled" in states or "open" in states) == (rounds_run == 2)


def test_an_item_is_decided_across_its_criteria_and_every_file_says_the_protocols_word(installation):
    installation.create(**TWO_CRITERIA, carry="undecided").open(1)
    for person in range(4):
        installation.answer(person, rated("pain", 8, 5) | rated("sleep", 8, 2) | rated("cost", 2, 3))
    installation.close(1)
    assert installation.round(2).items == ["sleep.importance", "sleep.feasibility"]
    assert "Pain Recommended" in panel_text(installation, 1)
    summary = team_report(installation, 1)
    assert "Recommended 1. Pain Rejected 3. Cost No consensus: item 2." in summary
    assert "Across criteria. An item is “Recommended” when it is in on each criterion." in summary
    pack = pack_text(installation)
    assert "1 Recommended" in pack and "Core" in pack
    assert "Recommended: item 1. Rejected: item 3." in dossier_text(installation)
    book = made_file(installation, "pack.zip")["data/results.xlsx"]
    rows = set(load_workbook(BytesIO(book))["results"].values)
    assert {(row[0], row[1], row[-1]) for row in rows if row[-2] == "outcome"} >= {
        ("pain", None, "Recommended"),
        ("pain", "importance", "Core"),
    }
    installation.coordinator()
    reply = (
        program(installation, token_for(installation, "lead"))
        .get("/api/v1/studies/knee/rounds/1/summary")
        .json
    )
    assert reply["round"]["item_outcomes"][0] == {
        "item": "pain",
        "verdict": "in",
        "outcome": "Recommended",
        "replication": 1,  # Everyone gave the same ratings, so every resampled panel does too.
    }
    assert reply["items"][0]["outcome"] == "Core"
    assert is_sound(installation)


def test_a_criterion_without_a_rule_does_not_keep_an_item_undecided(installation):
    criteria = [IMPORTANCE, FEASIBILITY | {"rule": "none"}]
    installation.create(criteria=criteria, items=TWO_CRITERIA["items"][:2], carry="undecided").open(1)
    for person in range(4):
        installation.answer(person, rated("pain", 8, 3) | rated("sleep", 5, 3))
    assert installation.close(1).round(2).items == ["sleep.importance", "sleep.feasibility"]


def test_experts_read_the_outcome_in_their_language(installation):
    spanish = {"es": {"outcomes": {"Core": "Esencial"}}}
    installation.create(items=ITEMS[:1], rule=CORE, translations=spanish, feedback={"outcome": True})
    installation.open(1).rate(8, 8, 8, 8).close(1).open(2)
    expert = installation.expert(0)
    assert "Core" in expert.page.text
    assert "Esencial" in expert.submit(button="Español").text


def test_the_outcome_is_fed_back_with_the_share_that_decided_it(installation):
    rule = {"in": "share(8-9) >= 75", "none_label": "Still open"}
    installation.create(items=ITEMS[:1], rule=rule, feedback={"outcome": True})
    installation.open(1).rate(7, 7, 8, 9).close(1).open(2)
    assert "50% rated 8 to 9. Still open." in installation.expert(0).page.text
    pack = pack_text(installation.rate(7, 7, 8, 9).close(2))
    assert "the figures were the distribution, the median and the outcome" in pack


def protocol(**settings):
    return checked(Protocol, {"slug": "a", "title": "A", "rounds": ROUNDS, **TWO_CRITERIA, **settings})


def test_every_rule_survives_the_study_file():
    # 70 is the default of the setting, but not of the preset "share".
    own = {
        "rule": {"name": "share", "threshold": 70},
        "criterion_rules": {"importance": "rand"},
        "item_rule": "none",
    }
    study = protocol(rounds=[ROUNDS[0] | own, ROUNDS[1]])
    assert read_uploaded_study(study_text(study).encode()) == study


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (
            {"rounds": [ROUNDS[0] | {"criterion_rules": {"feasibility": CORE}}]},
            "round 1: criterion “feasibility”: “share",
        ),
        (
            {"rounds": [ROUNDS[0] | {"criterion_rules": {"cost": "rand"}}]},
            "the criterion “cost”, which the study does not",
        ),
        (
            {"rounds": [ROUNDS[0] | {"rule": "medain > 3"}]},
            "round 1, “rule”: in “medain > 3”, at character 1",
        ),
        ({"rule": "each criterion (median > 3)"}, "Write it as “item_rule”"),
        ({"item_rule": "comet"}, "“item_rule” needs conditions"),
        ({"translations": {"es": {"outcomes": {"Cor": "Esencial"}}}}, "no rule has the outcome “Cor”"),
    ],
)
def test_a_rule_in_the_wrong_place_is_refused(settings, cause):
    with pytest.raises(Refused) as refusal:
        protocol(**settings)
    assert cause in str(refusal.value)


@pytest.mark.parametrize(("size", "is_shown"), [(3, False), (5, True)])
def test_the_panel_gets_no_outcome_across_criteria_from_a_small_groups_answers(installation, size, is_shown):
    items = [{"id": "pain", "text": "Pain"}, {"id": "cost", "text": "Cost", "groups": ["Payers"]}]
    installation.create(groups=("Payers",) * size + ("Nurses",) * 5, **TWO_CRITERIA | {"items": items})
    installation.open(1)
    for person in range(size + 5):
        installation.answer(person, rated("pain", 8, 5) | (rated("cost", 2, 2) if person < size else {}))
    panel = installation.visitor().open(summary_link(installation.close(1), 1)).text
    assert ("Cost Rejected" in panel) is is_shown
    assert ("Rejected" in pack_text(installation).partition("Results")[2]) is is_shown
    (coordinator := installation.coordinator()).open("/studies/knee/")
    assert "2. Cost Rejected" in coordinator.follow("Report on round 1").text


def test_the_methods_name_the_criteria_and_say_which_have_no_rule(installation):
    chance = {"id": "chance", "kind": "event", "text": "Chance", "rule": "iqr <= 25"}
    installation.create(criteria=[IMPORTANCE, chance], items=TWO_CRITERIA["items"][:1], rule="none").open(1)
    for person in range(4):
        installation.answer(person, rated("pain", 8) | {"pain.chance.value": "40"})
    methods = pack_text(installation.close(1))
    assert "1 to 9 on “Importance”. No consensus rule applies to these answers" in methods
    assert "on “Chance”. An item is in when" in methods and "There is no consensus rule" not in methods
