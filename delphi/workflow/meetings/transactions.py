"""Carrying out one step of a meeting, once only and with its audit entry."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlmodel import Session, col, func, select

from delphi.errors import Refused
from delphi.i18n import _
from delphi.protocol.actions import Action
from delphi.store.models.meetings import (
    Agreement,
    AuditedRow,
    ListStep,
    Meeting,
    Minute,
    Receipt,
    Stage,
)
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.meeting_rounds import current_vote
from delphi.workflow.studies.masking import name_mask

AUDITED_ROWS: dict[type[AuditedRow], Action] = {
    ListStep: Action.IDEAS_CHANGED,
    Minute: Action.MINUTE_TAKEN,
    Agreement: Action.JUDGMENT_AGREED,
}
"""The kinds of row whose digest goes into the audit trail, each with its audit action."""


class AlreadyDone(Exception):
    """The same form has been carried out before."""


@dataclass(frozen=True)
class MeetingTransaction:
    """One transaction on a meeting, during which its study's audit trail is locked."""

    site: Site
    db: Session
    trail: audit.TrailWriter
    meeting: Meeting
    by: str
    now: datetime

    @cached_property
    def mask(self) -> Callable[[str], str]:
        return name_mask(self.site, self.db, self.meeting.study_id)

    def record(self, action: Action, **details: Any) -> None:
        self.trail.record(action, now=self.now, by=self.by, meeting=self.meeting.id, **details)

    def keep(self, row: AuditedRow, **details: Any) -> None:
        row.meeting_id, row.salt = self.meeting.id, row.salt or secrets.token_hex(8)
        self.db.add(row)
        self.record(AUDITED_ROWS[type(row)], digest=row_digest(row), **details)
        self.meeting.beat += 1

    def require_no_vote(self) -> None:
        if self.meeting.stage == Stage.VOTING:
            raise Refused("A vote is open. Close or cancel it first.")


def position(db: Session, meeting: Meeting) -> str:
    """Name the meeting's state: its stage, what is before the room, its vote and its list of ideas."""
    vote = None if meeting.ended else current_vote(db, meeting).id
    step = db.exec(select(func.max(ListStep.id)).where(ListStep.meeting_id == meeting.id)).one()
    return audit.digest(meeting.stage, meeting.items, vote, step)[:12]


@contextmanager
def meeting_transaction(
    site: Site, meeting: Meeting, *, by: str, now: datetime, receipt: str = "", meant_for: str = ""
) -> Iterator[MeetingTransaction]:
    """Carry out one step: only once for each `receipt`, and only in the `position` that it was meant for."""
    with site.db.write() as db:
        trail, meeting = audit.lock_trail(db, meeting.study_id), db.get_one(Meeting, meeting.id)
        if receipt and db.get(Receipt, receipt) is not None:
            raise AlreadyDone
        if meeting.ended:
            raise Refused(_("This meeting has ended, so nothing was changed."))
        if meant_for and meant_for != position(db, meeting):
            raise Refused(
                "The meeting had moved on since that page was shown, so nothing was changed. "
                "This is how it stands now."
            )
        yield MeetingTransaction(site, db, trail, meeting, by, now)
        if receipt:
            db.add(Receipt(key=receipt))


def row_digest(row: AuditedRow) -> str:
    return audit.digest(row.model_dump(mode="json", exclude={"id"}))


def meetings_of(db: Session, study_id: int) -> Sequence[Meeting]:
    return db.exec(select(Meeting).where(Meeting.study_id == study_id).order_by(col(Meeting.id))).all()
