"""Long work in the background, with a page that shows its progress to whoever waits."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, Generic, NoReturn, TypeVar
from urllib.parse import urlencode

from flask import abort, request

from delphi.progress import progress_to
from delphi.web.pages import page

T = TypeVar("T")

WAIT_SECONDS = 45
"""The seconds that a program's request waits for its file. Proxies give up after sixty."""
BROWSER_WAIT_SECONDS = 4
"""A browser gets the waiting page sooner, since it can show progress."""
KEPT_SECONDS = 300
"""How long a result waits to be collected."""
_WAITING = "waiting"


@dataclass
class _Job(Generic[T]):
    future: Future[T] = field(init=False)
    asked: float = field(default_factory=monotonic)
    step: str = "Waiting for another file to be finished"


def _address(**added: str) -> str:
    """Return the request's address relative to itself, with or without the waiting page's mark."""
    query = urlencode({name: value for name, value in request.args.items() if name != _WAITING} | added)
    return f"./{request.path.rpartition('/')[2]}{'?' * bool(query)}{query}"


def _is_browser() -> bool:
    return "text/html" in request.accept_mimetypes.values()


def _answer(status: int, address: str, delay: int, **context: Any) -> NoReturn:
    response = page("preparing.html", status=status, address=address, **context)
    response.headers.update(
        {"Refresh": f"{delay}; url={address}" if _is_browser() else "5", "Retry-After": "5"}
    )
    abort(response)


def show_waiting_page(step: str = "Starting again", seconds: int = 0) -> NoReturn:
    _answer(202, _address(**{_WAITING: "yes"}), 2, step=step, seconds=seconds)


def announce_if_awaited() -> None:
    """Replace the waiting page by one that starts the download, which would leave it standing."""
    if _WAITING in request.args:
        _answer(200, _address(), 0, step=None)


class Jobs(Generic[T]):
    """Runs jobs in this process, `at_once` at a time. Requests with the same key share one job."""

    def __init__(self, name: str, at_once: int = 1) -> None:
        self._threads = ThreadPoolExecutor(at_once, name)
        self._jobs: dict[Hashable, _Job[T]] = {}
        self._lock = threading.Lock()
        self._waiting_requests = threading.Semaphore(at_once)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._jobs

    def _started(self, key: Hashable, make: Callable[[], T]) -> _Job[T]:
        with self._lock:
            if job := self._jobs.get(key):
                return job
            new = self._jobs[key] = _Job[T]()

            def run() -> T:
                new.step = "Gathering the results"
                try:
                    with progress_to(lambda step: setattr(new, "step", step)):
                        return make()
                finally:
                    expiry = threading.Timer(KEPT_SECONDS, self._forget, (key, new.asked))
                    expiry.daemon = True
                    expiry.start()

            new.future = self._threads.submit(run)
            return new

    def _forget(self, key: Hashable, asked: float) -> None:
        with self._lock:
            if (job := self._jobs.get(key)) and job.asked == asked:
                del self._jobs[key]

    def result(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return what `make` returns or raise what it raises, or else answer a GET with the waiting page.

        `make` runs outside the request. The key must change whenever the result would, as after an erasure.
        A whole panel may ask at once, so few requests wait, and not for long.
        """
        job = self._started(key, make)
        if self._waiting_requests.acquire(blocking=False):
            try:
                patience = 0 if _WAITING in request.args else BROWSER_WAIT_SECONDS
                wait([job.future], patience if _is_browser() else WAIT_SECONDS)
            finally:
                self._waiting_requests.release()
        if not job.future.done():
            show_waiting_page(job.step, int(monotonic() - job.asked))
        if not job.future.exception():
            announce_if_awaited()
        self._forget(key, job.asked)
        return job.future.result()
