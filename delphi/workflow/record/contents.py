"""Gathering the contents of the dossier."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from pydantic import TypeAdapter
from sqlmodel import Session, col, func, select

from delphi.formatting import format_time
from delphi.protocol.plan import Item
from delphi.questions.base import BaseItem
from delphi.questions.belief import Belief
from delphi.questions.ranking import Ballot
from delphi.reports.record.dossier import MOST_JUDGMENTS, ElicitationDossier, Judgment
from delphi.reports.record.item_descriptions import oddities
from delphi.store.models.meetings import Meeting, Minute
from delphi.store.models.messages import Clarification
from delphi.store.models.studies import Participant, Study
from delphi.workflow.answers.counting import PROXY
from delphi.workflow.answers.results.summaries import last_closed, report_on
from delphi.workflow.core.site import Site
from delphi.workflow.record.bundles import (
    ClosedRound,
    domain_orders,
    shareable_rounds,
    software,
    who_answered,
)
from delphi.workflow.record.expert_names import named_members
from delphi.workflow.record.statements import account_of
from delphi.workflow.studies.studies import item_versions, later_item_versions


def _printed(rounds: Sequence[ClosedRound]) -> set[str]:
    """Choose the questions whose judgments are printed. A ballot counts once for each option on it."""
    if sum(len(each.answers) for each in rounds) > MOST_JUDGMENTS:
        return set()
    sizes = Counter[str]()
    for each in rounds:
        for id, answer in each.answers[["item", "answer"]].to_numpy().tolist():
            question = each.protocol.questions[id]
            is_ballot = answer and isinstance(question, Ballot)
            sizes[id] += len(question.fill(json.loads(answer))) if is_ballot else 1
    while sizes.total() > MOST_JUDGMENTS:
        del sizes[sizes.most_common(1)[0][0]]
    return set(sizes)


def _judgments(rounds: Sequence[ClosedRound]) -> dict[str, list[Judgment]]:
    printed = _printed(rounds)
    found = defaultdict[str, list[Judgment]](list)
    for each in rounds:
        for row in each.answers[each.answers["item"].isin(printed)].to_dict("records"):
            question = each.protocol.questions[row["item"]]
            answer = row["answer"] and json.loads(row["answer"])
            if answer:
                answer = answer["answer"] if question.is_prose else question.describe(answer)
            who = row["expert"], row["group"], each.number, question.version
            found[question.id].append(Judgment(*who, answer, row["reason"], row["status"] == PROXY))
    return dict(found)


def _oddities(rounds: Sequence[ClosedRound]) -> dict[str, list[tuple[int, str, str]]]:
    found = defaultdict[str, list[tuple[int, str, str]]](list)
    for each in rounds:
        questions = each.protocol.questions
        beliefs = each.answers["item"].isin([id for id in questions if isinstance(questions[id], Belief)])
        given = each.answers.loc[beliefs & (each.answers["answer"] != ""), ["expert", "item", "answer"]]
        for expert, rows in groupby(given.to_numpy().tolist(), key=itemgetter(0)):
            own = {item: json.loads(answer) for _, item, answer in rows}
            for item in own:
                found[item] += [
                    (each.number, expert, odd) for odd in oddities(questions[item], own, questions)
                ]
    return found


def dossier_of(site: Site, db: Session, study: Study, *, with_names: bool) -> ElicitationDossier:
    report = report_on(site, db, study, last_closed(db, study), "coordinator")
    rounds, since = shareable_rounds(site, db, study), later_item_versions(db, study.id)
    first_round = {(entry["item"], entry["version"]): entry["round"] for entry in since}
    versions, reader = defaultdict[str, list[tuple[BaseItem, int]]](list), TypeAdapter[BaseItem](Item)
    for row in item_versions(db, study.id):
        versions[row.item].append(
            (reader.validate_python(row.spec), first_round.get((row.item, row.version), 1))
        )
    clarified = defaultdict[tuple[str, int], list[str]](list)
    for each in db.exec(
        select(Clarification).where(Clarification.study_id == study.id).order_by(col(Clarification.id))
    ):
        clarified[each.item, each.version].append(each.text)
    minutes = select(Minute).join(Meeting).where(Meeting.study_id == study.id).order_by(col(Minute.id))
    seats = select(func.count()).select_from(Participant).where(Participant.study_id == study.id)
    account = account_of(site, db, study)
    return ElicitationDossier(
        account=account,
        report=report,
        software=software(),
        versions=versions,
        clarifications=clarified,
        orders=list(domain_orders(db, study, rounds).items()),
        judgments=_judgments(rounds),
        agreed=[(each.number, made) for each in rounds for made in each.agreed],
        minutes=[(format_time(each.at, report.timezone), each.text) for each in db.exec(minutes)],
        consented=db.exec(seats.where(col(Participant.consented))).one(),
        oddities=_oddities(rounds),
        members=named_members(db, study, account.protocol, who_answered(rounds), join=with_names),
    )
