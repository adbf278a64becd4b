"""The administrator's pages: mail settings, checks and backups."""

import pytest
from aiosmtpd.smtp import AuthResult

from delphi.errors import Refused
from delphi.settings import Settings
from delphi.workflow.ops.backups import back_up
from tests.support.installation import Installation, address
from tests.support.mail_server import MailServer
from tests.support.team import everything_stored

SECRET = "p@ss: wörd/#%41 "
SAVE = "Send a test mail and save"


@pytest.fixture
def guarded():
    """A mail server that takes one password."""

    def check(server, session, envelope, mechanism, given):
        is_right = (given.login, given.password) == (b"lab@example.org", SECRET.encode())
        return AuthResult(success=is_right, handled=False)

    server = MailServer(authenticator=check, auth_require_tls=False).start()
    yield server
    server.stop()


def typed(server, **changes):
    given = {"host": "127.0.0.1", "port": server.port, "username": "lab@example.org", "password": SECRET}
    return given | {"sender": "studies@example.org"} | changes


@pytest.mark.databases
def test_waiting_mail_goes_once_a_server_is_saved_and_its_password_is_never_shown(installation, guarded):
    lead = installation.create().open(1).coordinator()
    lead.follow("Set up mail")
    refused = lead.submit(typed(guarded, password="a wrong one"), button=SAVE)
    assert "did not accept the user name and password" in refused.text
    assert "studies@example.org" in refused.html and "a wrong one" not in refused.html
    assert not installation.sql("SELECT * FROM mailaccount")

    saved = lead.submit(typed(guarded), button=SAVE)
    assert guarded.about("A test mail") == ["lead@example.org"]
    assert "wörd" not in saved.html + lead.open("/admin").html + str(everything_stored(installation))
    installation.go(installation.now)
    (invitation,) = guarded.to(address(0))
    assert "studies@example.org" in invitation["From"]

    lead.open("/admin/mail")
    assert "Saved" in lead.submit({"per_minute": 10}, button=SAVE).text
    assert "Enter the password" in lead.submit({"host": "localhost"}, button=SAVE).text
    lead.submit(button="Delete the saved mail server")
    assert "No mail server is set" in lead.open("/admin").text


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"scheme": "smtp+plain"}, "password is never sent unencrypted"),
        ({"host": "smtp://user@127.0.0.1"}, "Server: give only the server’s name"),
        ({"port": "70000"}, "Port: it should be less than or equal to 65535"),
        ({"port": "usual"}, "Port: it should be a whole number"),
        ({"sender": ""}, "Sender’s address is missing"),
    ],
)
def test_a_wrong_setting_is_named_before_any_connection(installation, guarded, changes, cause):
    (lead := installation.coordinator()).open("/admin/mail")
    connections = len(guarded.servers)
    assert cause in lead.submit(typed(guarded, **changes), button=SAVE).text
    assert len(guarded.servers) == connections


def test_a_relay_without_tls_is_used_only_when_it_is_chosen(tmp_path, mail_server, monkeypatch):
    monkeypatch.setattr("delphi.mail.smtp.is_loopback", lambda url: False)
    (lead := Installation(tmp_path).coordinator()).open("/admin/mail")
    relay = typed(mail_server, username="", password="")
    assert "STARTTLS" in lead.submit(relay, button=SAVE).text.partition("Back to")[0]
    assert "Try STARTTLS, or another port" in lead.submit(relay | {"scheme": "smtps"}, button=SAVE).text
    assert not mail_server.messages
    lead.submit(relay | {"scheme": "smtp+plain"}, button=SAVE)
    assert mail_server.about("A test mail") == ["lead@example.org"]
    with pytest.raises(Refused, match="takes no user name or password"):
        Settings.load(smtp_url="smtp+plain://user:password@127.0.0.1")


def test_the_environment_wins_over_what_was_saved(tmp_path, guarded, mail_server):
    (lead := Installation(tmp_path, mail_from="it@example.org").coordinator()).open("/admin/mail")
    lead.submit(typed(guarded), button=SAVE)
    assert guarded.messages[0]["From"] == "it@example.org"

    (lead := Installation(tmp_path, smtp_url=mail_server.url).coordinator()).open("/admin/mail")
    assert "cannot be changed here" in lead.page.text
    lead.submit(button="Send me a test mail")
    assert (len(guarded.messages), len(mail_server.messages)) == (1, 1)


def test_the_page_has_the_checks_the_accounts_and_the_last_backup(installation, tmp_path):
    lead = installation.create().coordinator()
    page = lead.follow("This server")
    assert "Database, in order. SQLite" in page.text and "Links work on this machine only" in page.text
    assert "Lead, lead@example.org 1 study" in page.text and "No backup is on record" in page.text
    back_up(installation.site.settings, tmp_path / "monday.backup", now=installation.now)
    assert "The last backup was made on Sat 27 Feb 2027" in lead.open("/admin").text
