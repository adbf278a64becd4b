"""Every version of a study's items, in one expert's language."""

from pydantic import TypeAdapter
from sqlmodel import Session

from delphi.protocol.plan import Item
from delphi.protocol.translation import ItemTranslation, translated_version
from delphi.questions.base import BaseItem, Question
from delphi.workflow.studies.seats import Seat
from delphi.workflow.studies.studies import amendments_of, item_versions


def _former_translations(db: Session, seat: Seat) -> dict[str, list[ItemTranslation]]:
    """Collect the items' translations that amendments have replaced, oldest first."""
    found: dict[str, list[ItemTranslation]] = {}
    for entry in amendments_of(db, seat.study.id) if seat.language in seat.protocol.translations else ():
        for id, texts in (
            entry["before"].get("translations", {}).get(seat.language, {}).get("items", {}).items()
        ):
            found.setdefault(id, []).append(ItemTranslation.model_validate(texts))
    return found


def versions_for(db: Session, seat: Seat) -> dict[tuple[str, int], Question]:
    """Return the questions by id and version."""
    reader, former = TypeAdapter[BaseItem](Item), _former_translations(db, seat)
    items = (reader.validate_python(row.spec) for row in item_versions(db, seat.study.id))
    return {
        (question.id, question.version): question
        for item in items
        for question in seat.protocol.questions_for(
            translated_version(seat.protocol, item, seat.language, former.get(item.id, ()))
        )
    }
