"""The items to work through, each with its last result, the decision on it and its place in the draft."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from sqlmodel import Session

from delphi.analysis.audience.filtering import Audience
from delphi.protocol.rounds.decisions import Decision
from delphi.protocol.rules.outcomes import Outcome
from delphi.protocol.study import Protocol
from delphi.questions.base import BaseItem
from delphi.reports.report import Report
from delphi.store.models.studies import Study
from delphi.workflow.answers.results.summaries import last_closed, results_of
from delphi.workflow.core.site import Site
from delphi.workflow.review.comments import count_comments
from delphi.workflow.rounds.drafting.draft import DraftItem, NextRound, next_round_draft
from delphi.workflow.studies.decisions import standing_decisions
from delphi.workflow.studies.studies import protocol_of

Progress = Literal["untouched", "decided", "departing", "changed", "asked", "not-asked", "commented"]
ANY_FLAG = "any"


class Findings(NamedTuple):
    """What the last round that asked an item found."""

    outcome: Outcome | None = None
    outcomes: frozenset[str] = frozenset()
    """The label of its outcome or, if only its cells have outcomes, of each of those."""
    flags: Mapping[str, str] = {}
    """Its flags' titles, by code."""


_NOT_RATED = Findings()


@dataclass(frozen=True)
class Filters:
    outcome: str = ""
    domain: str = ""
    flag: str = ""
    progress: str = ""
    search: str = ""


class Row(NamedTuple):
    id: str
    label: str
    """Its number in the summary, or a name such as N1 while it is only in the draft."""
    item: BaseItem
    """The item as the next round would ask it."""
    findings: Findings
    decision: Decision | None
    draft: DraftItem | None
    team_comments: int

    @property
    def is_changed(self) -> bool:
        draft = self.draft
        return bool(draft and (draft.note or draft.status not in ("carried", "left out")))

    @property
    def departs(self) -> bool:
        return bool(self.decision and self.decision.departs_from(self.findings.outcome))


PROGRESS: dict[Progress, Callable[[Row], object]] = {
    "untouched": lambda row: not (row.decision or row.is_changed),
    "decided": lambda row: row.decision,
    "departing": lambda row: row.departs,
    "changed": lambda row: row.is_changed,
    "asked": lambda row: row.draft and row.draft.is_asked,
    "not-asked": lambda row: row.draft and not row.draft.is_asked,
    "commented": lambda row: row.team_comments,
}


def _findings(report: Report) -> dict[str, Findings]:
    found = {}
    for id, section in report.sections.items():
        outcome = report.outcome_of(id)
        outcomes = [outcome] if outcome else [entry.outcome for entry in section.entries]
        flags = {flag.code: flag.title for entry in section.entries for flag in entry.result.flags}
        found[id] = Findings(outcome, frozenset(each.label for each in outcomes if each), flags)
    return found


def findings_of(report: Report) -> dict[str, Findings]:
    return report.memo.get("findings", lambda: _findings(report))


@dataclass(frozen=True)
class Worklist:
    protocol: Protocol
    report: Report
    draft: NextRound | None
    """None if no round is left to open."""
    rows: dict[str, Row]

    def matching(self, filters: Filters) -> list[Row]:
        words = filters.search.casefold().split()
        shows = next((test for name, test in PROGRESS.items() if name == filters.progress), None)

        def matches(row: Row) -> bool:
            found = row.findings
            return bool(
                (not filters.outcome or filters.outcome in found.outcomes)
                and filters.domain in ("", row.item.domain)
                and (filters.flag in ("", *found.flags) or (filters.flag == ANY_FLAG and found.flags))
                and (not shows or shows(row))
                and (not words or all(word in f"{row.label}. {row.item.text}".casefold() for word in words))
            )

        return list(self.rows.values() if filters == Filters() else filter(matches, self.rows.values()))

    @cached_property
    def outcomes(self) -> Counter[str]:
        return Counter(label for row in self.rows.values() for label in sorted(row.findings.outcomes))

    @cached_property
    def domains(self) -> Counter[str]:
        return Counter(row.item.domain for row in self.rows.values() if row.item.domain)

    @cached_property
    def flags(self) -> dict[str, tuple[str, int]]:
        """Each flag's title and number of items, by code, the commonest first."""
        raised = [pair for row in self.rows.values() for pair in row.findings.flags.items()]
        titles, counts = dict(raised), Counter(code for code, _ in raised)
        return {code: (titles[code], n) for code, n in counts.most_common()}

    def sources_of(self, row: Row) -> list[Row]:
        """Return the items from which a new item of the draft was made."""
        return (
            [self.rows[id] for id in row.draft.sources if id in self.rows and id != row.id]
            if row.draft
            else []
        )

    def successors_of(self, row: Row) -> list[Row]:
        """Return the draft's items into which this one was merged or split."""
        return [self.rows[id] for id in row.draft.replaced_by] if row.draft else []


def worklist_of(
    site: Site, db: Session, study: Study, audience: Audience, draft: NextRound | None = None
) -> Worklist:
    """Gather the items after the last closed round. A caller that already holds the `draft` passes it."""
    report = results_of(site, db, study, last_closed(db, study), audience)
    findings = findings_of(report)
    protocol, draft = protocol_of(site, db, study), draft or next_round_draft(site, db, study)
    decisions, comments = standing_decisions(db, protocol, study.id), count_comments(db, study.id)
    drafted, numbers = draft.items if draft else {}, protocol.numbers
    items = {id: each.item for id, each in drafted.items()} or protocol.items_by_id
    rows = {
        id: Row(
            id,
            numbers.get(id) or id.replace("added-", "N"),
            item,
            findings.get(id, _NOT_RATED),
            decisions.get(id),
            drafted.get(id),
            comments.get(id, 0),
        )
        for id, item in items.items()
    }
    return Worklist(protocol, report, draft, rows)
