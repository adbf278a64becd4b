"""Published designs that rate each item once. Expected results are counted here, from the answers given."""

from fractions import Fraction
from statistics import mean, median, mode, stdev

import pytest
from scipy.stats import wilcoxon

from delphi.workflow.rounds.drafting.from_themes import make_items
from delphi.workflow.rounds.steering import release_summary
from tests.support.coding import Coding
from tests.support.designs import Design, iqr, leaning, share
from tests.support.record import pack_text, paper


def judged(design, round, rule):
    """Apply a rule, written here in plain Python, to each question's numbers."""
    return {id: rule(design.numbers(round, id)) for id in design.given[round]}


def with_outcome(outcomes, *labels):
    found = [id for id, label in outcomes.items() if label in labels]
    assert 0 < len(found) < len(outcomes)
    return set(found)


def test_a_reporting_guideline_includes_at_75_percent_on_6_or_7_and_feeds_back_mean_and_themes(
    installation,
):
    design = Design(installation, "reporting-guideline", [""] * 24)
    themes = {"It is too long": "Length", "Far too wordy": "Length", "Patients need it": "Use to patients"}
    item = next(id for id in design.protocol.questions if leaning(id, 1, 7) < 4)
    design.play(1, reasons={(person, item): text for person, text in enumerate(themes, 1)})
    installation.coordinator()
    for text, theme in themes.items():
        (coding := Coding(installation)).code(text, theme)
    coding.release()
    release_summary(design.site, installation.round(1), by="lead", now=installation.now)
    expert = installation.open(2).expert(0)
    feedback = " ".join(expert.open(f"{installation.link(0)}/2/{page}").text for page in (1, 2, 3))
    design.play(2)
    for page in (feedback, design.summary(1)):
        assert "Length 2 people" in page and "Use to patients 1 person" in page and "Patients need it" in page
    release_summary(design.site, installation.round(2), by="lead", now=installation.now)

    def rule(values):
        return "Included" if share(values, 6, 7) >= 75 else "No consensus"

    first = judged(design, 1, rule)
    assert len(first) == 65
    assert (design.outcomes(1), design.outcomes(2)) == (first, judged(design, 2, rule))
    assert set(design.asked[2][0]) == with_outcome(first, "No consensus")
    shown = [id for id in design.asked[2][0] if design.protocol.questions[id].text in design.pages[2]]
    values = design.numbers(1, shown[0])
    assert f"Mean {mean(values):.3g}, standard deviation {stdev(values):.3g}" in design.pages[2]
    assert f"{float(share(values, 6, 7)):.0f}% rated 6 to 7" in design.pages[2]
    assert "edian" not in design.pages[2]
    assert "at least 75% rate it 6 to 7" in design.summary(2)
    tables, figure = paper(installation)
    included = with_outcome(first | judged(design, 2, rule), "Included")
    assert {row[0].partition(". ")[2] for row in tables["The final set."]} == {
        design.protocol.questions[id].text for id in included
    }
    row = next(
        row for row in tables["Results by domain."] if design.protocol.questions[shown[0]].text in row[0]
    )
    last = design.numbers(2, shown[0])
    assert [row[1].values, row[4].values] == [
        {"Round 1: Rated 6–7 (%)": pytest.approx(float(share(values, 6, 7)))},
        pytest.approx({"Last round asked: Mean": mean(last), "Last round asked: SD": stdev(last)}),
    ]
    assert figure.startswith("Ratings of each item.")
    assert design.recomputes()


def test_analysis_plans_need_50_percent_then_70_and_only_respondents_go_on(installation):
    design = Design(installation, "analysis-plans", [""] * 30)
    design.play(1, absent=range(24, 30)).play(2, absent=(22, 23))

    def rule(least):
        def outcome(values):
            high, low = share(values, 7, 9), share(values, 1, 3)
            if high >= least and low < 15:
                return "Consensus in"
            return "Consensus out" if low >= least and high < 15 else "No consensus"

        return outcome

    first = judged(design, 1, rule(50))
    assert len(first) == 72
    assert design.outcomes(1) == first != judged(design, 1, rule(70))
    assert design.outcomes(2) == judged(design, 2, rule(70)) != judged(design, 2, rule(50))
    assert [person for person, asked in design.asked[2].items() if asked] == list(range(24))
    assert set(design.asked[2][0]) == with_outcome(first, "Consensus in", "No consensus")
    assert "at least 50% rate it 7 to 9 and under 15% rate it 1 to 3. Failing" in design.summary(1)
    assert "24 of 30" in design.summary(1)
    assert "22 of 24" in design.summary(2)
    tables, figure = paper(installation)
    assert tables["Response by round."][-1] == ["Whole panel", "24/30 (80%)", "22/24 (92%)"]
    standing = first | judged(design, 2, rule(70))
    outcomes = [row[-1] for row in tables["Results for each item."]]
    assert outcomes == [standing[id] for id in design.protocol.questions]
    assert figure.startswith("Ratings of each item.")
    assert design.recomputes()


def test_a_core_outcome_set_puts_out_what_at_most_half_of_each_group_rate_high(installation):
    groups = ["Patients"] * 10 + ["Clinicians"] * 8 + ["Researchers"] * 6
    design = Design(installation, "core-outcome-set", groups).play(1).play(2)

    for round in (1, 2):
        expected = {}
        for id in design.given[round]:
            each = [own for group in set(groups) if (own := design.numbers(round, id, group))]
            is_core = all(share(own, 7, 9) >= 70 and share(own, 1, 3) < 15 for own in each)
            is_out = all(share(own, 7, 9) <= 50 for own in each)
            expected[id] = "Core" if is_core else "Not core" if is_out else "No consensus"
        assert design.outcomes(round) == expected
        assert set(expected.values()) == {"Core", "Not core", "No consensus"}
        assert [len(asked) for asked in design.asked[round].values()] == [30] * 10 + [34] * 14
    laboratory = design.results(2)["lab-1"]
    assert (laboratory.n, laboratory.not_asked) == (len(design.numbers(2, "lab-1")), 10)
    summary = design.summary(2)
    assert "at most 50% rate it 7 to 9 in each group" in summary
    assert "Weighting the groups equally" not in summary
    tables, figure = paper(installation)
    assert len(tables["The final set."]) == len(with_outcome(expected, "Core"))
    row, own = (
        tables["Results by group, in the last round asked."][0],
        design.numbers(2, "life-1", "Clinicians"),
    )
    assert [next(iter(cell.values.values())) for cell in row[1:4]] == pytest.approx(
        [len(own), float(share(own, 7, 9)), float(share(own, 1, 3))]
    )
    assert figure.startswith("Results by group.")
    assert design.recomputes()


def test_indicators_from_an_open_round_are_rated_on_the_protocols_scale(installation):
    design = Design(installation, "indicators", [""] * 12)
    signs = [f"Sign {number} of good care" for number in range(87)]
    design.play(1, lambda question, person, *_: "\n".join([*signs[person::12], signs[-1 - person]]))
    themes = dict.fromkeys(design.code_in_own_words(), "")
    made = make_items(design.site, design.study, themes, by="Lead", now=installation.now)
    assert sorted(each.item.text for each in made) == sorted(signs)
    design.play(2)

    expected = judged(design, 2, lambda values: "Selected" if share(values, 4, 5) >= 75 else "No consensus")
    assert (design.asked[1][0], len(design.asked[2][0])) == (["signs"], 87)
    assert design.outcomes(2) == expected
    assert "Very important" in design.pages[2]
    assert f"{len(with_outcome(expected, 'Selected'))} Selected" in design.summary(2)
    tables, figure = paper(installation)
    assert len(tables["The final set."]) == len(with_outcome(expected, "Selected"))
    assert figure.startswith("Ratings of each item")
    assert design.recomputes()


def test_competencies_are_rated_until_at_most_a_tenth_cross_the_line(installation):
    design = Design(installation, "nurse-managers", ["Managers"] * 6 + ["Educators"] * 6)

    def converging(question, person, round, rng):
        """Everyone rates afresh in round 2. After that, most keep their answers."""
        if round > 2 and rng.random() < 0.95:
            return design.given[round - 1][question.id].get(person)
        return min(max(int(rng.gauss(leaning(question.id, 2.2, 3.4), 0.8) + 0.5), 1), 4)

    outcomes, crossed = [], []
    while not design.has_ended:
        design.play(round := len(outcomes) + 1, converging)
        outcomes.append(judged(design, round, lambda values: "Retained" if mean(values) >= 3 else "Rejected"))
        assert design.outcomes(round) == outcomes[-1]
        if round > 1:
            crossed.append(Fraction(sum(outcomes[-2][id] != now for id, now in outcomes[-1].items()), 168))
    assert [each <= Fraction(1, 10) for each in crossed] == [False, True]
    summary, values = design.summary(3), design.numbers(3, "competency-1")
    assert "the mean is at least 3" in summary
    assert f"{mean(values):.2f} ({stdev(values):.2f})" in summary
    assert "or fewer if the verdicts had stopped changing" in pack_text(installation)
    assert design.recomputes()


def test_workforce_competencies_are_judged_in_the_second_scoring_and_tested_for_stability(installation):
    design = Design(installation, "workforce-competencies", [""] * 20).play(1).play(2, absent=(17, 18, 19))

    expected = judged(design, 2, lambda values: "Core" if share(values, 4, 5) > 80 else "No consensus")
    assert (design.outcomes(1), design.outcomes(2)) == ({}, expected)
    assert with_outcome(expected, "Core")
    moves = {}
    for id in expected:
        before, after = design.given[1][id], design.given[2][id]
        both = [person for person in after if all(isinstance(x.get(person), int) for x in (before, after))]
        moves[id] = [move for person in both if (move := after[person] - before[person])]
    # SciPy is exact on tied ranks only by trying every permutation, which is slow beyond a few.
    tested = {id: wilcoxon(own).pvalue for id, own in moves.items() if 2 <= len(own) <= 7}
    results = design.results(2)
    assert len(tested) >= 5
    assert {id: results[id].stability.wilcoxon_p for id in tested} == pytest.approx(tested)
    assert "over 80% rate it 4 to 5" in design.summary(2)
    assert design.recomputes()


def test_consensus_in_business_needs_three_measures_at_once(installation):
    design = Design(installation, "business-practice", [""] * 16).play(1).play(2)

    def rule(values):
        agreed = iqr(values) <= 2.5 and stdev(values) < 1.5 and share(values, 8, 10) >= 51
        return "Consensus" if agreed else "No consensus"

    for round in (1, 2):
        assert design.outcomes(round) == judged(design, round, rule)
    assert with_outcome(design.outcomes(2), "Consensus")
    assert all(result.median == median(design.numbers(2, id)) for id, result in design.results(2).items())
    assert "the standard deviation is under 1.5" in design.summary(2)
    assert design.recomputes()


def test_consensus_in_radiology_allows_a_few_answers_outside_the_mode(installation):
    def answer(question, person, round, rng):
        """From 8 to 25 delegates answer each statement, and from 2 to 8 of them leave the mode."""
        number = int(question.id.partition("-")[2])
        delegates, commonest = 8 + number % 18, 1 + number % 3
        dissenters = (delegates - 2) // 3 + number % 2
        return None if person >= delegates else commonest if person >= dissenters else 1 + commonest % 3

    design = Design(installation, "imaging-statements", [""] * 25).play(1, answer)

    def rule(values):
        allowed = next(k for k, largest in enumerate((10, 13, 16, 19, 22, 25), 2) if len(values) <= largest)
        if len(values) - values.count(mode(values)) > allowed:
            return "No consensus"
        return ("Rejected", "Agreed to be uncertain", "Agreed")[mode(values) - 1]

    assert design.outcomes(1) == judged(design, 1, rule)
    assert len(with_outcome(design.outcomes(1), "No consensus")) == 15
    assert "under 69.5% give the commonest answer" in design.summary(1)
    assert design.recomputes()
