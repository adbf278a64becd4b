"""A round's themes: their counts, each one's points, the coders' agreement and the digest."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

from flask import Blueprint, flash, redirect, request
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.formatting import count
from delphi.markdown import literal
from delphi.web.coordinator.access import current_actor, require_sign_in, show_refusal_on
from delphi.web.coordinator.themes.coding import take_step
from delphi.web.coordinator.themes.scope import Scope, current_coder
from delphi.web.downloads import csv_download
from delphi.web.pages import current_site, form_number, form_text, whole_number
from delphi.web.paging import Paging
from delphi.workflow.accounts.roles import NotAllowed
from delphi.workflow.answers.results.summaries import results_of
from delphi.workflow.meetings.transactions import meetings_of
from delphi.workflow.rounds.drafting.from_themes import delete_unused_themes, items_from_themes, make_items
from delphi.workflow.themes import editing, tables
from delphi.workflow.themes.nominal_groups import IDEAS, matchable_groups
from delphi.workflow.themes.pooled_ideas import pooled_ideas

routes = Blueprint("themes", __name__, url_prefix="/studies/<slug>/themes")
routes.before_request(require_sign_in)


def _sighted(slug: str, *, every_round: bool = False) -> Scope:
    """Return the scope of a page that shows the first coder's work, which a blind coder may not open."""
    scope = Scope.asked(slug)
    try:
        scope.space.require_sight(scope.coder_id, None if every_round else scope.round)
    except Refused as refusal:
        raise NotAllowed(str(refusal)) from None
    return scope


def _done(scope: Scope, message: str, endpoint: str = ".index", **arguments: object) -> Response:
    flash(message)
    return redirect(scope.url(endpoint, **arguments), 303)


def _ticked(name: str) -> list[int]:
    return [whole_number(each) or 0 for each in request.form.getlist(name)]


def _items(scope: Scope) -> dict[int, str]:
    site = current_site()
    with site.db.read() as db:
        made = items_from_themes(site, db, scope.study, scope.space)
    return {theme: item.text for theme, item in made.items()}


@routes.get("")
def index(slug: str, error: str | None = None) -> Response:
    scope, site = Scope.asked(slug), current_site()
    space = scope.space
    with site.db.read() as db:
        groups = matchable_groups(db, scope.coder_id)
        has_panel = not any(meeting.alone for meeting in meetings_of(db, scope.study.id))
    counts = [] if scope.is_blind else space.counts(scope.round, scope.item)
    used = {each.theme for each in counts}
    return scope.page(
        "index",
        error,
        counts=counts,
        unused={theme: label for theme, label in space.labels.items() if theme not in used},
        sizes=Counter(space.item_of(point.text.question) for point in space.points_in(scope.round)),
        items=_items(scope),
        pooled=pooled_ideas(space) if scope.is_ideas and not scope.is_blind else [],
        may_match=len(groups) > 1,
        has_panel=has_panel,
    )


@routes.post("")
@show_refusal_on(index)
def change(slug: str) -> Response:
    scope, site = Scope.asked(slug), current_site()
    coder, themes = current_coder(scope.study), _ticked("theme")
    match form_text("do"):
        case "merge":
            editing.merge_themes(coder, themes, form_text("name"))
            return _done(scope, f"{count(len(set(themes)), 'theme')} were merged.")
        case "delete":
            delete_unused_themes(coder, themes)
            return _done(scope, "Deleted. Points that are left with no theme are to be coded again.")
        case "items" | "all-items" as do:
            if do == "all-items":
                themes = [each.theme for each in scope.space.counts(scope.round, scope.item)]
            made = make_items(
                site, scope.study, dict.fromkeys(themes, ""), by=current_actor(), now=site.now()
            )
            return _done(scope, f"The next round’s draft has {count(len(made), 'new item')}.")
        case "add":
            editing.add_themes(coder, form_text("names").splitlines())
            return _done(scope, "The themes are on the list, and will be suggested.")
        case "undo":
            editing.undo_step(coder, form_text("step"))
            return _done(scope, "Your last step was undone.")
        case "start-blind":
            editing.start_blind_coding(coder, scope.round)
            return redirect(scope.url("coding.screen"), 303)
        case "end-blind":
            editing.end_blind_coding(coder, scope.round)
            return _done(scope, "The second coding has ended.", ".agreement")
    raise Refused("Choose what to do with the themes.")


@routes.get("/theme")
def theme(slug: str, error: str | None = None) -> Response:
    scope = _sighted(slug)
    space, asked = scope.space, whole_number(request.args.get("theme", "")) or 0
    if not (numbers := [each for each in space.coding.current([asked]) if each in space.labels]):
        return _done(scope, "That theme is no longer on the list.")
    points = space.points_under(numbers, scope.round, scope.item)
    own = {"item": _items(scope).get(numbers[0]), "wording": literal(space.panel_labels[numbers[0]])}
    return scope.page("theme", error, theme=numbers[0], points=points, paging=Paging(len(points)), **own)


@routes.post("/theme")
@show_refusal_on(theme)
def change_theme(slug: str) -> Response:
    scope, site = _sighted(slug), current_site()
    coder, number = current_coder(scope.study), whole_number(request.args.get("theme", "")) or 0
    if quote := form_text("quote"):
        editing.choose_quote(coder, number, quote)
        message = "That point is the theme’s quote, from the digest’s next release."
    elif form_text("do") == "item":
        make_items(site, scope.study, {number: form_text("text")}, by=current_actor(), now=site.now())
        message = "The next round’s draft has the new item."
    else:
        editing.rename_theme(coder, number, form_text("name"), was=request.form.get("was"))
        message = "The theme was renamed."
    return _done(scope, message, ".theme", theme=number, page=request.args.get("page", type=int))


@routes.get("/agreement")
def agreement(slug: str, error: str | None = None) -> Response:
    scope = _sighted(slug)
    differing = scope.space.disagreements(scope.round)
    found = scope.space.agreement(scope.round)
    return scope.page(
        "agreement", error, agreement=found, points=differing, paging=Paging(len(differing), 25)
    )


@routes.post("/agreement")
@show_refusal_on(agreement)
def settle(slug: str) -> Response:
    scope, sent = _sighted(slug), request.form.copy()
    sent.setlist("theme", form_text("themes").split())
    sent["do"] = "" if form_text("themes") else "none"
    take_step(scope.study, sent)
    return redirect(scope.url(".agreement", _anchor="disagreements"), 303)


@routes.get("/digest")
def digest(slug: str, error: str | None = None) -> Response:
    scope, site = _sighted(slug), current_site()
    codes, shown = scope.space.shared_codes(scope.round), []
    with site.db.read() as db, suppress(Refused):  # The round has not closed.
        report = results_of(site, db, scope.study, scope.round, "panel")
        preview = replace(report, codes={(question, scope.round): own for question, own in codes.items()})
        entries = [report.entries_by_id[question] for question in codes if question in report.entries_by_id]
        shown = [(entry, preview.digest(entry.result)) for entry in entries]
    return scope.page("digest", error, digests=shown)


@routes.post("/digest")
@show_refusal_on(digest)
def release(slug: str) -> Response:
    scope = _sighted(slug)
    if form_text("do") == "withdraw":
        editing.withdraw_digest(current_coder(scope.study), scope.round)
        return _done(scope, "The digest was withdrawn. The panel reads the comments themselves again.")
    editing.release_digest(current_coder(scope.study), scope.round, steps=form_number("steps"))
    return _done(scope, "The digest is released. It is part of the round’s summary and feedback.")


@routes.get("/groups")
def groups(slug: str, error: str | None = None) -> Response:
    scope = Scope.asked(slug)
    with current_site().db.read() as db:
        offered = {
            meeting.id: study.protocol["title"] for meeting, study in matchable_groups(db, scope.coder_id)
        }
    offered |= {each.meeting: each.title for each in scope.space.material.groups}
    return scope.page("groups", error, offered=offered)


@routes.post("/groups")
@show_refusal_on(groups)
def match_groups(slug: str) -> Response:
    scope = Scope.asked(slug)
    editing.match_groups(current_coder(scope.study), _ticked("meeting"))
    return _done(
        scope, "Give ideas that mean the same one theme, and their ranks are pooled.", round=IDEAS, item=None
    )


@routes.get("/<any(codes, themes):table>.csv")
def export(slug: str, table: str) -> Response:
    scope = _sighted(slug, every_round=table == "codes")
    if table == "codes":
        return csv_download(tables.codes_table(scope.space), f"{slug}-codes")
    return csv_download(tables.themes_table(scope.space, scope.round, scope.item), f"{slug}-themes")
