"""Coordinators' accounts."""

import hmac
from collections.abc import Callable
from datetime import datetime

from sqlmodel import Session, func, select

from delphi.errors import Refused
from delphi.files.lists.panel import read_address
from delphi.protocol.actions import Action
from delphi.store.models.accounts import ApiToken, ProviderAccount
from delphi.store.models.studies import Coordinator, Membership, Study
from delphi.workflow.core import audit, revocations
from delphi.workflow.core.passwords import hash_password, verify_password
from delphi.workflow.core.site import Site

SHORTEST_PASSWORD = 10


def setup_token(site: Site, db: Session) -> str | None:
    """Return the token of the set-up link, or None once there is a coordinator."""
    return None if db.exec(select(Coordinator.id)).first() else site.links.seal("setup", "")


def may_set_up(site: Site, db: Session, token: str) -> bool:
    expected = setup_token(site, db)
    return expected is not None and hmac.compare_digest(token.encode(), expected.encode())


def _password_hash(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise Refused(f"Choose a password of at least {SHORTEST_PASSWORD} characters.")
    return hash_password(password)


def _checked_name(name: str) -> str:
    if not 0 < len(name := " ".join(name.split())) <= 200:
        raise Refused("Enter your name, in up to 200 characters.")
    return name


def new_coordinator(*, email: str, name: str, password: str) -> Coordinator:
    """Build an account without storing it, so that the slow hashing happens outside the transaction."""
    return Coordinator(
        name=_checked_name(name), email=read_address(email).lower(), password_hash=_password_hash(password)
    )


def create_first_coordinator(
    site: Site, *, email: str, name: str, password: str, now: datetime
) -> Coordinator:
    """Create the first account, which becomes the owner of every existing study."""
    coordinator = new_coordinator(email=email, name=name, password=password)
    with site.db.write() as db:
        trail = audit.lock_trail(db, audit.INSTALLATION)
        if not setup_token(site, db):
            raise Refused("The first coordinator has already been created. Sign in instead.")
        db.add(coordinator)
        db.flush()
        db.add_all(
            [Membership(study_id=id, coordinator_id=coordinator.id) for id in db.exec(select(Study.id))]
        )
        trail.record(Action.COORDINATOR_CREATED, now=now, by=actor(coordinator))
    return coordinator


def is_first_coordinator(db: Session, coordinator: Coordinator) -> bool:
    return db.exec(select(func.min(Coordinator.id))).one() == coordinator.id


def find_coordinator_by_email(db: Session, email: str) -> Coordinator | None:
    return db.exec(select(Coordinator).where(Coordinator.email == email.strip().lower())).first()


def authenticate(site: Site, email: str, password: str) -> Coordinator:
    with site.db.read() as db:
        coordinator = find_coordinator_by_email(db, email)
    if coordinator is None:
        # This takes as long as a wrong password, so timing does not reveal who has an account.
        hash_password(password)
    elif verify_password(coordinator.password_hash, password):
        return coordinator
    raise Refused("That email address and password do not match.")


def rename(site: Site, coordinator: Coordinator, name: str, *, now: datetime) -> None:
    with site.db.write() as db:
        audit.record(db, audit.INSTALLATION, Action.COORDINATOR_RENAMED, now=now, by=actor(coordinator))
        db.get_one(Coordinator, coordinator.id).name = _checked_name(name)


def _replace_password(db: Session, coordinator: Coordinator, password_hash: str, now: datetime) -> None:
    revocations.record_revocations(db, [revocations.mark("password", coordinator.password_hash)], now=now)
    coordinator.password_hash = password_hash


def change_password(
    site: Site, coordinator: Coordinator, *, old: str, new: str, now: datetime
) -> Coordinator:
    """Change the password, which ends every session. The account's API tokens go on working."""
    if not verify_password(coordinator.password_hash, old):
        raise Refused("That is not your current password.")
    password_hash = _password_hash(new)
    with site.db.write() as db:
        audit.record(db, audit.INSTALLATION, Action.PASSWORD_CHANGED, now=now, by=actor(coordinator))
        coordinator = db.get_one(Coordinator, coordinator.id)
        _replace_password(db, coordinator, password_hash, now)
    return coordinator


def recover_account(
    site: Site, find: Callable[[Session], Coordinator], password: str, *, by: str, now: datetime
) -> Coordinator:
    """Set a password without the old one. Every other way in ends, in case an intruder holds one."""
    password_hash = _password_hash(password)
    with site.db.write() as db:
        trail, coordinator = audit.lock_trail(db, audit.INSTALLATION), find(db)
        trail.record(Action.PASSWORD_SET, now=now, by=by, coordinator=coordinator.id)
        _replace_password(db, coordinator, password_hash, now)
        tokens = select(ApiToken).filter_by(coordinator_id=coordinator.id)
        connected = select(ProviderAccount).filter_by(coordinator_id=coordinator.id)
        revocations.withdraw(db, [*db.exec(tokens), *db.exec(connected)], now=now)
    return coordinator


def set_password(site: Site, email: str, password: str, *, now: datetime) -> None:
    def find(db: Session) -> Coordinator:
        if not (coordinator := find_coordinator_by_email(db, email)):
            raise Refused(f"No coordinator has the address {email}.")
        return coordinator

    recover_account(site, find, password, by="command", now=now)


def actor(coordinator: Coordinator) -> str:
    return f"{coordinator.name} (coordinator {coordinator.id})"
