"""What follows a closed round: the next one, the end of the study, or a wait for the team."""

import json
from datetime import datetime

from sqlmodel import Session, func, select

from delphi.analysis.rounds.progression import next_round
from delphi.analysis.rounds.summary import Analysis
from delphi.formatting import count, listed
from delphi.protocol.actions import Action
from delphi.store.models.messages import Kind, Message, MessageStatus
from delphi.store.models.studies import Round, Study
from delphi.workflow.answers.judgments import closed_rounds
from delphi.workflow.answers.results.rated_wording import under_present_wording
from delphi.workflow.answers.results.summaries import analysis_of
from delphi.workflow.core import audit, outbox
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.adding import narrow, set_aside
from delphi.workflow.rounds.drafting.draft import NextRound, next_round_draft
from delphi.workflow.rounds.holds import latest_entry
from delphi.workflow.rounds.lifecycle import end_study, later_rounds
from delphi.workflow.studies.studies import protocol_of
from delphi.workflow.themes.reading import uncoded_work


def waiting_work(site: Site, db: Session, study: Study, round: Round) -> list[str]:
    """List the work on a closed round that could still call for another."""
    waiting = select(func.count()).select_from(Message).filter_by(study_id=round.study_id)
    suggestions = db.exec(waiting.filter_by(kind=Kind.SUGGESTION, fate=MessageStatus.WAITING)).one()
    found = [f"{count(suggestions, 'suggestion waits', 'suggestions wait')} in the inbox"] * bool(suggestions)
    if not round.released:
        found.append(f"the summary of round {round.number} waits for review")
    questions = protocol_of(site, db, study).questions
    if uncoded := uncoded_work(site, db, study):
        found.append(uncoded)
    elif all(questions[id].is_prose for id in round.items):
        found.append(f"no round has followed up the written answers of round {round.number}")
    return found


def reason_to_end(db: Session, study_id: int) -> str | None:
    """Say why the study would have ended, if it waits for its team instead."""
    steps = Action.STUDY_WAITING, Action.STUDY_ENDED, Action.ROUND_ADDED, Action.ROUND_CLOSED
    entry = latest_entry(db, study_id, *steps, Action.ROUND_OPENED)
    return json.loads(entry.details)["reason"] if entry and entry.action == Action.STUDY_WAITING else None


def _has_more_to_ask(draft: NextRound) -> bool:
    """Whether the round asks something that the stopping rule has not weighed."""
    planned = draft.live.by_item(draft.round.items)
    is_rated_again = any(each.id not in planned or each.new_meaning for each in draft.asked)
    return is_rated_again or bool(draft.plan.selections or draft.changes.criteria)


def _alert(db: Session, round: Round, subject: str, text: str, now: datetime) -> None:
    key = f"{round.id}:{subject}"
    outbox.alert(
        db, round.study_id, key, subject=subject, text=text, now=now, path="next/", round_id=round.id
    )


def plan_later_rounds(
    site: Site, db: Session, trail: audit.TrailWriter, round: Round, so_far: Analysis, now: datetime
) -> None:
    """Take decided items out of the later rounds, or end the study unless work waits."""
    study, later = db.get_one(Study, round.study_id), later_rounds(db, round)
    protocol, present = protocol_of(site, db, study), under_present_wording(db, study.id, so_far)
    progression = next_round(protocol, present, {item for each in later for item in each.items})
    narrow(later, progression.items)
    stop, draft = progression.stop, next_round_draft(site, db, study, so_far)
    while stop and draft and not _has_more_to_ask(draft):
        if not any(plan.selections for plan in draft.live.rounds[draft.place :][: len(draft.coming)]):
            break
        # The rule ends this stage of the study, and the round that selects from it begins the next.
        set_aside(db, trail, draft.live, draft.round, reason=stop, by=audit.ENGINE, now=now)
        draft = next_round_draft(site, db, study, so_far)
    if draft and (not stop or _has_more_to_ask(draft)):
        if not draft.asked:
            subject = f"round {draft.round.number} has no item to ask"
            _alert(db, round, subject, f"{subject.capitalize()}. Add items to it before it is due.", now)
        return
    stop = stop if draft and stop else "The last round has closed."
    if not (work := waiting_work(site, db, study, round)):
        end_study(db, trail, study, reason=stop, by=audit.ENGINE, now=now)
        return
    if draft:
        draft.row.is_held = True
        db.add(draft.row)
    if not reason_to_end(db, study.id):
        trail.record(Action.STUDY_WAITING, now=now, round=round.number, reason=stop)
    if round.released:  # Otherwise the team has just been asked for its review.
        text = f"{stop} The study has not ended, because {listed(work)}. Go on with another round, or end it."
        _alert(db, round, "the study waits for your decision", text, now)


def end_if_reviewed(site: Site, db: Session, trail: audit.TrailWriter, study_id: int, now: datetime) -> None:
    """Decide again on a study that waits, now that its summary has been released."""
    if reason_to_end(db, study_id):
        closed = closed_rounds(db, study_id)
        plan_later_rounds(site, db, trail, closed[-1], analysis_of(site, db, closed), now)
