"""Every version of a study's items, in one reader's language."""

from pydantic import TypeAdapter
from sqlmodel import Session

from delphi.protocol.plan import Item
from delphi.protocol.study import Protocol
from delphi.protocol.translation import ItemTranslation, translated_version
from delphi.questions.base import BaseItem, Question
from delphi.workflow.studies.seats import Seat
from delphi.workflow.studies.studies import amendments_of, item_versions


def _former_translations(db: Session, study_id: int, language: str) -> dict[str, list[ItemTranslation]]:
    """Collect the items' translations that amendments have replaced, oldest first."""
    found: dict[str, list[ItemTranslation]] = {}
    for entry in amendments_of(db, study_id):
        for id, texts in entry["before"].get("translations", {}).get(language, {}).get("items", {}).items():
            found.setdefault(id, []).append(ItemTranslation.model_validate(texts))
    return found


def item_versions_in(db: Session, study_id: int, protocol: Protocol, language: str) -> list[BaseItem]:
    reader = TypeAdapter[BaseItem](Item)
    former = _former_translations(db, study_id, language) if language in protocol.translations else {}
    items = (reader.validate_python(row.spec) for row in item_versions(db, study_id))
    return [translated_version(protocol, item, language, former.get(item.id, ())) for item in items]


def versions_for(db: Session, seat: Seat) -> dict[tuple[str, int], Question]:
    """Return the questions by id and version."""
    return {
        (question.id, question.version): question
        for item in item_versions_in(db, seat.study.id, seat.protocol, seat.language)
        for question in seat.protocol.questions_for(item)
    }
