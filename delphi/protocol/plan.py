"""The analysis plan: all that the analysis needs to know besides the judgments."""

from collections import Counter
from collections.abc import Callable, Container, Iterable
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationInfo, model_validator

from delphi.protocol.answer_orders import MOST_ORDERS, Chain, Order, chains, check_order
from delphi.protocol.criteria import CriteriaItem, Criterion, cell_number, read_question
from delphi.protocol.indices import Indices
from delphi.protocol.pooling import Pooling
from delphi.protocol.rules.rule import Rule
from delphi.protocol.rules.rulebook import Rulebook, check_rulebook
from delphi.protocol.scenarios import levels_of
from delphi.protocol.scores import Score
from delphi.questions.base import BaseItem, Question, Spec
from delphi.questions.rating import Rating


def _as_its_kind(given: Any, info: ValidationInfo) -> Any:
    """Validate an item. In a study without criteria, an item must have a kind."""
    if not isinstance(given, dict):
        return given
    if "kind" in given or (info.data or {}).get("criteria") == ():
        return read_question(given)
    return CriteriaItem.model_validate(given)


Item = Annotated[SerializeAsAny[BaseItem], BeforeValidator(_as_its_kind)]
"""A `Question` if it has a kind, and otherwise a `CriteriaItem`."""


class Plan(Spec):
    asks_reasons: ClassVar[bool] = True
    """False where that is not known, and only the answers can tell."""
    most_questions: ClassVar[int | None] = None

    criteria: tuple[Criterion, ...] = ()
    items: tuple[Item, ...]
    orders: tuple[Order, ...] = Field(default=(), max_length=MOST_ORDERS)
    rule: Rule = Rule()
    item_rule: Rule | None = None
    """The rule that gives an item one outcome from its criteria."""
    pooling: Pooling = Pooling()
    scores: tuple[Score, ...] = Field(default=(), max_length=10)
    indices: Indices = Indices()
    carry: Literal["all", "undecided", "not-out", "in"] = "all"
    """Which items the next round asks again."""
    stop: Literal["last-round", "all-decided", "stable", "settled", "concordant"] = "last-round"
    stable_under: float = Field(default=15, gt=1, le=100)
    """The percentage of change between two rounds under which an item is stable."""
    settled_at: float = Field(default=10, ge=0, lt=100)
    """The verdicts are settled when at most this percentage of them change between two rounds."""
    concordant_at: float = Field(default=0.7, gt=0, le=1)
    """The Kendall's W from which a ranking is concordant."""
    concordant_in: Literal["panel", "each-group"] = "panel"
    """Whose W counts: that of all who ranked a list, or that of each of their groups."""

    @model_validator(mode="after")
    def _criteria_fit(self, info: ValidationInfo) -> Self:
        judged = [item for item in self.items if isinstance(item, CriteriaItem)]
        for item in judged:
            if not self.criteria:
                raise ValueError(f"item “{item.id}” has no kind, and the study has no criteria")
            if unknown := [id for id in item.criteria if id not in self.criteria_by_id]:
                raise ValueError(f"item “{item.id}”: the study has no criterion “{unknown[0]}”")
        cells = len(self.items) + sum(len({*item.criteria} or self.criteria) - 1 for item in judged)
        if self.most_questions and cells > self.most_questions:
            raise ValueError(
                f"the items and their criteria make {cells:,} questions, and the limit is "
                f"{self.most_questions:,}. Judge items on fewer criteria, or split the study"
            )
        if isinstance(info.context, Plan):
            self._keep_questions_of(info.context)
        # An item's id names its reason's field, so it must differ from every cell's too.
        ids = Counter(item.id for item in judged)
        ids.update(question.id for own in self._questions_by_item.values() for question in own)
        taken = {id for id, uses in ids.items() if uses > 1}
        for question in (each for own in self._questions_by_item.values() for each in own if taken):
            if question.cell and question.id in taken:
                raise ValueError(
                    f"item “{question.item_id}” on the criterion “{question.criterion}” gets the id "
                    f"“{question.id}”, which is taken. Give the item another id"
                )
        return self

    @model_validator(mode="after")
    def _orders_fit(self) -> Self:
        for number, order in enumerate(self.orders, 1):
            try:
                check_order(order, self)
            except ValueError as error:
                raise ValueError(f"order {number}: {error}") from None
        return self

    @model_validator(mode="after")
    def _scores_fit(self) -> Self:
        for score in self.scores:
            if sum(other.name == score.name for other in self.scores) > 1:
                raise ValueError(f"two scores are named “{score.name}”. Give each its own name")
            if cause := score.misfit(self.scored_criteria):
                raise ValueError(f"score “{score.name}”: {cause}")
        if authority := self.indices.authority:
            asked = [*(each.question for each in self.criteria), *self.items]
            if cause := authority.misfit(each for each in asked if isinstance(each, Question)):
                raise ValueError(f"the authority coefficient: {cause}")
        return self

    @property
    def scored_criteria(self) -> list[Criterion]:
        """The criteria that are about the items, and not about the experts' own authority."""
        return [each for each in self.criteria if each.id not in self.indices.self_ratings]

    @model_validator(mode="after")
    def _rules_fit(self) -> Self:
        if not self.is_amended:
            self.check_rules(self.study_rulebook, self.questions.values())
        return self

    @property
    def is_amended(self) -> bool:
        """Whether it changed after the launch. A rule then has to fit only the items of its own round."""
        return False

    def check_rules(self, book: Rulebook, asked: Iterable[Question]) -> None:
        """Raise ValueError if a rule cannot judge one of the questions that it is meant for."""
        # A criterion's cells share its kind and scale, and hashing a scale is slow.
        alike = {
            each.criterion or (each.kind, getattr(each, "scale", None)): each for each in reversed([*asked])
        }
        check_rulebook(book, reversed(alike.values()), {each.id: each.question for each in self.criteria})

    @cached_property
    def study_rulebook(self) -> Rulebook:
        """The rules of every round that has none of its own, and of a meeting's votes."""
        return Rulebook(
            rule=self.rule,
            criteria={each.id: each.rule for each in self.criteria if each.rule},
            item_rule=self.item_rule,
            unjudged=self.indices.self_ratings,
            judges_estimates=not any(isinstance(each, Rating) for each in self.questions.values()),
        )

    def rulebook(self, round: int) -> Rulebook:
        """Return a round's rules. Its number counts imported rounds, but not a meeting's votes."""
        return self.study_rulebook

    @cached_property
    def items_by_id(self) -> dict[str, BaseItem]:
        return {item.id: item for item in self.items}

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """The factors that the items' tags name, each with its levels."""
        return levels_of(self.items)

    @cached_property
    def criteria_by_id(self) -> dict[str, Criterion]:
        return {criterion.id: criterion for criterion in self.criteria}

    def criteria_of(self, item: BaseItem) -> list[Criterion]:
        """Return the criteria that an item is judged on, in the study's order.

        An item with a kind has none.
        """
        if not isinstance(item, CriteriaItem):
            return []
        return [each for each in self.criteria if not item.criteria or each.id in item.criteria]

    def questions_for(self, item: BaseItem) -> list[Question]:
        """Make the questions of any version of an item: its cells, or the item itself if it has a kind."""
        if isinstance(item, CriteriaItem):
            return [criterion.put_to(item) for criterion in self.criteria_of(item)]
        assert isinstance(item, Question)
        return [item]

    @cached_property
    def _questions_by_item(self) -> dict[str, list[Question]]:
        return self._group_questions(self.questions_for)

    def _group_questions(self, make: Callable[[BaseItem], list[Question]]) -> dict[str, list[Question]]:
        found: dict[str, list[Question]] = {}
        for item in self.items:
            if own := make(item):
                found.setdefault(own[0].item_id, []).extend(own)
        return found

    def _keep_questions_of(self, before: "Plan") -> None:
        """Take over the cells that an edit of `before` left alone. Making them is most of a large check."""

        def kept(item: BaseItem) -> list[Question]:
            is_same = before.items_by_id.get(item.id) is item
            return before.questions_of(item.id) if is_same else self.questions_for(item)

        if before.model_dump(include={"criteria"}) == self.model_dump(include={"criteria"}):
            vars(self)["_questions_by_item"] = self._group_questions(kept)

    @cached_property
    def questions(self) -> dict[str, Question]:
        """Everything that can be answered, by id and in order. An item's cells stand together."""
        return {question.id: question for own in self._questions_by_item.values() for question in own}

    @cached_property
    def named(self) -> dict[str, BaseItem]:
        """The items and their cells by id, for lookups where an id may name either, as in the audit trail."""
        return self.items_by_id | self.questions

    @cached_property
    def numbers(self) -> dict[str, str]:
        """What reports call each item and each cell, such as 3 and 3a, by id and in order."""
        found = {}
        for number, (item, own) in enumerate(self._questions_by_item.items(), 1):
            found[item] = str(number)
            found |= {each.id: cell_number(number, k) for k, each in enumerate(own) if each.cell}
        return found

    @cached_property
    def chains(self) -> list[Chain]:
        """The rows of questions that the orders compare."""
        return list(dict.fromkeys(chain for order in self.orders for chain in chains(order, self)))

    @cached_property
    def chains_through(self) -> dict[str, list[Chain]]:
        """The chains that a question is in, by its id."""
        found: dict[str, list[Chain]] = {}
        for chain in self.chains:
            for id in chain.questions:
                found.setdefault(id, []).append(chain)
        return found

    def questions_of(self, item: str) -> list[Question]:
        """Return the questions of the item with this id. An unknown item has none."""
        return self._questions_by_item.get(item, [])

    def by_item(self, questions: Iterable[str]) -> dict[str, list[str]]:
        """Group the ids of questions, such as a round's, by the ids of their items. The order is kept."""
        found: dict[str, list[str]] = {}
        item_of = self._item_ids
        for id in questions:
            found.setdefault(item_of[id], []).append(id)
        return found

    @cached_property
    def _item_ids(self) -> dict[str, str]:
        return {question.id: item for item, own in self._questions_by_item.items() for question in own}

    def reason_holder(self, item: str, asked: Container[str]) -> Question | None:
        """Return the question that stores an item's one reason: its first that is asked and is not prose."""
        return next((q for q in self.questions_of(item) if q.id in asked and not q.is_prose), None)
