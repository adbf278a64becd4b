"""Showing the next round to the builder as a protocol of its own, and taking the builder's edits back."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from delphi.errors import Refused
from delphi.protocol.answer_orders import surviving
from delphi.protocol.editing.edits import unused_name
from delphi.protocol.editing.kept_translations import Kept, as_translation, memory_of, recalled
from delphi.protocol.editing.round_protocol import ROUND_TEXTS, RoundProtocol
from delphi.protocol.rules.rule import NONE
from delphi.protocol.study import Protocol
from delphi.protocol.translation import Path
from delphi.protocol.validation import checked
from delphi.questions.base import BaseItem
from delphi.store.models.studies import Study
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.drafting.composing import (
    RULES,
    answer_format,
    compose,
    rule_problem,
)
from delphi.workflow.rounds.drafting.draft import NextRound
from delphi.workflow.rounds.drafting.edits import Editor, NewItem, edited_draft
from delphi.workflow.studies.studies import store_attachments

_OF_THE_ROUND = ("criteria", "groups", "invites", "introduction", "select", "lists")
_REPLACED = "A new list of items took its place."


def _study_paths(draft: NextRound, ids: Mapping[str, str]) -> Callable[[Path], Path]:
    """Return a function that finds a text of the round's own protocol in the study's."""

    def in_study(path: Path) -> Path:
        if path[0] == "rounds":
            return "rounds", str(draft.live.imported + draft.place + 1)
        return ("items", ids.get(str(path[1]), path[1]), *path[2:]) if path[0] == "items" else path

    return in_study


def _build(draft: NextRound) -> Protocol:
    try:
        composed = compose(draft)
        study, ids = composed.protocol, {id: item.id for id, item in composed.items.items()}
    except Refused:  # The builder is where that is put right, so it must still open.
        study, ids = draft.live, {}
    plan, book = draft.plan, study.rulebook(study.imported + draft.place + 1)
    items = [each.item.model_copy(update={"wordings": ()}) for each in draft.asked]
    criteria = {each.id: each.model_dump() for each in study.criteria} | draft.changes.criteria
    settings = study.model_dump(exclude={"items", "translations"}) | {
        "imported": draft.round.number - 1,
        "rounds": [plan.model_dump(exclude={*RULES, "amended", "asks"})],
        "items": items,
        "criteria": [each | {"rule": book.criteria.get(id)} for id, each in criteria.items()],
        "rule": book.rule,
        "item_rule": book.item_rule,
        "orders": surviving(study.orders, items, criteria),
    }
    own = checked(RoundProtocol, settings)
    if not study.translations:
        return own
    in_study, translations = _study_paths(draft, ids), {}
    for code in study.translations:
        known = memory_of(study, code)
        memory = {path: known[in_study(path)] for path in own.originals if in_study(path) in known}
        translations[code] = as_translation(own, recalled(memory, own))
    return checked(RoundProtocol, settings | {"translations": translations}, edit_of=own)


def round_protocol(draft: NextRound) -> Protocol:
    """Return the round as a protocol with only its own items and rules."""
    made = {id: edit.settings for id, edit in draft.proposal.made.items()}
    proposed = audit.digest(draft.round.items, sorted(draft.proposal.asked), made)
    key = (
        "round",
        draft.study.id,
        draft.study.edition,
        draft.round.id,
        draft.round.number,
        draft.revision,
        proposed,
    )
    return draft.site.drafts.get(key, lambda: _build(draft))


def _is_same(before: Protocol, after: Protocol, item: BaseItem) -> bool:
    """Compare an item's two forms. Naming all the criteria is the same as naming none."""
    old = before.items_by_id[item.id]
    if old is item:
        return True
    named = [[each.id for each in after.criteria_of(one)] for one in (old, item)]
    forms = [one.model_dump(mode="json", exclude={"criteria"}) for one in (old, item)]
    return named[0] == named[1] and forms[0] == forms[1]


def _take_new_item(editor: Editor, item: BaseItem, unasked: Mapping[str, str]) -> str:
    """Add a pasted item. One with the words of an item that is left out brings that one back."""
    if (id := unasked.get(item.text)) and type(editor.item(id).item) is type(item):
        return editor.restore(id)
    id = unused_name(item.id, editor.taken)
    return editor.add(NewItem(item.text, settings=item.model_dump(mode="json") | {"id": id}))


def _take_items(editor: Editor, before: Protocol, after: Protocol) -> None:
    shown = editor.items
    unasked = {each.item.text: id for id, each in shown.items() if each.status in ("dropped", "left out")}
    removed = [item for item in before.items if item.id not in after.items_by_id]
    # A list that is pasted in place of the whole has new ids, also for the wordings that it keeps.
    returning = {item.text: item for item in removed}
    ids = []
    for item in after.items:
        if item.id in before.items_by_id:
            ids.append(item.id if _is_same(before, after, item) else editor.change(item))
        elif old := returning.pop(item.text, None):
            ids.append(editor.change(item.model_copy(update={"id": old.id})))
        else:
            ids.append(_take_new_item(editor, item, unasked))
    staying = set(ids)
    for item in (each for each in removed if each.id not in staying):
        editor.drop(item.id, reason=_REPLACED)
    if ids != [id for id in editor.items if id in staying]:
        editor.draft.changes.order = ids


def _take_criteria(draft: NextRound, before: Protocol, after: Protocol) -> None:
    live, changes = draft.live, draft.changes.criteria
    if gone := [each for each in live.criteria if each.id not in after.criteria_by_id]:
        raise Refused(f"“{gone[0].name[:60]}” stays in the study’s record. Untick it, and it is not asked.")
    answered = {live.questions[id].criterion for id in draft.answered}
    changes.clear()
    for criterion in after.criteria:
        settings, old = criterion.model_dump(mode="json"), live.criteria_by_id.get(criterion.id)
        if old:  # Its rule is the round's, so that closed rounds keep theirs.
            settings["rule"] = old.model_dump(mode="json")["rule"]
            asked = [(answer_format(each.question), each.question.text) for each in (old, criterion)]
            if old.id in answered and asked[0] != asked[1]:
                raise Refused(
                    f"“{old.name[:60]}” has been answered, so its question and its scale cannot change. "
                    "Add a new criterion, and untick this one."
                )
        if not old or settings != old.model_dump(mode="json"):
            changes[criterion.id] = settings


def _round_settings(draft: NextRound, after: Protocol) -> dict[str, Any]:
    """Return the round's settings. It gets a rule of its own only where that differs from the study's."""
    live, planned = draft.live, draft.live_plan
    own_rules = {
        each.id: each.rule or after.rule
        for each in after.criteria
        if (old := live.criteria_by_id.get(each.id))
        if each.rule != old.rule or (each.rule and each.rule == planned.criterion_rules.get(each.id))
    }
    rules = {
        "rule": None if after.rule == live.rule != planned.rule else after.rule,
        "item_rule": None if after.item_rule == live.item_rule != planned.item_rule else after.item_rule,
        "criterion_rules": own_rules,
    }
    if live.item_rule and not after.item_rule:
        rules["item_rule"] = NONE
    return after.rounds[0].model_copy(update=rules).model_dump(mode="json", include={*_OF_THE_ROUND, *RULES})


def _take_settings(draft: NextRound, before: Protocol, after: Protocol) -> None:
    live, changes = draft.live, draft.changes
    if after.language != before.language or before.translations.keys() - after.translations.keys():
        raise Refused("Experts have chosen among the study’s languages, so none can be removed or exchanged.")
    planned = draft.live_plan.model_dump(mode="json")
    changes.plan = {
        key: value for key, value in _round_settings(draft, after).items() if value != planned[key]
    }
    if after.domains != before.domains:
        changes.settings |= after.model_dump(mode="json", include={"domains"})
    shown = surviving(before.orders, after.items, after.criteria_by_id)
    if list(after.orders) != shown:
        removed, whole = [each for each in shown if each not in after.orders], compose(draft).protocol.orders
        kept = [
            order
            for order in whole
            if not any(each in removed for each in surviving([order], after.items, after.criteria_by_id))
        ]
        orders = [*kept, *(each for each in after.orders if each not in shown)]
        changes.settings["orders"] = [each.model_dump(mode="json") for each in orders]
    stored = live.model_dump(mode="json", include={*changes.settings})
    changes.settings = {key: value for key, value in changes.settings.items() if value != stored[key]}


def _take_translations(draft: NextRound, before: Protocol, after: Protocol) -> None:
    """Keep the translations that were typed or checked. Those that only followed an edit are found again."""
    in_study = _study_paths(draft, {})
    for code in after.translations:
        if code not in before.translations:
            draft.changes.translations[code] = []
        elif after.translations[code] != before.translations[code]:
            expected = recalled(memory_of(before, code), after)
            typed = {
                in_study(path): each
                for path, each in memory_of(after, code).items()
                if path[0] in ROUND_TEXTS
                and each.original
                and each != expected.get(path, Kept(each.original, ""))
            }
            if typed:
                others = [each for each in draft.changes.translations.get(code, ()) if each[0] not in typed]
                draft.changes.translations[code] = others + [(path, *each) for path, each in typed.items()]


def change_round(
    site: Site,
    study: Study,
    change: Callable[[Protocol], Protocol],
    *,
    revision: int | None = None,
    then: Callable[[Editor], None] | None = None,
    by: str,
    now: datetime,
) -> Protocol:
    """Apply one of the builder's edits to the next round, and return the protocol that it made.

    `then` makes further changes in the same transaction, such as a note, which no protocol holds.
    """
    with edited_draft(site, study, by=by, now=now) as editor:
        (draft := editor.draft).require_revision(revision)
        before, settled = round_protocol(draft), draft.changes.model_dump(exclude={"items", "order"})
        after = change(before)
        store_attachments(draft.db, study.id, after)
        _take_criteria(draft, before, after)
        _take_items(editor, before, after)
        _take_settings(draft, before, after)
        _take_translations(draft, before, after)
        if then:
            then(editor)
        if draft.changes.model_dump(exclude={"items", "order"}) != settled:
            draft.changes.by, editor.needs_check = by, True
        if after.study_rulebook.rules != before.study_rulebook.rules:
            draft.refresh()
            if problem := rule_problem(draft, compose(draft)):
                raise Refused(problem)
    return after
