"""The flag `overconfident`: the consensus is narrower than the panel's own views."""

from dataclasses import replace
from math import floor

import numpy as np

from delphi.analysis.base.family import Case
from delphi.analysis.base.judgments import History
from delphi.analysis.base.results import Flag
from delphi.analysis.families.quantities.beliefs import has_curve, to_working
from delphi.analysis.families.quantities.expert_curves import curves_of
from delphi.analysis.families.quantities.headline import Headline
from delphi.analysis.families.quantities.summary import Consensus, QuantityResult
from delphi.formatting import numbers, percent, rounded
from delphi.protocol.rules.rule import FEWEST_ANSWERS
from delphi.questions.quantity import Quantity
from delphi.stats.pooling import pools

THRESHOLD = 0.70
"""The flag is raised if the pool gives the consensus's 90% range less than this probability."""


def rounded_mass(mass: float) -> float:
    """Round a pool mass to a whole percent, but never up to the threshold that it misses."""
    whole = int(rounded(100 * mass))
    return (min(whole, floor(100 * THRESHOLD) - 1) if mass < THRESHOLD else whole) / 100


def _share(mass: float) -> str:
    return percent(rounded_mass(mass))


def _advice(consensus: Consensus, headline: Headline | None, *, from_first: bool) -> str:
    """Say what to report. Only a range that the group itself agreed calls for its explanation."""
    pool = f"the {'first round’s ' * from_first}linear pool"
    if consensus.agreed:
        return f"Ask the group to explain its range, and report {pool} beside it."
    if from_first or (headline and headline.source != "linear"):
        return f"Report the result with {pool} beside it. Do not quote the typical answer’s range."
    return "Report the pooled result, and do not quote the typical answer’s range."


def detect(case: Case[Quantity, QuantityResult]) -> Flag | None:
    consensus = case.result.consensus
    if consensus is None:
        return None
    now = consensus.pool_mass
    first = consensus.first_pool_mass if case.history.previous else None
    lowest = now if first is None else min(now, first)
    if lowest >= THRESHOLD:
        return None
    low, high = numbers(consensus.p5, consensus.p95)
    name, question = case.history.conclusion_name, case.history.question
    claim = f"The {name} gives a 90% chance to {low} to {question.with_unit(high)}."
    if first is None or first >= THRESHOLD:
        finding = f"Pooled, the experts’ own answers give that range only {_share(now)}."
    elif now >= THRESHOLD:
        finding = (
            f"Pooled, their answers in this round give that range {_share(now)}, "
            f"but their first, independent answers gave it only {_share(first)}."
        )
    else:
        finding = (
            f"Pooled, the experts’ own answers give that range only {_share(now)}, "
            f"and their first, independent answers gave it {_share(first)}."
        )
    # The title describes the consensus against the pool that disagrees most.
    from_first = first is not None and first < now
    pool = (case.result.first_pool if from_first else case.result.pools["linear"]) or consensus
    narrower = consensus.p95 - consensus.p5 <= pool.p95 - pool.p5
    return Flag(
        code="overconfident",
        title="Narrower than the panel’s own views" if narrower else "Away from the panel’s own views",
        message=f"{claim} {finding}",
        advice=_advice(consensus, case.result.headline, from_first=first is not None and first < THRESHOLD),
        degree=THRESHOLD - lowest,
        evidence={"pool_mass": now} | ({} if first is None else {"first_pool_mass": first}),
    )


def _first_round_mass(history: History[Quantity], consensus: Consensus) -> float:
    """Return the probability that the whole first round's pool gives to the consensus's range."""
    counted = has_curve(history.first.answers, history.question)
    if (n := int(counted.sum())) < FEWEST_ANSWERS:
        return 1
    low, high = to_working(np.array([consensus.p5, consensus.p95]), history.question)
    curves = curves_of(replace(history, rounds=history.rounds[:1]), counted)
    return pools.linear_mass(curves, low, high, weights=pools.equal_weights(n))


def from_published(consensus: Consensus, history: History[Quantity] | None) -> Flag | None:
    """Raise the flag from the panel's published figures alone, so that it says nothing about who left."""
    if min(consensus.pool_mass, _first_round_mass(history, consensus) if history else 1) >= THRESHOLD:
        return None
    when = "this round" if consensus.pool_mass < THRESHOLD else "the first round"
    name = history.conclusion_name if history else "agreed judgment" if consensus.agreed else "typical answer"
    return Flag(
        code="overconfident",
        title="Differs from the panel’s own views",
        message=f"Pooled, the experts’ answers in {when} often fall outside the {name}’s range.",
        advice=f"Read that range beside the linear pool of {when}.",
    )
