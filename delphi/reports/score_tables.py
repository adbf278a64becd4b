"""A report's priorities and indices as tables and sentences, for the summary, the pack and the terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TypeVar

from delphi.analysis.base.results import (
    AgreementAcrossItems,
    Boundaries,
    Coefficient,
    CriterionIndices,
    Priority,
    RoundResult,
)
from delphi.analysis.families.ratings import RatingResult
from delphi.formatting import fixed, from_to, percent
from delphi.protocol.plan import Plan
from delphi.questions.base import question_id
from delphi.reports.report import Report, ReportItem, Section

_MOST_CRITERIA = 6
"""The most criteria that fit across a table of scores. The data files have them all."""
_DECISIONS = ("drop", "consider", "keep")
RatingSet = TypeVar("RatingSet", CriterionIndices, AgreementAcrossItems)


@dataclass(frozen=True)
class FigureTable:
    """A table in which each row has a subject, which is an item or some words, and then its figures."""

    key: str
    """Its name in addresses."""
    title: str
    header: Sequence[str]
    rows: Sequence[tuple[Section | ReportItem | str, Sequence[str]]]
    note: str = ""
    essential: int = 3
    """How many of the figures' columns a phone shows."""
    ranked: Sequence[tuple[Section, Priority]] = ()
    """For a score, what its chart draws."""

    def as_text(self) -> list[list[str]]:
        return [
            [subject if isinstance(subject, str) else subject.title, *cells] for subject, cells in self.rows
        ]


def _without_empty_columns(table: FigureTable) -> FigureTable:
    kept = [k for k in range(len(table.header) - 1) if any(cells[k] for _, cells in table.rows)]
    header = [table.header[0], *(table.header[k + 1] for k in kept)]
    rows = [(subject, [cells[k] or "–" for k in kept]) for subject, cells in table.rows]
    essential = sum(k < table.essential for k in kept)
    return FigureTable(table.key, table.title, header, rows, table.note, essential, table.ranked)


def _figure(value: float | None, places: int = 2) -> str:
    return "" if value is None else fixed(value, places)


def _latest(report: Report, field: str) -> RoundResult | None:
    """Return the last round that has these figures. A meeting's vote, on a few items, is the last resort."""
    having = [round for round in report.analysis.rounds if getattr(round, field)]
    return max(having, key=lambda round: (round.round not in report.votes, round.round), default=None)


def priority_tables(report: Report) -> Iterator[FigureTable]:
    if not (round := _latest(report, "priorities")):
        return
    criteria = report.judgments.plan.criteria
    lists = groupby(round.priorities, lambda each: ", ".join(filter(None, (each.name, each.domain))))
    for number, (name, own) in enumerate(lists, 1):
        ranked = [(report.sections[each.item], each) for each in own if each.item in report.sections]
        if not ranked:
            continue
        used = {id for _, each in ranked for id in each.criteria}
        shown = [each for each in criteria if each.id in used and 1 < len(used) <= _MOST_CRITERIA]
        header = ["Item", "Rank", "95% interval", "Score", "Expert agreement", *(c.name for c in shown)]
        rows = [
            (
                section,
                [str(each.rank), each.interval, fixed(each.score, 3), _figure(each.agreement)]
                + [_figure(each.criteria.get(criterion.id)) for criterion in shown],
            )
            for section, each in ranked
        ]
        note = (
            "Scores run from 0 to 1. The interval holds the ranks that other panels like this one would "
            "often give, so read items whose intervals overlap as about level."
        )
        if any(each.round < round.round for _, each in ranked):
            note += " Items that were decided earlier are scored on their last answers."
        title = f"{name}, round {round.round}"
        yield _without_empty_columns(FigureTable(f"score-{number}", title, header, rows, note, 3, ranked))


def _named_sets(sets: Sequence[RatingSet], plan: Plan) -> list[tuple[str, RatingSet]]:
    """Name each set of ratings by what tells it from the round's others, and list them as the study does."""
    position = {each.id: k for k, each in enumerate(plan.criteria)}
    scales_differ = len({(each.criterion, each.domain) for each in sets}) < len(sets)
    named = []
    for each in sorted(sets, key=lambda each: position.get(each.criterion or "", -1)):
        criterion = plan.criteria_by_id.get(each.criterion or "")
        parts = [
            criterion.name if criterion else "",
            each.domain,
            f"Ratings from {each.scale}" * scales_differ,
        ]
        named.append(
            (", ".join(filter(None, parts)) or ("Other ratings" if position else "All ratings"), each)
        )
    return named


def _index_cells(round: int, each: CriterionIndices) -> list[str]:
    validity, w = each.content_validity, each.concordance
    return [
        str(round),
        _figure(validity.average if validity else None),
        _figure(validity.universal if validity else None),
        _figure(w.w if w else None, 3),
        *(
            (fixed(w.chi_square), "< 0.001" if w.p < 0.001 else fixed(w.p, 3), str(w.raters))
            if w
            else [""] * 3
        ),
        f"{each.items:,}",
    ]


def _indices_table(report: Report) -> Iterator[FigureTable]:
    plan = report.judgments.plan
    sets = [
        (name, r.round, each) for r in report.analysis.rounds for name, each in _named_sets(r.indices, plan)
    ]
    if not (plan.indices.kendall_w or any(each.criterion or each.domain for _, _, each in sets)):
        return  # One S-CVI is a sentence in the methods.
    rows = [
        (name, _index_cells(n, each)) for name, n, each in sets if each.content_validity or each.concordance
    ]
    header = [
        "Ratings",
        "Round",
        "S-CVI/Ave",
        "S-CVI/UA",
        "Kendall’s W",
        "Chi-square",
        "p",
        "Raters",
        "Items",
    ]
    lacks_w = plan.indices.kendall_w and not all(each.concordance for _, _, each in sets)
    note = "W is left out where too few rated every item, or no one rated the items differently." * lacks_w
    if rows:
        yield _without_empty_columns(FigureTable("indices", "Indices", header, rows, note, 4))


def _with_interval(found: Coefficient | None) -> str:
    return f"{fixed(found.value)} ({from_to(fixed(found.low), fixed(found.high))})" if found else ""


def agreement_table(rounds: Sequence[RoundResult], plan: Plan) -> Iterator[FigureTable]:
    rows = [
        (
            f"Round {round.round}" if name == "All ratings" else f"{name}, round {round.round}",
            [
                *map(_with_interval, (own.gwet_ac2, own.icc_single, own.icc_average, own.kendall_w)),
                f"{own.raters:,}",
                f"{own.items:,}",
            ],
        )
        for round in rounds
        for name, own in _named_sets(round.agreement, plan)
    ]
    header = [
        "Ratings",
        "Gwet’s AC2",
        "ICC, one expert",
        "ICC, panel’s mean",
        "Kendall’s W",
        "Experts",
        "Items",
    ]
    note = (
        "With 95% intervals; 1 is full agreement. AC2 says how close the ratings are. The ICC and W say how "
        "well experts tell the items apart, so they are low where all items are rated alike. Rounds with "
        "different items are not comparable."
    )
    if rows:
        yield _without_empty_columns(
            FigureTable("agreement", "Agreement across items", header, rows, note, 2)
        )


def _screened(
    report: Report, round: int, criterion: str | None, found: Boundaries
) -> Iterator[tuple[ReportItem, list[str]]]:
    for item, decision in found.decisions.items():
        entry = report.entries_by_id.get(question_id(item, criterion))
        for result in entry.results if entry else ():
            if entry and result.round == round and isinstance(result, RatingResult) and result.agreement:
                own, failed = result.agreement, found.failed.get(item, ())
                figures = {
                    "mean": fixed(own.mean),
                    "top_share": percent(own.top_share),
                    "cv": _figure(own.cv),
                }
                yield (
                    entry,
                    [decision.capitalize(), *(text + "*" * (k in failed) for k, text in figures.items())],
                )


def _boundary_tables(report: Report) -> Iterator[FigureTable]:
    if not (round := _latest(report, "indices")):
        return
    limits, rows = [], list[tuple[ReportItem, list[str]]]()
    for name, each in _named_sets(round.indices, report.judgments.plan):
        if found := each.boundaries:
            at = found.limits
            limits.append(
                (name, [fixed(at["mean"]), percent(max(at["top_share"], 0)), _figure(at.get("cv"))])
            )
            rows += _screened(report, round.round, each.criterion, found)
    if limits:
        header = ["Ratings", "Lowest mean", "Lowest full-score rate", "Highest CV"]
        yield FigureTable("limits", f"Boundary values, round {round.round}", header, limits)
        rows.sort(key=lambda row: (_DECISIONS.index(row[1][0].lower()), row[0].number))
        totals = ", ".join(f"{sum(r[1][0].lower() == d for r in rows):,} {d}" for d in reversed(_DECISIONS))
        note = f"In all: {totals}. A figure with * fails its limit. These classes do not change the verdicts."
        header = ["Item", "Class", "Mean", "Full-score rate", "CV"]
        yield FigureTable("screening", "Items against the boundary values", header, rows, note, 4)


def _authority_table(report: Report) -> Iterator[FigureTable]:
    rows = [
        (f"Round {round.round}", [fixed(own.grounds, 3), fixed(own.familiarity, 3), fixed(own.coefficient)])
        for round in report.analysis.rounds
        if (own := round.authority)
    ]
    if rows:
        header = ["Round", "Grounds (Ca)", "Familiarity (Cs)", "Authority (Cr)"]
        yield FigureTable("authority", "The panel’s authority coefficient", header, rows)


def index_tables(report: Report) -> Iterator[FigureTable]:
    yield from _indices_table(report)
    yield from agreement_table(report.analysis.rounds, report.judgments.plan)
    yield from _boundary_tables(report)
    yield from _authority_table(report)


def methods(report: Report) -> dict[str, str]:
    """Describe each score and index that the report holds, by its name."""
    plan, rounds = report.judgments.plan, report.analysis.rounds
    ranked = {each.name for round in rounds for each in round.priorities}
    sets = [each for round in rounds for each in round.indices]
    within = "criterion" if plan.criteria else "round"
    within = f"within each {within}{' and domain' * plan.indices.by_domain}"
    found = {
        score.name: f"{score.explain(plan.scored_criteria)} A rank’s interval is the middle 95% of its "
        "ranks in 1,000 panels drawn from the experts with replacement. Equal scores share the better rank."
        for score in plan.scores
        if score.name in ranked
    }
    if ranked and plan.indices.expert_agreement:
        found["Expert agreement"] = "This is the share who gave the commonest answer, averaged over criteria."
    if any(each.content_validity and (each.criterion or each.domain) for each in sets):
        found["Content validity"] = (
            f"An item’s index (I-CVI) is the share in favour. Taken {within}, S-CVI/Ave is their mean, and "
            "S-CVI/UA the share of items with everyone in favour."
        )
    if any(each.concordance for each in sets):
        found["Kendall’s W on ratings"] = (
            f"Each expert’s ratings rank the items, {within}. W is corrected for ties, and counts the "
            "experts who rated every item."
        )
    if any(round.agreement for round in rounds):
        found["Agreement across items"] = (
            f"It is taken {within}, from every rating that was given. AC2 has quadratic weights. The ICC is "
            "two-way, with random effects and absolute agreement. For this W, each expert ranks the items "
            "that they rated. The interval of AC2 allows for other items, that of W for other experts, and "
            "that of the ICC for both."
        )
    if any(each.boundaries for each in sets):
        found["Boundary values"] = (
            f"Over the items {within}, the limits of the mean and of the full-score rate are their mean less "
            "one standard deviation, and that of the coefficient of variation (CV) is its mean plus one. An "
            f"item that fails no limit is classed keep, one that fails {plan.indices.drop_failing} of the 3"
            f"{' or more' * (plan.indices.drop_failing < 3)} drop, and any other consider."
        )
    if any(round.authority for round in rounds):
        found["Authority coefficient"] = (
            "It is the mean of the experts’ familiarity and their grounds for judgment, as they rated both "
            "themselves. It weights no answer."
        )
    return found
