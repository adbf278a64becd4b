"""Where each expert stands on an item, as one number: their rating, or their median on the item's scale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from delphi.analysis.base.family import Case
from delphi.analysis.base.judgments import History, Responses, paired
from delphi.analysis.base.results import Picture
from delphi.analysis.families.quantities.beliefs import to_natural, to_working
from delphi.analysis.families.registry import FAMILIES
from delphi.analysis.flags import pictures
from delphi.formatting import number, numbers
from delphi.protocol.study import Protocol
from delphi.questions.quantity import Quantity
from delphi.questions.rating import Rating
from delphi.questions.single_value import Estimate, Event
from delphi.stats import Bools, Floats, Ints
from delphi.stats.base.robust import is_wild

_WIDE = 20
"""Amounts that span more than this factor are drawn on a log scale."""


@dataclass(frozen=True)
class Revisions:
    """The stances of the people who have one in each of two rounds."""

    who: Ints
    """Positions in the later round's responses."""
    before: Floats
    after: Floats
    is_tame: Callable[[Floats], Bools]

    def _only(self, kept: Bools) -> "Revisions":
        return replace(self, who=self.who[kept], before=self.before[kept], after=self.after[kept])

    def without(self, person: int) -> "Revisions":
        return self._only(np.arange(len(self.who)) != person)

    def without_wild(self) -> "Revisions":
        """Leave out anyone whose answer was wild in either round."""
        return self._only(self.is_tame(self.before) & self.is_tame(self.after))


@dataclass(frozen=True)
class Stances:
    """One question's answers as single numbers, in logarithms if the item has a log scale."""

    case: Case[Any, Any]
    reasons_asked: bool = True
    _by_round: dict[int, Floats] = field(default_factory=dict, init=False)

    @property
    def item(self) -> str:
        return str(self.case.result.item)

    def placed(self, answers: NDArray[Any]) -> Floats:
        """Turn gathered answers into stances, with NaN for an answer that has no place on the scale."""
        question = self.case.history.question
        positions = FAMILIES[question.family].positions(question, answers)
        working = to_working(positions, question) if isinstance(question, Quantity) else positions
        return np.where(np.isfinite(working), working, np.nan)

    def of(self, responses: Responses) -> Floats:
        if responses.round not in self._by_round:
            self._by_round[responses.round] = self.placed(responses.answers)
        return self._by_round[responses.round]

    @property
    def now(self) -> Floats:
        return self.of(self.case.history.now)

    @property
    def agreed(self) -> float | None:
        """The group's agreed judgment, if it gave one that has a place on the scale."""
        agreed = self.case.history.now.agreed
        stance = np.nan if agreed is None else float(self.placed(np.asarray(agreed)[None])[0])
        return None if np.isnan(stance) else stance

    def paired(self, earlier: Responses, later: Responses) -> Revisions:
        first, second = paired(earlier, later)
        before, after = self.of(earlier)[first], self.of(later)[second]
        known = ~np.isnan(before + after)
        return Revisions(second[known], before[known], after[known], self.is_tame)

    @cached_property
    def revisions(self) -> Revisions:
        """The stances of those who have one in both this round and the one before. A first round has none."""
        history = self.case.history
        if history.previous is None:
            return Revisions(np.zeros(0, dtype=np.intp), np.zeros(0), np.zeros(0), self.is_tame)
        return self.paired(history.previous, history.now)

    def is_tame(self, stances: Floats) -> Bools:
        """Mark the stances that are neither missing nor wild. No rating is wild."""
        tame, question = ~np.isnan(stances), self.case.history.question
        if isinstance(question, Quantity):
            tame[tame] = ~is_wild(to_natural(stances[tame], question))
        return np.asarray(tame)

    def evened(self, stances: Floats) -> Floats:
        """Take the logarithms of positive amounts, whose errors are proportional. The odd zero is raised."""
        question = self.case.history.question
        if not isinstance(question, Quantity) or question.event or question.scale == "log":
            return stances
        positive = stances[stances > 0]
        return np.log(stances.clip(positive.min())) if len(positive) >= 0.9 * stances.size > 0 else stances

    def natural(self, stance: float) -> float:
        question = self.case.history.question
        return float(to_natural(np.array(stance), question) if isinstance(question, Quantity) else stance)

    def worded(self, stance: float) -> str:
        question, value = self.case.history.question, self.natural(stance)
        if isinstance(question, Estimate):
            return question.shown(value)
        return question.with_unit(number(value)) if isinstance(question, Quantity) else number(value)

    def _bare(self, low: float, high: float) -> list[str]:
        """Word two stances without the unit, with enough digits to tell them apart."""
        question = self.case.history.question
        ends = self.natural(low), self.natural(high)
        return [question.bare(end) for end in ends] if isinstance(question, Event) else numbers(*ends)

    def worded_range(self, low: float, high: float) -> str:
        question, (start, end) = self.case.history.question, self._bare(low, high)
        return f"{start} to {question.with_unit(end) if isinstance(question, Quantity) else end}"

    def picture(self, rows: dict[str, Floats], *, mark: float | None = None, mark_label: str = "") -> Picture:
        question = self.case.history.question
        if isinstance(question, Rating):
            ends, cells = (question.scale.min, question.scale.max), len(question.scale.points)
            return pictures.of_values(
                rows, ends, tuple(map(str, ends)), cells=cells, mark=mark, mark_label=mark_label
            )
        # A wild answer would squeeze all the others into one bar.
        rows = {label: values[self.is_tame(values)] for label, values in rows.items()}
        shown = np.concatenate([*rows.values(), [] if mark is None else [mark]])
        labels, evened = self._bare(shown.min(), shown.max()), self.evened(shown)
        is_wide = shown.min() > 0 and shown.max() > _WIDE * shown.min() and evened is not shown
        if is_wide:
            rows = {label: np.log(values) for label, values in rows.items()}
            mark, shown = None if mark is None else log(mark), evened
        note = "log scale" if is_wide or (isinstance(question, Quantity) and question.scale == "log") else ""
        ends = shown.min(), shown.max()
        return pictures.of_values(rows, ends, labels, mark=mark, mark_label=mark_label, note=note)

    def both_rounds(self, *, mark: float | None = None, mark_label: str = "") -> Picture:
        """Draw the last two rounds with all who answered.

        Drawing only the stayers would reveal the leavers.
        """
        rows = {f"Round {round.round}": self.of(round) for round in self.case.history.rounds[-2:]}
        return self.picture(rows, mark=mark, mark_label=mark_label)


def _known_to_ask(history: History[Any]) -> bool:
    """Return whether the protocol shows that reasons were asked for. It cannot for an imported round."""
    plan = history.plan
    return plan.asks_reasons and not (isinstance(plan, Protocol) and history.now.round <= plan.imported)


def stances_of(cases: Sequence[Case[Any, Any]]) -> list[Stances]:
    """Return each case's stances. Without a protocol, reasons were asked for if any case has one."""
    asked = any(
        _known_to_ask(case.history) or any(any(round.explanations.tolist()) for round in case.history.rounds)
        for case in cases
        if case.history.previous
    )
    return [Stances(case, asked) for case in cases]
