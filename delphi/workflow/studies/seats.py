"""An expert's seat on a panel: reaching it by link, and giving consent."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from sqlalchemy import and_, bindparam, func, select
from sqlmodel import Session

from delphi.protocol.rounds.audience import Audiences
from delphi.protocol.study import Protocol
from delphi.store.connections.database import table
from delphi.store.models.audience import DomainChoice, NotInvited
from delphi.store.models.panel import GuardedSeat, LinkUse, MergeSalt, SeatPrivacy
from delphi.store.models.studies import Contact, Extension, Participant, Revision, Round, RoundState, Study
from delphi.workflow.core import audit, revocations
from delphi.workflow.core.links import id_in_token
from delphi.workflow.core.site import Site
from delphi.workflow.studies.audience import AUDIENCE_GROUP, own_questions
from delphi.workflow.studies.consent import SignedForm, is_outdated, record_consent
from delphi.workflow.studies.privacy import MORE_TIME, mailed_seats
from delphi.workflow.studies.studies import StudyKey, protocol_of, rounds_of, translated_protocol

MAILED, HANDED = "expert", "expert-by-hand"


_seats, _studies, _rounds = table(Participant), table(Study), table(Round)
_extensions, _guarded, _contacts = table(Extension), table(GuardedSeat), table(Contact)
_privacy, _uses, _merge = table(SeatPrivacy), table(LinkUse), table(MergeSalt)
_uninvited, _choices, _revisions = table(NotInvited), table(DomainChoice), table(Revision)
_all_rounds = _rounds.alias("all_rounds")
_ROUND_COUNT = select(func.count()).where(
    _all_rounds.c.study_id == _studies.c.id,
    _all_rounds.c.state != RoundState.CANCELLED.value,
    _all_rounds.c.meeting_id.is_(None) | (_all_rounds.c.state == RoundState.CLOSED.value),
)
_FIND = (
    select(
        _seats,
        *_studies.c["edition", "paused"],
        _rounds.c.id.label("round_id"),
        *_rounds.c["number", "closes", "items", "secret_invitees"],
        AUDIENCE_GROUP.label("audience_group"),
        _uninvited.c.cause.label("excluded"),
        _choices.c.domains,
        _ROUND_COUNT.scalar_subquery().label("rounds"),
        _extensions.c.closes.label("own_deadline"),
        _guarded.c.participant_id.label("guarded"),
        *_privacy.c["singled_out", "replaces", "left_unseen"],
        _uses.c.browsers,
        and_(_contacts.c.wants_mail, _contacts.c.email.is_not(None)).label("gets_mail"),
        _merge.c.salt.label("merge_salt"),
    )
    .join(_studies, _studies.c.id == _seats.c.study_id)
    .outerjoin(
        _rounds,
        and_(
            _rounds.c.study_id == _studies.c.id,
            _rounds.c.state == RoundState.OPEN.value,
            _rounds.c.meeting_id.is_(None),
        ),
    )
    .outerjoin(
        _extensions, and_(_extensions.c.round_id == _rounds.c.id, _extensions.c.participant_id == _seats.c.id)
    )
    .outerjoin(
        _uninvited, and_(_uninvited.c.round_id == _rounds.c.id, _uninvited.c.participant_id == _seats.c.id)
    )
    .outerjoin(_choices, _choices.c.participant_id == _seats.c.id)
    .outerjoin(_guarded, _guarded.c.participant_id == _seats.c.id)
    .outerjoin(_privacy, _privacy.c.participant_id == _seats.c.id)
    .outerjoin(_uses, _uses.c.participant_id == _seats.c.id)
    .outerjoin(_contacts, _contacts.c.participant_id == _seats.c.id)
    .outerjoin(_merge, _merge.c.study_id == _studies.c.id)
    .where(_seats.c.id == bindparam("id"))
)
_MEMBERS = select(func.count()).select_from(_seats.join(_contacts).outerjoin(_privacy))
_MEMBERS = _MEMBERS.where(_seats.c.study_id == bindparam("study"))
_ANSWERED = select(_revisions.c.item).where(
    _revisions.c.round_id == bindparam("round"), _revisions.c.participant_id == bindparam("seat")
)


@dataclass(frozen=True)
class OpenRound:
    id: int
    number: int
    closes: datetime
    """This person's deadline, which includes any extra time that they were given."""
    items: list[str]
    """The questions that this person is asked."""
    not_asked: frozenset[str] = frozenset()
    """The round's other questions, to which their answer is refused."""
    offered: Mapping[str, list[str]] = field(default_factory=dict)
    """The questions of each domain that they may choose, by its untranslated name."""

    def asking(self, questions: list[str]) -> "OpenRound":
        """Narrow the round to these of its questions."""
        if len(questions) == len(self.items):
            return self
        return replace(
            self, items=questions, not_asked=self.not_asked.union(self.items).difference(questions)
        )


@dataclass(frozen=True)
class Seat:
    """One expert's place on a panel, as it stands for the present request."""

    id: int
    pseudonym: str
    group: str
    study: StudyKey
    protocol: Protocol
    """The study's protocol, with its texts in `language`."""
    language: str
    round: OpenRound | None
    consented: bool
    handed: bool
    """Whether the seat was reached by a link from the mail-merge file, of which the team has a copy."""
    used_mailed_link: bool
    passphrase_hash: str | None
    rounds: int
    """How many rounds the study has: those imported or planned, and its meetings' votes."""
    audiences: Audiences
    audience_group: str
    """The group that decides what they are asked."""
    domains: Mapping[str, bool] = field(default_factory=dict)
    """Their choice on each optional domain so far."""
    excluded: str = ""
    """Why the open round does not invite them, as an `Exclusion`, or nothing if it does."""
    consent_is_outdated: bool = False
    """Whether they consented only to a version of the form that no longer counts."""
    left: bool = False
    gets_mail: bool = False
    by_proxy: bool = False
    """A coordinator is keying in a paper form, and must see nothing that the person entered themselves."""
    guarded: bool = False
    """Whether its mailed link needs the passphrase too."""
    superseded: bool = False
    """Whether it was reached by a mail-merge link that has given way to the one that the server mailed."""
    singled_out: str = ""
    replaces: int | None = None
    browsers: Mapping[str, list[float]] = field(default_factory=dict)

    @property
    def needs_passphrase(self) -> bool:
        return self.handed or self.guarded

    def for_own_group(self, round: OpenRound) -> OpenRound:
        """Narrow a round to their group's questions, for a meeting's ballot or a paper form.

        Their choice of domains is left aside, since the team sees those and must not learn it.
        """
        return round.asking(self.audiences.for_group(round.items, self.audience_group))


def expert_link(site: Site, participant_id: int, link_salt: str) -> str:
    return f"{site.base_url}/e/{site.links.token(MAILED, participant_id, link_salt)}"


def _handed_salt(link_salt: str, merge_salt: str | None) -> str:
    """Return a mail-merge link's salt.

    It leaves out what a renewal adds after the dot, or two mail-merge files would show who renewed.
    """
    return link_salt.partition(".")[0] + (merge_salt or "")


def mail_merge_link(site: Site, participant_id: int, link_salt: str, merge_salt: str | None) -> str:
    token = site.links.token(HANDED, participant_id, _handed_salt(link_salt, merge_salt))
    return f"{site.base_url}/e/{token}"


def find_seat(site: Site, db: Session, token: str, *, now: datetime) -> Seat | None:
    """Find the seat that a link opens.

    A superseded link is found too. It stays locked, and so looks to the team like any other.
    """
    row = db.connection().execute(_FIND, {"id": id_in_token(token)}).first()
    if row is None:
        return None
    handed = not site.links.holds(token, MAILED, row.id, row.link_salt)
    if handed and not site.links.holds(token, HANDED, row.id, _handed_salt(row.link_salt, row.merge_salt)):
        return None
    return _seat(site, db, row, now, handed=handed)


def proxy_seat(site: Site, db: Session, participant_id: int, *, now: datetime) -> Seat:
    """Return a seat for a coordinator who keys in that person's answers."""
    row = db.connection().execute(_FIND, {"id": participant_id}).one()
    return _seat(site, db, row, now, handed=True, by_proxy=True)


def deadline_in(row: Any) -> datetime:
    """Return a person's deadline, from a row with the round's `closes` and their `own_deadline`."""
    closes: datetime = max(row.closes, row.own_deadline or row.closes)
    return closes


def _is_superseded(db: Session, row: Any, protocol: Protocol) -> bool:
    """Return whether a mail-merge link has been replaced by the link that the server mailed.

    Once someone uses their mailed link, the team's copy must not reach what they write. In an anonymous study
    the copy ends as soon as that link is sent, or trying it would show who had used theirs.
    """
    if row.used_mailed_link or protocol.privacy != "anonymous":
        return bool(row.used_mailed_link)
    return bool(mailed_seats(db, row.study_id, only=row.id))


def _own_round(db: Session, row: Any, untranslated: Protocol) -> OpenRound:
    def answered() -> Any:
        return db.connection().scalars(_ANSWERED, {"round": row.round_id, "seat": row.id})

    audiences, group = untranslated.audiences, row.audience_group
    offered = audiences.offered(audiences.for_group(row.items, group)) if audiences.optional else {}
    round = OpenRound(row.round_id, row.number, deadline_in(row), row.items, offered=offered)
    return round.asking(own_questions(untranslated, row.items, group, row.domains or {}, answered))


def _seat(site: Site, db: Session, row: Any, now: datetime, *, handed: bool, by_proxy: bool = False) -> Seat:
    study = StudyKey(row.study_id, row.edition)
    protocol = translated_protocol(site, db, study, row.language)
    left = row.left and not (by_proxy and row.left_unseen)
    is_open = row.round_id is not None and now < deadline_in(row) and not row.paused and not left
    # Where invitees are secret, the page for a paper form must look the same for everyone.
    is_open = is_open and (not row.excluded or (by_proxy and row.secret_invitees))
    untranslated = protocol_of(site, db, study)
    return Seat(
        id=row.id,
        pseudonym=row.pseudonym,
        group=row.group,
        study=study,
        protocol=protocol,
        language=row.language or protocol.language,
        round=_own_round(db, row, untranslated) if is_open else None,
        consented=row.consented,
        consent_is_outdated=row.consented and is_outdated(db, protocol.consent, row.id),
        handed=handed,
        used_mailed_link=row.used_mailed_link,
        passphrase_hash=row.passphrase_hash,
        rounds=row.rounds,
        audiences=untranslated.audiences,
        audience_group=row.audience_group,
        domains=row.domains or {},
        excluded=row.excluded or "",
        left=left,
        gets_mail=bool(row.gets_mail),
        by_proxy=by_proxy,
        guarded=row.guarded is not None,
        superseded=handed and not by_proxy and _is_superseded(db, row, protocol),
        singled_out=row.singled_out or (MORE_TIME if is_open and deadline_in(row) > row.closes else ""),
        replaces=row.replaces,
        browsers=row.browsers or {},
    )


def needs_consent(seat: Seat) -> bool:
    return needs_first_consent(seat) or seat.consent_is_outdated


def needs_first_consent(seat: Seat) -> bool:
    """Return whether this person has yet to consent to any version of the form.

    Consent given through a mail-merge link may have been the coordinator's, so a mailed link asks again.
    """
    return not seat.consented or not (seat.needs_passphrase or seat.used_mailed_link)


def group_size(db: Session, seat: Seat) -> int:
    """Count those among whom a person's answers stand. Questions for some groups can split a joined one."""
    alike = _MEMBERS.where(_seats.c.group == seat.group)
    if seat.protocol.asks_by_group:
        alike = alike.where(AUDIENCE_GROUP.in_([seat.audience_group]))
    return db.connection().execute(alike, {"study": seat.study.id}).scalar_one()


def own_merge_mark(participant: Participant) -> str:
    """Return the revocation mark of a person's mail-merge link, which ends once they use their mailed one."""
    return revocations.mark("merge link", _handed_salt(participant.link_salt, None))


def give_consent(site: Site, seat: Seat, ticked: Collection[str] = (), *, now: datetime) -> None:
    """Record consent to the form that this seat was shown: its required statements, and the ticked ones."""
    with site.db.write() as db:
        trail, participant = audit.lock_trail(db, seat.study.id), db.get_one(Participant, seat.id)
        record_consent(trail, participant, SignedForm(seat.protocol.consent, seat.language, ticked), now=now)
        if not (seat.needs_passphrase or participant.used_mailed_link):
            participant.used_mailed_link = True
            revocations.record_revocations(db, [own_merge_mark(participant)], now=now)


def round_under_way(db: Session, study_id: int) -> Round | None:
    """Find the mailed round that is open or held."""
    mailed = (round for round in rounds_of(db, study_id) if not round.meeting_id)
    return next((round for round in mailed if round.state in (RoundState.OPEN, RoundState.HELD)), None)
