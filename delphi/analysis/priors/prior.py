"""One item's judgments as a prior: each expert's curve, on the scale on which it will be used."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, cast

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, model_validator

from delphi.analysis.base.cells import Cells
from delphi.analysis.base.judgments import History, Judgments
from delphi.analysis.elicitation.pooling import tabulate_for_pools
from delphi.analysis.families.quantities.beliefs import (
    exact_curves,
    has_curve,
    natural_limits,
    rules_out_values,
    to_natural,
    without_curve,
)
from delphi.analysis.families.quantities.expert_curves import chosen_fits, curves_of
from delphi.analysis.families.quantities.item_pools import planned_weights
from delphi.analysis.rounds.criteria import name_questions
from delphi.errors import Refused
from delphi.formatting import count, number
from delphi.protocol.pooling import Pooling
from delphi.protocol.validation import checked
from delphi.questions.quantity import Quantity
from delphi.stats import Bools, Floats, Ints
from delphi.stats.curves import transforms
from delphi.stats.curves.exact import Cdfs
from delphi.stats.curves.transforms import Link, Transformed
from delphi.stats.pooling.pools import equal_weights

TRANSFORMS = {
    "none": "the item’s own unit",
    "log": "logarithm",
    "logit": "log odds",
    "log-odds-ratio": "log odds ratio",
    "log-hazard-ratio": "log hazard ratio",
    "log-ratio": "log ratio",
    "already-log": "log ratio",
    "rate": "rate",
    "cycle": "probability in one cycle",
}


class Transform(BaseModel):
    """The scale on which a prior is used, with the settings that the conversion needs."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    transform: Literal[
        "none",
        "log",
        "logit",
        "log-odds-ratio",
        "log-hazard-ratio",
        "log-ratio",
        "already-log",
        "rate",
        "cycle",
    ] = "none"
    time: float | None = Field(default=None, gt=1e-9, lt=1e9)
    """The length of the period that the item's risk covers."""
    cycle: float | None = Field(default=None, gt=1e-9, lt=1e9)
    """The length of one model cycle, in the unit of `time`."""
    given: str | None = None
    """The item whose median, expert by expert, a ratio is taken against."""
    baseline: float | None = None
    """One risk to take every expert's ratio against, in the item's unit. It replaces `given`."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.transform in ("rate", "cycle") and self.time is None:
            raise ValueError("give the “time” that the risk is over")
        if self.transform == "cycle" and self.cycle is None:
            raise ValueError("give the length of a “cycle”, in the unit of the time")
        if self.given is not None and self.baseline is not None:
            raise ValueError("compare with another item or with a baseline, not both")
        return self

    @property
    def ratio(self) -> bool:
        """Whether a risk is turned into a ratio against another."""
        return self.transform in ("log-odds-ratio", "log-hazard-ratio")

    @property
    def log_ratio(self) -> bool:
        """Whether the result is the logarithm of a ratio, so that 0 is no effect."""
        return self.ratio or self.transform in ("log-ratio", "already-log")

    @property
    def takes_log(self) -> bool:
        return self.transform in ("log", "log-ratio")

    @property
    def logarithmic(self) -> bool:
        return self.log_ratio or self.transform in ("log", "logit")

    @property
    def needs_risk(self) -> bool:
        return not self.takes_log and self.transform not in ("none", "already-log")

    @property
    def link(self) -> Link:
        match self.transform:
            case "log" | "log-ratio":
                return transforms.LOG
            case "logit" | "log-odds-ratio":
                return transforms.LOGIT
            case "log-hazard-ratio":
                return transforms.LOG_HAZARD
            case "rate" if self.time:
                return transforms.rate(self.time)
            case "cycle" if self.time and self.cycle:
                return transforms.cycle(self.cycle / self.time)
        return transforms.IDENTITY


@dataclass(frozen=True)
class Condition:
    """The other item that a conditional item's answers assume, and each expert's best guess of it."""

    item: str | None
    """The other item's id, or None if a table gives the guesses without naming it."""
    guesses: Mapping[str, float]


Conditions = Callable[[str, int], Condition | None]
"""Looks up the condition of an item in a round, if it has one."""


@dataclass(frozen=True)
class Prior:
    """One item's weighted expert curves, on the scale that `how` asks for."""

    history: History[Quantity]
    how: Transform
    rows: Ints
    """The positions, among the round's responses, of the experts who count."""
    curves: Transformed
    weights: Floats
    """The protocol's weights, or else equal ones."""
    weighted: bool
    notes: tuple[str, ...]
    condition: Condition | None

    @property
    def question(self) -> Quantity:
        return self.history.question

    @property
    def experts(self) -> list[str]:
        return list(self.history.roster.experts[self.history.now.experts[self.rows]])

    @property
    def scale(self) -> str:
        """The prior's scale in words, such as "log odds ratio"."""
        own = self.how.transform == "none"
        return self.question.unit if own and self.question.unit else TRANSFORMS[self.how.transform]

    @property
    def limits(self) -> tuple[float, float]:
        lower, upper = natural_limits(self.question)
        with np.errstate(divide="ignore"):
            lower, upper = self.how.link.forward(np.array([lower, upper], dtype=float) / self.curves.top)
        return float(lower), float(upper)

    @property
    def certain(self) -> Bools:
        """Which experts' answers leave no probability for some possible values."""
        return rules_out_values(self.history.now.answers[self.rows], self.question)

    @property
    def cautions(self) -> tuple[str, ...]:
        """The notes, plus a warning if the item is conditional and is used without its base."""
        if not self.condition or self.how.ratio:
            return self.notes
        other = f"“{self.condition.item}”" if self.condition.item else "another quantity"
        caution = (
            f"These answers suppose each expert’s best guess of {other}, and leave out the doubt about it."
        )
        return (*self.notes, caution + " For a trial, use a ratio." * bool(risk_denominator(self.question)))

    def alike(self, curves: Cdfs, shift: Floats) -> Transformed:
        """Apply this prior's transform to other curves of the same item."""
        return replace(self.curves, parts=[(np.arange(len(shift)), curves)], shift=shift)


def risk_denominator(question: Quantity) -> float | None:
    """Return the value that stands for certainty, such as 1 or 100, or None if the quantity is no risk."""
    from_zero = question.min == 0 or (question.min is None and question.scale == "log")
    return question.max if from_zero and question.max in (1, 100, 1e3, 1e4, 1e5, 1e6) else None


def quantity_history(judgments: Judgments, item: str, round: int | None) -> History[Quantity]:
    """Return a quantity's history up to the round in which it was last answered."""
    quantities = [each.id for each in judgments.plan.questions.values() if each.family == Quantity.family]
    if item not in quantities:
        raise Refused(f"there is no uncertain quantity “{item}”. There are: {', '.join(quantities[:20])}.")
    if round is not None and round not in judgments.rounds:
        raise Refused(f"there is no round {round}.")
    history = cast(
        History[Quantity], judgments.history(item, judgments.rounds[-1] if round is None else round)
    )
    if not history.rounds or not has_curve(history.now.answers, history.question).any():
        raise Refused(f"no one gave a range for “{item}”, so there is no prior.")
    return history


def _baselines(
    judgments: Judgments, history: History[Quantity], how: Transform, condition: Condition | None
) -> Floats:
    """Return the risk that each respondent's ratio is taken against, or NaN."""
    names = history.roster.experts[history.now.experts]
    if how.baseline is not None:
        return np.full(len(names), how.baseline / _require_risk_scale(history.question))
    whole = _require_risk_scale(history.question)
    conditional_on, supposed = (condition.item, condition.guesses) if condition else (None, {})
    if how.given is not None and how.given != conditional_on:
        other = quantity_history(judgments, how.given, history.now.round)
        counted, whole = has_curve(other.now.answers, other.question), _require_risk_scale(other.question)
        medians = exact_curves(other.now.answers[counted], other.question).quantile(np.array([0.5]))[:, 0]
        theirs = other.roster.experts[other.now.experts[counted]]
        supposed = dict(zip(theirs, to_natural(medians, other.question), strict=True))
    elif not supposed:
        raise Refused("a ratio needs a risk to compare with: another item, or one baseline for everyone.")
    elif conditional_on and conditional_on in judgments.plan.questions:
        whole = _require_risk_scale(cast(Quantity, judgments.plan.questions[conditional_on]))
    return np.asarray(np.array([supposed.get(name, np.nan) for name in names]) / whole)


def _require_risk_scale(question: Quantity) -> float:
    if (whole := risk_denominator(question)) is None:
        raise Refused(f"“{question.id}” is not a risk. A risk has min 0, and a max such as 1 or 100.")
    return whole


def _count_infinite(curves: Transformed) -> int:
    """Count the experts who put some probability where the transform is infinite."""
    ends = curves.quantile(np.array([1e-3, 1 - 1e-3])) + curves.shift[:, None]
    with np.errstate(divide="ignore"):
        endless = np.isinf(curves.link.forward(np.array([0.0, 1.0])))
    return int((np.isclose(ends, curves.link.ends) & endless).any(axis=1).sum())


def _bounded_at_zero(history: History[Quantity]) -> History[Quantity]:
    """Give an item without a min the min 0, since asking for its logarithm says that it is positive."""
    question = history.question
    if question.scale == "log" or question.limits[0] >= 0:
        return history
    if question.min is not None or (history.now.answers[:, 1] < 0).any():
        raise Refused(
            f"“{question.id}” may be negative, so it has no logarithm. "
            "If it is the logarithm of a ratio already, use the transform already-log."
        )
    return replace(history, question=question.model_copy(update={"min": 0}))


def prior_of(
    judgments: Judgments, item: str, how: Transform, conditions: Conditions, *, round: int | None = None
) -> Prior:
    """Build an item's prior, with notes on any experts who had to be left out."""
    history = quantity_history(judgments, item, round)
    history = _bounded_at_zero(history) if how.takes_log else history
    question = history.question
    top = _require_risk_scale(question) if how.needs_risk else 1
    counted = has_curve(history.now.answers, question)
    notes = [f"{name} is left out, because {cause}." for name, cause in without_curve(history).items()]
    if unable := int((~history.now.able).sum()):
        notes.append(f"Left out: {count(unable, 'expert')} whose field this is not.")
    shift, condition = np.zeros(len(counted)), conditions(item, history.now.round)
    if how.ratio:
        risks = _baselines(judgments, history, how, condition)
        usable = (risks > 0) & (risks < 1)
        wanted = f"a risk above 0 and below {number(top)} to compare with"
        if not (counted & usable).any():
            raise Refused(f"no one has {wanted}.")
        if lost := int((counted & ~usable).sum()):
            notes.append(f"Left out: {count(lost, 'expert')} without {wanted}.")
        counted = counted & usable
        shift[counted] = how.link.forward(risks[counted])
    rows = np.flatnonzero(counted)
    # Fitted curves can be evaluated at different points for each expert only within one family.
    family = np.zeros(len(rows), dtype=np.intp)
    if how.ratio and history.plan.pooling.curves == "fitted":
        family = chosen_fits(history).family[counted[has_curve(history.now.answers, question)]]
    groups = [np.flatnonzero(family == each) for each in np.unique(family)]
    parts = [(group, curves_of(history, rows[group])) for group in groups]
    curves = Transformed(parts, question.scale == "log", how.link, top, shift[rows])
    if endless := _count_infinite(curves):
        notes.append(
            f"{count(endless, 'expert')} gave probability to a limit, which is infinite on this scale. "
            "A very large value stands in for it, so means and far percentiles say nothing."
        )
    planned = planned_weights(history, counted)
    if history.now.agreed is not None and has_curve(history.now.agreed[None], question)[0]:
        notes.append("The study’s result is the group’s agreed judgment, not this linear pool.")
    elif history.plan.pooling.planned not in (None, "linear", "cooke"):
        notes.append(
            f"The protocol’s result is the {history.plan.pooling.planned} pool, not this linear one."
        )
    weights = equal_weights(len(rows)) if planned is None else planned
    return Prior(history, how, rows, curves, weights, planned is not None, tuple(notes), condition)


def conditions_in(table: pd.DataFrame) -> Conditions:
    """Read the items' conditions from the table's columns `given_item` and `given_value`."""
    name_questions(cells := Cells(table))

    def condition(item: str, round: int) -> Condition | None:
        if "given_value" not in cells:
            return None
        values, wanted = cells.numbers("given_value"), cells.coded("item").where(lambda name: name == item)
        wanted &= np.isfinite(values) & (np.nan_to_num(cells.numbers("round"), nan=1) == round)
        if not len(rows := np.flatnonzero(wanted)):
            return None
        named, experts = cells.texts("given_item", rows), cells.texts("expert", rows)
        cause = "item “{item}” is conditional on “{cell}” here, and on another item elsewhere."
        cells.require(rows, (named == "") | (named == named.max()), "given_item", cause)
        guesses = dict(zip(experts, values[rows].tolist(), strict=True))
        cause = "{expert} supposes {cell} for “{item}” here, and another value elsewhere."
        cells.require(rows, values[rows] == [guesses[name] for name in experts], "given_value", cause)
        return Condition(named.max() or None, guesses)

    return condition


def prior(
    table: pd.DataFrame,
    item: str,
    *,
    round: int | None = None,
    pooling: Mapping[str, Any] | None = None,
    **transform: Any,
) -> Prior:
    """Make a prior from one item of a judgments table, in its last round unless one is named.

    The other settings are `transform`, `time`, `cycle`, `given` and `baseline`. `pooling` holds those of
    `delphi.pool`. Raises `Refused` if they or the table are wrong.
    """
    judgments = tabulate_for_pools(table, checked(Pooling, pooling or {}))
    how = checked(Transform, transform)
    return prior_of(judgments, item, how, conditions_in(table), round=round)
