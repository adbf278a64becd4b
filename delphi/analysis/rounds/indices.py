"""The indices of a round's ratings within each criterion, and the panel's authority coefficient."""

from collections.abc import Sequence
from itertools import compress
from statistics import fmean
from typing import Any

import numpy as np

from delphi.analysis.base.disclosure import fewest_shown
from delphi.analysis.base.judgments import Judgments
from delphi.analysis.base.results import (
    AgreementAcrossItems,
    AuthorityCoefficient,
    Boundaries,
    Coefficient,
    ContentValidity,
    CriterionIndices,
    ItemResult,
    Limit,
    RatingConcordance,
    Screening,
)
from delphi.analysis.families.ratings import Agreement, RatingResult
from delphi.protocol.indices import Values
from delphi.protocol.rules.rule import FEWEST_ANSWERS
from delphi.questions.choice import Choice
from delphi.questions.rating import Rating
from delphi.stats.rankings import voting
from delphi.stats.ratings import reliability
from delphi.stats.ratings.boundaries import boundary_values

_LIMITS: tuple[Limit, ...] = ("mean", "top_share", "cv")

_Rated = Sequence[tuple[Rating, Agreement]]


def _rated(judgments: Judgments, results: Sequence[ItemResult]) -> _Rated:
    """List the ratings that the panel may see, by id, so that no sum depends on the table's order."""
    plan = judgments.plan
    return [
        (question, result.agreement)
        for result in sorted(results, key=lambda result: result.question_id)
        if isinstance(result, RatingResult) and result.agreement
        if result.n >= fewest_shown(plan, result.question_id)
        if isinstance(question := plan.questions[result.question_id], Rating)
        and not plan.indices.is_self_rating(question)
    ]


def _content_validity(rated: _Rated) -> ContentValidity:
    indices = [agreement.i_cvi for _, agreement in rated]
    return ContentValidity(average=fmean(indices), universal=indices.count(1) / len(indices))


def content_validity(judgments: Judgments, results: Sequence[ItemResult]) -> ContentValidity | None:
    """Return the S-CVI of a whole round, unless its ratings are on several criteria."""
    rated = _rated(judgments, results)
    return _content_validity(rated) if len({question.criterion for question, _ in rated}) == 1 else None


def _concordance(judgments: Judgments, round: int, rated: _Rated) -> RatingConcordance | None:
    ratings = np.full((len(judgments.roster.experts), len(rated)), np.nan)
    for column, (question, _) in enumerate(rated):
        if responses := judgments.latest(question.id, round):
            ratings[responses.experts, column] = responses.answers
    blank = np.isnan(ratings)
    complete = ratings[~blank.any(axis=1)]
    if len(complete) < FEWEST_ANSWERS or not (found := voting.kendall_concordance(voting.ranks_of(complete))):
        return None
    left_out = int((~blank.all(axis=1)).sum()) - len(complete)
    return RatingConcordance(**vars(found), raters=len(complete), left_out=left_out)


def _boundaries(rated: _Rated, drop_failing: int) -> Boundaries | None:
    if len(rated) < 2:
        return None
    figures = np.array(
        [[getattr(agreement, name) for _, agreement in rated] for name in _LIMITS], dtype=float
    )
    found = boundary_values(*figures)
    failed = {
        q.item_id: tuple(compress(_LIMITS, own)) for (q, _), own in zip(rated, found.failed, strict=True)
    }
    decisions: dict[str, Screening] = {
        item: "drop" if len(own) >= drop_failing else "consider" if own else "keep"
        for item, own in failed.items()
    }
    return Boundaries(
        limits={name: limit for name, limit in zip(_LIMITS, found.limits, strict=True) if np.isfinite(limit)},
        failed={item: own for item, own in failed.items() if own},
        decisions=decisions,
    )


def _sets(judgments: Judgments, results: Sequence[ItemResult]) -> list[tuple[dict[str, Any], _Rated]]:
    """Sort the ratings into sets that share a criterion and a scale, each with the fields that name it."""
    by_domain, sets = (
        judgments.plan.indices.by_domain,
        dict[tuple[str, str, str], list[tuple[Rating, Agreement]]](),
    )
    for question, own in _rated(judgments, results):
        key = question.criterion or "", question.domain * by_domain, str(question.scale)
        sets.setdefault(key, []).append((question, own))
    return [
        (
            {"criterion": criterion or None, "domain": domain or None, "scale": scale, "items": len(rated)},
            rated,
        )
        for (criterion, domain, scale), rated in sorted(sets.items())
    ]


def _given_ratings(judgments: Judgments, round: int, rated: _Rated) -> reliability.Ratings:
    rounds = [own for question, _ in rated if (own := judgments.latest(question.id, round))]
    answers, experts = (
        np.concatenate([getattr(own, name) for own in rounds]) for name in ("answers", "experts")
    )
    given, scale = ~np.isnan(answers), rated[0][0].scale
    items, experts = np.arange(len(rounds)).repeat([len(own.experts) for own in rounds]), experts[given]
    raters = (np.bincount(experts) > 0).cumsum() - 1
    points = (answers[given] - scale.min).astype(np.intp)
    return reliability.Ratings(raters[experts], items[given], points, len(scale.points))


def _coefficient(found: reliability.Estimate | None) -> Coefficient | None:
    if found is None:
        return None
    # Rounding hides the order in which the experts were added up.
    return Coefficient(**{name: round(value, 9) + 0.0 for name, value in vars(found).items()})


def agreement_across_items(
    judgments: Judgments, round: int, results: Sequence[ItemResult]
) -> tuple[AgreementAcrossItems, ...]:
    """Measure the agreement over each set of two ratings or more."""
    found = []
    for place, rated in _sets(judgments, results):
        if len(rated) > 1:
            given = _given_ratings(judgments, round, rated)
            single, average = reliability.icc(given) or (None, None)
            found.append(
                AgreementAcrossItems(
                    **place,
                    raters=len(given.by_rater),
                    ratings=len(given.point),
                    kendall_w=_coefficient(reliability.kendall_w(given)),
                    icc_single=_coefficient(single),
                    icc_average=_coefficient(average),
                    gwet_ac2=_coefficient(reliability.gwet_ac2(given)),
                )
            )
    return tuple(found)


def indices(judgments: Judgments, round: int, results: Sequence[ItemResult]) -> tuple[CriterionIndices, ...]:
    """Work out the chosen indices for each set of ratings that share a criterion and a scale."""
    chosen = judgments.plan.indices
    if not (chosen.content_validity or chosen.kendall_w or chosen.boundary_values):
        return ()
    return tuple(
        CriterionIndices(
            **place,
            content_validity=_content_validity(rated) if chosen.content_validity else None,
            concordance=_concordance(judgments, round, rated) if chosen.kendall_w else None,
            boundaries=_boundaries(rated, chosen.drop_failing) if chosen.boundary_values else None,
        )
        for place, rated in _sets(judgments, results)
    )


def _mean_value(judgments: Judgments, round: int, id: str, values: Values) -> float | None:
    """Return the mean value of the last answers to an item, or to all the cells of a criterion."""
    given: list[float] = []
    for question in judgments.plan.questions.values():
        responses = (
            judgments.latest(question.id, round) if id == (question.criterion or question.id) else None
        )
        is_shown = responses and responses.able.sum() >= fewest_shown(judgments.plan, question.id)
        if responses and is_shown and isinstance(question, Rating | Choice):
            answers = question.scale.points if isinstance(question, Rating) else question.options
            worth = dict[object, float](zip(answers, values, strict=True))
            given += [worth[answer] for answer in responses.answers[responses.able].tolist()]
    return fmean(given) if given else None


def authority(judgments: Judgments, round: int) -> AuthorityCoefficient | None:
    """Return the panel's authority coefficient, if all its questions have enough answers."""
    if not (tables := judgments.plan.indices.authority):
        return None
    found = {id: _mean_value(judgments, round, id, values) for id, values in tables.tables.items()}
    means = {id: mean for id, mean in found.items() if mean is not None}
    if len(means) < len(found):
        return None
    familiarity, grounds = (
        fmean(means[id] for id in tables.familiarity),
        sum(means[id] for id in tables.grounds),
    )
    return AuthorityCoefficient(
        familiarity=familiarity, grounds=grounds, coefficient=(familiarity + grounds) / 2
    )
