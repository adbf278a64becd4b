"""Working out whom a round invites, and storing those whom it does not."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache

from sqlalchemy import insert
from sqlmodel import Session, col, delete, func, select

from delphi.protocol.rounds.audience import group_limits, includes
from delphi.protocol.study import Protocol, RoundPlan
from delphi.store.connections.database import table
from delphi.store.connections.queries import bind_ids
from delphi.store.models.audience import Exclusion, NotInvited
from delphi.store.models.meetings import Attendee, Meeting
from delphi.store.models.panel import SeatPrivacy
from delphi.store.models.studies import Participant, Participation, Round, RoundState
from delphi.workflow.answers.latest_answers import last_answers
from delphi.workflow.rounds.meeting_rounds import headcount
from delphi.workflow.studies.audience import audience_groups
from delphi.workflow.studies.privacy import on_panel_in
from delphi.workflow.studies.seats import round_under_way
from delphi.workflow.studies.studies import rounds_of


def mailed_rounds(db: Session, protocol: Protocol, study_id: int) -> list[tuple[Round, RoundPlan | None]]:
    """Pair the rounds that are not a meeting's votes with their plans. An imported round has none."""
    rounds = [each for each in rounds_of(db, study_id) if not each.meeting_id]
    return list(zip(rounds, [*[None] * protocol.imported, *protocol.rounds], strict=False))


def plan_of(db: Session, protocol: Protocol, round: Round) -> RoundPlan | None:
    return next(
        (plan for each, plan in mailed_rounds(db, protocol, round.study_id) if each.id == round.id), None
    )


def is_for_group(protocol: Protocol, round: Round, plan: RoundPlan | None, group: str) -> bool:
    """Whether a round invites this group and has something to ask it."""
    audiences = protocol.audiences
    if plan and not audiences.reaches(plan.groups or None, group):
        return False
    return not round.items or bool(audiences.for_group(round.items, group))


def _replacements(db: Session, study_id: int) -> dict[int, int]:
    """Map each seat that a fresh start ended to the seat that followed it."""
    seats = select(SeatPrivacy.replaces, SeatPrivacy.participant_id).join(Participant)
    return {old: new for old, new in db.exec(seats.where(Participant.study_id == study_id)) if old}


def _respondents(db: Session, protocol: Protocol, round: Round) -> set[int]:
    """Find who answered a closed round, under the seats that they hold now."""
    answers = last_answers(db, protocol, round)
    authors = set(answers.loc[answers["answer"] != "", "expert"].unique())
    seats = select(Participant.id, Participant.pseudonym).where(Participant.study_id == round.study_id)
    found = {id for id, pseudonym in db.exec(seats) if pseudonym in authors}
    if protocol.audiences.optional:  # the domains that someone chose may have had nothing to ask
        finished = select(Participation.participant_id).filter_by(round_id=round.id, finished=True)
        found.update(db.exec(finished))
    for old, new in sorted(_replacements(db, round.study_id).items()):
        if old in found:
            found.add(new)
    return found


def exclusions(db: Session, protocol: Protocol, round: Round) -> dict[int, Exclusion]:
    """Work out which seats the round's plan leaves out, and why.

    Only the rounds that were for someone's group are held against them, and a meeting's votes never are.
    """
    plan = plan_of(db, protocol, round)
    if not plan or not (plan.groups or plan.invites != "everyone" or protocol.audiences.groups):
        return {}
    earlier = [each for each in mailed_rounds(db, protocol, round.study_id) if each[0].number < round.number]
    respondents = cache(lambda place: _respondents(db, protocol, earlier[place][0]))

    @cache
    def required(group: str) -> list[int] | None:
        """The places of the rounds of which a member had to answer one, or None if none is invited."""
        if not is_for_group(protocol, round, plan, group):
            return None
        theirs = [place for place, each in enumerate(earlier) if is_for_group(protocol, *each, group)]
        return {"everyone": [], "last-respondents": theirs[-1:], "any-respondents": theirs}[plan.invites]

    found = dict.fromkeys(_replacements(db, round.study_id), Exclusion.REPLACED)
    for seat, group in audience_groups(db, round.study_id).items():
        if (places := required(group)) is None:
            found.setdefault(seat, Exclusion.GROUP)
        elif places and not any(seat in respondents(place) for place in places):
            found.setdefault(seat, Exclusion.ABSENT)
    return found


def _store(db: Session, round: Round, causes: dict[int, Exclusion]) -> None:
    if rows := [{"round_id": round.id, "participant_id": id, "cause": cause} for id, cause in causes.items()]:
        db.connection().execute(insert(table(NotInvited)), rows)


def _has_secret_invitees(db: Session, protocol: Protocol, round: Round) -> bool:
    """Whether its invitees would show an anonymous study's team who has answered.

    They cannot in the first live round, since the team already holds the file of any imported ones.
    """
    plan = plan_of(db, protocol, round)
    goes_by_answers = plan and plan.invites != "everyone" and plan is not protocol.rounds[0]
    return bool(goes_by_answers and protocol.privacy == "anonymous")


def store_invitees(db: Session, protocol: Protocol, round: Round) -> None:
    """Fix whom a round invites, as it opens."""
    round.secret_invitees = _has_secret_invitees(db, protocol, round)
    _store(db, round, exclusions(db, protocol, round))


def update_invitees(db: Session, protocol: Protocol, round: Round, seats: Collection[int]) -> None:
    """Decide on people who have joined or changed their group while a round is under way."""
    theirs = col(NotInvited.round_id) == round.id, col(NotInvited.participant_id).in_(bind_ids(seats))
    db.exec(delete(NotInvited).where(*theirs))
    causes = exclusions(db, protocol, round)
    _store(db, round, {seat: causes[seat] for seat in seats if seat in causes})


def await_reopening(db: Session, round: Round, seats: Collection[int]) -> None:
    """Leave out those who join a round on hold, since it cannot invite them unless it opens again."""
    known = set(db.exec(select(NotInvited.participant_id).where(NotInvited.round_id == round.id)))
    _store(db, round, {seat: Exclusion.ON_HOLD for seat in seats if seat not in known})


def invite_those_waiting(db: Session, round: Round) -> None:
    waiting = col(NotInvited.round_id) == round.id, col(NotInvited.cause) == Exclusion.ON_HOLD
    db.exec(delete(NotInvited).where(*waiting))


def pass_on_invitation(db: Session, round: Round, old: int, new: int) -> None:
    """Give a fresh start's new seat the place that the old one had in the round under way."""
    if before := db.get(NotInvited, (round.id, old)):
        db.add(NotInvited(round_id=round.id, participant_id=new, cause=before.cause))
    db.merge(NotInvited(round_id=round.id, participant_id=old, cause=Exclusion.REPLACED))


def known_causes(secret_invitees: bool) -> list[Exclusion]:
    """List the causes for not being invited that the team may know of a named person."""
    return [Exclusion.GROUP] if secret_invitees else [Exclusion.GROUP, Exclusion.ABSENT]


def known_exclusions(db: Session, protocol: Protocol, round: Round) -> set[int]:
    """Find the seats of which the team may know that a round does not, or will not, invite them."""
    if round.state == RoundState.SCHEDULED:
        causes: Mapping[int, str] = exclusions(db, protocol, round)
    else:
        stored = select(NotInvited.participant_id, NotInvited.cause).where(NotInvited.round_id == round.id)
        causes = dict(db.exec(stored).all())
    known = known_causes(_has_secret_invitees(db, protocol, round))
    return {seat for seat, cause in causes.items() if cause in known}


def seats_concerned(db: Session, protocol: Protocol, study_id: int, item: str) -> set[int]:
    """Find the seats that news of an item is for, going only by what the team may know."""
    questions, round = [each.id for each in protocol.questions_of(item)], round_under_way(db, study_id)
    groups = audience_groups(db, study_id)
    asked = {group for group in set(groups.values()) if protocol.audiences.for_group(questions, group)}
    uninvited = known_exclusions(db, protocol, round) if round else set()
    return {seat for seat, group in groups.items() if group in asked} - uninvited


def missing_groups(db: Session, protocol: Protocol, study_id: int) -> list[str]:
    """List the groups that the protocol names and that no one on the panel is in."""
    if protocol.pilot or not protocol.asks_by_group:
        return []
    named = {group for _, groups in group_limits(protocol) for group in groups}
    present = set(audience_groups(db, study_id).values())
    return sorted(group for group in named if not includes(present, group))


def count_entitled(db: Session, protocol: Protocol, meeting_id: int, questions: Sequence[str]) -> int:
    """Count those in a meeting's room who are asked any of these questions."""
    if protocol.audiences.groups.keys().isdisjoint(questions):
        return headcount(db, meeting_id)
    groups = audience_groups(db, db.get_one(Meeting, meeting_id).study_id)
    present = select(Attendee.participant_id).filter_by(meeting_id=meeting_id, removed=False)
    return sum(bool(protocol.audiences.for_group(questions, groups[seat])) for seat in db.exec(present))


def count_uninvited(db: Session, round: Round) -> int:
    """Count the members of the panel whom a round did not invite."""
    seats = select(func.count()).select_from(NotInvited).join(Participant).where(on_panel_in(round))
    return db.exec(seats.where(NotInvited.round_id == round.id, NotInvited.cause != Exclusion.REPLACED)).one()
