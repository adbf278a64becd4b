import re
from datetime import timedelta

import pytest
from click.testing import CliRunner

import delphi
from delphi.cli import main
from delphi.errors import Refused
from delphi.workflow.record.verification import verify
from tests.support.installation import ITEMS, ROUNDS, quantiles
from tests.support.meeting import NAMES, MeetingDriver, export, listed, now_showing, ranks, vote
from tests.support.studies import merge_links


@pytest.mark.databases
def test_top_three_gives_the_published_points_and_the_export_gives_them_again(group):
    group.do("vote-on-ideas", method="ranking", top="3")
    for phone, ballot in zip(group.phones, [(1, 2, 3), (2, 1, 4), (1, 4, 2)], strict=False):
        assert "Your ballot is in" in vote(phone, ranks(*ballot)).text
    assert "3 of 4 have voted" in (text := group.projector().text) and "Points" not in text
    group.do("close")

    result = delphi.analyze(export(group)).items[0]
    assert {each.option: each.points for each in result.options} == {
        "#1 A": 8,
        "#2 B": 6,
        "#4 D": 3,
        "#3 C": 1,
    }
    assert "#1 A beats every other" in group.projector().text
    assert "1 #1 A8 points" in now_showing(group.phones[3]).text
    group.do("minute", minute="One asked <b>why</b>.")
    group.do("end")
    report = group.report()
    assert "asked <b>why</b>." in report.text and "a vote in a meeting. 3 people voted" in report.text
    assert not any(name in report.html for name in NAMES)
    assert "#1 A" in now_showing(group.phones[0]).text + group.phones[0].follow("Read the report").text
    assert verify(group.installation.site)[0].commitments.keys() == {1}
    for tab in ("", "items", "panel", "meetings", "trail", "rounds/1/"):
        assert group.lead.open(f"/studies/{group.slug}/{tab}").status == 200


def test_a_removed_seat_adds_no_idea(installation):
    room = MeetingDriver(installation).start()
    phone = room.guest("Zqa")
    room.do("go", stage="writing")
    stale = now_showing(phone)
    room.do("unseat", seat=room.seat("Zqa"))
    assert "nothing was sent" in phone.submit({"idea": "Late"}, button="Add the idea", page=stale).text
    assert not installation.sql("SELECT id FROM idea")


@pytest.mark.databases
def test_turns_go_round_and_leave_no_trace_of_who_wrote_what(installation):
    room = MeetingDriver(installation).start()
    phones = [room.guest(name) for name in NAMES[:3]]
    room.do("go", stage="writing")
    for phone, own in zip(phones, (["a1", "a2", "a3", "a3"], ["b1", "b2"], ["c1"]), strict=True):
        for idea in own:
            now_showing(phone)
            phone.submit({"idea": idea}, button="Add the idea")
    assert "6 ideas so far" in room.projector().text
    assert "a1" not in room.lead.open(room.console).text + phones[1].page.text
    room.do("go", stage="sharing")
    now_showing(phones[2])
    phones[2].submit(button="Pass for now")
    room.do("share-all")
    order = list(listed(room).values())
    assert ({*order[:2]}, {*order[2:4]}, order[4:]) == ({"a1", "b1"}, {"a2", "b2"}, ["a3"])
    assert installation.sql("select text from idea") == [("c1",)]
    room.do("end")
    assert "No vote was counted" in room.report().text and "c1" not in room.report().text.split()


def test_numbers_stay_through_merge_split_and_undo(group):
    group.do("merge", idea=["4", "2"], wording="B and D")
    page = group.do("split", idea="1", wording="A1\nA2")
    assert listed(group) == {"1": "A1", "2": "B and D", "3": "C", "5": "A2"}
    step = re.search(r'name="step" value="(\d+)"', page.html)[1]
    group.do("undo", step=step)
    group.do("undo", 422, step=step)
    group.do("add", wording="E")
    assert listed(group) == {"1": "A", "2": "B and D", "3": "C", "6": "E"}
    assert "First put as “B” (2), “D” (4)" in group.report().text
    refused = group.do("reword", 422, idea="4", wording="Kept as typed")
    assert "Idea 4 is no longer" in refused.text and "Kept as typed" in refused.text


@pytest.mark.parametrize(
    ("method", "ballot"),
    [
        ("ranking", lambda n: ranks(1, 2, item=f"ranking-{n}")),
        ("points", lambda n: {f"points-{n}.option1": "70", f"points-{n}.option2": "30"}),
        ("rating", lambda n: {"idea-1.rating": "8", f"idea-{4 - n}.rating": "3"}),
    ],
)
def test_a_merge_after_a_vote_needs_a_new_vote(group, method, ballot):
    for number in (1, 2):
        group.do("vote-on-ideas", method=method, top="2")
        group.do("merge", 422, idea=["1", "3"])
        for phone in group.phones[:3]:
            vote(phone, ballot(number))
        group.do("close")
        if number == 1:
            group.do("merge", idea=["1", "3"])
            assert "Vote again, or undo" in group.do("end", 422).text
    group.do("end")
    standing, _, replaced = group.report("coordinator").text.partition("which a later one replaced")
    assert "#1 A / C" in standing and "#3 C" not in standing
    assert "#3 C" in replaced
    assert set(export(group)["round"]) == {"1", "2"} and verify(group.installation.site)


def test_an_idea_that_no_one_rated_again_does_not_lead_the_new_result(group):
    for ballot in ({"idea-1.rating": "8", "idea-2.rating": "9"}, {"idea-1.rating": "3"}):
        group.do("vote-on-ideas", method="rating")
        for phone in group.phones:
            vote(phone, ballot)
        group.do("close")
    assert re.search(r"Outcome #1 A.*#2 BLast rated in round 1", group.projector().text)


def test_one_seat_has_one_ballot(group):
    first, second, third, fourth = group.phones
    assert "already has a seat" in group.guest("zqa").page.text
    seat = first.page.url
    assert first.open(group.link("link to join")).url == seat
    group.do("vote-on-ideas", method="ranking", top="1")
    vote(first, ranks(4))
    assert "Not sent yet" in vote(first, ranks(1)).text  # two first places
    vote(second, ranks(2))
    assert "With 2 ballots" in group.do("close", 422).text

    code = re.search(r"enter <b>(.{9})</b>", group.do("move", seat=group.seat("Zqa")).html)[1]
    assert now_showing(first).status == 404
    moved = group.installation.visitor()
    for status in (200, 422):  # the code works once
        visitor = moved if status == 200 else group.installation.visitor()
        visitor.open("/m")
        assert visitor.submit({"code": code.lower()}, button="Go on").status == status
    assert "Your ballot is in" in moved.page.text and " selected" not in moved.page.html
    vote(moved, ranks(1))

    vote(third, ranks(3))
    stale = now_showing(third)
    group.do("unseat", seat=group.seat("Zqc"))
    assert third.submit(button="my ballot", page=stale).status == 422
    group.lead.open(f"{group.console}cards")
    card, late = group.lead.page, now_showing(fourth)
    assert "Choose whose card" in group.lead.submit(ranks(2), button="Save the card").text
    group.lead.submit(
        {"seat": group.lead.page.html.split('">Zqd')[0].rpartition('"')[2]}, button="Save the card"
    )
    again = group.lead.submit({"seat": group.seat("Zqb"), **ranks(3)}, button="Save the card", page=card)
    assert "already in" in again.text
    group.do("close")
    assert "was not counted" in fourth.submit(ranks(4), button="my ballot", page=late).text

    counted = export(group).query("rank == '1'")
    assert sorted(zip(counted["option"], counted["status"], strict=True)) == [
        ("#1 A", "given"),
        ("#2 B", "given"),
        ("#2 B", "proxy"),
    ]
    assert verify(group.installation.site)


def test_a_room_behind_one_address_gets_in_but_codes_cannot_be_tried_out(group):
    code = re.search(r'id="code">(.{9})<', group.lead.open(group.console).html)[1]
    client, door = group.installation.app.test_client(), group.link("link to join")
    assert {client.post("/m", data={"code": code}).status_code for _ in range(100)} == {303}
    assert {client.post("/m", data={"code": "BBBB-BBBB"}).status_code for _ in range(60)} == {422}
    assert client.post("/m", data={"code": code}).status_code == 429
    assert client.post(door, data={"name": "By the QR code"}).status_code == 303
    group.do("lock")
    assert "The room is locked" in group.installation.app.test_client().post(door, data={"name": "Late"}).text
    assert code not in group.projector().text
    assert client.get(door.replace("door", "projector")).status_code == 404
    assert group.installation.visitor().open(group.console).url == "/sign-in"


def test_the_engine_finishes_a_close_that_a_crash_cut_short(group, monkeypatch):
    group.do("vote-on-ideas", method="ranking", top="1")
    for phone in group.phones:
        vote(phone, ranks(1))
    group.installation.go(timedelta(hours=3))
    assert "4 of 4 have voted" in group.projector().text
    monkeypatch.setattr("delphi.workflow.meetings.votes.close_round", lambda *_, **__: None)
    group.do("close")
    group.installation.go(timedelta(seconds=1))
    assert "4 ballots" in group.projector().text


@pytest.mark.databases
def test_a_consensus_meeting_follows_the_last_round_and_shows_that_the_keen_came(installation, mail_server):
    items = [ITEMS[0], {"id": "sleep", "kind": "rating", "text": "Sleep?"}]
    installation.create(["patient"] * 6 + ["surgeon"] * 6, items=items, rounds=ROUNDS[:1]).open(1)
    for person in range(12):
        installation.answer(person, {"pain.rating": "8" if person < 6 else "4", "sleep.rating": "9"})
    installation.close(1)
    mails = installation.sql("select count(*) from mail")
    room = MeetingDriver(installation).start_in_study()
    phones = [room.member(person) for person in range(6)]
    assert room.member(0).page.url == phones[0].page.url
    assert "Choose a group" in room.guest("Visitor").page.text
    phones.append(room.guest("Visitor", group="surgeon"))
    room.do("vote-undecided")

    ballot = now_showing(phones[0])
    assert "12 ratings, median 6" in ballot.text and "Your answer in round 1: 8" in ballot.text
    assert "Sleep?" not in ballot.text
    room.do("lock")
    installation.app.test_client().post(f"{installation.link(11)}/2/1", data={"pain.rating": "1"})
    assert "locked" in room.member(11).page.text
    for phone in phones:
        vote(phone, {"pain.rating": "8"})
    room.do("close")
    shown = room.projector().text
    assert "Consensus in" in shown and "differently from the rest on 1 of 1" in shown
    assert "6 of 6 in “patient”, 0 of 6 in “surgeon”" in shown and "rest?Higher" in shown
    assert "8of 66of 12Higher" in room.lead.open(room.console).text and "Median of those" not in shown
    room.do("end")
    installation.go(timedelta(days=1))

    assert installation.export().query("round == '2'")["rating"].tolist() == ["8"] * 7
    assert installation.sql("select count(*) from mail") == mails
    assert "Are those who came like" in room.report().text and verify(installation.site)
    assert "has ended" in installation.visitor().open(installation.link(0)).text


def test_mailed_rounds_wait_for_a_meeting_and_go_on_after_it(installation):
    installation.create(items=ITEMS[:1]).open(1)
    lead = installation.coordinator()
    assert "Round 1 has not closed" in lead.open("/studies/knee/meetings").text
    installation.rate(2, 5, 8, 9).close(1)
    room = MeetingDriver(installation, lead).start_in_study()
    phones = [room.member(person) for person in range(3)]
    for ending in ("cancel", "close", "cancel"):
        room.do("vote", item="pain")
        for phone in phones:
            vote(phone, {"pain.rating": "1" if ending == "cancel" else "6"})
        room.do(ending)
    installation.go("2027-03-19T09:00:00")
    assert installation.sql("select state from round where meeting_id is null and number > 1") == [
        ("scheduled",)
    ]
    room.do("end")
    installation.go(timedelta(seconds=1))

    assert "The panel in round 2" in (text := installation.expert(0).page.text) and "Round 3 of 3" in text
    installation.rate(7, 7, 7, 7).go("2027-03-28T09:00:00").close(3)
    table = installation.export()
    assert table.groupby("round")["rating"].agg(set).to_dict() == {"1": {*"2589"}, "2": {"6"}, "3": {"7"}}
    assert "This study ended" in lead.open("/studies/knee/").text and verify(installation.site)


def test_the_door_does_not_say_who_is_on_the_panel(between):
    assert "You are in" in between.guest("Zqafirst Zqalast").page.text
    between.guest("Visitor")
    assert between.lead.open(between.console).text.count("A panel member has this name") == 1
    door = between.link("link to join")
    between.do("lock")
    assert "locked" in between.installation.app.test_client().post(door, data={"name": "Visitor"}).text


def test_a_later_mailed_round_does_not_count_guests_and_they_can_come_again(between):
    between.guest("Visitor")
    between.do("end")
    installation = between.installation.go("2027-03-19T09:00:00")
    installation.rate(7, 7, 7, 7).close(2)
    assert installation.sql("select invited from summary") == [(4,), (4,)] and verify(installation.site)
    assert "You are in" in between.start_in_study().guest("Visitor").page.text


def test_a_card_for_a_member_needs_a_tick_and_they_are_told(between):
    between.member(0)
    between.do("vote", item="pain")
    told = "select count(*) from mail where kind = 'panel.keyed'"
    card = {"seat": between.seat("Zqafirst Zqalast"), "pain.rating": "6"}
    between.lead.open(f"{between.console}cards")
    refused = between.lead.submit(card, button="Save the card")
    assert "tick the box" in refused.text and "0 of 1 have voted" in refused.text
    assert between.installation.sql(told) == [(0,)]
    assert "1 of 1 have voted" in between.lead.submit({"knowingly": "yes"}, button="Save the card").text
    assert between.installation.sql(told) == [(1,)] and verify(between.installation.site)


def test_a_seat_taken_with_a_mail_merge_link_goes_to_whoever_has_the_mailed_one(installation):
    handed, other = merge_links(installation.create(items=ITEMS[:1]).open(1))[0], installation.visitor()
    other.open(handed)
    other.submit(dict.fromkeys(("passphrase", "again"), "a long passphrase"))
    for person in (1, 2, 3):
        installation.answer(person, {"pain.rating": "5"})
    room = MeetingDriver(installation.close(1)).start_in_study()
    other.open(handed)
    assert "You are in" in other.submit(button="Join").text
    assert room.member(0).page.url == room.member(0).page.url
    assert now_showing(other).status == 404


def test_the_report_command_writes_the_minutes_and_sets_a_replaced_vote_apart(group, tmp_path):
    for number in (1, 2):
        group.do("reword", idea="1", wording=f"Wording {number}")
        group.do("vote-on-ideas", method="ranking", top="1")
        for phone in group.phones:
            vote(phone, ranks(1, item=f"ranking-{number}"))
        group.do("close")
    group.do("go", stage="clarifying")
    group.lead.submit(button="Show the last result again")
    assert "#1 Wording 2 beats every other" in group.projector().text
    group.do("minute", minute="Pasted\x01words.")
    group.do("end")

    def report(*options):
        env = group.installation.environment
        return CliRunner().invoke(main, ["report", group.slug, "-o", str(file), *options], env=env)

    file = tmp_path / "report.html"
    assert report().exit_code == 0
    standing, _, replaced = file.read_text().partition("which a later one replaced")
    assert "Pasted words." in standing and "Wording 1" not in standing and "Wording 1" in replaced
    assert "--meeting 1" in report("--round", "2").output
    assert "Wording 2" in file.read_text() and "Wording 1" not in file.read_text()
    assert "has had 1 meeting" in report("--meeting", "2").output


@pytest.mark.databases
def test_the_agreed_judgment_joins_the_table_and_no_pool(workshop):
    numbers = {"item": "question", "p5": "50", "p50": "60", "p95": "70"}
    assert "Enter 100 or less" in workshop.do("draft", **numbers | {"p95": "170"}).text
    workshop.do("draft", **numbers)
    seen = workshop.projector()
    assert set(re.findall(r'data-flag="(.*?)"', seen.html)) >= {"overconfident", "dominant-voice"}
    assert not re.search(r"\bP-", seen.text)  # the room's code can have a P before its dash
    assert "explanation" in workshop.do("agreed", 422, **numbers).text
    workshop.do("agreed", **numbers, explanation="A new trial.", dissent="Zqa finds it too high.")
    workshop.do("end")

    table = export(workshop)
    agreed = table.query("expert == 'consensus'")
    assert agreed[["round", "value"]].astype(float).values.tolist() == [[2, 50], [2, 60], [2, 70]]
    result = delphi.analyze(table).item("question")
    # One of the four gave just this range, and the others next to nothing: a quarter of 90%.
    assert result.n == 4 and result.consensus.pool_mass == pytest.approx(0.225, abs=0.005)
    report = workshop.report().text
    assert "Agreed: 60 (90% range 50 to 70)" in report and "finds it too high" in report
    assert "the range is narrower than people’s own answers support" in report
    assert verify(workshop.installation.site)


def test_no_consensus_takes_the_place_of_an_earlier_agreement(workshop):
    workshop.do("agreed", item="question", p5="20", p50="35", p95="65", explanation="At first.")
    workshop.do("agree", item="question")
    workshop.do("divided", item="question", explanation="Two readings of the trial.")
    assert not delphi.analyze(export(workshop)).item("question").consensus.agreed
    assert "No consensus, after" in workshop.projector().text
    assert "recorded no consensus" in workshop.lead.open(f"/studies/{workshop.slug}/rounds/2/").text


def test_a_ballot_that_is_turned_away_keeps_its_words_and_a_moved_seat_shows_none(workshop):
    phone, reason = workshop.phones[0], {"question.reason": "My own audit"}
    workshop.do("vote", item="question")
    assert "My own audit" in vote(phone, reason).text and phone.page.status == 422
    vote(phone, quantiles(11, 22, 33, "question") | reason)
    moved = workshop.installation.visitor()
    moved.open("/m")
    code = re.search(r"enter <b>(.{9})</b>", workshop.do("move", seat=workshop.seat("Zqa")).html)[1]
    pages = [moved.submit({"code": code}, button="Go on")]
    pages.append(vote(moved, {"question.p5": "many", "question.reason": None}))
    assert [page.status for page in pages] == [200, 422]
    assert not any(
        own in page.html for page in pages for own in ("My own audit", 'value="22"', "Your answer in")
    )


def test_verify_finds_an_altered_agreement_or_minute(workshop):
    workshop.do("agreed", item="question", p5="20", p50="35", p95="65", explanation="Why.")
    workshop.do("minute", minute="Said.")
    for table, column, was in (("agreement", "explanation", "Why."), ("minute", "text", "Said.")):
        assert verify(workshop.installation.site)
        workshop.installation.sql(f"update {table} set {column} = 'Otherwise.'")
        with pytest.raises(Refused, match=r"the (agreed judgment|minute) of audit entry .* was altered"):
            verify(workshop.installation.site)
        workshop.installation.sql(f"update {table} set {column} = '{was}'")


def test_bad_input_to_any_step_is_refused_in_words(group):
    steps = re.findall(r'name="do" value="(.*?)"', group.lead.open(group.console).html)
    names = (
        "stage",
        "minutes",
        "seat",
        "idea",
        "step",
        "item",
        "method",
        "top",
        "name",
        "group",
        "wording",
        "minute",
    )
    token = group.lead.page.forms[0].values["csrf_token"]
    for step in {*steps, "vote", "agree", "draft", "agreed", "share", "close", "cancel", "other"} - {"end"}:
        for value in ("", "9" * 30, "٣\x00" * 6_000):
            data = {"csrf_token": token, "do": step} | dict.fromkeys(names, value)
            assert group.lead.client.post(group.console, data=data).status_code in (303, 422), (step, value)
    assert verify(group.installation.site)
