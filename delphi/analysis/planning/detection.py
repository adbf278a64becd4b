"""How often a panel's flags would find a problem, by running the real checks on simulated answers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from delphi.analysis.base.options import Options
from delphi.analysis.base.results import Result
from delphi.analysis.families.polls import PollCase
from delphi.analysis.families.registry import FAMILIES
from delphi.analysis.flags import checks, dominant_voice
from delphi.analysis.flags.stances import Stances, stances_of
from delphi.analysis.planning.design import PanelDesign
from delphi.analysis.planning.verdicts import Simulation, hump
from delphi.analysis.rounds.table import tabulate
from delphi.stats import Bools, Floats

_MOST_TRIALS, _FEWEST_TRIALS, _MOST_ANSWERS = 100, 20, 12_000
_MOST_PEOPLE, _SMALLEST_CAP = 400, 20
_LOG_SD = 0.7
"""How far experts' estimates differ, in logarithms."""
_ITEMS_WITH_A_LEADER = {"rating": 10, "estimate": 4, "event": 4, "quantity": 4}
"""The items of one simulated study. Many people give the same rating, so a leader takes more to tell."""


class Detection(Result):
    """The chance that a flag is raised on a problem of a stated size."""

    code: str
    problem: str
    chance: float
    trials: int
    """The number of simulated cases. It is 0 where the design rules the check out."""
    obstacle: str | None = None
    """Why the check could never run, if that is so."""


@dataclass(frozen=True)
class _Answers:
    """Simulated answers with the axes (items, people), and NaN where someone gave none."""

    last: Floats
    first: Floats | None = None


class _Panels:
    """Simulates problems. Ratings are drawn as they are given, and other answers as logarithms."""

    def __init__(self, design: PanelDesign, items: int = 1) -> None:
        """Set up the trials, each a fresh panel that answers this many items."""
        self.design, self.scale, self.rng = design, design.counted_scale, np.random.default_rng(0)
        sizes = np.minimum(design.sizes, max(_MOST_PEOPLE // len(design.groups), _SMALLEST_CAP))
        self.groups = np.array(list(design.groups), dtype=object).repeat(sizes)
        trials = max(min(_MOST_ANSWERS // len(self.groups), _MOST_TRIALS) // items, _FEWEST_TRIALS)
        self.shape = trials * items, len(self.groups)
        self.is_rated = design.kind in ("rating", "yes-no")
        self.favoured = design.rule.in_favour(self.scale) if self.is_rated else range(0)
        self._loyalty = self.rng.random((trials, len(self.groups))).repeat(items, axis=0)

    def share(self, share: float) -> Bools:
        return self.rng.random(self.shape) < share

    def opinions(self, in_favour: float = 0.5) -> Floats:
        if not self.is_rated:
            return self.rng.normal(0, _LOG_SD, self.shape)
        p = hump(self.scale, self.favoured, in_favour)
        return self.rng.choice(np.array(self.scale.points, dtype=float), self.shape, p=p)

    def answered(self, answers: Floats, round: int | None = None) -> Floats:
        """Blank the answers of those who are gone by this round; by default, the last."""
        return np.where(self._loyalty < self.design.answering(round), answers, np.nan)

    def _as_given(self, answers: Floats) -> Floats:
        return np.rint(answers).clip(self.scale.min, self.scale.max) if self.is_rated else answers

    def camps(self, minority: float) -> _Answers:
        side = np.where(self.share(minority), -1, 1)
        if not self.is_rated:
            return _Answers(self.answered(self.opinions() + side * np.log(10)))
        places = 0.5 + 0.375 * side + self.rng.normal(0, 0.1, self.shape)
        return _Answers(self.answered(self._as_given(self.scale.min + places * np.ptp(self.scale.points))))

    def dissent(self, group: str) -> _Answers:
        members = self.groups == group
        if self.is_rated:
            return _Answers(self.answered(np.where(members, self.opinions(0.35), self.opinions(0.85))))
        return _Answers(self.answered(self.opinions() + (members - 0.5) * np.log(10)))

    def _moved(self, first: Floats, target: Floats) -> _Answers:
        """Let 65% go from a fifth to nine tenths of the way to the target."""
        way = self.share(0.65) * self.rng.uniform(0.2, 0.9, self.shape)
        last = self._as_given(first + way * (target - first))
        return _Answers(self.answered(last), self.answered(first, 1))

    def herding(self) -> _Answers:
        return self._moved(first := self.opinions(), np.median(first, axis=1, keepdims=True))

    def following(self) -> _Answers:
        """Let each panel follow the member who stays longest."""
        first = self.opinions()
        return self._moved(first, np.take_along_axis(first, self._loyalty.argmin(axis=1)[:, None], 1))

    def swapping(self) -> _Answers:
        return _Answers(
            self.answered(self.opinions()), self.answered(self.opinions(), self.design.rounds - 1)
        )

    def doubters_leaving(self) -> _Answers:
        """Take the drop-outs from those least in favour, on items that fall five points short."""
        short = max((Simulation(self.design).threshold or 70) - 5, 1)
        first = self.answered(self.opinions(short / 100), 1)
        doubt = np.abs(first - np.mean(self.favoured)) + self.rng.random(self.shape)
        staying = np.rint((~np.isnan(first)).sum(axis=1) * self.design.answering() / self.design.answering(1))
        return _Answers(np.where(doubt.argsort(1).argsort(1) < staying[:, None], first, np.nan), first)

    def _columns(self, answers: Floats) -> dict[str, Any]:
        match self.design.kind:
            case "rating":
                return {"rating": answers}
            case "yes-no":
                return {"kind": "yes-no", "answer": np.where(answers > 0, "Yes", "No")}
            case "estimate":
                return {"value": np.exp(answers)}
            case "event":
                return {"kind": "event", "value": expit(answers)}
        lower, best, upper = np.exp(answers + 1.645 * _LOG_SD * np.array([[-1], [0], [1]]))
        return {"lower": lower, "best": best, "upper": upper, "scale": "log"}

    def analysed(self, answers: _Answers) -> list[Stances | None]:
        """Return each item as the checks see it, or None if no one was left to answer it."""
        rounds = np.array([each for each in (answers.first, answers.last) if each is not None])
        round, item, person = given = np.nonzero(~np.isnan(rounds))
        if not len(round):
            return [None] * self.shape[0]
        place = {"round": round + 1, "item": item, "expert": person, "group": self.groups[person]}
        options = Options(self.design.scale, self.design.rule if self.is_rated else Options().rule)
        histories = tabulate(pd.DataFrame(place | self._columns(rounds[given])), options).histories(
            len(rounds)
        )
        cases = [FAMILIES[history.question.family].summarise(history) for history in histories]
        found = {int(each.case.result.item): each for each in stances_of(cases)}
        return [found.get(item) for item in range(self.shape[0])]


def _problems(design: PanelDesign) -> Iterator[tuple[str, str, Callable[[_Panels], _Answers]]]:
    """Yield each flag that rests on a test, a problem that it should find, and how to simulate that."""
    kind, is_rated = design.kind, design.kind in ("rating", "yes-no")
    noun = "odds" if kind == "event" else "estimates"
    if kind == "rating":
        for minority, words in ((0.3, "Three in ten"), (0.125, "One in eight")):
            problem = f"{words} rate it near the bottom, and the rest near the top"
            yield "two-camps", problem, partial(_Panels.camps, minority=minority)
    elif kind != "yes-no":
        problem = f"Three in ten give {noun} 100 times lower than the rest"
        yield "two-camps", problem, partial(_Panels.camps, minority=0.3)
    if kind != "quantity":
        named = [name for name, size in design.groups.items() if name and size]
        group = min(named, key=design.groups.__getitem__, default="")
        who = f"The group “{group}”" if group else "One group"
        differs = "is 35% in favour, and the others 85%" if is_rated else f"gives {noun} 10 times higher"
        yield "group-dissent", f"{who} {differs}", partial(_Panels.dissent, group=group)
    if design.has_verdict and design.dropout:
        problem = "The least convinced drop out, and that changes the verdict"
        yield "attrition", problem, _Panels.doubters_leaving
    if is_rated:
        yield "churn", "The totals hold steady, but everyone answers afresh", _Panels.swapping
    if kind in ("estimate", "event"):
        yield "narrowing", "Two in three move about halfway to the first median", _Panels.herding
    if kind in _ITEMS_WITH_A_LEADER:
        problem = f"Two in three move about halfway to one expert, on {_ITEMS_WITH_A_LEADER[kind]} items"
        yield "dominant-voice", problem, _Panels.following


_Trial = tuple[str | None, bool]
"""Why a check could not run, and whether it raised its flag."""


def _on_item(code: str, stances: Stances | None) -> _Trial:
    if stances is None:
        return checks.FEW_ANSWERS, False
    check = next(each for each in checks.ITEM_CHECKS[stances.case.result.kind] if each.code == code)
    return (cause := check.obstacle(stances)), not cause and check.detect(stances) is not None


def _on_panel(items: list[Stances | None]) -> _Trial:
    answered = [each for each in items if each]
    cause = checks.leader_obstacle(answered) if answered else checks.FEW_ANSWERS
    return cause, not cause and dominant_voice.across_items(answered) is not None


def _changes_verdict(stances: Stances | None) -> bool:
    polls = stances.case.polls if stances and isinstance(stances.case, PollCase) else ()
    return any(poll.judge(poll.by_group + poll.leavers).sign != poll.sign for poll in polls)


def _trials(design: PanelDesign, code: str, simulate: Callable[[_Panels], _Answers]) -> list[_Trial]:
    size = _ITEMS_WITH_A_LEADER[design.kind] if code == "dominant-voice" else 1
    panels = _Panels(design, size)
    items = panels.analysed(simulate(panels))
    if code == "dominant-voice":
        return [_on_panel(items[k : k + size]) for k in range(0, len(items), size)]
    return [_on_item(code, each) for each in items if code != "attrition" or _changes_verdict(each)]


def detections(design: PanelDesign) -> Iterator[Detection]:
    for code, problem, simulate in _problems(design):
        if design.rounds == 1 and code not in ("two-camps", "group-dissent"):
            yield Detection(code=code, problem=problem, chance=0, trials=0, obstacle=checks.FIRST_ROUND)
        elif trials := _trials(design, code, simulate):
            causes, raised = zip(*trials, strict=True)
            obstacle = max(causes, key=causes.count) if all(causes) else None
            chance = sum(raised) / len(trials)
            yield Detection(code=code, problem=problem, chance=chance, trials=len(trials), obstacle=obstacle)
