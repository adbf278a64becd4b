"""Recording consent, and reading back who agreed to what, as far as the study's privacy allows."""

import secrets
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session, col, select

from delphi.protocol.actions import Action
from delphi.protocol.welcome.consent import Consent
from delphi.store.models.consent import ConsentRecord
from delphi.store.models.studies import Contact, Participant, Study
from delphi.workflow.core import audit
from delphi.workflow.studies.privacy import is_anonymous


@dataclass(frozen=True)
class SignedForm:
    """The consent form that someone was shown, with the statements that they ticked."""

    consent: Consent
    language: str
    ticked: Collection[str] = ()


def consent_digest(record: ConsentRecord) -> str:
    facts = record.participant_id, record.entry, record.version, record.agreed, record.language
    return audit.digest(*facts, int(record.at.timestamp()), record.salt)


def latest_consent(db: Session, participant_id: int) -> ConsentRecord | None:
    """Find a seat's latest consent. One from release 0.1 has no record, and was to version 1."""
    own = select(ConsentRecord).where(ConsentRecord.participant_id == participant_id)
    return db.exec(own.order_by(col(ConsentRecord.entry).desc())).first()


def is_outdated(db: Session, consent: Consent, participant_id: int) -> bool:
    """Say whether someone who has consented must be asked again, after an amendment."""
    if consent.valid_from == 1:
        return False
    latest = latest_consent(db, participant_id)
    return latest is None or latest.version < consent.valid_from


def record_consent(
    trail: audit.TrailWriter, participant: Participant, form: SignedForm, *, now: datetime
) -> None:
    """Record consent, unless it repeats the last. The entry names the seat, so it is never shown."""
    version, agreed = form.consent.version, form.consent.agreed(form.ticked)
    last = latest_consent(trail.db, participant.id) if participant.consented else None
    if last and (last.version, last.agreed) == (version, agreed):
        return
    record = ConsentRecord(
        participant_id=participant.id,
        entry=trail.length + 1,
        version=version,
        agreed=agreed,
        language=form.language,
        at=now,
        salt=secrets.token_hex(8),
    )
    trail.db.add(record)
    participant.consented = True
    digest = consent_digest(record)
    trail.record(Action.CONSENT_GIVEN, now=now, by=audit.EXPERT, seat=participant.id, digest=digest)


def lapse_consent(trail: audit.TrailWriter, participant: Participant, *, now: datetime) -> None:
    """End a seat's consent, because its link has passed to someone else or been replaced."""
    if participant.consented:
        participant.consented = False
        trail.record(Action.CONSENT_LAPSED, now=now, by=audit.EXPERT, seat=participant.id)


def consent_records(db: Session, study_id: int) -> Sequence[ConsentRecord]:
    records = select(ConsentRecord).join(Participant).where(Participant.study_id == study_id)
    return db.exec(records.order_by(col(ConsentRecord.entry))).all()


@dataclass(frozen=True)
class ConsentVersion:
    """One version of the consent form, and how many agreed to it."""

    consent: Consent
    people: int
    agreed: Counter[str]
    """How many agreed to each statement, by its id."""


def consent_versions(db: Session, study: Study) -> list[ConsentVersion]:
    """List every version of the form, oldest first.

    People who were later erased or replaced still count, or that step would show whether they had consented.
    """
    forms = [*_earlier_forms(db, study.id), Consent.model_validate(study.protocol.get("consent", {}))]
    last = {(each.version, each.participant_id): each.agreed for each in consent_records(db, study.id)}
    entries = audit.details_of(db, study.id, Action.CONSENT_GIVEN).values()
    last = {(1, entry["seat"]): list[str]() for entry in entries if "digest" not in entry} | last
    found = []
    for version, form in {each.version: each for each in forms}.items():
        given = [agreed for (number, _), agreed in last.items() if number == version]
        found.append(ConsentVersion(form, len(given), Counter(id for agreed in given for id in agreed)))
    return found


def _earlier_forms(db: Session, study_id: int) -> list[Consent]:
    return [
        Consent.model_validate(entry["before"].get("consent", {}))
        for entry in audit.details_of(db, study_id, Action.PROTOCOL_AMENDED).values()
        if "consent" in entry["before"] or "consent" in entry["added"]
    ]


def standing_ticks(db: Session, study_id: int, record: ConsentRecord) -> set[str]:
    """Return the ticked statements that every later version kept, since a removed one's id may recur."""
    since = (form for form in _earlier_forms(db, study_id) if form.version > record.version)
    return set(record.agreed).intersection(*({each.id for each in form.statements} for form in since))


@dataclass(frozen=True)
class NamedConsent:
    name: str
    email: str
    has_consented: bool
    records: list[ConsentRecord]
    """Their acts of consent, oldest first."""


def named_consents(db: Session, study: Study) -> list[NamedConsent]:
    """List the members by name with their consent. An anonymous study lists no one."""
    if is_anonymous(study):
        return []
    lapses = {entry["seat"]: n for n, entry in audit.details_of(db, study.id, Action.CONSENT_LAPSED).items()}
    own: dict[int, list[ConsentRecord]] = {}
    for record in consent_records(db, study.id):
        if record.entry > lapses.get(record.participant_id, 0):  # an earlier one may be a stranger's
            own.setdefault(record.participant_id, []).append(record)
    people = select(Participant.id, Participant.consented, Contact.name, Contact.email).join(Contact)
    found = [
        NamedConsent(name, email or "", consented, own.get(id, []))
        for id, consented, name, email in db.exec(people.where(Participant.study_id == study.id))
        if name or email
    ]
    return sorted(found, key=lambda person: (person.name.casefold(), person.email))
