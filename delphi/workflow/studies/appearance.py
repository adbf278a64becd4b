"""A study's logo, pictures and information sheets, for pages, mails and documents."""

from sqlmodel import Session, col, select

from delphi.protocol.welcome.appearance import Appearance
from delphi.questions.dossier import Attachment
from delphi.store.models.studies import Study
from delphi.store.models.training import AttachedFile
from delphi.workflow.core.site import Site
from delphi.workflow.studies.studies import StudyKey, protocol_of


def appearance_of(site: Site, db: Session, study: Study | StudyKey) -> Appearance:
    """Return the study's appearance with its files' contents, which a mail or a document embeds."""
    appearance = protocol_of(site, db, study).appearance

    def load() -> Appearance:
        named = col(AttachedFile.digest).in_([each.digest for each in appearance.files])
        files = select(AttachedFile.digest, AttachedFile.content).where(
            AttachedFile.study_id == study.id, named
        )
        return appearance.with_contents(dict(db.exec(files).all()))

    return site.reports.get((study.id, "appearance", appearance), load) if appearance.files else appearance


def find_own_file(site: Site, db: Session, digest: str) -> tuple[Attachment, bytes] | None:
    """Find a file that a study's welcome or texts show now, with its content. Evidence is not found."""
    holders = select(Study).join(AttachedFile).where(AttachedFile.digest == digest)
    for study in db.exec(holders).all():
        for file in protocol_of(site, db, study).own_files:
            if file.digest == digest:
                return file, db.get_one(AttachedFile, (study.id, digest)).content
    return None
