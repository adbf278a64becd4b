"""An expert's two rounds and a meeting, in Firefox and in WebKit, which is Safari's engine."""

import re

import pytest

from tests.support import webdriver
from tests.support.data.sample_items import item, typed
from tests.support.data.welcome import welcome
from tests.support.meeting import NAMES, MeetingDriver, export, ranks, vote
from tests.support.webdriver import ARROW_UP, BACKSPACE, ENTER

PHONE, DESKTOP = 360, 1280
WORDING = "Being able to walk to the shops and back without stopping, a year after the operation"
ITEMS = [
    *({"id": id, "kind": "rating", "text": WORDING} for id in "abc"),
    *map(item, ("ranking", "quantiles", "roulette")),
]
STATEMENT = {"statement.read": "yes"}


@pytest.fixture(scope="module", params=[webdriver.firefox, webdriver.webkit])
def browser(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("browser")) as started:
        yield started


def assert_fits(browser):
    assert browser.run("return document.documentElement.scrollWidth <= innerWidth")


def wait_until_saved(browser):
    browser.shows("All changes saved", ".saving")


def rating(id, value):
    return f"[name='{id}.rating'][value='{value}']"


def test_an_expert_answers_two_rounds_and_reads_the_summary(live_installation, browser):
    study = live_installation.create(items=ITEMS, carry="all", **welcome()).open(1)
    for person in (1, 2, 3):
        given = {f"{id}.rating": str(5 + person) for id in "abc"} | typed("ranking", "quantiles", "roulette")
        study.answer(person, STATEMENT | given | {"a.reason": f"Reason {person}"})

    browser.resize(PHONE)
    browser.open(study.link(0))
    browser.tap("[name='statement.read']")
    assert_fits(browser)
    browser.tap("button", "Start")

    browser.tap(rating("a", 2))
    browser.tap("#q1 .why summary")
    browser.wait("return document.activeElement.name === 'a.reason'")
    browser.type("5 of 9?")
    browser.tap("#q2 legend")
    browser.type(f"4{BACKSPACE}8?")
    for option in ("Inhaled", "Oral"):
        browser.tap(".ballot-line label", option)
    browser.fill("quantiles.p5", f"10{ENTER}40{ENTER}25{ENTER}")
    browser.shows("as likely to be above as below 25", "#q5 .reading")
    for _ in range(3):
        browser.tap("[aria-label='Put a chip on 20 to 40']")
    browser.fill("roulette.bin3", ARROW_UP * 7)
    browser.shows("", "#q6 .reading svg")
    wait_until_saved(browser)
    assert_fits(browser)

    # This tap is still waiting to be sent when the page is left.
    browser.tap(rating("a", 1))
    browser.reload()
    browser.shows("", rating("a", 1) + ":checked")
    browser.tap(rating("a", 3))
    browser.tap("button", "Review and finish")
    browser.shows("6 of 6 questions")
    assert_fits(browser)
    # WebKit brings the earlier page back from memory, and resets its form.
    browser.back()
    browser.tap(rating("b", 9))
    wait_until_saved(browser)
    browser.tap("button", "Review and finish")
    browser.tap("button", "Finish")
    browser.shows("Your answers are in")

    study.close(1).open(2)
    browser.resize(DESKTOP)
    browser.open(study.link(0))
    browser.shows("You", "#q1 .strip")
    wording, scale = (
        f"q1.querySelector('{part}').getBoundingClientRect()" for part in ("legend span", ".scale")
    )
    assert browser.run(f"return {wording}.right <= {scale}.left")
    browser.tap("#q1 legend span")
    browser.type("7==")
    browser.tap("#q1 a", "What changed your mind?")
    browser.type("Persuaded")
    browser.tap("#q1 .others summary")
    browser.shows("Reason 2")
    wait_until_saved(browser)
    assert_fits(browser)
    browser.tap("a", "Summary, with my answers")
    browser.shows("What was decided")
    browser.resize(PHONE)
    assert_fits(browser)

    for person in (1, 2):
        study.answer(person, {"a.rating": "7"})
    table = study.close(2).export()
    own = table[table.expert == table[table.reason == "Persuaded"].expert.item()]
    assert own[own.rating != ""][["round", "item", "rating", "reason"]].values.tolist() == [
        ["1", "a", "3", "5 of 9?"],
        ["1", "b", "9", ""],
        ["1", "c", "unable", ""],
        ["2", "a", "7", "Persuaded"],
        ["2", "b", "9", ""],
        ["2", "c", "unable", ""],
    ]
    ranked = own[own["rank"] != ""]
    assert dict(zip(ranked.option, ranked["rank"], strict=True)) == {"Inhaled": "1", "Oral": "2"}
    assert own[own["item"] == "quantiles"].value.tolist() == ["10", "25", "40"]
    assert own[(own["item"] == "roulette") & (own.value == "40")].probability.item() == "0.3"


def test_a_phone_follows_a_meeting(live_installation, browser):
    room = MeetingDriver(live_installation).start()
    others = [room.guest(name) for name in NAMES[:2]]
    code = re.search('id="code"[^>]*>([^<]+)', room.lead.open(room.console).html)[1]

    browser.resize(PHONE)
    browser.open(f"{live_installation.site.base_url}/m")
    browser.fill("code", code.lower() + ENTER)
    browser.fill("name", "Zqd" + ENTER)
    browser.shows("You are in")
    browser.run("window.neverReloaded = true")

    room.do("go", stage="writing")
    browser.fill("idea", "A written plan" + ENTER)
    browser.shows("A written plan", ".ideas")
    browser.fill("idea", "Half")
    room.do("go", stage="sharing")
    room.do("share")
    room.do("add", wording=f"Transport\n{WORDING}")
    browser.shows(WORDING)
    browser.type(" typed")
    assert browser.run("return document.activeElement.value") == "Half typed"
    assert_fits(browser)

    room.do("vote-on-ideas", method="ranking", top="2")
    for idea in ("Transport", "A written plan"):
        browser.tap(".ballot-line label", idea)
    assert browser.run("return window.neverReloaded")
    browser.open(f"{live_installation.site.base_url}/m")
    browser.back()
    browser.tap("button", "Send my ballot")
    browser.shows("Your ballot is in")
    assert_fits(browser)
    for other in others:
        vote(other, ranks(3))
    room.do("close")
    browser.shows("Discussion")
    assert_fits(browser)
    ballots = export(room).query("rank != '' and not option.str.startswith('#3')", engine="python")
    assert dict(zip(ballots.option, ballots["rank"], strict=True)) == {
        "#2 Transport": "1",
        "#1 A written plan": "2",
    }
