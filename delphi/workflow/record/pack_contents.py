"""Gathering the contents of the publication pack."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlmodel import Session, col, select

from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.protocol.conduct import FeedbackPlan
from delphi.protocol.rounds.lineage import Origin
from delphi.reports.paper.items import Descent
from delphi.reports.paper.pack import Pack
from delphi.reports.record.study_history import StudyHistory
from delphi.reports.report import Report
from delphi.store.models.studies import Participant, Round, Study
from delphi.workflow.answers.judgments import closed_rounds
from delphi.workflow.answers.profiles import list_background_answers, tally
from delphi.workflow.answers.results.results_tables import results_table
from delphi.workflow.answers.results.summaries import report_on
from delphi.workflow.core.outbox import is_invited
from delphi.workflow.core.site import Site
from delphi.workflow.record.bundles import agreed_after
from delphi.workflow.record.statements import account_of
from delphi.workflow.rounds.drafting.lineage import lineages_of
from delphi.workflow.studies.privacy import counted_in
from delphi.workflow.themes.reading import coded_workspace


def _invited_by_group(
    db: Session, account: StudyHistory, report: Report, rounds: Sequence[Round]
) -> Iterator[tuple[int, Counter[str]]]:
    """Count each round's invitees by group, where the seats still add up to the total that it froze."""
    closes = {step.details["round"]: step.number for step in account.did(Action.ROUND_CLOSED)}
    regrouped = max((step.number for step in account.did(Action.PANEL_REGROUPED)), default=0)
    answered = {each.round: Counter(each.groups) for each in report.full_analysis.rounds}
    for round in (each for each in rounds if each.number in account.online):
        seated = sum(people for entry, people in account.seated.items() if entry < closes[round.number])
        seats = select(Participant.id).where(Participant.study_id == round.study_id)
        then = col(Participant.id).in_(seats.order_by(col(Participant.id)).limit(seated))
        for counted in (is_invited(round), counted_in(round)) if regrouped < closes[round.number] else ():
            sizes = Counter(db.exec(select(Participant.group).where(then, counted)))
            if sizes.total() == report.records[round.number].invited and answered[round.number] <= sizes:
                yield round.number, sizes
                break


def pack_of(site: Site, db: Session, study: Study) -> Pack:
    if not (released := [round for round in closed_rounds(db, study.id) if round.released]):
        raise Refused("The publication pack shows what the panel may see. Release a round’s summary first.")
    # A journal may see what the panel was not shown between rounds, such as other groups' figures.
    report = replace(report_on(site, db, study, released[-1].number, "panel"), feedback=FeedbackPlan())
    account, people = account_of(site, db, study), list_background_answers(db, study.id)
    space = coded_workspace(site, db, study) if report.codes else None
    backgrounds = {each.id: Counter[str]() for each in account.protocol.about}
    for question in account.protocol.about:
        for text, n in tally(people, question.id, question.options).items():
            backgrounds[question.id][text if question.options else report.mask(text)] += n
    return Pack(
        account,
        report,
        results_table(db, study, report),
        agreed=[(round.number, made) for round in released for made in agreed_after(db, round)],
        lineage=[
            Descent(each.round, each.item, Origin(each.origin), each.sources, report.mask(each.note))
            for each in lineages_of(db, study.id)
            if each.round <= report.last.round
        ],
        invited=dict(_invited_by_group(db, account, report, released)),
        backgrounds=backgrounds,
        described=len(people),
        coders={
            round: found
            for round in sorted({round for _, round in report.codes})
            if space and round <= report.last.round and (found := space.agreement(round))
        },
    )
