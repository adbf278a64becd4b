import re
from datetime import timedelta

import pytest

from delphi.workflow.privacy.erasure import purge_contacts
from delphi.workflow.record.verification import verify
from delphi.workflow.rounds.steering import stop_study
from tests.support.browser import assert_usable
from tests.support.installation import PASSWORD
from tests.support.mail_server import link_in, text_of
from tests.support.team import colleague, everything_stored, sign_in

TEAM = "/studies/knee/team"
NEW = {"name": "New", "password": PASSWORD}


@pytest.fixture
def lead(installation):
    return installation.create().coordinator()


def invite(visitor, email="new@example.org", role="editor"):
    """Returns the link, if the page shows one."""
    visitor.open(TEAM)
    form = visitor.page.forms[-1]
    visitor.page.forms[:] = [form]
    return shown_link(visitor.submit({"email": email, "role": role}, button="Invite"))


def shown_link(page):
    return (found := re.search(r"http://\S+/invitation/\S+", page.text)) and found[0]


def roles(installation):
    return dict(installation.sql("SELECT name, role FROM membership JOIN coordinator ON id = coordinator_id"))


def test_a_mailed_invitation_makes_an_account_once(installation, mail_server, lead):
    assert invite(lead, "New@Example.org") is None
    installation.go(timedelta(0))
    (mail,) = mail_server.to("new@example.org", "Lead invites you to the team of “Knee”")
    assert "as an editor" in text_of(mail) and link_in(mail).rpartition("-")[2] not in str(
        everything_stored(installation)
    )
    guest, late = installation.visitor(), installation.visitor()
    guest.open(link_in(mail))
    late.open(link_in(mail))
    assert "at least 10" in guest.submit({"name": "New", "password": "short"}, button="Accept").text
    assert guest.submit({"password": PASSWORD}, button="Accept").url == "/studies/knee/"
    assert roles(installation) == {"Lead": "owner", "New": "editor"}
    assert late.submit(NEW, button="Accept").status == 404
    assert "Team joined" in lead.open("/studies/knee/trail").text
    assert "new@" not in str(installation.sql("SELECT * FROM auditentry")) and verify(installation.site)


def test_an_invitation_that_mail_cannot_carry_is_shown_to_owners_alone(installation, mail_server, lead):
    mail_server.refusals["new@example.org"] = "550 No such user"
    invite(lead)
    installation.go(timedelta(0))
    assert shown_link(lead.open(TEAM))
    assert "new@example.org" not in colleague(installation, "editor", "editor").open(TEAM).text


def test_an_invitation_ends_when_it_expires_or_is_withdrawn_or_renewed(installation, lead):
    first, guest = invite(lead), installation.visitor()
    second = shown_link(lead.submit(button="Renew"))
    assert [guest.open(link).status for link in (first, second, second[:-1])] == [404, 200, 404]
    lead.submit(button="Withdraw")
    assert guest.open(second).status == 404
    third = invite(lead)
    installation.now += timedelta(days=7, seconds=-1)
    assert guest.open(third).status == 200
    installation.now += timedelta(seconds=1)
    assert guest.submit(NEW, button="Accept").status == 404
    assert "Expired" in lead.open(TEAM).text


def test_a_link_in_the_inviters_hands_does_not_open_an_existing_account(installation, lead):
    known = colleague(installation, "known")
    link = invite(lead, "known@example.org")
    assert "signed in as lead@example.org" in lead.open(link).text
    assert lead.submit({"password": "one of my choosing"}, button="Accept").status == 422
    assert roles(installation) == {"Lead": "owner"}
    known.open(link)
    assert "You have joined the team as an editor" in known.submit(button="Accept").text
    invite(lead, "known@example.org")
    assert "already on the team" in lead.page.text


def test_a_wrong_invitation_keeps_what_was_typed(lead):
    invite(lead, "new@example", "owner")
    assert lead.page.status == 422 and "is not an email address" in lead.page.text
    assert lead.page.forms[-1].values.items() >= {"email": "new@example", "role": "owner"}.items()
    invite(lead, role="admin")
    assert "Choose a role" in lead.page.text


def test_a_study_always_keeps_an_owner(installation, lead):
    second = colleague(installation, "second", "owner")
    both_own = lead.open(TEAM)
    second.open(TEAM)
    assert "You have left" in second.submit(button="Leave the study").text
    for values, button in [({"new_role": "editor"}, "the role of Lead"), ({}, "Leave the study")]:
        assert "always keeps an owner" in lead.submit(values, button=button, page=both_own).text
    assert roles(installation) == {"Lead": "owner"}


@pytest.mark.parametrize("button", ["the role of Second", "Remove Second"])
def test_a_former_owner_cannot_return_by_an_invitation_of_their_own(installation, lead, button):
    second = colleague(installation, "second", "owner")
    link = invite(second, role="owner")
    lead.open(TEAM)
    lead.submit({"new_role": "observer"} if "role" in button else {}, button=button)
    assert installation.visitor().open(link).status == 404
    assert second.submit(button="Withdraw").status == (403 if "role" in button else 404)


def test_an_invitation_outlives_the_purge_of_the_panels_contacts(installation, lead):
    link = invite(lead)
    stop_study(installation.site, installation.study, reason="", by="test", now=installation.now)
    purge_contacts(installation.site, installation.study, by="test", now=installation.now)
    assert link and shown_link(lead.open(TEAM)) == link


def test_an_observer_can_leave(installation, lead):
    observer = colleague(installation, "observer", "observer")
    observer.open(TEAM)
    observer.submit(button="Leave the study")
    assert observer.open(TEAM).status == 404


def test_the_first_coordinator_alone_gives_out_accounts_without_a_study(installation, lead):
    lead.follow("This server")
    guest = installation.visitor()
    guest.open(shown_link(lead.submit({"email": "new@example.org"}, button="Invite")))
    assert "Your account is ready" in guest.submit(NEW, button="Accept").text
    assert (
        roles(installation) == {"Lead": "owner"} and sign_in(installation, "new@example.org").page.url == "/"
    )
    assert "This server" not in guest.follow("Account").text
    data = {"csrf_token": guest.page.forms[0].values["csrf_token"], "email": "more@example.org"}
    assert guest.client.post("/admin/invitations", data=data).status_code == 403


def test_the_pages_on_a_phone(live_installation, lead, open_browser):
    colleague(live_installation, "a-colleague-with-a-rather-long-address", "editor")
    page, base = open_browser(), live_installation.site.base_url

    def enter():
        page.get_by_label("Email address").fill("lead@example.org")
        page.get_by_label("Password").fill(PASSWORD)
        with page.expect_navigation():  # the next page has an “Email address” too
            page.keyboard.press("Enter")

    page.goto(base + TEAM)
    enter()
    page.get_by_label("Email address").fill("new@example.org")
    page.context.clear_cookies()
    page.get_by_role("button", name="Invite").click()
    page.get_by_role("heading", name="Sign in again").wait_for()
    assert_usable(page)
    enter()
    page.get_by_role("button", name="Send it again").click()
    link = page.locator(".secret").inner_text()
    assert_usable(page)
    page.get_by_role("link", name="Account").click()
    page.get_by_label("Name of a new token").fill("R")
    page.keyboard.press("Enter")
    page.get_by_text("Here is your new token").wait_for()
    assert_usable(page)
    page.goto(link)
    assert_usable(page)
