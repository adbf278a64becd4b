"""Who is in a meeting, and how they get there. Codes and links are derived, and stored nowhere."""

import hmac
import secrets
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlmodel import Session, col, func, select

from delphi.errors import Refused
from delphi.i18n import _
from delphi.protocol.actions import Action
from delphi.protocol.panel import Invitee
from delphi.store.models.meetings import Attendee, Meeting, Stage
from delphi.store.models.panel import SeatPrivacy
from delphi.store.models.studies import Contact, Participant, Study
from delphi.workflow.core import audit, outbox
from delphi.workflow.core.links import id_in_token
from delphi.workflow.core.site import Site
from delphi.workflow.meetings.transactions import MeetingTransaction, meeting_transaction
from delphi.workflow.panel.admissions import stored_groups
from delphi.workflow.rounds.meeting_rounds import headcount
from delphi.workflow.studies.consent import SignedForm, record_consent
from delphi.workflow.studies.roster import LETTERS, changing_roster, seat_panel
from delphi.workflow.studies.seats import MAILED, Seat, find_seat
from delphi.workflow.studies.studies import translated_protocol

DOOR, PROJECTOR, PULSE, RECORD = "door", "projector", "pulse", "record"
LARGEST_ROOM, LONGEST_NAME = 1_000, 60
_PHONE = "meeting-seat"


def path_of(site: Site, meeting: Meeting, purpose: str) -> str:
    return f"/m/{purpose}/{site.links.token(purpose, meeting.id, meeting.salt)}"


def find_meeting(site: Site, db: Session, token: str, purpose: str) -> Meeting | None:
    meeting = db.get(Meeting, id_in_token(token))
    return meeting if meeting and site.links.holds(token, purpose, meeting.id, meeting.salt) else None


def code_of(site: Site, holder: Meeting | Attendee) -> str:
    """Derive the eight-character code that joins a meeting, or that moves a seat to another phone."""
    number = int(site.links.seal("meeting-code", holder.salt), 16)
    letters = "".join(LETTERS[number // len(LETTERS) ** place % len(LETTERS)] for place in range(8))
    return f"{letters[:4]}-{letters[4:]}"


def _claim_salt(site: Site, browser: str, *claimed: object) -> str:
    """Derive a seat's salt from the browser that claims it, so that a second tap finds the same seat."""
    return site.links.seal("meeting-claim", audit.digest(browser, *claimed))


def find_by_code(site: Site, db: Session, typed: str, browser: str) -> Meeting | Attendee | None:
    """Find the meeting or the seat with this code, or the seat that `browser` has already taken with it."""
    plain = "".join(filter(str.isalnum, typed.upper()))
    running, code = col(Meeting.stage) != Stage.ENDED, f"{plain[:4]}-{plain[4:]}"
    seats = select(Attendee).join(Meeting).where(running)
    holders: list[Meeting | Attendee] = [
        *db.exec(select(Meeting).where(running)),
        *db.exec(seats.where(col(Attendee.moving))),
    ]
    for each in holders:
        if hmac.compare_digest(code_of(site, each).encode(), code.encode()):
            return each
    return db.exec(seats.where(Attendee.salt == _claim_salt(site, browser, code))).first()


def phone_token(site: Site, attendee: Attendee) -> str:
    return site.links.token(_PHONE, attendee.id, attendee.salt)


def device_of(attendee: Attendee) -> str:
    """Derive a tag for the seat's present link, which is stored with whatever is written through it."""
    return audit.digest(attendee.salt)[:12]


def find_attendee(site: Site, db: Session, token: str) -> Attendee | None:
    attendee = db.get(Attendee, id_in_token(token))
    return attendee if attendee and site.links.holds(token, _PHONE, attendee.id, attendee.salt) else None


def seat_of(site: Site, db: Session, attendee: Attendee, *, now: datetime) -> Seat:
    held = db.get_one(Participant, attendee.participant_id)
    seat = find_seat(site, db, site.links.token(MAILED, held.id, held.link_salt), now=now)
    assert seat
    return seat


def attendees_of(db: Session, meeting: Meeting) -> Sequence[tuple[Attendee, str]]:
    """List the attendees with their names, in alphabetical order."""
    named = select(Attendee, func.coalesce(Contact.name, "")).where(Attendee.meeting_id == meeting.id)
    rows = db.exec(named.outerjoin(Contact, col(Contact.participant_id) == Attendee.participant_id)).all()
    return sorted(((each, name or "No name") for each, name in rows), key=lambda row: row[1].casefold())


def groups_of(db: Session, study: Study) -> list[str]:
    """List the panel's groups, from which a guest chooses."""
    named = (
        select(Contact.group).join(Participant).where(Participant.study_id == study.id, Contact.group != "")
    )
    return sorted(db.exec(named.distinct()))


class Member(NamedTuple):
    participant_id: int
    name: str
    group: str
    label: str
    """The name, or without one the address."""


def absent_members(db: Session, meeting: Meeting, find: str = "") -> list[Member]:
    """List the panel's members who have no seat in the room, by name. Each word of `find` must match."""
    seated = select(Attendee.participant_id).where(Attendee.meeting_id == meeting.id)
    columns = select(Contact.participant_id, Contact.name, Contact.group, Contact.email)
    members = columns.join(Participant).where(Participant.study_id == meeting.study_id)
    # The list must not show the team of an anonymous study who has left it.
    left_unseen = select(SeatPrivacy.participant_id).where(col(SeatPrivacy.left_unseen))
    is_member = ~col(Participant.left) | col(Participant.id).in_(left_unseen)
    rows = db.connection().execute(members.where(is_member, col(Participant.id).not_in(seated))).all()
    absent = [Member(id, name, group, name or email or "") for id, name, group, email in rows]
    for word in find.casefold().split():
        absent = [each for each in absent if word in each.label.casefold()]
    return sorted(absent, key=lambda each: each.label.casefold())


def name_of(db: Session, attendee: Attendee) -> str:
    contact = db.get(Contact, attendee.participant_id)
    return contact.name if contact else ""


def namesakes(db: Session, meeting: Meeting) -> set[int]:
    """Find the guests who gave the name of someone on the panel, and so may have two seats."""
    guests = select(Attendee.participant_id).where(col(Attendee.guest))
    members = select(Contact.name).join(Participant).where(Participant.study_id == meeting.study_id)
    names = set(map(str.casefold, db.exec(members.where(col(Participant.id).not_in(guests)))))
    return {each.id for each, name in attendees_of(db, meeting) if each.guest and name.casefold() in names}


def _require_room(sat: MeetingTransaction) -> None:
    if sat.meeting.locked and sat.by == audit.EXPERT:
        raise Refused(_("The room is locked. Ask the facilitator to let you in."))
    if headcount(sat.db, sat.meeting.id) >= LARGEST_ROOM:
        raise Refused(_("The room is full: it has %(n)s seats.", n=LARGEST_ROOM))


def _admit(sat: MeetingTransaction, participant_id: int, *, guest: bool = False, salt: str = "") -> Attendee:
    attendee = Attendee(
        meeting_id=sat.meeting.id,
        participant_id=participant_id,
        guest=guest,
        salt=salt or secrets.token_hex(8),
    )
    sat.db.add(attendee)
    sat.db.flush()
    sat.record(Action.MEETING_JOINED)
    return attendee


def _seat_guest(
    sat: MeetingTransaction, name: str, group: str, salt: str = "", signed: SignedForm | None = None
) -> Attendee:
    """Give a guest a new seat on the study's panel, with a name and no address."""
    db, name = sat.db, " ".join(name.split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise Refused(_("Enter a name of up to %(n)s characters.", n=LONGEST_NAME))
    _require_room(sat)
    study = db.get_one(Study, sat.meeting.study_id)
    # Only names in the room are compared, or the refusal would tell a stranger who is on the panel.
    names = select(Contact.name).join(Attendee, col(Attendee.participant_id) == Contact.participant_id)
    if name.casefold() in map(str.casefold, db.exec(names.where(Attendee.meeting_id == sat.meeting.id))):
        raise Refused(
            _(
                "That name already has a seat. If it is yours, ask the facilitator for a code to move it to "
                "this phone. If not, add an initial."
            )
            if sat.by == audit.EXPERT
            else f"“{name}” already has a seat. If this is someone else, add an initial."
        )
    if group not in (groups_of(db, study) or [""]):
        raise Refused(_("Choose a group."))
    with changing_roster(sat.trail, study, Action.PANEL_SEATED, now=sat.now, by=sat.by, people=1):
        [seat] = seat_panel(db, study, [Invitee("", name, group)], stored_groups(db, study, [group]))
    if signed:
        record_consent(sat.trail, db.get_one(Participant, seat), signed, now=sat.now)
    study.edition += 1  # reports mask the new name too
    return _admit(sat, seat, guest=True, salt=salt)


def seat_member(sat: MeetingTransaction, participant_id: int) -> Attendee:
    """Seat a panel member who has no phone or link. It singles them out, so they are told by mail."""
    if participant_id not in {each.participant_id for each in absent_members(sat.db, sat.meeting)}:
        raise Refused("Choose a panel member who has no seat yet.")
    _require_room(sat)
    attendee = _admit(sat, participant_id)
    attendee.handed = True
    whom = {"study_id": sat.meeting.study_id, "participant_id": participant_id}
    outbox.queue_mail(sat.db, Action.PANEL_SEATED, str(attendee.id), now=sat.now, details={}, **whom)
    return attendee


def seat_by_name(sat: MeetingTransaction, name: str, group: str = "") -> Attendee:
    """Seat the panel member of this name, or else a guest."""
    plain = " ".join(name.split()).casefold()
    match [each for each in absent_members(sat.db, sat.meeting) if plain and each.name.casefold() == plain]:
        case []:
            return _seat_guest(sat, name, group)
        case [member]:
            return seat_member(sat, member.participant_id)
    raise Refused("Several panel members have that name. Choose one from the list.")


def join_as_guest(
    site: Site,
    meeting: Meeting,
    name: str,
    group: str = "",
    *,
    now: datetime,
    browser: str = "",
    ticked: Collection[str] = (),
    language: str = "",
) -> Attendee:
    """Seat a guest, who consents by joining. One `browser` gets one seat, however often it asks."""
    salt = browser and _claim_salt(site, browser, meeting.id)
    with meeting_transaction(site, meeting, by=audit.EXPERT, now=now) as sat:
        claimed = select(Attendee).where(Attendee.meeting_id == meeting.id, Attendee.salt == salt)
        protocol = translated_protocol(site, sat.db, sat.db.get_one(Study, meeting.study_id), language)
        signed = SignedForm(protocol.consent, language or protocol.language, ticked)
        return sat.db.exec(claimed).first() or _seat_guest(sat, name, group, salt, signed)


def _rekey(attendee: Attendee, *, handed: bool, moving: bool = False, salt: str = "") -> None:
    attendee.salt, attendee.handed, attendee.moving = salt or secrets.token_hex(8), handed, moving


def join_as_expert(site: Site, meeting: Meeting, seat: Seat, *, now: datetime, browser: str) -> Attendee:
    """Seat a panel member. Their own link always leads to their one seat, and takes it back from others."""
    salt = _claim_salt(site, browser, meeting.id, seat.id)
    with meeting_transaction(site, meeting, by=audit.EXPERT, now=now) as sat:
        theirs = select(Attendee).where(Attendee.meeting_id == meeting.id, Attendee.participant_id == seat.id)
        if (attendee := sat.db.exec(theirs).first()) is None:
            _require_room(sat)
            return _admit(sat, seat.id, salt=salt)
        # The first use of a mailed link takes the seat back from the link in the mail-merge file.
        if attendee.salt != salt and (
            attendee.handed or not (seat.needs_passphrase or seat.used_mailed_link)
        ):
            _rekey(attendee, handed=False, salt=salt)
            sat.record(Action.SEAT_MOVED)
        return attendee


def attendee_in(sat: MeetingTransaction, id: int) -> Attendee:
    attendee = sat.db.get(Attendee, id)
    if attendee is None or attendee.meeting_id != sat.meeting.id:
        raise Refused("Choose a seat in this meeting.")
    return attendee


def offer_seat_move(sat: MeetingTransaction, id: int, device: str = "") -> None:
    """Sign a seat's phone out and offer a code for another. `device` is the phone the facilitator saw."""
    attendee = attendee_in(sat, id)
    if device and device != device_of(attendee):
        raise Refused("That seat had been moved since the page was shown, so nothing was changed.")
    _rekey(attendee, handed=True, moving=True)
    sat.meeting.beat += 1
    sat.record(Action.SEAT_RELEASED)


def take_over_seat(
    site: Site, meeting: Meeting, attendee: Attendee, *, now: datetime, browser: str
) -> Attendee:
    salt = _claim_salt(site, browser, code_of(site, attendee)) if attendee.moving else attendee.salt
    with meeting_transaction(site, meeting, by=audit.EXPERT, now=now) as sat:
        if (latest := attendee_in(sat, attendee.id)).salt == salt:
            return latest
        if latest.salt != attendee.salt:
            raise Refused(_("That code has just been used."))
        _rekey(latest, handed=True, salt=salt)
        sat.record(Action.SEAT_MOVED)
        return latest


def set_removed(sat: MeetingTransaction, id: int, removed: bool) -> None:
    """Remove or restore a seat. Removal discounts its ballot in the open vote, but not in closed ones."""
    if (attendee := attendee_in(sat, id)).removed != removed:
        attendee.removed = removed
        sat.meeting.beat += 1
        sat.record(Action.SEAT_REMOVED if removed else Action.SEAT_RESTORED)


def dismiss_guests(sat: MeetingTransaction) -> None:
    """Mark guests without an address as having left, so that later rounds neither count nor await them."""
    guests = select(Attendee.participant_id).where(Attendee.meeting_id == sat.meeting.id, col(Attendee.guest))
    unreachable = select(Participant).join(Contact).where(col(Contact.email).is_(None))
    for guest in sat.db.exec(unreachable.where(col(Participant.id).in_(guests))).all():
        guest.left = True


def set_locked(sat: MeetingTransaction, locked: bool) -> None:
    if sat.meeting.locked != locked:
        sat.meeting.locked = locked
        sat.record(Action.ROOM_LOCKED if locked else Action.ROOM_UNLOCKED)
