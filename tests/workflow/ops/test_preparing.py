"""What a process keeps of closed rounds, and what it works out before anyone asks."""

import pytest

from delphi.reports import report
from delphi.workflow.answers.results import summaries
from delphi.workflow.ops import preparing
from tests.support.installation import ITEMS, Installation

PAGES = ("rounds/2/", "results/", "review/", "history", "record", "masking", "rounds/2/for-panel/")


@pytest.fixture
def work(monkeypatch):
    """Note each reading of a frozen summary, and each filtering of one for an audience."""
    done = []

    def watch(module, name, note):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, **k: done.append(note(*a)) or real(*a, **k))

    watch(summaries, "_frozen", lambda db, round: f"read {round.number}")
    watch(report, "seen_by", lambda audience, analysis, _: f"{audience} {analysis.rounds[-1].round}")
    monkeypatch.setattr(preparing, "_MANY_QUESTIONS", 2)
    monkeypatch.setattr(preparing, "set_aside_survivors", lambda: None)
    return done


def visit(installation):
    lead = installation.coordinator()
    assert {lead.client.get(f"/studies/knee/{page}").status_code for page in PAGES} == {200}
    return lead


def test_each_round_is_read_once_and_before_a_large_studys_pages_are_visited(installation, work):
    installation.create(items=ITEMS[:1]).open(1).rate(7, 8, 9).close(1)
    assert work == ["read 1", "panel 1"]  # So far the study is small.
    installation.open(2).rate(7, 8, 2)
    work.clear()
    installation.close(2)
    assert sorted(work) == ["coordinator 2", "panel 2", "read 2"]
    work.clear()
    lead = visit(installation)
    lead.open("/studies/knee/masking")
    lead.submit({"phrase": "Leeds"}, button="Mask")
    assert installation.sql("SELECT phrase FROM maskcorrection") == [("Leeds",)]
    visit(installation)
    assert work == []

    settings = installation.site.settings
    restarted = Installation(settings.data_dir, database_url=settings.database_url)
    restarted.now = installation.now
    preparing.prepare_recent_pages(restarted.site)
    assert sorted(work) == ["coordinator 2", "panel 2", "read 1", "read 2"]
    work.clear()
    visit(restarted)
    restarted.site.db.close()
    assert work == []


def test_a_process_that_serves_no_pages_prepares_none(installation, work):
    installation.site.serves_pages = False
    installation.create().open(1).rate(7, 8, 9).close(1)
    assert work == []
