"""The sign-up link: someone gives an address, confirms it from their inbox, and waits for approval."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from sqlmodel import Session, col, select

from delphi.errors import Refused
from delphi.files.lists.panel import read_address
from delphi.i18n import _, spoken
from delphi.protocol.actions import Action
from delphi.protocol.panel import Invitee
from delphi.protocol.welcome.screening import Screening
from delphi.store.models.consent import ScreeningAnswers
from delphi.store.models.panel import Applicant, SignUp
from delphi.store.models.studies import Mail, Participant, Study
from delphi.workflow.answers.entries import too_long_message
from delphi.workflow.answers.profiles import LONGEST_ANSWER
from delphi.workflow.core import audit, outbox, revocations
from delphi.workflow.core.links import id_in_token
from delphi.workflow.core.outbox import forget_mail
from delphi.workflow.core.site import Site
from delphi.workflow.panel.addresses import mail_links
from delphi.workflow.panel.admissions import (
    LONGEST_NAME,
    admit,
    checked_name_or_group,
    contacts_of,
    open_round_of,
)
from delphi.workflow.studies.studies import protocol_of

CONFIRM, WELCOME = "panel.confirm", "panel.welcome"
TO_CONFIRM = timedelta(days=7)
MOST_GROUPS = 50


def sign_up_link(site: Site, sign_up: SignUp) -> str:
    return f"{site.base_url}/join/{site.links.token('sign-up', sign_up.study_id, sign_up.salt)}"


def confirmation_link(site: Site, applicant: Applicant) -> str:
    return f"{site.base_url}/confirm/{site.links.token('applicant', applicant.id, applicant.salt)}"


def find_sign_up(site: Site, db: Session, token: str) -> SignUp | None:
    found = db.get(SignUp, id_in_token(token))
    return found if found and site.links.holds(token, "sign-up", found.study_id, found.salt) else None


def find_applicant(site: Site, db: Session, token: str, *, now: datetime) -> Applicant | None:
    found = db.get(Applicant, id_in_token(token))
    if found and site.links.holds(token, "applicant", found.id, found.salt):
        return found if found.confirmed or now < found.asked + TO_CONFIRM else None
    return None


def accepts_sign_ups(db: Session, sign_up: SignUp) -> bool:
    return sign_up.is_open and not db.get_one(Study, sign_up.study_id).ended


def applicants(db: Session, study_id: int) -> Sequence[Applicant]:
    """List the applicants who have confirmed their address, in the order in which they applied."""
    confirmed = select(Applicant).where(Applicant.study_id == study_id, col(Applicant.confirmed))
    return db.exec(confirmed.order_by(col(Applicant.id))).all()


def sign_up_mark(sign_up: SignUp) -> str:
    return revocations.mark("sign-up", sign_up.salt)


def application_mark(applicant: Applicant) -> str:
    return revocations.mark("application", applicant.salt)


def forget_applicants(db: Session, study_id: int, people: Sequence[Applicant]) -> None:
    for each in people:
        theirs = col(Mail.key).startswith(f"{CONFIRM}:{each.salt}:")
        forget_mail(db, (col(Mail.study_id) == study_id) & col(Mail.round_id).is_(None) & theirs)
        db.delete(each)
    db.flush()


def _forget_unconfirmed(db: Session, study_id: int, before: datetime) -> None:
    unconfirmed = select(Applicant).where(Applicant.study_id == study_id, ~col(Applicant.confirmed))
    forget_applicants(db, study_id, db.exec(unconfirmed.where(Applicant.asked <= before)).all())


def open_sign_up(site: Site, study: Study, groups: Sequence[str], *, by: str, now: datetime) -> None:
    """Open the sign-up link. A reopened link keeps its address, because it may be in print."""
    groups = list({name.casefold(): name for name in map(checked_name_or_group, groups) if name}.values())
    if len(groups) > MOST_GROUPS:
        raise Refused(f"Offer at most {MOST_GROUPS} groups.")
    with site.db.write() as db:
        trail, before = audit.lock_trail(db, study.id), db.get(SignUp, study.id)
        if db.get_one(Study, study.id).ended:
            raise Refused("This study has ended, so no one can join it.")
        salt = before.salt if before else secrets.token_hex(8)
        sign_up = db.merge(SignUp(study_id=study.id, salt=salt, is_open=True, groups=groups))
        revocations.record_revocations(db, [sign_up_mark(sign_up)], now=now, reinstated=True)
        trail.record(Action.SIGN_UP_OPENED, now=now, by=by)


def close_sign_up_in(trail: audit.TrailWriter, sign_up: SignUp, *, by: str, now: datetime) -> None:
    sign_up.is_open = False
    _forget_unconfirmed(trail.db, sign_up.study_id, now)
    trail.record(Action.SIGN_UP_CLOSED, now=now, by=by)


def close_sign_up(site: Site, study: Study, *, by: str, now: datetime) -> None:
    with site.db.write() as db:
        trail, sign_up = audit.lock_trail(db, study.id), db.get(SignUp, study.id)
        if sign_up and sign_up.is_open:
            close_sign_up_in(trail, sign_up, by=by, now=now)
            revocations.record_revocations(db, [sign_up_mark(sign_up)], now=now)


def _require_open(db: Session, study_id: int) -> SignUp:
    if not (sign_up := db.get(SignUp, study_id)) or not accepts_sign_ups(db, sign_up):
        raise Refused(_("This study is not taking new people."))
    return sign_up


def ask_to_join(site: Site, study_id: int, email: str, *, now: datetime) -> None:
    """Mail a confirmation link. A member gets their own link instead, so the page is the same for all."""
    email = read_address(email).lower()
    with site.db.write() as db:
        trail = audit.lock_trail(db, study_id)
        _require_open(db, study_id)
        _forget_unconfirmed(db, study_id, now - TO_CONFIRM)
        trail.record(Action.SIGN_UP_REQUESTED, now=now, by=audit.EXPERT)
        if mail_links(db, email, now=now, study_id=study_id):
            return
        known = select(Applicant).where(Applicant.study_id == study_id, Applicant.email == email)
        new = Applicant(study_id=study_id, email=email, salt=secrets.token_hex(8), asked=now)
        applicant = db.exec(known).first() or new
        applicant.asked, applicant.language = now, spoken.get()
        db.add(applicant)
        key = f"{applicant.salt}:{now:%Y-%m-%dT%H}"
        details = {"applicant": applicant.salt, "language": spoken.get()}
        outbox.queue_mail(db, CONFIRM, key, now=now, details=details, study_id=study_id)


def screening_faults(screening: Screening, answers: Mapping[str, str]) -> dict[str, str]:
    """Say what is wrong with each answer to the sign-up questions, by the question's id."""
    faults = {}
    for question in screening.questions:
        answer = answers.get(question.id, "")
        if not answer or (question.options and answer not in question.options):
            faults[question.id] = _("Answer this question.")
        elif not question.options and len(answer) > LONGEST_ANSWER:
            faults[question.id] = too_long_message(LONGEST_ANSWER)
    return faults


def confirm(
    site: Site, applicant: Applicant, *, name: str, group: str, now: datetime, answers: Mapping[str, str] = {}
) -> bool:
    """Store an application whose address is confirmed. Return whether it was approved automatically."""
    with site.db.write() as db:
        trail, study = audit.lock_trail(db, applicant.study_id), db.get_one(Study, applicant.study_id)
        groups, screening = _require_open(db, study.id).groups, protocol_of(site, db, study).screening
        if not 0 < len(name := " ".join(name.split())) <= LONGEST_NAME:
            raise Refused(_("Give your name, in up to 200 characters."))
        if group not in (groups or [""]):
            raise Refused(_("Choose the group that describes you best."))
        if screening_faults(screening, answers):
            raise Refused(_("Please check your answers below."))
        if not (stored := db.get(Applicant, applicant.id)) or stored.salt != applicant.salt:
            return False
        stored.name, stored.group, stored.confirmed = name, group, True
        stored.answers = [[each.text, answers[each.id]] for each in screening.questions]
        stored.qualifies = screening.qualifies(answers)
        trail.record(Action.SIGN_UP_CONFIRMED, now=now, by=audit.EXPERT)
    if screening.approve_automatically and screening.qualifies(answers):
        # Someone who would be alone in a new group, for example, waits for the team like any other.
        with suppress(Refused):
            return bool(approve(site, study, {applicant.salt: group}, by=audit.ENGINE, now=now))
    with site.db.write() as db:
        audit.lock_trail(db, study.id)
        outbox.alert(
            db,
            study.id,
            f"sign-up:{now:%Y-%m-%d}",
            subject="people are waiting to join the panel",
            text="Someone has signed up and confirmed their address. They take part once you approve "
            "them. You get this mail at most once a day.",
            now=now,
            path="panel",
        )
    return False


def _chosen(db: Session, study: Study, salts: Collection[str]) -> list[Applicant]:
    if not (chosen := [each for each in applicants(db, study.id) if each.salt in salts]):
        raise Refused("Tick at least one person who is still waiting.")
    return chosen


def approve(site: Site, study: Study, groups: dict[str, str], *, by: str, now: datetime) -> int:
    """Admit applicants and return how many joined. `groups` maps each applicant's salt to their group."""
    with site.db.write() as db:
        audit.lock_trail(db, study.id)
        chosen = _chosen(db, study, groups)
        seated = {email.lower() for _id, email, *_rest in contacts_of(db, study.id) if email}
        people = [Invitee(each.email, each.name, groups[each.salt]) for each in chosen]
        people = [person for person in people if person.email not in seated]
        seats = admit(site, db, study, people, by=by, now=now) if people else []
        joined = {each.email: each for each in chosen if each.email not in seated}
        for seat, email, *_rest in contacts_of(db, study.id):
            if applicant := joined.get(email or ""):
                db.get_one(Participant, seat).language = applicant.language
                if applicant.answers:
                    db.add(ScreeningAnswers(participant_id=seat, answers=applicant.answers))
        for seat in [] if open_round_of(db, study.id) else seats:
            outbox.queue_mail(db, WELCOME, str(seat), now=now, study_id=study.id, participant_id=seat)
        forget_applicants(db, study.id, chosen)
    return len(seats)


def decline(site: Site, study: Study, salts: Collection[str], *, by: str, now: datetime) -> int:
    with site.db.write() as db:
        trail, chosen = audit.lock_trail(db, study.id), _chosen(db, study, salts)
        revocations.record_revocations(db, map(application_mark, chosen), now=now)
        forget_applicants(db, study.id, chosen)
        trail.record(Action.SIGN_UP_DECLINED, now=now, by=by, people=len(chosen))
    return len(chosen)
