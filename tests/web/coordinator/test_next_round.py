"""The next round, edited in the builder's pages without JavaScript."""

from datetime import timedelta

import pytest

from delphi.workflow.answers.results.summaries import report_on
from delphi.workflow.record.verification import verify
from delphi.workflow.rounds.drafting.lineage import ancestry
from delphi.workflow.studies.studies import find_study, protocol_of
from tests.support.record import dossier_text, is_sound, pack_text

NEXT = "/studies/knee/next"
ROUNDS = [{"opens": f"2027-0{month}-01", "closes": f"2027-0{month}-10"} for month in (3, 4, 5)]


def rated(*texts):
    return [{"id": text.lower(), "kind": "rating", "text": text} for text in texts]


def play(installation, number, **ratings):
    """Three people answer a round. Each item's ratings are given as a string of digits."""
    installation.open(number)
    for person in range(3):
        answers = {f"{id.replace('_', '-')}.rating": own[person] for id, own in ratings.items()}
        installation.answer(person, answers)
    return installation.close(number)


def do(team, path, button, values=None, status=200):
    team.open(f"{NEXT}/{path}")
    page = team.submit(values, button=button)
    assert page.status == status, page.text
    return page


def live(installation):
    with installation.site.db.read() as db:
        return protocol_of(installation.site, db, find_study(db, "knee"))


def verdicts(installation, round):
    with installation.site.db.read() as db:
        report = report_on(installation.site, db, find_study(db, "knee"), round, "coordinator")
    return {entry.question.text: entry.result.verdict for entry in report.entries}


def test_a_round_is_rewritten_and_nothing_goes_live_before_it_opens(installation):
    items = rated("Pain", "Sleep", "Dreams", "Moving", "Cost", "Scar")
    installation.create(items=items, rounds=ROUNDS, carry="undecided")
    team = play(installation, 1, pain="999", sleep="159", dreams="159", moving="159", cost="159", scar="159")
    team, before = team.coordinator(), live(installation)
    assert "Pain" not in team.open(f"{NEXT}/items").text and "Settled" in team.open(f"{NEXT}/not-asked").text

    do(team, "not-asked", "Ask again: Pain")
    scar = {"text": "The look of the scar", "note": "You said that it was vague.", "is_correction": "yes"}
    assert "Corrected" in do(team, "items/scar", "Save the item", scar).text
    assert "Reworded" in do(team, "items/scar", "Save the item", {"is_correction": None}).text
    dreams = team.open(f"{NEXT}/items/dreams").forms[-1].values["stamp"]
    do(team, "items/sleep", "Merge the items", {"with": f"{dreams}:dreams", "merged": "Sleep and dreams"})
    do(team, "items/moving", "Split the item", {"parts": "Walking\nStairs"})
    assert "Give a reason" in do(team, "items/cost", "Drop the item", status=422).text
    do(team, "items/cost", "Drop the item", {"reason": "Out of scope"})
    do(team, "items", "Add the items", {"pasted": "wording\tkind\nWould you do it again?\tyes-no"})
    do(team, "plan/1", "Save round 2", {"introduction": "Thank you for **600** comments."})
    summary = "6 items: 1 reworded, 4 new, 1 asked again. Not asked: 1 dropped, 3 merged or split."
    assert summary in team.open(f"{NEXT}/round").text
    assert live(installation) == before

    preview = do(team, "round", "Preview as an expert")
    assert "This is round 2 of 3, with 6 questions." in preview.text
    preview = team.submit({"consent": "yes"})
    assert "Stairs" in preview.text and "Thank you for 600 comments." in preview.text
    for words in ("Round 2 of 3", "it was vague", "The panel in round 1"):
        assert words in preview.text, preview.text

    asked = [
        "Pain",
        "Sleep and dreams",
        "Walking",
        "Stairs",
        "The look of the scar",
        "Would you do it again?",
    ]
    do(team, "round", "Open round 2 now")
    assert [live(installation).questions[id].text for id in installation.round(2).items] == asked
    assert installation.round(3).items == installation.round(2).items
    assert "Thank you for 600 comments." in installation.expert(0).page.text
    play(installation, 2, pain="111", added_1="999", added_2="159", added_3="999", scar="999")
    assert (verdicts(installation, 1)["Pain"], verdicts(installation, 2)["Pain"]) == ("in", "out")
    assert (verdicts(installation, 1)["Scar"], verdicts(installation, 2)[asked[4]]) == ("none", "in")
    with installation.site.db.read() as db:
        (merged,), (reworded,) = (ancestry(db, installation.study.id, id) for id in ("added-1", "scar"))
    assert (merged.origin, merged.sources) == ("merged", ["sleep", "dreams"])
    assert (reworded.origin, reworded.note) == ("reworded", "You said that it was vague.")
    assert "Dropped earlier: Out of scope" in team.open(f"{NEXT}/not-asked").text
    record = dossier_text(installation)
    for departure in ("was added, by merging items", "was asked again", "changes to its opening words"):
        assert departure in record
    assert is_sound(installation)


def test_a_new_rule_criterion_and_audience_leave_the_closed_round_as_it_was(installation):
    criteria = [{"id": "importance", "kind": "rating", "text": "How important?"}]
    items = [{"id": "pain", "text": "Pain"}]
    installation.create(groups="AAABBB", criteria=criteria, items=items, rounds=ROUNDS).open(1)
    for person, rating in enumerate("996"):
        installation.answer(person, {"pain.importance.rating": rating})
    team = installation.close(1).coordinator()
    first = team.open("/studies/knee/rounds/1/").text

    assert "cannot change" in do(team, "criteria", "Save", {"importance:text": "How cheap?"}, 422).text
    do(team, "criteria", "Add the criteria", {"names": "Ease: How easy?"})
    do(team, "rule", "Save", {"outcome.0.0.limit": "60"})
    do(team, "audience", "Save who is asked", {"round2.groups": "A"})
    assert "changes to its criteria" not in first and "rule, invitees and criteria" in team.open("round").text

    installation.open(2)
    for person, rating in enumerate("996"):
        installation.answer(person, {"pain.importance.rating": rating, "pain.ease.rating": "1"})
    assert "not asked to answer" in installation.visitor().open(installation.link(3)).text
    installation.close(2)
    assert verdicts(installation, 1) == {"Pain — How important?": "none"}  # two of three miss 70%
    assert verdicts(installation, 2) == {"Pain — How important?": "in", "Pain — Ease": "out"}
    assert team.open("/studies/knee/rounds/1/").text.count("Ease") == 0
    protocol = live(installation)
    assert protocol.rulebook(3) == protocol.rulebook(2) != protocol.rulebook(1)
    assert not protocol.rounds[2].groups and is_sound(installation)


def test_another_scale_makes_a_new_item_and_needs_a_rule_that_fits(installation):
    installation.create(items=rated("Pain"), rounds=ROUNDS, rule={"in": "share(7-9) >= 70"})
    team = play(installation, 1, pain="159").coordinator()
    do(team, "items", "Save the scale", {"rated:ready_made": "agreement-5"})
    assert "goes on as a new item" in team.open(f"{NEXT}/items/pain").text
    assert "not on the scale" in team.open(f"{NEXT}/round").text
    assert installation.open(2).round(2).state == "scheduled"
    do(team, "rule", "Save", {"outcome.0.0.answers": "4-5"})
    assert installation.go(timedelta(hours=1)).round(2).state == "scheduled"
    do(team, "round", "Preview as an expert")
    assert "median" not in team.submit({"consent": "yes"}).text  # That was of the other scale.
    do(team, "round", "Open round 2 now")
    assert installation.round(2).items == installation.round(3).items == ["pain-2"]
    play(installation, 2, pain_2="455")
    assert (live(installation).questions["pain"].scale.max, verdicts(installation, 2)["Pain"]) == (9, "in")
    assert is_sound(installation)


def test_translations_follow_a_later_round_and_a_reworded_one_must_be_checked(installation):
    spanish = {"es": {"items": {"pain": {"text": "Dolor"}}}}
    installation.create(items=rated("Pain"), rounds=ROUNDS, translations=spanish)
    team = play(installation, 1, pain="159").coordinator()
    do(team, "items/pain", "Save the item", {"text": "Pain at night"})
    do(team, "items", "Add the items", {"pasted": "wording\tkind\toptions\nWhere?\tchoice\tHome; Ward"})
    do(team, "plan/1", "Save round 2", {"introduction": "Welcome back"})
    assert "Check the translation" in team.open(f"{NEXT}/round").text
    assert team.submit(button="Preview as an expert").questionnaire

    page = team.open(f"{NEXT}/languages/es")
    fields = dict(
        zip(page.html.split('<span class="words" dir="auto">')[1:], filter_names(page), strict=True)
    )
    words = {"Pain at night": "Dolor nocturno", "Where?": "¿Dónde?", "Ward": "Sala", "Welcome back": "Hola"}
    typed = {name: words[key] for row, name in fields.items() if (key := row.partition("<")[0]) in words}
    assert "Dolor" in page.forms[-1].values.values() and len(typed) == len(words)
    team.submit(typed, button="Save the translation")
    installation.sql("UPDATE participant SET language = 'es'")
    text = installation.open(2).expert(0).page.text
    assert all(each in text for each in words.values()) and verify(installation.site)


def filter_names(page):
    return [name for name in page.forms[-1].values if len(name) == 12]


def test_two_editors_keep_each_others_work(installation):
    installation.create(items=rated("Pain", "Sleep"), rounds=ROUNDS)
    one, other = play(installation, 1, pain="159", sleep="159").coordinator(), installation.coordinator()
    stale = {name: other.open(f"{NEXT}/items/{name}") for name in ("pain", "sleep")}
    do(one, "items/pain", "Save the item", {"text": "Pain at night"})

    assert other.submit({"text": "Sleeping"}, button="Save the item", page=stale["sleep"]).status == 200
    refused = other.submit({"text": "Pain at rest"}, button="Save the item", page=stale["pain"])
    assert refused.status == 422 and "Pain at night" in refused.text and "Pain at rest" in refused.text
    refused = other.submit({"parts": "Mild pain\nBad pain"}, button="Split the item", page=stale["pain"])
    assert refused.status == 422 and "Bad pain" in refused.text
    late = other.open(f"{NEXT}/items/sleep")
    installation.open(2)
    assert [item.text for item in live(installation).items] == ["Pain at night", "Sleeping"]
    assert "That round has opened" in other.submit({"text": "Rest"}, button="Save the item", page=late).text


@pytest.mark.databases
def test_a_study_that_has_ended_goes_on(installation):
    installation.create(items=rated("Pain", "Sleep"), rounds=ROUNDS[:1], carry="undecided")
    team = play(installation, 1, pain="999", sleep="159").coordinator()
    assert "This study ended" in team.open("/studies/knee/").text
    team.follow("Go on with another round")
    assert "has not passed" in team.submit({"day": "2027-03-02"}, button="Add round 2").text
    team.submit(
        {"opening_day": "2027-04-01", "day": "2027-04-10", "reason": "Asked for"}, button="Add round 2"
    )
    assert "Round 2 of 2" in installation.open(2).expert(0).page.text
    assert installation.round(2).items == ["sleep"]
    play(installation, 2, sleep="999")
    assert "This study ended" in team.open("/studies/knee/").text and is_sound(installation)
    assert "Round 2 was added" in dossier_text(installation)
    assert "planned 1 online round" in pack_text(installation)
    team.open("/")
    assert "Round 2" not in team.submit(button="Copy as a new draft").text
