"""An installation whose clock the test sets, with one simulated study on it."""

from datetime import UTC, datetime, timedelta
from functools import cache
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sqlmodel import select

from delphi import cli
from delphi.files.judgments import write_judgments
from delphi.protocol.panel import Invitee
from delphi.protocol.study import Protocol
from delphi.settings import Settings
from delphi.store.connections.database import Database
from delphi.store.maintenance.migrate import migrate
from delphi.store.models.studies import Contact, Coordinator, Participant
from delphi.web import waiting
from delphi.web.app import create_app
from delphi.workflow.accounts.coordinators import create_first_coordinator
from delphi.workflow.answers.judgments import export_table
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.mail.sending import send_due_mail
from delphi.workflow.ops.engine import tick
from delphi.workflow.studies.seats import expert_link
from delphi.workflow.studies.studies import create_study, find_study, rounds_of
from tests.support.forms import Visitor

# A busy test machine must not answer “not ready yet” for a PDF, or add progress to what a command prints.
cli.PROGRESS_SECONDS = 600
waiting.WAIT_SECONDS = waiting.BROWSER_WAIT_SECONDS = 600

START = datetime(2027, 2, 27, tzinfo=UTC)
PASSWORD = "a long test password"
ITEMS = [
    {"id": "pain", "kind": "rating", "text": "How important is pain at rest?"},
    {
        "id": "revision",
        "kind": "quantiles",
        "text": "How many need a second operation?",
        "min": 0,
        "max": 100,
    },
    {"id": "other", "kind": "text", "text": "What is missing?"},
]
ROUNDS = [
    {"opens": "2027-03-01T09:00:00", "closes": "2027-03-15T17:00:00"},
    {"opens": "2027-03-18T09:00:00", "closes": "2027-04-01"},
]
# Marker names, which no page but the coordinator's list of the panel may show.
NAMES = [f"Zq{letter}first Zq{letter}last" for letter in "abcdefghijklmnopqrstuvwxyz"]


def address(person):
    return f"marker{person}@example.org"


def quantiles(low, middle, high, item="revision"):
    return {f"{item}.p5": str(low), f"{item}.p50": str(middle), f"{item}.p95": str(high)}


def migrated(folder, url=None):
    """Make a database for others to be copied from, which is far quicker than migrating each."""
    database = Database(url, folder)
    revision = migrate(database)
    with database.write() as db:
        audit.record(db, audit.INSTALLATION, "database.migrated", now=START, revision=revision)
    database.close()


@cache
def _migrated_file():
    with TemporaryDirectory() as folder:
        migrated(Path(folder))
        return Path(folder, "delphi.sqlite").read_bytes()


class Installation:
    def __init__(self, folder, **settings):
        self.now = START
        if not settings.get("database_url") and not (file := folder / "delphi.sqlite").exists():
            folder.mkdir(parents=True, exist_ok=True)
            file.touch(mode=0o600)
            file.write_bytes(_migrated_file())
        defaults = {"data_dir": folder, "base_url": "http://localhost", "mail_per_minute": 10_000}
        self.site = Site(Settings.model_construct(**defaults | settings), clock=lambda: self.now)
        self.app = create_app(self.site)
        self.study = None

    def create(self, groups=("",) * 4, **protocol):
        """Create the study `knee`, with one panel member for each entry of `groups`."""
        given = {
            "slug": "knee",
            "title": "Knee",
            "timezone": "Europe/London",
            "rounds": ROUNDS,
            "items": ITEMS,
        }
        panel = [Invitee(address(k), NAMES[k % len(NAMES)], group) for k, group in enumerate(groups)]
        self.study = create_study(self.site, Protocol.model_validate(given | protocol), panel, now=self.now)
        return self

    def round(self, number):
        with self.site.db.read() as db:
            return rounds_of(db, self.study.id)[number - 1]

    def go(self, time):
        """Move the clock to a UTC time, or on by a timedelta, and let the engine work."""
        if isinstance(time, str):
            time = datetime.fromisoformat(time).replace(tzinfo=UTC)
        self.now = self.now + time if isinstance(time, timedelta) else time
        for _ in range(2):  # a close, then the next opening
            tick(self.site, self.now)
        send_due_mail(self.site)
        return self

    def open(self, number):
        return self.go(self.round(number).opens)

    def close(self, number):
        return self.go(self.round(number).closes)

    def link(self, person):
        theirs = select(Participant).join(Contact).where(Contact.email == address(person))
        with self.site.db.read() as db:
            seat = db.exec(theirs.where(Participant.study_id == self.study.id)).one()
        return expert_link(self.site, seat.id, seat.link_salt)

    def visitor(self):
        return Visitor(self.app.test_client())

    def expert(self, person):
        """Return a visitor who has consented as this person, and is on the first page of items."""
        visitor = self.visitor()
        if "consent" in visitor.open(self.link(person)).questionnaire.names:
            visitor.submit({"consent": "yes"})
        return visitor

    def answer(self, person, values, *, finish=True):
        return self.visitor().answer(self.link(person), values, finish=finish)

    def rate(self, *ratings):
        """Each person in turn rates `pain`, or stays away for None."""
        for person, rating in enumerate(ratings):
            if rating is not None:
                self.answer(person, {"pain.rating": str(rating)})
        return self

    def coordinator(self):
        with self.site.db.read() as db:
            exists = db.exec(select(Coordinator)).first()
        if not exists:
            create_first_coordinator(
                self.site, email="lead@example.org", name="Lead", password=PASSWORD, now=self.now
            )
        visitor = self.visitor()
        visitor.open("/sign-in")
        visitor.submit({"email": "lead@example.org", "password": PASSWORD}, button="Sign in")
        return visitor

    def export(self):
        out = StringIO()
        with self.site.db.read() as db:
            write_judgments(export_table(self.site, db, find_study(db, self.study.slug)), out)
        return pd.read_csv(StringIO(out.getvalue()), dtype=str, keep_default_na=False)

    @property
    def environment(self):
        """The environment variables with which a command opens this installation."""
        settings = self.site.settings
        return {"DELPHI_DATA_DIR": str(settings.data_dir), "DELPHI_DATABASE_URL": settings.database_url or ""}

    def sql(self, statement):
        with self.site.db.write() as db:
            result = db.connection().exec_driver_sql(statement)
            return [tuple(row) for row in result] if result.returns_rows else result.rowcount


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)
