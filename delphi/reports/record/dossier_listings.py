"""The lines in which a long study's dossier lists its items, results and flags."""

from collections.abc import Callable, Iterator

from delphi.formatting import count
from delphi.protocol.study import Protocol
from delphi.questions.base import BaseItem, Question
from delphi.reports.record.item_descriptions import how_asked
from delphi.reports.report import Report
from delphi.reports.results.stats import Stats
from delphi.reports.results.table import ResultsTable, Row

Listing = dict[str, list[str]]
"""Lines under their headings."""


def wordings(protocol: Protocol, has_section: Callable[[BaseItem], bool]) -> Listing:
    """List the items that have no section of their own, under their domain and the way they were asked."""
    found = Listing()
    for number, item in enumerate(protocol.items, 1):
        if has_section(item):
            continue
        if isinstance(item, Question):
            asked = how_asked(item) if protocol.rounds else ""
        else:
            asked = f"Judged on {', '.join(each.id for each in protocol.criteria_of(item))}."
        heading = f"In the domain “{item.domain}”. " * bool(item.domain) + asked
        found.setdefault(heading, []).append(f"{number}. {item.text} [{item.id}]")
    return found


def _figures(row: Row, own: Stats) -> str:
    lead = row.written(own) if row.measure.statistic != "median" else ""
    parts = f"n\N{NO-BREAK SPACE}{own.n:,}", lead, row.summary(own), own.outcome.label if own.outcome else ""
    return f"R{own.round}{'*' * (own.round in row.entry.reworded)}: {', '.join(filter(None, parts))}"


def results(report: Report) -> Listing:
    """List each question's figures in every round, under a heading that says what they are."""
    found = Listing()
    for row in ResultsTable.of(report).rows:
        if (measure := row.measure).kind != "count":
            names = ["n", *[measure.title] * (measure.statistic != "median"), measure.summary_title]
            heading = f"{row.criterion}: " * bool(row.criterion) + ", ".join(names)
            name = row.entry.label + f" ({row.option})" * bool(row.option)
            found.setdefault(heading, []).append(
                f"{name}. {'; '.join(_figures(row, own) for own in row.rounds.values())}"
            )
    return found


def unanswered_flags(report: Report) -> Iterator[tuple[str, str]]:
    """Yield each kind of flag in each round, with the questions on which its answer is missing."""
    found, numbers = dict[tuple[int, str], list[str]](), report.judgments.plan.numbers
    for result in report.analysis.items:
        for flag in result.flags:
            if result.needs_answer(flag) and not report.answer(flag, result):
                title = flag.title.lower() + " (possible)" * (flag.strength == "possible")
                found.setdefault((result.round, title), []).append(numbers[result.question_id])
    for (round, title), own in sorted(found.items()):
        yield f"Round {round}: {title}, on {count(len(own), 'question')}.", ", ".join(own)
