"""What a plan supposes: the question, the rule, who is invited and how many of them drop out."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, StringConstraints, model_validator

from delphi.protocol.panel import LARGEST_PANEL, Invitee, is_joined_in, reported_groups
from delphi.protocol.rules.rule import Rule
from delphi.protocol.rules.rulebook import VOTE, misfit, names_criteria
from delphi.protocol.study import Protocol
from delphi.questions.base import Question, Spec
from delphi.questions.choice import YesNo
from delphi.questions.rating import Rating
from delphi.questions.scales import Scale
from delphi.stats import Ints

MOST_GROUPS = 100
Kind = Literal["rating", "yes-no", "estimate", "event", "quantity"]
_KINDS: dict[str, Kind] = {
    "rating": "rating",
    "choice": "yes-no",
    "estimate": "estimate",
    "event": "event",
    "quantity": "quantity",
}
GroupName = Annotated[str, StringConstraints(max_length=500)]


class PanelDesign(Spec):
    """A panel that is not yet asked."""

    groups: dict[GroupName, Annotated[int, Field(ge=0, le=LARGEST_PANEL)]] = Field(max_length=MOST_GROUPS)
    """How many are invited from each group. The empty name stands for no group."""
    kind: Kind = "rating"
    rule: Rule = Rule()
    """It judges ratings and yes-no items."""
    scale: Scale = Scale()
    rounds: int = Field(default=2, ge=1, le=20)
    response: float = Field(default=100, gt=0, le=100)
    """The percentage of those invited who answer the first round."""
    dropout: float = Field(default=15, ge=0, lt=100)
    """The percentage of one round's experts who do not answer the next."""

    @model_validator(mode="after")
    def _can_be_planned(self) -> Self:
        if not 1 <= self.invited <= LARGEST_PANEL:
            raise ValueError(f"invite from 1 to {LARGEST_PANEL:,} people")
        names = Counter(name.casefold() for name in self.groups)
        if twice := [name for name in self.groups if names[name.casefold()] > 1]:
            raise ValueError(f"the group “{twice[0]}” is given twice")
        if not self.has_verdict:
            return self
        if names_criteria(self.rule):
            raise ValueError("a rule across criteria cannot be planned. Give one criterion’s rule")
        question = Rating(id="q", text="q", scale=self.scale) if self.kind == "rating" else None
        if cause := misfit(self.rule, question or YesNo(id="q", text="q")):
            raise ValueError(cause)
        invited = {name.casefold() for name, size in self.groups.items() if size}
        if missing := [name for name in self.rule.named_groups if name.casefold() not in invited]:
            raise ValueError(f"the rule names the group “{missing[0]}”, from which no one is invited")
        return self

    @property
    def invited(self) -> int:
        return sum(self.groups.values())

    @property
    def sizes(self) -> Ints:
        return np.array(list(self.groups.values()))

    @property
    def has_verdict(self) -> bool:
        return self.kind in ("rating", "yes-no") and self.rule.decides

    @property
    def counted_scale(self) -> Scale:
        return VOTE if self.kind == "yes-no" else self.scale

    def answering(self, round: int | None = None) -> float:
        """Return the chance that someone who is invited answers a round; by default, the last."""
        return self.response / 100 * (1 - self.dropout / 100) ** ((round or self.rounds) - 1)


def _asked_groups(protocol: Protocol, question: Question, sizes: Counter[str]) -> dict[str, int]:
    """Keep the groups to which the question is put in the last round."""
    limits = [
        each for each in (protocol.audiences.groups.get(question.id), protocol.rounds[-1].groups) if each
    ]
    return {
        name: size
        for name, size in sorted(sizes.items())
        if all(any(is_joined_in(own.casefold(), name.casefold()) for own in limit) for limit in limits)
    }


def group_sizes(panel: Sequence[Invitee]) -> Counter[str]:
    """Count the invitees under the names by which their answers will be reported."""
    reported = reported_groups(panel)
    return Counter(reported[invitee.group] for invitee in panel)


def designs_in(
    protocol: Protocol, panel: Sequence[Invitee], *, only: str | None = None
) -> dict[str, dict[str, Any]]:
    """Return the settings of each distinct design in a study, by the id of its first question."""
    book, sizes = protocol.rulebook(protocol.imported + len(protocol.rounds)), group_sizes(panel)
    found: dict[object, tuple[str, dict[str, Any]]] = {}
    for question in protocol.questions.values():
        if not (kind := _KINDS.get(question.family)) or protocol.indices.is_self_rating(question):
            continue
        if only and only not in (question.id, question.item_id):
            continue
        rule, scale = book.rule_for(question), question.scale if isinstance(question, Rating) else Scale()
        if (key := (kind, rule, scale, protocol.audiences.groups.get(question.id))) not in found:
            groups = _asked_groups(protocol, question, sizes)
            settings = {"kind": kind, "rule": rule, "scale": scale, "rounds": len(protocol.rounds)}
            found[key] = question.id, settings | {"groups": groups}
    return dict(found.values())
