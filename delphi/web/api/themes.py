"""Coding comments into themes."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Literal

from flask import Response
from pydantic import Field

from delphi.analysis.themes.points import Point
from delphi.store.models.studies import Coordinator, Study
from delphi.web.api.problems import Fault, blame_field, refuse
from delphi.web.api.resource import Given, Reply, Resource
from delphi.web.pages import current_site
from delphi.workflow.accounts.coordinators import actor
from delphi.workflow.rounds.drafting.from_themes import delete_unused_themes, items_from_themes, make_items
from delphi.workflow.themes import editing, tables
from delphi.workflow.themes.nominal_groups import IDEAS, matchable_groups
from delphi.workflow.themes.pooled_ideas import pooled_ideas
from delphi.workflow.themes.suggesting import suggestions_for
from delphi.workflow.themes.workspace import Workspace

routes = Resource("themes")

Number = Annotated[int, Field(ge=0, lt=10**9)]
Themes = Annotated[list[Number], Field(max_length=editing.MOST_THEMES)]


class ThemeScope(Given):
    round: Number | None = None
    """The default is the last round that has comments. Round 0 holds the ideas of matched nominal groups."""
    item: str = ""


class PointQuery(ThemeScope):
    only: Literal["all", "uncoded", "disagreements"] = "all"
    offset: Number = 0
    limit: int = Field(default=100, ge=1, le=1_000)


class Theme(Reply):
    id: int
    name: str
    people: int
    points: int
    sides: dict[str, int]
    groups: dict[str, int]
    """The people in each group of five or more. The empty name stands for all the others."""
    item: str | None
    """The item that it has become."""
    kappa: float | None


class CoderAgreement(Reply):
    points: int
    agreed: int
    kappa: float | None


class RankedIdea(Reply):
    theme: int | None
    name: str
    place: int
    importance: float
    by_group: dict[int, float]


class ThemeList(Reply):
    round: int
    points: int
    coded: int
    """For a second coder who is at work, this counts their own codes, and every theme has no people."""
    themes: list[Theme]
    second_coding: Literal["none", "under way", "finished"]
    agreement: CoderAgreement | None
    is_released: bool
    ranking: list[RankedIdea]
    """The pooled ranking, in round 0."""
    nominal_groups: dict[int, str]
    """The titles of the groups that are matched, or that you could match, by their ids."""


class CodedPoint(Reply):
    id: str
    item: str
    text: str
    """With names masked."""
    comment: str
    """The whole comment that the point is part of."""
    side: str
    is_private: bool
    themes: list[int] | None
    """Null until it is coded."""
    second_coder: list[int] | None
    suggestions: list[int]


class PointList(Reply):
    total: int
    points: list[CodedPoint]


class CodingStep(Given):
    key: str = Field(default_factory=lambda: secrets.token_hex(16), pattern=r"^[\w-]{1,64}$")
    """Your name for the step. One that is sent twice is taken once."""


class StepTaken(Reply):
    key: str
    """The step's name, by which it can be undone."""


class NewCode(CodingStep):
    point: str
    themes: Themes = []
    names: list[str] = []
    """Themes by name. A name that is not in use makes a new theme."""
    replace: bool = False
    """Whether to replace any codes that the point has."""


class NewSplit(CodingStep):
    point: str
    lines: list[str]
    """The point's whole `comment`, cut into its points."""


class NewThemes(CodingStep):
    names: list[str]


class ThemeRenaming(CodingStep):
    theme: Number
    name: str


class ThemeChoice(CodingStep):
    themes: Themes


class ThemeMerge(ThemeChoice):
    name: str = ""


class QuoteChoice(CodingStep):
    theme: Number
    point: str


class StepToUndo(CodingStep):
    step: str


class SecondCoding(CodingStep):
    round: Number
    finish: bool = False


class DigestRelease(CodingStep):
    round: Number
    withdraw: bool = False


class GroupChoice(CodingStep):
    groups: list[Number]


class ThemesAsItems(Given):
    themes: Themes
    wordings: dict[Number, str] = {}
    """The wording for a theme, where it is not to be its name."""


class ItemsMade(Reply):
    items: list[str]
    """The ids of the new items in the next round's draft."""


def _workspace(study: Study, query: ThemeScope) -> tuple[Workspace, int]:
    site = current_site()
    with site.db.read() as db:
        space = Workspace.of(site, db, db.get_one(Study, study.id))
    if query.item and query.item not in space.protocol.items_by_id:
        refuse(404, Fault(field="item", cause="The study has no such item."))
    return space, max(space.rounds, default=1) if query.round is None else query.round


@contextmanager
def _step(caller: Coordinator, study: Study, body: CodingStep, field: str) -> Iterator[editing.Coder]:
    site = current_site()
    with blame_field(field), suppress(editing.AlreadyTaken):
        yield editing.Coder(site, study, caller, site.now(), body.key)


@routes.operation("GET", "/studies/<slug>/themes", role="editor")
def list_themes(caller: Coordinator, study: Study, query: ThemeScope) -> ThemeList:
    """List the themes, with the people who raised each in a round."""
    site, (space, round) = current_site(), _workspace(study, query)
    with site.db.read() as db:
        items = items_from_themes(site, db, study, space)
        groups = {meeting.id: own.protocol["title"] for meeting, own in matchable_groups(db, caller.id)}
    coding, is_blind, agreement = space.coding, space.is_blind(caller.id, round), space.agreement(round)
    counts = {each.theme: each for each in ([] if is_blind else space.counts(round, query.item))}
    kappas = {theme: each.kappa for theme, each in agreement.themes.items()} if agreement else {}
    points, codes = space.points_in(round, query.item), space.codes_of(caller.id, round)
    themes = [
        Theme(
            id=theme,
            name=space.labels[theme],
            people=each.people if (each := counts.get(theme)) else 0,
            points=each.points if each else 0,
            sides=dict(sorted(each.sides.items())) if each else {},
            groups=dict(sorted(each.groups.items())) if each else {},
            item=items[theme].id if theme in items else None,
            kappa=kappas.get(theme),
        )
        for theme in dict.fromkeys([*counts, *space.labels])
    ]
    ranking = pooled_ideas(space) if round == IDEAS and not is_blind else []
    return ThemeList(
        round=round,
        points=len(points),
        coded=sum(point.key in codes for point in points),
        themes=themes,
        second_coding="under way"
        if round in coding.blind
        else "finished"
        if round in coding.second_coders
        else "none",
        agreement=CoderAgreement.model_validate(agreement) if agreement else None,
        is_released=round in coding.released,
        ranking=list(map(RankedIdea.model_validate, ranking)),
        nominal_groups=groups | {each.meeting: each.title for each in space.material.groups},
    )


@routes.operation("GET", "/studies/<slug>/themes/points", role="editor")
def list_points(caller: Coordinator, study: Study, query: PointQuery) -> PointList:
    """List a round's points, each with its themes and up to three suggestions."""
    space, round = _workspace(study, query)
    codes, points = space.codes_of(caller.id, round), space.points_in(round, query.item)
    second = {} if round in space.coding.blind else space.coding.second
    if query.only == "uncoded":
        points = [point for point in points if point.key not in codes]
    elif query.only == "disagreements":
        differing = {point.key for point in space.disagreements(round)}
        points = [point for point in points if point.key in differing]
    shown = points[query.offset :][: query.limit]

    def reply(point: Point, suggestions: list[int]) -> CodedPoint:
        masked = space.masked(point.text)
        return CodedPoint(
            id=space.id_of(point),
            item=space.item_of(point.text.question),
            text=masked.words(point),
            comment=masked.text,
            side=point.text.side,
            is_private=point.text.is_private,
            themes=list(codes[point.key]) if point.key in codes else None,
            second_coder=list(second[point.key]) if point.key in second else None,
            suggestions=suggestions,
        )

    suggested = suggestions_for(current_site(), space, codes, shown)
    return PointList(total=len(points), points=list(map(reply, shown, suggested)))


@routes.operation("GET", "/studies/<slug>/themes/codes", role="editor")
def export_codes(caller: Coordinator, study: Study) -> Response:
    """Export every round's codes as CSV, with a row for each point and theme."""
    space, _ = _workspace(study, ThemeScope())
    with blame_field("slug"):
        space.require_sight(caller.id, None)
    return Response(tables.codes_table(space).getvalue(), mimetype="text/csv")


@routes.operation("POST", "/studies/<slug>/themes/codes")
def code_point(caller: Coordinator, study: Study, body: NewCode) -> StepTaken:
    """Give a point its themes, or none. This also settles a disagreement."""
    with _step(caller, study, body, "point") as coder:
        editing.code_point(coder, body.point, themes=body.themes, names=body.names, replace=body.replace)
    return StepTaken(key=body.key)


@routes.operation("POST", "/studies/<slug>/themes/splits")
def split_comment(caller: Coordinator, study: Study, body: NewSplit) -> StepTaken:
    """Split a comment into points, which get new ids."""
    with _step(caller, study, body, "lines") as coder:
        editing.split_text(coder, body.point, body.lines)
    return StepTaken(key=body.key)


@routes.operation("POST", "/studies/<slug>/themes")
def add_themes(caller: Coordinator, study: Study, body: NewThemes) -> StepTaken:
    """Add themes that have no points yet."""
    with _step(caller, study, body, "names") as coder:
        editing.add_themes(coder, body.names)
    return StepTaken(key=body.key)


@routes.operation("POST", "/studies/<slug>/themes/rename")
def rename_theme(caller: Coordinator, study: Study, body: ThemeRenaming) -> StepTaken:
    """Rename a theme."""
    with _step(caller, study, body, "name") as coder:
        editing.rename_theme(coder, body.theme, body.name)
    return StepTaken(key=body.key)


@routes.operation("POST", "/studies/<slug>/themes/merge")
def merge_themes(caller: Coordinator, study: Study, body: ThemeMerge) -> StepTaken:
    """Merge themes into the one with most points."""
    with _step(caller, study, body, "themes") as coder:
        editing.merge_themes(coder, body.themes, body.name)
    return StepTaken(key=body.key)


@routes.operation("POST", "/studies/<slug>/themes/delete")
def delete_themes(caller: Coordinator, study: Study, body: ThemeChoice) -> StepTaken:
    """Delete themes. A point that had no other is to be coded again."""
    with _step(caller, study, body, "themes") as coder:
        delete_unused_themes(coder, body.themes)
    return StepTaken(key=body.key)


@routes.operation("POST", "/studies/<slug>/themes/quote")
def choose_quote(caller: Coordinator, study: Study, body: QuoteChoice) -> StepTaken:
    """Make a point its theme's quote in the digest."""
    with _step(caller, study, body, "point") as coder:
        editing.choose_quote(coder, body.theme, body.point)
    return StepTaken(key=body.key)


@routes.operation("POST", "/studies/<slug>/themes/undo")
def undo_coding_step(caller: Coordinator, study: Study, body: StepToUndo) -> StepTaken:
    """Undo one of your own steps, unless later work rests on it."""
    with _step(caller, study, body, "step") as coder:
        editing.undo_step(coder, body.step)
    return StepTaken(key=body.key)


@routes.operation("POST", "/studies/<slug>/themes/second-coding")
def code_blind(caller: Coordinator, study: Study, body: SecondCoding) -> StepTaken:
    """Become a round's second coder, or finish the second coding."""
    with _step(caller, study, body, "round") as coder:
        (editing.end_blind_coding if body.finish else editing.start_blind_coding)(coder, body.round)
    return StepTaken(key=body.key)


@routes.operation("POST", "/studies/<slug>/themes/digest")
def release_digest(caller: Coordinator, study: Study, body: DigestRelease) -> StepTaken:
    """Release a round's digest to the panel as it stands, or withdraw it."""
    with _step(caller, study, body, "round") as coder:
        if body.withdraw:
            editing.withdraw_digest(coder, body.round)
        else:
            editing.release_digest(coder, body.round)
    return StepTaken(key=body.key)


@routes.operation("POST", "/studies/<slug>/themes/nominal-groups")
def match_groups(caller: Coordinator, study: Study, body: GroupChoice) -> StepTaken:
    """Choose the nominal groups whose ideas are matched, as the points of round 0."""
    with _step(caller, study, body, "groups") as coder:
        editing.match_groups(coder, body.groups)
    return StepTaken(key=body.key)


@routes.operation("POST", "/studies/<slug>/themes/items")
def make_items_of_themes(caller: Coordinator, study: Study, body: ThemesAsItems) -> ItemsMade:
    """Add an item for each theme to the next round's draft."""
    site, wordings = current_site(), dict.fromkeys(body.themes, "") | body.wordings
    with blame_field("themes"):
        made = make_items(site, study, wordings, by=actor(caller), now=site.now())
    return ItemsMade(items=[each.id for each in made])
