"""The table of results: a row for each question, with its numbers in every round."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from delphi.analysis.base.results import Flag, ItemResult, Priority
from delphi.analysis.families.choices import ChoiceResult
from delphi.analysis.families.ranking_results import RankingResult
from delphi.i18n import spoken
from delphi.protocol.answer_orders import Chain, Order, chains
from delphi.protocol.criteria import cell_text
from delphi.protocol.plan import Plan
from delphi.protocol.rounds.decisions import Decision
from delphi.protocol.rules.bands import judged_scale
from delphi.protocol.rules.outcomes import TOO_FEW, Outcome
from delphi.questions.choice import Choice
from delphi.questions.rating import Rating
from delphi.reports.outcomes import in_brief
from delphi.reports.report import DROPPED, Report, ReportItem
from delphi.reports.results.measures import Measure, measure_of, percent_factor
from delphi.reports.results.stats import Stats, stats_of
from delphi.reports.score_tables import FigureTable, index_tables, priority_tables


@dataclass(frozen=True, slots=True)
class Row:
    """An item, one of its criteria, or one option of a ranking or a multiple choice."""

    entry: ReportItem
    label: str
    """The item's number, such as 3. It is empty where the wording starts with its own."""
    text: str
    """The item's wording, without the criterion or the option."""
    domain: str
    criterion: str
    """The criterion's name, or ""."""
    option: str | None
    measure: Measure
    rounds: Mapping[int, Stats]
    """The numbers by round. Those of `entry.reworded` belong to a wording with another meaning."""
    last: Stats
    """The numbers that stand."""
    outcome: Outcome | None
    item_outcome: Outcome | None = None
    """What the rule across criteria made of the whole item."""
    priorities: tuple[Priority, ...] = ()
    """The item's rank under each score."""
    flags: tuple[Flag, ...] = ()
    replication: float | None = None
    """The chance that another panel of this size would reach the same outcome."""

    @property
    def item(self) -> str:
        return self.entry.question.item_id

    @property
    def id(self) -> str:
        """The question's id. A list's options share it."""
        return self.entry.question.id

    @property
    def title(self) -> str:
        """The item's number and wording."""
        return f"{self.label}. {self.text}" if self.label else self.text

    @property
    def detail(self) -> str:
        """What tells it from the item's other rows: its criterion and its option."""
        return ": ".join(filter(None, (self.criterion, self.option)))

    @property
    def full_title(self) -> str:
        return cell_text(self.title, detail) if (detail := self.detail) else self.title

    @property
    def comparable(self) -> list[Stats]:
        """The rounds with the present meaning, up to the one that stands."""
        return [s for n, s in self.rounds.items() if n not in self.entry.reworded and n <= self.last.round]

    def value(self, stats: Stats | None = None) -> float | None:
        """Return the measure's statistic, by default as it stands."""
        found: float | None = getattr(stats or self.last, self.measure.statistic)
        return found

    def of_group(self, group: str, round: int | None = None) -> Stats | None:
        """Return a group's numbers, by default in the round that stands, or None if they are not shown."""
        own, factor = self.rounds[round or self.last.round], percent_factor(self.entry.question)
        return stats_of(own.result, own.rule, self.measure, group=group, option=self.option, factor=factor)

    def favoured_in(self, stats: Stats) -> str:
        """Return the ratings that a round's rule counted as support, or "" if they are the measure's."""
        question = self.entry.question
        if not isinstance(question, Rating) or stats.rule is self.entry.rule:
            return ""
        own = replace(self.measure, scale=judged_scale(question.scale, stats.rule)).favoured
        return "" if own == self.measure.favoured else own

    def written(self, stats: Stats) -> str:
        """Write the statistic of these numbers, without its unit."""
        return "" if (value := self.value(stats)) is None else self.measure.written(value, stats.rule)

    def with_range(self, stats: Stats) -> str:
        """Write the median with its range, or "" if there is none."""
        if stats.median is None or stats.low is None or stats.high is None:
            return ""
        return self.measure.with_range(stats.median, stats.low, stats.high, stats.level)

    def summary(self, stats: Stats) -> str:
        """Write the median with its range, an option's place, or the commonest answer."""
        if stats.place:
            return f"Rank {stats.written_place}"
        if self.measure.kind == "option" and stats.counts:
            return f"{stats.counts[0]:,} chose it"
        if self.measure.kind == "choice" and any(stats.counts):
            most = max(stats.counts)
            leaders = [name for name, n in zip(self.measure.options, stats.counts, strict=True) if n == most]
            share = stats.rule.percent(max(stats.shares)) + " each" * (len(leaders) > 1)
            return f"{'; '.join(leaders)} ({share})"
        return self.with_range(stats)


def _options(result: ItemResult) -> Sequence[str | None]:
    is_list = isinstance(result, RankingResult) or (isinstance(result, ChoiceResult) and result.multiple)
    return [each.option for each in getattr(result, "options", ()) if is_list] or [None]


def _rows(report: Report) -> Iterator[Row]:
    plan, measures = report.judgments.plan, dict[Measure, Measure]()
    results: dict[str, list[ItemResult]] = {}
    for result in report.analysis.items:
        results.setdefault(result.question_id, []).append(result)
    ranks: dict[str, tuple[Priority, ...]] = {}
    for _, priority in (pair for table in priority_tables(report) for pair in table.ranked):
        ranks[priority.item] = (*ranks.get(priority.item, ()), priority)
    alike = Counter(each.question.options for each in report.entries if isinstance(each.question, Choice))
    for entry in report.entries:
        question, factor = entry.question, percent_factor(entry.question)
        criterion = plan.criteria_by_id[question.cell.criterion].name if question.cell else ""
        measure = measure_of(entry, criterion, is_alone=alike[getattr(question, "options", ())] == 1)
        measure = measures.setdefault(measure, measure)
        judged = report.item_outcomes.get(question.item_id)
        for option in _options(entry.result):
            found = (
                stats_of(each, report.rule_of(each), measure, group="", option=option, factor=factor)
                for each in results[question.id]
            )
            rounds = {each.round: each for each in found if each}
            last = rounds[entry.result.round]
            yield Row(
                entry,
                "" if entry.title == question.text else report.sections[question.item_id].label,
                question.cell.item_text if question.cell else question.text,
                question.domain,
                criterion,
                option,
                measure,
                rounds,
                last,
                _standing(entry, measure, last),
                judged.outcome if judged else None,
                ranks.get(question.item_id, ()),
                tuple(flag for flag in entry.result.flags if option in (None, *(flag.options or [option]))),
                None if option or entry.dropped_undecided else entry.result.replication,
            )


def _standing(entry: ReportItem, measure: Measure, last: Stats) -> Outcome | None:
    if entry.dropped_undecided or (measure.kind == "choice" and not measure.is_yes_no):
        return in_brief(entry)
    return last.outcome


def outcomes_in_order(rows: Sequence[Row], found: Sequence[Outcome]) -> list[Outcome]:
    """Order outcomes from in to out, and within a verdict as the rules list them."""
    rules = {id(row.entry.item_rule): row.entry.item_rule for row in rows if row.item_outcome}
    rules |= {id(row.entry.rule): row.entry.rule for row in rows}
    known = list(
        dict.fromkeys([*(each for rule in rules.values() for each in rule.possible_outcomes), *found])
    )
    return sorted(set(found), key=lambda each: (each in (TOO_FEW, DROPPED), -each.sign, known.index(each)))


@dataclass(frozen=True)
class ResultsTable:
    """A report's results as its audience may see them. It can be cached, as it does not keep the report."""

    rows: Sequence[Row]
    rounds: Sequence[int]
    groups: Sequence[str]
    """The groups that have numbers of their own."""
    plan: Plan
    votes: frozenset[int] = frozenset()
    """The rounds that were a meeting's votes."""
    group: str = ""
    """The group whose numbers the rows hold, or "" for the whole panel."""
    decisions: Mapping[str, Decision] = field(default_factory=dict)
    """The committee's decisions, by item."""
    origins: Mapping[str, str] = field(default_factory=dict)
    """By item, where it came from and what became of it. A report alone does not know."""
    agreement: Sequence[FigureTable] = ()
    """The tables of agreement across items, and of the protocol's indices."""

    @classmethod
    def of(cls, report: Report) -> Self:
        table = report.memo.get(("results table", spoken.get()), lambda: cls._without_decisions(report))
        return replace(table, decisions=report.decisions)

    @classmethod
    def _without_decisions(cls, report: Report) -> Self:
        groups = dict.fromkeys(each.group for result in report.analysis.items for each in result.groups)
        rounds = [each.round for each in report.analysis.rounds]
        rows, plan = list(_rows(report)), report.judgments.plan
        agreement = [each for each in index_tables(report) if each.key in ("agreement", "indices")]
        return cls(rows, rounds, sorted(groups), plan, report.votes, agreement=agreement)

    def for_group(self, group: str) -> Self:
        """Return the table with one group's numbers, in the rows for which it has some to show.

        Flags, ranks and outcomes across criteria are the whole panel's, so they are left out.
        """
        rows = []
        for row in self.rows:
            rounds = {n: own for n in row.rounds if (own := row.of_group(group, n))}
            if last := rounds.get(row.last.round):
                named = row.entry, row.label, row.text, row.domain, row.criterion, row.option, row.measure
                rows.append(Row(*named, rounds, last, last.outcome))
        return replace(self, rows=rows, group=group, agreement=())

    @cached_property
    def domains(self) -> list[str]:
        return list(dict.fromkeys(row.domain for row in self.rows if row.domain))

    @cached_property
    def chains(self) -> list[tuple[Order, Chain]]:
        """The rows of questions that the study puts in order."""
        return [(order, chain) for order in self.plan.orders for chain in chains(order, self.plan)]

    def round_name(self, round: int) -> str:
        return f"Round {round}{' (meeting)' * (round in self.votes)}"
