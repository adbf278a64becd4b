"""Headlines as an audience gets them: filled in for older summaries, and rounded for a small panel."""

from typing import cast

from delphi.analysis.base.judgments import History, Judgments
from delphi.analysis.base.results import ItemResult
from delphi.analysis.families.quantities.estimates import EstimateResult
from delphi.analysis.families.quantities.headline import of_estimates, without_extremes
from delphi.analysis.families.quantities.summary import QuantityResult
from delphi.analysis.rounds.summary import Analysis
from delphi.questions.quantity import Quantity


def _with_headline(result: ItemResult, judgments: Judgments) -> ItemResult:
    if isinstance(result, QuantityResult) and result.consensus and not result.headline:
        return result.with_headline(judgments.plan.pooling)
    if isinstance(result, EstimateResult) and result.median is not None and not result.headline:
        history = cast(History[Quantity], judgments.history(result.question_id, result.round))
        return result.model_copy(update={"headline": of_estimates(history, result.median, result.agreed)})
    return result


def with_headlines(analysis: Analysis, judgments: Judgments) -> Analysis:
    """Add the headlines that the first release did not store."""
    items = tuple(_with_headline(result, judgments) for result in analysis.items)
    is_same = all(new is old for new, old in zip(items, analysis.items, strict=True))
    return analysis if is_same else analysis.model_copy(update={"items": items})


def with_rounded_range(result: ItemResult, judgments: Judgments | None) -> ItemResult:
    """Round an estimate's range for the panel, where its ends would give single answers away."""
    if not (isinstance(result, EstimateResult) and result.headline):
        return result
    question = cast(Quantity, judgments.plan.questions[result.question_id]) if judgments else None
    return result.model_copy(update={"headline": without_extremes(result.headline, question)})
