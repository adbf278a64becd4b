"""What other parts of the product ask about the coding."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlmodel import Session

from delphi.analysis.themes.counts import count_themes
from delphi.analysis.themes.points import Point
from delphi.formatting import count
from delphi.store.models.studies import Study
from delphi.workflow.answers.results.coding_log import coding_of
from delphi.workflow.core.site import Site
from delphi.workflow.themes.nominal_groups import IDEAS
from delphi.workflow.themes.workspace import Workspace

_REF = "theme-"


@dataclass(frozen=True)
class QuotedPoint:
    id: str
    round: int
    item: str
    words: str
    """With names masked."""
    side: str
    is_private: bool


@dataclass(frozen=True)
class ThemeComments:
    theme: int | None
    """None for the points that have no theme, or are not coded yet."""
    name: str
    people: int
    points: list[QuotedPoint]


def coded_workspace(site: Site, db: Session, study: Study) -> Workspace | None:
    """Return the workspace, or None at once if nothing was ever coded."""
    return Workspace.of(site, db, study) if coding_of(site, db, study).steps else None


def uncoded_work(site: Site, db: Session, study: Study) -> str | None:
    """Say what is left to do in a round whose coding has begun, unless its digest has been released."""
    if (space := coded_workspace(site, db, study)) is None:
        return None
    coding = space.coding
    for round in reversed([each for each in space.rounds if each not in (IDEAS, *coding.released)]):
        points = space.points_in(round)
        if 0 < (left := sum(point.key not in coding.codes for point in points)) < len(points):
            return f"{count(left, 'point')} of round {round} {'is' if left == 1 else 'are'} still to be coded"
        if round in coding.blind:
            return f"The second coder has not finished round {round}"
    return None


def theme_names(site: Site, db: Session, study: Study, item: str) -> list[str]:
    """List the themes of an item's comments, commonest first, in words that the panel may read."""
    if (space := coded_workspace(site, db, study)) is None:
        return []
    counts = count_themes(space.points_in(None, item), space.coding.codes)
    return list(dict.fromkeys(name for each in counts if (name := space.panel_labels[each.theme])))


def _quoted(space: Workspace, points: Iterable[Point]) -> list[QuotedPoint]:
    return [
        QuotedPoint(
            space.id_of(point),
            point.text.round,
            space.item_of(point.text.question),
            space.words(point),
            point.text.side,
            point.text.is_private,
        )
        for point in points
    ]


def comments_by_theme(space: Workspace, round: int, item: str, *, coder: int) -> list[ThemeComments]:
    """Group an item's comments for an editor. It is empty if none has a theme, or the editor codes blind."""
    points, codes = space.points_in(round, item), space.coding.codes
    if space.is_blind(coder, round) or not (counts := count_themes(points, codes)):
        return []
    found = [
        ThemeComments(
            each.theme,
            space.labels[each.theme],
            each.people,
            _quoted(space, (point for point in points if each.theme in codes.get(point.key, ()))),
        )
        for each in counts
    ]
    if rest := [point for point in points if not codes.get(point.key)]:
        people = len({point.text.expert for point in rest})
        found.append(ThemeComments(None, "Other comments", people, _quoted(space, rest)))
    return found


def theme_ref(theme: int) -> str:
    """Name a theme in an item's lineage, which can also refer to suggestions."""
    return f"{_REF}{theme}"


def themes_in(refs: Iterable[str]) -> list[int]:
    return [int(ref.removeprefix(_REF)) for ref in refs if ref.startswith(_REF)]


def quotes_of(space: Workspace, refs: Iterable[str], *, coder: int) -> list[QuotedPoint]:
    """Return the points behind an item with these `refs`, except any that `coder` codes blind."""
    points = space.points_under(themes_in(refs))
    return _quoted(space, (point for point in points if not space.is_blind(coder, point.text.round)))
