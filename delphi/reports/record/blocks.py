"""The headings, paragraphs, tables and figures of a document that is made both as PDF and as DOCX."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from delphi.protocol.appearance import Appearance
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
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


@dataclass(frozen=True)
class Figure:
    caption: str
    file: str
    svg: Markup
    wide: bool = False

    @property
    def standalone(self) -> str:
        return xml_safe(str(self.svg)).replace("<svg ", '<svg xmlns="http://www.w3.org/2000/svg" ', 1)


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


def render_for_print(template: str, appearance: Appearance, /, **context: object) -> str:
    html = render(template, styles=Markup(bundle("styles")), appearance=appearance, **context)
    return appearance.with_pictures(xml_safe(html))


def as_html(
    title: str, blocks: Sequence[Block], appearance: Appearance, *, kind: str = "Publication pack"
) -> str:
    kinds = [(type(block).__name__, block) for block in blocks]
    return render_for_print("record/pack.html", appearance, title=title, document=kind, blocks=kinds)
