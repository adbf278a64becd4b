"""Reminding the panel, writing to it, and rewording the standard mails after the launch.

A message is queued for everyone who, as far as the team knows, should get it. Who has finished or left an
anonymous study is looked at only when it is sent, so no count or reply here can tell.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, TextIO

from sqlmodel import Session, col, select

from delphi.errors import Refused
from delphi.formatting import format_time
from delphi.protocol.actions import Action
from delphi.protocol.mails import MailName, MailText
from delphi.protocol.study import Protocol
from delphi.protocol.translation import languages_of
from delphi.store.models.studies import Coordinator, Round, RoundState, Study
from delphi.store.models.team_texts import TeamMail
from delphi.workflow.accounts.coordinators import actor
from delphi.workflow.core import audit, outbox
from delphi.workflow.core.mail_problems import mail_config_problem, mail_problem
from delphi.workflow.core.site import Site
from delphi.workflow.mail.letters.rounds import filled_in, round_in_view
from delphi.workflow.rounds import progress
from delphi.workflow.rounds.lifecycle import last_deadline
from delphi.workflow.studies.privacy import is_anonymous
from delphi.workflow.studies.studies import protocol_of, rounds_of
from delphi.workflow.studies.team_texts import latest_wording, team_text_digest, wording_in

To = Literal["everyone", "unfinished"]
KINDS: dict[To, str] = {"everyone": outbox.MESSAGE, "unfinished": outbox.OWN_REMINDER}
REPEAT = timedelta(minutes=30)
"""The same mail within this time is taken for a double tap, or for two colleagues who had one idea."""
TEST = "test"


@dataclass(frozen=True)
class Recipients:
    to: To = "everyone"
    group: str | None = None


def round_to_chase(db: Session, study: Study, now: datetime) -> Round | None:
    """Return the mailed round that takes answers now, if there is one."""
    round = progress.current_round(rounds_of(db, study.id))
    if not round or round.state != RoundState.OPEN or round.meeting_id or study.paused:
        return None
    return round if now < last_deadline(db, round) else None


def _require_round(db: Session, study: Study, now: datetime) -> Round:
    if not (round := round_to_chase(db, study, now)):
        raise Refused("No round is taking answers, so there is no one to remind.")
    return round


def _require_mail_server(site: Site) -> None:
    if mail_config_problem(site):
        raise Refused("This server sends no mail. Download the mail-merge file and send it yourself.")


def addressees(db: Session, study: Study, recipients: Recipients, now: datetime) -> list[int]:
    """Return the seats that a message is for, as far as the team may know."""
    round = _require_round(db, study, now) if recipients.to == "unfinished" else None
    people = progress.people(db, study, round)
    if recipients.group is not None and all(each.group != recipients.group for each in people):
        raise Refused(f"The panel has no group “{recipients.group[:80]}”.")
    seats = [
        each.id
        for each in people
        if each.email and each.wants_mail and not each.left and recipients.group in (None, each.group)
        if not (round and (each.uninvited or each.stage == "Finished"))
    ]
    if not seats:
        raise Refused("No one would get this mail: all of them have finished or left, or get no mail.")
    return seats


def last_reminded(db: Session, study: Study, round: Round) -> datetime | None:
    steps = progress.milestones(db, study, Action.ROUND_REMINDED)
    return next((step.at for step in reversed(steps) if step.details["round"] == round.number), None)


def _record_reminder(
    trail: audit.TrailWriter, study: Study, round: Round, people: int, *, by: str, now: datetime
) -> None:
    counts = {} if is_anonymous(study) else {"people": people}
    trail.record(Action.ROUND_REMINDED, now=now, by=by, round=round.number, **counts)


def remind_now(site: Site, study: Study, *, by: str, now: datetime) -> bool:
    """Queue the usual reminder for those who have not finished. Return False if one has only just gone."""
    _require_mail_server(site)
    with site.db.write() as db:
        trail, study = audit.lock_trail(db, study.id), db.get_one(Study, study.id)
        round = _require_round(db, study, now)
        if (last := last_reminded(db, study, round)) and now - last < REPEAT:
            return False
        addressees(db, study, Recipients("unfinished"), now)
        round.reminded = now
        people = outbox.queue_for_panel(db, outbox.REMINDER, round, now=now, occasion=trail.length)
        _record_reminder(trail, study, round, people, by=by, now=now)
    return True


def _store(
    trail: audit.TrailWriter,
    purpose: str,
    words: MailText,
    *,
    group: str | None = None,
    language: str = "",
    by: str,
    now: datetime,
) -> TeamMail:
    row = TeamMail(
        study_id=trail.trail,
        purpose=purpose,
        group=group,
        language=language,
        subject=words.subject,
        text=words.text,
        author=by,
        at=now,
        salt=secrets.token_hex(8),
    )
    trail.db.add(row)
    trail.db.flush()
    trail.record(Action.MAIL_WRITTEN, now=now, by=by, purpose=purpose, digest=team_text_digest(row))
    return row


def require_message(words: MailText) -> None:
    if not words.subject or not words.text:
        raise Refused("Write a subject and a text.")


def messages_of(db: Session, study_id: int) -> Sequence[TeamMail]:
    """Return the messages that the team has sent, newest first."""
    sent = select(TeamMail).where(TeamMail.study_id == study_id, col(TeamMail.purpose).in_(KINDS))
    return db.exec(sent.order_by(col(TeamMail.id).desc())).all()


def send_message(
    site: Site, study: Study, recipients: Recipients, words: MailText, *, by: str, now: datetime
) -> bool:
    """Queue a message with each person's own link. Return False if the same one has only just gone."""
    require_message(words)
    _require_mail_server(site)
    with site.db.write() as db:
        trail, study = audit.lock_trail(db, study.id), db.get_one(Study, study.id)
        same = (recipients.to, recipients.group, words.subject, words.text)
        recent = (each for each in messages_of(db, study.id) if now - each.at < REPEAT)
        if any((each.purpose, each.group, each.subject, each.text) == same for each in recent):
            return False
        seats = addressees(db, study, recipients, now)
        round = _require_round(db, study, now) if recipients.to == "unfinished" else None
        row = _store(trail, recipients.to, words, group=recipients.group, by=by, now=now)
        about = {"study_id": study.id, "round_id": round and round.id, "details": {"text": row.id}}
        outbox.queue_for_seats(db, KINDS[recipients.to], str(row.id), seats, now=now, **about)
        if round:
            _record_reminder(trail, study, round, len(seats), by=by, now=now)
    return True


def write_message_merge(
    site: Site, study: Study, recipients: Recipients, words: MailText, out: TextIO, *, by: str, now: datetime
) -> None:
    """Write the mail-merge file of a message, for a team that sends its mail by hand."""
    require_message(words)
    with site.db.read() as db:
        seats, round = set(addressees(db, study, recipients, now)), round_in_view(db, study.id)
        protocol = protocol_of(site, db, study)
    filled = filled_in(words, protocol, round.number, round.closes, protocol.language)
    columns = {"subject": filled["subject"], "message": filled["before"]}
    progress.write_mail_merge(site, study, out, by=by, now=now, only=seats, more=columns)


def send_test(
    site: Site,
    study: Study,
    name: MailName | To,
    words: MailText,
    *,
    language: str = "",
    to: Coordinator,
    now: datetime,
) -> None:
    """Queue a mail with these words for a member of the team. It holds no expert's link."""
    with site.db.write() as db:
        if problem := mail_problem(site, db):
            raise Refused(f"No test was sent. {problem}")
        row = _store(audit.lock_trail(db, study.id), TEST, words, language=language, by=actor(to), now=now)
        details, whom = {"text": row.id, "name": name}, {"study_id": study.id, "coordinator_id": to.id}
        outbox.queue_mail(db, "chasing.sample", str(row.id), now=now, details=details, **whom)


def require_language(protocol: Protocol, language: str) -> None:
    if language not in languages_of(protocol):
        raise Refused(f"The study is not offered in the language “{language[:20]}”.")


def wording_version(db: Session, study: Study, name: MailName, language: str) -> int:
    """Return a number that changes whenever a standard mail is reworded in this language."""
    return edited.id if (edited := latest_wording(db, study.id, name, language)) else 0


def reword_mail(
    site: Site,
    study: Study,
    name: MailName,
    language: str,
    words: MailText,
    *,
    replaces: int | None,
    by: str,
    now: datetime,
) -> None:
    """Reword a standard mail, also for mail that still waits. `replaces` is the version that was edited."""
    with site.db.write() as db:
        trail, protocol = audit.lock_trail(db, study.id), protocol_of(site, db, study)
        require_language(protocol, language)
        present = wording_in(db, study.id, protocol, name, language)
        if (words.subject, words.text) == (present.subject, present.text):
            return
        edited = latest_wording(db, study.id, name, language)
        if edited and replaces not in (None, edited.id):
            raise Refused(
                f"{edited.author} reworded this mail on {format_time(edited.at, protocol.timezone)}, "
                "so yours is not saved. Read theirs, and save again to replace it."
            )
        _store(trail, name, words, language=language, by=by, now=now)
