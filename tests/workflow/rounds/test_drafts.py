"""The next round's draft: its edits, what it selects, and when a study waits for its team."""

from contextlib import suppress
from datetime import timedelta
from random import Random

import pytest

from delphi.errors import Refused
from delphi.protocol.study import Protocol
from delphi.protocol.validation import checked
from delphi.workflow.privacy.erasure import erase_person
from delphi.workflow.record.verification import verify
from delphi.workflow.review.decisions import decide
from delphi.workflow.rounds import steering
from delphi.workflow.rounds.adding import add_round, remove_round
from delphi.workflow.rounds.drafting import edits
from delphi.workflow.rounds.drafting.draft import next_round_draft
from delphi.workflow.rounds.drafting.lineage import ancestry, lineages_of
from delphi.workflow.rounds.drafting.proposal import dropped_items
from delphi.workflow.rounds.lifecycle import open_round
from delphi.workflow.studies.studies import find_study, protocol_of
from tests.support.installation import NAMES, utc
from tests.support.mail_server import text_of
from tests.support.record import is_sound

ITEMS = [{"id": id, "kind": "rating", "text": id.title()} for id in ("pain", "sleep", "cost")]


def rounds(*own):
    """Plan a round in each month from March, with these settings."""
    return [{"opens": f"2027-0{k}-01", "closes": f"2027-0{k}-10", **each} for k, each in enumerate(own, 3)]


def play(installation, number, **ratings):
    installation.open(number)
    for person in range(3):
        installation.answer(person, {f"{id}.rating": own[person] for id, own in ratings.items()})
    return installation.close(number)


def do(installation, step, *arguments, **keywords):
    return step(
        installation.site, installation.study, *arguments, **keywords, by="Lead", now=installation.now
    )


def statuses(installation):
    with installation.site.db.read() as db:
        return {
            id: e.status
            for id, e in next_round_draft(installation.site, db, installation.study).items.items()
        }


def study(installation):
    with installation.site.db.read() as db:
        return find_study(db, "knee")


def test_a_merge_is_undone_from_either_end_and_lineage_passes_through_items_that_were_never_asked(
    installation,
):
    play(installation.create(items=ITEMS, rounds=rounds({}, {})), 1, pain="159", sleep="159", cost="159")
    merged = do(installation, edits.merge, ["pain", "sleep"], text="Nights")
    do(installation, edits.restore, "sleep")
    assert statuses(installation) == {
        "pain": "carried",
        merged.id: "dropped",
        "sleep": "carried",
        "cost": "carried",
    }
    do(installation, edits.restore, merged.id)
    with pytest.raises(Refused, match="already been merged"):
        do(installation, edits.merge, ["cost", "sleep"], text="Twice")
    with pytest.raises(edits.StaleEdit):
        do(installation, edits.split, merged.id, texts=["One", "Two"], stamp="before")
    parts = [each.id for each in do(installation, edits.split, merged.id, texts=["Waking", "Aching"])]
    assert installation.open(2).round(2).items == [*parts, "cost"]
    with installation.site.db.read() as db:
        assert [(e.origin, e.sources) for e in ancestry(db, installation.study.id, parts[0])] == [
            ("split", ["pain", "sleep"])
        ]
        assert merged.id not in protocol_of(installation.site, db, study(installation)).items_by_id


def test_edits_made_during_a_round_outlast_its_results_and_decisions_move_the_proposal(installation):
    installation.create(items=ITEMS, rounds=rounds({}, {}), carry="undecided").open(1)
    do(installation, edits.reword, "pain", text="Pain at night")
    assert "Pain at night" not in installation.expert(0).page.text
    play(installation, 1, pain="999", sleep="999", cost="999")
    assert not study(installation).ended
    assert statuses(installation) == {"pain": "reworded", "sleep": "left out", "cost": "left out"}
    do(installation, decide, "sleep", "rate-again", reason="Patients were few.")
    assert installation.open(2).round(2).items == ["pain", "sleep"]


@pytest.mark.databases
def test_erasure_and_verify_reach_notes_reasons_and_the_draft(installation):
    play(installation.create(items=ITEMS, rounds=rounds({}, {}, {})), 1, pain="159")
    do(installation, edits.set_note, "pain", note=f"As {NAMES[0]} asked")
    do(installation, edits.drop, "cost", reason=f"{NAMES[0]} objected")
    installation.open(2)
    do(installation, edits.add_item, text=f"What {NAMES[0]} does", note=f"From {NAMES[0]}")
    ((seat,),) = installation.sql(f"SELECT participant_id FROM contact WHERE name = '{NAMES[0]}'")
    do(installation, erase_person, seat)
    for table in ("lineage", "rounddraft", "decisionreason", "auditentry"):
        assert "Zqa" not in str(installation.sql(f"SELECT * FROM {table}"))
    with installation.site.db.read() as db:
        assert [each.note for each in lineages_of(db, installation.study.id, 2)] == ["As [name] asked"]
    assert verify(installation.site)
    installation.sql("UPDATE lineage SET note = 'As we wished'")
    with pytest.raises(Refused, match=r"the lineage of audit entry \d+ was altered"):
        verify(installation.site)


def test_a_study_waits_for_its_suggestions_and_then_goes_on_with_them(installation, mail_server):
    installation.create(items=ITEMS[:1], rounds=rounds({}, {}), carry="undecided", suggestions=True)
    team = installation.coordinator()
    installation.open(1).answer(3, {"pain.rating": "9", "suggestion": "Stairs"})
    play(installation, 1, pain="999").go("2027-04-02")
    assert (study(installation).ended, installation.round(2).state) == (None, "scheduled")
    assert mail_server.about("waits for your decision") == ["lead@example.org"]
    (summary, *_) = (each for each in mail_server.messages if "summary of round 1" in each["Subject"])
    assert "If there is another round" in text_of(summary)
    assert "has ended" not in installation.visitor().open(installation.link(0)).text
    page = team.open("/studies/knee/inbox/suggestions")
    ticks = {name: "yes" for name in page.forms[-1].names if name.startswith("tick.")}
    team.submit(ticks | {"text": "Climbing stairs"}, button="Add the item")
    open_round(installation.site, installation.round(2), by="Lead", now=installation.now)
    with installation.site.db.read() as db:
        assert [(e.item, e.origin) for e in lineages_of(db, installation.study.id)] == [
            ("added-1", "suggestion")
        ]
    assert installation.round(2).items == ["added-1"]


def test_a_study_ends_only_when_its_last_summary_has_been_reviewed(installation):
    play(installation.create(items=ITEMS[:1], rounds=rounds({}), review_gate=True), 1, pain="999")
    assert not study(installation).ended
    assert "waits for your decision" in installation.coordinator().open("/studies/knee/").text
    steering.release_summary(installation.site, installation.round(1), by="Lead", now=installation.now)
    assert study(installation).ended


def test_a_round_that_was_due_without_items_does_not_open_on_the_first_one(installation):
    items = [{"id": "ideas", "kind": "text", "text": "What matters?"}]
    installation.create(items=items, rounds=rounds({"asks": "written"}, {"asks": "judged"})).open(1)
    for person in range(3):
        installation.answer(person, {"ideas.answer": "Sleep"})
    do(installation.close(1).open(2), edits.add_item, text="Sleep")
    assert installation.go(timedelta(hours=1)).round(2).state == "scheduled"


def test_rating_stops_by_its_rule_and_the_included_items_are_then_ranked(installation):
    ranking = {"id": "order", "text": "Put them in order", "select": {"outcomes": ["in"]}}
    installation.create(items=ITEMS, rounds=rounds({}, {}, {"lists": [ranking]}), carry="undecided")
    play(installation, 1, pain="999", sleep="111", cost="888")
    assert [installation.round(n).state for n in (2, 3)] == ["scheduled", "cancelled"]
    assert installation.open(2).round(2).items == ["order"] and installation.now.month == 4  # 1 May in London
    with installation.site.db.read() as db:
        assert protocol_of(installation.site, db, study(installation)).questions["order"].options == (
            "Pain",
            "Cost",
        )
    assert "Round 2 of 2" in installation.expert(0).page.text and verify(installation.site)


def test_what_a_selection_passes_over_stays_out_of_later_rounds(installation):
    installation.create(items=ITEMS, rounds=rounds({}, {"select": {"top": 2}}, {}))
    play(installation, 1, pain="789", sleep="456", cost="558").open(2)
    assert installation.round(2).items == installation.round(3).items == ["pain", "cost"]


def test_rounds_come_and_go_and_a_study_ended_on_hold_gets_its_answers_back(installation):
    play(installation.create(items=ITEMS[:1], rounds=rounds({}, {}, {})), 1, pain="159")
    remove_round(installation.site, installation.round(2), reason="No time", by="Lead", now=installation.now)
    play(installation.open(2).rate(7, 8), 2)
    do(installation, steering.stop_study, reason="Too few")
    with pytest.raises(Refused, match="before round 2 closes"):
        do(installation, add_round, opens=utc("2027-05-05"), closes=utc("2027-07-10"))
    for month in (7, 8):
        do(installation, add_round, opens=utc(f"2027-0{month}-01"), closes=utc(f"2027-0{month}-10"))
    assert [installation.round(n).state for n in (1, 2, 3, 4)] == ["closed", "held", "scheduled", "scheduled"]
    later = {"closes": utc("2027-05-20"), "reason": "", "by": "Lead", "now": installation.now}
    steering.extend_round(installation.site, installation.round(2), **later)
    table = installation.rate(None, None, 9).close(2).export()
    assert sorted(table[table["round"] == "2"].rating) == ["7", "8", "9"] and verify(installation.site)


@pytest.mark.parametrize(
    ("planned", "cause"),
    [
        (rounds({"select": {"top": 2}}), "round 1 cannot select"),
        (rounds({}, {"select": {"source": "pain"}}), "round 2 selects from “pain”, which is not a choice"),
        (rounds({}, {"select": {"outcomes": ["Essential"]}}), "“Essential”, which no rule has"),
        (rounds({}, {"select": {"per_domain": True}}), "round 2, “select”: “per_domain” needs “top”"),
    ],
)
def test_a_selection_that_cannot_work_is_refused_with_its_place(planned, cause):
    with pytest.raises(Refused, match=cause):
        checked(Protocol, {"slug": "knee", "title": "Knee", "items": ITEMS, "rounds": planned})


def _edit_at_random(editor, rng):
    id, other = rng.sample(sorted(editor.items), 2)
    words = f"Wording {rng.random()}"
    rng.choice(
        [
            lambda: editor.reword(id, text=words, new_meaning=rng.random() < 0.7),
            lambda: editor.merge([id, other], text=words),
            lambda: editor.split(id, texts=[words, f"{words} too"]),
            lambda: editor.drop(id, reason="By lot"),
            lambda: editor.restore(id),
            lambda: editor.undo(id),
            lambda: editor.add(edits.NewItem(words)),
        ]
    )()


@pytest.mark.parametrize("seed", range(3))
def test_after_any_edits_a_round_asks_what_its_draft_showed_and_the_record_holds(installation, seed):
    rng, site = Random(seed), installation.site
    play(installation.create(items=ITEMS, rounds=rounds({}, {}, {})), 1, pain="159", sleep="159", cost="159")
    for number in (2, 3):
        for _ in range(25):
            with (
                suppress(Refused),
                edits.edited_draft(site, installation.study, by="Lead", now=installation.now) as editor,
            ):
                _edit_at_random(editor, rng)
        do(installation, edits.add_item, text=f"Anchor {number}", settings={"id": f"anchor{number}"})
        with site.db.read() as db:
            shown = [(e.id, e.item.text) for e in next_round_draft(site, db, installation.study).asked]
        asked = installation.open(number).round(number).items
        with site.db.read() as db:
            protocol, dropped = (
                protocol_of(site, db, study(installation)),
                dropped_items(db, installation.study.id),
            )
        assert [(id, protocol.questions[id].text) for id in asked] == shown
        assert protocol.items_by_id.keys() - asked == dropped.keys()
        play(installation, number, **{f"anchor{number}": "159"})
    assert is_sound(installation)
