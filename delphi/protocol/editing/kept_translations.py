"""Keeping translations through edits. One whose original changed stays, and is marked to be checked."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from delphi.protocol.study import Protocol
from delphi.protocol.translation import Path, Translation, texts_in, translation_from


class Kept(NamedTuple):
    """A translated text and its original. The original is empty if the text is still to be checked."""

    original: str
    text: str


def memory_of(protocol: Protocol, language: str) -> dict[Path, Kept]:
    """Pair each of a protocol's texts with its translation, which may be empty."""
    texts, to_check = (
        texts_in(protocol, language),
        set(protocol.translations.get(language, Translation()).to_check),
    )
    return {
        path: Kept("" if path in to_check else original, texts.get(path, ""))
        for path, original in protocol.originals.items()
    }


def former_paths(before: Protocol, after: Protocol) -> dict[Path, Path]:
    """Map each renamed domain and outcome to its path under its old name."""
    old, new = before.originals, after.originals
    gone, come = ([p for p in a if p[0] == "outcomes" and p not in b] for a, b in ((old, new), (new, old)))
    found = dict(zip(come, gone, strict=False))
    for item in after.items:
        was = before.items_by_id.get(item.id)
        if was and was.domain and ("domains", was.domain) not in new:
            found["domains", item.domain] = "domains", was.domain
    return found


def recalled(
    memory: Mapping[Path, Kept], protocol: Protocol, former: Mapping[Path, Path] = {}
) -> dict[Path, Kept]:
    """Find a translation for each of a protocol's texts.

    Options and labels keep theirs if they move, and a new text gets that of the same words elsewhere.
    """
    wanted, found = protocol.originals, {}
    anywhere = {each.original: each for each in memory.values() if each.text}
    in_list = {(path[:-1], each.original): each for path, each in memory.items() if isinstance(path[-1], int)}
    still_listed = {(path[:-1], text) for path, text in wanted.items() if isinstance(path[-1], int)}
    for path, original in wanted.items():
        own = memory.get(path)
        if isinstance(path[-1], int):
            has_moved = own and (path[:-1], own.original) in still_listed
            own = in_list.get((path[:-1], original)) or (None if has_moved else own)
        if path in former and not (own and own.text):
            own = memory.get(former[path])
        if own and own.original == original:
            found[path] = own
        elif known := anywhere.get(original):
            found[path] = known
        elif own and own.text:
            found[path] = Kept("", own.text)
    return found


def kept_through(before: Protocol, after: Protocol, language: str) -> dict[Path, Kept]:
    return recalled(memory_of(before, language), after, former_paths(before, after))


def as_translation(protocol: Protocol, kept: Mapping[Path, Kept]) -> dict[str, Any]:
    to_check = [path for path, each in kept.items() if not each.original]
    return translation_from(protocol, {path: each.text for path, each in kept.items()}, to_check)
