"""What a study's other features do with items that are judged on several criteria."""

import csv
import json
from datetime import timedelta
from io import BytesIO, StringIO

import pytest
from openpyxl import load_workbook

import delphi
from delphi.errors import Refused
from delphi.workflow.answers.realtime import refresh_due
from delphi.workflow.privacy.erasure import erase_person
from delphi.workflow.privacy.masked_words import masked_words
from delphi.workflow.record.recomputing import recompute
from delphi.workflow.record.verification import verify
from delphi.workflow.rounds.drafting.edits import add_item, drop
from delphi.workflow.rounds.items import revise_item
from tests.support.data import sample_items
from tests.support.data.criteria import CRITERIA, STUDY, rated
from tests.support.installation import NAMES, ROUNDS, quantiles
from tests.support.meeting import MeetingDriver, vote
from tests.support.record import dossier_text, forged, is_sound, made_file, pack_text
from tests.support.studies import seat_of, summary_link, team_report
from tests.support.team import program, token_for

pytestmark = pytest.mark.databases

NOTES = {"id": "notes", "kind": "text", "text": "How would you measure it?"}


def everyone_answers(installation, values, people=4, **words):
    """The first person also writes `words` about pain."""
    for person in range(people):
        installation.answer(person, values | (rated("pain", **words) if person == 0 else {}))
    return installation


def change(installation, use_case, *arguments, **settings):
    return use_case(
        installation.site, installation.study, *arguments, **settings, by="Lead", now=installation.now
    )


def panel_text(installation, round=1):
    return installation.visitor().open(summary_link(installation, round) + "report.html").text


def test_every_kind_can_be_a_criterion_and_gives_what_it_gives_as_an_item(installation):
    kinds = list(sample_items.EXAMPLES)
    questions = list(map(sample_items.item, kinds))
    installation.create(criteria=questions, items=[{"id": "a.b", "text": "Pain"}, *questions], page_size=100)
    typed = sample_items.typed(*kinds)
    for round in (1, 2):
        everyone_answers(installation.open(round), typed | {f"a.b.{k}": v for k, v in typed.items()}, 3)
        installation.close(round)
    ((frozen,),) = installation.sql(
        f"SELECT analysis FROM summary WHERE round_id = {installation.round(2).id}"
    )
    results = json.loads(frozen)["items"]
    assert [(r["item"], r["criterion"]) for r in results[: len(kinds)]] == [("a.b", kind) for kind in kinds]
    for cell, item in zip(results[: len(kinds)], results[len(kinds) :], strict=True):
        for key in ("kind", "n", "median", "consensus", "options", "change"):
            assert cell.get(key) == item.get(key)
    assert delphi.analyze(installation.export()).item("a.b", criterion="rating").median == 7
    assert "1. Pain 1a. Asked as rating?" in team_report(installation, 2)
    assert "Pain Asked as rating?" in panel_text(installation, 2)
    assert "1a. Pain" in dossier_text(installation) and "Pain" in pack_text(installation)
    assert is_sound(installation)


def test_a_cells_judgment_is_covered_by_the_fingerprint(installation):
    everyone_answers(installation.create(**STUDY).open(1), rated("pain", 9, 2)).close(1)
    files = made_file(installation, "bundle.zip")
    altered = forged(files, "rounds/1/answers.json", lambda text: text.replace(b":2}", b":3}", 1))
    assert not recompute(altered).rounds[0].is_as_recorded
    installation.sql("""UPDATE study SET protocol = '{}'""")
    with pytest.raises(Refused, match="altered"):
        verify(installation.site)


def test_a_round_that_names_its_criteria_shows_the_reasons_of_the_round_before(installation):
    rounds = [round | {"criteria": [each["id"]]} for round, each in zip(ROUNDS, CRITERIA, strict=True)]
    everyone_answers(
        installation.create(**STUDY, rounds=rounds).open(1), rated("pain", 9), reason="It wakes me"
    )
    added = change(installation.close(1), add_item, text="Walking")
    assert installation.open(2).round(2).items[-2:] == ["other", f"{added.id}.feasibility"]
    page = installation.expert(1).page
    assert "It wakes me" in page.text and "pain.importance.rating" not in page.questionnaire.names
    everyone_answers(
        installation, rated("pain", None, 4) | rated(added.id, None, 2), reason="One question"
    ).close(2)
    assert "It wakes me" in panel_text(installation, 2) and "One question" in panel_text(installation, 2)
    assert is_sound(installation)


def test_dropping_an_item_drops_all_its_cells(installation):
    everyone_answers(installation.create(**STUDY).open(1), rated("pain", 5, 3) | rated("cost", 9)).close(1)
    change(installation, drop, "pain", reason="Covered by sleep")
    assert not [id for id in installation.open(2).round(2).items if id.startswith("pain")]
    everyone_answers(installation, rated("cost", 9)).close(2)
    api = program(installation, token_for(installation.coordinator() and installation, "lead"))
    assert api.get("/api/v1/studies/knee/rounds/2/summary").json["dropped"] == ["pain"]
    assert "Covered by sleep" in pack_text(installation) and is_sound(installation)


def test_a_new_meaning_asks_all_an_items_cells_again(installation):
    installation.create(**STUDY).open(1).answer(0, rated("pain", 1, 1, reason="Old") | rated("cost", 2))
    change(installation, revise_item, "pain", text="Pain at night", help="", new_meaning=True)
    page = installation.expert(0).page
    assert "meaning of this question has changed" in page.text
    given = {
        name: text for name, text in page.questionnaire.values.items() if name.endswith(("rating", "reason"))
    }
    assert {name: text for name, text in given.items() if text} == rated("cost", 2)
    table = everyone_answers(installation, rated("pain", 9, 5)).close(1).export()
    old = table[table.status == "not comparable"]
    assert sorted(zip(old["item"], old.criterion, old.rating, strict=True)) == [
        ("pain", "feasibility", "1"),
        ("pain", "importance", "1"),
    ]
    assert "Pain at night" in panel_text(installation) and is_sound(installation)


def test_a_new_meaning_brings_a_decided_item_back_on_all_its_criteria(installation):
    everyone_answers(installation.create(**STUDY, carry="undecided").open(1), rated("pain", 9, 5)).close(1)
    assert "pain.importance" not in installation.round(2).items
    change(installation, revise_item, "pain", text="Pain at night", help="", new_meaning=True)
    assert installation.open(2).round(2).items[:2] == ["pain.importance", "pain.feasibility"]


def test_masking_and_erasure_reach_the_items_reason_and_a_written_criterion(installation):
    installation.create(**STUDY | {"criteria": [NOTES, *CRITERIA]}).open(1)
    words = {"reason": f"Ask {NAMES[1]}", "notes.answer": f"A diary, says {NAMES[1]}"}
    everyone_answers(installation, rated("pain", 9, 5) | {"pain.notes.answer": "A scale"}, **words).close(1)
    assert "A diary, says [name]" in panel_text(installation) and "Zqb" not in panel_text(installation)
    with installation.site.db.read() as db:
        assert {word.times for word in masked_words(installation.site, db, installation.study)} == {2}
    erase_person(installation.site, installation.study, seat_of(installation, 0), now=installation.now)
    table = installation.export()
    assert not any(table.reason) and list(table[table.criterion == "notes"].answer) == ["A scale"] * 3
    assert table[table.criterion == "notes"].expert.str.startswith("unlinked").all()
    assert len(table[table.criterion == "importance"]) == 4 and is_sound(installation)


@pytest.mark.parametrize("importance", [9, None])
def test_an_items_reason_can_be_withheld_from_the_panel(installation, importance):
    installation.create(**STUDY).open(1)
    everyone_answers(installation, rated("pain", importance, 5), reason="On my ward").close(1)
    assert panel_text(installation).count("On my ward") == 1
    coordinator = installation.coordinator()
    coordinator.open("/studies/knee/items")
    assert "On my ward" in coordinator.follow("Redact reasons").text
    coordinator.open("/studies/knee/rounds/1/items/2")  # the item's second criterion
    assert "On my ward" in coordinator.follow("Redact reasons").text
    assert "Withheld from the panel" in coordinator.submit(button="Withhold").text
    assert "On my ward" not in panel_text(installation)
    assert not any(b"On my ward" in content for content in made_file(installation, "bundle.zip").values())


def test_a_written_criterions_answer_is_redacted_on_its_items_page(installation):
    installation.create(**STUDY | {"criteria": [*CRITERIA, NOTES]}).open(1)
    given = rated("pain", 9, 5) | {"pain.notes.answer": "On my ward"}
    coordinator = everyone_answers(installation, given, 3).close(1).coordinator()
    coordinator.open("/studies/knee/items")
    coordinator.follow("Redact reasons")
    coordinator.submit({"text": "In hospital"}, button="Show this instead")
    text = panel_text(installation)
    assert (text.count("On my ward"), text.count("In hospital")) == (2, 1)


def test_real_time_feedback_is_earned_cell_by_cell(installation):
    installation.create(("",) * 6, **STUDY, real_time=True).open(1)
    everyone_answers(installation, rated("pain", 9, 2), 5, reason="It wakes me").answer(5, rated("pain", 7))
    installation.now += timedelta(minutes=1)
    refresh_due(installation.site, installation.now)
    both, one = (installation.expert(person).page.text for person in (1, 5))
    assert "median 9" in both and "median 2" in both and both.count("It wakes me") == 1
    assert "median 9" in one and "median 2" not in one


def test_a_meeting_votes_on_cells_and_agrees_on_a_quantity(installation):
    share = {"id": "share", "kind": "quantiles", "text": "How many have it?", "min": 0, "max": 100}
    installation.create(**STUDY | {"criteria": [*CRITERIA, share]}).open(1)
    everyone_answers(installation, rated("pain", 5, 3) | quantiles(5, 20, 40, "pain.share")).close(1)
    room = MeetingDriver(installation).start_in_study()
    phones = [room.member(person) for person in range(3)]
    room.do("vote", item=["pain.importance", "pain.feasibility"])
    for phone in phones:
        assert vote(phone, rated("pain", 9, 5, reason="Persuaded")).status == 200
    room.do("close")
    assert "Persuaded" in room.projector().text
    room.do("agree", item="pain.share")
    room.do(
        "agreed", item="pain.share", p5="10", p50="22", p95="35", explanation="A trial", dissent="Too low"
    )
    room.do("end")
    table = installation.export()
    voted, agreed = table[table["round"] == "2"], table[table.expert == "consensus"]
    assert sorted(voted.rating) == ["5"] * 3 + ["9"] * 3 and list(voted.reason).count("Persuaded") == 3
    assert set(zip(agreed["item"], agreed.criterion, agreed.dissent, strict=True)) == {
        ("pain", "share", "Too low")
    }
    assert delphi.analyze(table).item("pain", criterion="share").consensus.p50 == 22
    assert "A trial" in dossier_text(installation) and is_sound(installation)


def test_a_paper_form_has_the_same_fields(installation):
    coordinator = installation.create(**STUDY, privacy="confidential").open(1).coordinator()
    coordinator.open("/studies/knee/panel/add")
    coordinator.submit({"name": "On Paper"}, button="Add this person")
    coordinator.follow("Key in a paper form")
    coordinator.submit(rated("pain", 2, 3, reason="By post") | {"signed": "yes"}, button="Save the paper")
    table = everyone_answers(installation, rated("pain", 9, 5)).close(1).export().query("status == 'proxy'")
    assert table[["criterion", "rating", "reason"]].to_numpy().tolist() == [
        ["importance", "2", "By post"],
        ["feasibility", "3", ""],
    ]


def test_an_expert_gets_their_own_answers_in_their_language(installation):
    french = {"criteria": {"importance": {"label": "Poids"}}, "items": {"pain": {"text": "Douleur"}}}
    installation.create(**STUDY, translations={"fr": french}).open(1).answer(
        0, rated("pain", 9, reason="Mine")
    )
    client = installation.visitor().client
    client.post(f"{installation.link(0)}/language", data={"language": "fr"})
    _, row = csv.reader(StringIO(client.get(f"{installation.link(0)}/answers.csv").text))
    assert (row[3], row[4], row[6]) == ("Douleur — Poids", "9", "Mine")


def test_questions_and_posts_are_about_the_item(installation):
    installation.create(**STUDY, discussion=True).open(1)
    expert, coordinator = installation.expert(0), installation.coordinator()
    expert.follow("Ask what this means")
    expert.submit({"text": "Sitting or lying?"}, button="Send")
    assert "Pain at rest" in coordinator.open("/studies/knee/inbox/questions").text
    coordinator.submit({"text": "Either."}, button="Send to everyone")
    assert installation.expert(1).page.text.count("Either.") == 1
    everyone_answers(installation, rated("pain", 9, 5)).close(1)
    expert.open(installation.link(0))
    assert expert.follow("Pain at rest").text.count("The panel in round 1") == 2
    expert.submit({"text": "Nights matter more."}, button="Send the post")
    ((key,),) = installation.sql("SELECT key FROM message WHERE kind = 'post'")
    coordinator.open("/studies/knee/inbox/posts")
    coordinator.submit({f"tick.{key}": "yes"}, button="Approve")
    assert installation.open(2).expert(1).page.text.count("Nights matter more.") == 1


def test_the_api_and_the_packs_data_name_the_criterion(installation):
    installation.coordinator()
    everyone_answers(installation.create(**STUDY).open(1), rated("pain", 9, 2), reason="It wakes me").close(1)
    api = program(installation, token_for(installation, "lead"))
    summary = api.get("/api/v1/studies/knee/rounds/1/summary").json
    medians = {("pain", "importance"): 9, ("pain", "feasibility"): 2}
    assert {(r["item"], r["criterion"]): r["median"] for r in summary["items"]} == medians
    assert [(r["item"], r["texts"]) for r in summary["reasons"]] == [("pain", ["It wakes me"])]
    rows = api.get("/api/v1/studies/knee/judgments").json["judgments"]
    assert {(row["item"], row["criterion"]): row["rating"] for row in rows} == medians
    protocol = api.get("/api/v1/studies/knee").json["protocol"] | {"slug": "hip", "rounds": ROUNDS[1:]}
    again = api.post("/api/v1/studies", json={"protocol": protocol, "panel": [{"email": "a@example.org"}]})
    assert again.json["protocol"]["criteria"] == protocol["criteria"]
    (book,) = (data for name, data in made_file(installation, "pack.zip").items() if name.endswith(".xlsx"))
    results = load_workbook(BytesIO(book))["results"].iter_rows(values_only=True)
    assert {row[:2]: row[-1] for row in results if row[-2] == "median"} == medians
