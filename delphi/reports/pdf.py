"""Convert HTML to a tagged PDF with WeasyPrint."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from io import BytesIO, StringIO
from typing import Any

from delphi.collector import collector_paused
from delphi.errors import Refused
from delphi.formatting import count
from delphi.progress import report_progress
from delphi.subprocesses import make_in_subprocess, run_as_subprocess

log = logging.getLogger(__name__)

_NEEDS_PANGO = (
    "PDFs need the Pango library. Install it with “apt install libpango-1.0-0 libpangoft2-1.0-0 "
    "libharfbuzz-subset0” (Debian, Ubuntu) or “brew install pango” (macOS). No other file needs it."
)
_INSTEAD = "The HTML version holds the same, and a browser can print it."
_VARIANT = "pdf/ua-1"
_CHART = re.compile(r'<svg class="chart"([^>]*)><title>([^<"]*)</title>(.*?</svg>)', re.DOTALL)


class PangoMissing(Refused):
    """No PDF can be made on this machine, though every other file can."""


def _extract_charts(html: str) -> tuple[str, dict[str, str]]:
    """Replace inline charts with images, and return the HTML and each image's SVG by its address.

    WeasyPrint would otherwise apply the page's styles to every shape, which is slow.
    """
    drawings: dict[str, str] = {}

    def image(chart: re.Match[str]) -> str:
        address = f"chart:{len(drawings)}"
        drawings[address] = f'<svg xmlns="http://www.w3.org/2000/svg"{chart[1]}>{chart[3]}'
        return f'<img class="chart" alt="{chart[2]}" src="{address}">'

    return _CHART.sub(image, html), drawings


@contextmanager
def _losses_logged() -> Iterator[None]:
    """Log any picture or letter that the PDF loses, since WeasyPrint raises no error for these.

    Its other warnings are about screen styles, and are dropped.
    """
    letters = set[str]()

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            log.warning("The PDF is incomplete: %.200s", record.getMessage())
        elif found := re.match(r"\.notdef glyph.*\((U\+\w+)\)", record.getMessage(), re.DOTALL):
            letters.add(found[1])
        return False

    logger = logging.getLogger("weasyprint")
    logger.addFilter(note)
    try:
        yield
    finally:
        logger.removeFilter(note)
    if letters:
        log.warning(
            "No font here has %s, so the PDF shows boxes. Install the Noto fonts: “apt install fonts-noto”.",
            ", ".join(sorted(letters)[:5]),
        )


@contextmanager
def _pages_counted() -> Iterator[None]:
    """Report each page as it is laid out, from the steps that WeasyPrint logs."""

    def note(record: logging.LogRecord) -> bool:
        if page := re.search(r"Creating layout - Page (\d+)$", record.getMessage()):
            report_progress(f"Laying out page {page[1]}")
        return False

    logger = logging.getLogger("weasyprint.progress")
    logger.setLevel(logging.INFO)
    logger.addFilter(note)
    try:
        yield
    finally:
        logger.removeFilter(note)


def _laid_out(source: Any) -> Any:
    """Lay out a document at the first of its `data-font-sizes` that keeps within its `data-most-pages`.

    If none does, small print would gain nothing, and the first size is used.
    """
    root = source.etree_element
    if not (sizes := root.get("data-font-sizes", "").split()):
        return source.render(pdf_variant=_VARIANT)

    def at(size: str) -> Any:
        root.set("style", f"font-size: {size}pt")
        return source.render(pdf_variant=_VARIANT)

    first, most = at(sizes[0]), int(root.get("data-most-pages"))
    # Text takes room by the square of its size, and the last page may be nearly empty.
    least_pages = (len(first.pages) - 1) * (float(sizes[-1]) / float(sizes[0])) ** 2
    if len(first.pages) <= most or least_pages > most:
        return first
    return next((each for each in map(at, sizes[1:]) if len(each.pages) <= most), first)


def to_pdf(html: str, attachments: Sequence[tuple[str, bytes]] = ()) -> bytes:
    """Make a PDF, and attach these files to it under their names."""
    with collector_paused():  # This saves a fifth of the time.
        return _render_pdf(html, attachments)


def _render_pdf(html: str, attachments: Sequence[tuple[str, bytes]]) -> bytes:
    try:
        with redirect_stdout(StringIO()):  # WeasyPrint prints its own advice before it fails
            from weasyprint import HTML, Attachment
            from weasyprint.urls import URLFetcher, URLFetcherResponse
    except OSError:
        raise PangoMissing(_NEEDS_PANGO) from None
    html, drawings = _extract_charts(html)

    class OnlyCharts(URLFetcher):  # type: ignore[misc]
        """Fetches only charts and embedded pictures, since the default fetcher would embed local files."""

        def fetch(self, url: str, headers: object = None) -> URLFetcherResponse:
            if url.startswith(("data:image/png;", "data:image/jpeg;")):
                return super().fetch(url, headers)
            if url not in drawings:
                raise ValueError(f"disallowed protocol: {url}")
            return URLFetcherResponse(url, drawings[url], {"Content-Type": "image/svg+xml"})

    with _losses_logged(), _pages_counted():
        report_progress("Preparing the pages")
        document = _laid_out(HTML(string=html, url_fetcher=OnlyCharts()))
        report_progress(f"Writing {count(len(document.pages), 'page')}")
        files = [Attachment(file_obj=BytesIO(content), name=name) for name, content in attachments]
        return bytes(document.write_pdf(pdf_variant=_VARIANT, attachments=files))


def to_pdf_in_subprocess(html: str) -> bytes:
    return make_in_subprocess(__name__, html.encode(), what="The PDF", instead=_INSTEAD)


if __name__ == "__main__":
    run_as_subprocess(lambda html: to_pdf(html.decode()))
