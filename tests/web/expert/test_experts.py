import csv
import re
from datetime import timedelta
from io import StringIO

import pytest

from delphi.workflow.rounds.items import revise_item
from tests.support.forms import without_tokens
from tests.support.installation import ITEMS, NAMES, address, quantiles
from tests.support.mail_server import link_in, text_of

ABOUT = [
    {"id": "role", "text": "What is your role?", "options": ["Nurse", "Surgeon"]},
    {"id": "country", "text": "Where do you work?"},
]
SOON = timedelta(seconds=5)


def inbox(coordinator, tray=""):
    return coordinator.open(f"/studies/knee/inbox{tray}")


def ticks(page, *words):
    """The boxes of the messages that hold any of these words."""
    found = re.findall(r'name="(tick\.\w+)"[^>]*>(.*?)</label>', page.html)
    return {name: "yes" for name, label in found if any(word in label for word in words)}


def test_questions_about_oneself_follow_consent_once_and_are_counted(installation):
    installation.create(about=ABOUT, privacy="confidential").open(1)
    first = installation.expert(0)
    refused = first.submit({"about.role": "Nurse", "about.country": "x" * 501})
    assert refused.status == 422 and refused.questionnaire.values["about.role"] == "Nurse"
    assert "pain.rating" in first.submit({"about.country": "=Wales"}).questionnaire.names
    assert "pain.rating" in installation.expert(0).page.questionnaire.names
    assert installation.expert(1).submit({"about.role": "Pilot"}).status == 422
    installation.expert(1).submit({"about.role": "Nurse", "about.country": "=wales"})
    assert "pain.rating" in installation.expert(2).submit().questionnaire.names

    coordinator = installation.coordinator()
    text = inbox(coordinator, "/about").text
    assert "Nurse267% Surgeon00% No answer133%" in text and "=Wales267%" in text
    assert f"{NAMES[0]} What is your role? Nurse" in text
    coordinator.follow("Download")
    assert f"{NAMES[0]},,Nurse,'=Wales" in coordinator.response.text
    assert "Nurse" not in installation.rate(1, 2, 3).close(1).export().to_csv()


@pytest.mark.parametrize("shuffle", [True, False])
def test_each_expert_keeps_their_own_order_of_domains(installation, shuffle):
    items = [
        {"id": f"{d}{k}", "kind": "rating", "text": f"Item {d}{k}", "domain": d}
        for d in "abcdefgh"
        for k in (1, 2)
    ]
    spanish = {"es": {"domains": {"a": "z"}}}
    installation.create(items=items, shuffle_domains=shuffle, page_size=8, translations=spanish).open(1)

    def order(person):
        visitor = installation.expert(person)
        pages = visitor.page.html + visitor.submit().html
        met = re.findall(r"(\d+)\. Item (\w+)", pages)
        assert met == re.findall(r"(\d+)\. Item (\w+)", visitor.submit().html)  # the review
        return tuple(item for _, item in met)

    orders = [order(person) for person in range(4)]
    assert (len(set(orders)) > 1) == shuffle
    assert all(sorted(each) == [item["id"] for item in items] for each in orders)
    installation.expert(0).submit(button="Español")
    assert order(0) == orders[0]


def test_the_language_is_chosen_before_consent_and_kept(installation):
    installation.create(translations={"fr": {"title": "Genou"}}).open(1)
    visitor = installation.visitor()
    visitor.open(installation.link(0))
    assert (
        "Genou" in (page := visitor.submit(button="Français")).text and "consent" in page.questionnaire.names
    )
    assert "Genou" in installation.expert(0).page.text and "Genou" not in installation.expert(1).page.text
    assert visitor.client.post(f"{installation.link(0)}/language", data={"language": "de"}).status_code == 409
    away = visitor.client.post(
        f"{installation.link(0)}/language", data={"language": "en", "back": "/../../x"}
    )
    assert installation.link(0).endswith(away.location)


def test_the_answer_to_a_question_goes_to_everyone_and_the_asker_stays_unnamed(installation, mail_server):
    coordinator = installation.create().coordinator()
    installation.open(1)
    for person, item in enumerate(("pain", "pain", "revision")):
        asker = installation.expert(person)
        asker.open(f"{installation.link(person)}/ask/{item}")
        assert "x" * 2_001 in asker.submit({"text": "x" * 2_001}, button="Send").html
        for _ in range(2):
            sent = asker.submit({"text": f"<i>At night</i> too? {NAMES[person]}"}, button="Send")
        assert sent.text.count("Your question is waiting") == 1
    installation.go(SOON)
    assert len(mail_server.to("lead@example.org", "a question is waiting")) == 1

    page = inbox(coordinator)
    assert page.text.count("<i>At night</i> too? [name]") == 3 and "Zq" not in without_tokens(page.html)
    assert coordinator.submit(button="Send to everyone").status == 422
    coordinator.submit({"text": "Day and night."}, button="Send to everyone")
    coordinator.submit({"text": "On either knee."}, button="Send to everyone")
    assert "No questions are waiting" in coordinator.page.text
    installation.go(SOON)
    assert mail_server.about("clarified") == [address(person) for person in range(4)]
    mail = mail_server.to(address(3), "clarified")[0]
    assert link_in(mail) == installation.link(3)
    for text in (text_of(mail), installation.expert(3).page.text):
        assert "Day and night." in text and "On either knee." in text and "At night" not in text
    assert "night" not in str(installation.sql("select * from auditentry"))

    installation.rate(1, 2, 3).close(1)
    late = asker.submit({"text": "Too late?"}, button="Send")
    assert late.status == 422 and "Too late?" in late.html


def test_suggestions_are_merged_into_an_item_of_the_next_round(installation):
    installation.create(suggestions=True).open(1)
    visitor = installation.visitor()
    visitor.answer(installation.link(0), {"pain.rating": "5"}, finish=False)
    refused = visitor.submit({"suggestion": "Sleep\n" + "x" * 2_001})
    assert refused.status == 422 and refused.questionnaire.values["suggestion"].startswith("Sleep\nxxx")
    visitor.submit({"suggestion": "Sleep\n\nAches"})
    assert re.search("You have suggested ?SleepAches", visitor.open(refused.url).text)
    installation.answer(1, {"pain.rating": "5", "suggestion": "Sleeping well\nParking"})
    installation.rate(None, None, 5).close(1)

    coordinator = installation.coordinator()
    page = inbox(coordinator)
    refused = coordinator.submit({"text": "Quality of sleep"}, button="Add the item")
    assert "Tick at least one" in refused.text and 'value="Quality of sleep"' in refused.html
    coordinator.submit(ticks(page, "Sleep"), button="Add the item")
    again = coordinator.submit(ticks(page, "Sleep") | {"text": "Twice"}, button="Add the item", page=page)
    assert "dealt with meanwhile" in again.text
    inbox(coordinator)
    coordinator.submit(ticks(page, "Aches") | {"item": "pain"}, button="Mark as covered")
    coordinator.submit(ticks(page, "Parking"), button="Decline")
    handled = coordinator.follow("dealt with (4)").text
    assert re.search("Declined Parking.*“Quality of sleep” Sleep .*Sleeping well.*at rest\\?” Aches", handled)
    text = installation.open(2).expert(0).page.text
    origin = "This comes from what members of the panel wrote."
    assert f"Quality of sleep {origin} This question is new in this round." in text and "Twice" not in text


def test_posts_show_only_once_approved_and_then_in_the_next_round(installation):
    installation.create(discussion=True).open(1).rate(7, 8, 9)
    author, reader = installation.expert(0), installation.expert(1)
    assert (
        author.client.post(f"{installation.link(0)}/discussion/pain", data={"text": "Early"}).status_code
        == 422
    )
    installation.close(1)
    author.open(installation.link(0))
    assert "3 ratings" in author.follow("pain at rest").text
    for text in (f"I agree with {NAMES[1]}.", "Rude words."):
        author.submit({"text": text}, button="Send the post")
    assert "No posts yet" in reader.open(f"{installation.link(1)}/discussion/pain").text

    coordinator = installation.coordinator()
    page = inbox(coordinator)
    coordinator.submit(ticks(page, "I agree"), button="Approve")
    coordinator.submit(ticks(page, "Rude"), button="Decline")
    assert "did not pass this post on" in author.open(author.page.url).text
    newcomer = installation.visitor()
    assert "1 post" not in newcomer.open(installation.link(3)).text
    newcomer.follow("Join the discussion")
    assert "1 post" in newcomer.submit({"consent": "yes"}).text
    for shown in (reader.open(reader.page.url), installation.open(2).expert(1).page):
        assert "I agree with [name]." in shown.text and "Rude" not in shown.text
    assert "After the bell" in author.submit({"text": "After the bell"}, button="Send the post").html
    coordinator.submit(ticks(inbox(coordinator, "/posts?handled"), "I agree"), button="Hide")
    assert "I agree" not in installation.expert(1).page.text


def test_behind_a_review_gate_there_is_no_summary_and_no_discussion(installation):
    installation.create(discussion=True, review_gate=True).open(1).rate(7, 8, 9).close(1)
    page = installation.visitor().open(f"{installation.link(0)}/discussion/pain")
    assert "No round is open" in page.text and not re.search("summary|Discussion|ratings", page.text)


def test_one_study_cannot_moderate_anothers_messages(installation):
    installation.create(suggestions=True).open(1).answer(0, {"suggestion": "Sleep"})
    coordinator = installation.coordinator()
    page = inbox(coordinator)
    installation.create(slug="hip", suggestions=True)
    form = next(form for form in page.forms if "do" in form.buttons[0].values())
    data = form.values | ticks(page, "Sleep") | {"do": "decline"}
    assert coordinator.client.post("/studies/hip/inbox/suggestions", data=data).status_code == 422
    assert "Sleep" in inbox(coordinator).text


@pytest.mark.parametrize(
    ("plan", "shown"),
    [
        ({}, {"Patients", "Doctors", "Because 1"}),
        ({"groups": "own"}, {"Patients", "Because 1"}),
        ({"groups": "none", "reasons": False}, set()),
    ],
)
def test_feedback_follows_the_plan(installation, plan, shown):
    more = [
        {"id": "yes", "kind": "yes-no", "text": "Keep?"},
        {"id": "guess", "kind": "estimate", "text": "N?"},
    ]
    installation.create(("Patients", "Doctors") * 5, feedback=plan, items=ITEMS[:2] + more).open(1)
    for k in range(10):
        given = {
            "pain.rating": "5",
            "pain.reason": f"Because {k}",
            "yes.choice": "1",
            "guess.value": str(k + 1),
        }
        installation.answer(k, given | quantiles(1, 5 + k, 30))
    installation.close(1).open(2).expert(1)  # a doctor's charts must not be served to a patient
    cards = installation.expert(0).page.html.split("<fieldset")[1:]
    assert {word for word in ("Patients", "Doctors", "Because 1") if word in "".join(cards)} == shown
    assert all(("Patients" in card) == ("Patients" in shown) for card in cards)


def test_ones_own_groups_places_in_a_ranking(installation):
    ranking = {"id": "top", "kind": "ranking", "text": "Which first?", "options": ["Pain", "Sleep"]}
    installation.create(
        ("Patients",) * 5 + ("Doctors",) * 6, feedback={"groups": "own"}, items=[ranking]
    ).open(1)
    for k in range(11):
        installation.answer(k, {"top.option1": "2" if k < 5 else "1", "top.option2": "1" if k < 5 else "2"})
    assert "Patients (5): 1. Sleep; 2. Pain" in installation.close(1).open(2).expert(0).page.text


def test_erasure_takes_ones_words_and_profile_and_the_name_stays_masked(installation):
    installation.create(about=ABOUT, suggestions=True).open(1)
    installation.answer(0, {"about.country": "Wales", "suggestion": "Sleep"})
    installation.answer(1, {"suggestion": f"Whatever {NAMES[0]} says"})
    leaver = installation.expert(0)
    leaver.follow("leave the study")
    leaver.submit({"sure": "erase"}, button="Erase me")
    coordinator = installation.coordinator()
    text = inbox(coordinator).text + inbox(coordinator, "/about").text
    assert "Whatever [name] says" in text and "Sleep" not in text and "Wales" not in text


def test_ones_own_group_is_not_shown_where_the_panels_report_hides_it(installation):
    installation.create(("Patients",) * 5 + ("Doctors",) * 2, feedback={"groups": "own"}).open(1).rate(
        *[5] * 7
    )
    text = installation.close(1).open(2).expert(0).page.text
    assert "7 ratings" in text and "Patients" not in text


def test_after_a_change_of_meaning_the_earlier_answer_is_labelled_and_cannot_be_kept(installation):
    installation.create().open(1).rate(7, 8, 9).close(1)
    revise_item(
        installation.site,
        installation.study,
        "pain",
        text="Pain at night?",
        help="",
        new_meaning=True,
        by="x",
        now=installation.now,
    )
    visitor = installation.open(2).expert(0)
    assert (
        "What changed: [removed: How important is pain][added: Pain] at [removed: rest]" in visitor.page.text
    )
    assert "The panel’s answers here were given to the earlier wording." in visitor.page.text
    assert "Your answer to the earlier wording, in round 1: 7" in visitor.page.text
    assert 'class="before"' not in visitor.page.html
    assert "What changed your mind" not in visitor.submit({"pain.rating": "2"}).text


def test_experts_download_their_own_answers_also_after_the_end(installation):
    installation.create().open(1).answer(
        0, {"pain.rating": "4", "pain.reason": "=1+1", "other.answer": "Sleep"}
    )
    installation.rate(None, 8, 8).close(1)
    revise_item(
        installation.site,
        installation.study,
        "pain",
        text="Pain?",
        help="",
        new_meaning=False,
        by="x",
        now=installation.now,
    )
    installation.open(2).rate(6, 8, 8).close(2)
    visitor = installation.visitor()
    assert "has ended" in visitor.open(installation.link(0)).text
    visitor.follow("Download my answers")
    rows = list(csv.reader(StringIO(visitor.response.text)))[1:]
    assert [(row[1], row[3], row[4], row[6]) for row in rows] == [
        ("1", "How important is pain at rest?", "4", "'=1+1"),
        ("1", "What is missing?", "Sleep", ""),
        ("2", "Pain?", "6", ""),
    ]


def test_a_pilot_and_a_pause_are_named(installation):
    visitor = installation.create(pilot=True).open(1).expert(0)
    assert "This is a pilot." in visitor.page.text
    installation.sql("update study set paused = created")
    late = visitor.submit({"pain.reason": "Still mine."})
    assert "is paused" in late.text and "Still mine." in late.text
    assert "is paused" in visitor.open(installation.link(0)).text


def test_a_page_with_the_earlier_meaning_saves_nothing_under_the_new_one(installation):
    installation.create().open(1).rate(None, 4)
    stale = installation.expert(0)
    revise_item(
        installation.site,
        installation.study,
        "pain",
        text="At night?",
        help="",
        new_meaning=True,
        by="x",
        now=installation.now,
    )
    assert "meaning of this question has changed" in installation.expert(1).page.text
    assert "meaning of this question has changed" not in installation.expert(2).page.text
    again = stale.submit({"pain.rating": "9", "pain.reason": "Kept.", "other.answer": "Sleep"})
    assert again.status == 422 and "At night?" in again.text and "Kept." in again.text
    nines = """select item_version from revision where answer = '{"rating":9}'"""
    assert (
        installation.sql(nines) == []
        and installation.expert(0).page.questionnaire.values["other.answer"] == "Sleep"
    )
    assert stale.submit().url.endswith("/review") and installation.sql(nines) == [(2,)]


def test_a_long_list_of_items_to_discuss_has_pages(installation):
    items = [{"id": f"q{k}", "kind": "rating", "text": f"Outcome {k}?"} for k in range(201)]
    installation.create(items=items, page_size=100, discussion=True).open(1)
    for person in range(3):
        installation.answer(person, {"q0.rating": "7"})
    expert, link = installation.close(1).visitor(), installation.link(0)
    first = expert.open(link).text
    assert (
        "Outcome 199?" in first
        and "Outcome 200?" not in first
        and 'name="part" value="2"' in expert.page.html
    )
    last = expert.open(f"{link}?part=9").text
    assert "Outcome 200?" in last and "Outcome 199?" not in last
