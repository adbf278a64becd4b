"""The built-in lesson on judging uncertainty, and the marking of its practice questions."""

import tomllib
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

from delphi.i18n import _, language, spoken
from delphi.protocol.criteria import read_question
from delphi.questions.base import Answer, Question, Spec, is_unable
from delphi.questions.choice import Choice
from delphi.questions.quantiles import Quantiles
from delphi.resources import CONFIG


class Mark(NamedTuple):
    right: bool
    reply: str


class Practice(Spec):
    """A practice question. For a choice, `right` numbers the best option from 1, and each has a reply."""

    question: Annotated[Question, BeforeValidator(read_question)]
    right: int = 0
    replies: tuple[str, ...] = ()

    def mark(self, answer: Answer) -> Mark:
        question = self.question
        if isinstance(question, Choice):
            best = _("The best answer is “%(option)s”.", option=question.options[self.right - 1])
            if is_unable(answer):
                return Mark(False, f"{best} {self.replies[self.right - 1]}")
            chosen = question.options.index(answer["chosen"][0]) + 1
            reply = self.replies[chosen - 1]
            if chosen == self.right:
                return Mark(True, _("Yes. %(reply)s", reply=reply))
            return Mark(False, f"{reply} {best}")
        assert isinstance(question, Quantiles) and question.truth is not None
        truth = question.shown(question.truth)
        if is_unable(answer):
            reply = _(
                "The answer is %(truth)s. Even far outside your field, a wide enough range would hold it.",
                truth=truth,
            )
            return Mark(False, reply)
        if question.truth < answer["values"][0]:
            return Mark(False, _("The answer is %(truth)s, which is below your range.", truth=truth))
        if question.truth > answer["values"][-1]:
            return Mark(False, _("The answer is %(truth)s, which is above your range.", truth=truth))
        return Mark(True, _("The answer is %(truth)s, which is inside your range.", truth=truth))


class Part(Spec):
    title: str
    text: str
    practice: tuple[Practice, ...]


class Lesson(Spec):
    parts: tuple[Part, ...]


def _reworded(given: Any, reword: Callable[[str], str], key: str = "") -> Any:
    if isinstance(given, dict):
        return {name: _reworded(value, reword, name) for name, value in given.items()}
    if isinstance(given, list):
        return [_reworded(value, reword, key) for value in given]
    return reword(given) if key in ("title", "text", "replies", "options", "unit") else given


def read_lesson(reword: Callable[[str], str]) -> Lesson:
    """Read the lesson's file, passing each of its texts through `reword`."""
    given = tomllib.loads((CONFIG / "lesson.toml").read_text(encoding="utf-8"))
    return Lesson.model_validate(_reworded(given, reword))


@cache
def _lesson_in(code: str) -> Lesson:
    return read_lesson(language(code).messages.gettext)


def lesson() -> Lesson:
    return _lesson_in(spoken.get())
