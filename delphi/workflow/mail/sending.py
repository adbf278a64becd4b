"""Sending the outbox's mail, with retries and pauses when it fails."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from email.utils import parseaddr
from typing import Any
from urllib.parse import unquote, urlsplit

from sqlalchemy import bindparam, update
from sqlmodel import col, delete, select

from delphi.logs import rate_limited_log
from delphi.mail.compose import Address, compose
from delphi.mail.failures import MailNotAccepted, MailServerError, SignInRefused
from delphi.mail.smtp import Send, smtp_connection
from delphi.protocol.actions import Action
from delphi.settings import Settings, is_loopback
from delphi.store.connections.database import table
from delphi.store.connections.failures import OUTAGE
from delphi.store.models.studies import Mail, MailPause, MailState
from delphi.workflow.core import audit, outbox
from delphi.workflow.core.mail_problems import mail_config_problem
from delphi.workflow.core.mail_settings import mail_settings
from delphi.workflow.core.site import Site
from delphi.workflow.mail.letters import OutgoingMail, letter_for
from delphi.workflow.mail.queue import has_waiting_mail, next_mails
from delphi.workflow.rounds.retries import backoff
from delphi.workflow.studies.privacy import is_secret_mail

log = rate_limited_log(__name__)

_BATCH_SECONDS = 10
"""A batch ends after this long, so that a slow server keeps no new mail waiting behind it."""
_FAILURES_IN_A_ROW = 3
"""When this many different mails fail in a row, the server is at fault, whatever it says."""
_LONGEST_PAUSE, _LONGEST_RETRY = timedelta(minutes=1), timedelta(minutes=15)
_PAUSES_AFTER_REFUSAL = [timedelta(minutes=minutes) for minutes in (5, 30, 120, 360)]
"""These pauses are long, because providers lock an account after a few wrong passwords in a short time."""
_MOST_ATTEMPTS = timedelta(days=5) // _LONGEST_RETRY  # RFC 5321, 4.5.4.1
_QUIET_ATTEMPTS = 8
"""This many attempts take a quarter of an hour and show no error, so that greylisting troubles no one."""

_mail = table(Mail)
_MARK_SENT = update(_mail).where(_mail.c.id == bindparam("mail"))
_MARK = _MARK_SENT.where(_mail.c.state == MailState.WAITING)  # an erasure may have dropped it meanwhile


def sender_of(site: Site, settings: Settings) -> Address:
    if settings.mail_from:
        return Address(*parseaddr(settings.mail_from))
    user = unquote(urlsplit(settings.smtp_url or "").username or "")
    host = "localhost" if is_loopback(site.base_url) else urlsplit(site.base_url).hostname
    return Address("Delphi study", user if "@" in user and user.isascii() else f"delphi@{host}")


def _retry_after(attempts: int) -> timedelta:
    return backoff(attempts + 1, _LONGEST_RETRY)


def send_due_mail(site: Site, *, stopping: Callable[[], bool] = lambda: False) -> None:
    """Send what is due. Each mail is marked once the server has it, so a crash repeats at most one."""
    with site.db.read() as db:
        if not has_waiting_mail(db):
            return
    mail_settings(site, fresh=True)
    if mail_config_problem(site):
        return
    with site.db.sole("mail") as turn:
        if turn:
            run = _Run(site, turn, stopping)
            while not stopping() and (batch := _next_batch(site)):
                if not run.send_batch(batch):
                    break


def _next_batch(site: Site) -> list[Mail]:
    now = site.now()
    with site.db.read() as db:
        # A pause that ends later than any could was set by a clock that ran fast.
        if (pause := db.get(MailPause, 1)) and now < pause.until <= now + _PAUSES_AFTER_REFUSAL[-1]:
            return []
        return next_mails(db, now, per_minute=mail_settings(site).mail_per_minute)


@dataclass
class _Run:
    """One spell of sending, during which this process alone holds the outbox."""

    site: Site
    confirm_turn: Callable[[], object]
    stopping: Callable[[], bool]
    failures: int = 0
    """The failures since the server last accepted a mail, without those that were an address's fault."""

    def send_batch(self, batch: Sequence[Mail]) -> bool:
        """Send a batch over one connection. Return False if the outbox is now paused."""
        tally: Counter[tuple[int, str, str]] = Counter()
        cause, pausing, refused = None, False, False
        if not (settings := mail_settings(self.site)).smtp_url:  # It was deleted since the last batch.
            return False
        sender = sender_of(self.site, settings)
        try:
            with smtp_connection(settings, self.stopping) as send:
                until = time.monotonic() + _BATCH_SECONDS
                for mail in batch:
                    state, fault = self._send_one(send, sender, mail)
                    tally[mail.study_id or audit.INSTALLATION, mail.kind, state] += 1
                    if fault and fault.blame != "address":
                        self.failures += 1
                        pausing = self.failures >= _FAILURES_IN_A_ROW
                        if pausing or fault.blame == "server":
                            cause = f"The mail server took no mail. {fault}"
                        break
                    if self.stopping() or time.monotonic() > until:
                        break
        except MailServerError as trouble:
            cause, pausing, refused = str(trouble), True, isinstance(trouble, SignInRefused)
        if pausing:
            log.warning("Mail is paused. %s", cause)
        self._record(tally, cause, pausing=pausing, refused=refused)
        return not pausing

    def _record(
        self, tally: Counter[tuple[int, str, str]], cause: str | None, *, pausing: bool, refused: bool
    ) -> None:
        """Audit the batch and update the pause. A `cause` is shown on pages even before any pause."""
        now = self.site.now()
        with self.site.db.write() as db:
            # The installation's trail is locked last, as everywhere, or PostgreSQL could deadlock.
            for (study_id, kind, state), mails in sorted(tally.items(), reverse=True):
                if state != MailState.WAITING and not is_secret_mail(db, study_id, kind):
                    audit.record(db, study_id, Action(f"mail.{state}"), now=now, kind=kind, mails=mails)
            if any(state == MailState.SENT for *_, state in tally) or not (cause or self.failures):
                db.exec(delete(MailPause))
            if cause:
                failures = pausing + (pause.failures if (pause := db.get(MailPause, 1)) else 0)
                if refused:
                    until = now + _PAUSES_AFTER_REFUSAL[:failures][-1]
                else:
                    until = now + pausing * backoff(failures, _LONGEST_PAUSE)
                db.merge(MailPause(cause=cause, failures=failures, until=until))

    def _send_one(self, send: Send, sender: Address, mail: Mail) -> tuple[str, MailNotAccepted | None]:
        now = self.site.now()
        try:
            with self.site.db.read() as db:
                letter = letter_for(OutgoingMail(self.site, db, mail, now))
            if letter and not letter.to.email.isascii():
                return self._mark(mail, MailState.REFUSED, error="The address is not plain ASCII."), None
            message = letter and compose(letter, sender=sender, now=now)
        except OUTAGE:
            raise
        except Exception:  # one broken study must not stall the others' mail
            return self._unwritten(mail), None
        if not letter or not message:
            return self._mark(mail, MailState.DROPPED), None
        self.confirm_turn()
        try:
            send(sender.email, letter.to.email, message)
        except MailNotAccepted as fault:
            return self._not_taken(mail, fault), fault
        self.failures = 0
        return self._mark(mail, MailState.SENT, sent=self.site.now(), error=""), None

    def _unwritten(self, mail: Mail) -> str:
        log.exception("Mail of study %s (%s) could not be written.", mail.study_id, mail.kind)
        if mail.study_id:
            with self.site.db.write() as db:
                outbox.alert_stuck(db, mail.study_id, "its mail cannot be written", now=self.site.now())
        return self._mark(mail, MailState.WAITING, due=self.site.now() + _LONGEST_RETRY)

    def _not_taken(self, mail: Mail, fault: MailNotAccepted) -> str:
        attempts = mail.attempts + 1
        if fault.blame == "server":
            given_up, note = False, ""
        elif fault.blame == "address":
            given_up = fault.final or attempts >= _MOST_ATTEMPTS
            note = str(fault) if attempts > _QUIET_ATTEMPTS else ""
        else:
            enough = 3 if fault.final else _MOST_ATTEMPTS
            singled_out = attempts > 1 and self._others_went_since_last_attempt(mail)
            given_up, note = singled_out and attempts >= enough, str(fault) if singled_out else mail.error
        if given_up:
            return self._mark(mail, MailState.REFUSED, error=str(fault))
        due = self.site.now() + _retry_after(attempts)
        return self._mark(mail, MailState.WAITING, due=due, attempts=attempts, error=note)

    def _others_went_since_last_attempt(self, mail: Mail) -> bool:
        """Tell whether other mail got through, the only sure sign that the server rejects just this one."""
        since = col(Mail.sent) >= mail.due - _retry_after(mail.attempts)
        with self.site.db.read() as db:
            return db.exec(select(Mail.id).where(since).limit(1)).first() is not None

    def _mark(self, mail: Mail, state: str, **more: Any) -> str:
        """Store a mail's state, retrying until that works. Otherwise a full disk would repeat the mail."""
        while True:
            try:
                with self.site.db.write() as db:
                    mark = _MARK_SENT if state == MailState.SENT else _MARK
                    db.connection().execute(mark, {"mail": mail.id, "state": state, **more})
                return state
            except Exception:
                if self.stopping():
                    raise
                log.exception("Mail waits, because what was sent cannot be recorded.")
                time.sleep(1)
