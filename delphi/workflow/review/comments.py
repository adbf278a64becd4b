"""The team's comments on items, which the panel never sees."""

import secrets
from collections.abc import Callable, Collection, Sequence
from datetime import datetime

from sqlmodel import Session, col, func, select

from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.questions.base import LONGEST_TEXT
from delphi.store.models.team_texts import ItemComment
from delphi.workflow.core import audit
from delphi.workflow.studies.team_texts import team_text_digest


def comments_on(db: Session, study_id: int, items: Collection[str]) -> Sequence[ItemComment]:
    rows = select(ItemComment).where(ItemComment.study_id == study_id, col(ItemComment.item).in_(items))
    return db.exec(rows.order_by(col(ItemComment.id))).all()


def masked_comments(
    db: Session, study_id: int, items: Collection[str], mask: Callable[[str], str]
) -> list[ItemComment]:
    """Return copies without members' names, since observers read them and they outlast a purge."""
    comments = comments_on(db, study_id, items)
    return [ItemComment.model_validate(each, update={"text": mask(each.text)}) for each in comments]


def count_comments(db: Session, study_id: int) -> dict[str, int]:
    counts = select(ItemComment.item, func.count()).where(ItemComment.study_id == study_id)
    return dict(db.exec(counts.group_by(ItemComment.item)).all())


def add_comment(
    trail: audit.TrailWriter, item: str, text: str, *, round: int, by: str, now: datetime
) -> None:
    """Add a comment after this round, unless it repeats the item's last one."""
    if len(text) > LONGEST_TEXT:
        raise Refused(f"Shorten your comment to {LONGEST_TEXT:,} characters.")
    if any(
        (last.author, last.text) == (by, text) for last in comments_on(trail.db, trail.trail, [item])[-1:]
    ):
        return
    comment = ItemComment(
        study_id=trail.trail, item=item, round=round, text=text, author=by, at=now, salt=secrets.token_hex(8)
    )
    trail.db.add(comment)
    trail.record(Action.ITEM_COMMENTED, now=now, by=by, item=item, digest=team_text_digest(comment))
