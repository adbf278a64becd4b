"""What the team writes to the panel at the top of a round's summary."""

from sqlmodel import Field, SQLModel


class CoveringNote(SQLModel, table=True):
    """One wording of a note. The last for a round and a language is shown, and an empty one withdraws it."""

    id: int = Field(default=None, primary_key=True)
    study_id: int = Field(foreign_key="study.id", index=True)
    round: int
    language: str
    text: str
    salt: str
