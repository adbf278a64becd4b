"""A paper's tables of priority scores and of indices across items."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from delphi.analysis.base.results import SMALLEST_GROUP
from delphi.formatting import listed
from delphi.reports.record.tables import Cell, Table
from delphi.reports.report import Report
from delphi.reports.results.table import ResultsTable, Row
from delphi.reports.score_tables import FigureTable, agreement_table, index_tables, priority_tables

_TOPICS = {
    "indices": "Indices",
    "limits": "Boundary values",
    "screening": "Screening",
    "authority": "Authority",
}
_CVI = (
    "An item’s content validity index (I-CVI) is its share in favour. S-CVI/Ave is the mean of these, and "
    "S-CVI/UA the share of items with everyone in favour."
)


def _rows(table: FigureTable) -> list[Sequence[str]]:
    def named(title: str) -> str:
        number, dot, text = title.partition(". ")
        return Cell(title, {"Number": number, "Item": text}) if dot and table.header[0] == "Item" else title

    return [[named(title), *cells] for title, *cells in table.as_text()]


def priorities(report: Report, most: int | None = None) -> Iterator[Table]:
    """Give each score's table, with its domains together. `most` keeps only the best ranks."""
    for (name, header), own in groupby(
        priority_tables(report), lambda each: (each.ranked[0][1].name, each.header)
    ):
        parts, rows, is_cut = list(own), list[Sequence[str]](), False
        for part in parts:
            kept = [
                row
                for row, (_, each) in zip(_rows(part), part.ranked, strict=True)
                if each.rank <= (most or each.rank)
            ]
            domain, is_cut = part.ranked[0][1].domain, is_cut or len(kept) < len(part.rows)
            rows += [[domain or "Other items"]] * (len(parts) > 1) + kept
        title = (
            parts[0].title if len(parts) == 1 else f"{name} by domain, {parts[0].title.rpartition(', ')[2]}"
        )
        note = max((part.note for part in parts), key=len)
        if any(each.name in header for each in report.judgments.plan.scored_criteria):
            note += " Each criterion’s column has the panel’s average on it, rescaled to run from 0 to 1."
        yield Table(f"{title}{f': the first {most} ranks' * is_cut}.", header, rows, note, topic="Priorities")


def is_content_validity(row: Row) -> bool:
    """Say whether a rating is judged for content validity: by an index, or by 3 or 4 out of 4."""
    scale = row.measure.scale
    by_share = scale and (scale.min, scale.max) == (1, 4) and row.measure.is_share
    return bool(scale) and (
        row.entry.rule.method in ("cvi", "cvr") or bool(by_share and row.measure.favoured == "3–4")
    )


def indices(report: Report, table: ResultsTable) -> Iterator[Table]:
    """Give the indices that the protocol calls for. The data files have the others too."""
    with_cvi = any(map(is_content_validity, table.rows))
    for each in index_tables(report):
        made = Table(f"{each.title}.", each.header, _rows(each), each.note, topic=_TOPICS[each.key])
        if each.key != "indices":
            yield made
        elif with_cvi or "Kendall’s W" in each.header:
            has = {
                "content validity": "S-CVI/Ave" in each.header,
                "concordance": "Kendall’s W" in each.header,
            }
            caption = f"{listed([name for name in has if has[name]]).capitalize()} of the ratings."
            yield replace(made, caption=caption, note=f"{_CVI * has['content validity']} {each.note}".strip())


def agreement(report: Report) -> Iterator[Table]:
    """Give the agreement across items, where it describes five experts or more."""
    rounds = [
        each.model_copy(update={"agreement": [own for own in each.agreement if own.raters >= SMALLEST_GROUP]})
        for each in report.full_analysis.rounds
    ]
    for each in agreement_table(rounds, report.judgments.plan):
        rows = [[name, *map(_with_ends, each.header[1:], cells)] for name, *cells in each.as_text()]
        note = f"{each.note} ICC, intraclass correlation."
        yield Table(f"{each.title}.", each.header, rows, note, topic="Agreement")


def _with_ends(heading: str, text: str) -> str:
    """Give a spreadsheet a coefficient and the ends of its interval apart."""
    value, _, ends = text.removesuffix(")").partition(" (")
    names = heading, f"{heading}: from", f"{heading}: to"
    return (
        Cell(text, dict(zip(names, map(float, (value, *ends.split(" to "))), strict=True))) if ends else text
    )
