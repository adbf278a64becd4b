"""The user's instructions for reading their files, from a command or a page. They override any guess."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from delphi.errors import Refused
from delphi.files.mapping import Option
from delphi.questions.scales import Scale


class Instructions(BaseModel):
    """How to read one sheet, or one part of it. Fields are named after options; an empty one is proposed."""

    sheet: str = ""
    rows: str = ""
    columns: str = ""
    header: str = ""
    expert: str = ""
    group: str = ""
    round_column: str = ""
    round: str = ""
    """The round's number, where several sheets or files hold one round between them."""
    item: str = ""
    criterion: str = ""
    criterion_at: str = ""
    """Where each heading names its criterion: at the `start` or the `end`."""
    items_in_rows: bool = False
    role: list[str] = []
    reasons: str = ""
    same: str = ""

    def with_option(self, name: str, value: str) -> "Instructions":
        given = {"role": [*self.role, value], "items-in-rows": True}.get(name, value)
        return self.model_copy(update={name.replace("-", "_"): given})


@dataclass(frozen=True)
class ReadingRules:
    """The reading options that hold for all the files."""

    repeats: Literal["keep", "first", "last"] = "keep"
    unfinished: Literal["keep", "drop"] = "keep"
    match: Literal["wording", "id", "order"] = "wording"
    ids: Literal["", "text", "number"] = ""
    """Whether `001` and `1` are two experts or one. Where that matters and this is empty, it is asked."""
    scale: Scale | None = None
    """Ratings off this scale are refused."""
    needs_scale: bool = False
    """Whether a scale is asked for where the ratings do not bear out 1 to 9."""


PART_OPTIONS = [name.replace("_", "-") for name in Instructions.model_fields]
_SPLITTING = ("sheet", "rows", "columns")
_FOR_ONE = re.compile(r"@(\d{1,3}):(.*)", re.DOTALL)

Part = tuple[int, Instructions]
"""A file's place among the files, and how to read it."""


def for_part(number: int, options: Sequence[Option]) -> list[Option]:
    """Return the same options, restricted to one part. Parts are numbered from 1."""
    return [
        (name, f"@{number}:{value}" if name in PART_OPTIONS and value else value) for name, value in options
    ]


def _applied(parts: Sequence[Part], name: str, values: Sequence[str]) -> list[Part]:
    if len(values) < 2 or name == "role":
        for value in values:
            parts = [(file, given.with_option(name, value)) for file, given in parts]
        return [*parts]
    if len(parts) == 1 and name in _SPLITTING:
        parts = [*parts] * len(values)
    if len(parts) != len(values):
        raise Refused(f"Give --{name} once, or once for each file.")
    return [
        (file, given.with_option(name, value)) for (file, given), value in zip(parts, values, strict=True)
    ]


def with_options(parts: Sequence[Part], options: Sequence[Option]) -> list[Part]:
    """Apply a command's options to the parts that are read.

    An option holds for all parts, or is given once for each, or starts with `@2:` for the second. A single
    part that is given several sheets, sets of rows or sets of columns becomes one part for each.
    """
    parts, single = [*parts], dict[tuple[str, int], list[str]]()
    for name in PART_OPTIONS:
        common = []
        for value in (value for own, value in options if own == name):
            if found := _FOR_ONE.fullmatch(value):
                single.setdefault((name, int(found[1])), []).append(found[2])
            else:
                common.append(value)
        parts = _applied(parts, name, common)
    for (name, number), values in single.items():
        if not 1 <= number <= len(parts):
            raise Refused(f"--{name} is given for @{number}, but there is no such file or round.")
        parts[number - 1 : number] = _applied(parts[number - 1 : number], name, values)
    return parts
