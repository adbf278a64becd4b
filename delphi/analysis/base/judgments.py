"""A checked judgments table, arranged by item and round."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from delphi.analysis.base.cells import Texts
from delphi.protocol.panel import is_joined_in
from delphi.protocol.plan import Plan
from delphi.protocol.rules.rule import Rule
from delphi.protocol.rules.rulebook import Rulebook
from delphi.protocol.study import Protocol
from delphi.questions.base import Question
from delphi.stats import Bools, Ints

Q = TypeVar("Q", bound=Question, covariant=True)
T = TypeVar("T")
_NO_ONE = np.zeros(0, dtype=np.intp)

UNLINKED = "unlinked-"
"""The prefix of the name under which an answer is shown apart from its author's pseudonym."""


class Comment(NamedTuple):
    """A reason that was given without a judgment."""

    expert: int
    """A position in `Roster.experts`."""
    text: str
    private: bool


@dataclass(frozen=True)
class Responses:
    """The answers to one item in one round. Each array has one entry per expert, in the roster's order."""

    round: int
    experts: Ints
    """Positions in `Roster.experts`."""
    groups: Ints
    """Positions in `Roster.groups`."""
    answers: NDArray[Any]
    """The gathered answers, in the layout that the item's family defines."""
    able: Bools
    """False where the expert said that they could not answer."""
    reasons: Texts
    private: Bools
    """True where the reason is for the coordinator only."""
    agreed: NDArray[Any] | None = None
    """The group's agreed judgment, laid out as one answer."""
    meaning: str = ""
    """Identifies the item's meaning. Rounds are compared only while it stays the same."""
    off_scale: Bools | None = None
    """Where the question offers an answer off its scale, who gave it. They are not `able`."""
    comments: tuple[Comment, ...] = ()
    item_reasons: Texts | None = None
    """For a cell, `reasons` with each blank filled by what that expert wrote about the item."""
    not_asked: Ints = field(default_factory=lambda: _NO_ONE)
    """The positions in `Roster.experts` of those to whom the question was not put."""
    not_asked_groups: Ints = field(default_factory=lambda: _NO_ONE)
    """The group of each of them."""

    @property
    def explanations(self) -> Texts:
        """What each expert wrote to explain their judgment, on any of the item's criteria."""
        return self.reasons if self.item_reasons is None else self.item_reasons


@dataclass(frozen=True)
class Roster:
    """The names of all the experts and groups in a table."""

    experts: Texts
    groups: Texts
    """The empty name stands for no group."""


@dataclass(frozen=True)
class History(Generic[Q]):
    """One item's rounds, up to and including the one being analysed."""

    question: Q
    rounds: tuple[Responses, ...]
    roster: Roster
    plan: Plan
    whole: "Judgments | None" = field(default=None, repr=False, compare=False)
    """The table that the item belongs to, for results that also depend on other items."""
    rulebooks: Mapping[int, Rulebook] = field(default_factory=dict)

    @property
    def now(self) -> Responses:
        return self.rounds[-1]

    @property
    def first(self) -> Responses:
        return self.rounds[0]

    @property
    def previous(self) -> Responses | None:
        return self.rounds[-2] if len(self.rounds) > 1 else None

    @cached_property
    def rule(self) -> Rule:
        """The rule that judges the question in its last round."""
        book = self.rulebooks.get(self.now.round) or self.plan.rulebook(self.now.round)
        return book.rule_for(self.question)

    @property
    def is_proposed(self) -> bool:
        """Whether the group's judgment in the last round is a proposal that is not yet recorded."""
        return bool(self.whole and self.whole.is_draft and self.now.agreed is not None)

    @property
    def conclusion_name(self) -> str:
        """What a flag calls a quantity's consensus, which is the typical answer unless the group gave one."""
        if self.now.agreed is None:
            return "typical answer"
        return "proposal" if self.is_proposed else "agreed judgment"

    def across_items(self, find: Callable[["Judgments", int], T]) -> T | None:
        """Return `find(table, round)` for the whole table, or None if the history has no table."""
        return self.whole.once(find, self.now.round) if self.whole else None

    def heard(self, responses: Responses) -> Ints:
        """Return the experts who count in a round. Those unable to score count only if the rule says so."""
        return responses.experts if self.rule.count_unable else responses.experts[responses.able]

    @cached_property
    def last_answers(self) -> list[tuple[Responses, Ints]]:
        """Locate the last judgment of everyone who was asked and gave none, as (round, positions) pairs."""
        heard, found = np.zeros(len(self.roster.experts), dtype=bool), []
        heard[self.heard(self.now)] = heard[self.now.not_asked] = True
        for earlier in reversed(self.rounds[:-1]):
            found.append((earlier, np.flatnonzero(earlier.able & ~heard[earlier.experts])))
            heard[self.heard(earlier)] = True
        return found

    @property
    def smallest_departure(self) -> int:
        """The size of the smallest set of people who left after one round, or who came back in this one.

        Subtracting two rounds' figures on leavers would reveal the answers of just these people.
        """
        away = np.setdiff1d(self.heard(self.now), self.heard(self.rounds[-2]), assume_unique=True)
        back = sum((np.isin(away, earlier.experts) for earlier in self.rounds[:-2]), np.zeros(len(away)))
        return min(
            filter(None, [int((back > 0).sum()), *(len(who) for _, who in self.last_answers)]), default=0
        )

    @cached_property
    def _respondents(self) -> Ints:
        return self.whole.once(Judgments.respondents, self.now.round) if self.whole else _NO_ONE

    @property
    def not_shown(self) -> int:
        """Count the round's respondents to whom this question was not put."""
        return int((self._respondents[self.now.not_asked] >= 0).sum()) if len(self._respondents) else 0

    def is_put_to(self, group: str) -> bool:
        """Whether this group was asked the question in this round, as far as the plan and the table show."""
        now, plan = self.now, self.plan
        limit = plan.audiences.groups.get(self.question.id) if isinstance(plan, Protocol) else None
        if limit is not None and not any(is_joined_in(own.casefold(), group.casefold()) for own in limit):
            return False
        own = self.roster.groups[now.not_asked_groups] == group
        if not own.any():
            return True
        members = np.flatnonzero(self._respondents == now.not_asked_groups[own][0])
        return not np.isin(members, now.not_asked).all()

    def by_group(self) -> dict[str, Bools]:
        """Return the members of each named group that answered in this round."""
        present = np.unique(self.now.groups)
        return {name: self.now.groups == code for code in present if (name := self.roster.groups[code])}


@dataclass(frozen=True)
class Judgments:
    """A checked judgments table, arranged by item and round."""

    plan: Plan
    roster: Roster
    responses: dict[str, tuple[Responses, ...]]
    """Each item's rounds, in order."""
    groups_since: dict[str, int] = field(default_factory=dict)
    """The round from which each named group is known to be on the panel, whether or not it answered."""
    notes: tuple[str, ...] = ()
    """Doubts about how the table was read."""
    rulebooks: Mapping[int, Rulebook] = field(default_factory=dict)
    """The rules by round, where the plan alone cannot tell them, since a meeting's votes renumber rounds."""
    is_draft: bool = False
    """True while a meeting tries out an agreed judgment that it has not recorded."""
    _found: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def once(self, find: Callable[["Judgments", int], T], round: int) -> T:
        """Return `find(self, round)`, computing it only the first time."""
        if (find, round) not in self._found:
            self._found[find, round] = find(self, round)
        found: T = self._found[find, round]
        return found

    def with_groups(self, names: Iterable[str], round: int) -> "Judgments":
        """Add the groups that were asked in this round, since a table shows only those that answered."""
        known = {name.casefold() for name in self.groups_in(round)}
        added = {name: round for name in names if name and name.casefold() not in known}
        return replace(self, groups_since=self.groups_since | added)

    def under(self, rulebooks: Mapping[int, Rulebook]) -> "Judgments":
        """Say which rules each round is judged by."""
        is_known = all(book == self.rulebook(round) for round, book in rulebooks.items())
        return self if is_known else replace(self, rulebooks=rulebooks)

    def rulebook(self, round: int) -> Rulebook:
        return self.rulebooks.get(round) or self.plan.rulebook(round)

    def groups_in(self, round: int) -> list[str]:
        return sorted(name for name, since in self.groups_since.items() if since <= round)

    @property
    def rounds(self) -> list[int]:
        return sorted({responses.round for rounds in self.responses.values() for responses in rounds})

    def respondents(self, round: int) -> Ints:
        """Give each expert's group in this round, or -1 if they answered nothing in it."""
        group_of = np.full(len(self.roster.experts), -1)
        for history in self.histories(round):
            group_of[history.now.experts] = history.now.groups
        return group_of

    def turnout(self, round: int) -> tuple[dict[str, int], int]:
        """Count who answered in this round, by named group and in all.

        An unlinked answer adds no expert, but a group has at least as many as answered any one item.
        """
        roster = self.roster
        group_of, sizes = self.once(Judgments.respondents, round), np.zeros(len(roster.groups), dtype=np.intp)
        for history in self.histories(round):
            sizes = np.maximum(sizes, np.bincount(history.now.groups, minlength=len(sizes)))
        is_linked = np.array([not name.startswith(UNLINKED) for name in roster.experts], dtype=bool)
        sizes = np.maximum(sizes, np.bincount(group_of[(group_of >= 0) & is_linked], minlength=len(sizes)))
        named = zip(roster.groups, sizes.tolist(), strict=True)
        return {name: size for name, size in named if name and size}, int(sizes.sum())

    def history(self, item: str, round: int) -> History[Question]:
        """Return an item's rounds up to this one, leaving out those in which it meant something else."""
        rounds = tuple(responses for responses in self.responses.get(item, ()) if responses.round <= round)
        rounds = tuple(responses for responses in rounds if responses.meaning == rounds[-1].meaning)
        return History(self.plan.questions[item], rounds, self.roster, self.plan, self, self.rulebooks)

    def latest(self, item: str, round: int) -> Responses | None:
        """Return the item's last responses up to this round, if it has any."""
        return next((each for each in reversed(self.responses.get(item, ())) if each.round <= round), None)

    def histories(self, round: int) -> list[History[Question]]:
        """Return the histories of the items that were answered in this round, in the plan's order."""
        histories = (self.history(item, round) for item in self.plan.questions)
        return [history for history in histories if history.rounds and history.now.round == round]


def paired(earlier: Responses, later: Responses) -> tuple[Ints, Ints]:
    """Return the positions, in each round, of the people who gave a judgment in both."""
    places = np.full(max(earlier.experts.max(initial=0), later.experts.max(initial=0)) + 1, -1)
    places[earlier.experts[earlier.able]] = np.flatnonzero(earlier.able)
    before = places[later.experts]
    after = np.flatnonzero((before >= 0) & later.able)
    return before[after], after
