"""What all questions about an uncertain quantity share: a unit, limits and a scale."""

from collections.abc import Callable, Iterable, Mapping
from math import inf
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from delphi.errors import Refused
from delphi.formatting import isolated
from delphi.i18n import _
from delphi.questions.base import EntryError, Fields, Question, Row
from delphi.questions.numbers import format_for_input, read_typed


def in_percent(figures: str) -> str:
    return _("%(n)s%%", n=figures)


def read_chance(text: str) -> float:
    """Read a percentage from 0 to 100. Raises `Refused`."""
    if not 0 <= (percent := read_typed(text.strip().removesuffix("%"))) <= 100:
        raise Refused(_("Enter a chance from 0 to 100, in percent."))
    return percent


def read_each(fields: Fields, readers: Mapping[str, Callable[[str], float]]) -> dict[str, float] | None:
    """Read every field with its own reader, or return None if all are blank. Raises `EntryError`."""
    typed = {name: fields.get(name, "").strip() for name in readers}
    if not any(typed.values()):
        return None
    values, faults = {}, {}
    for name, text in typed.items():
        try:
            if not text:
                raise Refused(_("Fill this in too, or leave the whole question blank."))
            values[name] = readers[name](text)
        except Refused as refusal:
            faults[name] = str(refusal)
    if faults:
        raise EntryError(**faults)
    return values


class Quantity(Question):
    family: ClassVar[str] = "quantity"

    unit: str = Field(default="", max_length=60)
    min: float | None = None
    max: float | None = None
    scale: Literal["linear", "log"] = "linear"
    truth: float | None = None
    """The known value, which makes this a calibration question. Never shown to the panel."""
    event: bool = False
    """Whether the quantity is the probability of an event, from 0 to 1 or in percent."""
    outcome: bool | None = None
    """Whether that event happened. Never shown to the panel."""

    @model_validator(mode="before")
    @classmethod
    def _events_have_limits(cls, given: Any) -> Any:
        if isinstance(given, dict) and (given.get("event") or given.get("outcome") is not None):
            return {"min": 0, "max": 1, **given, "event": True}
        return given

    @model_validator(mode="after")
    def _limits_fit(self) -> Self:
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError("min must be below max")
        if self.scale == "log" and ((self.min or 0) < 0 or (self.max is not None and self.max <= 0)):
            raise ValueError("a log scale needs limits of zero or more")
        if self.event and (self.min != 0 or self.max not in (1, 100)):
            raise ValueError("the probability of an event needs min 0, and max 1 or 100")
        if self.truth is not None:
            if not self.limits[0] <= self.truth <= self.limits[1]:
                raise ValueError("truth must lie between min and max")
            if self.scale == "log" and self.truth <= 0:
                raise ValueError("truth must be above 0 on a log scale")
        return self

    @property
    def limits(self) -> tuple[float, float]:
        return -inf if self.min is None else self.min, inf if self.max is None else self.max

    @property
    def range_level(self) -> float:
        """The percentage of the ranges that its results show."""
        return 90

    def with_unit(self, text: str) -> str:
        if self.unit == "%":
            return in_percent(text)
        return f"{text} {isolated(self.unit)}" if self.unit else text

    def read_value(self, text: str) -> float:
        """Read one value of the quantity. Raises `Refused` if it is not a number within the limits."""
        value = read_typed(text.strip().removesuffix(self.unit))
        if self.min is not None and value < self.min:
            raise Refused(_("Enter %(least)s or more.", least=format_for_input(self.min)))
        if self.max is not None and value > self.max:
            raise Refused(_("Enter %(most)s or less.", most=format_for_input(self.max)))
        if self.scale == "log" and value <= 0:
            raise Refused(_("Enter a number above 0."))
        return value

    def read_values(self, fields: Fields, names: Iterable[str]) -> dict[str, float] | None:
        """Read a value from each named field, or return None if all are blank. Raises `EntryError`."""
        return read_each(fields, dict.fromkeys(names, self.read_value))

    @property
    def item_columns(self) -> Row:
        cells = {
            "min": self.min,
            "max": self.max,
            "scale": self.scale,
            "truth": self.truth,
            "kind": "event" if self.event else None,
            "outcome": None if self.outcome is None else float(self.outcome),
        }
        return {column: cell for column, cell in cells.items() if cell is not None}
