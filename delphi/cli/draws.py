from io import StringIO
from pathlib import Path
from typing import Any

import click

from delphi.cli._options import table_argument
from delphi.cli._output import print_notes
from delphi.cli._priors import (
    data_option,
    intercept_option,
    read_prior,
    simulation_options,
    transform_options,
)
from delphi.cli._tables import judgments_from, print_csv


@click.command()
@table_argument
@click.option("--item", "items", metavar="ID", multiple=True, help="[default: every quantity]")
@transform_options
@simulation_options
@data_option
@intercept_option
def draws(table: Path, data: str | None, intercept_sd: float, **settings: Any) -> None:
    """Write seeded draws from the pools as CSV, with the stated dependence."""
    from delphi.analysis.priors import simulations
    from delphi.analysis.priors.posterior_export import posterior_draws
    from delphi.analysis.priors.trial_text import read_data
    from delphi.files.draws import write_draws

    if data:
        items, size, seed, _ = (settings.pop(name) for name in ("items", "size", "seed", "nearest"))
        if len(items) != 1:
            raise click.UsageError("With --data, give one --item: the quantity that the data are about.")
        prior = read_prior(table, item=items[0], **settings)
        drawn = posterior_draws(
            prior, read_data(data, prior, intercept_sd=intercept_sd), size=size, seed=seed
        )
    else:
        with judgments_from(table) as frame:
            drawn = simulations.draws(frame, **settings)
    write_draws(drawn, out := StringIO())
    print_csv(out.getvalue())
    print_notes(drawn.attrs["notes"])
