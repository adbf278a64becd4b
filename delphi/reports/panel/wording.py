"""A report's items, criteria and outcomes in the reader's language."""

from functools import cached_property

from delphi.i18n import _, spoken
from delphi.protocol.plan import Plan
from delphi.protocol.rules.outcomes import Outcome
from delphi.protocol.study import Protocol
from delphi.protocol.translation import Translation, translated, translated_outcome, translated_version
from delphi.questions.base import BaseItem, Question
from delphi.reports.wording_changes import WordingChange


def readable_in(study: Protocol, language: str) -> Protocol:
    """Give a study an empty translation if it has none, so that the scales which ship are translated."""
    if language == study.language or language in study.translations:
        return study
    return study.model_copy(update={"translations": {language: Translation()}})


class Wording:
    """Translates each item when it is first shown, since a page of a long summary needs only a few."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._language = plan, spoken.get()
        self._study: Protocol | None = None
        if isinstance(plan, Protocol) and self._language != plan.language:
            self._study = readable_in(plan, self._language)
        self._questions: dict[str, Question] = {}

    @cached_property
    def plan(self) -> Plan:
        """The study's own texts, such as its title and criteria. Its items are not to be read from here."""
        if self._study is None:
            return self._plan
        return translated(self._study.model_copy(update={"items": ()}), self._language)

    def item(self, id: str) -> BaseItem:
        item = self._plan.items_by_id[id]
        return translated_version(self._study, item, self._language) if self._study else item

    def question(self, question: Question) -> Question:
        if self._study and question.id not in self._questions:
            self._questions |= {
                each.id: each for each in self.plan.questions_for(self.item(question.item_id))
            }
        return self._questions.get(question.id, question)

    def change(self, change: WordingChange) -> WordingChange:
        return change.translated(self._study, self._language) if self._study else change

    def domain(self, name: str) -> str:
        own = self._study.translations[self._language].domains.get(name) if self._study else None
        return own or name or _("Other items")

    def outcome(self, outcome: Outcome) -> str:
        shown = translated_outcome(self._study, outcome, self._language) if self._study else None
        return shown.label if shown else _(outcome.label)
