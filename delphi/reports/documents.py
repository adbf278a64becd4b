"""A report as a page's content, an HTML file, a PDF or plain tables."""

import re
from pathlib import Path

from markupsafe import Markup

from delphi.errors import Refused, writing
from delphi.reports.panel.cover import Cover
from delphi.reports.panel.documents import panel_document
from delphi.reports.pdf import to_pdf
from delphi.reports.report import Report
from delphi.reports.summary_pages import Page, SummaryPages
from delphi.reports.templating import bundle, macros, render, xml_safe

FORMATS = {".html": "text/html", ".pdf": "application/pdf"}

# Quotations in one document, shared among its items and rounds. The export holds them all.
_QUOTES = {"page": 400, ".pdf": 800, ".html": 20_000}
_ITEM_LINK = re.compile(r'href="#item-(\d+)"')
_STYLES = ("base", "digest", "direction", "quantities", "rankings", "report", "scores", "print")


def _quote_limit(report: Report, medium: str) -> int:
    return max(3, _QUOTES[medium] // max(len(report.analysis.items), 1))


def page_content(report: Report, page: Page | None = None) -> Markup:
    """Render a page of a report for the web app, by default the first.

    A link to an item that this page does not show in detail leads to the item's own page.
    """
    shown, most = page or SummaryPages.of(report).page(), _quote_limit(report, "page")
    html = render("report/body.html", report=report, summary_page=shown, most=most, medium="page")
    return Markup(
        _ITEM_LINK.sub(
            lambda link: link[0] if shown.details(int(link[1])) else f'href="items/{link[1]}"', html
        )
    )


def document_html(report: Report, medium: str, cover: Cover | None = None) -> str:
    """Render a report as one self-contained file, laid out for `medium`: ".html" or ".pdf".

    The panel has a document of its own, which opens with `cover`.
    """
    if report.audience == "panel":
        return panel_document(report, medium, cover)
    styles = Markup(bundle("styles", *_STYLES))
    most = _quote_limit(report, medium)
    html = render("report/document.html", report=report, most=most, medium=medium, styles=styles)
    return report.appearance.with_pictures(xml_safe(html))


def result_table(report: Report, family: str) -> list[list[str]]:
    """Return a family's figures in every round as rows of cells, the headings first."""
    macro, indices = macros(f"results/{family}.txt").table, report.judgments.plan.indices
    table = str(macro(report.families[family], *[indices] * ("indices" in macro.arguments)))
    return [line.split("\t") for line in table.splitlines() if line]


def format_of(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise Refused(f"{path}: end the name in {' or '.join(FORMATS)} to choose the format.")
    return path.suffix.lower()


def write_document(report: Report, path: Path) -> None:
    write_html(document_html(report, format_of(path)), path)


def write_html(html: str, path: Path) -> None:
    """Write the HTML to `path`, or a PDF of it if the name ends in .pdf."""
    content = to_pdf(html) if format_of(path) == ".pdf" else html.encode()
    with writing(path):
        path.write_bytes(content)
