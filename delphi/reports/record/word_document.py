"""A document's blocks as DOCX."""

from collections.abc import Sequence
from io import BytesIO
from typing import TYPE_CHECKING
from xml.etree.ElementTree import fromstring
from xml.sax.saxutils import escape

from delphi.protocol.appearance import Appearance
from delphi.reports.charts.svg import INK
from delphi.reports.record.blocks import Block, Figure, Heading, Image, Line, Paragraph, Table, Transcript
from delphi.reports.templating import xml_safe

if TYPE_CHECKING:
    from docx.document import Document
    from docx.text.paragraph import Paragraph as WordParagraph

_TEXT_WIDTH, _FIGURE_WIDTH, _LETTER, _PADDING = 170, 95, 1.7, 5.4
"""These widths are in millimetres."""
_LOGO_HEIGHT = 12
_TRANSCRIPT_SIZES = {"": 9.5, "title": 13, "heading": 10, "minor": 8.5}
"""The font size of each style of line, in points."""
_SHORT = 20
"""Cells of up to this many letters, such as a range, stay on one line."""
_PIXELS_A_MILLIMETRE = 12
"""This is about 300 pixels to the inch, which journals ask for."""
# The renderer's own "sans-serif" is one font, which a server may lack.
_FONTS = "Noto Sans, DejaVu Sans, Liberation Sans, Arial, Helvetica, sans-serif"
_CELL = '<w:tc><w:p><w:r><w:rPr><w:sz w:val="18"/></w:rPr><w:t>{}</w:t></w:r></w:p></w:tc>'
_HEADER_AND_NO_BANDS = "0620"


def _widths(block: Table) -> list[float]:
    """Give each column room for its figures and its heading's words. Long texts share what is left."""
    least, more = [], []
    for heading, *cells in zip(block.header, *block.rows, strict=True):
        longest = max(map(len, cells), default=0)
        letters = max(longest if longest <= _SHORT else 10, *map(len, heading.split()), 1)
        least.append(_PADDING + _LETTER * letters)
        more.append(max(min(longest, 60) - letters, 0.1))
    spare, shrink = max(_TEXT_WIDTH - sum(least), 0), min(_TEXT_WIDTH / sum(least), 1)
    return [shrink * room + spare * extra / sum(more) for room, extra in zip(least, more, strict=True)]


def _add_table(document: "Document", block: Table) -> None:
    """Add a table. Its rows are parsed as one piece of XML, since setting cell by cell is slow."""
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls, qn
    from docx.shared import Mm

    document.add_paragraph(xml_safe(block.caption), "Caption").paragraph_format.keep_with_next = True
    table = document.add_table(0, len(block.header), "Light Shading")
    table.autofit = False
    for column, width in zip(table.columns, _widths(block), strict=True):
        column.width = Mm(width)
    look = table._tbl.tblPr.xpath("w:tblLook")[0]
    look.attrib.clear()
    look.set(qn("w:val"), _HEADER_AND_NO_BANDS)

    def row(cells: Sequence[str], properties: str = "") -> str:
        texts = (_CELL.format(escape(xml_safe(cell))) for cell in cells)
        return f"<w:tr><w:trPr><w:cantSplit/>{properties}</w:trPr>{''.join(texts)}</w:tr>"

    rows = row(block.header, "<w:tblHeader/>") + "".join(map(row, block.rows))
    table._tbl.extend(parse_xml(f"<w:tbl {nsdecls('w')}>{rows}</w:tbl>"))
    document.add_paragraph(block.note, "Note")


def _add_chart(holder: "WordParagraph", figure: Figure) -> None:
    from docx.shared import Mm
    from resvg_py import svg_to_bytes

    width, chart = _TEXT_WIDTH if figure.wide else _FIGURE_WIDTH, figure.standalone
    chart = chart.replace('font-family="sans-serif"', f'font-family="{_FONTS}"')
    picture = BytesIO(svg_to_bytes(chart, background="white", width=width * _PIXELS_A_MILLIMETRE))
    shape = holder.add_run().add_picture(picture, width=Mm(width))
    shape._inline.docPr.set("descr", fromstring(chart).get("aria-label", ""))


def _add_figure(document: "Document", figure: Figure) -> None:
    holder = document.add_paragraph()
    holder.paragraph_format.keep_with_next = True
    _add_chart(holder, figure)
    # The style is set by its id, since looking it up by name takes longer than drawing a small chart.
    document.add_paragraph(xml_safe(figure.caption))._p.style = "Caption"


def _add_image(holder: "WordParagraph", image: Image) -> None:
    from docx.shared import Emu, Mm

    shape = holder.add_run().add_picture(BytesIO(image.content))
    shrink = min(
        Mm(_FIGURE_WIDTH) / shape.width,
        Mm(_LOGO_HEIGHT if image.is_logo else _FIGURE_WIDTH) / shape.height,
        1,
    )
    shape.width, shape.height = Emu(int(shape.width * shrink)), Emu(int(shape.height * shrink))
    shape._inline.docPr.set("descr", xml_safe(image.description))


def _add_transcript_styles(document: "Document", colour: str) -> None:
    """Add the styles of a quoted page, which has a rule in the study's colour beside it."""
    from docx.enum.style import WD_STYLE_TYPE
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls
    from docx.shared import Mm, Pt

    for name, size in _TRANSCRIPT_SIZES.items():
        style = document.styles.add_style(f"Transcript{name}", WD_STYLE_TYPE.PARAGRAPH)
        is_heading, layout = name in ("title", "heading"), style.paragraph_format
        style.base_style, style.font.size, style.font.bold = document.styles["Normal"], Pt(size), is_heading
        layout.keep_with_next = is_heading
        rule = f'<w:left w:val="single" w:sz="12" w:space="8" w:color="{colour[1:]}"/>'
        style.element.pPr.append(parse_xml(f"<w:pBdr {nsdecls('w')}>{rule}</w:pBdr>"))
        layout.left_indent, layout.space_before, layout.space_after = Mm(4), Pt(6 * is_heading), Pt(2)


def _add_transcript(document: "Document", transcript: Transcript) -> None:
    # Adding at the end searches the whole body each time, so the lines go before a paragraph that is there.
    end = document.add_paragraph()
    for part in transcript.parts:
        holder = end.insert_paragraph_before()
        holder._p.style = f"Transcript{part.style if isinstance(part, Line) else ''}"
        match part:
            case Line(runs):
                for text, bold in runs:
                    holder.add_run(xml_safe(text)).bold = bold or None
            case Image():
                _add_image(holder, part)
            case Figure():
                _add_chart(holder, part)


def _add_masthead(document: "Document", appearance: Appearance) -> None:
    from docx.shared import RGBColor

    if appearance.logo and appearance.logo.content:
        _add_image(document.add_paragraph(), Image(appearance.logo.content, "Logo", is_logo=True))
    if appearance.institution:
        document.add_paragraph().add_run(xml_safe(appearance.institution)).bold = True
    for name in ("Title", "Heading 1", "Heading 2", "Heading 3") if appearance.colour else ():
        document.styles[name].font.color.rgb = RGBColor.from_string(appearance.palette.accent[1:].upper())


def as_docx(title: str, blocks: Sequence[Block], appearance: Appearance) -> bytes:
    from docx import Document
    from docx.enum.style import WD_STYLE_TYPE
    from docx.enum.text import WD_COLOR_INDEX
    from docx.shared import Mm, Pt, RGBColor

    document, out = Document(), BytesIO()
    page, about = document.sections[0], document.core_properties
    page.page_width, page.page_height, page.left_margin, page.right_margin = Mm(210), Mm(297), Mm(20), Mm(20)
    about.title, about.author, about.comments = xml_safe(title), "", ""
    note = document.styles.add_style("Note", WD_STYLE_TYPE.PARAGRAPH)
    note.base_style, note.font.size, note.paragraph_format.space_before = (
        document.styles["Normal"],
        Pt(9),
        Pt(3),
    )
    document.styles["Normal"].font.name = "Arial"
    document.styles["Normal"].font.size = Pt(10)
    document.styles["Caption"].font.color.rgb = RGBColor.from_string(INK.removeprefix("#"))
    _add_transcript_styles(document, appearance.palette.band)
    _add_masthead(document, appearance)
    document.add_heading(xml_safe(title), 0)
    for block in blocks:
        match block:
            case Heading(text, level):
                document.add_heading(xml_safe(text), level)
            case Paragraph(text, missing):
                run = document.add_paragraph().add_run(xml_safe(text))
                run.font.highlight_color = WD_COLOR_INDEX.YELLOW if missing else None
            case Table():
                _add_table(document, block)
            case Figure():
                _add_figure(document, block)
            case Transcript():
                _add_transcript(document, block)
    document.save(out)
    return out.getvalue()
