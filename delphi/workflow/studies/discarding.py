"""Deleting a study that no panel has answered: an unfinished import, or a preview."""

from datetime import datetime

from sqlalchemy import delete, or_
from sqlmodel import Session, SQLModel, col, select

from delphi.protocol.actions import Action
from delphi.store.models.imports import Upload
from delphi.store.models.studies import AuditEntry, Participant, Round, Study, Trail
from delphi.workflow.core import audit


def discard_contents(db: Session, study_id: int, *, by: str, now: datetime) -> None:
    """Record that a study is discarded, and delete all that `delete_study` does not."""
    owned = {
        "round_id": select(Round.id).where(Round.study_id == study_id),
        "participant_id": select(Participant.id).where(Participant.study_id == study_id),
        "study_id": [study_id],
    }
    audit.record(db, audit.INSTALLATION, Action.STUDY_DISCARDED, now=now, by=by, study=study_id)
    for table in reversed(SQLModel.metadata.sorted_tables):
        theirs = [table.c[name].in_(ids) for name, ids in owned.items() if name in table.c]
        if theirs and table.name not in (Participant.__tablename__, Upload.__tablename__):
            db.exec(delete(table).where(or_(*theirs)))
    db.exec(delete(AuditEntry).where(col(AuditEntry.trail_id) == study_id))
    db.exec(delete(Trail).where(col(Trail.id) == study_id))


def delete_study(db: Session, study_id: int) -> None:
    """Delete a discarded study's seats, its upload and its own row."""
    db.exec(delete(Participant).where(col(Participant.study_id) == study_id))
    db.exec(delete(Upload).where(col(Upload.study_id) == study_id))
    db.exec(delete(Study).where(col(Study.id) == study_id))
