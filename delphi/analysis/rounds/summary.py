"""The analysis of whole rounds."""

from collections.abc import Iterable
from typing import Annotated, Any, TypeGuard

import pandas as pd
from pydantic import (
    BeforeValidator,
    SerializeAsAny,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from delphi.analysis.base.family import Case, JudgedCase
from delphi.analysis.base.judgments import History, Judgments
from delphi.analysis.base.results import ItemResult, OffScale, Result, RoundResult
from delphi.analysis.families.ranking_results import RankingResult
from delphi.analysis.families.registry import FAMILIES
from delphi.analysis.flags import assess
from delphi.analysis.rounds.indices import agreement_across_items, authority, content_validity, indices
from delphi.analysis.rounds.item_outcomes import item_outcomes
from delphi.analysis.rounds.movement import change
from delphi.analysis.rounds.priorities import priorities
from delphi.analysis.rounds.stability import pooled_stability
from delphi.protocol.rules.outcomes import TOO_FEW
from delphi.protocol.rules.rule import FEWEST_ANSWERS, Rule
from delphi.protocol.rules.rulebook import Rulebook
from delphi.questions.base import question_id

VERSION = 2
"""The version of the results. Raise it after a release that changes any figure, key or wording in them."""

_LISTS = (
    *("groups", "density", "intervals", "scenarios", "refits"),
    *("notes", "set_aside", "movement", "pairwise", "checks_run", "checks_not_run"),
)
"""The fields that do not fit in a cell of a data frame."""


def _as_its_family(given: Any) -> Any:
    """Read a stored result as the result type of its family."""
    if not isinstance(given, dict) or given["kind"] == "withheld":
        return given
    return FAMILIES[given["kind"]].result_type.model_validate(given)


def _with_outcomes(result: dict[str, Any], rule: Rule) -> dict[str, Any]:
    """Label the verdicts of a rating or a choice that was stored without labels."""
    words = rule if result["kind"] == "rating" else Rule()

    def labelled(figures: dict[str, Any]) -> dict[str, Any]:
        too_few = figures.get("too_few") or figures["n"] < FEWEST_ANSWERS
        return {"outcome": (TOO_FEW if too_few else words.outcome_for(figures["verdict"])).label} | figures

    if "verdict" not in result:
        return result
    contrasts = {name: labelled(other) for name, other in result.get("contrasts", {}).items()}
    return labelled(result) | {"groups": list(map(labelled, result["groups"])), "contrasts": contrasts}


class _RoundWithLists(RoundResult):
    lists: tuple[RankingResult, ...]


def _ranks_items(result: ItemResult) -> TypeGuard[RankingResult]:
    """Return whether this is a ranking whose options were given as items of the table."""
    return isinstance(result, RankingResult) and result.options_are_items and result.n > 0


def _with_ranking(round: RoundResult, lists: list[RankingResult]) -> RoundResult:
    names = ("kendall_w", "condorcet_winner")
    return round.model_copy(update={n: getattr(lists[0], n) if len(lists) == 1 else None for n in names})


def _with_list(round: RoundResult, lists: list[RankingResult]) -> RoundResult:
    flags = (*round.flags, *(flag for result in lists for flag in result.flags))
    return _RoundWithLists(**vars(round) | {"flags": flags}, lists=tuple(lists)) if lists else round


class Analysis(Result):
    """The results of a study: one for each item in each round, and one for each round."""

    items: tuple[Annotated[SerializeAsAny[ItemResult], BeforeValidator(_as_its_family)], ...]
    rounds: tuple[RoundResult, ...]
    rule: Rule
    """The study's rule. Each round's `rulebook` has those that judged it."""
    version: int = 1
    """The `VERSION` that made it. The first release stored none."""
    notes: tuple[str, ...] = ()
    """Doubts about how the table was read. The panel is not shown them."""

    @model_validator(mode="before")
    @classmethod
    def _from_first_release(cls, given: Any) -> Any:
        """Add what the first release did not store: each round's rules, and the words for the verdicts."""
        rounds = given.get("rounds", ()) if isinstance(given, dict) else ()
        if not any(isinstance(each, dict) and "rulebook" not in each for each in rounds):
            return given
        rule = Rule.model_validate(given["rule"])
        return given | {
            "items": [_with_outcomes(result, rule) for result in given["items"]],
            "rounds": [{**each, "rulebook": Rulebook(rule=rule)} for each in rounds],
        }

    @field_validator("rounds")
    @classmethod
    def _with_rankings(cls, rounds: tuple[RoundResult, ...], info: ValidationInfo) -> tuple[RoundResult, ...]:
        """Copy each round's ranking figures from its items, so that it never shows what they withhold."""
        lists = [result for result in info.data.get("items", ()) if isinstance(result, RankingResult)]
        return tuple(_with_ranking(each, [r for r in lists if r.round == each.round]) for each in rounds)

    @field_serializer("items")
    def _as_in_the_table(self, items: tuple[ItemResult, ...]) -> tuple[SerializeAsAny[ItemResult], ...]:
        """Write a ranking whose options are items of the table as one entry for each option."""
        return tuple(
            entry for result in items for entry in (result.by_option() if _ranks_items(result) else [result])
        )

    @field_serializer("rounds")
    def _with_lists(self, rounds: tuple[RoundResult, ...]) -> tuple[SerializeAsAny[RoundResult], ...]:
        """Write such a ranking's own figures under its round."""
        lists = [result for result in self.items if _ranks_items(result)]
        return tuple(_with_list(each, [r for r in lists if r.round == each.round]) for each in rounds)

    def item(self, item: str, round: int | None = None, *, criterion: str | None = None) -> ItemResult:
        """Return an item's result in a round; by default, in its last."""
        for result in reversed(self.items):
            if result.question_id == question_id(item, criterion) and round in (None, result.round):
                return result
        raise KeyError((item, round))

    @property
    def rulebooks(self) -> dict[int, Rulebook]:
        return {each.round: each.rulebook for each in self.rounds}

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each item and round, with nested figures in dotted columns and flags as codes."""
        entries = self.to_dict()["items"]
        for entry in entries:
            entry["flags"] = " ".join(flag["code"] for flag in entry["flags"])
            for detail in _LISTS:
                entry.pop(detail, None)
        return pd.json_normalize(entries).dropna(axis="columns", how="all")


def summarise(judgments: Judgments, rounds: Iterable[int] | None = None) -> Analysis:
    """Analyse the given rounds, or all. A round's result never depends on later ones."""
    items: list[ItemResult] = []
    overviews = []
    for round in judgments.rounds if rounds is None else rounds:
        histories = judgments.histories(round)
        cases = [FAMILIES[history.question.family].summarise(history) for history in histories]
        on_items, on_round = assess(cases, _retired(judgments, round))
        results = [
            case.result.model_copy(
                update={
                    **found,
                    "replication": case.replication if isinstance(case, JudgedCase) else None,
                    "change": change(case.history),
                    "not_asked": case.history.not_shown,
                    **_off_scale(case),
                }
            )
            for case, found in zip(cases, on_items, strict=True)
        ]
        items += results
        overviews.append(
            RoundResult(
                round=round,
                rulebook=judgments.rulebook(round),
                item_outcomes=item_outcomes(judgments, round, cases),
                **on_round,
                content_validity=content_validity(judgments, results),
                indices=indices(judgments, round, results),
                agreement=agreement_across_items(judgments, round, results),
                priorities=priorities(judgments, round),
                authority=authority(judgments, round),
                stability=pooled_stability(results, {}),
                **_turnout(judgments, round),
            )
        )
    rule, notes = judgments.plan.rule, judgments.notes
    return Analysis(items=tuple(items), rounds=tuple(overviews), rule=rule, version=VERSION, notes=notes)


def _retired(judgments: Judgments, round: int) -> list[History[Any]]:
    """Return the histories of the items that were last answered before this round."""
    latest = ((item, judgments.latest(item, round)) for item in judgments.plan.questions)
    return [judgments.history(item, round) for item, last in latest if last and last.round < round]


def _off_scale(case: Case[Any, Any]) -> dict[str, Any]:
    """Count the answers off the scale, which the family took for “unable”."""
    if (gave := case.history.now.off_scale) is None:
        return {}
    count, result = int(gave.sum()), case.result
    found = OffScale(
        label=case.history.question.off_scale, count=count, share=count / (result.n + count or 1)
    )
    return {"off_scale": found, "unable": result.unable - count}


def _turnout(judgments: Judgments, round: int) -> dict[str, Any]:
    groups, experts = judgments.once(Judgments.turnout, round)
    silent = [name for name in judgments.groups_in(round) if name not in groups]
    histories = judgments.histories(round) if silent else []
    absent = tuple(name for name in silent if any(history.is_put_to(name) for history in histories))
    return {"experts": experts, "groups": groups, "absent_groups": absent}
