"""Keeping Python's garbage collector away from work that makes many objects and little garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    # A thread that found it paused must not pause it, or it could do so just after the other has resumed it.
    if was_enabled := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def set_aside_survivors() -> None:
    """Collect now, and spare later collections what is left, until the next call.

    A large study's results are millions of objects. Scanning them would stop some request for a second.
    """
    gc.unfreeze()
    gc.collect()
    gc.freeze()
