"""Tests conditions on many tallies at once.

A condition is true (1), false (0), or `UNKNOWN` where it asks about fewer than three answers. With these
numbers “and” is the minimum and “or” the maximum, as in Kleene's logic. A part that does not apply is NaN,
which both ignore.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from delphi.protocol.conditions.parts import (
    NAMED_ANSWERS,
    Answers,
    Comparison,
    Condition,
    Disagreement,
    HasVerdict,
    Joined,
    Not,
    Scope,
    Scoped,
)
from delphi.questions.scales import Scale
from delphi.stats import Bools, Floats
from delphi.stats.ratings import descriptives as stats
from delphi.stats.ratings.descriptives import TIE_TOLERANCE, Counts

FEWEST_ANSWERS = 3
"""With fewer answers than this, there is no verdict and no feedback."""
QUARTILES = np.array([0.25, 0.5, 0.75])
UNKNOWN = 0.5

Truth = NDArray[Any]


@dataclass(frozen=True)
class Sample:
    """The answers to one question, as any number of tallies.

    The last axis of `tallies` counts each of the `values`, and then "unable".
    """

    tallies: Counts
    values: Floats
    """The possible answers, in rising order."""
    scale: Scale | None = None
    """The scale of ratings or votes. Estimates have none."""
    is_log: bool = False
    """Whether quartiles and the mean are taken of the logarithms."""
    by_group: Counts | None = None
    """The tallies with an axis of groups before the last. Without it, a tally stands for every group."""
    groups: Sequence[str] = ()
    percentiles: stats.Interpolation = "linear"
    count_unable: bool = False
    verdict: str | NDArray[np.str_] | None = None
    """The verdict of the question's own rule, where an item's rule is tested and there is one."""

    @cached_property
    def n(self) -> Counts:
        return np.asarray(self.tallies[..., :-1].sum(axis=-1))

    @cached_property
    def has_enough(self) -> bool:
        return bool((self.n >= FEWEST_ANSWERS).all())

    @cached_property
    def _counts(self) -> dict[Answers, Counts]:
        return {}

    def count(self, answers: Answers) -> Counts:
        if answers not in self._counts:
            self._counts[answers] = self._count(answers)
        return self._counts[answers]

    def _count(self, answers: Answers) -> Counts:
        if answers == "unable":
            return self.tallies[..., -1]
        if answers == "mode":
            return np.asarray(self.tallies[..., :-1].max(axis=-1))
        return np.asarray(self.tallies[..., self.columns(answers)].sum(axis=-1))

    def columns(self, answers: Answers) -> slice:
        """Return the columns of a tally that hold a band or a range of answers."""
        if isinstance(answers, str):
            assert self.scale
            return self.scale.columns(self.scale.bands[NAMED_ANSWERS[answers]])
        low, high = answers
        ends = [low - TIE_TOLERANCE * abs(low), np.nextafter(high + TIE_TOLERANCE * abs(high), np.inf)]
        return slice(*self.values.searchsorted(ends))

    def total(self, answers: Answers) -> Counts:
        """Return the denominator of the share who gave these answers."""
        return self.n + self.tallies[..., -1] if self.count_unable or answers == "unable" else self.n

    @cached_property
    def quartiles(self) -> Floats:
        places = np.log(self.values) if self.is_log else self.values
        steps = stats.percentile_steps(self.tallies[..., :-1], QUARTILES, method=self.percentiles)
        found = places[0] + steps @ np.diff(places)
        return np.asarray(np.exp(found) if self.is_log else found)

    def _average(self, values: Floats) -> Floats:
        return np.asarray((self.tallies[..., :-1] * values).sum(axis=-1) / np.maximum(self.n, TIE_TOLERANCE))

    @cached_property
    def sd(self) -> Floats:
        deviations = self.values - self._average(self.values)[..., None]
        return np.asarray(np.sqrt(self._average(deviations**2) * self.n / np.maximum(self.n - 1, 1)))

    def statistic(self, name: str) -> Any:
        match name:
            case "n":
                return self.n
            case "q1" | "median" | "q3":
                return self.quartiles[..., ("q1", "median", "q3").index(name)]
            case "iqr":
                return self.quartiles[..., 2] - self.quartiles[..., 0]
            case "mean":
                return (
                    np.exp(self._average(np.log(self.values))) if self.is_log else self._average(self.values)
                )
            case "sd":
                return self.sd
            case "cv":
                mean = self._average(self.values)
                return self.sd / np.where(mean > 0, mean, np.nan)
            case "min":
                return self.values[(self.tallies[..., :-1] > 0).argmax(axis=-1)]
        return self.values[::-1][(self.tallies[..., -2::-1] > 0).argmax(axis=-1)]


def measure(part: Comparison | Disagreement, sample: Sample) -> Any:
    """Compute the figure that a part of a condition is about."""
    if isinstance(part, Disagreement):
        if part.definition == "ipras":
            return stats.ipras_disagree(sample.tallies[..., :-1], method=sample.percentiles)
        return stats.tails_disagree(sample.count("low"), sample.count("high"), sample.n)
    if part.answers is None:
        return sample.statistic(part.statistic)
    count, total = sample.count(part.answers), sample.total(part.answers)
    match part.statistic:
        case "share":  # It is never rounded, so 16 of 23 misses 70.
            return 100 * count / np.maximum(total, 1)
        case "cvr":
            return 2 * count / np.maximum(total, 1) - 1
        case "kappa":
            return stats.modified_kappa(count, total)
        case "binomial_p":
            return stats.binomial_sf(count, total)
    return count


def _compare(part: Comparison, sample: Sample) -> Bools:
    excess, tolerance = measure(part, sample) - part.limit, TIE_TOLERANCE * (abs(part.limit) or 1e-3)
    match part.operator:
        case ">=":
            return np.asarray(excess >= -tolerance)
        case ">":
            return np.asarray(excess > tolerance)
        case "<=":
            return np.asarray(excess <= tolerance)
        case "<":
            return np.asarray(excess < -tolerance)
    return np.asarray(abs(excess) <= tolerance)


def _quantify(scope: Scope, truths: Truth) -> Truth:
    """Combine the last axis, which runs over groups or criteria. Those that do not count are NaN."""
    if scope.quantifier == "each":
        found = np.fmin.reduce(truths, axis=-1, initial=np.nan)
    elif scope.quantifier != "at least":
        found = np.fmax.reduce(truths, axis=-1, initial=np.nan)
    elif scope.least <= truths.shape[-1]:
        found = -np.sort(-truths, axis=-1)[..., scope.least - 1]
    else:
        found = np.full(truths.shape[:-1], np.nan)
    return np.asarray(1 - found if scope.quantifier == "no" else found)


def _in_groups(scope: Scope, inner: Condition, sample: Sample) -> Truth:
    if sample.by_group is None:
        return _truth(Not(inner) if scope.quantifier == "no" else inner, sample)
    tallies = sample.by_group
    if scope.quantifier == "named":
        rows = [row for row, name in enumerate(sample.groups) if name.casefold() == scope.name.casefold()]
        tallies = tallies[..., rows, :]
    groups = replace(sample, tallies=tallies, by_group=None)
    found = _quantify(scope, np.where(groups.n >= FEWEST_ANSWERS, _truth(inner, groups), np.nan))
    return np.where(np.isnan(found), UNKNOWN, found)


def _on_criteria(scope: Scope, inner: Condition, cells: Mapping[str, Sample | None]) -> Truth:
    asked = [cell for id, cell in cells.items() if scope.quantifier != "named" or id == scope.name]
    truths = [UNKNOWN if cell is None else truth(inner, cell) for cell in asked]
    found = _quantify(scope, np.stack(np.broadcast_arrays(*truths or [np.nan]), axis=-1, dtype=float))
    return np.nan_to_num(found) if scope.quantifier == "at least" else found


def _truth(condition: Condition, sample: Any) -> Truth:
    match condition:
        case Comparison():
            return _compare(condition, sample)
        case Joined(joint, parts):
            return reduce(np.fmin if joint == "and" else np.fmax, (_truth(part, sample) for part in parts))
        case Not(inner):
            found = _truth(inner, sample)
            return ~found if found.dtype == bool else 1 - found
        case Scoped(scope, inner):
            return (_in_groups if scope.over == "group" else _on_criteria)(scope, inner, sample)
        case HasVerdict(verdict):
            return np.asarray(np.nan if sample.verdict is None else sample.verdict == verdict)
    return np.asarray(measure(condition, sample))


def truth(condition: Condition, sample: Sample) -> Truth:
    """Test a condition on each tally of one question."""
    found = _truth(condition, sample)
    return found if sample.has_enough else np.where(sample.n >= FEWEST_ANSWERS, found, UNKNOWN)


def truth_of_item(condition: Condition, cells: Mapping[str, Sample | None]) -> Truth:
    """Test a condition on an item's criteria, by their ids. One that has no answers yet is None."""
    return _truth(condition, cells)
