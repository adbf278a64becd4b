"""Studies that are still being written, and their previews and pilots."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON
from sqlmodel import Field, SQLModel


class Draft(SQLModel, table=True):
    # An old tab or a waiting mail must not find another draft under a deleted one's id.
    __table_args__ = {"sqlite_autoincrement": True}

    id: int = Field(default=None, primary_key=True)
    coordinator_id: int = Field(foreign_key="coordinator.id", index=True)
    protocol: dict[str, Any] = Field(sa_type=JSON)
    """The protocol so far, which is always valid."""
    panel: list[list[str]] = Field(default_factory=list, sa_type=JSON)
    """Each member's address, name and group."""
    examples: list[str] = Field(default_factory=list, sa_type=JSON)
    """The wording of the items that its template came with."""
    revision: int = 1
    changed: datetime
    launched: str | None = None
    """The slug of the study that was launched from it. The draft is then empty, and only redirects there."""


class DraftFile(SQLModel, table=True):
    draft_id: int = Field(foreign_key="draft.id", primary_key=True)
    digest: str = Field(primary_key=True)
    content: bytes


class Trial(SQLModel, table=True):
    """A study of its own that previews or pilots a draft, and shares nothing with the real one."""

    study_id: int = Field(foreign_key="study.id", primary_key=True)
    draft_id: int = Field(index=True)
    """The draft's id. It is not a foreign key, since the draft may have been deleted."""
    round_id: int | None = None
    """The launched study's round that it previews. Such a preview has no draft, and 0 for its id."""
    revision: int
    is_preview: bool
    seats: list[int] = Field(sa_type=JSON)
    """The seats from which the coordinator may answer."""
