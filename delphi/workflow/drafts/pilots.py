"""Trying a draft out: a preview, a pilot, a test mail. None of them touches the real study."""

from collections.abc import Sequence
from datetime import datetime
from secrets import token_hex

from sqlmodel import Session, col, select

from delphi.errors import Refused
from delphi.protocol.editing import edits
from delphi.protocol.mails import MailName
from delphi.protocol.panel import Invitee
from delphi.protocol.rounds.schedule import DAY
from delphi.protocol.rules.rule import FEWEST_ANSWERS
from delphi.protocol.study import Protocol
from delphi.store.models.drafts import Draft, Trial
from delphi.store.models.studies import Contact, Participant, Study
from delphi.workflow.core import outbox
from delphi.workflow.core.mail_problems import mail_problem
from delphi.workflow.core.site import Site
from delphi.workflow.drafts.editing import (
    end_pilots,
    locked_draft,
    open_if_due,
    protocol_in_draft,
    store_study_from_draft,
)
from delphi.workflow.studies.seats import expert_link
from delphi.workflow.studies.studies import late_start_problem

LARGEST_PILOT = 30


def on_trial(protocol: Protocol, label: str, now: datetime) -> Protocol:
    """Adapt a protocol for a pilot or preview: it opens at once, and keeps any real deadlines still ahead."""
    today = edits.today_in(protocol, now)
    if late_start_problem(protocol, now):
        protocol = edits.starting_on(protocol, today + DAY)
    first, *later = protocol.rounds
    opens = today if protocol.windows[0].opens > now else first.opens
    languages = {
        code: texts.model_dump() | {"title": texts.title and f"{label}: {texts.title}"[:200]}
        for code, texts in protocol.translations.items()
    }
    return edits.edited(
        protocol,
        pilot=True,
        slug=f"{label.lower()}-{protocol.slug[:40]}-{token_hex(2)}",
        title=f"{label}: {protocol.title}"[:200],
        rounds=[first.model_dump() | {"opens": opens}, *later],
        translations=languages,
    )


def _start(site: Site, draft: Draft, panel: Sequence[Invitee], *, is_preview: bool, now: datetime) -> Trial:
    with locked_draft(site, draft) as (db, draft):
        if is_preview:
            end_pilots(db, draft, reason="A newer one took its place.", now=now, only_previews=True)
        protocol = on_trial(protocol_in_draft(site, draft), "Preview" if is_preview else "Pilot", now)
        # A preview has no team, so it is on no one's pages and alerts no one.
        study = store_study_from_draft(db, draft, protocol, panel, owned=not is_preview, now=now)
        spare = select(Participant.id).join(Contact).where(Participant.study_id == study.id)
        seats = list(db.exec(spare.where(col(Contact.email).is_(None))))
        trial = Trial(
            study_id=study.id, draft_id=draft.id, revision=draft.revision, is_preview=is_preview, seats=seats
        )
        db.add(trial)
    open_if_due(site, study, now=now)
    return trial


def pilots_of(db: Session, draft: Draft, *, previews: bool = False) -> Sequence[tuple[Trial, Study]]:
    """List a draft's pilots, or its previews, the latest first."""
    theirs = select(Trial, Study).join(Study).where(Trial.draft_id == draft.id, Trial.is_preview == previews)
    return db.exec(theirs.order_by(col(Study.id).desc())).all()


def seat_links(site: Site, db: Session, trial: Trial) -> list[str]:
    seats = select(Participant).where(col(Participant.id).in_(trial.seats)).order_by(col(Participant.id))
    return [expert_link(site, seat.id, seat.link_salt) for seat in db.exec(seats)]


def preview_link(site: Site, draft: Draft, *, now: datetime) -> str:
    """Return an expert's link to a preview of the draft. An unchanged draft keeps its preview for the day."""
    with site.db.read() as db:
        for trial, study in pilots_of(db, draft, previews=True)[:1]:
            if trial.revision == draft.revision and study.created.date() == now.date():
                for link in seat_links(site, db, trial):
                    return link
    trial = _start(site, draft, [Invitee("")], is_preview=True, now=now)
    with site.db.read() as db:
        return seat_links(site, db, trial)[0]


def start_pilot(site: Site, draft: Draft, colleagues: Sequence[Invitee], *, now: datetime) -> Trial:
    """Start a pilot, with enough spare seats for the coordinator to reach a summary and round 2 alone."""
    if len(colleagues) > LARGEST_PILOT:
        raise Refused(f"A pilot is for up to {LARGEST_PILOT} colleagues. The real panel goes under Panel.")
    spare = [Invitee("", f"Test seat {number}") for number in range(1, FEWEST_ANSWERS + 1)]
    return _start(site, draft, [*colleagues, *spare], is_preview=False, now=now)


def send_test_mail(site: Site, draft: Draft, name: MailName, *, language: str, now: datetime) -> str | None:
    """Queue a sample mail to the draft's author, or return the reason why no mail can be sent."""
    details = {"draft": draft.id, "name": name, "language": language}
    with site.db.write() as db:
        if cause := mail_problem(site, db):
            return cause
        outbox.queue_mail(
            db, "drafts.sample", token_hex(8), now=now, details=details, coordinator_id=draft.coordinator_id
        )
    return None
