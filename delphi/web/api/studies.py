"""Listing, reading and creating studies."""

from collections.abc import Sequence
from typing import Any

from pydantic import AwareDatetime, Field

from delphi.protocol.panel import LARGEST_PANEL
from delphi.protocol.study import Protocol
from delphi.questions.base import BaseItem
from delphi.store.models import studies as tables
from delphi.store.models.studies import Coordinator
from delphi.web.api.panels import NewPerson, invitees
from delphi.web.api.problems import blame_field
from delphi.web.api.resource import Given, Reply, Resource
from delphi.web.api.rounds import Round, round_reply
from delphi.web.pages import current_site
from delphi.workflow.accounts.coordinators import actor
from delphi.workflow.accounts.roles import Role, roles_of
from delphi.workflow.studies import studies

routes = Resource("studies")


class StudyInBrief(Reply):
    slug: str
    title: str
    role: Role
    """Yours."""
    pilot: bool
    created: AwareDatetime
    paused: AwareDatetime | None
    ended: AwareDatetime | None


class Studies(Reply):
    studies: list[StudyInBrief]


class Study(StudyInBrief):
    protocol: Protocol
    """With each item's latest wording, and the schedule as it was planned."""
    total_items: int
    """How many items the protocol has without `offset` and `limit`."""
    rounds: list[Round]


class ItemRange(Given):
    offset: int = Field(default=0, ge=0)
    limit: int | None = Field(default=None, ge=0)
    """The most items. Without it, all of them."""


class NewStudy(Given):
    protocol: Protocol
    """What a study file holds, without `panel`."""
    panel: list[NewPerson] = Field(min_length=1, max_length=LARGEST_PANEL)


def _brief(study: tables.Study, role: str) -> dict[str, Any]:
    return {**dict(study), "title": study.protocol["title"], "pilot": study.protocol["pilot"], "role": role}


@routes.operation("GET", "/studies")
def list_studies(caller: Coordinator) -> Studies:
    """List the studies whose team you are on, newest first."""
    with current_site().db.read() as db:
        return Studies.model_validate({"studies": [_brief(*held) for held in roles_of(db, caller.id)]})


def _with_only(protocol: Protocol, items: Sequence[BaseItem]) -> Protocol:
    """Cut a protocol down to these items, for writing it out. Its orders may still name others."""
    translations = {
        code: each.model_copy(update={"items": {i.id: each.items[i.id] for i in items if i.id in each.items}})
        for code, each in protocol.translations.items()
    }
    return protocol.model_copy(update={"items": items, "translations": translations})


@routes.operation("GET", "/studies/<slug>")
def read_study(study: tables.Study, role: str, query: ItemRange) -> Study:
    """Read a study, with its protocol and rounds."""
    site = current_site()
    with site.db.read() as db:
        protocol = studies.protocol_of(site, db, study)
        rounds = [round_reply(study, round) for round in studies.rounds_of(db, study.id)]
    items = protocol.items[query.offset :][: query.limit]
    others = protocol.questions.keys() - {
        each.id for item in items for each in protocol.questions_of(item.id)
    }
    return Study.model_construct(
        **dict(StudyInBrief.model_validate(_brief(study, role))),
        protocol=_with_only(protocol, items),
        total_items=len(protocol.items),
        rounds=[
            each.model_copy(update={"items": [id for id in each.items if id not in others]})
            for each in rounds
        ],
    )


@routes.operation("POST", "/studies", status=201)
def create_study(caller: Coordinator, body: NewStudy) -> Study:
    """Create and launch a study, with you as its owner.

    Its rounds open by themselves and the panel is then mailed: at once, if the first one's time has come.
    """
    site, panel = current_site(), invitees(body.panel, "panel")
    with blame_field("protocol"):
        study = studies.create_study(
            site, body.protocol, panel, now=site.now(), owner=caller.email, by=actor(caller)
        )
    return read_study(study, "owner", ItemRange())
