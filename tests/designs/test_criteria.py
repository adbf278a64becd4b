"""Published designs with several criteria. Expected results are counted here, from the answers given."""

from collections import Counter
from math import ceil
from statistics import mean, median

import pytest

from delphi.workflow.answers.results.breakdowns import breakdowns_of
from tests.support.designs import Design, iqr, leaning, rating, share
from tests.support.record import pack_text, paper

approx = pytest.approx


def ranks(scores):
    """Rank from the highest score down. Equal scores share the better rank."""
    return {item: 1 + sum(other > own + 1e-9 for other in scores.values()) for item, own in scores.items()}


def test_research_questions_are_ranked_on_weighted_criteria(installation):
    weights = {"answerable": 0.96, "effective": 0.86, "deliverable": 0.86, "burden": 1.75, "equity": 0.91}
    worth = {"Yes": 1, "Undecided": 0.5, "No": 0}

    def answer(question, person, round, rng):
        yes = leaning(question.id, 0.1, 0.9)
        return rng.choices([*worth, None], [yes, 0.2, 1 - yes, 0.05])[0]

    design = Design(installation, "research-priorities", [""] * 10).play(1, answer)

    scores, agreement = {}, {}
    for item in design.protocol.items_by_id:
        given = {criterion: [*design.given[1][f"{item}.{criterion}"].values()] for criterion in weights}
        total = sum(weights[criterion] * mean(map(worth.get, own)) for criterion, own in given.items())
        scores[item] = total / sum(weights.values())
        agreement[item] = mean(max(Counter(own).values()) / len(own) for own in given.values())
    found = design.analysis(1).rounds[0].priorities
    assert len(scores) == 158
    assert {each.item: each.score for each in found} == approx(scores)
    assert {each.item: each.agreement for each in found} == approx(agreement)
    assert {each.item: each.rank for each in found} == ranks(scores)
    assert design.outcomes(1) == {}
    summary = design.summary(1)
    assert "Research priority score" in summary
    assert design.protocol.items_by_id[max(scores, key=scores.get)].text in summary
    tables, figure = paper(installation)
    rows = tables["Research priority score, round 1: the first 20 ranks."]
    assert [float(row[3]) for row in rows[:20]] == approx(
        sorted(scores.values(), reverse=True)[:20], abs=5.1e-4
    )
    assert figure.startswith("Ranks by “Research priority score”")
    assert design.recomputes()


def test_projections_have_a_probability_and_a_year_and_are_compared_by_the_experts_traits(installation):
    def answer(question, person, round, rng):
        if question.criterion == "probability":
            return min(max(int(rng.gauss(leaning(question.id, 20, 80), 30 / round)), 0), 100)
        if question.criterion == "year":
            return "Never" if rng.random() < 0.2 else rng.randrange(2030, 2060)
        return rating(question, person, round, rng)

    design = Design(installation, "foresight", [""] * 20)
    design.play(1, answer, about=lambda person: {"sector": "In a club" if person < 8 else "Elsewhere"})
    design.play(2, answer)

    items, results = design.protocol.items_by_id, design.results(2)
    expected = {
        id: "Consensus" if iqr(design.numbers(2, id)) <= 25 else "Dissent"
        for id in (f"{item}.probability" for item in items)
    }
    assert design.outcomes(2) == expected
    assert (len(expected), set(expected.values())) == (15, {"Consensus", "Dissent"})
    for id in (f"{item}.year" for item in items):
        years = design.numbers(2, id)
        assert (results[id].median, results[id].off_scale.share) == approx(
            (median(years), 1 - len(years) / 20)
        )
    with design.site.db.read() as db:
        by_sector = {each.question: each.cells for each in breakdowns_of(db, installation.round(2))}
    for id in expected:
        given = design.numbers(2, id)
        medians = {sector: cell["median"] for sector, cell in by_sector[id].items()}
        assert medians == {"In a club": median(given[:8]), "Elsewhere": median(given[8:])}
    for words in (design.pages[2], design.summary(2)):
        assert "Never" in words
        assert "2,0" not in words
    tables, figure = paper(installation)
    assert tables["Characteristics of the panel."] == [["In a club", "8 (40%)"], ["Elsewhere", "12 (60%)"]]
    rows = tables["Results by criterion, in round 2."]
    assert [row[1].values["Probability: Median"] for row in rows] == [
        median(design.numbers(2, id)) for id in expected
    ]
    assert [row[-1] for row in rows] == [f"{100 - 5 * len(design.numbers(2, f'{id}.year'))}%" for id in items]
    assert figure.startswith("“Impact” against “Probability”")
    assert design.recomputes()


def test_policies_are_judged_on_their_own_criteria_by_mean_and_spread(installation):
    design = Design(installation, "policy", [""] * 15).play(1).play(2)

    assert len(design.asked[2][0]) == 10 * 8 + 4 * 3
    for round in (1, 2):
        for id, result in design.results(round).items():
            values = design.numbers(round, id)
            side = "Agreed high" if mean(values) >= 3 else "Agreed low"
            assert result.outcome == (side if iqr(values) <= 1 else "No consensus")
            assert (result.agreement.mean, result.q3 - result.q1) == approx((mean(values), iqr(values)))
    assert set(design.outcomes(1).values()) == {"Agreed high", "Agreed low", "No consensus"}
    assert "the interquartile range is at most 1" in design.summary(2)
    tables, figure = paper(installation)
    cell, values = tables["Results by criterion, in round 2."][0][1], design.numbers(2, design.asked[2][0][0])
    assert cell.startswith(f"{mean(values):.2f} ({iqr(values):g}) ")
    assert figure.startswith("Outcomes of the items on each criterion")
    assert design.recomputes()


def test_content_validity_has_indices_for_each_criterion(installation):
    def answer(question, person, round, rng):
        return rng.choice((3, 4) if rng.random() < leaning(question.id, 0.6, 1) else (1, 2))

    design = Design(installation, "content-validity", [""] * 10).play(1, answer)

    cvi = {id: share(design.numbers(1, id), 3, 4) for id in design.given[1]}
    expected = {
        id: "Valid" if own >= 79 else "Revise" if own >= 70 else "Eliminate" for id, own in cvi.items()
    }
    assert design.outcomes(1) == expected
    assert set(expected.values()) == {"Valid", "Revise", "Eliminate"}
    round, items, criteria = (
        design.analysis(1).rounds[0],
        design.protocol.items_by_id,
        design.protocol.criteria_by_id,
    )
    assert [each.criterion for each in round.indices] == sorted(criteria)
    for each in round.indices:
        own = [cvi[f"{item}.{each.criterion}"] / 100 for item in items]
        found = each.content_validity
        assert (found.average, found.universal) == approx((float(mean(own)), own.count(1) / len(own)))
    assert {each.item: each.outcome for each in round.item_outcomes} == {
        item: "Keep" if all(cvi[f"{item}.{criterion}"] >= 79 for criterion in criteria) else "Rework"
        for item in items
    }
    assert "S-CVI" in design.summary(1)
    tables, figure = paper(installation)
    assert [row[1:3] for row in tables["Results by criterion, in round 1."]] == [
        [f"{cvi[id]}%", expected[id]] for id in (f"{item}.relevance" for item in items)
    ]
    assert [row[0] for row in tables["Content validity of the ratings."]] == [
        each.name for each in criteria.values()
    ]
    assert figure.startswith("Outcomes of the items on each criterion")
    assert design.recomputes()


def test_864_scenarios_by_3_treatments_are_appropriate_uncertain_or_inappropriate(installation):
    def answer(question, person, round, rng):
        return min(max(int(rng.gauss(leaning(question.id, 1, 9), 2.5) + 0.5), 1), 9)

    design = Design(installation, "appropriateness", [""] * 9).play(1, answer)

    def rule(values):
        disagree = min(sum(value <= 3 for value in values), sum(value >= 7 for value in values)) >= 3
        return (
            "Uncertain"
            if disagree
            else ("Inappropriate", "Uncertain", "Appropriate")[ceil(median(values) / 3) - 1]
        )

    expected = {id: rule(design.numbers(1, id)) for id in design.given[1]}
    assert (len(expected), len(set(expected.values()))) == (864 * 3, 3)
    assert design.outcomes(1) == expected
    summary = design.summary(1)
    assert all(f"{n} results {label}" in summary for label, n in Counter(expected.values()).items())
    tables, figure = paper(installation)
    total = Counter(label for id, label in expected.items() if id.endswith(".total"))
    counts = [int(cell.split()[0]) for cell in tables["Outcomes by criterion and factor."][0][1:4]]
    assert counts == [total[label] for label in ("Appropriate", "Uncertain", "Inappropriate")]
    assert figure.startswith("Outcomes.")
    assert design.recomputes()


def test_each_species_group_scores_its_own_issues_and_only_the_high_ones_go_on(installation):
    species = ["Cattle", "Pigs", "Poultry", "Sheep"]

    def answer(question, person, round, rng):
        return min(max(int(rng.gauss(leaning(question.item_id, 0, 5), 1) + 0.5), 1), 6)

    design = Design(installation, "livestock-welfare", species * 6).play(1, answer).play(2, answer)

    items, criteria = design.protocol.items_by_id, design.protocol.criteria_by_id
    carried = [item for item in items if any(mean(design.numbers(1, f"{item}.{c}")) >= 3 for c in criteria)]
    assert 20 < len(carried) < len(items)
    for person, group in enumerate(species):
        for round, among in ((1, items), (2, carried)):
            own = [item for item in among if items[item].text.endswith(group.lower())]
            assert design.asked[round][person] == [f"{item}.{c}" for item in own for c in criteria]
    found = design.analysis(2).rounds[0].priorities
    for name, counted in (
        ("Severity and duration", ("severity", "duration")),
        ("Prevalence", ("prevalence",)),
    ):
        scores = {i: mean((mean(design.numbers(2, f"{i}.{c}")) - 1) / 5 for c in counted) for i in carried}
        assert {each.item: each.score for each in found if each.name == name} == approx(scores)
        for group in species:
            own = ranks(
                {item: score for item, score in scores.items() if items[item].domain == group.lower()}
            )
            assert {each.item: each.rank for each in found if each.name == name and each.item in own} == own
    assert f"{len(carried)} items Carried forward" in design.summary(1)
    assert "of 10 (95% interval" in design.pages[2]
    methods = pack_text(installation)
    assert "asked again only if it was in" in methods
    assert "no consensus rule" not in methods
    assert "these were withheld" not in methods
    assert design.recomputes()
