"""Reading the team's own mails, and the digests by which the audit trail vouches for the team's texts."""

from sqlmodel import Session, col, select

from delphi.protocol.mails import MailText
from delphi.protocol.study import Protocol
from delphi.store.models.team_texts import ItemComment, TeamMail
from delphi.workflow.core import audit


def team_text_digest(row: TeamMail | ItemComment) -> str:
    return audit.digest(row.model_dump(exclude={"id", "at"}), row.at.timestamp())


def text_of(row: TeamMail) -> MailText:
    # It is not checked again, because an erasure's “[name]” can take it past the limit.
    return MailText.model_construct(subject=row.subject, text=row.text)


def latest_wording(db: Session, study_id: int, name: str, language: str) -> TeamMail | None:
    rows = select(TeamMail).filter_by(study_id=study_id, purpose=name, language=language)
    return db.exec(rows.order_by(col(TeamMail.id).desc()).limit(1)).first()


def wording_in(db: Session, study_id: int, protocol: Protocol, name: str, language: str) -> MailText:
    """Return what the team wrote for a standard mail in one language: since the launch, or else before it."""
    if edited := latest_wording(db, study_id, name, language):
        return text_of(edited)
    source = protocol if language == protocol.language else protocol.translations.get(language)
    launched = source.mails.items() if source else ()
    return next((text for key, text in launched if key == name), MailText())


def wording_for(db: Session, study_id: int, protocol: Protocol, name: str, language: str) -> MailText:
    """Return the wording that a reader of this language gets. `protocol` must be untranslated."""
    main = wording_in(db, study_id, protocol, name, protocol.language)
    if language == protocol.language:
        return main
    own = wording_in(db, study_id, protocol, name, language)
    return MailText.model_construct(subject=own.subject or main.subject, text=own.text or main.text)
