"""Which checks are made on each kind of question, and what each needs before it can find anything.

Whether a check can run depends on who answered, never on what they answered, so the panel may be told.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from delphi.analysis.base.judgments import paired
from delphi.analysis.base.results import Flag
from delphi.analysis.flags import (
    attrition,
    churn,
    conformity,
    dominant_voice,
    factions,
    fragile,
    group_dissent,
    narrowing,
    overconfident,
    rankings,
    rule_dependent,
    small_group,
    two_camps,
)
from delphi.analysis.flags.significance import SIGNIFICANCE_LEVEL
from delphi.analysis.flags.stances import Stances
from delphi.i18n import N_
from delphi.protocol.rules.outcomes import TOO_FEW
from delphi.protocol.rules.rule import FEWEST_ANSWERS

FEW_ANSWERS = N_("too few people answered")
FEW_IN_BOTH = N_("too few people answered in both rounds")
FEW_ITEMS = N_("there are too few items")
FIRST_ROUND = N_("there are no earlier answers to compare with")
NO_GROUPS = N_("there are no groups large enough to compare")
NO_REASONS = N_("no reasons were collected")
NO_VERDICT = N_("no rule gives a verdict")
NO_COMMON_RULES = N_("the common rules do not fit this rule’s band")
_FEWEST_BALLOTS = 6

Need = Callable[[Stances], str | None]
"""Says why a check cannot run on a question, or gives None if it can."""


@dataclass(frozen=True)
class ItemCheck:
    code: str
    detect: Callable[[Stances], Flag | None]
    needs: tuple[Need, ...]
    applies: Callable[[Stances], bool] = lambda stances: True
    """False where the study's design leaves nothing of this kind to look for."""

    def obstacle(self, stances: Stances) -> str | None:
        for need in self.needs:
            if cause := need(stances):
                return cause
        return None


def _on_case(detect: Callable[[Any], Flag | None]) -> Callable[[Stances], Flag | None]:
    return lambda stances: detect(stances.case)


def _answers(fewest: int = FEWEST_ANSWERS) -> Need:
    return lambda stances: FEW_ANSWERS if stances.case.result.n < fewest else None


def _earlier_round(stances: Stances) -> str | None:
    return None if stances.case.history.previous else FIRST_ROUND


def _in_both(fewest: int, *, since_first: bool = False) -> Need:
    def need(stances: Stances) -> str | None:
        history = stances.case.history
        if history.previous is None:
            return FIRST_ROUND
        both = paired(history.first if since_first else history.previous, history.now)[0]
        return FEW_IN_BOTH if len(both) < fewest else None

    return need


def _reasons(stances: Stances) -> str | None:
    return None if stances.reasons_asked else NO_REASONS


def _verdict(stances: Stances) -> str | None:
    outcome = stances.case.result.conclusion
    return NO_VERDICT if outcome is None else FEW_ANSWERS if outcome == TOO_FEW else None


def _common_rules(stances: Stances) -> str | None:
    return None if stances.case.result.methods else NO_COMMON_RULES


def _groups(level: float) -> Need:
    def need(stances: Stances) -> str | None:
        result = stances.case.result
        is_enough = group_dissent.can_pass((group.n for group in result.groups), result.n, level)
        return None if is_enough else NO_GROUPS

    return need


def _something_to_follow(stances: Stances) -> str | None:
    if stances.case.history.now.agreed is not None:
        return _answers()(stances)
    return _in_both(dominant_voice.FEWEST_PEOPLE)(stances)


def _is_by_group(stances: Stances) -> bool:
    return stances.case.history.rule.by_group


def _has_rule(stances: Stances) -> bool:
    return stances.case.history.rule.decides


_ON_POLLS = (
    ItemCheck("small-group", _on_case(small_group.detect), (_answers(),), _is_by_group),
    ItemCheck("attrition", _on_case(attrition.in_polls), (_earlier_round, _answers(), _verdict)),
    ItemCheck("group-dissent", _on_case(group_dissent.in_polls), (_groups(SIGNIFICANCE_LEVEL),)),
    ItemCheck("churn", _on_case(churn.detect), (_in_both(churn.FEWEST_PEOPLE),)),
    ItemCheck("fragile", fragile.in_verdicts, (_verdict,)),
)
_ON_REVISIONS = (
    ItemCheck("dominant-voice", dominant_voice.on_item, (_something_to_follow,)),
    ItemCheck("conformity", conformity.detect, (_in_both(conformity.FEWEST_PEOPLE), _reasons)),
)
_ON_ESTIMATES = (
    ItemCheck("two-camps", two_camps.in_estimates, (_answers(two_camps.FEWEST_ESTIMATES),)),
    ItemCheck("narrowing", narrowing.detect, (_in_both(narrowing.FEWEST_PEOPLE, since_first=True),)),
    ItemCheck("group-dissent", group_dissent.in_estimates, (_groups(group_dissent.LEVEL_IN_ESTIMATES),)),
    *_ON_REVISIONS,
    ItemCheck("fragile", fragile.in_verdicts, (_verdict,), _has_rule),
)
ITEM_CHECKS: dict[str, tuple[ItemCheck, ...]] = {
    "rating": (
        *_ON_POLLS,
        ItemCheck("two-camps", _on_case(two_camps.in_ratings), (_answers(two_camps.FEWEST_RATINGS),)),
        *_ON_REVISIONS,
        ItemCheck("rule-dependent", _on_case(rule_dependent.in_ratings), (_verdict, _common_rules)),
    ),
    "choice": _ON_POLLS,
    "ranking": (
        ItemCheck("two-camps", _on_case(rankings.camps), (_answers(_FEWEST_BALLOTS),)),
        ItemCheck("rule-dependent", _on_case(rankings.other_winners), (_answers(),)),
        ItemCheck("fragile", _on_case(rankings.narrow_lead), (_answers(),)),
    ),
    "estimate": _ON_ESTIMATES,
    "event": _ON_ESTIMATES,
    "quantity": (
        ItemCheck("attrition", attrition.in_beliefs, (_earlier_round, _answers())),
        ItemCheck("two-camps", two_camps.in_beliefs, (_answers(two_camps.FEWEST_BELIEFS),)),
        ItemCheck("overconfident", _on_case(overconfident.detect), (_answers(1),)),
        *_ON_REVISIONS,
        ItemCheck("rule-dependent", _on_case(rule_dependent.in_pools), (_answers(1),)),
        ItemCheck("fragile", fragile.in_beliefs, (_answers(FEWEST_ANSWERS + 1),)),
    ),
}
"""The checks on one question, by its family."""
ON_A_SCALE = ("rating", "estimate", "event", "quantity")
"""The families whose answers can be compared across items."""


def _items(stances: Sequence[Stances]) -> int:
    return len({each.item for each in stances})


def leader_obstacle(stances: Sequence[Stances]) -> str | None:
    """Say why the round cannot be searched for one expert whom the others follow."""
    histories = [each.case.history for each in stances]
    usable = [
        each
        for each, own in zip(stances, histories, strict=True)
        if own.previous or own.now.agreed is not None
    ]
    if not usable:
        return FIRST_ROUND
    if (items := _items(usable)) < dominant_voice.FEWEST_ITEMS:
        return FEW_ITEMS
    people = max(each.case.result.n for each in usable)
    # Even the best score on every item must be unlikely.
    is_enough = people >= FEWEST_ANSWERS and (items - 1) * np.log(people) >= -np.log(
        dominant_voice.LEVEL_ACROSS_ITEMS
    )
    return None if is_enough else FEW_ANSWERS


def factions_obstacle(stances: Sequence[Stances]) -> str | None:
    if _items(stances) < factions.FEWEST_ITEMS:
        return FEW_ITEMS
    return FEW_ANSWERS if max(each.case.result.n for each in stances) < factions.FEWEST_EXPERTS else None
