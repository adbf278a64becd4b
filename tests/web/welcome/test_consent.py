import csv
import re
from datetime import timedelta
from hashlib import sha256
from io import BytesIO, StringIO

import pytest

from delphi.errors import Refused
from delphi.workflow.record.recomputing import recompute
from delphi.workflow.record.verification import verify
from tests.support.data.welcome import SHEET, STATEMENTS, welcome
from tests.support.forms import without_tokens
from tests.support.installation import ITEMS, NAMES, Installation
from tests.support.mail_server import link_in
from tests.support.meeting import MeetingDriver
from tests.support.record import dossier_text, forged, is_sound, made_file

READ, QUOTE = {"statement.read": "yes"}, {"statement.quote": "yes"}
DIGEST = sha256(SHEET).hexdigest()
NEW_SHEET = SHEET.replace(b"What", b"All that")


def consenting(installation, person, ticks):
    visitor = installation.visitor()
    visitor.open(installation.link(person))
    visitor.submit(ticks)
    return visitor


def amend(lead, values, again):
    lead.open("/studies/knee/welcome/consent")
    return lead.submit(values | {"again": again, "reason": "The committee asked"}, button="Save as version")


@pytest.mark.databases
def test_consent_is_recorded_and_asked_again_without_losing_an_answer(installation, mail_server):
    installation.create(items=ITEMS[:1], privacy="confidential", **welcome()).open(1)
    expert, lead = consenting(installation, 0, QUOTE), installation.coordinator()
    assert expert.page.status == 422 and "tick each statement that is not marked" in expert.page.text
    assert expert.page.questionnaire.values["statement.quote"] == "yes"
    assert "consent" not in expert.page.questionnaire.names and "Who sees what" in expert.page.text
    assert expert.client.get(expert.page.links["Read the information sheet"]).data == SHEET
    expert.submit(READ)
    for person in (1, 2):
        installation.answer(person, READ | {"pain.rating": "5"})
    late = installation.visitor()
    late.open(installation.link(3))

    new = {"rows.+1.text": "Data may be shared", "sheets": (BytesIO(NEW_SHEET), "new.pdf")}
    refused = amend(lead, {"rows.+1.text": "Data may be shared"}, "no")
    assert "everyone has to be asked again" in refused.text and "Data may be shared" in refused.text
    assert amend(lead, new | {"remove": f"{DIGEST}/sheet.pdf"}, "yes").status == 200
    installation.go(timedelta(minutes=1))
    assert len(mail_server.about("the consent form has changed")) == 4
    assert "changed while this page was open" in late.submit(READ).text

    # The page that was open during the amendment is saved, and the next one asks again.
    asked = expert.submit({"pain.rating": "9"})
    assert "agree again to go on" in asked.text and "statement.read" not in asked.questionnaire.values
    shared = {"statement.data-may-be-shared": "yes"}
    assert expert.submit(READ | QUOTE | shared).questionnaire.values["pain.rating"] == "9"
    expert.open(f"{installation.link(0)}/consent")
    expert.submit({"statement.quote": None}, button="Save my choices")

    assert lead.open("/studies/knee/welcome/people").text.count("Has yet to agree to the new version") == 2
    rows = csv.DictReader(
        StringIO(lead.client.get("/studies/knee/welcome/people.csv").data.decode("utf-8-sig"))
    )
    own = [
        (row["version"], row["agreed"])
        for row in rows
        if row["name"] == NAMES[0] and "quoted" in row["statement"]
    ]
    assert own == [("1", "yes"), ("2", "yes"), ("2", "no")]
    lead.open("/studies/knee/welcome/")
    assert lead.client.get(f"/studies/knee/welcome/{lead.page.links['sheet.pdf']}").data == SHEET

    assert amend(lead, {"rows.read.text": "I have read the sheet."}, "no").status == 200
    assert "pain.rating" in expert.open(installation.link(0)).questionnaire.names
    assert sorted(installation.close(1).export()["rating"]) == ["5", "5", "9"]
    assert "amended the consent form (now version 2), and asked everyone" in dossier_text(installation)
    bundle = made_file(installation, "bundle.zip")
    assert {SHEET, NEW_SHEET} <= {*bundle.values()} and is_sound(installation)
    with pytest.raises(Refused, match=r"the file “sheet\.pdf” was altered"):
        recompute(forged(bundle, f"evidence/{DIGEST}.pdf", lambda content: content + b" "))
    installation.sql("UPDATE consentrecord SET version = 2")
    with pytest.raises(Refused, match=r"the consent of audit entry \d+ was altered"):
        verify(installation.site)


def test_an_anonymous_team_sees_the_same_whoever_consented(tmp_path):
    def seen(giver):
        installation = Installation(tmp_path / str(giver)).create(items=ITEMS[:1], **welcome()).open(1)
        consenting(installation, giver, READ | QUOTE)
        lead, pages = installation.coordinator(), []
        amend(lead, {"consent.label": "Form 3"}, "yes")
        for is_erased in (False, True):
            if is_erased:
                lead.open(f"/studies/knee/panel/{installation.link(0).rpartition('/')[2].partition('-')[0]}")
                assert lead.submit({"asked": "yes"}, button="Erase").status == 200
            paths = ("welcome/", "welcome/people", "welcome/people.csv", "trail")
            pages += [without_tokens(lead.client.get(f"/studies/knee/{path}").text) for path in paths]
        return pages

    pages = seen(0)
    assert pages == seen(1)
    assert "1 person has consented" in pages[0] and "Zqafirst" not in "".join(pages)


def test_statements_and_sheets_come_in_the_experts_language(installation):
    given = welcome()
    given["consent"]["sheets"].append(
        {"file": "hoja.pdf", "title": "Hoja", "content": NEW_SHEET, "language": "es"}
    )
    spanish = {"institution": "Universidad", "statements": {"read": {"text": "He **leído** la hoja."}}}
    installation.create(items=ITEMS[:1], translations={"es": spanish}, **given).open(1)
    visitor = installation.visitor()
    visitor.open(installation.link(0))
    page = visitor.submit(button="spañol")
    assert "He <strong>leído</strong>" in page.html and "Universidad" in page.text
    assert visitor.client.get(page.links["Hoja"]).data == NEW_SHEET
    changed = {
        "translations.es.statements.+1.text": "Citar",
        "rows.+1.text": "Cite",
        "rows.+1.optional": "yes",
    }
    assert amend(installation.coordinator(), changed, "no").status == 200
    assert "He leído la hoja." in (text := visitor.open(installation.link(0)).text) and "Citar" in text


def test_a_meetings_door_asks_the_same_statements(installation):
    installation.create(items=ITEMS[:1], consent={"statements": STATEMENTS}).open(1)
    for person in range(3):
        installation.answer(person, READ | {"pain.rating": "5"})
    installation.close(1)
    MeetingDriver(installation).start_in_study()
    member, newcomer = installation.visitor(), installation.visitor()
    assert "information sheet" not in member.open(installation.link(0)).text
    newcomer.open(installation.link(3))
    assert newcomer.submit(button="Join").status == 422
    assert "/m/seat/" in newcomer.submit(READ, button="Join").url
    assert installation.sql("SELECT count(*) FROM consentrecord") == [(4,)]


@pytest.mark.databases
def test_applicants_who_qualify_join_at_once_and_the_others_wait(installation, mail_server):
    installation.create(items=ITEMS[:1], **welcome()).open(1)
    lead = installation.coordinator()
    lead.open("/studies/knee/panel")
    link = re.search(r"http://localhost/join/[\w-]+", lead.submit(button="Open the sign-up link").html)[0]

    def apply(email, years):
        visitor = installation.visitor()
        assert "Read the information sheet" in visitor.open(link).links
        visitor.submit({"email": email}, button="Send me the mail")
        installation.go(timedelta(minutes=1))
        visitor.open(link_in(mail_server.to(email)[-1]))
        page = visitor.submit({"name": "An Applicant", "screening.where": "Zqclinic"}, button="Confirm")
        assert page.status == 422 and "Answer this question." in page.text and "Zqclinic" in page.html
        page = visitor.submit({"screening.years": years}, button="Confirm")
        installation.go(timedelta(minutes=1))
        return page.text, len(mail_server.to(email, "round 1 is open"))

    text, invitations = apply("senior@example.org", "Longer")
    assert "You are on the panel" in text and invitations == 1
    text, invitations = apply("junior@example.org", "Under 5 years")
    assert "If the coordinator approves" in text and invitations == 0
    assert "Does not qualify." in lead.open("/studies/knee/panel").text and "Under 5 years" in lead.page.text
    assert "Zqclinic" in lead.follow("An Applicant").text
    lead.submit({"asked": "yes"}, button="Erase")
    assert installation.sql("SELECT count(*) FROM screeninganswers") == [(0,)] and verify(installation.site)


def test_a_new_statement_does_not_inherit_the_tick_of_one_that_was_removed(installation):
    installation.create(items=ITEMS[:1], **welcome()).open(1)
    expert, lead = consenting(installation, 0, READ | QUOTE), installation.coordinator()

    def is_ticked():
        return (
            'name="statement.quote" value="yes" checked'
            in expert.open(f"{installation.link(0)}/consent").html
        )

    amend(lead, {"consent.label": "Form 2.2"}, "no")
    assert is_ticked()
    amend(lead, {"rows.quote.text": ""}, "no")
    amend(lead, {"rows.+1.text": "Quote", "rows.+1.optional": "yes"}, "no")
    assert not is_ticked() and "statement.quote" in expert.page.html
