"""The steering committee's decision on an item. It stands beside the computed verdict, never in its place."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from delphi.i18n import N_
from delphi.protocol.conditions.parts import Verdict
from delphi.protocol.rules.outcomes import Outcome

Status = Literal["include", "exclude", "rate-again", "discuss"]
STATUS_LABELS: dict[Status, str] = {
    "include": N_("Included"),
    "exclude": N_("Excluded"),
    "rate-again": N_("To be rated again"),
    "discuss": N_("To be discussed at a meeting"),
}
_VERDICTS: dict[Status, Verdict] = {
    "include": "in",
    "exclude": "out",
    "rate-again": "none",
    "discuss": "none",
}


def departs(status: Status, outcome: Outcome | None) -> bool:
    """Say whether a status goes against what the rule concluded. Without a rule, none does."""
    return outcome is not None and _VERDICTS[status] != outcome.verdict


@dataclass(frozen=True)
class Decision:
    item: str
    status: Status | None
    """None withdraws the decision before it. A standing decision always has a status."""
    reason: str
    """The team's own words, which the panel reads too."""
    round: int
    """The last round that had closed. The decision stands until a later one asks the item."""
    by: str
    at: datetime
    entry: int
    """The number of its audit entry."""

    @property
    def label(self) -> str:
        """The status in English words, which are marked for translation."""
        return STATUS_LABELS[self.status] if self.status else N_("Decision withdrawn")

    @property
    def verdict(self) -> Verdict:
        """The verdict that the status matches: "in", "out" or, if it leaves the item open, "none"."""
        return _VERDICTS[self.status] if self.status else "none"

    def departs_from(self, outcome: Outcome | None) -> bool:
        return self.status is not None and departs(self.status, outcome)
