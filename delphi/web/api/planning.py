"""Planning a panel before there is a study."""

from delphi.analysis.planning.design import PanelDesign
from delphi.analysis.planning.panel_plan import PanelPlan, plan_for
from delphi.store.models.studies import Coordinator
from delphi.web.api.problems import blame_field
from delphi.web.api.resource import Resource
from delphi.web.security import throttle

routes = Resource("planning")

_RATE = 30


@routes.operation("POST", "/plans")
def plan_panel(caller: Coordinator, body: PanelDesign) -> PanelPlan:
    """Say how often a panel would reach the right verdict, and which flags it could detect."""
    throttle(_RATE, "planning", caller.id)
    with blame_field("rule"):
        return plan_for(body)
