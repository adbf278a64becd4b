"""Signing up, late joiners, and moves between groups."""

from datetime import timedelta
from io import BytesIO

import pytest

from delphi.errors import Refused
from delphi.protocol.panel import Invitee
from delphi.workflow.answers.results.summaries import report_on
from delphi.workflow.panel.admissions import add_people
from delphi.workflow.record.verification import verify
from delphi.workflow.studies.studies import find_study
from tests.support.installation import address
from tests.support.mail_server import link_in, text_of
from tests.support.studies import open_sign_up

GROUPS = ["Nurses"] * 3 + ["Surgeons"] * 3
SOON = timedelta(seconds=1)


def ask(installation, link, email, button="Send me the mail"):
    visitor = installation.visitor()
    visitor.open(link)
    page = visitor.submit({"email": email}, button=button)
    installation.go(SOON)
    return page


def decide(coordinator, button):
    page = coordinator.open("/studies/knee/panel")
    boxes = [name for form in page.forms for name in form.names if name.startswith("applicant.")]
    return coordinator.submit(dict.fromkeys(boxes, "yes"), button=button)


def sign_up(installation, mail_server, link, email, group="Nurses"):
    ask(installation, link, email)
    visitor = installation.visitor()
    visitor.open(link_in(mail_server.to(email)[-1]))
    return visitor.submit({"name": "Newcomer", "group": group}, button="Confirm")


def test_someone_signs_up_confirms_is_approved_and_answers(installation, mail_server):
    coordinator, link = open_sign_up(installation.create(GROUPS).open(1))
    ask(installation, link, "new@example.org")
    installation.visitor().open(link_in(mail_server.to("new@example.org")[0]))  # a mail scanner
    assert "new@example.org" not in coordinator.open("/studies/knee/panel").text

    assert "Thank you" in sign_up(installation, mail_server, link, "new@example.org").text
    installation.go(SOON)
    assert (
        mail_server.to("lead@example.org", "waiting to join") and len(mail_server.to("new@example.org")) == 1
    )
    assert "Added 1 person" in decide(coordinator, "Approve").text
    installation.go(SOON)
    installation.visitor().answer(
        link_in(mail_server.to("new@example.org", "round 1")[0]), {"pain.rating": "2"}
    )
    table = installation.rate(7, 8).close(1).export()
    assert list(table[table.rating == "2"].group) == ["Nurses"]
    assert verify(installation.site)


def test_a_declined_or_unconfirmed_applicant_is_not_kept(installation, mail_server):
    coordinator, link = open_sign_up(installation.create(GROUPS))
    sign_up(installation, mail_server, link, "declined@example.org")
    assert "Declined 1 person" in decide(coordinator, "Decline").text
    ask(installation, link, "slow@example.org")
    installation.go(timedelta(days=7))
    assert installation.visitor().open(link_in(mail_server.to("slow@example.org")[0])).status == 404
    coordinator.submit(button="Close the sign-up link")
    assert installation.sql("SELECT * FROM applicant") == []
    assert "not taking new people" in installation.visitor().open(link).text
    installation.visitor().client.post(link, data={"email": "late@example.org"})
    assert installation.sql("SELECT * FROM applicant") == []


@pytest.mark.parametrize("button", ["Send me the mail", "Send my link"])
def test_the_public_pages_do_not_say_who_is_on_the_panel(installation, mail_server, button):
    installation.create()
    link = open_sign_up(installation)[1] if "mail" in button else "/lost"
    member, stranger = (
        ask(installation, link, email, button) for email in (address(0).upper(), "nobody@example.org")
    )
    assert member.html.replace(address(0).upper(), "nobody@example.org") == stranger.html
    ask(installation, link, address(0), button)
    assert [link_in(mail) for mail in mail_server.to(address(0))] == [installation.link(0)]
    assert len(mail_server.to("nobody@example.org")) == ("mail" in button)


def test_asking_is_limited_and_a_bad_address_is_kept(installation):
    assert 'value="no address"' in ask(installation.create(), "/lost", "no address", "Send").html
    client = installation.visitor().client
    statuses = [client.post("/lost", data={"email": f"a{k}@example.org"}).status_code for k in range(30)]
    assert statuses == [200] * 29 + [429]


def test_a_pasted_list_shows_its_faults_before_anyone_is_added(installation, mail_server):
    coordinator = installation.create(GROUPS).open(1).coordinator()
    coordinator.open("/studies/knee/panel/add")
    rows = ["a@example.org\tA\tnurses", "A@example.org\tA", "b@\tB", f"{address(0)}\tC"]
    page = coordinator.submit({"people": "\n".join(rows)}, button="Check the list")
    assert all(words in page.text for words in ("already in row 1", "not an email", "already on the panel"))
    changed = coordinator.submit({"people": "c@example.org\tC\tNurses"}, button="Add 1 person")
    assert "To be added" in changed.text and installation.sql("SELECT count(*) FROM contact") == [(6,)]
    assert "7 people" in coordinator.submit(button="Add 1 person", page=page).text
    installation.go(SOON)
    assert (
        len(mail_server.to("a@example.org", "round 1 is open")) == 1 and len(mail_server.to(address(0))) == 1
    )


def test_an_uploaded_file_is_shown_and_then_added(installation):
    coordinator = installation.create().coordinator()
    coordinator.open("/studies/knee/panel/add")
    file = BytesIO('Name;E-mail\n"Zoë ""Z"" One";z@example.org\nTwo;none\n'.encode("utf-8-sig")), "panel.csv"
    assert "Row 3" in coordinator.submit({"file": file}, button="Check the list").text
    assert 'Zoë "Z" One' in coordinator.submit(button="Add 1 person").text


def test_a_late_joiner_counts_but_is_left_out_of_paired_statistics(installation):
    installation.create(GROUPS).open(1).rate(7, 7, 7, 8, 8, 8).close(1).open(2)
    late = [Invitee(address(k), "", "Nurses") for k in (6, 7)]
    add_people(installation.site, installation.study, late, by="test", now=installation.now)
    table = installation.rate(7, 7, 7, 8, 8, 8, 1, 1).close(2).export()
    with installation.site.db.read() as db:
        pain = report_on(installation.site, db, find_study(db, "knee"), 2, "coordinator").full_analysis.item(
            "pain"
        )
    assert (pain.n, pain.movement.joined) == (8, 2)
    assert pain.movement.flows == ((0, 0, 0), (0, 0, 0), (0, 0, 6))
    assert (pain.stability.unchanged, pain.stability.net_change) == (1, 0)
    assert {len(code) for code in table.expert} == {5} and verify(installation.site)


def test_a_newcomer_is_never_alone_in_a_group(installation):
    def add(*groups):
        people = [Invitee("", "Someone", group) for group in groups]
        add_people(installation.site, installation.study, people, by="test", now=installation.now)
        return dict(installation.sql('SELECT "group", count(*) FROM participant GROUP BY 1'))

    installation.create(["Nurses"] * 3 + ["Surgeons"] * 2).open(1)
    assert add("Carers") == {"Nurses": 3, "Carers + Surgeons": 3}
    assert add("carers") == {"Nurses": 3, "Carers": 2, "Surgeons": 2}
    installation.rate(7, 8, 9).close(1)
    for alone in ("Patients", ""):
        with pytest.raises(Refused, match="One person alone"):
            add(alone)
    assert add("Patients", "Patients")["Patients"] == 2


def test_moving_a_group_deletes_nothing_and_alters_no_closed_round(installation, mail_server, open_person):
    installation.create(GROUPS, privacy="confidential").open(1).rate(1, 2, 3, 7, 8, 9)
    open_person(address(0)).submit({"group": "surgeons"}, button="Move")
    first = installation.close(1).export()
    assert sorted(first[first.group == "Surgeons"].rating) == ["1", "7", "8", "9"]
    assert "Surgeons" in text_of(mail_server.to(address(0), "group")[0])

    fingerprints = verify(installation.site)[0].commitments
    assert "Moved on this list" in open_person(address(3)).submit({"group": "Nurses"}, button="Move").text
    assert installation.export().equals(first) and verify(installation.site)[0].commitments == fingerprints
    open_person(address(4)).submit({"group": "Carers"}, button="Move")
    carers = [Invitee(address(k), "", "Carers") for k in (6, 7)]
    add_people(installation.site, installation.study, carers, by="test", now=installation.now)
    both = installation.open(2).rate(1, 2, 3, 7, 8, 9, 5, 5).close(2).export()
    assert list(both[both.group == "Carers"].rating) == ["5", "5"]
    assert both.groupby("expert").group.nunique().max() == 1


def test_a_change_to_the_panel_does_not_hide_an_earlier_alteration(installation):
    installation.create(GROUPS).sql("UPDATE participant SET pseudonym = 'P-AAA' WHERE id = 1")
    add_people(
        installation.site,
        installation.study,
        [Invitee("a@example.org", "", "Nurses")],
        by="test",
        now=installation.now,
    )
    with pytest.raises(Refused, match="a pseudonym or a group was altered"):
        verify(installation.site)


def test_in_an_anonymous_study_answers_change_group_only_until_someone_has_begun(installation, open_person):
    installation.create([*GROUPS, "Nurses"]).open(1)
    open_person(address(0)).submit({"group": "Surgeons"}, button="Move")
    installation.rate(1, 2, 3, 7, 8, 9, 4)
    assert "on this list" in open_person(address(1)).submit({"group": "Surgeons"}, button="Move").text
    add_people(
        installation.site,
        installation.study,
        [Invitee("late@example.org", "", "Nurses")],
        by="Lead",
        now=installation.now,
    )
    assert sorted(installation.close(1).export().query("group == 'Surgeons'").rating) == ["1", "7", "8", "9"]


@pytest.mark.parametrize(("joiners", "told"), [(1, True), (5, False)])
def test_a_lone_late_joiner_is_told_before_they_answer(installation, joiners, told):
    installation.create().open(1).rate(7, 8, 9).close(1).open(2)
    people = [Invitee(address(10 + k)) for k in range(joiners)]
    add_people(installation.site, installation.study, people, by="Lead", now=installation.now)
    warned = [
        "starting later" in installation.visitor().open(installation.link(person)).text for person in (10, 3)
    ]
    assert warned == [told, False]
