"""PDFs are made in the background, whoever waits."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Semaphore
from types import SimpleNamespace

import pytest

from delphi.errors import Refused
from delphi.progress import report_progress
from delphi.web import pdf_cache, waiting
from tests.support.processes import eventually
from tests.support.studies import summary_link


@pytest.fixture
def slow(installation, monkeypatch):
    """A summary's PDF, which is finished when the test says so."""
    installation.create().open(1).rate(7, 8, 9).close(1)
    link = summary_link(installation, 1) + "report.pdf"
    slow = SimpleNamespace(started=Semaphore(0), finish=Event(), fails=False)

    def printed(html):
        report_progress("Laying out page 12")
        slow.started.release()
        slow.finish.wait(60)
        if slow.fails:
            raise Refused("Out of ink.")
        return b"%PDF"

    def ask(patience=60):
        monkeypatch.setattr(waiting, "WAIT_SECONDS", patience)
        return installation.app.test_client().get(link)

    monkeypatch.setattr(pdf_cache, "to_pdf_in_subprocess", printed)
    slow.ask, slow.link = ask, link
    yield slow
    slow.finish.set()


def test_only_one_request_waits(slow):
    with ThreadPoolExecutor() as threads:
        first = threads.submit(slow.ask)
        assert slow.started.acquire(timeout=60)
        second = slow.ask()
        assert (second.status_code, second.headers["Refresh"], first.done()) == (202, "5", False)
        slow.finish.set()
        assert first.result().data == slow.ask().data == b"%PDF"
    assert not slow.started.acquire(blocking=False)


def test_a_late_failure_is_told_to_the_next_request_and_then_tried_again(slow):
    slow.fails = True
    assert slow.ask(0).status_code == 202
    slow.finish.set()
    assert "Out of ink." in slow.ask().text
    slow.fails = False
    assert slow.ask().data == b"%PDF"


def test_a_pdf_begun_before_an_erasure_is_not_kept(installation, slow):
    folder = installation.site.settings.data_dir / "reports"
    slow.ask(0)
    assert slow.started.acquire(timeout=60)
    shutil.rmtree(folder / "knee")
    slow.finish.set()
    assert slow.ask().status_code == 202
    assert not list(folder.rglob("*.pdf"))


def test_a_browser_sees_the_progress_and_is_told_when_the_file_is_ready(installation, slow, monkeypatch):
    def visit(query=""):
        return installation.app.test_client().get(slow.link + query, headers={"Accept": "text/html,*/*"})

    monkeypatch.setattr(waiting, "BROWSER_WAIT_SECONDS", 0)
    assert visit().headers["Refresh"] == "2; url=./report.pdf?waiting=yes"
    assert slow.started.acquire(timeout=60)
    assert "Laying out page 12" in visit("?waiting=yes").text
    slow.finish.set()
    eventually(lambda: "Your file is ready" in visit("?waiting=yes").text)
    assert visit("?waiting=yes").headers["Refresh"] == "0; url=./report.pdf"
    assert visit().data == b"%PDF"
