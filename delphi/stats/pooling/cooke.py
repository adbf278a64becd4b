"""Cooke's classical model, in which experts earn weights on seed items, whose answers are known.

Values are on each item's own scale, so they are logarithms for an item on a log scale. See Cooke (1991),
Experts in Uncertainty.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import chdtrc, rel_entr

from delphi.stats import Bools, Floats

Weighting = Literal["equal", "global", "item"]

OVERSHOOT = 0.1
"""The share by which the intrinsic range extends beyond the stated values at each end."""

_NEARLY_ONE = 1 - 1e-9
"""The tolerance of comparisons, since equal calibration scores can differ in their last digits."""
_ON_THE_QUANTILE = 1e-12
_MOST_CELLS = 1_000_000


def intrinsic_range(values: Floats) -> tuple[float, float]:
    """Return the range of the finite values, widened at both ends by the overshoot."""
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0, 0)
    margin = OVERSHOOT * ((high - low) or abs(high) or 1)
    return low - margin, high + margin


@dataclass(frozen=True)
class CookeItem:
    """One item's assessments, with its intrinsic range from `low` to `high`."""

    p: Floats
    quantiles: Floats
    """Each expert's values at `p`, as a row. The row is NaN if they did not give them all."""
    low: float
    high: float
    truth: float
    """The true value, or NaN if it is not known."""

    @cached_property
    def answered(self) -> Bools:
        return np.asarray(~np.isnan(self.quantiles[:, 0]))

    @cached_property
    def chances(self) -> Floats:
        """The probability of each bin between the quantiles."""
        return np.diff([0, *self.p, 1])

    def _edges(self, quantiles: Floats) -> Floats:
        edges = np.empty((len(quantiles), len(self.p) + 2))
        edges[:, 0], edges[:, 1:-1], edges[:, -1] = self.low, quantiles, self.high
        return edges

    @cached_property
    def _narrowest(self) -> float:
        widths = np.diff(self._edges(self.quantiles[self.answered]))
        return float(widths[widths > 0].min(initial=self.high - self.low))

    def information(self, quantiles: Floats) -> Floats:
        """Return each row's information score, relative to a uniform distribution on the range.

        Tied values would make it infinite, so they count as the narrowest bin that anyone gave.
        """
        chances, edges = self.chances, self._edges(quantiles)
        widths = np.diff(edges)
        widths[widths <= 1e-14 * np.abs(edges[:, 1:]) + 1e-300] = self._narrowest
        return np.asarray(np.log(chances * (self.high - self.low) / widths) @ chances).clip(1e-12)

    @cached_property
    def informations(self) -> Floats:
        """Each expert's information score, or 0 if they did not answer."""
        return np.nan_to_num(self.information(self.quantiles))

    def _tabulate(self) -> tuple[Floats, Floats]:
        """Return the places where any expert's CDF bends, and every CDF at those places."""
        edges, p = self._edges(self.quantiles[self.answered]), np.array([0, *self.p, 1])
        steps = np.nextafter(edges[:, 1:][np.diff(edges) == 0], -np.inf)
        places = np.unique(np.append(edges, steps))
        cdfs = np.zeros((len(self.quantiles), len(places)))
        for expert, row in zip(np.flatnonzero(self.answered), edges, strict=True):
            cdfs[expert] = np.interp(places, row, p)
        return places, cdfs

    @cached_property
    def _grid(self) -> tuple[Floats, Floats]:
        """The tabulated CDFs. They are cached only for seed items, which are pooled many times."""
        return self._tabulate()

    @cached_property
    def _below_truth(self) -> Floats:
        edges, p = self._edges(self.quantiles), np.array([0, *self.p, 1])
        return np.where(self.answered, [np.interp(-self.truth, -row[::-1], p[::-1]) for row in edges], 0)

    def score_pools(self, weights: Floats) -> tuple[Bools, Floats]:
        """Return, for each row of weights, which bin of the pool holds the truth, and its information.

        A pool in which no one with weight answered has neither.
        """
        total = weights @ self.answered
        held, weights = total > 0, weights / np.where(total > 0, total, 1)[:, None]
        places, cdfs = self._grid
        information = np.zeros(len(weights))
        information[held] = self.information(_invert_cdfs(places, weights[held] @ cdfs, self.p))
        # Compared as probabilities, a truth on a quantile is not moved across it by rounding.
        passed = ((weights @ self._below_truth)[:, None] > self.p + _ON_THE_QUANTILE).sum(axis=1)
        return held[:, None] & (passed[:, None] == np.arange(len(self.p) + 1)), information

    def pools(self, p: Floats, weights: Floats) -> list[Floats | None]:
        """Return the pool's quantiles for each row of weights, or None if no one with weight answered."""
        places, cdfs = self._grid if np.isfinite(self.truth) else self._tabulate()
        return [
            _invert_cdfs(places, row[None] / total @ cdfs, p)[0]
            if (total := row @ self.answered) > 0
            else None
            for row in weights
        ]


def _invert_cdfs(places: Floats, cdfs: Floats, p: Floats) -> Floats:
    """Return the quantiles at `p` of piecewise linear CDFs."""
    after = np.column_stack([(cdfs >= each).argmax(axis=1) for each in p])
    rows = np.arange(len(cdfs))[:, None]
    start, end = cdfs[rows, after - 1], cdfs[rows, after]
    return np.asarray(
        places[after] - ((end - p) / (end - start)).clip(0, 1) * (places[after] - places[after - 1])
    )


@dataclass(frozen=True)
class CookeScores:
    """Calibration and information scores, with the number of truths in each bin.

    Each row is a variant of the study. Experts' scores have a column per expert, and a pool's have none.
    """

    calibration: Floats
    information: Floats
    bins: Floats


@dataclass(frozen=True)
class DecisionMaker(CookeScores):
    """The scores of the pool that Cooke calls the decision maker, with its cut-off and weights."""

    cutoff: Floats
    merit: Floats
    """Each expert's weight, before it is multiplied by an item's information and normalised."""


class ClassicalModel:
    """Scores variants of one study, each of which keeps some of its seed items and experts."""

    def __init__(self, seeds: list[CookeItem]) -> None:
        self._seeds = seeds
        self._chances = seeds[0].chances
        self._informations = np.array([seed.informations for seed in seeds])
        passed = np.array([(seed.quantiles < seed.truth).sum(axis=1) for seed in seeds])
        answered = np.array([seed.answered for seed in seeds])
        self._bins = 1.0 * (answered[..., None] & (passed[..., None] == np.arange(len(self._chances))))

    def _scored(self, bins: Floats, information: Floats, n: Floats) -> CookeScores:
        answers = bins.sum(axis=-1)
        surprise = rel_entr(bins / answers.clip(1)[..., None], self._chances).sum(axis=-1).clip(0)
        calibration = chdtrc(len(self._chances) - 1, 2 * n * surprise).clip(1e-290)
        return CookeScores(np.where(answers > 0, calibration, 0), information / answers.clip(1), bins)

    def experts(self, items: Bools, present: Bools) -> tuple[CookeScores, Floats]:
        """Return the experts' scores, and the calibration test's sample size.

        The sample size is the smallest number of items that any expert answered.
        """
        bins = np.tensordot(items, self._bins, 1) * present[..., None]
        answers = bins.sum(axis=2)
        n = np.where(answers > 0, answers, len(self._seeds)).min(axis=1)
        return self._scored(bins, items @ self._informations, n[:, None]), n

    def score_pool(self, weights: list[Floats]) -> CookeScores:
        """Score the one pool that has these weights on each seed item."""
        hits, informations = zip(
            *(seed.score_pools(own[None]) for seed, own in zip(self._seeds, weights, strict=True)),
            strict=True,
        )
        answers = self._bins.sum(axis=(0, 2))
        return self._scored(
            1.0 * np.vstack(hits).sum(axis=0), np.sum(informations), answers[answers > 0].min()
        )

    def decide(
        self, items: Bools, present: Bools, weighting: Weighting, *, cutoff: float | None = None
    ) -> DecisionMaker:
        """Score each variant's pool. Without a `cutoff`, use the one that maximises the pool's score."""
        experts = present.shape[1]
        batch = max(1, _MOST_CELLS // (experts**2 * len(self._chances)))
        parts = [
            self._decide(items[at : at + batch], present[at : at + batch], weighting, cutoff)
            for at in range(0, len(items), batch)
        ]
        return DecisionMaker(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def _decide(
        self, items: Bools, present: Bools, weighting: Weighting, fixed: float | None
    ) -> DecisionMaker:
        experts, n = self.experts(items, present)
        if fixed is None and weighting != "equal":
            rising = np.sort(experts.calibration, axis=1)
            distinct = np.diff(rising, prepend=0) > (1 - _NEARLY_ONE) * rising
            distinct[:, -1] |= ~distinct.any(axis=1)
            variant, cutoff = np.nonzero(distinct)[0], rising[distinct]
        else:
            variant, cutoff = np.arange(len(items)), np.full(len(items), fixed or 0.0)
        merit = np.where(
            experts.calibration[variant] >= _NEARLY_ONE * cutoff[:, None], experts.calibration[variant], 0
        )
        if weighting != "item":
            merit = merit * experts.information[variant] if weighting == "global" else 1.0 * present

        bins, information = np.zeros((len(variant), len(self._chances))), np.zeros(len(variant))
        for seed, kept in zip(self._seeds, items[variant].T, strict=True):
            hit, informs = seed.score_pools(weights_on(seed, merit[kept], weighting))
            bins[kept] += hit
            information[kept] += informs
        pools = self._scored(bins, information, n[variant])

        score = pools.calibration * pools.information * (pools.calibration >= _NEARLY_ONE * cutoff)
        firsts = np.searchsorted(variant, np.arange(len(items)))
        winners = np.flatnonzero(score >= _NEARLY_ONE * np.maximum.reduceat(score, firsts)[variant])
        best = winners[np.searchsorted(winners, firsts)]  # the lowest cut-off wins a tie
        return DecisionMaker(
            pools.calibration[best], pools.information[best], bins[best], cutoff[best], merit[best]
        )


def weights_on(item: CookeItem, merit: Floats, weighting: Weighting) -> Floats:
    """Return the experts' weights on this item, not yet normalised."""
    return merit * item.informations if weighting == "item" else merit
