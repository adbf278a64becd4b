"""The order, the totals and the pages of the panel's summary, which are the same in every language."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from delphi.analysis.base.results import Flag, ItemResult, Priority
from delphi.analysis.families.ratings import RatingResult
from delphi.analysis.flags import severity
from delphi.i18n import N_
from delphi.protocol.rules.outcomes import TOO_FEW, Outcome
from delphi.protocol.rules.rule import FEWEST_ANSWERS, Rule
from delphi.reports.panel.explanations import explain_result
from delphi.reports.panel.findings import DISAGREEMENTS, Doubt, doubt_of
from delphi.reports.report import DROPPED, Report, ReportItem, Section
from delphi.reports.score_tables import priority_tables

AGREED_ANSWER = Outcome(N_("Consensus on an answer"), "in")
"""The outcome of an agreed choice, since “in” or “out” would mislead beside a No."""
_ROOM_ON_A_PAGE = 150
"""The size of a page. A question counts 1, and so does every `_LETTERS` of a wording."""
_LETTERS = 500


def is_judged_by_rule(entry: ReportItem) -> bool:
    return entry.rule.decides and entry.question.family != "ranking"


def outcome_of_entry(entry: ReportItem) -> Outcome | None:
    outcome = entry.outcome
    if (
        entry.result.kind == "withheld"
        and is_judged_by_rule(entry)
        and entry.result.n < FEWEST_ANSWERS
        and not outcome
    ):
        return TOO_FEW
    is_agreed_choice = outcome and outcome.sign and outcome.is_usual and entry.result.kind == "choice"
    return AGREED_ANSWER if is_agreed_choice else outcome


def rule_key(entry: ReportItem) -> tuple[object, ...]:
    """Return what two results must share for a reader to compare their verdicts."""
    question = entry.question
    return question.criterion, question.kind, getattr(question, "scale", None), id(entry.rule)


@dataclass(frozen=True)
class OutlineItem:
    section: Section
    domain: str
    outcome: Outcome | None
    """Its one outcome. It has none without a rule, or if each of several criteria has its own."""
    priorities: Sequence[tuple[Priority, int]]
    """Its rank on each score, with the number of items that were ranked with it."""

    @property
    def round(self) -> int:
        """The last round in which it was answered."""
        return max(entry.result.round for entry in self.section.entries)

    def result_with(self, flag: Flag) -> ItemResult:
        return next(entry.result for entry in self.section.entries if flag in entry.result.flags)

    @property
    def size(self) -> int:
        return len(self.section.entries) + len(self.section.title) // _LETTERS


def _item_outcome(report: Report, section: Section) -> Outcome | None:
    if judged := report.item_outcomes.get(section.id):
        return judged.outcome
    judged_cells = [entry for entry in section.entries if is_judged_by_rule(entry)]
    if section.has_criteria and section.entries[0].item_rule.decides:
        return None  # The outcome across criteria is withheld.
    return outcome_of_entry(judged_cells[0]) if len(judged_cells) == 1 else None


def _support(section: Section) -> float:
    rated = [entry.result.support for entry in section.entries if isinstance(entry.result, RatingResult)]
    return sum(rated) / len(rated) if rated else 0


def _outcomes_in_order(report: Report, found: set[Outcome]) -> list[Outcome]:
    """Order outcomes from in to out, and within a verdict as the rules list them."""
    rules = dict.fromkeys(rule for round in reversed(report.analysis.rounds) for rule in round.rulebook.rules)
    listed = [*(each for rule in rules for each in rule.possible_outcomes), *sorted(found, key=str)]
    return sorted(found, key=lambda each: (each in (TOO_FEW, DROPPED), -each.sign, listed.index(each)))


def paged(items: Sequence[OutlineItem]) -> list[list[OutlineItem]]:
    pages, used = [list[OutlineItem]()], 0
    for item in items:
        if used and used + item.size > _ROOM_ON_A_PAGE:
            pages.append([])
            used = 0
        pages[-1].append(item)
        used += item.size
    return pages


@dataclass(frozen=True)
class Outline:
    """It rests on the results alone, so it can be kept in a report's memo."""

    items: list[OutlineItem]
    """By domain, and within a domain from the most support to the least."""
    pages: list[list[OutlineItem]]
    page_of: dict[str, int]
    outcomes: list[Outcome]
    by_domain: dict[str, Counter[Outcome]]
    """The outcomes of the items that have one."""
    by_criterion: dict[str, Counter[Outcome]]
    """The outcomes of the other items' criteria, by the criterion's id."""
    rankings: dict[str, list[tuple[OutlineItem, Priority]]]
    """The items in order of rank, for each score that ranks them all together."""
    divided: list[tuple[OutlineItem, Flag]]
    """The items on which people clearly disagreed, the gravest first."""
    held_back: list[OutlineItem]
    """The other items that the panel as a whole agreed on, but not the groups that the rule needs."""
    doubts: dict[Doubt, list[OutlineItem]]
    """The items on which people were surer than their answers warrant, by the kind of doubt."""
    kinds: Counter[str]
    """How many questions each family has."""
    weakest_in: dict[tuple[object, ...], float]
    """The least support of a rating that is in, by `rule_key`."""
    judged_alike: list[ReportItem]
    """One result for each `rule_key` that gave an outcome."""
    item_rules: list[Rule]
    """The rules across criteria that gave an outcome."""

    @classmethod
    def of(cls, report: Report) -> Self:
        priorities = dict[str, list[tuple[Priority, int]]]()
        for table in priority_tables(report):
            for section, priority in table.ranked:
                priorities.setdefault(section.id, []).append((priority, len(table.ranked)))
        items = [
            OutlineItem(
                section,
                section.entries[0].question.domain,
                _item_outcome(report, section),
                priorities.get(section.id, ()),
            )
            for section in report.sections.values()
        ]
        names = sorted(dict.fromkeys(item.domain for item in items), key=lambda name: not name)
        domains = {name: k for k, name in enumerate(names)}
        by_domain, by_criterion = dict[str, Counter[Outcome]](), dict[str, Counter[Outcome]]()
        for item in sorted(items, key=lambda item: not item.domain):
            if item.outcome:
                by_domain.setdefault(item.domain, Counter())[item.outcome] += 1
                continue
            for entry in item.section.entries:
                if entry.question.criterion and (outcome := outcome_of_entry(entry)):
                    by_criterion.setdefault(entry.question.criterion, Counter())[outcome] += 1
        found = {each for counts in (*by_domain.values(), *by_criterion.values()) for each in counts}
        outcomes = _outcomes_in_order(report, found)

        def place(item: OutlineItem) -> tuple[int, int, float, float]:
            is_past = item.round < report.last.round and not item.priorities
            standing = outcomes.index(item.outcome) if item.outcome else len(outcomes) + is_past
            rank = item.priorities[0][0].rank if item.priorities else float("inf")
            return domains[item.domain], standing, rank, -_support(item.section)

        items.sort(key=place)
        pages, judged = paged(items), report.item_outcomes.values()
        divided = _divided(items)
        listed = {item.section.id for item, _flag in divided}
        return cls(
            items=items,
            pages=pages,
            page_of={item.section.id: number for number, page in enumerate(pages, 1) for item in page},
            outcomes=outcomes,
            by_domain=by_domain,
            by_criterion=by_criterion,
            rankings=_rankings(items),
            divided=divided,
            held_back=[item for item in items if item.section.id not in listed and _is_held_back(item)],
            doubts=_doubts(items),
            kinds=Counter(entry.question.family for entry in report.entries),
            weakest_in=_weakest_in(report.entries),
            item_rules=[*dict.fromkeys({id(each.rule): each.rule for each in judged}.values())],
            judged_alike=[
                *{
                    rule_key(e): e
                    for e in report.entries
                    if outcome_of_entry(e) not in (None, TOO_FEW, DROPPED)
                }.values()
            ],
        )

    @property
    def totals(self) -> dict[Outcome, int]:
        counts = sum(self.by_domain.values(), Counter[Outcome]())
        return {outcome: counts[outcome] for outcome in self.outcomes if counts[outcome]}


def _rankings(items: Sequence[OutlineItem]) -> dict[str, list[tuple[OutlineItem, Priority]]]:
    found = dict[str, list[tuple[OutlineItem, Priority]]]()
    for item in items:
        for priority, _among in item.priorities:
            if priority.domain is None:
                found.setdefault(priority.name, []).append((item, priority))
    return {name: sorted(own, key=lambda pair: pair[1].rank) for name, own in found.items()}


def _divided(items: Sequence[OutlineItem]) -> list[tuple[OutlineItem, Flag]]:
    """Pair each item with its gravest clear disagreement, if it has one."""
    found = []
    for item in items:
        results = (entry.result for entry in item.section.entries if not entry.dropped_undecided)
        flags = [flag for result in results for flag in result.flags if flag.code in DISAGREEMENTS]
        if clear := [flag for flag in flags if flag.strength == "clear"]:
            found.append((item, min(clear, key=severity)))
    return sorted(found, key=lambda pair: severity(pair[1]))


def _is_held_back(item: OutlineItem) -> bool:
    explanations = (
        explain_result(entry.question, entry.result, entry.rule)
        for entry in item.section.entries
        if entry.rule.by_group and not (entry.result.is_decided or entry.dropped_undecided)
    )
    return any(each and each.is_held_by_groups for each in explanations)


def _doubts(items: Sequence[OutlineItem]) -> dict[Doubt, list[OutlineItem]]:
    found = dict[Doubt, list[OutlineItem]]()
    for item in items:
        results = [entry.result for entry in item.section.entries if not entry.dropped_undecided]
        for doubt in dict.fromkeys(doubt_of(flag, result) for result in results for flag in result.flags):
            if doubt:
                found.setdefault(doubt, []).append(item)
    return found


def _weakest_in(entries: Sequence[ReportItem]) -> dict[tuple[object, ...], float]:
    found = dict[tuple[object, ...], float]()
    for entry in entries:
        if isinstance(result := entry.result, RatingResult) and result.verdict == "in":
            key = rule_key(entry)
            found[key] = min(found.get(key, 1), result.support)
    return found
