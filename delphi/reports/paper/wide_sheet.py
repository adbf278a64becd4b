"""The judgments with a row for each expert and a column for each answer, as SPSS and Stata expect them."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from delphi.protocol.plan import Plan
from delphi.questions.base import UNABLE, Answer, Question, is_unable
from delphi.questions.choice import Choice
from delphi.questions.off_scale import OFF_SCALE
from delphi.questions.rating import Rating

Sheet = list[Sequence[Any]]
_MOST_VARIABLES = 16_000
"""A worksheet has 16,384 columns."""
_VARIABLES = ("Variable", "Label", "Round", "Item id", "Criterion", "Part", "Values")


class RoundAnswers(NamedTuple):
    round: int
    plan: Plan
    """The items as they were worded in that round."""
    answers: Iterable[Sequence[str]]
    """Each answer's pseudonym, group, question and JSON."""


def _numbers(question: Question, answer: Answer) -> dict[str, float]:
    """Return an answer's numbers by the names of its form's fields, in the units in which they were typed."""
    if OFF_SCALE in answer or is_unable(answer):
        return {OFF_SCALE if OFF_SCALE in answer else UNABLE: 1}
    fields = question.fill(answer)
    if isinstance(question, Choice) and question.multiple:
        return {name: name in fields for name in getattr(question, "boxes", {})}
    return {name: float(text) for name, text in fields.items() if re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", text)}


def _meaning(question: Question, field: str) -> tuple[str, str]:
    """Say which part of the answer a field holds, and what its values mean."""
    if field in (UNABLE, OFF_SCALE):
        return "Unable to answer" if field == UNABLE else getattr(question, "off_scale", ""), "1 = Yes"
    if isinstance(question, Rating):
        scale = question.scale
        labels = dict(zip(scale.points, scale.labels, strict=False)) or dict(
            zip((scale.min, scale.max), question.anchors, strict=True)
        )
        return "", "; ".join(f"{point} = {label}" for point, label in labels.items())
    if option := getattr(question, "boxes", {}).get(field):
        values = {"rank": "Its rank, 1 being first", "points": "Its points"}
        return option, values.get(getattr(question, "column", ""), "1 = Chosen; 0 = Not chosen")
    if isinstance(question, Choice):
        return "", "; ".join(f"{k} = {option}" for k, option in enumerate(question.options, 1))
    step = next((each.label for each in getattr(question, "steps", ()) if each.field == field), field)
    return step * (field != "value"), "%" if getattr(question, "event", False) else getattr(
        question, "unit", ""
    )


def _variables(
    given: RoundAnswers, numbers: Mapping[str, str], groups: dict[str, str]
) -> Iterator[tuple[Sequence[Any], dict[str, float]]]:
    questions, read = given.plan.questions, dict[tuple[str, str], dict[str, float]]()
    found: dict[str, dict[str, dict[str, float]]] = {id: {} for id in questions}
    for expert, group, id, text in given.answers:
        if text and not questions[id].is_prose:
            groups[expert] = group
            if (id, text) not in read:
                read[id, text] = _numbers(questions[id], json.loads(text))
            for field, value in read[id, text].items():
                found[id].setdefault(field, {})[expert] = int(value) if float(value).is_integer() else value
    for id, fields in found.items():
        question = questions[id]
        order = {name: k for k, name in enumerate(question.field_names)}
        for field in sorted(fields, key=lambda name: (order.get(name, len(order)), name)):
            part, values = _meaning(question, field)
            name = re.sub(
                r"\W", "_", f"r{given.round}_q{numbers[id]}" + f"_{field}" * bool(part), flags=re.ASCII
            )
            label = f"Round {given.round}: {question.text}" + f" ({part})" * bool(part)
            yield (
                (
                    name,
                    label,
                    given.round,
                    question.item_id,
                    question.criterion,
                    part or None,
                    values or None,
                ),
                fields[field],
            )


def wide_sheets(rounds: Iterable[RoundAnswers], numbers: Mapping[str, str]) -> dict[str, Sheet]:
    """Return the wide sheet and the list of its variables. `numbers` has what reports call the questions."""
    groups = dict[str, str]()
    variables = [each for given in rounds for each in _variables(given, numbers, groups)]
    sheets = dict[str, Sheet]()
    for start in range(0, len(variables), _MOST_VARIABLES):
        own = variables[start : start + _MOST_VARIABLES]
        sheets[f"Wide {len(sheets) + 1}" if sheets else "Wide"] = [
            ["expert", "group", *(about[0] for about, _ in own)],
            *(
                [expert, groups[expert] or None, *(values.get(expert) for _, values in own)]
                for expert in sorted(groups)
            ),
        ]
    people = [
        ("expert", "The expert’s pseudonym"),
        ("group", "Their group in the last round that they answered"),
    ]
    listed = [_VARIABLES, *((*each, *[None] * 5) for each in people), *(about for about, _ in variables)]
    return sheets | {"Variables": listed} if sheets else {}
