"""The grid of ratings in Chromium: its layout, its keys, and how its taps are saved."""

import json
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_usable
from tests.support.data import criteria
from tests.support.data.long_ratings import long_ratings
from tests.support.processes import eventually

AGREEMENT = ["Strongly disagree", "Disagree", "Neither", "Agree", "Strongly agree"]


def ratings(count, **settings):
    return long_ratings(count, kind="rating", domain="Pain", **settings)


def opened(installation, page, items, **protocol):
    installation.create(items=items, **protocol).open(1).expert(0)
    page.goto(installation.link(0))
    return page


def radio(page, item, value):
    return page.locator(f"[name='{item}.rating'][value='{value}']")


def stored(installation):
    rows = installation.sql("SELECT item, answer FROM revision WHERE status = 'given' ORDER BY entry")
    return {item: answer and json.loads(answer)["rating"] for item, answer in rows}


def saves_of(page):
    saves = []
    page.on("request", lambda request: request.url.endswith("/save") and saves.append(request))
    return saves


def all_saved(page):
    expect(page.locator(".saving")).to_have_text("All changes saved")


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2


@pytest.mark.parametrize(("width", "most"), [(1280, 52), (360, 150)])
def test_rows_are_tight_and_the_scales_words_stay_over_their_points(
    live_installation, open_browser, width, most
):
    page = opened(live_installation, open_browser(width), ratings(25, scale=AGREEMENT))
    assert page.locator(".grid").bounding_box()["height"] < 25 * most + 60
    radio(page, "q24", 1).focus()
    for point, label in enumerate(AGREEMENT, 1):
        words = page.locator(".anchors span").nth(point - 1)
        expect(words).to_be_in_viewport()
        assert middle(words) == pytest.approx(middle(radio(page, "q24", point)), abs=2)
        expect(radio(page, "q24", point)).to_have_accessible_name(f"{point} , {label}")
    expect(radio(page, "q24", "unable")).to_have_accessible_name("Unable to score")
    assert_usable(page)


@pytest.mark.parametrize(
    ("scale", "keys", "expected"),
    [
        ("1-9", "70?3", [7, "unable", 3]),
        ("0-10", "10150", [10, 1, 5, 0]),
        ("0-10", "1\n0", [1, 0]),
        ("-3 to 3", "-220", [-2, 2, 0]),
    ],
)
def test_a_key_rates_a_row_and_moves_on(live_installation, open_browser, scale, keys, expected):
    page = opened(live_installation, open_browser(1280), ratings(len(expected), scale=scale))
    page.click("#q1 legend span")
    page.keyboard.type(keys)
    expect(page.get_by_role("button", name="Review and finish")).to_be_focused()
    all_saved(page)
    assert stored(live_installation) == {f"q{k}": rating for k, rating in enumerate(expected)}


def test_keys_pass_a_yes_or_no_among_criteria_named_like_fields(live_installation, open_browser):
    kinds = {"reason": "rating", "keep": "yes-no", "rev": "rating"}
    asked = [{"id": id, "kind": kind, "text": f"{id}?"} for id, kind in kinds.items()]
    items = [{"id": id, "text": id} for id in "ab"]
    page = opened(live_installation, open_browser(1280), items, criteria=asked)
    expect(page.locator(".keys-help")).to_contain_text("1 for yes")
    page.click("#q1a legend span")
    page.keyboard.type("7248?9")
    page.click("#q1 .why summary")
    page.fill("#q1 textarea", "Because")
    all_saved(page)
    page.reload()
    chosen = page.locator(".judgment :checked").evaluate_all("all => all.map((each) => each.value)")
    assert chosen == ["7", "2", "4", "8", "unable", "9"]
    expect(page.locator("#q1 textarea")).to_have_value("Because")


def test_a_held_key_and_digits_in_a_reason_rate_nothing_more(live_installation, open_browser):
    page = opened(live_installation, open_browser(1280), ratings(3))
    page.click("#q1 legend span")
    for _ in range(3):
        page.keyboard.down("7")
    page.keyboard.up("7")
    page.click("#q2 .why summary")
    expect(page.locator("#q2 textarea")).to_be_focused()
    page.keyboard.type("5 of 9?")
    all_saved(page)
    expect(page.locator("#q2 textarea")).to_have_value("5 of 9?")
    assert stored(live_installation) == {"q0": 7, "q1": None}


def test_taps_that_come_together_are_one_save(live_installation, open_browser):
    page = open_browser(1280)
    page.clock.install()
    saves = saves_of(opened(live_installation, page, ratings(20)))
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 60"))
    for k in range(20):
        radio(page, f"q{k}", 7).check()
        expect(page.locator(".saving")).to_have_text("Saving…")
        page.clock.run_for(250)
        # Steady tapping does not put the save off for more than four seconds.
        if k == 15:
            all_saved(page)
            assert len(stored(live_installation)) == 16
    page.clock.run_for(500)
    all_saved(page)
    assert len(saves) == 2 and len(stored(live_installation)) == 20


def test_a_tap_in_the_last_minute_does_not_wait(live_installation, open_browser):
    live_installation.create(items=ratings(1)).open(1).expert(0)
    page = open_browser()
    page.clock.install()
    page.goto(live_installation.go(live_installation.round(1).closes - timedelta(seconds=30)).link(0))
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 10"))
    radio(page, "q0", 7).check()
    page.clock.run_for(100)
    all_saved(page)


def test_waiting_taps_are_sent_when_the_page_is_left(live_installation, open_browser):
    page = open_browser()
    page.clock.install()
    opened(live_installation, page, ratings(2)).clock.pause_at(page.evaluate("Date.now() / 1000 + 60"))
    radio(page, "q0", 7).check()
    radio(page, "q1", 2).check()
    assert stored(live_installation) == {}
    page.close(run_before_unload=True)
    assert eventually(lambda: stored(live_installation), 20) == {"q0": 7, "q1": 2}


def test_a_conflict_in_one_row_does_not_hold_back_the_others(live_installation, open_browser):
    page = opened(live_installation, open_browser(1280), ratings(3))
    live_installation.answer(0, {"q1.rating": "9"})
    page.click("#q1 legend span")
    page.keyboard.type("123")
    expect(page.locator(".saving")).to_contain_text("Question 2 is not saved")
    assert stored(live_installation) == {"q0": 1, "q1": 9, "q2": 3}
    assert_usable(page)


@pytest.mark.parametrize("width", [1280, 360])
def test_the_earlier_round_is_in_the_row_and_no_row_moves(live_installation, open_browser, width):
    live_installation.create(**criteria.STUDY).open(1)
    for person, rating in enumerate((7, 7, 2, 9)):
        live_installation.answer(person, criteria.rated("pain", rating, 3, reason=f"Because {person}"))
    page = open_browser(width)
    page.goto(live_installation.close(1).open(2).link(0))
    row = page.locator("#q1a")
    expect(row.get_by_role("img")).to_have_accessible_name(
        "Ratings in round 1: 1 rated 2, 2 rated 7, 1 rated 9."
    )
    assert middle(row.locator(".strip text", has_text="You")) == pytest.approx(
        middle(radio(page, "pain.importance", 7)), abs=2
    )
    expect(page.locator(".row :checked")).to_have_count(0)
    assert_usable(page)

    before = page.evaluate("q2.offsetTop")
    row.locator("legend span").click()
    page.keyboard.type("8=")
    all_saved(page)
    expect(radio(page, "pain.feasibility", 3)).to_be_checked()
    assert page.evaluate("q2.offsetTop") == before
    row.get_by_role("link", name="What changed your mind?").click()
    expect(page.locator("[name='pain.reason']")).to_be_focused()
    expect(page.get_by_text("Your reason in round 1: “Because 0”")).to_be_visible()


def test_a_row_works_without_javascript(live_installation, open_browser):
    page = opened(live_installation, open_browser(java_script_enabled=False), ratings(2))
    radio(page, "q0", 7).check()
    radio(page, "q1", "unable").check()
    page.click("#q1 .why summary")
    page.fill("[name='q0.reason']", "It wakes me")
    page.get_by_role("button", name="Review and finish").click()
    page.get_by_role("button", name="Back").click()
    page.locator("#q2").get_by_label("Clear").check()
    page.get_by_role("button", name="Review and finish").click()
    expect(page.get_by_text("1 of 2 questions")).to_be_visible()
    assert live_installation.sql("SELECT reason FROM revision WHERE item = 'q0'") == [("It wakes me",)]


def test_the_keys_are_explained_only_where_they_can_be_used(live_installation, open_browser):
    live_installation.create(groups=[""] * 4, items=ratings(1), carry="all").open(1)
    for person in range(3):
        live_installation.answer(person, {"q0.rating": "5"})
    live_installation.close(1).open(2).expert(3)
    page, phone = open_browser(1280), open_browser(has_touch=True, is_mobile=True)
    page.goto(live_installation.link(0))
    expect(page.get_by_text("The = key keeps your earlier answer.")).to_be_visible()
    page.goto(live_installation.link(3))
    expect(page.locator(".keys-help")).to_be_visible()
    expect(page.locator(".keys-help")).not_to_contain_text("The = key")
    phone.goto(live_installation.link(0))
    expect(phone.locator(".keys-help")).to_have_css("display", "none")
