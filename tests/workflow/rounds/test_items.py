from datetime import timedelta

import pytest

import delphi
from delphi.workflow.answers.results.summaries import report_on
from delphi.workflow.record.pack_contents import pack_of
from delphi.workflow.record.verification import verify
from delphi.workflow.rounds.drafting.readiness import apply_now
from delphi.workflow.studies.studies import find_study
from tests.support.installation import address
from tests.support.meeting import MeetingDriver
from tests.support.studies import summary_link

pytestmark = pytest.mark.databases

TEXT = "How important is pain at night?"


def reword(installation, meaning):
    coordinator = installation.coordinator()
    coordinator.open("/studies/knee/items/1")
    return coordinator.submit({"text": TEXT, "meaning": meaning}, button="Save as version")


def panel_text(installation, round):
    link = summary_link(installation, round)
    return installation.visitor().open(link + "report.html").text


def test_correcting_a_live_item_deletes_no_answer(installation):
    installation.create().open(1).rate(7, 8)
    assert "version 2" in reword(installation, "same").text
    assert TEXT in installation.expert(0).page.text
    table = installation.rate(None, None, 9).close(1).export()
    assert sorted(zip(table.rating, table.item_version, strict=True)) == [("7", "2"), ("8", "2"), ("9", "2")]
    assert sorted(installation.sql("SELECT item_version FROM revision")) == [(1,), (1,), (2,)]
    assert verify(installation.site)


def test_a_new_meaning_in_an_open_round_asks_again_and_keeps_the_old_answers_apart(installation, mail_server):
    installation.create().open(1).rate(1, 2)
    reword(installation, "new")
    installation.go(timedelta(seconds=1))
    assert mail_server.about("a question has changed") == [address(0), address(1)]
    assert "pain.rating" not in installation.expert(0).page.questionnaire.values
    table = installation.rate(9, None, 8, 7).close(1).export()
    superseded = table[table.status == "not comparable"]
    assert sorted(superseded.rating) == ["1", "2"] and not superseded.expert.str.startswith("P-").any()
    assert (delphi.analyze(table).item("pain").n, delphi.analyze(table).item("pain").median) == (3, 8)
    assert "rated 7 to 9" in panel_text(installation, 1) and verify(installation.site)


def test_a_new_meaning_between_rounds_ends_the_comparison(installation):
    installation.create().open(1).rate(1, 2, 3).close(1)
    reword(installation, "new")
    installation.open(2).rate(7, 8, 9).close(2)
    assert "pain at rest" in panel_text(installation, 1) and TEXT not in panel_text(installation, 1)
    assert "earlier answers are not shown" in panel_text(
        installation, 2
    ) and "also answered the round before" not in panel_text(installation, 2)
    assert delphi.analyze(installation.export()).item("pain").change is None
    assert verify(installation.site)


@pytest.mark.parametrize(("item", "field"), [(1, "pain.reason"), (3, "other.answer")])
@pytest.mark.parametrize(("button", "shown"), [("Show this instead", True), ("Withhold it", False)])
def test_a_redaction_changes_what_the_panel_reads_and_keeps_the_original(
    installation, item, field, button, shown
):
    installation.create().open(1)
    for person in range(3):
        installation.answer(
            person, {"pain.rating": "7", field: "As head of ward nine" if person == 0 else f"Plain {person}"}
        )
    coordinator = installation.close(1).coordinator()
    assert "ward nine" in panel_text(installation, 1)
    page = coordinator.open(f"/studies/knee/rounds/1/items/{item}/reasons")
    page.forms = [form for form in page.forms if "ward nine" in form.values.get("text", "")]
    assert "ward nine" in coordinator.submit({"text": "As a nurse"}, button=button).text
    for text in (panel_text(installation, 1), installation.open(2).expert(1).page.text):
        assert "ward nine" not in text and "Plain 2" in text and ("As a nurse" in text) == shown
    assert "ward nine" in installation.export().to_csv() and verify(installation.site)
    installation.sql("UPDATE redaction SET text = 'Other words'")
    with pytest.raises(delphi.Refused, match=r"the redaction of audit entry \d+ was altered"):
        verify(installation.site)


def test_a_round_too_thin_for_the_rule_is_not_called_disagreement(installation):
    installation.create(groups="AAABBB", rule={"name": "comet", "groups": "each"}).open(1).rate(
        *[8] * 6
    ).close(1)
    text = panel_text(installation.open(2).rate(8, 8, None, 8).close(2), 2)
    assert "Too few answers When there last were enough answers, the outcome was “Consensus in”" in text
    assert "No consensus" not in text and "Depends on the method" not in text


def settled(installation, months=(3, 4, 5)):
    """Round 1 agrees on pain, and not on sleep."""
    items = [
        {"id": "pain", "kind": "rating", "text": "Pain at rest"},
        {"id": "sleep", "kind": "rating", "text": "Sleep"},
    ]
    rounds = [{"opens": f"2027-0{month}-01", "closes": f"2027-0{month}-10"} for month in months]
    return answer_round(installation.create(items=items, rounds=rounds, carry="undecided"), 1, pain="999")


def answer_round(installation, number, **ratings):
    installation.open(number)
    for person in range(3):
        installation.answer(
            person, {f"{id}.rating": each[person] for id, each in {"sleep": "159", **ratings}.items()}
        )
    return installation.close(number)


def reported(installation, round):
    """The wording and the verdict that a round's summary gives for pain."""
    with installation.site.db.read() as db:
        entry = report_on(installation.site, db, find_study(db, "knee"), round, "panel").entries[0]
    return entry.question.text, entry.result.verdict


def test_a_settled_item_with_a_new_meaning_is_asked_again(installation):
    assert "asked again in round 2" in reword(settled(installation), "new").text
    answer_round(installation, 2, pain="111")
    assert (reported(installation, 1), reported(installation, 2)) == (("Pain at rest", "in"), (TEXT, "out"))
    assert installation.round(3).items == ["sleep"]


def test_a_new_meaning_that_no_one_has_rated_yet_has_no_verdict(installation):
    reword(settled(installation).open(2), "new")
    answer_round(installation, 2)
    assert reported(installation, 2) == ("Pain at rest", "in") and TEXT not in panel_text(installation, 2)
    assert installation.open(3).round(3).items == ["pain", "sleep"]
    answer_round(installation, 3)  # everyone skips it
    assert reported(installation, 3) == ("Pain at rest", "in") and verify(installation.site)
    with installation.site.db.read() as db:
        assert (
            pack_of(installation.site, db, find_study(db, "knee")).report.entries[0].question.text
            == "Pain at rest"
        )


@pytest.mark.parametrize(("meaning", "shown"), [("same", True), ("new", False)])
def test_a_meeting_shows_earlier_ratings_only_of_the_present_meaning(installation, meaning, shown):
    reword(settled(installation), meaning)
    apply_now(installation.site, installation.study, by="Lead", now=installation.now)
    room = MeetingDriver(installation).start_in_study()
    phone = room.member(0)
    room.do("vote", item="pain")
    assert ("The panel in round 1" in phone.open(phone.page.url).text) == shown


def test_a_correction_leaves_a_settled_item_settled(installation):
    reword(settled(installation), "same")
    assert installation.round(2).items == ["sleep"] and reported(answer_round(installation, 2), 2) == (
        TEXT,
        "in",
    )


def test_a_meaning_cannot_change_when_no_round_is_left_to_rate_it(installation):
    assert "No round is left" in reword(settled(installation, months=(3, 4)).open(2), "new").text
    assert reported(answer_round(installation, 2), 2) == ("Pain at rest", "in")
