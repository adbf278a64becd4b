"""Selections: how a round's items, or a list's options, are proposed from earlier results."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, model_validator

from delphi.formatting import listed, plain
from delphi.protocol.rounds.decisions import STATUS_LABELS, Status
from delphi.questions.base import BaseItem, Groups, Question, Spec, Tag
from delphi.questions.choice import Choice
from delphi.questions.spec import MarkdownLine, MarkdownText

if TYPE_CHECKING:
    from delphi.protocol.study import Protocol

VERDICT_WORDS = {"in": "in", "out": "out", "none": "undecided"}
ListKind = Literal["ranking", "multiple-choice", "choice", "points"]


class Selection(Spec):
    """Chooses among the items that have been answered, or among one item's options or themes.

    Each setting that is given narrows the choice. With none, everything is chosen.
    """

    source: str = ""
    """The id of the choice, ranking or open question to choose from. Without one, items are chosen."""
    outcomes: tuple[Tag, ...] = Field(default=(), max_length=50)
    """The verdicts (`in`, `out` or `none`) or the rule's own labels that are kept."""
    decisions: tuple[Status, ...] = ()
    """The committee's decisions that are kept. An item that has a decision goes by it, and not by outcome."""
    picked_by: float | None = Field(default=None, gt=0, le=100)
    """The percentage who must have picked an option, or said yes to an item."""
    strict: bool = False
    """Whether more than `picked_by` must have, as for a majority."""
    top: int | None = Field(default=None, ge=1, le=5_000)
    """How many of the best are kept. All that tie for the last place are."""
    per_domain: bool = False

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.per_domain and not self.top:
            raise ValueError("“per_domain” needs “top”, the number to keep in each domain")
        if self.source and (self.decisions or self.per_domain):
            raise ValueError("an item’s options have no decisions or domains. Choose from the items instead")
        return self

    def in_words(self, source: BaseItem | None = None) -> str:
        """Describe it, as in “the top 3 items of each domain whose outcome is in”."""
        is_open = isinstance(source, Question) and source.is_prose
        noun = "themes" if is_open else "options" if self.source else "items"
        words = f"the top {self.top} {noun}" if self.top else f"the {noun}"
        words += f" of “{source.text[:80] if source else self.source}”" * bool(self.source)
        words += " of each domain" * self.per_domain
        outcomes = listed([VERDICT_WORDS.get(each, f"“{each}”") for each in self.outcomes], "or")
        decisions = listed([f"“{STATUS_LABELS[each]}”" for each in self.decisions], "or")
        either = [f"whose decision is {decisions}"] * bool(self.decisions)
        either += [f"whose outcome is {outcomes}"] * bool(self.outcomes)
        conditions = [" or, without one, ".join(either)] * bool(either)
        if self.picked_by:
            bound = "more than" if self.strict else "at least"
            conditions.append(f"that {bound} {plain(self.picked_by)}% picked")
        return " ".join([words, " and ".join(conditions)]).strip()


class OptionList(Spec):
    """An item that a round makes when it opens, with options that are selected from earlier results."""

    id: str = Field(pattern=r"^\w[\w.-]{0,63}$")
    kind: ListKind = "ranking"
    text: MarkdownLine
    help: MarkdownText = ""
    groups: Groups = ()
    """The only groups that are asked it. Only their answers then choose its options."""
    most: int | None = Field(default=None, ge=1)
    """How many options may be ranked or ticked."""
    select: Selection = Selection()

    def with_options(self, options: Sequence[str]) -> dict[str, Any]:
        """Return the settings of the item that it becomes."""
        key = {"ranking": "top", "multiple-choice": "most"}.get(self.kind)
        limit = {key: self.most} if key and self.most and self.most < len(options) else {}
        return self.model_dump(mode="json", exclude={"most", "select"}) | {"options": list(options)} | limit


def can_be_source(item: BaseItem) -> bool:
    return isinstance(item, Choice) or (isinstance(item, Question) and item.is_prose)


def check_selections(protocol: "Protocol") -> None:
    """Raise ValueError if a selection draws on something that no earlier round can have asked."""
    earlier: set[str] = set()
    labels = {
        outcome.label.casefold()
        for number in range(len(protocol.rounds) + 1)
        for rule in protocol.rulebook(protocol.imported + number).rules
        for outcome in rule.possible_outcomes
    }
    for number, round in enumerate(protocol.rounds, protocol.imported + 1):
        if number == 1 and round.selections:
            raise ValueError("round 1 cannot select from earlier results, since no round comes before it")
        for selection in round.selections:
            item = protocol.items_by_id.get(selection.source)
            if selection.source and selection.source not in earlier and not (item and can_be_source(item)):
                raise ValueError(
                    f"round {number} selects from “{selection.source}”, which is not a choice, a ranking, "
                    "an open question or a list of an earlier round"
                )
            for name in selection.outcomes:
                if name not in VERDICT_WORDS and name.casefold() not in labels:
                    raise ValueError(
                        f"round {number} selects the outcome “{name}”, which no rule has. "
                        "Write in, out, none or one of the rule’s labels"
                    )
        for each in round.lists:
            if each.id in earlier:
                raise ValueError(f"two lists have the id “{each.id}”")
            earlier.add(each.id)
