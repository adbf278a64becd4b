"""The headings, paragraphs, tables and figures of a document that is made both as PDF and as DOCX."""

import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from markupsafe import Markup

from delphi.protocol.welcome.appearance import Appearance
from delphi.reports.figures.canvas import FONTS, png_of
from delphi.reports.record.tables import Table as Table
from delphi.reports.templating import bundle, render, xml_safe


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1


@dataclass(frozen=True)
class Paragraph:
    text: str
    missing: bool = False


@dataclass(frozen=True)
class Figure:
    caption: str
    svg: Markup
    millimetres: float = 95
    """The width at which it is meant to be printed."""
    label: str = ""
    """Its name in the text, such as "Figure 2"."""

    @property
    def file(self) -> str:
        """Its path in the pack, without the extension."""
        return f"figures/{self.label.lower().replace(' ', '-')}"

    @cached_property
    def aspect(self) -> float:
        """Its height over its width."""
        width, height = map(float, re.findall(r'viewBox="0 0 (\S+) (\S+)"', self.svg)[0])
        return height / width

    def width_within(self, width: float, height: float) -> float:
        return min(self.millimetres, width, height / self.aspect)

    @property
    def standalone(self) -> str:
        size = f'width="{self.millimetres:.1f}mm" height="{self.millimetres * self.aspect:.1f}mm"'
        # A renderer's own "sans-serif" is one font, which a server may lack.
        chart = xml_safe(str(self.svg)).replace('font-family="sans-serif"', f'font-family="{FONTS}"', 1)
        return chart.replace("<svg ", f'<svg xmlns="http://www.w3.org/2000/svg" {size} ', 1)

    @cached_property
    def png(self) -> bytes:
        return png_of(self.standalone)


class Run(NamedTuple):
    text: str
    bold: bool = False


@dataclass(frozen=True)
class Line:
    runs: Sequence[Run]
    style: str = ""
    """Empty, or one of "title", "heading" and "minor"."""


@dataclass(frozen=True)
class Image:
    content: bytes
    description: str
    is_logo: bool = False

    @property
    def address(self) -> str:
        subtype = "png" if self.content.startswith(b"\x89PNG") else "jpeg"
        return f"data:image/{subtype};base64,{b64encode(self.content).decode()}"


@dataclass(frozen=True)
class Transcript:
    """A page or a mail, quoted whole."""

    parts: Sequence[Line | Image | Figure]


Block = Heading | Paragraph | Table | Figure | Transcript


def render_for_print(template: str, appearance: Appearance, /, *styles: str, **context: object) -> str:
    """Render a document. It gets only the style sheets that it needs, since each one slows printing."""
    html = render(
        template, styles=Markup(bundle("styles", "base", "print", *styles)), appearance=appearance, **context
    )
    return appearance.with_pictures(xml_safe(html))


def as_html(
    title: str, blocks: Sequence[Block], appearance: Appearance, *, kind: str = "Publication pack"
) -> str:
    kinds = [(type(block).__name__, block) for block in blocks]
    return render_for_print("record/pack.html", appearance, title=title, document=kind, blocks=kinds)
