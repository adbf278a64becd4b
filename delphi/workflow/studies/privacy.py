"""What an anonymous study keeps from its team.

Nothing that the team sees may depend on whether a named person has answered. So no count moves when one
person is acted on, and mail that goes only to those who have not finished is neither counted nor listed.
"""

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, select

from delphi.protocol.conduct import privacy_in
from delphi.store.models.panel import SeatPrivacy
from delphi.store.models.studies import Mail, MailState, Participant, Round, Study
from delphi.workflow.core.outbox import is_invited

LATE, PAPER, MORE_TIME = "late", "paper", "more time"
"""The events that could single a person out. That person's own pages warn them of it."""

IMPARTIAL_MAIL = (
    "rounds.invitation",
    "rounds.summary",
    "rounds.thanks",
    "messages.clarified",
    "messages.consent",
    "messages.discussion",
    "panel.link",
    "panel.welcome",
)
"""The kinds of mail that a member gets whether or not they have answered."""


def is_anonymous(study: Study) -> bool:
    return bool(privacy_in(study.protocol) == "anonymous")


def is_secret_mail(db: Session, study_id: int, kind: str) -> bool:
    """Return whether the audit trail must not count this mail, because it goes by who has finished."""
    by_progress = kind.startswith("rounds.") and kind not in IMPARTIAL_MAIL
    return by_progress and is_anonymous(db.get_one(Study, study_id))


def mailed_seats(db: Session, study_id: int, *, only: int | None = None) -> set[int | None]:
    """Find the seats to which the server has sent their link, whether or not they have used it."""
    with_link = col(Mail.kind).in_(["rounds.invitation", "rounds.message", "panel.link", "panel.welcome"])
    seats = select(Mail.participant_id).where(
        Mail.study_id == study_id, Mail.state == MailState.SENT, with_link
    )
    return set(db.exec(seats if only is None else seats.where(Mail.participant_id == only)))


def seat_privacy(db: Session, participant_id: int) -> SeatPrivacy:
    """Get a seat's row for changing, and add it if it has none."""
    if (row := db.get(SeatPrivacy, participant_id)) is None:
        db.add(row := SeatPrivacy(participant_id=participant_id))
    return row


def on_panel_in(round: Round) -> ColumnElement[bool]:
    """Choose the seats that a round counts as the panel.

    In an anonymous study that includes those who left during it, and those whom the team did not see leave.
    """
    return _present_or(round, (col(SeatPrivacy.left_during) == round.id) | col(SeatPrivacy.left_unseen))


def counted_in(round: Round) -> ColumnElement[bool]:
    """Choose the seats that a round counts as invited."""
    return on_panel_in(round) & is_invited(round)


def awaited_in(round: Round) -> ColumnElement[bool]:
    """Choose the seats that must have finished before a round closes early."""
    return _present_or(round, col(SeatPrivacy.left_during) == round.id) & is_invited(round)


def _present_or(round: Round, leavers: ColumnElement[bool]) -> ColumnElement[bool]:
    if round.secret_invitees:  # leaving out a known leaver would show whether they had been invited
        return col(Participant.study_id) == round.study_id
    kept = select(SeatPrivacy.participant_id).where(leavers)
    present = ~col(Participant.left) | col(Participant.id).in_(kept)
    return (col(Participant.study_id) == round.study_id) & present
