"""Protecting an expert from someone else who has their link, such as a reader of the sent mail."""

import secrets
from datetime import UTC, datetime

from sqlalchemy import bindparam, insert, select, update

from delphi.protocol.actions import Action
from delphi.store.connections.database import table
from delphi.store.models.panel import GuardedSeat, LinkUse
from delphi.store.models.studies import Contact, Participant
from delphi.workflow.core import audit, revocations
from delphi.workflow.core.passwords import hash_password
from delphi.workflow.core.site import Site
from delphi.workflow.studies.passphrases import checked_passphrase, unlock_proof
from delphi.workflow.studies.seats import Seat, expert_link

_MOST_BROWSERS = 20
_contacts, _uses = table(Contact), table(LinkUse)
_BROWSERS = (
    select(_uses.c.browsers)
    .select_from(_contacts.outerjoin(_uses, _uses.c.participant_id == _contacts.c.participant_id))
    .where(_contacts.c.participant_id == bindparam("seat"))
)
_ADD_BROWSERS = insert(_uses).values(participant_id=bindparam("seat"))
_SET_BROWSERS = update(_uses).where(_uses.c.participant_id == bindparam("seat"))


def browser_key(site: Site, seat: Seat, cookie: str) -> str:
    """Derive a browser's key from its cookie. Clients that keep no cookies all count as one browser."""
    return site.links.seal("browser", f"{seat.id}-{cookie}")[:16]


def other_browsers(seat: Seat, browser: str, *, only_new: bool = False) -> list[datetime]:
    """Tell when each other browser first used the link, latest first."""
    known_until = seat.browsers[browser][1] if only_new and browser in seat.browsers else 0
    times = [first for key, (first, _) in seat.browsers.items() if key != browser and first > known_until]
    return [datetime.fromtimestamp(time, UTC) for time in sorted(times, reverse=True)]


def note_browser(site: Site, seat: Seat, browser: str, *, now: datetime, acknowledging: bool = False) -> None:
    """Record a browser's use of the link. `acknowledging` ends its notice about the others so far."""
    with site.db.write() as db:
        audit.lock_trail(db, seat.study.id)
        if (found := db.connection().execute(_BROWSERS, {"seat": seat.id}).first()) is None:
            return  # The request erased them.
        browsers = dict(found.browsers or {})
        latest = max((first for first, _ in browsers.values()), default=0)
        # Times must rise even if the clock is set back, or a new browser could pass as acknowledged.
        first, known_until = browsers.get(browser, (max(now.timestamp(), latest + 0.001), 0))
        browsers[browser] = [first, latest if acknowledging else known_until]
        kept = {"seat": seat.id, "browsers": dict(list(browsers.items())[-_MOST_BROWSERS:])}
        db.connection().execute(_ADD_BROWSERS if found.browsers is None else _SET_BROWSERS, kept)


def renewed_salt(link_salt: str) -> str:
    return f"{link_salt.partition('.')[0]}.{secrets.token_hex(8)}"


def renew_link(site: Site, seat: Seat, *, now: datetime) -> str:
    """Revoke the link in every mail so far, and return the new one."""
    with site.db.write() as db:
        trail, participant = audit.lock_trail(db, seat.study.id), db.get_one(Participant, seat.id)
        revocations.record_revocations(db, [revocations.mark("renewed link", participant.link_salt)], now=now)
        participant.link_salt = renewed_salt(participant.link_salt)
        trail.record(Action.LINK_RENEWED, now=now, by=audit.EXPERT)
        return expert_link(site, seat.id, participant.link_salt)


def set_passphrase(site: Site, seat: Seat, passphrase: str, again: str, *, now: datetime) -> str:
    """Lock every other browser out until it gives the passphrase. Return this browser's proof."""
    passphrase_hash = hash_password(checked_passphrase(passphrase, again))
    with site.db.write() as db:
        trail, participant = audit.lock_trail(db, seat.study.id), db.get_one(Participant, seat.id)
        # A restore would lose this passphrase, so record the earlier means of access as revoked.
        if seat.handed:
            ended = revocations.mark("password", participant.passphrase_hash)
        else:
            ended = revocations.mark("renewed link", participant.link_salt)
        revocations.record_revocations(db, [ended], now=now)
        participant.passphrase_hash = passphrase_hash
        if not seat.handed:
            db.merge(GuardedSeat(participant_id=seat.id))
        trail.record(Action.PASSPHRASE_SET, now=now, by=audit.EXPERT)
    return unlock_proof(site, passphrase_hash)
