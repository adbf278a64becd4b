"""The guesses that experts' conditional answers rest on, which a prior needs."""

import json

from delphi.analysis.priors.prior import Condition, Conditions
from delphi.questions.conditional import SUPPOSED, Conditional
from delphi.reports.report import Report
from delphi.store.models.studies import Study
from delphi.workflow.answers.judgments import counted_answers
from delphi.workflow.core.site import Site
from delphi.workflow.studies.studies import protocol_of, rounds_of


def conditions_of(site: Site, study: Study, report: Report) -> Conditions:
    def guesses(item: str, number: int) -> dict[str, float]:
        with site.db.read() as db:
            answers = counted_answers(db, protocol_of(site, db, study), rounds_of(db, study.id)[number - 1])
        answers = answers[(answers["item"] == item) & (answers["answer"] != "")]
        given = zip(answers["expert"], map(json.loads, answers["answer"]), strict=True)
        return {expert: answer[SUPPOSED] for expert, answer in given if SUPPOSED in answer}

    def condition(item: str, number: int) -> Condition | None:
        if not isinstance(question := report.judgments.plan.questions[item], Conditional):
            return None
        return Condition(
            question.given, site.rendered(report, (SUPPOSED, item, number), lambda: guesses(item, number))
        )

    return condition
