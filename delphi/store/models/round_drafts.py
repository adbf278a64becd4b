"""The draft of a study's next round, and where the wordings of opened rounds came from."""

from sqlalchemy import JSON
from sqlmodel import Field, SQLModel


class RoundDraft(SQLModel, table=True):
    """The team's changes to the next round that has not opened. They are cleared when it opens."""

    study_id: int = Field(foreign_key="study.id", primary_key=True)
    changes: str = "{}"
    """JSON, as `workflow.rounds.drafting.changes` reads it."""
    revision: int = 0
    is_held: bool = False
    """Whether the round waits for someone to open it, even when its time has come."""


class Lineage(SQLModel, table=True):
    """Where an item's wording in a round came from, and the team's note on it for the panel."""

    id: int = Field(default=None, primary_key=True)
    study_id: int = Field(foreign_key="study.id", index=True)
    round: int
    item: str
    version: int
    origin: str
    sources: list[str] = Field(sa_type=JSON)
    """The ids of the items that it came from."""
    refs: list[str] = Field(sa_type=JSON)
    """The ids of the themes, and the keys of the suggestions, that it came from."""
    note: str
    salt: str
