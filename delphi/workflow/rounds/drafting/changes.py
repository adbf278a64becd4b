"""What the team has changed in the next round. Only the changes are stored, so they outlast new results."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel
from sqlmodel import Session

from delphi.protocol.rounds.lineage import Origin
from delphi.protocol.translation import Path
from delphi.store.models.round_drafts import RoundDraft


class ItemEdit(BaseModel):
    settings: dict[str, Any] = {}
    """All the settings of a new item, and the changed ones of an item that the study has."""
    is_asked: bool | None = None
    """None follows the proposal."""
    new_meaning: bool = False
    origin: Origin | None = None
    """Where a new item comes from."""
    sources: list[str] = []
    refs: list[str] = []
    replaces: list[str] = []
    """The items of the draft that were merged into it, or that it was split from."""
    note: str = ""
    reason: str = ""
    """Why it is dropped."""
    by: str = ""


class Changes(BaseModel):
    items: dict[str, ItemEdit] = {}
    order: list[str] = []
    """The items' ids, if they were rearranged."""
    criteria: dict[str, dict[str, Any]] = {}
    """The new and the changed criteria."""
    plan: dict[str, Any] = {}
    """The changed settings of the round."""
    settings: dict[str, Any] = {}
    """The changed settings of the study: who is asked its domains, and its orders."""
    translations: dict[str, list[tuple[Path, str, str]]] = {}
    """Each typed translation's path, original and text, by language."""
    by: str = ""
    """Who last changed anything but an item."""


def draft_row(db: Session, study_id: int) -> RoundDraft:
    """Return the study's row, or an empty one that is not stored yet."""
    return db.get(RoundDraft, study_id) or RoundDraft(study_id=study_id)


def store_changes(db: Session, row: RoundDraft, changes: Changes) -> None:
    row.changes, row.revision = changes.model_dump_json(exclude_defaults=True), row.revision + 1
    db.add(row)


_WORDS = ("text", "help", "target", "introduction", "options")


def _reworded(settings: dict[str, Any], reword: Callable[[str], str]) -> dict[str, Any]:
    return settings | {
        key: reword(words) if isinstance(words, str) else list(map(reword, words))
        for key in _WORDS
        if (words := settings.get(key))
    }


def reword_draft(db: Session, study_id: int, reword: Callable[[str], str]) -> None:
    """Pass the draft's words through a function, such as one that takes out an erased name."""
    row = draft_row(db, study_id)
    changes = Changes.model_validate_json(row.changes)
    for edit in changes.items.values():
        edit.settings = _reworded(edit.settings, reword)
        edit.note, edit.reason = reword(edit.note), reword(edit.reason)
    changes.plan = _reworded(changes.plan, reword)
    for texts in changes.translations.values():
        texts[:] = [(path, reword(original), reword(text)) for path, original, text in texts]
    if changes != Changes.model_validate_json(row.changes):
        store_changes(db, row, changes)
