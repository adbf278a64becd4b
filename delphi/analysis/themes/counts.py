"""Counting the people behind each theme, and pooling nominal groups' rankings of matched ideas."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from delphi.analysis.base.judgments import History
from delphi.analysis.families.ballots import options_of, scores_of
from delphi.analysis.themes.coding import Codes
from delphi.analysis.themes.points import Point
from delphi.questions.base import Question
from delphi.stats import Floats
from delphi.stats.rankings.voting import ranks_of

OTHER_GROUPS = ""


@dataclass(frozen=True)
class ThemeCount:
    theme: int
    people: int
    points: int
    sides: Counter[str]
    """The people on each side. Over several items, one person can be on more than one."""
    groups: Counter[str]
    """The people in each group that may be shown, and under `OTHER_GROUPS` the rest."""


def count_themes(points: Iterable[Point], codes: Codes, groups: Collection[str] = ()) -> list[ThemeCount]:
    """Count the people who raised each theme, commonest first. Only `groups` are counted by name."""
    texts: dict[int, list[tuple[str, str, str]]] = {}
    for point in points:
        text = point.text
        for theme in codes.get(point.key, ()):
            group = text.group if text.group in groups else OTHER_GROUPS
            texts.setdefault(theme, []).append((text.expert or text.source, text.side, group))
    found = [
        ThemeCount(
            theme,
            len({person for person, _, _ in own}),
            len(own),
            Counter(side for _, side in {(person, side) for person, side, _ in own} if side),
            Counter(group for _, group in {(person, group) for person, _, group in own} if groups),
        )
        for theme, own in texts.items()
    ]
    return sorted(found, key=lambda each: (-each.people, each.theme))


def reciprocal_ranks(histories: Sequence[History[Question]]) -> dict[str, Floats]:
    """Return 1/rank from each voter for each option of one vote, with 0 where they left it out.

    The vote is a ranking or a spread of points, or else one rating for each option, which are then ranked.
    """
    first = histories[0]
    if first.question.family == "ranking":
        options, scores = options_of(first.now.answers), scores_of(first.now.answers)[first.now.able]
    else:
        options = tuple(each.question.text for each in histories)
        scores = np.zeros((len(first.roster.experts), len(histories)))
        for column, now in enumerate(each.now for each in histories):
            scores[now.experts[now.able], column] = now.answers[now.able]
        scores = scores[scores.any(axis=1)]
    return dict(zip(options, ((scores > 0) / ranks_of(scores)).T, strict=True))


def pooled_importance(ideas: Mapping[int, Sequence[Floats]], voters: Mapping[int, int]) -> float:
    """Return the mean of 1/rank over the voters of all groups, with 0 from a group that lacks the idea.

    `ideas` has, by group, the `reciprocal_ranks` of the ideas that were matched. A voter's best one counts.
    """
    return sum(float(np.max(own, axis=0).sum()) for own in ideas.values()) / sum(voters.values())
