"""The panel's summary of a closed round, with the team's note and the study's next step."""

from dataclasses import replace
from datetime import datetime

from markupsafe import Markup
from sqlmodel import Session, select

from delphi.i18n import DEFAULT, use_language
from delphi.protocol.translation import languages_of
from delphi.reports.panel.cover import Cover, NextStep
from delphi.reports.panel.documents import items_html
from delphi.reports.panel.outline import Outline
from delphi.reports.panel.summary import PanelSummary
from delphi.reports.report import Report
from delphi.store.models.meetings import Meeting
from delphi.store.models.round_drafts import RoundDraft
from delphi.store.models.studies import Round, RoundState, Study
from delphi.workflow.answers.results.summaries import report_on
from delphi.workflow.core.site import Site
from delphi.workflow.studies.covering_notes import notes_of
from delphi.workflow.studies.studies import protocol_of, rounds_of


def _next_step(site: Site, db: Session, study: Study, after: int, now: datetime) -> NextStep | None:
    protocol = protocol_of(site, db, study)
    later = [
        each for each in rounds_of(db, study.id) if each.number > after and each.state != RoundState.CANCELLED
    ]
    if released := [each.number for each in later if each.released]:
        return NextStep("later", released[-1])
    if not protocol.rounds:  # Imported rounds count as ended until the study is given a live one.
        return None
    if db.exec(select(Meeting.id).filter_by(study_id=study.id, ended=None)).first():
        return NextStep("meeting")
    if study.ended and not later:
        return NextStep("ended")
    if later and not study.paused:
        round, items = later[0], frozenset(protocol.by_item(later[0].items))
        if round.state == RoundState.OPEN:
            return NextStep("open", round.number, round.closes, items)
        draft = db.get(RoundDraft, study.id) or RoundDraft(study_id=study.id)
        if round.state == RoundState.SCHEDULED and round.opens > now and not draft.is_held:
            # What the team is still changing is not the panel's to see.
            items = items if draft.changes == "{}" else frozenset()
            return NextStep("scheduled", round.number, round.opens, items, round.closes)
    return NextStep("undecided")


def cover_of(site: Site, db: Session, study: Study, round: int) -> Cover:
    return Cover(notes_of(db, study.id, round), _next_step(site, db, study, round, site.now()))


def outline_of(report: Report) -> Outline:
    with use_language(DEFAULT):
        return report.memo.get("outline", lambda: Outline.of(report))


def panel_summary(site: Site, report: Report, cover: Cover | None = None, page: int = 1) -> PanelSummary:
    """Return that page of the panel's summary, or the nearest one that exists."""
    outline = outline_of(report)
    summary = PanelSummary(report, outline, cover or Cover(), page=min(max(page, 1), len(outline.pages)))
    if summary.page != 1:  # All the pages of a long summary would fill the memory.
        return summary
    return replace(summary, keep=lambda key, make: site.rendered(report, ("said", key), make))


def items_of(site: Site, summary: PanelSummary) -> Markup:
    """Render a page's items. The first page that the whole panel shares is kept."""
    if summary.page == 1 and summary.pseudonym is None:
        return site.rendered(summary.report, "panel items", lambda: items_html(summary))
    return items_html(summary)


def prepare_summary(site: Site, round: Round) -> None:
    """Render a released summary ahead of time, since the whole panel is about to be mailed its link."""
    with site.db.read() as db:
        if db.get_one(Round, round.id).released:
            study = db.get_one(Study, round.study_id)
            report = report_on(site, db, study, round.number, "panel")
            for language in languages_of(protocol_of(site, db, study)):
                with use_language(language):
                    items_of(site, panel_summary(site, report))
