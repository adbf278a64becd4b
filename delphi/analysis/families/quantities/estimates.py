"""Judgments that are one number: plain estimates, and probabilities of events."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

import numpy as np

from delphi.analysis.base.cells import Cells
from delphi.analysis.base.family import Case, Family, JudgedCase
from delphi.analysis.base.judgments import History
from delphi.analysis.base.replication import Resamples
from delphi.analysis.base.results import GroupResult, ItemResult, Result, for_coordinator
from delphi.analysis.families.quantities.beliefs import (
    ZERO_ON_LOG_SCALE,
    panel_quantiles,
    round_significant,
    to_natural,
    to_working,
)
from delphi.analysis.families.quantities.headline import Headline, of_estimates
from delphi.analysis.families.quantities.rows import checked_values, quantity_settings
from delphi.i18n import _
from delphi.protocol.conditions.evaluation import Sample
from delphi.protocol.rules.outcomes import Outcome
from delphi.protocol.rules.rule import QUARTILES, Rule, Verdict
from delphi.protocol.validation import checked
from delphi.questions.quantity import Quantity
from delphi.questions.scales import Scale
from delphi.questions.single_value import Estimate, Event
from delphi.stats import Bools, Floats, Ints
from delphi.stats.base.robust import is_wild
from delphi.stats.pooling import events

_BARS = 20


def sides_by_thirds(positions: Floats) -> dict[str, Bools]:
    """Sort the experts into the higher, middle and lower third of the estimates, and those who gave none."""
    given = ~np.isnan(positions)
    low, high = np.quantile(positions[given], [1 / 3, 2 / 3]) if given.any() else (0, 0)
    return {
        _("Gave a higher estimate"): positions > high,
        _("Gave an estimate near the middle"): (positions >= low) & (positions <= high),
        _("Gave a lower estimate"): positions < low,
        _("Gave no estimate"): ~given,
    }


class EventPools(Result):
    """Pooled probabilities of an event, each from 0 to 1."""

    mean: float
    median: float
    mean_log_odds: float
    width_weighted: float | None = None
    narrowest_dominate: bool = False
    """Whether `width_weighted` rests on the few narrowest ranges, so that reports leave it out."""

    @classmethod
    def of(cls, question: Quantity, values: Floats, widths: Floats | None = None) -> Self:
        certain = question.limits[1]
        p = values / certain
        weights = None if widths is None else events.width_weights(widths / certain)
        return cls(
            mean=p.mean(),
            median=float(panel_quantiles(p, 0.5, question)),
            mean_log_odds=events.mean_log_odds(p),
            width_weighted=None if weights is None else weights @ p,
            narrowest_dominate=weights is not None and bool(weights.max() > 100 * np.median(weights)),
        )


class Histogram(Result):
    """Counts in cells of equal width on the item's scale."""

    low: float
    high: float
    counts: tuple[int, ...]


class GroupEstimate(GroupResult):
    q1: float
    median: float
    q3: float


class EstimateResult(ItemResult):
    kind: str = "estimate"
    groups: tuple[GroupEstimate, ...] = ()
    headline: Headline | None = None
    q1: float | None = None
    median: float | None = None
    q3: float | None = None
    mean: float | None = None
    """The mean, which is the geometric mean for an item on a log scale."""
    sd: float | None = None
    """The sample standard deviation. An item on a log scale has none."""
    agreed: float | None = None
    histogram: Histogram | None = None
    wild: tuple[float, ...] = for_coordinator(())
    """Lone estimates far beyond all the others, which may be slips. They count in every figure."""
    truth: float | None = for_coordinator(None)
    verdict: Verdict | None = None
    rule_outcome: str | None = None
    """The protocol's word for the result. It is not called `outcome`, which is whether an event happened."""

    @property
    def conclusion(self) -> Outcome | None:
        return Outcome(self.rule_outcome, self.verdict) if self.rule_outcome and self.verdict else None


class EventResult(EstimateResult):
    kind: str = "event"
    event_pools: EventPools | None = None
    outcome: bool | None = for_coordinator(None)


Q = TypeVar("Q", bound=Estimate)
R = TypeVar("R", bound=EstimateResult)


def _quartiles(values: Floats, question: Estimate) -> dict[str, float]:
    found = round_significant(panel_quantiles(values, QUARTILES, question))
    return dict(zip(("q1", "median", "q3"), found, strict=True))


def _histogram(question: Estimate, working: Floats) -> Histogram:
    low, high = working.min(), working.max()
    if question.event and question.scale == "linear":
        low, high = question.limits
    cell = ((working - low) / (high - low or 1) * _BARS + 1e-9).astype(np.intp).clip(0, _BARS - 1)
    low, high = to_natural(np.array([low, high]), question)
    return Histogram(low=low, high=high, counts=np.bincount(cell, minlength=_BARS).tolist())


def _counted(history: History[Estimate]) -> tuple[Floats, Ints]:
    """Return the distinct answers as they are shown (an event's in percent), and each respondent's column."""
    question, now = history.question, history.now
    counted = now.able & ~((now.answers == 0) & (question.scale == "log"))
    values, places = np.unique(now.answers[counted], return_inverse=True)
    values = values if len(values) else np.ones(1)
    columns = np.where(now.able, -1, len(values))
    columns[counted] = places
    return values * 100 / question.limits[1] if isinstance(question, Event) else values, columns


def _sample(history: History[Estimate], rule: Rule, drawn: Resamples | None = None) -> Sample:
    """Count the answers for a rule: the panel's, or those of other panels drawn from it."""
    (values, columns), is_log = _counted(history), history.question.scale == "log"
    if drawn:
        return drawn.sample(rule, history, columns, values, is_log=is_log)
    groups = list(history.roster.groups)
    tallies = np.zeros((len(groups), len(values) + 1), dtype=np.intp)
    np.add.at(tallies, (history.now.groups[columns >= 0], columns[columns >= 0]), 1)
    return rule.sample(tallies, values, groups, is_log=is_log)


@dataclass(frozen=True)
class _EstimateCase(JudgedCase[Q, R], Generic[Q, R]):
    @property
    def columns(self) -> Ints:
        return _counted(self.history)[1]

    def sample(self, rule: Rule, drawn: Resamples | None = None) -> Sample:
        return _sample(self.history, rule, drawn)


class SingleValues(Family[Q, R], Generic[Q, R]):
    """The base of families whose answer is one number, or NaN if the expert was unable to give one."""

    question_type: type[Q]

    def infer(self, item: str, facts: Mapping[str, Any], scale: Scale | None) -> Q:
        return checked(self.question_type, quantity_settings(item, facts))

    def gather(self, question: Q, cells: Cells, rows: Ints, judge: Ints) -> tuple[Floats, Bools]:
        able = ~np.isinf(cells.numbers("value")[rows])
        values = np.full(len(rows), np.nan)
        values[able] = checked_values(question, cells, rows[able], "value")
        return values, able

    def particulars(self, history: History[Q], values: Floats) -> dict[str, Any]:
        """Return the fields of the result that only this family has."""
        return {}

    def summarise(self, history: History[Q]) -> Case[Q, R]:
        question, now = history.question, history.now
        zero = (now.answers == 0) & (question.scale == "log")
        counted = now.able & ~zero
        values = np.sort(now.answers[counted])
        figures: dict[str, Any] = {
            "n": len(values),
            "unable": int((~now.able).sum()),
            "truth": question.truth,
            "set_aside": dict.fromkeys(history.roster.experts[now.experts[zero]], ZERO_ON_LOG_SCALE),
        }
        if len(values):
            working = to_working(values, question)
            figures |= _quartiles(values, question) | self.particulars(history, values)
            agreed = None if now.agreed is None else self.own(question, now.agreed)
            figures |= {
                "headline": of_estimates(history, figures["median"], agreed),
                "mean": to_natural(working.mean(keepdims=True), question)[0],
                "sd": values.std(ddof=1) if len(values) > 1 and question.scale == "linear" else None,
                "agreed": agreed,
                "histogram": _histogram(question, working),
                "groups": tuple(
                    GroupEstimate(group=name, n=len(theirs), **_quartiles(theirs, question))
                    for name, members in history.by_group().items()
                    if len(theirs := now.answers[members & counted])
                ),
            }
        if history.rule.decides:
            outcome = history.rule.judge(_sample(history, history.rule))
            figures |= {"verdict": outcome.verdict, "rule_outcome": outcome.label}
        return _EstimateCase(
            history,
            self.result_type(item=question.item_id, criterion=question.criterion, round=now.round, **figures),
        )

    def describe(self, question: Q, answer: float) -> str:
        return "Outside their field" if np.isnan(answer) else question.shown(answer)

    def own(self, question: Q, answer: Any) -> float | None:
        return None if np.isnan(answer) or (answer == 0 and question.scale == "log") else float(answer)

    def positions(self, question: Q, answers: Floats) -> Floats:
        return answers

    def sides(self, question: Q, positions: Floats) -> dict[str, Bools]:
        return sides_by_thirds(positions)


def value_alone(cells: Cells) -> Bools:
    """Mark the rows that have a value and no probability."""
    return cells.filled("value") & ~cells.filled("probability")


def _of_events(cells: Cells) -> Bools:
    """Return the rows of items that are marked as events. The mark may stand on any one of an item's rows."""
    items = cells.question_codes()
    return np.isin(items, items[cells.of_kind("event") | cells.filled("outcome")])


class Estimates(SingleValues[Estimate, EstimateResult]):
    question_type, result_type = Estimate, EstimateResult

    def claims(self, cells: Cells) -> Bools:
        return value_alone(cells) & ~_of_events(cells)

    def particulars(self, history: History[Estimate], values: Floats) -> dict[str, Any]:
        return {"wild": values[is_wild(values)].tolist()}


class Events(SingleValues[Event, EventResult]):
    question_type, result_type = Event, EventResult

    def claims(self, cells: Cells) -> Bools:
        return value_alone(cells) & _of_events(cells)

    def particulars(self, history: History[Event], values: Floats) -> dict[str, Any]:
        return {"event_pools": EventPools.of(history.question, values), "outcome": history.question.outcome}
