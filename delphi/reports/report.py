"""A report: an analysis as one audience sees it, arranged for reading."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, wraps
from typing import Any, TypeVar

from delphi.analysis.audience.filtering import Audience, seen_by
from delphi.analysis.audience.reasons import Reason, Side, sides, sides_of_experts
from delphi.analysis.base.judgments import History, Judgments
from delphi.analysis.base.masking import NameMask
from delphi.analysis.base.results import Flag, ItemResult, RoundResult
from delphi.analysis.elicitation.scores import Scores, scores_for_report
from delphi.analysis.families.quantities.summary import QuantityResult
from delphi.analysis.families.ranking_results import RankingResult
from delphi.analysis.families.ratings import Contrast, RatingResult
from delphi.analysis.flags import severity
from delphi.analysis.rounds.movement import Move, Step, moves, steps
from delphi.analysis.rounds.summary import Analysis
from delphi.analysis.themes.digest import Digest, SharedCodes, digest_of
from delphi.protocol.conduct import FeedbackPlan
from delphi.protocol.criteria import cell_text
from delphi.protocol.record import MeetingJudgment
from delphi.protocol.rounds.decisions import Decision
from delphi.protocol.rules.bands import as_judged
from delphi.protocol.rules.outcomes import TOO_FEW, Outcome
from delphi.protocol.rules.rule import FEWEST_ANSWERS, NONE, Rule, common_rules
from delphi.protocol.rules.rulebook import Rulebook
from delphi.protocol.welcome.appearance import Appearance
from delphi.questions.base import BaseItem, Question
from delphi.reports.charts.svg import shortened
from delphi.reports.headline_text import POOL_NAMES
from delphi.reports.wording_changes import WordingChange

T = TypeVar("T")

_MOST_PRINTED_METHOD_ROWS = 15
_LONGEST_TITLE = 128
DROPPED = Outcome("Dropped", "none")


@dataclass(frozen=True)
class RoundRecord:
    """The dates, the number invited and the fingerprint of a closed round."""

    opened: datetime
    closed: datetime
    invited: int
    commitment: str

    @property
    def imported(self) -> bool:
        """Say whether the round was run elsewhere.

        No one was then invited, and its times are the import's.
        """
        return not self.invited


@dataclass(frozen=True)
class RoundComments:
    """The revisions and the reasons that one round gave on one item."""

    result: ItemResult
    moves: list[Move]
    sides: list[Side]
    digest: Digest | None = None


def _idea_number(question: BaseItem) -> str | None:
    idea = re.fullmatch(r"idea-(\d+) (#\1) .*", f"{question.id} {question.text}")
    return idea[2] if idea else None


def item_title(question: BaseItem, number: str) -> str:
    """Number an item's wording. A meeting's idea keeps the number that the room knows it by."""
    return question.text if _idea_number(question) else f"{number}. {question.text}"


@dataclass(frozen=True)
class ReportItem:
    """An item with its results, round by round."""

    number: int
    """Its place among the questions, which addresses use."""
    label: str
    """What readers call it, such as 3, or 3a for a cell."""
    question: Question
    rule: Rule
    """The rule that judged its last result."""
    results: list[ItemResult]
    reworded: tuple[int, ...] = ()
    """Earlier rounds that are left out, because the item then meant something else."""
    dropped: bool = False
    """The team took it out of the rounds after its last result."""
    too_small: tuple[ItemResult, ...] = ()
    """Later votes of a meeting, in which too few answered it to replace its result."""
    item_rule: Rule = NONE
    """The rule across criteria that its last result went into."""
    is_outdated: bool = False
    """Its item has a new meaning, which has so far been judged only on other criteria."""

    @cached_property
    def as_judged(self) -> Question:
        """Its question, with a rating's bands where the rule puts them."""
        return as_judged(self.question, self.rule)

    @property
    def judged_by_mean(self) -> bool:
        """Whether a rule looks at the mean or the spread round it, which tables must then show."""
        return self.rule.uses_moments or self.item_rule.uses_moments

    @property
    def title(self) -> str:
        return item_title(self.question, self.label)

    @property
    def result(self) -> ItemResult:
        return self.results[-1]

    @property
    def dropped_undecided(self) -> bool:
        """Say whether the item was dropped before a verdict. It then does not count as without consensus."""
        return self.dropped and self.rule.decides and not self.result.is_decided

    @cached_property
    def outcome(self) -> Outcome | None:
        """Its standing in the protocol's words. It is None if no rule judges it."""
        return DROPPED if self.dropped_undecided else self.result.conclusion

    @property
    def replication(self) -> float | None:
        """The chance that another panel would reach its outcome, if that is a verdict."""
        return None if self.dropped_undecided else self.result.replication


@dataclass(frozen=True)
class Section:
    """An item under its one heading: its cells, or the item itself if it has a kind."""

    id: str
    label: str
    title: str
    entries: list[ReportItem]

    @property
    def number(self) -> int:
        return self.entries[0].number

    @property
    def has_criteria(self) -> bool:
        return self.entries[0].question.cell is not None

    @cached_property
    def by_criterion(self) -> dict[str, ReportItem]:
        return {entry.question.criterion: entry for entry in self.entries if entry.question.criterion}


@dataclass(frozen=True)
class JudgedItem:
    """An item with the outcome that its criteria give together."""

    number: int
    """The place of its first cell, which addresses use."""
    label: str
    title: str
    rule: Rule
    outcome: Outcome
    replication: float | None = None


@dataclass(frozen=True)
class FlagGroup:
    """The flags that share one code, worst first, so that their advice is given once."""

    flagged: list[tuple[ReportItem, Flag]]
    of_round: Flag | None = None

    @property
    def worst(self) -> Flag:
        return self.of_round or self.flagged[0][1]

    @property
    def entries(self) -> list[ReportItem]:
        return [entry for entry, _ in self.flagged]

    @property
    def possible(self) -> int:
        """Count the items on which the finding is only possible."""
        return sum(flag.strength == "possible" for _, flag in self.flagged)


@dataclass(frozen=True)
class MethodTable:
    """What each method concludes, for the items on which they differ."""

    methods: list[str]
    rows: list[tuple[ReportItem, list[str]]]
    unanimous: int

    def gathered(self, medium: str, most: int | None = None) -> list[tuple[list[ReportItem], list[str]]]:
        """Return up to `most` rows. In print, a long table joins the items with the same verdicts."""
        alike = medium == ".pdf" and len(self.rows) > _MOST_PRINTED_METHOD_ROWS
        found: dict[object, tuple[list[ReportItem], list[str]]] = {}
        for entry, verdicts in self.rows[:most]:
            found.setdefault(tuple(verdicts) if alike else entry.number, ([], verdicts))[0].append(entry)
        return list(found.values())


def short_title(item: ReportItem | Section | JudgedItem) -> str:
    """Shorten a title for a list or a table. A cell's keeps its criterion, which comes last."""
    if not (isinstance(item, ReportItem) and (cell := item.question.cell)):
        return shortened(item.title, _LONGEST_TITLE)
    criterion = shortened(item.question.text.removeprefix(cell_text(cell.item_text, "")), _LONGEST_TITLE // 3)
    return cell_text(shortened(f"{item.label}. {cell.item_text}", _LONGEST_TITLE - len(criterion)), criterion)


def by_latest_support(entries: Iterable[ReportItem | None]) -> list[ReportItem]:
    """Order the rated items as a meeting sees them: the latest round first, then by support and mean."""
    rated = [(e, e.result) for e in entries if e and isinstance(e.result, RatingResult)]
    rated.sort(key=lambda pair: _standing(pair[1]), reverse=True)
    return [entry for entry, _ in rated]


def _standing(result: RatingResult) -> tuple[int, float, float]:
    return result.round, result.support, result.agreement.mean if result.agreement else 0


def _is_too_small(result: ItemResult) -> bool:
    return result.n < FEWEST_ANSWERS or result.conclusion == TOO_FEW


def _method_table(
    verdicts: list[tuple[ReportItem, dict[str, str]]], alike: Callable[[set[str]], bool]
) -> MethodTable:
    methods = list(dict.fromkeys(method for _, own in verdicts for method in own))
    rows = [
        (entry, [own.get(m, "") for m in methods]) for entry, own in verdicts if not alike({*own.values()})
    ]
    return MethodTable(methods, rows, len(verdicts) - len(rows))


class Memo:
    """What has been worked out from a report's results alone.

    Reports that differ only in words, masks or decisions share one, since a large study's takes seconds.
    """

    def __init__(self) -> None:
        self._found: dict[Hashable, Any] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        found: T = self._found[key] if key in self._found else self._found.setdefault(key, make())
        return found


def _memoised(find: Callable[["Report"], T]) -> "cached_property[T]":
    """Make a property that is kept in the report's `memo`."""
    return cached_property(wraps(find)(lambda report: report.memo.get(find, lambda: find(report))))


@dataclass(frozen=True)
class Report:
    title: str
    audience: Audience
    judgments: Judgments
    full_analysis: Analysis
    """The analysis before it is filtered for the audience. Templates read `analysis`, never this."""
    mask: Callable[[str], str] = field(default_factory=NameMask)
    aliases: Mapping[tuple[int, str, str], str] = field(default_factory=dict)
    """The name under which a written answer is shown since an erasure, by round, pseudonym and item."""
    records: Mapping[int, RoundRecord] = field(default_factory=dict)
    timezone: str = "UTC"
    simulated: bool = False
    appearance: Appearance = field(default_factory=Appearance)
    """The study's appearance, whose files hold their contents."""
    flag_answers: Mapping[tuple[int, str, str], str] = field(default_factory=dict)
    """The coordinator's answers to flags, by round, item id ("" for a round's flag) and code."""
    feedback: FeedbackPlan = field(default_factory=FeedbackPlan)
    """Which groups and reasons the panel's version holds."""
    dropped_from: Mapping[str, int] = field(default_factory=dict)
    """The first round without each item that the team dropped."""
    wordings: Mapping[tuple[str, int], str] = field(default_factory=dict)
    """An item's wording by item and round, where it differs from that of its last result."""
    votes: frozenset[int] = frozenset()
    """The rounds that were a meeting's votes."""
    replaced: frozenset[str] = frozenset()
    """A nominal group's items that were not in its last vote. They are no longer among its conclusions."""
    outcomes: Mapping[tuple[str, int], MeetingJudgment] = field(default_factory=dict)
    """What meetings made of quantities, by item and round."""
    decisions: Mapping[str, Decision] = field(default_factory=dict)
    """The committee's decisions that stood after the last round, by item. None changes a verdict."""
    changes: Mapping[str, WordingChange] = field(default_factory=dict)
    """What changed in the last round's items since the panel had seen them, and why, by item."""
    codes: Mapping[tuple[str, int], SharedCodes] = field(default_factory=dict)
    """The coding that the team has released, by question and round. It is the same for both audiences."""
    memo: Memo = field(default_factory=Memo, repr=False, compare=False)
    """To share it, reports need the same audience, judgments, analysis, feedback and dropped items."""

    @_memoised
    def analysis(self) -> Analysis:
        return seen_by(
            self.audience, self.full_analysis, self.judgments, groups=self.feedback.groups == "all"
        )

    @property
    def last(self) -> RoundResult:
        return self.analysis.rounds[-1]

    @_memoised
    def entries(self) -> list[ReportItem]:
        results: dict[str, list[ItemResult]] = {}
        for result in self.analysis.items:
            results.setdefault(result.question_id, []).append(result)
        entries = []
        for number, question in enumerate(self.judgments.plan.questions.values(), 1):
            if (own := results.get(question.id)) and question.id not in self.replaced:
                rounds = self.history(own[-1]).rounds
                since = rounds[0].round if rounds else 0
                reworded = tuple(result.round for result in own if result.round < since and rounds[0].meaning)
                dropped = own[-1].round < self.dropped_from.get(question.item_id, 0) <= self.last.round
                own, too_small = self._split_off_small_votes(own[len(reworded) :])
                label = _idea_number(question) or self.judgments.plan.numbers[question.id]
                rule = self.rule_of(own[-1])
                across = (self._rulebooks[own[-1].round].item_rule if question.cell else None) or NONE
                meaning = question.comparable_from
                is_outdated = bool(rounds) and meaning > 1 and rounds[-1].meaning != str(meaning)
                entries.append(
                    ReportItem(
                        number, label, question, rule, own, reworded, dropped, too_small, across, is_outdated
                    )
                )
        return entries

    @_memoised
    def entries_by_id(self) -> dict[str, ReportItem]:
        return {entry.question.id: entry for entry in self.entries}

    @_memoised
    def sections(self) -> dict[str, Section]:
        """The items by id, each with its entries."""
        found: dict[str, Section] = {}
        for entry in self.entries:
            if (id := entry.question.item_id) not in found:
                label = self.judgments.plan.numbers[id] if (cell := entry.question.cell) else entry.label
                found[id] = Section(id, label, f"{label}. {cell.item_text}" if cell else entry.title, [])
            found[id].entries.append(entry)
        return found

    @cached_property
    def _rulebooks(self) -> dict[int, Rulebook]:
        return self.analysis.rulebooks

    def rule_of(self, result: ItemResult) -> Rule:
        """Return the rule that judged a result. A closed round keeps its own."""
        return self._rulebooks[result.round].rule_for(self.judgments.plan.questions[result.question_id])

    @_memoised
    def item_outcomes(self) -> dict[str, JudgedItem]:
        """The items that a rule across criteria judged, by id, as of the last round that asked each."""
        stated = {(each.item, r.round): each for r in self.analysis.rounds for each in r.item_outcomes}
        found = {}
        for item, section in self.sections.items() if stated else ():
            round = max(entry.result.round for entry in section.entries)
            if (judged := stated.get((item, round))) and section.has_criteria:
                is_dropped = section.entries[0].dropped and not judged.conclusion.sign
                outcome = DROPPED if is_dropped else judged.conclusion
                rule = self._rulebooks[round].item_rule or NONE
                chance = None if is_dropped else judged.replication
                found[item] = JudgedItem(section.number, section.label, section.title, rule, outcome, chance)
        return found

    def outcome_of(self, item: str) -> Outcome | None:
        """Return an item's computed outcome. It has none without a rule, or if only its cells have one."""
        if judged := self.item_outcomes.get(item):
            return judged.outcome
        outcomes = [entry.outcome for entry in self.sections[item].entries if entry.outcome]
        return outcomes[0] if len(outcomes) == 1 else None

    def earlier_wordings(self, entry: ReportItem) -> dict[str, list[int]]:
        """Return the other wordings under which the item was answered, each with its rounds."""
        found: dict[str, list[int]] = {}
        criterion = entry.question.text.removeprefix(cell.item_text) if (cell := entry.question.cell) else ""
        for round in (*entry.reworded, *(result.round for result in entry.results)):
            if text := self.wordings.get((entry.question.id, round)):
                found.setdefault(text.removesuffix(criterion), []).append(round)
        return found

    def _split_off_small_votes(
        self, own: list[ItemResult]
    ) -> tuple[list[ItemResult], tuple[ItemResult, ...]]:
        standing = [k for k, r in enumerate(own, 1) if r.round not in self.votes or not _is_too_small(r)]
        end = max(standing, default=len(own))
        return own[:end], tuple(own[end:])

    @_memoised
    def families(self) -> dict[str, list[ReportItem]]:
        """The entries that have figures to show, by their family."""
        families: dict[str, list[ReportItem]] = {}
        for entry in self.entries:
            if entry.result.kind != "withheld":
                families.setdefault(entry.result.kind, []).append(entry)
        return families

    @_memoised
    def dropped(self) -> list[ReportItem]:
        """List the entries that were dropped before they had a verdict."""
        return [entry for entry in self.entries if entry.dropped_undecided]

    def retained(self, family: str) -> list[ReportItem]:
        """Return a family's entries, without the `dropped`."""
        return [entry for entry in self.families.get(family, []) if not entry.dropped_undecided]

    @_memoised
    def too_few(self) -> list[ReportItem]:
        """List the entries whose last round had too few answers to judge."""
        return [
            entry for entry in self.entries if not entry.dropped_undecided and _is_too_small(entry.result)
        ]

    @cached_property
    def agreed_earlier(self) -> dict[Outcome, list[ReportItem]]:
        """Group the entries of `too_few` that were decided when they last had enough answers."""
        found: dict[Outcome, list[ReportItem]] = {}
        for entry in self.too_few:
            last = next((r.conclusion for r in reversed(entry.results) if not _is_too_small(r)), None)
            if last and last.sign:
                found.setdefault(last, []).append(entry)
        return found

    @_memoised
    def attention(self) -> list[FlagGroup]:
        """Group the flags by code. Codes with a clear finding come first, and among those the gravest."""
        of_round = {flag.code: flag for flag in self.last.flags}
        by_code: dict[str, list[tuple[ReportItem, Flag]]] = {code: [] for code in of_round}
        for entry in self.entries:
            for flag in () if entry.dropped_undecided else entry.result.flags:
                by_code.setdefault(flag.code, []).append((entry, flag))
        found = [
            FlagGroup(sorted(flagged, key=lambda pair: severity(pair[1])), of_round.get(code))
            for code, flagged in by_code.items()
        ]
        return sorted(found, key=lambda each: severity(each.worst))

    def answer(self, flag: Flag, result: ItemResult | None = None) -> str:
        """Return the coordinator's answer to an item's flag, or to one of the last round's own."""
        place = (result.round, result.question_id) if result else (self.last.round, "")
        return self._answer(*place, flag)

    def _answer(self, round: int, item: str, flag: Flag) -> str:
        return self.flag_answers.get((round, item, flag.code), "")

    @cached_property
    def earlier_answers(self) -> dict[str, list[tuple[int, Flag, str]]]:
        """List the answered flags of earlier rounds, by item ("" for a round's own flags)."""
        flags = [("", round.round, round.flags) for round in self.analysis.rounds[:-1]]
        flags += [(r.question_id, r.round, r.flags) for entry in self.entries for r in entry.results[:-1]]
        answers: dict[str, list[tuple[int, Flag, str]]] = {}
        for item, round, own in flags:
            for flag in own:
                if answer := self._answer(round, item, flag):
                    answers.setdefault(item, []).append((round, flag, answer))
        return answers

    def circling(self, flag: Flag) -> ReportItem | None:
        """Return the ranking whose Condorcet cycle a round's flag is about."""
        for entry in self.entries:
            if isinstance(r := entry.result, RankingResult) and r.circle and r.circling == flag.options:
                return entry
        return None

    def contrasted(self, name: Contrast) -> list[ReportItem]:
        """Return the rated items whose verdict differs under this contrast."""
        return self.memo.get(("contrasted", name), lambda: self._contrasted(name))

    def _contrasted(self, name: Contrast) -> list[ReportItem]:
        return [
            entry
            for entry in self.entries
            if isinstance(r := entry.result, RatingResult)
            and r.contrasts.get(name, r).verdict != r.verdict
            and not entry.dropped_undecided
        ]

    @cached_property
    def _other_rules(self) -> dict[str, str]:
        used = {entry.rule for entry in self.families.get("rating", [])}
        return {rule.name: rule.title for rule in common_rules() if used != {rule}}

    def other_rules(self, result: RatingResult) -> dict[str, str]:
        """Return the verdict under each common rule that is not the study's, by its title."""
        return {
            title: result.methods[name] for name, title in self._other_rules.items() if name in result.methods
        }

    @_memoised
    def rules(self) -> MethodTable:
        verdicts = [
            (entry, {"This study": r.verdict, **self.other_rules(r)})
            for entry in self.entries
            if isinstance(r := entry.result, RatingResult) and r.methods and not entry.dropped_undecided
        ]
        return _method_table(verdicts, lambda found: len(found) == 1)

    @_memoised
    def pools(self) -> MethodTable:
        verdicts = [
            (entry, {POOL_NAMES[name]: place for name, place in r.pool_places.items()})
            for entry in self.entries
            if isinstance(r := entry.result, QuantityResult) and r.consensus
        ]
        return _method_table(verdicts, lambda found: found <= {"inside"})

    @_memoised
    def scores(self) -> Scores | None:
        """Score the experts for the coordinator only, since scores name experts and rest on known answers."""
        return scores_for_report(self.judgments, self.last.round) if self.audience == "coordinator" else None

    def steps(self, entry: ReportItem) -> list[Step]:
        """Return single experts' paths, for the coordinator only. Each quotes up to three masked reasons."""
        if self.audience != "coordinator" or len(entry.results) < 2:
            return []
        found = steps(self.history(entry.result))
        return [replace(step, reasons=[self.mask(reason) for reason in step.reasons[:3]]) for step in found]

    def history(self, result: ItemResult) -> History[Question]:
        return self.judgments.history(result.question_id, result.round)

    def _shares_words(self, result: ItemResult) -> bool:
        unshared = self.audience == "panel" and not self.feedback.reasons and result.kind != "text"
        return not (result.kind == "withheld" or unshared)

    def digest(self, result: ItemResult) -> Digest | None:
        """Return the themes of an item's comments, if they were coded and released."""
        codes = self.codes.get((result.question_id, result.round))
        return (
            digest_of(codes, sides_of_experts(self.history(result)))
            if codes and self._shares_words(result)
            else None
        )

    def reasons(
        self, result: ItemResult, most: int | None, without: frozenset[str] = frozenset()
    ) -> list[Side]:
        """Return up to `most` reasons for each side of an item, with names masked."""
        if not self._shares_words(result):
            return []

        def shown(reason: Reason) -> Reason:
            expert = self.aliases.get((result.round, reason.expert, result.question_id), reason.expert)
            return replace(reason, text=self.mask(reason.text), expert=expert)

        return [
            replace(side, reasons=list(map(shown, side.reasons)))
            for side in sides(self.history(result), self.audience, most=most, without=without)
        ]

    def said(self, entry: ReportItem, most: int | None) -> list[RoundComments]:
        """Return each round's revisions and reasons, newest first, with about `most` of each."""
        found = []
        for result in reversed([*entry.results, *entry.too_small]):
            moved = moves(self.history(result), most=most) if self.audience == "coordinator" else []
            moved = [replace(move, reason=self.mask(move.reason)) for move in moved]
            per_side = most and (3 * most if entry.question.is_prose else max(most // 3, 1))
            digest, without = self.digest(result), frozenset(move.expert for move in moved)
            if digest and most and self.audience == "panel":  # An item's own page still has every reason.
                without = digest.covered
            reasons = self.reasons(result, per_side, without=without)
            if moved or reasons or digest:
                found.append(RoundComments(result, moved, reasons, digest))
        return found
