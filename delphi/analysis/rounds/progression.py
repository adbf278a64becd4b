"""What the next round asks, and whether there is one."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from delphi.analysis.base.results import ItemResult
from delphi.analysis.families.ranking_results import RankingResult
from delphi.analysis.rounds.summary import Analysis
from delphi.formatting import plain
from delphi.protocol.plan import Plan
from delphi.protocol.rules.outcomes import TOO_FEW, Outcome
from delphi.protocol.rules.rule import FEWEST_ANSWERS


@dataclass(frozen=True)
class Progression:
    items: tuple[str, ...]
    """The ids to ask next, in the plan's order."""
    stop: str | None
    """Why the study ends now, if it does. The schedule's last round ends it in any case."""


def _drift(earlier: ItemResult, later: ItemResult) -> float:
    """Measure how far the panel moved, as a share. It is infinite where that cannot be told."""
    change = later.change
    if not change or change.paired < FEWEST_ANSWERS or any(flag.code == "churn" for flag in later.flags):
        return float("inf")
    drift = later.drift(earlier)
    return change.moved / change.paired if drift is None else drift


def _is_concordant(plan: Plan, results: Sequence[ItemResult]) -> bool:
    """Whether a question is a ranking whose latest Kendall's W is high enough."""
    if not (results and isinstance(last := results[-1], RankingResult)):
        return False
    rows = last.groups if plan.concordant_in == "each-group" and last.groups else [last]
    judged = [round(each.kendall_w or 0, 9) for each in rows if each.n >= FEWEST_ANSWERS]
    return bool(judged) and min(judged) >= plan.concordant_at


def _is_settled(histories: Sequence[list[ItemResult]], most: float) -> bool:
    """Whether each question was asked twice, and at most `most` percent of the verdicts then changed."""
    if any(len(results) < 2 for results in histories):
        return False
    pairs = ((results[-2].conclusion, results[-1].conclusion) for results in histories)
    changed = [
        TOO_FEW in (before, after) or before.sign != after.sign for before, after in pairs if before and after
    ]
    return bool(changed) and 100 * sum(changed) <= most * len(changed)


@dataclass(frozen=True)
class _ItemStatus:
    """Where an item stands: by its rule across criteria, or else on each criterion that has a rule."""

    is_decided: bool
    signs: frozenset[int]
    """Its verdicts as numbers. There are none until all its criteria have been judged."""

    @classmethod
    def of(
        cls, results: Mapping[str, list[ItemResult]], across: Mapping[tuple[str, int], Outcome], item: str
    ) -> Self:
        latest = [own[-1] for own in results.values() if own]
        is_complete = len(latest) == len(results)
        if outcome := across.get((item, max((result.round for result in latest), default=0))):
            is_decided, outcomes = bool(outcome.sign), [outcome]
        else:
            deciding = [result for result in latest if result.conclusion] or latest
            is_decided = is_complete and all(result.is_decided for result in deciding)
            outcomes = [result.conclusion for result in latest if result.conclusion]
        is_judged = is_decided or (is_complete and TOO_FEW not in outcomes)
        return cls(is_decided, frozenset(each.sign for each in outcomes if is_judged))

    def is_carried(self, carry: str) -> bool:
        match carry:
            case "undecided":
                return not self.is_decided
            case "not-out":
                return self.signs != {-1}
            case "in":
                return 1 in self.signs or not self.signs
        return True


def next_round(plan: Plan, analysis: Analysis, among: Container[str] | None = None) -> Progression:
    """Choose the next round's questions, from those `among` or from all.

    `analysis` holds every closed round. An item that is carried is asked again on all its criteria.
    Written answers and self-ratings decide nothing, and never keep a study going.
    """
    results: dict[str, list[ItemResult]] = {id: [] for id in plan.questions if among is None or id in among}
    for result in sorted(analysis.items, key=lambda result: result.round):
        results.get(result.question_id, []).append(result)
    asked = (plan.questions[id] for id in results)
    judged = {each.id for each in asked if not (each.is_prose or plan.indices.is_self_rating(each))}
    across = {(each.item, r.round): each.conclusion for r in analysis.rounds for each in r.item_outcomes}
    statuses = {
        id: status
        for item, own in plan.by_item(results).items()
        for status in [
            _ItemStatus.of({id: results[id] for id in judged.intersection(own) or own}, across, item)
        ]
        for id in own
    }
    items = tuple(id for id, status in statuses.items() if status.is_carried(plan.carry))
    if not judged:
        return Progression(items, None)
    if plan.stop == "concordant":  # Each list stops by itself, so a panel that agrees is not asked again.
        lists = {id for id in judged if plan.questions[id].family == "ranking"}
        agreed = {id for id in lists if _is_concordant(plan, results[id])}
        items = tuple(id for id in items if id not in agreed)
        if lists and agreed == lists:
            where = "in every group" if plan.concordant_in == "each-group" else "on every ranking"
            return Progression(items, f"Kendall’s W has reached {plain(plan.concordant_at)} {where}.")

    if (plan.stop == "all-decided" or plan.carry == "undecided") and all(
        statuses[id].is_decided for id in judged
    ):
        return Progression(items, "Every item has been decided.")
    if not (going_on := [results[id] for id in judged.intersection(items)]):
        return Progression(items, "No item is left to carry forward.")
    if plan.stop == "settled" and _is_settled(going_on, plan.settled_at):
        limit = f"{plain(plan.settled_at)}%"
        return Progression(items, f"The verdicts are settled: at most {limit} changed in this round.")
    if plan.stop == "stable" and all(
        len(own) > 1 and _drift(*own[-2:]) < plan.stable_under / 100 for own in going_on
    ):
        limit = f"{plain(plan.stable_under)}%"
        return Progression(
            items, f"The answers are stable: no item changed by {limit} or more in this round."
        )
    return Progression(items, None)
