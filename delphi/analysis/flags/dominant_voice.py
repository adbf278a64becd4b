"""The flag `dominant-voice`: the agreed judgment, or the revisions, follow one expert and not the panel.

It uses medians and the signs of moves, so that the size of one answer never matters.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from delphi.analysis.base.results import Flag
from delphi.analysis.flags import pictures
from delphi.analysis.flags.significance import SIGNIFICANCE_LEVEL
from delphi.analysis.flags.stances import Stances
from delphi.formatting import percent
from delphi.stats import Floats, Ints
from delphi.stats.base.followers import RIVALS, find_leader, net_moves_toward, rival_places
from delphi.stats.base.robust import is_wild, mean_deviation
from delphi.stats.ratings.descriptives import binomial_sf

_TITLE = "Follows one voice"
_ADVICE = "Check whether an argument or a person’s standing won. Ask for private judgments again if in doubt."
_FOLLOWED = 0.35
"""The least share of the distance to one expert that the others must have moved."""
_FAR_OUT, _AGREED_FAR_OUT = 2.5, 1.5
"""How far from the others' median, in their mean deviations, an expert or an agreed judgment stands out."""
FEWEST_PEOPLE, FEWEST_ITEMS = 6, 4
LEVEL_ACROSS_ITEMS = 0.02
_LEAST_SHARE = 2 / 3
"""The least share of revisions that came closer to a leader. Mere wavering brings over half to someone."""

_Scores = tuple[Ints, Floats, Floats, int]
"""Some experts, their scores, those of the rival places, and the most that a score can be."""


def _named(stances: Stances, position: int) -> tuple[str]:
    history = stances.case.history
    return (history.roster.experts[history.now.experts[position]],)


def _agreed_with_one(stances: Stances) -> Flag | None:
    """Flag an agreed judgment that is next to one expert's, and far from the median and the others."""
    who = np.flatnonzero(~np.isnan(stances.now))
    if (agreed := stances.agreed) is None or len(who) < 3:
        return None
    k = who[np.abs(stances.now[who] - agreed).argmin()]
    theirs, others = stances.now[k], stances.now[who[who != k]]
    others = others[~is_wild(others)]
    centre, gap = float(np.median(others)), abs(theirs - agreed)
    lead, spread = abs(agreed - centre), np.abs(others - centre).mean()
    is_alone = gap <= 0.3 * lead and np.abs(others - agreed).min() > 2 * gap
    beyond = ((others - agreed) * np.sign(agreed - centre) > 0).sum()
    if not is_alone or lead < max(_AGREED_FAR_OUT * spread, 1e-9 * abs(agreed)) or beyond > 0.1 * len(who):
        return None
    is_proposed = stances.case.history.is_proposed
    name, label = ("proposal", "Proposed") if is_proposed else ("agreed judgment", "Agreed")
    return Flag(
        code="dominant-voice",
        title=_TITLE,
        message=(
            f"The {name}, {stances.worded(agreed)}, follows one expert’s {stances.worded(theirs)}. "
            f"The others’ median is {stances.worded(centre)}."
        ),
        advice=_ADVICE,
        degree=lead / (lead + spread),
        evidence={"followed": (agreed - centre) / (theirs - centre)},
        experts=_named(stances, k),
        picture=stances.picture({"Own judgments": stances.now}, mark=agreed, mark_label=label),
    )


def _moved_to(stances: Stances, k: int, way: float) -> Flag | None:
    """Flag a move, beyond chance, toward this expert, if they stood alone at an end and held firm."""
    revisions = stances.revisions
    theirs, others = revisions.before[k], revisions.without(k).without_wild()
    start, end = float(np.median(others.before)), float(np.median(others.after))
    lead, moves = way * (theirs - start), way * (others.after - others.before)
    if (way * others.before >= way * theirs).any() or abs(revisions.after[k] - theirs) > 0.25 * lead:
        return None
    spread, followed = mean_deviation(others.before), way * (end - start) / lead
    # Experts who follow one voice draw closer together. New evidence would shift them all equally.
    if followed < _FOLLOWED or lead < _FAR_OUT * spread or mean_deviation(others.after) > 0.75 * spread > 0:
        return None
    if (p := float(binomial_sf((moves > 0).sum(), np.count_nonzero(moves)))) > SIGNIFICANCE_LEVEL:
        return None
    return Flag(
        code="dominant-voice",
        title=_TITLE,
        message=(
            f"One expert had said {stances.worded(theirs)}. The others’ median moved toward that, "
            f"from {stances.worded(start)} to {stances.worded(end)}."
        ),
        advice=_ADVICE,
        degree=min(followed, 1) * lead / (lead + spread),
        evidence={"p": p, "followed": followed},
        experts=_named(stances, revisions.who[k]),
        picture=stances.both_rounds(mark=theirs, mark_label="That expert"),
    )


def _moved_to_one(stances: Stances) -> Flag | None:
    revisions = stances.revisions
    if len(revisions.who) < FEWEST_PEOPLE:
        return None
    way = float(np.sign(np.sign(revisions.after - revisions.before).sum()))
    outermost = np.argsort(-way * revisions.before)[:3]
    places = way * revisions.before[outermost]
    # The very outermost answer may be a slip, so the next is tried too.
    alone = outermost[:2][places[:2] > places[1:]]
    return next(filter(None, (_moved_to(stances, k, way) for k in alone.tolist())), None)


def on_item(stances: Stances) -> Flag | None:
    return _agreed_with_one(stances) or _moved_to_one(stances)


def _moves(stances: Stances) -> Iterator[_Scores]:
    """Score each expert, in each step from one round to the next, by the moves that came closer to them."""
    for earlier, later in pairwise(stances.case.history.rounds):
        step, known = stances.paired(earlier, later), ~np.isnan(stances.of(earlier))
        if moved := int((step.before != step.after).sum()):
            places = np.append(
                stances.of(earlier)[known], rival_places(stances.of(earlier)[known], step.after)
            )
            scores = net_moves_toward(places, step.before, step.after)
            yield earlier.experts[known], scores[:-RIVALS], scores[-RIVALS:], moved


def _agreements(stances: Stances) -> Iterator[_Scores]:
    """Score each expert by how many are further from the agreed judgment, less how many are nearer."""
    known = ~np.isnan(stances.now)
    if stances.agreed is not None and known.any():
        own = stances.now[known]
        distances = np.abs(np.append(own, rival_places(own)) - stances.agreed)
        rising = np.sort(distances[:-RIVALS])
        nearer, not_further = rising.searchsorted(distances), rising.searchsorted(distances, "right")
        scores = (len(own) - not_further - nearer).astype(np.float64)
        yield stances.case.history.now.experts[known], scores[:-RIVALS], scores[-RIVALS:], len(own) - 1


def _by_item(stances: Sequence[Stances], score: Callable[[Stances], Iterator[_Scores]]) -> list[Floats]:
    """Return a row for each item: the experts' scores, the rivals' scores and the most that they can be.

    An item's criteria share a weight of one, since answers on them tend to go together.
    """
    experts, cells = len(stances[0].case.history.roster.experts), dict[str, list[list[_Scores]]]()
    for each in stances:
        if found := list(score(each)):
            cells.setdefault(each.item, []).append(found)
    rows = []
    for own in cells.values():
        row, answered = np.zeros(experts + RIVALS + 1), np.arange(experts + RIVALS + 1) >= experts
        for who, scores, rivals, most in (step for steps in own for step in steps):
            row[who] += scores
            row[experts:] += np.append(rivals, most)
            answered[who] = True
        rows.append(np.where(answered, row / len(own), np.nan))
    return rows


def across_items(stances: Sequence[Stances]) -> Flag | None:
    """Look for one leader over all items and all rounds so far."""
    for score in (_agreements, _moves):
        if len(rows := _by_item(stances, score)) < FEWEST_ITEMS:
            continue
        scores, rivals, most = np.split(np.array(rows), [-RIVALS - 1, -1], axis=1)
        leader = find_leader(scores, rivals, fewest_items=FEWEST_ITEMS, level=LEVEL_ACROSS_ITEMS)
        if leader is None:
            continue
        answered = ~np.isnan(scores)
        shares = (1 + np.nansum(scores, axis=0) / np.maximum(most[:, 0] @ answered, 1e-9)) / 2
        share, items = float(shares[leader.column]), int(answered[:, leader.column].sum())
        shares = shares[answered.sum(axis=0) >= FEWEST_ITEMS].clip(0, 1)
        if share < _LEAST_SHARE:
            continue
        if score is _agreements:
            finding = (
                "the agreed judgments were closer to one and the same expert’s than to "
                f"{percent(share)} of the others’."
            )
        else:
            finding = (
                f"{percent(share)} of the revisions came closer to one and the same expert’s answer, against "
                f"{percent(float(np.median(shares)))} for a typical member’s. "
                "A move to the panel’s middle does not explain that."
            )
        return Flag(
            code="dominant-voice",
            title=_TITLE,
            message=f"Over {items} items, {finding}",
            advice=_ADVICE,
            degree=share,
            evidence={"p": leader.p, "followed": round(share, 2)},
            experts=(stances[0].case.history.roster.experts[leader.column],),
            picture=pictures.of_values(
                {"Experts": shares},
                (0, 1),
                ("Least followed", "Most"),
                mark=min(share, 1),
                mark_label="That expert",
            ),
        )
    return None
