"""Creating and finding studies, and loading their protocols and item versions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from hashlib import sha256
from itertools import dropwhile
from typing import Any, NamedTuple

from pydantic_core import to_json
from sqlalchemy import event, insert
from sqlalchemy.orm import object_session
from sqlmodel import Session, col, select

from delphi.errors import Refused
from delphi.formatting import format_time, listed
from delphi.protocol.actions import Action
from delphi.protocol.editing import edits
from delphi.protocol.panel import Invitee
from delphi.protocol.rounds.audience import launch_problem
from delphi.protocol.rules.rulebook import Rulebook
from delphi.protocol.study import OWN_FILES, Protocol
from delphi.protocol.translation import require_checked_translations, require_pictures, translated
from delphi.questions.base import BaseItem
from delphi.store.connections.database import table
from delphi.store.models.studies import Coordinator, ItemVersion, Membership, Round, Study
from delphi.store.models.training import AttachedFile
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.studies.roster import roster_digest, seat_panel

AMENDMENTS = (
    Action.STUDY_CONTINUED,
    Action.ROUND_ADDED,
    Action.ROUND_REMOVED,
    Action.ROUND_AMENDED,
    Action.PROTOCOL_AMENDED,
)
"""The actions that change a study's settings."""


@dataclass(frozen=True)
class StudyKey:
    """Names one edition of a study, for caches."""

    id: int
    edition: int


def create_study(
    site: Site,
    protocol: Protocol,
    panel: Sequence[Invitee],
    *,
    now: datetime,
    owner: str | None = None,
    by: str = "command",
) -> Study:
    """Create a study. Without an owner it goes to the installation's first coordinator, now or later."""
    with site.db.write() as db:
        audit.lock_trail(db, audit.INSTALLATION)
        return store_study(db, protocol, panel, owner=find_owner(db, owner), by=by, now=now)


def find_owner(db: Session, email: str | None) -> Coordinator | None:
    """Find the coordinator with this address or, without one, the installation's first."""
    accounts = select(Coordinator).order_by(col(Coordinator.id))
    coordinator = db.exec(accounts.where(Coordinator.email == email.lower()) if email else accounts).first()
    if email and not coordinator:
        raise Refused(f"no coordinator has the address {email}.")
    return coordinator


def with_free_slug(db: Session, protocol: Protocol) -> Protocol:
    """Return the protocol with a number added to its slug if that is taken."""
    audit.lock_trail(db, audit.INSTALLATION)  # without the lock, two creations could both find one slug free
    alike = select(Study.slug).where(col(Study.slug).startswith(protocol.slug[:56]))
    slug = edits.unused_name(protocol.slug, set(db.exec(alike)))
    return protocol if slug == protocol.slug else edits.edited(protocol, slug=slug)


def late_start_problem(protocol: Protocol, now: datetime) -> str | None:
    """Say why it is too late to start this study, if it is."""
    if (closes := protocol.windows[0].closes) <= now:
        return f"round 1 closes on {format_time(closes, protocol.timezone)}, which has passed."
    return None


def store_study(
    db: Session,
    protocol: Protocol,
    panel: Sequence[Invitee],
    *,
    owner: Coordinator | None,
    by: str,
    now: datetime,
    files: Mapping[str, bytes] = {},
    imported: bool = False,
) -> Study:
    """Store a study with its items, rounds and panel.

    With `imported`, the caller goes on to store the rounds that were run elsewhere.
    """
    if protocol.imported and not imported:
        raise Refused("“imported” is set by importing a study’s rounds. Remove it.")
    if protocol.is_amended:  # It was read from another study, whose history is not this one's.
        protocol = edits.as_new(protocol)
    if protocol.rounds and (cause := late_start_problem(protocol, now)):
        raise Refused(cause)
    if cause := launch_problem(protocol, panel):
        raise Refused(cause)
    if not protocol.pilot:
        require_checked_translations(protocol)
        require_pictures(protocol)
    audit.lock_trail(db, audit.INSTALLATION)
    if db.exec(select(Study.id).where(Study.slug == protocol.slug)).first():
        raise Refused(f"there is already a study “{protocol.slug}”. Choose another slug.")
    stored = protocol.model_dump(mode="json")
    items = stored.pop("items")
    study = Study(slug=protocol.slug, protocol=stored, created=now)
    db.add(study)
    db.flush()
    if owner:
        db.add(Membership(study_id=study.id, coordinator_id=owner.id))
    rows = [
        {"study_id": study.id, "item": spec["id"], "version": spec["version"], "position": k, "spec": spec}
        for k, spec in enumerate(items)
    ]
    db.connection().execute(insert(table(ItemVersion)), rows)
    for number, window in enumerate(protocol.windows, 1):
        db.add(
            Round(
                study_id=study.id,
                number=number,
                opens=max(window.opens, now),
                closes=window.closes,
                items=protocol.asked(number),
            )
        )
    if panel:
        seat_panel(db, study, panel)
    store_attachments(db, study.id, protocol, files)

    trail = audit.lock_trail(db, study.id)
    versions = [[*key, digest] for key, digest in version_digests(db, study.id).items()]
    trail.record(Action.STUDY_CREATED, now=now, by=by, protocol=protocol_digest(db, study), versions=versions)
    trail.record(Action.PANEL_SEATED, now=now, by=by, people=len(panel), roster=roster_digest(db, study))
    audit.record(db, audit.INSTALLATION, Action.STUDY_REGISTERED, now=now, by=by, study=study.id)
    return study


def store_attachments(
    db: Session, study_id: int, protocol: Protocol, files: Mapping[str, bytes] = {}
) -> None:
    """Store the new attachments. `files` has, by digest, the contents that the protocol does not carry."""
    held = set(db.exec(select(AttachedFile.digest).where(AttachedFile.study_id == study_id)))
    for digest, attachment in protocol.attachments.items():
        if digest not in held:
            if (content := files.get(digest, attachment.content)) is None:
                raise Refused(f"the attachment “{attachment.file}” came without its content.")
            db.add(AttachedFile(study_id=study_id, digest=digest, content=content))


def files_of(db: Session, study_id: int) -> dict[str, bytes]:
    files = select(AttachedFile.digest, AttachedFile.content).where(AttachedFile.study_id == study_id)
    return dict(db.exec(files).all())


class StoredVersion(NamedTuple):
    """A row of `ItemVersion`. Thousands of these load in a third of the time of the model's."""

    item: str
    version: int
    position: int
    spec: dict[str, Any]


def item_versions(db: Session, study_id: int) -> list[StoredVersion]:
    rows = select(ItemVersion.item, ItemVersion.version, ItemVersion.position, ItemVersion.spec)
    rows = rows.where(ItemVersion.study_id == study_id)
    return [
        StoredVersion._make(row)
        for row in db.exec(rows.order_by(col(ItemVersion.position), col(ItemVersion.version)))
    ]


def later_item_versions(db: Session, study_id: int) -> list[dict[str, Any]]:
    """Return the audit details of each item version that was added after the study's creation."""
    return list(
        audit.details_of(db, study_id, Action.DOSSIER_ISSUED, Action.ITEM_REVISED, Action.ITEM_ADDED).values()
    )


def worded_in_round(
    number: int, specs: Iterable[dict[str, Any]], reissued: Iterable[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """Choose each item's version that stood when that round closed. `specs` are oldest first."""
    later = {(entry["item"], entry["version"]): entry for entry in reissued if entry["round"] > number}
    # An item from a later round's draft may need that round's settings. Any other was always listed.
    unknown = {item for (item, _), entry in later.items() if "origin" in entry}
    standing: dict[str, dict[str, Any]] = {}
    for spec in (each for each in specs if each["id"] not in unknown):
        if (spec["id"], spec["version"]) not in later or spec["id"] not in standing:
            standing[spec["id"]] = spec
    return list(standing.values())


def attached_to(spec: Mapping[str, Any]) -> list[dict[str, Any]]:
    return list((spec.get("dossier") or {}).get("attachments", ()))


def own_files_in(
    settings: Mapping[str, Any], amendments: Iterable[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """List the stored settings' logo, pictures and information sheets, and those that were replaced."""
    found = []
    for each in (settings, *(entry["before"] for entry in amendments)):
        for section, key in OWN_FILES:
            given = each.get(section, {}).get(key) or []
            found += given if isinstance(given, list) else [given]
    return found


def version_digest(
    item: str, version: int, position: int, spec: Mapping[str, Any], files: Mapping[str, str]
) -> str:
    """Return the digest of an item version and its attachments.

    `files` has the digest of each attachment's actual content, by the digest that the item names.
    """
    attached = [files.get(each["digest"]) for each in attached_to(spec)]
    return audit.digest(item, version, position, spec, attached)


def version_digests(db: Session, study_id: int) -> dict[tuple[str, int], str]:
    """Return the digest of each item version, with its attachments as they are stored now."""
    stored = {name: sha256(content).hexdigest() for name, content in files_of(db, study_id).items()}
    return {
        (row.item, row.version): version_digest(row.item, row.version, row.position, row.spec, stored)
        for row in item_versions(db, study_id)
    }


def store_versions(db: Session, study: Study, items: Sequence[BaseItem]) -> list[dict[str, Any]]:
    """Store item versions, and return the audit details that vouch for each."""
    if not items:
        return []
    positions = {row.item: row.position for row in item_versions(db, study.id)}
    for item in items:
        position, spec = positions.setdefault(item.id, len(positions)), item.model_dump(mode="json")
        db.add(
            ItemVersion(study_id=study.id, item=item.id, version=item.version, position=position, spec=spec)
        )
    study.edition += 1
    digests = version_digests(db, study.id)
    return [{"item": e.id, "version": e.version, "digest": digests[e.id, e.version]} for e in items]


def amend_settings(study: Study, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Change a study's settings, and return the audit details that vouch for the change."""
    before = {key: study.protocol[key] for key in settings if key in study.protocol}
    added = sorted(settings.keys() - before.keys())  # settings that are newer than the stored protocol
    study.protocol, study.edition = {**study.protocol, **settings}, study.edition + 1
    return {"before": before, "added": added, "digest": audit.digest(study.protocol)}


def _undone(settings: dict[str, Any], entry: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: value for key, value in (settings | entry["before"]).items() if key not in entry.get("added", ())
    }


def amendments_of(db: Session, study_id: int) -> list[dict[str, Any]]:
    """Return the audit details of each change to the study's settings, oldest first."""
    return list(audit.details_of(db, study_id, *AMENDMENTS).values())


def settings_in_round(
    number: int, settings: dict[str, Any], amendments: Sequence[Mapping[str, Any]]
) -> dict[str, Any]:
    """Return the settings as they were before any round after this one opened with changes."""
    later = list(dropwhile(lambda entry: not ("topics" in entry and entry["round"] > number), amendments))
    return reduce(_undone, reversed(later), settings)


def plan_digest(settings: Mapping[str, Any], place: int) -> str:
    """Return the digest of a round's stored plan and of the study's rules. `place` counts from 0."""
    return audit.digest(settings["rounds"][place], settings.get("rule"), settings.get("item_rule"))


def digest_as_created(
    slug: str,
    settings: dict[str, Any],
    versions: Iterable[str],
    *,
    amendments: Sequence[Mapping[str, Any]],
    reissued: Iterable[Mapping[str, Any]],
) -> str:
    """Work back to the protocol's digest at creation.

    Amendments are undone, and each later version's digest cancels against its own audit entry.
    """
    for entry in reversed(amendments):
        settings = _undone(settings, entry) if audit.digest(settings) == entry["digest"] else {}
    return audit.digest(slug, settings, sorted({*versions} ^ {entry["digest"] for entry in reissued}))


def protocol_digest(db: Session, study: Study) -> str:
    """Return the protocol's digest as of its creation, which no recorded change alters."""
    amendments = amendments_of(db, study.id)
    versions, reissued = version_digests(db, study.id).values(), later_item_versions(db, study.id)
    return digest_as_created(study.slug, study.protocol, versions, amendments=amendments, reissued=reissued)


@event.listens_for(Study.edition, "set")
def _note_new_edition(study: Study, *_: Any) -> None:
    if db := object_session(study):
        db.info["new edition"] = True


def _stored(db: Session, study_id: int) -> dict[str, Any]:
    latest = {row.item: row.spec for row in item_versions(db, study_id)}
    return {**db.get_one(Study, study_id).protocol, "items": list(latest.values())}


def stored_protocol(db: Session, study_id: int) -> Protocol:
    """Read the protocol with each item's latest version. `protocol_of` caches this."""
    return Protocol.model_validate(_stored(db, study_id))


def protocol_of(site: Site, db: Session, study: Study | StudyKey) -> Protocol:
    """Return the study's protocol, with the latest version of each item."""

    def load() -> Protocol:
        stored = _stored(db, study.id)
        content = sha256(to_json(stored)).digest()
        # Most editions leave the protocol as it was. Each gets a copy, so that `site.rendered` starts anew.
        return site.protocols_by_content.get(content, lambda: Protocol.model_validate(stored)).model_copy()

    # An uncommitted edition is not cached: if this transaction fails, another edit will reuse its number.
    return load() if "new edition" in db.info else site.protocols.get((study.id, study.edition), load)


def translated_protocol(site: Site, db: Session, study: Study | StudyKey, language: str) -> Protocol:
    """Return the study's protocol with its texts in that language, for showing to an expert."""
    protocol = protocol_of(site, db, study)
    return (
        site.rendered(protocol, ("in", language), lambda: translated(protocol, language))
        if language in protocol.translations
        else protocol
    )


def find_study(db: Session, slug: str) -> Study:
    study = db.exec(select(Study).where(Study.slug == slug)).first()
    if study is None:
        known = db.exec(select(Study.slug).order_by(Study.slug)).all()
        hint = f"The studies here are {listed(known)}." if known else "Add one with “delphi create”."
        raise Refused(f"There is no study “{slug}”. {hint}")
    return study


def rulebooks_of(db: Session, protocol: Protocol, study_id: int) -> dict[int, Rulebook]:
    """Return each round's rules. A meeting's vote takes no place in the schedule.

    It has the study's rules, or those that took their place after the launch.
    """
    books, planned, for_votes = {}, 0, protocol.study_rulebook
    for round in rounds_of(db, study_id):
        planned += not round.meeting_id
        books[round.number] = for_votes if round.meeting_id else protocol.rulebook(planned)
        plans = protocol.rounds[: max(planned - protocol.imported, 0)]
        if plans and "rule" in plans[-1].amended:
            for_votes = protocol.rulebook(planned)
    return books


def rounds_of(db: Session, study_id: int) -> Sequence[Round]:
    return db.exec(select(Round).where(Round.study_id == study_id).order_by(col(Round.number))).all()
