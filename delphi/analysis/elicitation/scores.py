"""The library's `score`, which scores experts and pools on the items whose answers are known."""

from collections import defaultdict
from itertools import combinations
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from delphi.analysis.base.cells import Texts
from delphi.analysis.base.judgments import History, Judgments
from delphi.analysis.base.options import Options
from delphi.analysis.base.results import Result
from delphi.analysis.elicitation.accuracy import POOL, MeanScores, QuantityMeanScores, accuracy
from delphi.analysis.families.quantities.beliefs import (
    MEDIAN_AND_90,
    round_significant,
    to_natural,
    without_curve,
)
from delphi.analysis.families.quantities.cooke_inputs import Calibration, calibrate, latest_histories
from delphi.analysis.rounds.table import tabulate
from delphi.errors import Refused
from delphi.formatting import count
from delphi.questions.quantity import Quantity
from delphi.stats import Bools, Floats
from delphi.stats.pooling.cooke import CookeItem, DecisionMaker, Weighting, weights_on

_MOST_VARIANTS = 100_000
_MOST_EXPERTS = 100
_WEIGHTINGS: tuple[Weighting, ...] = ("equal", "global", "item")


class Performance(Result):
    calibration: float | None = None
    information: float | None = None
    information_all: float | None = None
    """The mean information over all items, not only the calibration items."""
    bins: tuple[int, ...] = ()
    """How often the truth fell below, between and above the quantiles."""
    quantities: QuantityMeanScores | None = None
    events: MeanScores | None = None


class LeftOutScore(Performance):
    """A pool's scores when each item is pooled with the weights that were earned on the others."""

    coverage: float
    """The share of its 90% ranges that held the truth."""


class PoolScore(Performance):
    item_left_out: LeftOutScore | None = None
    """The fair test of Cooke's weights. The pool's other scores come from the answers that set them."""
    cutoff: float | None = None
    weights: dict[str, float] = {}
    """Each expert's weight. Item weights differ from item to item, so their mean is given."""
    quantiles: dict[str, tuple[float, ...]] = {}


class Variant(Result):
    """The scores of the global-weight pool, optimised again without some items or an expert."""

    left_out: tuple[str, ...]
    calibration: float
    information: float


class Scores(Result):
    round: int
    probabilities: tuple[float, ...] = ()
    calibration_items: tuple[str, ...] = ()
    n_effective: int = 0
    experts: dict[str, Performance]
    pools: dict[str, PoolScore]
    robustness: tuple[Variant, ...] = ()
    expert_robustness: tuple[Variant, ...] = ()
    notes: tuple[str, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each expert."""
        frame = pd.json_normalize(
            [{"expert": name, **own.model_dump()} for name, own in self.experts.items()]
        )
        return frame.set_index("expert").dropna(axis="columns", how="all")


def score(
    table: pd.DataFrame, *, leave_out: int = 0, round: int | None = None, cutoff: float | None = None
) -> Scores:
    """Score the experts and their pools on the items that have a `truth` or an `outcome`.

    `leave_out` repeats the global pool without every set of that many calibration items. Each item counts
    as last answered up to `round`. `cutoff` fixes the least calibration that earns a weight, which is
    otherwise optimised. Raises `Refused` if the table is wrong.
    """
    judgments = tabulate(table, Options(needs_ratings=False))
    if round is not None and round not in judgments.rounds:
        raise Refused(f"there is no round {round}.")
    if cutoff is not None and not 0 <= cutoff <= 1:
        raise Refused("the cut-off must lie between 0 and 1.")
    round = judgments.rounds[-1] if round is None else round
    found = scores_of(judgments, round, calibrate(judgments, round, cutoff), leave_out=leave_out)
    if found is None:
        raise Refused(
            "there is nothing to score. Give quantiles or intervals a “truth”, or events an “outcome”."
        )
    return found


def scores_for_report(judgments: Judgments, round: int) -> Scores | None:
    """Score only the items with known answers, since the report shows the others' pools elsewhere."""
    return scores_of(judgments, round, calibrate(judgments, round), targets=False)


def scores_of(
    judgments: Judgments, round: int, study: Calibration | None, *, leave_out: int = 0, targets: bool = True
) -> Scores | None:
    """Score experts and pools, or return None if no answer is known.

    `targets` also pools the items whose answers are unknown.
    """
    names = judgments.roster.experts
    histories = latest_histories(judgments, round, Quantity.family)
    histories = [each for each in histories if targets or each.question.truth is not None]
    experts: dict[int, dict[str, Any]] = defaultdict(dict)
    pools: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, found in accuracy(judgments, round).items():
        for expert, means in found.items():
            (pools["equal"] if expert == POOL else experts[expert])[key] = means
    if not experts:
        return None
    seeds = len(study.seeds) if study else 0
    if leave_out and not 0 < leave_out < seeds:
        raise Refused(f"{leave_out} cannot be left out of {count(seeds, 'item')} with a “truth”.")
    more: dict[str, Any] = {}
    if study:
        items_of = {
            each.question.id: study.seeds.get(each.question.id) or study.item(each) for each in histories
        }
        more = _add_cooke_scores(study, list(items_of.values()), experts)
        if leave_out:
            more |= {
                "robustness": without_items(study, leave_out),
                "expert_robustness": _without_experts(study, names),
            }
        pooled = [
            item.pools(study.p, np.array([study.weights(item, each) for each in _WEIGHTINGS]))
            for item in items_of.values()
        ]
        for k, weighting in enumerate(_WEIGHTINGS):
            pools[weighting] |= _pool_scores(
                study, weighting, histories, items_of, [each[k] for each in pooled]
            )
        more["notes"] = [note for each in histories for note in _notes(each, items_of[each.question.id])]
    named = {names[expert]: experts[expert] for expert in sorted(experts)}
    return Scores.model_validate({"round": round, "experts": named, "pools": pools, **more})


def _add_cooke_scores(
    study: Calibration, items: list[CookeItem], experts: dict[int, dict[str, Any]]
) -> dict[str, Any]:
    """Add each expert's calibration and information to `experts`, and return the study-wide fields."""
    scored, n = study.model.experts(*study.whole)
    overall = np.sum([item.informations for item in items], axis=0)
    answered = np.sum([item.answered for item in items], axis=0)
    for k in np.flatnonzero(scored.calibration[0]).tolist():
        experts[k] |= {
            "calibration": scored.calibration[0, k],
            "information": scored.information[0, k],
            "information_all": overall[k] / answered[k],
            "bins": scored.bins[0, k].tolist(),
        }
    return {
        "probabilities": study.p.tolist(),
        "calibration_items": list(study.seeds),
        "n_effective": int(n[0]),
    }


def _pool_scores(
    study: Calibration,
    weighting: Weighting,
    histories: list[History[Quantity]],
    items: dict[str, CookeItem],
    found: list[Floats | None],
) -> dict[str, Any]:
    decision, quantiles, informations, shares = study.decision(weighting), {}, [], []
    for history, item, pooled in zip(histories, items.values(), found, strict=True):
        if pooled is not None:
            weights = study.weights(item, weighting)
            quantiles[history.question.id] = round_significant(to_natural(pooled, history.question))
            informations.append(item.information(pooled[None])[0])
            shares.append(weights * item.answered / (weights @ item.answered))
    if not quantiles:
        raise Refused("no expert reaches the cut-off. Choose a lower one.")
    anything = np.any([item.answered for item in items.values()], axis=0)
    share = np.sum(shares, axis=0) if weighting == "item" else decision.merit[0] * anything
    names = histories[0].roster.experts[anything]
    return {
        "calibration": decision.calibration[0],
        "information": decision.information[0],
        "information_all": np.mean(informations),
        "bins": decision.bins[0].tolist(),
        "cutoff": decision.cutoff[0],
        "weights": dict(zip(names, share[anything] / share.sum(), strict=True)),
        "quantiles": quantiles,
        "item_left_out": None if weighting == "equal" else _with_item_left_out(study, weighting),
    }


def _with_item_left_out(study: Calibration, weighting: Weighting) -> dict[str, Any] | None:
    merits = study.merits_left_out(weighting)
    weights = [weights_on(seed, merits[id], weighting) for id, seed in study.seeds.items()]
    held = [
        pooled[0] <= seed.truth <= pooled[-1]
        for seed, own in zip(study.seeds.values(), weights, strict=True)
        if (pooled := seed.pools(MEDIAN_AND_90, own[None])[0]) is not None
    ]
    if not held:
        return None
    scored = study.model.score_pool(weights)
    return {
        "calibration": scored.calibration,
        "information": scored.information,
        "bins": scored.bins.tolist(),
        "coverage": np.mean(held),
    }


def without_items(study: Calibration, leave_out: int) -> list[dict[str, Any]]:
    """Score the global-weight pool with each set of `leave_out` calibration items left out in turn."""
    seeds = list(study.seeds)
    if (sets := comb(len(seeds), leave_out)) > _MOST_VARIANTS:
        raise Refused(
            f"leaving out {leave_out} of {len(seeds)} items gives {sets:,} sets, "
            f"and the limit is {_MOST_VARIANTS:,}."
        )
    left_out = np.array(list(combinations(range(len(seeds)), leave_out)))
    items: Bools = np.ones((sets, len(seeds)), dtype=bool)
    np.put_along_axis(items, left_out, False, axis=1)
    return _variants(np.array(seeds)[left_out], study.decide(items, study.whole[1].repeat(sets, 0), "global"))


def _without_experts(study: Calibration, names: Texts) -> list[dict[str, Any]]:
    scored = np.flatnonzero(np.any([seed.answered for seed in study.seeds.values()], axis=0))
    if not 1 < len(scored) <= _MOST_EXPERTS:
        return []
    present = scored[:, None] != np.arange(study.size)
    return _variants(
        names[scored, None], study.decide(study.whole[0].repeat(len(scored), 0), present, "global")
    )


def _variants(left_out: Any, decision: DecisionMaker) -> list[dict[str, Any]]:
    columns = zip(
        left_out.tolist(), decision.calibration.tolist(), decision.information.tolist(), strict=True
    )
    return [dict(zip(Variant.model_fields, row, strict=True)) for row in columns]


def _notes(history: History[Quantity], item: CookeItem) -> list[str]:
    names, now, id = history.roster.experts, history.now, history.question.id
    partial = dict.fromkeys(
        names[now.experts[now.able & ~item.answered[now.experts]]], "some quantiles are missing"
    )
    tied = names[(np.diff(item.quantiles) == 0).any(axis=1)]
    return [
        *(
            f"{expert}’s answer to “{id}” was set aside, because {cause}."
            for expert, cause in (partial | without_curve(history)).items()
        ),
        *(
            f"{expert} gave tied values for “{id}”. They count as the narrowest bin that anyone gave."
            for expert in tied
        ),
    ]
