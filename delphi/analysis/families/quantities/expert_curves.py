"""The experts' curves as the protocol wants them pooled: exact, or fitted."""

from collections.abc import Sequence

import numpy as np

from delphi.analysis.base.judgments import History, Judgments
from delphi.analysis.families.quantities.beliefs import exact_curves, has_curve, quantity_histories
from delphi.questions.quantity import Quantity
from delphi.stats import Bools, Floats, Ints
from delphi.stats.curves.exact import Curves
from delphi.stats.curves.fitted import FittedCurves
from delphi.stats.curves.fitting import CHOOSABLE, CdfPoints, ChosenFits, fit_families


def points_of(beliefs: Sequence[Floats], questions: Sequence[Quantity]) -> CdfPoints:
    """Join several items' beliefs into one batch for fitting."""
    p, x = np.concatenate([each.swapaxes(0, 1).reshape(2, -1) for each in beliefs], axis=1)
    experts, stated = [len(each) for each in beliefs], ~np.isnan(p)
    widths = np.repeat([each.shape[2] for each in beliefs], experts)
    sizes = np.bincount(np.arange(len(widths)).repeat(widths)[stated], minlength=len(widths))
    facts = np.array([(*question.limits, question.scale == "log") for question in questions], dtype=float)
    lower, upper, log = facts.repeat(experts, axis=0).T
    return CdfPoints(p[stated], x[stated], sizes, lower, upper, log == 1)


def _choices(histories: Sequence[History[Quantity]]) -> list[ChosenFits]:
    beliefs = [each.now.answers[has_curve(each.now.answers, each.question)] for each in histories]
    choice = fit_families(points_of(beliefs, [each.question for each in histories]), CHOOSABLE).choose()
    ends = np.cumsum([len(each) for each in beliefs])
    return [choice.of(np.arange(end - len(each), end)) for each, end in zip(beliefs, ends, strict=True)]


def _round_choices(judgments: Judgments, round: int) -> dict[int, ChosenFits]:
    histories = quantity_histories(judgments, round)
    return {id(each.now): choice for each, choice in zip(histories, _choices(histories), strict=True)}


def chosen_fits(history: History[Quantity]) -> ChosenFits:
    """Return the chosen fit of each expert who has a curve.

    A whole round is fitted at once, which costs little more than one item.
    """
    return (history.across_items(_round_choices) or {}).get(id(history.now)) or _choices([history])[0]


def curves_of(history: History[Quantity], who: Bools | Ints) -> Curves:
    """Return the selected experts' curves, exact or fitted as the protocol says."""
    question, beliefs = history.question, history.now.answers
    exact = exact_curves(beliefs[who], question)
    if history.plan.pooling.curves == "exact":
        return exact
    choice = chosen_fits(history).of((has_curve(beliefs, question).cumsum() - 1)[who])
    return FittedCurves(
        exact, choice, limits=np.array(question.limits, dtype=float), log=question.scale == "log"
    )
