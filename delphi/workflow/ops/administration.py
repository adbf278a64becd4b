"""What the administrator is shown of the installation."""

from datetime import datetime
from typing import NamedTuple

from sqlmodel import Session, col, func, select

from delphi.protocol.actions import Action
from delphi.settings import Settings
from delphi.store.models.accounts import ProviderAccount
from delphi.store.models.studies import Coordinator, Membership
from delphi.workflow.core import audit
from delphi.workflow.rounds.holds import latest_entry


class Account(NamedTuple):
    name: str
    email: str
    studies: int
    uses_provider: bool


def accounts(settings: Settings, db: Session) -> list[Account]:
    studies = select(func.count()).where(Membership.coordinator_id == Coordinator.id).scalar_subquery()
    connected = select(ProviderAccount).where(
        ProviderAccount.coordinator_id == Coordinator.id, ProviderAccount.issuer == settings.oidc_issuer
    )
    rows = select(Coordinator.name, Coordinator.email, studies, connected.exists())
    return [Account(*row) for row in db.exec(rows.order_by(col(Coordinator.id)))]


def last_backup(db: Session) -> datetime | None:
    entry = latest_entry(db, audit.INSTALLATION, Action.BACKUP_MADE)
    return datetime.fromisoformat(entry.at) if entry else None
