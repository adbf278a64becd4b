"""A pasted or uploaded list, with the choices that were made in its preview.

The list travels in the page, so nothing is stored until it is added.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from flask import request

from delphi.errors import Refused, located
from delphi.files.column_names import column_letters
from delphi.files.limits import MOST_LIST_COLUMNS, MOST_LIST_ROWS
from delphi.files.lists.grid import FILTER, MOST_FILTER_VALUES, ListLayout, ListReview, list_texts
from delphi.files.mapping import Preview, preview
from delphi.formatting import count
from delphi.web.pages import form_number, form_text
from delphi.web.security import LARGEST_REQUEST
from delphi.workflow.core.audit import digest

_FILTER_LABEL = {FILTER: "Filters the rows"}
PANEL_ROLES = {
    "email": "Email address",
    "name": "Name, or first name",
    "surname": "Surname",
    "group": "Stakeholder group",
} | _FILTER_LABEL
ITEM_ROLES = {
    "text": "Wording",
    "domain": "Domain",
    "help": "Help text",
    "kind": "Kind of question",
    "min": "Lowest value",
    "max": "Highest value",
    "limits": "Limits, as 0 to 100",
    "unit": "Unit",
    "options": "Options",
    "criteria": "Its criteria, if not all",
    "target": "Target",
    "id": "Id",
} | _FILTER_LABEL
_SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "bar": "|"}
_ROW_FIELDS = ("list.header", "list.skip", "list.domain_rows")
_LONGEST_CARRIED_SHEET = 500_000

Review = TypeVar("Review", bound=ListReview)


@dataclass(frozen=True)
class SentList(Generic[Review]):
    text: str
    review: Review
    labels: Mapping[str, str]
    sheets: Mapping[str, str]
    """The text of each sheet of a workbook. It is empty for one that is too long to travel in the page."""
    mistyped_rows: list[str]
    """The texts that were typed in a field for row numbers, and could not be read as such."""
    needs_preview: bool

    @property
    def preview(self) -> Preview:
        return preview(self.review.mapping)

    @property
    def separator(self) -> str:
        return next((name for name, mark in _SEPARATORS.items() if mark == self.review.layout.separator), "")

    @property
    def shown_with(self) -> dict[str, str]:
        """Return the hidden fields by which the next request knows what its choices refer to."""
        grid = self.review.grid
        facts = {"text": _digest(self.text), "width": grid.width, "height": len(grid.sheet)}
        return {
            f"list.was.{name}": str(fact) for name, fact in (facts | {"separator": self.separator}).items()
        }

    @property
    def omissions(self) -> str:
        """Say how many rows were left out, for the message that the list was added."""
        mapping = self.review.mapping
        rows = len(mapping.titles) + len(mapping.rows_left_out) + len(self.review.problems)
        return f" Left out: {count(rows, 'row')}." if rows else ""

    def filter_values(self, column: int) -> list[tuple[str, int]]:
        return self.review.values_of(column).most_common(MOST_FILTER_VALUES)


def is_list_field(name: str) -> bool:
    return name.startswith(("list.", "role."))


def _digest(text: str) -> str:
    return digest(text.rstrip().splitlines())[:16]


def _row_numbers(name: str) -> set[int] | None:
    """Read a field such as `3, 7-9`, or return None if it holds anything but rows of the list."""
    rows, height = set[int](), min(form_number("list.was.height"), MOST_LIST_ROWS)
    for part in re.findall(r"[^\s,;]+", re.sub(r"\s?[-–]\s?", "-", form_text(name))):
        ends = [int(end) for end in part.split("-")] if re.fullmatch(r"\d{1,6}(-\d{1,6})?", part) else []
        if not ends or max(ends) > height or len(rows) > height:
            return None
        rows.update(range(min(ends), max(ends) + 1))
    return rows


def _mistyped_rows() -> list[str]:
    return [form_text(name) for name in _ROW_FIELDS if _row_numbers(name) is None]


def _sent_layout(labels: Mapping[str, str]) -> ListLayout:
    form, roles, only = request.form, {}, {}
    for column in range(min(form_number("list.was.width"), MOST_LIST_COLUMNS)):
        if (role := form_text(f"role.{column_letters(column)}")) in labels:
            roles[column] = role
        if role == FILTER and f"list.only.{column}" in form:
            names = (f"list.only.{column}.{place}" for place in range(MOST_FILTER_VALUES))
            only[column] = [form[name] for name in names if name in form]
    return ListLayout(
        separator=_SEPARATORS.get(form_text("list.separator")),
        header=max(_row_numbers("list.header") or [0]),
        roles=roles,
        only=only,
        skip=_row_numbers("list.skip"),
        domain_rows=_row_numbers("list.domain_rows"),
        keep_numbers=bool(form_text("list.keep_numbers")),
    )


def _sent_sheets(field: str, size: Callable[[str], int]) -> tuple[str, dict[str, str], bool]:
    """Return the list's text, a workbook's sheets, and whether the text has just come from a file."""
    form, upload = request.form, request.files.get("file")
    text = form.get(field, "").replace("\0", "")
    if upload:
        if text.strip() and _digest(text) != form_text("list.was.text"):
            raise Refused("Either paste or choose a file, not both. Empty the box to use a file.")
        with located(f"The file {upload.filename}"):
            if len(content := upload.read()) > LARGEST_REQUEST:
                raise Refused(f"is larger than the limit of {LARGEST_REQUEST // 1_000_000} MB.")
            sheets = list_texts(content)
        name = max(sheets, key=lambda name: size(sheets[name]))
        return sheets[name], sheets if len(sheets) > 1 else {}, True
    sheets = {name.removeprefix("list.sheet."): form[name] for name in form if name.startswith("list.sheet.")}
    if chosen := sheets.get(form.get("list.read_sheet", "")):
        return chosen, sheets, True
    return text, sheets, False


def read_sent_list(
    read: Callable[[str, ListLayout], Review],
    labels: Mapping[str, str],
    *,
    field: str = "pasted",
    size: Callable[[str], int] = len,
) -> SentList[Review]:
    """Read the form's list. Of a workbook's sheets, the one with the greatest `size` is read first."""
    text, sheets, is_new = _sent_sheets(field, size)
    show_preview = "list.preview" in request.form or (is_new and bool(sheets))
    if is_new or "list.was.text" not in request.form:
        review = read(text, ListLayout())
    elif form_text("list.separator") != form_text("list.was.separator"):
        review, show_preview = (
            read(text, ListLayout(separator=_SEPARATORS.get(form_text("list.separator")))),
            True,
        )
    elif _digest(text) == form_text("list.was.text"):
        review = read(text, _sent_layout(labels))
    else:
        # The list was edited. The choices stand as far as they still fit it, and are shown again.
        review, said = read(text, ListLayout()), _sent_layout(labels)
        if review.grid.width == form_number("list.was.width"):
            if len(review.grid.sheet) != form_number("list.was.height"):
                show_preview |= bool(said.skip or said.domain_rows)
                said = replace(said, header=None, skip=None, domain_rows=None)
            fresh, review = review, read(text, replace(said, separator=review.layout.separator))
            show_preview |= bool(fresh.mapping.ambiguities or review.mapping.rows_left_out)
            show_preview |= (fresh.layout.roles, fresh.layout.header) != (
                review.layout.roles,
                review.layout.header,
            )
        else:
            show_preview = True
    carried = {name: each * (len(each) <= _LONGEST_CARRIED_SHEET) for name, each in sheets.items()}
    mistyped = [] if is_new else _mistyped_rows()
    return SentList(
        text, review, labels, carried, mistyped, show_preview or bool(mistyped or review.mapping.ambiguities)
    )
