"""Removing what an import that never finished has stored."""

from delphi.workflow.answers.judgments import closed_rounds
from delphi.workflow.core.site import Site
from delphi.workflow.studies.discarding import delete_study, discard_contents


def _delete_seats_unchecked(site: Site, study_id: int) -> None:
    """Delete seats without foreign key checks, for which SQLite would scan all answers while saves wait."""
    with site.db.write_lock(), site.db.writer.connect() as connection:
        cursor = connection.connection.cursor()
        cursor.execute("PRAGMA foreign_keys=OFF")
        try:
            cursor.execute("DELETE FROM participant WHERE study_id = ?", (study_id,))
        finally:
            cursor.execute("PRAGMA foreign_keys=ON")


def undo_import(site: Site, study_id: int, *, by: str) -> None:
    """Delete an unfinished import. Its upload goes last, so that this is done again if it is cut short."""
    with site.db.write() as db:
        if closed_rounds(db, study_id):  # The import did finish.
            return
        discard_contents(db, study_id, by=by, now=site.now())
    if site.db.is_sqlite:
        _delete_seats_unchecked(site, study_id)
    with site.db.write() as db:
        delete_study(db, study_id)
