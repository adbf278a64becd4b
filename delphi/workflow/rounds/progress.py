"""The team's view of who has answered and how the mail stands. It touches no answer or pseudonym."""

import json
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple, TextIO

from sqlalchemy import ColumnElement, Select, Table, and_
from sqlalchemy import select as select_columns
from sqlmodel import Session, col, func, select

from delphi.files.sheets import as_text, write_sheet
from delphi.formatting import format_time
from delphi.protocol.actions import Action
from delphi.protocol.record import AuditStep
from delphi.store.connections.database import table
from delphi.store.models.audience import NotInvited
from delphi.store.models.panel import SeatPrivacy
from delphi.store.models.studies import (
    AuditEntry,
    Contact,
    Extension,
    Mail,
    MailState,
    Participant,
    Participation,
    Round,
    RoundState,
    Study,
)
from delphi.workflow.answers.results.summaries import summary_links
from delphi.workflow.core import audit
from delphi.workflow.core.mail_problems import mail_problem
from delphi.workflow.core.outbox import READDRESSED
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.invitees import known_causes, known_exclusions
from delphi.workflow.studies.merge_links import merge_salt
from delphi.workflow.studies.privacy import IMPARTIAL_MAIL, counted_in, is_anonymous, mailed_seats
from delphi.workflow.studies.seats import mail_merge_link
from delphi.workflow.studies.studies import protocol_of, rounds_of

Stage = Literal["Finished", "Started", "Not started", "Not invited"]

_seats, _contacts, _participations = table(Participant), table(Contact), table(Participation)
_extensions, _privacy, _uninvited = table(Extension), table(SeatPrivacy), table(NotInvited)


class Person(NamedTuple):
    name: str
    email: str
    group: str
    stage: Stage | None
    """How far they have got, or None in an anonymous study."""
    mail_note: str
    """What the mail server said against their address."""
    id: int
    wants_mail: bool
    left: bool
    own_deadline: datetime | None
    uninvited: bool
    """Whether the team may know that the round under way does not invite them."""


@dataclass(frozen=True)
class MailCounts:
    waiting: int
    sent: int
    refused: int
    problem: str | None


def current_round(rounds: Sequence[Round]) -> Round | None:
    """Return the round that is open, held or next."""
    return next((r for r in rounds if r.state not in (RoundState.CLOSED, RoundState.CANCELLED)), None)


def _select_panel(study: Study, round: Round | None) -> Select[Any]:
    """Select the panel with each person's wishes as the team knows them, and how far they have got."""

    def this_round(rows: Table) -> ColumnElement[bool]:
        return and_(rows.c.participant_id == _seats.c.id, rows.c.round_id == (round.id if round else 0))

    return (
        select_columns(
            *_contacts.c["name", "email", "group"],
            (_contacts.c.wants_mail | _privacy.c.stopped_unseen.is_(True)).label("wants_mail"),
            (_seats.c.left & _privacy.c.left_unseen.is_not(True)).label("left"),
            _seats.c.group.label("stored_group"),
            _privacy.c.left_during,
            _participations.c.finished,
            _uninvited.c.cause.in_(known_causes(bool(round and round.secret_invitees))).label("uninvited"),
            *_seats.c["id", "link_salt", "used_mailed_link"],
            _extensions.c.closes,
        )
        .select_from(_contacts.join(_seats))
        .outerjoin(_privacy, _privacy.c.participant_id == _seats.c.id)
        .outerjoin(_participations, this_round(_participations))
        .outerjoin(_uninvited, this_round(_uninvited))
        .outerjoin(_extensions, this_round(_extensions))
        .where(_seats.c.study_id == study.id)
    )


def _in_order(db: Session, query: Select[Any]) -> Sequence[Any]:
    return db.connection().execute(query.order_by(*_contacts.c["group", "name", "email"])).all()


def _stage(finished: bool | None) -> Stage:
    return "Not started" if finished is None else "Finished" if finished else "Started"


def _mail_shown(study: Study) -> ColumnElement[bool]:
    """Choose the mail to the panel whose fate the team may know."""
    kinds = col(Mail.kind).in_(IMPARTIAL_MAIL) if is_anonymous(study) else col(Mail.kind) != READDRESSED
    return and_(col(Mail.study_id) == study.id, col(Mail.participant_id).is_not(None), kinds)


def people(db: Session, study: Study, round: Round | None, *, only: int | None = None) -> list[Person]:
    troubled = select(Mail.participant_id, Mail.error).where(_mail_shown(study), Mail.error != "")
    errors, anonymous = dict(db.exec(troubled.order_by(col(Mail.id))).all()), is_anonymous(study)
    query = _select_panel(study, round)
    names = ("name", "email", "group", "finished", "id", "wants_mail", "left", "closes", "uninvited")
    query = query.with_only_columns(*query.selected_columns[names])
    rows = _in_order(db, query if only is None else query.where(_seats.c.id == only))
    return [
        Person(
            name,
            email or "",
            group,
            None if anonymous else "Not invited" if uninvited else _stage(finished),
            errors.get(id, ""),
            id,
            wants_mail,
            left,
            closes if round and closes and closes > round.closes else None,
            bool(uninvited),
        )
        for name, email, group, finished, id, wants_mail, left, closes, uninvited in rows
    ]


def _invitees_by_group(db: Session, round: Round) -> dict[str, Counter[Stage]]:
    """Count a round's secret invitees by their seats, so that nothing done to a person moves a figure."""
    theirs = and_(_participations.c.participant_id == _seats.c.id, _participations.c.round_id == round.id)
    seats = select_columns(_seats.c.group, _participations.c.finished).outerjoin(_participations, theirs)
    groups = dict[str, Counter[Stage]]()
    for group, finished in db.connection().execute(seats.where(counted_in(round))):
        groups.setdefault(group, Counter())[_stage(finished)] += 1
    return dict(sorted(groups.items()))


def by_group(db: Session, study: Study, round: Round | None) -> dict[str, Counter[Stage]]:
    """Count how far each group's invitees have got. Those who have left count only in a round they began.

    In an anonymous study they count until the end of the round in which the team learns of it, and everyone
    counts in the group of their answers. So no figure moves when one person is moved or marked as gone.
    """
    if round and round.secret_invitees:
        return _invitees_by_group(db, round)
    under_way = round.id if round and round.state != RoundState.SCHEDULED else None
    by_answers, groups = under_way and is_anonymous(study), dict[str, Counter[Stage]]()
    panel = _select_panel(study, round).subquery()
    alike = panel.c["group", "stored_group", "left", "left_during", "finished", "uninvited"]
    for row in db.connection().execute(select_columns(*alike, func.count().label("size")).group_by(*alike)):
        is_gone = row.left and not (under_way and row.left_during == under_way)
        if not row.uninvited and (not is_gone or row.finished is not None):
            group = row.stored_group if by_answers else row.group
            groups.setdefault(group, Counter())[_stage(row.finished)] += row.size
    return dict(sorted(groups.items()))


def count_mail(site: Site, db: Session, study: Study) -> MailCounts:
    """Count the mail to the panel by state, and say what holds it up."""
    states = select(Mail.state, func.count()).where(_mail_shown(study)).group_by(Mail.state)
    counts, problem = Counter(dict(db.exec(states).all())), mail_problem(site, db)
    return MailCounts(counts[MailState.WAITING], counts[MailState.SENT], counts[MailState.REFUSED], problem)


def _shown_entries(study: Study) -> tuple[Any, ...]:
    """Select the entries that the team sees.

    The times of experts' own could tell who gave an answer, and single codes would drown all the rest.
    """
    return (
        AuditEntry.trail_id == study.id,
        AuditEntry.actor != audit.EXPERT,
        AuditEntry.action != Action.CODING_STEP,
    )


def count_milestones(db: Session, study: Study) -> int:
    return db.exec(select(func.count()).select_from(AuditEntry).where(*_shown_entries(study))).one()


def milestones(db: Session, study: Study, *actions: Action, part: slice | None = None) -> list[AuditStep]:
    """Return the team's view of the audit trail, oldest first: all of it, some actions, or a part."""
    entries = select(AuditEntry).where(*_shown_entries(study)).order_by(col(AuditEntry.number))
    if actions:
        entries = entries.where(col(AuditEntry.action).in_(actions))
    if part:
        entries = entries.slice(part.start, part.stop)
    reasons = audit.reasons_of(db, study.id)
    return [
        AuditStep(
            number=entry.number,
            at=datetime.fromisoformat(entry.at),
            action=entry.action,
            actor=entry.actor,
            details={key: value for key, value in json.loads(entry.details).items() if key != "saves"}
            | reasons.get(entry.number, {}),
        )
        for entry in db.exec(entries)
    ]


def write_mail_merge(
    site: Site,
    study: Study,
    out: TextIO,
    *,
    by: str,
    now: datetime,
    only: Container[int] | None = None,
    more: Mapping[str, str] = {},
) -> None:
    """Write the links for a coordinator who sends the mail. Each also needs the expert's passphrase.

    An anonymous study's file has no one's progress, and a link for all whom the server has not mailed one.
    Those who are known not to be invited are marked before the round, and left out while it is under way.
    `only` names the seats to list in place of that, and `more` has columns that are the same for all.
    """
    with site.db.write() as db:
        trail, protocol = audit.lock_trail(db, study.id), protocol_of(site, db, study)
        round = current_round(rounds_of(db, study.id))
        panel, salt = _in_order(db, _select_panel(study, round)), merge_salt(db, study.id)
        summary = ["", *summary_links(site, db, study.id).values()][-1]
        by_name = not is_anonymous(study)
        ended = {row.id for row in panel if row.used_mailed_link} if by_name else mailed_seats(db, study.id)
        uninvited = known_exclusions(db, protocol, round) if round else set()
        trail.record(Action.LINKS_DOWNLOADED, now=now, by=by)
    if only is not None:
        panel = [row for row in panel if row.id in only]
    elif round and round.state != RoundState.SCHEDULED:
        panel = [row for row in panel if row.id not in uninvited]

    def when(own: datetime | None) -> list[Any]:
        return (
            [round.number, format_time(max(round.closes, own or round.closes), protocol.timezone)]
            if round
            else ["", ""]
        )

    write_sheet(
        out,
        ["email", "name", "group", "link", "progress", "round", "closes", "summary_link", *more],
        (
            [
                *(as_text(cell or "") for cell in (row.email, row.name, row.group)),
                "" if row.id in ended else mail_merge_link(site, row.id, row.link_salt, salt),
                "Not invited" if row.id in uninvited else _stage(row.finished) if by_name and round else "",
                *(["", ""] if row.id in uninvited else when(row.closes)),
                summary,
                *map(as_text, more.values()),
            ]
            for row in panel
            if row.wants_mail and not row.left and (row.email or row.name)
        ),
    )
