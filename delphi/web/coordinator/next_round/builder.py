"""The builder's pages, served a second time for a launched study's next round."""

from flask import Blueprint

from delphi.web.coordinator.builder import audience, criteria, items, languages, orders, round_plan, scenarios
from delphi.web.coordinator.builder.rule import page as rule
from delphi.web.coordinator.next_round import item_changes

routes = Blueprint("next_builder", __name__, url_prefix="/studies/<slug>/next")

for _pages in (items, criteria, scenarios, orders, rule, audience, round_plan, languages):
    routes.register_blueprint(_pages.routes, url_prefix="")
routes.register_blueprint(item_changes.pages, url_prefix="")
