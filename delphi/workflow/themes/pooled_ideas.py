"""One ranking from several nominal groups, whose ideas have been matched."""

from dataclasses import dataclass

import numpy as np

from delphi.analysis.themes.counts import pooled_importance
from delphi.stats import Floats
from delphi.stats.rankings.voting import places_of
from delphi.workflow.themes.nominal_groups import IDEAS
from delphi.workflow.themes.workspace import Workspace


@dataclass(frozen=True)
class PooledIdea:
    theme: int | None
    """None for an idea that has no theme, and so stands alone."""
    name: str
    place: int
    importance: float
    """The mean of 1/rank over the voters of all the groups."""
    by_group: dict[int, float]
    """The same within each group that raised it, by the meeting's id."""


def pooled_ideas(space: Workspace) -> list[PooledIdea]:
    """Rank the themes, and the ideas that have none, by their importance over all the groups."""
    groups = space.material.groups
    ranks = {source: (each.meeting, own) for each in groups for source, own in each.reciprocal_ranks.items()}
    voters = {each.meeting: each.voters for each in groups}
    matched: dict[int | str, tuple[str, dict[int, list[Floats]]]] = {}
    for point in space.points_in(IDEAS):
        meeting, own = ranks[point.text.source]
        named: dict[int | str, str] = {
            each: space.labels[each] for each in space.coding.codes.get(point.key, ())
        }
        for key, name in (named or {point.text.source: space.words(point)}).items():
            matched.setdefault(key, (name, {}))[1].setdefault(meeting, []).append(own)
    scores = np.array([pooled_importance(ideas, voters) for _, ideas in matched.values()]).round(12)
    found = [
        PooledIdea(
            key if isinstance(key, int) else None,
            name,
            int(place),
            float(score),
            {id: pooled_importance({id: own}, {id: voters[id]}) for id, own in ideas.items()},
        )
        for (key, (name, ideas)), score, place in zip(matched.items(), scores, places_of(scores), strict=True)
    ]
    return sorted(found, key=lambda each: each.place)
