"""PDFs, made in the background and kept on this machine."""

from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path

from delphi.reports.pdf import to_pdf_in_subprocess
from delphi.store.connections.database import file_lock
from delphi.web.pages import current_site
from delphi.web.waiting import Jobs, announce_if_awaited, show_waiting_page

_jobs = Jobs[None]("pdf")


def _make_and_store(html: str, path: Path) -> None:
    """Make a PDF and store it.

    An erasure meanwhile deletes the draft with its folder, so that the erased words are not kept.
    """
    draft = path.with_suffix(".draft")
    # A machine makes one PDF at a time, to bound its memory.
    with file_lock(path.parents[2] / "pdf.lock"), suppress(FileNotFoundError):
        if not path.exists():
            with draft.open("r+b") as file:
                file.truncate(file.write(to_pdf_in_subprocess(html)))
            draft.replace(path)


def cached_pdf(html: str, slug: str) -> bytes:
    """Return a cached PDF, or make it in the background while the request gets the waiting page."""
    path = current_site().settings.data_dir / "reports" / slug / f"{sha256(html.encode()).hexdigest()}.pdf"
    if not path.exists():
        if path not in _jobs:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.with_suffix(".draft").touch()
        _jobs.result(path, partial(_make_and_store, html, path))
    if not path.exists():  # An erasure came between, so the document may have changed.
        show_waiting_page()
    announce_if_awaited()
    return path.read_bytes()
