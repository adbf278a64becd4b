from datetime import timedelta

from playwright.sync_api import expect

from delphi.workflow.rounds.items import revise_item
from tests.support.browser import assert_usable, signed_in

ITEMS = [{"id": id, "kind": "rating", "text": id} for id in ("pain", "work")]


def test_the_panel_appears_after_ones_answer_and_asking_loses_nothing(live_installation, open_browser):
    live_installation.create(groups=[""] * 7, items=ITEMS, real_time=True).open(1).rate(9, 8, 9, 7, 8, 9)
    live_installation.go(timedelta(hours=1))
    page = open_browser()
    page.goto(live_installation.link(6))
    page.check("#consent")
    page.get_by_role("button", name="Start").click()
    item = page.locator("[data-item=pain]")
    expect(item).not_to_contain_text("median")
    item.locator("input[value='3']").check()
    expect(item).to_contain_text("6 ratings, median 8.5")
    expect(page.locator("[data-item=work]")).not_to_contain_text("median")
    item.get_by_text("Add a reason").click()
    item.locator("textarea").fill("Half a thought")
    with page.expect_popup() as opened:
        item.get_by_role("link", name="Ask what this means").click()
    opened.value.get_by_label("What is unclear?").fill("Every night?")
    opened.value.get_by_role("button", name="Send the question").click()
    expect(opened.value.get_by_role("status")).to_contain_text("has been sent")
    expect(item.locator("textarea")).to_have_value("Half a thought")
    assert_usable(page)
    assert_usable(opened.value)


def test_the_inbox_and_the_discussion_are_usable_on_a_phone(live_installation, open_browser):
    about = [{"id": "role", "text": "Which describes you best?", "options": ["Patient", "Surgeon"]}]
    study = live_installation.create(items=ITEMS, about=about, suggestions=True, discussion=True).open(1)
    for person in range(4):
        study.answer(person, {"about.role": "Patient", "pain.rating": "7", "suggestion": f"Sleep {person}"})
    expert, own = study.visitor(), study.link(0)
    expert.open(f"{own}/ask/pain")
    expert.submit({"text": "Every night?"}, button="Send the question")
    study.close(1)
    expert.open(f"{own}/discussion/pain")
    expert.submit({"text": "It depends on the job."}, button="Send the post")
    page, inbox = signed_in(study, open_browser()), f"{study.site.base_url}/studies/knee/inbox"
    trays = [f"{inbox}/{tray}" for tray in ("questions", "suggestions", "posts", "about")]
    for link in (*trays, f"{own}/about", f"{own}/discussion/pain"):
        assert page.goto(link).ok and page.url == link
        assert_usable(page)


def test_an_open_page_takes_up_a_new_meaning_and_keeps_the_answer_to_confirm(live_installation, open_browser):
    live_installation.create().open(1).expert(0)
    page = open_browser()
    page.goto(live_installation.link(0))
    revise_item(
        live_installation.site,
        live_installation.study,
        "pain",
        text="At night?",
        help="",
        new_meaning=True,
        by="x",
        now=live_installation.now,
    )
    page.locator("[name='pain.rating'][value='3']").click()
    expect(page.locator("[data-item=pain]")).to_contain_text("At night?")
    expect(page.locator("[name='pain.rating'][value='3']")).to_be_checked()
    assert live_installation.sql("select * from revision") == []
    page.get_by_role("button", name="Review and finish").click()
    expect(page.get_by_text("1 of 3 questions")).to_be_visible()


def test_backspace_returns_to_a_mistyped_rating_and_clears_no_other(live_installation, open_browser):
    items = [{"id": id, "kind": "rating", "text": id} for id in ("pain", "sleep")]
    live_installation.create(items=items).open(1).answer(0, {"sleep.rating": "5"})
    page = open_browser(1280)
    page.goto(f"{live_installation.link(0)}/1/1")
    page.click("#q1 legend span")
    for key in ("7", "Backspace", "8"):
        page.keyboard.press(key)
    expect(page.locator(".saving")).to_have_text("All changes saved")
    latest = dict(live_installation.sql("SELECT item, answer FROM revision ORDER BY entry"))
    assert latest == {"pain": '{"rating":8}', "sleep": '{"rating":5}'}
