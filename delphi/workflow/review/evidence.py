"""What the panel said about an item in a round: its votes, flags and comments."""

from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import groupby

from sqlmodel import Session

from delphi.analysis.audience.reasons import Side
from delphi.analysis.base.results import ItemResult
from delphi.protocol.rules.outcomes import Outcome
from delphi.reports.report import Report, ReportItem
from delphi.store.models.studies import Study
from delphi.workflow.answers.messages import posts
from delphi.workflow.core.site import Site
from delphi.workflow.themes.reading import ThemeComments, coded_workspace, comments_by_theme

MOST_COMMENTS = 400
"""About the most comments on one page. The item's page in a round's summary has them all."""
MOST_BYTES = 250_000
"""The most that they may weigh together, which only very long comments reach."""


@dataclass(frozen=True)
class Ballot:
    """One round's results for one item."""

    item: str
    round: int
    entries: list[ReportItem]
    """Its questions, each with this round's result last."""
    outcome: Outcome | None
    """The outcome across criteria, if a rule gives one."""


@dataclass(frozen=True)
class Evidence:
    ballot: Ballot
    comments: list[tuple[ReportItem, list[Side]]]
    """The comments by question and side. It is empty where `themes` has them."""
    themes: list[ThemeComments]
    posts: list[str]
    most: int
    """The most comments that are shown of a side or a theme."""

    @property
    def is_cut(self) -> bool:
        sizes = [side.total for _, sides in self.comments for side in sides]
        return any(size > self.most for size in (*sizes, *(len(theme.points) for theme in self.themes)))


def _weight(evidence: Evidence) -> int:
    texts = [reason.text for _, sides in evidence.comments for side in sides for reason in side.reasons]
    texts += [point.words for theme in evidence.themes for point in theme.points[: evidence.most]]
    return sum(len(text.encode()) for text in texts)


def _within(evidence: Evidence, size: int) -> Evidence:
    """Show as many comments of each side or theme as fit in this many bytes, and at least one."""

    def cut_to(most: int) -> Evidence:
        comments = [
            (entry, [replace(side, reasons=side.reasons[:most]) for side in sides])
            for entry, sides in evidence.comments
        ]
        return replace(evidence, comments=comments, most=most)

    return cut_to(max(bisect_right(range(1, evidence.most + 1), size, key=lambda n: _weight(cut_to(n))), 1))


def _results_by_item(report: Report) -> dict[str, list[ItemResult]]:
    found: dict[str, list[ItemResult]] = {}
    for result in report.analysis.items:
        found.setdefault(result.item, []).append(result)
    return found


def results_by_item(report: Report) -> dict[str, list[ItemResult]]:
    return report.memo.get("results by item", lambda: _results_by_item(report))


def ballots_on(report: Report, item: str) -> list[Ballot]:
    """Return every round's results for an item, oldest first, whatever it meant at the time."""
    results = results_by_item(report).get(item, [])
    plan, rounds, found = report.judgments.plan, {each.round: each for each in report.analysis.rounds}, []
    for number, own in groupby(results, key=lambda result: result.round):
        entries = [
            ReportItem(0, plan.numbers[r.question_id], plan.questions[r.question_id], report.rule_of(r), [r])
            for r in own
        ]
        judged = next((each.conclusion for each in rounds[number].item_outcomes if each.item == item), None)
        found.append(Ballot(item, number, entries, judged))
    return found


def last_ballot(report: Report, item: str) -> Ballot | None:
    """Return an item's standing results, with the earlier rounds that can be compared with them."""
    if not (section := report.sections.get(item)):
        return None
    judged, round = report.item_outcomes.get(item), max(entry.result.round for entry in section.entries)
    return Ballot(item, round, section.entries, judged.outcome if judged else None)


def evidence_on(
    site: Site, db: Session, study: Study, report: Report, ballots: Collection[Ballot], *, reader: int
) -> list[Evidence]:
    """Add the comments to these results. An editor gets them by theme where they are coded."""
    space = coded_workspace(site, db, study) if ballots and report.audience == "coordinator" else None
    room, found = MOST_COMMENTS // max(len(ballots), 1), []
    for ballot in ballots:
        themes = comments_by_theme(space, ballot.round, ballot.item, coder=reader) if space else []
        counted = [(entry, report.reasons(entry.result, 0)) for entry in ballot.entries if not themes]
        sizes = [side.total for _, sides in counted for side in sides] or [
            len(each.points) for each in themes
        ]
        most = _fair_share(sizes, room)
        comments = [(entry, report.reasons(entry.result, most)) for entry, sides in counted if sides]
        discussed = posts(site, db, study.id, ballot.round, [ballot.item]).get(ballot.item, [])
        found.append(_within(Evidence(ballot, comments, themes, discussed, most), MOST_BYTES // len(ballots)))
    return found


def _fair_share(sizes: Collection[int], room: int) -> int:
    """Return the longest that lists of these sizes can be, if all together are to fit the room."""
    left = len(sizes)
    for size in sorted(sizes):
        if size * left > room:
            return max(room // left, 1)
        room, left = room - size, left - 1
    return max(sizes, default=0)
