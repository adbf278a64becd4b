"""The elicitation dossier, for a regulator or a reviewer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from delphi.protocol.record import TOPICS, MeetingJudgment, NamedExpert
from delphi.questions.base import BaseItem
from delphi.reports.record.blocks import render_for_print
from delphi.reports.record.item_descriptions import how_asked, legend
from delphi.reports.record.procedure import procedure
from delphi.reports.record.study_history import CHANGES, StudyHistory, written_day
from delphi.reports.report import Report

MOST_JUDGMENTS = 2_500
"""The most judgments that are printed. More are left to the bundle, since no one would read them."""


@dataclass(frozen=True)
class Judgment:
    expert: str
    group: str
    round: int
    version: int
    answer: str
    reason: str
    proxy: bool


@dataclass(frozen=True)
class ElicitationDossier:
    account: StudyHistory
    report: Report
    software: Mapping[str, str]
    versions: Mapping[str, Sequence[tuple[BaseItem, int]]]
    """Each item's wordings, with the round from which each was used."""
    clarifications: Mapping[tuple[str, int], Sequence[str]]
    """The coordinator's clarifications, by item and version."""
    orders: Sequence[tuple[str, Sequence[str]]]
    """The order of the domains for each pseudonym, where it was drawn by lot."""
    judgments: Mapping[str, Sequence[Judgment]] | None
    """The judgments on each item, or None where there are too many to print."""
    agreed: Sequence[tuple[int, MeetingJudgment]]
    minutes: Sequence[tuple[str, str]]
    consented: int
    oddities: Mapping[str, Sequence[tuple[int, str, str]]]
    """Each item's odd answers, as the round, the pseudonym and what was odd."""
    members: Sequence[NamedExpert]

    @cached_property
    def names(self) -> dict[str, str]:
        """Map pseudonyms to members' names, where the two have been linked."""
        return {each.pseudonym: each.name for each in self.members if each.pseudonym}


def dossier_html(dossier: ElicitationDossier) -> str:
    return render_for_print(
        "record/dossier.html",
        dossier.report.appearance,
        d=dossier,
        account=dossier.account,
        protocol=dossier.account.protocol,
        report=dossier.report,
        topics=TOPICS,
        changes=CHANGES,
        how_asked=how_asked,
        legend=legend,
        written_day=written_day,
        procedure=procedure(dossier.account, dossier.report),
    )
