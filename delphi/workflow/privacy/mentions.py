"""Taking an erased person's name and ideas out of what the team and a meeting wrote."""

import glob
import re
import secrets
from collections.abc import Callable, Collection, Iterator
from fnmatch import fnmatchcase
from typing import Any

from sqlmodel import Session, select

from delphi.analysis.audience.reasons import ERASED_WORDS
from delphi.analysis.base.masking import MaskedSpan, MaskReason, apply_masks, normalised
from delphi.analysis.base.name_keys import WORD, name_keys
from delphi.markdown import plain_text
from delphi.protocol.record import Statement
from delphi.store.models.consent import ScreeningAnswers
from delphi.store.models.masking import MaskCorrection
from delphi.store.models.meetings import Idea, ListStep, Meeting
from delphi.store.models.messages import Message
from delphi.store.models.panel import Applicant
from delphi.store.models.record import RecordEntry
from delphi.store.models.studies import Contact, Participant
from delphi.workflow.answers.idea_board import SHARED
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.meetings.ideas import author_salt
from delphi.workflow.privacy.digests import IDEAS, KINDS
from delphi.workflow.rounds.drafting.changes import reword_draft
from delphi.workflow.studies.masking import corrections_of, mask_in_study, name_mask
from delphi.workflow.studies.studies import item_versions

NameRemover = Callable[[str], str]


def _remembering(unname: NameRemover) -> NameRemover:
    """Cache the texts that change, so that they are not worked out again while saves wait."""
    changed: dict[str, str] = {}

    def remembered(text: str) -> str:
        if (left := changed.get(text) or unname(text)) != text:
            changed[text] = left
        return left

    return remembered


def without_name(site: Site, db: Session, study_id: int, contact: Contact) -> NameRemover:
    """Return a function that removes this person's name and address from a text.

    That cannot be undone, so it spares other addresses, and a name that someone else on the panel shares.
    """
    others = select(Contact.name).join(Participant)
    shared = name_keys(
        db.exec(others.where(Participant.study_id == study_id, Participant.id != contact.participant_id))
    )
    corrections = corrections_of(db, study_id).items()
    spared = {phrase: False for phrase, is_masked in corrections if not is_masked and WORD.fullmatch(phrase)}
    mask = mask_in_study(site, db, study_id, [contact.name], corrections=spared)

    def is_theirs(found: MaskedSpan) -> bool:
        if found.cause is MaskReason.ADDRESS:
            return found.phrase.casefold() == (contact.email or "").casefold()
        return not name_keys([found.phrase]) <= shared

    return _remembering(lambda text: apply_masks(text, list(filter(is_theirs, mask.find(text)))))


def without_any_name(site: Site, db: Session, study_id: int) -> NameRemover:
    """Return a function that removes every name. A purged study can no longer tell whose name is whose."""
    mask = name_mask(site, db, study_id)
    return _remembering(
        lambda text: apply_masks(text, [f for f in mask.find(text) if f.cause is not MaskReason.CHOSEN])
    )


def reword_row(row: Any, digest: Callable[[Any], str], words: dict[str, Any]) -> Iterator[list[str]]:
    """Reword a row, and yield its digests before and after.

    The salt is replaced, or the old digest could confirm a guess at the erased words.
    """
    if any(getattr(row, column) != text for column, text in words.items()):
        found = digest(row)
        row.sqlmodel_update(words | ({"salt": secrets.token_hex(8)} if hasattr(row, "salt") else {}))
        yield [found, digest(row)]


def _was_balloted(idea: str, balloted: Collection[str]) -> bool:
    """Tell whether an idea went to a vote. A ballot has it as the room saw it, with names masked."""
    number = idea.partition(" ")[0]
    pieces = (re.split(r"\[(?:name|address)\]", text) for text in balloted if text.startswith(f"{number} "))
    patterns = ("*".join(map(glob.escape, each)) for each in pieces)
    return any(fnmatchcase(text, pattern) for pattern in patterns for text in (idea, normalised(idea)))


def _ideas(
    site: Site, db: Session, study_id: int, seats: list[int], unname: NameRemover
) -> Iterator[list[str]]:
    """Erase the person's shared ideas. One that went to a vote is an item, so it loses only the name."""
    steps: list[ListStep] = list(IDEAS.rows(db, study_id))
    specs = [row.spec for row in item_versions(db, study_id)]
    balloted = {
        text for spec in specs for text in (plain_text(spec["text"], inline=True), *spec.get("options", ()))
    }
    own = {
        step.id: text
        for step in steps
        for number, text in step.results.items()
        if any(step.salt == author_salt(site, step.meeting_id, seat, int(number)) for seat in seats)
    }

    def left(step: ListStep, number: str, text: str) -> str:
        if _was_balloted(f"#{number} {text}", balloted):
            return unname(text)
        if step.action == SHARED:
            return ERASED_WORDS if step.id in own else unname(text)
        joined = text.split(" / ")  # Merged ideas are joined by this separator.
        return unname(" / ".join(ERASED_WORDS if part in own.values() else part for part in joined))

    for step in steps:
        results = {number: left(step, number, text) for number, text in step.results.items()}
        if step.id in own or results != step.results:
            db.get_one(Meeting, step.meeting_id).beat += 1
            yield from reword_row(step, IDEAS.digest, {"results": results, "salt": ""})


def reword_mentions(
    site: Site, db: Session, study_id: int, seats: list[int], unname: NameRemover
) -> list[list[str]]:
    """Remove the person from these texts. Return each audited row's digests before and after its change."""
    reworded = list(_ideas(site, db, study_id, seats, unname))
    for kind in KINDS:
        for row in kind.rows(db, study_id) if kind.words else ():
            reworded += reword_row(
                row, kind.digest, {name: unname(getattr(row, name)) for name in kind.words}
            )
    for entry in db.exec(select(RecordEntry).where(RecordEntry.study_id == study_id)).all():
        said = Statement.model_validate_json(entry.statement)
        words = {"text": unname(said.text), "authoriser": unname(said.authoriser)}
        if (left := said.model_copy(update=words)) != said:
            statement = left.model_copy(update={"salt": secrets.token_hex(8)}).model_dump_json()
            reworded += reword_row(entry, lambda row: audit.digest(row.statement), {"statement": statement})

    reword_draft(db, study_id, unname)
    messages = db.exec(select(Message).where(Message.study_id == study_id)).all()
    for each in (*messages, *db.exec(select(Idea).join(Meeting).where(Meeting.study_id == study_id))):
        each.text = unname(each.text)
    screened = select(ScreeningAnswers).join(Participant).where(Participant.study_id == study_id)
    for own in (*db.exec(screened), *db.exec(select(Applicant).where(Applicant.study_id == study_id))):
        own.answers = [[question, unname(answer)] for question, answer in own.answers]
    for meeting in db.exec(select(Meeting).where(Meeting.study_id == study_id)):
        meeting.balloted = {number: unname(text) for number, text in meeting.balloted.items()}
        meeting.draft = {field: unname(text) for field, text in meeting.draft.items()}
    for correction in db.exec(select(MaskCorrection).where(MaskCorrection.study_id == study_id)).all():
        if unname(correction.phrase) != correction.phrase:
            db.delete(correction)
    return reworded
