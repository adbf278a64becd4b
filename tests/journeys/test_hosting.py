"""A new installation behind Caddy, set up in the browser alone, up to its first study's invitation."""

import re
from contextlib import ExitStack

import requests
from playwright.sync_api import expect

from tests.support.browser import press
from tests.support.builder_steps import build_and_launch
from tests.support.data.welcome import SHEET, picture
from tests.support.installation import PASSWORD
from tests.support.mail_server import free_port, link_in
from tests.support.processes import COMMAND, environment, eventually, serving
from tests.support.servers.cluster import Caddy

STATEMENTS = ("I have read the information sheet.", "My words may be quoted.")


def set_up(page, mail_server):
    for name, value in {"name": "Lead", "email": "lead@example.org", "password": PASSWORD}.items():
        page.fill(f"[name={name}]", value)
    press(page, "Create")
    page.get_by_role("link", name="Set up mail").click()
    for name, value in {"host": "127.0.0.1", "port": mail_server.port, "sender": "us@example.org"}.items():
        page.fill(f"[name={name}]", str(value))
    press(page, "Send a test mail and save")
    page.get_by_role("link", name="Back to this server").click()
    page.fill("[name=email]", "colleague@example.org")
    press(page, "Invite")
    page.get_by_role("link", name="delphi", exact=True).click()
    page.get_by_role("heading", name="Your studies").wait_for()


def add_logo_and_consent(page):
    page.get_by_role("link", name="Welcome", exact=True).click()
    page.get_by_role("link", name="Logo and pictures").click()
    page.get_by_label("Institution").first.fill("University of Zq")
    page.set_input_files("[name=logo]", {"name": "logo.png", "mimeType": "image/png", "buffer": picture()})
    press(page, "Save the logo")
    page.get_by_role("link", name="Consent form").click()
    page.set_input_files(
        "[name=sheets]", {"name": "sheet.pdf", "mimeType": "application/pdf", "buffer": SHEET}
    )
    for row, statement in enumerate(STATEMENTS, 1):
        page.fill(f"[name='rows.+{row}.text']", statement)
    page.check("[name='rows.+2.optional']")
    press(page, "Save the consent form")


def test_from_an_empty_folder_to_an_invitation_over_https(mail_server, tmp_path, open_browser):
    caddy, port, log = Caddy(tmp_path / "caddy"), free_port(), tmp_path / "log"
    env = environment(data_dir=tmp_path / "data", base_url=caddy.url, trusted_proxies=1)
    # Chromium does not know Caddy's own authority, so `requests` checks the certificate.
    lead, expert = (open_browser(width, ignore_https_errors=True) for width in (1280, 360))
    with ExitStack() as stack:
        with serving([*COMMAND, "serve"], port, env=env, log=log):
            caddy.start(stack, port)
            link = re.search(r"https\S+/setup/\w+", log.read_text())[0]
            assert "max-age" in lead.goto(link).headers["strict-transport-security"]
            set_up(lead, mail_server)
            build_and_launch(
                lead,
                template="Core outcome set",
                title="Knee outcomes",
                items="Pain\nSleep",
                panel=[(f"Person {k}", f"person{k}@example.org", "Patients") for k in range(3)],
                before_launch=add_logo_and_consent,
            )
            (to_colleague,) = eventually(lambda: mail_server.to("colleague@example.org"))
            assert link_in(to_colleague).startswith(f"{caddy.url}/invitation/")
            invitation = eventually(lambda: mail_server.to("person0@example.org"))[0]
            (logo,) = (part for part in invitation.walk() if part.get_content_type() == "image/png")

            expert.goto(link_in(invitation))
            expect(expert.get_by_text("University of Zq")).to_be_visible()
            assert (
                expert.request.get(expert.locator("img").evaluate("img => img.src")).body()
                == logo.get_content()
            )
            sheet = expert.get_by_role("link", name="information sheet").evaluate("link => link.href")
            assert expert.request.get(sheet).body() == SHEET
            expect(expert.get_by_label(STATEMENTS[1])).to_be_visible()
            expert.get_by_label(STATEMENTS[0]).check()
            press(expert, "Start")
            expect(expert.get_by_role("heading", name="About you")).to_be_visible()
        assert requests.get(link, headers={"Referer": link}, verify=caddy.certificate).status_code == 502
    assert "502" in caddy.log.read_text() and link.rpartition("/")[2] not in caddy.log.read_text()
