"""The analysis of ratings: distributions, verdicts, and the verdicts under other ways of counting."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal, Self

import numpy as np

from delphi.analysis.base.cells import Cells
from delphi.analysis.base.disclosure import fewest_shown
from delphi.analysis.base.family import Family
from delphi.analysis.base.judgments import History
from delphi.analysis.base.results import Comparisons, GroupResult, ItemResult, Result, any_too_small
from delphi.analysis.families.polls import Poll, PollCase
from delphi.i18n import _
from delphi.protocol.rules.bands import judged_scale
from delphi.protocol.rules.outcomes import TOO_FEW, Outcome
from delphi.protocol.rules.rule import FEWEST_ANSWERS, QUARTILES, Verdict, common_verdicts
from delphi.protocol.validation import checked
from delphi.questions.rating import Rating
from delphi.questions.scales import BANDS, Band, Scale, Span
from delphi.stats import Bools, Floats, Ints
from delphi.stats.ratings import descriptives as stats
from delphi.stats.ratings import stability
from delphi.stats.ratings.descriptives import Counts

Contrast = Literal["first-round", "equal-groups", "leavers-carried"]


class RatingFigures(Result):
    counts: dict[str, int]
    q1: float | None = None
    median: float | None = None
    q3: float | None = None
    bands: dict[Band, int]
    shares: dict[Band, float]
    support: float
    """The share in favour under the rule: the high band's, unless the rule has its own."""
    verdict: Verdict
    outcome: str | None
    """The protocol's word for the result, such as “Appropriate”. It is None where there is no rule."""


class GroupRatings(RatingFigures, GroupResult):
    unable: int


class Agreement(Result):
    """Indices of agreement and content validity for one item."""

    mean: float
    sd: float
    cv: float | None
    top_share: float
    """The share who gave the highest rating."""
    van_der_eijk: float
    tastle_wierman: float
    i_cvi: float
    modified_kappa: float
    cvr: float
    cvr_p: float
    aiken_v: float


class Stability(Result):
    """How the ratings changed since the previous round, among the people who rated in both."""

    unchanged: float
    net_change: float
    kappa: float | None
    wilcoxon_p: float | None
    """The signed-rank test's p-value, or None if no one changed."""
    mcnemar_p: float
    """McNemar's p-value for moves into and out of the ratings in favour."""


class Alternative(Result):
    """The verdict if the panel had been counted in another way."""

    n: int
    support: float
    verdict: Verdict
    outcome: str
    people: int = 0
    """The size of the smallest set of people whose figures this reveals, or 0."""

    @property
    def conclusion(self) -> Outcome:
        return Outcome(self.outcome, self.verdict)


class Movement(Result):
    """How people moved between the bands of the scale since the previous round."""

    flows: tuple[tuple[int, ...], ...]
    """Counts by the previous round's band (rows) and this round's (columns): low, middle, high."""
    left: tuple[int, ...]
    """For each band, how many had rated in it and gave no rating in this round, though they were asked."""
    joined: int
    by_rule: bool = False
    """True if the bands are those of the round's rule, and differ from the scale's own."""


class RatingResult(RatingFigures, ItemResult):
    kind: str = "rating"
    too_few: bool = False
    """True if too few answered to apply the rule. The verdict `none` then says nothing about agreement."""
    groups: tuple[GroupRatings, ...] = ()
    share_intervals: dict[Band, tuple[float, float]] = {}
    support_interval: tuple[float, float] = (0, 1)
    agreement: Agreement | None = None
    methods: dict[str, Verdict] = {}
    """The whole panel's verdict under each common rule, with the bands of the study's rule."""
    contrasts: dict[Contrast, Alternative] = {}
    stability: Stability | None = None
    movement: Movement | None = None

    @property
    def conclusion(self) -> Outcome | None:
        return Outcome(self.outcome, self.verdict) if self.outcome else None

    def drift(self, earlier: ItemResult) -> float | None:
        return self.stability.net_change if self.stability else None

    def for_panel(self, *, every_group: bool, may: Comparisons) -> Self:
        """Drop the figures from which those of a few people could be had by subtraction."""
        allowed = {"first-round": True, "equal-groups": every_group, "leavers-carried": may.leavers}
        shown = {
            name: other
            for name, other in self.contrasts.items()
            if allowed[name] and not any_too_small(other.people)
        }
        hidden = {} if may.stayers else {"movement": None, "stability": None}
        return self.model_copy(update={"contrasts": shown, **hidden})


RatingCase = PollCase[Rating, RatingResult]


def _by_band(counts: list[int], scale: Scale) -> dict[Band, int]:
    return {band: sum(counts[scale.columns(points)]) for band, points in scale.bands.items()}


def _figures(poll: Poll, tallies: Ints, outcomes: list[Outcome]) -> list[dict[str, Any]]:
    scale, rule, figures = poll.scale, poll.rule, []
    quartiles = scale.min + stats.percentiles(tallies[:, :-1], QUARTILES, method=rule.percentiles)
    names, favoured = [str(point) for point in scale.points], scale.columns(rule.in_favour(scale))
    for (*counts, unable), own, outcome in zip(tallies.tolist(), quartiles.tolist(), outcomes, strict=True):
        n, bands = sum(counts), _by_band(counts, scale)
        total = n + unable * rule.count_unable or 1
        figures.append(
            {
                "n": n,
                "unable": unable,
                "counts": dict(zip(names, counts, strict=True)),
                **dict(zip(("q1", "median", "q3"), own if n else [None] * 3, strict=True)),
                "bands": bands,
                "shares": {band: count / total for band, count in bands.items()},
                "support": sum(counts[favoured]) / total,
                "verdict": outcome.verdict,
                "outcome": outcome.label or None,
            }
        )
    return figures


@lru_cache(maxsize=4_096)  # A small panel gives the same few tallies over many items.
def _agreement(tally: tuple[int, ...], lowest: int, in_favour: float, total: float) -> Agreement:
    counts = np.array(tally)
    moments = stats.moments(counts)
    mean = lowest + moments.mean
    return Agreement(
        mean=mean,
        sd=moments.sd,
        cv=moments.sd / mean if lowest >= 0 and mean else None,
        top_share=counts[-1] / total,
        van_der_eijk=stats.van_der_eijk(counts),
        tastle_wierman=stats.tastle_wierman(counts),
        i_cvi=in_favour / total,
        modified_kappa=float(stats.modified_kappa(in_favour, total)),
        cvr=2 * in_favour / total - 1,
        cvr_p=float(stats.binomial_sf(in_favour, total)),
        aiken_v=moments.mean / (len(counts) - 1),
    )


def _contrasts(poll: Poll) -> dict[Contrast, Alternative]:
    tallies: dict[Contrast, Any] = {}
    if poll.history.previous:
        tallies["first-round"] = poll.tally(poll.history.first)
    if (weighted := poll.equally_weighted()) is not None:
        tallies["equal-groups"] = weighted
    if poll.leavers.any():
        tallies["leavers-carried"] = poll.by_group + poll.leavers
    found: dict[Contrast, Alternative] = {}
    fewest = fewest_shown(poll.history.plan, poll.history.question.id)
    for name, tally in tallies.items():
        panel = np.atleast_2d(tally).sum(axis=0)
        if (n := round(panel[:-1].sum())) >= FEWEST_ANSWERS:
            outcome = poll.judge(tally)
            found[name] = Alternative(
                n=n,
                support=poll.support(panel),
                verdict=outcome.verdict,
                outcome=outcome.label,
                people=poll.history.smallest_departure if name == "leavers-carried" else n * (n < fewest),
            )
    return found


def as_common_rules_see(tallies: Counts, poll: Poll) -> tuple[Counts, Scale]:
    """Give tallies the bands of the study's own rule, and mirror them if it favours low ratings."""
    scale = judged_scale(poll.scale, poll.rule)
    if scale.favoured != "low":
        return tallies, scale
    total = scale.min + scale.max
    low = Span(min=scale.min, max=total - scale.bands["high"][0])
    high = Span(min=total - scale.bands["low"][-1], max=scale.max)
    mirrored = np.concatenate([tallies[..., -2::-1], tallies[..., -1:]], axis=-1)
    return mirrored, Scale(min=scale.min, max=scale.max, low=low, high=high)


def _common_verdicts(poll: Poll) -> Mapping[str, Verdict]:
    """Judge the panel by the common rules. None of them can favour the middle of a scale."""
    tally, scale = as_common_rules_see(poll.panel, poll)
    return common_verdicts(tuple(tally.tolist()), scale) if scale.favoured == "high" else {}


def _since_last_round(poll: Poll) -> dict[str, Result]:
    earlier, scale = poll.history.previous, judged_scale(poll.scale, poll.rule)
    if earlier is None or (table := poll.turnover).sum() < FEWEST_ANSWERS:
        return {}
    favoured = scale.columns(poll.rule.in_favour(poll.scale))
    kept = table[favoured, favoured].sum()
    asked = np.flatnonzero(~np.isin(earlier.experts, poll.history.now.not_asked))
    left = poll.tally(earlier, asked).sum(axis=0)[:-1] - table.sum(axis=1)
    rows = (table[scale.columns(points)].sum(axis=0).tolist() for points in scale.bands.values())
    return {
        "stability": Stability(
            unchanged=table.trace() / table.sum(),
            net_change=stability.net_change(table),
            kappa=stability.quadratic_kappa(table),
            wilcoxon_p=stability.wilcoxon_test(table),
            mcnemar_p=stability.mcnemar_test(table[:, favoured].sum() - kept, table[favoured].sum() - kept),
        ),
        "movement": Movement(
            flows=tuple(tuple(_by_band(row, scale).values()) for row in rows),
            left=tuple(_by_band(left.tolist(), scale).values()),
            joined=poll.panel[:-1].sum() - table.sum(),
            by_rule=scale != poll.scale,
        ),
    }


class Ratings(Family[Rating, RatingResult]):
    """The family of ratings. A gathered answer is the rating, or NaN for "unable"."""

    result_type = RatingResult

    def claims(self, cells: Cells) -> Bools:
        return cells.filled("rating")

    def infer(self, item: str, facts: Mapping[str, Any], scale: Scale | None) -> Rating:
        scale = scale or checked(Scale, {end: facts[end] for end in ("min", "max") if end in facts})
        return checked(Rating, {"id": item, "text": facts.get("item_text", item), "scale": scale})

    def gather(self, question: Rating, cells: Cells, rows: Ints, judge: Ints) -> tuple[Floats, Bools]:
        given, scale = cells.numbers("rating")[rows], question.scale
        able = np.isfinite(given)
        ratings = np.where(able, given, np.nan)
        cells.require(rows, ~(ratings % 1 > 0), "rating", "“{cell}” is not a whole number.")
        cause = f"{{cell}} is not on the scale of {scale}. Correct it, or give the right scale (--scale)."
        cells.require(rows, ~((ratings < scale.min) | (ratings > scale.max)), "rating", cause)
        return ratings, able

    def summarise(self, history: History[Rating]) -> RatingCase:
        scale = history.question.scale
        poll = Poll(history, scale, history.rule, lambda responses: responses.answers)
        rows = list(poll.named_groups.values())
        panel, *groups = _figures(
            poll,
            np.vstack([poll.panel, poll.by_group[rows]]),
            [poll.outcome, *(poll.group_outcomes[row] for row in rows)],
        )
        total = int(poll.total(poll.panel))
        tally = tuple(poll.panel.tolist())
        too_few = poll.outcome == TOO_FEW or panel["n"] < FEWEST_ANSWERS
        if too_few and panel["n"] >= FEWEST_ANSWERS:
            panel["notes"] = (
                "The rule is applied by group, and the groups that it needs lack three answers.",
            )
        if not too_few:
            agreement = _agreement(tally[:-1], scale.min, poll.in_favour(poll.panel), total)
            panel |= _since_last_round(poll) | {"agreement": agreement}
        if not too_few and poll.rule.decides:
            panel |= {
                "contrasts": _contrasts(poll),
                "methods": _common_verdicts(poll),
            }
        result = RatingResult(
            item=history.question.item_id,
            criterion=history.question.criterion,
            round=history.now.round,
            too_few=bool(too_few),
            groups=tuple(
                GroupRatings(group=name, **own) for name, own in zip(poll.named_groups, groups, strict=True)
            ),
            share_intervals={band: stats.wilson_interval(n, total) for band, n in panel["bands"].items()},
            support_interval=stats.wilson_interval(int(poll.in_favour(poll.panel)), total),
            **panel,
        )
        return PollCase(history, result, (poll,))

    def describe(self, question: Rating, answer: float) -> str:
        return "Unable to score" if np.isnan(answer) else question.scale.worded(int(answer))

    def positions(self, question: Rating, answers: Floats) -> Floats:
        return answers

    def sides(self, question: Rating, positions: Floats) -> dict[str, Bools]:
        scale = question.scale
        sides = {
            _("Rated %(band)s", band=scale.span(band)): (positions >= points[0]) & (positions <= points[-1])
            for band in reversed(BANDS)
            if (points := scale.bands[band])
        }
        return {**sides, _("Unable to score"): np.isnan(positions)}
