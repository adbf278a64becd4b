from datetime import timedelta
from threading import Thread

import pytest

from tests.support.installation import quantiles

pytestmark = pytest.mark.databases

RATINGS = [{"id": f"q{k}", "kind": "rating", "text": f"Item {k}"} for k in range(60)]


def autosave(installation, person, fields, *, tab="tab", sequence=1, round=1):
    data = {"tab": tab, "sequence": sequence, **fields}
    return installation.app.test_client().post(f"{installation.link(person)}/{round}/save", data=data)


def shown(installation, person):
    return installation.expert(person).page.questionnaire.values


def test_the_steps_and_fields_are_those_of_the_contract(installation):
    visitor = installation.create().open(1).visitor()
    assert visitor.open(installation.link(0)).questionnaire.names == {"consent", "consent.version"}
    form = visitor.submit({"consent": "on"}).questionnaire
    assert form.names >= {"pain.rating", "pain.reason", "revision.reason", *quantiles(0, 0, 0)}
    assert "pain.rating" not in form.values and form.values["revision.p50"] == ""
    assert visitor.submit({"pain.rating": "8"}).url.endswith("/review")
    assert visitor.submit().questionnaire is None


def test_opening_a_link_changes_nothing(installation):
    installation.create().open(1)
    before = installation.sql("SELECT * FROM participant"), installation.sql("SELECT * FROM trail")
    for path in ("", "/1/1", "/1/review", "/1/done", "/mail"):
        assert installation.visitor().open(installation.link(0) + path).status == 200
    assert (installation.sql("SELECT * FROM participant"), installation.sql("SELECT * FROM trail")) == before


def test_nothing_is_saved_without_consent(installation):
    visitor = installation.create().open(1).visitor()
    visitor.open(installation.link(0))
    assert visitor.submit().status == 422
    autosave(installation, 0, {"pain.rating": "8"})
    assert installation.sql("SELECT * FROM revision") == []


@pytest.mark.parametrize("mangle", [lambda t: t[:-1], lambda t: "2" + t, lambda t: "é", lambda t: "9" * 30])
def test_a_wrong_link_leads_nowhere(installation, mangle):
    token = installation.create().open(1).link(0).rpartition("/")[2]
    assert installation.visitor().open(f"/e/{mangle(token)}").status == 404


def test_answers_come_back_on_another_device_and_every_button_keeps_them(installation):
    expert = installation.create(items=RATINGS).open(1).expert(0)
    assert sum(name.endswith(".rating") for name in expert.page.questionnaire.names) == 25
    expert.submit({f"q{k}.rating": "3" for k in range(25)})
    expert.submit({"q25.rating": "unable", "q26.reason": "Only\r\nwords"}, button="Back")
    other = installation.expert(0)
    assert other.page.questionnaire.values["q0.rating"] == "3"
    values = other.follow("Go on where you left off").questionnaire.values
    assert (values["q25.rating"], values["q26.reason"]) == ("unable", "Only\nwords")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ((30, 10, 50), "is above your middle estimate"),
        ((1, 10, 101), "Enter 100 or less"),
        ((1, "ten", 50), "“ten” is not a number"),
        ((1, "nan", 50), "“nan” is not a number"),
        ((1, "", 50), "Fill this in too"),
    ],
)
def test_a_wrong_entry_gets_a_message_and_loses_nothing(installation, entry, message):
    typed = {"pain.rating": "8", "pain.reason": "<b>Mine</b>", "other.answer": "Sleep", **quantiles(*entry)}
    page = installation.create().open(1).expert(0).submit(typed)
    assert page.status == 422 and message in page.text
    assert typed.items() <= page.questionnaire.values.items()
    assert typed.items() <= shown(installation, 0).items()


def test_a_wrong_entry_leaves_the_last_complete_answer_standing(installation):
    installation.create().open(1).rate(7, 8, 9).answer(0, quantiles("1,5", 5, 20))
    installation.expert(0).submit(quantiles(50, 5, 20))
    assert list(installation.close(1).export().query("item == 'revision'").value) == ["1.5", "5", "20"]


def test_an_overlong_reason_is_refused_and_stays_on_the_page(installation):
    page = installation.create().open(1).expert(0).submit({"pain.rating": "8", "pain.reason": "x" * 10_001})
    assert "Shorten this to 10,000" in page.text and len(page.questionnaire.values["pain.reason"]) == 10_001
    assert shown(installation, 0)["pain.rating"] == "8"


def test_a_request_past_the_size_limit_is_refused(installation):
    assert installation.create().open(1).expert(0).submit({"pain.reason": "x" * 11_000_000}).status == 413


def test_a_page_left_open_for_days_still_saves(installation):
    expert = installation.create().open(1).expert(0)
    installation.go(timedelta(days=3))
    expert.submit({"pain.rating": "4"})
    assert shown(installation, 0)["pain.rating"] == "4"


def test_a_stale_page_does_not_undo_a_newer_answer(installation):
    installation.create().open(1).rate(5)
    stale = installation.expert(0)
    installation.answer(0, {"pain.rating": "9", **quantiles(1, 2, 3)})
    assert stale.submit({"pain.reason": "Added later"}).status == 200
    values = shown(installation, 0)
    assert (values["pain.rating"], values["pain.reason"], values["revision.p50"]) == ("9", "Added later", "2")


@pytest.mark.parametrize(("choice", "counts"), [({}, "2"), ({"pain.yield": "yes"}, "9")])
def test_a_true_conflict_keeps_both_and_asks(installation, choice, counts):
    stale = installation.create().open(1).expert(0)
    installation.rate(9)
    assert "On another page or device you saved: 9" in stale.submit({"pain.rating": "2"}).text
    assert shown(installation, 0)["pain.rating"] == "9"
    assert installation.sql("SELECT fields FROM revision ORDER BY number") == [
        ('{"rating":"9"}',),
        ('{"rating":"2"}',),
    ]
    stale.submit(choice)
    assert shown(installation, 0)["pain.rating"] == counts


def test_a_late_retry_does_not_replace_a_newer_autosave(installation):
    installation.create().open(1).expert(0)
    reply = autosave(installation, 0, {"pain.rev": "0.0", "pain.rating": "7"}, sequence=1)
    # Its reply was lost, so the page still holds revision 0.
    assert (
        autosave(installation, 0, {"pain.rev": "0.0", "pain.rating": "8"}, sequence=2).json["pain"][
            "conflict"
        ]
        is None
    )
    autosave(installation, 0, {"pain.rev": "0.0", "pain.rating": "7"}, sequence=1)
    assert reply.status_code == 200 and shown(installation, 0)["pain.rating"] == "8"


def test_saves_at_the_same_moment_are_all_kept(installation):
    installation.create(items=RATINGS[:20]).open(1)

    def work(person):
        installation.expert(person)
        for k in range(20):
            autosave(installation, person, {f"q{k}.rating": str(person + 1)}, sequence=k + 1)

    experts = [Thread(target=work, args=(person,)) for person in range(4)]
    for expert in experts:
        expert.start()
    for expert in experts:
        expert.join()
    assert installation.close(1).export().rating.value_counts().to_dict() == dict.fromkeys("1234", 20)


def test_a_save_after_the_deadline_is_refused_even_before_the_engine_notices(installation):
    expert = installation.create().open(1).expert(0)
    installation.now = installation.round(1).closes
    page = expert.submit({"pain.rating": "8", "pain.reason": "Just too late"})
    assert page.status == 409 and "Just too late" in page.text
    assert autosave(installation, 0, {"pain.rating": "8"}).status_code == 409
    assert installation.sql("SELECT * FROM revision") == []


def test_a_page_of_round_one_cannot_answer_round_two(installation):
    stale = installation.create().open(1).rate(7, 8, 9).expert(0)
    installation.close(1).open(2)
    assert stale.submit({"pain.rating": "1"}).status == 409
    assert installation.sql("SELECT * FROM revision WHERE round_id = 2") == []


@pytest.fixture
def second_round(installation):
    installation.create().open(1)
    for person, reason in enumerate(["It wakes me", "As Zqalast says, it is common", "Rare", "A secret"]):
        private = {"pain.private": "yes"} if person == 3 else {}
        rating = {"pain.rating": str(9 - 2 * person), "pain.reason": reason, **private}
        installation.answer(person, rating | quantiles(2, 8 + person, 30))
    return installation.close(1).open(2)


def test_the_next_round_shows_the_panel_ones_own_answer_and_others_reasons(second_round):
    page = second_round.expert(0).page
    assert "1 rated 3, 1 rated 5, 1 rated 7, 1 rated 9" in page.text and "<svg" in page.html
    assert "Your answer in round 1: 9" in page.text and "8 (2 to 30)" in page.text
    assert "As [name] says, it is common" in page.text and "Rare" in page.text
    assert "A secret" not in page.html and page.text.count("It wakes me") == 1
    assert "pain.rating" not in page.questionnaire.values


def test_moving_asks_for_a_reason_and_both_judgments_are_kept(second_round):
    expert = second_round.expert(0)
    review = expert.submit({"pain.rating": "4", "revision.keep": "yes"})
    assert "From 9 to 4" in review.text and "revision.reason" not in review.questionnaire.names
    expert.submit({"pain.reason": "The others are right"})
    table = second_round.rate(None, 7, 5).close(2).export()
    (pseudonym,) = table[table.reason == "It wakes me"].expert
    theirs = table[table.expert == pseudonym]
    assert theirs[theirs.item == "pain"][["round", "rating", "reason"]].to_numpy().tolist() == [
        ["1", "9", "It wakes me"],
        ["2", "4", "The others are right"],
    ]
    # Only the one who asked to keep their estimate has one in round 2.
    assert list(table.query("round == '2' and item == 'revision'").value) == ["2", "8", "30"]


def test_a_reason_without_a_judgment_is_exported_and_not_counted(installation):
    installation.create().open(1).rate(7, 8, 9).answer(3, {"pain.reason": "Unclear wording"})
    assert "Unclear wording" in list(installation.close(1).export().reason)
    assert "3 of 4 answered" in installation.coordinator().open("/studies/knee/rounds/1/").text
