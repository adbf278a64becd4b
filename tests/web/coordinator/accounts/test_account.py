import re
from datetime import timedelta
from io import BytesIO

import pytest

from delphi.workflow.mail.sending import send_due_mail
from tests.support.forms import Page
from tests.support.installation import PASSWORD
from tests.support.mail_server import link_in
from tests.support.team import everything_stored, program, sign_in, token_for

LEAD, NEW = "lead@example.org", "a new long password"
SIGN_IN = {"email": LEAD, "password": PASSWORD}


def forget(installation, email=LEAD):
    visitor = installation.visitor()
    visitor.open("/sign-in")
    visitor.follow("Forgotten")
    page = visitor.submit({"email": email}, button="Mail me")
    send_due_mail(installation.site)
    return page


def test_a_reset_link_works_once_and_ends_sessions_tokens_and_other_links(installation, mail_server):
    elsewhere = installation.coordinator()
    script = program(installation, token_for(installation, "lead"))
    forget(installation)
    installation.now += timedelta(minutes=1)
    forget(installation, "Lead@Example.org")
    links, visitor = [link_in(mail) for mail in mail_server.to(LEAD)], installation.visitor()
    visitor.open(links[0])
    assert visitor.submit({"password": "short"}, button="Save").status == 422
    assert "Your new password is set" in visitor.submit({"password": NEW}, button="Save").text
    assert [installation.visitor().open(link).status for link in links] == [404, 404]
    assert elsewhere.open("/").url == "/sign-in" and script.get("/api/v1/studies").status_code == 401
    assert [sign_in(installation, LEAD, password).page.status for password in (PASSWORD, NEW)] == [422, 200]


def test_a_reset_link_lasts_an_hour_which_its_holder_cannot_lengthen(installation, mail_server):
    installation.coordinator()
    forget(installation)
    link, visitor = link_in(mail_server.messages[0]), installation.visitor()
    installation.now += timedelta(minutes=59)
    assert visitor.open(link).status == 200
    installation.now += timedelta(minutes=1)
    for tried in (link, f"{link}0", "/reset/1", "/reset/1-é-²"):
        assert "Ask for a new one" in visitor.open(tried).text


def test_asking_for_a_reset_says_nothing_of_who_has_an_account_and_is_limited(installation, mail_server):
    installation.coordinator()
    known, unknown = ([forget(installation, email) for _ in range(4)] for email in (LEAD, "none@example.org"))
    assert [page.text for page in known] == [page.text.replace("none@", "lead@") for page in unknown]
    assert [page.status for page in known] == [200, 200, 200, 429] and "60 minutes" in known[-1].text
    assert [mail.recipients for mail in mail_server.messages] == [[LEAD]] * 3


def test_a_reset_does_not_wait_behind_a_panels_mail(installation, mail_server):
    installation.site.settings = installation.site.settings.model_copy(update={"mail_per_minute": 1})
    installation.create().open(1).coordinator()
    installation.now += timedelta(minutes=2)
    forget(installation)
    assert len(mail_server.messages) == 2 and mail_server.to(LEAD, "new password")


def test_without_a_mail_server_the_page_says_who_can_help(installation):
    assert "delphi password" in installation.visitor().open("/forgot").text


def test_changing_name_and_password(installation):
    here, elsewhere = installation.coordinator(), installation.coordinator()
    here.follow("Account")
    assert "Enter your name" in here.submit({"name": " "}, button="Save the name").text
    assert "<b>Chair</b> ·" in here.submit({"name": "<b>Chair</b>"}, button="Save the name").text
    page = here.submit({"current_password": "wrong", "new_password": NEW}, button="Change")
    assert "not your current password" in page.text and NEW not in page.html
    page = here.submit({"current_password": PASSWORD, "new_password": NEW}, button="Change")
    assert page.url == "/account" and "Your password is changed" in page.text
    assert elsewhere.open("/").url == "/sign-in" and sign_in(installation, LEAD, NEW).page.url == "/"


def test_a_token_is_shown_once_stored_as_a_digest_and_revoked(installation):
    lead = installation.coordinator()
    lead.follow("Account")
    token = re.search(r"delphi_\w{48}", lead.submit({"token_name": "R"}, button="Make a token").text)[0]
    assert token[7:] not in str(everything_stored(installation))
    assert "already have a token named" in lead.submit({"token_name": "R"}, button="Make a token").text
    script = program(installation, token)
    assert script.get("/api/v1/studies").status_code == 200
    page = lead.open("/account")
    assert token not in page.html and "Reads only. Made 2027-02-27, last used 2027-02-27" in page.text
    lead.submit(button="Revoke")
    assert script.get("/api/v1/studies").status_code == 401


@pytest.mark.parametrize("ending", ["browser closed", "password replaced"])
def test_a_form_outlives_its_session(installation, ending):
    lead, reason = installation.create().open(1).coordinator(), 'Holidays "<b>" & más'
    lead.open("/studies/knee/")
    if ending == "browser closed":
        lead.client.delete_cookie(installation.app.config["SESSION_COOKIE_NAME"])
    else:
        other = installation.coordinator()
        other.follow("Account")
        other.submit({"current_password": PASSWORD, "new_password": PASSWORD}, button="Change")
    page = lead.submit({"day": "2027-03-20", "reason": reason}, button="Extend")
    assert "Sign in again" in page.text and reason in page.text
    assert reason in lead.submit(SIGN_IN | {"password": "a slip"}, button="Sign in").text
    lead.submit(SIGN_IN, button="Sign in")
    assert installation.round(1).closes.day == 15
    assert "Round 1 is extended" in lead.submit(button="Send it again").text
    assert installation.round(1).closes.day == 20 and reason in lead.open("/studies/knee/trail").text


def test_an_old_form_keeps_repeated_fields_and_asks_again_for_passwords_and_files(installation):
    lead = installation.coordinator()
    data = {"item": ["a", "b"], "new_password": NEW, "sheet": (BytesIO(b"x"), "panel.csv")}
    html = lead.client.post("/account/password?step=2", data=data).text
    form = Page("/", 400, html).forms[-1]
    assert form.action == "/account/password?step=2" and {"new_password", "sheet"} <= form.names
    assert re.findall(r'name="item" value="(.)"', html) == ["a", "b"]
    assert "panel.csv" in html and NEW not in html


def test_old_forms_for_signing_in_and_out_lead_somewhere(installation):
    lead = installation.coordinator()
    lead.client.delete_cookie(installation.app.config["SESSION_COOKIE_NAME"])
    assert lead.submit(button="Sign out").url == "/sign-in"
    lead.client.delete_cookie(installation.app.config["SESSION_COOKIE_NAME"])
    assert "Sign in again." in lead.submit(SIGN_IN, button="Sign in").text
    assert lead.submit({"password": PASSWORD}, button="Sign in").url == "/"


@pytest.mark.parametrize("origin", ["https://other.example", "null"])
def test_a_form_from_another_site_is_not_offered_for_sending(installation, origin):
    lead = installation.create().coordinator()
    data = {"email": "intruder@example.org", "role": "owner"}
    response = lead.client.post("/studies/knee/team/invitations", data=data, headers={"Origin": origin})
    assert response.status_code == 400 and "intruder" not in response.text and "<form" not in response.text
