"""Editing the items of the next round's draft. Nothing here reaches an expert before the round opens."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from typing import Any

from sqlmodel import Session

from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.protocol.rounds.lineage import LONGEST_NOTE, Origin
from delphi.questions.base import BaseItem
from delphi.store.models.studies import Study
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.drafting.changes import ItemEdit, store_changes
from delphi.workflow.rounds.drafting.composing import builds_on, compose, needs_new_id
from delphi.workflow.rounds.drafting.draft import DraftItem, NextRound, next_round_draft
from delphi.workflow.rounds.drafting.proposal import read_item, usual_settings

MOST_PARTS = 20
_HISTORY = {"version", "comparable_from", "wordings"}
_MEANING = ("text", "target")


class StaleEdit(Refused):
    """Someone else changed the item after this editor loaded it."""

    def __init__(self, current: DraftItem) -> None:
        now = f"now reads “{current.item.text[:200]}”" + " and is not asked" * (not current.is_asked)
        super().__init__(f"Nothing was saved. The item was changed after you opened it, and {now}.")
        self.current = current


@dataclass(frozen=True)
class NewItem:
    text: str
    help: str = ""
    domain: str = ""
    origin: Origin = Origin.ADDED
    refs: Sequence[str] = ()
    sources: Sequence[str] = ()
    note: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Any other settings of an item. Without a `kind` it is asked as the study's items usually are."""


def _words(text: str, what: str) -> str:
    if len(text := text.strip()) > LONGEST_NOTE:
        raise Refused(f"The {what} has {len(text):,} characters, and the limit is {LONGEST_NOTE:,}.")
    return text


def _settings(item: BaseItem) -> dict[str, Any]:
    return item.model_dump(mode="json", exclude=_HISTORY)


def _differences(live: BaseItem, item: BaseItem) -> dict[str, Any]:
    """Return what `changed_item` needs to make the one from the other."""
    before, after = _settings(live), _settings(item)
    if before.get("kind") == after.get("kind"):
        return {key: value for key, value in after.items() if value != before[key]}
    own = {
        key: value for key, value in after.items() if key not in BaseItem.model_fields or value != before[key]
    }
    return {"kind": ""} | own


class Editor:
    """Changes a draft within one transaction. A `stamp` is the one that the item had when it was shown."""

    def __init__(self, draft: NextRound, trail: audit.TrailWriter, by: str) -> None:
        self.draft, self.trail, self.by = draft, trail, by
        self.edited: dict[str, None] = {}
        self.needs_check = False
        """Whether an edit could make the protocol unsound. A new wording cannot, and a check takes time."""
        self._is_behind = False
        self.taken = {*draft.items, *draft.changes.items, *draft.live.named}
        self.taken.update(each.id for plan in (draft.plan, *draft.live.rounds) for each in plan.lists)
        self._free_ids = (id for number in count(1) if (id := f"added-{number}") not in self.taken)

    @property
    def items(self) -> dict[str, DraftItem]:
        if self._is_behind:
            self.draft.refresh()
            self._is_behind = False
        return self.draft.items

    def item(self, id: str, stamp: str | None = None) -> DraftItem:
        # The others need not be worked out again, which would make many edits at once slow.
        items = self.items if id in self.edited or id not in self.draft.items else self.draft.items
        if id not in items:
            raise Refused(f"The study has no item “{id}”.")
        if stamp is not None and stamp != items[id].stamp:
            raise StaleEdit(items[id])
        return items[id]

    def _change(self, id: str, **changes: Any) -> None:
        edits = self.draft.changes.items
        edits[id] = edits.get(id, ItemEdit()).model_copy(update=changes | {"by": self.by})
        if edits[id] == ItemEdit(by=self.by):
            del edits[id]
        self.edited[id], self._is_behind = None, True

    def add(self, new: NewItem, replaces: Sequence[str] = ()) -> str:
        if not new.text.strip():
            raise Refused("Enter the item’s wording.")
        settings = {"text": new.text, "help": new.help, "domain": new.domain, **new.settings}
        if "kind" not in settings and "criteria" not in settings:
            settings = usual_settings(self.draft.live, bool(self.draft.changes.criteria)) | settings
        if (id := str(settings.get("id") or next(self._free_ids))) in self.taken:
            raise Refused(f"The id “{id}” is taken. Give the new item another, or none.")
        if unknown := [each for each in new.sources if each not in self.draft.live.items_by_id]:
            raise Refused(f"The study has no item “{unknown[0]}”.")
        lineage = {"sources": list(new.sources), "refs": list(new.refs), "replaces": list(replaces)}
        settings, note = _settings(read_item(settings | {"id": id})), _words(new.note, "note")
        self._change(id, settings=settings, is_asked=True, origin=new.origin, note=note, **lineage)
        self.taken.add(id)
        self.needs_check = True
        return id

    def change(self, item: BaseItem, *, new_meaning: bool | None = None, stamp: str | None = None) -> str:
        """Give an item other settings. Unless it is said otherwise, another wording is another meaning."""
        each = self.item(item.id, stamp)
        changed = _differences(each.item, item)
        self.needs_check |= bool(changed.keys() - {"text", "help"})
        if not each.live:
            if changed:
                lineage = {"origin": each.edit.origin, "sources": each.sources}
                self._change(item.id, settings=_settings(item), is_asked=each.is_asked, **lineage)
            return item.id
        settings = _differences(each.live, item)
        if new_meaning is None:
            was_reworded = any(key in each.edit.settings for key in _MEANING)
            new_meaning = each.new_meaning if was_reworded else any(key in settings for key in _MEANING)
        is_asked, new_meaning = each.edit.is_asked, bool(settings and new_meaning)
        if new_meaning and not each.replaced_by:
            is_asked = True
        elif each.new_meaning and not settings and is_asked:
            is_asked = None
        reason = "" if is_asked else each.reason
        self._change(item.id, settings=settings, new_meaning=new_meaning, is_asked=is_asked, reason=reason)
        return item.id

    def reword(
        self,
        id: str,
        *,
        text: str,
        help: str | None = None,
        note: str | None = None,
        new_meaning: bool = True,
        stamp: str | None = None,
    ) -> str:
        each = self.item(id, stamp)
        if not text.strip():
            raise Refused("Enter the item’s wording.")
        words = {"text": text} | ({} if help is None else {"help": help})
        self.change(read_item(each.item.model_dump(mode="json") | words), new_meaning=new_meaning)
        return id if note is None else self.set_note(id, note=note)

    def set_note(self, id: str, *, note: str, stamp: str | None = None) -> str:
        self.item(id, stamp)
        self._change(id, note=_words(note, "note"))
        return id

    def translate(self, id: str, wordings: Sequence[tuple[str, str, str]]) -> None:
        """Give an item's present wording and help in other languages, as (language, text, help)."""
        originals, typed = _settings(self.item(id).item), self.draft.changes.translations
        for code, *texts in wordings:
            own = {
                ("items", id, key): (originals[key], new)
                for key, new in zip(("text", "help"), texts, strict=True)
            }
            others = [each for each in typed.get(code, ()) if each[0] not in own]
            typed[code] = others + [(path, *pair) for path, pair in own.items() if pair[0]]

    def cover(self, id: str, keys: Sequence[str]) -> None:
        """Record that a new item also stands for these suggestions."""
        self._change(id, refs=[*self.item(id).edit.refs, *keys])

    def _require_unneeded(self, going: Sequence[DraftItem]) -> None:
        if not (self.draft.live.related or any(map(self._builds, self.draft.changes.items.values()))):
            return
        protocol, ids = self.draft.live, {each.id for each in going}
        own = {question.id for each in going for question in protocol.questions_for(each.item)}
        for other in (each.item for each in self.items.values() if each.is_asked and each.id not in ids):
            if any(own.intersection(builds_on(question)) for question in protocol.questions_for(other)):
                raise Refused(f"“{other.text}” builds on this item. Drop that one first.")

    @staticmethod
    def _builds(edit: ItemEdit) -> bool:
        return "given" in edit.settings or "between" in edit.settings

    def _replace(self, old: Sequence[DraftItem], origin: Origin, text: str, help: str, note: str) -> str:
        """Add an item like the first of `old`. Lineage leads through a new item to what that came from."""
        sources = dict.fromkeys(id for each in old for id in ([each.id] if each.live else each.sources))
        refs = dict.fromkeys(ref for each in old for ref in each.edit.refs)
        settings = {"criteria": ()} if "kind" not in (first := _settings(old[0].item)) else {}
        settings |= {key: value for key, value in first.items() if key not in ("id", "text", "help", "tags")}
        new = NewItem(
            text, help, origin=origin, refs=[*refs], sources=[*sources], note=note, settings=settings
        )
        return self.add(new, replaces=[each.id for each in old])

    def _replaceable(self, ids: Sequence[str], stamps: Mapping[str, str | None]) -> list[DraftItem]:
        found = [self.item(id, stamps.get(id)) for id in dict.fromkeys(ids)]
        if gone := [each for each in found if self.items[each.id].replaced_by]:
            raise Refused(f"“{gone[0].item.text[:60]}” has already been merged or split.")
        self._require_unneeded(found)
        return found

    def merge(
        self, ids: Sequence[str], *, text: str, help: str = "", note: str = "", stamps: Mapping[str, str] = {}
    ) -> str:
        if not 2 <= len(set(ids)) <= MOST_PARTS:
            raise Refused(f"Choose from 2 to {MOST_PARTS} items to merge.")
        return self._replace(self._replaceable(ids, stamps), Origin.MERGED, text, help, note)

    def split(self, id: str, *, texts: Sequence[str], note: str = "", stamp: str | None = None) -> list[str]:
        if not 2 <= len(texts := [text for text in texts if text.strip()]) <= MOST_PARTS:
            raise Refused(f"Give from 2 to {MOST_PARTS} wordings to split the item into.")
        (old,) = self._replaceable([id], {id: stamp})
        return [self._replace([old], Origin.SPLIT, text, _settings(old.item)["help"], note) for text in texts]

    def drop(self, id: str, *, reason: str, stamp: str | None = None) -> str:
        """Stop asking an item. Its answers so far stay in the results."""
        each = self.item(id, stamp)
        if each.live and not reason.strip():
            raise Refused("Give a reason for dropping the item. It goes into the record.")
        self._require_unneeded([each])
        self._change(id, is_asked=False, reason=_words(reason, "reason"))
        return id

    def restore(self, id: str, *, note: str | None = None, stamp: str | None = None) -> str:
        """Ask an item that was dropped, settled or passed over. This undoes a merge or a split of it."""
        each = self.item(id, stamp)
        for successor in self.items[id].replaced_by:
            if self.items[successor].replaced_by:
                raise Refused(f"Restore “{self.items[successor].item.text[:60]}” first, which replaced it.")
            self._change(successor, is_asked=False)
        if taken := [other for other in each.edit.replaces if self._is_replaced_otherwise(other, each)]:
            raise Refused(
                f"“{self.items[taken[0]].item.text[:60]}” has since been merged or split otherwise."
            )
        follows = each.is_proposed and each.edit.is_asked is False and not each.new_meaning
        self._change(id, is_asked=None if follows else True, reason="")
        self.needs_check |= not each.live or (each.is_changed and needs_new_id(self.draft, each))
        return id if note is None else self.set_note(id, note=note)

    def _is_replaced_otherwise(self, id: str, by: DraftItem) -> bool:
        others = (self.items[each] for each in self.items[id].replaced_by if each != by.id)
        return any(not each.origin == by.origin == Origin.SPLIT for each in others)

    reopen = restore

    def undo(self, id: str, *, stamp: str | None = None) -> str:
        """Forget the team's changes to an item, so that it follows the proposal again."""
        if (each := self.item(id, stamp)).replaced_by:
            self.restore(id)
        if not each.live and id not in self.draft.proposal.made:
            return self.drop(id, reason="")
        self.draft.changes.items.pop(id, None)
        self.edited[id], self._is_behind = None, True
        return id


def require_draft(site: Site, db: Session, study: Study) -> NextRound:
    if draft := next_round_draft(site, db, study):
        return draft
    raise Refused("No round is left to open. Add a round first.")


@contextmanager
def editing(site: Site, db: Session, study: Study, *, by: str, now: datetime) -> Iterator[Editor]:
    """Edit the draft within the caller's transaction. All the edits get one audit entry.

    That entry lengthens the trail, so a caller who records more afterwards must lock it again.
    """
    trail = audit.lock_trail(db, study.id)
    editor = Editor(draft := require_draft(site, db, study), trail, by)
    before = draft.changes.model_copy(deep=True)
    yield editor
    draft.refresh()
    if draft.changes != before:
        if editor.needs_check:
            compose(draft)
        store_changes(db, draft.row, draft.changes)
        named: dict[str, Any] = {"items": [*editor.edited]} if editor.edited else {}
        audit.record(db, study.id, Action.DRAFT_EDITED, now=now, by=by, round=draft.round.number, **named)


@contextmanager
def edited_draft(site: Site, study: Study, *, by: str, now: datetime) -> Iterator[Editor]:
    """Edit the draft in a transaction of its own."""
    with site.db.write() as db, editing(site, db, study, by=by, now=now) as editor:
        yield editor


def add_items(site: Site, study: Study, new: Sequence[NewItem], *, by: str, now: datetime) -> list[DraftItem]:
    with edited_draft(site, study, by=by, now=now) as editor:
        return list(map(editor.item, list(map(editor.add, new))))


def add_item(site: Site, study: Study, *, by: str, now: datetime, **new: Any) -> DraftItem:
    """Add an item. The keywords are those of `NewItem`."""
    return add_items(site, study, [NewItem(**new)], by=by, now=now)[0]


def reword(site: Site, study: Study, id: str, *, by: str, now: datetime, **words: Any) -> DraftItem:
    with edited_draft(site, study, by=by, now=now) as editor:
        return editor.item(editor.reword(id, **words))


def set_note(site: Site, study: Study, id: str, *, by: str, now: datetime, **words: Any) -> DraftItem:
    with edited_draft(site, study, by=by, now=now) as editor:
        return editor.item(editor.set_note(id, **words))


def merge(site: Site, study: Study, ids: Sequence[str], *, by: str, now: datetime, **words: Any) -> DraftItem:
    with edited_draft(site, study, by=by, now=now) as editor:
        return editor.item(editor.merge(ids, **words))


def split(site: Site, study: Study, id: str, *, by: str, now: datetime, **words: Any) -> list[DraftItem]:
    with edited_draft(site, study, by=by, now=now) as editor:
        return list(map(editor.item, editor.split(id, **words)))


def drop(site: Site, study: Study, id: str, *, by: str, now: datetime, **words: Any) -> DraftItem:
    with edited_draft(site, study, by=by, now=now) as editor:
        return editor.item(editor.drop(id, **words))


def restore(site: Site, study: Study, id: str, *, by: str, now: datetime, **words: Any) -> DraftItem:
    with edited_draft(site, study, by=by, now=now) as editor:
        return editor.item(editor.restore(id, **words))


reopen = restore
