"""Reading and writing workbooks."""

import io
import re
import zlib
from collections.abc import Iterator, Mapping
from itertools import chain
from textwrap import wrap
from typing import Any, NamedTuple
from zipfile import BadZipFile

import pandas as pd
import xlsxturbo
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from delphi.errors import Refused
from delphi.files import xlsx_limits
from delphi.files.limits import check_limit

WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_EXCEL_ROWS = 1_048_576
_EXCEL_LETTERS = 32_767
_TALLEST_ROW = 409
_DAMAGE = (CalamineError, BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, LookupError)
_PLAIN = {str, float, int}
# XLSX writes a control character as _x0001_. After text like this, it would be read back wrongly.
_AMBIGUOUS = re.compile("_x[0-9A-Fa-f]{4}(?=[\0-\x08\x0b-\x1f\ufffe\uffff])")
_CUT = " [cut: the CSV has the whole text]"


class Worksheet(NamedTuple):
    name: str
    rows: list[list[Any]]
    problem: str = ""
    """Why its cells could not be read."""
    hidden: bool = False


def _shown(cell: object) -> object:
    """Convert errors, dates and TRUE to text, so that none passes for a blank or a number."""
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, str):
        return cell.replace("\0", "")  # PostgreSQL could not store it
    return cell if type(cell) in _PLAIN else str(cell).removesuffix(" 00:00:00")


def _is_plain(rows: list[list[Any]]) -> bool:
    if not {*map(type, chain.from_iterable(rows))} <= _PLAIN:
        return False
    return not any(type(cell) is str and "\0" in cell for cell in {*chain.from_iterable(rows)})


def _rows(content: bytes, book: CalamineWorkbook, name: str) -> list[list[Any]]:
    has_merges = not content.startswith(WORKBOOK_MARKS[0]) or xlsx_limits.check_sheet(content, name)
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    merged = sheet.merged_cell_ranges if has_merges else []
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    if not _is_plain(rows):
        rows = [[*map(_shown, row)] for row in rows]
    # A cell that is merged downwards, such as an expert's name, holds for each of its rows.
    check_limit(
        sum(min(bottom, len(rows)) - top for (top, _), (bottom, _) in merged), 10_000_000, "merged cells"
    )
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1] if left < len(rows[0]) else ():
            row[left] = rows[top][left]
    return rows


def worksheets(content: bytes) -> Iterator[Worksheet]:
    """Yield the sheets one at a time. Hidden ones are not read, and a formula gives its saved result."""
    try:
        if content.startswith(WORKBOOK_MARKS[0]):
            xlsx_limits.check_size(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        if not visible:
            raise Refused("has no sheet with cells.")
        for name in visible:
            try:
                yield Worksheet(name, _rows(content, book, name))
            except Refused as refusal:
                if len(visible) == 1:
                    raise
                yield Worksheet(name, [], str(refusal))
        yield from (Worksheet(sheet.name, [], hidden=True) for sheet in sheets if sheet.name not in visible)
    except Refused:
        raise
    except _DAMAGE as error:
        if isinstance(error, PasswordError) or "EncryptedPackage".encode("utf-16-le") in content:
            raise Refused("is protected by a password. Save a copy without one.") from None
        raise Refused("is not a workbook that can be opened. Save it again as XLSX or CSV.") from None


def _fit_cell(text: str) -> str:
    """Fit the text into a cell, so that no one's text keeps a whole table from being written."""
    text = _AMBIGUOUS.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)
    units = text.encode("utf-16-le", "surrogatepass")  # Excel counts UTF-16 units.
    if len(units) <= 2 * _EXCEL_LETTERS:
        return text
    return units[: 2 * (_EXCEL_LETTERS - len(_CUT))].decode("utf-16-le", "ignore") + _CUT


def _fitted(frame: pd.DataFrame) -> pd.DataFrame:
    if len(frame) >= _EXCEL_ROWS:
        raise Refused(f"A workbook holds fewer than {_EXCEL_ROWS:,} rows. Take the table as CSV.")
    for name, column in frame.items():
        texts = (cell for cell in column.unique() if isinstance(cell, str))
        if changed := {text: held for text in texts if (held := _fit_cell(text)) != text}:
            cells = pd.Series([changed.get(cell, cell) for cell in column], frame.index, object)
            frame = frame.assign(**{str(name): cells})
    return frame


def _widths(frame: pd.DataFrame) -> dict[int, float]:
    texts = ([name, *column] for name, column in frame.head(1_000).items())
    widest = (max(len(cell) for cell in column if isinstance(cell, str)) for column in texts)
    return {place: min(width, 70) + 6 for place, width in enumerate(widest)}


def _lines_needed(cell: object, width: int) -> int:
    if not isinstance(cell, str) or (len(cell) <= width and "\n" not in cell):
        return 1
    return sum(len(wrap(line, width)) or 1 for line in cell[:2_000].split("\n"))


def _column_style(name: str, column: "pd.Series[Any]") -> tuple[float, dict[str, Any]]:
    """Choose a column's width and format. Long texts wrap, and long fractions are shown rounded."""
    cells = column.head(1_000).dropna().tolist()
    longest = max((len(cell) for cell in cells if isinstance(cell, str)), default=0)
    width = max(min(longest, 60), len(name) / 3, *(min(len(word), 20) for word in name.split()), 6) + 4
    style: dict[str, Any] = {"align_vertical": "top", "wrap_text": True}
    style["align_horizontal"] = "left" if longest else "center"
    fractions = [abs(cell) for cell in cells if isinstance(cell, float) and round(cell, 3) != cell]
    if name.endswith("(%)"):
        style["num_format"] = "0.0"
    elif fractions and (name.endswith(": p") or min(fractions) >= 0.005):
        style["num_format"] = "0.000" if name.endswith(": p") else "0.00"
    return width, style


class TitledSheet(NamedTuple):
    """A table to be read: it has a title above it, and any note below."""

    title: str
    table: pd.DataFrame
    note: str = ""

    def frames(self) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
        styles = {str(name): _column_style(str(name), column) for name, column in self.table.items()}
        widths = [int(width) - 4 for width, _ in styles.values()]
        # LibreOffice does not fit a row to its wrapped text when it opens the file.
        rows = [list(styles), *self.table.to_numpy().tolist()]
        lines = {place: max(map(_lines_needed, row, widths)) for place, row in enumerate(rows, 2)}
        heading = {
            "bold": True,
            "wrap_text": True,
            "align_vertical": "top",
            "border_top": True,
            "border_bottom": True,
        }
        yield (
            self.table,
            {
                "startrow": 2,
                "column_widths": {place: width for place, (width, _) in enumerate(styles.values())},
                "column_formats": {name: style for name, (_, style) in styles.items()},
                "header_format": heading,
                "row_heights": {place: min(15 * n, _TALLEST_ROW) for place, n in lines.items() if n > 1},
                "freeze_panes": True,
                "autofilter": True,
            },
        )
        yield (
            pd.DataFrame({"title": [self.title]}),
            {"header": False, "column_formats": {"title": {"bold": True}}},
        )
        if self.note:
            yield (
                pd.DataFrame({"note": wrap(self.note, 100)}),
                {"header": False, "startrow": len(self.table) + 4},
            )


def workbook(sheets: Mapping[str, "pd.DataFrame | TitledSheet"]) -> bytes:
    """Write the sheets as XLSX. Text stays text, and no formula is ever written."""
    frames: list[Any] = []
    for name, sheet in sheets.items():
        if isinstance(sheet, TitledSheet):
            frames += [(_fitted(frame), name, options) for frame, options in sheet.frames()]
        else:
            options = {"column_widths": _widths(sheet), "freeze_panes": True, "autofilter": True}
            frames.append((_fitted(sheet), name, options))
    xlsxturbo.dfs_to_xlsx(
        frames,
        out := io.BytesIO(),
        header_format={"bold": True},
        constant_memory=not any(isinstance(sheet, TitledSheet) for sheet in sheets.values()),
        compression_level=3,  # This takes a third less time than the usual level, for a fifth more bytes.
    )
    return out.getvalue()
