"""The note with which the team opens a round's summary for the panel."""

from pydantic import Field

from delphi.errors import Refused
from delphi.store.models.studies import Coordinator, Round, Study
from delphi.web.api.problems import Fault, refuse
from delphi.web.api.resource import Given, Reply, Resource
from delphi.web.pages import current_site
from delphi.workflow.accounts.coordinators import actor
from delphi.workflow.studies.covering_notes import LONGEST_NOTE, notes_of, write_notes
from delphi.workflow.studies.studies import protocol_of

routes = Resource("covering-notes")


class NoteWording(Given):
    text: str = Field(max_length=LONGEST_NOTE)
    """Markdown. An empty text withdraws the note."""
    language: str | None = None
    """One of the study's languages. Without it, the study's own."""


class CoveringNotes(Reply):
    notes: dict[str, str]
    """The note in each language that it is written in."""


@routes.operation("GET", "/studies/<slug>/rounds/<int:number>/note")
def read_covering_note(round: Round) -> CoveringNotes:
    """Read the note that opens the panel's summary of a round."""
    with current_site().db.read() as db:
        return CoveringNotes(notes=notes_of(db, round.study_id, round.number))


@routes.operation("POST", "/studies/<slug>/rounds/<int:number>/note")
def write_covering_note(caller: Coordinator, study: Study, round: Round, body: NoteWording) -> CoveringNotes:
    """Write the note that opens the panel's summary, before or after the round closes."""
    site = current_site()
    with site.db.read() as db:
        language = body.language or protocol_of(site, db, study).language
    try:
        write_notes(
            site, round, {language: body.text.replace("\r\n", "\n")}, by=actor(caller), now=site.now()
        )
    except Refused as refusal:
        refuse(422, Fault(field="language", cause=str(refusal)))
    notes: CoveringNotes = read_covering_note(round)
    return notes
