import atexit
import gc
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from delphi.cli._importing import read_files, survey_options
from delphi.cli._options import AUDIENCE, FILE, format_option, table_argument
from delphi.cli._output import print_notes, print_result
from delphi.errors import Refused, located
from delphi.protocol.rules.presets import INDEX_NAMES, rule_presets

if TYPE_CHECKING:
    from delphi.analysis.audience.filtering import Audience
    from delphi.analysis.base.judgments import Judgments
    from delphi.analysis.base.masking import NameMask
    from delphi.files.surveys.applying.linking import Imported


def _pairs(given: tuple[str, ...], option: str, form: str) -> dict[str, float | str]:
    """Read options of the form NAME=NUMBER. Only a value may be “blank”."""
    from delphi.questions.numbers import read_number

    found: dict[str, float | str] = {}
    for text in given:
        name, _, number = (part.strip() for part in text.rpartition("="))
        with located(f"{option} {text}"):
            if not name or name in found:
                raise Refused(f"“{name}” is given twice." if name else f"write it as {form}.")
            found[name] = number if (option, number) == ("--value", "blank") else read_number(number)
    return found


def _mask_of(read: "Imported", judgments: "Judgments") -> "NameMask":
    """Build a mask of the names that the file gives. An id with a digit, such as “Expert 7”, is no name."""
    from delphi.analysis.base.masking import NameMask, titled_names

    experts = [*judgments.roster.experts, *read.experts.values(), *read.names]
    names = {name for name in experts if "@" not in name and not any(map(str.isdigit, name))} - {"consensus"}
    columns = (column for name, column in read.table.items() if str(name).casefold() in ("reason", "answer"))
    titled = titled_names({cell for column in columns for cell in column.unique() if isinstance(cell, str)})
    return NameMask(
        sorted(names | titled), own_texts=[each.text for each in judgments.plan.questions.values()]
    )


@click.command()
@table_argument
@click.option(
    "--scale", metavar="LOW-HIGH", help="The ends of the rating scale.  [default: 1-9, if ratings reach 8]"
)
@click.option("--rule", metavar="NAME", help=f"One of {', '.join(rule_presets())}.  [default: comet]")
@click.option(
    "--in", metavar="CONDITION", help='A rule of your own, such as "share(7-9) >= 70 and iqr <= 2".'
)
@click.option("--out", metavar="CONDITION", help="When an item that is not in is out.  [default: never]")
@click.option("--in-label", metavar="WORDS", help="The protocol’s word for an item that is in, such as Core.")
@click.option("--out-label", metavar="WORDS", help="Its word for an item that is out.")
@click.option("--none-label", metavar="WORDS", help="Its word for an item that is neither.")
@click.option(
    "--threshold", metavar="PERCENT", help="The share that must be in favour. Implies --rule share."
)
@click.option("--strict", is_flag=True, default=None, help="The threshold must be passed, not just reached.")
@click.option("--band", metavar="LOW-HIGH", help="The ratings that are in favour.  [default: the high band]")
@click.option("--against", metavar="PERCENT", help="The share at the other end must be under this.")
@click.option("--median", metavar="RATING", help="For median-iqr: the least median of an item that is in.")
@click.option("--iqr", metavar="POINTS", help="For median-iqr: the widest interquartile range.")
@click.option(
    "--percentiles", type=click.Choice(["linear", "weibull"]), help="How quartiles are interpolated."
)
@click.option(
    "--groups",
    type=click.Choice(["panel", "each", "any"]),
    help="Where the rule must hold.  [default: panel]",
)
@click.option(
    "--count-unable", is_flag=True, default=None, help="Count “unable to score” in the denominator of shares."
)
@click.option(
    "--weight", metavar="CRITERION=W", multiple=True, help="Rank the items by a score over these criteria."
)
@click.option(
    "--value", metavar="OPTION=V", multiple=True, help="What a choice’s option is worth: 0 to 1, or blank."
)
@click.option("--index", type=click.Choice(INDEX_NAMES), multiple=True, help="An index to report.")
@click.option("--by-domain", is_flag=True, help="Work the indices out within each domain.")
@click.option("--audience", type=AUDIENCE, default="coordinator", show_default=True)
@click.option("--title", help="The report's title.  [default: the file's name]")
@click.option("-o", "--output", type=FILE, help="Also write a report: FILE.html or FILE.pdf.")
@survey_options
@format_option
def analyze(
    table: Path,
    scale: str | None,
    rule: str | None,
    weight: tuple[str, ...],
    value: tuple[str, ...],
    index: tuple[str, ...],
    by_domain: bool,
    audience: "Audience",
    title: str | None,
    output: Path | None,
    output_format: str,
    survey: dict[str, Any],
    **settings: Any,
) -> None:
    """Analyse a judgments table, or a survey export or sheet of results. Needs no server."""
    from delphi.analysis.base.masking import NameMask
    from delphi.analysis.base.options import Options
    from delphi.analysis.rounds.summary import summarise
    from delphi.analysis.rounds.table import tabulate
    from delphi.reports.documents import format_of, write_document
    from delphi.reports.report import Report
    from delphi.reports.terminal import as_text

    atexit.register(gc.freeze)  # This skips the last collection, which takes a tenth of a small run.
    if settings["out"] and not settings["in"]:
        raise Refused(
            "--out is the condition for an item that is out, and needs --in. To write a report, use -o FILE."
        )
    if output:
        format_of(output)
    score = {
        "weights": _pairs(weight, "--weight", "CRITERION=W"),
        "values": _pairs(value, "--value", "OPTION=V"),
    }
    indices = {name.replace("-", "_"): name in index for name in INDEX_NAMES if index} | {
        "by_domain": by_domain
    }
    options = Options.read(
        scale=scale, rule=rule, scores=[score] * bool(weight or value), indices=indices, **settings
    )
    read = read_files([table], survey, options.scale, needs_scale=True)
    with located(table):
        judgments = tabulate(read.table, options)
    print_notes([*read.notes, *judgments.notes])
    mask = _mask_of(read, judgments) if audience == "panel" else NameMask()
    del read  # a large table's rows would stay in memory throughout
    report = Report(title or table.name, audience, judgments, summarise(judgments), mask=mask)
    if output:
        write_document(report, output)
        click.echo(f"Wrote {output}", err=True)
    print_result(report.analysis, output_format, lambda _: as_text(report))
