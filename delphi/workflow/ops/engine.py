"""The round engine: do whatever is due. It is safe to run at any time, and in several processes."""

from datetime import datetime
from functools import partial

from sqlmodel import col, select

from delphi.store.models.studies import Round, RoundState, Study
from delphi.workflow.answers import realtime
from delphi.workflow.core.site import Site
from delphi.workflow.ops.preparing import prepare_pages
from delphi.workflow.rounds import lifecycle
from delphi.workflow.rounds.closing import close_round
from delphi.workflow.rounds.retries import run_with_backoff
from delphi.workflow.studies.studies import protocol_of


def tick(site: Site, now: datetime) -> None:
    """Advance every study. Only ids are read here, so one study's damaged data cannot stop the others."""
    unclosed = col(Round.state).in_([RoundState.SCHEDULED, RoundState.OPEN, RoundState.HELD])
    due = select(Round.study_id, Round.id).join(Study)
    # A round that opened while the clock ran ahead is open, though its opening time is yet to come.
    begun = (col(Round.opens) <= now) | (col(Round.state) != RoundState.SCHEDULED)
    due = due.where(unclosed, begun, col(Study.paused).is_(None))
    with site.db.read() as db:
        earliest = dict(db.exec(due.order_by(col(Round.number).desc())).all())
    for study_id, round_id in earliest.items():
        run_with_backoff(site, study_id, partial(_attend, site, round_id, now), now=now)


def _attend(site: Site, round_id: int, now: datetime) -> None:
    with site.db.read() as db:
        round = db.get_one(Round, round_id)
    if round.meeting_id:  # The engine closes a vote only if a crash interrupted its closing.
        if round.state == RoundState.OPEN and now >= round.closes:
            close_round(site, round, now=now)
    elif round.state == RoundState.SCHEDULED:
        lifecycle.open_when_ready(site, round, now=now)
    elif round.state == RoundState.OPEN:
        _advance(site, round, now)


def _advance(site: Site, round: Round, now: datetime) -> None:
    """Do what is due in an open round. It reads first, so that an idle tick writes nothing."""
    with site.db.read() as db:
        protocol = protocol_of(site, db, db.get_one(Study, round.study_id))
        deadline = lifecycle.last_deadline(db, round)
        complete = protocol.close_when_complete and now < deadline and lifecycle.all_have_finished(db, round)
        overrun = deadline > round.closes and lifecycle.overrun(db, round, deadline)
        reminding = lifecycle.reminder_due(db, protocol, round, now) or lifecycle.own_reminders_due(
            db, protocol, round, now
        )
    if complete:
        lifecycle.close_early(site, round, now=now)
    if complete or now >= deadline:
        close_round(site, round, now=now)
        if site.serves_pages:
            prepare_pages(site, round)
    elif overrun:
        lifecycle.postpone_for_extensions(site, round, now=now)
    elif reminding:
        lifecycle.remind(site, round, now=now)
    if protocol.real_time:
        realtime.refresh_due(site, now, study_id=round.study_id)
