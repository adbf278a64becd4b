"""A document's blocks as DOCX."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from typing import TYPE_CHECKING
from xml.etree.ElementTree import fromstring
from xml.sax.saxutils import escape

from delphi.protocol.welcome.appearance import Appearance
from delphi.reports.record.blocks import Block, Figure, Heading, Image, Line, Paragraph, Table, Transcript
from delphi.reports.record.tables import POINTS, PORTRAIT
from delphi.reports.templating import xml_safe

if TYPE_CHECKING:
    from docx.document import Document
    from docx.section import Section
    from docx.text.paragraph import Paragraph as WordParagraph

_FIGURE_WIDTH, _FIGURE_HEIGHT, _LOGO_HEIGHT = 95, 215, 12
"""These are in millimetres."""
_TRANSCRIPT_SIZES = {"": 9.5, "title": 13, "heading": 10, "minor": 8.5}
"""The font size of each style of line, in points."""
_TWIPS_A_MILLIMETRE = 1440 / 25.4
_RULE = '<w:{} w:val="single" w:sz="{}" w:space="0" w:color="000000"/>'
_TABLE = (
    '<w:tbl {names}><w:tblPr><w:tblW w:w="{width}" w:type="dxa"/><w:tblBorders>{rules}</w:tblBorders>'
    '<w:tblLayout w:type="fixed"/><w:tblCellMar>'
    '<w:left w:w="60" w:type="dxa"/><w:right w:w="60" w:type="dxa"/>'
    "</w:tblCellMar></w:tblPr><w:tblGrid>{grid}</w:tblGrid>{rows}</w:tbl>"
)
_LONGEST_PROPERTY = 255
_SHORT = 16
"""A table of fewer rows stays on one page."""


def _paragraph(document: "Document", text: str, style: str = "") -> "WordParagraph":
    paragraph = document.add_paragraph(xml_safe(text))
    if style:  # It is set by its id, since looking it up by name is slow.
        paragraph._p.style = style
    return paragraph


def _cell(text: str, style: str, *, span: int = 1, is_ruled: bool = False, keeps: bool = False) -> str:
    properties = f'<w:gridSpan w:val="{span}"/>' * (span > 1)
    properties += f"<w:tcBorders>{_RULE.format('bottom', 4)}</w:tcBorders>" * is_ruled
    properties += '<w:vAlign w:val="bottom"/>' * style.startswith("TableHead")
    words = escape(xml_safe(text)).replace("\n", "</w:t><w:br/><w:t>")
    paragraph = (
        f'<w:pPr><w:pStyle w:val="{style}"/>{"<w:keepNext/>" * keeps}</w:pPr><w:r><w:t>{words}</w:t></w:r>'
    )
    return f"<w:tc>{f'<w:tcPr>{properties}</w:tcPr>' * bool(properties)}<w:p>{paragraph}</w:p></w:tc>"


def _rows(block: Table) -> Iterator[str]:
    def row(cells: Iterable[str], properties: str = "") -> str:
        return f"<w:tr><w:trPr><w:cantSplit/>{properties}</w:trPr>{''.join(cells)}</w:tr>"

    centred = ["Centred" * column.is_figures for column in block.columns]
    spans = [
        _cell(name, "TableHeadSpanCentred" if name else "TableHead", span=n) for name, n in block.spanned
    ]
    header = [
        _cell(name, f"TableHead{own}", is_ruled=True) for name, own in zip(block.header, centred, strict=True)
    ]
    yield from (row(cells, "<w:tblHeader/>") for cells in (spans, header) if cells)
    for position, cells in enumerate(block.rows, 1):
        is_last = position == len(block.rows)
        keeps = bool(block.note) if is_last else len(block.rows) < _SHORT or position < 3
        if len(cells) < len(centred):
            yield row([_cell(cells[0], "TableSection", span=len(centred))])
        else:
            yield row(
                _cell(text, f"TableText{own}", keeps=keeps) for text, own in zip(cells, centred, strict=True)
            )


def _add_caption(document: "Document", block: Table | Figure) -> "WordParagraph":
    caption = _paragraph(document, "", "Caption")
    caption.add_run(f"{block.label}. " * bool(block.label)).bold = True
    caption.add_run(xml_safe(block.caption))
    return caption


def _add_table(document: "Document", block: Table) -> None:
    """Add a table with a journal's three rules. It is parsed whole, since setting cell by cell is slow."""
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls

    caption = _add_caption(document, block)
    caption.paragraph_format.keep_with_next = True
    widths = [round(column.width * _TWIPS_A_MILLIMETRE) for column in block.columns]
    table = _TABLE.format(
        names=nsdecls("w"),
        width=sum(widths),
        rules=_RULE.format("top", 8) + _RULE.format("bottom", 8),
        grid="".join(f'<w:gridCol w:w="{width}"/>' for width in widths),
        rows="".join(_rows(block)),
    )
    caption._p.addnext(parse_xml(table))
    _paragraph(document, block.note, "Note")


def _add_chart(holder: "WordParagraph", figure: Figure) -> None:
    from docx.shared import Mm

    width = Mm(figure.width_within(PORTRAIT, _FIGURE_HEIGHT))
    shape = holder.add_run().add_picture(BytesIO(figure.png), width=width)
    shape._inline.docPr.set("descr", fromstring(figure.standalone).get("aria-label", ""))


def _add_figure(document: "Document", figure: Figure) -> None:
    _add_chart(_paragraph(document, "", "Figure"), figure)
    _add_caption(document, figure)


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


def _add_styles(document: "Document") -> None:
    from docx.enum.style import WD_STYLE_TYPE
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls
    from docx.shared import Pt, RGBColor

    styles = document.styles
    normal = styles["Normal"]
    normal.font.name, normal.font.size, normal.paragraph_format.space_after = "Arial", Pt(10), Pt(7)
    for name, size in {"Title": 18, "Heading 1": 13, "Heading 2": 11, "Heading 3": 10, "Caption": 9}.items():
        style = styles[name]
        for inherited in style.element.xpath("w:rPr/w:rFonts | w:pPr/w:pBdr"):
            inherited.getparent().remove(inherited)
        style.font.size, style.font.bold, style.font.color.rgb = (
            Pt(size),
            name != "Caption",
            RGBColor(0, 0, 0),
        )
    caption = styles["Caption"].paragraph_format
    caption.space_before, caption.space_after, caption.keep_together = Pt(10), Pt(5), True
    cells = (
        "TableText",
        "TableTextCentred",
        "TableHead",
        "TableHeadCentred",
        "TableHeadSpanCentred",
        "TableSection",
    )
    spacing = {"Note": (4, 12), "Figure": (12, 0), "TableSection": (4, 1.5), "PageNumber": (0, 0)}
    for name in (*cells, "Note", "Figure", "PageNumber"):
        style = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        layout, is_heading = style.paragraph_format, name.startswith(("TableHead", "TableSection"))
        style.base_style, style.font.size, style.font.bold = normal, Pt(POINTS), is_heading
        if "Span" in name:  # A paragraph's rule stops short of its neighbour's, where a cell's would not.
            rule = f"<w:pBdr {nsdecls('w')}>{_RULE.format('bottom', 4)}</w:pBdr>"
            style.element.get_or_add_pPr().append(parse_xml(rule))
        layout.space_before, layout.space_after = map(Pt, spacing.get(name, (1.5, 1.5)))
        layout.line_spacing, layout.keep_with_next = 1, is_heading or name == "Figure"
        if name.endswith(("Centred", "Figure", "PageNumber")):
            layout.alignment = WD_ALIGN_PARAGRAPH.CENTER


def _set_page(page: "Section", *, is_landscape: bool) -> None:
    from docx.enum.section import WD_ORIENT
    from docx.shared import Mm

    page.orientation = WD_ORIENT.LANDSCAPE if is_landscape else WD_ORIENT.PORTRAIT
    page.page_width, page.page_height = map(Mm, (297, 210) if is_landscape else (210, 297))
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(20)


def _add_page_numbers(page: "Section") -> None:
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls

    footer = page.footer.paragraphs[0]._p
    footer.style = "PageNumber"
    footer.append(
        parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>')
    )


def as_docx(title: str, blocks: Sequence[Block], appearance: Appearance) -> bytes:
    from docx import Document
    from docx.enum.text import WD_COLOR_INDEX

    document, out = Document(), BytesIO()
    about, is_landscape = document.core_properties, bool(blocks) and _is_landscape(blocks[0])
    about.title, about.author, about.comments = xml_safe(title)[:_LONGEST_PROPERTY], "", ""
    _set_page(document.sections[0], is_landscape=is_landscape)
    _add_page_numbers(document.sections[0])
    _add_styles(document)
    if any(isinstance(block, Transcript) for block in blocks):
        _add_transcript_styles(document, appearance.palette.band)
    _add_masthead(document, appearance)
    _paragraph(document, title, "Title")
    for block in blocks:
        if _is_landscape(block) != is_landscape:
            _set_page(document.add_section(), is_landscape=(is_landscape := not is_landscape))
        match block:
            case Heading(text, level):
                _paragraph(document, text, f"Heading{level}")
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


def _is_landscape(block: Block) -> bool:
    return isinstance(block, Table) and block.is_landscape
