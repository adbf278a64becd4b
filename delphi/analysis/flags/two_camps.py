"""The flag `two-camps`: the answers form separate clusters, which a median hides."""

from collections.abc import Mapping
from itertools import pairwise
from math import ceil, exp, log, sqrt

import numpy as np

from delphi.analysis.base.results import Flag
from delphi.analysis.families.quantities.beliefs import MEDIAN_AND_90, to_natural, to_working
from delphi.analysis.families.quantities.summary import QuantityCase
from delphi.analysis.families.ratings import RatingCase
from delphi.analysis.flags import pictures
from delphi.analysis.flags.stances import Stances
from delphi.formatting import count, listed, number
from delphi.questions.scales import format_points
from delphi.stats import Floats
from delphi.stats.base.robust import is_wild, mean_deviation
from delphi.stats.pooling.estimate_clusters import FEWEST_IN_CAMP, camps_of_estimates
from delphi.stats.pooling.quantity_clusters import camps_among, rounding_step, spread_ties
from delphi.stats.ratings.bimodality import bimodality_log_bayes_factor, find_valley

NEEDED_IN_RATINGS = {6: 16.5, 10: 6.4, 15: 3.05, 30: 3.7, 60: 2}
NEEDED_IN_BELIEFS = {4: 20, 8: 9.5}
"""The Bayes factor that is needed, by panel size. It is higher for small panels, which chance splits more."""
SMALLEST_CAMP = 0.07
FEWEST_RATINGS, FEWEST_BELIEFS, FEWEST_ESTIMATES = 5, 4, 2 * FEWEST_IN_CAMP
_NINETY_IN_SDS = 3.29


def _convincing(log_bayes_factor: float, needed: Mapping[int, float], n: int) -> bool:
    return log_bayes_factor >= log(np.interp(n, list(needed), list(needed.values())))


def in_ratings(case: RatingCase) -> Flag | None:
    (poll,) = case.polls
    counts, scale, n = poll.panel[:-1], poll.scale, case.result.n
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    if (counts == peaks).all():  # The counts have no dip between peaks.
        return None
    evidence = bimodality_log_bayes_factor(counts, lowest=scale.min)
    coarseness = max(7 / len(counts), 1) ** 2  # On a short scale, chance leaves a gap more often.
    if not _convincing(evidence - log(coarseness), NEEDED_IN_RATINGS, n):
        return None
    gap = find_valley(counts, fewest=max(2 if n <= 16 else 3, ceil(SMALLEST_CAMP * n)))
    if gap is None:
        return None
    camps = [
        (int(counts[gap.stop :].sum()), scale.points[gap.stop :]),
        (int(counts[: gap.start].sum()), scale.points[: gap.start]),
    ]
    (larger, majority), (smaller, minority) = sorted(camps, key=lambda camp: -camp[0])
    between, median = n - larger - smaller, case.result.median or 0
    return Flag(
        code="two-camps",
        title="Two camps",
        message=(
            f"{larger:,} people rated this {format_points(majority)} "
            f"and {smaller:,} rated it {format_points(minority)}, "
            f"with {between or 'no one'} between. The median of {number(median)} hides that."
        ),
        advice="Read both camps’ reasons, and check that they understood the item alike. Report the split.",
        degree=smaller / n,
        evidence={
            "p": exp(-evidence),
            "log_bayes_factor": evidence,
            "minority": smaller,
            "split": scale.min + (gap.start + gap.stop - 1) / 2,
        },
        picture=pictures.of_tallies(
            poll, {"All ratings": poll.panel}, mark=(gap.start + gap.stop) / 2, mark_label="Gap"
        ),
    )


def _logged_if_skewed(own: Floats) -> Floats:
    """Take logarithms if the experts' ranges widen with their estimates, so that a long tail is no camp."""
    if own.min() <= 0 or (np.log(own[:, 2]) <= np.log(own[:, 0])).any():
        return own
    return min(
        own, np.log(own), key=lambda values: round(mean_deviation(np.log(values[:, 2] - values[:, 0])), 9)
    )


def _standard_deviations(own: Floats) -> Floats:
    """Return each expert's standard deviation."""
    return (own[:, 2] - own[:, 0]) / _NINETY_IN_SDS


def _standardised(own: Floats, natural: Floats) -> Floats | None:
    """Express the sorted medians in typical standard deviations, with the experts' rounding undone."""
    evened = _logged_if_skewed(own)
    doubt, stated = (
        float(np.median(_standard_deviations(evened))),
        float(np.median(_standard_deviations(natural))),
    )
    if min(doubt, stated) <= 0:
        return None
    medians: Floats = (evened[:, 1] - evened[0, 1]) / doubt
    if not (step := rounding_step(natural[:, 1], doubt=stated)):
        return medians
    # People round the numbers that they state, and in logarithms a step shrinks as the numbers grow.
    stretch = np.ones(len(own)) if np.array_equal(evened, natural) else 1 / natural[:, 1]
    return spread_ties(medians, step * stretch / doubt)


def _dips(case: QuantityCase, low: float, high: float) -> bool:
    """Return whether the pooled density dips between two camps' centres."""
    centres, reach = np.linspace(low, high, 13), (high - low) / 8
    below, up_to = (case.curves.cdf(centres + side * reach).mean(axis=0) for side in (-1, 1))
    heights = up_to - below
    return bool(heights[3:-3].min() <= 0.85 * min(heights[:2].max(), heights[-2:].max()))


def in_beliefs(stances: Stances) -> Flag | None:
    case = stances.case
    assert isinstance(case, QuantityCase)
    n, own = case.result.n, case.curves.quantile(MEDIAN_AND_90)
    # A wild answer would make any one cluster fit badly, and so pass for evidence of several.
    own = own[~np.any([is_wild(each) for each in to_natural(own, case.history.question).T], axis=0)]
    if len(own) < FEWEST_BELIEFS:
        return None
    own = own[own[:, 1].argsort()]
    standardised = _standardised(own, to_natural(own, case.history.question))
    found = None if standardised is None else camps_among(standardised, smallest=SMALLEST_CAMP)
    if found is None or not _convincing(found.log_bayes_factor, NEEDED_IN_BELIEFS, n):
        return None
    camps = [own[start:stop, 1] for start, stop in found.bounds]
    centres, sizes = [float(np.median(camp)) for camp in camps], [len(camp) for camp in camps]
    if not all(_dips(case, low, high) for low, high in pairwise(centres)):
        return None

    lower, upper = max(pairwise(camps), key=lambda pair: min(map(len, pair)))
    gap, strays = (lower[-1] + upper[0]) / 2, n - sum(sizes)
    places = [
        f"{size:,}{'' if k else ' experts put this'} near {stances.worded(centre)}"
        for k, (size, centre) in enumerate(zip(sizes, centres, strict=True))
    ]
    return Flag(
        code="two-camps",
        title="Two camps" if len(camps) == 2 else "Separate camps",
        message=(
            f"{listed(places)}, and their ranges hardly meet. "
            + (f"{count(strays, 'other is', 'others are')} in no camp. " if strays else "")
            + f"One median and range would {'speak for neither camp' if len(camps) == 2 else 'hide that'}."
        ),
        advice="Ask what each camp assumes. If the split stays, report the linear pool, which keeps it.",
        degree=(sum(sizes) - max(sizes)) / n,
        evidence={
            "p": exp(-found.log_bayes_factor),
            "log_bayes_factor": found.log_bayes_factor,
            "camps": len(camps),
            "minority": min(sizes),
            "split": stances.natural(gap),
        },
        picture=stances.picture({"Middle estimates": own[:, 1]}, mark=gap, mark_label="Gap"),
    )


def in_estimates(stances: Stances) -> Flag | None:
    question, working = stances.case.history.question, np.sort(stances.now[stances.is_tame(stances.now)])
    low, high = question.limits
    found = camps_of_estimates(to_natural(working, question), span=high - low)
    if found is None:
        return None
    lower, upper = np.split(working, [found.below])
    larger, smaller = sorted((lower, upper), key=len, reverse=True)
    ends = stances.natural(lower[-1]), stances.natural(upper[0])
    split = sqrt(ends[0]) * sqrt(ends[1]) if ends[0] > 0 and not question.event else sum(ends) / 2
    return Flag(
        code="two-camps",
        title="Two camps",
        message=(
            f"{len(larger):,} people put this near {stances.worded(float(np.median(larger)))} and "
            f"{len(smaller):,} near {stances.worded(float(np.median(smaller)))}, with few between. "
            f"The median of {stances.worded(float(np.nanmedian(stances.now)))} hides that."
        ),
        advice="Check that both camps used the same unit, and ask what each assumes. Report the split.",
        strength="clear" if found.is_clear else "possible",
        degree=len(smaller) / len(working),
        evidence={"minority": len(smaller), "split": split, "separation": found.separation},
        people=len(smaller),
        picture=stances.picture(
            {"Estimates": working}, mark=float(to_working(np.array(split), question)), mark_label="Gap"
        ),
    )
