"""Reading where the items of opened rounds came from."""

from sqlmodel import Session, col, select

from delphi.store.models.round_drafts import Lineage
from delphi.workflow.core import audit


def lineage_digest(row: Lineage) -> str:
    return audit.digest(
        row.round, row.item, row.version, row.origin, row.sources, row.refs, row.note, row.salt
    )


def lineages_of(db: Session, study_id: int, round: int | None = None) -> list[Lineage]:
    """List the lineage of every round's items, or of one round's, oldest first."""
    rows = select(Lineage).where(Lineage.study_id == study_id).order_by(col(Lineage.id))
    return list(db.exec(rows if round is None else rows.where(Lineage.round == round)))


def ancestry(db: Session, study_id: int, item: str) -> list[Lineage]:
    """List an item's lineage and that of every item that it came from, oldest first."""
    family, found = {item}, []
    for row in reversed(lineages_of(db, study_id)):
        if row.item in family:
            family.update(row.sources)
            found.append(row)
    return found[::-1]
