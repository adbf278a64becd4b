"""An item as one expert sees it."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from string import ascii_lowercase
from typing import Any

from markupsafe import Markup

from delphi.analysis.families.quantities.answer_interpretation import Interpretation, interpret_answer
from delphi.i18n import _
from delphi.protocol.criteria import Criterion, cell_number
from delphi.protocol.study import Protocol
from delphi.questions.base import BaseItem, Question
from delphi.reports.templating import macros
from delphi.web.expert import form
from delphi.web.expert.feedback import Feedback
from delphi.web.expert.grid import ScaleWords, scale_words
from delphi.web.expert.guidance import Guidance, guidance
from delphi.web.pages import current_site
from delphi.workflow.answers.conditional import KnownAnswers
from delphi.workflow.answers.entries import AnswerState
from delphi.workflow.answers.saving import EarlierAnswer, still_comparable
from delphi.workflow.studies.seats import OpenRound, Seat

_MOST_QUESTIONS_A_PAGE = 125


@dataclass  # A frozen one takes several times as long to make, and a review has hundreds.
class ItemView:
    """One question with the expert's entry: an item that has a kind, or a cell."""

    number: str
    """Its item's number, with a letter for a cell, as in 3a."""
    page: int
    item: BaseItem
    criterion: Criterion | None
    takes_reason: bool
    """Whether its entry stores the item's reason."""
    question: Question
    standing: AnswerState
    earlier: EarlierAnswer | None
    feedback: Feedback | None = None
    guidance: Guidance | None = None
    outdated: EarlierAnswer | None = None
    """The earlier answer where the item's meaning has changed since. `earlier` is then None."""
    new: bool = False
    shares_reasons: bool = True
    """Whether the panel is shown reasons in this study."""

    @property
    def control(self) -> Markup:
        """Render the answer's fields.

        A blank rating's or ballot's are cached, since many people get the same.
        """
        question = self.question

        def made() -> Markup:
            return Markup(
                macros(f"questions/{question.control or question.kind}.html").control(question, self)
            )

        if self.standing.fields or self.standing.errors:
            return made()
        if question.kind == "rating":
            return current_site().rendered(question, self.earlier and str(self.earlier.entry.answer), made)
        if question.kind in ("ranking", "points") and not self.earlier:
            return current_site().rendered(question, self.number, made)  # its ids hold the number
        return made()

    @cached_property
    def row_scale(self) -> ScaleWords | None:
        """The scale of a rating that the questionnaire lays out as a row."""
        return current_site().rendered(self.question, "scale", lambda: scale_words(self.question))

    @property
    def row_control(self) -> Markup:
        """Render a row's radios. Blank ones are cached, as in `control`."""

        def made() -> Markup:
            return Markup(macros("questions/rating.html").row(self.question, self))

        if self.standing.fields or self.standing.errors:
            return made()
        return current_site().rendered(
            self.question, ("row", self.earlier and str(self.earlier.entry.answer)), made
        )

    @property
    def reason(self) -> str:
        return form.reason_and_challenge(self.question, self.standing.note)[0]

    @property
    def challenge(self) -> str:
        return form.reason_and_challenge(self.question, self.standing.note)[1]

    @property
    def can_keep(self) -> bool:
        return bool(self.earlier and not self.standing.fields)

    @property
    def earlier_reading(self) -> Interpretation | None:
        return (
            interpret_answer(self.question, self.earlier.entry.answer)
            if self.earlier and self.guidance
            else None
        )

    @property
    def implications(self) -> dict[str, Any]:
        """Return the chart and prompts that the script puts on the page after an autosave."""
        if self.guidance is None:
            return {}
        markup = macros("questions/reading.html").implications(self.question, self.guidance)
        return {"reading": str(markup).strip(), "prompts": self.guidance.prompts}

    @property
    def asked_again(self) -> bool:
        """Say whether the item must be answered again because its meaning changed.

        Such a change puts a blank revision, which came from no page, on top of the answer.
        """
        saved = self.standing.saved
        return "meaning" in self.standing.errors or bool(saved.number and not saved.fields and not saved.tab)

    @property
    def moved(self) -> bool:
        answer = self.standing.saved.answer
        return bool(
            self.earlier and not self.question.is_prose and answer and answer != self.earlier.entry.answer
        )

    @property
    def saved_words(self) -> str:
        """Describe the saved entry in words, for when it conflicts with another device's."""
        saved = self.standing.saved
        words = self.question.describe(saved.answer) if saved.answer else _("no answer")
        if not saved.note.reason:
            return words
        return _("%(answer)s, with the reason “%(reason)s”") % {"answer": words, "reason": saved.note.reason}


@dataclass(frozen=True)
class Card:
    """An item with those of its questions that are asked."""

    item: BaseItem
    questions: list[ItemView]

    @property
    def number(self) -> str:
        return self.questions[0].number.rstrip(ascii_lowercase)

    @property
    def has_criteria(self) -> bool:
        return self.questions[0].criterion is not None

    @property
    def reason_holder(self) -> ItemView | None:
        return next((each for each in self.questions if each.takes_reason), None)

    @property
    def moved(self) -> list[ItemView]:
        return [each for each in self.questions if each.moved]


def cards(questions: Iterable[ItemView]) -> list[Card]:
    runs = (list(run) for _id, run in groupby(questions, key=lambda each: each.item.id))
    return [Card(run[0].item, run) for run in runs]


def items_a_page(protocol: Protocol, by_item: Mapping[str, Sequence[str]]) -> int:
    """Return the protocol's page size, or fewer where the items' criteria would make a page too long."""
    return min(protocol.page_size, _MOST_QUESTIONS_A_PAGE // max(map(len, by_item.values()), default=1))


def _places(protocol: Protocol, asked: Sequence[str], shown: Container[str]) -> Iterator[dict[str, Any]]:
    """Say where each of the `shown` questions stands among all that are asked."""
    size = items_a_page(protocol, by_item := protocol.by_item(asked))
    for index, (item, own) in enumerate(by_item.items()):
        for position, id in enumerate(own):
            if id in shown:
                question = protocol.questions[id]
                yield {
                    "number": cell_number(index + 1, position) if question.cell else str(index + 1),
                    "page": index // size + 1,
                    "item": protocol.items_by_id[item],
                    "criterion": protocol.criteria_by_id[question.cell.criterion] if question.cell else None,
                    "takes_reason": question is protocol.reason_holder(item, own),
                    "question": question,
                    "shares_reasons": protocol.feedback.reasons,
                }


def item_views(
    seat: Seat,
    round: OpenRound,
    standings: Mapping[str, AnswerState],
    earlier: Mapping[str, EarlierAnswer],
    known: KnownAnswers,
    feedbacks: Mapping[str, Feedback | None] = {},
    new: Container[str] = (),
) -> list[ItemView]:
    comparable = still_comparable(seat, earlier)
    return [
        ItemView(
            **place,
            standing=standings[id],
            earlier=comparable.get(id),
            feedback=feedbacks.get(id),
            guidance=guidance(seat.protocol, place["question"], standings[id], known),
            outdated=None if id in comparable else earlier.get(id),
            new=id in new,
        )
        for place in _places(seat.protocol, round.items, standings)
        for id in [place["question"].id]
    ]


def single_page_views(
    protocol: Protocol,
    standings: Mapping[str, AnswerState],
    known: KnownAnswers,
    earlier: Mapping[str, EarlierAnswer] = {},
    among: Sequence[str] = (),
) -> list[Card]:
    """Build the item views for a form with no feedback, such as a ballot.

    Where it shows only some of a round's questions, they are numbered `among` them all.
    """
    return cards(
        ItemView(
            **place,
            standing=standings[id],
            earlier=earlier.get(id),
            guidance=guidance(protocol, place["question"], standings[id], known),
        )
        for place in _places(protocol, among or list(standings), standings)
        for id in [place["question"].id]
    )
