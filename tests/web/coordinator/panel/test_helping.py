"""Corrected addresses, personal deadlines and paper forms."""

import csv
from datetime import timedelta
from io import StringIO

from delphi.workflow.record.verification import verify
from delphi.workflow.rounds.items import revise_item
from tests.support.data import sample_items
from tests.support.installation import address, quantiles
from tests.support.mail_server import link_in, text_of

SOON = timedelta(seconds=1)
NEW = "right@example.org"


def test_a_refused_address_is_corrected_invited_and_reminded(installation, mail_server, open_person):
    mail_server.refusals[address(0)] = "550 5.1.1 No such user"
    old = installation.create().open(1).link(0)
    coordinator = open_person("&show=Mail+refused")
    assert "already on the panel" in coordinator.submit({"email": address(1)}, button="Save and send").text
    assert 'value="right@"' in coordinator.submit({"email": "right@"}, button="Save and send").html
    coordinator.submit({"email": NEW, "old_address": "wrong"}, button="Save and send")
    installation.go(SOON).go("2027-03-09T09:00")
    assert [mail["Subject"][:8] for mail in mail_server.to(NEW)] == ["Knee: ro", "Reminder"]
    assert installation.visitor().open(old).status == 404
    assert "was refused" not in coordinator.open("/studies/knee/panel").text


def test_a_new_address_keeps_the_answers_and_is_announced_first(installation, mail_server, open_person):
    installation.create().open(1).answer(0, {"pain.rating": "7", "pain.reason": "Mine"})
    coordinator = open_person(address(0))
    coordinator.submit({"asked": "yes"}, button="Stop their mail")  # which must not silence the notice
    coordinator.submit({"email": NEW, "old_address": "theirs"}, button="Save and send")
    installation.go(SOON)
    (notice,), (sent,) = mail_server.to(address(0), "was changed"), mail_server.to(NEW)
    assert NEW not in text_of(notice) and "/e/" not in text_of(notice)
    assert mail_server.messages.index(notice) < mail_server.messages.index(sent)
    assert "Mine" in installation.visitor().open(link_in(sent)).text
    assert (
        mail_server.to("lead@example.org", "address")
        and "Address changed" in coordinator.open("/studies/knee/trail").text
    )


def test_giving_an_address_does_not_get_round_a_passphrase(installation, mail_server, open_person):
    coordinator = installation.create().open(1).coordinator()
    coordinator.open("/studies/knee/panel/add")
    coordinator.submit({"name": "Offline"}, button="Add this person")
    coordinator.open("/studies/knee/")
    coordinator.submit(button="Download the mail-merge file")
    handed = next(csv.DictReader(StringIO(coordinator.response.data.decode("utf-8-sig"))))["link"]
    expert = installation.visitor()
    expert.open(handed)
    expert.submit({"passphrase": "only I know", "again": "only I know"})
    expert.answer(handed, {"pain.rating": "8", "pain.reason": "Private words"})

    open_person("Offline").submit({"email": NEW}, button="Save and send")
    installation.go(SOON)
    holder = installation.visitor()
    assert "Private words" not in holder.open(link_in(mail_server.to(NEW)[0]) + "/1/1").text
    assert "Private words" in holder.submit({"passphrase": "only I know"}).text


def test_reminders_and_the_close_honour_a_personal_extension(installation, mail_server, open_person):
    installation.create(groups=[""] * 5).open(1).rate(7, 8, 9)
    coordinator = open_person(address(3))
    assert coordinator.submit({"day": "2027-03-10"}, button="Extend their").status == 422
    coordinator.submit({"day": "2027-03-20"}, button="Extend their")
    installation.go(SOON).go("2027-03-09T09:00")
    assert mail_server.about("More time") == [address(3)]
    assert "20 Mar 2027, 23:59" in text_of(mail_server.to(address(3), "Reminder")[0])
    assert "15 Mar 2027, 17:00" in text_of(mail_server.to(address(4), "Reminder")[0])

    other = installation.expert(4)
    installation.go("2027-03-19T09:00")
    assert other.submit({"pain.rating": "1"}).status == 409
    assert "20 Mar 2027" in installation.expert(3).page.text
    installation.answer(3, {"pain.rating": "2"})
    assert sorted(installation.go("2027-03-21T00:00").export().rating) == ["2", "7", "8", "9"]
    assert installation.round(2).opens.day == 21


def test_a_paper_form_counts_and_is_marked_as_a_proxy_entry(installation):
    coordinator = installation.create(privacy="confidential").open(1).rate(7, 8).coordinator()
    coordinator.open("/studies/knee/panel/add")
    coordinator.submit({"name": "On Paper"}, button="Add this person")
    coordinator.follow("Key in a paper form")
    form = {"pain.rating": "2", "pain.reason": "By post", "signed": "yes"}
    page = coordinator.submit(form | quantiles(9, 5, 1), button="Save the paper")
    assert page.status == 422 and "By post" in page.text
    assert "Round 1: finished" in coordinator.submit(quantiles(1, 5, 9), button="Save the paper").text
    coordinator.follow("Key in a paper form")
    coordinator.submit({"pain.rating": "3", "signed": "yes"}, button="Save the paper")

    pain = installation.close(1).export().query("item == 'pain'").sort_values("rating")
    assert pain[["rating", "status", "reason"]].to_numpy().tolist() == [
        ["3", "proxy", "By post"],
        ["7", "given", ""],
        ["8", "given", ""],
    ]
    assert verify(installation.site)


def test_a_long_paper_form_is_keyed_in_a_page_at_a_time(installation):
    items = [{"id": f"q{k}", "kind": "rating", "text": f"Outcome {k}"} for k in range(201)]
    coordinator = installation.create(items=items).open(1).coordinator()
    assert "q200.rating" not in coordinator.open("/studies/knee/panel/1/paper/1").html
    page = coordinator.submit({"q0.rating": "2", "signed": "yes"}, button="Save and go to the next page")
    assert "Page 1 is saved" in page.text and "201. Outcome 200" in page.text and "q0.rating" not in page.html
    page = coordinator.submit({"q200.rating": "8", "signed": "yes"}, button="Save the paper form")
    assert "saved as a proxy entry" in page.text
    assert installation.sql("SELECT item FROM revision ORDER BY item") == [("q0",), ("q200",)]


def test_a_paper_answer_can_be_keyed_in_again_after_a_new_meaning(installation):
    coordinator = installation.create(privacy="confidential").open(1).rate(7, 8).coordinator()
    coordinator.open("/studies/knee/panel/add")
    coordinator.submit({"name": "On Paper"}, button="Add this person")
    form, url = {"pain.rating": "2", "signed": "yes"}, coordinator.follow("Key in a paper form").url
    coordinator.submit(form, button="Save the paper")
    change = {"text": "At night?", "help": "", "new_meaning": True}
    revise_item(installation.site, installation.study, "pain", **change, by="Lead", now=installation.now)
    assert " checked" not in coordinator.open(url).html
    assert "Round 1: finished" in coordinator.submit(form, button="Save the paper").text
    assert list(installation.rate(7, 8).close(1).export().query("status == 'proxy'").rating) == ["2"]


def test_every_kind_of_question_reads_the_same_from_paper(installation, open_person):
    installation.create(items=[sample_items.item(kind) for kind in sample_items.EXAMPLES]).open(1)
    values = sample_items.typed(*sample_items.EXAMPLES)
    installation.answer(0, values)
    coordinator = open_person(address(1))
    coordinator.follow("Key in a paper form")
    assert coordinator.submit(values | {"signed": "yes"}, button="Save the paper").status == 200
    own, keyed = (
        dict(installation.sql(f"SELECT item, answer FROM revision WHERE status = '{status}'"))
        for status in ("given", "proxy")
    )
    assert own == keyed and len(keyed) == len(sample_items.EXAMPLES)


def test_a_paper_form_neither_shows_nor_silently_replaces_own_answers(installation, mail_server, open_person):
    installation.create(privacy="confidential").open(1)
    installation.answer(0, {"pain.rating": "7", "pain.reason": "Mine", **quantiles(11, 22.75, 33)})
    coordinator = open_person(address(0))
    page = coordinator.follow("Key in a paper form")
    assert "Mine" not in page.html and "22.75" not in page.html and " checked" not in page.html
    form = {"pain.rating": "2", "signed": "yes"}
    assert coordinator.submit(form, button="Save the paper").status == 422
    assert installation.expert(0).page.questionnaire.values["pain.rating"] == "7"

    coordinator.submit({"knowingly": "yes"}, button="Save the paper")
    installation.go(SOON)
    assert mail_server.to(address(0), "paper form")
    values = installation.expert(0).page.questionnaire.values
    assert (values["pain.rating"], values["revision.p50"]) == ("2", "22.75")

    installation.answer(0, {"pain.rating": "9", "pain.reason": "Mine again"})
    assert "Mine" not in coordinator.follow("Key in a paper form").html
    coordinator.submit({"signed": "yes", "knowingly": "yes"}, button="Save the paper")
    assert installation.expert(0).page.questionnaire.values["pain.rating"] == "9"


def test_own_answers_are_not_replaced_where_no_mail_can_say_so(installation, open_person):
    installation.create(privacy="confidential").open(1).rate(7)
    coordinator = open_person(address(0))
    token = coordinator.page.forms[0].values["csrf_token"]
    page = coordinator.follow("Key in a paper form")
    assert "cannot be told" in page.text and "pain.rating" not in page.html
    form = {"csrf_token": token, "pain.rating": "2", "signed": "yes", "knowingly": "yes"}
    assert coordinator.client.post(page.url, data=form).status_code == 422
    assert installation.sql("SELECT status FROM revision") == [("given",)]


def test_a_paper_form_or_more_time_is_told_on_the_persons_own_page(installation, open_person):
    installation.create().open(1).rate(7)
    coordinator = open_person(address(0))
    coordinator.follow("Key in a paper form")
    coordinator.submit({"pain.rating": "2", "signed": "yes"}, button="Save the paper")
    open_person(address(1)).submit({"day": "2027-03-20"}, button="Extend their")
    pages = [installation.visitor().open(installation.link(person)).text for person in range(3)]
    assert ["keyed in a paper form" in page for page in pages] == [True, False, False]
    assert ["more time than the others" in page for page in pages] == [False, True, False]


def test_a_paper_form_that_misses_the_close_keeps_what_was_typed(installation, open_person):
    installation.create().open(1).rate(7, 8, 9)
    coordinator = open_person(address(3))
    coordinator.follow("Key in a paper form")
    installation.close(1).open(2)
    page = coordinator.submit({"pain.reason": "Typed at length", "signed": "yes"}, button="Save the paper")
    assert page.status == 422 and "Typed at length" in page.text and len(installation.export()) == 3


def test_a_person_of_another_study_is_out_of_reach(installation):
    coordinator = installation.create().create(slug="hip").coordinator()
    for path in ("5", "5/paper/1", "9" * 30):
        assert coordinator.open(f"/studies/knee/panel/{path}").status == 404
    assert coordinator.open("/studies/hip/panel/5").status == 200
