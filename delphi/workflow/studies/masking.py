"""Building the mask that hides the panel's names in what its experts wrote."""

from collections.abc import Callable, Iterable
from typing import Any

from sqlalchemy import insert
from sqlmodel import Session, col, select

from delphi.analysis.base.masking import NameMask
from delphi.analysis.base.name_keys import name_keys
from delphi.protocol.study import Protocol
from delphi.protocol.translation import texts_in
from delphi.store.connections.database import table
from delphi.store.models.masking import MaskCorrection
from delphi.store.models.panel import SealedName
from delphi.store.models.studies import Contact, Participant, Study
from delphi.workflow.core.site import Site
from delphi.workflow.studies.studies import protocol_of


def _name_seal(site: Site, study_id: int) -> Callable[[str], str]:
    return lambda part: site.links.seal(f"name-{study_id}", part)


def is_code(name: str) -> bool:
    return any(map(str.isdigit, name))


def _maskable(db: Session, study_id: int, names: Iterable[str]) -> list[str]:
    """Leave out imported experts' codes, such as “Response 7”, whose letters are no one's name."""
    imported = db.get_one(Study, study_id).protocol.get("imported")
    return [name for name in names if not (imported and is_code(name))]


def seal_names(site: Site, db: Session, study_id: int, names: Iterable[str]) -> None:
    """Store keyed hashes of names that are about to be deleted, so that they can still be masked."""
    held = db.exec(select(SealedName.part).where(SealedName.study_id == study_id))
    if new := name_keys(_maskable(db, study_id, names), _name_seal(site, study_id)) - set(held):
        rows = [{"study_id": study_id, "part": part} for part in sorted(new)]
        db.connection().execute(insert(table(SealedName)), rows)


def _own_texts(protocol: Protocol) -> list[str]:
    """List what the team wrote for the panel, in every language, except texts that may name someone."""
    texts = [*protocol.originals.items()]
    texts += [each for language in protocol.translations for each in texts_in(protocol, language).items()]
    return [text for path, text in texts if path[0] not in ("contact", "mails")]


def corrections_of(db: Session, study_id: int) -> dict[str, bool]:
    """Return the words and phrases that the team ruled on, each with whether it is to be masked."""
    rows = select(MaskCorrection.phrase, MaskCorrection.masked).where(MaskCorrection.study_id == study_id)
    return dict(db.exec(rows.order_by(col(MaskCorrection.id))).all())


def mask_in_study(site: Site, db: Session, study_id: int, names: Iterable[str], **options: Any) -> NameMask:
    """Build a mask of these names that knows the study's texts and languages."""
    protocol = protocol_of(site, db, db.get_one(Study, study_id))
    return NameMask(
        _maskable(db, study_id, names),
        own_texts=site.rendered(protocol, "own texts", lambda: _own_texts(protocol)),
        languages=[protocol.language, *protocol.translations],
        **options,
    )


def name_mask(site: Site, db: Session, study_id: int) -> NameMask:
    """Build the mask of everyone who is or was on the panel, for showing experts' words."""
    names = db.exec(select(Contact.name).join(Participant).where(Participant.study_id == study_id)).all()
    sealed = db.exec(select(SealedName.part).where(SealedName.study_id == study_id)).all()
    seal, corrections = _name_seal(site, study_id), corrections_of(db, study_id)
    return mask_in_study(site, db, study_id, names, sealed=sealed, seal=seal, corrections=corrections)
