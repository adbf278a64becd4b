"""The builder's page for one round's opening words, and for what it selects from earlier results."""

from collections.abc import Sequence
from dataclasses import dataclass

from flask import abort, request
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.protocol.editing import edits
from delphi.protocol.editing.edits import Data
from delphi.protocol.rounds.decisions import STATUS_LABELS
from delphi.protocol.rounds.selection import OptionList, Selection, can_be_source
from delphi.protocol.study import Protocol
from delphi.protocol.validation import checked
from delphi.web.coordinator.access import show_refusal_on
from delphi.web.coordinator.builder.audience import group_names, groups_field
from delphi.web.coordinator.builder.forms.fields import Setting, apply, naming_labels
from delphi.web.coordinator.builder.forms.stale_edits import is_edited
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

routes = draft_routes("round_plan")

_INTRODUCTION = Setting("introduction", "Opening words", "text", "Experts read them above the first item.")
_KINDS = {
    "ranking": "Put the options in order",
    "multiple-choice": "Tick several options",
    "choice": "Choose one option",
    "points": "Share out 100 points",
}
_CARRIED = {
    "all": "Every item of the round before",
    "undecided": "The items that are still undecided",
    "not-out": "The items that are not out",
    "in": "The items that are in",
}
_NEW = "new:"


def _whole(draft: AnyDraft, protocol: Protocol) -> Protocol:
    """Return the protocol that has the earlier rounds' items and rules."""
    return draft.live if isinstance(draft, RoundInBuilder) else protocol


@dataclass(frozen=True)
class Forms:
    """The fields of one round's page. `number` is the round's place in the protocol, from 1."""

    draft: AnyDraft
    protocol: Protocol
    number: int

    @property
    def sources(self) -> dict[str, str]:
        study = _whole(self.draft, self.protocol)
        earlier = self.draft.place if isinstance(self.draft, RoundInBuilder) else self.number - 1
        found = {"": "The items that have been judged"}
        for item in filter(can_be_source, study.items):
            noun = "options" if hasattr(item, "options") else "themes"
            found[item.id] = f"The {noun} of “{item.text[:70]}”"
        lists = (each for round in study.rounds[:earlier] for each in round.lists)
        return found | {each.id: f"The options of “{each.text[:70]}”" for each in lists}

    @property
    def outcomes(self) -> dict[str, str]:
        study = _whole(self.draft, self.protocol)
        books = (study.rulebook(study.imported + number) for number in range(len(study.rounds) + 1))
        own = (each for book in books for rule in book.rules for each in rule.possible_outcomes)
        verdicts = {"in": "In", "out": "Out", "none": "Undecided"}
        return verdicts | {each.label: f"“{each.label}”" for each in own if each.label and not each.is_usual}

    def selection(self, prefix: str) -> list[Setting]:
        return [
            Setting("select.source", "Choose from", "select", options=self.sources, prefix=prefix),
            Setting("select.outcomes", "Only with these outcomes", "ticks", "", self.outcomes, prefix),
            Setting(
                "select.decisions",
                "Only with these decisions of the committee",
                "ticks",
                options={str(status): label for status, label in STATUS_LABELS.items()},
                prefix=prefix,
            ),
            Setting("select.picked_by", "Only if picked by this percentage", "number", prefix=prefix),
            Setting("select.strict", "By more than that, as for a majority", "tick", prefix=prefix),
            Setting("select.top", "Only the best", "number", "How many. Ties are all kept.", prefix=prefix),
            Setting("select.per_domain", "That many of each domain", "tick", prefix=prefix),
        ]

    def list_fields(self, prefix: str) -> list[Setting]:
        return [
            Setting("text", "Question", "text", prefix=prefix),
            Setting("kind", "Experts", "select", options=_KINDS, prefix=prefix),
            Setting("most", "How many they may rank or tick", "number", "Empty for all.", prefix=prefix),
            groups_field(group_names(self.draft, self.protocol), prefix),
            *self.selection(prefix),
        ]

    def in_words(self, selection: Selection) -> str:
        return selection.in_words(_whole(self.draft, self.protocol).items_by_id.get(selection.source))


def _forms(draft: AnyDraft, protocol: Protocol, number: int) -> Forms:
    return Forms(draft, protocol, number) if 1 <= number <= len(protocol.rounds) else abort(404)


@routes.get("/plan/<int:number>")
def show(draft: AnyDraft, number: int, error: str | None = None) -> Response:
    protocol = draft_protocol(draft)
    forms, plan = _forms(draft, protocol, number), protocol.rounds[number - 1]
    return draft_page(
        "round-plan",
        draft,
        error,
        protocol=protocol,
        number=number,
        plan=plan,
        data=plan.model_dump(mode="json"),
        forms=forms,
        introduction=_INTRODUCTION,
        carried=_CARRIED[protocol.carry],
        kinds=_KINDS,
        new=_NEW,
    )


def _sent_list(forms: Forms, prefix: str, shown: Data) -> OptionList:
    settings = forms.list_fields(prefix)
    with naming_labels(settings):
        return checked(OptionList, apply(settings, shown))


def _sent_lists(forms: Forms, lists: Sequence[OptionList]) -> list[OptionList]:
    kept = (each for each in lists if each.id not in request.form.getlist("remove"))
    found = [_sent_list(forms, f"list:{each.id}:", each.model_dump(mode="json")) for each in kept]
    if "add" in request.form:
        if not (text := form_text(f"{_NEW}text")):
            raise Refused("Enter the list’s question.")
        study = _whole(forms.draft, forms.protocol)
        planned = (each.id for round in (*study.rounds, *forms.protocol.rounds) for each in round.lists)
        taken = {*study.named, *forms.protocol.named, *planned}
        blank = {"id": edits.short_name(text, taken, otherwise="list"), "kind": "ranking"}
        found.append(_sent_list(forms, _NEW, blank))
    return found


@routes.post("/plan/<int:number>")
@show_refusal_on(show)
def save_plan(draft: AnyDraft, number: int) -> Response:
    def change(protocol: Protocol) -> Protocol:
        forms, rounds = _forms(draft, protocol, number), list(protocol.rounds)
        shown = rounds[number - 1].model_dump(mode="json")
        selects = bool(shown["select"])
        if is_edited("selects", request.form.get("selects"), "yes" * selects, label="Its items"):
            selects = not selects
        settings = [_INTRODUCTION, *(forms.selection("") if selects else ())]
        with naming_labels(settings):
            sent = apply(settings, shown) | {"lists": _sent_lists(forms, rounds[number - 1].lists)}
            sent["select"] = (sent["select"] or {}) if selects else None
            return edits.edited(protocol, rounds=[*rounds[: number - 1], sent, *rounds[number:]])

    save(draft, change)
    return redirect_in_draft(draft, f"plan/{number}", "Saved.")
