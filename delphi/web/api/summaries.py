"""A closed round's summary, as one audience sees it."""

from pydantic import Field, SerializeAsAny

from delphi.analysis.audience.filtering import Audience
from delphi.analysis.base.results import ItemResult, RoundResult
from delphi.protocol.rules.rule import Rule
from delphi.store.models.studies import Coordinator, Round, Study
from delphi.web.api.problems import blame_field
from delphi.web.api.resource import Given, Reply, Resource
from delphi.web.pages import current_site
from delphi.workflow.accounts.coordinators import actor
from delphi.workflow.accounts.roles import NotAllowed, role_includes
from delphi.workflow.answers.results.summaries import report_on, summary_links
from delphi.workflow.rounds import steering

routes = Resource("summaries")


class View(Given):
    audience: Audience = "panel"
    """The panel's version leaves out pseudonyms, small groups and private reasons."""
    reasons: int = Field(default=5, ge=0, le=1_000)
    """The most reasons for each side of an item."""
    offset: int = Field(default=0, ge=0)
    limit: int | None = Field(default=None, ge=1)
    """The most entries of `items`, with their reasons and flag answers. Without it, all of them."""


class Reasons(Reply):
    item: str
    criterion: str | None
    side: str
    texts: list[str]
    """With names masked."""


class DigestTheme(Reply):
    item: str
    criterion: str | None
    name: str
    """Empty where the first quote serves as the name."""
    people: int
    sides: dict[str, int]
    quotes: list[str]


class FlagAnswer(Reply):
    item: str | None
    """Null for a flag on the round."""
    criterion: str | None
    code: str
    text: str


class Summary(Reply):
    audience: Audience
    invited: int | None
    """None for an imported round."""
    fingerprint: str
    panel_link: str | None
    """The panel's read-only page. Null while the summary waits for review."""
    rule: Rule
    round: RoundResult
    total: int
    """How many entries `items` has without `offset` and `limit`."""
    items: list[SerializeAsAny[ItemResult]]
    """As on the page: each item's latest result, from the round in which it was last answered."""
    dropped: list[str]
    """The items that the team dropped before they had a verdict."""
    reasons: list[Reasons]
    themes: list[DigestTheme]
    """The released digest of the reasons."""
    flag_answers: list[FlagAnswer]


@routes.operation("GET", "/studies/<slug>/rounds/<int:number>/summary")
def read_summary(study: Study, role: str, round: Round, query: View) -> Summary:
    """Read a closed round's figures, flags and reasons."""
    if query.audience == "coordinator" and not role_includes(role, "editor"):
        raise NotAllowed("An observer can read only the panel’s version, which has no single expert’s rows.")
    site = current_site()
    with site.db.read() as db, blame_field("number"):
        report = report_on(site, db, study, round.number, query.audience)
        link = summary_links(site, db, study.id).get(round.number)
    results = [entry.result for entry in report.entries[query.offset :][: query.limit]]
    flags = [(None, flag) for flag in report.last.flags] + [(r, flag) for r in results for flag in r.flags]
    return Summary(
        audience=query.audience,
        invited=report.records[round.number].invited or None,
        fingerprint=report.records[round.number].commitment,
        panel_link=link,
        rule=report.analysis.rule,
        round=report.last,
        total=len(report.entries),
        items=results,
        dropped=list(dict.fromkeys(entry.question.item_id for entry in report.dropped)),
        reasons=[
            Reasons(
                item=result.item,
                criterion=result.criterion,
                side=side.heading,
                texts=[reason.text for reason in side.reasons],
            )
            for result in (results if query.reasons else [])
            for side in report.reasons(result, query.reasons)
        ],
        themes=[
            DigestTheme(
                item=result.item,
                criterion=result.criterion,
                name=theme.name,
                people=theme.people,
                sides=dict(theme.sides),
                quotes=[quote.text for quote in theme.quotes],
            )
            for result in results
            if (digest := report.digest(result))
            for theme in digest.themes
        ],
        flag_answers=[
            FlagAnswer(
                item=result.item if result else None,
                criterion=result.criterion if result else None,
                code=flag.code,
                text=text,
            )
            for result, flag in flags
            if (text := report.answer(flag, result))
        ],
    )


@routes.operation("POST", "/studies/<slug>/rounds/<int:number>/release")
def release_summary(caller: Coordinator, study: Study, role: str, round: Round) -> Summary:
    """Give the panel a summary that waits for review. The next round can then open."""
    site = current_site()
    with blame_field("number"):
        steering.release_summary(site, round, by=actor(caller), now=site.now())
    summary: Summary = read_summary(study, role, round, View())
    return summary
