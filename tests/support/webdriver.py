"""Debian's Firefox and WebKit, which Playwright cannot drive: it needs builds of its own.

Both take the commands of the W3C WebDriver standard. WebKit takes them over HTTP, and Firefox over its
built-in Marionette socket, for which Debian has no bridge to HTTP.
"""

import json
import os
import signal
import socket
import subprocess
from base64 import b64decode
from contextlib import ExitStack, contextmanager, suppress

import requests

from tests.support.mail_server import free_port
from tests.support.processes import eventually
from tests.support.servers.postgres import find_program

ENTER, BACKSPACE, ARROW_UP = "\ue007", "\ue003", "\ue013"
_COMMANDS = {
    "Navigate": ("POST", "url"),
    "Back": ("POST", "back"),
    "Refresh": ("POST", "refresh"),
    "ExecuteScript": ("POST", "execute/sync"),
    "PerformActions": ("POST", "actions"),
    "SetWindowRect": ("POST", "window/rect"),
    "TakeScreenshot": ("GET", "screenshot"),
}
"""Marionette's name for each command, with its method and path in the standard."""
_FIND = """
    const [selector, words] = arguments;
    const found = [...document.querySelectorAll(selector)]
        .find((each) => each.checkVisibility() && each.textContent.includes(words));
    if (document.readyState !== "complete" || !found) return null;
"""


class DriverError(Exception):
    pass


class Browser:
    """One window. Taps and keys are real input events, and each step waits for what it needs."""

    def __init__(self, send):
        self._send = send

    def run(self, script, *arguments):
        return self._send("ExecuteScript", script=script, args=arguments)

    def wait(self, script, *arguments):
        """Return the script's first true result. It is run again if its page is replaced meanwhile."""

        def result():
            with suppress(DriverError):
                return self.run(script, *arguments)

        try:
            return eventually(result, 20)
        except AssertionError:
            text = self.run("return document.body.innerText.replace(/\\s+/g, ' ')")
            raise AssertionError(f"waited in vain for {arguments or script} on this page:\n{text}") from None

    def open(self, url):
        self._send("Navigate", url=url)

    def back(self):
        self._send("Back")

    def reload(self):
        self._send("Refresh")

    def resize(self, width):
        self._send("SetWindowRect", width=width, height=860)
        self.wait("return innerWidth === arguments[0]", width)

    def shows(self, words, within="main"):
        self.wait(_FIND + "return true", within, words)

    def tap(self, selector, words=""):
        """Tap the middle of the first match that has these words, once nothing covers it."""
        place = """
            found.scrollIntoView({ block: "center", behavior: "instant" });
            const box = found.getBoundingClientRect();
            const [x, y] = [box.x + box.width / 2, box.y + box.height / 2].map(Math.round);
            return (found.closest("label") ?? found).contains(document.elementFromPoint(x, y)) && { x, y };
        """
        move = {"type": "pointerMove", "duration": 0, **self.wait(_FIND + place, selector, words)}
        press = [{"type": type, "button": 0} for type in ("pointerDown", "pointerUp")]
        self._send("PerformActions", actions=[{"type": "pointer", "id": "finger", "actions": [move, *press]}])

    def type(self, keys):
        strokes = [{"type": type, "value": key} for key in keys for type in ("keyDown", "keyUp")]
        self._send("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def fill(self, name, keys):
        self.tap(f"[name='{name}']")
        self.wait("return document.activeElement.name === arguments[0]", name)
        self.type(keys)

    def screenshot(self):
        return b64decode(self._send("TakeScreenshot"))


def _start(stack, command, folder, stdout=None, **env):
    """Start a program with a home folder of its own, and end it with its children when the stack closes."""
    log = stack.enter_context((folder / "log").open("a"))
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8", **env}
    process = subprocess.Popen(command, env=env, stdout=stdout or log, stderr=log, start_new_session=True)
    stack.enter_context(process)
    stack.callback(os.killpg, process.pid, signal.SIGTERM)
    return process


def _connect(port):
    def connection():
        with suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", port), timeout=120)

    return eventually(connection)


def _refusing_proxy(stack):
    """Return a port that refuses connections. As a browser's proxy, it keeps the browser on loopback."""
    unheard = stack.enter_context(socket.socket())
    unheard.bind(("127.0.0.1", 0))
    return unheard.getsockname()[1]


@contextmanager
def firefox(folder):
    program, port = find_program("firefox-esr"), free_port()
    with ExitStack() as stack:
        # Marionette adds its own preferences, which switch off updates, telemetry and first-run pages.
        preferences = {
            "marionette.port": port,
            "network.proxy.type": 1,
            "network.proxy.socks": "127.0.0.1",
            "network.proxy.socks_port": _refusing_proxy(stack),
            "network.proxy.failover_direct": False,
            "network.proxy.allow_bypass": False,
            "network.dns.disabled": True,
            "network.captive-portal-service.enabled": False,
            "network.connectivity-service.enabled": False,
            "services.settings.server": "data:,#remote-settings-dummy/v1",
            "dom.ipc.processPrelaunch.enabled": False,
            "toolkit.legacyUserProfileCustomizations.stylesheets": True,
        }
        lines = (
            f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in preferences.items()
        )
        (folder / "user.js").write_text("\n".join(lines))
        (folder / "chrome").mkdir()
        # The toolbars would keep the window wider than a phone.
        (folder / "chrome" / "userChrome.css").write_text(
            ":root { min-width: 0 !important } #navigator-toolbox { display: none !important }"
        )
        command = [program, "--headless", "--marionette", "--no-remote", "--profile", folder]
        _start(stack, command, folder, MOZ_DISABLE_NONLOCAL_CONNECTIONS="1")
        connection = stack.enter_context(_connect(port))
        replies = stack.enter_context(connection.makefile("rb"))

        def receive():
            length = b""
            while (byte := replies.read(1)).isdigit():
                length += byte
            return json.loads(replies.read(int(length)))

        def send(name, **parameters):
            message = json.dumps([0, 0, f"WebDriver:{name}", parameters]).encode()
            connection.sendall(b"%d:%s" % (len(message), message))
            _, _, error, result = receive()
            if error:
                raise DriverError(error["message"])
            return result.get("value")

        receive()  # its greeting
        send("NewSession")
        yield Browser(send)


@contextmanager
def webkit(folder):
    driver, screen, port = find_program("WebKitWebDriver"), find_program("Xvfb"), free_port()
    with ExitStack() as stack:
        command = [screen, "-displayfd", "1", "-screen", "0", "1400x1000x24", "-nolisten", "tcp"]
        display = f":{int(_start(stack, command, folder, subprocess.PIPE).stdout.readline())}"
        # The toolbar would keep the window wider than a phone.
        (settings := folder / ".config" / "gtk-3.0").mkdir(parents=True)
        (settings / "gtk.css").write_text("button, entry { min-width: 0; padding: 0; margin: 0 }")
        # Without a graphics card, compositing would cost more than everything else.
        quick = {"WEBKIT_DISABLE_COMPOSITING_MODE": "1", "NO_AT_BRIDGE": "1"}
        _start(stack, [driver, f"--port={port}"], folder, DISPLAY=display, **quick)
        _connect(port).close()
        http = stack.enter_context(requests.Session())
        http.trust_env = False

        def request(method, path, body):
            reply = http.request(method, f"http://127.0.0.1:{port}/session{path}", json=body, timeout=120)
            if not reply.ok:
                raise DriverError(reply.text)
            return reply.json()["value"]

        def send(name, **parameters):
            method, path = _COMMANDS[name]
            return request(method, f"/{session}/{path}", parameters if method == "POST" else None)

        address = f"127.0.0.1:{_refusing_proxy(stack)}"
        proxy = {"proxyType": "manual", "httpProxy": address, "sslProxy": address, "noProxy": ["127.0.0.1"]}
        session = request("POST", "", {"capabilities": {"alwaysMatch": {"proxy": proxy}}})["sessionId"]
        yield Browser(send)
