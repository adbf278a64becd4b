"""The ideas of nominal groups that have ended, as texts to match."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import Session, col, select

from delphi.analysis.base.masking import normalised
from delphi.analysis.themes.counts import reciprocal_ranks
from delphi.analysis.themes.points import CodableText
from delphi.stats import Floats
from delphi.store.models.meetings import Meeting
from delphi.store.models.studies import Membership, Round, RoundState, Study
from delphi.workflow.answers.idea_board import board_of
from delphi.workflow.answers.results.summaries import results_of
from delphi.workflow.core.site import Site

IDEAS = 0
"""The ideas are coded as if they were a round with this number."""


@dataclass(frozen=True)
class NominalGroup:
    meeting: int
    title: str
    voters: int
    ideas: list[CodableText]
    reciprocal_ranks: dict[str, Floats]
    """Each voter's 1/rank in the last vote, by the idea's source."""


def matchable_groups(db: Session, coordinator_id: int) -> Sequence[tuple[Meeting, Study]]:
    """List the nominal groups that have voted and ended, among the studies that a coordinator may edit."""
    voted = select(Round.meeting_id).where(Round.state == RoundState.CLOSED)
    theirs = select(Membership.study_id).where(
        Membership.coordinator_id == coordinator_id, Membership.role != "observer"
    )
    ended = select(Meeting, Study).join(Study).where(col(Meeting.nominal), col(Meeting.ended).is_not(None))
    ended = ended.where(col(Meeting.id).in_(voted), col(Study.id).in_(theirs))
    return db.exec(ended.order_by(col(Meeting.id))).all()


def nominal_group(site: Site, db: Session, meeting_id: int) -> NominalGroup:
    """Read the ideas of a group's last vote, with names masked as they were for its room."""
    meeting = db.get_one(Meeting, meeting_id)
    votes = select(Round.number).where(Round.meeting_id == meeting_id, Round.state == RoundState.CLOSED)
    last = max(db.exec(votes))
    report = results_of(site, db, db.get_one(Study, meeting.study_id), last, "coordinator")
    # An option reads "#3 Its wording".
    ranks = reciprocal_ranks(report.judgments.histories(last))
    by_number = {int(option.split()[0].lstrip("#")): own for option, own in ranks.items()}
    listed = board_of(db, meeting).ideas
    ideas = {
        number: CodableText(
            f"idea/{meeting_id}/{number}",
            IDEAS,
            "",
            normalised(report.mask(listed[number].text)),
            group=report.title,
        )
        for number in sorted(by_number.keys() & listed.keys())
    }
    voters = len(next(iter(ranks.values())))
    own = {idea.source: by_number[number] for number, idea in ideas.items()}
    return NominalGroup(meeting_id, report.title, voters, list(ideas.values()), own)
