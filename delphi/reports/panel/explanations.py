"""Explains a verdict by the parts of the rule that settled it.

It reads only the panel's version of the results and the verdict itself, so it tells nothing that a reader
could not work out. A part that rests on withheld figures is neither true nor false here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

import numpy as np

from delphi.analysis.base.results import GroupResult, ItemResult
from delphi.analysis.families.choices import ChoiceFigures, ChoiceResult
from delphi.analysis.families.quantities.estimates import EstimateResult, GroupEstimate
from delphi.analysis.families.ratings import RatingFigures, RatingResult
from delphi.formatting import listed, number
from delphi.i18n import _
from delphi.protocol.conditions.evaluation import FEWEST_ANSWERS, Sample, measure, truth
from delphi.protocol.conditions.parts import (
    Comparison,
    Condition,
    HasVerdict,
    Joined,
    Not,
    Scope,
    Scoped,
    walk,
)
from delphi.protocol.rules.outcomes import TOO_FEW, DecisionList, Outcome
from delphi.protocol.rules.rule import Rule
from delphi.protocol.rules.rulebook import VOTE, scale_of
from delphi.questions.base import Question
from delphi.questions.rating import Rating
from delphi.questions.single_value import Event
from delphi.reports.panel import rule_words
from delphi.reports.panel.rule_words import Topic, in_words, sentence

_MOST_NAMED = 3
_NEAR_MISS = 5
"""A share that misses its limit by at most this many percentage points is explained unasked."""


@dataclass(frozen=True)
class Explanation:
    text: str
    is_surprising: bool
    """Whether the figure beside the verdict would lead a reader to expect another."""
    groups: tuple[str, ...] = ()
    """The groups whose figures it states."""
    is_held_by_groups: bool = False
    """Whether it is undecided, although the panel as a whole meets the rule."""


@dataclass(frozen=True)
class _Statistics(Sample):
    """Estimates, of which the panel is shown a few statistics and no tally."""

    published: Mapping[str, float] = field(default_factory=dict)

    def statistic(self, name: str) -> Any:
        return np.asarray(self.published[name])


@dataclass(frozen=True)
class _Answers:
    """The published answers of the panel or of a group, to a question or to all of an item's criteria."""

    topic: Topic
    rule: Rule
    name: str = ""
    sample: Sample | None = None
    outcome: Outcome | None = None
    members: Mapping[str, "_Answers"] = field(default_factory=dict)
    """A question's groups by casefolded name, or an item's criteria by id."""
    has_hidden_members: bool = False
    is_group: bool = False


def _sample(figures: object, topic: Topic, rule: Rule, off_scale: int = 0) -> Sample | None:
    question = topic.question
    assert isinstance(figures, ItemResult | GroupResult)
    unable = getattr(figures, "unable", 0) + off_scale
    if isinstance(figures, RatingFigures) and isinstance(question, Rating):
        return rule.sample(np.array([*figures.counts.values(), unable]), question.scale)
    if isinstance(figures, ChoiceFigures):
        chose = sum(each.count for each in figures.options if each.option == topic.option)
        return rule.sample(np.array([figures.n - chose, chose, unable]), VOTE)
    if isinstance(figures, EstimateResult | GroupEstimate) and figures.n:
        unit = 100 / question.limits[1] if isinstance(question, Event) else 1
        names = ("q1", "median", "q3", "mean", "sd")
        known = {name: unit * value for name in names if (value := getattr(figures, name, None)) is not None}
        known |= {"n": figures.n, "iqr": known["q3"] - known["q1"]}
        if "sd" in known and known["mean"] > 0:
            known["cv"] = known["sd"] / known["mean"]
        return _Statistics(np.array([figures.n, unable]), np.zeros(1), published=known)
    return None


def _answers(result: ItemResult, topic: Topic, rule: Rule, name: str = "") -> _Answers:
    groups = {
        group.group.casefold(): _Answers(topic, rule, group.group, _sample(group, topic, rule), is_group=True)
        for group in (result.groups if rule.by_group else ())
    }
    return _Answers(
        topic,
        rule,
        name,
        _sample(result, topic, rule, result.off_scale.count if result.off_scale else 0),
        result.conclusion,
        groups,
        result.kind == "withheld" or sum(group.n for group in result.groups) < result.n,
    )


def _members(scope: Scope, answers: _Answers) -> tuple[list[_Answers], bool]:
    """Return the groups or criteria that a scope asks about, and whether it may ask about hidden ones."""
    if scope.quantifier != "named":
        return list(answers.members.values()), answers.has_hidden_members
    found = answers.members.get(scope.name.casefold() if scope.over == "group" else scope.name)
    return ([found], False) if found else ([], True)


def _at_least(least: int, truths: Sequence[bool | None]) -> bool | None:
    known = truths.count(True)
    return True if known >= least else False if known + truths.count(None) < least else None


def _holds(condition: Condition, answers: _Answers) -> bool | None:
    """Test a condition on the published figures. It is None if they cannot tell."""
    match condition:
        case Not(inner):
            found = _holds(inner, answers)
            return None if found is None else not found
        case Joined(joint, parts):
            return _at_least(len(parts) if joint == "and" else 1, [_holds(part, answers) for part in parts])
        case Scoped(scope, inner):
            members, has_hidden = _members(scope, answers)
            truths = [_holds(inner, each) for each in members] + [None] * has_hidden * max(scope.least, 1)
            found = _at_least({"each": len(truths), "at least": scope.least}.get(scope.quantifier, 1), truths)
            return not found if scope.quantifier == "no" and found is not None else found
        case HasVerdict(verdict):
            return None if answers.outcome is None else answers.outcome.verdict == verdict
    sample = answers.sample
    if sample is None or sample.n < FEWEST_ANSWERS:
        return None
    if isinstance(sample, _Statistics) and getattr(condition, "statistic", "") not in sample.published:
        return None
    return bool(truth(condition, sample))


@dataclass
class _Account:
    """Words why a condition had the truth that it had, and notes what the words held."""

    is_against: bool
    """Whether the condition is one for leaving the item out."""
    remarks: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    is_mixed: bool = False
    stated_for_a_group: Comparison | None = None
    """The part whose figure was last stated for a group. The next group's need not repeat its words."""

    def of(self, condition: Condition, answers: _Answers, actual: bool, required: bool) -> str:
        """Return a clause. `required` is the truth that the outcome in question needed of this part."""
        match condition:
            case Not(inner):
                return self.of(inner, answers, not actual, not required)
            case Joined():
                return self._of_parts(condition, answers, actual, required)
            case Scoped(Scope(quantifier="no") as scope, inner):
                return self._of_members(scope, inner, answers, not actual, not required)
            case Scoped(scope, inner):
                return self._of_members(scope, inner, answers, actual, required)
            case HasVerdict() if answers.outcome:
                return _("the outcome was “%(outcome)s”", outcome=answers.topic.label(answers.outcome))
            case Comparison() if answers.sample and _holds(condition, answers) is not None:
                return self._of_figure(condition, answers, answers.sample, actual, required)
        return in_words(condition, answers.topic, actual)

    def _of_figure(
        self, part: Comparison, answers: _Answers, sample: Sample, actual: bool, required: bool
    ) -> str:
        is_met, share = actual == required, ""
        if part.answers is None:
            value = float(measure(part, sample))
            if not isfinite(value):
                return in_words(part, answers.topic, actual)
            found = rule_words.measured(part, value, answers.topic, actual)
        else:
            count, total = int(sample.count(part.answers)), int(sample.total(part.answers))
            share = answers.rule.percent(count / total) if part.statistic == "share" else ""
            if answers.is_group and part == self.stated_for_a_group:
                return _("%(n)s of %(total)s", n=number(count), total=number(total)) + f" ({share})" * bool(
                    share
                )
            self.stated_for_a_group = part if answers.is_group else None
            surplus = 0 if is_met else -1 if rule_words.means_many(part, required) else 1
            found = rule_words.counted(part, count, total, answers.topic, surplus)
        return found if is_met else rule_words.with_need(found, part, required, share)

    def _but(self, met: str, unmet: str) -> str:
        self.is_mixed |= bool(met)
        return _("%(met)s, but %(unmet)s", met=met, unmet=unmet) if met else unmet

    def _of_parts(self, joined: Joined, answers: _Answers, actual: bool, required: bool) -> str:
        truths = [(part, _holds(part, answers)) for part in joined.parts]
        takes_all = actual == (joined.joint == "and")
        settling = [part for part, found in truths if takes_all or found == actual]
        if not settling:
            settling = [part for part, found in truths if found is None]
            if settling[1:]:
                return in_words(Joined(joined.joint, tuple(settling)), answers.topic, actual)
        most = 1 if answers.is_group and not takes_all else _MOST_NAMED
        clause = listed([self.of(part, answers, actual, required) for part in settling[:most]])
        # A limit that is kept, such as few low ratings, is no surprise. The rule's first part is its gist.
        passed = [
            part
            for position, (part, found) in enumerate(truths)
            if found is (not actual) and (position == 0 or isinstance(part, Scoped))
        ]
        if actual == required or answers.name or not passed:
            return clause
        met = [self.of(part, answers, required, required) for part in passed[:_MOST_NAMED]]
        return self._but(listed(met), clause)

    def _agreed(self, scope: Scope, members: Sequence[_Answers]) -> str:
        if not members:
            return ""
        if scope.over == "criterion":
            names = listed([f"“{each.name}”" for each in members[:_MOST_NAMED]])
            if members[_MOST_NAMED:]:
                return _("it met the rule on %(n)s criteria", n=len(members))
            return _("it met the rule on %(criteria)s", criteria=names)
        names = listed([each.name for each in members])
        if self.is_against:
            return _("%(groups)s agreed against it", groups=names)
        return _("%(groups)s agreed", groups=names)

    def _of_members(
        self, scope: Scope, inner: Condition, answers: _Answers, actual: bool, required: bool
    ) -> str:
        members, _has_hidden = _members(scope, answers)
        truths = [(each, _holds(inner, each)) for each in members]
        settling = [each for each, found in truths if found == actual]
        if scope.over == "group":
            self._remark_on(scope, actual, required)
        if actual and required and settling:
            return self._agreed(scope, settling)
        met = self._agreed(scope, [each for each, found in truths if found]) if required else ""
        clauses, self.stated_for_a_group = [], None
        for member in settling[:_MOST_NAMED]:
            found = self.of(inner, member, actual, required)
            if scope.over == "group":
                self.groups.append(member.name)
                clauses.append(_("among %(group)s %(found)s", group=member.name, found=found))
            else:
                clauses.append(_("on “%(criterion)s” %(found)s", criterion=member.name, found=found))
        if clauses:
            return self._but(met, listed(clauses))
        if scope.over == "criterion":
            return self._but(
                met, in_words(Scoped(scope, inner), answers.topic, actual == (scope.quantifier != "no"))
            )
        self.remarks.append(_("Some groups’ figures are not shown, to protect people’s privacy."))
        if actual:
            return _("a group agreed") if required else _("a group took the opposite view")
        if scope.quantifier == "each":
            return self._but(met, _("another group did not") if met else _("not every group agreed"))
        return self._but(met, _("the groups that the rule needs did not agree"))

    def _remark_on(self, scope: Scope, actual: bool, required: bool) -> None:
        if not required:
            return
        if scope.quantifier == "each" and not actual:
            self.remarks.append(_("Every group had to agree."))
        elif scope.quantifier == "any" and actual:
            self.remarks.append(_("One group was enough."))
        elif scope.quantifier == "at least":
            self.remarks.append(_("At least %(n)s groups had to agree.", n=scope.least))


def _question_at_issue(
    decisions: DecisionList, outcome: Outcome, answers: _Answers, lean: int
) -> tuple[Outcome, Condition, bool] | None:
    """Choose the condition to explain, with its outcome and its truth.

    It is that of the nearest outcome which was missed on the side to which the panel leans, or else that of
    the outcome itself.
    """
    cases = decisions.cases
    own = [
        k
        for k, (each, condition) in enumerate(cases)
        if each == outcome and _holds(condition, answers) is not False
    ]
    is_certain = outcome != decisions.otherwise and len(own) == 1
    known = [k for k in own if is_certain or _holds(cases[k][1], answers)]
    missed = [case for case in cases[: own[0] if own else None] if case[0].sign not in (0, outcome.sign)]
    toward = [case for case in missed if case[0].sign == lean]
    if toward or (missed and not known):
        return (*(toward or missed)[-1], False)
    return (*cases[known[0]], True) if known else None


def _explain(
    decisions: DecisionList, outcome: Outcome, answers: _Answers, lean: int
) -> tuple[_Account, str, Condition, bool] | None:
    if outcome == TOO_FEW or not (issue := _question_at_issue(decisions, outcome, answers, lean)):
        return None
    target, condition, actual = issue
    if _holds(condition, answers) is (not actual):  # An earlier release may have judged otherwise.
        return None
    account = _Account(target.sign < 0)
    clause = account.of(condition, answers, actual, True)
    text = _("This is the outcome because %(cause)s.", cause=clause) if actual else sentence(clause)
    return account, " ".join([text, *dict.fromkeys(account.remarks)]), condition, actual


def _nearly_holds(condition: Condition, answers: _Answers) -> bool:
    """Say whether the whole panel meets a condition's first part, or misses its share narrowly."""
    first = next((part for part in walk(condition) if not isinstance(part, Joined | Scoped)), None)
    if not isinstance(first, Comparison) or (found := _holds(first, answers)) is None:
        return False
    assert answers.sample
    return found or (
        first.statistic == "share" and abs(measure(first, answers.sample) - first.limit) <= _NEAR_MISS
    )


def _option_at_issue(result: ChoiceResult, rule: Rule, question: Question) -> tuple[str, Outcome | None]:
    """Choose the option whose votes settled a choice, and give that option's outcome."""
    if rule.outcomes and question.kind == "yes-no":
        return "Yes", result.conclusion
    open_options = [each for each in result.options if each.verdict == "none"]
    among = open_options if result.multiple and open_options else result.options
    option = max(among, key=lambda each: (each.verdict == "in", each.count))
    alike = [each for each in rule.on(VOTE).outcomes[:-1] if each.verdict == option.verdict]
    is_own = result.conclusion in alike or result.conclusion == TOO_FEW
    return option.option, result.conclusion if is_own else alike[0] if len(alike) == 1 else None


def explain_result(
    question: Question, result: ItemResult, rule: Rule, *, is_outdone: bool = False
) -> Explanation | None:
    """Explain a question's outcome. `result` must be the panel's version.

    `is_outdone` says that the summary has an item which is in with no more support than this one.
    """
    option, outcome, lean = "", result.conclusion, 1
    if isinstance(result, ChoiceResult) and outcome and result.options:
        option, outcome = _option_at_issue(result, rule, question)
    if outcome is None:
        return None
    answers = _answers(result, Topic(question, option), rule)
    if isinstance(result, RatingResult) and isinstance(question, Rating):
        sides = (rule.in_favour(question.scale), rule.opposed(question.scale))
        favour, against = (sum(result.counts[str(point)] for point in side) for side in sides)
        lean = 1 if favour >= against else -1
    decisions = rule.on(scale_of(question))
    if not (found := _explain(decisions, outcome, answers, lean)):
        return None
    account, text, condition, actual = found
    if actual:
        is_surprising = outcome.sign == -lean and isinstance(result, RatingResult)
    else:
        is_surprising = _nearly_holds(condition, answers) or (is_outdone and outcome.sign <= 0)
    differs = False
    if rule.by_group and answers.sample and not isinstance(answers.sample, _Statistics):
        differs = rule.judge(answers.sample).sign != outcome.sign
    return Explanation(
        text, bool(is_surprising or differs), tuple(account.groups), differs and not outcome.sign
    )


def explain_item(
    outcome: Outcome, rule: Rule, topic: Topic, results: Mapping[str, ItemResult]
) -> Explanation | None:
    """Explain the outcome that an item's criteria give together. `results` is by criterion."""
    cells = {}
    for id, result in results.items():
        name, question = topic.criteria[id]
        own = Topic(question, "Yes" if question.kind == "yes-no" else "", label=topic.label)
        cells[id] = _answers(result, own, rule, name)
    if not (found := _explain(rule.on(None), outcome, _Answers(topic, rule, members=cells), 1)):
        return None
    account, text, _condition, _actual = found
    return Explanation(text, account.is_mixed or outcome.sign < 0, tuple(account.groups))
