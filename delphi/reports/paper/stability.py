"""A paper's table of how far the answers changed between rounds."""

from collections.abc import Iterator
from dataclasses import replace

from delphi.analysis.base.results import ItemResult
from delphi.analysis.families.ratings import RatingResult
from delphi.formatting import fixed, percent
from delphi.reports.paper.results import in_domains
from delphi.reports.paper.statistics import p_value
from delphi.reports.record.tables import BLANK, Cell, Table, without_empty_columns
from delphi.reports.report import Report
from delphi.reports.results.table import ResultsTable, Row
from delphi.reports.wording import kept_in_words

_COARSE = (
    "Where one to four people left or joined the panel or a group, an exact count could give their answers "
    "away. The share is then given roughly, and can be one person too low. It is left out if fewer than "
    "five answered both rounds."
)
_TESTS = "Kappa compares the two rounds’ ratings, and p is from Wilcoxon’s signed-rank test."


def withholds_counts(report: Report) -> bool:
    counted = {(r.question_id, r.round) for r in report.analysis.items if r.change}
    return any(r.change and (r.question_id, r.round) not in counted for r in report.full_analysis.items)


def _kept(result: ItemResult | None) -> Cell:
    if result and (own := result.change) and own.paired:
        share = own.unchanged / own.paired
        values = {"Kept": own.unchanged, "Answered both": own.paired, "Kept (%)": 100 * share}
        return Cell(f"{own.unchanged:,}/{own.paired:,} ({percent(share)})", values)
    if result is None or result.kept_at_least is None:
        return Cell(BLANK, {})
    return Cell(words := kept_in_words(result.kept_at_least), {"Kept, in words": words})


def _tests(result: ItemResult | None) -> list[Cell]:
    own = result.stability if isinstance(result, RatingResult) else None
    kappa, p = (own.kappa, own.wilcoxon_p) if own else (None, None)
    return [
        Cell(BLANK if kappa is None else fixed(kappa), {"Kappa": kappa}),
        Cell(BLANK if p is None else p_value(p), {"p": p}),
    ]


def stability(report: Report, table: ResultsTable) -> Iterator[Table]:
    results = {(r.question_id, r.round): r for r in report.analysis.items}
    compared = {round for (_, round), result in results.items() if _kept(result) != BLANK}
    rounds = [each for each in report.analysis.rounds if each.round in compared]

    def cells(row: Row) -> Iterator[list[str]]:
        own = {each.round: results.get((row.id, each.round)) for each in rounds}
        line = [c.under(f"Round {n}") for n, each in own.items() for c in (_kept(each), *_tests(each))]
        name = Cell(row.entry.title, {"Number": row.entry.label, "Item": row.entry.question.text})
        if set(line) != {BLANK}:
            yield [name, *line]

    pooled: list[str] = [Cell("All items, pooled", {"Number": "All", "Item": "All items, pooled"})]
    for each in rounds:
        words = str(each.stability or BLANK).capitalize()
        pooled += [Cell(words, {"Kept, in words": words}).under(f"Round {each.round}"), "", ""]
    made = Table(
        "Stability: how many kept their answer, among those who also answered the round before.",
        ["Item", *["Kept their answer", "Kappa", "p"] * len(rounds)],
        [pooled, *in_domains({row.id: row for row in table.rows}.values(), cells)],
        spans=["", *(table.round_name(each.round) for each in rounds for _ in range(3))],
        topic="Stability",
    )
    if rounds:
        made = without_empty_columns(made)
        notes = [_TESTS * bool({"Kappa", "p"} & {*made.header}), _COARSE * withholds_counts(report)]
        yield replace(made, note=" ".join(filter(None, notes)))
