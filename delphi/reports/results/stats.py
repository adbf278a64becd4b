"""The numbers of any kind of result, in one shape."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from delphi.analysis.base.results import GroupResult, ItemResult
from delphi.analysis.families.choices import ChoiceFigures
from delphi.analysis.families.quantities.estimates import EstimateResult, GroupEstimate
from delphi.analysis.families.quantities.headline import Headline
from delphi.analysis.families.quantities.summary import GroupQuantity, QuantityResult
from delphi.analysis.families.ranking_results import GroupRanking, PanelStanding, RankingResult
from delphi.analysis.families.ratings import RatingFigures
from delphi.protocol.rules.outcomes import TOO_FEW, Outcome
from delphi.protocol.rules.rule import FEWEST_ANSWERS, Rule, Verdict
from delphi.reports.headline_text import source
from delphi.reports.results.measures import Measure
from delphi.stats.ratings.descriptives import moments


class Stats(NamedTuple):
    """A row's numbers in one round, for the panel or for one group. What its kind lacks is None."""

    round: int
    result: ItemResult
    """The whole panel's result, which has the flags and everything else."""
    rule: Rule
    """The rule that judged it."""
    n: int
    unable: int = 0
    outcome: Outcome | None = None
    counts: tuple[int, ...] = ()
    """The answers at each point of the scale, for each option, or in each bin of an estimate's histogram."""
    support: float | None = None
    """The share in favour, who chose the row's option, or who chose the option that its measure follows."""
    median: float | None = None
    low: float | None = None
    high: float | None = None
    """With `low`, the quartiles, or a quantity's headline range. Chances are in percent."""
    mean: float | None = None
    """For a ranking's option, this is its mean rank."""
    sd: float | None = None
    place: int | None = None
    """The place of a ranking's option."""
    place_low: int | None = None
    place_high: int | None = None
    """With `place_low`, the place's 95% interval. Only the whole panel has one."""
    shares: tuple[float, ...] = ()
    """The share of each option of a single choice."""
    level: float | None = None
    source: str = ""
    """For a quantity, the percentage of its range, and where its headline comes from."""

    @property
    def is_withheld(self) -> bool:
        return self.result.kind == "withheld"

    @property
    def written_place(self) -> str:
        """The place with its interval, such as "2 (1–3)", or "" if there is no place."""
        interval = f" ({self.place_low}–{self.place_high})" if self.place_low else ""
        return f"{self.place}{interval}" if self.place else ""


@lru_cache(maxsize=4_096)
def _outcome(label: str | None, verdict: Verdict) -> Outcome | None:
    return Outcome(label, verdict) if label else None


@lru_cache(maxsize=4_096)  # A small panel gives the same few tallies over many items.
def _mean_and_sd(counts: tuple[int, ...], lowest: int) -> tuple[float | None, float | None]:
    if sum(counts) < FEWEST_ANSWERS:
        return None, None
    found = moments(np.array(counts))
    return lowest + found.mean, found.sd


def _of_rating(base: Stats, own: RatingFigures) -> Stats:
    counts = tuple(own.counts.values())
    agreement = getattr(own, "agreement", None)
    mean, sd = (
        (agreement.mean, agreement.sd) if agreement else _mean_and_sd(counts, int(next(iter(own.counts))))
    )
    outcome, support = _outcome(own.outcome, own.verdict), own.support if base.n else None
    return Stats(*base[:5], outcome, counts, support, own.median, own.q1, own.q3, mean, sd)


def _of_choice(base: Stats, own: ChoiceFigures, measure: Measure, option: str | None) -> Stats | None:
    outcome = _outcome(own.outcome, own.verdict)
    if option is None:
        by_name = {each.option: (each.count, each.share) for each in own.options}
        counts, shares = zip(*(by_name.get(name, (0, 0)) for name in measure.options or [""]), strict=True)
        support = shares[measure.followed] if base.n else None
        return base._replace(outcome=outcome, counts=counts, shares=shares, support=support)
    if not (found := next((each for each in own.options if each.option == option), None)):
        return None
    if outcome and outcome != TOO_FEW:
        outcome = base.rule.outcome_for(found.verdict)
    counts = found.count, base.n - found.count
    return base._replace(outcome=outcome, counts=counts, support=found.share if base.n else None)


def _of_estimate(base: Stats, own: EstimateResult | GroupEstimate, factor: float) -> Stats:
    def shown(value: float | None) -> float | None:
        return None if value is None else factor * value

    base = base._replace(median=shown(own.median), low=shown(own.q1), high=shown(own.q3))
    if isinstance(own, GroupEstimate):
        return base
    counts = own.histogram.counts if own.histogram else ()
    return base._replace(outcome=own.conclusion, counts=counts, mean=shown(own.mean), sd=shown(own.sd))


def stats_of(
    result: ItemResult, rule: Rule, measure: Measure, *, group: str, option: str | None, factor: float
) -> Stats | None:
    """Read a result's numbers, or those of one group in it. Return None if it has none for that group."""
    own: ItemResult | GroupResult | None = result
    if group:
        own = next((each for each in result.groups if each.group == group), None)
    if own is None:
        return None
    base = Stats(result.round, result, rule, own.n, getattr(own, "unable", 0))
    match own:
        case RatingFigures():
            return _of_rating(base, own)
        case ChoiceFigures():
            return _of_choice(base, own, measure, option)
        case RankingResult() | GroupRanking() if option is not None:
            found = next((each for each in own.options if each.option == option), None)
            if isinstance(found, PanelStanding):
                base = base._replace(place_low=found.place_low, place_high=found.place_high)
            return base._replace(mean=found.mean_rank, place=found.place) if found else None
        case EstimateResult() | GroupEstimate():
            return _of_estimate(base, own, factor)
        case QuantityResult() | GroupQuantity():
            if interval := own.headline if isinstance(own, QuantityResult) else own:
                ends, named = interval.range, source(interval) if isinstance(interval, Headline) else ""
                return base._replace(
                    median=interval.p50, low=ends.low, high=ends.high, level=ends.level, source=named
                )
    return base._replace(outcome=None if group else result.conclusion)
