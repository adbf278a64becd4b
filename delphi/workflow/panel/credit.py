"""Experts' requests to be thanked or to be group authors, and the list that the team gets for its paper.

Anyone on the panel can ask, whether or not they have answered, so a request does not show that they did.
"""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast, get_args

from sqlmodel import Session, select

from delphi.errors import Refused
from delphi.i18n import _
from delphi.protocol.actions import Action
from delphi.protocol.credit import LONGEST_AFFILIATION, LONGEST_NAME, Credit, CreditRole, read_orcid
from delphi.store.models.credit import CreditRequest
from delphi.store.models.studies import Contact, Participant, Study
from delphi.workflow.answers.entries import too_long_message
from delphi.workflow.answers.participation import rounds_answered
from delphi.workflow.core import audit, revocations
from delphi.workflow.core.site import Site
from delphi.workflow.studies.privacy import is_anonymous
from delphi.workflow.studies.seats import Seat


@dataclass(frozen=True)
class CreditedMember:
    credit: Credit
    email: str
    rounds: list[int] | None
    """The closed rounds that they answered. It is None in an anonymous study."""


def _credit(row: CreditRequest) -> Credit:
    return Credit(cast(CreditRole, row.role), row.name, row.affiliation, row.orcid)


def _digest(row: CreditRequest | None) -> str:
    return audit.digest(row.role, row.name, row.affiliation, row.orcid, row.salt) if row else ""


def _mark(row: CreditRequest) -> str:
    return revocations.mark("credit", row.salt)


def credit_of(db: Session, seat: Seat) -> Credit | None:
    row = db.get(CreditRequest, seat.id)
    return _credit(row) if row else None


def takes_requests(db: Session, study_id: int) -> bool:
    """Say whether the study still keeps names, which it does until its contacts are purged."""
    return not audit.count(db, study_id, Action.CONTACTS_PURGED)


def name_fault(name: str) -> str | None:
    if not name:
        return _("Write your name as it should be printed.")
    return too_long_message(LONGEST_NAME) if len(name) > LONGEST_NAME else None


def read_credit(typed: Mapping[str, str]) -> tuple[Credit | None, dict[str, str]]:
    """Read a request from its form, with a message for each field at fault. None asks not to be named."""
    if (role := typed["role"]) not in get_args(CreditRole):
        return None, {}
    name, affiliation, orcid = (" ".join(typed[field].split()) for field in ("name", "affiliation", "orcid"))
    faults = {"name": fault} if (fault := name_fault(name)) else {}
    if len(affiliation) > LONGEST_AFFILIATION:
        faults["affiliation"] = too_long_message(LONGEST_AFFILIATION)
    try:
        orcid = orcid and read_orcid(orcid)
    except Refused as refusal:
        faults["orcid"] = str(refusal)
    return Credit(cast(CreditRole, role), name, affiliation, orcid), faults


def choose_credit(site: Site, seat: Seat, credit: Credit | None, *, now: datetime) -> None:
    """Store an expert's request in place of any earlier one. None withdraws it."""
    with site.db.write() as db:
        trail, before = audit.lock_trail(db, seat.study.id), db.get(CreditRequest, seat.id)
        if credit == (_credit(before) if before else None):
            return
        if db.get(Contact, seat.id) is None or not takes_requests(db, seat.study.id):
            raise Refused(_("The study no longer keeps anyone’s name, so it cannot take yours."))
        if before:
            revocations.record_revocations(db, [_mark(before)], now=now)
            db.delete(before)
            db.flush()
        row = None
        if credit:
            db.add(row := CreditRequest(participant_id=seat.id, **vars(credit), salt=secrets.token_hex(16)))
        trail.record(Action.CREDIT_CHOSEN, now=now, by=audit.EXPERT, seat=seat.id, digest=_digest(row))


def withdraw_again(db: Session, revoked: set[str], *, now: datetime) -> Iterator[str]:
    """Delete from a restored copy the requests that were changed or withdrawn after the backup."""
    stored = db.exec(select(CreditRequest, Participant.study_id).join(Participant)).all()
    withdrawn = [(row, study_id) for row, study_id in stored if _mark(row) in revoked]
    for row, study_id in withdrawn:
        db.delete(row)
        seat = row.participant_id
        audit.record(db, study_id, Action.CREDIT_CHOSEN, now=now, by=audit.EXPERT, seat=seat, digest="")
    if withdrawn:
        yield "Requests to be named that had been changed or withdrawn are deleted. Experts can ask again."


def credited_members(site: Site, db: Session, study: Study) -> list[CreditedMember] | None:
    """List those who ask to be named, by name.

    An anonymous study gives None until it has ended, since the moment at which a name appeared could be
    matched with a count of answers that rose.
    """
    if (anonymous := is_anonymous(study)) and not study.ended:
        return None
    people = select(CreditRequest, Contact.email, Participant.pseudonym).select_from(CreditRequest)
    rows = db.exec(people.join(Participant).join(Contact).where(Participant.study_id == study.id)).all()
    answered = None if anonymous or not rows else rounds_answered(site, db, study)
    found = [
        CreditedMember(_credit(row), email or "", None if answered is None else answered.get(pseudonym, []))
        for row, email, pseudonym in rows
    ]
    return sorted(found, key=lambda member: (member.credit.name.casefold(), member.email))


def requests_in(db: Session, study_id: int) -> Sequence[CreditRequest]:
    return db.exec(select(CreditRequest).join(Participant).where(Participant.study_id == study_id)).all()


def credit_faults(
    db: Session, study_id: int, facts: Mapping[str, Mapping[int, Mapping[str, Any]]], end: int
) -> Iterator[tuple[int, str]]:
    """Compare the requests with the trail. An erasure or a purge may have deleted earlier ones."""
    vouched = {e["seat"]: (n, e["digest"]) for n, e in sorted(facts.get(Action.CREDIT_CHOSEN, {}).items())}
    stored = {row.participant_id: _digest(row) for row in requests_in(db, study_id)}
    deletions = (Action.PERSON_ERASED, Action.CONTACTS_PURGED)
    last_deletion = max((number for action in deletions for number in facts.get(action, {})), default=0)
    for seat in vouched.keys() | stored.keys():
        (number, digest), found = vouched.get(seat, (end, "")), stored.get(seat, "")
        if found != digest and (found or number > last_deletion):
            fate = "inserted" if not digest else "altered" if found else "removed"
            yield number, f"an expert’s request to be named was {fate}."
