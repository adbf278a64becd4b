"""The study as it will be once the draft's round opens."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from delphi.protocol.editing.edits import unused_name
from delphi.protocol.editing.kept_translations import Kept, as_translation, former_paths, memory_of, recalled
from delphi.protocol.rounds.audience import shared_groups
from delphi.protocol.study import Protocol
from delphi.protocol.translation import Path
from delphi.protocol.validation import checked
from delphi.questions.base import BaseItem, Question
from delphi.workflow.rounds.drafting.draft import DraftItem, NextRound, arranged

RULES = ("rule", "criterion_rules", "item_rule")
_INHERITED = (*RULES, "criteria")
"""The settings of a round that later ones follow, unless they had others of their own."""
_TOPICS = {
    **dict.fromkeys(RULES, "rule"),
    **dict.fromkeys(("groups", "invites", "domains"), "invitees"),
    **dict.fromkeys(("select", "lists"), "selection"),
    "introduction": "opening words",
}
"""What the record calls a change to a setting, where that is not its name."""


@dataclass(frozen=True)
class Composed:
    protocol: Protocol
    settings: dict[str, Any]
    """The study's stored settings that change."""
    topics: list[str]
    """What departs from the plan, other than items."""
    items: dict[str, BaseItem]
    """The next versions of the new and the changed items, by their ids in the draft."""
    questions: list[str]
    """The ids of the round's questions, in order."""


def answer_format(question: Question) -> dict[str, Any]:
    """Return the settings on which the meaning of a stored answer rests."""
    return question.model_dump(mode="json", exclude={*BaseItem.model_fields, "anchors"})


def needs_new_id(draft: NextRound, each: DraftItem) -> bool:
    """Whether a changed item could no longer read the answers that were given to it."""
    before, after = draft.live.questions_of(each.id), each.item
    if isinstance(each.live, Question) and isinstance(after, Question):
        return each.id in draft.answered and answer_format(each.live) != answer_format(after)
    if isinstance(each.live, Question) or isinstance(after, Question):
        return True
    named = getattr(after, "criteria", ())
    return bool(named) and any(question.criterion not in named for question in before)


def _next_versions(draft: NextRound, has_factors: bool) -> Iterator[tuple[str, BaseItem]]:
    taken = set(draft.items)
    retranslated = {path[1] for own in draft.changes.translations.values() for path, *_ in own if path[1:]}
    for id, each in draft.items.items():
        live, fresh = each.live, dict[str, Any](version=1, comparable_from=1, wordings=())
        if not live:
            if each.is_asked:
                yield id, each.item
        elif each.is_changed and needs_new_id(draft, each):
            if each.is_asked:
                taken.add(new := unused_name(id, taken))
                # An order along a factor cannot hold two items with the same tags.
                yield (
                    id,
                    each.item.model_copy(
                        update=fresh | {"id": new, "tags": () if has_factors else each.item.tags}
                    ),
                )
        elif (each.is_changed and (each.is_asked or not each.new_meaning)) or (
            live.wordings and id in retranslated and not each.is_changed
        ):
            meaning = live.version + 1 if each.new_meaning else live.comparable_from
            yield (
                id,
                each.item.model_copy(
                    update=fresh | {"version": live.version + 1, "comparable_from": meaning}
                ),
            )


def _plans(draft: NextRound, topics: Sequence[str]) -> list[dict[str, Any]]:
    """Return the stored plans with the draft's changes. Those of opened rounds are never touched."""
    plans, changes = list(draft.study.protocol["rounds"]), draft.changes.plan
    for place in range(draft.place, len(plans)):
        plan = draft.live.rounds[place]
        own = {
            key: value
            for key, value in changes.items()
            if place == draft.place
            or (key in _INHERITED and getattr(plan, key) == getattr(draft.live_plan, key))
        }
        if marks := topics if place == draft.place else [_TOPICS.get(key, key) for key in own]:
            plans[place] = plans[place] | own | {"amended": list(dict.fromkeys([*plan.amended, *marks]))}
    return plans


def translations_for(draft: NextRound, protocol: Protocol, ids: Mapping[str, str] = {}) -> dict[str, Any]:
    """Translate a form of the draft with what the study has and what was typed. `ids` renames items."""

    def renamed(memory: Mapping[Path, Kept]) -> dict[Path, Kept]:
        moved = ((path, ids.get(str(path[1]))) for path in memory if path[0] == "items")
        return {**memory, **{("items", id, *path[2:]): memory[path] for path, id in moved if id}}

    found = {}
    for code in dict.fromkeys([*draft.live.translations, *draft.changes.translations]):
        kept = recalled(renamed(memory_of(draft.live, code)), protocol, former_paths(draft.live, protocol))
        own = draft.changes.translations.get(code, ())
        typed = renamed({path: Kept(original, text) for path, original, text in own})
        for path, each in recalled(typed, protocol).items():
            is_sound = path in kept and kept[path].original and kept[path].text
            if not is_sound or (each.original and path in typed):
                kept[path] = each
        found[code] = as_translation(protocol, kept)
    return found


def questions_of(draft: NextRound, protocol: Protocol, item: str) -> list[str]:
    """Choose which of an item's questions the round asks. One put in by hand is asked whatever its kind."""
    plan, groups = draft.plan, protocol.audiences.groups
    own = [
        question
        for question in protocol.questions_of(item)
        if not (plan.criteria and question.cell and question.criterion not in plan.criteria)
        if groups.get(question.id) != () and shared_groups(groups.get(question.id, ()), plan.groups) != ()
    ]
    asked = {each.id for each in list(filter(plan.covers, own)) or own}
    if item in draft.items and draft.items[item].new_meaning and "criteria" not in draft.changes.plan:
        asked |= draft.answered  # The verdicts on its other criteria belong to the old meaning too.
    return [each.id for each in protocol.questions_of(item) if each.id in asked]


def _questions(draft: NextRound, protocol: Protocol, versions: Mapping[str, BaseItem]) -> list[str]:
    changes = draft.changes
    is_as_planned = not (changes.criteria or changes.settings or {"criteria", "groups"} & changes.plan.keys())
    planned = draft.live.by_item(draft.round.items) if is_as_planned else {}
    return [
        question
        for each in draft.asked
        for question in (
            questions_of(draft, protocol, versions[each.id].id)
            if each.id in versions
            else planned.get(each.id) or questions_of(draft, protocol, each.id)
        )
    ]


def compose(draft: NextRound) -> Composed:
    """Apply the draft to a copy of the study's protocol. Raise `Refused` if that is not a sound one."""
    live, changes, stored = draft.live, draft.changes, draft.study.protocol
    settings = dict(changes.settings)
    has_factors = any(each.factor for each in live.orders) or "orders" in settings
    versions = dict(_next_versions(draft, has_factors))
    topics = [
        _TOPICS.get(key, key) for key in (*changes.plan, *settings, *["criteria"] * bool(changes.criteria))
    ]
    topics = list(dict.fromkeys(topics + ["translations"] * bool(changes.translations)))
    if not (versions or topics):
        return Composed(live, {}, [], {}, _questions(draft, live, {}))
    by_hand = any(id in changes.items for id in versions)
    settings["rounds"] = _plans(draft, topics + ["items"] * by_hand)
    if changes.criteria:
        settings["criteria"] = [
            *({each["id"]: each for each in stored.get("criteria", ())} | changes.criteria).values()
        ]
    items = [*(live.items_by_id | {item.id: item for item in versions.values()}).values()]
    protocol = checked(Protocol, stored | settings | {"items": items, "translations": {}})
    if live.translations or changes.translations:
        ids = {id: item.id for id, item in versions.items() if item.id != id}
        translations = translations_for(draft, protocol, ids)
        protocol = checked(Protocol, stored | settings | {"items": items, "translations": translations})
        settings |= protocol.model_dump(mode="json", include={"translations"})
    settings = {key: value for key, value in settings.items() if value != stored.get(key)}
    return Composed(protocol, settings, topics, versions, _questions(draft, protocol, versions))


def builds_on(question: Question) -> list[str]:
    return [
        id for id in (getattr(question, "given", None), *(getattr(question, "between", None) or ())) if id
    ]


def rule_problem(draft: NextRound, composed: Composed) -> str | None:
    protocol = composed.protocol
    try:
        asked = (protocol.questions[id] for id in composed.questions)
        protocol.check_rules(protocol.rulebook(protocol.imported + draft.place + 1), asked)
    except ValueError as error:
        return f"The rule cannot judge {error}. Change the rule or the scale."
    return None


def later_questions(draft: NextRound, composed: Composed, place: int, planned: Sequence[str]) -> list[str]:
    """List a later round's questions: this round's items, and those that only the later one was to ask."""
    protocol, live = composed.protocol, draft.live
    asked = protocol.by_item(composed.questions)
    passed_over = {
        id
        for id, each in draft.items.items()
        if each.status in ("dropped", "replaced")
        or (id in composed.items and composed.items[id].id != id)
        or (not each.is_asked and any(live.asked_in(q.id, draft.place + 1) for q in live.questions_of(id)))
    }
    items = asked.keys() | live.by_item(planned).keys() - passed_over
    in_order = arranged([id for id in protocol.items_by_id if id in items], asked)
    own = (question.id for item in in_order for question in protocol.questions_of(item))
    return [id for id in own if protocol.asked_in(id, place + 1)]
