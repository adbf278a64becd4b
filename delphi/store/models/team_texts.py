"""What the team writes to its panel and to each other. Rows are only ever added."""

from datetime import datetime

from sqlmodel import Field, SQLModel


class TeamMail(SQLModel, table=True):
    """A mail in the team's own words: a message, a test, or a new wording for one of the standard mails."""

    id: int = Field(default=None, primary_key=True)
    study_id: int = Field(foreign_key="study.id", index=True)
    purpose: str
    """`everyone` or `unfinished` for a message, `test`, or the name of the standard mail."""
    group: str | None = None
    """The only group that a message went to."""
    language: str = ""
    subject: str
    text: str
    author: str
    at: datetime
    salt: str


class ItemComment(SQLModel, table=True):
    """A colleague's comment on an item. The panel never sees it."""

    id: int = Field(default=None, primary_key=True)
    study_id: int = Field(foreign_key="study.id", index=True)
    item: str
    round: int
    """The last round that had closed."""
    text: str
    author: str
    at: datetime
    salt: str
