"""What a page may say about mail. Every claim that mail went, or will go, comes from here."""

from collections.abc import Collection
from datetime import datetime

from sqlmodel import Session, col, delete, select, update

from delphi.store.models.studies import Mail, MailPause, MailState, Study
from delphi.workflow.core.mail_problems import mail_config_problem, mail_problem
from delphi.workflow.core.site import Site
from delphi.workflow.mail.queue import TO_PANEL


def describe_delivery(
    site: Site,
    study_id: int,
    what: str,
    kinds: Collection[str],
    *,
    since: datetime,
    seat: int | None = None,
    otherwise: str = "No mail is sent.",
) -> str:
    """Describe in a sentence the mail of these kinds that waits, or that a step taken at `since` caused.

    `what` is its subject, such as “The invitation”. It gives no count, which could tell who has finished.
    """
    mails = select(TO_PANEL).where(Mail.study_id == study_id, col(Mail.kind).in_(kinds))
    mails = mails.where((col(Mail.state) == MailState.WAITING) | (col(Mail.due) >= since))
    with site.db.read() as db:
        lanes = db.exec(
            (mails if seat is None else mails.where(Mail.participant_id == seat)).distinct()
        ).all()
        return _on_its_way(site, db, study_id, what, to_panel=all(lanes)) if lanes else otherwise


def describe_queued(site: Site, study_id: int, what: str) -> str:
    """Describe mail to the panel that was just queued, without a sign of whether anyone is left to get it."""
    with site.db.read() as db:
        return _on_its_way(site, db, study_id, what, to_panel=True)


def _on_its_way(site: Site, db: Session, study_id: int, what: str, *, to_panel: bool) -> str:
    if problem := mail_problem(site, db):
        return f"{what} has not been sent. {problem}"
    if to_panel and db.get_one(Study, study_id).paused:
        return f"{what} waits until the study is resumed."
    return f"{what} is on its way."


def all_mail_sent(db: Session, study_id: int, kind: str) -> bool:
    """Return whether mail of this kind has been sent, and none of it still waits."""
    states = set(db.exec(select(Mail.state).where(Mail.study_id == study_id, Mail.kind == kind).distinct()))
    return MailState.SENT in states and MailState.WAITING not in states


def retry_now(site: Site) -> None:
    """End the outbox's wait, since its cause may have been mended. Another failure waits longer still."""
    with site.db.read() as db:
        if not db.get(MailPause, 1):
            return
    with site.db.write() as db:
        db.exec(
            delete(MailPause) if mail_config_problem(site) else update(MailPause).values(until=site.now())
        )
