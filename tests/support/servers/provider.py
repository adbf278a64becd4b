"""Glewlwyd, a real OpenID Connect provider, on loopback."""

import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import requests
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from tests.support.mail_server import free_port
from tests.support.processes import eventually

_SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
_CONFIG = """
port={port}
bind_address="127.0.0.1"
external_url="http://127.0.0.1:{port}"
login_url="login.html"
api_prefix="api"
log_mode="console"
log_level="ERROR"
cookie_secure=0
admin_scope="g_admin"
profile_scope="g_profile"
hash_algorithm="SHA512"
user_module_path="/usr/lib/glewlwyd/user"
client_module_path="/usr/lib/glewlwyd/client"
user_auth_scheme_module_path="/usr/lib/glewlwyd/scheme"
plugin_module_path="/usr/lib/glewlwyd/plugin"
database={{type="sqlite3"; path="{folder}/provider.sqlite"}}
"""
_CLIENT, _SECRET = "delphi", "simulated-secret"


class Provider:
    def __init__(self, port):
        self._api = f"http://127.0.0.1:{port}/api"
        self.settings = {
            "oidc_issuer": f"{self._api}/oidc",
            "oidc_client_id": _CLIENT,
            "oidc_client_secret": _SECRET,
            "oidc_name": "Campus",
        }
        self._admin = self._session("admin")
        self._browsers = {}

    def _session(self, username):
        browser = requests.Session()
        given = {"username": username, "password": "password"}
        browser.post(f"{self._api}/auth/", json=given).raise_for_status()
        return browser

    def _add(self, path, **fields):
        reply = self._admin.post(f"{self._api}/{path}/", json=fields)
        assert reply.ok, reply.text

    def configure(self, return_address):
        key = rsa.generate_private_key(65537, 2048)
        parameters = {
            "iss": self.settings["oidc_issuer"],
            "jwt-type": "rsa",
            "jwt-key-size": "256",
            "key": key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode(),
            "cert": key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode(),
            "auth-type-code-enabled": True,
            "auth-type-token-enabled": False,
            "auth-type-id-token-enabled": True,
            "auth-type-refresh-enabled": False,
            "allowed-scope": ["openid", "email", "profile"],
            "subject-type": "public",
            "name-claim": "mandatory",
            "email-claim": "mandatory",
            "pkce-allowed": True,
            "pkce-required": True,
        }
        self._add("mod/plugin", module="oidc", name="oidc", display_name="Campus", parameters=parameters)
        for scope in ("email", "profile"):
            self._add("scope", name=scope, display_name=scope, password_required=False)
        self._add(
            "client",
            client_id=_CLIENT,
            confidential=True,
            password=_SECRET,
            redirect_uri=[return_address],
            authorization_type=["code"],
            token_endpoint_auth_method=["client_secret_basic"],
        )

    def authorize(self, address, username):
        """Sign in at the provider as this simulated person, and return where it sends the browser back to."""
        if username not in self._browsers:
            about = {"name": username.title(), "email": f"{username}@example.org"}
            self._add("user", username=username, password="password", scope=["openid"], **about)
            self._browsers[username] = browser = self._session(username)
            browser.put(f"{self._api}/auth/grant/{_CLIENT}", json={"scope": "openid"}).raise_for_status()
        return (
            self._browsers[username].get(f"{address}&g_continue", allow_redirects=False).headers["Location"]
        )


@contextmanager
def running_provider(folder, program, return_address):
    with closing(sqlite3.connect(folder / "provider.sqlite")) as database:
        database.executescript(f"PRAGMA synchronous=OFF; {_SCHEMA.read_text()}")
    (config := folder / "provider.conf").write_text(_CONFIG.format(port=(port := free_port()), folder=folder))

    def started():
        assert process.poll() is None
        try:
            return Provider(port)
        except requests.ConnectionError:
            return None

    with subprocess.Popen([program, f"--config-file={config}"]) as process:
        try:
            (provider := eventually(started)).configure(return_address)
            yield provider
        finally:
            process.kill()
