"""Making items of themes. An item's lineage names its theme, and so leads to its quotes."""

from collections.abc import Collection, Mapping
from datetime import datetime

from sqlmodel import Session

from delphi.errors import Refused
from delphi.markdown import literal
from delphi.protocol.rounds.lineage import Origin
from delphi.questions.base import BaseItem
from delphi.store.models.studies import Study
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.drafting.draft import DraftItem, next_round_draft
from delphi.workflow.rounds.drafting.edits import NewItem, editing
from delphi.workflow.rounds.drafting.lineage import lineages_of
from delphi.workflow.themes.editing import Coder, delete_themes
from delphi.workflow.themes.reading import theme_ref, themes_in
from delphi.workflow.themes.workspace import Workspace


def items_from_themes(site: Site, db: Session, study: Study, space: Workspace) -> dict[int, BaseItem]:
    """Return the item that each theme has become, in an opened round or in the draft."""
    made = [(row.refs, space.protocol.items_by_id[row.item]) for row in lineages_of(db, study.id) if row.refs]
    if space.coding.names and (draft := next_round_draft(site, db, study)):
        made += [(list(each.edit.refs), each.item) for each in draft.asked]
    return {theme: item for refs, item in made for theme in space.coding.current(themes_in(refs))}


def make_items(
    site: Site, study: Study, wordings: Mapping[int, str], *, by: str, now: datetime
) -> list[DraftItem]:
    """Add an item for each of these themes to the next round's draft, unless it already has one.

    A theme's wording is its name unless another is given. Private words never become a wording.
    """
    if not wordings:
        raise Refused("Tick the themes to make items of.")
    with site.db.write() as db:
        audit.lock_trail(db, study.id)
        space = Workspace.of(site, db, study := db.get_one(Study, study.id))
        made, new = items_from_themes(site, db, study, space), dict[int, NewItem]()
        sources: dict[int, dict[str, None]] = {}
        for point in space.points:
            for theme in space.coding.codes.get(point.key, ()) if point.text.question else ():
                sources.setdefault(theme, {})[space.item_of(point.text.question)] = None
        for asked, wording in wordings.items():
            if (theme := next(iter(space.coding.current([asked])), 0)) not in space.labels:
                raise Refused("A theme that you chose does not exist, or has been deleted meanwhile.")
            if theme in made:
                continue
            if not (text := wording or literal(space.panel_labels[theme])):
                raise Refused(
                    f"The panel may not read the words “{space.labels[theme][:60]}”. "
                    "Give that theme a name of your own first."
                )
            own = list(sources.get(theme, ()))
            new[theme] = NewItem(text, origin=Origin.THEME, refs=[theme_ref(theme)], sources=own)
        if not new:
            raise Refused("Each of these themes is already an item.")
        with editing(site, db, study, by=by, now=now) as editor:
            return list(map(editor.item, list(map(editor.add, new.values()))))


def delete_unused_themes(coder: Coder, themes: Collection[int]) -> None:
    """Delete themes, unless one holds an item's quotes."""
    with coder.site.db.read() as db:
        space = Workspace.of(coder.site, db, coder.study)
        items = items_from_themes(coder.site, db, coder.study, space)
    if kept := [theme for theme in space.coding.current(themes) if theme in items]:
        raise Refused(
            f"The item “{items[kept[0]].text[:60]}” came from one of these themes, which holds its quotes."
        )
    delete_themes(coder, themes)
