"""The judgments of closed rounds, under pseudonyms."""

from typing import Any, Literal, NotRequired

import numpy as np
import pandas as pd
from flask import Response
from pydantic import ConfigDict, Field, TypeAdapter, with_config
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import to_json
from typing_extensions import TypedDict, get_type_hints  # pydantic takes typing's own from Python 3.12

from delphi.store.models.studies import Study
from delphi.web.api.problems import Fault, refuse
from delphi.web.api.resource import Given, Reply, Resource
from delphi.web.downloads import judgments_download
from delphi.web.pages import current_site
from delphi.workflow.answers.judgments import cached_export, closed_rounds, export_table

routes = Resource("judgments")


class Selection(Given):
    round: int | None = Field(default=None, ge=1)
    """One closed round. Without it, all of them."""
    offset: int = Field(default=0, ge=0)
    limit: int | None = Field(default=None, ge=1)
    """The most rows. Without it, all of them."""


@with_config(ConfigDict(extra="allow", use_attribute_docstrings=True))
class Judgment(TypedDict):
    """A row of the judgments table. Empty cells are left out, and a kind may add columns of its own."""

    round: int
    expert: str
    """A pseudonym."""
    group: NotRequired[str]
    item: str
    criterion: NotRequired[str]
    kind: str
    rating: NotRequired[int | Literal["unable"]]
    probability: NotRequired[float]
    value: NotRequired[float | Literal["unable"]]
    lower: NotRequired[float]
    best: NotRequired[float | Literal["unable"]]
    upper: NotRequired[float]
    confidence: NotRequired[float]
    answer: NotRequired[str]
    reason: NotRequired[str]
    """As it was written: names are not masked."""
    reason_private: NotRequired[Literal["yes"]]
    """There if the reason is not for the panel."""
    item_version: int
    status: str


class Judgments(Reply):
    judgments: list[Judgment]
    total: int | SkipJsonSchema[None] = None
    """How many rows there are without `offset` and `limit`. It is there if you give a `limit`."""


_CONFIG = ConfigDict(coerce_numbers_to_str=True)
_CELLS = {name: TypeAdapter(hint, config=_CONFIG) for name, hint in get_type_hints(Judgment).items()}
_ROWS_AT_ONCE = 20_000


def _members(name: str, column: "pd.Series[Any]") -> list[str]:
    """Return one column as a JSON member for each row, `,"name":cell`, or "" for an empty cell."""

    def member(cell: object) -> str:
        checked = _CELLS[name].validate_python(cell) if name in _CELLS else cell
        return f",{to_json({name: checked}, inf_nan_mode='null').decode()[1:-1]}"

    codes, distinct = pd.factorize(column)
    members = ["" if cell == "" else member(cell) for cell in distinct.tolist()]
    return list(np.array([*members, ""], dtype=object)[codes])


def _as_json(table: pd.DataFrame) -> str:
    """Write the table as a JSON array.

    Each distinct cell is checked and written once a batch, which is several times as quick as a model.
    """
    batches = []
    for start in range(0, len(table), _ROWS_AT_ONCE):
        columns = (_members(str(name), each) for name, each in table[start : start + _ROWS_AT_ONCE].items())
        batches.append(",".join([f"{{{row[1:]}}}" for row in map("".join, zip(*columns, strict=True))]))
    return f"[{','.join(batches)}]"


def _rows(study: Study, query: Selection) -> tuple[pd.DataFrame, int]:
    """Return the rows that are asked for, and how many there are without `offset` and `limit`."""
    site, round = current_site(), query.round
    with site.db.read() as db:
        if round and round not in [each.number for each in closed_rounds(db, study.id)]:
            refuse(
                409, Fault(field="round", cause="No such round has closed, and only then are answers shown.")
            )
        table = (cached_export if query.limit else export_table)(site, db, study)
    table = table[table["round"] == round] if round else table
    start = min(query.offset, len(table))
    return table[start : start + min(query.limit or len(table), len(table))], len(table)


@routes.operation("GET", "/studies/<slug>/judgments", writes=Judgments, role="editor")
def list_judgments(study: Study, query: Selection) -> Response:
    """Read each expert's last answers in closed rounds."""
    rows, total = _rows(study, query)
    counted = f',"total":{total}' if query.limit else ""
    return Response(f'{{"judgments":{_as_json(rows)}{counted}}}', mimetype="application/json")


@routes.operation("GET", "/studies/<slug>/judgments.csv", role="editor")
def export_judgments(study: Study, query: Selection) -> Response:
    """Read the same as CSV, which `delphi analyze` takes."""
    return judgments_download(_rows(study, query)[0], study.slug, "utf-8")
