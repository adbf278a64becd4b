"""Rounds and items for some groups, rounds for respondents, and the denominators that follow."""

import csv
import json
from datetime import timedelta
from io import StringIO

import pytest

import delphi
from delphi.analysis.base.options import Options
from delphi.analysis.rounds.table import tabulate
from delphi.errors import Refused
from delphi.protocol.panel import Invitee
from delphi.workflow.answers.results.summaries import report_on
from delphi.workflow.importing.findings import findings_in
from delphi.workflow.importing.storing import Import
from delphi.workflow.panel.admissions import add_people, move_person
from delphi.workflow.record.recomputing import recompute
from delphi.workflow.record.verification import verify
from delphi.workflow.rounds.progress import write_mail_merge
from tests.support.data.audience import GROUPS, PATIENTS, SURGEONS, rate, rating, rounds
from tests.support.installation import address
from tests.support.mail_server import text_of
from tests.support.meeting import MeetingDriver, now_showing, vote
from tests.support.record import forged, is_sound, made_file, pack_text
from tests.support.studies import seat_of, summary_link
from tests.support.team import program, token_for

pytestmark = pytest.mark.databases

ITEMS = [rating("pain"), rating("sleep", groups=["patients"]), rating("cost", groups=["Surgeons"])]
EACH_GROUP = {"in": "each group (share(7-9) >= 70)"}


def report(installation, round, audience="coordinator"):
    with installation.site.db.read() as db:
        return report_on(installation.site, db, installation.study, round, audience)


def api(installation, path):
    installation.coordinator()
    return program(installation, token_for(installation, "lead")).get(f"/api/v1/studies/knee/{path}").json


def merge_file(installation):
    write_mail_merge(
        installation.site, installation.study, out := StringIO(), by="Lead", now=installation.now
    )
    return {row["email"]: row for row in csv.DictReader(StringIO(out.getvalue()))}


def mailed(mail_server, subject):
    return {person for person in range(12) if mail_server.to(address(person), subject)}


def test_each_group_is_shown_only_its_own_items_and_criteria(installation):
    criteria = [rating("importance"), rating("feasibility", groups=["Surgeons"])]
    items = [{"id": "a", "text": "A"}, {"id": "b", "text": "B", "domain": "Home"}]
    domains = [{"name": "Home", "groups": ["Patients"]}]
    installation.create(GROUPS, criteria=criteria, items=items, domains=domains).open(1)

    def shown(person):
        names = installation.expert(person).page.questionnaire.names
        return {name.removesuffix(".rating") for name in names if name.endswith(".rating")}

    assert shown(0) == {"a.importance", "b.importance"}
    assert shown(5) == {"a.importance", "a.feasibility"}
    assert "b.feasibility" not in installation.round(1).items


def test_an_answer_to_another_groups_item_is_refused_and_the_rest_is_saved(installation):
    installation.create(GROUPS, items=ITEMS).open(1)
    client, link = installation.expert(0).client, installation.link(0)
    reply = client.post(
        f"{link}/1/1", data={"pain.rating": "8", "cost.rating": "3", "cost.reason": "Too dear"}
    )
    assert reply.status_code == 409 and "Too dear" in reply.text and "pain" not in reply.text
    assert client.post(f"{link}/1/save", data={"cost.rating": "3"}).status_code == 409
    assert client.get(f"{link}/1/live/cost").status_code == 404
    assert installation.sql("SELECT item FROM revision") == [("pain",)]


def test_blank_unable_and_not_asked_stay_apart_in_results_export_and_bundle(installation):
    installation.create(GROUPS, items=ITEMS, rule=EACH_GROUP).open(1)
    rate(installation, range(3), pain=8, sleep=9)
    rate(installation, [3], pain=8, sleep="unable")
    rate(installation, [4], pain=8)
    rate(installation, range(5, 9), pain=8, cost=2).close(1)
    analysis = report(installation, 1).analysis
    sleep = analysis.item("sleep")
    assert (analysis.rounds[0].experts, sleep.n, sleep.unable, sleep.not_asked) == (9, 3, 1, 4)
    assert sleep.verdict == "in" and "small-group" not in {flag.code for flag in sleep.flags}
    table = installation.export()
    assert table[table["item"] == "sleep"].groupby(["group", "status"]).size().to_dict() == {
        ("Patients", "given"): 4,
        ("Surgeons", "not asked"): 4,
    }
    again = delphi.analyze(table, rule=EACH_GROUP["in"]).item("sleep")
    assert again.not_asked == 4 and "small-group" not in {flag.code for flag in again.flags}
    assert is_sound(installation)
    altered = forged(made_file(installation, "bundle.zip"), "rounds/1/not-asked.json", lambda _: b"[]")
    with pytest.raises(Refused, match="not-asked"):
        recompute(altered)
    installation.sql(f"UPDATE omission SET questions = '{json.dumps(['pain'])}'")
    with pytest.raises(Refused, match="did not ask"):
        verify(installation.site)


def test_a_group_that_was_asked_and_gave_no_answer_is_still_missing(installation):
    installation.create(GROUPS, items=ITEMS, rule=EACH_GROUP).open(1)
    analysis = report(rate(installation, PATIENTS, pain=8, sleep=8).close(1), 1).analysis
    assert [flag.groups for flag in analysis.item("pain").flags if flag.code == "small-group"] == [
        ("Surgeons",)
    ]
    assert not [flag for flag in analysis.item("sleep").flags if flag.code == "small-group"]
    assert analysis.rounds[0].absent_groups == ("Surgeons",) and is_sound(installation)


def test_a_round_for_one_group_neither_mails_nor_waits_for_nor_misses_the_others(mail_server, installation):
    plan = rounds({}, {"groups": ["Patients"]}, {"invites": "last-respondents"})
    settings = {"rule": EACH_GROUP, "close_when_complete": True, "extend_under": 80}
    installation.create(GROUPS, items=ITEMS[:1], rounds=plan, **settings).open(1)
    rate(installation, PATIENTS, pain=8)
    rate(installation, range(5, 9), pain=2).close(1).open(2).go("2027-03-28T09:00")
    assert mailed(mail_server, "round 2 is open") == mailed(mail_server, "Reminder: round 2") == {*PATIENTS}
    assert "for other groups" in installation.visitor().open(installation.link(5)).text
    assert [row["group"] for row in api(installation, "progress")["groups"]] == ["Patients"]
    assert merge_file(installation).keys() == set(map(address, PATIENTS))
    rate(installation, PATIENTS, pain=8).go(timedelta(seconds=1))

    second = report(installation, 2)
    pain = second.analysis.item("pain", 2)
    assert second.records[2].invited == 5 and second.analysis.rounds[1].absent_groups == ()
    assert pain.verdict == "in" and "leavers-carried" not in pain.contrasts and sum(pain.movement.left) == 0
    assert not {"attrition", "small-group"} & {flag.code for flag in pain.flags}
    installation.open(3)  # the surgeons are judged by round 1, which was their last
    assert mailed(mail_server, "round 3 is open") == set(range(9))
    text = pack_text(installation)
    assert "Round 2 was only for the members of “Patients”, so 5 other members were not invited" in text
    assert "5 not invited to this round" in text and "no longer on the panel" not in text
    assert is_sound(installation)


@pytest.mark.parametrize("invites, third", [("last-respondents", range(6)), ("any-respondents", range(8))])
def test_a_round_for_respondents_invites_only_them(mail_server, installation, invites, third):
    plan = rounds({}, {"invites": invites}, {"invites": invites})
    installation.create(GROUPS, items=ITEMS[:1], rounds=plan, privacy="confidential", extend_under=70).open(1)
    installation.expert(8)  # consenting is not answering
    rate(installation, range(8), pain=8).close(1).open(2)
    assert mailed(mail_server, "round 2 is open") == set(range(8))
    assert "missed a round" not in text_of(mail_server.to(address(0), "round 2 is open")[0])
    page = installation.visitor().open(installation.link(8))
    assert "only for those who answered before" in page.text and page.questionnaire is None
    reply = installation.visitor().client.post(f"{installation.link(8)}/2/save", data={"pain.rating": "1"})
    assert reply.status_code == 409
    stages = {each["email"]: each["stage"] for each in api(installation, "panel")["people"]}
    assert (stages[address(7)], stages[address(8)]) == ("Not started", "Not invited")
    rate(installation, range(6), pain=8).close(2)  # 6 of 8 is over 70%, where 6 of 10 would not be
    assert report(installation, 2).records[2].invited == 8
    installation.open(3)
    assert mailed(mail_server, "round 3 is open") == set(third)
    rate(installation, range(6), pain=8).close(3)
    # Those who missed a round have left, whether or not they were invited again.
    assert report(installation, 3).analysis.item("pain").contrasts["leavers-carried"].n == 8


def test_a_group_with_nothing_left_to_answer_is_not_invited(mail_server, installation):
    installation.create(GROUPS, items=ITEMS[1:], carry="undecided").open(1)
    rate(installation, PATIENTS, sleep=9)
    rate(installation, SURGEONS, cost=5).close(1).open(2)
    assert mailed(mail_server, "round 2 is open") == {*SURGEONS}


def test_a_newcomer_is_invited_only_if_the_open_round_is_for_them(mail_server, installation):
    installation.create(GROUPS, items=ITEMS[:1], rounds=rounds({"groups": ["Patients"]})).open(1)
    people = [Invitee(address(10), "", "Patients"), Invitee(address(11), "", "Surgeons")]
    add_people(installation.site, installation.study, people, by="Lead", now=installation.now)
    installation.go(timedelta(seconds=1))
    assert mailed(mail_server, "round 1 is open") == {*PATIENTS, 10}
    assert report(rate(installation, range(3), pain=8).close(1), 1).records[1].invited == 6


@pytest.mark.parametrize(
    "privacy, now_asked, judged", [("confidential", "cost", 4), ("anonymous", "sleep", 5)]
)
def test_a_move_changes_what_someone_is_asked_only_if_their_answers_move(
    installation, privacy, now_asked, judged
):
    installation.create(GROUPS, items=ITEMS, privacy=privacy).open(1)
    rate(installation, PATIENTS, pain=8, sleep=8)
    seat = seat_of(installation, 0)
    move_person(installation.site, installation.study, seat, "Surgeons", by="Lead", now=installation.now)
    names = installation.expert(0).page.questionnaire.names
    assert names & {"cost.rating", "sleep.rating"} == {f"{now_asked}.rating"}
    analysis = report(installation.close(1), 1).analysis
    assert (analysis.item("pain").n, analysis.item("sleep").n) == (5, judged) and is_sound(installation)


def test_a_paper_form_has_only_the_persons_items(installation):
    installation.create(GROUPS, items=ITEMS).open(1)
    lead = installation.coordinator()
    page = lead.open(f"/studies/knee/panel/{seat_of(installation, 0)}/paper/1")
    form = next(form for form in page.forms if "signed" in form.names)
    assert "sleep.rating" in form.names and "cost.rating" not in form.names
    sent = form.values | {"signed": "yes", "pain.rating": "8", "cost.rating": "2"}
    assert "is not asked of this person" in lead.client.post(page.url, data=sent).text
    assert installation.sql("SELECT item FROM revision") == []


def test_a_paper_form_for_someone_secretly_uninvited_is_refused_recorded_and_told(mail_server, installation):
    installation.create(GROUPS, items=ITEMS[:1], rounds=rounds({}, {"invites": "last-respondents"})).open(1)
    rate(installation, PATIENTS, pain=8).close(1).open(2)
    lead = installation.coordinator()
    lead.open(f"/studies/knee/panel/{seat_of(installation, 9)}/paper/2")
    page = lead.submit({"signed": "yes", "pain.rating": "8"}, button="Save the paper form")
    assert page.status == 422 and "not invited" in page.text
    installation.go(timedelta(seconds=1))
    assert "It was refused" in text_of(mail_server.to(address(9), "paper form")[0])
    assert installation.sql("SELECT count(*) FROM auditentry WHERE action = 'paper.declined'") == [(1,)]


def test_a_meeting_puts_an_item_only_to_its_groups(installation):
    installation.create(GROUPS, items=ITEMS[:2], rounds=rounds({})).open(1)
    rate(installation, PATIENTS, pain=9, sleep=5)
    rate(installation, SURGEONS, pain=9).close(1)
    room = MeetingDriver(installation).start_in_study()
    phones = [room.member(person) for person in range(7)]
    room.do("vote-undecided")
    assert "for other groups" in now_showing(phones[6]).text
    for phone in phones[:4]:
        vote(phone, {"sleep.rating": "8"})
    assert "4 of 5 have voted" in room.projector().text
    room.lead.open(f"{room.console}cards")
    seat = room.seat("Zqgfirst")
    room.lead.open(f"{room.console}cards")
    card = room.lead.submit({"seat": seat, "sleep.rating": "1", "knowingly": "yes"}, button="Save the card")
    assert card.status == 422 and "is not asked of this person" in card.text
    room.do("close")
    assert report(installation, 2).records[2].invited == 5 and is_sound(installation)


@pytest.mark.parametrize("limited", [{"items": ITEMS[1:2]}, {"rounds": rounds({"groups": ["Patients"]}, {})}])
def test_the_panel_sees_one_groups_answers_only_from_five_up(installation, limited):
    installation.create(GROUPS, **{"items": [rating("sleep")]} | limited).open(1)
    for person in range(4):
        installation.answer(person, {"sleep.rating": "8", "sleep.reason": "A telling remark"})
    installation.close(1)
    assert report(installation, 1).analysis.item("sleep").median == 8
    assert report(installation, 1, "panel").analysis.item("sleep").kind == "withheld"
    text = installation.visitor().open(summary_link(installation, 1) + "report.html").text
    assert "telling remark" not in text and "Fewer than three" not in text
    second = report(rate(installation.open(2), PATIENTS, sleep=2).close(2), 2, "panel").analysis.item("sleep")
    assert second.median == 2 and "first-round" not in second.contrasts and second.movement is None


def test_no_score_or_index_gives_away_a_small_groups_withheld_answers(installation):
    criteria = [rating("need"), rating("cost", groups=["Surgeons"])]
    items = [{"id": "a", "text": "A"}, {"id": "b", "text": "B"}]
    installation.create(GROUPS, criteria=criteria, items=items, scores=[{"name": "Priority"}]).open(1)
    rate(installation, PATIENTS, **{"a.need": 9, "b.need": 5})
    rate(installation, range(5, 9), **{"a.cost": 1, "b.cost": 9}).close(1)
    round = report(installation, 1, "panel").analysis.rounds[0]
    assert {each.item: each.score for each in round.priorities} == {"a": 1, "b": 0.5}
    assert "cost" not in {each.criterion for each in round.indices}


def test_real_time_feedback_on_one_groups_item_goes_to_that_group_from_five_answers_up(installation):
    installation.create(GROUPS, items=ITEMS[:2], real_time=True).open(1)

    def feedback(person):
        return installation.expert(person).open(f"{installation.link(person)}/1/live/sleep")

    rate(installation, SURGEONS, pain=2)
    rate(installation, range(4), pain=8, sleep=8).go(timedelta(minutes=2))
    assert "median" not in feedback(0).text.lower()
    rate(installation, [4], pain=8, sleep=8).go(timedelta(minutes=2))
    assert "median" in feedback(0).text.lower() and feedback(5).status == 404


@pytest.mark.parametrize(
    "groups, settings, words",
    [
        (
            GROUPS,
            {"items": [rating("a", groups=["Patient"])]},
            "item “a” is for the group “Patient”.*“Patients”",
        ),
        (GROUPS, {"domains": [{"name": "Hom", "optional": True}]}, "no item has that domain"),
        (GROUPS, {"rounds": rounds({"invites": "any-respondents"})}, "round 1 cannot be for earlier"),
        (
            GROUPS,
            {
                "items": [rating("a"), rating("b", groups=["Patients"], domain="D")],
                "domains": [{"name": "D", "groups": ["Surgeons"]}],
            },
            "no one would be asked item “b”",
        ),
        ([*GROUPS, "Payers"], {"items": ITEMS}, "would show whose answers are whose"),
        (
            GROUPS,
            {
                "items": [
                    {"id": "a", "kind": "quantiles", "text": "A", "groups": ["Surgeons"]},
                    {"id": "b", "kind": "conditional", "text": "B", "given": "a"},
                ]
            },
            "“b” builds on “a”",
        ),
    ],
)
def test_an_audience_that_cannot_work_is_refused_with_its_place(installation, groups, settings, words):
    with pytest.raises(ValueError if "round 1" in words or "“b”" in words else Refused, match=words):
        installation.create(groups, **settings)


def test_an_export_that_is_imported_again_counts_no_one_as_a_leaver_who_was_not_asked(installation):
    plan = rounds({}, {"groups": ["Patients"]})
    installation.create(GROUPS, items=ITEMS[:2], rounds=plan, carry="all").open(1)
    rate(installation, PATIENTS, pain=8, sleep=8)
    rate(installation, SURGEONS, pain=2).close(1).open(2)
    rate(installation, PATIENTS, pain=8, sleep=8).close(2)
    options = Options.read()
    findings = findings_in(tabulate(installation.export(), options))
    copy = Import(installation.site, findings, findings.protocol("Hip", options.rule), "command").run(None)
    with installation.site.db.read() as db:
        analysis = report_on(installation.site, db, copy, 2, "coordinator").analysis
    pain = analysis.item("pain", 2)
    assert pain.movement.left == (0, 0, 0) and "attrition" not in {flag.code for flag in pain.flags}
    assert analysis.item("sleep", 1).not_asked == 5
    assert {each.slug for each in verify(installation.site)} == {"hip", "knee"}
