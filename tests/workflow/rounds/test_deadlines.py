"""Deadlines that move: after a pause, for one person, and after a wrong clock."""

from datetime import timedelta

import pytest

from delphi.protocol.panel import Invitee
from delphi.workflow.answers.results.summaries import report_on
from delphi.workflow.panel.admissions import add_people
from delphi.workflow.panel.personal_deadlines import extend_personal_deadline
from delphi.workflow.record.verification import verify
from delphi.workflow.rounds.steering import pause_study, resume_study
from tests.support.installation import address, utc
from tests.support.mail_server import text_of
from tests.support.studies import open_overview

pytestmark = pytest.mark.databases

SECOND, MINUTE, HOUR, DAY = (timedelta(**{unit: 1}) for unit in ("seconds", "minutes", "hours", "days"))


def pause(installation, length):
    pause_study(installation.site, installation.study, reason="", by="Lead", now=installation.now)
    resume_study(installation.go(length).site, installation.study, by="Lead", now=installation.now)
    return installation.go(SECOND)


def give_time(installation, person, until):
    ((seat,),) = installation.sql(f"SELECT participant_id FROM contact WHERE email = '{address(person)}'")
    extend_personal_deadline(
        installation.site, installation.study, seat, closes=utc(until), by="Lead", now=installation.now
    )
    return installation.go(SECOND)


def test_a_pause_of_hours_keeps_the_time_of_day_also_into_summer_time(installation):
    rounds = [
        {"opens": "2027-03-20", "closes": "2027-03-27"},
        {"opens": "2027-03-29", "closes": "2027-04-05"},
    ]
    pause(installation.create(rounds=rounds).open(1), 3 * HOUR + 18 * MINUTE)
    assert installation.round(1).closes == utc("2027-03-28T22:59:59")  # 23:59 in London
    assert (installation.round(2).opens, installation.round(2).closes) == (
        utc("2027-03-29T23:00:00"),
        utc("2027-04-06T22:59:59"),
    )


@pytest.mark.parametrize(("start", "closes"), [("05T09:00", "15T17:00"), ("15T16:55", "16T17:00")])
def test_a_pause_of_minutes_moves_a_long_round_only_near_its_end(installation, start, closes):
    pause(installation.create().open(1).go(f"2027-03-{start}"), 10 * MINUTE)
    assert installation.round(1).closes == utc(f"2027-03-{closes}")


def test_short_rounds_get_back_exactly_the_time_of_a_pause(installation):
    rounds = [
        {"opens": f"2027-03-01T{hour}:00:00", "closes": f"2027-03-01T{hour}:30:00"} for hour in (10, 11)
    ]
    pause(installation.create(rounds=rounds).open(1), 7 * MINUTE)
    assert (installation.round(1).closes, installation.round(2).opens) == (
        utc("2027-03-01T10:37"),
        utc("2027-03-01T11:07"),
    )


def test_an_extension_of_hours_leaves_later_rounds_their_time_of_day(installation):
    open_overview(installation.create().open(1)).submit(
        {"day": "2027-03-15", "time": "20:18"}, button="Extend"
    )
    assert (installation.round(1).closes, installation.round(2).opens) == (
        utc("2027-03-15T20:18"),
        utc("2027-03-18T09:00"),
    )


def test_someone_with_more_time_is_reminded_and_the_report_has_the_true_dates(installation, mail_server):
    give_time(installation.create().open(1).rate(7, 8, 9), 3, "2027-03-17T17:00")
    installation.close(1)
    assert "open until" not in open_overview(installation).page.text
    installation.go("2027-03-16T17:00").go(HOUR)
    (reminder,) = mail_server.to(address(3), "Reminder")
    assert "17 Mar 2027, 17:00" in text_of(reminder) and mail_server.about("Reminder") == [address(3)]
    installation.go("2027-03-17T17:00")
    with installation.site.db.read() as db:
        report = report_on(installation.site, db, installation.study, 1, "panel")
    assert report.records[1].closed == utc("2027-03-17T17:00") and verify(installation.site)


@pytest.mark.parametrize(("start", "closes"), [("15T12:00", "17T17:00"), ("15T18:00", "15T17:00")])
def test_someone_with_more_time_hears_of_a_pause_which_reopens_no_round(
    installation, mail_server, start, closes
):
    give_time(installation.create().open(1).rate(7, 8, 9), 3, "2027-03-20T17:00")
    pause(installation.go(f"2027-03-{start}"), 2 * DAY)
    assert "22 Mar 2027, 17:00" in text_of(mail_server.to(address(3), "More time")[-1])
    assert installation.round(1).closes == utc(f"2027-03-{closes}")


def test_someone_added_while_the_round_waits_is_invited_and_can_answer(installation, mail_server):
    give_time(installation.create().open(1).rate(7, 8, 9), 3, "2027-03-17T17:00").close(1)
    add_people(
        installation.site, installation.study, [Invitee(address(4), "", "")], by="Lead", now=installation.now
    )
    installation.go(SECOND).rate(None, None, None, None, 2).go("2027-03-17T17:00")
    assert "17 Mar 2027, 17:00" in text_of(mail_server.to(address(4), "is open")[0])
    assert sorted(installation.export().rating) == ["2", "7", "8", "9"]


def test_rounds_that_a_wrong_clock_put_a_year_on_can_be_moved_back(installation, mail_server):
    rounds = [{"opens": f"2027-0{month}-01", "closes": f"2027-0{month}-10"} for month in (3, 4, 5)]
    installation.create(rounds=rounds).open(1).rate(7, 8, 9).go("2027-03-05")
    mail_server.stop()
    installation.go("2028-03-05")
    mail_server.start()
    assert installation.go("2027-03-05T00:05").round(3).closes.year == 2028
    open_overview(installation).submit({"day": "2027-04-10"}, button="Move round 2")
    installation.go(MINUTE)
    assert (installation.round(3).opens, installation.round(3).closes) == (
        utc("2027-04-30T23:00"),
        utc("2027-05-10T22:59:59"),
    )
    assert mail_server.to(address(0), "round 2 is open") and mail_server.about("summary of round 1")
    assert "10 Apr 2027, 23:59" in text_of(mail_server.to(address(0), "earlier deadline")[0])
    assert installation.rate(7, 8, 9).close(2).round(2).state == "closed" and verify(installation.site)


def test_a_round_that_has_not_opened_can_get_any_sound_dates(installation):
    coordinator = open_overview(installation.create().open(1).rate(7, 8, 9).close(1))
    refused = coordinator.submit({"opening_day": "2027-03-20", "day": "2027-03-19"}, button="Move round 2")
    assert "after the round opens" in refused.text and 'value="2027-03-20"' in refused.html
    coordinator.submit({"opening_day": "2027-03-16", "day": "2027-03-19"}, button="Move round 2")
    assert (installation.round(2).opens, installation.round(2).closes) == (
        utc("2027-03-16"),
        utc("2027-03-19T23:59:59"),
    )
