"""Two designs whose rounds are made from earlier ones. The coordinator and one expert use Chromium."""

from playwright.sync_api import expect

from tests.support.browser import assert_usable, press, signed_in, unfold
from tests.support.builder_steps import as_pasted
from tests.support.data import risks
from tests.support.designs import Design, rating, share
from tests.support.installation import address


def start(page, template):
    page.get_by_role("radio", name=template).check()
    page.get_by_label("Title").fill("Study")
    press(page, "Start the draft")


def tab(page, name):
    with page.expect_navigation():
        page.get_by_role("navigation", name="This draft").get_by_role("link", name=name, exact=True).click()


def launch(page, installation, groups):
    tab(page, "Panel")
    rows = [("email", "group"), *((address(person), group) for person, group in enumerate(groups))]
    page.get_by_label("Paste your panel").fill(as_pasted(rows))
    press(page, "Add these people")
    page.get_by_label("Confidential: owners").check()
    press(page, "Launch the study")
    return Design(installation, "study", groups, is_launched=True)


def go_on(expert):
    with expert.expect_navigation():
        expert.locator("#questionnaire button:not([type], .link, .quiet):visible").first.click()


def finish(expert):
    while expert.locator("#questionnaire").count():
        go_on(expert)


def write(expert, link, text):
    expert.goto(link)
    expert.locator("[name=consent]").check()
    go_on(expert)
    expert.get_by_role("textbox", name="Your answer to question 1").fill(text)
    finish(expert)


def close(page, design, round):
    page.goto(f"{design.site.base_url}/studies/study/")
    unfold(page, "Close the round now")
    press(page, f"Close round {round}")


def code_in_own_words(page, design, points):
    """Give each point the theme of its own words, which makes one theme of each wording."""
    page.goto(f"{design.site.base_url}/studies/study/themes")
    page.get_by_role("link", name="Start coding").click()
    for _ in range(points):
        page.locator(".point:visible").wait_for()
        page.keyboard.type("n\n")
    page.get_by_text("Every point is coded.").wait_for()


def open_next(page, design, round):
    page.goto(f"{design.site.base_url}/studies/study/next/round")
    press(page, f"Open round {round} now")
    expect(page.get_by_role("status")).to_contain_text(f"Round {round} is open")


def test_an_open_round_is_coded_into_87_items_that_are_then_rated(live_installation, open_browser):
    page, expert = signed_in(live_installation, open_browser(1280)), open_browser()
    ideas = [f"Sign {number} of good care" for number in range(1, 88)]
    start(page, "Classic Delphi")
    design = launch(page, live_installation, ["Nurses"] * 6)
    write(expert, live_installation.link(0), "\n".join(ideas[::6]))
    design.answer(
        1, lambda q, person, *_: "\n".join(ideas[person::6]) if q.id == "problems" else None, absent=[0]
    )
    close(page, design, 1)

    code_in_own_words(page, design, 87)
    page.get_by_role("link", name="See the themes").click()
    press(page, "Make items of all 87")
    page.goto(f"{design.site.base_url}/studies/study/next/items")
    expect(page.get_by_text("From a theme")).to_have_count(87)
    assert_usable(page)
    open_next(page, design, 2)

    expert.goto(live_installation.link(0))
    for _ in range(4):
        expert.locator("input[type=radio][value='5']").evaluate_all(
            "all => all.forEach(each => each.click())"
        )
        go_on(expert)
    finish(expert)
    design.answer(2, rating, absent=[0])
    close(page, design, 2)

    given = {id: [5, *design.numbers(2, id)] for id in design.given[2]}
    agreed = {id for id, values in given.items() if share(values, 4, 5) >= 75}
    assert (
        len(given) == 87 and {id for id, each in design.results(2).items() if each.verdict == "in"} == agreed
    )
    page.get_by_role("link", name="Edit the draft of round 3").click()
    rejected = {id for id, values in given.items() if share(values, 1, 2) >= 75}
    expect(page.get_by_role("heading", name=f"{87 - len(agreed | rejected)} items")).to_be_visible()
    page.goto(f"{design.site.base_url}/studies/study/")
    unfold(page, "End the study")
    page.locator("[name=why]").fill("Two rounds were enough.")
    press(page, "End the study")
    assert design.has_ended


def test_three_panels_list_select_and_rank_until_each_agrees(live_installation, open_browser):
    page, expert = signed_in(live_installation, open_browser(1280)), open_browser()
    start(page, "List, select, rank")
    tab(page, "Schedule")
    page.get_by_role("link", name="selection of round 3").click()
    unfold(page, "Put these issues in order")
    page.locator("[name='list:order:groups']").fill("North")
    for panel in risks.PANELS[1:]:
        unfold(page, "Add a list")
        page.locator("[name='new:text']").fill(f"{panel} order")
        page.locator("[name='new:groups']").fill(panel)
        page.locator("[name='new:select.source']").select_option("pick")
        page.locator("[name='new:select.picked_by']").fill("51")
        press(page, "Add the list")
    assert_usable(page)
    design = launch(page, live_installation, risks.PANELS * 5)
    write(expert, live_installation.link(0), "Absent users")
    design.answer(
        1, lambda q, person, *more: risks.answer(q, person, *more) if person < 6 else None, absent=[0]
    )
    close(page, design, 1)
    code_in_own_words(page, design, 11)

    for round in range(2, 6):
        open_next(page, design, round)
        expert.goto(live_installation.link(0))
        if round == 2:
            for risk in risks.RISKS[:5]:
                expert.get_by_label(risk).check()
        elif round == 3:
            for place, select in enumerate(expert.locator(".ballot select").all(), 1):
                select.select_option(str(place))
        else:
            expect(expert.get_by_text(f"You are not asked to answer round {round}")).to_be_visible()
        finish(expert)
        design.answer(round, risks.answer, absent=[0])
        close(page, design, round)
    assert [[*design.results(round)] for round in (3, 4, 5)] == [
        ["order", "east-order", "west-order"],
        ["east-order", "west-order"],
        ["west-order"],
    ]
    assert design.results(3)["order"].n == 5
    assert design.results(4)["west-order"].kendall_w < 0.7 <= design.results(5)["west-order"].kendall_w
    expect(page.get_by_role("heading", name="This study ended")).to_be_visible()
