"""A report's figures as one long table, with its codebook."""

from collections.abc import Iterator, Sequence
from typing import Any

from delphi.analysis.families.registry import FAMILIES
from delphi.reports.paper.score_sheets import score_sheets, value_at
from delphi.reports.record.item_changes import item_changes
from delphi.reports.record.study_history import StudyHistory
from delphi.reports.report import Report

Sheet = list[Sequence[Any]]
"""A table as a list of rows, of which the first is the header."""

_COLUMNS = {
    "item": "The item’s id. The table of items has its wording and unit",
    "criterion": "The criterion on which the item was judged, or empty for its outcome across criteria",
    "round": "The round’s number",
    "group": "The stakeholder group, or empty for the whole panel",
    "option": "The option of a choice or ranking, or the point on a rating scale",
    "measure": "What the value is: one of the measures below",
    "value": "Not rounded. Shares and probabilities run from 0 to 1",
}
_POINTS = {"p5": "5th percentile", "p50": "Median", "p95": "95th percentile"}
_CURVES = {
    "": "the group’s typical answer",
    "headline.": "the result: the agreed judgment, the protocol’s pool, or plain estimates’ first round",
    "consensus.": "the agreed judgment, or else the typical answer (the median of each quantile)",
    "pools.linear.": "the equal-weight linear pool",
    "pools.log.": "the equal-weight logarithmic pool",
    "pools.quantile-average.": "the quantile average",
    "pools.histogram.": "the pooled histograms",
    "pools.bayesian.": "the Bayesian normal pool",
    "first_pool.": "the linear pool of the same people’s first answers",
}
_MEASURES = {
    "n": "People who gave a judgment",
    "unable": "People who said that they could not judge",
    "not_asked": "People who answered the round, but were not shown this item",
    "count": "People who gave this rating or chose this option",
    "q1": "Lower quartile",
    "median": "Median",
    "q3": "Upper quartile",
    "mean": "Mean",
    "sd": "Sample standard deviation",
    "agreement.mean": "Mean rating",
    "agreement.sd": "Sample standard deviation of the ratings",
    "agreement.cv": "Coefficient of variation",
    "agreement.top_share": "Full-score rate: the share who gave the highest rating",
    "agreement.i_cvi": "The item’s content validity index",
    "agreement.modified_kappa": "That index, corrected for chance",
    "agreement.cvr": "Content validity ratio",
    "off_scale.count": "People who gave the answer off the scale, such as “Never”",
    "off_scale.share": "Their share of all who gave a judgment or that answer",
    "shares.low": "Share of ratings in the scale’s low band",
    "shares.high": "Share of ratings in the scale’s high band",
    "support": "Share in favour, as the consensus rule counts it",
    "verdict": "Under the study’s consensus rule: in, out or none",
    "outcome": "The protocol’s word for the verdict",
    "share": "Share of people who chose or ranked this option",
    "place": "The option’s place, 1 being first",
    "place_low": "The best place in the option’s 95% interval, from resampling the ballots",
    "place_high": "The worst place in that interval",
    "points": "The option’s points",
    "mean_rank": "The option’s mean rank",
    "top_half": "Share of voters who put the option in the top half",
    "importance": "The option’s mean of 1/rank, with 0 where it was not ranked",
    "kendall_w": "Kendall’s W, from 0 (no agreement) to 1",
    "correlation": "The correlation that the median answer implies",
    **{
        f"{path}{p}": f"{point} of {curve}" for path, curve in _CURVES.items() for p, point in _POINTS.items()
    },
    "headline.source": "Where the result comes from: agreed, first-round, or the name of a pool",
    "headline.at_level.level": "The level of the protocol’s ranges, in percent, where it is not 90",
    "headline.at_level.low": "The lower end of the result’s range at that level",
    "headline.at_level.high": "Its upper end",
    "consensus.pool_mass": "Probability that the linear pool gives to the consensus’s 90% range",
    "consensus.first_pool_mass": "The same under the pool of first answers",
    "change.paired": "People who also answered the round before",
    "change.unchanged": "Of those, how many kept their answer",
    "kept_at_least": "Where that count is withheld, the share who kept their answer is at least this. "
    "It is 0.75, 0.5, or 0 for about half or fewer",
    **{name: meaning for family in FAMILIES.values() for name, meaning in family.measures.items()},
}


def _figures(entry: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """Yield the option, the measure and the value of each figure in a result."""
    for measure in _MEASURES:
        if (value := value_at(entry, measure)) is not None:
            yield "", measure, value
    yield from ((point, "count", n) for point, n in entry.get("counts", {}).items())
    for option in entry.get("options", ()):
        yield from ((option["option"], measure, value) for _, measure, value in _figures(option))


def sheets(report: Report, account: StudyHistory) -> dict[str, Sheet]:
    rows: Sheet = []
    for result in report.analysis.items:
        entry = result.model_dump(mode="json")
        entry["outcome"] = result.conclusion and result.conclusion.label  # not an event's own `outcome`
        entry["verdict"] = result.conclusion and result.conclusion.verdict
        for part in (entry, *entry["groups"]):
            place = result.item, result.criterion or "", result.round, part.get("group", "")
            rows += [(*place, *each) for each in _figures(part)]
    for round in report.analysis.rounds:
        for judged in round.item_outcomes:
            rows += [(judged.item, "", round.round, "", *each) for each in _figures(judged.to_dict())]
    used, plan = {row[-2] for row in rows}, report.judgments.plan
    answered = {result.question_id for result in report.analysis.items}
    items = [(q, plan.numbers[id]) for id, q in plan.questions.items() if id in answered]
    found: dict[str, Sheet] = {
        "results": [[*_COLUMNS], *rows],
        "items": [
            ("item", "criterion", "number", "kind", "domain", "text", "unit"),
            *(
                (
                    q.item_id,
                    q.criterion or "",
                    number if q.cell else int(number),
                    q.kind,
                    q.domain,
                    q.text,
                    getattr(q, "unit", ""),
                )
                for q, number in items
            ),
        ],
        "changes": [
            ("item", "from_round", "change", "detail"),
            *((each.item, each.round, each.what, each.detail) for each in item_changes(account)),
        ],
        "codebook": [
            ("name", "is", "meaning"),
            *((name, "column of results", meaning) for name, meaning in _COLUMNS.items()),
            *((name, "measure", meaning) for name, meaning in _MEASURES.items() if name in used),
            ("number", "column of items", "The item’s number in the pack’s tables and figures"),
            ("kind", "column of items", "How the item was asked"),
            ("domain", "column of items", "The heading under which it was asked"),
            ("text", "column of items", "Its wording in the last round"),
            ("unit", "column of items", "The unit of its values"),
            ("from_round", "column of changes", "The first round to which the change applied"),
            ("change", "column of changes", "What was done to the item"),
            (
                "detail",
                "column of changes",
                "The reason, or the earlier wording to which earlier rounds belong",
            ),
        ],
    }
    if not plan.criteria:
        found |= {name: [(row[0], *row[2:]) for row in found[name]] for name in ("results", "items")}
        found["codebook"] = [row for row in found["codebook"] if row[0] != "criterion"]
    scored, codebook = score_sheets(report.analysis.rounds)
    return found | scored | {"codebook": [*found["codebook"], *codebook]}
