"""A paper's tables of what became of the items: the final set, each item's history, and the changes."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from delphi.protocol.rounds.lineage import Origin
from delphi.protocol.rules.outcomes import Outcome
from delphi.reports.paper.results import in_domains, items_of
from delphi.reports.paper.statistics import Series
from delphi.reports.record.item_changes import DROPPED, item_changes
from delphi.reports.record.study_history import StudyHistory
from delphi.reports.record.tables import BLANK, Cell, Table, without_empty_columns
from delphi.reports.report import Report, item_title
from delphi.reports.results.table import ResultsTable, Row

_REPLACING = (Origin.MERGED, Origin.SPLIT, Origin.REWORDED)


class Descent(NamedTuple):
    """Where an item's wording in a round came from, with the team's note to the panel."""

    round: int
    item: str
    origin: Origin
    sources: Sequence[str]
    note: str


def _standing(report: Report, row: Row) -> Outcome | None:
    """Return an item's outcome, where “in” means that it is included and not just that answers were close."""
    judged = [entry for entry in report.sections[row.item].entries if entry.outcome]
    includes = row.item_outcome or all(e.question.kind in ("rating", "yes-no") for e in judged)
    return report.outcome_of(row.item) if includes else None


def final_items(
    report: Report, table: ResultsTable, lineage: Sequence[Descent]
) -> tuple[list[Row], list[Row]]:
    """Return the items of the final set, and those that met the rule but are not in it."""
    replaced = {id for each in lineage if each.origin in _REPLACING for id in each.sources if id != each.item}
    kept, set_aside = list[Row](), list[Row]()
    for row in items_of(table.rows):
        outcome, decision = _standing(report, row), table.decisions.get(row.item)
        is_in, is_replaced = (
            bool(outcome and outcome.verdict == "in"),
            row.item in replaced and row.entry.dropped,
        )
        if not is_replaced and (decision.status == "include" if decision else is_in):
            kept.append(row)
        elif is_in:
            set_aside.append(row)
    return kept, set_aside


def final_set(
    report: Report, table: ResultsTable, series: Sequence[Series], lineage: Sequence[Descent], *, ended: bool
) -> Iterator[Table]:
    kept, set_aside = final_items(report, table, lineage)
    leads = {id(row): each.statistics[0] for each in series for row in each.rows if not row.option}
    single = [row for row in (*kept, *set_aside) if not report.sections[row.item].entries[1:]]
    headings = {leads[id(row)].heading for row in single if id(row) in leads}
    is_alike = len(headings) == 1

    def cells(row: Row) -> Iterator[list[str]]:
        outcome, decision = report.outcome_of(row.item), table.decisions.get(row.item)
        lead = leads.get(id(row)) if not report.sections[row.item].entries[1:] else None
        figure = lead.cell(row, row.last) if lead else ""
        yield [
            Cell(row.title, {"Number": row.label or None, "Item": row.text}),
            str(max(entry.result.round for entry in report.sections[row.item].entries)),
            f"{lead.heading}: {figure}" if lead and not is_alike else figure,
            outcome.label if outcome else BLANK,
            decision.label if decision else "",
            decision.reason if decision else table.origins.get(row.item, "") * (row.item in outside),
        ]

    outside = {row.item for row in set_aside}
    rows = in_domains(kept, cells)
    if set_aside:
        rows = [["In the set"]] * bool(rows and len(rows[0]) > 1) + rows
        rows += [["Met the rule, but not in the set"], *(line for row in set_aside for line in cells(row))]
    header = ["Item", "Last round", *(headings if is_alike else ["Result"]), "Panel’s outcome"]
    is_decided = any(row.item in table.decisions for row in (*kept, *set_aside))
    note = (
        "The committee’s decisions stand beside the panel’s outcomes, which they did not change." * is_decided
    )
    if rows:
        caption = "The final set." if ended else "The items included so far."
        header += ["Committee’s decision", "Reason"]
        yield without_empty_columns(Table(caption, header, rows, note, topic="Final set"))


def history(
    account: StudyHistory, report: Report, table: ResultsTable, lineage: Sequence[Descent]
) -> Iterator[Table]:
    """Give a line for each wording of each item, with its outcomes and what happened to it."""
    across = {(each.item, r.round): each.outcome for r in report.analysis.rounds for each in r.item_outcomes}
    notes = {(each.item, each.round): each.note for each in lineage}
    dropped = {each.item: each for each in item_changes(account) if each.what == DROPPED}
    own_rows = {item: list(own) for item, own in groupby(table.rows, lambda row: row.item)}

    def result(rows: Sequence[Row], round: int) -> str:
        row, own = rows[0], rows[0].rounds.get(round)
        if rows[1:] or not own:
            return across.get((row.item, round), "")
        figure = (
            row.written(own) if row.measure.kind != "choice" or row.measure.is_yes_no else row.summary(own)
        )
        return f"{own.outcome.label} ({figure})" if own.outcome and figure else figure

    def fate(row: Row) -> Iterator[str]:
        yield from (f"{words}." for words in [table.origins.get(row.item)] if words)
        if row.entry.dropped and (change := dropped.get(row.item)):
            is_told = (
                change.detail.startswith(("It was merged", "It was split")) and row.item in table.origins
            )
            yield "" if is_told else f"Dropped before round {change.round}. {change.detail}"
        if decision := table.decisions.get(row.item):
            yield f"Committee: {decision.label.lower()}. {decision.reason}"

    def cells(row: Row) -> Iterator[list[str]]:
        rows = own_rows[row.item]
        worded = {
            n: text for each in rows for text, own in report.earlier_wordings(each.entry).items() for n in own
        }
        rounds = sorted({round for each in rows for round in each.rounds})
        for text, spell in groupby(rounds, lambda round: worded.get(round, row.text)):
            own = list(spell)
            told = [f"Note to the panel: “{notes[row.item, n]}”" for n in own if notes.get((row.item, n))]
            found = [f"Round {n}: {words}" if own[1:] else words for n in own if (words := result(rows, n))]
            yield [
                Cell(
                    f"{row.label}. {text}" if row.label else text,
                    {"Number": row.label or None, "Wording": text},
                ),
                Cell(words := ", ".join(map(str, own)), {"Rounds": words}),
                "\n".join(found),
                " ".join([*(fate(row) if own[-1] == rounds[-1] else ()), *told]).strip(),
            ]

    made = Table(
        "The history of each item.",
        ["Wording as it was asked", "Rounds", "Result", "Origin and fate"],
        in_domains(items_of(table.rows), cells),
        "A result belongs to the wording on its line. Its figure is the first one in the table of results.",
        topic="History",
    )
    if any(row[-1] for row in made.body) or (table.rounds[1:] and any(row[2] for row in made.body)):
        yield without_empty_columns(made)


def changes(account: StudyHistory, last_round: int) -> Iterator[Table]:
    named, rows = account.protocol.named, []
    order: Mapping[str, int] = {id: k for k, id in enumerate(account.numbers)}
    for change in sorted(item_changes(account), key=lambda change: order[change.item]):
        name = item_title(named[change.item], account.numbers[change.item])
        since = f" {'before' if change.what == DROPPED else 'from'} round {change.round}" * bool(change.round)
        unrun = ", which is not in this pack" * ((change.round or 0) > last_round)
        what = f"{change.what}{since}{unrun}. {change.detail}".strip()
        rows.append([name, change.day or "Not known (imported)", what])
    if rows:
        yield Table("Changes to the items.", ["Item", "Date", "Change"], rows, topic="Changes")
