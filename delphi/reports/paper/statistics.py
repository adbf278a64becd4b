"""The statistics that a protocol's rule names, as the columns of a paper's tables."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from delphi.analysis.families.quantities.estimates import EstimateResult
from delphi.analysis.families.ranking_results import RankingResult
from delphi.formatting import fixed, number
from delphi.protocol.conditions.evaluation import measure
from delphi.protocol.conditions.parts import (
    NAMED_ANSWERS,
    Answers,
    Comparison,
    Condition,
    Disagreement,
    Joined,
    Not,
    Scoped,
)
from delphi.protocol.plan import Plan
from delphi.questions.rating import Rating
from delphi.questions.scales import Scale
from delphi.reports import headline_text
from delphi.reports.record.tables import BLANK, Cell
from delphi.reports.results.measures import percent_factor
from delphi.reports.results.stats import Stats
from delphi.reports.results.table import Row

_MOST_OPTIONS = 6
_NOTHING = Cell(BLANK, {})
_NAMES = {
    "cvr": "CVR",
    "kappa": "Modified kappa",
    "binomial_p": "Binomial p",
    "min": "Lowest",
    "max": "Highest",
}


class Statistic(NamedTuple):
    heading: str
    read: Callable[[Row, Stats], Cell | None]
    is_judged: bool = True
    """Whether the rule looks at it. A table that is short of room keeps only these."""

    def cell(self, row: Row, stats: Stats | None) -> Cell:
        has_figures = stats is not None and stats.n and not stats.is_withheld
        return (self.read(row, stats) if stats and has_figures else None) or _NOTHING


def count_cell(stats: Stats | None) -> Cell:
    return Cell(f"{stats.n:,}", {"n": stats.n}) if stats else _NOTHING


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else fixed(p, 3)


def _percent(heading: str, share: float | None, stats: Stats) -> Cell | None:
    return None if share is None else Cell(stats.rule.percent(share), {f"{heading} (%)": 100 * share})


def _support(heading: str, row: Row, stats: Stats) -> Cell | None:
    cell = _percent(heading, stats.support, stats)
    if cell and (band := row.favoured_in(stats)):
        return Cell(f"{cell} (rated {band})", {f"Rated {band} (%)": 100 * (stats.support or 0)})
    return cell


def _median(row: Row, stats: Stats) -> Cell:
    ends = ("Range from", "Range to") if row.measure.kind == "quantity" else ("Q1", "Q3")
    values = {"Median": stats.median, ends[0]: stats.low, ends[1]: stats.high, "Range level (%)": stats.level}
    return Cell(row.with_range(stats), values)


def _mean(row: Row, stats: Stats) -> Cell | None:
    if stats.mean is None:
        return None
    write = fixed if row.measure.scale else number
    spread = "" if stats.sd is None else f" ({write(stats.sd)})"
    return Cell(write(stats.mean) + spread, {"Mean": stats.mean, "SD": stats.sd})


def _iqr(row: Row, stats: Stats) -> Cell | None:
    if stats.low is None or stats.high is None:
        return None
    return Cell(number(width := stats.high - stats.low), {"IQR width": width})


def _cv(row: Row, stats: Stats) -> Cell | None:
    if stats.sd is None or stats.mean is None or stats.mean <= 0:
        return None
    return Cell(fixed(cv := stats.sd / stats.mean), {"CV": cv})


def _off_scale(row: Row, stats: Stats) -> Cell | None:
    label, found = getattr(row.entry.question, "off_scale", ""), stats.result.off_scale
    return _percent(label, found.share if found else 0, stats) if stats.n == stats.result.n else None


def _headline(row: Row, stats: Stats) -> Cell | None:
    question, result = row.entry.question, stats.result
    if not (isinstance(result, EstimateResult) and (own := result.headline)):
        return None
    factor, agreed = percent_factor(question), ", agreed" * (result.agreed is not None)
    values = {"Result": own.p50, "Result from": own.range.low, "Result to": own.range.high}
    words = headline_text.figures(question, own) + agreed  # type: ignore[arg-type]
    return Cell(words, {name: factor * value for name, value in values.items()})


def _of_condition(heading: str, part: Comparison | Disagreement, row: Row, stats: Stats) -> Cell | None:
    """Work out a rating's statistic with the evaluator that judged it."""
    if not isinstance(question := row.entry.question, Rating):
        return None
    value = float(measure(part, stats.rule.sample(np.array([*stats.counts, stats.unable]), question.scale)))
    if isinstance(part, Disagreement):
        return Cell(words := "Yes" if value else "No", {heading: words})
    if part.statistic == "share":
        return _percent(heading, value / 100, stats)
    writers: dict[str, Callable[[float], str]] = {"binomial_p": p_value, "cvr": fixed, "kappa": fixed}
    write = writers.get(part.statistic, number)
    return Cell(write(value), {heading: value})


def _answers_named(answers: Answers, scale: Scale) -> str:
    if answers in ("mode", "unable"):
        return "Gave the commonest answer" if answers == "mode" else "Unable to score"
    points = scale.bands[NAMED_ANSWERS[answers]] if isinstance(answers, str) else answers
    low, high = number(max(points[0], scale.min)), number(min(points[-1], scale.max))
    return f"Rated {low}" if low == high else f"Rated {low}–{high}"


def _tests(condition: Condition | None, criterion: str) -> Iterator[Comparison | Disagreement]:
    """Yield what a condition tests, except on criteria other than this one."""
    match condition:
        case Comparison() | Disagreement():
            yield condition
        case Joined(_, parts):
            yield from (test for part in parts for test in _tests(part, criterion))
        case Not(inner):
            yield from _tests(inner, criterion)
        case Scoped(scope, inner) if scope.over == "group" or scope.name in ("", criterion):
            yield from _tests(inner, criterion)


def _judged(row: Row) -> Iterator[Statistic]:
    """Yield a column for each figure that the rule compares with a limit."""
    question, rule = row.entry.question, row.entry.rule if row.entry.rule.decides else row.entry.item_rule
    scale = question.scale if isinstance(question, Rating) else None
    cases = rule.on(scale).cases if rule.decides and (scale or not rule.has_settings) else ()
    for part in (test for _, condition in cases for test in _tests(condition, row.measure.criterion)):
        name = part.statistic if isinstance(part, Comparison) else ""
        if name in ("median", "q1", "q3"):
            yield Statistic(row.measure.summary_title, _median)
        elif name in ("mean", "sd"):
            yield Statistic("Mean (SD)", _mean)
        elif name in ("iqr", "cv"):
            yield Statistic("IQR width", _iqr) if name == "iqr" else Statistic("CV", _cv)
        elif scale and name != "n":
            heading = _NAMES.get(name, "Disagreement")
            if isinstance(part, Comparison) and part.answers and name in ("share", "count"):
                heading = _answers_named(part.answers, scale) + ", n" * (name == "count")
            yield Statistic(heading, partial(_of_condition, heading, part))


def _of_option(field: str, heading: str, row: Row, stats: Stats) -> Cell | None:
    options = stats.result.options if isinstance(stats.result, RankingResult) else ()
    value = next((getattr(each, field) for each in options if each.option == row.option), None)
    if value is None or field == "top_half":
        return _percent(heading, value, stats)
    return Cell(number(value, 5) if field == "points" else fixed(value, 3), {heading: value})


def _mean_rank(row: Row, stats: Stats) -> Cell | None:
    return None if stats.mean is None else Cell(fixed(stats.mean), {"Mean rank": stats.mean})


def _chose(position: int, row: Row, stats: Stats) -> Cell | None:
    return _percent(row.measure.options[position], stats.shares[position], stats)


def _every_answer(row: Row, stats: Stats) -> Cell:
    shares = zip(row.measure.options, stats.shares, strict=False)
    words = "; ".join(f"{option}: {stats.rule.percent(share)}" for option, share in shares if share)
    return Cell(words, {"Answers": words})


def _statistics(row: Row, plan: Plan, *, with_mean: bool, is_shared: bool) -> Iterator[Statistic]:
    own = row.measure
    median, mean = Statistic(own.summary_title, _median), Statistic("Mean (SD)", _mean)
    match own.kind:
        case "rank":
            yield Statistic("Mean rank", _mean_rank)
            asked = {"points": True, "top_half": plan.indices.top_half, "importance": plan.indices.importance}
            for name, heading in zip(asked, ("Points", "In the top half", "Importance"), strict=True):
                yield from [Statistic(heading, partial(_of_option, name, heading), False)] * asked[name]
        case "option":
            yield Statistic("Chose it", partial(_support, "Chose it"))
        case "choice" if own.is_yes_no or (is_shared and len(own.options) <= _MOST_OPTIONS):
            yield from (Statistic(name, partial(_chose, k), k == 0) for k, name in enumerate(own.options))
        case "choice":
            yield Statistic("Answers", _every_answer)
        case "quantity":
            yield median
            yield Statistic("Result from", lambda _, stats: Cell(stats.source, {"From": stats.source}), False)
        case "rating" | "estimate":
            rated = f"Rated {own.favoured}"
            support = Statistic(rated, partial(_support, rated))
            yield {"support": support, "mean": mean, "median": median}[own.statistic]
            yield from _judged(row)
            yield from [mean._replace(is_judged=False)] * with_mean
            yield median._replace(is_judged=False)
            if own.kind == "estimate" and not row.outcome:
                yield Statistic("Result (first round’s range)", _headline, False)
            if label := getattr(row.entry.question, "off_scale", ""):
                yield Statistic(label, _off_scale)


@dataclass(frozen=True)
class Series:
    """Rows that have the same columns, and so share a table."""

    statistics: Sequence[Statistic]
    """The first is the one that stands for a row."""
    rows: list[Row] = field(default_factory=list)

    @property
    def name(self) -> str:
        """Its criterion, or the wording of its list."""
        first = self.rows[0]
        return first.entry.question.text if first.option else first.criterion


def series_of(rows: Sequence[Row], plan: Plan, *, with_mean: bool) -> list[Series]:
    """Sort rows into tables. `with_mean` adds the mean where the rule does not look at it."""
    sizes, known, found = Counter(id(row.measure) for row in rows), {}, dict[object, Series]()
    for row in rows:
        off_scale = getattr(row.entry.question, "off_scale", "")
        alike = id(row.measure), id(row.entry.rule), id(row.entry.item_rule), off_scale
        if alike not in known:
            columns = dict[str, Statistic]()
            for each in _statistics(row, plan, with_mean=with_mean, is_shared=sizes[id(row.measure)] > 1):
                columns.setdefault(each.heading, each)
            key = row.measure.criterion, row.option and row.id, str(row.measure.scale), *columns
            known[alike] = found.setdefault(key, Series(list(columns.values())))
        known[alike].rows.append(row)
    return [series for series in found.values() if series.statistics]
