"""One item of the panel's summary, in the reader's language and with the reader's own answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from markupsafe import Markup

from delphi.analysis.base.results import ItemResult
from delphi.analysis.families.choices import ChoiceResult
from delphi.analysis.families.quantities.estimates import EstimateResult
from delphi.analysis.families.quantities.item_pools import Interval
from delphi.analysis.families.quantities.summary import QuantityResult
from delphi.analysis.families.ranking_results import RankingResult
from delphi.analysis.families.ratings import RatingResult
from delphi.analysis.families.registry import FAMILIES
from delphi.formatting import from_to, listed, number, quantiles
from delphi.i18n import _, ngettext
from delphi.protocol.rules.bands import as_judged
from delphi.protocol.rules.outcomes import TOO_FEW, Outcome
from delphi.protocol.rules.rulebook import is_judged
from delphi.questions.base import BaseItem, Question
from delphi.questions.choice import NONE_OF_THESE, Choice
from delphi.questions.quantity import Quantity
from delphi.questions.rating import Rating
from delphi.questions.scales import format_points
from delphi.questions.single_value import Estimate
from delphi.reports import feedback_text, headline_text
from delphi.reports.charts.ratings import support
from delphi.reports.panel import pictures, quotes
from delphi.reports.panel.explanations import Explanation, explain_item, explain_result
from delphi.reports.panel.findings import Finding, finding
from delphi.reports.panel.outline import OutlineItem, outcome_of_entry, rule_key
from delphi.reports.report import ReportItem, RoundComments
from delphi.reports.wording_changes import WordingChange

if TYPE_CHECKING:
    from delphi.reports.panel.summary import PanelSummary


_CLOSE_CALL = 0.75
"""An outcome is marked as close if its replication is at most this."""
_MOST_QUOTED_IN_PRINT, _MOST_CRITERIA_IN_A_ROW = 5, 6


def _in_brief(question: Quantity, given: Interval) -> str:
    """State a middle value with its unit, and then its range."""
    values = given.range.low, given.p50, given.range.high
    low, middle, high = map(question.bare, values) if isinstance(question, Estimate) else quantiles(*values)
    return f"{question.with_unit(middle)} ({from_to(low, high)})"


class OptionLine(NamedTuple):
    """An option of a choice or a ranking, with its bar."""

    words: str
    bar: Markup
    figure: str
    own: str = ""
    place: int = 0
    is_agreed: bool = False
    moved: int | None = None
    """The places that it has gained since the vote before."""


@dataclass(frozen=True)
class ShownResult:
    """The result of an item that has a kind, or of an item on one criterion."""

    summary: "PanelSummary"
    entry: ReportItem
    question: Question
    """In the reader's language, and with a rating's bands where the rule puts them."""

    @property
    def result(self) -> ItemResult:
        return self.entry.result

    @property
    def criterion(self) -> str:
        criterion = self.question.criterion
        return self.summary.topic.criteria[criterion][0] if criterion else ""

    @cached_property
    def outcome(self) -> Outcome | None:
        return outcome_of_entry(self.entry)

    def in_words(self, result: ItemResult) -> str:
        """State the result of any of the question's rounds in a phrase."""
        question, rule = self.question, self.summary.report.rule_of(result)
        if result.kind == "withheld" or not result.n:
            return _("Too few answers to show")
        if isinstance(result, RatingResult) and isinstance(question, Rating):
            band = question.scale.span(question.scale.favoured)
            if result is not self.result:  # An earlier round may have had another rule.
                return support(result, question.scale)
            return _("%(share)s rated %(band)s", share=rule.percent(result.support), band=band)
        if isinstance(result, ChoiceResult) and isinstance(question, Choice):
            most = max(each.count for each in result.options)
            leading = [each for each in result.options if each.count == most]
            if not most:
                return question.label(NONE_OF_THESE)
            options = listed([f"“{question.label(each.option)}”" for each in leading], "and")
            if leading[1:]:
                return _(
                    "%(share)s each chose %(options)s", share=rule.percent(leading[0].share), options=options
                )
            return _("%(share)s chose %(option)s", share=rule.percent(leading[0].share), option=options)
        if isinstance(result, RankingResult) and isinstance(question, Choice):
            return _(
                "%(options)s came first",
                options=listed([f"“{question.label(each)}”" for each in result.leaders]),
            )
        if (
            isinstance(result, QuantityResult | EstimateResult)
            and isinstance(question, Quantity)
            and result.headline
        ):
            return _in_brief(question, result.headline)
        return ngettext("%(n)s answer", "%(n)s answers", result.n, n=number(result.n))

    @property
    def share(self) -> str:
        """The share in favour, if the result is a rating."""
        result = self.result
        return (
            self.entry.rule.percent(result.support) if isinstance(result, RatingResult) and result.n else ""
        )

    @property
    def majority_against(self) -> str:
        """State the share that left an item out, since the figure in its row is the share in favour."""
        result, question, rule = self.result, self.question, self.entry.rule
        if not (
            isinstance(result, RatingResult) and isinstance(question, Rating) and result.verdict == "out"
        ):
            return ""
        points = rule.opposed(question.scale)
        share = sum(result.counts[str(point)] for point in points) / result.n
        if share <= 0.5:
            return ""
        return _("%(share)s rated %(band)s", share=rule.percent(share), band=format_points(points))

    @property
    def bar(self) -> Markup:
        result, question = self.result, self.question
        if isinstance(result, RatingResult) and isinstance(question, Rating) and result.n:
            return pictures.diverging_bar(result, question.scale, self.summary.extent)
        return Markup()

    @property
    def estimate(self) -> str:
        """State the result in sentences, if it is a quantity or an estimate."""
        result, question = self.result, self.question
        if (
            isinstance(result, QuantityResult | EstimateResult)
            and isinstance(question, Quantity)
            and result.headline
        ):
            return headline_text.sentence(question, result.headline)
        return ""

    @property
    def range_line(self) -> Markup:
        result, question = self.result, self.question
        if (
            isinstance(result, QuantityResult | EstimateResult)
            and isinstance(question, Quantity)
            and result.headline
        ):
            return pictures.range_line(question, result.headline, self.own)
        return Markup()

    @cached_property
    def options(self) -> list[OptionLine]:
        """The options of a choice or a ranking, the most favoured first."""
        result, question, own = self.result, self.question, self.own
        if not (isinstance(question, Choice) and result.n):
            return []
        lines = []
        if isinstance(result, ChoiceResult):
            for chosen in sorted(result.options, key=lambda each: -each.count):
                share = self.entry.rule.percent(chosen.share)
                mine = _("You") * (chosen.option in (own or "").splitlines())
                bar = pictures.share_bar(chosen.share, share)
                lines.append(
                    OptionLine(question.label(chosen.option), bar, share, mine, 0, chosen.verdict == "in")
                )
        elif isinstance(result, RankingResult):
            for each in result.options:
                points = ngettext("%(n)s point", "%(n)s points", round(each.points), n=number(each.points, 5))
                mine = (
                    _("You: %(answer)s", answer=number(own[each.option]))
                    if own and each.option in own
                    else ""
                )
                bar = pictures.share_bar(each.points / (result.options[0].points or 1), points)
                label = question.label(each.option)
                lines.append(OptionLine(label, bar, points, mine, each.place, moved=each.moved))
        return lines

    @property
    def off_scale(self) -> str:
        off_scale = self.result.off_scale
        return feedback_text.off_scale(self.question, self.result) if off_scale and off_scale.count else ""

    @cached_property
    def explanation(self) -> Explanation | None:
        entry, result = self.entry, self.result
        if entry.dropped_undecided:
            return None
        weakest = self.summary.outline.weakest_in.get(rule_key(entry), np.inf)
        is_outdone = isinstance(result, RatingResult) and result.support >= weakest
        question = self.summary.wording.question(entry.question)
        return explain_result(question, result, entry.rule, is_outdone=is_outdone)

    @cached_property
    def findings(self) -> list[Finding]:
        report, result = self.summary.report, self.result
        flags = () if self.entry.dropped_undecided else result.flags
        found = [finding(flag, self.question, result, report.answer(flag, result)) for flag in flags]
        return list(filter(None, found))

    @property
    def earlier_findings(self) -> list[tuple[int, Finding]]:
        """The findings of earlier rounds that the team answered."""
        answered, results = self.summary.report.earlier_answers, {r.round: r for r in self.entry.results}
        found = [
            (round, finding(flag, self.question, results[round], answer))
            for round, flag, answer in answered.get(self.entry.question.id, [])
        ]
        return [(round, each) for round, each in found if each]

    @cached_property
    def _own_answer(self) -> tuple[Any, str]:
        """The reader's answer as it was gathered, or else the words for why they have none."""
        now = self.summary.report.judgments.latest(self.entry.question.id, self.result.round)
        if self.summary.reader is None or now is None or self.question.is_prose:
            return None, ""
        if not len(mine := np.flatnonzero(now.experts == self.summary.reader)):
            return None, _("You did not answer")
        if now.off_scale is not None and now.off_scale[mine[0]]:
            return None, _("You: %(answer)s", answer=getattr(self.question, "off_scale", ""))
        return (now.answers[mine[0]], "") if now.able[mine[0]] else (None, _("You were unable to answer"))

    @cached_property
    def own(self) -> Any:
        """The reader's answer, as the family's feedback template takes it."""
        answer, question = self._own_answer[0], self.entry.question
        return None if answer is None else FAMILIES[question.family].own(question, answer)

    @property
    def own_in_words(self) -> str:
        question, own = self.question, self.own
        if own is None:
            return self._own_answer[1]
        if isinstance(question, Rating):
            words = question.scale.worded(int(own))
        elif isinstance(question, Estimate):
            words = question.shown(own)
        elif isinstance(question, Quantity):
            words = _in_brief(question, own)
        elif isinstance(question, Choice):
            chosen = own.splitlines() if isinstance(own, str) else list(own)[:1]
            words = "; ".join(map(question.label, chosen))
        else:
            words = FAMILIES[question.family].describe(question, self._own_answer[0])
        return _("You: %(answer)s", answer=words)

    @property
    def is_close(self) -> bool:
        chance = self.result.replication
        return chance is not None and chance <= _CLOSE_CALL and not self.entry.dropped_undecided

    @property
    def earlier_outcome(self) -> Outcome | None:
        """If too few answered this time, what was decided when there last were enough."""
        if self.outcome != TOO_FEW:
            return None
        earlier = (each.conclusion for each in reversed(self.entry.results[:-1]))
        last = next((each for each in earlier if each and each != TOO_FEW), None)
        return last if last and last.sign else None

    @property
    def movement(self) -> str:
        """Say how many changed their answer, as exactly as the panel may be told."""
        change, kept = self.result.change, self.result.kept_at_least
        if change and change.paired:
            return _(
                "Of the %(n)s people who also answered the round before, %(kept)s kept their answer.",
                n=number(change.paired),
                kept=number(change.unchanged),
            )
        if kept is None:
            return ""
        if kept >= 0.75:
            return _("At least three in four kept their answer from the round before.")
        if kept >= 0.5:
            return _("At least half kept their answer from the round before.")
        return _("About half or fewer kept their answer from the round before.")

    @property
    def themes(self) -> str:
        """The themes of an open question's answers, if the team has sorted them."""
        digest = self.summary.report.digest(self.result) if self.question.is_prose else None
        return quotes.themes_in_words(digest) if digest else ""

    @cached_property
    def comments(self) -> list[RoundComments]:
        return quotes.comments_on(self.summary, self.entry)


@dataclass(frozen=True)
class ShownItem:
    summary: "PanelSummary"
    planned: OutlineItem

    @property
    def number(self) -> int:
        """Its place in addresses. Readers never see it, since their questionnaires had other orders."""
        return self.planned.section.number

    @cached_property
    def item(self) -> BaseItem:
        return self.summary.wording.item(self.planned.section.id)

    @cached_property
    def results(self) -> list[ShownResult]:
        question = self.summary.wording.question
        return [
            ShownResult(self.summary, entry, as_judged(question(entry.question), entry.rule))
            for entry in self.planned.section.entries
        ]

    @cached_property
    def explanation(self) -> Explanation | None:
        """Explain the outcome across criteria, if a rule gives one."""
        judged = self.summary.report.item_outcomes.get(self.planned.section.id)
        cells = self.planned.section.by_criterion
        if not judged or judged.outcome not in judged.rule.possible_outcomes:
            return None
        results = {id: entry.result for id, entry in cells.items() if is_judged(entry.question)}
        return explain_item(judged.outcome, judged.rule, self.summary.topic, results)

    @property
    def replication(self) -> float | None:
        """The replication of the outcome across criteria."""
        return self.summary.item_replications.get((self.planned.section.id, self.planned.round))

    @cached_property
    def printed_reasons(self) -> list[tuple[str, str]]:
        """The reasons to print: any item's in a short summary, and else only a disputed one's."""
        summary, first = self.summary, self.results[0]
        is_disputed = any(each is self.planned for each, _words in summary.divided[:_MOST_QUOTED_IN_PRINT])
        is_wanted = is_disputed or first.question.is_prose or summary.questions <= quotes.FEW_QUESTIONS
        if first.themes or not is_wanted:
            return []
        return next((quotes.in_print(each.comments[0]) for each in self.results if each.comments), [])

    @property
    def is_close(self) -> bool:
        return self.replication is not None and self.replication <= _CLOSE_CALL

    @property
    def lists_criteria(self) -> bool:
        """Whether its row shows each criterion. A few are shown, unless a rank sums them up."""
        is_summed_up = self.planned.priorities and not any(each.outcome for each in self.results)
        if self.summary.medium == ".pdf" and not (self.planned.priorities or self.planned.outcome):
            return True
        return len(self.results) <= _MOST_CRITERIA_IN_A_ROW and not is_summed_up

    @property
    def change(self) -> WordingChange | None:
        """What the team changed in the item before the last round, and why."""
        change = self.summary.report.changes.get(self.planned.section.id)
        return change and self.summary.wording.change(change)

    @property
    def score_bar(self) -> Markup:
        score = self.planned.priorities[0][0].score
        return pictures.share_bar(score, _("Score: %(n)s out of 100", n=number(round(100 * score))))

    @property
    def ranks(self) -> list[str]:
        found = []
        for priority, among in self.planned.priorities:
            words = _("Place %(rank)s of %(n)s", rank=number(priority.rank), n=number(among))
            found.append(f"{priority.name}: {words}" if self.planned.priorities[1:] else words)
        return found
