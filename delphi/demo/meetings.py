"""A nominal group in mid-vote that a visitor can join."""

from collections.abc import Mapping
from random import Random

from delphi.store.models.meetings import Attendee, Meeting, Stage
from delphi.store.models.studies import Coordinator
from delphi.workflow.accounts.coordinators import actor
from delphi.workflow.answers.entries import Part, Submission
from delphi.workflow.core.site import Site
from delphi.workflow.meetings import ideas, room, stages, votes
from delphi.workflow.meetings.transactions import meeting_transaction

_IDEAS = """One phone number for questions after discharge
Medicines ready before the day of discharge
A written plan in plain words
A call from a nurse within two days
Tell the family doctor on the same day
Involve carers in the planning
A plan on paper that the patient takes home
Book transport the day before"""
_PEOPLE = 8


def _vote(site: Site, meeting: Meeting, attendee: Attendee, fields: Mapping[str, float]) -> None:
    with site.db.read() as db:
        round = votes.open_vote_of(db, db.get_one(Meeting, meeting.id))
    assert round
    ballot = Submission(Part({name: str(value) for name, value in fields.items()}, None), None)
    votes.cast_ballot(site, meeting, attendee, round.id, {round.items[0]: ballot}, now=site.now())


def start_nominal_group(site: Site, owner: Coordinator) -> tuple[str, str]:
    """Lead a meeting up to its vote. Return the facilitator's address, and the one for joining."""
    title = "Safer discharge from hospital: a nominal group of patients and ward staff"
    item = {"kind": "text", "text": "What would make going home from hospital safer for older people?"}
    study, meeting = stages.start_standalone_meeting(
        site, owner, title=title, item=item, simulated=True, now=site.now()
    )
    names = [f"Participant {number:02}" for number in range(1, _PEOPLE + 1)]
    people = [room.join_as_guest(site, meeting, name, now=site.now()) for name in names]
    with meeting_transaction(site, meeting, by=actor(owner), now=site.now()) as sat:
        stages.go_to_stage(sat, Stage.CLARIFYING)
        ideas.add(sat, [], _IDEAS)
        ideas.merge(sat, [3, 7], "A written plan in plain words, to take home")
        stages.take_minute(sat, "Ideas 3 and 7 were found to be the same, and merged.")
        votes.open_vote_on_ideas(site, sat, "ranking", 5)
    rng = Random(0)
    for person in people:
        order = sorted(range(1, 8), key=lambda option: abs(option - 3) + rng.gauss(0, 1.2))
        _vote(site, meeting, person, {f"option{option}": place for place, option in enumerate(order[:5], 1)})
    console = f"{site.base_url}/studies/{study.slug}/meetings/{meeting.id}/"
    return console, site.base_url + room.path_of(site, meeting, room.DOOR)
