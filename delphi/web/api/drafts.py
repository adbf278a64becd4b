"""The draft of a study's next round, and the lineage of the items of opened rounds."""

from typing import Annotated, Any, Literal

from pydantic import Field

from delphi.protocol.criteria import Criterion
from delphi.protocol.editing import edits
from delphi.protocol.plan import Item
from delphi.protocol.rounds.audience import Domain, Invites
from delphi.protocol.rounds.lineage import LONGEST_NOTE, Origin
from delphi.protocol.rounds.selection import OptionList, Selection
from delphi.protocol.rules.rule import Rule
from delphi.protocol.study import MOST_CRITERIA, MOST_ITEMS, Protocol
from delphi.protocol.translation import Translation
from delphi.questions.base import Groups
from delphi.store.models.studies import Coordinator, Study
from delphi.web.api.problems import blame_field
from delphi.web.api.resource import Given, Reply, Resource
from delphi.web.api.studies import ItemRange
from delphi.web.pages import current_site
from delphi.web.security import rate_limit
from delphi.workflow.accounts.coordinators import actor
from delphi.workflow.drafts.round_previews import preview_link
from delphi.workflow.rounds.drafting import readiness
from delphi.workflow.rounds.drafting.building import change_round, round_protocol
from delphi.workflow.rounds.drafting.draft import Status, changed_item, next_round_draft
from delphi.workflow.rounds.drafting.edits import MOST_PARTS, Editor, NewItem, edited_draft
from delphi.workflow.rounds.drafting.lineage import lineages_of
from delphi.workflow.rounds.ending import reason_to_end
from delphi.workflow.studies.masking import name_mask

routes = Resource("drafts")

Note = Annotated[str, Field(max_length=LONGEST_NOTE)]
_OF_THE_ROUND = ("introduction", "groups", "invites", "select", "lists")


class DraftedItem(Reply):
    id: str
    item: Item
    """As the round would ask it."""
    is_asked: bool
    status: Status
    origin: Origin | Literal[""]
    sources: list[str]
    new_meaning: bool
    note: str
    reason: str
    stamp: str
    """Send it with an edit, which is then refused if someone else has changed the item."""


class RoundSettings(Given):
    introduction: str = Field(default="", max_length=20_000)
    """The round's opening words, in Markdown."""
    groups: Groups = ()
    invites: Invites = "everyone"
    domains: tuple[Domain, ...] = Field(default=(), max_length=500)
    select: Selection | None = None
    lists: tuple[OptionList, ...] = Field(default=(), max_length=50)
    rule: Rule = Rule()
    item_rule: Rule | None = None
    criteria: tuple[Criterion, ...] = Field(default=(), max_length=MOST_CRITERIA)
    """All the study's criteria, each with the rule that it has in this round."""
    asked_criteria: tuple[str, ...] = ()
    """The ids of those that the round asks. With none, it asks all."""
    translations: dict[str, Translation] = {}
    """The translations of what the round asks."""


class Draft(Reply):
    round: int | None = None
    """The round's number, or null if no round is left to open."""
    revision: int = 0
    held: bool = False
    """Whether it waits to be opened, even when its time has come."""
    problems: list[str] = []
    """What must be put right before it can open."""
    would_end: str | None = None
    """Why the study would have ended, if it waits for its team instead."""
    settings: RoundSettings | None = None
    total_items: int = 0
    """How many entries `items` has without `offset` and `limit`."""
    items: list[DraftedItem] = []
    """Every item of the study and of the draft, in the round's order."""


class _OfItem(Given):
    id: str
    stamp: str | None = None


class Add(Given):
    do: Literal["add"]
    item: dict[str, Any]
    """An item as a study file has it. Without `kind` it is asked like the others, and `id` is optional."""
    note: Note = ""


class Change(_OfItem):
    do: Literal["change"]
    item: dict[str, Any] = {}
    """The settings that change, such as `text`."""
    new_meaning: bool | None = None
    """By default another wording is another meaning, and the item is then asked again."""
    note: Note | None = None


class Merge(Given):
    do: Literal["merge"]
    ids: list[str] = Field(min_length=2, max_length=MOST_PARTS)
    text: str
    note: Note = ""
    stamps: dict[str, str] = {}


class Split(_OfItem):
    do: Literal["split"]
    texts: list[str] = Field(min_length=2, max_length=MOST_PARTS)
    note: Note = ""


class Drop(_OfItem):
    do: Literal["drop"]
    reason: Note


class Restore(_OfItem):
    do: Literal["restore", "undo"]
    """`restore` asks an item that is dropped or settled. `undo` makes it follow the proposal again."""


Edit = Add | Change | Merge | Split | Drop | Restore


class ItemEdits(Given):
    edits: list[Annotated[Edit, Field(discriminator="do")]] = Field(min_length=1, max_length=MOST_ITEMS)


class Revision(Given):
    revision: int
    """The draft's, as you last read it. The request is refused if the draft has changed since."""


class SettingsChange(Revision):
    settings: RoundSettings
    """Only the settings that are given change."""


class Hold(Given):
    held: bool


class Preview(Reply):
    link: str


class ItemLineage(Reply):
    round: int
    item: str
    version: int
    origin: Origin
    sources: list[str]
    note: str


class Lineages(Reply):
    lineage: list[ItemLineage]


def _settings_of(protocol: Protocol) -> RoundSettings:
    plan = protocol.rounds[0]
    own = plan.model_dump(include={*_OF_THE_ROUND}) | {"asked_criteria": plan.criteria}
    shared = {name: getattr(protocol, name) for name in RoundSettings.model_fields.keys() - own.keys()}
    return RoundSettings.model_validate(own | shared)


@routes.operation("GET", "/studies/<slug>/draft")
def read_draft(study: Study, query: ItemRange) -> Draft:
    """Read the next round as it now stands: the proposal, with the team's changes."""
    site = current_site()
    with site.db.read() as db:
        would_end = reason_to_end(db, study.id)
        if not (draft := next_round_draft(site, db, study)):
            return Draft(would_end=would_end)
        # The items are valid already, and reading them again would lose what kind each is.
        items = [
            DraftedItem.model_construct(**{name: getattr(each, name) for name in DraftedItem.model_fields})
            for each in list(draft.items.values())[query.offset :][: query.limit]
        ]
        return Draft(
            round=draft.round.number,
            revision=draft.revision,
            held=draft.is_held,
            problems=readiness.composed_with_problems(draft)[1],
            would_end=would_end,
            settings=_settings_of(round_protocol(draft)),
            total_items=len(draft.items),
            items=items,
        )


def _carry_out(editor: Editor, edit: Edit) -> None:
    match edit:
        case Add():
            text = str(edit.item.get("text", ""))
            editor.add(NewItem(text, note=edit.note, settings=edit.item))
        case Change():
            current = editor.item(edit.id, edit.stamp).item
            item = changed_item(current, edit.item | {"id": edit.id})
            editor.change(item, new_meaning=edit.new_meaning)
            if edit.note is not None:
                editor.set_note(edit.id, note=edit.note)
        case Merge():
            editor.merge(edit.ids, text=edit.text, note=edit.note, stamps=edit.stamps)
        case Split():
            editor.split(edit.id, texts=edit.texts, note=edit.note, stamp=edit.stamp)
        case Drop():
            editor.drop(edit.id, reason=edit.reason, stamp=edit.stamp)
        case Restore():
            (editor.restore if edit.do == "restore" else editor.undo)(edit.id, stamp=edit.stamp)


@routes.operation("POST", "/studies/<slug>/draft/items")
def edit_items(caller: Coordinator, study: Study, body: ItemEdits) -> Draft:
    """Add, change, merge, split, drop or restore items of the next round. All are done, or none."""
    site = current_site()
    with blame_field("edits"), edited_draft(site, study, by=actor(caller), now=site.now()) as editor:
        for place, edit in enumerate(body.edits):
            with blame_field(f"edits[{place}]"):
                _carry_out(editor, edit)
    return read_draft(study, ItemRange())


@routes.operation("POST", "/studies/<slug>/draft/settings")
def change_settings(caller: Coordinator, study: Study, body: SettingsChange) -> Draft:
    """Change the next round's opening words, invitees, selection, rules, criteria or translations."""
    given = {name: getattr(body.settings, name) for name in body.settings.model_fields_set}

    def change(protocol: Protocol) -> Protocol:
        own = {"criteria": given.pop("asked_criteria")} if "asked_criteria" in given else {}
        own |= {name: given.pop(name) for name in _OF_THE_ROUND if name in given}
        return edits.edited(protocol, rounds=[protocol.rounds[0].model_dump() | own], **given)

    site = current_site()
    with blame_field("settings"):
        change_round(site, study, change, revision=body.revision, by=actor(caller), now=site.now())
    return read_draft(study, ItemRange())


@routes.operation("POST", "/studies/<slug>/draft/hold")
def hold_draft(caller: Coordinator, study: Study, body: Hold) -> Draft:
    """Keep the next round from opening by itself, or let it again."""
    site = current_site()
    readiness.set_hold(site, study, body.held, by=actor(caller), now=site.now())
    return read_draft(study, ItemRange())


@routes.operation("POST", "/studies/<slug>/draft/apply")
def apply_draft(caller: Coordinator, study: Study, body: Revision) -> Draft:
    """Make the draft's changes part of the study without opening the round, so that a meeting can vote."""
    site = current_site()
    readiness.apply_now(site, study, revision=body.revision, by=actor(caller), now=site.now())
    return read_draft(study, ItemRange())


@routes.operation("POST", "/studies/<slug>/draft/preview")
def preview_draft(caller: Coordinator, study: Study, body: Revision) -> Preview:
    """Get a link to the next round's questionnaire, in a copy whose answers count for nothing."""
    site = current_site()
    rate_limit("20/minute", "round preview", study.id)
    return Preview(link=preview_link(site, study, revision=body.revision, by=actor(caller), now=site.now()))


@routes.operation("GET", "/studies/<slug>/lineage")
def list_lineage(study: Study) -> Lineages:
    """List where each new or changed wording of the opened rounds came from, with the note for the panel."""
    site = current_site()
    with site.db.read() as db:
        mask = name_mask(site, db, study.id)
        rows = ({**dict(each), "note": mask(each.note)} for each in lineages_of(db, study.id))
        return Lineages.model_validate({"lineage": list(rows)})
