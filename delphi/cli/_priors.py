"""Options that the commands on priors share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from delphi.cli._tables import judgments_from
from delphi.errors import Refused

if TYPE_CHECKING:
    from delphi.analysis.priors.prior import Prior

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


class _Number(click.ParamType[float]):
    """A number, or arithmetic such as log(0.9)."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        from delphi.stats.priors.formulas import parse_constant

        try:
            return parse_constant(str(value))
        except Refused as refusal:
            self.fail(str(refusal), param, ctx)


NUMBER = _Number()


def _combine(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


item_option = click.option("--item", required=True, metavar="ID", help="The quantity.")
round_option = click.option(
    "--round", type=int, help="Use the answers up to this round.  [default: the last]"
)
transform_options = _combine(
    round_option,
    click.option(
        "--transform",
        default="none",
        help="Of each expert, before pooling: log, logit, log-odds-ratio, log-hazard-ratio, rate or cycle. "
        "For an item that is a ratio, log-ratio; for one that is its logarithm, already-log.",
    ),
    click.option("--time", type=NUMBER, help="For a rate or a cycle: the period that the risk is over."),
    click.option("--cycle", type=NUMBER, help="The length of a cycle, in the unit of --time."),
    click.option(
        "--given", metavar="ID", help="For a ratio: compare with each expert's median of this item."
    ),
    click.option("--baseline", type=NUMBER, help="For a ratio: compare with this risk, in the item's unit."),
)
simulation_options = _combine(
    click.option("--draws", "size", type=int, default=10_000, show_default=True),
    click.option("--seed", type=int, default=1, show_default=True),
    click.option(
        "--nearest", is_flag=True, help="If the dependences cannot all hold, use the nearest that can."
    ),
)
data_option = click.option(
    "--data", help="Give the posterior after these data, written as for “delphi update --data”."
)
intercept_option = click.option(
    "--intercept-sd",
    type=float,
    default=10,
    show_default=True,
    help="For two arms: the width of their mean's prior.",
)


def read_prior(table: Path, **settings: Any) -> "Prior":
    from delphi.analysis.priors.prior import prior

    with judgments_from(table) as frame:
        return prior(frame, **settings)
