"""Every form on the team's pages can be sent twice, at once or from a stale page."""

import threading
from base64 import urlsafe_b64decode
from urllib.parse import urljoin

import pytest

from delphi.workflow.record.verification import verify
from delphi.workflow.rounds.drafting.draft import next_round_draft
from delphi.workflow.studies.studies import find_study
from tests.support.crawl import paths
from tests.support.forms import Page
from tests.support.team import everything_stored

WORDS = "Some words"


def presses(sample_data):
    """Yield an address and the fields for each kind of button that an owner can press."""
    client, found = sample_data.team["owner"].client, set()
    for path in paths(sample_data, "team", "author", "account", every_item=False):
        if (response := client.get(path)).mimetype != "text/html":
            continue
        for form in Page(path, response.status_code, response.text).forms:
            for button in form.buttons if "csrf_token" in form.values else ():
                action = urljoin(path, button.get("formaction", form.action)).partition("#")[0]
                data = form.values | ({button["name"]: button.get("value", "")} if "name" in button else {})
                kind = (
                    sample_data.installation.app.url_map.bind("").match(action.partition("?")[0], "POST")[0],
                    button["text"],
                )
                if kind not in found and kind[0] != "signing_in.sign_out":
                    found.add(kind)
                    yield action, data | {name: WORDS for name in ("text", "reason") if data.get(name) == ""}


def test_no_form_does_anything_a_second_time(sample_data, tmp_path):
    tried = 0
    for number, (action, data) in enumerate(list(presses(sample_data))):
        copy = sample_data.copied(tmp_path / str(number))
        client = copy.team["owner"].client
        cookies = dict(client._cookies)
        first = client.post(action, data=data)
        once = everything_stored(copy.installation)
        client._cookies = cookies  # A double click cancels the first reply.
        second = client.post(action, data=data)
        assert first.status_code < 500, action
        assert (second.status_code, second.location) == (first.status_code, first.location), action
        if first.mimetype == "text/html":  # Each download of links or names is recorded.
            assert everything_stored(copy.installation) == once, action
        tried += first.status_code < 400
        copy.installation.site.db.close()
    assert tried > 40


def test_no_form_fails_after_every_other_form_has_been_sent(sample_data):
    """All pages are loaded first, so each press comes from a page that the earlier ones made stale."""
    client, stale = sample_data.team["owner"].client, list(presses(sample_data))
    for action, data in [*stale, *reversed(stale)]:
        assert client.post(action, data=data, follow_redirects=True).status_code < 500, action
    assert verify(sample_data.installation.site)


@pytest.mark.databases
def test_two_presses_at_once_add_one_item_and_both_say_so(installation):
    lead = installation.coordinator()
    page = lead.open(f"/studies/{installation.create().open(1).study.slug}/next/items")
    form = next(form for form in page.forms if "pasted" in form.names)
    together, replies = threading.Barrier(2), []

    def press():
        client = installation.app.test_client()
        client._cookies = dict(lead.client._cookies)
        together.wait()
        data = form.values | {"pasted": "Sleep at night"}
        replies.append(client.post(urljoin(page.url, form.action), data=data, follow_redirects=True))

    threads = [threading.Thread(target=press) for _ in range(2)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert [(each.status_code, 'role="status"' in each.text) for each in replies] == [(200, True)] * 2
    with installation.site.db.read() as db:
        draft = next_round_draft(installation.site, db, find_study(db, "knee"))
        assert [each.item.text for each in draft.asked if not each.live] == ["Sleep at night"]


def test_a_kept_reply_cannot_be_read_from_the_database(installation):
    lead = installation.coordinator()
    lead.open("/drafts/new")
    page = lead.submit({"template": "core-outcome-set", "title": "Knee"}, button="Start the draft")
    kept = [reply + urlsafe_b64decode(reply) for (reply,) in installation.sql("SELECT reply FROM submission")]
    assert kept and not any(page.url.encode() in reply for reply in kept)
