"""Saving all that an editor did to one item: its decision, its next wording, and a comment.

Each field comes with the value that the editor was shown. So two editors can change different fields of one
item, and neither can overwrite what they have not seen.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from delphi.errors import Refused
from delphi.markdown import source_of
from delphi.protocol.rounds.decisions import STATUS_LABELS, Status, departs
from delphi.store.models.studies import Study
from delphi.workflow.accounts.roles import Role
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.review.comments import add_comment
from delphi.workflow.review.decisions import latest_results, record_decision
from delphi.workflow.review.worklist import Row, Worklist, worklist_of
from delphi.workflow.rounds.drafting.edits import Editor, editing

WORDING, DECISION = ("text", "help", "is_correction"), ("decision", "reason")
_OF_THE_DRAFT = (*WORDING, "note")
_STOPS = (".", "?", "!", ";", "。")


class Conflict(Refused):
    """A colleague changed these fields after the editor was shown them."""

    def __init__(self, fields: Sequence[str]) -> None:
        super().__init__("Someone else changed this item after you opened it, so nothing was saved.")
        self.fields = fields


@dataclass(frozen=True)
class ItemWork:
    item: str
    values: Mapping[str, Any] = field(default_factory=dict)
    """New values for any of the fields of `fields_of`, other than `is_asked`."""
    shown: Mapping[str, Any] = field(default_factory=dict)
    """The values that the editor was shown. A field that is missing here is not checked."""
    next_round: int | None = None
    """The number of the round that the editor took themselves to be drafting."""
    drop: str | None = None
    """The reason for dropping the item. If it is empty, the decision's reason or the note is used."""
    restore: bool = False
    undo: bool = False
    """Whether to take back all of the draft's changes to the item."""
    merge_with: Sequence[str] = ()
    """The other items' ids or labels."""
    split_into: Sequence[str] = ()
    comment: str = ""

    @property
    def changes(self) -> dict[str, Any]:
        return {name: value for name, value in self.values.items() if self.shown.get(name, ...) != value}

    @property
    def is_empty(self) -> bool:
        return not (self.changes or self.steps or self.comment)

    @property
    def role_needed(self) -> Role:
        """The whole team may comment, and the rest takes an editor."""
        return "editor" if self.changes or self.steps else "observer"

    @property
    def edits_draft(self) -> bool:
        return bool(self.steps or self.changes.keys() & _OF_THE_DRAFT)

    @property
    def steps(self) -> int:
        """Count the steps that change which items are asked."""
        return sum(
            map(bool, (self.drop is not None, self.restore, self.undo, self.merge_with, self.split_into))
        )


def fields_of(row: Row) -> dict[str, Any]:
    draft, decision = row.draft, row.decision
    return {
        "text": source_of(row.item.text).replace("\r\n", "\n").strip(),
        "help": source_of(row.item.help).replace("\r\n", "\n").strip(),
        "is_correction": bool(draft and draft.is_changed and not draft.new_meaning),
        "note": draft.note if draft else "",
        "is_asked": bool(draft and draft.is_asked),
        "decision": decision.status if decision else None,
        "reason": decision.reason if decision else "",
    }


def _require_current(work: ItemWork, present: Mapping[str, Any], worklist: Worklist) -> None:
    changes, draft = work.changes, worklist.draft
    if work.edits_draft and draft and work.next_round not in (None, draft.round.number):
        raise Refused(
            f"Round {work.next_round} is no longer the one to come, so nothing was saved. "
            f"If you save again, it applies from round {draft.round.number}."
        )
    # A change also rests on these fields, though it does not write them.
    rests_on = {*changes, *(DECISION if changes.keys() & DECISION else ())}
    # Whether earlier answers compare is a judgment on one wording, and must not pass to a colleague's.
    rests_on |= {"is_correction"} if "text" in changes else set()
    rests_on |= {*WORDING} if "is_correction" in changes else set()
    rests_on |= {"is_asked"} if work.edits_draft else set()
    rests_on |= {"text", "note"} if work.steps else set()
    stale = [
        name
        for name, value in present.items()
        if name in rests_on and work.shown.get(name, value) != value and changes.get(name, ...) != value
    ]
    if stale:
        raise Conflict(stale)


def _named(worklist: Worklist, names: Sequence[str]) -> list[Row]:
    by_label = {row.label.casefold(): row for row in worklist.rows.values()}
    found = {name: by_label.get(name.casefold()) or worklist.rows.get(name) for name in names}
    if unknown := [name for name, row in found.items() if not row]:
        raise Refused(f"There is no item {unknown[0][:80]} to merge with. Give the numbers from the list.")
    return [row for row in found.values() if row]


def _joined(wordings: Sequence[str]) -> str:
    *first, last = wordings
    return " ".join([*(each if each.endswith(_STOPS) else f"{each};" for each in first), last])


def _edit_draft(editor: Editor, worklist: Worklist, work: ItemWork, values: Mapping[str, Any]) -> str:
    """Carry out the changes to the draft, and return the id of the item that stands for this one."""
    id, text, help, note = work.item, values["text"], values["help"], values["note"]
    if work.merge_with:
        others = [row for row in _named(worklist, work.merge_with) if row.id != id]
        if "text" not in work.changes:
            text = _joined([text, *(fields_of(row)["text"] for row in others)])
        return editor.merge([id, *(row.id for row in others)], text=text, help=help, note=note)
    if work.undo:
        editor.undo(id)
        return id
    if work.restore:
        editor.restore(id)
    if work.changes.keys() & WORDING:
        editor.reword(id, text=text, help=help, new_meaning=not values["is_correction"])
    if note != editor.item(id).note:
        editor.set_note(id, note=note)
    if work.split_into:
        if len(set(parts := [part for part in work.split_into if part])) < len(parts):
            raise Refused("Give each part of the split a wording of its own.")
        return editor.split(id, texts=work.split_into, note=note)[0]
    if work.drop is not None:
        editor.drop(id, reason=work.drop or values["reason"] or note)
    return id


def _decision_of(work: ItemWork, row: Row, values: Mapping[str, Any]) -> tuple[Status | None, str]:
    """Return the status and its reason. A reason that is needed can be the one for the panel or the drop."""
    status, reason = values["decision"], values["reason"]
    if status is None:
        if reason and "reason" in work.changes and work.drop is None:
            raise Refused("Choose the decision that this reason is for.")
        return None, ""
    if status not in STATUS_LABELS:
        raise Refused("Choose one of the decisions.")
    return status, reason or ((work.drop or values["note"]) if departs(status, row.findings.outcome) else "")


def _save(
    site: Site, trail: audit.TrailWriter, editor: Editor | None, work: ItemWork, *, by: str, now: datetime
) -> str:
    study = trail.db.get_one(Study, trail.trail)
    worklist = worklist_of(site, trail.db, study, "coordinator", editor.draft if editor else None)
    if not (row := worklist.rows.get(work.item)):
        raise Refused(f"The study has no item “{work.item[:80]}”.")
    if work.steps > 1:
        raise Refused("Do one of these at a time: merge, split, drop, restore or undo.")
    _require_current(work, present := fields_of(row), worklist)
    values = present | work.changes
    if work.changes.keys() & DECISION:
        status, reason = _decision_of(work, row, values)
        if status or row.decision:
            record_decision(site, trail, row.id, status, reason=reason, by=by, now=now)
    if work.comment:
        add_comment(trail, row.id, work.comment, round=worklist.report.last.round, by=by, now=now)
    return _edit_draft(editor, worklist, work, values) if editor else row.id


def save_work(site: Site, study: Study, work: ItemWork, *, by: str, now: datetime) -> str:
    """Save all of the work or none. Return the item's id or, after a merge or split, the first new one's."""
    if work.is_empty:
        return work.item
    with site.db.read() as db:
        latest_results(site, db, study)  # A long report is built before the lock, so that no save waits.
    with site.db.write() as db:
        if not work.edits_draft:
            return _save(site, audit.lock_trail(db, study.id), None, work, by=by, now=now)
        with editing(site, db, study, by=by, now=now) as editor:
            return _save(site, editor.trail, editor, work, by=by, now=now)
