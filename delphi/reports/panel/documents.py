"""The panel's summary as a page's content or as a file."""

from markupsafe import Markup

from delphi.reports.panel.cover import Cover
from delphi.reports.panel.outline import Outline
from delphi.reports.panel.summary import PanelSummary
from delphi.reports.report import Report
from delphi.reports.templating import bundle, macros, render, xml_safe


def items_html(summary: PanelSummary) -> Markup:
    return Markup(macros("panel/items.html").item_list(summary))


def panel_styles() -> Markup:
    shared = bundle(
        "styles",
        "base",
        "digest",
        "direction",
        "quantities",
        "rankings",
        "report",
        "tracked-changes",
        "print",
    )
    return Markup(f"{shared}\n{bundle('panel/styles')}")


def panel_document(
    report: Report, medium: str, cover: Cover | None = None, outline: Outline | None = None
) -> str:
    """Render the panel's summary as one self-contained file, laid out for `medium`: ".html" or ".pdf"."""
    summary = PanelSummary(report, outline or Outline.of(report), cover or Cover(), medium)
    html = render("panel/document.html", summary=summary, styles=panel_styles())
    return report.appearance.with_pictures(xml_safe(html))
