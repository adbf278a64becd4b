"""The library's `plan`, which says what to expect of a panel before anyone is asked."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from scipy.special import bdtrc

from delphi.analysis.base.options import Options, RuleOption, ScaleOption
from delphi.analysis.base.results import SMALLEST_GROUP, Result
from delphi.analysis.planning.design import PanelDesign
from delphi.analysis.planning.detection import Detection, detections
from delphi.analysis.planning.verdicts import Simulation, SizeChances, VerdictChances
from delphi.protocol.rules.rule import FEWEST_ANSWERS
from delphi.protocol.validation import checked

ENOUGH = 0.895
"""Nine times in ten, as a table rounds it."""


class GroupTurnout(Result):
    """What is left of a group in the last round."""

    group: str
    invited: int
    expected: float
    three_answer: float
    """The chance of the three answers that a group's verdict needs."""
    five_answer: float
    """The chance of the five that are needed before the panel can see its figures."""


class PanelPlan(Result):
    """What to expect of a panel."""

    design: PanelDesign
    answering: tuple[float, ...]
    """The expected number of answers in each round."""
    groups: tuple[GroupTurnout, ...]
    verdicts: tuple[VerdictChances, ...] = ()
    threshold: int | None = None
    """The percentage in favour from which an item is rightly in."""
    compared_items: tuple[int, int] | None = None
    """The percentages in favour of the two items in `sizes`."""
    sizes: tuple[SizeChances, ...] = ()
    panels: int = 0
    """How many panels were simulated for each chance of a verdict."""
    flags: tuple[Detection, ...]

    @property
    def own_size(self) -> SizeChances | None:
        return next((each for each in self.sizes if each.invited == self.design.invited), None)

    @property
    def enough(self) -> int | None:
        """The smallest size from which every listed size gets both compared items right 9 times in 10."""
        short = max((each.invited for each in self.sizes if min(each.above, each.below) < ENOUGH), default=0)
        return next((each.invited for each in self.sizes if each.invited > short), None)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each standing of an item, with the chance of each verdict."""
        return pd.json_normalize([each.to_dict() for each in self.verdicts])


def _turnout(group: str, invited: int, chance: float) -> GroupTurnout:
    three, five = (
        bdtrc(k - 1, invited, chance) if invited >= k else 0 for k in (FEWEST_ANSWERS, SMALLEST_GROUP)
    )
    return GroupTurnout(
        group=group, invited=invited, expected=invited * chance, three_answer=three, five_answer=five
    )


def plan_for(design: PanelDesign) -> PanelPlan:
    """Simulate a design. The same design always gives the same figures."""
    figures: dict[str, Any] = {}
    if design.has_verdict:
        simulation = Simulation(design)
        figures = {
            "verdicts": simulation.by_support(),
            "threshold": simulation.threshold,
            "compared_items": simulation.compared_items,
            "sizes": simulation.by_size(),
            "panels": simulation.panels,
        }
    return PanelPlan(
        design=design,
        answering=tuple(design.invited * design.answering(round + 1) for round in range(design.rounds)),
        groups=tuple(
            _turnout(name, size, design.answering()) for name, size in design.groups.items() if name
        ),
        flags=tuple(detections(design)),
        **figures,
    )


def plan(
    panel: int | Mapping[str, int],
    *,
    kind: str = "rating",
    scale: ScaleOption = None,
    rule: RuleOption = None,
    rounds: int = 2,
    response: float = 100,
    dropout: float = 15,
    **settings: Any,
) -> PanelPlan:
    """Say how often a panel would reach the right verdict, and which flags it could detect.

    `panel` is the number invited, in all or by group. `response` is the percentage who answer the first
    round, and `dropout` the percentage lost in each later one. `scale`, `rule` and the rule's `settings` are
    as in `analyze`. Raises `Refused` if any is wrong.
    """
    options = Options.read(scale=scale, rule=rule, **settings)
    design = {
        "groups": panel if isinstance(panel, Mapping) else {"": panel},
        "kind": kind,
        "rule": options.rule,
        "rounds": rounds,
        "response": response,
        "dropout": dropout,
    }
    return plan_for(checked(PanelDesign, design | ({"scale": options.scale} if options.scale else {})))
