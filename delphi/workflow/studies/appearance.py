"""A study's logo and pictures, for pages, mails and documents."""

from sqlmodel import Session, col, select

from delphi.protocol.appearance import Appearance
from delphi.protocol.pictures import Picture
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


def find_picture(site: Site, db: Session, digest: str) -> Picture | None:
    """Find a picture that a study shows now, with its content. Evidence and other files are not found."""
    holders = select(Study).join(AttachedFile).where(AttachedFile.digest == digest)
    for study in db.exec(holders).all():
        for picture in protocol_of(site, db, study).appearance.files:
            if picture.digest == digest:
                return picture.model_copy(
                    update={"content": db.get_one(AttachedFile, (study.id, digest)).content}
                )
    return None
