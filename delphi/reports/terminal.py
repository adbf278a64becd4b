"""A report as `delphi analyze` prints it."""

from collections.abc import Sequence
from textwrap import fill

from delphi.analysis.families.ranking_results import RankingResult
from delphi.formatting import count, fixed
from delphi.reports.charts.svg import shortened
from delphi.reports.checks import checks_in_words
from delphi.reports.documents import result_table
from delphi.reports.headline_text import wild_answers
from delphi.reports.outcomes import by_outcome, item_rule_statements, rule_statements
from delphi.reports.plain_text import columns, printable
from delphi.reports.report import FlagGroup, JudgedItem, Report, ReportItem
from delphi.reports.score_tables import index_tables, priority_tables
from delphi.reports.wording import replication_in_brief

_IN_FULL = 5


def _wrapped(text: str, indent: str = "") -> str:
    return fill(text, 100, initial_indent=indent, subsequent_indent=indent + "  " * bool(indent))


def _aligned(headings: list[str], *rows: list[str]) -> list[str]:
    """Align a table. Long options are shortened, or they would push their figures off the screen."""
    cut = [
        [shortened(c, 50) if h == "Option" else c for h, c in zip(headings, row, strict=True)] for row in rows
    ]
    return columns([headings, *cut])


def _attention(attention: FlagGroup) -> list[str]:
    lines = [f"{attention.worst.title} [{attention.worst.code}]"]
    if attention.of_round:
        lines.append(_wrapped(attention.of_round.message, "  "))
    names = [
        entry.question.id + (" (possible)" if flag.strength == "possible" else "")
        for entry, flag in attention.flagged
    ]
    for name, (_, flag) in zip(names[:_IN_FULL], attention.flagged, strict=False):
        lines.append(_wrapped(f"{name}: {flag.message}", "  "))
    if names[_IN_FULL:]:
        lines.append(_wrapped(f"Also: {', '.join(names[_IN_FULL:])}.", "  "))
    return [*lines, _wrapped(f"Next: {attention.worst.advice}", "  ")]


def _totals(heading: str, entries: Sequence[ReportItem | JudgedItem]) -> list[str]:
    counts = [
        f"{len(own)} {outcome.verdict if outcome.sign and outcome.is_usual else outcome.counted}"
        for outcome, own in by_outcome(entries).items()
    ]
    return [_wrapped(f"{heading}: {', '.join(counts)}.")] if counts else []


def _rules(statements: list[tuple[str, str]]) -> list[str]:
    return [_wrapped(f"{heading} {text}" if statements[1:] else text) for heading, text in statements]


def _decided(report: Report) -> list[str]:
    lines = []
    if items := list(report.item_outcomes.values()):
        lines += ["", *_totals("Items", items), *_rules(item_rule_statements(report))]
        rows = [
            [
                id,
                item.outcome.short,
                "" if item.replication is None else replication_in_brief(item.replication),
            ]
            for id, item in report.item_outcomes.items()
        ]
        lines += ["", *_aligned(["Item", "Verdict", "Another panel agrees"], *rows)]
    for family, noun in (("rating", "Ratings"), ("estimate", "Estimates"), ("event", "Events")):
        if totals := _totals(noun, entries := report.families.get(family, [])):
            lines += ["", *totals, *_rules(rule_statements(report, entries, noun))]
    return lines


def _ranked(result: RankingResult) -> list[str]:
    winner = "no option" if result.condorcet_winner is None else result.condorcet_winner
    w = "" if result.kendall_w is None else f" Kendall’s W is {fixed(result.kendall_w, 3)}."
    name = f"{result.question_id}, round {result.round}"
    lines = [f"{name}: {count(result.n, 'ballot')}; {winner} beats every other.{w}"]
    for group in result.groups if len(result.groups) > 1 else ():
        order = [f"{each.place}. {each.option}" for each in sorted(group.options, key=lambda o: o.place)]
        lines.append(f"  {group.group} ({group.n}): {', '.join(order[:_IN_FULL])}")
    if result.comparison:
        places = sorted((each.place_equal_groups, each.option) for each in result.options)[:_IN_FULL]
        lines.append(f"  Groups weighted equally: {', '.join(f'{k}. {option}' for k, option in places)}")
    return [*lines, *result.notes]


def as_text(report: Report) -> str:
    lines = [report.title]
    lines += [f"Round {round.round}: {count(round.experts, 'expert')}" for round in report.analysis.rounds]
    lines += _decided(report)
    for family in report.families:
        lines += ["", *_aligned(*result_table(report, family))]
    for result in report.analysis.items:
        lines += ["", *_ranked(result)] if isinstance(result, RankingResult) and result.n else []
    for table in (*priority_tables(report), *index_tables(report)):
        rows = [[shortened(" ".join(subject.split()), 50), *cells] for subject, *cells in table.as_text()]
        lines += ["", table.title, *columns([[*table.header], *rows]), *filter(None, [_wrapped(table.note)])]
    for attention in report.attention:
        lines += ["", *_attention(attention)]
    lines += ["", *map(_wrapped, checks_in_words(report))]
    for entry in report.families.get("estimate", ()):
        lines += [_wrapped(f"{entry.result.question_id}: {doubt}") for doubt in wild_answers(entry)]
    for result in report.analysis.items:
        for expert, cause in result.set_aside.items():
            lines.append(
                f"Set aside: {expert} on {result.question_id} in round {result.round}, because {cause}."
            )
    return printable("\n".join(lines))
