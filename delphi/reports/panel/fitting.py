"""Chooses the size of print at which the panel's summary fits on three pages.

Heights are estimates in millimetres, which follow `templates/panel/styles/summary.css`. They assume the
widest likely font, so they err on the long side.
"""

from math import ceil
from typing import TYPE_CHECKING, NamedTuple

from delphi.reports.figures.text import width_of

if TYPE_CHECKING:
    from delphi.reports.panel.items import ShownItem
    from delphi.reports.panel.summary import PanelSummary

_POINT, _WIDTH, _LINE_HEIGHT = 25.4 / 72, 176, 1.33
_ROOM = 3 * 259
"""The height of three pages' text."""
_MOST_QUESTIONS = 60
"""A longer summary cannot fit, and gains nothing from small print."""


class Fit(NamedTuple):
    points: float
    has_quotes: bool = True
    is_airy: bool = False
    """Whether a rating's outcome stands beside its bar. Under it, it leaves long wordings more room."""


_FITS = (
    Fit(9.5, is_airy=True),
    *(Fit(points) for points in (9.5, 9, 8.6)),
    *(Fit(points, has_quotes=False) for points in (8.6, 8.2, 7.8, 7.4, 7, 6.6)),
)
_FOR_A_LONG_SUMMARY = Fit(9)


def _lines(text: str, fit: Fit, width: float = _WIDTH, scale: float = 1) -> float:
    """Count a text's lines, in lines of the body's size. A line loses about half a word at its end."""
    size = fit.points * scale * _POINT
    return scale * sum(ceil(width_of(part, size) / (width - 2 * size)) for part in text.splitlines())


def _item_lines(item: "ShownItem", fit: Fit) -> float:
    first, decision = item.results[0], item.summary.decision_on(item.planned)
    beside = (76 if fit.is_airy else 41) * bool(first.share or item.results[1:])
    lines = max(_lines(item.item.text, fit, _WIDTH - beside), 2 if beside and not fit.is_airy else 1)
    if item.results[1:]:
        lines += len(item.results) * item.lists_criteria
    elif not first.share:
        lines += 4 if first.estimate else len(first.options) + 1
    explanations = (item.explanation, *(each.explanation for each in item.results))
    remarks = [each.text for each in explanations if each and each.is_surprising]
    remarks += [f"{f.text} {f.answer}" for each in item.results for f in each.findings if f.is_prominent]
    remarks += [each.off_scale for each in item.results] + item.ranks * bool(first.share)
    remarks += [f"{decision.label * 4} {decision.reason}"] if decision and decision.reason else []
    remarks += [f"{item.change.note:.330}"] if item.change else []
    remarks += [f"{side}: {words}" for side, words in (item.printed_reasons if fit.has_quotes else ())]
    return 0.65 + lines + sum(0.15 + _lines(text, fit, _WIDTH - 3, 0.92) for text in remarks if text)


def _height(summary: "PanelSummary", fit: Fit) -> float:
    listed = [item for item, _words in summary.divided[:5]] + summary.departures[:5]
    paragraphs = [summary.note[1] if summary.note else "", summary.next_step]
    paragraphs += [each.text for each in summary.round_findings] + [words for words, _own in summary.doubts]
    small_print = [text for _name, text in summary.rules] + [summary.checks]
    lines = 30 + _lines(summary.title, fit, scale=1.9) + 2.3 * len(summary.domains)
    lines += sum(
        2.5 + _lines(text, fit, _WIDTH - 6) + 0.6 * text.count("\n\n") for text in paragraphs if text
    )
    lines += sum(_lines(text, fit, scale=0.85) for text in small_print) + 10 * bool(summary.outline.rankings)
    lines += sum(_lines(f"{'x' * 28} {summary.link_words(item)}", fit) for item in listed)
    lines += sum(_item_lines(item, fit) for item in summary.items)
    masthead = 20 * bool(summary.report.appearance.logo or summary.report.appearance.institution)
    return masthead + 6 * len(summary.overview) + lines * fit.points * _POINT * _LINE_HEIGHT


def choose_fit(summary: "PanelSummary") -> Fit:
    """Return the largest print that fits. If none does, a readable one that takes more pages."""
    fitting = (
        fit for fit in _FITS if summary.questions <= _MOST_QUESTIONS and _height(summary, fit) <= _ROOM
    )
    return next(fitting, _FOR_A_LONG_SUMMARY)
