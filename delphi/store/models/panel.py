"""How people come to a panel, and what is kept when they have gone."""

from datetime import datetime

from sqlalchemy import JSON, UniqueConstraint
from sqlmodel import Field, SQLModel


class SignUp(SQLModel, table=True):
    """A study's sign-up link. The row exists once sign-up has been opened."""

    study_id: int = Field(foreign_key="study.id", primary_key=True)
    salt: str
    is_open: bool
    groups: list[str] = Field(sa_type=JSON)
    """The groups among which an applicant chooses."""


class Applicant(SQLModel, table=True):
    """Someone who has used the sign-up link. The row goes when the coordinator has decided."""

    __table_args__ = (UniqueConstraint("study_id", "email"),)

    id: int = Field(default=None, primary_key=True)
    study_id: int = Field(foreign_key="study.id")
    email: str
    salt: str
    asked: datetime
    confirmed: bool = False
    name: str = ""
    group: str = ""
    language: str = ""
    """The language in which they signed up."""
    answers: list[list[str]] = Field(default_factory=list, sa_type=JSON)
    """Each sign-up question as it was worded then, with their answer."""
    qualifies: bool = True


class GuardedSeat(SQLModel, table=True):
    """A seat whose mailed link also needs the passphrase, by its holder's choice or after a new address."""

    __table_args__ = {"info": {"personal": True}}

    participant_id: int = Field(foreign_key="participant.id", primary_key=True)


class SealedName(SQLModel, table=True):
    """A keyed hash of one part of a name that was erased or purged, so that it can still be masked."""

    __table_args__ = {"sqlite_with_rowid": False}

    study_id: int = Field(foreign_key="study.id", primary_key=True)
    part: str = Field(primary_key=True)


class SeatPrivacy(SQLModel, table=True):
    """What keeps the team's view of a person apart from their answers. Most seats have no row."""

    __table_args__ = {"info": {"personal": True}}

    participant_id: int = Field(foreign_key="participant.id", primary_key=True)
    left_unseen: bool = False
    """Whether they left an anonymous study themselves, which the team is not shown."""
    stopped_unseen: bool = False
    """Whether they stopped an anonymous study's mail themselves, which the team is not shown."""
    left_during: int | None = None
    """The id of the round that was under way when they last left or were marked as gone.

    That round still counts them.
    """
    answer_group: str | None = None
    """The group that their answers keep, if they were moved on the list only."""
    singled_out: str = ""
    """The event that could let the team tell which answers are theirs, such as `late` or `paper`."""
    replaces: int | None = None
    """The id of the seat that they held before they were given a fresh start."""


class LinkUse(SQLModel, table=True):
    """The browsers in which a person's link has been used. Only that person is shown them."""

    __table_args__ = {"info": {"personal": True}}

    participant_id: int = Field(foreign_key="participant.id", primary_key=True)
    browsers: dict[str, list[float]] = Field(sa_type=JSON)
    """When each browser was first used and last acknowledged the others, by its cookie's keyed hash."""


class MergeSalt(SQLModel, table=True):
    """The salt of a study's new mail-merge links. The row exists once the first links have been revoked."""

    study_id: int = Field(foreign_key="study.id", primary_key=True)
    salt: str
