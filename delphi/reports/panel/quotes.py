"""Which of the experts' reasons a page of the panel's summary, or its print, has room for."""

from dataclasses import replace
from typing import TYPE_CHECKING

from delphi.analysis.audience.reasons import Side
from delphi.analysis.themes.digest import Digest
from delphi.formatting import number
from delphi.i18n import _
from delphi.questions.base import shown_reason
from delphi.reports.charts.svg import shortened
from delphi.reports.report import ReportItem, RoundComments

if TYPE_CHECKING:
    from delphi.reports.panel.summary import PanelSummary

_QUOTES = {"page": 450, "meeting": 200, ".html": 20_000, ".pdf": 72}
"""The reasons in one page or file, shared among its questions. An item's own page has them all."""
_FEWEST = 3
_MOST_BYTES = 400
"""The longest reason on a page of many. It is in bytes, so that a page is as light in any script."""
FEW_QUESTIONS = 10
"""A summary of up to this many has room for earlier rounds' reasons, and in print for every item's."""
_LONGEST_IN_PRINT, _LONGEST_THEME = 170, 60


def comments_on(summary: "PanelSummary", entry: ReportItem) -> list[RoundComments]:
    """Return the reasons to show, round by round. A page of many questions has only each one's latest."""
    report = summary.report
    if summary.is_item_page:
        return report.said(entry, None)
    is_brief = summary.medium != ".html" and (summary.questions > FEW_QUESTIONS or summary.medium != "page")
    parts = summary.questions * (1 if is_brief else len(entry.results))
    # `said` gives an open question three times as many, since they are its answers.
    most = max(_FEWEST, _QUOTES[summary.medium] // parts) // (3 if entry.question.is_prose else 1)

    def latest() -> list[RoundComments]:
        rounds = (report.said(replace(entry, results=[each]), most) for each in reversed(entry.results))
        return next(filter(None, rounds), [])[:1]

    return summary.keep((entry.question.id, most), latest if is_brief else lambda: report.said(entry, most))


def abridged(text: str, most: int) -> str:
    """Cut a text at the end of a word. A script without spaces is cut where it must be."""
    if len(text) <= most:
        return text
    start = text[:most].rpartition(" ")[0]
    return start.rstrip(" ,;:") + "…" if len(start) > most * 0.7 else shortened(text, most)


def excerpt(text: str) -> str:
    start = text.encode()[:_MOST_BYTES].decode(errors="ignore")
    return abridged(text, len(start))


def themes_in_words(digest: Digest) -> str:
    """List every theme with how many people wrote about it. The last are the minority's, so none is cut."""
    named = ((each.name or f"“{each.quotes[0].text}”", each.people) for each in digest.themes)
    return "; ".join(f"{abridged(name, _LONGEST_THEME)} ({number(people)})" for name, people in named)


def in_print(said: RoundComments) -> list[tuple[str, str]]:
    """Return a heading and a line for each side of an argument, or one line of its themes."""
    if said.digest:
        return [(_("Reasons given"), themes_in_words(said.digest))]

    def quoted(side: Side) -> str:
        texts = (" ".join(shown_reason(each.text).split()) for each in side.reasons)
        return " ".join(f"“{abridged(text, _LONGEST_IN_PRINT)}”" for text in texts)

    return [(side.heading or _("For example"), quoted(side)) for side in said.sides[:4]]
