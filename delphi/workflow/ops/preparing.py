"""Working out ahead of time what the pages of a large study share, so that no visitor waits for it."""

from contextlib import suppress

from sqlmodel import Session, col, select

from delphi.analysis.audience.filtering import Audience
from delphi.collector import collector_paused, set_aside_survivors
from delphi.errors import Refused
from delphi.reports.results.view import View
from delphi.store.models.studies import Round, RoundState, Study, Summary
from delphi.workflow.answers.judgments import cached_export, closed_rounds
from delphi.workflow.answers.results.panel_summaries import prepare_summary
from delphi.workflow.answers.results.results_tables import catalogue_of, explore_results
from delphi.workflow.answers.results.summaries import content_of, report_on
from delphi.workflow.core.site import Site
from delphi.workflow.privacy.masked_words import masked_words
from delphi.workflow.record.statements import account_of
from delphi.workflow.review.evidence import results_by_item
from delphi.workflow.review.worklist import findings_of
from delphi.workflow.rounds.drafting.building import round_protocol
from delphi.workflow.rounds.drafting.draft import next_round_draft
from delphi.workflow.themes.workspace import Workspace

_MANY_QUESTIONS, _MANY_PEOPLE = 500, 5_000
"""From these totals over a study's closed rounds, a first visit would be slow."""
_STUDIES_AT_START = 2
"""Each can take hundreds of megabytes, and the caches hold few reports."""
_AUDIENCES: tuple[Audience, ...] = ("coordinator", "panel")


def _is_large(db: Session, study_id: int) -> bool:
    questions = sum(len(round.items) for round in closed_rounds(db, study_id))
    invited = db.exec(select(Summary.invited).join(Round).where(Round.study_id == study_id))
    return sum(invited) >= _MANY_PEOPLE or questions >= _MANY_QUESTIONS


def _prepare_team_pages(site: Site, db: Session, study: Study, round: int) -> None:
    for audience in _AUDIENCES:  # An observer gets the panel's version.
        report = report_on(site, db, study, round, audience)
        content_of(site, report)
        catalogue_of(site, explore_results(site, db, study, round, audience), View())
        findings_of(report)
        results_by_item(report)
    Workspace.of(site, db, study)
    masked_words(site, db, study)
    account_of(site, db, study)
    cached_export(site, db, study)
    if draft := next_round_draft(site, db, study):
        with suppress(Refused):  # The draft's own pages say what is wrong with it.
            round_protocol(draft)


def prepare_pages(site: Site, round: Round) -> None:
    """Prepare the pages on a round, if it has closed."""
    with site.db.read() as db:
        is_closed = db.get_one(Round, round.id).state == RoundState.CLOSED
        is_large = is_closed and _is_large(db, round.study_id)
    if not is_large:
        prepare_summary(site, round)
        return
    with collector_paused():
        prepare_summary(site, round)
        with site.db.read() as db:
            _prepare_team_pages(site, db, db.get_one(Study, round.study_id), round.number)
        set_aside_survivors()


def prepare_recent_pages(site: Site) -> None:
    """Prepare the large studies that closed a round most recently. A process starts with empty caches."""
    closed = select(Round).where(Round.state == RoundState.CLOSED).order_by(col(Round.closes))
    with site.db.read() as db:
        latest = {round.study_id: round for round in db.exec(closed)}.values()
        large = [round for round in latest if _is_large(db, round.study_id)]
    for round in sorted(large, key=lambda round: round.closes, reverse=True)[:_STUDIES_AT_START]:
        prepare_pages(site, round)
