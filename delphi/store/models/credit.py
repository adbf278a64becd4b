"""How experts ask to be named in a study's publications."""

from sqlmodel import Field, SQLModel


class CreditRequest(SQLModel, table=True):
    """One person's wish to be named. The row goes when they withdraw it."""

    __table_args__ = {"info": {"personal": True}}

    participant_id: int = Field(foreign_key="participant.id", primary_key=True)
    role: str
    """Either `thanks` or `author`."""
    name: str
    affiliation: str
    orcid: str
    salt: str
