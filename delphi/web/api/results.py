"""The table of all items across all rounds."""

from dataclasses import fields

from pydantic import Field

from delphi.analysis.audience.filtering import Audience
from delphi.analysis.base.results import Priority
from delphi.protocol.conditions.parts import Verdict
from delphi.protocol.rounds.decisions import Status
from delphi.reports.results.measures import Kind
from delphi.reports.results.stats import Stats
from delphi.reports.results.table import ResultsTable, Row
from delphi.reports.results.view import SORT_PATTERN, View
from delphi.store.models.studies import Study
from delphi.web.api.problems import Fault, blame_field, refuse
from delphi.web.api.resource import Given, Reply, Resource
from delphi.web.pages import current_site
from delphi.workflow.accounts.roles import NotAllowed, role_includes
from delphi.workflow.answers.judgments import closed_rounds
from delphi.workflow.answers.results.results_tables import NoSuchGroup, explore_results

routes = Resource("results")


class ResultsQuery(Given):
    audience: Audience = "panel"
    """The panel's version leaves out small groups, and flags that rest on them."""
    round: int | None = Field(default=None, ge=1)
    """The closed round after which the results stood. Without it, the last."""
    group: str = ""
    """A group, to get its numbers in place of the whole panel's."""
    search: str = Field(default="", max_length=300)
    """Words that a row's wording, domain, id or tags must all hold."""
    domain: str = ""
    criterion: str = ""
    """A criterion's id."""
    outcome: str = ""
    """An outcome's label, such as “Consensus in”."""
    overall: str = ""
    """The label of an item's outcome across its criteria."""
    decision: str = ""
    """The committee's status, such as `include`."""
    flag: str = ""
    """A flag's code, or `any`."""
    sort: str = Field(default="", pattern=SORT_PATTERN)
    """A minus before the name reverses the order."""
    offset: int = Field(default=0, ge=0)
    limit: int = Field(default=100, ge=1, le=500)


class RoundNumbers(Reply):
    round: int
    comparable: bool
    """False if the item's wording then had another meaning."""
    n: int
    unable: int
    outcome: str | None
    counts: list[int]
    """The answers at each point of the scale, for each option, or in each bin of an estimate's histogram."""
    support: float | None
    """The share in favour under that round's rule, from 0 to 1."""
    median: float | None
    low: float | None
    high: float | None
    """With `low`, the quartiles, or a quantity's headline range. Chances are in percent."""
    level: float | None
    """The percentage of a quantity's range."""
    mean: float | None
    """For a ranking's option, its mean rank."""
    sd: float | None
    place: int | None
    place_low: int | None
    place_high: int | None
    """With `place_low`, the 95% interval of an option's place."""


class ResultsRow(Reply):
    item: str
    criterion: str | None
    option: str | None
    """A ranking and a multiple choice have a row for each option."""
    number: str
    text: str
    domain: str
    history: str
    """Where the item came from and what became of it, in words."""
    measure: Kind
    in_favour: str | None
    """The ratings, or the option, whose share is `support`."""
    unit: str
    outcome: str | None
    verdict: Verdict | None
    overall: str | None
    """The item's outcome across its criteria."""
    decision: Status | None
    replication: float | None
    flags: list[str]
    priorities: list[Priority]
    last_round: int
    """The round whose numbers stand."""
    rounds: list[RoundNumbers]


class Results(Reply):
    audience: Audience
    rounds: list[int]
    groups: list[str]
    """The groups that `group` may name."""
    total: int
    """How many rows pass the filters, without `offset` and `limit`."""
    rows: list[ResultsRow]


def _numbers(row: Row, own: Stats) -> RoundNumbers:
    added = {"comparable": own.round not in row.entry.reworded, "outcome": own.outcome and own.outcome.label}
    return RoundNumbers.model_validate(own._asdict() | added)


def _row(table: ResultsTable, row: Row) -> ResultsRow:
    decision = table.decisions.get(row.item)
    return ResultsRow(
        item=row.item,
        criterion=row.measure.criterion or None,
        option=row.option,
        number=row.entry.label,
        text=row.text,
        domain=row.domain,
        history=table.origins.get(row.item, ""),
        measure=row.measure.kind,
        in_favour=row.measure.favoured or None,
        unit=row.measure.unit,
        outcome=row.outcome.label if row.outcome else None,
        verdict=row.outcome.verdict if row.outcome else None,
        overall=row.item_outcome.label if row.item_outcome else None,
        decision=decision.status if decision else None,
        replication=row.replication,
        flags=[flag.code for flag in row.flags],
        priorities=list(row.priorities),
        last_round=row.last.round,
        rounds=[_numbers(row, own) for own in row.rounds.values()],
    )


@routes.operation("GET", "/studies/<slug>/results")
def read_results(study: Study, role: str, query: ResultsQuery) -> Results:
    """Read the Results tab's table: every item's numbers in every round, filtered, sorted and paged."""
    if query.audience == "coordinator" and not role_includes(role, "editor"):
        raise NotAllowed("An observer can read only the panel’s version, which leaves out small groups.")
    site = current_site()
    with site.db.read() as db:
        if not (
            round := query.round or max((each.number for each in closed_rounds(db, study.id)), default=0)
        ):
            return Results(audience=query.audience, rounds=[], groups=[], total=0, rows=[])
        with blame_field("round"):
            try:
                explorer = explore_results(site, db, study, round, query.audience, query.group)
            except NoSuchGroup as refusal:
                refuse(422, Fault(field="group", cause=str(refusal)))
    table, rows = (
        explorer.table,
        explorer.rows(View(**{each.name: getattr(query, each.name) for each in fields(View)})),
    )
    return Results(
        audience=query.audience,
        rounds=list(table.rounds),
        groups=list(table.groups),
        total=len(rows),
        rows=[_row(table, row) for row in rows[query.offset : query.offset + query.limit]],
    )
