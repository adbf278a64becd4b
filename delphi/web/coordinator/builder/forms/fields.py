"""Form fields that stand for settings of a protocol.

A field that comes back as it was shown changes nothing, so a page loses nothing that it cannot show.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from flask import request
from markupsafe import Markup

from delphi.errors import Refused, located
from delphi.formatting import plain
from delphi.protocol.editing.edits import Data
from delphi.questions.numbers import read_number
from delphi.web.coordinator.builder.forms import stale_edits
from delphi.web.pages import form_text

Control = Literal[
    "line",
    "text",
    "number",
    "tick",
    "ticks",
    "select",
    "radios",
    "lines",
    "labels",
    "numbers",
    "span",
    "weights",
]
NO_LABEL = "-"
_UNLABELLED = re.compile(r"“(?:scale|questions|(?:logo|pictures|sheets|dossier\.attachments)(?:\.file)?)”: ")
"""The keys that no field stands for, and whose refusals name the scale, question or file themselves."""


def _weight(line: str) -> tuple[str, float]:
    name, _, weight = line.replace("\t", ":").replace("=", ":").rpartition(":")
    if not name.strip():
        raise Refused(f"write “{line[:40]}” as a group, a colon and a weight.")
    return name.strip(), read_number(weight.strip())


@dataclass(frozen=True)
class Setting:
    """One form field, and the setting of the protocol that it edits."""

    path: str
    """The setting's keys in the protocol, joined by dots."""
    label: str
    control: Control = "line"
    hint: str = ""
    options: Mapping[str, str] = field(default_factory=dict)
    prefix: str = ""
    """Keeps the fields' names apart where one page edits the same setting of several things."""

    @property
    def name(self) -> str:
        return self.prefix + self.path

    def stored(self, data: Data) -> str:
        """Return the setting's stored value as the field's text."""
        value: Any = data
        for key in self.path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        match self.control:
            case _ if value is None:
                return ""
            case "tick":
                return "yes" if value else ""
            case "ticks":
                return "\n".join(each for each in self.options if each in value)
            case "number":
                return plain(value)
            case "numbers":
                return "\n".join(map(plain, value))
            case "lines" | "labels":
                return "\n".join(each or NO_LABEL for each in value)
            case "weights":
                return "\n".join(f"{name}: {plain(weight)}" for name, weight in value.items())
            case "span":
                return f"{value['min']}-{value['max']}"
        return " ".join(value.splitlines()) if self.control == "line" else str(value)

    @property
    def sent_text(self) -> str | None:
        """Return the posted text, or None if the form lacked this field.

        A box that is not ticked is never sent, so it counts as blank.
        """
        if self.control in ("tick", "ticks"):
            was_shown = self.name in request.form or f"was.{self.name}" in request.form
            return "\n".join(request.form.getlist(self.name)) if was_shown else None
        return form_text(self.name) if self.name in request.form else None

    def original(self, data: Data) -> Markup:
        return stale_edits.original(self.name, self.stored(data))

    def shown(self, data: Data) -> str:
        """Return the text to show: what was typed if the form was refused, and otherwise what is stored."""
        return stale_edits.value_to_show(self.name, self.sent_text, self.stored(data))

    def is_changed(self, data: Data) -> bool:
        return stale_edits.is_edited(self.name, self.sent_text, self.stored(data), label=self.label)

    def sent(self) -> Any:
        """Read the posted value. A blank gives None, which asks for the default."""
        text = self.sent_text or ""
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        with located(f"“{self.label}”"):
            match self.control:
                case "tick":
                    return bool(text)
                case _ if not text:
                    return None
                case "ticks":
                    return [each for each in self.options if each in lines]
                case "number":
                    return read_number(text.removesuffix("%"))
                case "numbers":
                    return [read_number(line) for line in lines]
                case "weights":
                    return dict(map(_weight, lines))
                case "lines":
                    return lines
                case "labels":
                    return ["" if line == NO_LABEL else line for line in lines]
        return text

    def put(self, data: Data) -> None:
        """Write the posted value into `data`."""
        *outer, last = self.path.split(".")
        for key in outer:
            data[key] = dict(data.get(key) or {})
            data = data[key]
        if (value := self.sent()) is None:
            data.pop(last, None)
        else:
            data[last] = value


def apply(settings: Iterable[Setting], shown: Data, onto: Data | None = None) -> Data:
    """Return a copy of `onto`, or else of `shown`, with the changes that the form made."""
    data = dict(shown if onto is None else onto)
    for setting in settings:
        if setting.is_changed(shown):
            setting.put(data)
    return data


@contextmanager
def naming_labels(settings: Iterable[Setting]) -> Iterator[None]:
    """Reword a refusal so that it names the page's labels in place of the study file's keys."""
    try:
        yield
    except Refused as refusal:
        cause = str(refusal)
        for setting in settings:
            cause = cause.replace(f"“{setting.path}”", f"“{setting.label}”")
        raise Refused(_UNLABELLED.sub("", cause)) from None


def with_files(item: Data) -> Data:
    """Return the item with the form's changes to its attachments. An empty dossier is removed."""
    dossier, dropped = item.get("dossier") or {}, request.form.getlist("detach")
    files = [each for each in dossier.get("attachments", []) if each["digest"] not in dropped]
    files += [
        {"file": each.filename, "content": each.read()} for each in request.files.getlist("attach") if each
    ]
    has_evidence = files or any(map(dossier.get, ("text", "facts", "judgments")))
    return item | {"dossier": dossier | {"attachments": files} if has_evidence else None}
