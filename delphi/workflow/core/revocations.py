"""Recording what was revoked, so that restoring a backup does not grant it again.

A grant is something that works until it is revoked: a secret, a role, or permission to mail or name
someone. It is identified by a mark, a hash that reveals nothing of it. The installation's trail has the
marks, and the erasure log copies them.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Literal

from sqlmodel import Session, col, select

from delphi.protocol.actions import Action
from delphi.store.models.accounts import ApiToken, Invitation, ProviderAccount
from delphi.store.models.studies import AuditEntry
from delphi.workflow.core import audit

REVOKED, REINSTATED = "revoked", "reinstated"


Grant = Literal[
    "mail",
    "place",
    "link",
    "renewed link",
    "merge links",
    "merge link",
    "sign-up",
    "application",
    "password",
    "token",
    "invitation",
    "provider",
    "role",
    "credit",
]
Key = ApiToken | Invitation | ProviderAccount
"""A row that lets someone into an account or a team."""
Line = tuple[datetime, str, str]
"""A line of the erasure log: a time, a kind and a mark."""


def mark(grant: Grant, *of: object) -> str:
    """Return a grant's mark. `of` must hold more than ids, because a restore gives ids out again."""
    return audit.digest(grant, *of)[:32]


def secret_mark(row: Key) -> str:
    if isinstance(row, ApiToken):
        return mark("token", row.digest)
    return mark("invitation" if isinstance(row, Invitation) else "provider", row.salt)


def withdraw(db: Session, rows: Sequence[Key], *, now: datetime) -> None:
    """Delete these keys, and record that they were revoked."""
    record_revocations(db, map(secret_mark, rows), now=now)
    for row in rows:
        db.delete(row)


def record_revocations(db: Session, marks: Iterable[str], *, now: datetime, reinstated: bool = False) -> None:
    """Record in the installation's trail that these grants were revoked or reinstated."""
    if marks := list(marks):
        kind, exactly = REINSTATED if reinstated else REVOKED, now.astimezone(UTC).isoformat()
        audit.record(
            db, audit.INSTALLATION, Action.GRANTS_CHANGED, now=now, kind=kind, marks=marks, exactly=exactly
        )


def recorded_revocations(db: Session, *, after: int = 0) -> Iterator[Line]:
    """Yield the revocations and reinstatements after that entry of the installation's trail, oldest first."""
    entries = select(AuditEntry.details).filter_by(trail_id=audit.INSTALLATION, action=Action.GRANTS_CHANGED)
    entries = entries.where(AuditEntry.number > after).order_by(col(AuditEntry.number))
    for entry in map(json.loads, db.exec(entries).all()):
        for each in entry["marks"]:
            yield datetime.fromisoformat(entry["exactly"]), entry["kind"], each
