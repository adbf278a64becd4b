"""A wheel holds all that the product needs, and its demo works outside the checkout."""

import re
import subprocess
import sys
import zipfile
from io import BytesIO

from playwright.sync_api import expect
from pypdf import PdfReader

from tests.support.browser import assert_usable
from tests.support.mail_server import free_port
from tests.support.processes import COMMAND, ROOT, environment, serving


def test_the_demo_from_a_wheel(tmp_path, open_browser, pango):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("delphi_consensus-*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    untouched = tmp_path / "real-data"
    env = environment(data_dir=untouched) | {"PYTHONPATH": str(tmp_path / "site")}
    port, log = free_port(), tmp_path / "demo.log"

    with serving([*COMMAND, "demo"], port, env=env, log=log):
        coordinator, expert = open_browser(1280), open_browser()
        coordinator.goto(re.search(r"http\S+", log.read_text())[0])
        expect(coordinator.locator("main")).to_contain_text("simulated")
        assert_usable(coordinator)
        for link in coordinator.locator("#tour a").all():
            assert coordinator.request.get(link.evaluate("link => link.href")).ok
        coordinator.click("text=A prior for a trial")
        expert.goto(coordinator.get_by_text("took part in round 1").get_attribute("href"))
        expert.check('[name="day28.rating"][value="1"]')
        expert.get_by_text("What changed your mind?").locator("visible=true").first.click()
        expert.fill('[name="day28.reason"]', "A visitor was here")
        expect(expert.locator(".saving")).to_have_text("All changes saved")

        coordinator.click("text=Close the round now")
        coordinator.click("button:text('Close round 2')")
        coordinator.click("text=Report on round 2")
        assert_usable(coordinator)
        pdf = coordinator.request.get(coordinator.url + "coordinator.pdf", timeout=120_000).body()

    text = " ".join(page.extract_text() for page in PdfReader(BytesIO(pdf)).pages)
    assert "A visitor was here" in text and "simulated" in text
    assert not untouched.exists()
