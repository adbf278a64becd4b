"""How far long work has got. The work reports its steps, and whoever waits for it listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[str], object] | None] = ContextVar("progress", default=None)


def report_progress(step: str) -> None:
    """Say in a few words what is being done now, such as "Laying out page 12"."""
    if listener := _listener.get():
        listener(step)


@contextmanager
def progress_to(listener: Callable[[str], object]) -> Iterator[None]:
    """Pass on each step that is reported in this thread until the block ends."""
    before = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(before)
