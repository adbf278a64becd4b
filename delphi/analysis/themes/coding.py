"""A study's themes and codes, rebuilt from its coders' steps. A theme's number is never reused."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

PointKey = tuple[str, str]
"""A text's source, and the name of one of its parts."""
Codes = dict[PointKey, tuple[int, ...]]
"""The numbers of each coded point's themes, in rising order. A point may be coded with none."""


class StepKind(StrEnum):
    """What a step does. The values are stored and hashed, so none may ever change."""

    CODE = "code"
    SPLIT = "split"
    NAME = "name"
    MERGE = "merge"
    QUOTE = "quote"
    UNDO = "undo"
    START_BLIND = "start-blind"
    END_BLIND = "end-blind"
    RELEASE = "release"
    WITHDRAW = "withdraw"
    MEETINGS = "meetings"


UNDOABLE = (StepKind.CODE, StepKind.SPLIT, StepKind.NAME, StepKind.MERGE, StepKind.QUOTE)


class Step(NamedTuple):
    number: int
    key: str
    coder: int
    kind: str
    source: str
    """The text that the step is about. It is empty if there is none, or if that text was erased."""
    names: Mapping[str, str]
    """The names that the step gives, by theme number."""
    details: Mapping[str, Any]


class Split(NamedTuple):
    step: int
    cuts: Sequence[int]
    """The position in the text at which each point but the first starts."""


@dataclass
class Coding:
    """The state after some steps. Processes share it between requests, so only `after` may change one."""

    steps: list[Step] = field(default_factory=list)
    keys: dict[str, int] = field(default_factory=dict)
    """Each step's number, by its key."""
    undone: set[int] = field(default_factory=set)
    last_theme: int = 0
    names: dict[int, str] = field(default_factory=dict)
    """The themes. One with an empty name goes by the words of one of its points."""
    merged: dict[int, int | None] = field(default_factory=dict)
    """For each theme that is gone, the theme that took its points, or None if it was deleted."""
    splits: dict[str, Split] = field(default_factory=dict)
    codes: Codes = field(default_factory=dict)
    """The codes that count."""
    first: Codes = field(default_factory=dict)
    """The first coder's own codes. Those that were compared with the second coder's stay as they were."""
    second: Codes = field(default_factory=dict)
    settled: set[PointKey] = field(default_factory=set)
    quotes: dict[tuple[int, int, str], PointKey] = field(default_factory=dict)
    """The quotes that were chosen for the digest, by theme, round and question."""
    second_coders: dict[int, int] = field(default_factory=dict)
    """The second coder of each round that has one."""
    blind: set[int] = field(default_factory=set)
    """The rounds whose second coder is still at work."""
    released: dict[int, int] = field(default_factory=dict)
    """For each round whose digest is released, the number of steps that it rests on."""
    meetings: tuple[int, ...] = ()
    """The ids of the nominal groups whose ideas are matched."""

    def after(self, steps: Sequence[Step]) -> "Coding":
        """Return the state after further steps."""
        if not steps:
            return self
        if self.steps and any(step.kind == StepKind.UNDO for step in steps):
            return Coding().after([*self.steps, *steps])
        state = Coding(**{name: copy(value) for name, value in vars(self).items()})
        state.steps += steps
        state.undone |= {step.details["step"] for step in steps if step.kind == StepKind.UNDO}
        for step in steps:
            state.keys[step.key] = step.number
            if step.names:
                state.last_theme = max(state.last_theme, *map(int, step.names))
            if step.number not in state.undone:
                state._apply(step)
        return state

    def as_of(self, steps: int) -> "Coding":
        return self if steps == len(self.steps) else Coding().after(self.steps[:steps])

    def current(self, themes: Iterable[int]) -> tuple[int, ...]:
        """Return what these themes are now, after any merges."""
        found = {self.merged.get(theme, theme) for theme in themes}
        return tuple(sorted(theme for theme in found if theme in self.names and theme))

    def has_coded(self, coder: int, round: int) -> bool:
        own = (step for step in self.steps if step.coder == coder and step.number not in self.undone)
        return any(step.kind == StepKind.CODE and step.details.get("round") == round for step in own)

    def last_undoable(self, coder: int, kinds: Sequence[str] = UNDOABLE) -> Step | None:
        """Return a coder's latest step that still stands, if it is of these kinds.

        Nothing is undone across the start or the end of blind coding.
        """
        for step in reversed(self.steps):
            if step.kind == StepKind.END_BLIND or (step.kind, step.coder) == (StepKind.START_BLIND, coder):
                break
            if step.coder == coder and step.kind in UNDOABLE and step.number not in self.undone:
                return step if step.kind in kinds else None
        return None

    def _apply(self, step: Step) -> None:
        details = step.details
        for theme, name in step.names.items():
            self.names[int(theme)] = name
        match step.kind:
            case StepKind.CODE if step.source:
                self._code(step)
            case StepKind.SPLIT if step.source:
                self._split(step)
            case StepKind.QUOTE if step.source:
                place = details["theme"], details["round"], details["question"]
                self.quotes[place] = step.source, details["part"]
            case StepKind.MERGE:
                self._merge(set(details["themes"]), details["into"])
            case StepKind.START_BLIND:
                self.second_coders[details["round"]] = step.coder
                self.blind.add(details["round"])
            case StepKind.END_BLIND:
                self.blind.discard(details["round"])
            case StepKind.RELEASE:
                self.released[details["round"]] = details["steps"]
            case StepKind.WITHDRAW:
                self.released.pop(details["round"], None)
            case StepKind.MEETINGS:
                self.meetings = tuple(details["meetings"])

    def _code(self, step: Step) -> None:
        point, themes = (step.source, step.details["part"]), tuple(step.details["themes"])
        if step.details["second"]:
            self.second[point] = themes
            return
        self.codes[point] = themes
        if point in self.first and point in self.second and step.details["round"] not in self.blind:
            self.settled.add(point)
        else:
            self.first[point] = themes

    def _split(self, step: Step) -> None:
        """Replace a text's points. One whose words are unchanged keeps its codes."""
        self.splits[step.source] = Split(step.number, step.details["cuts"])
        for old_part, new_part in step.details["kept"].items():
            old, new = (step.source, old_part), (step.source, new_part)
            for codes in (self.codes, self.first, self.second):
                if old in codes:
                    codes[new] = codes.pop(old)
            if old in self.settled:
                self.settled.add(new)
            self.quotes = {place: new if point == old else point for place, point in self.quotes.items()}

    def _merge(self, gone: set[int], into: int | None) -> None:
        """Merge themes into another, or delete them. A point that is left with none is uncoded again."""
        self.merged = {theme: into if now in gone else now for theme, now in self.merged.items()}
        for theme in gone:
            self.merged[theme] = into
            self.names.pop(theme, None)
        for codes in (self.codes, self.first, self.second):
            for point in [point for point, themes in codes.items() if not gone.isdisjoint(themes)]:
                if left := self.current(codes[point]):
                    codes[point] = left
                else:
                    del codes[point]
        for theme, round, question in [place for place in self.quotes if place[0] in gone]:
            point = self.quotes.pop((theme, round, question))
            if into:
                self.quotes.setdefault((into, round, question), point)
