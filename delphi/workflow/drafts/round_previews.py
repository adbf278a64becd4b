"""Previewing a launched study's next round. The preview is a study of its own, with one seat."""

from datetime import datetime

from sqlmodel import Session, col, select

from delphi.errors import Refused
from delphi.protocol.answer_orders import surviving
from delphi.protocol.editing import edits
from delphi.protocol.editing.kept_translations import as_translation, kept_through
from delphi.protocol.panel import Invitee
from delphi.protocol.rounds.schedule import DAY
from delphi.protocol.study import Protocol
from delphi.protocol.validation import checked
from delphi.store.models.drafts import Trial
from delphi.store.models.studies import Participant, Round, Study
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.drafts.editing import open_if_due
from delphi.workflow.drafts.pilots import on_trial, seat_links
from delphi.workflow.rounds.drafting.building import round_protocol
from delphi.workflow.rounds.drafting.composing import compose
from delphi.workflow.rounds.drafting.draft import NextRound
from delphi.workflow.rounds.drafting.edits import require_draft
from delphi.workflow.rounds.lifecycle import end_study
from delphi.workflow.studies.studies import files_of, store_study, with_free_slug


def _as_first_round(draft: NextRound, now: datetime) -> Protocol:
    """Make a study of the round. Its items have their coming ids and versions, which feedback goes by."""
    own, coming = round_protocol(draft), compose(draft).items
    if not (items := [coming.get(item.id, item) for item in own.items]):
        raise Refused(f"Round {draft.round.number} has no item to preview yet.")
    plan = own.rounds[0].model_dump(include={"criteria", "introduction"})
    plan |= {"opens": now, "closes": max(draft.round.closes, now + DAY), "reminders": ()}
    orders = surviving(own.orders, items, own.criteria_by_id)
    settings = edits.settings_of(own) | {"imported": 0, "rounds": [plan], "items": items, "orders": orders}
    protocol = checked(Protocol, settings)
    languages = {
        code: as_translation(protocol, kept_through(own, protocol, code)) for code in own.translations
    }
    return on_trial(edits.edited(protocol, translations=languages), "Preview", now)


def preview_link(site: Site, study: Study, *, revision: int | None = None, by: str, now: datetime) -> str:
    """Return an expert's link to a new preview of the next round. It ends the preview before it."""
    with site.db.read() as db:
        (draft := require_draft(site, db, study)).require_revision(revision)
        protocol = _as_first_round(draft, now)
        files, round_id, shown = files_of(db, study.id), draft.round.id, draft.revision
    with site.db.write() as db:
        own = select(Round.id).where(Round.study_id == study.id)
        running = select(Study).join(Trial).where(col(Trial.round_id).in_(own), col(Study.ended).is_(None))
        for old in db.exec(running.order_by(col(Study.id).desc())).all():
            trail = audit.lock_trail(db, old.id)
            end_study(db, trail, old, reason="A newer one took its place.", by=audit.ENGINE, now=now)
        protocol = with_free_slug(db, protocol)
        preview = store_study(db, protocol, [Invitee("")], owner=None, by=by, now=now, files=files)
        seats = list(db.exec(select(Participant.id).where(Participant.study_id == preview.id)))
        trial = Trial(
            study_id=preview.id, draft_id=0, round_id=round_id, revision=shown, is_preview=True, seats=seats
        )
        db.add(trial)
        link = seat_links(site, db, trial)[0]
    open_if_due(site, preview, now=now)
    return link


def previewed_round(db: Session, study_id: int) -> Round | None:
    """Find the round of another study that this one is a preview of."""
    trial = db.get(Trial, study_id)
    return db.get(Round, trial.round_id) if trial and trial.round_id else None
