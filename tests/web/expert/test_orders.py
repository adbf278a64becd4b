"""An expert is asked about answers that break an order, and the coordinator's results count them."""

import random
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from delphi.workflow.answers.results.summaries import report_on
from delphi.workflow.record.recomputing import recompute
from tests.support.browser import assert_usable, press
from tests.support.installation import quantiles
from tests.support.record import made_file

YEARS = (2, 3, 4, 5)
SURVIVAL = {
    "criteria": [
        {"id": f"y{n}", "kind": "quantiles", "text": f"Alive at {n} years", "unit": "%", "min": 0, "max": 100}
        for n in YEARS
    ],
    "items": [{"id": "usual", "text": "Usual care"}],
    "orders": [{"criteria": [f"y{n}" for n in YEARS], "should_not": "rise"}],
}
SCENARIOS = {
    "items": [
        {"id": "s", "kind": "rating", "factors": {"Age": ["young", "old"], "Pain": ["mild", "bad", "severe"]}}
    ],
    "orders": [{"factor": "Pain", "should_not": "fall"}],
}


def alive(**shares):
    return {
        name: text
        for year, share in shares.items()
        for name, text in quantiles(share - 10, share, share + 10, f"usual.{year}").items()
    }


def round_flags(installation, audience):
    with installation.site.db.read() as db:
        report = report_on(installation.site, db, installation.study, 1, audience)
    return {flag.code: flag for flag in report.last.flags}


def test_without_a_script_the_page_asks_once_and_the_answers_may_be_kept(installation):
    expert = installation.create(**SURVIVAL).open(1).expert(0)
    page = expert.submit(alive(y2=40, y3=70, y5=30))
    assert page.url.endswith("/1/1")
    assert "Your best guess is 70% here, but 40% for “Alive at 2 years”" in page.text
    assert "not in the expected order" in expert.submit().text
    assert expert.submit(button="Finish").url.endswith("/done")
    for person in (1, 2):
        installation.answer(person, alive(y2=60, y3=50))
    counted = round_flags(installation.close(1), "coordinator")["out-of-order"].evidence
    assert counted == {"people": 1, "breaches": 1, "pairs": 4}


def test_answers_in_order_or_corrected_draw_no_question(installation):
    expert = installation.create(**SURVIVAL).open(1).expert(0)
    expert.submit(alive(y2=40, y3=70))
    page = expert.submit(alive(y3=40, y4=20))
    assert page.url.endswith("/review") and "expected order" not in page.text


def test_a_breach_across_pages_is_shown_on_the_page_where_it_is_made(installation):
    expert = installation.create(**SCENARIOS, page_size=2).open(1).expert(0)
    expert.submit({"s-1.rating": "2"})
    expert.submit({"s-3.rating": "5"}, button="Back")
    page = expert.submit({"s-2.rating": "8"})
    assert "You answered 8 here, but 5 for the same scenario with “Pain: severe”" in page.text
    assert "would usually not be the higher one" in page.text


@pytest.mark.databases
def test_the_coordinator_alone_gets_the_count_of_breaches(installation):
    installation.create(groups=("",) * 6, **SCENARIOS).open(1)
    draw, wrong, pairs = random.Random(1), [], 0
    for person in range(6):
        given = {k: draw.choice([*range(1, 10), "unable", "unable"]) for k in range(1, 7)}
        installation.answer(person, {f"s-{k}.rating": str(rating) for k, rating in given.items()})
        for run in ((1, 2, 3), (4, 5, 6)):
            steps = list(pairwise(given[k] for k in run if given[k] != "unable"))
            pairs += len(steps)
            wrong += [person for before, after in steps if after < before]
    flag = round_flags(installation.close(1), "coordinator")["out-of-order"]
    assert flag.evidence == {"people": len(set(wrong)), "breaches": len(wrong), "pairs": pairs}
    coordinator = installation.coordinator()
    coordinator.open("/studies/knee/")
    assert f"in {len(wrong)} of {pairs} pairs" in coordinator.follow("Report on round 1").text
    assert "out-of-order" not in round_flags(installation, "panel")
    assert recompute(made_file(installation, "bundle.zip")).matches


def test_the_question_comes_and_goes_as_the_expert_rates(live_installation, open_browser):
    live_installation.create(**SCENARIOS).open(1).expert(0)
    page = open_browser()
    page.goto(live_installation.link(0))

    def rate(scenario, rating):
        page.locator(f'[name="s-{scenario}.rating"][value="{rating}"]').check(force=True)

    rate(1, 8)
    rate(3, 4)
    expect(page.locator('[data-item="s-3"] .breach')).to_contain_text("You answered 4 here, but 8")
    assert_usable(page)
    rate(1, 3)
    expect(page.locator(".breach")).to_have_count(0)
    rate(1, 9)
    expect(page.locator('[data-item="s-1"] .breach')).to_contain_text("You answered 9 here, but 4")
    page.locator("input[value=seen]").first.wait_for(state="attached")
    press(page, "Review and finish")
    expect(page.get_by_text("not in the expected order")).to_be_visible()
