"""The audit trails: one hash chain for each study, and one for the installation."""

import json
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from sqlalchemy import bindparam, func, insert, select, update
from sqlmodel import Session

from delphi.protocol.actions import Action
from delphi.store.connections.database import table
from delphi.store.models.decisions import DecisionReason
from delphi.store.models.studies import AuditEntry, Trail

INSTALLATION = 0
ENGINE = "engine"
EXPERT = "expert"
REASON_DIGEST = "reason_digest"

_trails, _entries = table(Trail), table(AuditEntry)
_END = select(_trails.c.length, _trails.c.head).where(_trails.c.id == bindparam("trail")).with_for_update()
_EXTEND = update(_trails).where(_trails.c.id == bindparam("trail"))
_APPEND = insert(_entries)
canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=str).encode


def digest(*content: Any) -> str:
    return sha256(canonical_json(content).encode()).hexdigest()


def entry_digest(head: str, trail: int, number: int, at: str, action: str, actor: str, details: str) -> str:
    """Return an entry's digest, which also covers the digest of the entry before it."""
    return digest(head, trail, number, at, action, actor, details)


def reason_digest(reason: DecisionReason) -> str:
    return digest(reason.entry, reason.text, reason.salt)


@dataclass
class TrailWriter:
    """Appends to a trail, which stays locked until the transaction ends.

    Whatever changes a study locks its trail first. That puts a save and a close in a definite order on any
    database.
    """

    db: Session
    trail: int
    length: int
    head: str

    def record(self, action: Action, *, now: datetime, by: str = ENGINE, **details: Any) -> None:
        """Append an entry.

        A typed `reason` may name someone, so it is stored where an erasure can reach it.
        """
        if "reason" in details and by != ENGINE and self.trail != INSTALLATION:
            reason = DecisionReason(
                study_id=self.trail,
                entry=self.length + 1,
                text=details.pop("reason"),
                salt=secrets.token_hex(8),
            )
            self.db.add(reason)
            details[REASON_DIGEST] = reason_digest(reason)
        at = now.astimezone(UTC).isoformat(timespec="seconds")
        entry = {"at": at, "action": action, "actor": by, "details": canonical_json(details)}
        self.length += 1
        self.head = entry_digest(self.head, self.trail, self.length, **entry)
        connection = self.db.connection()
        connection.execute(
            _APPEND, {"trail_id": self.trail, "number": self.length, "digest": self.head, **entry}
        )
        connection.execute(_EXTEND, {"trail": self.trail, "length": self.length, "head": self.head})


def lock_trail(db: Session, trail: int) -> TrailWriter:
    """Lock a trail until the transaction ends, and start it if it does not exist."""
    end = db.connection().execute(_END, {"trail": trail}).first()
    if end is None:
        db.connection().execute(insert(_trails), {"id": trail, "length": 0, "head": ""})
        return TrailWriter(db, trail, 0, "")
    return TrailWriter(db, trail, end.length, end.head)


def record(
    db: Session, trail: int, action: Action, *, now: datetime, by: str = ENGINE, **details: Any
) -> None:
    lock_trail(db, trail).record(action, now=now, by=by, **details)


def details_of(db: Session, trail: int, *actions: Action) -> dict[int, dict[str, Any]]:
    """Return the details of the entries with these actions, by entry number. Experts' own are included."""
    rows = select(_entries.c.number, _entries.c.details).order_by(_entries.c.number)
    rows = rows.where(_entries.c.trail_id == trail, _entries.c.action.in_(actions))
    return {number: json.loads(details) for number, details in db.connection().execute(rows)}


def reasons_of(db: Session, trail: int) -> dict[int, dict[str, str]]:
    """Return the reasons that the team typed for its decisions, by the number of their audit entry."""
    reasons = db.scalars(select(DecisionReason).filter_by(study_id=trail))
    return {reason.entry: {"reason": reason.text} for reason in reasons}


def count(db: Session, trail: int, action: Action) -> int:
    entries = select(func.count()).where(_entries.c.trail_id == trail, _entries.c.action == action)
    return db.connection().execute(entries).scalar_one()
