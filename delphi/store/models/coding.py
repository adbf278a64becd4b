"""The coding of experts' words into themes."""

from typing import Any

from sqlalchemy import JSON, UniqueConstraint
from sqlmodel import Field, SQLModel


class CodingStep(SQLModel, table=True):
    """One thing that a coder did. Rows are only ever added, and hold no expert's words."""

    __table_args__ = (UniqueConstraint("study_id", "number"),)

    id: int = Field(default=None, primary_key=True)
    study_id: int = Field(foreign_key="study.id")
    number: int
    key: str
    """The sender's own name for the step, by which one that arrives twice is taken once."""
    coder: int
    """The id of the coordinator who took it."""
    kind: str
    source: str
    names: dict[str, str] = Field(sa_type=JSON)
    details: dict[str, Any] = Field(sa_type=JSON)
    salt: str
