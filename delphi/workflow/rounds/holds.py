"""Why a round waits for its coordinator at the deadline, instead of closing."""

import json
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple

from sqlmodel import Session, col, func, select

from delphi.protocol.actions import Action
from delphi.protocol.rules.rule import FEWEST_ANSWERS
from delphi.store.models.studies import AuditEntry, Mail, MailPause, MailState, Round
from delphi.workflow.core import outbox
from delphi.workflow.core.mail_settings import mail_settings
from delphi.workflow.core.site import Site
from delphi.workflow.core.uptime import lost_time

_SHORTEST_GUARDED_ROUND = _MOST_TIME_LOST = timedelta(hours=1)
_LAST_DAYS = timedelta(days=2)
_USUAL_WAIT = timedelta(minutes=15)
"""How long an invitation can wait in an outbox that works."""


class Cause(StrEnum):
    FEW_ANSWERS = "few-answers"
    NOT_INVITED = "not-invited"
    TIME_LOST = "time-lost"


EXPLANATIONS = {
    Cause.FEW_ANSWERS: "Fewer than three people answered.",
    Cause.NOT_INVITED: "Some of its invitations never left this server, or left too late.",
    Cause.TIME_LOST: "For over an hour of its last two days, the server could not take answers, "
    "or its clock was wrong.",
}


class Hold(NamedTuple):
    cause: Cause
    answered: int
    entry: int
    """The number of the hold's entry in the audit trail."""

    @property
    def explanation(self) -> str:
        return EXPLANATIONS[self.cause]

    @property
    def can_close(self) -> bool:
        return self.answered >= FEWEST_ANSWERS


def latest_entry(db: Session, study_id: int, *actions: Action) -> AuditEntry | None:
    entries = select(AuditEntry).where(AuditEntry.trail_id == study_id, col(AuditEntry.action).in_(actions))
    return db.exec(entries.order_by(col(AuditEntry.number).desc()).limit(1)).first()


def hold_of(db: Session, round: Round) -> Hold:
    """Return why a round that is on hold was put there."""
    entry = latest_entry(db, round.study_id, Action.ROUND_HELD)
    assert entry
    details: dict[str, Any] = json.loads(entry.details)
    return Hold(Cause(details.get("cause", Cause.FEW_ANSWERS)), details["answered"], entry.number)


def _invitations_failed(db: Session, round: Round, start: datetime, deadline: datetime) -> bool:
    """Say whether the invitations failed. A few bad addresses are no failure, but most being refused is.

    So is an invitation that was held up until the round's last quarter and its last two days.
    """
    mails = select(func.count()).where(Mail.round_id == round.id, col(Mail.kind).in_(outbox.INVITATIONS))
    stuck = mails.where(Mail.state == MailState.WAITING, Mail.error == "")
    if not db.get(MailPause, 1):
        stuck = stuck.where(Mail.due < deadline - _USUAL_WAIT)
    refused = mails.where(col(Mail.state).in_([MailState.WAITING, MailState.REFUSED]), Mail.error != "")
    too_late = deadline - min(_LAST_DAYS, (deadline - start) / 4)
    late = mails.where(col(Mail.sent) > too_late)
    delayed, retried = late.where(Mail.due < too_late - _USUAL_WAIT), late.where(Mail.attempts > 0)
    if db.exec(stuck).one() or db.exec(delayed).one():
        return True
    return 2 * (db.exec(refused).one() + db.exec(retried).one()) > db.exec(mails).one()


def hold_cause(site: Site, db: Session, round: Round, deadline: datetime) -> Cause | None:
    """Return the failure that kept the panel from answering, unless someone chose to close regardless."""
    if (
        round.meeting_id
        or not mail_settings(site).smtp_url
        or deadline - round.opens < _SHORTEST_GUARDED_ROUND
    ):
        return None
    decision = latest_entry(
        db, round.study_id, Action.ROUND_OPENED, Action.ROUND_EXTENDED, Action.ROUND_SHORTENED
    )
    if not decision or decision.action == Action.ROUND_SHORTENED:
        return None
    decided = datetime.fromisoformat(decision.at)
    if _invitations_failed(db, round, decided, deadline):
        return Cause.NOT_INVITED
    # An extension has made up for whatever was lost before it.
    start = max(deadline - _LAST_DAYS, decided)
    return Cause.TIME_LOST if lost_time(db, start, deadline) > _MOST_TIME_LOST else None
