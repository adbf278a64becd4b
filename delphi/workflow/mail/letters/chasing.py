"""Previews and tests of a launched study's mail, for its team."""

from dataclasses import replace

from sqlmodel import Session

from delphi.mail.compose import Address, Letter
from delphi.protocol.mails import MailText
from delphi.store.models.studies import Coordinator, Membership, Study
from delphi.store.models.team_texts import TeamMail
from delphi.workflow.core.site import Site
from delphi.workflow.mail.letters import OutgoingMail
from delphi.workflow.mail.letters.rounds import preview, round_in_view
from delphi.workflow.studies.studies import protocol_of
from delphi.workflow.studies.team_texts import text_of

_TEMPLATES = {"everyone": "message", "unfinished": "own_reminder"}


def preview_for(
    site: Site, db: Session, study: Study, name: str, words: MailText, reader: Coordinator, language: str = ""
) -> Letter:
    """Render a standard mail, or a message to `everyone` or the `unfinished`, with `reader` as the expert."""
    round = round_in_view(db, study.id)
    return preview(
        protocol_of(site, db, study),
        _TEMPLATES.get(name, name),
        Address(reader.name, reader.email),
        f"{site.base_url}/studies/{study.slug}/",
        language=language,
        words=words,
        round=(round.number, round.closes),
    )


def sample(posted: OutgoingMail) -> Letter | None:
    mail, db = posted.mail, posted.db
    if not db.get(Membership, (mail.study_id, mail.coordinator_id)):
        return None
    row, study = db.get_one(TeamMail, mail.details["text"]), db.get_one(Study, mail.study_id)
    reader = db.get_one(Coordinator, mail.coordinator_id)
    letter = preview_for(posted.site, db, study, mail.details["name"], text_of(row), reader, row.language)
    identity = posted.site.links.seal("message", mail.key)
    return replace(letter, subject=f"[Test] {letter.subject}", identity=identity)
