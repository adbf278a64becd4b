"""Counting the changes to a study's record that it does not list as events, such as erasures and consents."""

from collections.abc import Sequence

from sqlmodel import Session, col, func, select

from delphi.protocol.actions import Action
from delphi.protocol.record import AuditStep
from delphi.protocol.study import Protocol
from delphi.reports.record.study_history import is_reminder
from delphi.store.models.studies import AuditEntry
from delphi.workflow.core import audit

_BY_EXPERTS = (
    Action.PERSON_ERASED,
    Action.PANEL_SEATED,
    Action.CONSENT_GIVEN,
    Action.PROFILE_SAVED,
    Action.LESSON_FINISHED,
)
"""An expert's other steps reach the record only when their round closes."""
_HARMLESS = (
    *(
        Action.RECORD_SIGNED,
        Action.NAMES_JOINED,
        Action.PANEL_THANKED,
        Action.ROUND_REMINDED,
        Action.PERSON_REMINDED,
        Action.ROUND_POSTPONED,
        Action.ITEM_COMMENTED,
    ),
    *(
        "team.",
        "link.",
        "links.",
        "mail.",
        "sign-up.",
        "questions.",
        "suggestions.",
        "draft.",
        "covering-note.",
    ),
)
"""The prefixes of actions that change no word of the record. Any other action counts, so none is missed."""


def _amends(step: AuditStep, protocol: Protocol) -> bool:
    if step.action == Action.CONTACTS_PURGED:
        return protocol.naming != "anonymous"
    return is_reminder(step) or not step.action.startswith(_HARMLESS)


def count_amendments(db: Session, study_id: int, protocol: Protocol, steps: Sequence[AuditStep]) -> int:
    """Count the amendments. Release 0.1 did not, so a sign-off made with it restarts the count at 0."""
    since = max(
        (s.number for s in steps if s.action == Action.RECORD_SIGNED and "amendments" not in s.details),
        default=0,
    )
    unlisted = select(func.count()).where(
        AuditEntry.trail_id == study_id,
        AuditEntry.number > since,
        ((col(AuditEntry.actor) == audit.EXPERT) & col(AuditEntry.action).in_(_BY_EXPERTS))
        | (col(AuditEntry.action) == Action.CODING_STEP),
    )
    return db.exec(unlisted).one() + sum(step.number > since and _amends(step, protocol) for step in steps)
