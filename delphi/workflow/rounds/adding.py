"""Adding a round to a launched study, also to one that has ended, and taking out one that has not opened."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from sqlmodel import Session, col, select

from delphi.analysis.rounds.progression import next_round
from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.protocol.study import ADDED, SET_ASIDE, Protocol
from delphi.protocol.validation import checked
from delphi.store.models.meetings import Meeting
from delphi.store.models.studies import Round, RoundState, Study
from delphi.workflow.answers.judgments import closed_rounds
from delphi.workflow.answers.results.rated_wording import under_present_wording
from delphi.workflow.answers.results.summaries import analysis_of
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.drafting.changes import draft_row
from delphi.workflow.rounds.invitees import mailed_rounds
from delphi.workflow.rounds.lifecycle import last_deadline, lock_round, require_mailed, state_in_words
from delphi.workflow.rounds.meeting_rounds import renumber, running_meeting
from delphi.workflow.studies.studies import amend_settings, protocol_of, rounds_of

FURTHEST = timedelta(days=3_660)
_OWN_TO_A_ROUND = {"reminders", "introduction", "select", "lists", "amended"}


def narrow(rounds: Sequence[Round], carried: Collection[str]) -> None:
    kept = set(carried)
    for round in rounds:
        round.items = [id for id in round.items if id in kept]


def _put_cancelled_last(db: Session, rounds: Sequence[Round]) -> None:
    renumber(db, sorted(rounds, key=lambda round: round.state == RoundState.CANCELLED))


def adding_problem(db: Session, study: Study, protocol: Protocol) -> str | None:
    """Say why no round can be added to a study, if none can."""
    if db.exec(select(Meeting.id).where(Meeting.study_id == study.id, col(Meeting.alone))).first():
        return "This is a meeting on its own, which has no panel to invite."
    if running_meeting(db, study.id):
        return "A meeting is under way. End it first."
    if not protocol.rounds:
        return "This study has only imported rounds. Give it its first live round on its own page."
    if audit.count(db, study.id, Action.CONTACTS_PURGED):
        return "The panel’s contacts have been purged, so no one could be invited."
    return "This pilot has ended. Start another from its draft." if protocol.pilot and study.ended else None


def interrupted_round(db: Session, study: Study, protocol: Protocol) -> Round | None:
    """Find the round that was on hold when the study was ended. It still has its answers."""
    opened = sum("meeting" not in e for e in audit.details_of(db, study.id, Action.ROUND_OPENED).values())
    live = [round for round, plan in mailed_rounds(db, protocol, study.id) if plan]
    return next((round for round in live[:opened] if round.state == RoundState.CANCELLED), None)


def _resume(
    db: Session, trail: audit.TrailWriter, study: Study, round: Round, by: str, now: datetime
) -> None:
    round.state, study.ended = RoundState.HELD, None
    _put_cancelled_last(db, rounds_of(db, study.id))
    trail.record(Action.STUDY_REOPENED, now=now, by=by, round=round.number)


def resume_interrupted_round(site: Site, study: Study, *, by: str, now: datetime) -> Round:
    """Let a study that was ended during a hold go on. Its round is on hold again, until it is extended."""
    with site.db.write() as db:
        trail, study = audit.lock_trail(db, study.id), db.get_one(Study, study.id)
        protocol = protocol_of(site, db, study)
        if problem := adding_problem(db, study, protocol):
            raise Refused(problem)
        if not (round := interrupted_round(db, study, protocol)):
            raise Refused("No round was on hold when the study ended.")
        _resume(db, trail, study, round, by, now)
    return round


def _require_free_time(
    db: Session, last: Round | None, opens: datetime, closes: datetime, now: datetime
) -> None:
    if closes <= max(opens, now):
        raise Refused("Choose a deadline that is after the round opens and has not passed.")
    if closes > now + FURTHEST:
        raise Refused("Choose a time within ten years.")
    if last and last.state != RoundState.CLOSED and opens < last_deadline(db, last):
        raise Refused(f"The new round cannot open before round {last.number} closes.")


def add_round(
    site: Site, study: Study, *, opens: datetime, closes: datetime, reason: str = "", by: str, now: datetime
) -> Round:
    """Add a round after the last one, and so let a study that has ended go on.

    A round that was planned and cancelled comes back first. Any other is planned like the one before it.
    If its time has come already, it is held, so that it can be edited.
    """
    with site.db.write() as db:
        trail, study = audit.lock_trail(db, study.id), db.get_one(Study, study.id)
        protocol = protocol_of(site, db, study)
        if problem := adding_problem(db, study, protocol):
            raise Refused(problem)
        if held := interrupted_round(db, study, protocol):
            _resume(db, trail, study, held, by, now)
        live = [round for round, plan in mailed_rounds(db, protocol, study.id) if plan]
        standing = [round for round in live if round.state != RoundState.CANCELLED]
        _require_free_time(db, standing[-1] if standing else None, opens, closes, now)
        plans = list(study.protocol["rounds"])
        if len(standing) == len(live):
            last = protocol.rounds[-1]
            own = {"opens": opens.isoformat(), "closes": closes.isoformat(), "amended": [ADDED]}
            own["asks"] = "all" if last.asks == "all" else "judged"
            plans.append(last.model_dump(mode="json", exclude=_OWN_TO_A_ROUND) | own)
            protocol = checked(Protocol, study.protocol | {"rounds": plans, "items": protocol.items})
            live.append(
                Round(study_id=study.id, number=len(rounds_of(db, study.id)) + 1, opens=opens, closes=closes)
            )
            db.add(live[-1])
        round, place = live[len(standing)], len(standing) + 1
        round.state, round.opens, round.closes = RoundState.SCHEDULED, max(opens, now), closes
        items = protocol.by_item([*(standing[-1].items if standing else ()), *round.items])
        own_questions = (question.id for item in items for question in protocol.questions_of(item))
        round.items = [id for id in own_questions if protocol.asked_in(id, place)]
        if all(each.state == RoundState.CLOSED for each in standing):
            if closed := closed_rounds(db, study.id):
                results = under_present_wording(db, study.id, analysis_of(site, db, closed))
                narrow([round], next_round(protocol, results, {*round.items}).items)
            db.add(draft := draft_row(db, study.id))
            draft.is_held = opens <= now
        _put_cancelled_last(db, rounds_of(db, study.id))
        if study.ended:
            study.ended = None
            trail.record(Action.STUDY_REOPENED, now=now, by=by, round=round.number)
        facts = amend_settings(study, {"rounds": plans})
        trail.record(Action.ROUND_ADDED, now=now, by=by, round=round.number, reason=reason, **facts)
    return round


def set_aside(
    db: Session,
    trail: audit.TrailWriter,
    protocol: Protocol,
    round: Round,
    *,
    reason: str,
    by: str,
    now: datetime,
) -> None:
    """Cancel a round that has not opened. It moves to the end with its plan, and later rounds move up."""
    study, number = db.get_one(Study, round.study_id), round.number
    place = [each.id for each, plan in mailed_rounds(db, protocol, study.id) if plan].index(round.id)
    plans = list(study.protocol["rounds"])
    plans.append(plans.pop(place) | {"amended": [*protocol.rounds[place].amended, SET_ASIDE]})
    checked(Protocol, study.protocol | {"rounds": plans, "items": protocol.items})
    round.state = RoundState.CANCELLED
    _put_cancelled_last(db, [*(each for each in rounds_of(db, study.id) if each.id != round.id), round])
    facts = amend_settings(study, {"rounds": plans})
    trail.record(Action.ROUND_REMOVED, now=now, by=by, round=number, reason=reason, **facts)


def remove_round(site: Site, round: Round, *, reason: str, by: str, now: datetime) -> None:
    """Take a round that has not opened out of the schedule. The draft's changes go to the one after it."""
    with site.db.write() as db:
        trail, protocol, round = lock_round(site, db, round)
        require_mailed(round)
        if round.state != RoundState.SCHEDULED:
            raise Refused(state_in_words(round))
        if running_meeting(db, round.study_id):
            raise Refused("A meeting is under way. End it first.")
        if round.number == 1:
            raise Refused("The first round cannot be taken out. Change its dates, or end the study.")
        set_aside(db, trail, protocol, round, reason=reason, by=by, now=now)
