"""Orders: criteria, items or a factor's levels along which answers should not rise, or should not fall."""

from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from delphi.protocol.criteria import CriteriaItem
from delphi.protocol.scenarios import level_tag, levels_of
from delphi.questions.base import BaseItem, Question, Spec, question_id
from delphi.questions.quantity import Quantity
from delphi.questions.rating import Rating
from delphi.questions.single_value import Dependence

if TYPE_CHECKING:
    from delphi.protocol.plan import Plan

MOST_ORDERS = 50
Direction = Literal["rise", "fall"]


class Order(Spec):
    """An order runs along `items`, along a `factor`'s levels, or else along each item's `criteria`."""

    should_not: Direction
    criteria: tuple[str, ...] = ()
    """Beside `items` or `factor`, these are the criteria on which it holds. With none, it holds on all."""
    items: tuple[str, ...] = Field(default=(), max_length=200)
    factor: str = ""
    levels: tuple[str, ...] = Field(default=(), max_length=200)
    """The factor's levels. With none, they run in the order in which the items first have them."""

    @model_validator(mode="after")
    def _has_steps(self) -> Self:
        if (self.items and self.factor) or (self.levels and not self.factor):
            raise ValueError("give either “items”, or a “factor” and its “levels”")
        steps = self.items or self.levels or (() if self.factor else self.criteria)
        if (steps or not self.factor) and (len(steps) < 2 or len(set(steps)) < len(steps)):
            raise ValueError("an order needs at least two criteria, items or levels, all different")
        return self

    @property
    def is_along_criteria(self) -> bool:
        return not (self.items or self.factor)


def goes_wrong(earlier: Any, later: Any, should_not: Direction) -> Any:
    """Compare two numbers, or two arrays. A difference that is only a rounding error counts as none."""
    step = later - earlier if should_not == "rise" else earlier - later
    return step > 1e-9 * (abs(earlier) + abs(later))


class Breach(NamedTuple):
    """Two questions whose answers go the way that they should not."""

    earlier: str
    later: str
    should_not: Direction


class Chain(NamedTuple):
    """The questions that one order puts in a row, such as one item's cells."""

    questions: tuple[str, ...]
    should_not: Direction

    def breaches(self, values: Mapping[str, float]) -> Iterator[Breach]:
        """Compare each answer with the nearest one before it, passing over blanks. Equal answers are fine."""
        for earlier, later in pairwise(id for id in self.questions if id in values):
            if goes_wrong(values[earlier], values[later], self.should_not):
                yield Breach(earlier, later, self.should_not)


def measure(question: Question) -> Hashable:
    """What two questions must share for their answers to be compared, or None if they are not numbers."""
    if isinstance(question, Rating):
        return question.scale.points
    if isinstance(question, Quantity) and not isinstance(question, Dependence):
        return question.unit, question.event and question.max
    return None


def _item_runs(order: Order, plan: "Plan") -> list[list[BaseItem]]:
    """List the rows of items that an order compares. Along a factor, they are alike in every other tag."""
    if order.items:
        return [[plan.items_by_id[id] for id in order.items]]
    levels = order.levels or plan.levels[order.factor]
    places = {level_tag(order.factor, level): place for place, level in enumerate(levels)}
    runs: dict[frozenset[str], dict[int, BaseItem]] = {}
    for item in plan.items:
        for tag in places.keys() & item.tags:
            first = runs.setdefault(frozenset(item.tags) - {tag}, {}).setdefault(places[tag], item)
            if first is not item:
                raise ValueError(f"the items “{first.id}” and “{item.id}” have the same tags")
    return [[run[place] for place in sorted(run)] for run in runs.values()]


def chains(order: Order, plan: "Plan") -> Iterator[Chain]:
    rows: list[list[str]]
    if order.is_along_criteria:
        judged = (item for item in plan.items if isinstance(item, CriteriaItem))
        rows = [[question_id(item.id, id) for id in order.criteria] for item in judged]
    else:
        numeric = [each.id for each in plan.criteria if measure(each.question)]
        rows = [
            [question_id(item.id, id) for item in run]
            for run in _item_runs(order, plan)
            for id in (order.criteria or numeric if isinstance(run[0], CriteriaItem) else [""])
        ]
    for row in rows:
        if len(asked := tuple(id for id in row if id in plan.questions)) > 1:
            yield Chain(asked, order.should_not)


def _require_comparable(questions: Sequence[BaseItem]) -> None:
    measures = [measure(each) if isinstance(each, Question) else "criteria" for each in questions]
    for question, own in zip(questions, measures, strict=True):
        if own is None:
            raise ValueError(f"“{question.text[:60]}” is not answered with a rating or a number")
        if own != measures[0]:
            raise ValueError(
                f"“{questions[0].text[:60]}” and “{question.text[:60]}” do not have the same scale or unit"
            )


def check_order(order: Order, plan: "Plan") -> None:
    """Raise ValueError if the order names something that the study lacks, or compares unlike answers."""
    known = plan.levels if order.factor else {}
    for noun, names, among in (
        ("criterion", order.criteria, plan.criteria_by_id),
        ("item", order.items, plan.items_by_id),
        ("factor", [order.factor] if order.factor else [], known),
        ("level", order.levels, known.get(order.factor, ())),
    ):
        if unknown := [name for name in names if name not in among]:
            raise ValueError(f"the study has no {noun} “{unknown[0]}”")
    criteria = [plan.criteria_by_id[id].question for id in order.criteria]
    if order.is_along_criteria:
        _require_comparable(criteria)
        return
    for criterion in criteria:
        _require_comparable([criterion])
    for run in _item_runs(order, plan):
        _require_comparable(run)


def surviving(orders: Sequence[Order], items: Sequence[BaseItem], criteria: Container[str]) -> list[Order]:
    """Take what a draft no longer has out of its orders, and drop those that are left with nothing to say."""
    ids, levels, kept = {item.id for item in items}, levels_of(items if orders else ()), []
    for order in orders:
        left = {
            "criteria": [id for id in order.criteria if id in criteria],
            "items": [id for id in order.items if id in ids],
            "levels": [each for each in order.levels if each in levels.get(order.factor, ())],
        }
        steps = left["levels"] if order.levels else levels.get(order.factor, [])
        steps = steps if order.factor else left["items" if order.items else "criteria"]
        if len(steps) > 1 and (left["criteria"] or not order.criteria):
            kept.append(Order.model_validate(order.model_dump() | left))
    return kept
