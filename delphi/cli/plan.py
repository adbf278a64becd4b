from pathlib import Path
from typing import Any

import click

from delphi.cli._options import FILE, format_option
from delphi.cli._output import print_result
from delphi.errors import Refused, located
from delphi.protocol.rules.presets import rule_presets


def _groups(size: int | None, given: tuple[str, ...]) -> dict[str, int]:
    if size is not None and given:
        raise Refused("give either --size or --group, not both.")
    found = {} if size is None else {"": size}
    for text in given:
        name, _, number = (part.strip() for part in text.rpartition("="))
        if not (name and number.isdecimal() and len(number) < 10) or name in found:
            raise Refused(f"--group {text}: give each group once, as NAME=NUMBER, such as patients=20.")
        found[name] = int(number)
    return found


def _from_study(path: Path, item: str | None) -> dict[str, Any]:
    from delphi.analysis.planning.design import designs_in
    from delphi.files.study import read_study

    protocol, panel = read_study(path)
    with located(path):
        if not (designs := designs_in(protocol, panel, only=item)):
            which = f"no question “{item}”" if item else "no question"
            raise Refused(f"it has {which} that is a rating, a choice, an estimate or a quantity.")
    return next(iter(designs.values()))


@click.command()
@click.argument("study", type=FILE, required=False)
@click.option("--item", metavar="ID", help="The study’s question to plan for.  [default: the first]")
@click.option("--size", type=int, help="How many are invited.")
@click.option("--group", metavar="NAME=NUMBER", multiple=True, help="How many are invited from one group.")
@click.option("--rounds", type=int, help="The number of rounds.  [default: the study’s, or 2]")
@click.option("--response", type=float, metavar="PERCENT", help="Who answers round 1.  [default: 100]")
@click.option(
    "--dropout", type=float, metavar="PERCENT", help="Who is lost in each later round.  [default: 15]"
)
@click.option(
    "--kind",
    type=click.Choice(["rating", "yes-no", "estimate", "event", "quantity"]),
    help="[default: rating]",
)
@click.option("--scale", metavar="LOW-HIGH", help="The ends of the rating scale.  [default: 1-9]")
@click.option("--rule", metavar="NAME", help=f"One of {', '.join(rule_presets())}.  [default: comet]")
@click.option("--in", metavar="CONDITION", help="A rule of your own, as for “analyze”.")
@click.option("--out", metavar="CONDITION", help="When an item that is not in is out.")
@click.option(
    "--threshold", metavar="PERCENT", help="The share that must be in favour. Implies --rule share."
)
@click.option("--strict", is_flag=True, default=None, help="The threshold must be passed, not just reached.")
@click.option("--band", metavar="LOW-HIGH", help="The ratings that are in favour.")
@click.option("--against", metavar="PERCENT", help="The share at the other end must be under this.")
@click.option("--groups", type=click.Choice(["panel", "each", "any"]), help="Where the rule must hold.")
@format_option
def plan(
    study: Path | None,
    item: str | None,
    size: int | None,
    group: tuple[str, ...],
    scale: str | None,
    output_format: str,
    **settings: Any,
) -> None:
    """Say how often a panel would reach the right verdict, and which flags it could detect.

    Give a STUDY file, or --size, or each --group. Options replace what the file says.
    """
    from delphi.analysis.base.options import Options
    from delphi.analysis.planning.design import PanelDesign
    from delphi.analysis.planning.panel_plan import plan_for
    from delphi.protocol.validation import checked
    from delphi.reports.planning_text import as_text

    if item and not study:
        raise Refused("--item needs a study file.")
    design = _from_study(study, item) if study else {}
    given = {name: value for name, value in settings.items() if value is not None}
    design |= {name: given.pop(name) for name in ("kind", "rounds", "response", "dropout") if name in given}
    if design.get("rule") and given and not given.keys() & {"rule", "in", "out"}:
        given = {"rule": design["rule"].model_dump()} | given
    options = Options.read(scale=scale, **given)
    changes = {"groups": _groups(size, group), "scale": options.scale, "rule": given and options.rule}
    design |= {name: value for name, value in changes.items() if value}
    if "groups" not in design:
        raise Refused(
            "say who is invited: give a study file, --size 40, or --group patients=20 for each group."
        )
    print_result(plan_for(checked(PanelDesign, design)), output_format, as_text)
