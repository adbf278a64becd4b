"""Correcting a live item, which cannot wait for the next round. Every change is a new version."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import insert
from sqlmodel import Session, col, select, update

from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.protocol.study import Protocol
from delphi.protocol.validation import checked
from delphi.questions.base import BaseItem, Question
from delphi.store.connections.database import table
from delphi.store.connections.queries import bind_ids
from delphi.store.models.studies import ItemVersion, Participation, Revision, Round, RoundState, Study
from delphi.workflow.answers.counting import COUNTED, DRAFT
from delphi.workflow.answers.judgments import closed_rounds
from delphi.workflow.answers.saving import batch_digest, blank_revision
from delphi.workflow.core import audit, outbox
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.drafting.edits import editing
from delphi.workflow.rounds.meeting_rounds import running_meeting
from delphi.workflow.studies.seats import round_under_way
from delphi.workflow.studies.studies import protocol_of, rounds_of, store_versions


def store_version(db: Session, study: Study, question: BaseItem) -> dict[str, Any]:
    return store_versions(db, study, [question])[0]


def _changed(question: BaseItem, changes: Mapping[str, Any]) -> BaseItem:
    if not str(changes["text"]).strip():
        raise Refused("Enter the item’s wording.")
    return checked(type(question), question.model_dump(mode="json") | dict(changes))


def store_question(
    db: Session, trail: audit.TrailWriter, study: Study, old: Question | None, new: Question, **entry: Any
) -> None:
    """Store a question unless it is already there. A new wording under a known id counts as a new meaning."""
    if old is None:
        trail.record(Action.ITEM_ADDED, **entry, **store_version(db, study, new))
    elif old.text != new.text:
        new = new.model_copy(update=dict.fromkeys(("version", "comparable_from"), old.version + 1))
        trail.record(Action.ITEM_REVISED, new_meaning=True, **entry, **store_version(db, study, new))


def versions_of(db: Session, study: Study, item: str) -> Sequence[ItemVersion]:
    own = select(ItemVersion).where(ItemVersion.study_id == study.id, ItemVersion.item == item)
    return db.exec(own.order_by(col(ItemVersion.version))).all()


def revise_item(
    site: Site,
    study: Study,
    item: str,
    *,
    text: str,
    help: str,
    new_meaning: bool,
    by: str,
    now: datetime,
    wordings: Sequence[tuple[str, str, str]] = (),
) -> BaseItem:
    """Reword an item at once. With a new meaning, those who have answered it in this round are asked again.

    A new meaning for an item that no open round asks goes into the next round's draft instead.
    """
    with site.db.write() as db:
        trail, study = audit.lock_trail(db, study.id), db.get_one(Study, study.id)
        if study.ended:
            raise Refused("The study has ended, so its items cannot change.")
        if running_meeting(db, study.id):
            raise Refused("A meeting is under way, so the study’s items cannot change.")
        protocol, round = protocol_of(site, db, study), round_under_way(db, study.id)
        if not (old := protocol.items_by_id.get(item)):
            raise Refused(f"The study has no item “{item}”.")
        words = {"text": text, "help": help, "wordings": wordings}
        meaning = old.version + 1 if new_meaning else old.comparable_from
        new = _changed(old, words | {"version": old.version + 1, "comparable_from": meaning})
        if new.model_dump(include={*words}) == old.model_dump(include={*words}):
            raise Refused("The wording is the same as before.")
        own = {question.id for question in protocol.questions_of(item)}
        if new_meaning and (not round or own.isdisjoint(round.items)):
            with editing(site, db, study, by=by, now=now) as editor:
                editor.reword(item, text=text, help=help)
                editor.translate(item, wordings)
            return new
        if new_meaning and round:
            _ask_other_criteria(db, protocol, round, own)
        number = round.number if round else len(closed_rounds(db, study.id)) + 1
        stored = store_version(db, study, new)
        trail.record(Action.ITEM_REVISED, now=now, by=by, round=number, new_meaning=new_meaning, **stored)
        if new_meaning and round:
            _ask_again(db, trail, round, protocol.questions_for(new), now)
    return new


def _ask_other_criteria(db: Session, protocol: Protocol, round: Round, own: set[str]) -> None:
    """Put into the next round those of an item's cells that only its old meaning was judged on."""
    rounds = rounds_of(db, round.study_id)
    later = [each for each in rounds if each.state == RoundState.SCHEDULED]
    coming = {id for each in (round, *later) for id in each.items}
    if missing := own.intersection(id for each in rounds for id in each.items) - coming:
        if not later:
            raise Refused("No round is left to ask this item’s other criteria again. Add a round first.")
        asked = {*later[0].items, *missing}
        later[0].items = [id for id in protocol.questions if id in asked]


def _ask_again(
    db: Session, trail: audit.TrailWriter, round: Round, questions: Sequence[Question], now: datetime
) -> None:
    """Put a blank revision on top of each answer, so that no one thinks that their old one counts.

    The blank keeps the answer's status, or a paper form would seem to have been entered by the person
    themselves.
    """
    ids, version = [question.id for question in questions], questions[0].version
    theirs = select(Revision).where(Revision.round_id == round.id, col(Revision.item).in_(ids))
    rows = db.exec(theirs.order_by(col(Revision.number))).all()
    numbers = {(row.participant_id, row.item): row.number for row in rows}
    latest = {(row.participant_id, row.item): row for row in rows if row.status in COUNTED}
    added = [
        blank_revision(row) | {"number": numbers[key] + 1, "item_version": version, "entry": trail.length + 1}
        for key, row in latest.items()
        if row.fields != "{}" or row.reason or row.status == DRAFT
    ]
    people = list(dict.fromkeys(row["participant_id"] for row in added))
    if not added:
        return
    db.connection().execute(insert(table(Revision)), added)
    trail.record(Action.ANSWERS_SAVED, now=now, by=audit.EXPERT, digest=batch_digest(added))
    concerned = (
        col(Participation.round_id) == round.id,
        col(Participation.participant_id).in_(bind_ids(people)),
    )
    db.connection().execute(update(Participation).where(*concerned).values(finished=False))
    outbox.queue_for_panel(db, outbox.REWORDED, round, now=now, occasion=trail.length, only=people)
