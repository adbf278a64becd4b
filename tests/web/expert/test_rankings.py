"""Rankings in mailed rounds."""

import pytest
from playwright.sync_api import expect

from delphi.analysis import analyze
from delphi.questions import KINDS
from delphi.questions.base import EntryError
from delphi.workflow.answers.results.summaries import report_on
from tests.support.browser import assert_usable

OPTIONS = ["Pain", "Sleep <b>", "Work", "Mood"]
ITEMS = [
    {"id": "top", "kind": "ranking", "text": "Which matter most?", "options": OPTIONS, "top": 2},
    {"id": "all", "kind": "ranking", "text": "Which are hardest?", "options": OPTIONS, "ties": True},
    {"id": "spend", "kind": "points", "text": "Where should money go?", "options": OPTIONS, "budget": 10},
]


def fields(typed, item=""):
    return {f"{item}option{k}": text for k, text in enumerate(typed.split(","), 1) if text}


@pytest.mark.parametrize(
    ("item", "typed", "words"),
    [
        (0, "1,1", "also has place 1"),
        (0, "2", "No option has place 1"),
        (0, "1,2,3", "from 1 to 2"),
        (0, "²", "from 1 to 2"),
        (1, "1,2,3", "placed 3 of 4"),
        (1, "1,1,4,4", "No option has place 3"),
        (2, "4,5", "add up to 9"),
        (2, "0,0", "add up to 0"),
        (2, "11,-1", "from 0 to 10"),
    ],
)
def test_a_spoilt_ballot_is_explained(item, typed, words):
    with pytest.raises(EntryError, match=words):
        KINDS[ITEMS[item]["kind"]].model_validate(ITEMS[item]).read(fields(typed))


def test_the_export_of_several_lists_reads_back_with_the_same_results(installation):
    installation.create(items=ITEMS, groups=("Doctors",) * 3 + ("Patients",) * 4)
    for round, first in ((1, "1,2"), (2, ",1,2")):
        installation.open(round)
        if round == 2:
            page = installation.expert(0).page.text
            assert "Your place" in page and "Sleep <b>" in page
        for person in range(6):
            top, whole, spend = (first, "1,1,3,4", "7,3") if person % 3 else ("1", "4,3,2,1", ",,10")
            installation.answer(person, fields(top, "top.") | fields(whole, "all.") | fields(spend, "spend."))
        installation.answer(6, {"top.unable": "yes"})
        installation.close(round)
    with installation.site.db.read() as db:
        frozen = report_on(installation.site, db, installation.study, 2, "coordinator").analysis
    first = frozen.item("top", 1)
    assert [(each.option, each.points) for each in first.options] == [
        *[("Pain", 12), ("Sleep <b>", 4), ("Mood", 0), ("Work", 0)]
    ]
    assert (first.n, first.unable, frozen.item("top").change.moved) == (6, 1, 4)
    read_back = analyze(installation.export())
    assert [read_back.item(each.item, each.round) for each in frozen.items] == list(frozen.items)
    assert read_back.rounds == frozen.rounds


def test_feedback_can_show_only_the_experts_own_group(installation):
    installation.create(
        items=ITEMS[:1], groups=("Doctors",) * 5 + ("Patients",) * 5, feedback={"groups": "own"}
    )
    installation.open(1)
    for person in range(10):
        installation.answer(person, fields("1,2" if person < 5 else ",,1,2", "top."))
    page = installation.close(1).open(2).expert(9).page.text
    assert "Patients (5): 1. Work; 2. Mood" in page and "Doctors" not in page


def test_on_a_phone_by_touch_and_by_keyboard(live_installation, open_browser):
    live_installation.create(items=ITEMS).open(1).expert(0)
    page = open_browser()
    page.goto(live_installation.link(0))
    for option in ("Mood", "Pain", "Sleep", "Mood", "Work"):  # the third does not fit, the fourth takes back
        page.locator("#q1 label", has_text=option).click()
    expect(page.locator("#q1 .ballot-tally")).to_have_text("Placed: 2 of 2")
    for item, keys in (("all", "2143"), ("spend", "64")):
        page.focus(f"[name='{item}.option1']")
        for key in keys:
            page.keyboard.press(key)
            page.keyboard.press("Tab")
    expect(page.locator("#q3 .ballot-tally")).to_have_text("Points given: 10 of 10")
    expect(page.locator(".saving")).to_have_text("All changes saved")
    assert_usable(page)
    page.get_by_role("button", name="Review and finish").click()
    for words in ("1. Pain; 2. Work", "1. Sleep <b>; 2. Pain; 3. Mood; 4. Work", "Pain: 6; Sleep <b>: 4"):
        expect(page.locator("main")).to_contain_text(words)
