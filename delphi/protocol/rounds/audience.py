"""Who is invited to a round, and who is asked a question."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from delphi.formatting import listed
from delphi.protocol.panel import Invitee, reported_groups
from delphi.questions.base import Groups, Spec, Tag

if TYPE_CHECKING:
    from delphi.protocol.study import Protocol

Invites = Literal["everyone", "last-respondents", "any-respondents"]


class Domain(Spec):
    """Who is asked the items of one domain."""

    name: Tag
    groups: Groups = ()
    optional: bool = False
    """Whether each expert chooses to answer it or not."""


def includes(groups: Collection[str] | None, group: str) -> bool:
    """Whether a group is among these, whatever its case. None stands for everyone."""
    return groups is None or group.casefold() in map(str.casefold, groups)


def shared_groups(*limits: Sequence[str]) -> tuple[str, ...] | None:
    """Return the groups that all these lists allow, or None for everyone. An empty list allows everyone."""
    if not (given := [each for each in limits if each]):
        return None
    return tuple(group for group in given[0] if all(includes(each, group) for each in given[1:]))


class Audiences:
    """Who is asked each of a protocol's questions. Domains go by their untranslated names."""

    def __init__(self, protocol: "Protocol") -> None:
        self.groups: dict[str, tuple[str, ...]] = {}
        """The groups of each question that is not for everyone."""
        self.optional: dict[str, str] = {}
        """The domain of each question that experts choose to answer or not."""
        self._is_pilot, domains = protocol.pilot, {each.name: each for each in protocol.domains}
        for id, question in protocol.questions.items() if domains or protocol.asks_by_group else ():
            domain, limits = domains.get(question.domain), [question.groups]
            if question.criterion:
                limits.append(protocol.criteria_by_id[question.criterion].groups)
            if (groups := shared_groups(*limits, domain.groups if domain else ())) is not None:
                self.groups[id] = groups
            if domain and domain.optional:
                self.optional[id] = domain.name

    def reaches(self, groups: Collection[str] | None, group: str) -> bool:
        """Whether something for these groups reaches this one. A pilot's test seats try everything."""
        return includes(groups, group) or (self._is_pilot and not group)

    def for_group(self, questions: Sequence[str], group: str) -> list[str]:
        """Choose the questions that a member of this group is asked or offered."""
        if not self.groups:
            return list(questions)
        reached = {groups: self.reaches(groups, group) for groups in set(self.groups.values())}
        return [id for id in questions if id not in self.groups or reached[self.groups[id]]]

    def offered(self, questions: Iterable[str]) -> dict[str, list[str]]:
        """Group those of these questions that are optional by their domains."""
        found: dict[str, list[str]] = {}
        for id in filter(self.optional.__contains__, questions if self.optional else ()):
            found.setdefault(self.optional[id], []).append(id)
        return found


def check_audiences(protocol: "Protocol") -> None:
    """Raise ValueError if the settings contradict each other."""
    names, audiences = [each.name for each in protocol.domains], protocol.audiences
    if len(set(names)) < len(names):
        raise ValueError(f"the domain “{next(n for n in names if names.count(n) > 1)}” is listed twice")
    if protocol.rounds and not protocol.imported and protocol.rounds[0].invites != "everyone":
        raise ValueError("round 1 cannot be for earlier respondents, since no round comes before it")
    for item in {protocol.questions[id].item_id: 0 for id, groups in audiences.groups.items() if not groups}:
        if all(audiences.groups.get(each.id) == () for each in protocol.questions_of(item)):
            raise ValueError(
                f"no one would be asked item “{item}”: it has no group in common with its domain or criteria"
            )
    for id, needed in _dependencies(protocol):
        own, others = audiences.groups.get(id), audiences.groups.get(needed)
        is_covered = others is None or (own is not None and all(includes(others, group) for group in own))
        if not is_covered or audiences.optional.get(needed) not in (None, audiences.optional.get(id)):
            raise ValueError(f"item “{id}” builds on “{needed}”, so ask it only of those who are asked that")


def _dependencies(protocol: "Protocol") -> Iterator[tuple[str, str]]:
    for id in protocol.related:
        question = protocol.questions[id]
        needed = getattr(question, "between", None) or (getattr(question, "given", None),)
        yield from ((id, other) for other in needed if other)


def group_limits(protocol: "Protocol") -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield each setting that names groups, with its place in words."""
    for number, round in enumerate(protocol.rounds, protocol.imported + 1):
        if round.groups:
            yield f"round {number}", round.groups
        yield from ((f"the list “{each.id}”", each.groups) for each in round.lists if each.groups)
    yield from ((f"the domain “{each.name}”", each.groups) for each in protocol.domains if each.groups)
    yield from ((f"the criterion “{each.id}”", each.groups) for each in protocol.criteria if each.groups)
    yield from ((f"item “{each.id}”", each.groups) for each in protocol.items if each.groups)


def launch_problem(protocol: "Protocol", panel: Sequence[Invitee]) -> str | None:
    """Say why the study cannot start with this panel, if it cannot. An empty panel may yet get any group."""
    known = {item.domain for item in protocol.items}
    gains_items = any(round.asks == "written" for round in protocol.rounds)
    if taken := [each.id for round in protocol.rounds for each in round.lists if each.id in protocol.named]:
        return f"the list “{taken[0]}” has the id of an item. Give it another."
    for domain in protocol.domains:
        if domain.name not in known and not gains_items:
            return f"“domains” says who is asked “{domain.name}”, but no item has that domain."
    reported = list(reported_groups(panel).items())
    limits = group_limits(protocol) if panel and not protocol.pilot else ()
    return next(filter(None, (group_problem(protocol, *limit, reported) for limit in limits)), None)


def group_problem(
    protocol: "Protocol", place: str, groups: Sequence[str], reported: Collection[tuple[str, str]]
) -> str | None:
    """Say why something cannot be for these groups. `reported` pairs each group with its name in reports."""
    present = {own for own, _ in reported}
    if unknown := [group for group in groups if not includes(present, group)]:
        others = listed([f"“{group}”" for group in sorted(present) if group][:12])
        return f"{place} is for the group “{unknown[0]}”, which no one on the panel is in. " + (
            f"The panel’s groups are {others}." if others else "The panel has no groups."
        )
    asked, left_out = (
        {name for own, name in reported if includes(groups, own) == side} for side in (True, False)
    )
    if protocol.privacy == "anonymous" and (split := asked & left_out):
        return (
            f"{place} would show whose answers are whose within “{min(split)}”, which is reported as one "
            "because it holds a group of one. Ask all of it or none of it, or add to that group."
        )
    return None
