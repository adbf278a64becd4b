"""Results by background answers, in words for a page and as rows for a file."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from delphi.analysis.rounds.breakdowns import ItemBreakdown
from delphi.formatting import number, percent
from delphi.protocol.rules.rule import Rule
from delphi.protocol.study import Protocol
from delphi.questions.base import Question
from delphi.questions.rating import Rating
from delphi.questions.scales import format_points

COLUMNS = ("round", "item", "criterion", "text", "background", "answer", "n", "option", "measure", "value")
_MEASURES = ("q1", "median", "q3", "mean", "sd", "p5", "p50", "p95", "count", "share", "place", "mean_rank")
_MOST_OPTIONS = 5


def in_words(question: Question, figures: Mapping[str, Any], rule: Rule) -> str:
    """Put one cell's main figures in a line."""
    if options := figures.get("options"):
        if "place" in options[0]:
            ranked = sorted(options, key=lambda each: each["place"])[:_MOST_OPTIONS]
            return "; ".join(f"{each['place']}. {each['option']}" for each in ranked)
        chosen = sorted((each for each in options if each["count"]), key=lambda each: -each["count"])
        return "; ".join(f"{each['option']} {percent(each['share'])}" for each in chosen[:_MOST_OPTIONS])
    if figures.get("at_level"):
        own = {name: number(value) for name, value in figures["at_level"].items()}
        return f"Median {number(figures['p50'])}, {own['level']}% range {own['low']} to {own['high']}"
    for keys, spread in ((("median", "q1", "q3"), "quartiles"), (("p50", "p5", "p95"), "90% range")):
        if all(figures.get(key) is not None for key in keys):
            middle, low, high = (number(figures[key]) for key in keys)
            words = f"Median {middle}, {spread} {low} to {high}"
            if isinstance(question, Rating):
                favoured = format_points(rule.in_favour(question.scale))
                words += f". {percent(figures['support'])} rated it {favoured}"
            return words
    return ""


def _measures(figures: Mapping[str, Any]) -> Iterator[tuple[str, str, Any]]:
    yield from (("", name, figures[name]) for name in _MEASURES if figures.get(name) is not None)
    yield from ((point, "count", n) for point, n in figures.get("counts", {}).items())
    for option in figures.get("options", ()):
        yield from ((option["option"], name, value) for _, name, value in _measures(option))


def rows(protocol: Protocol, round: int, found: Sequence[ItemBreakdown]) -> Iterator[list[Any]]:
    """Yield one row for each figure of each cell, under `COLUMNS`."""
    asked = {each.id: each.text for each in protocol.about}
    for each in found:
        question = protocol.questions[each.question]
        place = [round, question.item_id, question.criterion or "", question.text, asked[each.about]]
        for answer, figures in each.cells.items():
            yield from ([*place, answer, figures["n"], *measure] for measure in _measures(figures))
