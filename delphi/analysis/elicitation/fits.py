"""The library's `fit`, which fits every parametric family to each judgment of a quantity."""

from typing import Any

import numpy as np
import pandas as pd

from delphi.analysis.base.judgments import Judgments
from delphi.analysis.base.options import Options
from delphi.analysis.base.results import Result
from delphi.analysis.families.quantities.beliefs import has_curve, quantity_histories, without_curve
from delphi.analysis.families.quantities.expert_curves import points_of
from delphi.analysis.rounds.table import AGREED, tabulate
from delphi.collector import collector_paused
from delphi.errors import Refused
from delphi.questions.base import question_id
from delphi.stats import Floats, Ints
from delphi.stats.base.least_squares import concatenated_ranges
from delphi.stats.curves.distributions import DISTRIBUTIONS
from delphi.stats.curves.exact import ExactCurves
from delphi.stats.curves.fitting import EXACT, FAMILY_NAMES, CdfPoints, Fits, fit_families

_PERCENTILES = {"p1": 0.01, "p5": 0.05, "p50": 0.5, "p95": 0.95, "p99": 0.99}
_OPTIONS = Options(needs_ratings=False)
_P = np.array(list(_PERCENTILES.values()))


class Candidate(Result):
    """One family's fit to one judgment."""

    parameters: dict[str, float]
    sse: float
    miss: float
    """The largest distance from a stated probability."""
    admissible: bool
    """Whether the fit is determined, has a finite variance, and has its 1% and 99% points in the limits."""


class Judgment(Result):
    round: int
    expert: str
    item: str
    criterion: str | None = None

    @property
    def question_id(self) -> str:
        return question_id(self.item, self.criterion)


class Fit(Judgment):
    """The chosen curve, and every family that the limits allow."""

    family: str
    sse: float
    p1: float
    p5: float
    p50: float
    p95: float
    p99: float
    candidates: dict[str, Candidate]

    @property
    def parameters(self) -> dict[str, float]:
        return self.candidates[self.family].parameters if self.family in self.candidates else {}


class SetAside(Judgment):
    """A judgment that gives no curve, with the cause."""

    cause: str

    def __str__(self) -> str:
        return f"Set aside: {self.expert} on {self.question_id} in round {self.round}, because {self.cause}."


class Fitting(Result):
    fits: tuple[Fit, ...]
    set_aside: tuple[SetAside, ...]

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each judgment, with its chosen curve."""
        return pd.DataFrame(
            {**fit.model_dump(exclude={"candidates"}), "parameters": fit.parameters} for fit in self.fits
        ).dropna(axis="columns", how="all")


@collector_paused()  # Collections would take a third of the time on 1,000 judgments.
def fit(table: pd.DataFrame) -> Fitting:
    """Fit every family to each judgment of a quantity in a judgments table, and choose a curve.

    Raises `Refused`, naming the row by its index, if the table is wrong.
    """
    judgments = tabulate(table, _OPTIONS)
    names, points, set_aside = _collect_judgments(judgments)
    fits = fit_families(points)
    choice = fits.choose()
    percentiles = _percentiles(points, fits, choice.family).tolist()
    found = zip(
        names, choice.family.tolist(), choice.sse.tolist(), percentiles, _candidates(fits), strict=True
    )
    entries = [
        {
            **name,
            "family": FAMILY_NAMES[k],
            "sse": sse,
            "candidates": others,
            **dict(zip(_PERCENTILES, at, strict=True)),
        }
        for name, k, sse, at, others in found
    ]
    return Fitting.model_validate({"fits": entries, "set_aside": set_aside})


def _collect_judgments(judgments: Judgments) -> tuple[list[dict[str, Any]], CdfPoints, list[SetAside]]:
    names, beliefs, questions, set_aside = [], [], [], []
    for round in judgments.rounds:
        for history in quantity_histories(judgments, round):
            now, question = history.now, history.question
            place: dict[str, Any] = {
                "round": round,
                "item": question.item_id,
                "criterion": question.criterion,
            }
            panel = judgments.roster.experts[now.experts], now.answers
            for experts, answers in (
                [panel] if now.agreed is None else [panel, (np.array([AGREED]), now.agreed[None])]
            ):
                counted = has_curve(answers, question)
                names += [{**place, "expert": expert} for expert in experts[counted].tolist()]
                beliefs.append(answers[counted])
                questions.append(question)
                if len(beliefs[-1]) < len(answers) and answers is now.answers:
                    set_aside += [
                        SetAside(**place, expert=e, cause=c) for e, c in without_curve(history).items()
                    ]
    if not beliefs:
        raise Refused(
            "there is nothing to fit. Fill “probability” and “value”, or “lower”, “best” and “upper”."
        )
    return names, points_of(beliefs, questions), set_aside


def _candidates(fits: Fits) -> list[dict[str, Any]]:
    candidates: list[dict[str, Any]] = [{} for _ in range(fits.sse.shape[1])]
    fitted = ~np.isnan(fits.sse)
    for row, (name, family) in enumerate(DISTRIBUTIONS.items()):
        if not len(which := fitted[row].nonzero()[0]):
            continue
        parameters = family.parameters(fits.centre[row, which], fits.width[row, which])
        columns = (
            which,
            *parameters,
            fits.sse[row, which],
            fits.miss[row, which],
            fits.admissible[row, which],
        )
        first, second = family.names
        for k, a, b, sse, miss, admissible in zip(*(column.tolist() for column in columns), strict=True):
            candidates[k][name] = {
                "parameters": {first: a, second: b},
                "sse": sse,
                "miss": miss,
                "admissible": admissible,
            }
    return candidates


def _percentiles(points: CdfPoints, fits: Fits, chosen: Ints) -> Floats:
    found = np.empty((len(chosen), len(_P)))
    for row in set(chosen.tolist()) - {EXACT}:
        family, which = DISTRIBUTIONS[FAMILY_NAMES[row]], chosen == row
        y = family.quantile(_P, fits.centre[row, which, None], fits.width[row, which, None])
        found[which] = family.restore(y, points.lower[which, None], points.upper[which, None])
    for log in (False, True):
        if len(exact := np.flatnonzero((chosen == EXACT) & (points.positive == log))):
            found[exact] = _exact_percentiles(points.of(exact), log)
    return found.clip(points.lower[:, None], points.upper[:, None])


def _exact_percentiles(points: CdfPoints, log: bool) -> Floats:
    count, sizes = len(points.sizes), points.sizes
    p, x = padded = np.full((2, count, sizes.max()), np.nan)
    padded[:, np.arange(count).repeat(sizes), concatenated_ranges(0 * sizes, sizes)] = points.p, points.x
    with np.errstate(divide="ignore"):
        x, lower, upper = (
            np.log(v.clip(0)) if log else v for v in (x, points.lower[:, None], points.upper[:, None])
        )
    found = ExactCurves(p, x, lower=lower, upper=upper).quantile(_P)
    return np.exp(found.clip(-700, 700)) if log else found
