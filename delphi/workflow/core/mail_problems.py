"""Why mail cannot leave at present."""

from sqlmodel import Session, col, select

from delphi.settings import is_loopback
from delphi.store.models.studies import Mail, MailPause, MailState
from delphi.workflow.core.mail_settings import mail_settings
from delphi.workflow.core.site import Site

_FEWEST_FAILED = 3
"""Fewer failures in a row are more likely a mistyped address than a fault of the mail server."""


def mail_config_problem(site: Site) -> str | None:
    """Say which setting keeps mail from being sent, if any does."""
    url = mail_settings(site).smtp_url
    if not url:
        return (
            "No mail server is set, so mail waits in the outbox. The server’s administrator can set one up."
        )
    if is_loopback(site.base_url) and not is_loopback(url):
        return f"Mail waits, because links to {site.base_url} work on this machine only. Set DELPHI_BASE_URL."
    return None


def mail_problem(site: Site, db: Session) -> str | None:
    """Say why no mail leaves, whether the cause is a setting or a failing mail server."""
    pause = db.get(MailPause, 1)
    return mail_config_problem(site) or (
        f"Mail is paused and will be tried again. {pause.cause}" if pause else None
    )


def is_mail_failing(site: Site, db: Session) -> bool:
    """Say whether mail is paused, or the latest mails all failed, even if their addresses were blamed."""
    if not mail_settings(site).smtp_url:
        return False
    if db.get(MailPause, 1):
        return True
    tried = select(Mail.error, Mail.due).where((col(Mail.state) == MailState.SENT) | (col(Mail.error) != ""))
    failed = [
        due for error, due in db.exec(tried.order_by(col(Mail.id).desc()).limit(_FEWEST_FAILED)) if error
    ]
    if len(failed) < _FEWEST_FAILED:
        return False
    return db.exec(select(Mail.id).where(col(Mail.sent) >= min(failed)).limit(1)).first() is None
