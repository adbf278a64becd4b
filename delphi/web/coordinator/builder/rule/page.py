"""The builder's page on which a rule is built as a sentence, read back, and tried on examples."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from flask import abort, request
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.protocol.conditions.parts import COUNTING, NAMED_ANSWERS, scopes
from delphi.protocol.conditions.words import OPERATOR_WORDS
from delphi.protocol.criteria import CriteriaItem
from delphi.protocol.editing.rule_places import RulePlace, rule_places
from delphi.protocol.rules.examples import TRIED, Asked, Trial, tried_on
from delphi.protocol.rules.rule import Rule
from delphi.protocol.rules.rulebook import VOTE, Rulebook, check_rulebook, misfit
from delphi.protocol.rules.wording import definitions, outcome_sentences
from delphi.protocol.study import Protocol
from delphi.protocol.validation import checked
from delphi.questions.choice import Choice
from delphi.questions.numbers import read_number
from delphi.questions.rating import Rating
from delphi.web.coordinator.builder.forms import stale_edits
from delphi.web.coordinator.builder.pages import (
    AnyDraft,
    draft_page,
    draft_panel,
    draft_protocol,
    draft_routes,
    redirect_in_draft,
    save,
)
from delphi.web.coordinator.builder.panel import describe_panel
from delphi.web.coordinator.builder.rule.select_options import sentence_options, starting_points
from delphi.web.coordinator.builder.rule.sentence_form import Part, RuleForm
from delphi.web.pages import form_text

routes = draft_routes("rule")

_ACROSS = "*"
"""Stands for all criteria together in an address. No criterion's id can be this."""


def _keys(place: RulePlace) -> dict[str, str]:
    return {"round": str(place.round or ""), "for": _ACROSS if place.across else place.criterion}


def _address(place: RulePlace) -> str:
    return f"rule?{urlencode({key: value for key, value in _keys(place).items() if value})}".rstrip("?")


def _place(protocol: Protocol) -> RulePlace:
    asked = {key: request.args.get(key, "") for key in ("round", "for")}
    return next((place for place in rule_places(protocol) if _keys(place) == asked), None) or abort(404)


def _form_of(rule: Rule, place: RulePlace) -> RuleForm:
    """Write a rule out. For a choice, the votes are named as the form's select names them."""
    form = RuleForm.of(place.applied(rule), place.scale)
    for part in (part for each in form.sentences for part in each.parts if place.scale is VOTE):
        part.answers = (NAMED_ANSWERS | {"1": "high", "0": "low"}).get(part.answers, part.answers)
    return form


def _blank_part(place: RulePlace) -> Part:
    if place.across:
        return Part(criteria="each criterion", statistic="median")
    if not isinstance(question := place.question, Rating):
        return Part() if isinstance(question, Choice) else Part(statistic="iqr", answers="", operator="<=")
    high = question.scale.bands["high"]
    return Part(answers="-".join(dict.fromkeys(map(str, (high[0], high[-1])))))


def _stated(form: RuleForm, start: Rule, place: RulePlace) -> Rule:
    """Return the form's rule. One that still reads as it began stays the preset that it was."""
    rule = form.rule()
    if rule == _form_of(start, place).rule():
        return start
    criteria = {each.id: each.question for each in place.protocol.criteria}
    try:
        check_rulebook(
            Rulebook(rule=Rule(), item_rule=rule) if place.across else Rulebook(rule=rule), (), criteria
        )
    except ValueError as error:
        raise Refused(f"{str(error).removeprefix('“item_rule”: ')}.") from None
    if not place.across and (cause := misfit(rule, place.question)):
        raise Refused(f"{cause}.")
    return rule


def _trial(rule: Rule, place: RulePlace) -> Trial:
    if not place.across:
        return Trial(place.applied(rule), {"": Asked(place.question)}, across=False)
    protocol, book = place.protocol, place.rulebook
    named = [scope.name for part in rule.parts for scope in scopes(part, "criterion")]
    item, asked = CriteriaItem(id="any", text="any"), {}
    for criterion in (protocol.criteria_by_id[question.id] for question in place.questions):
        if criterion.id in named or "" in named:
            asked[criterion.id] = Asked(
                criterion.question, criterion.name, book.rule_for(criterion.put_to(item))
            )
    return Trial(rule, asked, across=True)


def _own_example(rule: Rule, place: RulePlace) -> Mapping[str, Any]:
    """Judge the answers that were typed as an example, if any were."""
    typed, question = re.findall(r"[^\s,;%]+", form_text("answers")), place.question
    if not typed or place.across or isinstance(question, Choice) or not rule.decides:
        return {}
    try:
        answers = list(map(read_number, typed))
    except ValueError:
        return {"own_error": "Type only numbers, such as 7 8 8 9."}
    if isinstance(question, Rating) and not all(each in question.scale.points for each in answers):
        return {"own_error": f"Each rating is a whole number from {question.scale}."}
    return {"own_outcome": tried_on(rule, question, answers)}


def _read_back(rule: Rule, place: RulePlace, groups: set[str]) -> dict[str, Any]:
    judging = place.applied(rule)
    return {
        "sentences": outcome_sentences(judging, place.subject),
        "definitions": definitions(judging, place.subject),
        "examples": list(_trial(rule, place).examples()) if judging.decides else [],
        "unknown_groups": [name for name in rule.named_groups if name.casefold() not in groups],
    }


def _page(
    draft: AnyDraft,
    place: RulePlace,
    form: RuleForm,
    start: Rule,
    error: str | None = None,
    *,
    tries: bool = True,
) -> Response:
    """Show the form. If it `tries`, its rule is also read back, or else what is wrong with it is said."""
    panel, shown = describe_panel(draft_panel(draft)), dict[str, Any]()
    try:
        if tries:
            rule = _stated(form, start, place)
            shown |= _read_back(rule, place, panel["reported"]) | {"is_saved": rule == place.rule}
            shown |= _own_example(rule, place)
    except Refused as refusal:
        error = error or str(refusal)
    places = rule_places(place.protocol)
    return draft_page(
        "rule",
        draft,
        error,
        protocol=place.protocol,
        place=place,
        keys=_keys(place),
        address=_address(place),
        written=[(each, _address(each)) for each in places if each.own],
        subjects={_keys(each)["for"]: each for each in places if not each.round},
        rule=form,
        start=start.model_dump_json(),
        stored=(stored := place.rule.model_dump_json()),
        is_warned=form_text("do") in ("save", "inherit") and stale_edits.is_stale("rule", stored),
        starting_points=starting_points(place),
        options=sentence_options(place, (name for name, _ in panel["groups"])),
        operators=OPERATOR_WORDS,
        counting=COUNTING,
        tried=TRIED,
        shown=shown,
    )


@routes.get("/rule")
def show(draft: AnyDraft) -> Response:
    place = _place(draft_protocol(draft))
    return _page(draft, place, _form_of(place.rule, place), place.rule)


def _save(draft: AnyDraft, rule: Rule | None) -> None:
    def change(protocol: Protocol) -> Protocol:
        place = _place(protocol)
        if stale_edits.is_stale("rule", place.rule.model_dump_json()):
            raise Refused(
                "Nothing was saved. This rule was changed after you opened the page. "
                "What you entered is below: save again to replace it."
            )
        return place.with_rule(rule)

    save(draft, change)


@routes.post("/rule")
def edit(draft: AnyDraft) -> Response:
    place, form, action = _place(draft_protocol(draft)), RuleForm.sent(), form_text("do")
    try:
        start = checked(Rule, json.loads(form_text("start")))
    except ValueError:
        start = place.rule
    try:
        if action == "save" or (action == "inherit" and not place.is_study):
            _save(draft, _stated(form, start, place) if action == "save" else None)
            return redirect_in_draft(draft, _address(place), "Saved.")
        if action == "start" and (chosen := starting_points(place).get(form_text("preset"))):
            return _page(draft, place, _form_of(chosen[1], place), chosen[1])
        form.change(action, _blank_part(place))
    except Refused as refusal:
        return _page(draft, _place(draft_protocol(draft)), form, start, str(refusal))
    return _page(draft, place, form, start, tries=action == "try")
