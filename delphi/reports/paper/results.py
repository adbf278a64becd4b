"""A paper's tables of results: by domain, by criterion, by round and by group."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import TypeVar

from delphi.analysis.families.ranking_results import RankingResult
from delphi.formatting import fixed, from_to, listed
from delphi.protocol.rules.outcomes import Outcome
from delphi.questions.rating import Rating
from delphi.reports.figures.layout import by_domain
from delphi.reports.paper.statistics import Series, count_cell, p_value
from delphi.reports.record.tables import BLANK, Cell, Table, without_empty_columns
from delphi.reports.results.stats import Stats
from delphi.reports.results.table import ResultsTable, Row, outcomes_in_order
from delphi.reports.wording import replication_in_brief

_MOST_ROUNDS, _MOST_IN_FULL, _MOST_ACROSS, _MOST_GROUPS = 4, 4, 8, 5
"""How many rounds, criteria in full and in brief, and groups fit across a page."""
_TERMS = {
    "IQR": "IQR, interquartile range",
    "SD": "SD, standard deviation",
    "CV": "CV, coefficient of variation",
    "CVR": "CVR, content validity ratio",
}
_HIDDEN = (
    "To keep members anonymous, a group’s figures are given only from five answers up, and only where "
    "those left out are five or more together, or no one. So a larger group can be among “All others”, "
    "to protect a small one."
)
_DASH = "A dash means that the item was not asked, or that too few answered it to give figures."
_BY_GROUP = (
    "The rule was applied by group, so an outcome can differ from what the whole panel’s figures suggest."
)
_EARLIER = "* The item then had an earlier wording, with another meaning."
T = TypeVar("T")


def chunks(members: Sequence[T], most: int) -> list[Sequence[T]]:
    size = -(-len(members) // -(-len(members) // most)) if members else 1
    return [members[k : k + size] for k in range(0, len(members), size)]


def with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def item_cell(row: Row, *, in_full: bool = False) -> Cell:
    """Name a row by its wording. `in_full` adds its criterion and its option to the item's."""
    if row.option and not in_full:
        return Cell(row.option, {"Option": row.option})
    unit = "" if row.criterion else row.measure.unit
    notes = [unit, f"dropped after round {row.last.round}" * row.entry.dropped]
    title = (row.full_title if in_full else row.title) + "".join(f" ({note})" for note in notes if note)
    values = {"Number": row.label or None, "Item": row.text, "Unit": unit or None}
    return Cell(
        title, values | ({"Criterion": row.criterion or None, "Option": row.option} if in_full else {})
    )


def outcome_cell(outcome: Outcome | None) -> Cell:
    return Cell(outcome.label, {"Outcome": outcome.label}) if outcome else Cell(BLANK, {})


def in_domains(rows: Iterable[Row], cells: Callable[[Row], Iterable[Sequence[str]]]) -> list[Sequence[str]]:
    """Lay out each row's lines under the heading of its domain."""
    ordered, found = by_domain(rows), list[Sequence[str]]()
    for domain, own in groupby(ordered, lambda row: row.domain):
        if lines := [line for row in own for line in cells(row)]:
            found += [[domain or "Other items"]] * bool(ordered[0].domain) + lines
    return found


def items_of(rows: Iterable[Row]) -> list[Row]:
    """Return the first row of each item."""
    found = dict[str, Row]()
    for row in rows:
        found.setdefault(row.item, row)
    return list(found.values())


def _scale_note(series: Series) -> str:
    if not isinstance(question := series.rows[0].entry.question, Rating):
        return ""
    scale, (low, high) = question.scale, question.anchors
    is_shared = all(getattr(row.entry.question, "anchors", ()) == (low, high) for row in series.rows)
    if not is_shared or (low, high) == ("Lowest", "Highest"):
        return f"from {scale}"
    return f"from {scale.min} (“{low}”) to {scale.max} (“{high}”)"


def _notes(series: Sequence[Series], table: Table, *more: str) -> Table:
    """Drop a table's empty columns, and explain its scales, marks and abbreviations below it."""
    table = without_empty_columns(table)
    scales = {_scale_note(each): each for each in series if each.rows[0].measure.scale}
    ran = [f"Ratings ran {words}." for words in scales]
    if len(scales) > 1:
        ranges = {each.name: each.rows[0].measure.scale for each in series if each.rows[0].measure.scale}
        alike = set(map(str, ranges.values()))
        each_ran = listed([f"from {scale} on “{name}”" for name, scale in ranges.items()])
        ran = [f"Ratings ran {each_ran if len(alike) > 1 else f'from {alike.pop()}'}."]
    words = {word.strip("(),.") for text in (*table.header, *table.spans, *more) for word in text.split()}
    cells = {cell for row in table.body for cell in row[1:]}
    is_unable = any(row.last.unable for each in series for row in each.rows) and "n" in table.header
    notes = [
        *ran,
        *more,
        "n leaves out those who were unable to answer." * is_unable,
        _DASH * (BLANK in cells),
        "; ".join(term for name, term in _TERMS.items() if name in words) + "." * bool(words & _TERMS.keys()),
        _EARLIER * any(isinstance(cell, Cell) and cell.endswith("*") for cell in cells),
    ]
    return replace(table, note=" ".join(filter(None, notes)))


def _rule_note(series: Sequence[Series]) -> str:
    """Warn where the whole panel's figures stand beside outcomes that were judged group by group."""
    return _BY_GROUP * any(row.outcome and row.entry.rule.by_group for each in series for row in each.rows)


def _titled(subject: str, series: Series, is_alone: bool) -> str:
    first = series.rows[0]
    kinds = {"rating": f"ratings from {first.measure.scale}", "quantity": "uncertain quantities"}
    name = (
        series.name or ""
        if is_alone or series.name
        else kinds.get(first.measure.kind, f"{first.measure.kind}s")
    )
    if first.criterion and first.measure.unit:
        name += f" ({first.measure.unit})"
    title = f"{subject}: {name}" if name else subject
    return title if title.endswith((".", "?", "!")) else f"{title}."


def _marked(cell: Cell, row: Row, round: int) -> Cell:
    if round not in row.entry.reworded or cell == BLANK:
        return cell
    return Cell(f"{cell}*", {**cell.values, "Wording": "An earlier one, with another meaning"})


def _concordance(result: object) -> str:
    if not isinstance(result, RankingResult) or result.kendall_w is None:
        return ""
    p = "" if result.p is None else f", p {'= ' * (result.p >= 0.001)}{p_value(result.p)}"
    return f"{fixed(result.kendall_w)} in round {result.round} (n = {result.n:,}{p})"


def _place_cell(stats: Stats) -> str:
    values = {"Rank": stats.place, "Rank: from": stats.place_low, "Rank: to": stats.place_high}
    return Cell(stats.written_place, values) if stats.place_low else stats.written_place or BLANK


def by_item(table: ResultsTable, series: Series, *, is_alone: bool) -> Table:
    """Give the leading statistic in each round, and the others as they last stood."""
    (lead, *others), first = series.statistics, series.rows[0]
    rounds = sorted({round for row in series.rows for round in row.rounds})
    rounds = rounds if len(rounds) <= _MOST_ROUNDS else [rounds[0], *rounds[1 - _MOST_ROUNDS :]]
    is_ranking, ends = first.measure.kind == "rank", {row.last.round for row in series.rows}
    if not rounds[1:] or lead.heading == "Answers":
        rounds, others = [], [lead, *others]
    last = (table.round_name(min(ends)) if len(ends) == 1 else "Last round asked") * bool(rounds)

    def cells(row: Row) -> Iterator[list[str]]:
        earlier = (_marked(lead.cell(row, row.rounds.get(n)), row, n).under(f"Round {n}") for n in rounds)
        own = [
            Cell(BLANK, {}) if is_ranking else count_cell(row.last),
            *(s.cell(row, row.last) for s in others),
        ]
        yield [
            item_cell(row),
            _place_cell(row.last),
            *earlier,
            *(each.under(last) if last else each for each in own),
            outcome_cell(row.outcome),
        ]

    rank = "Rank (95% interval)" if first.last.place_low else "Rank"
    header = ["Option" if first.option else "Item", rank, *map(table.round_name, rounds), "n"]
    spans = ["", "", *[lead.heading] * len(rounds), *[last] * (1 + len(others)), ""]
    has_domains = not first.option and any(row.domain for row in series.rows)
    rows = (
        [line for row in series.rows for line in cells(row)]
        if first.option
        else in_domains(series.rows, cells)
    )
    w = list(filter(None, map(_concordance, first.entry.results)))
    subject = (
        "Ranking"
        if is_ranking
        else "Results by domain"
        if has_domains
        else "Results"
        if first.option
        else "Results for each item"
    )
    made = Table(
        _titled(subject, series, is_alone),
        [*header, *(each.heading for each in others), "Outcome"],
        rows,
        spans=spans,
        topic="Results",
    )
    return _notes([series], made, f"Kendall’s W was {listed(w)}." * bool(w), _rule_note([series]))


def by_round(series: Series, *, is_alone: bool) -> Table:
    """Give every statistic in every round, a line for each."""

    def cells(row: Row) -> Iterator[list[str]]:
        name = item_cell(row)
        for round, own in row.rounds.items():
            chance = None if row.option else own.result.replication
            yield [
                name if round == min(row.rounds) else Cell("", name.values),
                _marked(Cell(str(round), {"Round": round}), row, round),
                count_cell(own),
                str(own.unable or ""),
                *(each.cell(row, own) for each in series.statistics),
                outcome_cell(own.outcome),
                "" if chance is None else replication_in_brief(chance).capitalize().replace(" times", ""),
            ]

    first, headings = series.rows[0], [each.heading for each in series.statistics]
    rows = (
        [line for row in series.rows for line in cells(row)]
        if first.option
        else in_domains(series.rows, cells)
    )
    header = ["Option" if first.option else "Item", "Round", "n", "Unable", *headings, "Outcome"]
    made = Table(
        _titled("Results in each round", series, is_alone),
        [*header, "Another panel would agree"],
        rows,
        topic="Rounds",
    )
    is_resampled = any(row[-1] for row in made.body)
    return _notes(
        [series], made, "How often another panel would agree is estimated by resampling." * is_resampled
    )


def _initials(outcomes: Iterable[Outcome]) -> dict[Outcome, str]:
    found = dict[Outcome, str]()
    for outcome in outcomes:
        letters = "".join(word[0] for word in outcome.label.split()).upper()[:3]
        found[outcome] = letters + str(len(found) + 1) * (letters in found.values())
    return found


def _in_brief(series: Series, row: Row, letters: dict[Outcome, str]) -> Cell:
    """Put a criterion's two main statistics and its outcome in one cell."""
    first, *second = (each.cell(row, row.last) for each in series.statistics if each.is_judged)
    words = (
        f"{first.partition(' (')[0]} ({second[0].partition(' (')[0]})" if second and first != BLANK else first
    )
    values = {
        name: value
        for cell in (first, *second, outcome_cell(row.outcome))
        for name, value in cell.values.items()
    }
    return Cell(f"{words} {letters[row.outcome]}" if row.outcome else words, values).under(series.name)


def _brief_legend(series: Sequence[Series], letters: dict[Outcome, str]) -> Iterator[str]:
    named = dict[str, list[str]]()
    for each in series:
        first, *second = (s.heading for s in each.statistics if s.is_judged)
        words = f"{first.partition(' (')[0]} ({second[0].partition(' (')[0]})" if second else first
        named.setdefault(words, []).append(each.name)
    for words, names in named.items():
        yield f"{listed(names) if len(named) > 1 else 'Cells'}: {words[0].lower()}{words[1:]}."
    if letters:
        yield "; ".join(f"{own}, {outcome.label}" for outcome, own in letters.items()) + "."


def _matrix(series: Sequence[Series], is_brief: bool, part: str) -> Table:
    rows = [row for each in series for row in each.rows]
    letters = _initials(outcomes_in_order(rows, [row.outcome for row in rows if row.outcome]))
    cells_of = [{row.item: row for row in each.rows} for each in series]
    judged = [[own for own in each.statistics if own.is_judged] for each in series]
    names = [with_unit(each.name, each.rows[0].measure.unit) for each in series]

    def cells(first: Row) -> Iterator[list[str]]:
        line: list[str] = [item_cell(first)]
        for each, by_id, own in zip(series, cells_of, judged, strict=True):
            if (row := by_id.get(first.item)) is None:
                line += [BLANK] * (1 if is_brief else len(own) + 1)
            elif is_brief:
                line.append(_in_brief(each, row, letters))
            else:
                found = *(s.cell(row, row.last) for s in own), outcome_cell(row.outcome)
                line += [cell.under(each.name) for cell in found]
        yield [*line, first.item_outcome.label if first.item_outcome else BLANK]

    header = (
        names if is_brief else [name for own in judged for name in (*(s.heading for s in own), "Outcome")]
    )
    spans = [name for name, own in zip(names, judged, strict=True) for _ in range(len(own) + 1)]
    sizes, ends = [row.last.n for row in rows], {row.last.round for row in rows}
    size = f"{min(sizes):,}" if min(sizes) == max(sizes) else from_to(f"{min(sizes):,}", f"{max(sizes):,}")
    when = f"round {min(ends)}" if len(ends) == 1 else "each item’s last round"
    made = Table(
        f"Results by criterion{part}, in {when}.",
        ["Item", *header, "Overall outcome"],
        in_domains(sorted(items_of(rows), key=lambda row: row.entry.number), cells),
        spans=() if is_brief else ["", *spans, ""],
        topic="Criteria",
    )
    legend = _brief_legend(series, letters) if is_brief else ()
    return _notes(series, made, f"Each figure rests on {size} answers.", *legend, _rule_note(series))


def by_criterion(series: Sequence[Series]) -> Iterator[Table]:
    """Set an item's criteria side by side."""
    parts = chunks(series, _MOST_ACROSS)
    for own in parts:
        part = f" ({own[0].name} to {own[-1].name})" * (len(parts) > 1)
        yield _matrix(own, len(series) > _MOST_IN_FULL, part)


def _outside_groups(row: Row) -> Stats | None:
    """Return the ratings outside the groups shown, which a reader could get by subtraction anyway."""
    last = row.last
    groups = [own for each in last.result.groups if (own := row.of_group(each.group))]
    n = last.n - sum(each.n for each in groups)
    if not (n and isinstance(question := row.entry.question, Rating) and last.counts):
        return None
    counts = tuple(total - sum(each.counts[k] for each in groups) for k, total in enumerate(last.counts))
    unable = last.unable - sum(each.unable for each in groups)
    in_favour = sum(counts[question.scale.columns(last.rule.in_favour(question.scale))])
    support = in_favour / (n + unable * last.rule.count_unable)
    return Stats(last.round, last.result, last.rule, n, unable, None, counts, support)


def by_group(table: ResultsTable, series: Series, *, is_alone: bool) -> Iterator[Table]:
    """Give each group's share or median, and under a rule by group all that the rule looks at."""
    present = {each.group for row in series.rows for each in row.last.result.groups}
    first, has_others = series.rows[0], any(map(_outside_groups, series.rows))
    names: list[str | None] = [*(name for name in table.groups if name in present), *[None] * has_others]
    shown = [each for each in series.statistics if each.is_judged][: 2 if first.entry.rule.by_group else 1]

    def cells(groups: Sequence[str | None], row: Row) -> Iterator[list[str]]:
        line: list[str] = [item_cell(row)]
        for name in groups:
            own = row.of_group(name) if name else _outside_groups(row)
            found = count_cell(own), *(each.cell(row, own) for each in shown)
            line += [cell.under(name or "All others") for cell in found]
        yield [*line, outcome_cell(row.outcome)]

    for groups in chunks(names, _MOST_GROUPS) if present and names[1:] else ():
        lines = [line for row in series.rows for line in cells(groups, row)] if first.option else None
        header = ["n", *(each.heading for each in shown)]
        made = Table(
            _titled("Results by group, in the last round asked", series, is_alone),
            ["Option" if first.option else "Item", *header * len(groups), "Outcome"],
            lines or in_domains(series.rows, partial(cells, groups)),
            spans=["", *(name or "All others" for name in groups for _ in header), ""],
            topic="Groups",
        )
        yield _notes([series], made, _HIDDEN * has_others)
