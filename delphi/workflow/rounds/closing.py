"""Closing a round and freezing its summary."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pandas as pd
from sqlmodel import Session, col, func, select

from delphi.analysis.base.judgments import Judgments
from delphi.analysis.rounds.summary import Analysis, summarise
from delphi.analysis.rounds.table import tabulate
from delphi.collector import collector_paused
from delphi.formatting import format_time
from delphi.protocol.actions import Action
from delphi.protocol.rounds.schedule import DAY, postponed
from delphi.protocol.rules.rule import FEWEST_ANSWERS
from delphi.protocol.study import Protocol
from delphi.store.models.audience import Breakdown
from delphi.store.models.studies import (
    Participant,
    Participation,
    Revision,
    Round,
    RoundState,
    Study,
    Summary,
)
from delphi.workflow.answers.judgments import (
    closed_rounds,
    commitment,
    concat_tables,
    judgments_table,
    not_asked_table,
    round_table,
)
from delphi.workflow.answers.latest_answers import last_answers
from delphi.workflow.answers.not_asked import Omissions, find_omissions, omissions_digest, store_omissions
from delphi.workflow.answers.results.breakdowns import freeze_breakdowns
from delphi.workflow.answers.results.summaries import analysis_of, judgments_cache_key
from delphi.workflow.core import audit, outbox
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.ending import plan_later_rounds
from delphi.workflow.rounds.holds import EXPLANATIONS, Cause, hold_cause
from delphi.workflow.rounds.invitees import count_entitled, count_uninvited
from delphi.workflow.rounds.lifecycle import (
    all_have_finished,
    extend,
    invited_to,
    last_deadline,
    lock_round,
    release,
)
from delphi.workflow.rounds.meeting_rounds import vote_cancelled, vote_closed
from delphi.workflow.studies.privacy import counted_in
from delphi.workflow.studies.studies import protocol_of, rulebooks_of


@dataclass(frozen=True)
class FrozenRound:
    """A round's analysis and fingerprint, ready to be stored."""

    judgments: Judgments
    analysis: Analysis
    text: str
    salt: str
    fingerprint: str
    answered: int
    omissions: Omissions
    breakdowns: str


def _authors(answers: pd.DataFrame) -> set[str]:
    return set(answers.loc[answers["answer"] != "", "expert"].unique())


@contextmanager
def _hiding_error_messages() -> Iterator[None]:
    """Strip an error down to its type and place, since its message could quote an open round's answer."""
    try:
        yield
    except Exception as error:
        failure = RuntimeError(f"The round’s analysis failed with {type(error).__name__}.")
        raise failure.with_traceback(error.__traceback__) from None


def freeze(
    db: Session,
    protocol: Protocol,
    round: Round,
    earlier: Sequence[Round],
    answers: pd.DataFrame,
    groups: Sequence[str] = (),
    omissions: Omissions | None = None,
) -> FrozenRound:
    """Analyse a round. `groups` are those that were invited, which the answers alone may not show.

    `omissions` are given for a round that was run elsewhere, since its protocol cannot tell them.
    """
    before = judgments_table(db, protocol, earlier)
    if omissions is None:
        omissions = find_omissions(db, protocol, round, answers, set(before["expert"].unique()))
    own = [round_table(protocol, round.number, answers), not_asked_table(protocol, round.number, omissions)]
    table = concat_tables([before, *own])
    with _hiding_error_messages(), collector_paused():
        judgments = tabulate(table, protocol).with_groups(groups, round.number)
        judgments = judgments.under(rulebooks_of(db, protocol, round.study_id))
        analysis = summarise(judgments, [round.number])
        text, salt = analysis.model_dump_json(), secrets.token_hex(16)
        breakdowns = freeze_breakdowns(db, protocol, round, judgments)
    fingerprint = commitment(protocol, answers, text, salt)
    return FrozenRound(
        judgments, analysis, text, salt, fingerprint, len(_authors(answers)), omissions, breakdowns
    )


def seal_round(
    db: Session, trail: audit.TrailWriter, round: Round, frozen: FrozenRound, *, invited: int, now: datetime
) -> None:
    """Mark a round as closed, and store its summary and audit entry."""
    round.state = RoundState.CLOSED
    vouched: dict[str, Any] = {"invited": invited, "commitment": frozen.fingerprint}
    db.add(Summary(round_id=round.id, analysis=frozen.text, salt=frozen.salt, **vouched))
    store_omissions(db, round, frozen.omissions)
    if frozen.breakdowns:
        db.add(Breakdown(round_id=round.id, figures=frozen.breakdowns))
    audience = {
        "uninvited": count_uninvited(db, round),
        "not_asked": omissions_digest(frozen.omissions),
        "breakdowns": frozen.breakdowns and audit.digest(frozen.breakdowns),
    }
    vouched |= {name: value for name, value in audience.items() if value}
    times = [round.opens.timestamp(), round.closes.timestamp()]
    trail.record(
        Action.ROUND_CLOSED, now=now, round=round.number, answered=frozen.answered, open=times, **vouched
    )


def _activity(db: Session, round: Round) -> tuple[int, int]:
    """Count a round's saves and Finishes, by which a change during the analysis is noticed."""
    saves = select(func.count()).select_from(Revision).where(Revision.round_id == round.id)
    finishes = select(func.count()).where(Participation.round_id == round.id, col(Participation.finished))
    return db.exec(saves).one(), db.exec(finishes).one()


def _invited_groups(db: Session, round: Round) -> Sequence[str]:
    """Return the invited groups. A meeting's vote has none, since it is put only to those in the room."""
    return (
        ()
        if round.meeting_id
        else db.exec(select(Participant.group).where(counted_in(round)).distinct()).all()
    )


def close_round(site: Site, round: Round, *, now: datetime) -> None:
    """Close a round whose deadline has passed, or else extend or hold it.

    The analysis runs before the transaction, so that it holds up no one's saves. If anything changes
    meanwhile, nothing is written and the next tick starts again.
    """
    with site.db.read() as db:
        if db.get_one(Round, round.id).state != RoundState.OPEN:  # Another process closed it first.
            return
        study = db.get_one(Study, round.study_id)
        protocol, extent = protocol_of(site, db, study), _activity(db, round)
        answers = last_answers(db, protocol, round)
        authors = _authors(answers)
        gone = select(Participant.pseudonym).where(Participant.study_id == study.id, ~counted_in(round))
        answered, invited = len(authors), invited_to(db, round) + len(authors.intersection(db.exec(gone)))
        if round.meeting_id:
            invited = max(count_entitled(db, protocol, round.meeting_id, round.items), answered)
        cause = (
            None if all_have_finished(db, round) else hold_cause(site, db, round, last_deadline(db, round))
        )
        if cause == Cause.NOT_INVITED and answered == invited:  # their links reached them some other way
            cause = None
        if answered >= FEWEST_ANSWERS and not cause:
            earlier = closed_rounds(db, study.id)
            frozen = freeze(db, protocol, round, earlier, answers, _invited_groups(db, round))
            so_far = analysis_of(site, db, earlier, then=frozen.analysis)
            source = judgments_cache_key(db, protocol, [*earlier, round])

    with site.db.write() as db:
        trail, _, round = lock_round(site, db, round)
        latest = db.get_one(Study, study.id)
        changed = _activity(db, round) != extent or latest.edition != study.edition or latest.paused
        if round.state != RoundState.OPEN or now < (deadline := last_deadline(db, round)) or changed:
            return
        round.closes = deadline  # it took answers until the last personal deadline
        if cause:
            _hold(db, trail, round, cause, answered, now)
            return
        if round.may_extend_itself and 100 * answered < (protocol.extend_under or 0) * invited:
            _extend_itself(db, trail, protocol, round, f"{answered} of {invited} had answered.", now)
            return
        if answered < FEWEST_ANSWERS and round.meeting_id:
            vote_cancelled(db, trail, round, by=audit.ENGINE, now=now)
            return
        if answered < FEWEST_ANSWERS:
            _hold(db, trail, round, Cause.FEW_ANSWERS, answered, now)
            return
        seal_round(db, trail, round, frozen, invited=invited, now=now)
        if round.meeting_id:
            vote_closed(db, round, now)
        else:
            _publish(db, protocol, round, now)
            plan_later_rounds(site, db, trail, round, so_far, now)
    site.rounds.get(source, lambda: frozen.judgments)


def _publish(db: Session, protocol: Protocol, round: Round, now: datetime) -> None:
    if protocol.review_gate:
        text = "The panel sees nothing of it, and no later round opens, until you release it."
        _alert(db, round, f"the summary of round {round.number} waits for your review", text, now)
    else:
        release(db, round, now)


def _alert(
    db: Session, round: Round, subject: str, text: str, now: datetime, kind: str = outbox.NOTICE
) -> None:
    key, sentence = f"{round.id}:{round.closes}:{subject}", f"{subject[0].upper()}{subject[1:]}. {text}"
    outbox.alert(
        db, round.study_id, key, subject=subject, text=sentence, now=now, kind=kind, round_id=round.id
    )


def _extend_itself(
    db: Session, trail: audit.TrailWriter, protocol: Protocol, round: Round, reason: str, now: datetime
) -> None:
    closes = postponed(round.closes, (protocol.extend_days + (now - round.closes).days) * DAY, protocol.zone)
    extend(db, trail, protocol, round, closes=closes, reason=reason, by=audit.ENGINE, now=now)
    round.may_extend_itself = False
    text = f"Only {reason} It now closes on {format_time(closes, protocol.timezone)}. This happens only once."
    _alert(db, round, f"round {round.number} was extended", text, now)


def _hold(
    db: Session, trail: audit.TrailWriter, round: Round, cause: Cause, answered: int, now: datetime
) -> None:
    round.state = RoundState.HELD
    trail.record(Action.ROUND_HELD, now=now, round=round.number, answered=answered, cause=cause)
    text = f"{EXPLANATIONS[cause]} So it is on hold: it has no summary, and no later round opens."
    _alert(db, round, f"round {round.number} needs your decision", text, now, outbox.HELD)
