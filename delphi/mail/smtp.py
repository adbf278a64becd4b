"""A connection to the mail server."""

import re
import smtplib
import socket
import ssl
import threading
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from urllib.parse import unquote, urlsplit

from delphi.mail import oauth
from delphi.mail.failures import (
    MailNotAccepted,
    MailServerError,
    SignInRefused,
    Step,
    classify_refusal,
    redact_reply,
)
from delphi.settings import PLAIN_SMTP, Settings, is_loopback

Send = Callable[[str, str, bytes], None]

TIMEOUT = 30
# RFC 5321, 4.5.3.2.6. A server that has the whole message may deliver it, so giving up soon sends it twice.
_TIMEOUT_AFTER_DATA = 600
_LONGEST_COMMAND = 510


@cache
def _tls(*, verified: bool) -> ssl.SSLContext:
    tls = ssl.create_default_context()
    if not verified:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    return tls


def _authenticate(server: smtplib.SMTP, mechanism: str, *answers: str) -> None:
    """Run the AUTH exchange. smtplib's version takes only ASCII, and overruns the line with a long token."""
    left = [b64encode(answer.encode()).decode() for answer in answers]
    command = f"AUTH {mechanism}"
    if mechanism != "LOGIN" and len(f"{command} {left[0]}") <= _LONGEST_COMMAND:
        command += f" {left.pop(0)}"
    code, text = server.docmd(command)
    # Gmail explains a refusal in one more challenge, and waits for an empty line.
    for answer in (*left, ""):
        if code == 334:
            code, text = server.docmd(answer)
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, text)


def _sign_in(server: smtplib.SMTP, settings: Settings, user: str, password: str) -> None:
    by_token = bool(settings.smtp_oauth_token_url)
    try:
        if by_token:
            token = oauth.access_token(settings)
            _authenticate(server, "XOAUTH2", f"user={user}\1auth=Bearer {token}\1\1")
        elif (user + password).isascii():
            # With every mechanism on offer, smtplib would give a wrong password once for each.
            offered = server.esmtp_features.get("auth", "").upper().split()
            if mechanism := next((each for each in ("PLAIN", "LOGIN") if each in offered), None):
                server.esmtp_features["auth"] = mechanism
            server.login(user, password)
        elif "PLAIN" in server.esmtp_features.get("auth", "").upper():
            _authenticate(server, "PLAIN", f"\0{user}\0{password}")
        else:
            _authenticate(server, "LOGIN", user, password)
    except smtplib.SMTPAuthenticationError as error:
        if by_token:
            oauth.forget_token(settings)
        # Only the status codes are kept, because the reply may quote the credentials.
        numbers = re.findall(r"^\S+(?: \d\.\d+\.\d+)?", redact_reply(error.smtp_code, error.smtp_error))[0]
        given = "OAuth token for this mailbox" if by_token else "user name and password"
        cause = "cannot check" if error.smtp_code < 500 else "did not accept"
        # A refused token locks no account, and the next try has a new one.
        trouble = MailServerError if by_token or error.smtp_code < 500 else SignInRefused
        raise trouble(f"The mail server {cause} the {given} ({numbers}).") from None


def _require(step: Step, reply: tuple[int, bytes]) -> None:
    if reply[0] // 100 != 2:
        raise classify_refusal(step, *reply)


def _send(server: smtplib.SMTP, sender: str, recipient: str, message: bytes) -> None:
    """Send one mail command by command, because each step has its own timeout and meaning of failure."""
    try:
        _require("MAIL", server.docmd("MAIL", f"FROM:<{sender}>"))
        try:
            _require("RCPT", server.docmd("RCPT", f"TO:<{recipient}>"))
        except MailNotAccepted:
            with suppress(OSError):  # the next mail will report a broken connection
                server.rset()
            raise
    except OSError as error:
        raise MailNotAccepted(f"The connection broke: {error}", "server") from None
    assert server.sock
    sock = server.sock
    try:
        sock.settimeout(_TIMEOUT_AFTER_DATA)
        _require("DATA", server.data(message))
    except smtplib.SMTPDataError as error:
        raise classify_refusal("DATA", error.smtp_code, error.smtp_error) from None
    except OSError as error:
        # This counts as final, because each further try could deliver one more copy.
        raise MailNotAccepted(
            f"The connection broke during this mail: {error}", "unknown", final=True
        ) from None
    finally:
        with suppress(OSError):
            sock.settimeout(TIMEOUT)


def _open(settings: Settings, stack: ExitStack) -> smtplib.SMTP:
    url = settings.smtp_url or ""
    parts, local = urlsplit(url), is_loopback(url)
    host = parts.hostname or ""
    server: smtplib.SMTP
    if parts.scheme == "smtps":
        server = smtplib.SMTP_SSL(host, parts.port or 465, timeout=TIMEOUT, context=_tls(verified=not local))
    else:
        server = smtplib.SMTP(
            host, parts.port or (25 if local or parts.scheme == PLAIN_SMTP else 587), timeout=TIMEOUT
        )
    stack.callback(server.close)
    server.ehlo_or_helo_if_needed()
    if parts.scheme == "smtp" and (not local or server.has_extn("starttls")):
        server.starttls(context=_tls(verified=not local))
        server.ehlo_or_helo_if_needed()
    if parts.username:
        _sign_in(server, settings, unquote(parts.username), unquote(parts.password or ""))
    return server


def _explained(error: Exception) -> str:
    """Say what a failure to connect usually means, followed by its own words for whoever is asked to help."""
    match error:
        case socket.gaierror():
            advice = "no server has that name. Check its spelling"
        case ssl.SSLCertVerificationError():
            advice = "its certificate is not trusted, or is for another name"
        case ssl.SSLError():
            advice = "it does not use that kind of connection on this port. Try STARTTLS, or another port"
        case smtplib.SMTPNotSupportedError():
            advice = "it does not offer that. Check the kind of connection, and whether it needs a user name"
        case ConnectionRefusedError() | TimeoutError() | smtplib.SMTPServerDisconnected():
            advice = "it does not answer. Check the port and the kind of connection, or ask about a firewall"
        case _:
            return str(error)
    return f"{advice} ({str(error).rstrip('.')})."


def _hang_up_on_stopping(sock: socket.socket, stopping: Callable[[], bool], closed: threading.Event) -> None:
    """Cut the connection soon after a shutdown begins, so a hung server cannot keep the process alive."""
    while not stopping():
        if closed.wait(0.2):
            return
    if not closed.wait(TIMEOUT):
        with suppress(OSError):
            sock.shutdown(socket.SHUT_RDWR)


@contextmanager
def smtp_connection(settings: Settings, stopping: Callable[[], bool] = lambda: False) -> Iterator[Send]:
    """Yield `send(sender, recipient, message)`. TLS is verified, except on loopback or a plain relay.

    After a `MailNotAccepted` that is not the address's fault, the connection is of no further use.
    """
    with ExitStack() as stack:
        try:
            server = _open(settings, stack)
        except smtplib.SMTPResponseException as error:
            reply = redact_reply(error.smtp_code, error.smtp_error)
            raise MailServerError(f"The mail server answered: {reply}") from None
        except (OSError, UnicodeError) as error:
            host = urlsplit(settings.smtp_url or "").hostname
            raise MailServerError(f"The mail server {host} could not be used: {_explained(error)}") from None
        stack.callback((closed := threading.Event()).set)
        threading.Thread(target=_hang_up_on_stopping, args=(server.sock, stopping, closed)).start()
        yield partial(_send, server)
        with suppress(OSError):
            server.quit()
