"""A facilitator, a projector and phones, each in a browser of its own."""

import re

from playwright.sync_api import expect

from tests.support.browser import assert_usable, hold, press_in_meeting
from tests.support.installation import ITEMS, PASSWORD
from tests.support.mail_server import free_port
from tests.support.meeting import NAMES, QUESTION, MeetingDriver, export, now_showing, ranks, vote
from tests.support.processes import COMMAND, environment, run, serving


def shows(words, *pages):
    for page in pages:
        expect(page.locator("main")).to_contain_text(words)


def open_room(open_browser, base, **fields):
    lead, projector = open_browser(1280), open_browser(1280)
    lead.goto(f"{base}/meetings/new")
    lead.fill("[name=email]", "lead@example.org")
    lead.fill("[name=password]", PASSWORD)
    press_in_meeting(lead, "Sign in")
    lead.goto(f"{base}/meetings/new")
    lead.get_by_label("Anonymous.").check()
    if "max" in fields:
        lead.get_by_label("Workshop.").check()
        lead.get_by_text("unit and limits").click()
    for name, value in fields.items():
        lead.fill(f"[name={name}]", value)
    press_in_meeting(lead, "Open the room")
    projector.set_viewport_size({"width": 1920, "height": 1080})
    projector.goto(base + lead.get_by_role("link", name="projector").get_attribute("href"))
    return lead, projector


def enter_code(open_browser, base, code):
    phone = open_browser()
    phone.goto(f"{base}/m")
    phone.get_by_label("Code").fill(code)
    press_in_meeting(phone, "Go on")
    return phone


def join(open_browser, base, lead, name):
    phone = enter_code(open_browser, base, lead.inner_text("#code"))
    phone.get_by_label("Your name").fill(name)
    press_in_meeting(phone, "Join the meeting")
    phone.wait_for_selector("#live")
    phone.evaluate("window.neverReloaded = true")
    return phone


def tap(phone, *ideas):
    for idea in ideas:
        phone.locator(".ballot-line label", has_text=re.compile(f"#{idea} ")).click()


def edit(lead, button, *ideas, wording=""):
    for idea in ideas:
        lead.check(f"[name=idea][value='{idea}']")
    lead.fill("[name=wording]", wording)
    press_in_meeting(lead, button)


def end(lead):
    lead.get_by_text("End the meeting").click()
    press_in_meeting(lead, "End it and make the report")


def test_a_nominal_group_with_its_awkward_cases(installation, open_browser, tmp_path):
    installation.coordinator()
    port = free_port()
    base, env = f"http://127.0.0.1:{port}", environment(data_dir=installation.site.settings.data_dir)
    server = {"command": [*COMMAND, "serve"], "port": port, "env": env, "log": tmp_path / "log"}

    with serving(**server) as process:
        lead, projector = open_room(open_browser, base, title="Safer discharge", text=QUESTION)
        one, two, early = phones = [join(open_browser, base, lead, name) for name in ("Zqa", "Zqb", "Zqc")]
        shows("3 people here", projector)
        assert_usable(projector)

        press_in_meeting(lead, "Silent ideas")
        for phone, ideas in zip(
            phones, (["A plan", "Transport"], ["A call" + "l" * 80], ["Medicines"]), strict=True
        ):
            for idea in ideas:
                phone.get_by_label("One idea").fill(idea)
                press_in_meeting(phone, "Add the idea")
        shows("4 ideas so far", projector)
        expect(projector.get_by_role("timer")).to_contain_text("9:")
        one.get_by_label("One idea").fill("Half typed")
        press_in_meeting(lead, "Round-robin")
        press_in_meeting(early, "Pass for now")
        press_in_meeting(lead, "Show the next idea")
        press_in_meeting(lead, "Show all the rest")
        shows("#3 Transport", projector, one)
        expect(one.get_by_label("One idea")).to_have_value("Half typed")
        assert_usable(one)
        press_in_meeting(early, "Take turns again")
        press_in_meeting(lead, "Show the next idea")

        press_in_meeting(lead, "Clarifying")
        edit(lead, "Split", 4, wording="Medicines ready\nMedicines explained")
        edit(lead, "Merge", 3, 5)
        shows("#3 Transport / Medicines explained", projector)
        press_in_meeting(lead, "Undo: merged 3 and 5")
        shows("#5 Medicines explained", projector)
        assert_usable(lead)

        press_in_meeting(lead, "Open the vote")
        late = join(open_browser, base, lead, "Zqd")
        for phone in (one, early):
            tap(phone, 3, 4, 5, 1, 2)
            press_in_meeting(phone, "Send my ballot")
            shows("Your ballot is in", phone)
        assert_usable(one)
        early.close()
        tap(two, 4)
        tap(late, 3)
        process.kill()

    two.get_by_role("button", name="Send my ballot").click()
    shows("Not sent yet", two)
    tap(two, 3)  # a change that waits behind the first ballot
    two.get_by_role("button", name="Send my ballot").click()
    with serving(**server):
        shows("Your ballot is in", two)
        expect(two.locator("#live[aria-busy=true]")).to_have_count(0)
        press_in_meeting(late, "Send my ballot")
        shows("4 of 4 have voted", projector, lead)
        press_in_meeting(lead, "Close the vote")
        # Three first places and a second, of five.
        expect(projector.locator(".standings tr", has_text="#3 Transport").last).to_contain_text("19")
        lead.get_by_label("New minute").fill("One said that 4 and 5 go together.")
        press_in_meeting(lead, "Add the minute")
        shows("said that 4 and 5 go together", projector)
        assert_usable(projector)

        edit(lead, "Merge", 4, 5, wording="Medicines")
        shows("needs a new one", lead, projector)
        lead.locator(".seats li", has_text="Zqb").get_by_text("Move to another phone").click()
        moved = enter_code(open_browser, base, lead.locator(".seats .hint b").inner_text())
        shows("no longer works", two)
        press_in_meeting(lead, "Lock the room")
        for order in ((3, 4), (4, 3)):
            press_in_meeting(lead, "Open the vote")
            for phone in (one, moved):
                tap(phone, *order)
                press_in_meeting(phone, "Send my ballot")
            lead.get_by_role("link", name="Key in cards").click()
            lead.get_by_label("Whose card").select_option(label="Zqd")
            lead.get_by_label(f"#{order[0]} ").select_option("1")
            press_in_meeting(lead, "Save the card")
            lead.get_by_role("link", name="Back to the meeting").click()
            shows("Your ballot is in", late)
            press_in_meeting(lead, "Close the vote")
            shows("Discussion", one, moved)
        shows("#4 Medicines ▲ up 1", projector)
        for moved_by_one in ("#4 Medicines ▲ 1", "#3 Transport ▼ 1"):
            shows(moved_by_one, one)
        assert_usable(one)

        end(lead)
        shows("The meeting has ended", projector, one)
        assert one.evaluate("window.neverReloaded")
        one.get_by_role("link", name="Read the report").click()
        shows("said that 4 and 5 go together", one)
        assert "Zqa" not in one.content()
        assert_usable(one)
    run("verify", env=env)


def test_news_from_the_room_swallows_no_press_and_moves_no_focus(live_installation, open_browser):
    live_installation.coordinator()
    base = live_installation.site.base_url
    lead, projector = open_room(open_browser, base, title="Safer discharge", text=QUESTION)
    projector.close()
    door = lead.get_by_role("link", name="link to join").get_attribute("href")

    def arrive(name):
        guest = live_installation.visitor()
        guest.open(door)
        guest.submit({"name": name}, button="Join")

    arrive("Zqa")
    lead.get_by_label("Seats").focus()
    arrive("Zqb")
    shows("2 people", lead)
    expect(lead.get_by_label("Seats")).to_be_focused()

    next_request = hold(lead, lead.url)
    arrive("Zqc")
    asked = next_request()
    news = asked.fetch()
    lead.locator(".seats li", has_text="Zqa").get_by_text("Remove").hover()
    lead.mouse.down()
    with lead.expect_request_finished(lambda request: request.url == lead.url):
        asked.fulfill(response=news)
    lead.mouse.up()
    next_request().continue_()
    shows("Let back in", lead)


def test_a_phone_loses_nothing_that_was_typed_even_in_an_old_safari(live_installation, open_browser):
    room = MeetingDriver(live_installation).start()
    others = [room.guest(name) for name in NAMES[:3]]
    phone = open_browser()
    phone.add_init_script("""
        delete AbortSignal.timeout;
        delete HTMLFormElement.prototype.requestSubmit;
        window.FormData = class extends FormData { constructor(form) { super(form); } };
    """)
    phone.goto(live_installation.site.base_url + room.link("link to join"))
    phone.get_by_label("Your name").fill("Zqd")
    phone.get_by_role("button", name="Join").dblclick()
    shows("Seat of Zqd", phone)

    room.do("go", stage="writing")
    phone.get_by_label("One idea").fill("Half typed")
    room.do("add", wording="A\nB\nC")
    room.do("vote-on-ideas", method="ranking", top="2")
    shows("Private vote", phone)
    phone.reload()
    expect(phone.get_by_label("An idea that you have not sent")).to_have_value("Half typed")
    phone.get_by_role("button", name="Add the idea").dblclick()
    press_in_meeting(phone, "Pass for now")
    shows("You are passing", phone)
    assert live_installation.sql("select text from idea") == [("Half typed",)]

    seat = phone.url
    phone.context.set_offline(True)
    tap(phone, 3)
    phone.get_by_role("button", name="Send my ballot").click()
    shows("Not sent yet", phone)
    phone.goto("about:blank")
    phone.context.set_offline(False)
    phone.goto(seat)
    is_in, is_changed = phone.get_by_text("Your ballot is in"), phone.get_by_text("have not been sent")
    expect(is_in).to_be_visible()

    tap(phone, 3, 2)
    phone.reload()
    expect(is_changed).to_be_visible()
    expect(is_in).to_be_hidden()
    expect(phone.get_by_label("#2 B")).to_have_value("1")
    assert_usable(phone)
    for other in others:
        vote(other, ranks(1))
    room.do("close")
    shows("were not sent in time", phone)
    assert sorted(export(room).query("rank == '1'")["option"]) == ["#1 A"] * 3 + ["#3 C"]


def test_the_projector_shows_the_new_idea_and_every_other_without_scrolling(live_installation, open_browser):
    room, projector = MeetingDriver(live_installation).start(), open_browser()
    phone, words = room.guest("Zqa"), "a written plan in plain words that the patient and the carer take home"
    room.do("go", stage="sharing")
    projector.set_viewport_size({"width": 1920, "height": 1080})
    projector.goto(live_installation.site.base_url + room.link("projector"))
    in_view = """() => [...document.querySelectorAll(".wall li")].filter((idea) => {
        const box = idea.getBoundingClientRect(), wall = idea.closest(".wall").getBoundingClientRect();
        return box.left >= wall.left - 2 && box.right <= wall.right + 2 && box.bottom <= innerHeight;
    }).map((idea) => idea.firstChild.textContent)"""
    for total, pages in ((30, 1), (60, 2)):
        room.do("add", wording="\n".join([words] * 29))
        now_showing(phone)
        phone.submit({"idea": f"Number {total}: {words}"}, button="Add the idea")
        room.do("share")
        expect(projector.locator(".latest", has_text=f"Number {total}")).to_be_in_viewport(ratio=1)
        assert projector.evaluate("document.documentElement.scrollHeight <= innerHeight")
        seen = set()
        for _ in range(pages):
            seen |= set(projector.evaluate(in_view))
            projector.keyboard.press("ArrowRight")
        assert len(seen) == total


def test_the_projector_turns_the_pages_of_a_long_result(live_installation, open_browser):
    room, projector = MeetingDriver(live_installation).start(), open_browser()
    phones = [room.guest(name) for name in NAMES[:3]]
    projector.set_viewport_size({"width": 1920, "height": 1080})
    projector.goto(live_installation.site.base_url + room.link("projector"))
    room.do("add", wording="\n".join(f"Idea {number}" for number in range(30)))
    room.do("vote-on-ideas", method="ranking", top="1")
    for phone in phones:
        vote(phone, ranks(1))
    room.do("close")
    shows("Page 1 of", projector)
    projector.keyboard.press("ArrowLeft")
    expect(projector.get_by_text("3 people here")).to_be_in_viewport()
    projector.keyboard.press("ArrowRight")
    expect(projector.get_by_role("heading", name="Discussion")).to_be_in_viewport()


def test_keeping_an_earlier_answer_shows_it_and_gives_way_to_a_new_one(live_installation, open_browser):
    live_installation.create(items=ITEMS[:1]).open(1)
    room, phone = MeetingDriver(live_installation.rate(2, 5, 8, 9).close(1)).start_in_study(), open_browser()
    seat = room.member(0).page.url
    room.do("vote", item="pain")
    phone.goto(live_installation.site.base_url + seat)
    keep = phone.get_by_label("Keep my earlier answer")
    two, seven = (phone.locator(f"[name='pain.rating'][value='{rating}']") for rating in (2, 7))
    seven.check(force=True)
    keep.check()
    expect(two).to_be_checked()
    seven.check(force=True)
    expect(keep).not_to_be_checked()
    press_in_meeting(phone, "Send my ballot")
    shows("Your ballot is in", phone)
    expect(seven).to_be_checked()


def test_a_workshop_on_a_quantity(live_installation, open_browser):
    live_installation.coordinator()
    base = live_installation.site.base_url
    lead, projector = open_room(
        open_browser, base, title="Readmissions", text="How many of 100?", min="0", max="100"
    )
    phones = [join(open_browser, base, lead, name) for name in ("Zqa", "Zqb", "Zqc", "Zqd")]
    for middles in ((20, 30, 40, 70), (30, 32, 34, 60)):
        press_in_meeting(lead, "Collect private judgments")
        for phone, middle in zip(phones, middles, strict=True):
            for name, value in (("p5", middle - 10), ("p95", middle + 10), ("p50", middle)):
                phone.fill(f"[name='question.{name}']", str(value))
            press_in_meeting(phone, "Send my ballot")
        shows("4 of 4 have voted", projector)
        assert not projector.locator("svg").count()
        press_in_meeting(lead, "Close the vote")
        shows("Each person’s curve, unnamed", projector)
        for words in ("Each expert", "4 answers. Dots are middle estimates", "curve is all answers pooled"):
            shows(words, *phones)
    assert_usable(projector)

    press_in_meeting(lead, "Agree a judgment")
    for name, value in (("Low", "50"), ("Middle", "60"), ("High", "70")):
        lead.get_by_label(name).press_sequentially(value)
    for code in ("overconfident", "dominant-voice"):
        expect(projector.locator(f"[data-flag={code}]")).to_be_visible()
    shows("Proposed 60", projector, lead)
    shows("Proposed: 60", phones[0])
    expect(lead.get_by_label("High")).to_be_focused()
    expect(projector.locator("[data-flag]").last).to_be_in_viewport(ratio=1)
    assert_usable(projector)
    assert_usable(lead)
    other_tab = lead.context.new_page()
    other_tab.goto(lead.url)
    for name, value in (("Low", "12"), ("Middle", "35"), ("High", "72")):
        lead.get_by_label(name).fill(value)
    expect(projector.locator("[data-flag=overconfident]")).to_have_count(0)

    lead.get_by_label("The group’s explanation").fill("Wide enough for both readings of the trial.")
    expect(other_tab.get_by_label("Middle")).to_have_value("35")
    with other_tab.expect_response(lambda reply: reply.request.method == "POST"):
        other_tab.get_by_label("Any dissent").fill("One would go higher.")
    other_tab.close()
    press_in_meeting(lead, "Show the curves")
    lead.reload()
    press_in_meeting(lead, "Go back to the outcome")
    lead.get_by_label("Middle").fill("36")
    lead.reload()
    shows("Proposed 36", projector)
    lead.get_by_label("Middle").fill("35")
    press_in_meeting(lead, "Record as agreed")
    shows("Agreed: 35 (90% range 12 to 72)", projector)
    end(lead)
    lead.get_by_role("link", name="Read the report").click()
    shows("One would go higher.", lead)
    assert_usable(lead)
