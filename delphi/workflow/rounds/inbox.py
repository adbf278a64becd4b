"""The coordinator's side of experts' messages. Nothing here says who wrote one."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session, col, func, select

from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.protocol.rounds.lineage import Origin
from delphi.protocol.study import Protocol
from delphi.questions.base import BaseItem
from delphi.store.models.messages import Clarification, Kind, Message, MessageStatus
from delphi.store.models.studies import Mail, MailState, Participant, Study
from delphi.workflow.answers.messages import LONGEST_MESSAGE
from delphi.workflow.core import audit, outbox
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.drafting.draft import next_round_draft
from delphi.workflow.rounds.drafting.edits import NewItem, editing
from delphi.workflow.rounds.invitees import seats_concerned
from delphi.workflow.studies.masking import name_mask
from delphi.workflow.studies.studies import protocol_of

CLARIFIED = "messages.clarified"
PAGE = 100


@dataclass(frozen=True)
class Received:
    key: str
    round: int
    item: str
    text: str
    fate: str


def counts(db: Session, study_id: int) -> Counter[tuple[str, bool]]:
    """Count a study's messages by kind and by whether they are waiting."""
    grouped = select(Message.kind, Message.fate, func.count())
    grouped = grouped.where(Message.study_id == study_id, Message.kind != Kind.UNSENT)
    found: Counter[tuple[str, bool]] = Counter()
    for kind, fate, n in db.exec(grouped.group_by(Message.kind, Message.fate)):
        found[kind, fate == MessageStatus.WAITING] += n
    return found


def received(
    site: Site, db: Session, study_id: int, kind: Kind, *, waiting: bool, page: int = 1
) -> list[Received]:
    """Return a page of messages, by item and with names masked.

    Suggestions are in alphabetical order, which brings similar ones together.
    """
    waits = col(Message.fate) == MessageStatus.WAITING
    query = (
        select(Message)
        .where(Message.study_id == study_id, Message.kind == kind, waits if waiting else ~waits)
        .order_by(Message.item, func.lower(Message.text) if kind == Kind.SUGGESTION else col(Message.id))
        .order_by(Message.key)  # a total order keeps pages from repeating or skipping messages
    )
    messages, mask = db.exec(query.offset(PAGE * (page - 1)).limit(PAGE)), name_mask(site, db, study_id)
    return [Received(each.key, each.round, each.item, mask(each.text), each.fate) for each in messages]


def _chosen(db: Session, study: Study, kind: Kind, keys: Collection[str]) -> Sequence[Message]:
    query = select(Message).where(Message.study_id == study.id, Message.kind == kind)
    if not (found := db.exec(query.where(col(Message.key).in_(keys))).all()):
        raise Refused(f"Tick at least one {kind}.")
    return found


def _waiting(db: Session, study: Study, kind: Kind, keys: Collection[str]) -> Sequence[Message]:
    found = _chosen(db, study, kind, keys)
    if any(message.fate != MessageStatus.WAITING for message in found):
        raise Refused(f"A {kind} that you chose has been dealt with meanwhile. Nothing more was done.")
    return found


def _item(site: Site, db: Session, study: Study, item: str) -> BaseItem:
    if (question := protocol_of(site, db, study).items_by_id.get(item)) is None:
        raise Refused("Choose one of the study’s items.")
    return question


def _mail_panel(db: Session, protocol: Protocol, clarification: Clarification, now: datetime) -> None:
    """Queue mail about a clarification for the groups that are asked its item.

    A mail that still waits will carry it too, so several make one mail.
    """
    pending = select(Mail.participant_id).where(
        Mail.study_id == clarification.study_id, Mail.kind == CLARIFIED, Mail.state == MailState.WAITING
    )
    people = db.exec(
        outbox.reachable_seats(clarification.study_id).where(col(Participant.id).not_in(pending))
    )
    concerned = seats_concerned(db, protocol, clarification.study_id, clarification.item)
    about = {"study_id": clarification.study_id, "details": {"since": clarification.id}}
    outbox.queue_for_seats(
        db, CLARIFIED, str(clarification.id), concerned.intersection(people), now=now, **about
    )


def answer(site: Site, study: Study, keys: Collection[str], text: str, *, by: str, now: datetime) -> None:
    """Answer questions about one item, for the whole panel. The questions themselves are not passed on."""
    if not 0 < len(text) <= LONGEST_MESSAGE:
        raise Refused(f"Write an answer of up to {LONGEST_MESSAGE:,} characters.")
    with site.db.write() as db:
        trail, study = audit.lock_trail(db, study.id), db.get_one(Study, study.id)
        questions = _waiting(db, study, Kind.QUESTION, keys)
        if len({each.item for each in questions}) > 1:
            raise Refused("Answer the questions about one item at a time.")
        item = _item(site, db, study, questions[0].item)
        for question in questions:
            question.fate = MessageStatus.ACCEPTED
        clarification = Clarification(study_id=study.id, item=item.id, version=item.version, text=text)
        db.add(clarification)
        db.flush()
        study.edition += 1
        trail.record(Action.ITEM_CLARIFIED, now=now, by=by, item=item.id, digest=audit.digest(text))
        _mail_panel(db, protocol_of(site, db, study), clarification, now)


def decide(
    site: Site,
    study: Study,
    kind: Kind,
    keys: Collection[str],
    fate: MessageStatus,
    *,
    by: str,
    now: datetime,
) -> int:
    """Approve posts, decline messages, or put them back to wait. Return how many there were."""
    with site.db.write() as db:
        trail, messages = audit.lock_trail(db, study.id), _chosen(db, study, kind, keys)
        for message in messages:
            message.fate = fate
            if kind == Kind.SUGGESTION:
                message.item = ""
        verb = {
            MessageStatus.ACCEPTED: "approved",
            MessageStatus.DECLINED: "declined",
            MessageStatus.WAITING: "reopened",
        }[fate]
        trail.record(Action(f"{kind}s.{verb}"), now=now, by=by, count=len(messages))
    return len(messages)


def _merge(db: Session, study: Study, keys: Collection[str], item: str, by: str, now: datetime) -> None:
    suggestions = _waiting(db, study, Kind.SUGGESTION, keys)
    for suggestion in suggestions:
        suggestion.fate, suggestion.item = MessageStatus.ACCEPTED, item
    audit.record(db, study.id, Action.SUGGESTIONS_MERGED, now=now, by=by, item=item, count=len(suggestions))


def merge_into(
    site: Site, study: Study, keys: Collection[str], item: str, *, by: str, now: datetime
) -> BaseItem:
    """Record that an item of the study, or of the next round's draft, covers these suggestions."""
    with site.db.write() as db:
        audit.lock_trail(db, study.id)
        study = db.get_one(Study, study.id)
        draft = next_round_draft(site, db, study)
        if draft and item in draft.items and not draft.items[item].live:
            with editing(site, db, study, by=by, now=now) as editor:
                editor.cover(item, list(keys))
            question = draft.items[item].item
        else:
            question = _item(site, db, study, item)
        _merge(db, study, keys, item, by, now)
    return question


def merge_into_new(
    site: Site,
    study: Study,
    keys: Collection[str],
    *,
    text: str,
    help: str,
    domain: str,
    by: str,
    now: datetime,
) -> BaseItem:
    """Add an item to the next round's draft, and record that it covers these suggestions."""
    with site.db.write() as db, editing(site, db, study, by=by, now=now) as editor:
        refs = [each.key for each in _waiting(db, study, Kind.SUGGESTION, keys)]
        id = editor.add(NewItem(text, help, domain, origin=Origin.SUGGESTION, refs=refs))
        _merge(db, study, keys, id, by, now)
        return editor.item(id).item
