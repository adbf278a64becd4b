"""Recording a group's agreed judgment of a quantity, and comparing it with the private judgments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd
from sqlmodel import Session, col, select

from delphi.analysis.audience.filtering import seen_by
from delphi.analysis.base.results import ItemResult
from delphi.analysis.rounds.criteria import question_ids
from delphi.analysis.rounds.summary import Analysis, summarise
from delphi.analysis.rounds.table import AGREED, NOT_ASKED, REASON_ONLY, tabulate
from delphi.errors import Refused
from delphi.protocol.rules.rule import FEWEST_ANSWERS
from delphi.protocol.study import Protocol
from delphi.questions.base import LONGEST_TEXT, Answer, EntryError, Fields
from delphi.questions.quantity import Quantity
from delphi.store.models.meetings import Agreement, Meeting, Stage
from delphi.store.models.studies import Round, Study
from delphi.workflow.answers.judgments import (
    agreed_table,
    agreements_on,
    as_agreed,
    closed_rounds,
    concat_tables,
    judgments_table,
    protocol_in_round,
)
from delphi.workflow.answers.results.summaries import frozen_analysis
from delphi.workflow.core.site import Site
from delphi.workflow.meetings import outcome_drafts
from delphi.workflow.meetings.outcomes import outcome_digests
from delphi.workflow.meetings.stages import present_items
from delphi.workflow.meetings.transactions import MeetingTransaction
from delphi.workflow.studies.studies import protocol_of, rulebooks_of

_NO_CONSENSUS = "The group met and recorded no consensus."
"""The start of a note that is stored with the result, and by which such items are found again."""


@dataclass(frozen=True)
class QuantityToAgree:
    """A quantity, with the rounds up to the last one in which enough people judged it."""

    question: Quantity
    protocol: Protocol
    rounds: list[Round]
    table: pd.DataFrame
    """The quantity's rows, without any agreed judgment of that last round."""

    def read(self, fields: Fields) -> Answer | None:
        return as_agreed(self.question).read({name: fields.get(name, "") for name in outcome_drafts.NUMBERS})

    def agreed(self, answer: Answer | None) -> pd.DataFrame:
        given = Agreement(round_id=self.rounds[-1].id, item=self.question.id, answer=answer)
        return agreed_table(self.protocol, self.rounds[-1].number, [given])


def _without_agreed(table: pd.DataFrame, item: str, round: Round) -> pd.DataFrame:
    agreed = (table["expert"] == AGREED) & (table["round"] == round.number)
    return table.drop(table.index[agreed & (question_ids(table) == item)])


def quantity_to_agree(site: Site, db: Session, study: Study, item: str) -> QuantityToAgree:
    rounds = closed_rounds(db, study.id)

    def build() -> QuantityToAgree:
        protocol = protocol_of(site, db, study)
        table = judgments_table(db, protocol, rounds)
        table = table[(question_ids(table) == item) & ~table["status"].isin([REASON_ONLY, NOT_ASKED])]
        if not isinstance(protocol.questions.get(item), Quantity) or table.empty:
            raise Refused("The group agrees on a quantity after judging it in private. Open a vote on it.")
        sizes = table[table["expert"] != AGREED].groupby("round")["expert"].nunique()
        so_far = rounds[: max(sizes.index[sizes >= FEWEST_ANSWERS], default=sizes.index.max())]
        table = table[table["round"] <= len(so_far)]
        protocol = protocol_in_round(db, protocol, so_far[-1])
        question = protocol.questions[item]
        assert isinstance(question, Quantity)
        return QuantityToAgree(question, protocol, so_far, _without_agreed(table, item, so_far[-1]))

    return site.rounds.get(("subject", study.id, study.edition, len(rounds), item), build)


def begin_agreeing(site: Site, sat: MeetingTransaction, items: Sequence[str]) -> None:
    if len(items) != 1:
        raise Refused("Tick the one quantity to agree on.")
    study = sat.db.get_one(Study, sat.meeting.study_id)
    judged = quantity_to_agree(site, sat.db, study, items[0]).question
    if judged.comparable_from != protocol_of(site, sat.db, study).questions[judged.id].comparable_from:
        raise Refused("This quantity was reworded after it was judged. Open a vote on it first.")
    present_items(site, sat, items, Stage.AGREEING)


def _require_agreeing(meeting: Meeting, item: str) -> None:
    if meeting.stage != Stage.AGREEING or meeting.items != [item]:
        raise Refused("The room has moved on from that quantity.")


def _as_recorded(db: Session, subject: QuantityToAgree) -> dict[str, str]:
    fields = dict.fromkeys(outcome_drafts.FIELDS, "")
    for made in agreements_on(db, subject.rounds[-1]):
        if made.item == subject.question.id:
            fields |= as_agreed(subject.question).fill(made.answer) if made.answer else {}
            fields |= {"explanation": made.explanation, "dissent": made.dissent}
    return fields


def typed_outcome(db: Session, meeting: Meeting, subject: QuantityToAgree) -> dict[str, str]:
    """Give what the facilitator's form holds: the draft, or else the outcome that was recorded."""
    return outcome_drafts.read(meeting, subject.question.id) or _as_recorded(db, subject)


def set_draft(sat: MeetingTransaction, item: str, edited: Fields) -> None:
    _require_agreeing(sat.meeting, item)
    if any(len(text) > LONGEST_TEXT for text in edited.values()):
        raise Refused(f"Shorten the explanation and the dissent to {LONGEST_TEXT:,} characters each.")
    subject = quantity_to_agree(sat.site, sat.db, sat.db.get_one(Study, sat.meeting.study_id), item)
    before = typed_outcome(sat.db, sat.meeting, subject)
    fields = {**before, **edited}
    fields |= {name: fields[name][:40] for name in outcome_drafts.NUMBERS}
    outcome_drafts.write(sat.meeting, item, None if fields == _as_recorded(sat.db, subject) else fields)
    if any(fields[name] != before[name] for name in outcome_drafts.NUMBERS):
        sat.meeting.beat += 1


def discard_draft(site: Site, sat: MeetingTransaction, item: str) -> None:
    _require_agreeing(sat.meeting, item)
    outcome_drafts.write(sat.meeting, item, None)
    present_items(site, sat, [item], Stage.DISCUSSING)


def preview(site: Site, subject: QuantityToAgree, draft: Fields) -> tuple[ItemResult, dict[str, str]]:
    """Return the result that the room would see if the draft were agreed, and the draft's errors."""
    try:
        answer, errors = subject.read(draft), {}
    except EntryError as error:
        answer, errors = None, error.messages

    def analyse() -> ItemResult:
        judgments = tabulate(concat_tables([subject.table, subject.agreed(answer)]), subject.protocol)
        judgments = replace(judgments, is_draft=True)
        return seen_by("panel", summarise(judgments, [subject.rounds[-1].number]), judgments).items[0]

    return site.rendered(subject, repr(answer), analyse), errors


def agreements_of(db: Session, meeting: Meeting) -> Sequence[tuple[Agreement, int]]:
    """List the meeting's outcomes, oldest first, each with the number of its round."""
    made = select(Agreement, Round.number).join(Round).where(Agreement.meeting_id == meeting.id)
    return db.exec(made.order_by(col(Agreement.id))).all()


def _with_note(analysis: Analysis, items: set[str]) -> Analysis:
    noted = [
        result.model_copy(update={"notes": (*result.notes, _NO_CONSENSUS)})
        if result.question_id in items
        else result
        for result in analysis.items
    ]
    return analysis.model_copy(update={"items": tuple(noted)})


def record_agreement(site: Site, sat: MeetingTransaction, item: str, *, agreed: bool) -> None:
    """Record the draft as the group's judgment, or record with its words that there was no consensus."""
    _require_agreeing(sat.meeting, item)
    db, study = sat.db, sat.db.get_one(Study, sat.meeting.study_id)
    subject = quantity_to_agree(site, db, study, item)
    fields = typed_outcome(db, sat.meeting, subject)
    explanation, dissent = fields["explanation"], fields["dissent"]
    try:
        answer = subject.read(fields) if agreed else None
    except EntryError as error:
        raise Refused(str(error)) from None
    if agreed and answer is None:
        raise Refused("Enter the agreed low, middle and high estimates.")
    if not explanation:
        raise Refused("Write the group’s explanation. It goes into the record beside the outcome.")

    round = subject.rounds[-1]
    table = _without_agreed(judgments_table(db, subject.protocol, subject.rounds), item, round)
    judgments = tabulate(concat_tables([table, subject.agreed(answer)]), subject.protocol)
    analysis = summarise(judgments.under(rulebooks_of(db, subject.protocol, study.id)), [round.number])
    divided = {
        each.question_id
        for each in frozen_analysis(db, [round]).items
        if any(note.startswith(_NO_CONSENSUS) for note in each.notes)
    }
    frozen = _with_note(analysis, divided - {item} if answer else divided | {item}).model_dump_json()
    made = Agreement(
        round_id=round.id, item=item, answer=answer, explanation=explanation, dissent=dissent, analysis=frozen
    )
    digests = outcome_digests(made)
    sat.keep(made, round=round.number, item=item, agreed=bool(answer), **digests)
    outcome_drafts.write(sat.meeting, item, None)
    present_items(site, sat, [item], Stage.DISCUSSING)
    study.edition += 1  # This comes last, so that nothing is cached under an uncommitted edition.
