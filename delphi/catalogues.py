"""Bring the catalogues up to date with the source: `python -m delphi.catalogues [NEW-CODE]`."""

import ast
import re
import sys
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

from babel.messages import Catalog, Message
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

from delphi.i18n import CATALOGUES, shipped_languages, validate_language
from delphi.protocol.editing.study_templates import scales
from delphi.protocol.rules.presets import rule_presets
from delphi.protocol.rules.rule import Rule
from delphi.protocol.welcome.lesson import read_lesson
from delphi.resources import TEMPLATES

_JINJA = {"trimmed": "true", "newstyle_gettext": "true", "trim_blocks": "true", "silent": "false"}


def _messages_in(path: Path) -> Iterator[str | tuple[str, ...]]:
    if path.suffix in (".html", ".txt"):
        yield from (message for _line, message, *_more in extract_from_file("jinja2", path, options=_JINJA))
    elif path.suffix == ".py":
        # Before Python 3.12, Babel's own reader misses a message inside an f-string.
        for call in ast.walk(ast.parse(path.read_bytes())):
            match call:
                case ast.Call(ast.Name("_" | "N_"), [ast.Constant(str(message)), *_]):
                    yield message
                case ast.Call(ast.Name("ngettext"), [ast.Constant(str(one)), ast.Constant(str(many)), *_]):
                    yield one, many


def extracted() -> Catalog:
    """Return every message in the code, the templates, the lesson, the scales and the rules."""
    found, package = Catalog(), Path(__file__).parent
    for path in sorted({*package.rglob("*.py"), *TEMPLATES.rglob("*.*")}):
        if re.search(rb"\bN?_\(|gettext\(|{%-? *trans", path.read_bytes()):
            for message in _messages_in(path):
                found.add(message, locations=[(path.relative_to(package.parent).as_posix(), 0)])
    read_lesson(lambda text: str(found.add(text, locations=[("config/lesson.toml", 0)]).id))
    for scale in scales().values():
        for text in (
            *scale.get("anchors", ()),
            *(scale["scale"] if isinstance(scale["scale"], list) else ()),
        ):
            found.add(text, locations=[("config/scales.toml", 0)])
    for name in rule_presets():
        for outcome in Rule(name=name).possible_outcomes:
            found.add(outcome.label, locations=[("config/rules.toml", 0)])
    return found


def _forms(text: object) -> list[str]:
    return list(text) if isinstance(text, list | tuple) else [str(text or "")]


def _placeholders(text: str) -> set[str]:
    return set(re.findall(r"%(?:\(\w+\)\w|%)?|</?\w+", text))


def _problem(message: Message) -> str | None:
    if message.fuzzy or not all(_forms(message.string)):
        return "not translated"
    wanted = [_placeholders(form) for form in _forms(message.id)]
    return (
        None
        if all(_placeholders(form) in wanted for form in _forms(message.string))
        else "placeholders differ"
    )


def updated(code: str, messages: Catalog) -> Catalog:
    """Return a language's catalogue, updated to hold exactly these messages."""
    catalogue = Catalog(code.replace("-", "_"), header_comment="# delphi", project="delphi", fuzzy=False)
    if (path := CATALOGUES / f"{code}.po").exists():
        with path.open("rb") as file:
            catalogue = read_po(file, abort_invalid=True)
    # Babel shares new messages between catalogues, so one language's words would show in the next.
    catalogue.update(deepcopy(messages), no_fuzzy_matching=True, update_creation_date=False)
    return catalogue


def faults(catalogue: Catalog) -> list[str]:
    """List the messages that are untranslated or whose placeholders differ from the English."""
    return [
        f"{fault}: {message.id!r}" for message in catalogue if message.id and (fault := _problem(message))
    ]


def main(*new: str) -> int:
    messages, incomplete = extracted(), False
    for code in dict.fromkeys([*shipped_languages()[1:], *map(validate_language, new)]):
        catalogue = updated(code, messages)
        for message in catalogue:
            # Babel takes "30% of" for a placeholder, and editors then reject a good translation.
            if "%(" not in str(message.id):
                message.flags.discard("python-format")
        with (CATALOGUES / f"{code}.po").open("wb") as file:
            write_po(file, catalogue, width=0, ignore_obsolete=True, include_lineno=False)
        for fault in faults(catalogue):
            print(f"{code}.po: {fault}")
            incomplete = True
    return int(incomplete)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
