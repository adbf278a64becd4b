"""The fields that explain a change to a later round's item: its note, and whether it is a correction."""

from delphi.protocol.editing.edits import Data
from delphi.web.coordinator.builder.forms.fields import Setting
from delphi.workflow.rounds.drafting.draft import DraftItem
from delphi.workflow.rounds.drafting.edits import Editor

NOTE = Setting("note", "Note for the panel", "text", "Optional. What they said, and what you did.")
CORRECTION = Setting("is_correction", "Only a correction: earlier answers still compare", "tick")


def stored(each: DraftItem) -> Data:
    return {"note": each.note, "is_correction": each.is_changed and not each.new_meaning}


def save(editor: Editor, shown: DraftItem) -> None:
    """Take the posted fields, once the item's settings are saved. `shown` is the item before that."""
    each = editor.item(shown.id)
    if (CORRECTION.is_changed(stored(shown)) or CORRECTION.shown(stored(shown))) and each.is_changed:
        editor.change(each.item, new_meaning=not CORRECTION.shown(stored(shown)))
    if NOTE.is_changed(stored(each)):
        editor.set_note(each.id, note=NOTE.sent() or "")
