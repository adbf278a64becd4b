"""The flag `group-dissent`: a stakeholder group has another verdict or stands far apart, beyond chance."""

from collections.abc import Iterable
from math import comb

import numpy as np

from delphi.analysis.base.results import Flag
from delphi.analysis.families.polls import Poll
from delphi.analysis.flags import pictures
from delphi.analysis.flags.significance import SIGNIFICANCE_LEVEL, over_polls
from delphi.analysis.flags.stances import Stances
from delphi.formatting import number, percent
from delphi.protocol.rules.rule import FEWEST_ANSWERS
from delphi.stats import Bools, Floats, Ints
from delphi.stats.ratings.rank_tests import mann_whitney_test, probability_of_superiority

_TITLE = "A group disagrees"
_ADVICE = "Show this group’s reasons to everyone, and report its result beside the panel’s."
_LEAST_EFFECT = 0.1
"""How far from one half the probability must be that a member rates higher than a non-member."""
_LARGE_EFFECT, _LARGE_GAP, _STRICT_LEVEL = 0.25, 0.2, 0.01
"""These stricter limits apply where neither the group nor the others reach a consensus."""
LEVEL_IN_ESTIMATES = 0.02


def _gaps(some: Ints, others: Ints) -> Floats:
    """Return the gap between the mean ratings of each pair of tallies, as a share of the scale."""
    counts = np.array([some, others])[..., :-1]
    places = np.arange(counts.shape[-1]) / (counts.shape[-1] - 1)
    own, rest = counts @ places / np.maximum(counts.sum(axis=-1), 1)
    return np.asarray(np.abs(own - rest).round(9))


def _typical(poll: Poll, tally: Ints) -> str:
    if poll.option:
        return poll.stated(tally)
    return f"the median rating is {number(float(np.median(np.repeat(poll.scale.points, tally[:-1]))))}"


@over_polls
def in_polls(poll: Poll, polls: int) -> Flag | None:
    sizes = poll.by_group[:, :-1].sum(axis=1).tolist()
    n = sum(sizes)
    rows = {
        name: row
        for name, row in poll.named_groups.items()
        if FEWEST_ANSWERS <= sizes[row] <= n - FEWEST_ANSWERS
    }
    if not rows:
        return None
    tests = polls * _comparisons([sizes[row] for row in rows.values()], n)
    rests, outcomes, rest_outcomes = (
        poll.panel - poll.by_group,
        poll.group_outcomes,
        poll.outcomes_without_group,
    )
    gaps = _gaps(poll.by_group, rests)
    found = []
    for name, row in rows.items():
        # A group that holds the panel back from a verdict shares the result, but dissents from the others.
        alike = outcomes[row].sign == poll.sign == rest_outcomes[row].sign
        if alike and (poll.sign or gaps[row] < _LARGE_GAP):
            continue
        own, rest = poll.by_group[row, :-1], rests[row, :-1]
        least, level = (_LARGE_EFFECT, _STRICT_LEVEL) if alike else (_LEAST_EFFECT, SIGNIFICANCE_LEVEL)
        if (
            abs(effect := probability_of_superiority(own, rest) - 0.5) >= least
            and (p := tests * mann_whitney_test(own, rest)) <= level
        ):
            found.append((alike, float(f"{p:.6g}"), sizes[row], name, effect))
    if not found:
        return None

    alike, p, _, name, effect = min(found)
    row = rows[name]
    own, rest, outcome, rest_outcome = poll.by_group[row], rests[row], outcomes[row], rest_outcomes[row]
    side = outcome.sign or rest_outcome.sign or poll.sign
    if alike:
        message = (
            f"In the group “{name}”, {_typical(poll, own)}. Among the others, {_typical(poll, rest)}. "
            f"{'Neither reaches a consensus, but they' if poll.rule.decides else 'They'} are far apart."
        )
    else:
        message = (
            f"In the group “{name}”, {poll.stated(own, side)}: {poll.worded(outcome)}. "
            f"Among the others, {poll.stated(rest, rest_outcome.sign or side)}: "
            f"{poll.worded(rest_outcome)}."
        )
    return Flag(
        code="group-dissent",
        title=_TITLE,
        message=message,
        advice=_ADVICE,
        strength="possible" if alike else "clear",
        degree=abs(effect) + (0 if alike else 0.5),
        evidence={"p": p, "superiority": effect + 0.5},
        groups=(name,),
        picture=pictures.of_tallies(poll, {name: own, "The others": rest}),
    )


def _comparisons(sizes: list[int], n: int) -> int:
    """Count the tests of groups of these sizes. Two groups that make up the panel are one comparison."""
    return 1 if len(sizes) == 2 and sum(sizes) == n else len(sizes)


def can_pass(sizes: Iterable[int], n: int, level: float) -> bool:
    """Return whether one of these groups would pass the test if it lay wholly apart from the others."""
    tried = [size for size in sizes if FEWEST_ANSWERS <= size <= n - FEWEST_ANSWERS]
    return any(comb(n, min(size, n - size, 10)) >= 2 * _comparisons(tried, n) / level for size in tried)


def _compared(stances: Stances) -> Bools:
    """Mark the estimates to rank. A wild one is left out, unless no group could then pass the test."""
    history, tame = stances.case.history, stances.is_tame(stances.now)
    sizes = [n for row, n in enumerate(np.bincount(history.now.groups[tame])) if history.roster.groups[row]]
    return tame if can_pass(sizes, int(tame.sum()), LEVEL_IN_ESTIMATES) else ~np.isnan(stances.now)


def in_estimates(stances: Stances) -> Flag | None:
    """Flag a group whose estimates lie mostly above or below the others'. Only their order is used."""
    history, compared = stances.case.history, _compared(stances)
    values, groups = stances.now[compared], history.now.groups[compared]
    levels, places = np.unique(values, return_inverse=True)
    sizes, everyone = np.bincount(groups).tolist(), np.bincount(places)
    rows = [
        row
        for row, size in enumerate(sizes)
        if history.roster.groups[row] and FEWEST_ANSWERS <= size <= len(values) - FEWEST_ANSWERS
    ]
    tests = _comparisons([sizes[row] for row in rows], len(values))
    found = []
    for row in rows:
        own = np.bincount(places[groups == row], minlength=len(levels))
        if (
            abs(effect := probability_of_superiority(own, everyone - own) - 0.5) >= _LARGE_EFFECT
            and (p := tests * mann_whitney_test(own, everyone - own)) <= LEVEL_IN_ESTIMATES
        ):
            found.append((float(f"{p:.6g}"), sizes[row], row, effect))
    if not found:
        return None
    p, _, row, effect = min(found)
    name, inside = history.roster.groups[row], history.now.groups == row
    sides = {name: stances.now[inside], "The others": stances.now[~inside]}
    theirs, others = (stances.worded(float(np.nanmedian(side))) for side in sides.values())
    return Flag(
        code="group-dissent",
        title=_TITLE,
        message=(
            f"In the group “{name}”, the median is {theirs}. Among the others, it is {others}. A member gave "
            f"a {'higher' if effect > 0 else 'lower'} estimate than another person "
            f"{percent(0.5 + abs(effect))} of the time."
        ),
        advice=_ADVICE,
        degree=abs(effect) + 0.5,
        evidence={"p": p, "superiority": effect + 0.5},
        groups=(name,),
        picture=stances.picture(sides),
    )
