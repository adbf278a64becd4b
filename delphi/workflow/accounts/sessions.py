"""Coordinators' sessions, which are kept on the server so that signing out ends them."""

import hmac
import secrets
from datetime import datetime, timedelta

from sqlmodel import Session, col, delete

from delphi.store.models.accounts import BrowserSession
from delphi.store.models.studies import Coordinator
from delphi.workflow.core.site import Site

_KEPT = timedelta(days=365)


def _token(site: Site, key: str, coordinator: Coordinator) -> str:
    """Make a session's token. A new password ends every session, and so does switching passwords off."""
    purpose = "sign-in" if site.settings.passwords else "provider sign-in"
    return f"{key}.{site.links.token(purpose, coordinator.id, coordinator.password_hash)}"


def open_session(site: Site, coordinator: Coordinator, *, now: datetime) -> str:
    """Return the token that the browser's signed cookie holds."""
    key = secrets.token_hex(16)
    with site.db.write() as db:
        db.exec(delete(BrowserSession).where(col(BrowserSession.started) < now - _KEPT))
        db.add(BrowserSession(key=key, coordinator_id=coordinator.id, started=now))
    return _token(site, key, coordinator)


def session_holder(site: Site, db: Session, token: str) -> Coordinator | None:
    if not (session := db.get(BrowserSession, token.partition(".")[0])):
        return None
    coordinator = db.get_one(Coordinator, session.coordinator_id)
    return coordinator if hmac.compare_digest(token, _token(site, session.key, coordinator)) else None


def end_session(site: Site, token: str) -> None:
    with site.db.write() as db:
        db.exec(delete(BrowserSession).where(col(BrowserSession.key) == token.partition(".")[0]))
