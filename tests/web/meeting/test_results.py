"""What a meeting leaves in its own report, and in the study's."""

import re

import pytest

import delphi
from delphi.workflow.studies.studies import find_study
from tests.support.installation import ITEMS, ROUNDS, quantiles
from tests.support.meeting import MeetingDriver, export, now_showing, ranks, vote
from tests.support.record import dossier_text, pack_text

OUTCOME = {"p5": "20", "p50": "35", "p95": "65", "explanation": "Two trials.", "dissent": "One says 80."}
SLEEP = {"id": "sleep", "kind": "rating", "text": "Sleep?"}


def everyone_votes(room, ballot):
    for phone in room.phones:
        vote(phone, ballot)
    room.do("close")


def summary(room, round):
    return room.lead.open(f"/studies/{room.slug}/rounds/{round}/").text


def typed_outcome(room):
    [form] = [form for form in room.lead.open(room.console).forms if "dissent" in form.names]
    return {name: form.values[name] for name in OUTCOME}


def test_a_list_that_is_ranked_twice_has_both_tallies_in_the_report(group):
    for ballot in (ranks(1, 2), ranks(3, 4)):
        group.do("vote-on-ideas", method="ranking", top="2")
        everyone_votes(group, ballot)
    assert "1 #1 A8 points" in group.report().text.partition("which a later one replaced")[2]
    last, _, first = group.report("coordinator").html.partition("which a later one replaced")

    def points(html):
        found = re.findall(r'<th scope="row">#\d (\w).*?</th><td class="figure">(\d+)</td>', html)
        return dict(found[:4])

    # Four ballots give two points for a first place and one for a second.
    assert points(first) == {"A": "8", "B": "4", "C": "0", "D": "0"}
    assert points(last) == {"C": "8", "D": "4", "A": "0", "B": "0"}


def test_an_idea_that_was_merged_away_is_not_agreed_in_the_studys_summary(group):
    group.do("vote-on-ideas", method="rating")
    everyone_votes(group, {"idea-1.rating": "9", "idea-2.rating": "9", "idea-3.rating": "9"})
    group.do("merge", idea=["1", "2"])
    group.do("vote-on-ideas", method="rating")
    everyone_votes(group, {"idea-1.rating": "9", "idea-3.rating": "5"})
    assert "3 consensus in" in summary(group, 1)
    assert "1 consensus in" in (last := summary(group, 2)) and "#2 B" not in last

    installation = group.installation
    group.do("end")
    with installation.site.db.read() as db:
        installation.study = find_study(db, group.slug)
    assert "Consensus in: item #1." in dossier_text(installation)
    assert "#1 A / B" in (paper := pack_text(installation)) and not re.search(r"\d\. #\d", paper)


def test_the_report_has_one_title_and_calls_an_idea_by_one_number(group):
    group.do("vote-on-ideas", method="ranking", top="2")
    everyone_votes(group, ranks(2, 1))
    assert "Rank 1: #2 B" in summary(group, 1)
    group.do("vote-on-ideas", method="rating")
    everyone_votes(group, {"idea-2.rating": "9", "idea-4.rating": "5"})
    report = group.report()
    assert report.html.count("<h1") == 1 and "No consensus: item #4." in group.report("coordinator").text
    assert not re.search(r"\b\d\. #\d", report.text + summary(group, 2))


@pytest.fixture
def two_items(installation):
    """Four members meet, after a round in which all rated pain 8 and sleep 5."""
    installation.create(items=[ITEMS[0], SLEEP], rounds=ROUNDS[:1]).open(1)
    for person in range(4):
        installation.answer(person, {"pain.rating": "8", "sleep.rating": "5"})
    room = MeetingDriver(installation.close(1)).start_in_study()
    room.phones = [room.member(person) for person in range(4)]
    return room


def test_two_ratings_at_a_meeting_leave_the_earlier_result_standing(two_items):
    room = two_items
    room.do("vote", item=["pain", "sleep"])
    for phone in room.phones[:2]:
        vote(phone, {"pain.rating": "1"})
    everyone_votes(room, {"sleep.rating": "2"})
    for text in (
        room.report("coordinator").text,
        summary(room, 2),
        room.projector().text,
    ):
        assert "4 of 4 rated 7" in text and "so that of round 1 stands" in text
    for text in (room.report().text, now_showing(room.phones[0]).text):
        assert "so the result of round 1 stands" in text and "Consensus in" in text


def test_an_item_that_was_just_decided_is_not_put_to_the_next_vote(two_items):
    room = two_items
    room.do("vote", item="sleep")
    everyone_votes(room, {"sleep.rating": "9"})
    [form] = [form for form in room.lead.page.forms if "picked" in form.names]
    assert "item" not in form.values
    room.lead.submit({"item": "pain"}, button="Vote on the ticked")
    assert "Sleep?" not in now_showing(room.phones[0]).text


def test_the_report_counts_guests_cards_and_a_seat_removed_after_it_voted(between):
    between.phones = [between.member(person) for person in range(4)] + [between.guest("Visitor")]
    between.do("seat", name="On paper")
    between.do("vote", item="pain")
    card = {"seat": between.seat("On paper"), "pain.rating": "6"}
    between.lead.open(f"{between.console}cards")
    between.lead.submit(card, button="Save the card")
    everyone_votes(between, {"pain.rating": "7"})
    between.do("unseat", seat=between.seat("Visitor"))
    report = between.report().text
    assert (
        "6 people took part (4 panel members and 2 guests)" in report
        and "a vote in a meeting. 6 people voted" in report
    )
    assert "keyed in 1 ballot from paper" in report and "removed 1 seat after a vote" in report


def test_a_typed_outcome_is_kept_until_it_is_recorded_or_discarded(workshop):
    untouched = workshop.lead.open(workshop.console)
    workshop.lead.submit(OUTCOME, button="Show the room")
    assert typed_outcome(workshop) == OUTCOME
    assert "Proposal" in (seen := workshop.projector().text) and "Agreed consensus" not in seen
    workshop.lead.submit(button="Show the curves", page=untouched)
    assert "has not been recorded" in workshop.do("end", 422).text
    workshop.lead.submit(button="Go back to the outcome")
    workshop.lead.submit({"dissent": "Two say 80."}, button="Show the curves")
    workshop.lead.submit(button="Go back to the outcome")
    recorded = OUTCOME | {"dissent": "Two say 80."}
    workshop.lead.submit(button="Record as agreed")

    workshop.do("agree", item="question")
    assert typed_outcome(workshop) == recorded
    workshop.lead.submit({"p50": "40"}, button="Show the room")
    workshop.do("end", 422)
    workshop.lead.submit(button="Discard")
    workshop.do("end")
    assert "Agreed: 35 (90% range 20 to 65)" in workshop.report().text


@pytest.mark.parametrize(("step", "status"), [("agreed", "agreed"), ("divided", "no consensus")])
def test_the_dissent_is_in_the_summary_and_the_export(workshop, step, status):
    workshop.do(step, item="question", **OUTCOME)
    assert "Two trials. Dissent: One says 80." in summary(workshop, 2)
    table = export(workshop)
    rows = table.loc[table["dissent"] != "", ["expert", "reason", "dissent", "status"]].drop_duplicates()
    assert rows.values.tolist() == [["consensus", "Two trials.", "One says 80.", status]]
    result = delphi.analyze(table).item("question")
    assert (result.n, result.consensus.agreed) == (4, step == "agreed")


def test_an_outcome_that_later_judgments_followed_is_not_the_last_word(workshop):
    workshop.do("agreed", item="question", **OUTCOME)
    workshop.do("vote", item="question")
    everyone_votes(workshop, quantiles(1, 2, 3, "question"))
    assert "judged this again in round 3" in workshop.report().text


def test_an_older_tab_changes_only_the_part_of_an_outcome_that_was_typed_in_it(workshop):
    older = workshop.lead.open(workshop.console)
    workshop.lead.submit(OUTCOME | {"dissent": ""}, button="Show the room")
    workshop.lead.submit({"dissent": OUTCOME["dissent"]}, button="Show the room", page=older)
    assert typed_outcome(workshop) == OUTCOME
    workshop.lead.submit(button="Record as agreed", page=older)
    assert "Two trials. Dissent: One says 80." in summary(workshop, 2)


def test_flags_call_an_outcome_a_proposal_until_it_is_recorded(workshop):
    workshop.lead.open(workshop.console)
    workshop.lead.submit(OUTCOME | {"p5": "34", "p95": "36"}, button="Show the room")
    seen = workshop.projector().text
    assert "The proposal gives a 90% chance to 34 to 36" in seen
    assert "The consensus" not in seen and "The agreed judgment" not in seen
    workshop.lead.submit(button="Record as agreed")
    assert "The agreed judgment gives a 90% chance to 34 to 36" in workshop.projector().text
