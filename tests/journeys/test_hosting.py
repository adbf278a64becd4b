"""A new installation behind Caddy, set up in the browser alone."""

import re
from contextlib import ExitStack

import requests

from tests.support.installation import PASSWORD
from tests.support.mail_server import free_port
from tests.support.processes import COMMAND, environment, eventually, serving
from tests.support.servers.cluster import Caddy


def test_caddy_gives_https_and_its_log_quotes_no_link(mail_server, tmp_path):
    caddy, port, log = Caddy(tmp_path / "caddy"), free_port(), tmp_path / "log"
    env = environment(data_dir=tmp_path / "data", base_url=caddy.url, trusted_proxies=1)
    with ExitStack() as stack:
        with serving([*COMMAND, "serve"], port, env=env, log=log):
            caddy.start(stack, port)
            lead, link = caddy.visitor(), re.search(r"https\S+/setup/\w+", log.read_text())[0]
            lead.open(link)
            lead.submit({"name": "Lead", "email": "lead@example.org", "password": PASSWORD}, button="Create")
            lead.follow("Set up mail")
            server = {"host": "127.0.0.1", "port": mail_server.port, "sender": "studies@example.org"}
            lead.submit(server, button="Send a test mail and save")
            lead.follow("Back to this server")
            lead.submit({"email": "colleague@example.org"}, button="Invite")
            (invitation,) = eventually(lambda: mail_server.to("colleague@example.org"))
            assert f"{caddy.url}/invitation/" in invitation.get_body(("plain",)).get_content()
            assert "max-age" in lead.response.headers["Strict-Transport-Security"]
        assert requests.get(link, headers={"Referer": link}, verify=caddy.certificate).status_code == 502
    assert "502" in caddy.log.read_text() and link.rpartition("/")[2] not in caddy.log.read_text()
