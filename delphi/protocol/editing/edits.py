"""Edits to a protocol before launch. Each returns a whole new protocol, checked as a study file is."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date, datetime, timedelta
from typing import Any
from unicodedata import normalize

from pydantic_core import to_jsonable_python

from delphi.errors import Refused
from delphi.protocol.answer_orders import surviving
from delphi.protocol.editing.kept_translations import as_translation, kept_through
from delphi.protocol.editing.round_protocol import RoundProtocol
from delphi.protocol.editing.study_templates import MORNING
from delphi.protocol.rounds.schedule import to_utc
from delphi.protocol.rules.rulebook import misfit
from delphi.protocol.study import ADDED, Protocol
from delphi.protocol.translation import Translation, check_translations
from delphi.protocol.validation import checked
from delphi.questions import KINDS
from delphi.questions.base import BaseItem, Question, Spec
from delphi.questions.rating import Rating

Data = dict[str, Any]
"""A protocol or a part of one, as plain values."""

_FORMAT = {"level", "confidence", "probabilities", "split", "challenge", "chips", "bins"}
_OF_A_CHANCE = {"unit", "min", "max", "scale", "truth"}
_FIXED = {"yes-no": {"options"}, "event": _OF_A_CHANCE, "dependence": _OF_A_CHANCE, "proportion": {"scale"}}
_BUILD_ON_OTHERS = ("conditional", "dependence")


def short_name(words: str, taken: Collection[str] = (), *, otherwise: str) -> str:
    """Make an id or a slug from the first few words, avoiding the names that are taken."""
    plain = normalize("NFKD", words).encode("ascii", "ignore").decode().lower()
    name = "-".join(re.findall(r"[a-z0-9]+", plain))
    return unused_name((name[:41].rpartition("-")[0] if len(name) > 40 else name) or otherwise, taken)


def unused_name(name: str, taken: Collection[str]) -> str:
    """Return the name, with a number added if it is taken."""
    free, number = name, 1
    while free in taken:
        free = f"{name[:56]}-{(number := number + 1)}"
    return free


def settings_of(protocol: Protocol) -> Data:
    """Return the protocol as plain values, without its items and translations."""
    return protocol.model_dump(mode="json", exclude={"items", "translations"})


def with_settings(before: Protocol, settings: Data) -> Protocol:
    """Replace all settings, using defaults for missing ones. Items stay, and translations follow them."""
    data, model = {"items": before.items, "translations": before.translations} | settings, type(before)
    if not before.translations or "translations" in settings:
        return checked(model, data, edit_of=before)
    after = checked(model, data | {"translations": {}}, edit_of=before)
    if after.originals == before.originals:
        return _with_translations(after, before.translations)
    kept = {code: as_translation(after, kept_through(before, after, code)) for code in before.translations}
    return _with_translations(after, kept)


class _Translations(Spec):
    translations: dict[str, Translation]


def _with_translations(protocol: Protocol, given: Data) -> Protocol:
    """Add translations to a protocol that has just been checked, without checking the rest again."""
    whole = protocol.model_copy(update=dict(checked(_Translations, {"translations": given})))
    try:
        check_translations(whole)
    except ValueError as error:
        raise Refused(f"{error}.") from None
    return whole


def edited(before: Protocol, **changes: Any) -> Protocol:
    # These are passed whole, since a file's content would not survive being dumped.
    with_files = {"appearance": before.appearance, "consent": before.consent}
    return with_settings(before, before.model_dump(exclude={"items", "translations"}) | with_files | changes)


def today_in(protocol: Protocol, now: datetime) -> date:
    return now.astimezone(protocol.zone).date()


def starting_on(protocol: Protocol, day: date) -> Protocol:
    """Move every round and reminder by the same number of days, so that round 1 opens on `day`."""
    shift = day - today_in(protocol, protocol.windows[0].opens)
    try:
        rounds = [
            {
                **round.model_dump(),
                "opens": round.opens + shift,
                "closes": round.closes + shift,
                "reminders": round.reminders and [time + shift for time in round.reminders],
            }
            for round in protocol.rounds
        ]
    except OverflowError:
        raise Refused("Choose a nearer day.") from None
    return edited(protocol, rounds=rounds)


def with_another_round(protocol: Protocol) -> Protocol:
    """Add a round that opens a week after the last one closes, and lasts two weeks."""
    opens = today_in(protocol, protocol.windows[-1].closes) + timedelta(days=7)
    asks = "all" if protocol.rounds[-1].asks == "all" else "judged"
    more = {"opens": datetime.combine(opens, MORNING), "closes": opens + timedelta(days=14), "asks": asks}
    return edited(protocol, rounds=[*protocol.rounds, more])


def without_imported_rounds(protocol: Protocol, now: datetime) -> Protocol:
    """Drop the imported rounds, whose answers a copy lacks. If no round is left, add one of two weeks."""
    today = today_in(protocol, now)
    rounds = protocol.rounds or [{"opens": today, "closes": today + timedelta(days=14)}]
    return edited(protocol, imported=0, rounds=rounds) if protocol.imported else protocol


def _as_planned(protocol: Protocol) -> list[Data]:
    """Return the rounds that were planned at the launch, in their first order and without later rules."""
    planned = (round for round in protocol.rounds if ADDED not in round.amended)
    rules = {"rule", "criterion_rules", "item_rule"}
    return [
        round.model_dump(exclude={"amended", *(rules if "rule" in round.amended else ())})
        for round in sorted(planned, key=lambda round: to_utc(round.opens, protocol.zone))
    ]


def as_new(protocol: Protocol) -> Protocol:
    """Return a copy without history, in which every item is in its first version.

    It leaves out the lists that rounds have made, and any item that needed a rule from after the launch.
    """
    made = {each.id for round in protocol.rounds for each in round.lists}
    unfit = {item.id for item in protocol.items if isinstance(item, Rating) and misfit(protocol.rule, item)}
    history, rounds = {"version", "comparable_from", "wordings"}, _as_planned(protocol)
    items = [item.model_dump(exclude=history) for item in protocol.items if item.id not in made | unfit]
    consent = protocol.consent.model_copy(update={"version": 1, "valid_from": 1})
    fresh = edited(
        protocol, items=items, consent=consent, rounds=rounds, translations={}, pilot=False, simulated=False
    )
    languages = {
        code: as_translation(fresh, kept_through(protocol, fresh, code)) for code in protocol.translations
    }
    return edited(fresh, translations=languages)


def with_items(protocol: Protocol, items: Sequence[BaseItem]) -> Protocol:
    if not items and not isinstance(protocol, RoundProtocol):
        raise Refused("A study needs at least one item. Add another before you remove this one.")
    return edited(protocol, items=items, orders=surviving(protocol.orders, items, protocol.criteria_by_id))


def with_item_at(protocol: Protocol, item: BaseItem, position: int) -> Protocol:
    """Put the item at a position, counted from 1, replacing any item that has its id."""
    items = [each for each in protocol.items if each.id != item.id]
    items.insert(max(position, 1) - 1, item)
    return with_items(protocol, items)


def _defined(protocol: Protocol) -> list[Question]:
    """List the questions as they were written: the items that have a kind, and then the criteria."""
    own = [item for item in protocol.items if isinstance(item, Question)]
    return own + [each.question for each in protocol.criteria]


def families_in(protocol: Protocol) -> set[str]:
    return {each.family for each in _defined(protocol)}


def usual_kind(protocol: Protocol) -> str:
    kinds = Counter(item.kind for item in _defined(protocol) if item.kind not in _BUILD_ON_OTHERS)
    return kinds.most_common(1)[0][0] if kinds else "rating"


def usual_format(protocol: Protocol, kind: str) -> Data:
    """Return how the study already asks items of this kind, so that a new one is asked alike."""
    first = next((item for item in _defined(protocol) if item.kind == kind), None)
    keys = {"scale", "anchors", "off_scale"} if kind == "rating" else _FORMAT
    return {"kind": kind} | (first.model_dump(include=keys) if first else {})


def open_settings(kind: str) -> set[str]:
    """Return the settings of this kind that a coordinator may choose."""
    return KINDS[kind].model_fields.keys() - _FIXED.get(kind, set())


def as_kind(protocol: Protocol, item: Data, kind: str) -> Data:
    """Convert an item to another kind, keeping the settings that both share and defaulting the rest."""
    shared = {*Question.model_fields, "unit", "truth"}
    shared |= {"options"} if kind != "yes-no" else set()
    shared |= {"min", "max"} if not {kind, item["kind"]} & {"event", "dependence"} else set()
    kept = {key: item[key] for key in shared & KINDS[kind].model_fields.keys() if item.get(key) is not None}
    defaults = {key: each.default for key, each in KINDS[kind].model_fields.items() if not each.is_required()}
    return dict(to_jsonable_python(defaults | kept | usual_format(protocol, kind)))


def blank_question(protocol: Protocol, kind: str) -> Data:
    """Return the settings that a new question of this kind starts with."""
    return as_kind(protocol, {"id": "new", "text": "New", "kind": kind}, kind)
