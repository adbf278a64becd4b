"""Signing in through an OpenID Connect provider. Its accounts are known by issuer and subject."""

import secrets
from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session, select

from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.store.models.accounts import ProviderAccount
from delphi.store.models.studies import Coordinator
from delphi.workflow.accounts import coordinators, invitations
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site


@dataclass(frozen=True)
class Claims:
    """What the provider says of the person who signed in."""

    subject: str
    name: str
    email: str
    email_verified: bool


def connection_of(site: Site, db: Session, coordinator: Coordinator) -> ProviderAccount | None:
    theirs = select(ProviderAccount).filter_by(
        coordinator_id=coordinator.id, issuer=site.settings.oidc_issuer
    )
    return db.exec(theirs).first()


def holder_of(site: Site, db: Session, claims: Claims) -> Coordinator | None:
    found = db.get(ProviderAccount, (site.settings.oidc_issuer, claims.subject))
    return db.get(Coordinator, found.coordinator_id) if found else None


def connect(site: Site, coordinator: Coordinator, claims: Claims, *, now: datetime) -> None:
    with site.db.write() as db:
        trail, name = audit.lock_trail(db, audit.INSTALLATION), site.settings.oidc_name
        if holder := holder_of(site, db, claims):
            if holder.id != coordinator.id:
                raise Refused(f"That account at {name} already signs in as someone else here.")
            return
        if connection_of(site, db, coordinator):
            raise Refused(f"{coordinator.email} already signs in with another account at {name}.")
        issuer, salt = str(site.settings.oidc_issuer), secrets.token_hex(8)
        db.add(
            ProviderAccount(issuer=issuer, subject=claims.subject, coordinator_id=coordinator.id, salt=salt)
        )
        trail.record(Action.PROVIDER_CONNECTED, now=now, by=coordinators.actor(coordinator))


def _unknown_password() -> str:
    return secrets.token_hex()


def _name(claims: Claims, email: str) -> str:
    return claims.name.strip()[:200] or email.partition("@")[0]


def set_up(site: Site, claims: Claims, *, now: datetime) -> Coordinator:
    """Create the first account for someone who came with the set-up link."""
    if not claims.email:
        raise Refused(f"{site.settings.oidc_name} gave no email address. Have it release the claim “email”.")
    name = _name(claims, claims.email)
    first = coordinators.create_first_coordinator(
        site, email=claims.email, name=name, password=_unknown_password(), now=now
    )
    connect(site, first, claims, now=now)
    return first


def join(site: Site, token: str, claims: Claims, *, now: datetime) -> Coordinator:
    """Accept an invitation, with a new account if its address has none."""
    with site.db.read() as db:
        if not (invitation := invitations.find_invitation(site, db, token, now)):
            raise Refused("This invitation no longer works. Ask for a new one.")
        is_new = not (
            holder_of(site, db, claims) or coordinators.find_coordinator_by_email(db, invitation.email)
        )
    if is_new:
        joiner = coordinators.new_coordinator(
            email=invitation.email, name=_name(claims, invitation.email), password=_unknown_password()
        )
    elif (joiner := sign_in(site, claims, now=now)).email != invitation.email:
        raise Refused(f"You sign in as {joiner.email}, and this invitation is for {invitation.email}.")
    invitations.accept(site, token, joiner, now=now)
    connect(site, joiner, claims, now=now)
    return joiner


def sign_in(site: Site, claims: Claims, *, now: datetime) -> Coordinator:
    """Return the account that the provider's one is connected to. No account is made here."""
    with site.db.read() as db:
        if holder := holder_of(site, db, claims):
            return holder
        account = coordinators.find_coordinator_by_email(db, claims.email) if claims.email_verified else None
        is_open = account and not site.settings.passwords and not connection_of(site, db, account)
    if not (account and is_open):
        own = "sign in with its password and connect it under Account"
        own = own if site.settings.passwords else "ask whoever runs this server to help you connect it"
        raise Refused(
            f"Your account at {site.settings.oidc_name} is not connected to one here. If you were invited, "
            f"open the link in your invitation. If you have an account here, {own}."
        )
    # Someone else may have made the account under this address, so their ways into it end.
    account = coordinators.recover_account(
        site, lambda db: db.get_one(Coordinator, account.id), _unknown_password(), by="provider", now=now
    )
    connect(site, account, claims, now=now)
    return account
