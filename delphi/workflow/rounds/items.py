"""Changing a launched study's items. Every change is a new version; nothing is deleted."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import count
from typing import Any

from sqlalchemy import insert
from sqlmodel import Session, col, select, update

from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.protocol.criteria import CriteriaItem
from delphi.protocol.editing.study_templates import scale_settings
from delphi.protocol.study import Protocol
from delphi.protocol.validation import checked
from delphi.questions.base import BaseItem, Question
from delphi.questions.rating import Rating
from delphi.store.connections.database import table
from delphi.store.connections.queries import bind_ids
from delphi.store.models.studies import ItemVersion, Participation, Revision, Round, RoundState, Study
from delphi.workflow.answers.counting import COUNTED, DRAFT
from delphi.workflow.answers.saving import batch_digest, blank_revision
from delphi.workflow.core import audit, outbox
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.lifecycle import planned_number
from delphi.workflow.studies.studies import item_versions, protocol_of, rounds_of, version_digests


def _lock_study(
    site: Site, db: Session, study: Study
) -> tuple[audit.TrailWriter, Study, Protocol, list[Round]]:
    """Lock the study's trail. Return it, the study, its protocol and the rounds that are not over."""
    trail, study = audit.lock_trail(db, study.id), db.get_one(Study, study.id)
    if study.ended:
        raise Refused("The study has ended, so its items cannot change.")
    over = (RoundState.CLOSED, RoundState.CANCELLED)
    rounds = [round for round in rounds_of(db, study.id) if round.state not in over]
    if any(round.meeting_id for round in rounds):
        raise Refused("A meeting is under way, so the study’s items cannot change.")
    return trail, study, protocol_of(site, db, study), rounds


def _still_to_open(rounds: list[Round]) -> list[Round]:
    if not (later := [round for round in rounds if round.state == RoundState.SCHEDULED]):
        raise Refused("No round is left to open.")
    return later


def _known(protocol: Protocol, item: str) -> BaseItem:
    if item not in protocol.items_by_id:
        raise Refused(f"The study has no item “{item}”.")
    return protocol.items_by_id[item]


def store_version(db: Session, study: Study, question: BaseItem) -> dict[str, Any]:
    """Store an item version, and return the audit details that vouch for it."""
    positions = {row.item: row.position for row in item_versions(db, study.id)}
    position, spec = positions.get(question.id, len(positions)), question.model_dump(mode="json")
    db.add(
        ItemVersion(
            study_id=study.id, item=question.id, version=question.version, position=position, spec=spec
        )
    )
    study.edition += 1
    digest = version_digests(db, study.id)[question.id, question.version]
    return {"item": question.id, "version": question.version, "digest": digest}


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


def _blank_item(protocol: Protocol) -> BaseItem:
    id = next(name for number in count(1) if (name := f"added-{number}") not in protocol.items_by_id)
    if protocol.criteria:
        return CriteriaItem(id=id, text="New")
    like = next((item for item in protocol.items if isinstance(item, Rating)), None)
    shared = like.model_dump(include={"scale", "anchors"}) if like else scale_settings("agreement-9")
    return Rating(id=id, text="New", **shared)


def versions_of(db: Session, study: Study, item: str) -> Sequence[ItemVersion]:
    own = select(ItemVersion).where(ItemVersion.study_id == study.id, ItemVersion.item == item)
    return db.exec(own.order_by(col(ItemVersion.version))).all()


def add_item(
    site: Site, study: Study, *, text: str, by: str, now: datetime, help: str = "", domain: str = ""
) -> BaseItem:
    """Add an item from the next round on. It is judged on the study's criteria, or rated on its scale."""
    with site.db.write() as db:
        trail, study, protocol, rounds = _lock_study(site, db, study)
        later = _still_to_open(rounds)
        question = _changed(_blank_item(protocol), {"text": text, "help": help, "domain": domain})
        checked(Protocol, {**study.protocol, "items": [*protocol.items, question]})
        for round in later:
            named = protocol.rounds[planned_number(db, protocol, round) - 1].criteria
            own = [q.id for q in protocol.questions_for(question) if not named or q.criterion in named]
            round.items = [*round.items, *own]
        trail.record(
            Action.ITEM_ADDED, now=now, by=by, round=later[0].number, **store_version(db, study, question)
        )
    return question


def drop_item(site: Site, study: Study, item: str, *, reason: str, by: str, now: datetime) -> None:
    """Stop asking an item from the next round on. Its answers so far stay in the results."""
    if not reason:
        raise Refused("Give a reason for dropping the item. It goes into the record.")
    with site.db.write() as db:
        trail, study, protocol, rounds = _lock_study(site, db, study)
        question, later = _known(protocol, item), _still_to_open(rounds)
        asked = {id for round in later for id in round.items}
        if asked.isdisjoint(own := {each.id for each in protocol.questions_of(item)}):
            raise Refused(f"No later round asks “{question.text}”.")
        for other in (protocol.questions[id] for id in protocol.questions if id in asked and id not in own):
            if own.intersection((getattr(other, "given", None), *getattr(other, "between", ()))):
                raise Refused(f"“{other.text}” builds on this item. Drop that one first.")
        for round in later:
            round.items = [id for id in round.items if id not in own]
        trail.record(Action.ITEM_DROPPED, now=now, by=by, item=item, round=later[0].number, reason=reason)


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
    """Reword an item.

    With a new meaning it is asked again, and earlier answers are not compared with later.
    """
    with site.db.write() as db:
        trail, study, protocol, rounds = _lock_study(site, db, study)
        old, round = _known(protocol, item), rounds[0]
        meaning = old.version + 1 if new_meaning else old.comparable_from
        new = _changed(
            old,
            {
                "text": text,
                "help": help,
                "version": old.version + 1,
                "comparable_from": meaning,
                "wordings": wordings,
            },
        )
        worded = {"text", "help", "wordings"}
        if new.model_dump(include=worded) == old.model_dump(include=worded):
            raise Refused("The wording is the same as before.")
        if new_meaning:
            _bring_back(db, protocol, rounds, old)
        stored = store_version(db, study, new)
        trail.record(
            Action.ITEM_REVISED, now=now, by=by, round=round.number, new_meaning=new_meaning, **stored
        )
        if new_meaning and round.state != RoundState.SCHEDULED:
            _ask_again(db, trail, round, protocol.questions_for(new), now)
    return new


def _bring_back(db: Session, protocol: Protocol, rounds: list[Round], item: BaseItem) -> None:
    """Put into the next round those of an item's questions that no round was to ask under its new words."""
    study_id, own = rounds[0].study_id, {question.id for question in protocol.questions_of(item.id)}
    coming = own.intersection(id for round in rounds for id in round.items)
    earlier = own.intersection(id for round in rounds_of(db, study_id) for id in round.items)
    if not (missing := (earlier or own) - coming):
        return
    if item.id in {entry["item"] for entry in audit.details_of(db, study_id, Action.ITEM_DROPPED).values()}:
        raise Refused("This item was dropped, so no one would rate its new meaning. Add a new item instead.")
    if not (later := [round for round in rounds if round.state == RoundState.SCHEDULED]):
        raise Refused("No round is left to ask this item again, so its meaning cannot change.")
    for round in later[:1] if protocol.carry == "all" else later:
        asked = {*round.items, *missing}
        round.items = [id for id in protocol.questions if id in asked]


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
