"""Rows of the table of results as a spreadsheet's cells. Numbers stay numbers."""

from collections.abc import Callable, Iterator, Sequence

from delphi.analysis.families.quantities.estimates import EstimateResult
from delphi.reports.results.measures import percent_factor
from delphi.reports.results.stats import Stats
from delphi.reports.results.table import ResultsTable, Row

Cell = str | float | None
Column = tuple[str, Callable[[Row], Cell]]
_MOST_POINTS = 11
"""The most points of a scale that get a column each."""


def _percent(share: float | None) -> float | None:
    return None if share is None else 100 * share


def _is_quantity(row: Row) -> bool:
    return row.measure.kind == "quantity"


_OF_A_ROUND: dict[str, Callable[[Row, Stats], Cell]] = {
    "n": lambda row, own: own.n,
    "unable": lambda row, own: own.unable or None,
    "in favour (%)": lambda row, own: _percent(own.support),
    "in favour means": lambda row, own: f"Rated {band}" if (band := row.favoured_in(own)) else None,
    "median": lambda row, own: own.median,
    "Q1": lambda row, own: None if _is_quantity(row) else own.low,
    "Q3": lambda row, own: None if _is_quantity(row) else own.high,
    "range from": lambda row, own: own.low if _is_quantity(row) else None,
    "range to": lambda row, own: own.high if _is_quantity(row) else None,
    "range level (%)": lambda row, own: own.level,
    "source": lambda row, own: own.source,
    "mean": lambda row, own: None if own.place else own.mean,
    "SD": lambda row, own: own.sd,
    "place": lambda row, own: own.place,
    "place from": lambda row, own: own.place_low,
    "place to": lambda row, own: own.place_high,
    "mean rank": lambda row, own: own.mean if own.place else None,
    "outcome": lambda row, own: own.outcome.label if own.outcome else None,
    "note": lambda row, own: "An earlier wording, with another meaning" * (own.round in row.entry.reworded),
}


def _in_round(round: int, read: Callable[[Row, Stats], Cell]) -> Callable[[Row], Cell]:
    return lambda row: read(row, own) if (own := row.rounds.get(round)) else None


def _of_score(name: str, field: str) -> Callable[[Row], Cell]:
    return lambda row: next((getattr(each, field) for each in row.priorities if each.name == name), None)


def _at_point(point: int) -> Callable[[Row], Cell]:
    def count(row: Row) -> Cell:
        scale = row.measure.scale
        return (
            row.last.counts[point - scale.min]
            if scale and row.last.counts and point in scale.points
            else None
        )

    return count


def _options_chosen(row: Row) -> Cell:
    pairs = zip(row.measure.options, row.last.counts, strict=False) if row.measure.kind == "choice" else ()
    return "; ".join(f"{option}: {count}" for option, count in pairs)


def _estimate_range(end: str) -> Callable[[Row], Cell]:
    def read(row: Row) -> Cell:
        headline = result.headline if isinstance(result := row.last.result, EstimateResult) else None
        return percent_factor(row.entry.question) * getattr(headline.range, end) if headline else None

    return read


def _columns(table: ResultsTable, rows: Sequence[Row]) -> Iterator[Column]:
    decisions = table.decisions
    yield "Number", lambda row: row.entry.label
    yield "Item", lambda row: row.text
    yield "Criterion", lambda row: row.criterion
    yield "Option", lambda row: row.option
    yield "Domain", lambda row: row.domain
    yield "History", lambda row: table.origins.get(row.item)
    yield "Group", lambda row: table.group
    yield "Outcome", lambda row: row.outcome.label if row.outcome else None
    yield "Overall outcome", lambda row: row.item_outcome.label if row.item_outcome else None
    yield "Committee’s decision", lambda row: own.label if (own := decisions.get(row.item)) else None
    yield "Committee’s reason", lambda row: own.reason if (own := decisions.get(row.item)) else None
    yield "Another panel would agree (%)", lambda row: _percent(row.replication)
    yield (
        "Flags",
        lambda row: "; ".join(f.title + " (possible)" * (f.strength == "possible") for f in row.flags),
    )
    for score in table.plan.scores:
        for field, name in {
            "score": "score",
            "rank": "rank",
            "rank_low": "rank from",
            "rank_high": "rank to",
        }.items():
            yield f"{score.name}: {name}", _of_score(score.name, field)
    yield (
        "In favour means",
        lambda row: (
            row.measure.favoured and f"{'Rated' if row.measure.scale else 'Chose'} {row.measure.favoured}"
        ),
    )
    yield "Unit", lambda row: row.measure.unit
    for round in table.rounds:
        for name, read in _OF_A_ROUND.items():
            yield f"Round {round} {name}", _in_round(round, read)
    yield "Last round", lambda row: row.last.round
    scales = {id(scale): scale for row in rows if (scale := row.measure.scale)}.values()
    for point in sorted(
        {point for scale in scales if len(scale.points) <= _MOST_POINTS for point in scale.points}
    ):
        yield f"Last round rated {point}", _at_point(point)
    yield "Last round chose", _options_chosen
    if not table.group:
        yield "Last round off the scale", lambda row: str(row.last.result.off_scale or "")
        yield "Headline range from", _estimate_range("low")
        yield "Headline range to", _estimate_range("high")
    yield "Item id", lambda row: row.item


def _tidy(cell: Cell) -> Cell:
    """Drop a number's binary noise, and write a whole one without a point."""
    if not isinstance(cell, float):
        return None if cell == "" else cell
    return int(cell) if (cell := float(f"{cell:.10g}")).is_integer() and abs(cell) < 1e15 else cell


def sheet(table: ResultsTable, rows: Sequence[Row]) -> dict[str, list[Cell]]:
    """Return the columns by their headings, leaving out those that no row fills."""
    found = {name: [_tidy(read(row)) for row in rows] for name, read in _columns(table, rows)}
    return {
        name: own for name, own in found.items() if name in ("Number", "Item") or own.count(None) < len(own)
    }
