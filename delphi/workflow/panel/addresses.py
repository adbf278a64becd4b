"""Correcting a panel member's contact details, and sending their link again."""

from datetime import datetime

from sqlmodel import Session, col, delete, func, select, update

from delphi.errors import Refused
from delphi.files.lists.panel import read_address
from delphi.protocol.actions import Action
from delphi.store.models.audience import NotInvited
from delphi.store.models.messages import Message
from delphi.store.models.panel import GuardedSeat, LinkUse
from delphi.store.models.profiles import Profile
from delphi.store.models.studies import (
    Contact,
    Mail,
    MailState,
    Participant,
    Revision,
    Round,
    RoundState,
    Study,
)
from delphi.workflow.answers.counting import PROXY, SELF_GIVEN
from delphi.workflow.answers.setting_aside import set_aside_answers
from delphi.workflow.core import audit, outbox
from delphi.workflow.core.outbox import READDRESSED
from delphi.workflow.core.site import Site
from delphi.workflow.panel.admissions import checked_name_or_group, contact_of, contacts_of, open_round_of
from delphi.workflow.panel.seat_replacement import replace_seat, revoke_link
from delphi.workflow.studies.consent import lapse_consent
from delphi.workflow.studies.masking import seal_names
from delphi.workflow.studies.privacy import seat_privacy
from delphi.workflow.studies.studies import rounds_of

LINK = "panel.link"


def rounds_answered(db: Session, seat: Participant) -> set[int]:
    """Return the numbers of the rounds in which the person has entered something themselves."""
    own = select(Revision.item).where(
        Revision.round_id == Round.id, Revision.participant_id == seat.id, Revision.status != PROXY
    )
    return set(db.exec(select(Round.number).where(Round.study_id == seat.study_id, own.exists())))


def _has_written(db: Session, seat: Participant) -> bool:
    message = db.exec(select(Message.id).where(Message.participant_id == seat.id)).first()
    own = select(Revision.item).where(
        Revision.participant_id == seat.id, col(Revision.status).in_(SELF_GIVEN)
    )
    answer = db.exec(own.limit(1)).first()
    return bool(message or answer or db.get(Profile, seat.id))


def _send_afresh(db: Session, seat: Participant, occasion: int, now: datetime, *, invite: bool) -> None:
    """Drop the person's refused or stuck mail, and queue one mail with their link in its place.

    The kind of mail must not depend on whether they have answered, because the team can see it.
    """
    theirs = (col(Mail.study_id) == seat.study_id, col(Mail.participant_id) == seat.id)
    with_link = col(Mail.kind).in_([*outbox.INVITATIONS, outbox.REMINDER, outbox.DEADLINE, LINK])
    waiting = col(Mail.state) == MailState.WAITING
    stuck = (col(Mail.state) == MailState.REFUSED) | (waiting & with_link)
    mails = update(Mail).where(*theirs, col(Mail.kind) != READDRESSED)
    db.exec(mails.where(stuck).values(state=MailState.DROPPED))
    db.exec(mails.values(error=""))

    whom = {"study_id": seat.study_id, "participant_id": seat.id}
    round, wanted = open_round_of(db, seat.study_id), db.get_one(Contact, seat.id).wants_mail
    key = f"{seat.id}:again:{occasion}"
    may_invite = round and not round.secret_invitees and db.get(NotInvited, (round.id, seat.id)) is None
    if invite and round and may_invite and wanted and not seat.left:
        outbox.queue_mail(db, outbox.INVITATION, key, now=now, details={}, round_id=round.id, **whom)
    else:
        outbox.queue_mail(db, LINK, key, now=now, details={}, **whom)


def has_started(db: Session, study: Study) -> bool:
    return any(round.state != RoundState.SCHEDULED for round in rounds_of(db, study.id))


def send_link(site: Site, study: Study, participant_id: int, *, by: str, now: datetime) -> None:
    with site.db.write() as db:
        trail, (seat, contact) = audit.lock_trail(db, study.id), contact_of(db, study, participant_id)
        if not contact.email:
            raise Refused("There is no address to send the link to.")
        trail.record(Action.LINK_SENT, now=now, by=by)
        _send_afresh(db, seat, trail.length, now, invite=False)


def give_new_seat(site: Site, study: Study, participant_id: int, *, by: str, now: datetime) -> int:
    """Give a new seat to someone who has forgotten their passphrase, and return its id."""
    with site.db.write() as db:
        trail, (old, contact) = audit.lock_trail(db, study.id), contact_of(db, study, participant_id)
        seat = replace_seat(trail, study, old, contact, by=by, now=now)
        trail.record(Action.PERSON_RESTARTED, now=now, by=by)
        if contact.email:
            _send_afresh(db, seat, trail.length, now, invite=True)
        return seat.id


def correct_contact(
    site: Site,
    study: Study,
    participant_id: int,
    *,
    name: str,
    email: str,
    was_theirs: bool | None,
    by: str,
    now: datetime,
) -> int | None:
    """Correct a name or address. If the address changed, revoke the old link and return the person's seat.

    `was_theirs` says whether the old address reached this person. If it did not, whatever came through its
    link is someone else's.
    """
    name, email = checked_name_or_group(name), read_address(email) if email else ""
    with site.db.write() as db:
        trail, (seat, contact) = audit.lock_trail(db, study.id), contact_of(db, study, participant_id)
        if not email and (contact.email or not name):
            raise Refused("Give an address. To write to this person no more, stop their mail below.")
        if name != contact.name:
            seal_names(site, db, study.id, [contact.name])  # Otherwise a new name would unmask the old one.
            contact.name = name
            db.get_one(Study, study.id).edition += 1
            trail.record(Action.NAME_CORRECTED, now=now, by=by)
        if email.lower() == (old := contact.email or "").lower():
            return None
        if email.lower() in {address.lower() for _, address, *_ in contacts_of(db, study.id) if address}:
            raise Refused(f"{email} is already on the panel.")
        started = has_started(db, study)
        if old and started and was_theirs is None:
            raise Refused("Say whether the old address was theirs. Nothing has changed.")

        contact.email, mistyped = email, bool(old) and not was_theirs
        trail.record(Action.ADDRESS_CHANGED, now=now, by=by)
        if mistyped and started:
            trail.record(Action.ANSWERS_DISOWNED, now=now, by=by)
        if mistyped:
            seat = _take_from_stranger(trail, study, seat, contact, by, now)
        else:
            revoke_link(db, seat, now)
            _guard_answers(db, seat)
        if started and old:  # also if it is said to be a stranger's, since the team may be wrong about that
            whom = {"study_id": seat.study_id, "participant_id": seat.id}
            details = {"old": old, "mistyped": mistyped}
            outbox.queue_mail(db, READDRESSED, f"{seat.id}:{trail.length}", now=now, details=details, **whom)
        if started:
            _send_afresh(db, seat, trail.length, now, invite=mistyped)
            _tell_team(trail, mistyped, by, now)
        return seat.id


def _take_from_stranger(
    trail: audit.TrailWriter, study: Study, seat: Participant, contact: Contact, by: str, now: datetime
) -> Participant:
    """Undo what the stranger at a mistyped address did, and revoke their link."""
    db = trail.db
    if _has_written(db, seat):
        set_aside_answers(trail, [seat.id], now=now, statuses=SELF_GIVEN)
        return replace_seat(trail, study, seat, contact, by=by, now=now)
    revoke_link(db, seat, now)
    lapse_consent(trail, seat, now=now)
    seat.used_mailed_link, seat.passphrase_hash, seat.language = False, None, ""
    privacy = seat_privacy(db, seat.id)
    contact.wants_mail, seat.left = True, seat.left and not privacy.left_unseen
    privacy.left_unseen = privacy.stopped_unseen = False
    for each in (GuardedSeat, LinkUse):
        db.exec(delete(each).where(col(each.participant_id) == seat.id))
    return seat


def _guard_answers(db: Session, seat: Participant) -> None:
    """Make the new link need their passphrase, because the new address could be the coordinator's own."""
    if seat.passphrase_hash and not seat.used_mailed_link:
        db.merge(GuardedSeat(participant_id=seat.id))


def _tell_team(trail: audit.TrailWriter, mistyped: bool, by: str, now: datetime) -> None:
    effect = (
        "Any answers that came through the old link in the open round no longer count"
        if mistyped
        else "The new link opens any answers that this person has given"
    )
    outbox.alert(
        trail.db,
        trail.trail,
        f"address:{trail.length}",
        subject="a panel member’s address was changed",
        text=f"{by} changed a panel member’s address. {effect}, so the whole team is told.",
        now=now,
        path="trail",
    )


def mail_links(db: Session, email: str, *, now: datetime, study_id: int | None = None) -> bool:
    """Mail an address its links, at most once an hour for each seat. Return whether it has a seat."""
    seats = select(Participant).join(Contact).where(func.lower(Contact.email) == email.lower())
    found = db.exec(seats.where(Participant.study_id == study_id) if study_id else seats).all()
    for seat in found:
        key = f"{seat.id}:{now:%Y-%m-%dT%H}"
        outbox.queue_mail(db, LINK, key, now=now, study_id=seat.study_id, participant_id=seat.id)
    return bool(found)


def request_links(site: Site, email: str, *, now: datetime) -> None:
    """Handle a request for lost links. An unknown address causes a write too, so timing reveals little."""
    email = read_address(email)
    with site.db.write() as db:
        audit.record(db, audit.INSTALLATION, Action.LINK_REQUESTED, now=now, by=audit.EXPERT)
        mail_links(db, email, now=now)
