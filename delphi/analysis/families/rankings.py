"""The analysis of rankings and budgets of points: by several methods, by group, and against the last vote."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np

from delphi.analysis.base.cells import Cells
from delphi.analysis.base.family import Case, Family
from delphi.analysis.base.judgments import History
from delphi.analysis.families.ballots import Ballots, gather_ballots, options_of, scores_of
from delphi.analysis.families.ranking_results import (
    Comparison,
    GroupRanking,
    PanelStanding,
    RankingResult,
    Standing,
)
from delphi.formatting import listed, number
from delphi.protocol.rules.rule import FEWEST_ANSWERS
from delphi.protocol.validation import checked
from delphi.questions.choice import CANNOT_SAY, Option
from delphi.questions.ranking import Ballot, Points, Ranking
from delphi.questions.scales import Scale
from delphi.stats import Bools, Floats, Ints
from delphi.stats.rankings import voting
from delphi.stats.rankings.priorities import place_intervals

_DESCRIBED = 5


class _Observed(Ballot):
    """A list of options that is known only from a table, with no protocol."""

    options: tuple[Option, ...] = ()
    options_are_items: bool = False


class _ObservedRanking(_Observed, Ranking):
    pass


class _ObservedPoints(_Observed, Points):
    pass


@dataclass(frozen=True)
class RankingCase(Case[Ballot, RankingResult]):
    scores: Floats
    """The points given, with one row for each ballot and the options in the result's order."""
    ranks: Floats


def _rows(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    cells = (np.asarray(column, dtype=object).tolist() for column in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


def _count(options: list[str], scores: Floats, ranks: Floats) -> dict[str, Any]:
    points = scores.sum(axis=0).round(9)
    return {
        "option": options,
        "place": voting.places_of(points),
        "points": points,
        "voters": np.count_nonzero(scores, axis=0),
        "share": points / points.sum(),
        "mean_rank": ranks.mean(axis=0),
        "top_half": ((scores > 0) & (ranks <= len(options) / 2)).mean(axis=0),
        "importance": ((scores > 0) / ranks).mean(axis=0).round(12),
    }


def _lookalikes(options: list[str]) -> tuple[str, ...]:
    """Warn of options that are spelt almost alike, since a typing slip would split an option's points."""
    spellings: dict[str, list[str]] = {}
    for option in sorted(options):
        plain = " ".join(normalize("NFKC", option).casefold().rstrip(".").split())
        spellings.setdefault(plain, []).append(f"“{option}”")
    return tuple(f"{listed(own)} look alike, but are counted apart." for own in spellings.values() if own[1:])


def _kendall_w(ranks: Floats) -> float | None:
    found = voting.kendall_concordance(ranks)
    return found.w if found else None


def _since_last_vote(
    history: History[Ballot], options: list[str], points: Floats
) -> tuple[dict[str, Any], float | None]:
    """Return each option's move since the last vote, and that vote's Kendall's W, unless it was too small."""
    earlier = history.previous
    if earlier is None or earlier.able.sum() < FEWEST_ANSWERS:
        return {}, None
    scores = scores_of(earlier.answers)[earlier.able]
    totals = dict(zip(options_of(earlier.answers), scores.sum(axis=0).tolist(), strict=True))
    kept = np.array([option in totals for option in options])
    then = np.array([totals[option] for option in options if option in totals])
    before = voting.places_of(then)
    columns = {name: np.full(len(options), None) for name in ("place_before", "moved", "share_before")}
    columns["place_before"][kept] = before
    columns["moved"][kept] = before - voting.places_of(points[kept])
    columns["share_before"][kept] = then / scores.sum()
    return columns, _kendall_w(voting.ranks_of(scores))


def _compare_groups(scores: Floats, ranks: Floats, groups: Ints) -> tuple[dict[str, Any], Comparison | None]:
    """Return the order if each group had the same weight, and how far the groups agree."""
    counted = np.flatnonzero(np.bincount(groups) >= FEWEST_ANSWERS)
    if len(counted) < 2:
        return {}, None
    totals = np.array([scores[groups == group].sum(axis=0) for group in counted]).round(9)
    shares, members = totals / totals.sum(axis=1, keepdims=True), np.isin(groups, counted)
    p = voting.group_permutation_test(ranks[members], groups[members])
    places = voting.places_of(shares.mean(axis=0))
    return {"place_equal_groups": places}, Comparison(kendall_w=_kendall_w(voting.ranks_of(totals)), p=p)


class Rankings(Family[Ballot, RankingResult]):
    result_type = RankingResult
    one_row = False

    def claims(self, cells: Cells) -> Bools:
        listed = cells.filled("option") & cells.of_kind("ranking", "points")
        return cells.filled("rank") | listed | cells.filled("points")

    def infer(self, item: str, facts: Mapping[str, Any], scale: Scale | None) -> Ballot:
        folded = "labels" in facts
        text = facts.get("item_text", item.capitalize() if item in ("ranking", "points") else item)
        model: type[_Observed] = _ObservedPoints if facts.get("points") else _ObservedRanking
        question = checked(model, {"id": item, "text": text, "options_are_items": folded})
        question._labels = facts.get("labels", {})
        return question

    def gather(self, question: Ballot, cells: Cells, rows: Ints, judge: Ints) -> tuple[Ballots, Bools]:
        return gather_ballots(cells, question.column, rows, judge)

    def summarise(self, history: History[Ballot]) -> RankingCase:
        question, now = history.question, history.now
        scores, groups = scores_of(now.answers)[now.able], now.groups[now.able]
        basics: dict[str, Any] = {
            "item": question.item_id,
            "criterion": question.criterion,
            "round": now.round,
            "n": len(scores),
            "unable": len(now.able) - len(scores),
            "options_are_items": isinstance(question, _Observed) and question.options_are_items,
        }
        if not len(scores):
            return RankingCase(history, RankingResult(**basics), scores, scores)
        order = np.argsort(-scores.sum(axis=0).round(9), kind="stable")
        options, scores = [options_of(now.answers)[k] for k in order], scores[:, order]
        ranks, prefer = voting.ranks_of(scores), voting.pairwise_preferences(scores)
        count, agreement = _count(options, scores, ranks), voting.kendall_concordance(ranks)
        first = scores == scores.max(axis=1, keepdims=True)
        count["firsts"] = firsts = (first / first.sum(axis=1, keepdims=True)).sum(axis=0).round(9)
        count["schulze"] = schulze = voting.schulze_places(prefer)
        if len(scores) >= FEWEST_ANSWERS:
            count["place_low"], count["place_high"] = place_intervals(scores, rng=np.random.default_rng(0))
        moved, w_before = _since_last_vote(history, options, count["points"])
        combined, comparison = _compare_groups(scores, ranks, groups)
        winner, leading = voting.condorcet_winner(prefer), np.flatnonzero(schulze == 1)
        all_beaten = np.greater(prefer.T, prefer)[leading].any(axis=1).all()
        methods = {"points": count["place"], "schulze": schulze, "firsts": voting.places_of(firsts)}
        own = scores[0][scores[0] > 0]
        result = RankingResult(
            **basics,
            options=tuple(PanelStanding(**row) for row in _rows(count | moved | combined)),
            top=round(own.mean() + (len(own) - 1) / 2) if isinstance(question, Ranking) else None,
            pairwise=prefer.tolist(),
            condorcet_winner=None if winner is None else options[winner],
            circle=voting.condorcet_cycle(prefer, int(leading[0])) if all_beaten else (),
            methods={
                method: tuple(options[k] for k in np.flatnonzero(places == 1))
                for method, places in methods.items()
            },
            kendall_w=agreement and agreement.w,
            chi_square=agreement and agreement.chi_square,
            p=agreement and agreement.p,
            kendall_w_before=w_before,
            groups=tuple(
                GroupRanking(
                    group=name,
                    n=who.sum(),
                    options=tuple(Standing(**row) for row in _rows(_count(options, scores[who], ranks[who]))),
                    kendall_w=_kendall_w(ranks[who]),
                )
                for name, members in history.by_group().items()
                if (who := members[now.able]).any()
            ),
            comparison=comparison,
            notes=_lookalikes(options),
        )
        return RankingCase(history, result, scores, ranks)

    def own(self, question: Ballot, answer: np.void) -> dict[str, float]:
        """Return the place, or the points, of each option that got any."""
        scores = np.array(answer.item())
        given = voting.places_of(scores) if isinstance(question, Ranking) else scores
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
        return {options_of(answer)[k]: float(given[k]) for k in order}

    def describe(self, question: Ballot, answer: np.void) -> str:
        form = "{1}. {0}" if isinstance(question, Ranking) else "{0}: {1}"
        parts = [
            form.format(label if len(label) <= 20 else f"{label[:19]}…", number(given))
            for option, given in self.own(question, answer).items()
            if (label := question.label(option))
        ]
        return ", ".join(parts[:_DESCRIBED]) + "…" * (len(parts) > _DESCRIBED) or CANNOT_SAY

    def differs(self, before: Ballots, after: Ballots) -> Bools:
        """Mark the changed ballots. If the list changed, only the order of the kept options counts."""
        then, now = options_of(before), options_of(after)
        if then == now:
            return np.asarray((scores_of(before) != scores_of(after)).any(axis=1))
        _, old, new = np.intersect1d(then, now, return_indices=True)
        orders = voting.ranks_of(scores_of(before)[:, old]), voting.ranks_of(scores_of(after)[:, new])
        return np.asarray((orders[0] != orders[1]).any(axis=1))
