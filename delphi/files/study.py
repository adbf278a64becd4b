"""Reads and writes the study file, which holds a protocol as TOML."""

import io
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

import tomli_w

from delphi.errors import Refused, located
from delphi.files.archive import unzipped, zipped
from delphi.files.lists.panel_file import read_panel
from delphi.files.text import decode, read_bytes
from delphi.protocol.panel import Invitee
from delphi.protocol.study import OWN_FILES, Protocol
from delphi.protocol.validation import checked
from delphi.questions.base import BaseItem
from delphi.questions.dossier import LARGEST_ATTACHMENT, LARGEST_EVIDENCE, Attachment

LARGEST_STUDY_FILE = 10_000_000
_KEY = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?m)(?:^[ \t]*+\[*+|[{{,])(?:{_KEY}\.){{50}}")

Opener = Callable[[str], bytes]
"""A function that returns an attachment's content, given its name."""


def _attach(study: dict[str, Any], opener: Opener) -> None:
    """Put each attachment's content where the study names it. Malformed entries are left to validation."""
    items, opener = study.get("items"), cache(opener)
    for number, item in enumerate(items if isinstance(items, list) else [], 1):
        match item:
            case {"dossier": {"attachments": list(attachments)}}:
                with located(f"item {number} ({item.get('id', 'no id')})"):
                    attachments[:] = [_loaded(entry, opener) for entry in attachments]
    for section, key in OWN_FILES:
        if isinstance(settings := study.get(section), dict) and (given := settings.get(key)):
            with located(f"“{section}.{key}”"):
                is_list = isinstance(given, list)
                settings[key] = (
                    [_loaded(entry, opener) for entry in given] if is_list else _loaded(given, opener)
                )


def _loaded(entry: Any, opener: Opener) -> dict[str, Any]:
    given = entry if isinstance(entry, dict) else {"file": entry}
    if not isinstance(name := given.get("file"), str) or not name.isprintable():
        raise Refused('an attachment must name its file, as in attachments = ["trials.pdf"].')
    with located(f"the attachment “{name}”"):
        return {**given, "file": Path(name).name, "content": opener(name)}


def load_attachments(study: dict[str, Any], folder: Path) -> None:
    def opener(name: str) -> bytes:
        # A study file may come from someone else, and must not hand this machine's other files to a panel.
        path = Path(os.path.realpath(folder / name))
        if not path.is_relative_to(folder.resolve()):
            raise Refused("must be in the study file’s folder, or in one below it.")
        return read_bytes(path, limit=LARGEST_ATTACHMENT)

    _attach(study, opener)


def _holds_nul(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_nul, [*value, *value.values()] if isinstance(value, dict) else value))
    return isinstance(value, str) and "\0" in value


def _parsed(content: bytes) -> dict[str, Any]:
    if len(content) > LARGEST_STUDY_FILE:
        raise Refused(f"is larger than the limit of {LARGEST_STUDY_FILE // 1_000_000} MB.")
    text = re.sub(r"\r\n?", "\n", decode(content))
    if _DEEP_KEY.search(text):  # the parser would take time and memory by the square of its length
        raise Refused("is nested too deeply to be a study file.")
    try:
        has_nul = _holds_nul(study := tomllib.loads(text))
    except ValueError as error:
        spaces = " Replace any no-break space outside quotes by an ordinary one." * ("\xa0" in text)
        raise Refused(
            f'is not valid TOML: {error}. Text needs straight quotes ("…"), and a date is 2027-03-01.{spaces}'
        ) from None
    except RecursionError:
        raise Refused("is nested too deeply to be a study file.") from None
    if has_nul:  # PostgreSQL could not read it back
        raise Refused("holds the character \\u0000, which no text can. Remove it.")
    return study


def read_study(path: Path) -> tuple[Protocol, list[Invitee]]:
    with located(path):
        given = _parsed(read_bytes(path, limit=LARGEST_STUDY_FILE))
        panel = given.pop("panel", None)
        load_attachments(given, path.parent)
        protocol = checked(Protocol, given)
        if not isinstance(panel, str | dict):
            raise Refused('“panel” must name the list of invitees, as in panel = "panel.csv".')
    return protocol, read_panel(panel, path.parent)


def read_uploaded_study(content: bytes) -> Protocol:
    """Read an uploaded study file, or a ZIP file of one and its attachments. No local file is read."""
    is_zipped = content.startswith(b"PK\x03\x04")
    files = unzipped(io.BytesIO(content), LARGEST_EVIDENCE) if is_zipped else {"study.toml": content}
    studies = [path for path in map(PurePosixPath, files) if path.suffix == ".toml" and path.name[0] != "."]
    if len(studies) != 1:
        raise Refused("must hold one study file, whose name ends in .toml.")

    def opener(name: str) -> bytes:
        if (inside := str(studies[0].parent / name)) not in files:
            raise Refused(
                "was not uploaded. Put the study file and its attachments in one ZIP file, and upload that."
            )
        if len(files[inside]) > LARGEST_ATTACHMENT:
            raise Refused(f"is larger than the limit of {LARGEST_ATTACHMENT // 1_000_000} MB.")
        return files[inside]

    _attach(given := _parsed(opener(studies[0].name)), opener)
    given.pop("panel", None)
    return checked(Protocol, given)


def _archived(attachment: Attachment) -> str:
    """Return the attachment's path in the archive. It includes the digest, since two may have one name."""
    folder = "evidence" if type(attachment) is Attachment else "files"
    return f"{folder}/{attachment.digest[:8]}/{attachment.file}"


def _written_file(attachment: Attachment) -> dict[str, Any]:
    return attachment.model_dump(exclude={"digest", "size"}, exclude_defaults=True) | {
        "file": _archived(attachment)
    }


def _written_item(item: BaseItem) -> dict[str, Any]:
    # Limits are always written, since other settings change their defaults.
    given = item.model_dump(include={"id", "kind", "text", "min", "max"}, exclude_none=True)
    given |= item.model_dump(exclude_defaults=True, exclude_none=True)
    if item.dossier and item.dossier.attachments:
        given["dossier"]["attachments"] = list(map(_written_file, item.dossier.attachments))
    return given


def study_text(protocol: Protocol) -> str:
    """Return the protocol as TOML. Defaults are left out, except in the rule, whose preset could change."""
    given = {"slug": protocol.slug, "title": protocol.title, "panel": "panel.csv"}
    settings = protocol.model_dump(exclude_defaults=True, exclude_none=True, exclude={"items", "criteria"})
    settings["rule"] = protocol.rule.model_dump(exclude_none=True)
    for section, key in OWN_FILES:
        if own := getattr(getattr(protocol, section), key):
            settings[section][key] = (
                list(map(_written_file, own)) if isinstance(own, tuple) else _written_file(own)
            )
    if protocol.criteria:
        settings["criteria"] = [
            _written_item(each.question) | each.model_dump(exclude_defaults=True, exclude={"question"})
            for each in protocol.criteria
        ]
    settings["items"] = [_written_item(item) for item in protocol.items]
    return tomli_w.dumps(given | settings)


def study_download(protocol: Protocol, files: Mapping[str, bytes]) -> tuple[bytes, str, str]:
    """Return the study file's content, name and media type. It is zipped with any attachments."""
    text, name = study_text(protocol).encode(), f"{protocol.slug}.toml"
    if not protocol.attachments:
        return text, name, "application/toml"
    content = zipped({name: text} | {_archived(each): files[each.digest] for each in protocol.files})
    return content, f"{protocol.slug}.zip", "application/zip"
