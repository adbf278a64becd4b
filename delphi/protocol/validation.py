"""Validates settings, and turns pydantic's errors into one plain message."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from delphi.errors import Refused
from delphi.protocol.answer_orders import Order
from delphi.protocol.criteria import Criterion
from delphi.protocol.rules.rule import Rule
from delphi.protocol.scenarios import Factors
from delphi.questions import KINDS

Model = TypeVar("Model", bound=BaseModel)


def checked(model: type[Model], given: Any, *, edit_of: BaseModel | None = None) -> Model:
    """Validate `given` as the model, or raise `Refused` with the place and cause of one error.

    A plan reuses what it has in common with the one that it is an `edit_of`.
    """
    try:
        return model.model_validate(given, context=edit_of)
    except ValidationError as error:
        # A misspelt key is also reported as a missing one; the misspelling is the cause.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise Refused(_explain(first, model, given)) from None


def _explain(fault: Mapping[str, Any], model: type[BaseModel], given: Any) -> str:
    place = _place(fault["loc"], given)
    if fault["type"] == "missing":
        return f"{place} is missing."
    if fault["type"] == "extra_forbidden":
        known = {
            *model.model_fields,
            *Order.model_fields,
            *Factors.model_fields,
            "opens",
            "closes",
            "reminders",
            *Criterion.model_fields,
            *Rule.model_fields,
        }
        known.update(name for kind in KINDS.values() for name in kind.model_fields)
        near = get_close_matches(str(fault["loc"][-1]).lower(), sorted(known - {fault["loc"][-1]}), n=1)
        return f"{place} is not a setting here." + (f" Did you mean “{near[0]}”?" if near else "")
    cause = _cause(fault)
    stop = "" if cause.endswith("?") else "."
    return f"{place}: {cause}{stop}" if place else f"{cause}{stop}"


def _cause(fault: Mapping[str, Any]) -> str:
    limits = fault.get("ctx", {})
    match fault["type"]:
        case "too_long":
            return f"there are {len(fault['input']):,}, and the limit is {limits['max_length']:,}"
        case "too_short":
            return f"there must be at least {limits['min_length']}"
        case "string_too_long":
            return f"it has {len(fault['input']):,} characters, and the limit is {limits['max_length']:,}"
        case "string_too_short":
            return "it is empty"
        case "string_pattern_mismatch":
            return "use only letters, digits, hyphens and underscores"
        case "int_parsing" | "int_from_float":
            return "it should be a whole number"
        case "float_parsing":
            return "it should be a number"
        case "tuple_type" | "list_type":
            return "it should be a list, in square brackets"
        case "model_type" | "dict_type":
            return "it should be a table of settings"
    return str(fault["msg"]).removeprefix("Value error, ").replace("Input should", "it should")


def _place(path: tuple[int | str, ...], given: Any) -> str:
    """Put an error's location in words: ("items", 1, "min") becomes item 2 (revision), “min”."""
    match path:
        case ("items" | "rounds" | "criteria" | "orders" as section, int(index), *rest):
            entry, noun = given[section][index], "criterion" if section == "criteria" else section[:-1]
            name = f" ({entry['id']})" if isinstance(entry, dict) and "id" in entry else ""
            return f"{noun} {index + 1}{name}" + (f", {_place(tuple(rest), entry)}" if rest else "")
    keys = [key for key in path if isinstance(key, str)]
    return f"“{'.'.join(keys)}”" if keys else ""
