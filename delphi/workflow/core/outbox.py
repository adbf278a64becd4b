"""Putting mail into the outbox, in the same transaction as the event that causes it."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, insert
from sqlmodel import Session, col, select, update
from sqlmodel.sql.expression import SelectOfScalar

from delphi.store.connections.database import table
from delphi.store.connections.queries import bind_ids
from delphi.store.models.audience import NotInvited
from delphi.store.models.studies import (
    Contact,
    Extension,
    Mail,
    MailState,
    Membership,
    Participant,
    Participation,
    Round,
)
from delphi.workflow.core import audit

INVITATION, REMINDER, DEADLINE = "rounds.invitation", "rounds.reminder", "rounds.deadline"
REWORDED, SUMMARY, THANKS = "rounds.reworded", "rounds.summary", "rounds.thanks"
EARLIER, RESTORED = "rounds.earlier", "rounds.restored"
MESSAGE, OWN_REMINDER = "rounds.message", "rounds.own_reminder"
"""The team's own words, for everyone or for those who have not finished."""
SECRET_INVITATION = "rounds.secret_invitation"
"""The invitation to a round whose invitees are secret. Its own kind keeps it out of what the team sees."""
INVITATIONS = (INVITATION, SECRET_INVITATION)
_TO_INVITEES = (*INVITATIONS, REMINDER, DEADLINE, EARLIER, REWORDED, RESTORED)
READDRESSED = "panel.readdressed"
NOTICE, HELD, STUCK = "alerts.notice", "alerts.held", "alerts.stuck"


def queue_mail(
    db: Session, kind: str, key: str, *, now: datetime, details: Mapping[str, Any] = {}, **whom: Any
) -> bool:
    """Queue a mail unless one of this kind has this key, and say whether it is new.

    `whom` sets columns of `Mail`.
    """
    key = f"{kind}:{key}"
    if is_new := not db.exec(select(Mail.id).where(Mail.key == key)).first():
        db.add(Mail(key=key, kind=kind, due=now, details=dict(details), **whom))
    return is_new


def reachable_seats(study_id: int) -> SelectOfScalar[int]:
    """Select the seats that have an address, want the study's mail and have not left."""
    people = select(Participant.id).join(Contact).where(Participant.study_id == study_id)
    return people.where(col(Contact.wants_mail), col(Contact.email).is_not(None), ~col(Participant.left))


def is_invited(round: Round) -> ColumnElement[bool]:
    """Choose the seats that a round has not left out."""
    return col(Participant.id).not_in(
        select(NotInvited.participant_id).where(NotInvited.round_id == round.id)
    )


def queue_for_seats(
    db: Session, kind: str, key: str, seats: Iterable[int], *, now: datetime, **same: Any
) -> int:
    """Queue a mail for each seat, and return how many. `same` sets columns of `Mail`."""
    same = {"kind": kind, "due": now, "details": {}} | same
    if rows := [{"key": f"{kind}:{key}:{id}", "participant_id": id, **same} for id in seats]:
        db.connection().execute(insert(table(Mail)), rows)
    return len(rows)


def queue_for_panel(
    db: Session,
    kind: str,
    round: Round,
    *,
    now: datetime,
    occasion: int = 0,
    only: Collection[int] | None = None,
    details: Mapping[str, Any] = {},
) -> int:
    """Queue a mail about a round for those whom it concerns, and return how many.

    `occasion` is the trail's length. It tells apart mails of one kind in one round.
    """
    people = reachable_seats(round.study_id)
    if kind == INVITATION and round.secret_invitees:
        kind = SECRET_INVITATION
    # The team is told whether one person's new deadline is on its way, so that mail is only dropped later.
    if kind in _TO_INVITEES and not (kind == DEADLINE and only):
        people = people.where(is_invited(round))
    if only is not None:
        people = people.where(col(Participant.id).in_(bind_ids(only)))
    elif kind in (DEADLINE, EARLIER):
        later = select(Extension.participant_id).where(
            Extension.round_id == round.id, Extension.closes >= round.closes
        )
        people = people.where(col(Participant.id).not_in(later))
    if kind in (REMINDER, DEADLINE, EARLIER):
        finished = select(Participation.participant_id).where(
            Participation.round_id == round.id, col(Participation.finished)
        )
        # Mail that is still waiting will carry the current deadline when it goes.
        unreached = select(Mail.participant_id).where(
            Mail.round_id == round.id,
            col(Mail.participant_id).is_not(None),
            col(Mail.state).in_([MailState.WAITING, MailState.REFUSED]),
        )
        people = people.where(col(Participant.id).not_in(unreached))
        if only is None:  # leaving out a named person would tell the team that they have finished
            people = people.where(col(Participant.id).not_in(finished))
    about = {"study_id": round.study_id, "round_id": round.id, "details": dict(details)}
    return queue_for_seats(db, kind, f"{round.id}:{occasion}", db.exec(people), now=now, **about)


def invite_again(db: Session, round: Round, *, now: datetime, occasion: int) -> None:
    """When a held round reopens, invite everyone whom no invitation has reached or is about to reach."""
    invitations = (col(Mail.round_id) == round.id, col(Mail.kind).in_(INVITATIONS))
    refused = update(Mail).where(*invitations, col(Mail.state) == MailState.REFUSED)
    db.exec(refused.values(state=MailState.DROPPED, error=""))
    reached = select(Mail.participant_id).where(
        *invitations, col(Mail.participant_id).is_not(None), col(Mail.state) != MailState.DROPPED
    )
    missed = db.exec(reachable_seats(round.study_id).where(col(Participant.id).not_in(reached))).all()
    queue_for_panel(db, INVITATION, round, now=now, occasion=occasion, only=missed)


def alert(
    db: Session,
    study_id: int,
    key: str,
    *,
    subject: str,
    text: str,
    now: datetime,
    path: str = "",
    kind: str = NOTICE,
    round_id: int | None = None,
) -> None:
    """Tell those who can act on a study that it needs them, once for each key. Quote no expert in it."""
    team = select(Membership.coordinator_id).where(
        Membership.study_id == study_id, Membership.role != "observer"
    )
    details = {"subject": subject, "text": text, "path": path}
    for id in db.exec(team).all():
        whom = {"study_id": study_id, "coordinator_id": id, "round_id": round_id}
        queue_mail(db, kind, f"{study_id}:{key}:{id}", now=now, details=details, **whom)


def alert_stuck(db: Session, study_id: int, subject: str, *, now: datetime) -> None:
    """Tell the team that a study cannot advance, at most once a day for each subject."""
    audit.lock_trail(db, study_id)  # several engines may have found the same fault
    alert(db, study_id, f"{now.date()}:{subject}", subject=subject, text="", now=now, kind=STUCK)


def forget_mail(db: Session, which: ColumnElement[bool]) -> None:
    """Drop the unsent mails, and clear all details and errors, since either can quote an address."""
    connection, mails = db.connection(), table(Mail)
    unsent = mails.c.state.in_([MailState.WAITING, MailState.REFUSED])
    connection.execute(update(mails).where(which, unsent).values(state=MailState.DROPPED))
    connection.execute(update(mails).where(which).values(details={}, error=""))
