"""The mail server that the administrator set up in the browser."""

from sqlmodel import Field, SQLModel


class MailAccount(SQLModel, table=True):
    """The table has at most one row."""

    id: int = Field(default=1, primary_key=True)
    host: str
    port: int
    scheme: str
    """How the connection is secured, as the start of an SMTP URL says it."""
    username: str
    password: str
    """The password, encrypted under the installation's secret key."""
    sender: str
    per_minute: int
