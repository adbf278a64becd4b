"""What the analysis needs from a family: the kinds of question whose rows look alike in the table."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from delphi.analysis.base.cells import Cells
from delphi.analysis.base.judgments import History
from delphi.analysis.base.replication import Resamples, distinct_answers, is_beyond_doubt, replication
from delphi.analysis.base.results import ItemResult
from delphi.protocol.conditions.evaluation import Sample
from delphi.protocol.rules.outcomes import TOO_FEW
from delphi.protocol.rules.rule import Rule
from delphi.questions.base import Question
from delphi.questions.scales import Scale
from delphi.stats import Bools, Floats, Ints

Q = TypeVar("Q", bound=Question)
R = TypeVar("R", bound=ItemResult)


@dataclass(frozen=True)
class Case(Generic[Q, R]):
    """An item in one round, with its history and its result. Flags are detected on cases."""

    history: History[Q]
    result: R


@dataclass(frozen=True)
class JudgedCase(Case[Q, R], ABC, Generic[Q, R]):
    """A case whose answers a rule can judge."""

    @abstractmethod
    def sample(self, rule: Rule, drawn: Resamples | None = None) -> Sample:
        """Count the answers for a rule: the panel's, or those of other panels drawn from it."""

    @property
    @abstractmethod
    def columns(self) -> Ints:
        """Each respondent's column in a tally, or -1 if their answer is set aside."""

    @property
    def width(self) -> int:
        """The number of cells in a panel's tallies, at most."""
        return len(self.history.roster.groups) * (int(self.columns.max(initial=0)) + 2)

    def kinds(self) -> Ints:
        """Number the respondents alike where the rule treats their answers alike, and -1 if it skips them."""
        rule = self.history.rule
        return np.append(distinct_answers(rule, self.sample(rule)), -1)[self.columns]

    def signs(self, drawn: Resamples) -> Ints:
        """Return the verdicts of other panels as numbers."""
        rule = self.history.rule
        sample = self.sample(rule, drawn)
        return rule.on(sample.scale).signs[rule.apply(sample)]

    def repeats(self, drawn: Resamples) -> Bools:
        """Mark the other panels that reach this one's verdict."""
        assert self.result.conclusion
        return np.asarray(self.signs(drawn) == self.result.conclusion.sign)

    def is_beyond_doubt(self) -> bool:
        return is_beyond_doubt(self.history.rule, self.sample(self.history.rule))

    @cached_property
    def replication(self) -> float | None:
        """The chance that another panel of this size would reach the same verdict, if there is one."""
        if self.result.conclusion in (None, TOO_FEW):
            return None
        if self.is_beyond_doubt():
            return 1.0
        groups = self.history.now.groups if self.history.rule.by_group else None
        return replication(self.kinds(), groups, self.repeats, width=self.width)


class Family(ABC, Generic[Q, R]):
    """How one family's rows are recognised, checked and summarised."""

    result_type: type[R]
    one_row: ClassVar[bool] = True
    """Whether a judgment is a single row of the table."""
    measures: ClassVar[Mapping[str, str]] = {}
    """The result's fields that the pack's data files hold besides the usual ones, each with its meaning."""

    @abstractmethod
    def claims(self, cells: Cells) -> Bools:
        """Mark the rows of the table whose filled columns look like this family's judgments."""

    @abstractmethod
    def infer(self, item: str, facts: Mapping[str, Any], scale: Scale | None) -> Q:
        """Build the question for an item that has no protocol. `facts` holds its per-item columns."""

    @abstractmethod
    def gather(self, question: Q, cells: Cells, rows: Ints, judge: Ints) -> tuple[NDArray[Any], Bools]:
        """Check one item's rows of one round, and return the answers and who was able to give one.

        `judge` gives each row's expert as a number from 0. The rows are sorted by it.
        """

    @abstractmethod
    def summarise(self, history: History[Q]) -> Case[Q, R]:
        """Compute the result of the history's last round."""

    @abstractmethod
    def describe(self, question: Q, answer: Any) -> str:
        """Put one gathered answer into a few words."""

    def own(self, question: Q, answer: Any) -> Any:
        """Convert an expert's own gathered answer to what the family's feedback template takes."""
        return answer

    def positions(self, question: Q, answers: NDArray[Any]) -> Floats:
        """Place each answer on the item's scale, or give NaN if it has no place there."""
        return np.full(len(answers), np.nan)

    def sides(self, question: Q, positions: Floats) -> dict[str, Bools]:
        """Group the experts under headings for their reasons, so that every side is heard."""
        return {"": np.ones(len(positions), dtype=bool)}

    def differs(self, before: NDArray[Any], after: NDArray[Any]) -> Bools:
        """Mark the experts whose answer changed between two rounds."""
        return np.asarray(before != after)
