"""The coding screen's keys, on a line that is slow or down."""

from playwright.sync_api import expect

from tests.support.browser import assert_usable, hold, signed_in
from tests.support.coding import Coding, commented


def test_fast_keys_on_a_stalled_line_code_what_was_on_the_screen(live_installation, open_browser):
    page = signed_in(commented(live_installation), open_browser(1280))
    coding, expected = Coding(live_installation), {}
    coding.code("keeps people awake", "Sleep"), coding.code("too expensive", "Cost")
    page.goto(f"{live_installation.site.base_url}/studies/knee/themes/code")
    assert_usable(page)
    card, next_request = page.locator(".point:visible"), hold(page, "**/steps*")

    def press(*keys, names=()):
        """Press keys with no wait, and note the themes that the screen showed for them."""
        choices = card.locator(".choices span").all_text_contents()
        expected[card.get_attribute("data-point")] = {
            *names,
            *(choices[int(k) - 1] for k in keys if k in "123"),
        }
        for key in keys:
            page.keyboard.press(key) if key == "Enter" else page.keyboard.type(key)

    press("1")
    stalled = next_request()
    press("n", "Wording 1", "Enter", names=["Wording 1"])
    press("3")
    press("m", "2", "1")
    press("0")
    press("2")
    page.keyboard.press("u")
    press("1")
    page.keyboard.press("k")
    press("2")
    stalled.fetch()  # The server takes the first step, but its reply is lost.
    stalled.abort()
    expect(page.get_by_text("The server cannot be reached")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    page.unroute("**/steps*")
    page.reload()
    expect(page.get_by_text("All saved.")).to_be_visible()
    expect(page.get_by_text("9 of 15 coded")).to_be_visible()
    space = coding.space
    found = {
        id: {space.labels[theme] for theme in space.coding.codes[space.point(id).key]} for id in expected
    }
    assert found == expected and sorted(map(len, found.values())) == [0, 1, 1, 1, 1, 1, 2]

    page.set_viewport_size({"width": 360, "height": 780})
    page.goto(f"{page.url.partition('?')[0]}?point={coding.id('lose sleep')}")
    page.keyboard.press("s")
    assert_usable(page)
    page.keyboard.press("Control+Enter")
    expect(card.locator("mark")).to_have_text("Patients lose sleep at night.")

    page.goto(f"{live_installation.site.base_url}/studies/knee/review/?item=revision")
    next_request = hold(page, "**/review/?*")
    page.keyboard.type("kg2")  # The “2” is for a comment, and must not exclude the item.
    next_request().continue_()
    page.unroute("**/review/?*")
    expect(card).to_contain_text("Patients lose sleep at night.")
    assert_usable(page)
    next_request = hold(page, "**/steps*")
    page.keyboard.type("nInsomnia\nnPrice\n")
    page.keyboard.press("Escape")
    page.keyboard.type("nYou said ")  # The codes arrive in the middle of this note.
    next_request().continue_()
    page.unroute("**/steps*")
    expect(page.locator("#review")).to_contain_text("Insomnia · 1 person")
    page.keyboard.type("2 things")
    expect(page.locator("[name=note]")).to_have_value("You said 2 things")
    expect(page.locator("[name=decision]:checked")).to_have_value("")
    assert "/review/" in page.url and coding.counts()["Price"] == 1
