"""Revoking again, on a restored copy, the links, roles and other access revoked after the backup."""

import secrets
from collections.abc import Iterable, Iterator
from datetime import datetime
from operator import itemgetter

from sqlmodel import Session, delete, select

from delphi.formatting import count
from delphi.store.models.accounts import ApiToken, BrowserSession, Invitation, ProviderAccount
from delphi.store.models.panel import Applicant, SignUp
from delphi.store.models.studies import Contact, Coordinator, Membership, Participant, RoundState, Study
from delphi.workflow.accounts.roles import role_marks
from delphi.workflow.core import audit, outbox
from delphi.workflow.core.passwords import hash_password
from delphi.workflow.core.revocations import (
    REINSTATED,
    REVOKED,
    Line,
    mark,
    record_revocations,
    recorded_revocations,
    secret_mark,
)
from delphi.workflow.panel.credit import withdraw_again
from delphi.workflow.panel.link_safety import renewed_salt
from delphi.workflow.panel.sign_ups import application_mark, close_sign_up_in, forget_applicants, sign_up_mark
from delphi.workflow.studies.merge_links import merge_mark, replace_merge_salt
from delphi.workflow.studies.privacy import is_anonymous, seat_privacy
from delphi.workflow.studies.seats import own_merge_mark, round_under_way


def revoke_again(db: Session, logged: Iterable[Line], *, by: str, made: datetime, now: datetime) -> list[str]:
    """Repeat the logged revocations and describe them. Nothing is granted, as the log cannot say to whom."""
    db.exec(delete(BrowserSession))  # any of them may have been signed out since
    # The backup's own revocations are included, so that a log older than the backup undoes nothing.
    own = set(recorded_revocations(db))
    lines = [*own, *(line for line in logged if line[1] in (REVOKED, REINSTATED) and line not in own)]
    last = {line[2]: line for line in sorted(lines, key=itemgetter(0))}
    if not (revoked := {each for each, line in last.items() if line[1] == REVOKED and line not in own}):
        return []
    record_revocations(db, sorted(revoked), now=now)
    return [
        *_renewed_links(db, revoked, made=made, now=now),
        *_seats(db, revoked),
        *withdraw_again(db, revoked, now=now),
        *_merge_links(db, revoked),
        *_sign_ups(db, revoked, by=by, now=now),
        *_accounts(db, revoked),
        *_roles(db, revoked),
    ]


def _renewed_links(db: Session, revoked: set[str], *, made: datetime, now: datetime) -> Iterator[str]:
    """Renew links again. The whole panel is mailed, since one mail would show who had used their link."""
    seats = db.exec(select(Participant).join(Contact)).all()
    ended = [seat for seat in seats if mark("renewed link", seat.link_salt) in revoked]
    for seat in ended:
        seat.link_salt = renewed_salt(seat.link_salt)
    for study_id in sorted({seat.study_id for seat in ended}):
        study, round = db.get_one(Study, study_id), round_under_way(db, study_id)
        # Otherwise they are mailed when the study resumes.
        if round and round.state == RoundState.OPEN and not study.paused:
            occasion, about = audit.lock_trail(db, study_id).length, {"backup": made.isoformat()}
            outbox.queue_for_panel(db, outbox.RESTORED, round, now=now, occasion=occasion, details=about)
        yield (
            f"In “{study.slug}”, links that had been renewed or given a passphrase no longer work. "
            "The next mail that asks the panel to answer has the new ones."
        )


def _seats(db: Session, revoked: set[str]) -> Iterator[str]:
    stopped = left = 0
    anonymous = {study.id for study in db.exec(select(Study)) if is_anonymous(study)}
    seats = select(Participant, Contact, Study.slug).select_from(Participant).join(Contact).join(Study)
    for seat, contact, slug in db.exec(seats).all():
        if contact.wants_mail and mark("mail", seat.id, seat.pseudonym) in revoked:
            contact.wants_mail, stopped = False, stopped + 1
            seat_privacy(db, seat.id).stopped_unseen = seat.study_id in anonymous
        if not seat.left and mark("place", seat.id, seat.pseudonym) in revoked:
            seat.left, left = True, left + 1
            seat_privacy(db, seat.id).left_unseen = seat.study_id in anonymous
        seat.used_mailed_link |= own_merge_mark(seat) in revoked
        if seat.passphrase_hash and mark("password", seat.passphrase_hash) in revoked:
            seat.passphrase_hash = hash_password(secrets.token_hex())
        if mark("link", seat.link_salt.partition(".")[0]) in revoked:
            who = " ".join(filter(None, (contact.name, contact.email)))
            # The address goes too, or it would be mailed the new link.
            seat.link_salt, contact.email = secrets.token_hex(8), None
            if who:  # After a purge there are no contacts.
                yield f"In “{slug}”, the address of {who} had been replaced. Enter the new one again."
    if stopped:
        yield f"Mail is stopped again for {count(stopped, 'person', 'people')}."
    if left:
        yield f"{count(left, 'person has', 'people have')} left again."


def _merge_links(db: Session, revoked: set[str]) -> Iterator[str]:
    for study in db.exec(select(Study)).all():
        if merge_mark(db, study) in revoked:
            replace_merge_salt(db, study.id)
            yield f"The mail-merge links of “{study.slug}” are revoked again. Send the panel new ones."


def _sign_ups(db: Session, revoked: set[str], *, by: str, now: datetime) -> Iterator[str]:
    declined = [each for each in db.exec(select(Applicant)) if application_mark(each) in revoked]
    for applicant in declined:
        forget_applicants(db, applicant.study_id, [applicant])
    if declined:
        yield f"{count(len(declined), 'declined applicant is', 'declined applicants are')} deleted again."
    for sign_up, slug in db.exec(select(SignUp, Study.slug).join(Study)).all():
        if sign_up.is_open and sign_up_mark(sign_up) in revoked:
            close_sign_up_in(audit.lock_trail(db, sign_up.study_id), sign_up, by=by, now=now)
            yield f"The sign-up link of “{slug}” is closed again."


def _accounts(db: Session, revoked: set[str]) -> Iterator[str]:
    for account in db.exec(select(Coordinator)).all():
        if mark("password", account.password_hash) in revoked:
            account.password_hash = hash_password(secrets.token_hex())
            yield (
                f"{account.email} had changed their password, and now has none. They can ask for a link on "
                "the sign-in page, or you can run “delphi password”."
            )
    for connected, email in db.exec(select(ProviderAccount, Coordinator.email).join(Coordinator)).all():
        if secret_mark(connected) in revoked:
            db.delete(connected)
            yield f"{email} is disconnected from the sign-in provider again."
    held: list[ApiToken | Invitation] = [*db.exec(select(ApiToken)), *db.exec(select(Invitation))]
    if ended := [row for row in held if secret_mark(row) in revoked]:
        for row in ended:
            db.delete(row)
        yield f"{count(len(ended), 'API token or invitation', 'API tokens or invitations')} ended again."


def _roles(db: Session, revoked: set[str]) -> Iterator[str]:
    team = select(Membership, Study.slug, Coordinator.email).select_from(Membership)
    for member, slug, email in db.exec(team.join(Study).join(Coordinator)).all():
        kept = [role for role, each in role_marks(db, member).items() if each not in revoked]
        if member.role in kept:
            continue
        owners = select(Membership).filter_by(study_id=member.study_id, role="owner")
        if db.exec(owners).all() == [member]:
            yield f"{email} had ceased to own “{slug}”, but is kept, since the backup has no other owner."
        elif kept:
            member.role = kept[-1]
            yield f"{email} is an {member.role} of “{slug}” again."
        else:
            db.delete(member)
            yield f"{email} is off the team of “{slug}” again."
