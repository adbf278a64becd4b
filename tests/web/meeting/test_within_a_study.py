"""How a meeting fits among a study's mailed rounds, its draft and its committee's decisions."""

from tests.support.installation import ITEMS, quantiles
from tests.support.meeting import MeetingDriver, now_showing, vote
from tests.support.review import after_round_one
from tests.support.studies import summary_link


def reword_for_a_meeting(lead, item, **fields):
    lead.open(f"/studies/knee/review/?item={item}")
    lead.submit(fields, button="Save")
    lead.open("/studies/knee/next/round")
    lead.submit(button="Make the changes now")


def test_those_who_were_absent_are_told_that_a_result_is_a_meetings(between):
    installation, phones = between.installation, [between.member(person) for person in range(3)]
    between.do("vote", item="pain")
    for phone, rating in zip(phones, "258", strict=True):
        vote(phone, {"pain.rating": rating})
    between.do("close")
    assert "Another panel like this would reach the same outcome" in (wall := between.projector().text)
    assert "No consensus" in wall and "would agree" not in wall
    assert "A meeting is under way. This round waits" in between.lead.open("/studies/knee/next/round").text
    between.do("end")

    summary = installation.visitor().open(summary_link(installation, 2)).text
    assert "This round was a vote in a meeting. 3 people voted." in summary and "All 3" not in summary
    assert "These are the votes of a meeting." in installation.open(3).expert(3).page.text


def test_a_member_who_consents_at_the_door_keeps_their_language_and_gets_an_order(installation):
    items = [ITEMS[0] | {"domain": "Body"}, ITEMS[2] | {"domain": "Other"}]
    installation.create(items=items, translations={"es": {"title": "Rodilla"}, "fr": {"title": "Genou"}})
    room, phone = MeetingDriver(installation).start_in_study(), installation.visitor()
    phone.client.environ_base["HTTP_ACCEPT_LANGUAGE"] = "fr"
    phone.open(installation.link(0))
    assert "Genou" in phone.submit(button="Rejoindre").text
    assert installation.sql("SELECT count(*) FROM domainorder") == [(1,)]

    other = installation.visitor()
    other.open(installation.link(1))
    assert "Unirse a la reunión" in other.submit(button="Español").text
    room.do("end")
    assert "Genou" in installation.open(1).visitor().open(installation.link(0)).text


def test_the_team_is_told_of_a_rewording_that_the_room_would_not_see(installation):
    lead = after_round_one(installation).coordinator()
    assert "has new or reworded items" not in lead.open("/studies/knee/meetings").text
    lead.open("/studies/knee/review/?item=night")
    lead.submit({"text": "Pain that wakes you"}, button="Save and next")
    assert "The draft of round 2 has new or reworded items" in lead.open("/studies/knee/meetings").text
    lead.follow("use the draft’s items")
    lead.submit(button="Make the changes now")
    assert "has new or reworded items" not in lead.open("/studies/knee/meetings").text


def test_attendees_are_compared_only_on_what_the_committee_left_open(installation):
    items = [ITEMS[0], {"id": "sleep", "kind": "rating", "text": "Sleep?"}]
    installation.create(("",) * 10, items=items).open(1)
    for person in range(10):
        installation.answer(person, dict.fromkeys(("pain.rating", "sleep.rating"), str(3 + person % 5)))
    room = MeetingDriver(installation.close(1))
    room.lead.open("/studies/knee/review/?item=sleep")
    room.lead.submit({"decision": "exclude", "reason": "Out of scope."}, button="Save")
    room.start_in_study()
    for person in range(5):
        room.member(person)
    assert "No difference from the rest shows on 1 undecided item," in room.do("discuss", item="pain").text


def test_a_vote_on_one_criterion_of_a_new_wording_does_not_settle_the_others(installation):
    criteria = [{"id": id, "kind": "rating", "text": f"{id}?"} for id in ("matters", "feasible")]
    installation.create(items=[{"id": "mood", "text": "Low mood"}], criteria=criteria).open(1)
    for person in range(4):
        installation.answer(person, {"mood.matters.rating": "9", "mood.feasible.rating": "9"})
    room = MeetingDriver(installation.close(1))
    reword_for_a_meeting(room.lead, "mood", text="Lasting depression", note="It was vague.")
    phones = [room.start_in_study().member(0), room.member(1), room.member(2)]
    room.do("vote", item="mood.matters")
    for phone in phones:
        vote(phone, {"mood.matters.rating": "8"})
    assert "Undecided items Lasting depression — feasible?" in room.do("close").text
    assert now_showing(phones[0]).text.count("given to the earlier wording") == 1
    room.do("end")

    absent = installation.open(3).expert(3).page.text
    assert "What changed:" in absent and "It was vague." in absent
    assert absent.count("answers here were given to the earlier wording") == 1


def test_a_reworded_quantity_is_judged_again_before_it_is_agreed(installation):
    installation.create(items=ITEMS[1:2]).open(1)
    for person in range(3):
        installation.answer(person, quantiles(10, 20 + person, 40))
    room = MeetingDriver(installation.close(1))
    reword_for_a_meeting(room.lead, "revision", text="How many need a third operation?")
    assert "reworded after it was judged" in room.start_in_study().do("agree", 422, item="revision").text
