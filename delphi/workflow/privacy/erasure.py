"""Erasing one person, and purging a finished study's contacts."""

import logging
import secrets
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import bindparam, delete, select, update
from sqlmodel import Session, col

from delphi.errors import Refused
from delphi.formatting import count
from delphi.protocol.actions import Action
from delphi.store.connections.database import table
from delphi.store.maintenance.migrate import all_tables
from delphi.store.maintenance.sqlite_files import erasing
from delphi.store.models.consent import ScreeningAnswers
from delphi.store.models.credit import CreditRequest
from delphi.store.models.imports import ImportedSeat
from delphi.store.models.panel import Applicant, SignUp
from delphi.store.models.record import RecordEntry
from delphi.store.models.redactions import Redaction
from delphi.store.models.studies import (
    Contact,
    Extension,
    Mail,
    MailState,
    Participant,
    Participation,
    RoundState,
    Study,
    Trail,
)
from delphi.workflow.answers.profiles import erase_from_profiles
from delphi.workflow.core import audit
from delphi.workflow.core.mail_problems import mail_config_problem
from delphi.workflow.core.outbox import forget_mail
from delphi.workflow.core.site import Site
from delphi.workflow.panel.admissions import contact_of, sync_stored_groups
from delphi.workflow.panel.seat_replacement import former_seats
from delphi.workflow.privacy import erasure_log
from delphi.workflow.privacy.coded_words import erase_from_coding
from delphi.workflow.privacy.digests import OUTCOMES, REASONS
from delphi.workflow.privacy.drafted_words import discard_previews, erase_from_draft, lock_previews
from delphi.workflow.privacy.erased_answers import (
    Change,
    Row,
    change_saves,
    name_change,
    own_change,
    saves_to_change,
)
from delphi.workflow.privacy.mentions import NameRemover, reword_mentions, without_any_name, without_name
from delphi.workflow.studies.masking import seal_names
from delphi.workflow.studies.roster import changing_roster
from delphi.workflow.studies.studies import StudyKey, protocol_of, rounds_of

log = logging.getLogger(__name__)


_mail, _seats, _contacts = table(Mail), table(Participant), table(Contact)


@dataclass(frozen=True)
class _Search:
    """The saves that hold a person's words or name, as of one entry of the audit trail."""

    known_as: tuple[str, str | None]
    unname: NameRemover
    saves: set[int]
    entry: int


def _search(site: Site, db: Session, study: Study, participant_id: int) -> _Search:
    seat, contact = contact_of(db, study, participant_id)
    if is_purged(db, study):
        unname = without_any_name(site, db, study.id)
    else:
        unname = without_name(site, db, study.id, contact)
    unname(" and ".join(contact.name.split()))  # Load the dictionary now, before any save has to wait.
    seats = [seat.id, *former_seats(db, seat.id)]
    saves = saves_to_change(db, study.id, protocol_of(site, db, study), seats, unname)
    return _Search((contact.name, contact.email), unname, saves, db.get_one(Trail, study.id).length)


def erase_person(
    site: Site,
    study: Study | StudyKey,
    participant_id: int,
    *,
    now: datetime,
    by: str = audit.EXPERT,
    keep_words: bool = False,
) -> None:
    """Erase a person's contact details and words, and their name from others' texts.

    Their numbers in closed rounds stay, because recomputing those rounds would reveal them by subtraction.
    With `keep_words`, their reasons and written answers there stay too, and no export changes.
    """
    with site.db.read() as db:  # This slow search only reads, so it holds up no saves.
        search = _search(site, db, db.get_one(Study, study.id), participant_id)
    with erasing(site.db) as db:
        previews = lock_previews(db, study.id)
        trail, study = audit.lock_trail(db, study.id), db.get_one(Study, study.id)
        seat, contact = contact_of(db, study, participant_id)
        if (contact.name, contact.email) != search.known_as:
            search = _search(site, db, study, participant_id)
        protocol, unname, connection = protocol_of(site, db, study), search.unname, db.connection()
        closed = {each.id: each.number for each in rounds_of(db, study.id) if each.state == RoundState.CLOSED}
        seats = [seat.id, *former_seats(db, seat.id)]

        def change(row: Row) -> Change:
            question = protocol.questions[row["item"]]
            if row["participant_id"] in seats:
                left = own_change(row, question, set(closed))
                if left is None or not keep_words:
                    return left
            return name_change(row, question, unname)

        authors = [] if keep_words else seats
        erase_from_draft(site, db, study, authors)
        coded = list(erase_from_coding(site, db, study, authors, unname))
        saves = change_saves(db, study.id, search.saves, search.entry, change)
        profiles = [pair for id in seats for pair in erase_from_profiles(db, study.id, id, unname)]
        deleted = {
            each.name: connection.execute(delete(each).where(each.c.participant_id.in_(seats))).rowcount
            for each in reversed(all_tables().sorted_tables)
            if (each.info.get("personal") or each is table(Extension))
            and not (keep_words and each is table(Redaction))
        }
        taking = table(Participation)
        theirs = taking.c.participant_id.in_(seats)
        connection.execute(delete(taking).where(theirs, taking.c.round_id.not_in(list(closed))))
        forget_mail(db, _mail.c.participant_id == seat.id)
        seal_names(site, db, study.id, [contact.name])
        db.delete(contact)
        seat.link_salt, seat.passphrase_hash, seat.language, seat.left = secrets.token_hex(8), None, "", True
        reworded = coded + reword_mentions(site, db, study.id, seats, unname)
        changes = {"saves": saves, "reworded": reworded, "profiles": profiles}
        unlinked = sorted(closed.values()) if protocol.privacy == "anonymous" and not keep_words else []
        redactions = deleted.get(table(Redaction).name, 0)
        trail.record(
            Action.PERSON_ERASED, now=now, by=by, redactions=redactions, unlinked=unlinked, **changes
        )
        # An expert's entries are never shown, so they may name a seat.
        for id in seats if keep_words else ():
            trail.record(Action.WORDS_KEPT, now=now, by=audit.EXPERT, seat=id)
        _note_reworded_statements(trail, reworded, now)
        if not closed:
            with changing_roster(trail, study, Action.PANEL_REGROUPED, now=now, by=by):
                sync_stored_groups(db, study)
        study.edition += 1
        discard_previews(db, previews, now=now)
    _log_erasure(site)


def _note_reworded_statements(trail: audit.TrailWriter, reworded: list[list[str]], now: datetime) -> None:
    """Record reworded statements as a new version, or a bundle could pass off any change as an erasure's."""
    statements = select(col(RecordEntry.statement)).where(col(RecordEntry.study_id) == trail.trail)
    stored = set(map(audit.digest, trail.db.scalars(statements)))
    stored |= {kind.digest(row) for kind in (OUTCOMES, REASONS) for row in kind.rows(trail.db, trail.trail)}
    if digests := [[found, left] for found, left in reworded if left in stored]:
        trail.record(Action.RECORD_REWORDED, now=now, digests=digests)


def is_purged(db: Session, study: Study | StudyKey) -> bool:
    return bool(audit.count(db, study.id, Action.CONTACTS_PURGED))


def purge_problem(site: Site, db: Session, study: Study) -> str | None:
    if not study.ended:
        return "Contacts can be purged once the study has ended."
    waiting = select(_mail.c.id).where(
        _mail.c.study_id == study.id, _mail.c.participant_id.is_not(None), _mail.c.state == MailState.WAITING
    )
    # If no mail can be sent at all, waiting for it would block the purge for ever.
    if not mail_config_problem(site) and (mails := len(db.connection().execute(waiting).all())):
        return (
            f"Contacts can be purged once the mail has gone: {count(mails, 'mail is', 'mails are')} waiting."
        )
    return None


def purge_contacts(site: Site, study: Study, *, by: str, now: datetime) -> None:
    """Delete all names and addresses. Answers stay, and so do the links by which experts ask for erasure."""
    with erasing(site.db) as db:
        trail, study, connection = (
            audit.lock_trail(db, study.id),
            db.get_one(Study, study.id),
            db.connection(),
        )
        if problem := purge_problem(site, db, study):
            raise Refused(problem)
        people = select(_seats.c.id, _seats.c.group, _contacts.c.name).join(_contacts)
        rows = connection.execute(people.where(_seats.c.study_id == study.id)).all()
        seal_names(site, db, study.id, [row.name for row in rows])
        blank = update(_contacts).where(_contacts.c.participant_id == bindparam("seat"))
        if rows:
            connection.execute(
                blank.values(name="", email=None), [{"seat": row.id, "group": row.group} for row in rows]
            )
        for each in (table(Applicant), table(SignUp)):
            connection.execute(delete(each).where(each.c.study_id == study.id))
        seats = select(_seats.c.id).where(_seats.c.study_id == study.id)
        for each in (table(ImportedSeat), table(CreditRequest), table(ScreeningAnswers)):
            connection.execute(delete(each).where(each.c.participant_id.in_(seats)))
        forget_mail(db, (_mail.c.study_id == study.id) & _mail.c.coordinator_id.is_(None))
        trail.record(Action.CONTACTS_PURGED, now=now, by=by, people=len(rows))
        study.edition += 1
    _log_erasure(site)


def _log_erasure(site: Site) -> None:
    """Bring the erasure log up to date, which also deletes the study's cached PDFs."""
    try:
        erasure_log.catch_up(site)
    except OSError:
        log.exception("The log of erasures could not be written. The engine will try again.")
