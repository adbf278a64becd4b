"""Reports on a study's closed rounds, from their frozen summaries."""

import secrets
from collections.abc import Hashable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from markupsafe import Markup
from pydantic_core import from_json
from sqlmodel import Session, col, func, select

from delphi.analysis.audience.filtering import Audience
from delphi.analysis.base.judgments import Judgments
from delphi.analysis.rounds.summary import Analysis
from delphi.analysis.rounds.table import tabulate
from delphi.collector import collector_paused
from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.protocol.record import MeetingJudgment
from delphi.protocol.study import Protocol
from delphi.questions.base import LONGEST_TEXT
from delphi.reports.documents import page_content
from delphi.reports.report import Memo, Report, RoundRecord
from delphi.reports.summary_pages import SummaryPages
from delphi.store.models.meetings import Agreement, Meeting
from delphi.store.models.studies import AuditEntry, FlagAnswer, Round, Study, Summary
from delphi.workflow.answers.judgments import agreements_on, closed_rounds, judgments_table, protocol_in_round
from delphi.workflow.answers.results.coding_log import released_codes
from delphi.workflow.answers.results.rated_wording import protocol_as_rated
from delphi.workflow.answers.results.wording_changes import wording_changes
from delphi.workflow.core import audit
from delphi.workflow.core.links import id_in_token
from delphi.workflow.core.site import Site
from delphi.workflow.studies.appearance import appearance_of
from delphi.workflow.studies.decisions import decision_log, last_decision_entry, standing_after
from delphi.workflow.studies.masking import name_mask
from delphi.workflow.studies.redactions import Redactions, apply_redactions, redactions_of
from delphi.workflow.studies.studies import StudyKey, protocol_of
from delphi.workflow.studies.unlinked_answers import aliases_of


def judgments_cache_key(db: Session, protocol: Protocol, rounds: Sequence[Round]) -> Hashable:
    """Return a cache key that changes with these closed rounds' judgments, and with few other edits."""
    erased = select(func.count()).where(
        AuditEntry.trail_id == rounds[0].study_id, AuditEntry.action == Action.PERSON_ERASED
    )
    agreed = select(func.count()).where(col(Agreement.round_id).in_([each.id for each in rounds]))
    plan = audit.digest(protocol.model_dump_json(serialize_as_any=True))
    return tuple(each.id for each in rounds), plan, db.exec(erased).one(), db.exec(agreed).one()


def _judgments(
    site: Site,
    db: Session,
    protocol: Protocol,
    rounds: Sequence[Round],
    source: Hashable,
    redactions: Redactions,
) -> Judgments:
    def read() -> Judgments:
        table = judgments_table(db, protocol, rounds)
        return tabulate(apply_redactions(table, redactions) if redactions else table, protocol)

    return site.rounds.get((source, *redactions.items()) if redactions else source, read)


@collector_paused()  # Collections would take most of the time on a large round.
def _frozen(db: Session, round: Round) -> Analysis:
    """Read a round's analysis. Where a meeting agreed an outcome after it, that meeting's replaces it."""
    made = agreements_on(db, round)
    # Parsing first needs half the memory of `model_validate_json`, which would hold a second tree.
    stored = from_json(made[-1].analysis if made else db.get_one(Summary, round.id).analysis)
    return Analysis.model_validate(stored)


def _analysis_key(db: Session, round: Round) -> str:
    """Return a digest that covers the round's analysis, so that no edit to the study discards it."""
    if made := agreements_on(db, round):
        return audit.digest(made[-1].analysis)
    return db.exec(select(Summary.commitment).where(Summary.round_id == round.id)).one()


def _joined(parts: Sequence[Analysis]) -> Analysis:
    items = tuple(item for part in parts for item in part.items)
    return parts[-1].model_copy(
        update={"items": items, "rounds": tuple(r for part in parts for r in part.rounds)}
    )


def frozen_analysis(db: Session, rounds: Sequence[Round]) -> Analysis:
    """Join the rounds' frozen analyses."""
    return _joined([_frozen(db, round) for round in rounds])


def analysis_of(site: Site, db: Session, rounds: Sequence[Round], then: Analysis | None = None) -> Analysis:
    """Return `frozen_analysis` from the cache, followed by `then`. Reading a large round takes seconds."""
    parts = [site.analyses.get(_analysis_key(db, each), partial(_frozen, db, each)) for each in rounds]
    return _joined([*parts, then] if then else parts)


def _records(db: Session, rounds: Sequence[Round]) -> dict[int, RoundRecord]:
    sealed = select(Summary.invited, Summary.commitment)
    return {
        each.number: RoundRecord(each.opens, each.closes, *db.exec(sealed.filter_by(round_id=each.id)).one())
        for each in rounds
    }


def _replaced(db: Session, protocol: Protocol, round: Round) -> frozenset[str]:
    """Return the items that a nominal group's vote left out. Each such vote replaces those before it."""
    is_nominal = round.meeting_id and db.get_one(Meeting, round.meeting_id).nominal
    return frozenset(protocol.questions.keys() - round.items if is_nominal else ())


def report_on(site: Site, db: Session, study: Study | StudyKey, round: int, audience: Audience) -> Report:
    """Return the report on a study as it stood after that round, with the committee's decisions."""
    results = results_of(site, db, study, round, audience)
    if not (latest := last_decision_entry(db, study.id)):
        return results

    def decided() -> Report:
        rounds = [each for each in closed_rounds(db, study.id) if each.number <= round]
        standing = standing_after(decision_log(db, study.id), results.judgments.plan, rounds)
        masked = {item: replace(each, reason=results.mask(each.reason)) for item, each in standing.items()}
        return replace(results, decisions=masked)

    return site.decided_reports.get((study.id, study.edition, round, audience, latest), decided)


def results_of(site: Site, db: Session, study: Study | StudyKey, round: int, audience: Audience) -> Report:
    """Return the report without the decisions, which stays cached while the team takes them."""

    def build() -> Report:
        latest = protocol_of(site, db, study)
        rounds = [each for each in closed_rounds(db, study.id) if each.number <= round]
        if not rounds or rounds[-1].number != round:
            raise Refused(f"Round {round} of “{latest.slug}” has not closed, so it has no summary.")
        analysis = analysis_of(site, db, rounds)
        protocol = protocol_as_rated(db, latest, rounds, analysis)
        redactions = redactions_of(db, study.id) if audience == "panel" else {}
        source, replaced = judgments_cache_key(db, protocol, rounds), _replaced(db, protocol, rounds[-1])
        drops = audit.details_of(db, study.id, Action.ITEM_DROPPED).values()
        dropped_from = {entry["item"]: entry["round"] for entry in drops}
        figures = (
            (audience, source, *redactions.items()),
            tuple(_analysis_key(db, each) for each in rounds),
            replaced,
            frozenset((item, since) for item, since in dropped_from.items() if since <= round),
        )
        answers = select(FlagAnswer, Round.number).join(Round).where(Round.study_id == study.id)
        mask = name_mask(site, db, study.id)
        return Report(
            title=protocol.title,
            audience=audience,
            judgments=_judgments(site, db, protocol, rounds, source, redactions).under(analysis.rulebooks),
            full_analysis=analysis,
            mask=mask,
            codes=released_codes(
                site, db, study, lambda: _judgments(site, db, protocol, rounds, source, {}), mask
            ),
            aliases=aliases_of(db, study.id),
            records=_records(db, rounds),
            timezone=protocol.timezone,
            simulated=protocol.simulated,
            appearance=appearance_of(site, db, study),
            feedback=protocol.feedback,
            wordings={
                (question.id, each.number): question.text
                for each in rounds[:-1]
                for question in protocol_in_round(db, latest, each).questions.values()
                if question.text != protocol.questions[question.id].text
            },
            dropped_from=dropped_from,
            votes=frozenset(each.number for each in rounds if each.meeting_id),
            changes=wording_changes(site, db, study.id, latest, round),
            replaced=replaced,
            memo=site.memos.get(figures, Memo),
            outcomes={
                (made.item, each.number): shared_outcome(made)
                for each in rounds
                for made in agreements_on(db, each)
            },
            flag_answers={
                (number, answer.item, answer.code): answer.text
                for answer, number in db.exec(answers.order_by(col(FlagAnswer.id)))
            },
        )

    return site.reports.get((study.id, study.edition, round, audience), build)


def pages_of(site: Site, report: Report) -> SummaryPages:
    return site.rendered(report.memo, "pages", lambda: SummaryPages.of(report))


def content_of(site: Site, report: Report, view: str = "", number: int = 1) -> Markup:
    """Render a page of a summary. Only the first is kept, since all of a long one would fill the memory."""
    page = pages_of(site, report).page(view, number)
    if page.is_first:
        return site.rendered(report, "content", lambda: page_content(report, page))
    return page_content(report, page)


def last_closed(db: Session, study: Study) -> int:
    rounds = closed_rounds(db, study.id)
    if not rounds:
        raise Refused(f"No round of “{study.slug}” has closed yet, so there is nothing to report.")
    return rounds[-1].number


def summary_link(site: Site, round_id: int, salt: str) -> str:
    """Return a summary's link. It is the same for the whole panel, so it says nothing about its holder."""
    return f"{site.base_url}/s/{site.links.token('summary', round_id, salt)}/"


def summary_links(site: Site, db: Session, study_id: int) -> dict[int, str]:
    """Return the links to the released summaries, by round number."""
    closed = (
        select(Round.number, Round.id, Summary.salt)
        .join(Summary)
        .where(Round.study_id == study_id, col(Round.released))
    )
    return {
        number: summary_link(site, id, salt)
        for number, id, salt in db.exec(closed.order_by(col(Round.number)))
    }


def find_summary(site: Site, db: Session, token: str) -> tuple[Study, int] | None:
    query = select(Study, Round.number, Summary.salt).select_from(Summary).join(Round).join(Study)
    found = db.exec(query.where(Summary.round_id == id_in_token(token), col(Round.released))).first()
    return (
        (found[0], found[1])
        if found and site.links.holds(token, "summary", id_in_token(token), found[2])
        else None
    )


def flag_answer_digest(answer: FlagAnswer) -> str:
    return audit.digest(answer.round_id, answer.item, answer.code, answer.text, answer.salt)


def answer_flag(site: Site, round: Round, *, item: str, code: str, text: str, by: str, now: datetime) -> None:
    """Store the team's answer to a flag. `item` is empty for a flag on the round itself."""
    if not 0 < len(text) <= LONGEST_TEXT:
        raise Refused(f"Write an answer of up to {LONGEST_TEXT:,} characters.")
    with site.db.write() as db:
        trail, analysis = audit.lock_trail(db, round.study_id), analysis_of(site, db, [round])
        raised = {(result.question_id, flag.code) for result in analysis.items for flag in result.flags}
        if (item, code) not in raised | {("", flag.code) for flag in analysis.rounds[0].flags}:
            raise Refused(f"Round {round.number} has no such flag.")
        answer = FlagAnswer(round_id=round.id, item=item, code=code, text=text, salt=secrets.token_hex(8))
        db.add(answer)
        db.get_one(Study, round.study_id).edition += 1
        digest = flag_answer_digest(answer)
        trail.record(
            Action.FLAG_ANSWERED, now=now, by=by, round=round.number, item=item, code=code, digest=digest
        )


def shared_outcome(made: Agreement) -> MeetingJudgment:
    """Return the part of a meeting's outcome that reports show."""
    return MeetingJudgment(
        item=made.item, answer=made.answer, explanation=made.explanation, dissent=made.dissent
    )
