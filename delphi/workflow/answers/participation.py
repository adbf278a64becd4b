"""Which closed rounds each expert answered."""

from datetime import date, datetime, timedelta, tzinfo

from sqlmodel import Session

from delphi.analysis.base.judgments import Judgments
from delphi.reports.certificate import Contribution
from delphi.store.models.studies import Study
from delphi.workflow.answers.judgments import closed_rounds
from delphi.workflow.answers.results.summaries import results_of
from delphi.workflow.core.site import Site
from delphi.workflow.studies.seats import Seat
from delphi.workflow.studies.studies import StudyKey


def _by_pseudonym(judgments: Judgments) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for round in judgments.rounds:
        for pseudonym in judgments.roster.experts[judgments.once(Judgments.respondents, round) >= 0]:
            found.setdefault(pseudonym, []).append(round)
    return found


def rounds_answered(site: Site, db: Session, study: Study | StudyKey) -> dict[str, list[int]]:
    """Return the closed rounds in which each pseudonym has an answer that counted."""
    if not (closed := closed_rounds(db, study.id)):
        return {}
    judgments = results_of(site, db, study, closed[-1].number, "panel").judgments
    return site.rendered(judgments, "rounds answered", lambda: _by_pseudonym(judgments))


def contribution_of(site: Site, db: Session, seat: Seat) -> Contribution | None:
    """Return what an expert did in the closed rounds, or None if they answered none."""
    if not (numbers := rounds_answered(site, db, seat.study).get(seat.pseudonym)):
        return None
    closed, zone = closed_rounds(db, seat.study.id), seat.protocol.zone
    mailed = [each for each in closed if not each.meeting_id]
    own = {place: each for place, each in enumerate(mailed, 1) if each.number in numbers}
    votes = {each.meeting_id: each for each in reversed(closed) if each.meeting_id and each.number in numbers}
    period = None
    if own and min(own) > seat.protocol.imported:  # An imported round has the time of its import.
        period = own[min(own)].opens.astimezone(zone).date(), _last_day(own[max(own)].closes, zone)
    meetings = sorted(each.opens.astimezone(zone).date() for each in votes.values())
    has_ended = bool(db.get_one(Study, seat.study.id).ended)
    return Contribution(list(own), len(mailed), meetings, period, has_ended)


def _last_day(closes: datetime, zone: tzinfo) -> date:
    """Return a round's last day. One that closes at midnight ended on the day before."""
    return (closes - timedelta(seconds=1)).astimezone(zone).date()
