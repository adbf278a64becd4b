"""Two rounds under the real `delphi serve`, through real SMTP and Chromium, to the PDF's text."""

import csv
import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from io import StringIO
from urllib.parse import urlencode
from urllib.request import urlopen

from playwright.sync_api import expect
from pypdf import PdfReader

from tests.support.browser import assert_usable
from tests.support.installation import NAMES, PASSWORD, address
from tests.support.mail_server import free_port, link_in
from tests.support.processes import COMMAND, environment, eventually, run, serving

STUDY = """
slug = "knee"
title = "Outcomes after knee surgery"
timezone = "UTC"
panel = "panel.csv"

[[rounds]]
opens = 2020-01-01T09:00:00
closes = {0:%Y-%m-%d}

[[rounds]]
opens = {1:%Y-%m-%d}
closes = {1:%Y-%m-%d}

[[items]]
id = "pain"
kind = "rating"
text = "How important is pain at rest?"

[[items]]
id = "revision"
kind = "quantiles"
text = "Of 100 patients, how many need a second operation within five years?"
min = 0
max = 100

[[items]]
id = "other"
kind = "text"
text = "What is missing?"
"""


def write_study(folder):
    today = datetime.now(UTC)
    (folder / "study.toml").write_text(STUDY.format(today + timedelta(2), today + timedelta(3)))
    people = [f"{address(person)},{NAMES[person]},Surgeons" for person in range(4)]
    (folder / "panel.csv").write_text("\n".join(["email,name,group", *people]))
    return folder / "study.toml"


def fill(page, rating, middle):
    page.check(f'[name="pain.rating"][value="{rating}"]')
    for field, value in (("p5", middle - 2), ("p95", middle + 2), ("p50", middle)):
        page.fill(f'[name="revision.{field}"]', str(value))


def forward(page, *, checked):
    if checked:
        assert_usable(page)
    with page.expect_navigation():
        page.locator("#questionnaire button").first.click()


def test_two_rounds_from_the_study_file_to_the_pdf(tmp_path, mail_server, open_browser, pango):
    port, log = free_port(), tmp_path / "serve.log"
    env = environment(
        data_dir=tmp_path / "data", smtp_url=mail_server.url, mail_from="Knee study <knee@example.org>"
    )
    run("create", write_study(tmp_path), env=env)

    with serving([*COMMAND, "serve"], port, env=env, log=log):
        coordinator = open_browser(1280)
        coordinator.goto(re.search(r"http\S+/setup/\w+", log.read_text())[0])
        for name, value in (("name", "Lead"), ("email", "lead@example.org"), ("password", PASSWORD)):
            coordinator.fill(f"[name={name}]", value)
        coordinator.click("button:text('Create the account')")
        coordinator.click("text=Outcomes after knee surgery")

        def steer(summary, button):
            coordinator.click(f"summary:text('{summary}')")
            with coordinator.expect_navigation():
                coordinator.click(f"button:text('{button}')")

        eventually(lambda: len(mail_server.about("round 1 is open")) == 4)
        # The last two have no JavaScript.
        experts = [open_browser(java_script_enabled=person < 2) for person in range(4)]
        for person, page in enumerate(experts):
            page.goto(link_in(mail_server.to(address(person))[0]))
            page.check("[name=consent]")
            forward(page, checked=person == 0)
            fill(page, (9, 8, 8, 2)[person], (5, 15, 25, 35)[person])
            page.locator(".why summary").first.click()
            page.fill('[name="pain.reason"]', f"Reason {person}, unlike {NAMES[0]}")
            page.fill('[name="other.answer"]', f"Sleep {person}")
            forward(page, checked=person == 0)
            forward(page, checked=person == 0)
            expect(page.locator("h1")).to_contain_text("Thank you")
        assert_usable(experts[0])

        steer("Close the round now", "Close round 1")
        steer("Open the round now", "Open round 2")
        eventually(lambda: len(mail_server.about("round 2 is open")) == 4)
        for person, page in enumerate(experts):
            page.goto(link_in(mail_server.to(address(person), "round 2 is open")[0]))
            expect(page.locator("#q1")).to_contain_text(f"Your answer in round 1: {(9, 8, 8, 2)[person]}")
            expect(page.locator("#q1")).to_contain_text(f"Reason {3 - person}, unlike [name]")
            fill(page, 8, 20)
            if person == 0:
                expect(page.locator("#q1 .why")).to_contain_text("What changed your mind?")
            forward(page, checked=person == 0)
            if person == 3:
                page.fill('[name="pain.reason"]', "Night pain persuaded me")
            forward(page, checked=person == 0)
        steer("Close the round now", "Close round 2")

        eventually(lambda: len(mail_server.about("summary of round 2")) == 4)
        experts[0].goto(link_in(mail_server.to(address(0), "summary of round 2")[0]))
        assert_usable(experts[0])
        assert (
            experts[0].request.get(experts[0].url + "report.pdf", timeout=90_000).body().startswith(b"%PDF")
        )
        coordinator.click("text=Read the final summary")
        assert_usable(coordinator)

    assert (
        len(mail_server.messages) == 16
        and "/e/" not in log.read_text()
        and "Traceback" not in log.read_text()
    )
    rows = [
        row
        for row in csv.DictReader(StringIO(run("export", "knee", env=env).stdout))
        if row["item"] == "pain"
    ]
    assert sorted((row["round"], row["rating"]) for row in rows) == [
        *zip("11112222", "28898888", strict=True)
    ]
    (mover,) = (row["expert"] for row in rows if row["reason"] == "Night pain persuaded me")

    for audience in ("panel", "coordinator"):
        run("report", "knee", "--audience", audience, "-o", tmp_path / "report.pdf", env=env)
        text = " ".join(
            " ".join(page.extract_text() for page in PdfReader(tmp_path / "report.pdf").pages).split()
        )
        for words in (
            "Outcomes after knee surgery",
            "Consensus in",
            "Night pain persuaded me",
            "20 (18 to 22)" if audience == "coordinator" else "middle estimate of 20",
        ):
            assert words in text
        # All now say 18 to 22, which their first answers, 5 to 35 give or take 2, all but ruled out.
        assert ("Narrower than the panel’s own views" if audience == "coordinator" else "surer than") in text
        assert (mover in text) == (audience == "coordinator") and "Zq" not in text
    assert "knee: intact" in run("verify", env=env).stdout


def test_rounds_open_close_and_survive_a_kill_with_no_one_touching_them(tmp_path, mail_server):
    port, log = free_port(), tmp_path / "serve.log"
    env = environment(data_dir=tmp_path / "data", smtp_url=mail_server.url)
    with serving([*COMMAND, "serve"], port, env=env, log=log) as server:
        run("create", write_study(tmp_path), env=env)
        eventually(lambda: len(mail_server.about("round 1 is open")) == 4)
        for person in range(3):
            link = link_in(mail_server.to(address(person))[0])
            urlopen(link, b"consent=yes")
            urlopen(f"{link}/1/save", urlencode({"pain.rating": 7 + person}).encode())
        server.kill()
    # The deadline passes while it is down. One that was set seconds ahead would race the answers.
    with closing(sqlite3.connect(tmp_path / "data" / "delphi.sqlite")) as db, db:
        now = f"{datetime.now(UTC):%F %T.%f}"
        db.execute("UPDATE round SET closes = ? WHERE number = 1", [now])
        db.execute("UPDATE round SET opens = ? WHERE number = 2", [now])
    with serving([*COMMAND, "serve"], port, env=env, log=log):
        eventually(
            lambda: (
                len(mail_server.about("summary of round 1")) == len(mail_server.about("round 2 is open")) == 4
            )
        )
        assert "1 rated 7, 1 rated 8, 1 rated 9" in urlopen(link).read().decode()
    assert "knee: intact" in run("verify", env=env).stdout
