"""The example settings in config/deploy, run on loopback: nginx with TLS, gunicorn and engines."""

import os
import subprocess
import sys
from contextlib import contextmanager

import requests
from werkzeug.test import Client
from werkzeug.wrappers import Request, Response

from tests.support.forms import Visitor
from tests.support.mail_server import free_port
from tests.support.processes import COMMAND, ROOT, eventually
from tests.support.servers.postgres import find_program

DEPLOY = ROOT / "config" / "deploy"
GUNICORN = [sys.executable, "-m", "gunicorn", "--config", DEPLOY / "gunicorn.conf.py"]


@contextmanager
def started(command, log, env=None):
    with open(log, "a") as out:
        process = subprocess.Popen(command, env=env, stdout=out, stderr=out, cwd=log.parent)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


def wait_for(url, log, **options):
    def healthy():
        try:
            return requests.get(f"{url}/healthz", timeout=30, **options).ok
        except requests.ConnectionError:
            return False

    try:
        eventually(healthy)
    except AssertionError:
        raise AssertionError(log.read_text()) from None


class Machine:
    """gunicorn and an engine, with a data folder of their own. They stop when `stack` closes."""

    def __init__(self, stack, folder, env):
        folder.mkdir()
        self.port, self.log = free_port(), folder / "log"
        self.env = env | {"DELPHI_DATA_DIR": str(folder / "data")}
        web = [*GUNICORN, "--bind", f"127.0.0.1:{self.port}", "--workers", "2"]
        self.web = stack.enter_context(started(web, self.log, self.env))
        self.engine = stack.enter_context(started([*COMMAND, "engine"], self.log, self.env))

    def wait(self):
        wait_for(f"http://127.0.0.1:{self.port}", self.log)


class _BehindTls:
    """A site at `url`, whose certificate the file `certificate` vouches for."""

    def visitor(self, **more_headers):
        @Request.application
        def relay(request):
            answer = requests.request(
                request.method,
                self.url + request.full_path.rstrip("?"),
                data=request.get_data(),
                headers={name: value for name, value in request.headers if name != "Host"} | more_headers,
                allow_redirects=False,
                verify=self.certificate,
            )
            kept = [each for each in answer.raw.headers.items() if each[0] != "Content-Encoding"]
            return Response(answer.content, answer.status_code, kept)

        return Visitor(Client(relay))


class Proxy(_BehindTls):
    def __init__(self, folder):
        self._nginx, self.folder = find_program("nginx", "/usr/sbin"), folder
        self.port, self.plain_port = free_port(), free_port()
        self.url, self.certificate = f"https://127.0.0.1:{self.port}", str(folder / "certificate.pem")
        folder.mkdir()
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -days 1"
        files = "-addext subjectAltName=IP:127.0.0.1 -out certificate.pem -keyout certificate.key"
        openssl = [find_program("openssl"), *request.split(), *files.split()]
        subprocess.run(openssl, cwd=folder, check=True, capture_output=True)

    def start(self, stack, ports):
        site = (DEPLOY / "nginx.conf").read_text()
        for theirs, ours in {
            "server 127.0.0.1:8000;": "".join(f"server 127.0.0.1:{port};" for port in ports),
            "listen 80": f"listen 127.0.0.1:{self.plain_port}",
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "https://delphi.example.org": self.url,
            "/etc/delphi": str(self.folder),
            "/var/log/nginx": str(self.folder),
        }.items():
            site = site.replace(theirs, ours)
        user = "user root;" if os.geteuid() == 0 else ""  # or its workers could not enter the test's folder
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (file := self.folder / "nginx.conf").write_text(
            f"{user} daemon off; pid pid; events {{}} http {{ access_log default.log; {paths}\n{site}}}"
        )
        log = self.folder / "output.log"
        stack.enter_context(started([self._nginx, "-p", self.folder, "-e", log, "-c", file], log))
        wait_for(self.url, log, verify=self.certificate)


class Caddy(_BehindTls):
    """For an IP address, Caddy issues the certificate from an authority of its own."""

    def __init__(self, folder):
        self._caddy, self.folder, self.log = find_program("caddy"), folder, folder / "output.log"
        self.url = f"https://127.0.0.1:{free_port()}"
        self.certificate = folder / "caddy" / "pki" / "authorities" / "local" / "root.crt"
        folder.mkdir()

    def start(self, stack, port):
        only_loopback = "admin off\ndefault_bind 127.0.0.1\nauto_https disable_redirects"
        (file := self.folder / "Caddyfile").write_text(
            (DEPLOY / "Caddyfile").read_text().replace("admin off", only_loopback)
        )
        env = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(self.folder))
        env |= {"SITE_HOST": self.url.removeprefix("https://"), "SITE_UPSTREAM": f"127.0.0.1:{port}"}
        stack.enter_context(started([self._caddy, "run", "--config", file], self.log, env))
        eventually(self.certificate.exists)
        wait_for(self.url, self.log, verify=self.certificate)
