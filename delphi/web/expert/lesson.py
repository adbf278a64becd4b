"""The lesson's page. Its practice answers are marked and shown, and never stored."""

from dataclasses import dataclass

from flask import Blueprint, abort, redirect, request
from werkzeug.wrappers import Response

from delphi.protocol.welcome.lesson import Mark, lesson
from delphi.questions.base import UNABLE
from delphi.web.expert import form
from delphi.web.expert.access import expert_page, home, require_admitted, switch_language
from delphi.web.expert.guidance import guidance
from delphi.web.expert.item_view import ItemView
from delphi.web.pages import current_site, form_text
from delphi.workflow.answers.entries import check_unsaved
from delphi.workflow.answers.lesson import finish_lesson, needs_lesson
from delphi.workflow.studies.seats import Seat

routes = Blueprint("lesson", __name__)


@dataclass(frozen=True)
class Tried:
    item: ItemView
    mark: Mark | None

    @property
    def gave_range(self) -> bool:
        return bool(self.mark and self.item.guidance and UNABLE not in self.item.standing.fields)


def _tried(seat: Seat, *, marked: bool) -> dict[str, Tried]:
    every = {each.question.id: each for part in lesson().parts for each in part.practice}
    sent, tried = form.posted(every), {}
    for number, (id, practice) in enumerate(every.items(), 1):
        question = practice.question
        entry = check_unsaved(question, form.submission(question, sent.get(id, {})))
        item = ItemView(
            str(number),
            1,
            question,
            None,
            False,
            question,
            entry,
            None,
            guidance=guidance(seat.protocol, question, entry, {}),
        )
        tried[id] = Tried(item, practice.mark(entry.saved.answer) if marked and entry.saved.answer else None)
    return tried


@routes.route("/e/<token>/lesson", methods=["GET", "POST"])
def take(token: str) -> Response:
    site = current_site()
    with site.db.read() as db:
        seat = require_admitted(db, token)
        required = needs_lesson(db, seat)
    if seat.protocol.lesson == "off":
        abort(404)
    if form_text("onward"):
        return redirect(home(token), 303)
    if switched := switch_language(seat):
        with site.db.read() as db:
            seat = require_admitted(db, token)
    checked = request.method == "POST" and not switched
    tried = _tried(seat, marked=checked)
    left = [each.item for each in tried.values() if each.mark is None]
    if not left:
        finish_lesson(site, seat, now=site.now())
    return expert_page(
        "lesson", seat, token, lesson=lesson(), tried=tried, left=left, checked=checked, required=required
    )
