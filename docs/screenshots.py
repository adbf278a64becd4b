"""Make the manual's screenshots: `make screenshots`.

The script takes the steps of coordinator/first-study.md in a fresh installation, and so fails if a button
has been renamed. The README's picture comes from the demo.
"""

import os
import re
import shutil
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageOps
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import SWITCHES, unfold
from tests.support.installation import PASSWORD
from tests.support.mail_server import free_port
from tests.support.manual import DOCS, text
from tests.support.processes import COMMAND, environment, serving

DESK, PHONE = {"width": 1100, "height": 800}, {"width": 360, "height": 800}
TITLE = "Going home from hospital"
STATEMENTS = re.findall(r"^    (\w.*)", text("coordinator/first-study.md"), re.MULTILINE)
RATINGS = [(5, 2, 4), (5, 4, 5), (4, 3, 4)]


@contextmanager
def server(command):
    """Run a command on a throw-away data folder, and give the link that it prints."""
    with TemporaryDirectory() as folder:
        log = Path(folder, "log")
        with serving([*COMMAND, command], free_port(), env=environment(data_dir=folder), log=log):
            yield re.search(r"http\S+/(setup|demo)/\w+", log.read_text())[0]


def capture(page, **size):
    """Photograph the top of the page inside a thin frame, in a window of another width or height if given."""
    page.wait_for_load_state()
    usual = page.viewport_size
    page.set_viewport_size(usual | size)
    page.evaluate("document.activeElement.blur(); scrollTo(0, 0)")
    page.mouse.move(0, 0)
    picture = Image.open(BytesIO(page.screenshot()))
    page.set_viewport_size(usual)
    return ImageOps.expand(picture.convert("RGB"), 1, "#8795a1")


def save(picture, name):
    """Save with a palette, which keeps the repository small."""
    (DOCS / name).parent.mkdir(exist_ok=True)
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        DOCS / name, optimize=True
    )


def click(page, role, name):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).first.click()


def address(page, name):
    return page.get_by_role("link", name=name).evaluate("link => link.href")


def pilot_seats(page):
    return [address(page, f"test seat {number}") for number in (1, 2, 3)]


def build_draft(page):
    page.get_by_label("Your name").fill("Coordinator")
    page.get_by_label("Email address").fill("lead@example.org")
    page.get_by_label("Password").fill(PASSWORD)
    click(page, "button", "Create the account")
    page.get_by_role("radio", name="Statements, 75% agreement").check()
    page.get_by_label("Title").fill(TITLE)
    click(page, "button", "Start the draft")
    page.get_by_label("Paste your items").fill("\n".join(STATEMENTS))
    click(page, "button", "Add the items")
    expect(page.get_by_role("heading", name="3 items")).to_be_visible()
    save(capture(page), "images/items.png")


def rate(phone, ratings):
    for row, rating in zip(phone.locator(".points").all(), ratings, strict=True):
        row.locator(f"[value='{rating}']").check()


def finish(phone):
    click(phone, "button", "Review and finish")
    click(phone, "button", "Finish")


def answer_round_1(phone, seats):
    for seat, ratings in zip(seats, RATINGS, strict=True):
        phone.goto(seat)
        phone.get_by_label("I have read this and agree to take part.").check()
        click(phone, "button", "Start")
        rate(phone, ratings)
        if seat == seats[0]:
            phone.get_by_text("Add a reason (optional)").nth(1).click()
            phone.get_by_label("Your reason for question 2").fill("Only those who live alone need a call.")
            expect(phone.locator(".saving")).to_have_text("All changes saved")
            save(capture(phone, height=1000), "images/questionnaire.png")
        finish(phone)


def close_round(page, number):
    unfold(page, "Close the round now")
    click(page, "button", f"Close round {number}")


def reword(page):
    click(page, "link", "Work through the items")
    page.get_by_role("button", name="Next").first.click()
    expect(page.locator("#item-heading")).to_contain_text("phoned")
    wording = STATEMENTS[1].replace("Every patient", "Every patient who lives alone")
    page.get_by_role("textbox", name="Wording").fill(wording)
    page.get_by_label("Note for the panel").fill("One of you said that not everyone needs a call.")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#review-status")).to_contain_text("Saved")
    save(capture(page, height=1010), "images/review.png")


def answer_round_2(phone, seats):
    for seat in seats:
        phone.goto(seat)
        if seat == seats[0]:
            save(capture(phone, height=860), "images/round-2.png")
        rate(phone, [4])
        finish(phone)


def read_results(page):
    expect(page.get_by_role("heading", name="This study ended")).to_be_visible()
    click(page, "link", "Record")
    expect(page.get_by_role("link", name="Publication pack (ZIP)")).to_be_visible()
    click(page, "link", "Results")
    save(capture(page, height=660), "images/results.png")
    click(page, "link", "Report on round 2")
    click(page, "link", "What the panel sees")


def launch(page, draft):
    page.goto(draft)
    click(page, "link", "Panel")
    page.get_by_label("Paste your panel").fill("\n".join(f"expert{k}@example.org" for k in range(3)))
    click(page, "button", "Add these people")
    page.get_by_label("Anonymous: you see").check()
    click(page, "button", "Launch the study")


def first_study(page, phone):
    with server("serve") as link:
        page.goto(link)
        build_draft(page)
        draft = page.url
        click(page, "link", "Try it")
        click(page, "button", "Start the pilot")
        answer_round_1(phone, pilot_seats(page))
        click(page, "link", "Go to the pilot")
        close_round(page, 1)
        reword(page)
        click(page, "link", "Progress")
        unfold(page, "Open the round now")
        click(page, "button", "Open round 2")
        click(page, "link", "delphi")
        click(page, "link", TITLE)
        click(page, "link", "Try it")
        answer_round_2(phone, pilot_seats(page))
        click(page, "link", "Go to the pilot")
        close_round(page, 2)
        read_results(page)
        launch(page, draft)


def front_page(page, phone):
    """Put a finished study's results beside the summary that its panel reads."""
    with server("demo") as link:
        page.goto(link)
        click(page, "link", "Read a finished study’s results")
        desk = capture(page, width=1280, height=900)
        click(page, "link", "Report on round 2")
        click(page, "link", "What the panel sees")
        phone.goto(address(page, "The panel’s link"))
        summary = capture(phone, height=900)
    both = Image.new("RGB", (desk.width + 16 + summary.width, desk.height), "white")
    both.paste(desk)
    both.paste(summary, (desk.width + 16, 0))
    save(both, "screenshot.png")


if __name__ == "__main__":
    with sync_playwright() as playwright:
        program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
        browser = playwright.chromium.launch(executable_path=program, args=SWITCHES)
        windows = browser.new_page(viewport=DESK), browser.new_page(viewport=PHONE, has_touch=True)
        first_study(*windows)
        front_page(*windows)
