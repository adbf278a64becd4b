"""The flag `rule-dependent`: most other common rules or pools reach another conclusion."""

import numpy as np

from delphi.analysis.base.family import Case
from delphi.analysis.base.replication import Resamples, replication
from delphi.analysis.base.results import Flag
from delphi.analysis.families.quantities.summary import QuantityResult
from delphi.analysis.families.ratings import RatingCase, as_common_rules_see
from delphi.analysis.flags.fragile import blocking_group, name_groups
from delphi.formatting import listed, number, numbers
from delphi.protocol.rules.outcomes import USUAL_LABELS
from delphi.protocol.rules.rule import VERDICTS, common_rules, common_samples
from delphi.questions.quantity import Quantity
from delphi.stats import Bools

_TITLE = "Depends on the method"
_ADVICE = "Keep to the method in the protocol, and report beside it that others conclude otherwise."
_FIRM, _RECURS = 0.7, 0.5
"""The least replication of the study's verdict, and of its difference from the others."""
_LARGE_PANEL = 200
"""From this size the other rules' verdicts seldom waver, so they are not resampled."""
_POOLS = {"linear": "linear pool", "quantile-average": "quantile average", "histogram": "pooled histograms"}


def _recurrence(case: RatingCase, is_three_way: bool) -> float:
    """Return the chance that another panel gives the same verdict, and most common rules another."""
    (poll,) = case.polls

    def recurs(drawn: Resamples) -> Bools:
        tallies, scale = as_common_rules_see(drawn.tallies(poll.columns, len(poll.panel)), poll)
        others = np.array(
            [rule.on(scale).signs[rule.apply(sample)] for rule, sample in common_samples(tallies, scale)]
        )
        differ = others != poll.sign if is_three_way else (others > 0) != (poll.sign > 0)
        return np.asarray(case.repeats(drawn) & (2 * differ.sum(axis=0) > len(others)))

    groups = case.history.now.groups if poll.rule.by_group else None
    return replication(poll.columns, groups, recurs, width=case.width, is_rough=True)


def in_ratings(case: RatingCase) -> Flag | None:
    (poll,), verdicts = case.polls, case.result.methods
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
    # Near its limit any rule differs from others, and the replication says so already.
    if (case.replication or 0) < _FIRM:
        return None
    if case.result.n < _LARGE_PANEL and _recurrence(case, is_three_way) < _RECURS:
        return None
    row, cause = blocking_group(case), ""
    if row is not None:
        cause = f", because of {name_groups(case, [row])} alone"
    conclusions = [
        f"{listed(titles)} would find {USUAL_LABELS[verdict].lower()}"
        for verdict in VERDICTS.values()
        if (titles := [f"“{title}”" for title in dissenting if dissenting[title] == verdict])
    ]
    return Flag(
        code="rule-dependent",
        title=_TITLE,
        message=f"The study’s rule finds {poll.worded(poll.outcome)}{cause}. {'. '.join(conclusions)}.",
        advice=_ADVICE,
        degree=abs(poll.sign) + len(dissenting) / len(verdicts),
        evidence={"dissenting": len(dissenting), "methods": len(verdicts)},
        groups=() if row is None else tuple(filter(None, [poll.groups[row]])),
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
