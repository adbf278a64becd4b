import csv
from datetime import timedelta
from io import StringIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from delphi.errors import Refused
from delphi.workflow.privacy.erasure import erase_person
from delphi.workflow.record.verification import verify
from delphi.workflow.rounds.response import in_steps
from tests.support.installation import ITEMS, NAMES, address
from tests.support.mail_server import link_in, text_of
from tests.support.studies import open_overview, seat_of
from tests.support.team import program, token_for

GROUPS = ["Nurses"] * 3 + ["Surgeons"] * 3
SOON = timedelta(seconds=1)
API = "/api/v1/studies/knee"


def write(coordinator, values, button):
    coordinator.open("/studies/knee/mail/")
    preview = coordinator.submit(values, button="Preview")
    return preview, coordinator.submit(button=button)


def test_remind_now_reaches_the_unfinished_once_with_the_latest_wording(installation, mail_server):
    installation.create(GROUPS, items=ITEMS[:1]).open(1).rate(9, 9, None, 9, 9)
    coordinator = open_overview(installation)
    coordinator.follow("Reword the standard mails")
    stale = coordinator.page
    coordinator.submit({"subject": "Round {round} needs you"}, button="Save and send me a test")
    refused = coordinator.submit({"subject": "Mine"}, button="Save and preview", page=stale)
    assert "reworded this mail" in refused.text and 'value="Mine"' in refused.html

    for expected in ("is on its way", "no second one"):
        coordinator.open("/studies/knee/")
        assert expected in coordinator.submit(button="Remind now").text
        installation.go(SOON)
    assert mail_server.about("Round 1 needs you") == ["lead@example.org", address(2), address(5)]
    assert "/e/" not in text_of(mail_server.to("lead@example.org", "[Test]")[0])


@pytest.mark.databases
def test_a_message_goes_once_to_its_group_and_an_erasure_reaches_it(installation, mail_server):
    installation.create(GROUPS, items=ITEMS[:1]).open(1).rate(9)
    coordinator = installation.coordinator()
    message = {"group": "=Nurses", "subject": "About {title}", "text": f"Ask {NAMES[4]} <b>soon</b>."}
    for expected in ("is on its way", "does not go again"):
        preview, done = write(coordinator, message, "Send the message")
        assert "3 people in Nurses" in preview.text and expected in done.text
    client = program(installation, token_for(installation, "lead"))
    body = {"to": "unfinished", "group": "Nurses", "subject": "Still time", "text": "Until {deadline}."}
    assert client.post(f"{API}/messages/preview", json=body).json["people"] == 3
    assert [client.post(f"{API}/messages", json=body).json["queued"] for _ in range(2)] == [True, False]
    assert client.post(f"{API}/messages", json=body | {"text": "{name}"}).status_code == 422
    installation.go(SOON)

    assert mail_server.about("About Knee") == [address(0), address(1), address(2)]
    assert mail_server.about("Still time") == [address(1), address(2)]
    (mail,) = mail_server.to(address(1), "Still time")
    assert link_in(mail) == installation.link(1) and "15 Mar 2027, 17:00" in text_of(mail)

    erase_person(installation.site, installation.study, seat_of(installation, 4), now=installation.now)
    assert client.get(f"{API}/messages").json["messages"][1]["text"] == "Ask [name] <b>soon</b>."
    verify(installation.site)
    installation.sql("UPDATE teammail SET subject = 'Other'")
    with pytest.raises(Refused, match="mail text"):
        verify(installation.site)


@pytest.mark.parametrize(("privacy", "listed"), [("anonymous", [0, 1, 2]), ("confidential", [1, 2])])
def test_with_no_mail_server_a_message_becomes_a_mail_merge(installation, privacy, listed):
    installation.create(GROUPS, items=ITEMS[:1], privacy=privacy).open(1).rate(9)
    coordinator = installation.coordinator()
    message = {"to": "unfinished", "group": "=Nurses", "subject": "Round {round}", "text": "=1+1"}
    write(coordinator, message, "Download")
    rows = list(csv.DictReader(StringIO(coordinator.response.data.decode("utf-8-sig"))))
    assert [row["email"] for row in rows] == list(map(address, listed))
    assert (rows[0]["subject"], rows[0]["message"]) == ("Round 1", "'=1+1")
    assert installation.sql("SELECT DISTINCT kind FROM mail") == [("rounds.invitation",)]


@pytest.mark.parametrize(("privacy", "first"), [("confidential", [1, 3, 3, 6]), ("anonymous", [0, 3, 3, 6])])
def test_the_response_is_shown_by_day_beside_the_last_round(installation, privacy, first):
    installation.create(GROUPS, items=ITEMS[:1], privacy=privacy).open(1).rate(9)
    installation.go("2027-03-02T23:59").rate(None, 9, 9)
    installation.go("2027-03-04T00:01").rate(None, None, None, 9, 9, 9)
    installation.close(1).open(2).go("2027-03-19T12:00").rate(9, 9)
    page = open_overview(installation).page
    assert "By day 2 of 15, 33% have finished (2 of 6)" in page.text and "50% had by then" in page.text
    rounds = program(installation, token_for(installation, "lead")).get(f"{API}/response").json["rounds"]
    assert [each["finished"] for each in rounds] == [first + [6] * 11, [0, 2]]


@given(st.lists(st.integers(0, 30), min_size=1).map(sorted))
def test_no_step_of_an_anonymous_curve_dates_fewer_than_three_people(counts):
    shown = in_steps(counts, 3)
    assert shown[-1] == counts[-1] and all(held <= count for held, count in zip(shown, counts, strict=True))
    steps = {after - before for before, after in zip([0, *shown], shown, strict=False)}
    assert counts[-1] < 3 or not steps & {1, 2}
