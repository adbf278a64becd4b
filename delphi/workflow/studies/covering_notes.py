"""The covering note with which the team opens a round's summary for the panel."""

import secrets
from collections.abc import Mapping
from datetime import datetime

from sqlmodel import Session, col, select

from delphi.errors import Refused
from delphi.formatting import listed
from delphi.protocol.actions import Action
from delphi.protocol.translation import languages_of
from delphi.store.models.covering_notes import CoveringNote
from delphi.store.models.studies import Round, Study
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.studies.studies import protocol_of

LONGEST_NOTE = 2_000
"""The most characters in a note, which is about a minute and a half of reading."""


def note_digest(note: CoveringNote) -> str:
    return audit.digest(note.round, note.language, note.text, note.salt)


def notes_of(db: Session, study_id: int, round: int) -> dict[str, str]:
    """Return a round's covering note, by the code of each language that it is written in."""
    wordings = select(CoveringNote.language, CoveringNote.text).filter_by(study_id=study_id, round=round)
    latest = dict(db.exec(wordings.order_by(col(CoveringNote.id))).all())
    return {language: text for language, text in latest.items() if text}


def write_notes(
    site: Site,
    round: Round,
    texts: Mapping[str, str],
    *,
    by: str,
    now: datetime,
    seen: Mapping[str, str] | None = None,
) -> None:
    """Store a round's note in these languages. An empty text withdraws that language's.

    `seen` has the texts that the writer started from, so that a colleague's newer one is not overwritten.
    """
    if (longest := max(map(len, texts.values()), default=0)) > LONGEST_NOTE:
        raise Refused(f"The note has {longest:,} characters. Shorten it to {LONGEST_NOTE:,}.")
    with site.db.write() as db:
        trail, stored = audit.lock_trail(db, round.study_id), notes_of(db, round.study_id, round.number)
        offered = languages_of(protocol_of(site, db, db.get_one(Study, round.study_id)))
        for language, text in texts.items():
            if language not in offered:
                raise Refused(f"The study is not offered in “{language}”. Use {listed(offered, 'or')}.")
            standing = stored.get(language, "")
            started_from = standing if seen is None else seen.get(language, "")
            if text in (standing, started_from):
                continue
            if standing != started_from:
                raise Refused(
                    "A colleague has changed the note since you opened it. Theirs is shown below yours. "
                    "Save again to replace it."
                )
            salt = secrets.token_hex(8)
            note = CoveringNote(
                study_id=round.study_id, round=round.number, language=language, text=text, salt=salt
            )
            db.add(note)
            trail.record(Action.NOTE_WRITTEN, now=now, by=by, round=round.number, digest=note_digest(note))
