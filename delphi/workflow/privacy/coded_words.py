"""Taking an erased person out of the coding of themes."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlmodel import Session, col, select

from delphi.analysis.themes.coding import StepKind
from delphi.analysis.themes.points import comparable, is_quotation, moved_cuts
from delphi.store.models.studies import Participant, Study
from delphi.workflow.core.site import Site
from delphi.workflow.privacy.digests import CODING
from delphi.workflow.privacy.mentions import NameRemover, reword_row
from delphi.workflow.themes.reading import coded_workspace


def erase_from_coding(
    site: Site, db: Session, study: Study, seats: Collection[int], unname: NameRemover
) -> Iterator[list[str]]:
    """Blank the codes of these seats' words, and yield each changed step's digests before and after.

    A theme's name is blanked if it quotes them. This reads the texts, so it must run before they change.
    """
    if (space := coded_workspace(site, db, study)) is None:
        return
    authors = set(db.exec(select(Participant.pseudonym).where(col(Participant.id).in_(seats))))
    texts = {text.source: text.text for text in space.material.texts if text.expert not in authors}
    erased = {text.source: text.text for text in space.material.texts if text.expert in authors}
    theirs = comparable("\n".join(erased.values()))
    for row in CODING.rows(db, study.id):
        names = {
            theme: "" if is_quotation(name, theirs) else unname(name) for theme, name in row.names.items()
        }
        changes: dict[str, Any] = {"names": names}
        if row.source in erased:
            changes |= {"source": "", "details": {}}
        elif (
            row.kind == StepKind.SPLIT and (text := texts.get(row.source)) and (left := unname(text)) != text
        ):
            changes["details"] = row.details | {"cuts": moved_cuts(row.details["cuts"], text, left)}
        yield from reword_row(row, CODING.digest, changes)
