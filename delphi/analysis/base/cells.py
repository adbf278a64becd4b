"""The columns of a judgments table as arrays. Each distinct cell is read once."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray

from delphi.errors import Refused
from delphi.formatting import plain
from delphi.questions.base import UNABLE
from delphi.questions.numbers import read_number
from delphi.questions.off_scale import OFF_SCALE
from delphi.stats import LARGEST, Bools, Floats, Ints

Texts = NDArray[np.object_]
T = TypeVar("T")

NUMBER_COLUMNS = (
    *("round", "rating", "rank", "probability", "value", "lower", "best", "upper", "confidence"),
    *("min", "max", "truth", "outcome", "item_version", "points", "top", "low_to", "high_from"),
)
_NEVER_UNABLE = {*NUMBER_COLUMNS} - {"rating", "value", "best", "rank", "points"}
"""In these columns, a word for “unable” is read as a blank."""
_BLANK = {"", "na", "nan", "null"}
_UNABLE = {UNABLE, "unable to score", "n/a"}
_NEVER = "Never"
_SEPARATORS = re.compile(r"[\s_-]+")
_SURE_DECIMAL = {mark: re.compile(rf"-?(0\{mark}\d+|\d+\{mark}(\d{{1,2}}|\d{{4,}}))") for mark in ",."}


def column_name(heading: object) -> str:
    return _SEPARATORS.sub("_", str(heading).strip().casefold())


def _as_text(cell: Any) -> str:
    return plain(cell) if isinstance(cell, float) else str(cell).strip()


@dataclass(frozen=True)
class CodedColumn:
    """A text column stored as integer codes: `names[codes]` gives its cells."""

    codes: Ints
    names: Texts

    def renamed(self, rename: Callable[[str], str]) -> "CodedColumn":
        """Rename the distinct cells, merging those that get the same name."""
        found: dict[str, int] = {}
        codes: NDArray[Any] = np.array(
            [found.setdefault(rename(name), len(found)) for name in self.names], dtype=np.int32
        )
        return CodedColumn(codes[self.codes], np.array(list(found), dtype=object))

    def sorted(self) -> "CodedColumn":
        """Renumber the codes in the natural order of the names, so that no result depends on row order."""
        if len(self.names) == 1:
            return self
        keys = [(re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name) for name in self.names]
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__), dtype=np.intp)
        return CodedColumn(order.argsort()[self.codes], self.names[order])

    def patched(self, rows: Ints, other: "CodedColumn") -> "CodedColumn":
        """Return a copy that has the other column's cells in these rows."""
        codes = self.codes.copy()
        codes[rows] = other.codes[rows] + len(self.names)
        return CodedColumn(codes, np.concatenate([self.names, other.names])).renamed(str)

    def where(self, test: Callable[[str], object]) -> Bools:
        """Mark the rows whose cell passes the test."""
        passed = [bool(test(name)) for name in self.names.tolist()]
        return np.array(passed)[self.codes] if any(passed) else np.zeros(len(self.codes), dtype=bool)


class Cells:
    """A table whose columns are parsed on first use. A missing column reads as blank."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame, self._length = frame, len(frame)
        self._columns: dict[str, list[ExtensionArray]] = {}
        for heading, cells in frame.items():
            self._columns.setdefault(column_name(heading), []).append(cells.array)
        # Missing columns share these, which take no memory.
        self._blank = CodedColumn(np.broadcast_to(np.intp(0), len(self)), np.array([""], dtype=object))
        self._no_numbers = np.broadcast_to(np.nan, len(self))
        self._coded: dict[str, CodedColumn] = {}
        self._numbers: dict[str, Floats] = {}
        self._found: dict[Callable[[Cells], Any], Any] = {}

    def __len__(self) -> int:
        return self._length

    def __contains__(self, column: str) -> bool:
        return column in self._columns

    def once(self, find: Callable[["Cells"], T]) -> T:
        """Return `find(self)`, computing it only the first time, so that many items can share the work."""
        if find not in self._found:
            self._found[find] = find(self)
        found: T = self._found[find]
        return found

    def label(self, row: int | np.integer) -> str:
        return f"row {self._frame.index[int(row)]}"

    def refuse(self, row: int | np.integer, column: str, cause: str) -> NoReturn:
        raise Refused(f"{self.label(row)}, column “{column}”: {cause}")

    def require(self, rows: Ints, sound: Bools, column: str, cause: str) -> None:
        """Refuse the first of `rows` where `sound` is false. `cause` may use {cell}, {expert} and {item}."""
        if np.count_nonzero(sound) < len(sound):  # This is much quicker than all() on a few rows.
            row = rows[~sound].min()
            named = {"cell": column, "expert": "expert", "item": "item"}
            self.refuse(row, column, cause.format(**{key: self.cell(row, at) for key, at in named.items()}))

    def cell(self, row: int | np.integer, column: str) -> str:
        coded = self.coded(column)
        return str(coded.names[coded.codes[row]])

    def _column(self, column: str) -> ExtensionArray | None:
        found = self._columns.get(column, [])
        if len(found) > 1:
            raise Refused(f"two columns are named “{column}”. Remove or rename one.")
        return found[0] if found else None

    def coded(self, column: str) -> CodedColumn:
        if column not in self._coded:
            if (cells := self._column(column)) is not None:
                codes, distinct = cells.factorize()
                names = np.array([*map(_as_text, distinct.tolist()), ""], dtype=object)
                self._coded[column] = CodedColumn(codes, names).renamed(str)  # A blank's -1 is the last name.
            else:
                self._coded[column] = self._blank
        return self._coded[column]

    def replace(self, column: str, cells: CodedColumn) -> None:
        self._coded[column] = cells

    def texts(self, column: str, rows: Ints) -> Texts:
        coded = self.coded(column)
        return coded.names[coded.codes[rows]]

    def numbers(self, column: str) -> Floats:
        """Read a column as numbers: NaN where it is blank, and infinity where the expert was unable."""
        if column not in self._numbers:
            self._numbers[column] = self._as_numbers(column)
        return self._numbers[column]

    def _as_numbers(self, column: str) -> Floats:
        cells = self._column(column)
        if cells is not None and cells.dtype.kind in "if":
            numbers: Floats = cells.to_numpy(dtype=float, na_value=np.nan)
            if not (np.abs(numbers) > LARGEST).any():
                return numbers
        if (coded := self.coded(column)) is self._blank:
            return self._no_numbers
        values = np.empty(len(coded.names))
        for code, text in enumerate(coded.names):
            try:
                values[code] = self._read(text, column)
            except Refused as refusal:
                self.refuse((coded.codes == code).argmax(), column, str(refusal))
        return np.broadcast_to(values, len(self)) if len(values) == 1 else values[coded.codes]

    def filled(self, column: str) -> Bools:
        if column not in self._columns and column not in self._coded:
            return np.zeros(self._length, dtype=bool)
        return ~np.isnan(self.numbers(column)) if column in NUMBER_COLUMNS else self.coded(column).where(bool)

    def question_codes(self) -> Ints:
        """Number the rows so that those with the same item and criterion share a number."""
        items, criteria = self.coded("item"), self.coded("criterion")
        return items.codes.astype(np.intp) * len(criteria.names) + criteria.codes

    def label_off_scale(self) -> None:
        """Treat a value of “never” as “unable” with that label in the column `off_scale`."""
        if np.isinf(self.numbers("value")).any():
            rows = np.flatnonzero(self.coded("value").where(lambda text: text.capitalize() == _NEVER))
            if len(rows):
                never = self.coded("value").renamed(lambda _: _NEVER)
                self.replace(OFF_SCALE, self.coded(OFF_SCALE).patched(rows, never))

    def of_kind(self, *kinds: str) -> Bools:
        if "kind" not in self._columns:
            return np.zeros(self._length, dtype=bool)
        return self.coded("kind").where(lambda kind: kind.casefold() in kinds)

    def _read(self, text: str, column: str) -> float:
        word = text.casefold()
        if word in _BLANK:
            return np.nan
        if word in _UNABLE or (column, text.capitalize()) == ("value", _NEVER):
            return np.nan if column in _NEVER_UNABLE else np.inf
        if column in ("min", "max") and word.lstrip("+-") == "inf":
            return np.nan
        if column == "outcome" and word in ("true", "false", "yes", "no"):
            return float(word in ("true", "yes"))
        if column == "round":
            text = word.removeprefix("round").removeprefix("r")
        if column in ("confidence", "probability") and text.endswith("%"):
            return round(read_number(text[:-1]) / (100 if column == "probability" else 1), 12)
        return read_number(text, decimal=self._decimal if "," in text or "." in text else None)

    @cached_property
    def _decimal(self) -> str | None:
        """The decimal mark that the table's unambiguous numbers use, or else the one its file suggests."""
        written = [
            cell
            for column in NUMBER_COLUMNS
            for cells in self._columns.get(column, [])
            for cell in cells.unique()
        ]
        if not any(isinstance(cell, str) and ("," in cell or "." in cell) for cell in written):
            return "."
        marks = [
            mark
            for mark, sure in _SURE_DECIMAL.items()
            if any(isinstance(cell, str) and sure.fullmatch(cell.strip()) for cell in written)
        ]
        return marks[0] if len(marks) == 1 else None if marks else self._frame.attrs.get("decimal")
