"""Answers that a consensus rule decides: an item's ratings, or the votes for one option of a choice."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic

import numpy as np

from delphi.analysis.base.family import JudgedCase, Q, R
from delphi.analysis.base.judgments import History, Responses, paired
from delphi.analysis.base.replication import Resamples
from delphi.protocol.conditions.evaluation import Sample
from delphi.protocol.rules.outcomes import Outcome
from delphi.protocol.rules.rule import FEWEST_ANSWERS, Rule
from delphi.questions.base import Question
from delphi.questions.scales import Scale, format_points
from delphi.stats import Floats, Ints
from delphi.stats.ratings.descriptives import Counts


@dataclass(frozen=True)
class Poll:
    """Ratings, or the votes for one option, counted for a consensus rule.

    A tally holds the count at each scale point, and then the count of "unable".
    """

    history: History[Question]
    scale: Scale
    rule: Rule
    ratings: Callable[[Responses], Floats]
    """Gives one round's ratings, with NaN for "unable"."""
    option: str = ""

    @cached_property
    def _columns(self) -> dict[int, Ints]:
        return {
            round.round: (np.fmin(self.ratings(round), self.scale.max + 1) - self.scale.min).astype(np.intp)
            for round in self.history.rounds
        }

    @property
    def columns(self) -> Ints:
        """Each respondent's column in this round's tally."""
        return self._columns[self.history.now.round]

    def tally(self, responses: Responses, who: Ints | slice = slice(None)) -> Ints:
        """Count a round's answers, with one row for each group of the roster, including "no group"."""
        width = len(self.scale.points) + 1
        cells = responses.groups[who] * width + self._columns[responses.round][who]
        return np.bincount(cells, minlength=len(self.history.roster.groups) * width).reshape(-1, width)

    @cached_property
    def by_group(self) -> Ints:
        return self.tally(self.history.now)

    @cached_property
    def panel(self) -> Ints:
        return np.asarray(self.by_group.sum(axis=0))

    @cached_property
    def _outcomes(self) -> list[Outcome]:
        """The outcomes of the panel, each group, and the panel without each. One call is quicker."""
        tallies = np.concatenate([self.panel[None], self.by_group, self.panel - self.by_group])
        outcomes = self.rule.on(self.scale).outcomes
        return [outcomes[k] for k in self.rule.apply(self.rule.sample(tallies, self.scale)).tolist()]

    @cached_property
    def outcome(self) -> Outcome:
        return self.judge(self.by_group) if self.rule.by_group else self._outcomes[0]

    @property
    def sign(self) -> int:
        """The verdict as a number: 1 for in, -1 for out and 0 for no consensus."""
        return self.outcome.sign

    @property
    def group_outcomes(self) -> list[Outcome]:
        """Each group's outcome, as if it were the whole panel."""
        return self._outcomes[1 : 1 + len(self.by_group)]

    @property
    def outcomes_without_group(self) -> list[Outcome]:
        return self._outcomes[1 + len(self.by_group) :]

    @cached_property
    def named_groups(self) -> dict[str, int]:
        """The row in `by_group` of each named group that answered."""
        present = np.flatnonzero(self.by_group.any(axis=1)).tolist()
        return {name: row for row in present if (name := self.history.roster.groups[row])}

    @cached_property
    def leavers(self) -> Ints:
        """The tally of the last answers of those who rated earlier and gave nothing in this round."""
        tallies = [self.tally(round, who) for round, who in self.history.last_answers]
        return np.asarray(sum(tallies, np.zeros_like(self.by_group)))

    @cached_property
    def turnover(self) -> Ints:
        """Cross-tabulates the previous round's ratings (rows) with this round's (columns)."""
        earlier, now, size = self.history.rounds[-2], self.history.now, len(self.scale.points)
        before, after = paired(earlier, now)
        cells = self._columns[earlier.round][before] * size + self._columns[now.round][after]
        return np.bincount(cells, minlength=size**2).reshape(size, size)

    def equally_weighted(self) -> Floats | None:
        """Return the panel's tally if every group of three or more had the same weight.

        A rule that is applied by group has none, since pooling the groups would be another rule.
        """
        counted = self.by_group[self.by_group[:, :-1].sum(axis=1) >= FEWEST_ANSWERS]
        if len(counted) < 2 or self.rule.by_group:
            return None
        totals = np.array([self.total(tally) for tally in counted])
        return np.asarray(totals.mean() * (counted / totals[:, None]).sum(axis=0))

    def judge(self, tally: Counts) -> Outcome:
        """Return the outcome of other answers: a tally for each group, or one that stands for them all."""
        return self.rule.judge(self.rule.sample(tally, self.scale, self.groups if tally.ndim > 1 else None))

    def signs(self, by_group: Counts) -> Ints:
        """Return the verdicts of any number of panels, each with a tally for each group."""
        return self.rule.verdicts(by_group, self.scale, self.groups)

    @property
    def groups(self) -> list[str]:
        return list(self.history.roster.groups)

    def total(self, tally: Counts) -> float:
        """Return the denominator of shares."""
        return float((tally if self.rule.count_unable else tally[:-1]).sum())

    def in_favour(self, tally: Counts) -> float:
        return float(tally[self.scale.columns(self.rule.in_favour(self.scale))].sum())

    def support(self, tally: Counts) -> float:
        return self.in_favour(tally) / (self.total(tally) or 1)

    def stated(self, tally: Counts, sign: int = 1) -> str:
        """Describe the figures behind a verdict of this sign, such as "14 of 20 (70%) rated it 7 to 9"."""
        rule, total = self.rule, int(self.total(tally))
        points, others = rule.in_favour(self.scale), rule.opposed(self.scale)
        if sign < 0 and others:
            points, others = others, points
        count, against = (int(tally[self.scale.columns(each)].sum()) for each in (points, others))
        share = f"{count:,} of {total:,} ({rule.percent(count / (total or 1))})"
        if self.option:
            return f"{share} {'chose' if 1 in points else 'did not choose'} “{self.option}”"
        words = f"{share} rated it {format_points(points)}"
        is_near = rule.against < 100 and 100 * (count + 1) >= rule.threshold * total
        if against and (is_near or rule.supporting):
            words += f" and {against:,} ({rule.percent(against / total)}) rated it {format_points(others)}"
        return words

    def worded(self, outcome: Outcome) -> str:
        """Name an outcome inside a sentence."""
        if not self.option or (self.rule.outcomes and self.option == "Yes"):
            return outcome.phrase
        if self.rule.outcomes and not outcome.is_usual:
            return f"{outcome.phrase} for “{self.option}”"
        side = "for" if outcome.sign > 0 else "against"
        return f"a consensus {side} “{self.option}”" if outcome.sign else "no consensus"


@dataclass(frozen=True)
class PollCase(JudgedCase[Q, R], Generic[Q, R]):
    """A case that a consensus rule decides. A rating has one poll, and a choice has one for each option."""

    polls: tuple[Poll, ...]

    @property
    def columns(self) -> Ints:
        return self.polls[0].columns

    def sample(self, rule: Rule, drawn: Resamples | None = None) -> Sample:
        """Count the ratings, or who said yes. Of other options, only the number of answers is asked."""
        poll = self.polls[0]
        is_counted = poll.option in ("", "Yes")
        if drawn:
            columns = poll.columns if is_counted else np.array([0, 0, 2])[poll.columns]
            return drawn.sample(rule, self.history, columns, poll.scale)
        tallies = poll.by_group if is_counted else poll.by_group @ np.array([[1, 0, 0], [1, 0, 0], [0, 0, 1]])
        return rule.sample(tallies, poll.scale, poll.groups)
