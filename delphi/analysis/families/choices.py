"""Choices: how many chose each option, and whether that is a consensus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from delphi.analysis.base.cells import Cells, CodedColumn, Texts
from delphi.analysis.base.family import Case, Family
from delphi.analysis.base.judgments import History, Responses
from delphi.analysis.base.replication import Resamples, is_beyond_doubt
from delphi.analysis.base.results import GroupResult, ItemResult, Result
from delphi.analysis.families.polls import Poll, PollCase
from delphi.i18n import _
from delphi.protocol.rules.outcomes import TOO_FEW, Outcome
from delphi.protocol.rules.rule import Rule, Verdict
from delphi.protocol.rules.rulebook import VOTE
from delphi.protocol.validation import checked
from delphi.questions.base import UNABLE
from delphi.questions.choice import CANNOT_SAY, NONE_OF_THESE, YES_NO, Choice, Option
from delphi.questions.scales import Scale
from delphi.stats import Bools, Floats, Ints
from delphi.stats.ratings.descriptives import wilson_interval

_MULTIPLE = "multiple-choice"
_KINDS = ("choice", "yes-no", _MULTIPLE)


class _Observed(Choice):
    """An item that only a table describes. Its options are whatever was answered."""

    options: tuple[Option, ...] = ()


class OptionFigures(Result):
    option: str
    count: int
    share: float
    interval: tuple[float, float]
    verdict: Verdict


class ChoiceFigures(Result):
    options: tuple[OptionFigures, ...]
    verdict: Verdict
    """Yes is in and No is out. One choice is in once an option is, and several once all are decided."""
    outcome: str | None
    """The protocol's word for the result. It is None where there is no rule."""

    @property
    def agreed(self) -> list[str]:
        return [each.option for each in self.options if each.verdict == "in"]


class GroupChoices(ChoiceFigures, GroupResult):
    unable: int


class ChoiceResult(ChoiceFigures, ItemResult):
    kind: str = "choice"
    multiple: bool = False
    groups: tuple[GroupChoices, ...] = ()

    @property
    def conclusion(self) -> Outcome | None:
        return Outcome(self.outcome, self.verdict) if self.outcome else None


def _counts_yes(polls: Sequence[Poll]) -> bool:
    """Whether this is a yes-no item under the protocol's own conditions, which judge it by its yeses."""
    return bool(polls[0].rule.outcomes) and tuple(poll.option for poll in polls) == YES_NO


def _outcome(options: Mapping[str, Outcome], rule: Rule, multiple: bool) -> Outcome:
    """Combine the outcomes of an item's options."""
    outcomes = list(options.values())
    if not rule.decides or TOO_FEW in outcomes:
        return TOO_FEW if rule.decides else outcomes[0]
    agreed = [option for option, outcome in options.items() if outcome.verdict == "in"]
    if multiple:
        is_open = any(outcome.verdict == "none" for outcome in outcomes)
        return rule.outcome_for("none" if is_open else "in" if agreed else "out")
    if len(agreed) != 1:
        return rule.outcome_for("none")
    return rule.outcome_for("out") if tuple(options) == YES_NO and agreed == ["No"] else options[agreed[0]]


def _poll(history: History[Choice], answers: Mapping[int, CodedColumn], option: str, rule: Rule) -> Poll:
    def votes(responses: Responses) -> Floats:
        chose = answers[responses.round].where(lambda answer: option in answer.split("\n"))
        return np.where(responses.able, chose, np.nan)

    return Poll(history, VOTE, rule, votes, option)


def _figures(polls: Sequence[Poll], multiple: bool, group: int | None = None) -> dict[str, Any]:
    """Compute the panel's figures, or those of the group in this row of the polls."""
    outcomes = {poll.option: poll.outcome if group is None else poll.group_outcomes[group] for poll in polls}
    verdicts: dict[str, Verdict] = {option: outcome.verdict for option, outcome in outcomes.items()}
    if _counts_yes(polls):
        outcome = outcomes["Yes"]
        verdicts = {"Yes": "in" if outcome.sign > 0 else "none", "No": "in" if outcome.sign < 0 else "none"}
    else:
        outcome = _outcome(outcomes, polls[0].rule, multiple)
    options = []
    for poll in polls:
        others, chose, unable = (poll.panel if group is None else poll.by_group[group]).tolist()
        total = others + chose + unable * poll.rule.count_unable
        options.append(
            OptionFigures(
                option=poll.option,
                count=chose,
                share=chose / (total or 1),
                interval=wilson_interval(chose, total),
                verdict=verdicts[poll.option],
            )
        )
    concluded = {"verdict": outcome.verdict, "outcome": outcome.label or None}
    return {"n": others + chose, "unable": unable, "options": tuple(options), **concluded}


@dataclass(frozen=True)
class _OptionsCase(PollCase[Choice, ChoiceResult]):
    """A choice whose verdict combines those of its options."""

    def kinds(self) -> Ints:
        skipped = super().kinds() < 0
        return np.where(skipped, -1, pd.factorize(self.history.now.answers, sort=True)[0])

    def is_beyond_doubt(self) -> bool:
        return all(is_beyond_doubt(p.rule, p.rule.sample(p.by_group, VOTE, p.groups)) for p in self.polls)

    def _option_signs(self, drawn: Resamples) -> Ints:
        """Return each option's verdict (columns) in each of the other panels (rows)."""
        rule = self.polls[0].rule
        samples = (drawn.sample(rule, self.history, poll.columns, VOTE) for poll in self.polls)
        return np.column_stack([rule.on(VOTE).signs[rule.apply(sample)] for sample in samples])

    def _combined(self, signs: Ints) -> Ints:
        """Do what `_outcome` does, for many panels at once."""
        agreed = (signs > 0).sum(axis=1)
        if self.result.multiple:
            return np.where(signs.all(axis=1), np.where(agreed, 1, -1), 0)
        is_no = (tuple(poll.option for poll in self.polls) == YES_NO) & (signs[:, -1] > 0)
        return np.where(agreed == 1, np.where(is_no, -1, 1), 0)

    def signs(self, drawn: Resamples) -> Ints:
        return self._combined(self._option_signs(drawn))

    def repeats(self, drawn: Resamples) -> Bools:
        """Mark the panels that also reach no verdict, or that agree on the very same options."""
        signs = self._option_signs(drawn)
        is_decided = self._combined(signs) != 0
        if not self.result.is_decided:
            return np.asarray(~is_decided)
        return np.asarray(is_decided & ((signs > 0) == [poll.sign > 0 for poll in self.polls]).all(axis=1))


class Choices(Family[Choice, ChoiceResult]):
    """The family of choice questions.

    A gathered answer is the chosen options, one on each line, or "unable". It ends with a line break if
    several options could be chosen.
    """

    result_type = ChoiceResult
    one_row = False

    def claims(self, cells: Cells) -> Bools:
        return cells.filled("answer") & cells.of_kind(*_KINDS)

    def infer(self, item: str, facts: Mapping[str, Any], scale: Scale | None) -> Choice:
        return checked(_Observed, {"id": item, "text": facts.get("item_text", item)})

    def gather(self, question: Choice, cells: Cells, rows: Ints, judge: Ints) -> tuple[Texts, Bools]:
        column, kinds, reserved = cells.coded("answer"), cells.coded("kind"), (UNABLE, NONE_OF_THESE)
        codes, which = np.unique(column.codes[rows], return_inverse=True)
        written = [text.casefold() for text in column.names[codes]]
        wanted = set(written)
        seen = sorted((text for text in column.names if text.casefold() in wanted), reverse=True)
        known = (*reserved, *(question.options or (*seen, *YES_NO)))
        spelling = {option.casefold(): " ".join(option.splitlines()) for option in known}
        spelling |= {UNABLE: UNABLE, CANNOT_SAY.casefold(): UNABLE}
        names, spelt = np.unique(
            np.array([spelling.get(t, "") for t in written], object), return_inverse=True
        )
        given = CodedColumn(spelt[which], names)
        cells.require(rows, given.where(bool), "answer", "“{cell}” is not one of the options of “{item}”.")

        kinds = CodedColumn(kinds.codes[rows], kinds.names)
        cause = "“{cell}” does not answer a yes-no item. Write yes, no or unable."
        yes_or_no = given.where((*YES_NO, UNABLE).__contains__)
        cells.require(
            rows, kinds.where(lambda kind: kind.casefold() != "yes-no") | yes_or_no, "answer", cause
        )

        several = kinds.where(lambda kind: kind.casefold() == _MULTIPLE)
        alone = np.bincount(judge)[judge] == 1
        cause = "{expert} has more than one answer to “{item}” in this round."
        cells.require(rows, alone | (several & ~given.where(reserved.__contains__)), "expert", cause)
        who, option = np.divmod(np.unique(judge * len(given.names) + given.codes), len(given.names))
        first, lines = np.diff(who, prepend=-1) > 0, given.names[option]
        lines[~first] = "\n" + lines[~first]
        answers = np.add.reduceat(lines, np.flatnonzero(first))
        able = answers != UNABLE
        answers[able & (np.bincount(judge, several) > 0)] += "\n"
        return answers, able

    def summarise(self, history: History[Choice]) -> Case[Choice, ChoiceResult]:
        question, now = history.question, history.now
        options, multiple = question.options, question.multiple
        coded = {round.round: CodedColumn(*pd.factorize(round.answers)) for round in history.rounds}
        if not options:
            answers = {answer for each in coded.values() for answer in each.names}
            multiple = any("\n" in answer for answer in answers)
            seen = {option for answer in answers for option in answer.splitlines()}
            seen -= {UNABLE, NONE_OF_THESE} if multiple else {UNABLE}
            options = (
                YES_NO if seen <= set(YES_NO) and not multiple else tuple(sorted(seen or [NONE_OF_THESE]))
            )
        rule = history.rule
        if multiple and not question.multiple and rule.method == "share":  # Only the answers showed it.
            rule = Rule(**rule.model_dump() | {"can_exclude": True})
        polls = tuple(_poll(history, coded, option, rule) for option in options)
        groups = tuple(
            GroupChoices(group=name, **_figures(polls, multiple, row))
            for name, row in polls[0].named_groups.items()
        )
        figures = _figures(polls, multiple)
        result = ChoiceResult(
            item=question.item_id,
            criterion=question.criterion,
            round=now.round,
            multiple=multiple,
            groups=groups,
            **figures,
        )
        if _counts_yes(polls):
            return PollCase(history, result, polls[:1])
        return _OptionsCase(history, result, polls)

    def describe(self, question: Choice, answer: str) -> str:
        return CANNOT_SAY if answer == UNABLE else "; ".join(answer.splitlines())

    def positions(self, question: Choice, answers: Texts) -> Floats:
        """Place yes at 1 and no at 0. Other options have no order."""
        if not set(question.options or answers.tolist()) <= {*YES_NO, UNABLE}:
            return np.full(len(answers), np.nan)
        return np.select([answers == "Yes", answers == "No"], [1.0, 0.0], np.nan)

    def sides(self, question: Choice, positions: Floats) -> dict[str, Bools]:
        if np.isnan(positions).all():
            return super().sides(question, positions)
        return {
            _("Said yes"): positions == 1,
            _("Said no"): positions == 0,
            _(CANNOT_SAY): np.isnan(positions),
        }
