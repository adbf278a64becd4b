"""How many items reached each outcome, by criterion, domain and factor."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from delphi.formatting import listed, percent
from delphi.protocol.rules.outcomes import Outcome
from delphi.protocol.scenarios import level_tag, levels_of
from delphi.reports.paper.results import items_of
from delphi.reports.record.tables import BLANK, Cell, Table
from delphi.reports.results.table import ResultsTable, Row, outcomes_in_order

_MOST_COUNTS = 9
"""The most columns of counts that fit across a page."""


def judged_sets(table: ResultsTable) -> dict[str, list[tuple[Row, Outcome]]]:
    """Gather the outcomes of whole items under "", and those of each criterion under its name."""
    found = {"": [(row, row.item_outcome) for row in items_of(table.rows) if row.item_outcome]}
    for row in table.rows:
        if row.outcome and not row.option:
            found.setdefault(row.criterion, []).append((row, row.outcome))
    return {name: own for name, own in found.items() if own}


def _counted(outcomes: Sequence[Outcome], own: Sequence[Outcome], name: str) -> Iterator[str]:
    counts = Counter(own)
    for each in outcomes:
        share = counts[each] / max(len(own), 1)
        cell = Cell(
            f"{counts[each]:,} ({percent(share)})",
            {each.label: counts[each], f"{each.label} (%)": 100 * share},
        )
        yield BLANK if not own else cell.under(name) if name else cell


def outcome_counts(table: ResultsTable, *, by_factor: bool) -> Iterator[Table]:
    """Count the outcomes by criterion and domain, and if asked by the levels of the scenarios' factors."""
    sets = judged_sets(table)
    names = {name: name or "Overall" * (len(sets) > 1) for name in sets}
    order = {name: outcomes_in_order(table.rows, [each for _, each in own]) for name, own in sets.items()}
    items = [row.entry.question for row in items_of(table.rows)]
    factors = levels_of(items) if by_factor else {}
    subsets: dict[str, dict[str, Callable[[Row], bool]]] = {"": {"All items": bool}}
    subsets["Domain"] = {name: partial(_is_in_domain, name) for name in table.domains if table.domains[1:]}
    for factor, levels in factors.items():
        subsets[factor[0].upper() + factor[1:]] = {
            level[0].upper() + level[1:]: partial(_has_tag, level_tag(factor, level)) for level in levels
        }
    subsets = {heading: own for heading, own in subsets.items() if own}
    rows, note = list[Sequence[str]](), "Figures are numbers of items, each in the last round that asked it."
    if len(subsets) > 1 and 0 < sum(map(len, order.values())) <= _MOST_COUNTS:
        for heading, tests in subsets.items():
            rows += [[heading]] * bool(heading)
            for label, test in tests.items():
                own = {name: [each for row, each in pairs if test(row)] for name, pairs in sets.items()}
                rows.append(
                    [label, *(c for name in sets for c in _counted(order[name], own[name], names[name]))]
                )
        header = ["Items", *(each.label for own in order.values() for each in own)]
        spans = ["", *(names[name] for name, own in order.items() for _ in own)]
        by = listed(
            ["criterion"] * (len(sets) > 1) + ["domain"] * ("Domain" in subsets) + ["factor"] * bool(factors)
        )
        yield Table(f"Outcomes by {by}.", header, rows, note, spans, "Subset", "Outcomes")
    elif len(sets) > 1:
        every = outcomes_in_order(table.rows, [each for own in order.values() for each in own])
        for name, pairs in sets.items():
            rows.append([names[name], f"{len(pairs):,}", *_counted(every, [each for _, each in pairs], "")])
        header = ["Criterion", "Items", *(each.label for each in every)]
        yield Table("Outcomes by criterion.", header, rows, note, topic="Outcomes")


def _is_in_domain(domain: str, row: Row) -> bool:
    return row.domain == domain


def _has_tag(tag: str, row: Row) -> bool:
    return tag in row.entry.question.tags
