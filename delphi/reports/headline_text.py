"""The headline in words, and each pool with its record in public studies."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import mode
from typing import Any

from delphi.analysis.families.quantities.headline import (
    HELD_THE_TRUTH,
    PUBLIC_QUESTIONS,
    PUBLIC_STUDIES,
    Headline,
    mostly_misses,
)
from delphi.analysis.families.quantities.item_pools import Interval
from delphi.analysis.families.quantities.summary import QuantityResult
from delphi.formatting import from_to, listed, number, percent, quantiles
from delphi.i18n import _
from delphi.questions.quantity import Quantity
from delphi.questions.single_value import Estimate

POOL_NAMES = {
    "linear": "Linear pool",
    "log": "Logarithmic pool",
    "quantile-average": "Quantile average",
    "histogram": "Pooled histograms",
    "bayesian": "Bayesian normal",
    "cooke": "Cooke’s pool",
}
PUBLIC_RECORD = (
    f"{PUBLIC_QUESTIONS} questions with known answers in {PUBLIC_STUDIES} public studies "
    "from the TU Delft expert judgment database"
)


def _points(question: Quantity, headline: Headline) -> list[str]:
    values = headline.range.low, headline.p50, headline.range.high
    return list(map(question.bare, values)) if isinstance(question, Estimate) else quantiles(*values)


def figures(question: Quantity, headline: Headline) -> str:
    """State the median and the range without their unit, as in “8 (2.1 to 31)”."""
    if not isinstance(question, Estimate):
        return str(headline)
    low, middle, high = _points(question, headline)
    return f"{middle} ({from_to(low, high)})"


def common_level(entries: Iterable[Any]) -> float:
    """Return the level of most of these items' ranges, which a table then need not repeat."""
    return float(mode([entry.result.headline.range.level for entry in entries] or [90]))


def source(headline: Headline) -> str:
    """Say in a few words where a headline comes from."""
    if headline.source == "agreed":
        return "Agreed by the group"
    if headline.source == "first-round":
        return f"Median, with round {headline.range_round}’s range"
    is_weighted = headline.weights in ("groups", "experts") or (
        headline.weights == "cooke" and headline.source != "cooke"
    )
    return POOL_NAMES[headline.source] + ", weighted" * is_weighted


def sentence(question: Quantity, headline: Headline) -> str:
    """State the headline for a lay reader, in the current language."""
    low, middle, high = _points(question, headline)
    value, ends = question.with_unit(middle), from_to(low, question.with_unit(high))
    if headline.source == "agreed":
        lead = _("The group agreed on %(value)s.", value=value)
    elif headline.source == "first-round":
        lead = _("The panel’s middle answer is %(value)s.", value=value)
    else:
        lead = _("All answers taken together give a middle estimate of %(value)s.", value=value)
    if headline.range_round is None:
        level = number(headline.range.level)
        spread = _("They give a %(level)s%% chance to the range %(ends)s.", level=level, ends=ends)
    elif headline.is_approximate:
        spread = _(
            "Nearly all answers in round %(n)s lay within %(ends)s.", n=headline.range_round, ends=ends
        )
    else:
        spread = _(
            "Apart from the most extreme, the answers in round %(n)s lay within %(ends)s.",
            n=headline.range_round,
            ends=ends,
        )
    return f"{lead} {spread}"


def wild_answers(entry: Any) -> list[str]:
    """Tell the coordinator of possible slips in the rounds that an estimate's headline draws on."""
    last = entry.result
    rounds = {last.round, last.headline.range_round} if last.headline else set()
    found: dict[float, list[str]] = {}
    for result in entry.results:
        for value in getattr(result, "wild", ()) if result.round in rounds else ():
            found.setdefault(value, []).append(str(result.round))
    return [
        f"One answer in round{'s' * (len(own) > 1)} {listed(own)}, {entry.question.shown(value)}, lies far "
        "from all the others. It counts in the mean and can stretch the range, so check that it is no slip."
        for value, own in found.items()
    ]


def held_the_truth(name: str) -> str:
    """State how often a pool's 90% range held the truth in public studies."""
    return percent(HELD_THE_TRUTH[name])


@dataclass(frozen=True)
class PoolRow:
    name: str
    interval: Interval
    held: str
    """How often such a range held the truth. A protocol's own weights have no such record."""
    mostly_misses: bool


def pool_rows(result: QuantityResult) -> list[PoolRow]:
    """List the pools that exist, those that mostly miss the truth last."""
    weighted = result.weighted.pools if result.weighted else {}
    rows = [
        *((POOL_NAMES[key], pool, key, True) for key, pool in result.pools.items()),
        *((f"{POOL_NAMES[key]}, weighted", pool, key, False) for key, pool in weighted.items()),
        *((f"Cooke’s, {key} weights", pool, f"cooke-{key}", True) for key, pool in result.cooke.items()),
    ]
    found = [
        PoolRow(name, pool, held_the_truth(key) if is_measured else "", mostly_misses(key))
        for name, pool, key, is_measured in rows
        if pool
    ]
    return sorted(found, key=lambda row: row.mostly_misses)
