"""Issuing a new version of an item's evidence, and finding every version and its files."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlmodel import Session

from delphi.errors import Refused
from delphi.markdown import plain_text
from delphi.protocol.actions import Action
from delphi.protocol.study import Protocol
from delphi.questions.base import BaseItem
from delphi.questions.dossier import Attachment, Dossier
from delphi.store.models.studies import RoundState, Study
from delphi.store.models.training import AttachedFile
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.items import store_version
from delphi.workflow.studies.studies import (
    find_study,
    item_versions,
    later_item_versions,
    protocol_of,
    rounds_of,
    store_attachments,
)


@dataclass(frozen=True)
class DossierVersion:
    """One version of one item's dossier."""

    item: str
    text: str
    version: int
    from_round: int
    dossier: Dossier


def dossier_versions(db: Session, study_id: int, *, up_to_round: int | None = None) -> list[DossierVersion]:
    """List every version of every item's dossier, by item and oldest first."""
    rounds = {
        (entry["item"], entry["version"]): entry["round"] for entry in later_item_versions(db, study_id)
    }
    found = [
        DossierVersion(
            row.item,
            plain_text(row.spec["text"], inline=True),
            row.version,
            rounds.get((row.item, row.version), 1),
            Dossier.model_validate(row.spec["dossier"]),
        )
        for row in item_versions(db, study_id)
        if row.spec.get("dossier")
    ]
    return [issue for issue in found if up_to_round is None or issue.from_round <= up_to_round]


def find_attachment(
    db: Session, study_id: int, among: list[DossierVersion], digest: str
) -> tuple[Attachment, bytes] | None:
    """Return the attachment with this digest and its content, if one of these dossiers has it."""
    named = next(
        (each for issue in among for each in issue.dossier.attachments if each.digest == digest), None
    )
    return (named, db.get_one(AttachedFile, (study_id, digest)).content) if named else None


def reissue_dossiers(site: Site, edited: Protocol, *, by: str, now: datetime) -> list[DossierVersion]:
    """Give each item whose dossier differs in `edited` a new version.

    It is allowed only between rounds, so that an answer's version is certainly the one that its expert saw.
    """
    with site.db.write() as db:
        study = find_study(db, edited.slug)
        trail = audit.lock_trail(db, study.id)
        db.refresh(study)
        stored, round = protocol_of(site, db, study).items_by_id, _next_round(db, study)
        store_attachments(db, study.id, edited)
        issued = []
        for item in edited.items:
            old = stored.get(item.id)
            if not old or _besides_evidence(item) != _besides_evidence(old):
                raise Refused(
                    f"item “{item.id}” is new or differs in more than its dossier. Undo that change."
                )
            if item.model_dump(include={"dossier"}) == old.model_dump(include={"dossier"}):
                continue
            if item.dossier is None:
                raise Refused(
                    f"item “{item.id}” has lost its dossier. To withdraw evidence, say so in its text."
                )
            new = item.model_copy(update={"version": old.version + 1})
            trail.record(Action.DOSSIER_ISSUED, now=now, by=by, round=round, **store_version(db, study, new))
            issued.append(DossierVersion(item.id, item.text, new.version, round, item.dossier))
        if not issued:
            raise Refused("no dossier differs from the one that the study has.")
    return issued


def _besides_evidence(item: BaseItem) -> dict[str, Any]:
    return item.model_dump(mode="json", exclude={"dossier", "version"})


def _next_round(db: Session, study: Study) -> int:
    waiting = [round for round in rounds_of(db, study.id) if round.state != RoundState.CLOSED]
    if study.ended or not waiting:
        raise Refused("the study has ended, so its evidence cannot change.")
    if waiting[0].state != RoundState.SCHEDULED:
        raise Refused(
            f"round {waiting[0].number} is under way, and everyone in it must see the same evidence. "
            "Issue the new dossier once it has closed."
        )
    return waiting[0].number
