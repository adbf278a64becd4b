"""Published designs that estimate or rank. Expected results are counted here, from the answers given."""

from collections import Counter
from statistics import mean, median

import pytest

from delphi.workflow.rounds.lifecycle import open_round
from tests.support.data import risks
from tests.support.designs import Design, leaning
from tests.support.record import paper

approx = pytest.approx


def test_survival_that_rises_with_time_is_questioned_and_flagged(installation):
    def answer(question, person, round, rng):
        years = int(question.id[-1]) + 1
        best = 70 if (round, person, years) == (1, 0, 3) else 60 - 10 * years + 2 * person
        return {"p1": best - 8, "p50": best, "p99": best + 15}

    design = Design(installation, "survival", [""] * 7)
    entered = {"alive-1": 40, "alive-2": 70}
    fields = {f"{id}.p{p}": str(v + d) for id, v in entered.items() for p, d in ((1, -8), (50, 0), (99, 15))}
    expert = installation.open(1).expert(0)
    assert "Your best guess is 70% here, but 40%" in expert.submit(fields).text
    design.play(1, answer).play(2, answer)

    flagged = [
        [f.evidence for f in design.analysis(n).rounds[0].flags if f.code == "out-of-order"] for n in (1, 2)
    ]
    assert flagged == [[{"people": 1, "breaches": 1, "pairs": 7 * 3}], []]
    for id, result in design.results(2).items():
        best = [each["p50"] for each in design.given[2][id].values()]
        assert (result.n, result.pools["quantile-average"].p50) == (7, approx(mean(best)))
    assert "alive after 5 years" in design.summary(2)
    tables, figure = paper(installation)
    medians = [row[2].values["Round 2: Median"] for row in tables["Results for each item."]]
    assert medians == [result.headline.p50 for result in design.results(2).values()]
    assert figure.startswith("What share of treated patients are alive after … years?")
    assert design.recomputes()


def test_birds_get_four_step_intervals_beside_a_yes_or_no_and_its_credibility(installation):
    def answer(question, person, round, rng):
        if question.criterion == "adults":
            best = int(leaning(question.id, 200, 5000) * rng.uniform(0.7, 1.3))
            return {
                "lower": best // 2,
                "best": best,
                "upper": 2 * best,
                "confidence": rng.choice((70, 80, 90)),
            }
        return (
            rng.choice(("Yes", "Yes", "No")) if question.criterion == "declining" else rng.randrange(50, 100)
        )

    design = Design(installation, "threatened-birds", [""] * 16).play(1, answer).play(2, answer)

    results, given = design.results(2), design.given[2]
    assert len(results) == 9 * 3
    for taxon in design.protocol.items_by_id:
        best = mean(each["best"] for each in given[f"{taxon}.adults"].values())
        assert results[f"{taxon}.adults"].pools["quantile-average"].p50 == approx(best, rel=1e-3)
        votes = {each.option: each.count for each in results[f"{taxon}.declining"].options}
        assert votes == Counter(given[f"{taxon}.declining"].values())
        assert results[f"{taxon}.credibility"].median == median(given[f"{taxon}.credibility"].values())
    assert design.outcomes(2) == {}
    assert "The coastal wren" in design.summary(2)
    assert design.recomputes()


def kendall_w(ballots):
    sums = [sum(ballot[option] for ballot in ballots) for option in ballots[0]]
    return (
        12 * sum((each - mean(sums)) ** 2 for each in sums) / len(ballots) ** 2 / (len(sums) ** 3 - len(sums))
    )


def test_three_panels_rank_what_their_majorities_picked_until_each_has_a_high_w(installation):
    design = Design(installation, "ranking-type", risks.PANELS * 6)
    design.play(1, risks.answer).code_in_own_words()
    assert installation.open(2).round(2).state == "scheduled"  # Themes need a person's word.
    open_round(design.site, installation.round(2), by="Lead", now=installation.now)
    design.play(2, risks.answer)
    assert sorted(each.option for each in design.results(2)["pick"].options) == sorted(risks.RISKS)
    picks = {panel.lower(): Counter() for panel in risks.PANELS}
    for person, chosen in design.given[2]["pick"].items():
        picks[design.groups[person].lower()].update(chosen)
    assert any(3 in own.values() for own in picks.values())  # Three of six are no majority.

    ranking, round = set(picks), 2
    while ranking:
        assert not design.has_ended
        design.play(round := round + 1, risks.answer)
        assert [*design.asked[round].values()] == [[id] * (id in ranking) for id in picks] * 6
        for id, result in design.results(round).items():
            ballots = [*design.given[round][id].values()]
            assert {*ballots[0]} == {risk for risk, people in picks[id].items() if people > 3}
            assert result.kendall_w == approx(kendall_w(ballots))
            for each in result.options:
                places = [ballot[each.option] for ballot in ballots]
                top_half = mean(place <= len(result.options) / 2 for place in places)
                assert (each.mean_rank, each.top_half) == approx((mean(places), top_half))
            if kendall_w(ballots) >= 0.7:
                ranking.remove(id)
    assert round == 5 and design.has_ended
    assert "In the top half for" in design.pages[4]
    assert "6 of 6" in design.summary(5)
    tables, figure = paper(installation)
    rankings = {caption: rows for caption, rows in tables.items() if caption.startswith("Ranking")}
    (last,) = design.given[5]
    ballots, rows = [*design.given[5][last].values()], list(rankings.values())[[*picks].index(last)]
    assert len(rankings) == 3
    assert {row[0]: row[4].values["Round 5: Mean rank"] for row in rows} == approx(
        {option: mean(ballot[option] for ballot in ballots) for option in ballots[0]}
    )
    assert all(
        row[1].values["Rank: from"] <= row[1].values["Rank"] <= row[1].values["Rank: to"] for row in rows
    )
    assert "middle 95%" in figure
    assert design.recomputes()
