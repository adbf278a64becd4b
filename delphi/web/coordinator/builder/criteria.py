"""The builder's pages for defining criteria, and for choosing which items are judged on which."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import urlencode

from flask import request
from werkzeug.wrappers import Response

from delphi.errors import Refused, located
from delphi.formatting import count
from delphi.protocol.criteria import CriteriaItem, Criterion
from delphi.protocol.editing import edits
from delphi.protocol.editing.criteria_edits import named_criteria, rounds_asking, with_criteria
from delphi.protocol.editing.edits import Data
from delphi.protocol.study import MOST_CRITERIA, Protocol
from delphi.protocol.validation import checked
from delphi.questions.base import BaseItem, Question
from delphi.web.coordinator.access import show_refusal_on
from delphi.web.coordinator.builder.forms.fields import Setting, apply, naming_labels
from delphi.web.coordinator.builder.forms.formats import Format, sent_kind
from delphi.web.coordinator.builder.forms.item_fields import KIND_NAMES
from delphi.web.coordinator.builder.pages import (
    AnyDraft,
    RoundInBuilder,
    draft_page,
    draft_protocol,
    draft_routes,
    redirect_in_draft,
    save,
)
from delphi.web.pages import form_text
from delphi.web.paging import Paging

routes = draft_routes("criteria")

_WORDS = (
    Setting("label", "Name", hint="A word or two for headings, such as Importance."),
    Setting("text", "Question", "text", "Experts read it under each item."),
    Setting("help", "Help", "text"),
)
_WEIGHT = Setting("weight", "Weight", "number", "How much it counts in a score over several criteria.")
_NEW = "new:criteria:"
_MOST_TICKS = 1_000


def _as_sent(protocol: Protocol, question: Data, prefix: str) -> Data:
    kind = sent_kind(question["kind"], prefix)
    return question if kind == question["kind"] else edits.as_kind(protocol, question, kind)


@dataclass(frozen=True)
class CriterionForm:
    """One criterion's fields. Their names begin with its id and a colon, which no id can hold."""

    protocol: Protocol
    criterion: Criterion

    @property
    def prefix(self) -> str:
        return f"{self.criterion.id}:"

    @cached_property
    def format(self) -> Format:
        criteria, question = self.protocol.criteria, self.criterion.question
        earlier = [
            each.question for each in criteria[: list(self.protocol.criteria_by_id).index(question.id)]
        ]
        return Format(
            _as_sent(self.protocol, question.model_dump(mode="json"), self.prefix), self.prefix, earlier
        )

    @cached_property
    def data(self) -> Data:
        own = {name: getattr(self.criterion, name) for name in Criterion.model_fields if name != "question"}
        rounds = map(str, sorted(rounds_asking(self.protocol, self.criterion.id)))
        return self.format.question | own | {"rounds": list(rounds)}

    @property
    def words(self) -> list[Setting]:
        return [replace(each, prefix=self.prefix) for each in _WORDS]

    @property
    def weight(self) -> Setting:
        return replace(_WEIGHT, prefix=self.prefix)

    @property
    def rounds(self) -> Setting:
        numbers = {
            str(n): f"Round {self.protocol.imported + n}" for n in range(1, len(self.protocol.rounds) + 1)
        }
        return Setting("rounds", "Asked in", "ticks", options=numbers, prefix=self.prefix)

    def sent(self) -> Criterion:
        settings = [*self.words, self.weight]
        own = {name: self.data[name] for name in Criterion.model_fields if name != "question"}
        with located(f"“{self.criterion.name[:60]}”"), naming_labels([*settings, *self.format.settings]):
            return checked(Criterion, apply(settings, self.data, self.format.sent() | own))


def _new_format(protocol: Protocol) -> Format:
    """Return the fields for new criteria, which start out as the study's last one, or as its items are."""
    usual = protocol.criteria[-1].question.kind if protocol.criteria else edits.usual_kind(protocol)
    blank = edits.blank_question(protocol, sent_kind("rating" if usual == "text" else usual, _NEW))
    return Format(blank, _NEW, [each.question for each in protocol.criteria])


def _convertible(protocol: Protocol) -> list[str]:
    """The ids of the items that the first criteria can take over: those of the study's usual kind."""
    kind = "" if protocol.criteria else edits.usual_kind(protocol)
    return [q.id for q in protocol.items if isinstance(q, Question) and q.kind == kind and not q.is_prose]


@routes.get("/criteria")
def criteria(draft: AnyDraft, error: str | None = None, asks_settings: bool = False) -> Response:
    protocol = draft_protocol(draft)
    return draft_page(
        "criteria",
        draft,
        error,
        protocol=protocol,
        forms=[CriterionForm(protocol, each) for each in protocol.criteria],
        new=_new_format(protocol),
        convertible=len(_convertible(protocol)),
        judged=sum(isinstance(item, CriteriaItem) for item in protocol.items),
        asks_settings=asks_settings,
        opened=request.args.getlist("open"),
        kinds=KIND_NAMES,
    )


def _listed_criteria(beside: Sequence[Criterion], format: Format) -> list[Criterion]:
    """Read the lines “Name: question”. A line may also be just a name, or just a question."""
    lines = [line.strip() for line in form_text("names").splitlines() if line.strip()]
    if not lines:
        raise Refused("Type the criteria, one a line.")
    if (total := len(lines) + len(beside)) > MOST_CRITERIA:
        raise Refused(f"A study is limited to {MOST_CRITERIA} criteria, and these would make {total:,}.")
    ids, names, found = {each.id for each in beside}, {each.name for each in beside}, []
    for line in lines:
        label, _, text = (part.strip() for part in line.partition("\t" if "\t" in line else ": "))
        words = {"label": label, "text": text} if text and len(label) <= 100 else {"text": line}
        ids.add(id := edits.short_name(label, ids, otherwise=f"criterion-{len(ids) + 1}"))
        with naming_labels(format.settings):
            found.append(checked(Criterion, format.sent() | words | {"id": id}))
        if found[-1].name in names:
            raise Refused(f"There is already a criterion “{found[-1].name[:60]}”.")
        names.add(found[-1].name)
    return found


@routes.post("/criteria/add")
@show_refusal_on(criteria)
def add(draft: AnyDraft) -> Response:
    def change(protocol: Protocol) -> Protocol:
        kept = () if form_text("replace") else protocol.criteria
        added = _listed_criteria(kept, _new_format(protocol))
        taken = set(_convertible(protocol) if form_text("convert") else ())
        return with_criteria(protocol, [*kept, *added], taking_over=taken)

    format = _new_format(draft_protocol(draft))
    if format.settings and format.question["kind"] != form_text("shown_kind"):
        return criteria(draft, asks_settings=True)
    save(draft, change)
    added = sum(bool(line.strip()) for line in form_text("names").splitlines())
    return redirect_in_draft(draft, "criteria", f"Added {count(added, 'criterion', 'criteria')}.")


def _moved_up(criteria: Sequence[Criterion], id: str) -> list[Criterion]:
    places = {each.id: place - 1.5 * (each.id == id) for place, each in enumerate(criteria)}
    return sorted(criteria, key=lambda each: places[each.id])


@routes.post("/criteria")
@show_refusal_on(criteria)
def edit(draft: AnyDraft) -> Response:
    def change(protocol: Protocol) -> Protocol:
        forms = [CriterionForm(protocol, each) for each in protocol.criteria if each.id not in removed]
        rounds = {
            each.criterion.id: list(map(int, each.rounds.sent() or ()))
            for each in forms
            if each.rounds.is_changed(each.data)
        }
        if not isinstance(draft, RoundInBuilder) and (never := [id for id, own in rounds.items() if not own]):
            name = protocol.criteria_by_id[never[0]].name
            raise Refused(f"“{name[:60]}” would never be asked. Tick a round, or remove the criterion.")
        return with_criteria(
            protocol, _moved_up([each.sent() for each in forms], form_text("up")), rounds=rounds
        )

    removed = request.form.getlist("remove")
    kinds = {each.id: each.question.kind for each in draft_protocol(draft).criteria if each.id not in removed}
    save(draft, change)
    if changed := [id for id, kind in kinds.items() if sent_kind(kind, f"{id}:") != kind]:
        return redirect_in_draft(
            draft,
            f"criteria?{urlencode({'open': changed}, doseq=True)}",
            "Saved. Check the new kind’s settings.",
        )
    return redirect_in_draft(draft, "criteria", "Saved.")


def criteria_field(protocol: Protocol, item: BaseItem, label: str = "Judged on") -> tuple[Setting, Data]:
    """Return the boxes that choose an item's criteria, and the data that they show."""
    names = {each.id: each.name[:80] + "…" * (len(each.name) > 80) for each in protocol.criteria}
    own = [each.id for each in protocol.criteria_of(item) or protocol.criteria]
    return Setting("criteria", label, "ticks", options=names, prefix=f"{item.id}:"), {"criteria": own}


def sent_criteria(protocol: Protocol, item: BaseItem) -> tuple[str, ...]:
    setting, shown = criteria_field(protocol, item)
    if not setting.is_changed(shown):
        return item.criteria if isinstance(item, CriteriaItem) else ()
    if not (chosen := setting.sent()):
        raise Refused(f"“{item.text[:60]}” needs at least one criterion.")
    return named_criteria(chosen, list(protocol.criteria_by_id))


@routes.get("/criteria/items")
def uses(draft: AnyDraft, error: str | None = None) -> Response:
    protocol = draft_protocol(draft)
    judged = [(n, item) for n, item in enumerate(protocol.items, 1) if isinstance(item, CriteriaItem)]
    paging = Paging(len(judged), min(100, _MOST_TICKS // max(len(protocol.criteria), 1)))
    rows = [criteria_field(protocol, item, f"{n}. {item.text[:300]}") for n, item in paging.of(judged)]
    return draft_page("criteria-of-items", draft, error, protocol=protocol, rows=rows, paging=paging)


@routes.post("/criteria/items")
@show_refusal_on(uses)
def save_uses(draft: AnyDraft) -> Response:
    def change(protocol: Protocol) -> Protocol:
        items = [
            item.model_copy(update={"criteria": sent_criteria(protocol, item)})
            if isinstance(item, CriteriaItem) and f"was.{item.id}:criteria" in request.form
            else item
            for item in protocol.items
        ]
        return edits.with_items(protocol, items)

    save(draft, change)
    following = form_text("next")
    page = f"criteria/items?page={following}" if following.isdecimal() else "criteria"
    return redirect_in_draft(draft, page, "Saved.")
