"""One installation: its settings, database, secret and caches."""

import logging
import os
import secrets
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import portalocker
from sqlalchemy.exc import DatabaseError

from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.settings import Settings
from delphi.store.connections.database import Database, file_lock
from delphi.store.maintenance.migrate import migrate
from delphi.workflow.core import audit, installation
from delphi.workflow.core.caches import Cache, Derivatives
from delphi.workflow.core.links import Links
from delphi.workflow.core.process_state import ErasureLogState, FeedbackCheck, StudyAttempts

log = logging.getLogger(__name__)

SERVING = "serving.lock"
"""A file in the data folder. Every serving process locks it, so that a restore can tell that one runs."""


def utc_now() -> datetime:
    return datetime.now(UTC)


def read_secret(folder: Path) -> str | None:
    path = folder / "secret-key"
    return path.read_text().strip() if path.exists() else None


def write_secret(folder: Path, secret: str) -> None:
    draft = folder / "secret-key.new"
    with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(secret)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(folder / "secret-key")


def _first_secret(folder: Path) -> str:
    with file_lock(folder / "secret-key.lock"):
        if not (secret := read_secret(folder)):
            write_secret(folder, secret := secrets.token_hex(32))
    return secret


@contextmanager
def opening_data_folder(folder: Path) -> Iterator[None]:
    """Make the data folder, and turn a failure of the folder or the database into a clear error."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise Refused(f"The data folder {folder} cannot be used: {error.strerror}.") from None
    except DatabaseError as error:
        raise Refused(f"The database cannot be used: {' '.join(str(error.orig).split())}") from None


class Site:
    """What every use case is given: the settings, clock, database, links and this process's caches."""

    def __init__(
        self, settings: Settings, *, clock: Callable[[], datetime] = utc_now, any_key: bool = False
    ) -> None:
        self.settings = settings
        self.now = clock
        self.base_url = settings.base_url or "http://127.0.0.1:8000"
        self.protocols = Cache(200)
        self.protocols_by_content = Cache(12)
        self.drafts = Cache(12)
        self.rounds = Cache(12)
        self.analyses = Cache(12)
        self.memos = Cache(12)
        self.reports = Cache(12)
        self.decided_reports = Cache(4)
        self.exports = Cache(2)
        self.codings = Cache(12)
        self.suggesters = Cache(6)
        self.panel_plans = Cache(12)
        self.meeting_parts = Cache(500)
        self.rendered = Derivatives().get
        self.serves_pages = True
        """False in a process that only runs the engine, and so need not prepare any."""
        self.study_attempts: dict[int, StudyAttempts] = {}
        self.feedback_checks: dict[int, FeedbackCheck] = {}
        """The latest check of each real-time round, by the round's id."""
        self.erasure_log_state = ErasureLogState()
        self.mail_settings: tuple[float, Settings] | None = None
        """The mail settings that were last read, and the `time.monotonic()` until which they hold."""
        self.next_health_probe = 0.0
        """The earliest `time.monotonic()` at which `/healthz` tries another write."""
        folder = settings.data_dir
        with opening_data_folder(folder):
            self.db = Database(settings.database_url, folder)
            if revision := migrate(self.db):
                with self.db.write() as db:
                    audit.record(
                        db, audit.INSTALLATION, Action.DATABASE_MIGRATED, now=clock(), revision=revision
                    )
            secret = settings.secret_key or read_secret(folder)
            if not (self.db.is_sqlite or any_key):
                with self.db.read() as db:
                    installation.require_key(
                        installation.adopted_identity(db), Links(secret) if secret else None
                    )
            self.links = Links(secret or _first_secret(folder))

    def join(self, *, overruling: bool = False) -> None:
        """Prepare to serve. The first process settles the key and the address, and the others must agree."""
        ours = installation.identity(self.links, self.base_url)
        with opening_data_folder(self.settings.data_dir):
            serving = (self.settings.data_dir / SERVING).open("ab")
            weakref.finalize(self, serving.close)
            portalocker.lock(serving, portalocker.LOCK_SH)
        with opening_data_folder(self.settings.data_dir), self.db.write() as db:
            trail, theirs = audit.lock_trail(db, audit.INSTALLATION), installation.adopted_identity(db)
            if not overruling:
                installation.require_key(theirs, self.links)
                installation.require_address(theirs, ours)
            elif theirs and theirs.key != ours.key:
                log.warning("The secret key has changed, so the links that were sent before no longer work.")
            if theirs != ours:
                trail.record(Action.SETTINGS_ADOPTED, now=self.now(), by="command", **ours._asdict())


def shared_site() -> Site:
    """Open the site in one of several processes, which must be given their common address and key."""
    settings = Settings.load()
    if not settings.base_url:
        raise Refused("Set DELPHI_BASE_URL to the address at which experts reach the site.")
    with opening_data_folder(settings.data_dir):
        if settings.database_url and not (settings.secret_key or read_secret(settings.data_dir)):
            raise Refused(
                "Set DELPHI_SECRET_KEY, to the same text on every machine. For a new installation, "
                "“openssl rand -hex 32” makes one."
            )
    site = Site(settings)
    site.join()
    return site
