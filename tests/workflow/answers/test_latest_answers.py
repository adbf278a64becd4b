"""Which answers count, against the rule spelt out row by row."""

from hashlib import sha256
from itertools import product
from random import Random

import pytest
from sqlmodel import select

from delphi.store.models.studies import Participant, Participation, Revision, Study
from delphi.workflow.answers.judgments import commitment
from delphi.workflow.answers.latest_answers import last_answers
from delphi.workflow.answers.results.summaries import report_on
from delphi.workflow.privacy.erasure import erase_person
from delphi.workflow.studies.studies import protocol_of

pytestmark = pytest.mark.databases

ITEMS = ["z", "a", "m.1"]


@pytest.mark.parametrize("unfinished", [True, False])
def test_each_last_revision_that_crossed_none_counts(installation, unfinished):
    items = [{"id": id, "kind": "rating", "text": id} for id in ITEMS]
    round, rng = installation.create(("",) * 20, items=items, count_unfinished=unfinished).round(1), Random(1)
    expected = []
    with installation.site.db.write() as db:
        seats = sorted(db.exec(select(Participant)), key=lambda seat: seat.pseudonym)
        db.add_all(Participation(round_id=round.id, participant_id=s.id, finished=True) for s in seats[::2])
        for seat, item in product(seats, ITEMS):
            last, key = None, {"round_id": round.id, "participant_id": seat.id, "item": item}
            for number in range(1, rng.randint(1, 13)):
                row = {
                    "answer": rng.choice([None, '{"rating":1}', '{"rating":9}']),
                    "reason": rng.choice(["", "", "Two\nlines,\t é"]),
                    "private": rng.random() < 0.3,
                    "status": rng.choice(["given", "given", "proxy", "conflict"]),
                }
                db.add(
                    Revision(**key, **row, number=number, item_version=1, fields="", tab="", salt="", entry=1)
                )
                last = last if row["status"] == "conflict" else row | {"answer": row["answer"] or ""}
            complete = unfinished or seat in seats[::2]
            if last and (last["answer"] or last["reason"]) and (complete or last["status"] == "proxy"):
                expected.append({"expert": seat.pseudonym, "group": seat.group, "item": item, **last})
    with installation.site.db.read() as db:
        protocol = protocol_of(installation.site, db, installation.study)
        answers = last_answers(db, protocol, round)
        assert last_answers(db, protocol, installation.round(2)).empty
    assert answers.to_dict("records") == expected
    lines = [
        f"{row['expert']}\t{row['group']}\t{row['item']}\t{row['answer']}"
        for row in expected
        if row["answer"]
    ]
    released = sha256("\n".join(["salt", "{}", *lines]).encode()).hexdigest()
    assert commitment(protocol, answers, "{}", "salt") == released


def test_judgments_outlast_an_edit_but_not_an_erasure(installation):
    installation.create(("",) * 3).open(1)
    for person in range(3):
        installation.answer(person, {"pain.rating": "7", "pain.reason": "It hurts."})
    installation.close(1)

    def judgments():
        with installation.site.db.write() as db:
            (study := db.get_one(Study, installation.study.id)).edition += 1
            return report_on(installation.site, db, study, 1, "panel").judgments

    assert judgments() is judgments()
    with installation.site.db.read() as db:
        seat = db.exec(select(Participant.id)).first()
    erase_person(installation.site, installation.study, seat, now=installation.now)
    assert sorted(judgments().history("pain", 1).now.reasons) == ["", "It hurts.", "It hurts."]
