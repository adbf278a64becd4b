"""The flags on rankings. Most are not raised on a vote that looks like noise."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from delphi.analysis.base.family import Case
from delphi.analysis.base.results import Flag
from delphi.analysis.families.rankings import RankingCase
from delphi.analysis.flags import fragile, pictures
from delphi.analysis.flags.significance import SIGNIFICANCE_LEVEL
from delphi.formatting import listed, number
from delphi.stats.rankings import ranking_clusters
from delphi.stats.ratings.descriptives import binomial_sf

_ENOUGH_TO_TELL = 30
"""Below this value of ballots × (options − 1), even strong agreement cannot be told from noise."""
_STRICT = 0.01
_NAMED = 3


def _patterned(case: RankingCase) -> bool:
    """Return whether the ballots agree, or cluster, more than random ones would."""
    return (case.result.p is not None and case.result.p <= _STRICT) or ranking_clusters.similarity_z_score(
        case.ranks
    ) > 3.5


def _noise(case: RankingCase) -> bool:
    voters, options = case.ranks.shape
    return voters * (options - 1) >= _ENOUGH_TO_TELL and not _patterned(case)


def _beyond_chance(more: float, fewer: float) -> bool:
    """Return whether a majority of `more` to `fewer` passes a one-sided sign test."""
    return bool(binomial_sf(round(more), round(more) + round(fewer)) <= SIGNIFICANCE_LEVEL)


def _named(case: RankingCase, *options: str) -> str:
    names = [f"“{case.history.question.label(option)}”" for option in options[:_NAMED]]
    return listed(names + [f"{len(options) - _NAMED} more"] * (len(options) > _NAMED))


def _cycle(case: RankingCase, *, named: bool) -> Flag | None:
    result, ring = case.result, case.result.circle
    if not ring:
        return None
    links = list(zip(ring, (*ring[1:], ring[0]), strict=True))
    votes = [(result.pairwise[winner][loser], result.pairwise[loser][winner]) for winner, loser in links]
    clear = all(_beyond_chance(*each) for each in votes)
    if _noise(case) and not clear and any(more < 2 * fewer for more, fewer in votes):
        return None
    options = [each.option for each in result.options]
    majorities = [
        f"{_named(case, options[winner])} beats {_named(case, options[loser])} by {more:,} to {fewer:,}"
        for (winner, loser), (more, fewer) in zip(links, votes, strict=True)
    ]
    where = f"In “{case.history.question.text}”, head" if named else "Head"
    return Flag(
        code="cycle",
        title="The majorities run in a circle",
        message=f"{where} to head, {listed(majorities)}. Whichever is chosen, a majority prefers another.",
        advice="Treat these options as level. Discuss what sets them apart, then vote on them alone.",
        strength="clear" if clear else "possible",
        degree=min(more / (more + fewer) for more, fewer in votes),
        options=result.circling,
    )


def cycle(cases: Sequence[Case[Any, Any]]) -> Flag | None:
    """Flag the Condorcet cycles of a round. One flag covers all its lists, since a code appears once."""
    lists = sorted(
        (case for case in cases if isinstance(case, RankingCase)), key=lambda case: case.result.question_id
    )
    found = [flag for case in lists if (flag := _cycle(case, named=len(lists) > 1))]
    found.sort(key=lambda flag: flag.strength != "clear")
    return found[0].model_copy(update={"message": " ".join(f.message for f in found)}) if found else None


def other_winners(case: RankingCase) -> Flag | None:
    """Flag a winner on points who does not win head to head, or on first choices.

    First choices count only if their winner is clearly ahead on them, or loses to most options.
    """
    result = case.result
    points, schulze, firsts = (result.methods[name] for name in ("points", "schulze", "firsts"))
    options, prefer = [each.option for each in result.options], np.array(result.pairwise)
    dissent, clear = {}, False
    if set(points).isdisjoint(schulze):
        rival = options.index(schulze[0])
        verb = "wins" if len(schulze) == 1 else "win"
        dissent[f"{_named(case, *schulze)} {verb} head to head"] = schulze
        clear = _beyond_chance(prefer[rival, 0], prefer[0, rival])
    if set(points).isdisjoint(firsts):
        rival = options.index(firsts[0])
        theirs, leaders = result.options[rival].firsts, result.options[0].firsts
        ahead = _beyond_chance(theirs, leaders)
        if ahead or dissent or 2 * (prefer[:, rival] > prefer[rival]).sum() >= len(options):
            figures = f"{number(theirs)} against {number(leaders)}"
            dissent[f"first choices favour {_named(case, *firsts)} ({figures})"] = firsts
            clear |= ahead
    if not dissent or _noise(case):
        return None
    verb = "has" if len(points) == 1 else "have"
    return Flag(
        code="rule-dependent",
        title="Depends on the method",
        message=f"{_named(case, *points)} {verb} the most points, but {listed(list(dissent))}.",
        advice="Keep to the count that was agreed beforehand, and report the other winners beside it.",
        strength="clear" if clear else "possible",
        degree=len(dissent) / len(result.methods),
        options=tuple(dict.fromkeys([*points, *(option for each in dissent.values() for option in each)])),
    )


def narrow_lead(case: RankingCase) -> Flag | None:
    """Flag a first place that is shared, or that one absence or one swap of neighbours could undo."""
    result, gains = case.result, case.scores[:, :1] - case.scores[:, 1:]
    leads = gains.sum(axis=0).round(9)
    by_absence = leads <= gains.max(axis=0).round(9)
    by_swap = (leads <= 2) & (gains == 1).any(axis=0) & (result.top is not None)
    close = np.flatnonzero(by_absence | by_swap)
    if not len(close) or _noise(case):
        return None
    leader, rival, lead = result.options[0], result.options[close[0] + 1], leads[close[0]]
    first, second = _named(case, leader.option), _named(case, rival.option)
    cause = "One ballot fewer" if by_absence[close[0]] else "One voter swapping the two"
    return Flag(
        code="fragile",
        title=fragile.TITLE,
        message=(
            f"{first} leads {second} by {number(leader.points, 5)} points to {number(rival.points, 5)}. "
            f"{cause} could undo that lead."
            if lead
            else f"{first} and {second} tie on {number(leader.points, 5)} points. One ballot could decide."
        ),
        advice="Report the leaders as level, or discuss them and vote again.",
        strength="clear" if _patterned(case) else "possible",
        degree=1 - lead / leader.points,
        options=(leader.option, rival.option),
    )


def camps(case: RankingCase) -> Flag | None:
    """Flag ballots that form two clusters.

    Only each camp's size and favourite are told: its figures minus a group's could reveal one ballot.
    """
    found = ranking_clusters.two_camps(case.ranks)
    if not found or found.p > SIGNIFICANCE_LEVEL:
        return None
    larger, smaller = case.ranks[found.larger], case.ranks[~found.larger]
    gap = (larger.mean(axis=0) - smaller.mean(axis=0)).round(9)
    theirs, others = (case.result.options[k].option for k in (gap.argmin(), gap.argmax()))
    ends = float(found.along.min()), float(found.along.max())
    return Flag(
        code="two-camps",
        title="Two camps",
        message=(
            f"The ballots fall into two camps, with few between: {len(larger):,} people favour "
            f"{_named(case, theirs)} far more than the other {len(smaller):,}, who lean to "
            f"{_named(case, others)}. The overall order hides that."
        ),
        advice="Hear each camp’s reasons before accepting the order. If the split stays, report it.",
        degree=len(smaller) / len(case.ranks),
        evidence={"p": found.p, "minority": len(smaller)},
        options=(theirs, others),
        people=len(smaller),
        picture=pictures.of_values({"Ballots": found.along}, ends, ("Larger camp", "Smaller camp"), cells=9),
    )
