"""A report's priorities and indices as tables of data, with their part of the codebook."""

from collections.abc import Iterator, Sequence
from typing import Any

from delphi.analysis.base.results import RoundResult

_PLACES = {
    "priorities": ("item", "criterion", "round", "score", "measure", "value"),
    "indices": ("item", "criterion", "round", "domain", "scale", "measure", "value"),
}
_MEASURES = {
    "priorities": {
        "score": "The item’s score, from 0 to 1. With a criterion, the panel’s average on it",
        "rank": "The item’s rank, 1 being first. A score by domain ranks it within its domain",
        "rank_low": "The better end of the rank’s 95% interval",
        "rank_high": "The worse end of that interval",
        "n": "Experts whose answers count in the item’s score",
        "agreement": "The share who gave the commonest answer, averaged over the criteria",
    },
    "indices": {
        "items": "Rated items with three answers or more",
        "content_validity.average": "S-CVI/Ave",
        "content_validity.universal": "S-CVI/UA",
        "concordance.w": "Kendall’s W on the ratings, corrected for ties",
        "concordance.chi_square": "Friedman’s statistic for that W",
        "concordance.p": "Its p-value",
        "concordance.raters": "Experts who rated every item, and are counted in W",
        "boundaries.limits.mean": "The lowest mean that passes",
        "boundaries.limits.top_share": "The lowest full-score rate that passes",
        "boundaries.limits.cv": "The highest coefficient of variation that passes",
        "boundary_class": "The item’s class by the boundary values: keep, consider or drop",
        "authority.familiarity": "The panel’s familiarity (Cs)",
        "authority.grounds": "Its grounds for judgment (Ca)",
        "authority.coefficient": "Its authority coefficient (Cr)",
    },
}

Row = Sequence[Any]


def _measured(sheet: str, figures: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for measure in _MEASURES[sheet]:
        if (value := value_at(figures, measure)) is not None:
            yield measure, value


def value_at(figures: Any, path: str) -> Any:
    """Follow dotted keys into a result's JSON, or return None where one is missing."""
    for key in path.split("."):
        figures = (figures or {}).get(key)
    return figures


def _priorities(round: RoundResult) -> Iterator[Row]:
    for each in round.priorities:
        yield from (
            (each.item, "", round.round, each.name, *pair) for pair in _measured("priorities", vars(each))
        )
        yield from (
            (each.item, id, round.round, each.name, "score", mean) for id, mean in each.criteria.items()
        )


def _indices(round: RoundResult) -> Iterator[Row]:
    for each in round.indices:
        place = each.criterion or "", round.round, each.domain or "", each.scale
        yield from (("", *place, *pair) for pair in _measured("indices", each.to_dict()))
        for item, decision in each.boundaries.decisions.items() if each.boundaries else ():
            yield item, *place, "boundary_class", decision
    for pair in _measured("indices", round.model_dump(include={"authority"})):
        yield "", "", round.round, "", "", *pair


def score_sheets(rounds: Sequence[RoundResult]) -> tuple[dict[str, list[Row]], list[Row]]:
    """Return the sheets that have any rows, each with its header first, and their rows of the codebook."""
    sheets, codebook = dict[str, list[Row]](), list[Row]()
    for name, rows_of in (("priorities", _priorities), ("indices", _indices)):
        if rows := [row for round in rounds for row in rows_of(round)]:
            sheets[name], used = [_PLACES[name], *rows], {row[-2] for row in rows}
            codebook += [
                (key, f"measure of {name}", text) for key, text in _MEASURES[name].items() if key in used
            ]
    return sheets, codebook
