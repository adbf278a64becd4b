"""Sorts a report's items by outcome, and states the rules that gave them."""

from collections.abc import Iterable, Sequence
from math import inf
from typing import TypeVar, cast

from delphi.analysis.families.choices import ChoiceResult
from delphi.analysis.families.ratings import RatingResult
from delphi.formatting import listed, plain
from delphi.protocol.conditions.words import Subject
from delphi.protocol.rules.outcomes import TOO_FEW, Outcome
from delphi.protocol.rules.rule import Rule
from delphi.protocol.rules.rulebook import is_judged
from delphi.protocol.rules.wording import explain_rule, subject_of_items
from delphi.questions.base import Question
from delphi.questions.choice import Choice
from delphi.questions.rating import Rating
from delphi.reports.panel.explanations import Explanation, explain_item, explain_result
from delphi.reports.panel.rule_words import Topic
from delphi.reports.report import DROPPED, JudgedItem, Report, ReportItem, Section

Judged = TypeVar("Judged", bound=ReportItem | JudgedItem)
Placed = TypeVar("Placed", bound=ReportItem | Section)
_FAR_FROM_THRESHOLD = 6
_ORDER = ("in", "out", "none")


def by_outcome(entries: Sequence[Judged]) -> dict[Outcome, list[Judged]]:
    """Group entries under every outcome that their rules have, even if none got it. In comes first."""
    rules = {id(entry.rule): entry.rule for entry in entries}
    found: dict[Outcome, list[Judged]] = {
        each: [] for rule in rules.values() for each in rule.possible_outcomes
    }
    for entry in entries:
        if entry.outcome:
            found.setdefault(entry.outcome, []).append(entry)
    places = sorted(found, key=lambda each: (each == DROPPED, each == TOO_FEW, _ORDER.index(each.verdict)))
    return {outcome: found[outcome] for outcome in places}


def by_domain(items: Sequence[Placed]) -> dict[str, list[Placed]]:
    """Group items under their domains, in the questionnaire's order. Without domains, the one name is ""."""
    found: dict[str, list[Placed]] = {}
    for each in items:
        found.setdefault((each.entries[0] if isinstance(each, Section) else each).question.domain, []).append(
            each
        )
    if "" in found and len(found) > 1:
        found.setdefault("Other items", []).extend(found.pop(""))
    return found


def explanation(entry: ReportItem) -> Explanation | None:
    """Explain an entry's outcome by the parts of the rule that settled it."""
    result, rule = entry.result, entry.rule
    if entry.dropped_undecided or result.kind == "withheld":
        return None
    needed = (
        [rule.threshold]
        if rule.has_settings
        else [float(each.limit) for each in rule.supporting if each.statistic == "share"]
    )
    has_enough = isinstance(result, RatingResult) and 100 * result.support >= min(needed, default=inf)
    return explain_result(entry.question, result, rule, is_outdone=has_enough)


def surprise(entry: ReportItem) -> str:
    """Explain an outcome that the figure beside it would not lead a reader to expect, or else return ""."""
    if is_plain(entry):
        return ""
    return found.text if (found := explanation(entry)) and found.is_surprising else ""


def is_plain(entry: ReportItem) -> bool:
    """Spot the commonest outcomes that need no explanation, since working one out takes a millisecond.

    Under a simple threshold, these are an item that is in, and one whose shares are both far from it.
    """
    result, rule = entry.result, entry.rule
    if not isinstance(result, RatingResult) or rule.method != "share" or rule.by_group or rule.threshold < 50:
        return False
    against = sum(result.counts[str(point)] for point in rule.opposed(cast(Rating, entry.question).scale))
    largest = max(result.support, against / (result.n or 1))
    return result.verdict == "in" or 100 * largest < rule.threshold - _FAR_FROM_THRESHOLD


def item_explanation(report: Report, section: Section) -> str:
    """Explain the outcome that an item's criteria give together, or return "" if it has none."""
    judged = report.item_outcomes.get(section.id)
    if not judged or judged.outcome not in judged.rule.possible_outcomes:
        return ""
    topic = Topic(criteria={each.id: (each.name, each.question) for each in report.judgments.plan.criteria})
    results = {id: entry.result for id, entry in section.by_criterion.items() if is_judged(entry.question)}
    return found.text if (found := explain_item(judged.outcome, judged.rule, topic, results)) else ""


def totals(entries: Sequence[Judged]) -> dict[Outcome, int]:
    """Count the entries that were judged, by outcome."""
    return {each: len(own) for each, own in by_outcome(entries).items() if each not in (TOO_FEW, DROPPED)}


def in_brief(entry: ReportItem) -> Outcome | None:
    """Return an entry's outcome for a list or a table. That of an agreed choice is neither in nor out."""
    outcome = entry.outcome
    is_agreed_choice = outcome and outcome.sign and outcome.is_usual and entry.result.kind == "choice"
    return Outcome("Consensus", outcome.verdict) if outcome and is_agreed_choice else outcome


def by_criterion(report: Report) -> list[tuple[str, dict[str, list[ReportItem]]]]:
    """Where there are several criteria, list each by name, with its judged cells under their outcomes."""
    criteria, cells = report.judgments.plan.criteria, dict[str | None, list[ReportItem]]()
    for entry in report.entries if criteria[1:] else ():
        cells.setdefault(entry.question.criterion, []).append(entry)
    found = []
    for criterion in criteria:
        listed_as: dict[str, list[ReportItem]] = {}
        for outcome, entries in by_outcome(cells.get(criterion.id, [])).items():
            for entry in entries if outcome not in (TOO_FEW, DROPPED) else ():
                words = (in_brief(entry) or outcome).label
                if (
                    isinstance(result := entry.result, ChoiceResult)
                    and result.is_decided
                    and not result.multiple
                ):
                    words += "".join(f" ({option})" for option in result.agreed)
                listed_as.setdefault(words, []).append(entry)
        found += [(criterion.name, listed_as)] * bool(listed_as)
    return found


def _in_rounds(rounds: Iterable[int]) -> str:
    numbers = list(map(str, sorted(rounds)))
    return f" in {'rounds' if numbers[1:] else 'round'} {listed(numbers)}"


def _explained(rule: Rule, question: Question, *, across: bool) -> str:
    if question.cell and not rule.decides:  # Another criterion, or the item as a whole, may have a rule.
        if across:
            return "No rule judges a criterion on its own."
        return "No consensus rule applies to these answers, so they are described and not judged."
    if not (isinstance(question, Choice) and rule.has_settings):
        return explain_rule(rule, Subject(question))
    share = f"{'over' if rule.strict else 'at least'} {plain(rule.threshold)}%"
    return f"An option is agreed when {share} choose it{f' in {rule.groups} group' * rule.by_group}."


def rule_statements(report: Report, entries: Sequence[ReportItem], noun: str) -> list[tuple[str, str]]:
    """State each rule that judged these entries, under a heading that says where it applied."""
    samples: dict[tuple[str, str], Question] = {}
    rounds: dict[tuple[str, str], dict[int, Rule]] = {}
    for entry in entries:
        question = entry.question
        key = question.criterion or "", f" from {question.scale}" if isinstance(question, Rating) else ""
        samples.setdefault(key, question)
        own = rounds.setdefault(key, {})
        own |= {result.round: report.rule_of(result) for result in entry.results if result.round not in own}
    across = {round.round for round in report.analysis.rounds if round.item_outcomes}
    stated: dict[tuple[str, str, str], list[str]] = {}
    for (criterion, scale), own in rounds.items():
        texts = {n: _explained(own[n], samples[criterion, scale], across=n in across) for n in sorted(own)}
        for text in dict.fromkeys(texts.values()):
            those = [round for round in texts if texts[round] == text]
            stated.setdefault((scale, _in_rounds(those) * (len(those) < len(texts)), text), []).append(
                criterion
            )
    criteria, found = report.judgments.plan.criteria_by_id, []
    for (scale, when, text), ids in stated.items():
        names = [f"“{criteria[id].name}”" for id in ids if id and (len(stated) > 1 or len(criteria) > 1)]
        found.append((f"{noun}{scale}{f' on {listed(names)}' if names else ''}{when}.", text))
    return found


def item_rule_statements(report: Report) -> list[tuple[str, str]]:
    """State the rules across criteria, each under a heading that says where it applied."""
    rounds: dict[Rule, list[int]] = {}
    for round in report.analysis.rounds:
        if round.item_outcomes and round.rulebook.item_rule:
            rounds.setdefault(round.rulebook.item_rule, []).append(round.round)
    subject = subject_of_items(report.judgments.plan)
    return [
        (f"Across criteria{_in_rounds(own) * (len(rounds) > 1)}.", explain_rule(rule, subject))
        for rule, own in rounds.items()
    ]
