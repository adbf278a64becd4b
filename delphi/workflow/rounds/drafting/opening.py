"""Making the draft part of the study, as its round opens."""

import secrets
from datetime import datetime
from typing import Any

from sqlmodel import col, select

from delphi.protocol.actions import Action
from delphi.protocol.rounds.lineage import Origin
from delphi.store.models.messages import Kind, Message, MessageStatus
from delphi.store.models.round_drafts import Lineage
from delphi.workflow.core import audit
from delphi.workflow.rounds.drafting.changes import Changes, store_changes
from delphi.workflow.rounds.drafting.composing import Composed, later_questions
from delphi.workflow.rounds.drafting.draft import DraftItem, NextRound
from delphi.workflow.rounds.drafting.lineage import lineage_digest
from delphi.workflow.studies.decisions import standing_decisions
from delphi.workflow.studies.studies import amend_settings, store_versions

_NEW_FORMAT = "Its kind, scale, options or criteria changed, so it goes on as a new item."


def _successors(draft: NextRound, each: DraftItem) -> list[DraftItem]:
    """Find the asked items that took an item's place, also by way of others that were never asked."""
    direct = (draft.items[id] for id in each.replaced_by)
    return [found for one in direct for found in ([one] if one.is_asked else _successors(draft, one))]


def _record_item(
    draft: NextRound,
    trail: audit.TrailWriter,
    composed: Composed,
    each: DraftItem,
    stored: dict[str, Any] | None,
    now: datetime,
) -> None:
    """Record what became of one item. `stored` has the audit details of its new version, if it has one."""
    entry: dict[str, Any] = {"now": now, "by": each.edit.by or audit.ENGINE, "round": draft.round.number}
    item, origin, sources = composed.items.get(each.id, each.live), each.origin, each.sources
    if not item:
        return
    if item.id != each.id:
        origin, sources = Origin.REWORDED, [each.id]
        trail.record(Action.ITEM_DROPPED, **entry, item=each.id, reason=_NEW_FORMAT, into=[item.id])
    elif each.status == "replaced" and each.live:
        into = _successors(draft, each)
        verb = "merged" if into[0].origin == Origin.MERGED else "split"
        reason = f"It was {verb} into {' and '.join(f'“{one.item.text[:200]}”' for one in into)}."
        entry["by"] = into[0].edit.by
        trail.record(Action.ITEM_DROPPED, **entry, item=each.id, reason=reason, into=[one.id for one in into])
    elif each.status == "dropped" and not each.was_dropped:
        trail.record(Action.ITEM_DROPPED, **entry, item=each.id, reason=each.reason)
    elif each.live and each.is_asked and (each.was_dropped or not each.is_proposed):
        trail.record(Action.ITEM_REOPENED, **entry, item=each.id)
    if stored and item.version == 1:
        trail.record(Action.ITEM_ADDED, **entry, origin=origin, **stored)
    elif stored:
        trail.record(Action.ITEM_REVISED, **entry, new_meaning=each.new_meaning, **stored)
    if not (stored or each.is_asked):
        # A note that serves as a decision's reason has reached the panel already.
        decision = (
            standing_decisions(draft.db, draft.live, draft.study.id).get(each.id) if each.note else None
        )
        origin = Origin.LEFT_OUT if each.note not in ("", decision and decision.reason) else ""
    if origin:
        row = Lineage(
            study_id=draft.study.id,
            round=draft.round.number,
            item=item.id,
            version=item.version,
            origin=origin,
            sources=sources,
            refs=each.edit.refs,
            note=each.note,
            salt=secrets.token_hex(8),
        )
        draft.db.add(row)
        trail.record(Action.LINEAGE_RECORDED, **entry, item=item.id, digest=lineage_digest(row))


def _follow_suggestions(draft: NextRound, composed: Composed) -> None:
    """Point suggestions at the items that they became. Those whose item was dropped unasked wait again."""
    gone = [id for id in draft.items if id not in composed.protocol.items_by_id]
    theirs = select(Message).filter_by(study_id=draft.study.id, kind=Kind.SUGGESTION)
    for message in draft.db.exec(theirs.where(col(Message.item).in_(gone))).all() if gone else ():
        if into := _successors(draft, draft.items[message.item]):
            message.item = into[0].id
        else:
            message.item, message.fate = "", MessageStatus.WAITING


def apply_draft(draft: NextRound, trail: audit.TrailWriter, composed: Composed, *, now: datetime) -> None:
    """Store the draft's items and settings, pass its changes on to the later rounds, and clear it."""
    db, study, round = draft.db, draft.study, draft.round
    if composed.items or composed.questions != round.items or composed.settings:
        for place, later in enumerate(draft.coming[1:], draft.place + 1):
            later.items = later_questions(draft, composed, place, later.items)
    if composed.settings:
        facts = amend_settings(study, composed.settings)
        by = draft.changes.by or audit.ENGINE
        trail.record(
            Action.ROUND_AMENDED, now=now, by=by, round=round.number, topics=composed.topics, **facts
        )
    versions = dict(zip(composed.items, store_versions(db, study, [*composed.items.values()]), strict=True))
    for id, each in draft.items.items():
        _record_item(draft, trail, composed, each, versions.get(id), now)
    _follow_suggestions(draft, composed)
    round.items, draft.row.is_held = composed.questions, False
    store_changes(db, draft.row, Changes())
