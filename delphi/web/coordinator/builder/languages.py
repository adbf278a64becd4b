"""The builder's pages for translating a draft's texts."""

from collections.abc import Sequence
from typing import Any

from flask import abort, request
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.i18n import language, shipped_languages
from delphi.protocol.editing import edits
from delphi.protocol.editing.round_protocol import ROUND_TEXTS, RoundProtocol
from delphi.protocol.study import Protocol
from delphi.protocol.translation import Path, Translation, texts_in, translatable, translation_from
from delphi.web.coordinator.access import show_refusal_on
from delphi.web.coordinator.builder.forms.stale_edits import is_edited, value_to_show
from delphi.web.coordinator.builder.pages import (
    AnyDraft,
    draft_page,
    draft_protocol,
    draft_routes,
    redirect_in_draft,
    save,
)
from delphi.web.pages import current_site, form_number, form_text
from delphi.web.paging import Paging
from delphi.workflow.core.audit import digest

routes = draft_routes("languages")

_ON_A_PAGE = 100


def _by_text(protocol: Protocol) -> dict[tuple[Path, str], tuple[str, str, list[Path]]]:
    """Map what identifies each form field to its place, its text and its paths in the protocol.

    A scale's words are translated once for all its items.
    """
    fields: dict[tuple[Path, str], tuple[str, str, list[Path]]] = {}
    lists: dict[str, Sequence[Any]] = {
        "items": protocol.items,
        "statements": protocol.consent.statements,
        "screening": protocol.screening.questions,
    }
    numbers = {(name, each.id): n for name, entries in lists.items() for n, each in enumerate(entries, 1)}
    for path, place, text in translatable(protocol):
        if isinstance(protocol, RoundProtocol) and path[0] not in ROUND_TEXTS:
            continue
        if path[0] in lists:
            place = place.replace(f" {path[1]}:", f" {numbers[str(path[0]), str(path[1])]}:")
        shared = path[0] == "items" and path[2] in ("anchors", "labels", "unit")
        key = path[2:] if shared else path, text
        fields.setdefault(key, ("Scale" if shared else place, text, []))[2].append(path)
    return fields


def _fields(protocol: Protocol) -> dict[tuple[Path, str], tuple[str, str, list[Path]]]:
    return current_site().rendered(protocol, "texts to translate", lambda: _by_text(protocol))


def _name(key: tuple[Path, str]) -> str:
    return digest(*key)[:12]


def _translated(protocol: Protocol, code: str) -> dict[Path, str]:
    return current_site().rendered(protocol, ("texts in", code), lambda: texts_in(protocol, code))


@routes.get("/languages")
def languages(draft: AnyDraft, error: str | None = None) -> Response:
    protocol = draft_protocol(draft)
    fields, texts = (
        _fields(protocol).values() if protocol.translations else [],
        {code: _translated(protocol, code) for code in protocol.translations},
    )
    done = {code: sum(paths[0] in texts[code] for *_, paths in fields) for code in texts}
    names = {code: language(code).name for code in (*shipped_languages(), protocol.language)}
    context = {"language": language, "names": names, "done": done, "total": len(fields)}
    return draft_page("languages", draft, error, protocol=protocol, **context)


@routes.post("/languages")
@show_refusal_on(languages)
def change_languages(draft: AnyDraft) -> Response:
    added = form_text("other") or form_text("add")

    def change(protocol: Protocol) -> Protocol:
        if added == protocol.language:
            raise Refused("That is the study’s own language.")
        kept = {code: texts for code, texts in protocol.translations.items() if code != form_text("remove")}
        given = {added: {}, **kept} if added else kept
        return edits.edited(protocol, language=form_text("own") or protocol.language, translations=given)

    save(draft, change)
    return (
        redirect_in_draft(draft, f"languages/{added}")
        if added
        else redirect_in_draft(draft, "languages", "Saved.")
    )


@routes.get("/languages/<code>")
def texts(draft: AnyDraft, code: str, error: str | None = None) -> Response:
    protocol = draft_protocol(draft)
    if code not in protocol.translations:
        abort(404)
    given, fields = _translated(protocol, code), list(_fields(protocol).items())
    paging = Paging(len(fields), _ON_A_PAGE)
    to_check = set(protocol.translations[code].to_check)
    rows = [
        (
            name := _name(key),
            place,
            text,
            stored := given.get(paths[0], ""),
            value_to_show(name, request.form.get(name), stored),
            not to_check.isdisjoint(paths),
        )
        for key, (place, text, paths) in paging.of(fields)
    ]
    more = paging.number + 1 if paging.number < paging.last else 0
    return draft_page("texts", draft, error, protocol=protocol, into=language(code), rows=rows, more=more)


@routes.post("/languages/<code>")
@show_refusal_on(texts)
def save_texts(draft: AnyDraft, code: str) -> Response:
    def change(protocol: Protocol) -> Protocol:
        given, seen = texts_in(protocol, code), set[Path]()
        to_check = set(protocol.translations.get(code, Translation()).to_check)
        for key, (_, text, paths) in _fields(protocol).items():
            name = _name(key)
            if is_edited(name, request.form.get(name), given.get(paths[0], ""), label=text[:60]):
                given |= dict.fromkeys(paths, form_text(name))
            if name in request.form:  # A field is named after its wording, so this one was on the page.
                given |= dict.fromkeys(to_check.intersection(paths), given.get(paths[0], ""))
                seen.update(paths)
        translation = translation_from(protocol, given, sorted(to_check - seen))
        return edits.edited(protocol, translations=protocol.translations | {code: translation})

    save(draft, change)
    more = form_number("next")
    return redirect_in_draft(draft, f"languages/{code}?page={more}" if more else "languages", "Saved.")
