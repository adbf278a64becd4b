"""The kinds of text that the audit trail holds a digest of, and comparing them with those digests."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlmodel import Session, col, select

from delphi.protocol.actions import Action
from delphi.store.models.coding import CodingStep
from delphi.store.models.covering_notes import CoveringNote
from delphi.store.models.decisions import DecisionReason
from delphi.store.models.meetings import Agreement, ListStep, Meeting, Minute
from delphi.store.models.messages import Clarification
from delphi.store.models.redactions import Redaction
from delphi.store.models.round_drafts import Lineage
from delphi.store.models.studies import FlagAnswer, Round
from delphi.store.models.team_texts import ItemComment, TeamMail
from delphi.workflow.answers.results.coding_log import step_digest
from delphi.workflow.answers.results.summaries import flag_answer_digest
from delphi.workflow.core import audit
from delphi.workflow.meetings.transactions import AUDITED_ROWS, row_digest
from delphi.workflow.rounds.drafting.lineage import lineage_digest
from delphi.workflow.studies.covering_notes import note_digest
from delphi.workflow.studies.redactions import redaction_digest
from delphi.workflow.studies.team_texts import team_text_digest

_Key = TypeVar("_Key")
Fault = tuple[int, str]
"""A mismatch with the audit trail: the number of the entry at which it shows, and a description."""


@dataclass(frozen=True)
class AuditedText:
    noun: str
    action: Action | None
    model: Any
    holder: Any
    """The model whose `study_id` says which study a row belongs to."""
    digest: Callable[[Any], str]
    words: tuple[str, ...] = ("text",)
    """The columns that could name someone."""

    def rows(self, db: Session, study_id: int) -> Sequence[Any]:
        rows = select(self.model) if self.holder is self.model else select(self.model).join(self.holder)
        return db.exec(rows.where(self.holder.study_id == study_id).order_by(col(self.model.id))).all()


REDACTIONS = AuditedText("redaction", Action.REASON_REDACTED, Redaction, Round, redaction_digest)
IDEAS = AuditedText("change to the list of ideas", AUDITED_ROWS[ListStep], ListStep, Meeting, row_digest, ())
OUTCOMES = AuditedText(
    "agreed judgment", AUDITED_ROWS[Agreement], Agreement, Meeting, row_digest, ("explanation", "dissent")
)
REASONS = AuditedText("reason for a decision", None, DecisionReason, DecisionReason, audit.reason_digest)
"""The reasons for decisions. Any audit entry can have one, so this kind has no action of its own."""
CODING = AuditedText("step in the coding", Action.CODING_STEP, CodingStep, CodingStep, step_digest, ())
KINDS = (
    CODING,
    REASONS,
    REDACTIONS,
    IDEAS,
    AuditedText("answer to a flag", Action.FLAG_ANSWERED, FlagAnswer, Round, flag_answer_digest),
    AuditedText(
        "clarification",
        Action.ITEM_CLARIFIED,
        Clarification,
        Clarification,
        lambda row: audit.digest(row.text),
    ),
    AuditedText("covering note", Action.NOTE_WRITTEN, CoveringNote, CoveringNote, note_digest),
    AuditedText("lineage", Action.LINEAGE_RECORDED, Lineage, Lineage, lineage_digest, ("note",)),
    AuditedText("minute", AUDITED_ROWS[Minute], Minute, Meeting, row_digest),
    OUTCOMES,
    AuditedText("mail text", Action.MAIL_WRITTEN, TeamMail, TeamMail, team_text_digest, ("subject", "text")),
    AuditedText("comment on an item", Action.ITEM_COMMENTED, ItemComment, ItemComment, team_text_digest),
)


def digest_mismatches(
    noun: str, stored: Sequence[str], vouched: Mapping[int, str], end: int
) -> Iterator[Fault]:
    """Yield the first mismatch between the rows' digests, in order, and the trail's digests by entry."""
    numbers, expected = list(vouched), list(vouched.values())
    place = next(
        (k for k, pair in enumerate(zip(stored, expected, strict=False)) if pair[0] != pair[1]), None
    )
    place = min(len(stored), len(expected)) if place is None else place
    if place == len(expected):
        if place < len(stored):
            yield end, f"a further {noun} was inserted, which no audit entry vouches for."
    elif place < len(stored) and expected[place] in stored[place:]:
        yield numbers[place], f"a further {noun} was inserted before that of audit entry {numbers[place]}."
    else:
        fate = "removed" if place == len(stored) or stored[place] in expected[place:] else "altered"
        yield numbers[place], f"the {noun} of audit entry {numbers[place]} was {fate}."


def digests_after_erasures(vouched: Mapping[_Key, str], reworded: Iterable[Sequence[str]]) -> dict[_Key, str]:
    """Update the trail's digests for erasures. `reworded` pairs each digest before with the one after."""
    now = dict(vouched)
    for found, left in reworded:
        now = {number: left if digest == found else digest for number, digest in now.items()}
    return now
