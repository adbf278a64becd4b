"""A rule's outcomes, and which of them applies."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from delphi.i18n import N_
from delphi.protocol.conditions.evaluation import UNKNOWN, Truth
from delphi.protocol.conditions.parts import Comparison, Condition, Disagreement, Verdict, walk
from delphi.stats import Ints

SIGNS: dict[Verdict, int] = {"in": 1, "none": 0, "out": -1}
USUAL_LABELS: dict[Verdict, str] = {
    "in": N_("Consensus in"),
    "out": N_("Consensus out"),
    "none": N_("No consensus"),
}


@dataclass(frozen=True)
class Outcome:
    """What a rule can conclude: the protocol's word for it, and the verdict that it counts as."""

    label: str
    verdict: Verdict

    @property
    def sign(self) -> int:
        return SIGNS[self.verdict]

    @property
    def is_usual(self) -> bool:
        """Whether the label is ours, and not the protocol's own."""
        return self in (TOO_FEW, Outcome(USUAL_LABELS[self.verdict], self.verdict))

    @property
    def phrase(self) -> str:
        """The label as it stands inside a sentence."""
        return self.label.lower() if self.is_usual else f"“{self.label}”"

    @property
    def counted(self) -> str:
        """The label as it stands after a number of items."""
        if not self.is_usual:
            return self.label
        if self == TOO_FEW:
            return "with too few answers to judge"
        return self.label.lower() if self.sign else "without consensus"

    @property
    def short(self) -> str:
        """The label for a narrow column of a table."""
        return "too few" if self == TOO_FEW else self.verdict if self.is_usual else self.label


TOO_FEW = Outcome(N_("Too few answers"), "none")
NO_RULE = Outcome("", "none")


@dataclass(frozen=True)
class DecisionList:
    """Outcomes with their conditions. The first that holds applies, and `otherwise` if none does."""

    cases: tuple[tuple[Outcome, Condition], ...]
    otherwise: Outcome

    @cached_property
    def outcomes(self) -> tuple[Outcome, ...]:
        """Every outcome that can apply, at the positions that `apply` returns."""
        return (*(outcome for outcome, _ in self.cases), self.otherwise, TOO_FEW)

    @cached_property
    def comparisons(self) -> list[Comparison | Disagreement]:
        """The distinct parts of the conditions that look at the answers."""
        parts = (part for _, condition in self.cases for part in walk(condition))
        return list(dict.fromkeys(part for part in parts if isinstance(part, Comparison | Disagreement)))

    @cached_property
    def signs(self) -> Ints:
        return np.array([outcome.sign for outcome in self.outcomes])

    def decide(self, test: Callable[[Condition], Truth]) -> Outcome:
        """Find a single tally's outcome as `apply` would, without testing the conditions after it."""
        for outcome, condition in self.cases:
            if (truth := float(test(condition))) in (1, UNKNOWN):
                return outcome if truth == 1 else TOO_FEW
        return self.otherwise

    def apply(self, test: Callable[[Condition], Truth], shape: tuple[int, ...] = ()) -> Ints:
        """Find the position of each tally's outcome. An unknown condition stops the later ones applying."""
        found = np.full(shape, len(self.cases))
        for position, (_, condition) in reversed(list(enumerate(self.cases))):
            truth = test(condition)
            if truth.dtype != bool:
                truth, found = truth == 1, np.where(truth == UNKNOWN, len(self.cases) + 1, found)
            found = np.where(truth, position, found)
        return found
