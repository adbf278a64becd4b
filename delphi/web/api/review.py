"""Working through the items after a round, and each item's history."""

from typing import Any

from pydantic import AwareDatetime, Field, SerializeAsAny

from delphi.analysis.audience.filtering import Audience
from delphi.analysis.base.results import ItemResult
from delphi.markdown import source_of
from delphi.protocol.conditions.parts import Verdict
from delphi.protocol.rounds.decisions import Status
from delphi.protocol.rounds.lineage import LONGEST_NOTE, Origin
from delphi.questions.base import LONGEST_TEXT
from delphi.store.models.studies import Coordinator, Study
from delphi.web.api.problems import Fault, blame_field, refuse
from delphi.web.api.resource import Given, Reply, Resource
from delphi.web.pages import current_site
from delphi.workflow.accounts.coordinators import actor
from delphi.workflow.accounts.roles import require_role, role_includes
from delphi.workflow.review import history
from delphi.workflow.review.evidence import Evidence
from delphi.workflow.review.saving import ItemWork, fields_of, save_work
from delphi.workflow.review.worklist import Filters, Progress, Row, worklist_of
from delphi.workflow.rounds.drafting.draft import Status as DraftStatus

routes = Resource("review")


class Selection(Given):
    outcome: str = ""
    """The label of a computed outcome, such as “No consensus”."""
    domain: str = ""
    flag: str = ""
    """A flag's code, or `any`."""
    progress: Progress | None = None
    search: str = Field(default="", max_length=200)
    offset: int = Field(default=0, ge=0)
    limit: int = Field(default=500, ge=1, le=5_000)


class ItemFields(Given):
    text: str = Field(default="", max_length=5_000)
    """The wording in the next round."""
    help: str = Field(default="", max_length=LONGEST_TEXT)
    is_correction: bool = False
    """Whether the new wording keeps the meaning, so that earlier answers still compare."""
    note: str = Field(default="", max_length=LONGEST_NOTE)
    """What the panel is told about the item in the next round."""
    decision: Status | None = None
    """Null withdraws the decision."""
    reason: str = Field(default="", max_length=LONGEST_TEXT)
    """It is needed for a decision that departs from the verdict."""


class ShownFields(ItemFields):
    is_asked: bool = False


class Work(ItemFields):
    """The fields that you leave out stay as they are."""

    item: str = Field(max_length=200)
    was: ShownFields = ShownFields()
    """The item's `fields` as you read them. If someone has changed one that matters, you get 409."""
    drop: str | None = Field(default=None, max_length=LONGEST_NOTE)
    """The reason for dropping the item from the next round."""
    restore: bool = False
    """Ask an item that was dropped or settled, or undo its merge or split."""
    undo: bool = False
    """Take back the draft's changes to the item."""
    merge_with: list[str] = Field(default=[], max_length=20)
    split_into: list[str] = Field(default=[], max_length=20)
    comment: str = Field(default="", max_length=LONGEST_TEXT)
    """A comment for the team, which the panel never sees."""


class ReviewedItem(Reply):
    item: str
    label: str
    domain: str
    outcome: str | None
    verdict: Verdict | None
    """The computed verdict, which no decision changes."""
    flags: list[str]
    departs: bool
    """Whether the decision goes against the verdict."""
    draft: DraftStatus | None
    """Null if no round is left to open."""
    sources: list[str]
    """The items from which it was made in the draft."""
    team_comments: int
    fields: ShownFields


class Review(Reply):
    round: int
    """The last closed round."""
    next_round: int | None
    total: int
    items: list[ReviewedItem]


class OneItem(Given):
    item: str = ""
    """By default the study's first."""


class PastWording(Reply):
    item: str
    version: int
    text: str
    help: str
    origin: Origin | None
    """Null for a wording of the launch."""
    sources: list[str]
    note: str
    quotes: list[str]
    clarifications: list[str]


class PastDrop(Reply):
    item: str
    reason: str


class Comments(Reply):
    heading: str
    """A side of the scale or, where the comments are coded, a theme."""
    criterion: str | None = None
    total: int
    texts: list[str]
    """With names masked, and about 400 in a whole history."""


class PastVote(Reply):
    item: str
    results: list[SerializeAsAny[ItemResult]]
    outcome: str | None
    """The outcome across criteria."""
    comments: list[Comments]
    posts: list[str]


class PastDecision(Reply):
    item: str
    status: Status | None
    reason: str
    by: str
    at: AwareDatetime


class TeamComment(Reply):
    item: str
    text: str
    author: str
    at: AwareDatetime


class RoundOfHistory(Reply):
    round: int
    wordings: list[PastWording]
    drops: list[PastDrop]
    votes: list[PastVote]
    decisions: list[PastDecision]
    team_comments: list[TeamComment]


class History(Reply):
    item: ReviewedItem
    ancestors: list[str]
    """The items from which it was merged or split, whose history is included."""
    rounds: list[RoundOfHistory]


def _audience(role: str) -> Audience:
    return "coordinator" if role_includes(role, "editor") else "panel"


def _reviewed(row: Row) -> ReviewedItem:
    outcome = row.findings.outcome
    return ReviewedItem(
        item=row.id,
        label=row.label,
        domain=row.item.domain,
        outcome=outcome.label if outcome else None,
        verdict=outcome.verdict if outcome else None,
        flags=list(row.findings.flags),
        departs=row.departs,
        draft=row.draft.status if row.draft else None,
        sources=row.draft.sources if row.draft else [],
        team_comments=row.team_comments,
        fields=ShownFields.model_construct(**fields_of(row)),
    )


def _wording(wording: history.Wording) -> PastWording:
    item = wording.item
    return PastWording(
        item=item.id,
        version=item.version,
        text=source_of(item.text),
        help=source_of(item.help),
        origin=wording.origin,
        sources=[old.id for old in wording.before if old.id != item.id],
        note=wording.note,
        quotes=wording.quotes,
        clarifications=wording.clarifications,
    )


def _vote(evidence: Evidence) -> PastVote:
    ballot, most = evidence.ballot, evidence.most
    comments = [
        Comments(heading=theme.name, total=len(theme.points), texts=[p.words for p in theme.points[:most]])
        for theme in evidence.themes
    ]
    comments += [
        Comments(
            heading=side.heading,
            criterion=entry.question.criterion,
            total=side.total,
            texts=[reason.text for reason in side.reasons],
        )
        for entry, sides in evidence.comments
        for side in sides
    ]
    return PastVote(
        item=ballot.item,
        results=[entry.result for entry in ballot.entries],
        outcome=ballot.outcome.label if ballot.outcome else None,
        comments=comments,
        posts=evidence.posts,
    )


def _round(chapter: history.Chapter) -> RoundOfHistory:
    return RoundOfHistory(
        round=chapter.round,
        wordings=list(map(_wording, chapter.wordings)),
        drops=[PastDrop(item=s.details["item"], reason=s.details.get("reason", "")) for s in chapter.drops],
        votes=list(map(_vote, chapter.evidence)),
        decisions=list(map(PastDecision.model_validate, chapter.decisions)),
        team_comments=list(map(TeamComment.model_validate, chapter.comments)),
    )


@routes.operation("GET", "/studies/<slug>/review")
def list_reviewed_items(study: Study, role: str, query: Selection) -> Review:
    """List the items, each with its verdict, the decision on it and its place in the next round's draft."""
    site = current_site()
    with site.db.read() as db, blame_field("slug"):
        worklist = worklist_of(site, db, study, _audience(role))
    rows = worklist.matching(
        Filters(query.outcome, query.domain, query.flag, query.progress or "", query.search)
    )
    return Review(
        round=worklist.report.last.round,
        next_round=worklist.draft.round.number if worklist.draft else None,
        total=len(rows),
        items=list(map(_reviewed, rows[query.offset :][: query.limit])),
    )


@routes.operation("POST", "/studies/<slug>/review", role="observer")
def review_item(caller: Coordinator, study: Study, role: str, body: Work) -> ReviewedItem:
    """Decide, reword, merge, split, drop, restore or comment on an item: all that is given, or nothing.

    The reply is the item or, after a merge or a split, the first new one. An observer can only comment.
    """
    site = current_site()
    values: dict[str, Any] = body.model_dump(include={*ItemFields.model_fields}, exclude_unset=True)
    steps = body.model_dump(include={"drop", "restore", "undo", "merge_with", "split_into", "comment"})
    work = ItemWork(body.item, values, body.was.model_dump(exclude_unset=True), **steps)
    require_role(role, work.role_needed)
    with blame_field("item"):
        saved = save_work(site, study, work, by=actor(caller), now=site.now())
        with site.db.read() as db:
            row = worklist_of(site, db, db.get_one(Study, study.id), _audience(role)).rows.get(saved)
    return _reviewed(row or refuse(404, Fault(field="item", cause="The study has no such item.")))


@routes.operation("GET", "/studies/<slug>/history")
def read_item_history(caller: Coordinator, study: Study, role: str, query: OneItem) -> History:
    """Give an item's every wording, vote, comment and decision, round by round."""
    site = current_site()
    with site.db.read() as db, blame_field("slug"):
        worklist = worklist_of(site, db, study, _audience(role))
        if not (row := worklist.rows.get(query.item or next(iter(worklist.rows)))):
            refuse(404, Fault(field="item", cause="The study has no such item."))
        told = history.history_of(site, db, study, worklist, row, reader=caller.id)
    ancestors = [each.id for each in told.ancestors]
    return History(item=_reviewed(row), ancestors=ancestors, rounds=list(map(_round, told.chapters)))
