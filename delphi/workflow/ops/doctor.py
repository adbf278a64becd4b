"""What `delphi doctor` checks. It changes no data and sends no mail."""

import os
import shutil
import subprocess
import unicodedata
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import requests
from sqlalchemy import Connection, func, select, text
from sqlmodel import Session, col

from delphi.errors import Refused
from delphi.formatting import count
from delphi.mail.failures import MailServerError
from delphi.mail.smtp import smtp_connection
from delphi.reports.pdf import to_pdf_in_subprocess
from delphi.settings import Settings, is_loopback
from delphi.store.connections.database import Database
from delphi.store.connections.sqlite import FILE
from delphi.store.maintenance.migrate import is_current
from delphi.store.models.mail_server import MailAccount
from delphi.store.models.studies import ItemVersion, Study
from delphi.workflow.core import installation
from delphi.workflow.core.links import Links
from delphi.workflow.core.mail_settings import with_account
from delphi.workflow.core.site import opening_data_folder, read_secret, utc_now
from delphi.workflow.ops.administration import accounts
from delphi.workflow.privacy import erasure_log

OK, NOTE, FAULT = "ok", "note", "FAULT"
_LEAST_FREE, _LONGEST_SKEW, _SHORTEST_KEY = 200_000_000, 5, 16
_SCRIPTS = {"Greek": "α", "Cyrillic": "д", "Arabic": "ب", "Devanagari": "क", "Thai": "ก", "Chinese": "中"}  # noqa: RUF001
_MOUNTS = Path("/proc/self/mounts")
_NETWORK_DISKS = {
    "9p",
    "afs",
    "ceph",
    "cifs",
    "fuse.glusterfs",
    "fuse.sshfs",
    "lustre",
    "nfs",
    "nfs4",
    "smb3",
}
_GET_FONTS = "Install Noto: “apt install fontconfig fonts-noto-core fonts-noto-cjk”."


class Finding(NamedTuple):
    level: str
    text: str


@dataclass
class _Stored:
    """What the check of the database finds out for the later checks."""

    settings: Settings
    """The settings, with any mail server that was saved in the browser."""
    characters: set[str] = field(default_factory=set)
    unconnected: int = 0
    """How many accounts the sign-in provider does not know."""


def run_checks(settings: Settings, *, thorough: bool = True) -> Iterator[tuple[str, Finding]]:
    """Run the checks and yield their findings with their topic. One fault hides no other.

    Unless `thorough`, those that connect to another server or can take seconds are left out.
    """
    stored = _Stored(settings)
    yield from (("database", finding) for finding in _database(stored, thorough))
    checks = {
        "address": _address(stored.settings, thorough),
        "mail": _mail(stored.settings) if thorough else (),
        "sign-in": _provider(stored, thorough),
        "PDF": _pdf() if thorough else (),
        "fonts": _fonts(stored.characters) if thorough else (),
    }
    yield from ((topic, finding) for topic, findings in checks.items() for finding in findings)


def _read(stored: _Stored, db: Session, thorough: bool) -> None:
    settings = stored.settings
    if secret := settings.secret_key or read_secret(settings.data_dir):
        stored.settings = with_account(settings, Links(secret), db.get(MailAccount, 1))
    stored.unconnected = sum(not account.uses_provider for account in accounts(settings, db))
    for column in (Study.protocol, ItemVersion.spec) if thorough else ():
        stored.characters.update(*map(str, db.connection().scalars(select(col(column)))))


def _database(stored: _Stored, thorough: bool) -> Iterator[Finding]:
    folder = (settings := stored.settings).data_dir
    if not settings.database_url and not os.path.exists(folder / FILE):
        advice = (
            "“delphi serve” makes one. If you have one elsewhere, set DELPHI_DATA_DIR as the server has it."
        )
        yield Finding(NOTE, f"There is none in {folder}. {advice}")
    else:
        try:
            with (
                opening_data_folder(folder),
                closing(Database(settings.database_url, folder)) as store,
                store.read() as db,
            ):
                connection = db.connection()
                yield from _sqlite(connection, thorough) if store.is_sqlite else _postgresql(connection)
                if is_current(connection):
                    yield from _identity(settings, db)
                    _read(stored, db, thorough)
                else:
                    yield Finding(NOTE, "The next start will bring its tables up to this release.")
        except Refused as refusal:
            advice = "Check DELPHI_DATABASE_URL, and that the server runs and admits this machine."
            if not settings.database_url:
                advice = "Run this as the server’s user. If the file is damaged, restore a backup."
            yield Finding(FAULT, f"{refusal} {advice}")
    if os.path.exists(folder) and (free := shutil.disk_usage(folder).free) < _LEAST_FREE:
        yield Finding(FAULT, f"The disk of {folder} has {free // 1_000_000} MB left. Make room on it.")
    log = erasure_log.path_of(settings)
    if os.path.isdir(log):
        yield Finding(FAULT, f"The erasure log {log} is a folder. Name a file in DELPHI_ERASURE_LOG.")
    elif (settings.erasure_log or os.path.exists(folder)) and not all(
        os.access(path, os.W_OK) for path in (log.parent, *filter(os.path.exists, [log]))
    ):
        yield Finding(
            FAULT, f"The erasure log {log} cannot be written. Give its folder to the server’s user."
        )


def _sqlite(connection: Connection, thorough: bool) -> Iterator[Finding]:
    if thorough and (result := connection.scalar(text("PRAGMA quick_check(1)"))) != "ok":
        raise Refused(f"It is damaged: {' '.join(result.split())}.")
    file = Path(connection.engine.url.database or "")
    yield Finding(OK, f"SQLite, in {file}")
    if (kind := _file_system(file.resolve())) in _NETWORK_DISKS:
        advice = "Put DELPHI_DATA_DIR on a local disk, or use PostgreSQL."
        yield Finding(FAULT, f"It is on a network disk ({kind}), where it can be corrupted. {advice}")


def _file_system(file: Path) -> str | None:
    """Return the type of a file's file system, which is known only on Linux."""
    mounts = map(str.split, _MOUNTS.read_text(errors="replace").splitlines() if _MOUNTS.exists() else ())
    kinds = {Path(place.replace(r"\040", " ")): kind for _, place, kind, *_rest in mounts}
    return next(filter(None, map(kinds.get, file.parents)), None)


def _postgresql(connection: Connection) -> Iterator[Finding]:
    def setting(name: str) -> str:
        return str(connection.scalar(select(func.current_setting(name))))

    yield Finding(OK, f"PostgreSQL {setting('server_version')} answers.")
    if setting("server_encoding") != "UTF8":
        yield Finding(FAULT, "It cannot hold every language. Use a database created with ENCODING 'UTF8'.")
    for name in ("fsync", "synchronous_commit"):
        if setting(name) == "off":
            yield Finding(FAULT, f"A crash could lose saved answers. Set {name} = on.")
    if setting("autovacuum") == "off":
        yield Finding(FAULT, "Erased rows are never cleared away, and saves slow down. Set autovacuum = on.")
    if setting("transaction_read_only") == "on":
        yield Finding(FAULT, "It is read-only, as a standby is. Point DELPHI_DATABASE_URL at the primary.")
    skew = abs((connection.execute(select(func.clock_timestamp())).scalar_one() - utc_now()).total_seconds())
    if skew > _LONGEST_SKEW:
        yield Finding(FAULT, f"Its clock and this machine’s are {skew:.0f} s apart. Turn on NTP on both.")


def _identity(settings: Settings, db: Session) -> Iterator[Finding]:
    theirs, secret = installation.adopted_identity(db), settings.secret_key or read_secret(settings.data_dir)
    try:
        installation.require_key(theirs, Links(secret) if secret else None)
        if secret:
            ours = installation.identity(Links(secret), settings.base_url or "http://localhost")
            installation.require_address(theirs, ours)
    except Refused as refusal:
        yield Finding(FAULT, str(refusal))
    else:
        if secret and len(secret) < _SHORTEST_KEY:
            advice = "Set one from “openssl rand -hex 32” and run “delphi adopt”, which ends every link."
            yield Finding(FAULT, f"The secret key is short enough to be guessed. {advice}")


def _address(settings: Settings, thorough: bool) -> Iterator[Finding]:
    url = settings.base_url
    if not url or is_loopback(url):
        holds_mail = settings.smtp_url and not is_loopback(settings.smtp_url)
        yield Finding(
            FAULT if holds_mail else NOTE,
            f"Links work on this machine only{', so mail waits' if holds_mail else ''}. "
            "Set DELPHI_BASE_URL to the address at which experts reach the site.",
        )
    elif not url.startswith("https:"):
        yield Finding(FAULT, "Links and passwords travel unencrypted. Set up HTTPS, and an https:// address.")
    elif not settings.trusted_proxies:
        yield Finding(NOTE, "All visitors share the proxy’s limits on sign-in. Set DELPHI_TRUSTED_PROXIES=1.")
    if url and thorough:
        yield _reached(url)


def _reached(url: str) -> Finding:
    try:
        answer = requests.get(f"{url}/healthz", timeout=10, allow_redirects=False)
    except requests.exceptions.SSLError:
        return Finding(
            FAULT, f"The certificate of {url} is not trusted. Renew it, and serve its whole chain."
        )
    except requests.RequestException:
        return Finding(FAULT, f"Nothing answers at {url}. Start the server, and check the proxy and the DNS.")
    if answer.text not in ("ok", "mail is failing"):  # the check of mail says more
        advice = "Check that the server runs and has disk space, and that the proxy passes this address on."
        return Finding(FAULT, f"{url}/healthz gives status {answer.status_code} and not “ok”. {advice}")
    return Finding(OK, f"{url} answers.")


def _mail(settings: Settings) -> Iterator[Finding]:
    if not settings.smtp_url:
        advice = "Set up a mail server in the browser or in DELPHI_SMTP_URL, or send the links by mail merge."
        yield Finding(NOTE, f"Mail waits in the outbox. {advice}")
        return
    try:
        with smtp_connection(settings):
            yield Finding(OK, "The mail server answers, and lets us in. No mail was sent.")
    except MailServerError as trouble:
        advice = "Check the host, port and way of signing in, in DELPHI_SMTP_URL or on the Mail page."
        yield Finding(FAULT, f"{str(trouble).rstrip('.')}. {advice}")


def _provider(stored: _Stored, thorough: bool) -> Iterator[Finding]:
    if not (issuer := stored.settings.oidc_issuer):
        return
    if stored.unconnected:
        advice = "Their holders should connect them under Account while passwords are on."
        yield Finding(
            NOTE, f"Not connected to the provider: {count(stored.unconnected, 'account')}. {advice}"
        )
    if thorough:
        try:
            requests.get(stored.settings.oidc_metadata_url, timeout=10).json()["authorization_endpoint"]
        except (requests.RequestException, LookupError, TypeError):
            yield Finding(FAULT, f"No OpenID Connect provider answers at {issuer}. Check DELPHI_OIDC_ISSUER.")
        else:
            yield Finding(OK, f"The provider {issuer} answers.")


def _pdf() -> Iterator[Finding]:
    try:
        to_pdf_in_subprocess('<html lang="en"><title>Check</title><p>Check')
    except Refused as refusal:
        yield Finding(FAULT, str(refusal))
    else:
        yield Finding(OK, "A trial page was made.")


def _fonts(written: set[str]) -> Iterator[Finding]:
    ranges = set()
    with suppress(FileNotFoundError):  # then Pango finds no font either
        listing = subprocess.run(["fc-list", "--format", "%{charset}\n"], capture_output=True, text=True)
        ranges = {
            (int(ends[0], 16), int(ends[-1], 16)) for ends in (r.split("-") for r in listing.stdout.split())
        }

    def lacks(character: str) -> bool:
        return not any(first <= ord(character) <= last for first, last in ranges)

    visible = (each for each in {*written, *"aé–“≥"} if unicodedata.category(each)[0] in "LNPS")
    if missing := sorted(filter(lacks, visible)):
        yield Finding(FAULT, f"PDFs would show boxes for {' '.join(missing[:10])}. {_GET_FONTS}")
    elif scripts := [name for name, sample in _SCRIPTS.items() if lacks(sample)]:
        yield Finding(NOTE, f"The studies’ texts can be printed, but not {', '.join(scripts)}. {_GET_FONTS}")
    else:
        yield Finding(OK, "The studies’ texts can be printed.")
