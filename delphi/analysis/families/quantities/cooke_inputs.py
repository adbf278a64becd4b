"""Prepares a judgments table for Cooke's classical model, and keeps the weights that it gives."""

from collections import Counter
from functools import cached_property
from typing import cast

import numpy as np

from delphi.analysis.base.judgments import History, Judgments
from delphi.analysis.families.quantities.beliefs import MEDIAN_AND_90, exact_curves, has_curve, to_working
from delphi.questions.quantity import Quantity
from delphi.stats import Bools, Floats
from delphi.stats.pooling.cooke import (
    ClassicalModel,
    CookeItem,
    DecisionMaker,
    Weighting,
    intrinsic_range,
    weights_on,
)


def latest_histories(judgments: Judgments, round: int, *families: str) -> list[History[Quantity]]:
    """Return each item's history up to its last answers, as calibration items are often asked only once."""
    questions = [question for question in judgments.plan.questions.values() if question.family in families]
    histories = [judgments.history(question.id, round) for question in questions]
    return cast(list[History[Quantity]], [history for history in histories if history.rounds])


def _common_probabilities(seeds: list[History[Quantity]]) -> Floats:
    """Return the probabilities that most answers state, or else 5, 50 and 95%, as for roulette."""
    stated = Counter(
        tuple(p for p in row if 0 < p < 1)
        for seed in seeds
        for row in seed.now.answers[seed.now.able, 0].tolist()
    )
    commonest = max(stated, key=lambda p: (stated[p], len(p), p))
    shared = 2 * stated[commonest] >= stated.total() and len(set(commonest)) == len(commonest) > 1
    return np.array(commonest) if shared else MEDIAN_AND_90


class Calibration:
    """The calibration items up to a round, and the weights that they earn for each expert in the roster."""

    def __init__(self, seeds: list[History[Quantity]], cutoff: float | None) -> None:
        self._cutoff = cutoff
        self.p = _common_probabilities(seeds)
        self.size = len(seeds[0].roster.experts)
        self.seeds = {seed.question.id: item for seed in seeds if (item := self.item(seed)).answered.any()}
        self.whole = np.ones((1, len(self.seeds)), dtype=bool), np.ones((1, self.size), dtype=bool)
        self._decisions: dict[Weighting, DecisionMaker] = {}
        self._merits_left_out: dict[Weighting, dict[str, Floats]] = {}

    def item(self, history: History[Quantity]) -> CookeItem:
        """Convert one item's answers to quantiles at the common probabilities.

        A partial answer only widens the item's range. An answer at other probabilities is read off its curve.
        """
        question, now = history.question, history.now
        p, values = now.answers[:, 0], to_working(now.answers[:, 1], question)
        matches = p[..., None] == self.p
        whole = matches.any(axis=1).all(axis=1)
        other_form = ~(matches.any(axis=2) | np.isnan(p)).all(axis=1)
        counted = has_curve(now.answers, question) & (whole | other_form)
        quantiles = np.full((self.size, len(self.p)), np.nan)
        if counted.all() and p.shape[1] == len(self.p) and (p == self.p).all():
            quantiles[now.experts] = values
        elif counted.any():
            quantiles[now.experts[counted]] = exact_curves(now.answers[counted], question).quantile(self.p)
        truth = to_working(np.array([question.truth], dtype=float), question)[0]
        known = np.concatenate([values.ravel(), quantiles.ravel(), [truth]])
        return CookeItem(self.p, quantiles, *intrinsic_range(known), truth)

    @cached_property
    def model(self) -> ClassicalModel:
        return ClassicalModel(list(self.seeds.values()))

    def decide(self, items: Bools, present: Bools, weighting: Weighting) -> DecisionMaker:
        return self.model.decide(
            items, present, weighting, cutoff=None if weighting == "equal" else self._cutoff
        )

    def decision(self, weighting: Weighting) -> DecisionMaker:
        """Return the pool's scores and weights with every calibration item and expert included."""
        if weighting not in self._decisions:
            self._decisions[weighting] = self.decide(*self.whole, weighting)
        return self._decisions[weighting]

    def weights(self, item: CookeItem, weighting: Weighting) -> Floats:
        return weights_on(item, self.decision(weighting).merit[0], weighting)

    def merits_left_out(self, weighting: Weighting) -> dict[str, Floats]:
        """Return, for each calibration item, the merits that the experts earn on all the others."""
        if weighting not in self._merits_left_out:
            others = ~np.eye(len(self.seeds), dtype=bool)
            merits = self.decide(others, self.whole[1].repeat(len(others), 0), weighting).merit
            self._merits_left_out[weighting] = dict(zip(self.seeds, merits, strict=True))
        return self._merits_left_out[weighting]

    def weights_earned_elsewhere(self, history: History[Quantity], weighting: Weighting) -> Floats:
        """Return an item's weights, in which its own known answer has no part."""
        if (id := history.question.id) not in self.seeds:
            return self.weights(self.item(history), weighting)
        return weights_on(self.seeds[id], self.merits_left_out(weighting)[id], weighting)


def calibrate(judgments: Judgments, round: int, cutoff: float | None = None) -> Calibration | None:
    """Return the study's calibration, or None if no calibration item was answered."""
    seeds = [
        history
        for history in latest_histories(judgments, round, Quantity.family)
        if history.question.truth is not None and has_curve(history.now.answers, history.question).any()
    ]
    found = Calibration(seeds, cutoff) if seeds else None
    return found if found and found.seeds else None
