"""The `delphi` command. Each module here is one command, and imports what is heavy only when it runs."""

import gc
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Callable
from time import monotonic
from typing import Any

import click

from delphi.cli._output import one_line
from delphi.errors import Refused
from delphi.progress import progress_to
from delphi.version import __version__

PROGRESS_SECONDS = 2


def _modules() -> dict[str, str]:
    """Map each command to its module. A module whose name would be a keyword ends in an underscore."""
    return {
        each.name.rstrip("_"): each.name for each in pkgutil.iter_modules(__path__) if each.name[0] != "_"
    }


def _progress_printer() -> Callable[[str], None]:
    """Make a listener that prints a step now and then, so that quick work prints none."""
    last = monotonic()

    def show(step: str) -> None:
        nonlocal last
        if monotonic() - last >= PROGRESS_SECONDS:
            last = monotonic()
            click.echo(f"{step}…", err=True)

    return show


class _Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        # Windows writes redirected output in a code page that lacks “≥” and most people's names.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
        return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if not (name := _modules().get(cmd_name)):
            return None
        command: click.Command = getattr(importlib.import_module(f"{__name__}.{name}"), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with progress_to(_progress_printer()):
                return super().invoke(ctx)
        except Refused as refusal:
            raise click.ClickException("\n  ".join(map(one_line, refusal.lines()))) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="delphi")
def main() -> None:
    """Run Delphi consensus studies, and check the consensus against mathematical pools."""
    # This must precede numpy's import. The matrices are small, and idle BLAS threads would spin for 0.2 s.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # At the default of 700, much of a command's time goes on scanning libraries and results that are in use.
    gc.set_threshold(50_000)
