"""Freezing a round's results by background answers, and reading them back."""

from pydantic import TypeAdapter
from sqlmodel import Session, select

from delphi.analysis.base.judgments import Judgments
from delphi.analysis.rounds.breakdowns import ItemBreakdown, break_down
from delphi.protocol.study import Protocol
from delphi.store.models.audience import Breakdown
from delphi.store.models.profiles import Profile
from delphi.store.models.studies import Participant, Round

_JSON = TypeAdapter(list[ItemBreakdown])


def freeze_breakdowns(db: Session, protocol: Protocol, round: Round, judgments: Judgments) -> str:
    """Return the breakdowns that the consent page announced, as JSON, or nothing if it announced none."""
    if not protocol.breakdowns:
        return ""
    profiles = select(Participant.pseudonym, Profile.answers).join(Profile)
    backgrounds = dict(db.exec(profiles.where(Participant.study_id == round.study_id)).all())
    return _JSON.dump_json(break_down(judgments, round.number, protocol.breakdowns, backgrounds)).decode()


def breakdowns_of(db: Session, round: Round) -> list[ItemBreakdown]:
    stored = db.get(Breakdown, round.id)
    return _JSON.validate_json(stored.figures) if stored else []
