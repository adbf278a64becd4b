"""Doing again, on a restored copy, what the erasure log says happened after the backup."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from sqlmodel import Session, col, select

from delphi.errors import Refused
from delphi.formatting import count
from delphi.protocol.actions import Action
from delphi.store.models.drafts import Trial
from delphi.store.models.studies import Contact, Mail, MailState, Participant, Revision, RoundState, Study
from delphi.workflow.core import audit, outbox
from delphi.workflow.core.revocations import Line
from delphi.workflow.core.site import Site
from delphi.workflow.ops.restoring_revocations import revoke_again
from delphi.workflow.privacy import erasure_log
from delphi.workflow.privacy.erasure import erase_person, is_purged, purge_contacts
from delphi.workflow.privacy.erasure_log import (
    CLOSED,
    ERASED,
    KEPT,
    PURGED,
    REDACTED,
    SENT,
    STUDY,
    close_mark,
    mail_mark,
    redaction_mark,
    seat_mark,
    study_mark,
)
from delphi.workflow.rounds.lifecycle import end_study
from delphi.workflow.studies.redactions import redaction_counts, store_redaction
from delphi.workflow.studies.studies import rounds_of

_BY = "restore"


@dataclass
class RestoreReport:
    made: datetime
    """The time of the backup."""
    logged_until: datetime | None
    erased: int = 0
    purged: int = 0
    sent: int = 0
    waiting: list[str] = field(default_factory=list)
    """The slugs of the studies that now wait for their coordinators."""
    revoked: list[str] = field(default_factory=list)
    """A sentence for each link, role or other access that was revoked again."""


def _lines(logs: Sequence[Path]) -> list[Line]:
    try:
        return [line for path in logs for line in erasure_log.lines_of(path)]
    except OSError as error:
        raise Refused(f"{error.filename}: {error.strerror}.") from None


def replay_erasure_log(
    site: Site, logs: Sequence[Path] | None, *, made: datetime, pause: bool
) -> RestoreReport:
    lines, now = _lines(logs or ()), site.now()
    marks = {(kind, mark): at for at, kind, mark in lines}
    redone = RestoreReport(made, max(marks.values(), default=None))
    with site.db.read() as db:
        # A later round's preview has no one to erase or to wait for, and an erasure deletes it.
        previews = select(Trial.study_id).where(col(Trial.round_id).is_not(None))
        studies = db.exec(select(Study).where(col(Study.id).not_in(previews)).order_by(col(Study.id))).all()
    if logs is not None and studies and not any((STUDY, study_mark(study)) in marks for study in studies):
        raise Refused(
            "No erasure log of this installation was found, so people who were erased after the backup would "
            "come back. Name the latest copy with --erasure-log, or go on with --without-erasure-log."
        )
    with site.db.write() as db:
        for mail in db.exec(select(Mail).where(Mail.state == MailState.WAITING)).all():
            if sent := marks.get((SENT, mail_mark(site, mail.id, mail.key))):
                mail.state, mail.sent, mail.error = MailState.SENT, sent, ""
                redone.sent += 1
        for study in (each for each in studies if not each.ended):
            closed = [
                round.number
                for round in rounds_of(db, study.id)
                if round.state != RoundState.CLOSED and (CLOSED, close_mark(study, round.id)) in marks
            ]
            facts = {"backup": made.isoformat(), "paused": pause, "closed_since": closed}
            audit.lock_trail(db, study.id).record(Action.DATABASE_RESTORED, now=now, by=_BY, **facts)
        audit.record(
            db, audit.INSTALLATION, Action.DATABASE_RESTORED, now=now, by=_BY, backup=made.isoformat()
        )
    redacted, withheld = {mark for kind, mark in marks if kind == REDACTED}, 0
    for study in studies:
        with site.db.read() as db:
            seats = db.exec(select(Participant).join(Contact).where(Participant.study_id == study.id)).all()
            to_purge = (PURGED, study_mark(study)) in marks and not is_purged(db, study)
        for seat in seats:
            if (ERASED, seat_mark(study, seat)) in marks:
                keep_words = (KEPT, seat_mark(study, seat)) in marks
                erase_person(site, study, seat.id, now=now, by=_BY, keep_words=keep_words)
                redone.erased += 1
        with site.db.write() as db:
            withheld += _withhold_again(db, study, redacted, now) if redacted else 0
        if to_purge:
            if not study.ended:
                _end(site, study, now)
            purge_contacts(site, study, by=_BY, now=now)
            redone.purged += 1
        elif pause and not study.ended:
            with site.db.write() as db:
                _await_coordinator(db, db.get_one(Study, study.id), made=made, now=now)
            redone.waiting.append(study.slug)
    with site.db.write() as db:
        redone.revoked = revoke_again(db, lines, by=_BY, made=made, now=now)
    if withheld:
        redone.revoked.append(
            f"Redacted since, and now withheld from the panel: {count(withheld, 'reason')}."
        )
    return redone


def _withhold_again(db: Session, study: Study, marks: Collection[str], now: datetime) -> int:
    """Withhold each reason that was redacted after the backup. The log lacks the words that replaced it."""
    trail, times, withheld = audit.lock_trail(db, study.id), redaction_counts(db, study.id), 0
    for round in rounds_of(db, study.id):
        given = select(Revision.participant_id, Revision.item).where(Revision.round_id == round.id).distinct()
        for seat, item in db.exec(given).all():
            reason = round.id, seat, item
            if redaction_mark(study, reason, times[reason] + 1) in marks:
                store_redaction(trail, round, seat, item=item, text="", by=_BY, now=now)
                withheld += 1
    return withheld


def _await_coordinator(db: Session, study: Study, *, made: datetime, now: datetime) -> None:
    """Pause it from the backup's time, so that resuming gives back all the time that was lost."""
    trail = audit.lock_trail(db, study.id)
    if not study.paused:
        study.paused = made
        trail.record(Action.STUDY_PAUSED, now=now, by=_BY, reason="A backup was restored.")
    text = (
        "The server was restored from a backup, and what happened in this study after that backup is lost. "
        "No round opens or closes, and the panel is not mailed, until you resume the study."
    )
    subject = "the study waits for you after a restore"
    outbox.alert(db, study.id, f"restored:{now.isoformat()}", subject=subject, text=text, now=now)


def _end(site: Site, study: Study, now: datetime) -> None:
    """End a study whose contacts were purged, since no one can be asked again.

    An open round is cancelled: the backup has only some of its answers, which could give another verdict.
    """
    reason = "It had ended, and a backup from before that was restored. Its later results are lost."
    with site.db.write() as db:
        trail, study = audit.lock_trail(db, study.id), db.get_one(Study, study.id)
        study.paused = None
        for round in rounds_of(db, study.id):
            if round.state != RoundState.CLOSED:  # This includes a meeting's vote.
                round.state = RoundState.CANCELLED
        end_study(db, trail, study, reason=reason, by=_BY, now=now)
