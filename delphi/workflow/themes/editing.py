"""What coders do. Each function takes one step, in one transaction with its audit entry."""

import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlmodel import Session

from delphi.analysis.themes.coding import UNDOABLE, Split, Step, StepKind
from delphi.analysis.themes.points import comparable, points_of
from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.store.models.coding import CodingStep
from delphi.store.models.studies import Coordinator, Study
from delphi.workflow.accounts.coordinators import actor
from delphi.workflow.answers.results.coding_log import step_digest
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.themes.nominal_groups import IDEAS, matchable_groups
from delphi.workflow.themes.workspace import LONGEST_NAME, Workspace

MOST_THEMES, MOST_THEMES_A_POINT, MOST_POINTS_A_TEXT, MOST_GROUPS = 1_000, 20, 200, 50


@dataclass(frozen=True)
class Coder:
    """Who takes a step, and in which study."""

    site: Site
    study: Study
    coordinator: Coordinator
    now: datetime
    key: str = field(default_factory=lambda: secrets.token_hex(16))
    """The step's name. A step whose name is already stored is not taken again."""


class AlreadyTaken(Exception):
    """The step has arrived before, and stands."""


@dataclass(frozen=True)
class _Transaction:
    coder: Coder
    db: Session
    trail: audit.TrailWriter
    space: Workspace

    def record(self, action: Action, **details: Any) -> None:
        self.trail.record(action, now=self.coder.now, by=actor(self.coder.coordinator), **details)

    def add(self, kind: StepKind, source: str = "", names: Mapping[int, str] = {}, **details: Any) -> None:
        row = CodingStep(
            study_id=self.space.study_id,
            number=len(self.space.coding.steps) + 1,
            key=self.coder.key,
            coder=self.coder.coordinator.id,
            kind=kind.value,
            source=source,
            names={str(theme): name for theme, name in names.items()},
            details=details,
            salt=secrets.token_hex(8),
        )
        self.db.add(row)
        self.record(Action.CODING_STEP, digest=step_digest(row))

    def require_sight(self, round: int | None = None) -> None:
        self.space.require_sight(self.coder.coordinator.id, round)

    def themes(self, numbers: Collection[int]) -> tuple[int, ...]:
        """Return what these themes are now, or refuse if one is gone."""
        if any(not self.space.coding.current([number]) for number in numbers):
            raise Refused("A theme that you chose does not exist, or has been deleted meanwhile.")
        return self.space.coding.current(numbers)

    def named(self, name: str) -> int | None:
        wanted, names = name.casefold(), (*self.space.coding.names.items(), *self.space.labels.items())
        return next((theme for theme, own in names if own and own.casefold() == wanted), None)

    def next_theme(self, made: int = 0) -> int:
        if len(self.space.coding.names) + made >= MOST_THEMES:
            raise Refused(f"A study can have up to {MOST_THEMES:,} themes. Merge some first.")
        return self.space.coding.last_theme + made + 1

    def require_round(self, round: int) -> None:
        if round not in self.space.rounds:
            raise Refused(f"Round {round} has not closed, or has no comments.")


@contextmanager
def _step(coder: Coder, *, also: Collection[int] = ()) -> Iterator[_Transaction]:
    """Lock the study's trail, and those of the studies in `also`."""
    site, id = coder.site, coder.study.id
    with site.db.read() as db:  # The texts are read into the cache first, while no save has to wait.
        Workspace.of(site, db, db.get_one(Study, id))
    with site.db.write() as db:
        trails = {each: audit.lock_trail(db, each) for each in sorted({id, *also}, reverse=True)}
        space = Workspace.of(site, db, db.get_one(Study, id))
        if coder.key in space.coding.keys:
            raise AlreadyTaken
        yield _Transaction(coder, db, trails[id], space)


def _name(typed: str) -> str:
    if len(name := " ".join(typed.split())) > LONGEST_NAME:
        raise Refused(f"Shorten the theme’s name to {LONGEST_NAME} characters. It has {len(name):,}.")
    return name


def code_point(
    coder: Coder,
    point_id: str,
    *,
    themes: Collection[int] = (),
    names: Sequence[str] = (),
    was: Collection[int] | None = None,
    replace: bool = False,
) -> None:
    """Give a point its themes, or none.

    A name that no theme has makes a new one, and an empty name one that goes by the point's words. `was` has
    the themes that the coder saw on the point, or None if it was uncoded. Other codes stay unless `replace`.
    """
    if len(themes) + len(names) > MOST_THEMES_A_POINT:
        raise Refused(f"A point can have up to {MOST_THEMES_A_POINT} themes.")
    with _step(coder) as step:
        space, point = step.space, step.space.point(point_id)
        round, chosen, new = point.text.round, set(step.themes(themes)), dict[int, str]()
        words = comparable(space.words(point))
        for name in {name.casefold(): name for name in map(_name, names)}.values():
            if known := step.named(name or space.words(point)):
                chosen.add(known)
            else:  # A name that repeats the point is not stored, so that no copy outlasts an erasure.
                new[step.next_theme(len(new))] = "" if comparable(name) == words and " " in words else name
        given, is_second = tuple(sorted({*chosen, *new})), space.is_blind(coder.coordinator.id, round)
        present = space.codes_of(coder.coordinator.id, round).get(point.key)
        if not replace and present not in (None, given, was is not None and space.coding.current(was)):
            listed = ", ".join(f"“{space.labels[theme]}”" for theme in present or ()) or "having no theme"
            raise Refused(f"This point was coded meanwhile as {listed}, and that was kept.")
        if not any(
            each.kind == StepKind.CODE and each.details.get("round") == round for each in space.coding.steps
        ):
            step.record(Action.CODING_STARTED, **_place(round))
        step.add(
            StepKind.CODE, point.key[0], new, part=point.key[1], themes=given, round=round, second=is_second
        )


def _place(round: int) -> dict[str, int]:
    return {} if round == IDEAS else {"round": round}


def split_text(coder: Coder, point_id: str, lines: Sequence[str]) -> list[str]:
    """Split the whole text that holds a point, into one point for each line. Return the new points' ids."""
    with _step(coder) as step:
        space, text = step.space, step.space.point(point_id).text
        if text.round == IDEAS:
            raise Refused("An idea was ranked as a whole, so it cannot be split.")
        if space.is_blind(coder.coordinator.id, text.round):
            raise Refused("Both coders must code the same points, so only the first can split a comment.")
        if len(cuts := space.masked(text).cuts(lines)) >= MOST_POINTS_A_TEXT:
            raise Refused(f"A comment can be split into up to {MOST_POINTS_A_TEXT} points.")
        old = {(point.start, point.words.strip()): point for point in space.siblings(text)}
        new = points_of(text, Split(len(space.coding.steps) + 1, cuts))
        same = ((old.get((point.start, point.words.strip())), point) for point in new)
        kept = {before.key[1]: after.key[1] for before, after in same if before}
        step.add(StepKind.SPLIT, text.source, cuts=cuts, kept=kept)
    return list(map(space.id_of, new))


def add_themes(coder: Coder, names: Sequence[str]) -> None:
    """Add themes that have no points yet, such as those of a codebook. Names in use are skipped."""
    if not (wanted := {name.casefold(): name for name in map(_name, names[: MOST_THEMES + 1]) if name}):
        raise Refused("Enter at least one name.")
    with _step(coder) as step:
        fresh = [name for name in wanted.values() if not step.named(name)]
        if new := {step.next_theme(k): name for k, name in enumerate(fresh)}:
            step.add(StepKind.NAME, names=new, new=True)
            step.record(Action.THEMES_ADDED, themes=list(new))


def rename_theme(coder: Coder, theme: int, name: str, *, was: str | None = None) -> None:
    """Rename a theme. `was` is the label that the coder saw."""
    if not (name := _name(name)):
        raise Refused("Enter the theme’s name.")
    with _step(coder) as step:
        (theme,) = step.themes([theme])
        if was is not None and (label := step.space.labels.get(theme, "")) not in (was, name):
            raise Refused(f"This theme has become “{label}” meanwhile. Rename it again if you wish.")
        if step.named(name) not in (None, theme):
            raise Refused(f"Another theme is called “{name}”. Merge the two, or choose another name.")
        step.add(StepKind.NAME, names={theme: name})
        step.record(Action.THEME_RENAMED, theme=theme)


def merge_themes(coder: Coder, themes: Collection[int], name: str = "") -> int:
    """Merge themes into the one with most points, which can take a new name. Return its number."""
    with _step(coder) as step:
        step.require_sight()
        if len(themes := step.themes(themes)) < 2:
            raise Refused("Tick two or more themes to merge.")
        if (name := _name(name)) and step.named(name) not in (None, *themes):
            raise Refused(f"Another theme is called “{name}”. Tick it too, or choose another name.")
        into = max(themes, key=lambda theme: len(step.space.points_under([theme])))
        gone = [theme for theme in themes if theme != into]
        step.add(StepKind.MERGE, names={into: name} if name else {}, themes=gone, into=into)
        step.record(Action.THEMES_MERGED, themes=gone, into=into)
    return into


def delete_themes(coder: Coder, themes: Collection[int]) -> None:
    """Delete themes. A point that had no other is to be coded again."""
    with _step(coder) as step:
        step.require_sight()
        if not (themes := step.themes(themes)):
            raise Refused("Tick the themes to delete.")
        step.add(StepKind.MERGE, themes=themes, into=None)
        step.record(Action.THEMES_DELETED, themes=themes)


def choose_quote(coder: Coder, theme: int, point_id: str) -> None:
    """Make a point its theme's quote in the digest of its item."""
    with _step(coder) as step:
        point, (theme,) = step.space.point(point_id), step.themes([theme])
        step.require_sight(point.text.round)
        if theme not in step.space.coding.codes.get(point.key, ()):
            raise Refused("That point is not under this theme.")
        if step.space.panel_words(point) is None:
            raise Refused("The panel may not read that point, so it cannot be the quote.")
        text, part = point.text, point.key[1]
        step.add(
            StepKind.QUOTE, text.source, part=part, theme=theme, round=text.round, question=text.question
        )


def _mentioned(step: Step) -> set[int | None]:
    details = step.details
    return {*map(int, step.names), *details.get("themes", ()), details.get("into"), details.get("theme")}


def _builds_on(later: Step, earlier: Step) -> bool:
    if later.kind == StepKind.END_BLIND:
        return earlier.kind == StepKind.CODE and earlier.details.get("round") == later.details["round"]
    is_creation = earlier.kind == StepKind.CODE or earlier.details.get("new")
    if not set(map(int, earlier.names)).isdisjoint(
        _mentioned(later) if is_creation else map(int, later.names)
    ):
        return True
    if not earlier.source or later.source != earlier.source:
        return False
    same_point = all(later.details.get(name) == earlier.details.get(name) for name in ("part", "second"))
    return same_point or StepKind.SPLIT in (later.kind, earlier.kind)


def undo_step(coder: Coder, key: str) -> str:
    """Undo one of the coder's own steps, unless later work rests on it. Return its point's id, if any."""
    with _step(coder) as step:
        coding = step.space.coding
        if (number := coding.keys.get(key)) is None or number in coding.undone:
            raise Refused("That step was not saved, or has already been undone.")
        earlier = coding.steps[number - 1]
        if earlier.coder != coder.coordinator.id or earlier.kind not in UNDOABLE:
            raise Refused("You can undo only your own codes, splits and changes to themes.")
        if any(
            _builds_on(each, earlier) for each in coding.steps[number:] if each.number not in coding.undone
        ):
            raise Refused("Later work rests on that step, so it cannot be undone. Change it by hand.")
        step.add(StepKind.UNDO, step=number)
        if earlier.kind in (StepKind.NAME, StepKind.MERGE):
            step.record(Action.THEMES_RESTORED)
    own = (point for point in step.space.points if point.key == (earlier.source, earlier.details.get("part")))
    return next(map(step.space.id_of, own), "")


def start_blind_coding(coder: Coder, round: int) -> None:
    """Make this coordinator the round's second coder."""
    with _step(coder) as step:
        step.require_round(round)
        coding, me = step.space.coding, coder.coordinator.id
        if round in coding.second_coders:
            raise Refused("This round already has a second coder.")
        if coding.has_coded(me, round):
            raise Refused("You have coded some of these points, so the second coder must be someone else.")
        step.add(StepKind.START_BLIND, round=round)
        step.record(Action.SECOND_CODING_STARTED, **_place(round))


def end_blind_coding(coder: Coder, round: int) -> None:
    """End the second coder's work, so that the two codings are compared. It cannot be resumed."""
    with _step(coder) as step:
        if round not in step.space.coding.blind:
            raise Refused("No one is coding this round blind.")
        step.add(StepKind.END_BLIND, round=round)
        step.record(Action.SECOND_CODING_FINISHED, **_place(round))


def release_digest(coder: Coder, round: int, *, steps: int | None = None) -> None:
    """Show a round's themes to the panel, as they stood after `steps` steps, or else as they stand."""
    with _step(coder) as step:
        coding = step.space.coding
        if round == IDEAS:
            raise Refused("Matched ideas have no digest.")
        step.require_round(round)
        step.require_sight(round)
        steps = len(coding.steps) if steps is None else min(steps, len(coding.steps))
        if not step.space.as_of(steps).counts(round):
            raise Refused(f"No comment of round {round} has a theme yet.")
        step.add(StepKind.RELEASE, round=round, steps=steps)
        step.record(Action.DIGEST_RELEASED, round=round)
        step.db.get_one(Study, coder.study.id).edition += 1


def withdraw_digest(coder: Coder, round: int) -> None:
    """Show the panel a round's comments again, in place of their themes."""
    with _step(coder) as step:
        if round not in step.space.coding.released:
            raise Refused(f"The digest of round {round} is not released.")
        step.add(StepKind.WITHDRAW, round=round)
        step.record(Action.DIGEST_WITHDRAWN, round=round)
        step.db.get_one(Study, coder.study.id).edition += 1


def match_groups(coder: Coder, meetings: Collection[int]) -> None:
    """Choose the nominal groups whose ideas are matched here. This study's editors can then read those."""
    if len(meetings) > MOST_GROUPS:
        raise Refused(f"Choose up to {MOST_GROUPS} groups.")
    with coder.site.db.read() as db:
        allowed = {meeting.id: study.id for meeting, study in matchable_groups(db, coder.coordinator.id)}
    with _step(coder, also=[allowed[id] for id in meetings if id in allowed]) as step:
        if not (added := set(meetings) - set(step.space.coding.meetings)) <= allowed.keys():
            raise Refused("You can add only a nominal group that you may edit, once it has voted and ended.")
        if len(set(meetings)) < 2:
            raise Refused("Tick two or more groups.")
        step.add(StepKind.MEETINGS, meetings=sorted(set(meetings)))
        step.record(Action.GROUPS_MATCHED, groups=len(set(meetings)))
        for study in sorted({allowed[id] for id in added} - {coder.study.id}):
            by = actor(coder.coordinator)
            audit.record(step.db, study, Action.IDEAS_POOLED, now=coder.now, by=by, study=coder.study.slug)
