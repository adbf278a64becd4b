"""Replies that are files."""

from io import BytesIO, StringIO, TextIOWrapper

import pandas as pd
from flask import Response, abort

from delphi.files.judgments import write_judgments
from delphi.reports.documents import FORMATS, document_html
from delphi.reports.panel.documents import panel_document
from delphi.reports.panel.summary import PanelSummary
from delphi.reports.report import Report
from delphi.web.pages import current_site
from delphi.web.pdf_cache import cached_pdf


def attachment(content: str | bytes, name: str, mimetype: str) -> Response:
    return Response(
        content, mimetype=mimetype, headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )


def csv_download(out: StringIO, name: str) -> Response:
    """Send a CSV file with the byte order mark by which Excel recognises UTF-8."""
    return attachment(out.getvalue().encode("utf-8-sig"), f"{name}.csv", "text/csv")


def judgments_download(table: pd.DataFrame, slug: str, encoding: str) -> Response:
    content = BytesIO()
    write_judgments(table, out := TextIOWrapper(content, encoding, newline=""))
    out.detach()
    return attachment(content.getvalue(), f"{slug}-judgments.csv", "text/csv")


def document_download(html: str, slug: str, name: str, medium: str) -> Response:
    content = cached_pdf(html, slug) if medium == ".pdf" else html
    return attachment(content, f"{slug}-{name}{medium}", FORMATS[medium])


def _medium(extension: str) -> str:
    return medium if (medium := f".{extension}") in FORMATS else abort(404)


def panel_download(summary: PanelSummary, slug: str, extension: str) -> Response:
    report, cover, medium = summary.report, summary.cover, _medium(extension)
    # Only the latest cover's file is kept, since the team may reword its note many times.
    kept: dict[str, str] = current_site().rendered(report, ("panel", medium), dict)
    if (html := kept.get(repr(cover))) is None:
        kept.clear()
        html = kept[repr(cover)] = panel_document(report, medium, cover, summary.outline)
    return document_download(html, slug, f"round-{report.last.round}-panel", medium)


def report_download(report: Report, slug: str, extension: str) -> Response:
    medium = _medium(extension)
    html = current_site().rendered(report, medium, lambda: document_html(report, medium))
    return document_download(html, slug, f"round-{report.last.round}-{report.audience}", medium)
