"""Ways into a coordinator's account: invitations, providers’ accounts and tokens for programs.

Forms and the audit trail name these rows by id, so the id of a deleted one is never given out again.
"""

from datetime import date, datetime

from sqlmodel import Field, SQLModel


class Invitation(SQLModel, table=True):
    """An invitation to a study's team, or just to an account. It is deleted when used or withdrawn."""

    __table_args__ = {"sqlite_autoincrement": True}

    id: int = Field(default=None, primary_key=True)
    study_id: int | None = Field(default=None, foreign_key="study.id", index=True)
    email: str
    role: str
    inviter_id: int = Field(foreign_key="coordinator.id")
    salt: str
    expires: datetime


class ApiToken(SQLModel, table=True):
    __table_args__ = {"sqlite_autoincrement": True}

    id: int = Field(default=None, primary_key=True)
    coordinator_id: int = Field(foreign_key="coordinator.id", index=True)
    name: str
    digest: str = Field(unique=True)
    read_only: bool
    created: date
    last_used: date | None = None


class ProviderAccount(SQLModel, table=True):
    """An account at an OpenID Connect provider, which signs a coordinator in."""

    issuer: str = Field(primary_key=True)
    subject: str = Field(primary_key=True)
    coordinator_id: int = Field(foreign_key="coordinator.id", index=True)
    salt: str


class BrowserSession(SQLModel, table=True):
    """A signed-in browser. The row is deleted at sign-out, and a cookie without its row opens nothing."""

    key: str = Field(primary_key=True)
    coordinator_id: int = Field(foreign_key="coordinator.id", index=True)
    started: datetime
