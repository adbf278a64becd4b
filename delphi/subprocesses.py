"""Making a file in a low-priority process of its own: inside the server, it would hold up experts' saves."""

import gc
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from typing import NoReturn

from delphi.errors import Refused
from delphi.progress import progress_to, report_progress

log = logging.getLogger(__name__)

LONGEST = 900
"""The time limit of a subprocess, in seconds."""
_REFUSED = 3
_STEP = "Progress: "


@contextmanager
def _listening() -> Iterator[tuple[int, list[str]]]:
    """Make a pipe for a subprocess's standard error. Its steps are passed on, and its other lines kept."""
    (source, sink), lines = os.pipe(), list[str]()

    def listen() -> None:
        with open(source, encoding="utf-8", errors="replace") as pipe:
            for line in pipe:
                if line.startswith(_STEP):
                    report_progress(line.removeprefix(_STEP).strip())
                else:
                    lines.append(line)

    listener = threading.Thread(target=copy_context().run, args=(listen,))
    listener.start()
    try:
        yield sink, lines
    finally:
        os.close(sink)
        listener.join()


def make_in_subprocess(module: str, order: bytes, *, what: str, instead: str) -> bytes:
    """Run `module` in a subprocess with these bytes as its input, and return its output.

    The module calls `run_as_subprocess`. A failure is refused with the file's description `what` and the
    advice `instead`.
    """
    environment = {name: value for name, value in os.environ.items() if not name.startswith("DELPHI_")}
    if sys.platform == "linux":
        environment["PATH"] = ""  # With a PATH, ctypes starts a compiler to look for each name of Pango.
    command = [sys.executable, "-P", "-m", module]
    try:
        with _listening() as (errors, lines):
            done = subprocess.run(
                command, input=order, stdout=subprocess.PIPE, stderr=errors, env=environment, timeout=LONGEST
            )
    except subprocess.TimeoutExpired:
        raise Refused(f"{what} was not ready after {LONGEST // 60} minutes. {instead}") from None
    if done.returncode == _REFUSED:
        raise Refused(done.stdout.decode())
    if done.returncode or lines:
        said = "".join(lines)[-2_000:].strip()
        log.warning("The process of %s ended with status %s. %s", module, done.returncode, said)
    if done.returncode:
        raise Refused(f"{what} could not be made, and the server’s log says why. {instead}")
    return done.stdout


def run_as_subprocess(make: Callable[[bytes], bytes]) -> NoReturn:
    """Do a subprocess's work: pass standard input to `make`, print the result and exit."""
    gc.disable()
    if sys.platform != "win32":
        os.nice(5)
    try:
        with progress_to(lambda step: os.write(sys.stderr.fileno(), f"{_STEP}{step}\n".encode())):
            content, status = make(sys.stdin.buffer.read()), 0
    except Refused as refusal:
        content, status = str(refusal).encode(), _REFUSED
    sys.stdout.buffer.write(content)
    sys.stdout.flush()
    os._exit(status)  # A normal exit frees a PDF's objects one by one, which adds 5% to the time.
