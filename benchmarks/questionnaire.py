"""What a questionnaire of 100 ratings costs an expert in scrolling, and the server in CPU time.

    python -m benchmarks.questionnaire [CHECKOUT ...]

Each further checkout, such as an earlier release, is measured in the same run, on loopback. It needs Linux,
and Chromium on the PATH.
"""

import ctypes
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl

from playwright.sync_api import sync_playwright

from benchmarks.study import Client, walk
from tests.support.browser import SWITCHES
from tests.support.data.long_ratings import long_ratings
from tests.support.mail_server import MailServer, free_port, link_in
from tests.support.processes import COMMAND, ROOT, environment, eventually, serving

ITEMS, PAGES, REPEATS, TAPS_A_SECOND = 100, 4, 20, 4
EXPERTS = 2 * REPEATS + 4


def write_study(folder):
    """Write a study whose first round is open, with a simulated panel."""
    (folder / "panel.csv").write_text("email\n" + "".join(f"p{k}@example.org\n" for k in range(EXPERTS)))
    days = [datetime.now(UTC).date() + timedelta(days=days) for days in (-1, 14, 16, 30)]
    text = 'slug = "timed"\ntitle = "A simulated study"\ntimezone = "UTC"\npanel = "panel.csv"\n'
    text += "shuffle_domains = false\n"
    text += "[[rounds]]\nopens = {}\ncloses = {}\n[[rounds]]\nopens = {}\ncloses = {}\n".format(*days)
    for item in long_ratings(ITEMS, kind="rating"):
        text += "[[items]]\n" + "".join(f'{name} = "{value}"\n' for name, value in item.items())
    (folder / "study.toml").write_text(text)


def start_study(stack, checkout):
    """Serve a checkout with the study. Return a clock of the server's CPU time, and the experts' links."""
    folder, mail = Path(stack.enter_context(TemporaryDirectory())), MailServer().start()
    stack.callback(mail.stop)
    write_study(folder)
    env = environment(data_dir=folder, smtp_url=mail.url, mail_per_minute=10**6)
    env["PYTHONPATH"] = str(checkout.resolve())
    server = stack.enter_context(serving([*COMMAND, "serve"], free_port(), env=env, log=folder / "log"))
    subprocess.run([*COMMAND, "create", "study.toml"], env=env, cwd=folder, check=True, capture_output=True)
    eventually(lambda: len(mail.messages) == EXPERTS)
    # The usual counters move in steps of 10 ms, which is too coarse here.
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(server.pid, ctypes.byref(clock)) == 0
    return lambda: time.clock_gettime(clock.value), [link_in(message) for message in mail.messages]


def begin(page, link):
    page.goto(link)
    page.check("[name=consent]")
    forward(page)


def forward(page):
    with page.expect_navigation():
        page.locator("#questionnaire button:not([type])").first.click()


def scrolling(browser, link):
    """Return the summed height of the pages of items at each width."""
    page = browser.new_page()
    begin(page, link)
    heights = dict.fromkeys((1280, 360), 0)
    for _ in range(PAGES):
        for width in heights:
            page.set_viewport_size({"width": width, "height": 780})
            heights[width] += page.evaluate("document.documentElement.scrollHeight")
        forward(page)
    page.close()
    return heights


def tap_through(browser, link):
    """Answer everything at a steady pace, from the link to the closing page. Return the requests made."""
    page, requests = browser.new_page(viewport={"width": 1280, "height": 780}), []
    page.on("request", lambda request: request.redirected_from or requests.append(request))
    begin(page, link)
    for _ in range(PAGES):
        # The page keeps the time, so that a busy machine does not slow the taps.
        page.evaluate(
            """async (pause) => {
                for (const radio of document.querySelectorAll('[name$=".rating"][value="7"]')) {
                    await new Promise((done) => setTimeout(done, pause));
                    radio.focus();
                    radio.click();
                }
            }""",
            1000 / TAPS_A_SECOND,
        )
        forward(page)
    assert page.get_by_text(f"{ITEMS} of {ITEMS} questions").count()
    forward(page)
    made = [(each.url.removeprefix(link), each.post_data) for each in requests if each.url.startswith(link)]
    page.close()
    return made


def replay(links, requests):
    for link in links:
        client = Client(link)
        for path, body in requests:
            client.call(client.path + path, body and parse_qsl(body, keep_blank_values=True))


def measure(browser, checkout):
    with ExitStack() as stack:
        clock, links = start_study(stack, checkout)

        def spent(work, *arguments):
            """Return a call's result, the server's CPU seconds, and the seconds that passed."""
            cpu, start = clock(), time.monotonic()
            result = work(*arguments)
            return result, clock() - cpu, time.monotonic() - start

        heights = scrolling(browser, links.pop())
        walk([links.pop()], 1, ITEMS)
        time.sleep(3)
        _, idle, waited = spent(time.sleep, 15)
        requests, tapping, took = spent(tap_through, browser, links.pop())
        return {
            "Scrolling at 1280 px, in px": heights[1280],
            "Scrolling at 360 px, in px": heights[360],
            "Autosaves": sum(path.endswith("/save") for path, _ in requests),
            "In a browser, idle cost aside, in ms": 1000 * (tapping - idle * took / waited),
            "Its requests back to back, in ms": 1000 * spent(replay, links[:REPEATS], requests)[1] / REPEATS,
        }


def without_javascript(checkouts):
    """Return each checkout's milliseconds for a questionnaire. Taking turns evens out the machine's load."""
    with ExitStack() as stack:
        servers, spent = [start_study(stack, each) for each in checkouts], [[] for _ in checkouts]
        for turn in range(EXPERTS):
            for (clock, links), own in zip(servers, spent, strict=True):
                start = clock()
                walk([links[turn]], 1, ITEMS)
                own.append(1000 * (clock() - start))
    return list(map(median, spent))


def main(others):
    checkouts = [ROOT, *map(Path, others)]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=SWITCHES)
        results = [measure(browser, checkout) for checkout in checkouts]
    for result, cost in zip(results, without_javascript(checkouts), strict=True):
        result["Without JavaScript, in ms"] = cost
    print(f"| {ITEMS} ratings | {' | '.join(map(str, checkouts))} |\n|---|{'---|' * len(checkouts)}")
    for name in results[0]:
        print(f"| {name} | {' | '.join(f'{result[name]:,.0f}' for result in results)} |")


if __name__ == "__main__":
    main(sys.argv[1:])
