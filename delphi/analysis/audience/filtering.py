"""What each audience may see. Pages for the panel are rendered from results that have passed through here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from delphi.analysis.audience.headlines import with_headlines, with_rounded_range
from delphi.analysis.base.disclosure import (
    comparisons,
    fewest_shown,
    group_order,
    group_order_in,
    most_kept,
    shareable_groups,
    shares_groups,
)
from delphi.analysis.base.judgments import History, Judgments
from delphi.analysis.base.results import (
    Comparisons,
    CriterionIndices,
    Flag,
    ItemOutcome,
    ItemResult,
    RoundResult,
    any_too_small,
    blanks_for_panel,
)
from delphi.analysis.families.quantities.summary import QuantityResult
from delphi.analysis.flags import overconfident, severity
from delphi.analysis.rounds.stability import is_comparable, kept_at_least, pooled_stability
from delphi.analysis.rounds.summary import Analysis
from delphi.formatting import count
from delphi.protocol.rules.rule import FEWEST_ANSWERS, Rule

Audience = Literal["coordinator", "panel"]


@dataclass(frozen=True)
class _View:
    """What the panel is shown of the item or round that a flag belongs to."""

    groups: set[str]
    hides_groups: bool
    may: Comparisons = field(default_factory=Comparisons)
    verdict_by_group: bool = False


def _as_it_is(flag: Flag, view: _View) -> Flag:
    return flag


def _on_leavers(flag: Flag, view: _View) -> Flag | None:
    return flag if view.may.leavers else None


def _on_moves(flag: Flag, view: _View) -> Flag | None:
    # A `dominant-voice` flag without a p-value concerns an agreed judgment, so it reveals no one's moves.
    return flag if view.may.stayers or "p" not in flag.evidence else None


def _on_replication(flag: Flag, view: _View) -> Flag | None:
    """Hide a flag that rests on how firm a verdict is, if a hidden group's answers can decide that."""
    return None if view.verdict_by_group and view.hides_groups else flag


def _on_first_answers(flag: Flag, view: _View) -> Flag | None:
    return flag if view.may.first or "first_pool_mass" not in flag.evidence else None


def _small_group(flag: Flag, view: _View) -> Flag:
    """Reword the flag so that it does not name the small group."""
    message = "The rule is applied group by group. This verdict leaves out a group with under three answers."
    return flag.model_copy(update={"message": message, "groups": (), "degree": 0})


def _factions(flag: Flag, view: _View) -> Flag | None:
    """Drop the sentence on whether factions follow the groups, if it could place a hidden group."""
    people, items = int(flag.evidence["minority"]), int(flag.evidence["items"])
    if any_too_small(people):
        return None
    message = f"The same {people:,} people side together against the others on {count(items, 'item')}."
    return flag.model_copy(update={"message": message}) if view.hides_groups else flag


_Rules = Mapping[str, Callable[[Flag, _View], Flag | None]]
# A flag whose code is not listed is for the team alone. So is one whose figures are withheld, since
# the mere fact that it was raised would narrow them down.
_ITEM_FLAGS: _Rules = {
    **dict.fromkeys(("two-camps", "group-dissent"), _as_it_is),
    **dict.fromkeys(("conformity", "churn", "dominant-voice", "narrowing"), _on_moves),
    "attrition": _on_leavers,
    **dict.fromkeys(("fragile", "rule-dependent"), _on_replication),
    "overconfident": _on_first_answers,
    "small-group": _small_group,
}
_ROUND_FLAGS: _Rules = {"cycle": _as_it_is, "dominant-voice": _as_it_is, "factions": _factions}


def _safe_flags(flags: tuple[Flag, ...], rules: _Rules, view: _View) -> Iterator[Flag]:
    for flag in flags:
        shown = rules[flag.code](flag, view) if flag.code in rules else None
        if shown and view.groups.issuperset(shown.groups) and not any_too_small(shown.people):
            yield shown.model_copy(update={"experts": ()})


def _to_tenths(chance: float | None) -> float | None:
    return chance and round(chance, 1)


def _replication(result: ItemResult, view: _View) -> float | None:
    """Return a verdict's replication, as far as it tells nothing beyond the published figures.

    That of ratings follows from the counts shown. Under a rule by group it also rests on each group's counts,
    and that of other kinds on single answers, so the first can be withheld and the second is rounded.
    """
    if view.verdict_by_group and view.hides_groups:
        return None
    return result.replication if result.kind == "rating" else _to_tenths(result.replication)


def _item_for_panel(
    result: ItemResult,
    history: History[Any] | None,
    may: Comparisons,
    most: int | None,
    rule: Rule,
    order: Sequence[str],
    fewest: int,
) -> ItemResult:
    """Remove from an item's result whatever the panel may not see. `most` comes from `most_kept`."""
    if result.n < fewest:
        off_scale = result.off_scale if result.off_scale and result.off_scale.count >= fewest else None
        place = {"item": result.item, "criterion": result.criterion, "round": result.round}
        return ItemResult.model_validate(
            {
                **place,
                "kind": "withheld",
                "n": result.n,
                "not_asked": result.not_asked,
                "off_scale": off_scale,
            }
        )
    if result.off_scale:  # The groups' sizes would tell who answered off the scale.
        order = ()
    shown = shareable_groups({group.group: group.n for group in result.groups}, result.n, order)
    by_group = bool(rule.by_group and result.conclusion)
    view, change = _View(shown, len(shown) < len(result.groups), may, by_group), result.change
    kept = kept_at_least(change.unchanged, change.paired, most=most) if change and most is not None else None
    flags: list[Flag | None] = [*_safe_flags(result.flags, _ITEM_FLAGS, view)]
    if isinstance(result, QuantityResult) and result.consensus and result.first_pool and not may.first:
        flags.append(overconfident.from_published(result.consensus, history))
    result = result.for_panel(every_group=not view.hides_groups, may=may)
    return result.model_copy(
        update={
            "groups": tuple(group for group in result.groups if group.group in shown),
            "flags": tuple(sorted(filter(None, flags), key=severity)),
            "replication": _replication(result, view),
            "set_aside": {},
            "kept_at_least": kept,
            "change": change if may.stayers else None,
            **blanks_for_panel(type(result)),
        }
    )


def _indices_for_panel(indices: CriterionIndices) -> CriterionIndices:
    """Withhold a W that describes a few of the raters. The other indices follow from published figures."""
    w = indices.concordance
    is_of_a_few = w is not None and w.left_out > 0 and any_too_small(w.raters)
    return indices.model_copy(update={"concordance": None}) if is_of_a_few else indices


def _round_for_panel(round: RoundResult, order: Sequence[str], groups: bool) -> RoundResult:
    shareable = shareable_groups(round.groups, round.experts, order)
    sizes = {name: size for name, size in round.groups.items() if name in shareable}
    shown = shareable if groups else set()
    flags = _safe_flags(round.flags, _ROUND_FLAGS, _View(shown, len(shown) < len(round.groups)))
    own = {"groups": sizes, "flags": tuple(flags), "indices": tuple(map(_indices_for_panel, round.indices))}
    return round.model_copy(update=own | blanks_for_panel(type(round)))


def _outcomes_for_panel(round: RoundResult, items: Sequence[ItemResult]) -> tuple[ItemOutcome, ...]:
    """Leave out each outcome across criteria that may rest on withheld answers.

    `items` has the panel's results up to this round. The rule takes a criterion's last answers.
    """
    latest = {result.question_id: result for result in items}.values()
    hidden = {result.item for result in latest if result.kind == "withheld" and result.n >= FEWEST_ANSWERS}
    shown = [each for each in round.item_outcomes if each.item not in hidden]
    # The replication rests on how people's answers go together, and under a rule by group on each group's.
    by_group = any(rule.by_group for rule in round.rulebook.rules)
    partial = {
        result.item
        for result in latest
        if result.kind == "withheld" or (by_group and sum(group.n for group in result.groups) < result.n)
    }
    return tuple(
        each.model_copy(
            update={"replication": None if each.item in partial else _to_tenths(each.replication)}
        )
        for each in shown
    )


def _allowed(analysis: Analysis, judgments: Judgments | None) -> dict[tuple[str, int], Comparisons]:
    """Return the comparisons that the panel may see, by item and round."""
    allowed: dict[tuple[str, int], Comparisons] = {}
    for result in reversed(analysis.items):
        if judgments and result.change and (result.question_id, result.round) not in allowed:
            found = comparisons(judgments.history(result.question_id, result.round))
            allowed |= {(result.question_id, round): may for round, may in found.items()}
    return allowed


def seen_by(
    audience: Audience, analysis: Analysis, judgments: Judgments | None = None, *, groups: bool = True
) -> Analysis:
    """Return the analysis as this audience may see it.

    Without `judgments`, the panel sees nothing that compares rounds. With `groups` false, it sees no
    group's figures.
    """
    analysis = with_headlines(analysis, judgments) if judgments else analysis
    if audience == "coordinator":
        return analysis
    groups = groups and (judgments is None or shares_groups(judgments.plan))
    allowed, items, rounds = _allowed(analysis, judgments), list[ItemResult](), []
    for round in analysis.rounds:
        compared, most = [], dict[str, int]()
        if judgments:
            order = judgments.once(group_order_in, round.round)
        else:
            order = group_order((r.groups, r.experts) for r in analysis.rounds if r.round <= round.round)
        item_order = order if groups else []
        for result in (each for each in analysis.items if each.round == round.round):
            may = allowed.get((result.question_id, round.round))
            history = judgments.history(result.question_id, round.round) if judgments and may else None
            fewest = fewest_shown(judgments.plan, result.question_id) if judgments else FEWEST_ANSWERS
            if history and may and not may.stayers and result.n >= fewest and is_comparable(result):
                most[result.question_id] = most_kept(history)
            if (may and may.stayers) or result.question_id in most:
                compared.append(result)
            items.append(
                _item_for_panel(
                    with_rounded_range(result, judgments),
                    history,
                    may or Comparisons(),
                    most.get(result.question_id),
                    round.rulebook.criteria.get(result.criterion or "") or round.rulebook.rule,
                    item_order,
                    fewest,
                )
            )
        own = {
            "stability": pooled_stability(compared, most),
            "item_outcomes": _outcomes_for_panel(round, items),
        }
        rounds.append(_round_for_panel(round, order, groups).model_copy(update=own))
    return Analysis(items=tuple(items), rounds=tuple(rounds), rule=analysis.rule, version=analysis.version)
