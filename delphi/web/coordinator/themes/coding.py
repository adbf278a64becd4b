"""The coding screen: one point at a time, with three suggested themes."""

import json
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import parse_qsl

from flask import Blueprint, abort, flash, jsonify, redirect, request
from werkzeug.datastructures import MultiDict
from werkzeug.wrappers import Response

from delphi.analysis.themes.points import Point
from delphi.errors import Refused
from delphi.store.models.studies import Study
from delphi.web.coordinator.access import load_my_study, require_sign_in
from delphi.web.coordinator.themes.scope import Scope, current_coder
from delphi.web.pages import clean_text, current_site, form_number, form_text, whole_number
from delphi.workflow.themes import editing
from delphi.workflow.themes.suggesting import suggestions_for

routes = Blueprint("coding", __name__, url_prefix="/studies/<slug>/themes/code")
routes.before_request(require_sign_in)

AHEAD = 30
"""The most points that a page holds ready, so that coding need not wait for the line."""
_MOST_STEPS_AT_ONCE = 50
_CONTEXT = 160
_NO_THEME = "none"


@dataclass(frozen=True)
class Card:
    """A point as the screen shows it."""

    id: str
    point: Point
    wording: str
    words: str
    before: str
    after: str
    """With `before`, the nearest words of the rest of its comment."""
    lines: list[str]
    """The proposed split of its comment."""
    themes: tuple[int, ...] | None
    suggestions: list[int]
    key: str
    """A name for the step that its form takes."""

    @property
    def was(self) -> str:
        return "" if self.themes is None else " ".join(map(str, self.themes)) or _NO_THEME


def cards(scope: Scope, *, first: str = "", after: str = "", most: int = AHEAD) -> list[Card]:
    """Lay out the point `first`, and the uncoded points that follow it or `after`, going round at the end."""
    space, points, start = scope.space, scope.points, 0
    codes, chosen = space.codes_of(scope.coder_id, scope.round), list[Point]()
    with suppress(Refused, ValueError):  # That point has been split or erased, or is out of this scope.
        here = space.point(first or after).key
        start = [point.key for point in points].index(here) + 1
        chosen = [points[start - 1]] if first else []
    waiting = [point for point in (*points[start:], *points[:start]) if point.key not in codes]
    chosen += [point for point in waiting[:most] if point not in chosen[:1]]
    found = []
    for point, suggested in zip(chosen, suggestions_for(current_site(), space, codes, chosen), strict=True):
        masked, themes = space.masked(point.text), codes.get(point.key)
        before, rest = masked.between(0, point.start), masked.between(point.end, len(point.text.text))
        found.append(
            Card(
                space.id_of(point),
                point,
                space.wording(point.text),
                masked.words(point),
                before if len(before) <= _CONTEXT else f"…{before[-_CONTEXT:]}",
                rest if len(rest) <= _CONTEXT else f"{rest[:_CONTEXT]}…",
                masked.lines(space.siblings(point.text), point),
                themes,
                [theme for theme in suggested if theme not in (themes or ())],
                secrets.token_hex(16),
            )
        )
    return found


def _numbers(typed: Sequence[str]) -> list[int]:
    return [whole_number(each) or 0 for each in typed]


def take_step(study: Study, sent: MultiDict[str, str]) -> dict[str, str]:
    """Carry out one form of the screen. Return the arguments of the page that comes next."""
    do, point, was, key = (clean_text(sent.get(name, "")) for name in ("do", "point", "was", "key"))
    if do == "skip":
        return {"after": point}
    coder = current_coder(study, key)
    with suppress(editing.AlreadyTaken):
        if do == "undo":
            return {"point": editing.undo_step(coder, sent.get("step", ""))}
        if do == "split":
            return {"point": editing.split_text(coder, point, sent.get("lines", "").splitlines())[0]}
        themes, names = (
            _numbers(sent.getlist("theme")),
            [*filter(None, map(clean_text, sent.getlist("name")))],
        )
        if do == "name" and not (themes or names):
            names = [""]
        elif do == _NO_THEME:
            themes, names = [], []
        elif not (themes or names):
            raise Refused("Choose a theme, type a new one, or press “No theme”.")
        seen = None if not was else [] if was == _NO_THEME else _numbers(was.split())
        editing.code_point(coder, point, themes=themes, names=names, was=seen)
    return {"point": point} if sent.get("more") and do != _NO_THEME else {"after": point}


@routes.route("", methods=["GET", "POST"])
def screen(slug: str) -> Response:
    error, first, back = None, request.args.get("point", ""), request.args.get("theme")
    if request.method == "POST":
        try:
            next_page = take_step(load_my_study(slug), request.form)
        except Refused as refusal:
            error, first = str(refusal), request.form.get("point", first)
        else:
            if request.form.get("do") == "undo":
                flash("Your last step was undone.")
            scope = Scope.asked(slug)
            if back and "after" in next_page:
                to = (
                    scope.url("themes.agreement")
                    if back == "agreement"
                    else scope.url("themes.theme", theme=back)
                )
                return redirect(to, 303)
            return redirect(scope.url(".screen", theme=back, **next_page), 303)
    scope = Scope.asked(slug)
    shown = cards(scope, first=first, after=request.args.get("after", ""), most=0 if back else AHEAD)
    return scope.page("screen", error, cards=shown, back=back)


@routes.post("/steps")
def steps(slug: str) -> Response:
    """Take the steps that the script has queued, in order, and answer with the points that come next."""
    study, refused = load_my_study(slug), {}
    try:  # JSON can spell half a character, which no database can hold.
        forms = [
            MultiDict(parse_qsl(each.encode().decode(), True))
            for each in json.loads(request.form.get("steps", ""))
        ]
    except (AttributeError, RecursionError, TypeError, ValueError):
        abort(400)
    if len(forms) > _MOST_STEPS_AT_ONCE:
        abort(413)
    for form in forms:
        try:
            take_step(study, form)
        except Refused as refusal:
            refused[form.get("key", "")] = str(refusal)
    scope = Scope.asked(slug)
    shown = cards(
        scope, first=form_text("point"), after=form_text("after"), most=min(form_number("ahead"), AHEAD)
    )
    html = scope.page("update", cards=shown).get_data(as_text=True)
    return jsonify(html=html, refused=refused, undo=scope.last_step)
