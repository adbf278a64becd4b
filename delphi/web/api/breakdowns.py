"""A closed round's results by the experts' background answers."""

from delphi.analysis.rounds.breakdowns import ItemBreakdown
from delphi.store.models.studies import Round, RoundState
from delphi.web.api.problems import Fault, refuse
from delphi.web.api.resource import Reply, Resource
from delphi.web.pages import current_site
from delphi.workflow.answers.results.breakdowns import breakdowns_of

routes = Resource("breakdowns")


class Breakdowns(Reply):
    breakdowns: list[ItemBreakdown]
    """Empty unless a question about oneself has `breakdown`."""


@routes.operation("GET", "/studies/<slug>/rounds/<int:number>/background", role="editor")
def list_breakdowns(round: Round) -> Breakdowns:
    """Read a closed round's figures by background answers, less any cell that could single someone out."""
    if round.state != RoundState.CLOSED:
        refuse(409, Fault(field="number", cause=f"Round {round.number} has not closed."))
    with current_site().db.read() as db:
        return Breakdowns(breakdowns=breakdowns_of(db, round))
