"""Backing an installation up, restoring it, and moving it to PostgreSQL.

A backup is an SQLite database whatever the server uses, with one more table for its time and the secret key.
"""

import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, text
from sqlalchemy.exc import OperationalError

from delphi.errors import Refused, located
from delphi.protocol.actions import Action
from delphi.settings import Settings
from delphi.store.connections.database import Database, file_lock
from delphi.store.connections.sqlite import FILE, delete_old_copies
from delphi.store.maintenance.copying import copy, holds_anything, write_to_empty
from delphi.workflow.core import audit, installation
from delphi.workflow.core.site import SERVING, Site, opening_data_folder, write_secret
from delphi.workflow.ops.restoring import RestoreReport, replay_erasure_log
from delphi.workflow.privacy import erasure_log


def _existing(settings: Settings) -> Site:
    """Open the installation. A shell often lacks its settings, so refuse a missing database or wrong key."""
    if not settings.database_url and not (settings.data_dir / FILE).exists():
        raise Refused(
            f"There is no database in {settings.data_dir}. Set DELPHI_DATA_DIR as the server has it."
        )
    site = Site(settings)
    with site.db.read() as db:
        installation.require_key(installation.adopted_identity(db), site.links)
    return site


@contextmanager
def _scratch(beside: Path) -> Iterator[Path]:
    """Make a temporary folder here, because the system's own may be small or less private."""
    with TemporaryDirectory(prefix=".delphi-", dir=beside) as folder:
        yield Path(folder)


def back_up(settings: Settings, file: Path, *, now: datetime) -> int:
    """Copy a snapshot of the database while the server runs, and return the number of rows."""
    if file.exists():
        raise Refused(f"{file} exists already. Choose a new name, such as one with the date in it.")
    site = _existing(settings)
    try:
        erasure_log.catch_up(site)
        with _scratch(file.parent) as folder, closing(site.db):
            with (
                closing(Database(None, folder)) as backup,
                write_to_empty(backup) as target,
                site.db.read() as db,
            ):
                if not holds_anything(db.connection()):
                    raise Refused(f"The database {site.db.url.database} has no study or account to back up.")
                rows = copy(db.connection(), target)
                target.execute(text("CREATE TABLE backup (made TEXT, secret_key TEXT)"))
                label = {"made": now.isoformat(timespec="seconds"), "key": site.links.secret}
                target.execute(text("INSERT INTO backup VALUES (:made, :key)"), label)
            # Closing would also write the log into the file, but would not report a full disk.
            with closing(sqlite3.connect(folder / FILE)) as written:
                written.execute("PRAGMA journal_mode=DELETE")
            (folder / FILE).rename(file)
            with site.db.write() as db:
                audit.record(db, audit.INSTALLATION, Action.BACKUP_MADE, now=now, by="command")
    except OSError as error:
        raise Refused(f"No backup was made: {error.strerror} ({error.filename}).") from None
    except (OperationalError, sqlite3.Error) as error:
        raise Refused(f"No backup was made: {getattr(error, 'orig', error)}.") from None
    return rows


def _unpack(backup: Path, folder: Path) -> tuple[datetime, str]:
    """Copy a backup into the folder and check it. Return its time and its secret key."""
    try:
        shutil.copyfile(backup, folder / FILE)
        with closing(sqlite3.connect(folder / FILE)) as file:
            made, secret = file.execute("SELECT made, secret_key FROM backup").fetchone()
            if file.execute("PRAGMA integrity_check").fetchone() == ("ok",):
                return datetime.fromisoformat(made), secret
    except OSError as error:
        raise Refused(f"{error.strerror}.") from None
    except sqlite3.DatabaseError:
        pass
    raise Refused("it is damaged, or was not made by “delphi backup”.")


def restore(
    settings: Settings, backup: Path, logs: Sequence[Path] | None, *, pause: bool, now: datetime
) -> RestoreReport:
    """Restore a backup. Erasures are applied to a copy first, so the server never holds an erased person.

    `logs` are read together with this machine's erasure log. With None, no log is read.
    """
    with opening_data_folder(settings.data_dir), _scratch(settings.data_dir) as folder:
        with located(backup):
            made, secret = _unpack(backup, folder)
            staged = Site(Settings.model_construct(data_dir=folder, secret_key=secret), clock=lambda: now)
        with (
            closing(staged.db),
            closing(Database(settings.database_url, settings.data_dir)) as database,
            write_to_empty(database) as target,
            file_lock(settings.data_dir / SERVING, wait=False) as alone,
        ):
            if not alone:  # A running server would go on saving answers into the replaced database.
                raise Refused(f"A server is still running from {settings.data_dir}. Stop it first.")
            if settings.secret_key not in (None, secret):
                raise Refused(
                    "DELPHI_SECRET_KEY is not the backup’s key. Unset it, and the backup’s is used."
                )
            if logs is not None and (own := erasure_log.path_of(settings)).exists():
                logs = [own, *logs]
            redone = replay_erasure_log(staged, logs, made=made, pause=pause)
            with staged.db.read() as db:
                copy(db.connection(), target)
            write_secret(settings.data_dir, secret)
    return redone


@contextmanager
def _alone(database: Database) -> Iterator[Connection]:
    """Lock the database exclusively, or a running server could acknowledge answers that the new one lacks."""
    database.close()
    with closing(database), database.reader.connect() as connection:
        # In this mode the lock stays until the connection closes. Without a log, the file can be renamed.
        seize = "PRAGMA busy_timeout=0; PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;"
        try:
            connection.connection.executescript(f"{seize} PRAGMA journal_mode=DELETE")
        except sqlite3.OperationalError:
            raise Refused("The SQLite database is in use. Stop the server first.") from None
        yield connection


def move(settings: Settings) -> Path:
    """Move the data folder's database to the one in the settings. Return the old file's new path."""
    if not (settings.database_url or "").startswith("postgres"):
        raise Refused("Set DELPHI_DATABASE_URL to the empty PostgreSQL database to move to.")
    old, folder = _existing(settings.model_copy(update={"database_url": None})), settings.data_dir
    with opening_data_folder(folder), _alone(old.db) as source:
        with closing(Database(settings.database_url, folder)) as database, write_to_empty(database) as target:
            copy(source, target)
        delete_old_copies(folder / FILE)  # later erasures would not delete these
        # It is renamed so that a server without the new setting cannot store answers in it.
        return (folder / FILE).rename(folder / f"{FILE}.moved")
