"""The builder's page on the panel's size. It stores nothing: its address holds the settings."""

from typing import Any

from flask import request
from werkzeug.wrappers import Response

from delphi.analysis.planning.design import MOST_GROUPS, PanelDesign, designs_in
from delphi.analysis.planning.panel_plan import plan_for
from delphi.errors import Refused, located
from delphi.protocol.rules.wording import explain_on_scale
from delphi.protocol.validation import checked
from delphi.questions.numbers import read_typed
from delphi.reports import planning_text
from delphi.store.models.drafts import Draft
from delphi.web.coordinator.builder.pages import draft_page, draft_protocol, draft_routes
from delphi.web.pages import current_site
from delphi.web.security import rate_limit
from delphi.workflow.drafts.editing import panel_in_draft

routes = draft_routes("planning")

_USUAL_SIZE = 30
_SPARE_GROUPS = 2
_PERCENTAGES = {"response": "Answer round 1", "dropout": "Drop out"}


def _typed_groups(settings: dict[str, Any]) -> list[tuple[str, str]]:
    """Return the form's rows of a name and a size. At first they are those of the draft's panel."""
    if "size" in request.args:
        rows = zip(request.args.getlist("group"), request.args.getlist("size"), strict=False)
        return [(name.strip(), size.strip()) for name, size in rows if name.strip() or size.strip()]
    groups = settings["groups"] or dict.fromkeys(settings["rule"].named_groups or [""], _USUAL_SIZE)
    return [(name, str(size)) for name, size in groups.items()]


def _design(settings: dict[str, Any], rows: list[tuple[str, str]], typed: dict[str, str]) -> PanelDesign:
    groups: dict[str, float] = {}
    for name, size in rows:
        with located(f"“{name}”" if name else "Invited"):
            groups[name] = groups.get(name, 0) + read_typed(size or "0")
    shares = {}
    for key, label in _PERCENTAGES.items():
        with located(label):
            shares[key] = read_typed(typed[key].removesuffix("%"))
    return checked(PanelDesign, settings | shares | {"groups": groups})


@routes.get("/size")
def size(draft: Draft) -> Response:
    protocol = draft_protocol(draft)
    if not (designs := designs_in(protocol, panel_in_draft(draft))):
        return draft_page("planning", draft, protocol=protocol, chosen=None)
    rate_limit("60/minute", "planning", draft.coordinator_id)
    chosen = request.args["for"] if request.args.get("for") in designs else next(iter(designs))
    rows = _typed_groups(designs[chosen])
    typed = {key: request.args.get(key, f"{PanelDesign.model_fields[key].default:g}") for key in _PERCENTAGES}
    plan = error = None
    try:
        design = _design(designs[chosen], rows, typed)
        plan = current_site().panel_plans.get(design.model_dump_json(), lambda: plan_for(design))
    except Refused as refusal:
        error = f"There is no plan yet: {refusal}"
    return draft_page(
        "planning",
        draft,
        error,
        protocol=protocol,
        questions=[protocol.questions[id] for id in designs],
        chosen=chosen,
        rows=rows[:MOST_GROUPS] + [("", "")] * (_SPARE_GROUPS if len(rows) < 2 else 1),
        typed=typed,
        plan=plan,
        rule=plan
        and plan.verdicts
        and plan.design.kind == "rating"
        and explain_on_scale(plan.design.rule, plan.design.scale),
        words=planning_text,
    )
