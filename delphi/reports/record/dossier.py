"""The elicitation dossier, for a regulator or a reviewer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from delphi.analysis.base.results import ItemResult
from delphi.protocol.record import TOPICS, MeetingJudgment, NamedExpert
from delphi.questions.base import BaseItem
from delphi.reports.record import dossier_listings
from delphi.reports.record.blocks import render_for_print
from delphi.reports.record.item_descriptions import how_asked, legend
from delphi.reports.record.procedure import procedure
from delphi.reports.record.study_history import CHANGES, StudyHistory, written_day
from delphi.reports.report import Report

MOST_JUDGMENTS = 2_500
"""The most judgments that are printed. More are left to the bundle, since no one would read them."""
_MOST_IN_DETAIL = 100
"""With more questions than this, each gets a line in place of a section."""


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
    judgments: Mapping[str, Sequence[Judgment]]
    """The judgments on each question. One that has too many to print is left out."""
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

    @property
    def is_long(self) -> bool:
        return len(self.report.entries) > _MOST_IN_DETAIL

    @cached_property
    def results(self) -> dict[str, list[ItemResult]]:
        """Each question's results in every round, under any of its wordings."""
        found: dict[str, list[ItemResult]] = {}
        for result in self.report.analysis.items:
            found.setdefault(result.question_id, []).append(result)
        return found

    def has_section(self, item: BaseItem) -> bool:
        """Say whether an item's wording needs more than a line."""
        has_more = item.help or item.dossier or (item.id, item.version) in self.clarifications
        return bool(not self.is_long or has_more or self.versions[item.id][1:])


def dossier_html(dossier: ElicitationDossier) -> str:
    return render_for_print(
        "record/dossier.html",
        dossier.report.appearance,
        *("direction", "quantities", "rankings", "report", "results", "scores"),
        listings=dossier_listings,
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
