"""A study's rounds."""

from datetime import date, datetime

from pydantic import AwareDatetime, Field

from delphi.protocol.rounds.schedule import to_utc
from delphi.protocol.study import When
from delphi.store.models import studies
from delphi.store.models.studies import Coordinator, RoundState, Study
from delphi.web.api.problems import Fault, blame_field, refuse
from delphi.web.api.resource import Given, Reply, Resource
from delphi.web.pages import current_site
from delphi.workflow.accounts.coordinators import actor
from delphi.workflow.rounds import adding, closing, lifecycle, steering
from delphi.workflow.studies.studies import protocol_of, rounds_of

routes = Resource("rounds")


class Round(Reply):
    number: int
    state: RoundState
    imported: bool = False
    """Whether it was run elsewhere. It then has no times."""
    opens: AwareDatetime | None
    closes: AwareDatetime | None
    items: list[str]
    """The ids that it asks. Until it opens these are only the planned ones, and its draft has the rest."""
    released: bool
    """Whether the panel has been given its summary."""


class Rounds(Reply):
    rounds: list[Round]


class Extension(Given):
    closes: When
    """A bare date is the end of that day. A time without an offset is in the study's time zone."""
    reason: str = Field(default="", max_length=2_000)
    """For the audit trail."""


class Dates(Extension):
    opens: When
    """A bare date is the start of that day."""


class Reason(Given):
    reason: str = Field(min_length=1, max_length=2_000)
    """For the record."""


def _in_utc(study: Study, field: str, when: datetime | date) -> datetime:
    site = current_site()
    with site.db.read() as db:
        zone = protocol_of(site, db, study).zone
    try:
        return to_utc(when, zone, end_of_day=field == "closes")
    except (ValueError, OverflowError) as error:
        refuse(422, Fault(field=field, cause=f"{error}."))


def _times(study: Study, body: Dates) -> tuple[datetime, datetime]:
    return _in_utc(study, "opens", body.opens), _in_utc(study, "closes", body.closes)


def round_reply(study: Study, round: studies.Round) -> Round:
    told, is_imported = Round.model_validate(round), round.number <= study.protocol.get("imported", 0)
    return told.model_copy(update={"imported": True, "opens": None, "closes": None}) if is_imported else told


def _as_it_is_now(round: studies.Round) -> Round:
    with current_site().db.read() as db:
        return round_reply(db.get_one(Study, round.study_id), db.get_one(studies.Round, round.id))


@routes.operation("GET", "/studies/<slug>/rounds")
def list_rounds(study: Study) -> Rounds:
    """List the rounds, with their times as they now stand."""
    with current_site().db.read() as db:
        return Rounds(rounds=[round_reply(study, round) for round in rounds_of(db, study.id)])


@routes.operation("POST", "/studies/<slug>/rounds/<int:number>/open")
def open_round(caller: Coordinator, round: studies.Round) -> Round:
    """Open the next round now, and invite the panel."""
    site = current_site()
    lifecycle.open_round(site, round, now=site.now(), by=actor(caller))
    return _as_it_is_now(round)


@routes.operation("POST", "/studies/<slug>/rounds/<int:number>/extend")
def extend_round(caller: Coordinator, study: Study, round: studies.Round, body: Extension) -> Round:
    """Move the deadline of an open or held round.

    Later rounds follow, and those who have not finished are told.
    """
    site, closes = current_site(), _in_utc(study, "closes", body.closes)
    with blame_field("closes" if round.state in (RoundState.OPEN, RoundState.HELD) else "number"):
        steering.extend_round(
            site, round, closes=closes, reason=body.reason, by=actor(caller), now=site.now()
        )
    return _as_it_is_now(round)


@routes.operation("POST", "/studies/<slug>/rounds/<int:number>/close")
def close_round(caller: Coordinator, round: studies.Round) -> Round:
    """Close the open round now.

    With answers from fewer than three people it is held instead. If a last answer arrives at that very
    moment, its state is still `open` in the reply, and it closes within seconds.
    """
    site = current_site()
    steering.bring_deadline_forward(site, round, by=actor(caller), now=site.now())
    closing.close_round(site, round, now=site.now())
    return _as_it_is_now(round)


@routes.operation("POST", "/studies/<slug>/rounds", status=201)
def add_round(caller: Coordinator, study: Study, body: Dates) -> Round:
    """Add a round after the last one. A study that has ended goes on."""
    site, (opens, closes) = current_site(), _times(study, body)
    by, now = actor(caller), site.now()
    return _as_it_is_now(
        adding.add_round(site, study, opens=opens, closes=closes, reason=body.reason, by=by, now=now)
    )


@routes.operation("POST", "/studies/<slug>/rounds/<int:number>/dates")
def move_round(caller: Coordinator, study: Study, round: studies.Round, body: Dates) -> Round:
    """Change the dates of a round that has not closed. Later rounds follow."""
    site, (opens, closes) = current_site(), _times(study, body)
    steering.reschedule_round(
        site, round, opens=opens, closes=closes, reason=body.reason, by=actor(caller), now=site.now()
    )
    return _as_it_is_now(round)


@routes.operation("POST", "/studies/<slug>/rounds/<int:number>/remove")
def remove_round(caller: Coordinator, study: Study, round: studies.Round, body: Reason) -> Rounds:
    """Take a round that has not opened out of the schedule. The later ones move up."""
    site = current_site()
    adding.remove_round(site, round, reason=body.reason, by=actor(caller), now=site.now())
    return list_rounds(study)


@routes.operation("POST", "/studies/<slug>/end")
def end_study(caller: Coordinator, study: Study, body: Reason) -> Rounds:
    """End the study between rounds, or while it waits for its team. Closed rounds keep their results."""
    site = current_site()
    steering.stop_study(site, study, reason=body.reason, by=actor(caller), now=site.now())
    return list_rounds(study)
