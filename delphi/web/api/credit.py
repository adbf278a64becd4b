"""The experts who ask to be named in the study's paper."""

from delphi.protocol.credit import CreditRole
from delphi.store.models.studies import Study
from delphi.web.api.resource import Reply, Resource
from delphi.web.pages import current_site
from delphi.workflow.panel.credit import credited_members

routes = Resource("credit")


class CreditedPerson(Reply):
    role: CreditRole
    name: str
    affiliation: str
    orcid: str
    email: str
    rounds: list[int] | None
    """The closed rounds that they answered. Null in an anonymous study."""


class CreditList(Reply):
    people: list[CreditedPerson] | None
    """Null until an anonymous study has ended."""


@routes.operation("GET", "/studies/<slug>/credit", role="editor")
def list_credit(study: Study) -> CreditList:
    """List those who ask to be thanked, or to be group authors."""
    site = current_site()
    with site.db.read() as db:
        if (members := credited_members(site, db, study)) is None:
            return CreditList(people=None)
    return CreditList(
        people=[CreditedPerson(**vars(m.credit), email=m.email, rounds=m.rounds) for m in members]
    )
