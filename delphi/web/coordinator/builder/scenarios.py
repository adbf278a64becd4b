"""The builder's page for generating scenarios from factors' levels."""

import re
from collections.abc import Sequence
from math import prod

from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.formatting import count
from delphi.protocol.answer_orders import surviving
from delphi.protocol.editing import edits
from delphi.protocol.editing.edits import Data
from delphi.protocol.study import Protocol
from delphi.questions.base import BaseItem
from delphi.web.coordinator.access import show_refusal_on
from delphi.web.coordinator.builder.items import kept_items, new_items_kind
from delphi.web.coordinator.builder.pages import (
    AnyDraft,
    draft_page,
    draft_protocol,
    draft_routes,
    redirect_in_draft,
    save,
)
from delphi.web.pages import form_text
from delphi.workflow.core.audit import digest

routes = draft_routes("scenarios")

_FIELDS = ("factors", "omit", "text", "domain", "replace")


def _lines(name: str) -> list[str]:
    return [line.strip() for line in form_text(name).splitlines() if line.strip()]


def _named(text: str, example: str) -> tuple[str, str]:
    name, *rest = (part.strip() for part in re.split(r"[:\t]", text, maxsplit=1))
    if not (name and any(rest)):
        raise Refused(f"Write “{text[:60]}” like this: {example}.")
    return name, rest[0]


def _parts(text: str) -> list[str]:
    return [part.strip() for part in re.split(r"[;\t]", text) if part.strip()]


def _sent_factors() -> Data:
    factors: dict[str, list[str]] = {}
    for line in _lines("factors"):
        name, levels = _named(line, "Age: under 65; 65 to 80; over 80")
        if name in factors:
            raise Refused(f"The factor “{name[:60]}” is there twice.")
        factors[name] = _parts(levels)
        if len(factors[name]) < 2:
            raise Refused(
                f"The factor “{name[:60]}” needs at least two levels, with semicolons between them."
            )
    if not factors:
        raise Refused("Type the factors, one a line.")
    omit = []
    for line in _lines("omit"):
        pairs = [_named(part, "Age: under 65; Frailty: severe") for part in _parts(line)]
        if len(dict(pairs)) < len(pairs):
            raise Refused(f"“{line[:60]}” names a factor twice. Give each combination a line of its own.")
        omit.append(dict(pairs))
    return {"factors": factors, "omit": omit}


def _with_scenarios(draft: AnyDraft, protocol: Protocol) -> tuple[Protocol, Sequence[BaseItem]]:
    """Return the protocol as it would be with the form's scenarios, and those scenarios."""
    kept, kind = kept_items(draft, protocol), new_items_kind(protocol)
    taken = {item.id.rpartition("-")[0] for item in kept}
    pattern = {"id": edits.unused_name("scenario", taken), **_sent_factors()}
    pattern |= {name: form_text(name) for name in ("text", "domain") if form_text(name)}
    asked = edits.usual_format(protocol, kind) if kind else {}
    after = edits.edited(protocol, items=[*kept, asked | pattern], orders=())
    if orders := surviving(protocol.orders, after.items, after.criteria_by_id):
        after = edits.edited(after, orders=orders)
    return after, after.items[len(kept) :]


def _counted(draft: AnyDraft) -> str:
    """Identify what a count was made for, so that nothing is added that was not counted first."""
    return digest(draft.revision, [_lines(name) for name in _FIELDS])[:16]


@routes.get("/scenarios")
def scenarios(draft: AnyDraft, error: str | None = None, count: Data | None = None) -> Response:
    protocol = draft_protocol(draft)
    return draft_page("scenarios", draft, error, protocol=protocol, count=count)


@routes.post("/scenarios")
@show_refusal_on(scenarios)
def generate(draft: AnyDraft) -> Response:
    after, made = _with_scenarios(draft, draft_protocol(draft))
    if not (form_text("add") and form_text("counted") == _counted(draft)):
        sizes = [len(levels) for levels in _sent_factors()["factors"].values()]
        questions = sum(len(after.questions_of(item.id)) for item in made)
        return scenarios(
            draft,
            count={
                "made": made,
                "sizes": sizes,
                "combinations": prod(sizes),
                "questions": questions,
                "of": _counted(draft),
            },
        )
    shown = draft_protocol(draft)
    save(draft, lambda protocol: after if protocol is shown else _with_scenarios(draft, protocol)[0])
    return redirect_in_draft(draft, "items", f"Added {count(len(made), 'scenario')}.")
