"""Taking an erased person's words out of the next round's draft and its previews."""

from collections.abc import Collection, Sequence
from datetime import datetime

from sqlmodel import Session, col, select

from delphi.analysis.audience.reasons import ERASED_WORDS
from delphi.analysis.themes.points import quoting_only
from delphi.markdown import plain_text
from delphi.store.models.drafts import Trial
from delphi.store.models.messages import Kind, Message
from delphi.store.models.studies import Participant, Round, Study
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.drafting.changes import Changes, draft_row, store_changes
from delphi.workflow.studies.discarding import delete_study, discard_contents
from delphi.workflow.themes.reading import coded_workspace


def lock_previews(db: Session, study_id: int) -> Sequence[int]:
    """Lock the previews of a study's later rounds, which must come before its own lock. Return their ids."""
    rounds = select(Round.id).where(Round.study_id == study_id)
    previews = select(Trial.study_id).where(col(Trial.round_id).in_(rounds))
    return [
        audit.lock_trail(db, id).trail for id in db.exec(previews.order_by(col(Trial.study_id).desc())).all()
    ]


def discard_previews(db: Session, previews: Sequence[int], *, now: datetime) -> None:
    """Delete previews, since each has a copy of a draft's words."""
    for id in previews:
        discard_contents(db, id, by=audit.ENGINE, now=now)
        delete_study(db, id)


def erase_from_draft(site: Site, db: Session, study: Study, seats: Collection[int]) -> None:
    """Blank each item from a theme or a suggestion that only these seats have worded.

    This reads their texts, so it must run before they change.
    """
    row = draft_row(db, study.id)
    changes = Changes.model_validate_json(row.changes)
    edits = (edit for edit in changes.items.values() if edit.refs and edit.settings)
    if not (made := [(edit, plain_text(edit.settings["text"], inline=True)) for edit in edits]):
        return
    suggested = select(Participant.pseudonym, Message.text).join(Message)
    texts = list(db.exec(suggested.where(Message.study_id == study.id, Message.kind == Kind.SUGGESTION)))
    if space := coded_workspace(site, db, study):
        texts += [(text.expert, text.text) for text in space.material.texts]
    authors = set(db.exec(select(Participant.pseudonym).where(col(Participant.id).in_(seats))))
    theirs = quoting_only(
        (wording for _, wording in made),
        (text for author, text in texts if author in authors),
        (text for author, text in texts if author not in authors),
    )
    originals = {edit.settings["text"] for edit, wording in made if wording in theirs}
    for edit, wording in made:
        if wording in theirs:
            edit.settings["text"] = ERASED_WORDS
    for typed in changes.translations.values():
        typed[:] = [each for each in typed if each[1] not in originals]
    if theirs:
        store_changes(db, row, changes)
