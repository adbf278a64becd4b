"""A web page's or a mail's content as lines of a document, in the order in which a screen reader meets it."""

import re
from base64 import b64decode
from collections import Counter

from lxml import html as lxml_html
from lxml.html import HtmlElement
from markupsafe import Markup

from delphi.reports.record.blocks import Figure, Image, Line, Run, Transcript

_CHART = re.compile(r'<svg class="chart".*?</svg>', re.DOTALL)
_SKIPPED = {"head", "script", "style", "noscript", "svg", "datalist", "template"}
_HEADINGS = {"h1": "title", "h2": "heading", "h3": "heading", "h4": "heading", "legend": "heading"}
_BLOCKS = {"p", "div", "li", "tr", "section", "header", "fieldset", "details", "summary", "form", "nav"}
_BLOCKS |= {"ul", "ol", "table", "caption", "figure", "figcaption", "dt", "dd", "br", "textarea", *_HEADINGS}
_REPEATING = {"fieldset", "section", "article", "details", "li", "tr"}
_MARKS = {"radio": "○ ", "checkbox": "☐ ", "hidden": ""}
_SAMPLE = 3


class _Transcriber:
    def __init__(self, charts: list[str], *, is_sample: bool) -> None:
        self.charts, self.is_sample = charts, is_sample
        self.parts: list[Line | Image | Figure] = []
        self.runs: list[Run] = []
        self.unfolded: set[str] = set()

    def write(self, text: str | None, *, bold: bool = False) -> None:
        if text := re.sub(r"\s+", " ", text or ""):
            starts_line = not self.runs or self.runs[-1].text.endswith(" ")
            if text := text.lstrip() if starts_line else text:
                self.runs.append(Run(text, bold))

    def end_line(self, style: str = "") -> None:
        if self.runs:
            self.parts.append(Line(self.runs, style))
            self.runs = []

    def visit(self, element: HtmlElement, *, bold: bool = False) -> None:
        tag, given = element.tag, element.attrib
        if (
            not isinstance(tag, str)
            or tag in _SKIPPED
            or "hidden" in given
            or given.get("aria-hidden") == "true"
        ):
            return
        is_point = element.getparent() is not None and {"points", "scale"} & {*element.getparent().classes}
        is_block = tag in _BLOCKS or (tag == "label" and not is_point)
        # A list's marker stays on the line of the paragraph that follows it.
        if is_block and not (
            tag == "p" and element.getprevious() is None and element.getparent().tag == "li"
        ):
            self.end_line()
        is_button = tag == "button" or "button" in element.classes
        self.write(" [ " * is_button + self._opening(element), bold=is_button)
        if tag in ("img", "chart"):
            self._picture(element)
        elif tag == "select":
            self.write(" / ".join(option.text_content() for option in element.iter("option")))
        elif tag != "textarea":
            self._children(element, bold=bold or is_button or tag in ("b", "strong"))
        self.write(" ] " * is_button + self._closing(element), bold=is_button)
        if is_block:
            self.end_line(
                _HEADINGS.get(tag, "minor" if {"hint", "muted", "kicker"} & {*element.classes} else "")
            )

    def _opening(self, element: HtmlElement) -> str:
        match element.tag:
            case "input":
                return " " + _MARKS.get(element.get("type", ""), "[________] ")
            case "textarea":
                return "[________________________________]"
            case "li":
                is_numbered = element.getparent().tag == "ol" and element.get("value")
                return f"{element.get('value')}. " if is_numbered else "• "
            case "td" | "th":
                return " | " if element.getprevious() is not None else ""
            case "summary":
                return "▸ "
        is_aside = "hint" in element.classes and element.tag == "span" and self.runs
        before = element.getprevious()
        is_adjacent = element.tag == "span" and before is not None and not before.tail
        return " – " if is_aside else " " if element.tag == "label" or is_adjacent else ""

    def _closing(self, element: HtmlElement) -> str:
        """Give the address of a link that leaves the study, which a committee may want to check."""
        address = element.get("href", "").removeprefix("mailto:")
        is_hidden = "noreferrer" in element.get("rel", "") and address not in element.text_content()
        in_row = element.getparent() is not None and "links" in element.getparent().classes
        return f" ({address})" if is_hidden else " · " if in_row and element.getnext() is not None else ""

    def _picture(self, element: HtmlElement) -> None:
        self.end_line()
        if element.tag == "chart":
            self.parts.append(Figure("", Markup(self.charts[int(element.attrib["n"])])))
        elif content := element.get("src", "").partition(";base64,")[2]:
            is_logo = "height" in element.attrib or "study-masthead" in element.getparent().classes
            self.parts.append(Image(b64decode(content), element.get("alt", ""), is_logo))

    def _children(self, element: HtmlElement, *, bold: bool) -> None:
        children = list(element)
        if element.tag == "details":  # The same fold under every item is opened only once.
            words = " ".join(element.text_content().split())
            children = children[:1] if words in self.unfolded else children
            self.unfolded.add(words)
        self.write(element.text, bold=bold)
        total, seen = Counter(child.tag for child in children), Counter[str]()
        for child in children:
            seen[child.tag] += 1
            if not (
                self.is_sample
                and child.tag in _REPEATING
                and seen[child.tag] > _SAMPLE
                and total[child.tag] > 5
            ):
                self.visit(child, bold=bold)
            elif seen[child.tag] == _SAMPLE + 1:
                self.end_line()
                self.write(f"[{total[child.tag] - _SAMPLE} more like these are left out here.]")
                self.end_line("minor")
            self.write(child.tail, bold=bold)


def transcript(html: str, *, is_sample: bool = False) -> Transcript:
    """Transcribe a page whose pictures are embedded. A sample keeps only the first few of each long list."""
    charts: list[str] = []

    def set_aside(chart: re.Match[str]) -> str:  # An HTML parser would change the case of its attributes.
        charts.append(chart[0])
        return f'<chart n="{len(charts) - 1}"></chart>'

    page = lxml_html.document_fromstring(_CHART.sub(set_aside, html))
    transcriber = _Transcriber(charts, is_sample=is_sample)
    transcriber.visit(page)
    transcriber.end_line()
    return Transcript(transcriber.parts)


def heading_of(html: str) -> str:
    """Return a page's title."""
    return str(lxml_html.document_fromstring(html).findtext(".//title") or "")
