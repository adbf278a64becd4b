"""Turning a letter into the bytes of an email message."""

import re
from dataclasses import dataclass
from datetime import datetime
from email.charset import QP, Charset
from email.header import Header
from email.mime.image import MIMEImage
from email.mime.multipart import MIMEMultipart
from email.mime.nonmultipart import MIMENonMultipart
from email.policy import compat32
from email.utils import format_datetime, formataddr

# The default of 78 characters would fold a long List-Unsubscribe link. RFC 5322 allows 998.
_POLICY = compat32.clone(linesep="\r\n", max_line_length=998)
_UTF8 = Charset("utf-8")
_UTF8.body_encoding = QP
# Neither quoted-printable text nor base64 can contain these boundaries.
_BOUNDARY, _INNER_BOUNDARY = "=_part", "=_html"
_LONGEST_PLAIN_SUBJECT, _LONGEST_NAME = 900, 60
LOGO_ID = "logo@delphi"
"""The Content-ID by which a letter's HTML shows its embedded logo."""
_ADDRESS = re.compile(
    r"(?<![\w.+%-])[A-Za-z0-9][A-Za-z0-9_.+%'-]*@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+(?![\w-])"
)


@dataclass(frozen=True)
class Address:
    name: str
    email: str


@dataclass(frozen=True)
class Letter:
    to: Address
    subject: str
    text: str
    html: str
    identity: str
    """The start of the Message-ID. A mail that is sent again keeps it, so mail programs can drop the copy."""
    unsubscribe: str | None = None
    reply_to: str | None = None
    sender_name: str = ""
    """The name that it comes in, if that is not the installation's."""
    logo: bytes | None = None
    """A PNG or JPEG file. It is embedded, since fetching it would tell the server who reads their mail."""


def find_address(text: str) -> str | None:
    """Find the first plain address in a line such as “Dr Rao, rao@example.org”."""
    return found[0] if (found := _ADDRESS.search(text)) else None


def one_line(text: str) -> str:
    """Replace line breaks and control characters with spaces, so that the text is safe in a header."""
    printable = text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
    return " ".join(printable.split())


def _encoded(text: str) -> str:
    """Encode a header’s text as RFC 2047 words, on lines that leave room for the header’s name."""
    return Header(text, "utf-8").encode(maxlinelen=66, linesep="\r\n")


def _mailbox(address: Address) -> str:
    name = one_line(address.name).replace("=?", "= ?")
    if len(name) > _LONGEST_NAME:
        name = f"{name[: _LONGEST_NAME - 3].rsplit(' ', 1)[0]}..."
    return formataddr((name, address.email)) if name.isascii() else f"{_encoded(name)}\r\n <{address.email}>"


def _subject(text: str) -> str:
    subject = one_line(text)
    is_plain = subject.isascii() and "=?" not in subject and len(subject) <= _LONGEST_PLAIN_SUBJECT
    return subject if is_plain else _encoded(subject)


def _part(subtype: str, body: str) -> MIMENonMultipart:
    part = MIMENonMultipart("text", subtype)
    part.set_payload(body.encode(errors="replace"), _UTF8)
    return part


def _html_part(letter: Letter) -> MIMEMultipart | MIMENonMultipart:
    html = _part("html", letter.html)
    if not letter.logo:
        return html
    subtype = "png" if letter.logo.startswith(b"\x89PNG") else "jpeg"
    logo = MIMEImage(letter.logo, subtype)
    logo["Content-ID"] = f"<{LOGO_ID}>"
    logo.add_header("Content-Disposition", "inline", filename=f"logo.{subtype}")
    return MIMEMultipart("related", _INNER_BOUNDARY, [html, logo], type="text/html")


def compose(letter: Letter, *, sender: Address, now: datetime) -> bytes:
    """Build the message, with a plain part and an HTML part.

    It uses `email.mime`, because `EmailMessage` would decode any “=?…?=” that a user typed into a header.
    """
    message = MIMEMultipart("alternative", _BOUNDARY)
    message.attach(_part("plain", letter.text))
    message.attach(_html_part(letter))
    message["Subject"] = _subject(letter.subject)
    message["From"] = _mailbox(Address(letter.sender_name or sender.name, sender.email))
    message["To"] = _mailbox(letter.to)
    message["Date"] = format_datetime(now)
    message["Message-ID"] = f"<{letter.identity}@{sender.email.rpartition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    if letter.reply_to:
        message["Reply-To"] = letter.reply_to
    if letter.unsubscribe:
        message["List-Unsubscribe"] = f"<{letter.unsubscribe}>"
        if letter.unsubscribe.startswith("https:"):  # RFC 8058 requires HTTPS for one-click unsubscribing.
            message["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    return message.as_bytes(policy=_POLICY)
