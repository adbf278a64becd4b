from pathlib import Path
from typing import Any

import click

from delphi.cli._options import table_argument
from delphi.cli._output import print_notes, print_result
from delphi.cli._priors import data_option, intercept_option, item_option, read_prior, transform_options
from delphi.errors import Refused


@click.command()
@table_argument
@item_option
@transform_options
@data_option
@intercept_option
@click.option(
    "--headline", is_flag=True, help="Export only the study’s result, where that is not the linear pool."
)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json", "r", "stan", "pymc"]),
    default="text",
    show_default=True,
)
def prior(
    table: Path, output_format: str, headline: bool, data: str | None, intercept_sd: float, **settings: Any
) -> None:
    """Export a quantity's pool as parameters, or as lines for R, Stan or PyMC."""
    from delphi.analysis.priors.export import export_prior
    from delphi.analysis.priors.posterior_export import export_posterior
    from delphi.analysis.priors.trial_text import read_data
    from delphi.reports.prior_text import export_as_text

    own = read_prior(table, **settings)
    found = (
        export_posterior(own, read_data(data, own, intercept_sd=intercept_sd)) if data else export_prior(own)
    )
    if headline and data:
        raise Refused("a posterior is exported only for the linear pool. Leave out --headline or --data.")
    found = (headline and found.headline) or found
    if output_format in ("text", "json"):
        print_result(found, output_format, export_as_text)
        return
    if not found.code:
        raise Refused(found.notes[-1])
    click.echo(found.code[output_format])
    print_notes([*found.notes, *["Give --headline to export the study’s result."] * bool(found.headline)])
