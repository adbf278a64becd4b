"""Drafts: one account's protocol and panel, until they are launched as a study."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from datetime import datetime

from sqlalchemy.orm import defer
from sqlalchemy.orm.attributes import set_committed_value
from sqlmodel import Session, col, delete, select

from delphi.errors import Refused
from delphi.protocol.editing import edits
from delphi.protocol.editing.study_templates import templates
from delphi.protocol.panel import LARGEST_PANEL, Invitee
from delphi.protocol.study import Protocol
from delphi.protocol.validation import checked
from delphi.store.models.drafts import Draft, DraftFile, Trial
from delphi.store.models.studies import Coordinator, Study
from delphi.workflow.accounts.coordinators import actor
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.lifecycle import end_study, open_when_ready
from delphi.workflow.studies.studies import files_of, protocol_of, rounds_of, store_study, with_free_slug


def drafts_of(db: Session, coordinator: Coordinator) -> Sequence[tuple[int, str, datetime]]:
    """List the id, title and last change of a coordinator's drafts, the latest first."""
    theirs = select(Draft.id, col(Draft.protocol)["title"].as_string(), Draft.changed).where(
        Draft.coordinator_id == coordinator.id, col(Draft.launched).is_(None)
    )
    return db.exec(theirs.order_by(col(Draft.changed).desc())).all()


def find_draft(site: Site, db: Session, coordinator_id: int | None, id: int) -> Draft | None:
    """Load a draft for reading. Its protocol can take megabytes, so it is parsed once for each revision."""
    theirs = select(Draft).where(Draft.id == id, Draft.coordinator_id == coordinator_id)
    draft = db.exec(theirs.options(defer(Draft.protocol))).first()  # type: ignore[arg-type]
    if draft and not draft.launched:
        stored = site.drafts.get((draft.id, draft.revision, "stored"), lambda: draft.protocol)
        set_committed_value(draft, "protocol", stored)
    return draft


def protocol_in_draft(site: Site, draft: Draft) -> Protocol:
    return site.drafts.get((draft.id, draft.revision), lambda: Protocol.model_validate(draft.protocol))


def _remember(site: Site, draft: Draft, protocol: Protocol) -> None:
    """Cache the protocol of a committed revision, so that the next page need not validate it again."""
    site.drafts.get((draft.id, draft.revision), lambda: protocol)
    site.drafts.get((draft.id, draft.revision, "stored"), lambda: draft.protocol)


def has_privacy(draft: Draft) -> bool:
    """Tell whether privacy has been chosen. A draft from a template starts without that setting."""
    return "privacy" in draft.protocol


def panel_in_draft(draft: Draft) -> list[Invitee]:
    return [Invitee(*person) for person in draft.panel]


def files_in_draft(db: Session, draft: Draft) -> dict[str, bytes]:
    return dict(
        db.exec(select(DraftFile.digest, DraftFile.content).where(DraftFile.draft_id == draft.id)).all()
    )


def file_in_draft(db: Session, draft: Draft, digest: str) -> bytes:
    return db.get_one(DraftFile, (draft.id, digest)).content


def _keep(
    db: Session, draft: Draft, protocol: Protocol, files: Mapping[str, bytes] = {}, *, with_privacy: bool
) -> None:
    draft.protocol = protocol.model_dump(mode="json", exclude=None if with_privacy else {"privacy"})
    its_own = col(DraftFile.draft_id) == draft.id
    db.exec(delete(DraftFile).where(its_own, col(DraftFile.digest).not_in(protocol.attachments)))
    contents = {**files, **{each.digest: each.content for each in protocol.files if each.content is not None}}
    for digest in contents.keys() & protocol.attachments.keys():
        db.merge(DraftFile(draft_id=draft.id, digest=digest, content=contents[digest]))


def start_draft(
    site: Site,
    coordinator: Coordinator,
    protocol: Protocol,
    *,
    now: datetime,
    files: Mapping[str, bytes] = {},
    examples: Sequence[str] = (),
    with_privacy: bool = True,
) -> Draft:
    with site.db.write() as db:
        db.add(
            draft := Draft(coordinator_id=coordinator.id, protocol={}, examples=list(examples), changed=now)
        )
        db.flush()
        _keep(db, draft, protocol, files, with_privacy=with_privacy)
    _remember(site, draft, protocol)
    return draft


def start_from_template(
    site: Site, coordinator: Coordinator, name: str, *, title: str, timezone: str, now: datetime
) -> Draft:
    if name not in templates():
        raise Refused("Choose the kind of study to start from.")
    given = templates()[name].starting(now.date())
    title = title or given["title"]
    named = {"title": title, "slug": edits.short_name(title, otherwise="study"), "timezone": timezone}
    protocol = checked(Protocol, given | named)
    protocol = edits.starting_on(protocol, edits.today_in(protocol, now))
    examples = [item.text for item in protocol.items]
    return start_draft(site, coordinator, protocol, now=now, examples=examples, with_privacy=False)


def copy_study(site: Site, coordinator: Coordinator, study: Study, *, now: datetime) -> Draft:
    """Start a draft from a study's protocol, dated from today. The panel is not copied."""
    with site.db.read() as db:
        protocol, files = protocol_of(site, db, study), files_of(db, study.id)
    protocol = edits.as_new(edits.without_imported_rounds(protocol, now))
    protocol = edits.starting_on(protocol, edits.today_in(protocol, now))
    protocol = edits.edited(protocol, title=f"Copy of {protocol.title}"[:200])
    return start_draft(site, coordinator, protocol, now=now, files=files)


@contextmanager
def locked_draft(site: Site, draft: Draft) -> Iterator[tuple[Session, Draft]]:
    """Lock a draft for one transaction, and yield it as it is now."""
    with site.db.write() as db:
        current = db.get(Draft, draft.id, with_for_update=True)
        if current is None or current.launched:
            raise Refused("This draft has been launched or deleted.")
        yield db, current


def change_protocol(
    site: Site,
    draft: Draft,
    change: Callable[[Protocol], Protocol],
    *,
    now: datetime,
    chooses_privacy: bool = False,
) -> Protocol:
    with locked_draft(site, draft) as (db, draft):
        before = protocol_in_draft(site, draft)
        protocol = change(before)
        _keep(db, draft, protocol, with_privacy=chooses_privacy or has_privacy(draft))
        draft.revision, draft.changed = draft.revision + 1, now
    _remember(site, draft, protocol)
    return protocol


def change_panel(
    site: Site, draft: Draft, change: Callable[[list[Invitee]], list[Invitee]], *, now: datetime
) -> None:
    with locked_draft(site, draft) as (_, draft):
        panel = {person.email.lower(): person for person in change(panel_in_draft(draft))}
        if len(panel) > LARGEST_PANEL:
            raise Refused(f"A panel is limited to {LARGEST_PANEL:,} people.")
        protocol = protocol_in_draft(site, draft)
        draft.panel = [list(astuple(person)) for person in panel.values()]
        draft.revision, draft.changed = draft.revision + 1, now
    _remember(site, draft, protocol)


def end_pilots(db: Session, draft: Draft, *, reason: str, now: datetime, only_previews: bool = False) -> None:
    """End a draft's pilots and previews, so that they send no more mail. Their results stay readable."""
    running = select(Study).join(Trial).where(Trial.draft_id == draft.id, col(Study.ended).is_(None))
    running = running.order_by(col(Study.id).desc())
    for study in db.exec(running.where(col(Trial.is_preview)) if only_previews else running).all():
        end_study(db, audit.lock_trail(db, study.id), study, reason=reason, by=audit.ENGINE, now=now)


def delete_draft(site: Site, draft: Draft, *, now: datetime) -> None:
    with locked_draft(site, draft) as (db, draft):
        end_pilots(db, draft, reason="Its draft was deleted.", now=now)
        db.exec(delete(DraftFile).where(col(DraftFile.draft_id) == draft.id))
        db.delete(draft)


def store_study_from_draft(
    db: Session,
    draft: Draft,
    protocol: Protocol,
    panel: Sequence[Invitee],
    *,
    owned: bool = True,
    now: datetime,
) -> Study:
    coordinator, protocol = db.get_one(Coordinator, draft.coordinator_id), with_free_slug(db, protocol)
    owner, files = coordinator if owned else None, files_in_draft(db, draft)
    return store_study(db, protocol, panel, owner=owner, by=actor(coordinator), now=now, files=files)


def open_if_due(site: Site, study: Study, *, now: datetime) -> None:
    """Open the first round now if it is due, so that the next page need not wait for the engine."""
    with site.db.read() as db:
        first = rounds_of(db, study.id)[0]
    open_when_ready(site, first, now=now)


def launch(site: Site, draft: Draft, *, revision: int, now: datetime, privacy: str = "") -> Study:
    """Turn a draft into a study.

    `revision` is the one that the coordinator was shown. `privacy` is for a draft that has none yet.
    """
    with locked_draft(site, draft) as (db, draft):
        if draft.revision != revision:
            raise Refused("The draft has changed since this page was shown. Check it again, and then launch.")
        protocol = protocol_in_draft(site, draft)
        if not has_privacy(draft):
            if not privacy:
                raise Refused("Choose whether the study is anonymous or confidential.")
            protocol = edits.edited(protocol, privacy=privacy)
        # This comes first, because the installation's trail must always be locked last.
        end_pilots(db, draft, reason="The real study was launched.", now=now)
        study = store_study_from_draft(db, draft, protocol, panel_in_draft(draft), now=now)
        db.exec(delete(DraftFile).where(col(DraftFile.draft_id) == draft.id))
        draft.protocol, draft.panel, draft.launched = {}, [], study.slug
    open_if_due(site, study, now=now)
    return study
