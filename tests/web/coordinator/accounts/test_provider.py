"""Signing in through OpenID Connect, against a real provider."""

import pytest
from sqlmodel import select

from delphi.errors import Refused
from delphi.settings import Settings
from delphi.store.models.accounts import Invitation
from delphi.workflow.accounts import provider_accounts
from delphi.workflow.accounts.coordinators import set_password, setup_token
from delphi.workflow.accounts.invitations import invitation_link
from delphi.workflow.accounts.provider_accounts import Claims
from tests.support.installation import PASSWORD, Installation
from tests.support.servers.postgres import find_program
from tests.support.servers.provider import running_provider
from tests.support.team import program, token_for


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    back = "http://localhost/sign-in/provider/return"
    with running_provider(tmp_path_factory.mktemp("provider"), find_program("glewlwyd"), back) as running:
        yield running


def way_back(provider, visitor, words, username):
    link = next(href for text, href in visitor.page.links.items() if words in text)
    return provider.authorize(visitor.client.get(link).location, username)


def through(provider, visitor, words, username):
    return visitor.open(way_back(provider, visitor, words, username))


def signed_in(installation, provider, username):
    (visitor := installation.visitor()).open("/sign-in")
    through(provider, visitor, "Sign in with Campus", username)
    return visitor


def test_a_server_without_passwords_is_reached_by_invitation_alone(provider, tmp_path):
    installation = Installation(tmp_path, **provider.settings, passwords=False).create()
    site, lead = installation.site, installation.visitor()
    with site.db.read() as db:
        assert not lead.open(f"/setup/{setup_token(site, db)}").forms
    assert "Knee" in through(provider, lead, "Create it with Campus", "lead").text

    guest = signed_in(installation, provider, "guest")
    assert "is not connected to one here" in guest.page.text
    assert guest.open("/studies/knee/").url == "/sign-in"

    lead.open("/studies/knee/team")
    lead.submit({"email": "an-alias@example.org", "role": "observer"}, button="Invite")
    with site.db.read() as db:
        link = invitation_link(site, db.exec(select(Invitation)).one())
    (other := installation.visitor()).open(link)
    assert "this invitation is for an-alias" in through(provider, other, "Accept with", "lead").text
    guest.open(link)
    assert "Knee" in through(provider, guest, "Accept with Campus", "guest").text
    assert installation.sql("SELECT role FROM membership ORDER BY 1") == [("observer",), ("owner",)]
    assert signed_in(installation, provider, "guest").open("/studies/knee/").status == 200


def test_switching_passwords_off_ends_their_sessions_and_leaves_connected_accounts(provider, tmp_path):
    before = Installation(tmp_path, **provider.settings).create()
    lead = before.coordinator()
    # The provider has the same address for them, which is not enough.
    assert "connect it under Account" in signed_in(before, provider, "lead").page.text
    lead.follow("Account")
    assert "You can now sign in with Campus" in through(provider, lead, "Connect your account", "lead").text
    cookies = lead.client._cookies

    after = Installation(tmp_path, **provider.settings, passwords=False)
    (old := after.visitor()).client._cookies = cookies
    assert old.open("/").url == "/sign-in" and "password" not in old.page.text.lower()
    after.app.config["WTF_CSRF_ENABLED"] = False
    tried = old.client.post("/sign-in", data={"email": "lead@example.org", "password": PASSWORD})
    assert tried.status_code == 422 and "takes no passwords" in old.client.get("/forgot").text
    assert "Knee" in signed_in(after, provider, "lead").page.text

    set_password(after.site, "lead@example.org", "a recovered password", now=after.now)
    assert "is not connected" in signed_in(after, provider, "lead").page.text


def test_the_way_back_works_once_and_only_in_the_browser_that_set_out(provider, tmp_path):
    installation = Installation(tmp_path, **provider.settings)
    (lead := installation.coordinator()).follow("Account")
    back = way_back(provider, lead, "Connect your account", "lead")
    assert "began in another browser" in installation.visitor().open(back).text
    assert "You can now sign in" in lead.open(back).text and "used already" in lead.open(back).text

    for planted in ("connect=yes", "invitation=1-abc", "setup=abc&csrf_token=guess"):
        assert "only from its own page" in lead.open(f"/sign-in/provider?{planted}").text
    assert installation.sql("SELECT count(*) FROM provideraccount") == [(1,)]


def test_a_form_outlasts_a_sign_in_in_another_tab(provider, tmp_path):
    installation = Installation(tmp_path, **provider.settings)
    (lead := installation.coordinator()).follow("Account")
    account = through(provider, lead, "Connect your account", "lead")
    installation.sql("DELETE FROM browsersession")
    held = lead.submit({"name": "A new name"}, button="Save the name", page=account)
    through(provider, lead, "in a new tab", "lead")
    lead.submit(button="go on", page=held)
    assert "Your name is saved" in lead.submit(button="Send it again").text


def test_only_a_verified_address_claims_an_account_and_that_ends_its_tokens(tmp_path):
    Installation(tmp_path).coordinator()
    installation = Installation(tmp_path, oidc_issuer="https://campus.example", passwords=False)
    site, now, token = installation.site, installation.now, token_for(installation, "lead")
    with pytest.raises(Refused, match="not connected"):
        provider_accounts.sign_in(site, Claims("1", "", "lead@example.org", False), now=now)
    assert provider_accounts.sign_in(site, Claims("1", "", "Lead@example.org", True), now=now).name == "Lead"
    assert program(installation, token).get("/api/v1/studies").status_code == 401
    with pytest.raises(Refused, match="not connected"):
        provider_accounts.sign_in(site, Claims("2", "", "lead@example.org", True), now=now)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"passwords": False}, "also needs DELPHI_OIDC_ISSUER"),
        ({"oidc_issuer": "https://campus.example"}, "also needs DELPHI_OIDC_CLIENT_ID"),
        ({"oidc_issuer": "http://campus.example"}, "DELPHI_OIDC_ISSUER: write it like https"),
    ],
)
def test_half_a_provider_is_refused_at_the_start(given, cause):
    with pytest.raises(Refused, match=cause):
        Settings.load(**given)
