"""Applying a selection to the results so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import fmean

from delphi.analysis.base.results import ItemResult
from delphi.analysis.families.choices import ChoiceFigures, ChoiceResult
from delphi.analysis.families.ranking_results import RankingResult
from delphi.analysis.families.ratings import RatingResult
from delphi.analysis.rounds.summary import Analysis
from delphi.protocol.plan import Plan
from delphi.protocol.rounds.audience import includes
from delphi.protocol.rounds.decisions import Status
from delphi.protocol.rounds.selection import Selection
from delphi.protocol.rules.outcomes import Outcome
from delphi.questions.base import BaseItem
from delphi.questions.choice import YES_NO
from delphi.questions.rating import Rating


@dataclass(frozen=True)
class Candidate:
    """An item, an option or a theme, with what a selection can ask about it."""

    key: str
    """The item's id, or the words of the option or theme."""
    merit: float | None = None
    """Its standing among the others. Higher is better."""
    picked: Fraction | None = None
    outcomes: tuple[Outcome, ...] = ()
    """Its one outcome, or one for each criterion if no rule combines them."""
    decision: Status | None = None
    domain: str = ""


def _has_outcome(candidate: Candidate, names: Sequence[str]) -> bool:
    """Whether all its outcomes are among these. Criteria whose verdicts differ leave an item undecided."""
    wanted, verdicts = {name.casefold() for name in names}, {each.verdict for each in candidate.outcomes}
    if (next(iter(verdicts)) if len(verdicts) == 1 else "none") in wanted:
        return True
    return bool(verdicts) and all(
        {each.label.casefold(), each.verdict} & wanted for each in candidate.outcomes
    )


def _qualifies(selection: Selection, candidate: Candidate) -> bool:
    if selection.decisions and (candidate.decision or not selection.outcomes):
        if candidate.decision not in selection.decisions:
            return False
    elif (candidate.decision == "exclude" and not selection.outcomes) or (
        selection.outcomes and not _has_outcome(candidate, selection.outcomes)
    ):
        return False
    if selection.picked_by is None:
        return True
    # Whole counts are compared, never rounded shares.
    share, limit = 100 * (candidate.picked or 0), Fraction(str(selection.picked_by))
    return share > limit if selection.strict else share >= limit


def select(selection: Selection, candidates: Sequence[Candidate]) -> list[str]:
    """Return the keys of the chosen candidates, in the order in which they were given."""
    kept = [each for each in candidates if _qualifies(selection, each)]
    if not selection.top:
        return [each.key for each in kept]
    merits = [
        (e.key, e.domain * selection.per_domain, round(e.merit, 9)) for e in kept if e.merit is not None
    ]
    rivals: dict[str, list[float]] = {}
    for _, domain, merit in merits:
        rivals.setdefault(domain, []).append(merit)
    least = {domain: sorted(own)[-selection.top :][0] for domain, own in rivals.items()}
    return [key for key, domain, merit in merits if merit >= least[domain]]


def latest_results(analysis: Analysis) -> dict[str, ItemResult]:
    """Return each question's result from the last round in which it was answered."""
    return {each.question_id: each for each in sorted(analysis.items, key=lambda each: each.round)}


def _share_of_yes(result: ItemResult) -> Fraction | None:
    if isinstance(result, ChoiceResult) and tuple(each.option for each in result.options) == YES_NO:
        return Fraction(result.options[0].count, result.n or 1)
    return None


def _merit(plan: Plan, result: ItemResult) -> float | None:
    """Return the mean rating from 0 to 1, the share who said yes, or the median estimate."""
    question = plan.questions[result.question_id]
    if isinstance(result, RatingResult) and isinstance(question, Rating) and result.n:
        mean = sum(int(point) * people for point, people in result.counts.items()) / result.n
        return (mean - question.scale.min) / (question.scale.max - question.scale.min)
    yes = _share_of_yes(result)
    return getattr(result, "median", None) if yes is None else float(yes)


def item_candidates(
    plan: Plan, analysis: Analysis, decisions: Mapping[str, Status | None]
) -> list[Candidate]:
    """List the items that have a result, other than open questions, lists and the experts' self-ratings."""
    latest, found = latest_results(analysis), []
    across = {each.item: each.conclusion for round in analysis.rounds for each in round.item_outcomes}
    ranked = [each for round in analysis.rounds for each in round.priorities if plan.scores]
    scores = {each.item: each.score for each in ranked if each.name == plan.scores[0].name}
    for item in plan.items:
        results = [
            latest[question.id]
            for question in plan.questions_of(item.id)
            if question.id in latest and not (question.is_prose or plan.indices.is_self_rating(question))
            if question.cell or question.kind == "yes-no" or not hasattr(question, "options")
        ]
        if not results:
            continue
        merits = [merit for each in results if (merit := _merit(plan, each)) is not None]
        own = tuple(each.conclusion for each in results if each.conclusion)
        found.append(
            Candidate(
                item.id,
                merit=scores.get(item.id) if scores else fmean(merits) if merits else None,
                picked=min(
                    (yes for each in results if (yes := _share_of_yes(each)) is not None), default=None
                ),
                outcomes=(across[item.id],) if item.id in across else own,
                decision=decisions.get(item.id),
                domain=item.domain,
            )
        )
    return found


def _choice_candidates(result: ChoiceResult, groups: Sequence[str]) -> list[Candidate]:
    rows: list[tuple[ChoiceFigures, int]] = [(result, result.n)]
    if groups and result.groups:
        rows = [(each, each.n) for each in result.groups if includes(groups, each.group)]
    people, found = sum(n for _, n in rows), []
    for place, each in enumerate(result.options if people else ()):
        own = [figures.options[place] for figures, _ in rows]
        picked = Fraction(sum(option.count for option in own), people)
        outcomes = tuple(Outcome("", option.verdict) for option in own)
        found.append(Candidate(each.option, float(picked), picked, outcomes))
    return found


def _ranking_candidates(result: RankingResult, groups: Sequence[str]) -> list[Candidate]:
    rows = [(each.options, each.n) for each in result.groups if includes(groups, each.group)]
    tables = rows if groups and result.groups else [(result.options, result.n)]
    people = sum(n for _, n in tables)
    return [
        Candidate(own[0].option, sum(e.points for e in own), Fraction(sum(e.voters for e in own), people))
        for own in (zip(*(options for options, _ in tables), strict=True) if people else ())
    ]


def option_candidates(source: BaseItem, analysis: Analysis, groups: Sequence[str] = ()) -> list[Candidate]:
    """List the options of a choice or a ranking in its own order, counting only the answers of `groups`.

    The order of the results would tell the next round's experts what the panel preferred.
    """
    match latest_results(analysis).get(source.id):
        case ChoiceResult() as result:
            found = _choice_candidates(result, groups)
        case RankingResult() as result:
            found = _ranking_candidates(result, groups)
        case _:
            found = []
    by_option = {each.key: each for each in found}
    return [by_option[option] for option in getattr(source, "options", ()) if option in by_option]
