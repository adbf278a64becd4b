"""The flag `rule-dependent`: most other common rules or pools reach another conclusion."""

from delphi.analysis.base.family import Case
from delphi.analysis.base.results import Flag
from delphi.analysis.families.quantities.summary import QuantityResult
from delphi.analysis.families.ratings import RatingCase
from delphi.formatting import listed, number, numbers
from delphi.protocol.rules.outcomes import USUAL_LABELS
from delphi.protocol.rules.rule import VERDICTS, common_rules
from delphi.questions.quantity import Quantity

_TITLE = "Depends on the method"
_ADVICE = "Keep to the method in the protocol, and report beside it that others conclude otherwise."
_POOLS = {"linear": "linear pool", "quantile-average": "quantile average", "histogram": "pooled histograms"}


def in_ratings(case: RatingCase) -> Flag | None:
    (poll,) = case.polls
    if not (verdicts := case.result.methods):
        return None
    # A rule that has no way to put an item out, or none to leave it open, is compared only on what is in.
    is_three_way = len({outcome.verdict for outcome in poll.rule.possible_outcomes}) == len(USUAL_LABELS)
    own = poll.outcome.verdict
    dissenting = {
        rule.title: other
        for rule in common_rules()
        if (other := verdicts[rule.name]) != own and (is_three_way or "in" in (own, other))
    }
    if 2 * len(dissenting) <= len(verdicts):
        return None
    conclusions = [
        f"{listed(titles)} would find {USUAL_LABELS[verdict].lower()}"
        for verdict in VERDICTS.values()
        if (titles := [f"“{title}”" for title in dissenting if dissenting[title] == verdict])
    ]
    return Flag(
        code="rule-dependent",
        title=_TITLE,
        message=f"The study’s rule finds {poll.worded(poll.outcome)}. {'. '.join(conclusions)}.",
        advice=_ADVICE,
        degree=abs(poll.sign) + len(dissenting) / len(verdicts),
        evidence={"dissenting": len(dissenting), "methods": len(verdicts)},
    )


def in_pools(case: Case[Quantity, QuantityResult]) -> Flag | None:
    result, places = case.result, case.result.pool_places
    outside = {name: pool.p50 for name in places if places[name] != "inside" and (pool := result.pools[name])}
    if (headline := result.headline) is None or 2 * len(outside) <= len(places):
        return None
    low, high = numbers(headline.range.low, headline.range.high)
    name = case.history.conclusion_name if headline.source == "agreed" else "result"
    medians = [f"the {_POOLS[name]} at {numbers(median)[0]}" for name, median in outside.items()]
    return Flag(
        code="rule-dependent",
        title=_TITLE,
        message=(
            f"The {name}’s {number(headline.range.level)}% range is {low} to "
            f"{case.history.question.with_unit(high)}. "
            f"Most pools have their median outside it: {listed(medians)}."
        ),
        advice=_ADVICE,
        degree=len(outside) / len(places),
        evidence={"dissenting": len(outside), "methods": len(places)},
        people=int(headline.weights != "equal"),  # A weighted range can give one expert's answer away.
    )
