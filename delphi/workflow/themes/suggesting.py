"""Three suggested themes for each point that a coder is about to see."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from delphi.analysis.themes.coding import Codes, PointKey
from delphi.analysis.themes.points import Point
from delphi.stats import Floats
from delphi.workflow.core.site import Site
from delphi.workflow.themes.workspace import Material, Workspace

_FEWEST_FOR_OWN_SUBJECT = 30
_BORROWED = 3
"""How many codes' worth of the wider usage goes into that of an item, and of the item's into a side's."""


@dataclass(frozen=True)
class _Subject:
    """Texts that are compared with each other: those of a much-discussed question, or all the rest."""

    questions: frozenset[str]
    texts: tuple[str, ...]


def _subjects(material: Material) -> dict[str, _Subject]:
    sizes = Counter(text.question for text in material.texts)
    large = [frozenset([id]) for id, n in sizes.items() if n >= _FEWEST_FOR_OWN_SUBJECT]
    texts: dict[str, list[str]] = {}
    for text in material.texts:
        texts.setdefault(text.question, []).append(text.text)
    subjects = [
        _Subject(ids, tuple(text for id in sorted(ids) for text in texts[id]))
        for ids in (*large, frozenset(sizes).difference(*large))
    ]
    return {id: subject for subject in subjects for id in subject.questions}


def _usage(coded: Sequence[tuple[Point, int]], themes: Sequence[int], points: Sequence[Point]) -> Floats:
    """Estimate each theme's share on each point's side of its item. A small side leans on the rest."""
    column = {theme: k for k, theme in enumerate(themes)}
    places = {(point.text.question, point.text.side): np.zeros(len(themes)) for point in points}
    items, overall = {question: np.zeros(len(themes)) for question, _ in places}, np.ones(len(themes))
    for (question, side, theme), n in Counter((p.text.question, p.text.side, t) for p, t in coded).items():
        for counts in (overall, items.get(question), places.get((question, side))):
            if counts is not None:
                counts[column[theme]] += n
    rows = []
    for text in (point.text for point in points):
        of_item = items[text.question] + _BORROWED * overall / overall.sum()
        rows.append(places[text.question, text.side] + _BORROWED * of_item / of_item.sum())
    return np.array(rows)


def suggestions_for(site: Site, space: Workspace, codes: Codes, points: Sequence[Point]) -> list[list[int]]:
    """Suggest themes from these codes alone, so that a blind coder learns nothing of the other's."""
    if not (labels := space.labels) or not points:
        return [[] for _ in points]
    from delphi.analysis.themes.suggestions import Suggester  # scikit-learn takes a second and 60 MB to load.

    subjects = site.rendered(space.material, "subjects", lambda: _subjects(space.material))
    coded = [(point, theme) for point in space.points for theme in codes.get(point.key, ())]
    found: dict[PointKey, list[int]] = {}
    for subject in {id(each): each for each in (subjects[point.text.question] for point in points)}.values():
        own = [point for point in points if point.text.question in subject.questions]
        themes = {theme: (label, list[str]()) for theme, label in labels.items()}
        for point, theme in coded:
            if point.text.question in subject.questions:
                themes[theme][1].append(point.words)
        key = space.study_id, subject, codes is space.coding.second
        suggester = site.suggesters.get(key, lambda: Suggester(subject.texts))  # noqa: B023
        best = suggester.rank([point.words for point in own], themes, _usage(coded, list(themes), own))
        found |= {point.key: each for point, each in zip(own, best, strict=True)}
    return [found[point.key] for point in points]
