"""Setting up the mail server in the browser, and testing it."""

from datetime import datetime
from secrets import token_hex
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, StringConstraints, field_validator, model_validator
from sqlmodel import delete

from delphi.errors import Refused
from delphi.files.lists.panel import read_address
from delphi.mail.compose import Address, compose
from delphi.mail.failures import MailNotAccepted, MailServerError
from delphi.mail.smtp import smtp_connection
from delphi.protocol.actions import Action
from delphi.settings import PLAIN_SMTP, Settings
from delphi.store.models.mail_server import MailAccount
from delphi.store.models.studies import Coordinator, MailPause
from delphi.workflow.accounts.coordinators import actor
from delphi.workflow.core import audit
from delphi.workflow.core.mail_settings import mail_settings, password_cipher, with_account
from delphi.workflow.core.site import Site
from delphi.workflow.mail.letters import render_letter
from delphi.workflow.mail.sending import sender_of

_Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=300)]
_USUAL_PORTS = {"smtp": 587, "smtps": 465, PLAIN_SMTP: 25}


class MailServerForm(BaseModel):
    """What the administrator types. An empty port is the usual one for the kind of connection."""

    host: _Line
    port: int | None = Field(default=None, ge=1, le=65_535)
    scheme: Literal["smtp", "smtps", "smtp+plain"]
    username: _Line = ""
    password: str = Field(default="", max_length=1_000, repr=False)
    sender: _Line
    per_minute: int = Field(default=25, ge=1, le=100_000)

    @field_validator("host")
    @classmethod
    def _host_name(cls, host: str) -> str:
        is_name = host.isascii() and all(c.isalnum() or c in ".-_" for c in host)
        if not host or not (is_name or host == "::1"):
            raise ValueError("give only the server’s name, such as smtp.example.org")
        return host.lower()

    @model_validator(mode="after")
    def _safe_password(self) -> Self:
        if self.scheme == PLAIN_SMTP and (self.username or self.password):
            raise ValueError("a password is never sent unencrypted. Remove the user name, or choose TLS")
        if self.password and not self.username:
            raise ValueError("a password needs a user name")
        return self


def _account(site: Site, form: MailServerForm) -> MailAccount:
    account = MailAccount(
        host=form.host,
        port=form.port or _USUAL_PORTS[form.scheme],
        scheme=form.scheme,
        username=form.username,
        password=password_cipher(site.links).encrypt(form.password.encode()).decode(),
        sender=read_address(form.sender),
        per_minute=form.per_minute,
    )
    if form.username and not form.password:
        with site.db.read() as db:
            saved = db.get(MailAccount, 1)
        # Sending the saved password to another server would show it to whoever runs that one.
        place = account.host, account.port, account.username
        if not (saved and mail_settings(site).smtp_url and place == (saved.host, saved.port, saved.username)):
            raise Refused("Enter the password. A saved one is used only for the same server and user name.")
        account.password = saved.password
    return account


def send_test(site: Site, settings: Settings, to: Coordinator, *, now: datetime) -> None:
    """Send a mail at once, past the outbox, so that the page can say what the server answered."""
    if not settings.smtp_url:
        raise Refused("No mail server is set yet.")
    sender = sender_of(site, settings)
    letter = render_letter("accounts.test", Address(to.name, to.email), None, identity=token_hex(16))
    try:
        with smtp_connection(settings) as send:
            send(sender.email, to.email, compose(letter, sender=sender, now=now))
    except (MailServerError, MailNotAccepted) as trouble:
        raise Refused(f"The test mail failed. {trouble}") from None


def _store(site: Site, account: MailAccount | None, by: Coordinator, now: datetime) -> None:
    with site.db.write() as db:
        host = account and account.host
        audit.record(db, audit.INSTALLATION, Action.MAIL_SERVER_SET, now=now, by=actor(by), host=host)
        db.exec(delete(MailAccount))
        db.exec(delete(MailPause))
        db.add_all([account] if account else [])
    mail_settings(site, fresh=True)


def set_mail_server(site: Site, form: MailServerForm, *, by: Coordinator, now: datetime) -> None:
    """Save the server once it has taken a test mail, so that a slip cannot stop a running study's mail."""
    if site.settings.smtp_url:
        raise Refused("The mail server is set by DELPHI_SMTP_URL, so it cannot be changed here.")
    account = _account(site, form)
    send_test(site, with_account(site.settings, site.links, account), by, now=now)
    _store(site, account, by, now)


def remove_mail_server(site: Site, *, by: Coordinator, now: datetime) -> None:
    _store(site, None, by, now)
