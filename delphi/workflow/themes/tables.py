"""The codes and the themes as CSV."""

from collections.abc import Iterable, Iterator, Sequence
from io import StringIO

from delphi.analysis.themes.counts import OTHER_GROUPS
from delphi.files.sheets import as_text, write_sheet
from delphi.workflow.themes.nominal_groups import IDEAS
from delphi.workflow.themes.pooled_ideas import pooled_ideas
from delphi.workflow.themes.workspace import Workspace

WITHHELD = "[withheld]"
_CODE_COLUMNS = (
    *("round", "item", "criterion", "expert", "group", "side", "comment", "point", "text", "private"),
    *("status", "theme", "theme_name", "first_coder", "second_coder"),
)


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> StringIO:
    def safe(row: Sequence[object]) -> list[object]:
        return [as_text(cell) if isinstance(cell, str) else cell for cell in row]

    write_sheet(out := StringIO(), list(map(as_text, header)), map(safe, rows))
    return out


def _listed(themes: tuple[int, ...] | None) -> str:
    return "" if themes is None else " | ".join(map(str, themes)) or "none"


def _code_rows(space: Workspace, for_outsiders: bool) -> Iterator[Sequence[object]]:
    coding, report = space.coding, space.material.report
    names = space.panel_labels if for_outsiders else space.labels
    begun = {point.text.round for point in space.points if point.key in coding.codes}
    texts = [text for text in space.material.texts if text.round in begun or not for_outsiders]
    for comment, text in enumerate(texts, 1):
        criterion = space.protocol.questions[text.question].criterion if text.question else ""
        expert = (report.aliases if report else {}).get((text.round, text.expert, text.question), text.expert)
        place = (
            text.round or "",
            space.item_of(text.question),
            criterion,
            expert,
            text.group,
            text.side,
            comment,
        )
        points, masked = space.siblings(text), space.masked(text)
        shared = space.shared_words(text) if for_outsiders else {}
        for number, point in enumerate(points, 1):
            words = shared.get(point.key[1]) if for_outsiders else masked.words(point)
            about = *place, number, words or WITHHELD, "yes" * text.is_private
            if words is None:  # Its themes would tell what it says.
                yield *about, "withheld", "", "", "", ""
                continue
            themes, is_compared = coding.codes.get(point.key), text.round not in coding.blind
            coders = _listed(coding.first.get(point.key)), _listed(coding.second.get(point.key)) * is_compared
            if not themes:
                yield *about, "not coded" if themes is None else "no theme", "", "", *coders
            for theme in themes or ():
                yield *about, "coded", theme, names[theme], *coders


def codes_table(space: Workspace, *, for_outsiders: bool = False) -> StringIO:
    """Write a row for each point and theme. `for_outsiders` leaves out what the panel may not read."""
    return _csv(_CODE_COLUMNS, _code_rows(space, for_outsiders))


def themes_table(space: Workspace, round: int, item: str = "") -> StringIO:
    """Write a row for each theme with its counts, or for matched ideas with their pooled importance."""
    if round == IDEAS:
        groups = space.material.groups
        rows: list[Sequence[object]] = [
            [
                idea.place,
                idea.theme,
                idea.name,
                idea.importance,
                *(idea.by_group.get(g.meeting) for g in groups),
            ]
            for idea in pooled_ideas(space)
        ]
        return _csv(["place", "theme", "name", "importance", *(each.title for each in groups)], rows)
    counts, sides, named = (
        space.counts(round, item),
        space.sides(round, item),
        space.shown_groups(round, item),
    )
    columns = [*named, OTHER_GROUPS] if named else []
    header = [
        "theme",
        "name",
        "people",
        "points",
        *sides,
        *(f"Group: {name or 'others'}" for name in columns),
    ]
    rows = [
        [
            *(each.theme, space.labels[each.theme], each.people, each.points),
            *(each.sides[side] for side in sides),
            *(each.groups[group] for group in columns),
        ]
        for each in counts
    ]
    return _csv(header, rows)
