"""What each expert consented to, and what they answered when they signed up."""

from datetime import datetime

from sqlalchemy import JSON
from sqlmodel import Field, SQLModel


class ConsentRecord(SQLModel, table=True):
    """One act of consent. It holds no name or words, so it outlasts an erasure, as ratings do."""

    participant_id: int = Field(foreign_key="participant.id", primary_key=True)
    entry: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    """The number of the audit entry that vouches for it."""
    version: int
    agreed: list[str] = Field(sa_type=JSON)
    """The ids of the statements that were ticked."""
    language: str
    at: datetime
    salt: str


class ScreeningAnswers(SQLModel, table=True):
    """What a member answered as an applicant. The team sees it under their name."""

    __table_args__ = {"info": {"personal": True}}

    participant_id: int = Field(foreign_key="participant.id", primary_key=True)
    answers: list[list[str]] = Field(sa_type=JSON)
    """Each question as it was worded then, with its answer."""
