"""The builder's pages, served a second time for a launched study's next round."""

from flask import Blueprint, redirect, request
from werkzeug.wrappers import Response

from delphi.web.coordinator.builder import audience, criteria, items, languages, orders, round_plan, scenarios
from delphi.web.coordinator.builder.pages import AnyDraft, draft_routes
from delphi.web.coordinator.builder.rule import page as rule
from delphi.web.coordinator.next_round import item_changes

routes = Blueprint("next_builder", __name__, url_prefix="/studies/<slug>/next")
_pictures = draft_routes("next_pictures")


@_pictures.get("/pictures/<digest>")
def picture(draft: AnyDraft, digest: str) -> Response:
    return redirect(f"{request.script_root}/pictures/{digest}")


for _pages in (items, criteria, scenarios, orders, rule, audience, round_plan, languages):
    routes.register_blueprint(_pages.routes, url_prefix="")
for _own in (item_changes.pages, _pictures):
    routes.register_blueprint(_own, url_prefix="")
