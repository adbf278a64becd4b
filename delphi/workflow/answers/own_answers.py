"""An expert's download of everything that they have entered."""

import json
from collections.abc import Iterator
from typing import TextIO

from sqlmodel import Session, col, select

from delphi.files.sheets import as_text, write_sheet
from delphi.i18n import _
from delphi.protocol.translation import about_options
from delphi.questions.base import Question, shown_reason
from delphi.store.models.credit import CreditRequest
from delphi.store.models.studies import Revision, Round
from delphi.workflow.answers.counting import COUNTED, DRAFT
from delphi.workflow.answers.messages import own_messages
from delphi.workflow.answers.profiles import profile_of
from delphi.workflow.studies.seats import Seat
from delphi.workflow.studies.translated_versions import versions_for


def _described(question: Question, answer: str | None) -> str:
    return question.describe(json.loads(answer)) if answer else ""


def _answers(db: Session, seat: Seat) -> Iterator[tuple[object, ...]]:
    """Yield the last entry for each item, round and meaning, under the wording that it answered."""
    versions = versions_for(db, seat)
    mine = select(Revision, Round.number).join(Round).where(Round.study_id == seat.study.id)
    mine = mine.where(Revision.participant_id == seat.id, col(Revision.status).in_(COUNTED))
    entries: dict[tuple[int, str, int], list[Revision]] = {}
    for row, round in db.exec(mine.order_by(col(Revision.number))):
        meaning = versions[row.item, row.item_version].comparable_from
        entries.setdefault((round, row.item, meaning), []).append(row)
    place = {item: k for k, item in enumerate(seat.protocol.questions)}
    for key in sorted(entries, key=lambda key: (key[0], place[key[1]], key[2])):
        (round, item, _meaning), last = key, entries[key][-1]
        question = versions[item, last.item_version]
        confirmed = (row.answer for row in entries[key] if row.answer and row.status != DRAFT)
        first = None if question.is_prose else next(confirmed, None)
        if last.answer or last.reason:
            changed_from = _described(question, first) if first != last.answer else ""
            private = _("Yes") if last.private and last.reason else ""
            yield (
                _("Answer"),
                round,
                item,
                question.text,
                _described(question, last.answer),
                changed_from,
                shown_reason(last.reason),
                private,
            )


def _profile_and_messages(db: Session, seat: Seat) -> Iterator[tuple[object, ...]]:
    profile, questions = profile_of(db, seat) or {}, seat.protocol.items_by_id
    for about in seat.protocol.about:
        if answer := profile.get(about.id):
            shown = about_options(seat.protocol, about, seat.language).get(answer, answer)
            yield _("About you"), "", about.id, about.text, shown, "", "", ""
    if asked := db.get(CreditRequest, seat.id):
        role = (
            _("Thank me by name")
            if asked.role == "thanks"
            else _("List me in the group of authors, if the paper has one")
        )
        given = "; ".join(filter(None, (asked.name, asked.affiliation, asked.orcid)))
        yield _("Credit and certificate"), "", "", role, given, "", "", ""
    kinds = {"question": _("Question to the coordinator"), "suggestion": _("Suggestion"), "post": _("Post")}
    kinds["unsent"] = _("Suggestion that you have not sent")
    for message in own_messages(db, seat):
        text = questions[message.item].text if message.item else ""
        yield kinds[message.kind], message.round, message.item, text, message.text, "", "", ""


def write_own_record(db: Session, seat: Seat, out: TextIO) -> None:
    header = [
        _("Entry"),
        _("Round"),
        _("Item"),
        _("Question"),
        _("Your answer"),
        _("Your first answer, if different"),
    ]
    header += [_("Your reason"), _("For the coordinator only")]
    rows = [*_answers(db, seat), *_profile_and_messages(db, seat)]
    write_sheet(out, header, ([as_text(str(cell)) for cell in row] for row in rows))
