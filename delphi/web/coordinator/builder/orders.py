"""The builder's page for orders, along which answers should not rise or should not fall."""

import re

from flask import request
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.formatting import listed
from delphi.protocol.answer_orders import Order, measure
from delphi.protocol.editing import edits
from delphi.protocol.editing.edits import Data
from delphi.protocol.scenarios import levels_of
from delphi.protocol.study import Protocol
from delphi.protocol.validation import checked
from delphi.web.coordinator.access import show_refusal_on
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

routes = draft_routes("orders")

_MOST_OFFERED = 50


def _key(order: Order) -> str:
    return digest(order.model_dump_json())[:12]


def _in_a_row(steps: list[str]) -> str:
    shown = [each if len(each) <= 80 else f"{each[:79]}…" for each in steps]
    return " → ".join(shown if len(shown) <= 10 else [*shown[:8], "…", shown[-1]])


def orders_in_words(protocol: Protocol) -> dict[str, str]:
    """Say each order in a sentence, by a key that identifies it."""
    levels, said = levels_of(protocol.items) if protocol.orders else {}, {}
    for order in protocol.orders:
        names = [protocol.criteria_by_id[id].name for id in order.criteria]
        if order.is_along_criteria:
            along, names = f"for each item along {_in_a_row(names)}", []
        elif order.factor:
            along = f"with {order.factor}: {_in_a_row([*(order.levels or levels[order.factor])])}"
        else:
            along = f"along {_in_a_row([protocol.items_by_id[id].text for id in order.items])}"
        on = f" on {listed([f'“{name[:60]}”' for name in names])}" if names else ""
        said[_key(order)] = f"Answers{on} should not {order.should_not} {along}"
    return said


@routes.get("/orders")
def orders(draft: AnyDraft, error: str | None = None) -> Response:
    protocol = draft_protocol(draft)
    factors = [(name, _in_a_row(own)) for name, own in levels_of(protocol.items).items() if len(own) > 1]
    return draft_page(
        "orders",
        draft,
        error,
        protocol=protocol,
        orders=orders_in_words(protocol),
        criteria=[each for each in protocol.criteria if measure(each.question)],
        factors=factors[:_MOST_OFFERED],
    )


def _sent_items(protocol: Protocol) -> list[str]:
    ids, typed = [], re.sub(r"\s*[-–]\s*", "-", form_text("numbers"))
    for part in re.findall(r"[^\s,;]+", typed)[:200]:
        ends = list(map(int, part.split("-"))) if re.fullmatch(r"\d{1,5}(-\d{1,5})?", part) else [0]
        if not 1 <= ends[0] <= ends[-1] <= len(protocol.items):
            raise Refused(f"“{part[:30]}” does not name items of the list. Write their numbers like 3, 5-7.")
        ids += [item.id for item in protocol.items[ends[0] - 1 : ends[-1]]]
    return ids


def _sent_orders(protocol: Protocol) -> list[Data]:
    shared = {"should_not": form_text("should_not"), "criteria": request.form.getlist("criteria")}
    if form_text("along") == "criteria":
        return [shared]
    if protocol.criteria and not shared["criteria"] and "criteria_shown" in request.form:
        raise Refused("Tick the criteria on which the order holds.")
    if len(shared["criteria"]) == sum(bool(measure(each.question)) for each in protocol.criteria):
        shared["criteria"] = []
    if form_text("along") == "items":
        ids = _sent_items(protocol)
        has_criteria = any(protocol.criteria_of(protocol.items_by_id[id]) for id in ids[:1])
        return [shared | {"items": ids} | ({} if has_criteria else {"criteria": []})]
    if not (factors := request.form.getlist("factor")):
        raise Refused("Tick at least one factor.")
    levels = levels_of(protocol.items)
    return [shared | {"factor": name, "levels": levels.get(name, [])} for name in factors]


@routes.post("/orders")
@show_refusal_on(orders)
def change_orders(draft: AnyDraft) -> Response:
    def change(protocol: Protocol) -> Protocol:
        added = [] if form_text("remove") else [checked(Order, each) for each in _sent_orders(protocol)]
        found = {_key(order): order for order in (*protocol.orders, *added)}
        found.pop(form_text("remove"), None)
        return edits.edited(protocol, orders=list(found.values()))

    save(draft, change)
    return redirect_in_draft(draft, "orders", "The order is removed." if form_text("remove") else "Saved.")
