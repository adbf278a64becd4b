from datetime import timedelta

import pytest

from delphi.errors import Refused
from delphi.store.models.studies import Extension
from delphi.workflow.record.verification import verify
from delphi.workflow.rounds.lifecycle import open_round
from delphi.workflow.rounds.steering import bring_deadline_forward, extend_round
from tests.support.installation import address, utc
from tests.support.mail_server import link_in, text_of
from tests.support.studies import open_overview

pytestmark = pytest.mark.databases

SECOND, DAY = timedelta(seconds=1), timedelta(days=1)


def test_a_pause_stops_everything_and_gives_the_time_back(installation, mail_server):
    coordinator = open_overview(installation.create().open(1).rate(7, 8, 9).go("2027-03-05T09:00:00"))
    coordinator.submit({"pause_reason": "Ethics query"}, button="Pause")
    assert installation.visitor().open(installation.link(3)).questionnaire is None
    installation.go("2027-03-20T08:00:00")
    assert installation.round(1).state == "open" and len(mail_server.messages) == 4
    coordinator.submit(button="Resume")
    # Paused for just under 15 days. The clocks go forward on 28 March, and 17:00 stays 17:00.
    assert installation.go(SECOND).round(1).closes == utc("2027-03-30T16:00:00")
    assert installation.round(2).opens == utc("2027-04-02T08:00:00")
    assert mail_server.about("More time") == [address(3)]


@pytest.mark.databases("sqlite")
def test_a_round_that_was_closed_by_mistake_can_get_the_same_deadline_again(installation, mail_server):
    closes = installation.create().open(1).round(1).closes + DAY
    for _ in range(2):
        extend_round(
            installation.site,
            installation.round(1),
            closes=closes,
            reason="Slow",
            by="Lead",
            now=installation.now,
        )
        bring_deadline_forward(
            installation.go(SECOND).site, installation.round(1), by="Lead", now=installation.now
        )
        assert installation.go(SECOND).round(1).state == "held"
    assert len(mail_server.to(address(0), "More time")) == 2


def test_a_round_closes_early_only_once_everyone_has_finished(installation):
    installation.create(close_when_complete=True).open(1).rate(7, 8, 9)
    installation.answer(3, {"pain.rating": "5"}, finish=False)
    assert installation.go(SECOND).round(1).state == "open"
    assert installation.rate(None, None, None, 5).go(SECOND).round(1).state == "closed"
    assert installation.round(2).opens == utc("2027-03-18T09:00:00")


def test_a_low_response_extends_a_round_once(installation, mail_server):
    installation.create(groups=[""] * 5, extend_under=80, extend_days=2).coordinator()
    installation.open(1).rate(7, 8, 9).close(1)
    assert (installation.round(1).state, installation.round(1).closes) == ("open", utc("2027-03-17T17:00:00"))
    assert mail_server.about("More time") == [address(3), address(4)]
    assert "Only 3 of 5 had answered" in text_of(mail_server.to("lead@example.org")[0])
    assert installation.close(1).round(1).state == "closed"


def test_a_response_on_the_threshold_or_a_close_by_hand_is_not_extended(installation):
    installation.create(groups=[""] * 5, extend_under=80).open(1).rate(7, 8, 9, 9).close(1).open(2).rate(
        7, 8, 9
    )
    open_overview(installation).submit(button="Close round 2")
    assert [installation.round(number).state for number in (1, 2)] == ["closed", "closed"]


def test_a_round_waits_for_a_personal_deadline_and_later_dates_follow(installation):
    installation.create().open(1).rate(7, 8, 9)
    with installation.site.db.write() as db:
        db.add(
            Extension(round_id=installation.round(1).id, participant_id=1, closes=utc("2027-03-20T17:00:00"))
        )
    assert installation.close(1).round(1).state == "open"
    assert installation.round(2).opens == utc("2027-03-21T09:00:00")
    assert installation.go("2027-03-20T17:00:00").round(1).state == "closed"


def test_a_review_gate_keeps_back_the_summary_and_the_next_round(installation, mail_server):
    coordinator = open_overview(installation.create(review_gate=True))
    installation.open(1).rate(7, 8, 9).close(1).open(2)
    assert (
        mail_server.about("summary of round 1") == ["lead@example.org"]
        and installation.round(2).state == "scheduled"
    )
    assert not any("/s/" in link for link in installation.visitor().open(installation.link(0)).links.values())
    coordinator.open("/studies/knee/rounds/1/")
    assert "for the panel" in coordinator.follow("What the panel sees").text
    with pytest.raises(Refused, match="Review and release"):
        open_round(installation.site, installation.round(2), now=installation.now, by="Lead")
    assert "Open the round now" not in coordinator.open("/studies/knee/").text
    coordinator.submit(button="Release")
    assert installation.go(SECOND).round(2).state == "open" and mail_server.to(
        address(0), "summary of round 1"
    )


def test_the_panel_is_thanked_once_in_the_coordinators_words(installation, mail_server):
    mails = {"thanks": {"subject": "Merci from {title}", "text": "We could not have done it without you."}}
    installation.create(mails=mails).open(1).rate(7, 8, 9).close(1).open(2).rate(7, 8, 9).close(2)
    coordinator, stale = open_overview(installation), open_overview(installation)
    coordinator.submit(button="Send the thank-you")
    assert "already been written" in stale.submit(button="Send the thank-you").text
    installation.go(SECOND)
    (mail,) = mail_server.to(address(0), "Merci from Knee")
    assert (
        "without you" in text_of(mail)
        and "Summary of round 2" in installation.visitor().open(link_in(mail)).text
    )
    assert verify(installation.site)


def test_only_undecided_items_are_carried_and_the_study_stops_when_none_is_left(installation):
    items = [{"id": name, "kind": "rating", "text": name} for name in ("pain", "sleep")]
    rounds = [{"opens": f"2027-0{month}-01", "closes": f"2027-0{month}-10"} for month in (3, 4, 5)]
    installation.create(items=items, rounds=rounds, carry="undecided").open(1)
    for person, sleep in enumerate("159"):
        installation.answer(person, {"pain.rating": "9", "sleep.rating": sleep})
    assert installation.close(1).open(2).round(2).items == ["sleep"]
    for person in range(3):
        installation.answer(person, {"sleep.rating": "2"})
    assert installation.close(2).round(3).state == "cancelled"
    assert "Every item has been decided" in open_overview(installation).page.text
