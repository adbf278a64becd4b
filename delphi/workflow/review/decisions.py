"""Recording the committee's decision on an item."""

from datetime import datetime

from sqlmodel import Session

from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.protocol.rounds.decisions import Status, departs
from delphi.questions.base import LONGEST_TEXT
from delphi.reports.report import Report
from delphi.store.models.studies import Study
from delphi.workflow.answers.results.summaries import last_closed, results_of
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.studies.decisions import standing_decisions
from delphi.workflow.studies.studies import protocol_of


def latest_results(site: Site, db: Session, study: Study) -> Report:
    return results_of(site, db, study, last_closed(db, study), "coordinator")


def record_decision(
    site: Site,
    trail: audit.TrailWriter,
    item: str,
    status: Status | None,
    *,
    reason: str,
    by: str,
    now: datetime,
) -> None:
    """Record a decision in the caller's transaction. One that repeats the standing decision does nothing."""
    db, study = trail.db, trail.db.get_one(Study, trail.trail)
    report = latest_results(site, db, study)
    if item not in report.sections:
        raise Refused(f"No closed round has a result for the item “{item[:80]}”, so it cannot be decided.")
    if len(reason) > LONGEST_TEXT:
        raise Refused(f"Shorten the reason to {LONGEST_TEXT:,} characters.")
    outcome = report.outcome_of(item)
    if status and outcome and departs(status, outcome) and not reason:
        raise Refused(f"The panel’s result is “{outcome.label}”. Give a reason for deciding otherwise.")
    standing = standing_decisions(db, protocol_of(site, db, study), study.id).get(item)
    if (standing.status, standing.reason) != (status, reason) if standing else status:
        facts = {"item": item, "status": status, "round": report.last.round}
        trail.record(Action.ITEM_DECIDED, now=now, by=by, reason=reason, **facts)


def decide(
    site: Site, study: Study, item: str, status: Status | None, *, reason: str = "", by: str, now: datetime
) -> None:
    """Record a decision, or with no status withdraw one. It needs a reason if it departs from the verdict."""
    with site.db.read() as db:
        latest_results(site, db, study)  # A long report is built before the lock, so that no save waits.
    with site.db.write() as db:
        record_decision(site, audit.lock_trail(db, study.id), item, status, reason=reason, by=by, now=now)
