"""Which closed rounds each expert answered."""

from sqlmodel import Session

from delphi.analysis.base.judgments import Judgments
from delphi.store.models.studies import Study
from delphi.workflow.answers.judgments import closed_rounds
from delphi.workflow.answers.summaries import results_of
from delphi.workflow.core.site import Site
from delphi.workflow.studies.studies import StudyKey


def _by_pseudonym(judgments: Judgments) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for round in judgments.rounds:
        for pseudonym in judgments.roster.experts[judgments.once(Judgments.respondents, round) >= 0]:
            found.setdefault(pseudonym, []).append(round)
    return found


def rounds_answered(site: Site, db: Session, study: Study | StudyKey) -> dict[str, list[int]]:
    """Return the closed rounds in which each pseudonym has an answer that counted."""
    if not (closed := closed_rounds(db, study.id)):
        return {}
    judgments = results_of(site, db, study, closed[-1].number, "panel").judgments
    return site.rendered(judgments, "rounds answered", lambda: _by_pseudonym(judgments))
