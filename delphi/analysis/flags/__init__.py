"""Flags: findings that a reader should weigh before trusting a result. Each has its own module."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from delphi.analysis.base.family import Case
from delphi.analysis.base.judgments import History
from delphi.analysis.base.results import Check, Flag, ItemResult
from delphi.analysis.flags import checks, dominant_voice, factions, out_of_order, rankings
from delphi.analysis.flags.stances import Stances, stances_of
from delphi.protocol.rules.rule import FEWEST_ANSWERS
from delphi.stats.ratings.rank_tests import benjamini_hochberg

FALSE_DISCOVERY_RATE = 0.05

_SEVERITY = (
    *("small-group", "attrition", "cycle", "two-camps", "overconfident", "narrowing", "group-dissent"),
    *("dominant-voice", "conformity", "factions", "out-of-order", "churn", "rule-dependent", "fragile"),
)


@dataclass
class _Findings:
    """What the checks on one question found, and which of them could not run."""

    flags: list[Flag] = field(default_factory=list)
    run: list[str] = field(default_factory=list)
    not_run: dict[str, str] = field(default_factory=dict)

    def as_fields(self) -> dict[str, Any]:
        flags = tuple(sorted(self.flags, key=severity))
        return {"flags": flags, "checks_run": tuple(self.run), "checks_not_run": self.not_run}


def severity(flag: Flag) -> tuple[bool, int, float]:
    """Return a sort key that puts the worst flag first."""
    return flag.strength != "clear", (*_SEVERITY, flag.code).index(flag.code), -flag.degree


def _check_item(stances: Stances) -> _Findings:
    found = _Findings()
    for check in checks.ITEM_CHECKS.get(stances.case.result.kind, ()):
        if not check.applies(stances):
            continue
        if cause := check.obstacle(stances):
            found.not_run[check.code] = cause
            continue
        found.run.append(check.code)
        if flag := check.detect(stances):
            found.flags.append(flag)
    return found


def _revised_earlier(retired: Iterable[History[Any]]) -> Iterator[Stances]:
    """Yield the stances on items that are no longer asked, where they can show who was followed."""
    for history in retired:
        question, now = history.question, history.now
        if question.family in checks.ON_A_SCALE and (history.previous or now.agreed is not None):
            place = {"item": question.item_id, "criterion": question.criterion, "round": now.round}
            yield Stances(Case(history, ItemResult(**place, kind=question.family, n=int(now.able.sum()))))


def _check_round(
    stances: Sequence[Stances], retired: Iterable[History[Any]]
) -> Iterator[tuple[str, str | None, Flag | None]]:
    """Yield each check on the round as a whole, with why it could not run or else any flag."""
    cases = [each.case for each in stances]
    if lists := [case for case in cases if case.result.kind == "ranking"]:
        counted = [case for case in lists if case.result.n >= FEWEST_ANSWERS]
        yield "cycle", None if counted else checks.FEW_ANSWERS, rankings.cycle(counted)
    asked = [each for each in stances if each.case.result.kind in checks.ON_A_SCALE]
    so_far = [*asked, *_revised_earlier(retired)]
    for code, placed, obstacle, detect in (
        ("dominant-voice", so_far, checks.leader_obstacle, dominant_voice.across_items),
        ("factions", asked, checks.factions_obstacle, factions.detect),
    ):
        if placed:
            enough = (each for each in placed if each.case.result.n >= FEWEST_ANSWERS)
            placed = sorted(enough, key=lambda each: each.case.result.question_id)
            cause = obstacle(placed) if placed else checks.FEW_ANSWERS
            yield code, cause, None if cause else detect(placed)
    if cases and cases[0].history.plan.orders:
        yield "out-of-order", None, out_of_order.detect(cases)


def assess(
    cases: Sequence[Case[Any, Any]], retired: Iterable[History[Any]]
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Check one round. Return the fields on flags and checks for each item's result, and for the round's.

    `retired` has the items that were last answered in an earlier round.
    """
    stances = stances_of(cases)
    items, on_round = [_check_item(each) for each in stances], list(_check_round(stances, retired))
    run = Counter(code for each in items for code in each.run)
    _control_false_discoveries([each.flags for each in items], tests=run)
    not_run: dict[str, Counter[str]] = {code: Counter() for code in run}
    for each in items:
        for code, cause in each.not_run.items():
            not_run.setdefault(code, Counter())[cause] += 1
    made = [
        Check(code=code, on="item", run=run[code], not_run=dict(sorted(causes.items())))
        for code, causes in not_run.items()
    ]
    made += [
        Check(code=code, on="round", run=int(not cause), not_run={cause: 1} if cause else {})
        for code, cause, _ in on_round
    ]
    made.sort(key=lambda check: _SEVERITY.index(check.code))
    flags = tuple(flag for _, _, flag in on_round if flag)
    return [each.as_fields() for each in items], {"flags": flags, "checks": tuple(made)}


def _control_false_discoveries(by_item: list[list[Flag]], *, tests: Counter[str]) -> None:
    """Mark as only possible the tested flags that may be false discoveries among the round's items."""
    tested = [(flags, k) for flags in by_item for k, flag in enumerate(flags) if "p" in flag.evidence]
    for code in {flags[k].code for flags, k in tested}:
        own = [(flags, k) for flags, k in tested if flags[k].code == code]
        p_values = np.array([flags[k].evidence["p"] for flags, k in own])
        for (flags, k), clear in zip(
            own, benjamini_hochberg(p_values, tests=tests[code], rate=FALSE_DISCOVERY_RATE), strict=True
        ):
            if not clear:
                flags[k] = flags[k].model_copy(update={"strength": "possible"})
