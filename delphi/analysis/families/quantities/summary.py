"""Summarises an uncertain quantity: its headline, the mathematical pools and the panel's consensus."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from delphi.analysis.base.cells import Cells
from delphi.analysis.base.family import Case, Family
from delphi.analysis.base.judgments import History, paired
from delphi.analysis.base.lazy import EMPTY, LazyTuple
from delphi.analysis.base.results import Comparisons, Flag, GroupResult, ItemResult, Result, for_coordinator
from delphi.analysis.families.quantities import item_pools
from delphi.analysis.families.quantities.beliefs import (
    MEDIAN_AND_90,
    exact_curves,
    has_curve,
    panel_quantiles,
    round_significant,
    to_natural,
    to_working,
    without_curve,
)
from delphi.analysis.families.quantities.estimates import EventPools, sides_by_thirds
from delphi.analysis.families.quantities.expert_curves import curves_of
from delphi.analysis.families.quantities.headline import Headline, mostly_misses, weights_of
from delphi.analysis.families.quantities.item_pools import Interval, Percentiles, Scenario, Variance
from delphi.analysis.families.quantities.refits import Refit, refits
from delphi.analysis.families.quantities.rows import gather_beliefs, infer_quantity
from delphi.formatting import count, numbers
from delphi.protocol.pooling import Pooling
from delphi.protocol.rules.rule import FEWEST_ANSWERS
from delphi.questions.quantity import Quantity
from delphi.questions.scales import Scale
from delphi.stats import Bools, Floats, Ints
from delphi.stats.curves.exact import Curves
from delphi.stats.pooling import pools
from delphi.stats.pooling.log_pool import sure_of_one_value

_CHART_CELLS = 48
_CHART_EXPERTS = 30
_CHART_CURVES = 12


class Consensus(Interval):
    """The panel's median and 90% interval, with the probability that the linear pool gives that interval."""

    agreed: bool
    """True for a judgment that the group recorded, false for the median of each quantile."""
    pool_mass: float
    first_pool_mass: float | None
    """The probability that the first round's linear pool gives the interval."""


class GroupQuantity(Interval, GroupResult):
    """The median of each quantile within a group."""


class Density(Result):
    """Relative heights of the linear pool over cells of equal width on the item's scale."""

    low: float
    high: float
    heights: tuple[float, ...]
    experts: tuple[tuple[int, ...], ...] = ()
    """The experts' own unnamed curves, in percent of the pool's peak. A large panel is evenly thinned."""


class WeightedPools(Result):
    """The pools of a `QuantityResult` again, under the protocol's weights in place of equal ones."""

    pools: dict[str, Interval | None]
    variance: Variance
    effective_experts: float | None
    refits: LazyTuple[Refit]


class QuantityResult(ItemResult):
    kind: str = "quantity"
    groups: tuple[GroupQuantity, ...] = ()
    headline: Headline | None = None
    consensus: Consensus | None = None
    pools: dict[str, Interval | None] = {}
    first_pool: Interval | None = None
    """The first round's linear pool of the same people."""
    density: Density | None = None
    intervals: LazyTuple[Interval] = EMPTY
    """The experts' own unnamed intervals, sorted by median. A large panel is evenly thinned."""
    variance: Variance | None = None
    effective_experts: float | None = None
    """How many independent experts the Bayesian pool takes the panel to be worth."""
    refits: LazyTuple[Refit] = EMPTY
    event_pools: EventPools | None = None
    """The pools of the best estimates, if the quantity is the probability of an event."""
    scenarios: LazyTuple[Scenario] = for_coordinator(())
    cooke: dict[str, Interval | None] = for_coordinator({})
    """Cooke's pools, with global and with item weights. They depend on the other items' known answers."""
    weighted: WeightedPools | None = for_coordinator(None)
    """Hidden from the panel, since beside the equal-weight pools it could reveal a small group's answers."""
    planned: Interval | None = for_coordinator(None)
    """The pool that the protocol names as its result."""
    truth: float | None = for_coordinator(None)
    outcome: bool | None = for_coordinator(None)

    @property
    def is_decided(self) -> bool:
        """A quantity is decided only by a judgment that the group agreed."""
        return self.consensus is not None and self.consensus.agreed

    def needs_answer(self, flag: Flag) -> bool:
        """No one agreed on a derived consensus, so no one has to explain its range."""
        return self.is_decided or flag.code != "overconfident"

    def drift(self, earlier: ItemResult) -> float | None:
        """Return the largest move of the consensus's three points, as a share of its earlier 90% range."""
        a, b = earlier.consensus if isinstance(earlier, QuantityResult) else None, self.consensus
        if not (a and b and a.p95 > a.p5):
            return None
        return max(abs(b.p5 - a.p5), abs(b.p50 - a.p50), abs(b.p95 - a.p95)) / (a.p95 - a.p5)

    def for_panel(self, *, every_group: bool, may: Comparisons) -> Self:
        changes: dict[str, Any] = {}
        # Beside the experts' own ranges, a weighted pool would tell whose range has which weight.
        if (lead := self.headline) and lead.weights not in ("equal", "groups" if every_group else None):
            changes["headline"] = self._equal_pool(lead.source, is_approximate=True)
        if self.consensus and self.first_pool and not may.first:
            consensus = self.consensus.model_copy(update={"first_pool_mass": None})
            changes |= {"first_pool": None, "consensus": consensus}
        return self.model_copy(update=changes)

    def _equal_pool(self, name: str, **more: object) -> Headline | None:
        """Quote this pool under equal weights, or the linear one if it does not exist."""
        name = name if self.pools.get(name) else "linear"
        return Headline.quoting(pool, name, **more) if (pool := self.pools.get(name)) else None

    def with_headline(self, pooling: Pooling) -> Self:
        """Choose the headline: the agreed judgment, else the protocol's pool, else the linear pool."""
        headline: Headline | None
        if self.consensus and self.consensus.agreed:
            headline = Headline.quoting(self.consensus, "agreed")
        elif self.planned and pooling.planned:
            headline = Headline.quoting(self.planned, pooling.planned, weights=weights_of(pooling))
        elif self.weighted and (linear := self.weighted.pools["linear"]):
            headline = Headline.quoting(linear, "linear", weights=weights_of(pooling))
        else:
            headline = self._equal_pool(pooling.planned or "linear")
        return self.model_copy(update={"headline": headline})

    @property
    def pool_places(self) -> dict[str, str]:
        """Whether each pool's median is below, inside or above the headline's range.

        Pools that mostly miss the truth are left out.
        """
        if self.headline is None:
            return {}
        own = self.headline.range
        slack = 1e-6 * max(abs(own.low), abs(own.high))
        low, high = own.low - slack, own.high + slack
        return {
            name: "below" if pool.p50 < low else "above" if pool.p50 > high else "inside"
            for name, pool in self.pools.items()
            if pool and not mostly_misses(name)
        }


@dataclass(frozen=True)
class QuantityCase(Case[Quantity, QuantityResult]):
    counted: Bools
    """Marks the experts whose answers give a curve."""
    curves: Curves


def _density(curves: Curves, consensus: Floats, question: Quantity, shown: Ints) -> Density | None:
    own = np.sort(curves.quantile(np.array([0.02, 0.98])), axis=0)
    outlying = round(0.05 * (len(own) - 1))
    low, high = min(own[outlying, 0], consensus[0]), max(own[-1 - outlying, 1], consensus[2])
    each = np.diff(curves.cdf(np.linspace(low, high, _CHART_CELLS + 1)))
    heights = each.mean(axis=0)
    if not (top := heights.max()) > 0:
        return None
    ends = to_natural(np.array([low, high]), question)
    experts = (100 * each[shown] / top).round().astype(int).tolist()
    return Density(low=ends[0], high=ends[1], heights=(heights / top).round(3).tolist(), experts=experts)


def _first_curves(history: History[Quantity], counted: Bools) -> tuple[Curves, Floats] | None:
    """Return the first-round curves of the people counted now, with equal weights.

    Returns None if only one or two of a larger panel have one, since their pool would reveal their answers.
    """
    before, after = paired(history.first, history.now)
    same = before[has_curve(history.first.answers, history.question)[before] & counted[after]]
    if len(same) < min(FEWEST_ANSWERS, counted.sum()):
        return None
    return curves_of(replace(history, rounds=history.rounds[:1]), same), pools.equal_weights(len(same))


def _pools(history: History[Quantity], counted: Bools, curves: Curves) -> dict[str, Any]:
    """Compute the result's fields that hold pools, and the notes on them."""
    pooling, weights = history.plan.pooling, item_pools.planned_weights(history, counted)
    equal = item_pools.all_pools(history, counted, curves, pools.equal_weights(counted.sum()))
    weighted = None if weights is None else item_pools.all_pools(history, counted, curves, weights)
    cooke = item_pools.cooke_pools(history)
    notes, planned = [], None
    if equal["pools"]["log"] is None:
        notes.append("There is no logarithmic pool, because no range of values is possible for every expert.")
    elif sure := int(sure_of_one_value(curves).sum()):
        notes.append(
            f"The logarithmic and Bayesian pools leave out {count(sure, 'expert')} sure of one value."
        )
    if history.now.agreed is not None and not has_curve(history.now.agreed[None], history.question)[0]:
        notes.append("The group’s agreed judgment gives no range, so the result is the pool.")
    if pooling.weighted and not weighted:
        notes.append("There is no weighted pool, because no one who answered has any weight.")
    elif pooling.planned:
        planned = ((weighted or equal)["pools"] | {"cooke": cooke.get(pooling.cooke or "")})[pooling.planned]
    return {
        **equal,
        "refits": LazyTuple(lambda: refits(history)),
        "weighted": weighted
        and WeightedPools(**weighted, refits=LazyTuple(lambda: refits(history, weighted=True))),
        "cooke": cooke,
        "planned": planned,
        "scenarios": LazyTuple(lambda: item_pools.scenarios(history, counted, curves, weights)),
        "notes": notes,
    }


def _event_pools(question: Quantity, beliefs: Floats, own: Floats) -> EventPools:
    """Pool the best estimates, by the stated widths if all used the same probabilities, else the 90% ones."""
    ends = beliefs[:, 1] if (beliefs[:, 0] == beliefs[0, 0]).all() else own
    return EventPools.of(question, own[:, 1], ends[:, -1] - ends[:, 0])


class Quantities(Family[Quantity, QuantityResult]):
    """The family of uncertain quantities. The module `beliefs` describes the layout of its answers."""

    result_type = QuantityResult
    one_row = False

    def claims(self, cells: Cells) -> Bools:
        interval = cells.filled("lower") | cells.filled("best") | cells.filled("upper")
        unable = np.isinf(cells.numbers("value"))
        return interval | unable | (cells.filled("probability") & cells.filled("value"))

    def infer(self, item: str, facts: Mapping[str, Any], scale: Scale | None) -> Quantity:
        return infer_quantity(item, facts)

    def gather(self, question: Quantity, cells: Cells, rows: Ints, judge: Ints) -> tuple[Floats, Bools]:
        return gather_beliefs(question, cells, rows, judge)

    def summarise(self, history: History[Quantity]) -> Case[Quantity, QuantityResult]:
        question, now = history.question, history.now
        counted = has_curve(now.answers, question)
        common: dict[str, Any] = {
            "item": question.item_id,
            "criterion": question.criterion,
            "round": now.round,
            "n": int(counted.sum()),
            "unable": int((~now.able).sum()),
            "truth": question.truth,
            "outcome": question.outcome,
            "set_aside": without_curve(history),
        }
        if not counted.any():
            return Case(history, QuantityResult(**common))

        curves, weights = curves_of(history, counted), pools.equal_weights(common["n"])
        # The consensus quotes the experts, so it comes from the exact curves whichever are pooled.
        exact = (
            curves if history.plan.pooling.curves == "exact" else exact_curves(now.answers[counted], question)
        )
        at = Percentiles.of(history)
        own = to_natural(exact.quantile(at.p), question)
        agreed = None if now.agreed is None else _stated(at, now.agreed)
        consensus = panel_quantiles(own, 0.5, question) if agreed is None else agreed
        low, _, high = working = to_working(consensus[:3], question)
        pool_mass = pools.linear_mass(curves, low, high, weights=weights)

        first_pool, first_pool_mass = None, None if history.previous else pool_mass
        if history.previous and (first := _first_curves(history, counted)):
            first_pool = at.interval(pools.linear_quantiles(first[0], at.p, weights=first[1]))
            first_pool_mass = pools.linear_mass(first[0], low, high, weights=first[1])

        by_median = np.lexsort((own[:, 2], own[:, 0], own[:, 1]))
        result = QuantityResult(
            **common,
            consensus=Consensus(
                **at.fields(consensus),
                agreed=agreed is not None,
                pool_mass=pool_mass,
                first_pool_mass=first_pool_mass,
            ),
            **_pools(history, counted, curves),
            first_pool=first_pool,
            event_pools=_event_pools(question, now.answers[counted], own[:, :3]) if question.event else None,
            density=_density(curves, working, question, pools.thin_by_rank(by_median, _CHART_CURVES)),
            intervals=LazyTuple(
                lambda: tuple(
                    Interval(**at.fields(row)) for row in own[pools.thin_by_rank(by_median, _CHART_EXPERTS)]
                )
            ),
            groups=tuple(
                GroupQuantity(
                    **at.fields(panel_quantiles(own[members[counted]], 0.5, question)), group=name, n=size
                )
                for name, members in history.by_group().items()
                if (size := int(members[counted].sum()))
            ),
        )
        return QuantityCase(history, result.with_headline(history.plan.pooling), counted, curves)

    def describe(self, question: Quantity, answer: Floats) -> str:
        p, x = answer[:, ~np.isnan(answer[0])]
        if not len(p):
            return "Outside their field"
        values = numbers(*x)
        if len(p) == 3 and p[1] == 0.5:
            return f"{values[1]} ({values[0]} to {values[2]})"
        if len(p) <= 5 or not has_curve(answer[None], question)[0]:
            return " / ".join(values)
        return str(interval_of(question, answer))

    def own(self, question: Quantity, answer: Floats) -> Interval | None:
        return interval_of(question, answer)

    def positions(self, question: Quantity, answers: Floats) -> Floats:
        medians = np.full(len(answers), np.nan)
        counted, halfway = has_curve(answers, question), answers[:, 0] == 0.5
        stated = counted & halfway.any(axis=1)
        medians[stated] = to_working(answers[stated, 1, halfway[stated].argmax(axis=1)], question)
        if (others := counted & ~stated).any():
            medians[others] = exact_curves(answers[others], question).quantile(MEDIAN_AND_90[1:2])[:, 0]
        return to_natural(medians, question)

    def sides(self, question: Quantity, positions: Floats) -> dict[str, Bools]:
        return sides_by_thirds(positions)

    def differs(self, before: Floats, after: Floats) -> Bools:
        width = max(before.shape[2], after.shape[2])
        a, b = (
            np.pad(beliefs, ((0, 0), (0, 0), (0, width - beliefs.shape[2])), constant_values=np.nan)
            for beliefs in (before, after)
        )
        return np.asarray(((a != b) & ~(np.isnan(a) & np.isnan(b))).any(axis=(1, 2)))


def _stated(at: Percentiles, answer: Floats) -> Floats | None:
    """Return one answer's percentiles, or None if it gives no curve."""
    if not has_curve(answer[None], at.question)[0]:
        return None
    values = to_natural(exact_curves(answer[None], at.question).quantile(at.p)[0], at.question)
    return np.array(round_significant(values))


def interval_of(question: Quantity, answer: Floats) -> Interval | None:
    """Return one answer's median and range, or None if it gives no curve."""
    values = _stated(at := Percentiles(question, question.range_level), answer)
    return None if values is None else Interval(**at.fields(values))
