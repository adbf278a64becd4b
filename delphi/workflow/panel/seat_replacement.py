"""A fresh start: a new seat and link for a member, which open nothing that was entered before.

The old seat keeps its answers, under its own pseudonym and with no contact.
"""

import secrets
from datetime import datetime

from sqlmodel import Session, col, update

from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.protocol.panel import Invitee
from delphi.store.models.panel import SeatPrivacy
from delphi.store.models.studies import Contact, Extension, Mail, MailState, Participant, Study
from delphi.workflow.answers.setting_aside import open_entries, set_aside_answers
from delphi.workflow.core import audit, revocations
from delphi.workflow.core.site import Site
from delphi.workflow.panel.admissions import note_late_joiners
from delphi.workflow.rounds.invitees import pass_on_invitation
from delphi.workflow.rounds.meeting_rounds import running_meeting
from delphi.workflow.studies.consent import lapse_consent
from delphi.workflow.studies.privacy import seat_privacy
from delphi.workflow.studies.roster import changing_roster, seat_panel
from delphi.workflow.studies.seats import Seat, round_under_way


def revoke_link(db: Session, seat: Participant, now: datetime) -> None:
    revocations.record_revocations(db, [revocations.mark("link", seat.link_salt.partition(".")[0])], now=now)
    seat.link_salt = secrets.token_hex(8)


def replace_seat(
    trail: audit.TrailWriter, study: Study, old: Participant, contact: Contact, *, by: str, now: datetime
) -> Participant:
    db = trail.db
    if running_meeting(db, study.id):
        raise Refused("A meeting is under way. End it first.")
    person = Invitee(contact.email or "", contact.name, contact.group)
    with changing_roster(trail, study, Action.PANEL_SEATED, now=now, by=by, people=0):
        [id] = seat_panel(db, study, [person], {contact.group: old.group})
    new, privacy = db.get_one(Participant, id), seat_privacy(db, id)
    privacy.replaces, privacy.answer_group = old.id, seat_privacy(db, old.id).answer_group
    seat_privacy(db, old.id).left_during = None
    note_late_joiners(db, study, [id])
    if round := round_under_way(db, study.id):
        pass_on_invitation(db, round, old.id, id)
    db.exec(update(Extension).where(col(Extension.participant_id) == old.id).values(participant_id=id))
    mails = update(Mail).where(col(Mail.participant_id) == old.id)
    db.exec(mails.where(col(Mail.state) != MailState.SENT).values(state=MailState.DROPPED))
    db.exec(mails.values(details={}, error=""))
    revoke_link(db, old, now)
    lapse_consent(trail, old, now=now)
    old.left, old.passphrase_hash = True, None
    db.delete(contact)
    db.get_one(Study, study.id).edition += 1
    return new


def former_seats(db: Session, participant_id: int) -> list[int]:
    """List the seats that this person held before, latest first."""
    privacy = db.get(SeatPrivacy, participant_id)
    return [privacy.replaces, *former_seats(db, privacy.replaces)] if privacy and privacy.replaces else []


def has_answers_to_replace(db: Session, seat: Seat) -> bool:
    return bool(seat.replaces and open_entries(db, seat.study.id, former_seats(db, seat.id)))


def replace_former_answers(site: Site, seat: Seat, *, now: datetime) -> None:
    """Set aside the answers of a member's former seats, at their request, so that no one counts twice."""
    if seat.replaces and seat.round:
        with site.db.write() as db:
            set_aside_answers(audit.lock_trail(db, seat.study.id), former_seats(db, seat.id), now=now)
