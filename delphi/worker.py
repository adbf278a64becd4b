"""Running the background jobs: rounds, mail, imports and housekeeping.

Once a second, one cheap query looks for activity, which runs the jobs that it may concern. An idle
installation runs each only at its own interval. Jobs read what is due from the database, so any run is safe.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from apscheduler.executors.debug import DebugExecutor
from apscheduler.jobstores.memory import MemoryJobStore
from apscheduler.schedulers.background import BackgroundScheduler

from delphi.logs import rate_limited_log
from delphi.store.maintenance.sqlite_files import Upkeep
from delphi.workflow.core.site import Site
from delphi.workflow.core.uptime import record_heartbeat
from delphi.workflow.importing.jobs import process_uploads
from delphi.workflow.mail.sending import send_due_mail
from delphi.workflow.mail.status import retry_now
from delphi.workflow.ops.activity import Marker, activity_marker
from delphi.workflow.ops.engine import tick
from delphi.workflow.privacy import erasure_log

log = rate_limited_log(__name__)

_POLL = timedelta(seconds=1)


def _run_logged(name: str, work: Callable[[], None]) -> bool:
    """Do the work and return whether it succeeded. A failure is logged."""
    try:
        work()
    except Exception:
        log.exception("%s failed, and will be tried again.", name)
        return False
    return True


@dataclass
class Job:
    name: str
    work: Callable[[], None]
    idle_seconds: float
    """The interval between runs while there is no activity."""
    at_once: int = 1
    """How many runs may overlap."""
    follows_steps: bool = True
    """False if no expert's save, or other mere step in a study, can give it work."""
    _runs: list[Future[bool]] = field(default_factory=list)
    _started: datetime | None = None
    _marker: object = None

    def start_if_due(self, threads: Executor, marker: object, now: datetime) -> None:
        """Start a run after activity, after the idle interval, or if the latest run failed or is stuck."""
        # A negative wait means that the clock was set back.
        rested = not self._started or not 0 <= (now - self._started).total_seconds() < self.idle_seconds
        succeeded = all(run.done() and run.result() for run in self._runs[-1:])
        unfinished = [run for run in self._runs if not run.done()]
        if (marker != self._marker or rested or not succeeded) and len(unfinished) < self.at_once:
            self._runs = [*unfinished, threads.submit(_run_logged, self.name, self.work)]
            self._started, self._marker = now, marker


def _jobs(site: Site, stopping: Callable[[], bool]) -> list[Job]:
    """List the jobs. They are separate, so that a slow mail server or import cannot delay a deadline."""
    return [
        # A reminder waits for this interval, and its mail for one more poll: together under 5 s.
        # A tick that one study holds up is overtaken by the next, which skips that study.
        Job("Advancing rounds", lambda: tick(site, site.now()), idle_seconds=3, at_once=8),
        # Only mail that was put off, by a failure or by the pace, waits for this interval.
        Job("Sending mail", lambda: send_due_mail(site, stopping=stopping), idle_seconds=4),
        Job(
            "Importing uploads",
            lambda: process_uploads(site, stopping=stopping),
            idle_seconds=60,
            follows_steps=False,
        ),
        Job(
            "Keeping the erasure log",
            lambda: erasure_log.catch_up(site),
            idle_seconds=60,
            follows_steps=False,
        ),
        Job("Recording uptime", lambda: record_heartbeat(site), idle_seconds=30, follows_steps=False),
        Job("Tidying SQLite’s files", Upkeep(site.db).catch_up, idle_seconds=10),
    ]


def _poll(site: Site, jobs: list[Job], threads: Executor) -> None:
    try:
        marker = activity_marker(site)
    except Exception:
        log.exception("Looking for new work failed, so every job runs.")
        marker = Marker(object(), object())
    for job in jobs:
        job.start_if_due(threads, marker if job.follows_steps else marker.events, site.now())


class _SteadyJobStore(MemoryJobStore):  # type: ignore[misc]
    """A job store that keeps polling when the clock is set back. APScheduler would sleep that long."""

    def get_due_jobs(self, now: datetime) -> Any:
        for job in self.get_all_jobs():
            if abs(job.next_run_time - now) > 2 * _POLL:
                job.next_run_time = now
                self.update_job(job)
        return super().get_due_jobs(now)

    def get_next_run_time(self) -> Any:
        soon = datetime.now(UTC) + _POLL
        return min(super().get_next_run_time() or soon, soon)


@contextmanager
def running(site: Site) -> Iterator[None]:
    """Run the jobs until the block ends. Then wait for the mail in flight and any close that has begun."""
    # The restart may have been made to correct the mail password.
    _run_logged("Resuming mail", lambda: retry_now(site))
    stopping = threading.Event()
    jobs = _jobs(site, stopping.is_set)
    scheduler = BackgroundScheduler(
        timezone=UTC,
        jobstores={"default": _SteadyJobStore()},
        # This executor polls in the scheduler's own thread, which spares an idle server a thread switch.
        executors={"default": DebugExecutor()},
        job_defaults={"coalesce": True, "misfire_grace_time": None},
    )
    with ThreadPoolExecutor(sum(job.at_once for job in jobs)) as threads:
        timing = {"seconds": _POLL.total_seconds(), "next_run_time": datetime.now(UTC)}
        scheduler.add_job(_poll, "interval", (site, jobs, threads), **timing)
        scheduler.start()
        try:
            yield
        finally:
            stopping.set()
            scheduler.shutdown()
