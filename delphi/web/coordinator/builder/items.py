"""The builder's pages for adding, ordering, editing and removing items."""

from functools import cache, partial

from flask import abort, request
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.files.lists.grid import ListLayout
from delphi.files.lists.items import ItemReview, review_items
from delphi.formatting import count
from delphi.protocol.criteria import CriteriaItem
from delphi.protocol.editing import edits
from delphi.protocol.editing.edits import Data
from delphi.protocol.study import Protocol
from delphi.protocol.validation import checked
from delphi.questions import KINDS
from delphi.questions.base import BaseItem, Question
from delphi.questions.rating import Rating
from delphi.web.coordinator.access import as_sentence, show_refusal_on
from delphi.web.coordinator.builder.audience import group_names, groups_field
from delphi.web.coordinator.builder.criteria import criteria_field, sent_criteria
from delphi.web.coordinator.builder.forms import explanation, item_fields
from delphi.web.coordinator.builder.forms.fields import apply, naming_labels, with_files
from delphi.web.coordinator.builder.forms.formats import Format, sent_kind
from delphi.web.coordinator.builder.forms.stale_edits import is_stale
from delphi.web.coordinator.builder.pages import (
    AnyDraft,
    RoundInBuilder,
    draft_page,
    draft_protocol,
    draft_routes,
    redirect_in_draft,
    save,
)
from delphi.web.coordinator.pasted_lists import ITEM_ROLES, SentList, read_sent_list
from delphi.web.pages import current_site, form_number, form_text
from delphi.web.paging import Paging
from delphi.workflow.core.audit import digest

routes = draft_routes("items")

ON_CRITERIA = "criteria"
"""The choice, beside the kinds, for an item that has no kind and is judged on the study's criteria."""
_A_PAGE = 100
_PASTED, _RATED = "pasted:", "rated:"


def _kinds(protocol: Protocol) -> dict[str, str]:
    return ({ON_CRITERIA: "The study’s criteria"} if protocol.criteria else {}) | item_fields.KIND_NAMES


def _sent_kind(protocol: Protocol, otherwise: str) -> str:
    """Return the kind that the form chose, which is empty for the criteria."""
    return "" if protocol.criteria and form_text("kind") == ON_CRITERIA else sent_kind(otherwise)


def new_items_kind(protocol: Protocol) -> str:
    """Return the kind that new items get. A study that opens with written answers uses its criteria later."""
    on_criteria = protocol.criteria and protocol.rounds[0].asks != "written"
    return _sent_kind(protocol, "" if on_criteria else edits.usual_kind(protocol))


def kept_items(draft: AnyDraft, protocol: Protocol) -> list[BaseItem]:
    """Return the items that stay when the form adds new ones."""
    if form_text("replace") == "all":
        return []
    gone = draft.examples if form_text("replace") == "examples" else []
    return [item for item in protocol.items if item.text not in gone]


def _usual(draft: AnyDraft, protocol: Protocol) -> Protocol:
    """Return the protocol whose scale new items start with. A round without ratings takes the study's."""
    has_ratings = any(isinstance(item, Rating) for item in protocol.items)
    return draft.live if isinstance(draft, RoundInBuilder) and not has_ratings else protocol


def _scale_fields(protocol: Protocol, prefix: str) -> Format:
    return Format(edits.blank_question(protocol, "rating"), prefix)


def _sent_scale(format: Format) -> Data:
    with naming_labels(format.settings):
        return checked(Rating, format.sent()).model_dump(include={"kind", "scale", "anchors", "off_scale"})


def _digest_of_items(protocol: Protocol) -> str:
    return current_site().rendered(
        protocol, "items", lambda: digest(protocol.model_dump_json(include={"items"}))
    )


def _place_of(protocol: Protocol, id: str) -> str:
    """Return the address of an item in the list."""
    return f"items?page={list(protocol.items_by_id).index(id) // _A_PAGE + 1}#item-{id}"


@routes.get("/")
@routes.get("/items")
def items(draft: AnyDraft, error: str | None = None, sent: SentList[ItemReview] | None = None) -> Response:
    protocol = draft_protocol(draft)
    return draft_page(
        "items",
        draft,
        error,
        protocol=protocol,
        paging=Paging(len(protocol.items), _A_PAGE),
        kinds=_kinds(protocol),
        usual=new_items_kind(protocol) or ON_CRITERIA,
        pasted_scale=_scale_fields(_usual(draft, protocol), _PASTED),
        rated_scale=_scale_fields(protocol, _RATED),
        rated=sum(isinstance(item, Rating) for item in protocol.items),
        sent=sent,
        pasted=sent.text if sent else request.form.get("pasted", ""),
        all_items=_digest_of_items(protocol),
        status=422 if error or (sent and sent.review.problems) else 200,
    )


@routes.post("/items")
@show_refusal_on(items)
def add(draft: AnyDraft) -> Response:
    def read(protocol: Protocol, text: str, said: ListLayout) -> ItemReview:
        scale = _sent_scale(_scale_fields(_usual(draft, protocol), _PASTED))
        format_of = cache(lambda kind: scale if kind == "rating" else edits.usual_format(protocol, kind))
        return review_items(
            text,
            said,
            kind=new_items_kind(protocol),
            format_of=format_of,
            beside=kept_items(draft, protocol),
            criteria=protocol.criteria,
        )

    def require_current(protocol: Protocol) -> None:
        if form_text("replace") == "all" and is_stale("items", _digest_of_items(protocol)):
            raise Refused(
                "Nothing was replaced. The items were changed after you opened this page. "
                "They are listed below as they are now: send your list again to replace them."
            )

    def change(protocol: Protocol) -> Protocol:
        require_current(protocol)
        added = review if protocol is shown else read(protocol, sent.text, review.layout)
        return edits.with_items(protocol, [*kept_items(draft, protocol), *added.items])

    sent = read_sent_list(partial(read, shown := draft_protocol(draft)), ITEM_ROLES)
    if not (review := sent.review).grid.rows:
        raise Refused("Paste your rows into the box, or choose a file.")
    try:
        require_current(shown)
        if sent.needs_preview or (review.problems and not (form_text("anyway") and review.items)):
            return items(draft, sent=sent)
        if not review.items:
            raise Refused("There is no item under the headings.")
        save(draft, change)
    except Refused as refusal:
        return items(draft, as_sentence(refusal), sent)
    return redirect_in_draft(draft, "items", f"Added {count(len(review.items), 'item')}.{sent.omissions}")


@routes.post("/scale")
@show_refusal_on(items)
def change_scale(draft: AnyDraft) -> Response:
    def change(protocol: Protocol) -> Protocol:
        scale = _sent_scale(_scale_fields(protocol, _RATED))
        rescaled = [
            checked(Rating, dict(item) | scale) if isinstance(item, Rating) else item
            for item in protocol.items
        ]
        return edits.with_items(protocol, rescaled)

    save(draft, change)
    return redirect_in_draft(
        draft, "items", "The scale is saved. Check that the consensus rule still suits it."
    )


def _known(protocol: Protocol, id: str) -> BaseItem:
    if id not in protocol.items_by_id:
        raise Refused("That item is no longer in the draft.")
    return protocol.items_by_id[id]


def _position(protocol: Protocol, id: str) -> int:
    return list(protocol.items_by_id).index(_known(protocol, id).id) + 1


@routes.post("/order")
@show_refusal_on(items)
def move(draft: AnyDraft) -> Response:
    id, step = (form_text("up"), -1) if form_text("up") else (form_text("down"), 1)

    def change(protocol: Protocol) -> Protocol:
        return edits.with_item_at(protocol, _known(protocol, id), _position(protocol, id) + step)

    return redirect_in_draft(draft, _place_of(save(draft, change), id))


def _kind_of(item: BaseItem) -> str:
    return item.kind if isinstance(item, Question) else ""


def _as_sent(protocol: Protocol, id: str) -> tuple[Data, Format | None]:
    """Return the item's settings, converted to the kind that the form chose, and that kind's fields."""
    item = _known(protocol, id)
    data, kind = item.model_dump(mode="json"), _sent_kind(protocol, _kind_of(item))
    if not kind:
        return {key: data[key] for key in BaseItem.model_fields}, None
    if kind != _kind_of(item):
        data = edits.as_kind(protocol, {"kind": ""} | data, kind)
    return data, Format(data, earlier=protocol.items[: _position(protocol, id) - 1])


@routes.get("/items/<id>")
def item(draft: AnyDraft, id: str, error: str | None = None) -> Response:
    protocol = draft_protocol(draft)
    if isinstance(draft, RoundInBuilder) and id not in protocol.items_by_id:
        left_out = draft.items.get(id) or abort(404)
        typed = "; ".join(filter(None, map(form_text, ("text", "note", "merged", "parts", "reason"))))
        message = f"“{left_out.item.text[:100]}” is not asked in round {draft.number}."
        message += f" Nothing was saved. You had typed: {typed[:1_000]}" * bool(typed)
        return redirect_in_draft(draft, "not-asked", message)
    data, format = _as_sent(protocol, id)
    return draft_page(
        "item",
        draft,
        error,
        protocol=protocol,
        data=data,
        position=_position(protocol, id),
        back=_place_of(protocol, id),
        fields=item_fields,
        explanation=explanation,
        kinds=_kinds(protocol),
        format=format,
        groups=groups_field(group_names(draft, protocol)),
        criteria=criteria_field(protocol, protocol.items_by_id[id]),
        page=(_position(protocol, id) - 1) // _A_PAGE + 1,
    )


@routes.post("/items/<id>")
@show_refusal_on(item)
def edit(draft: AnyDraft, id: str) -> Response:
    def change(protocol: Protocol) -> Protocol:
        data, format = _as_sent(protocol, id)
        groups = groups_field(group_names(draft, protocol))
        settings = [*item_fields.ITEM, groups, item_fields.TAGS, item_fields.TARGET, *item_fields.EVIDENCE]
        with naming_labels([*settings, *(format.settings if format else ())]):
            answered = (
                format.sent()
                if format
                else data | {"criteria": sent_criteria(protocol, _known(protocol, id))}
            )
            model: type[BaseItem] = KINDS[data["kind"]] if format else CriteriaItem
            edited = checked(model, with_files(apply(settings, data, answered)))
            return edits.with_item_at(protocol, edited, form_number("position") or _position(protocol, id))

    was = _kind_of(_known(draft_protocol(draft), id))
    explain = partial(explanation.save, shown=draft.items[id]) if isinstance(draft, RoundInBuilder) else None
    protocol = save(draft, change, explain)
    if _kind_of(protocol.items_by_id[id]) != was:
        return redirect_in_draft(draft, f"items/{id}", "Saved. Check the settings of its new kind.")
    return redirect_in_draft(draft, _place_of(protocol, id), "Saved.")


@routes.post("/items/<id>/remove")
@show_refusal_on(item)
def remove(draft: AnyDraft, id: str) -> Response:
    shown = draft_protocol(draft)
    text, page = _known(shown, id).text, _place_of(shown, id).partition("#")[0]
    save(
        draft,
        lambda protocol: edits.with_items(protocol, [each for each in protocol.items if each.id != id]),
    )
    return redirect_in_draft(draft, page, f"Removed “{text[:100]}”.")
