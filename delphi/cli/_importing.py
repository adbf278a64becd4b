"""What `analyze`, `convert` and `import` share: the options that say how a file of results is read."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from delphi.errors import Refused, located

if TYPE_CHECKING:
    from delphi.files.sheets import Sheet
    from delphi.files.surveys.applying.linking import Imported
    from delphi.questions.scales import Scale

_REPEATABLE = {
    "sheet": ("NAME", "The workbook's sheet. Repeat it for one sheet a round."),
    "header": ("ROWS", "The header's rows, such as 3 or 1-2, or none."),
    "rows": ("2-30,32", "The rows that hold answers. Repeat it for rounds below one another."),
    "columns": ("L,O:P", "The rated columns, by spreadsheet letters. Repeat it for rounds side by side."),
    "role": (
        "B:D=ROLE",
        "What columns hold: choice, text, estimate, rank, lower, best, upper, p5, p50 and so on.",
    ),
    "expert": ("COLUMN", "The heading or letter of the column that tells who answered, or none."),
    "group": ("COLUMN", "The heading or letter of the stakeholder group's column, or none."),
    "round-column": ("COLUMN", "The heading or letter of the column that tells the round, or none."),
    "round": ("N", "The round's number, where several files or sheets hold one round between them."),
    "item": ("COLUMN,...", "The columns that name each row's item, or none."),
    "criterion": ("COLUMN", "The column that names the criterion on which each row judges."),
    "criterion-at": ("start|end", "Where each heading names a criterion beside its item."),
    "reasons": ("D,F", "The comment columns, each for the item on its left or as in C=H; or none."),
    "same": ("B=F,...", "Which column of the round before has the same item."),
    "level": ("LABEL", "One of the scale's labels. Repeat it, lowest first."),
    "label": ("LABEL=N", "The rating that one label stands for."),
    "unable": ("LABEL", "A label that means unable to score."),
    "blank": ("LABEL", "A label that means no answer, such as -99."),
}
_RULES = {
    "repeats": (("keep", "first", "last"), "Which of one expert's responses count.  [default: keep]"),
    "unfinished": (("keep", "drop"), "Responses that the tool marks as unfinished.  [default: keep]"),
    "match": (("wording", "id", "order"), "How items are matched across rounds.  [default: wording]"),
    "ids": (("number", "text"), "Whether the ids 001 and 1 are one expert or two."),
}
_ITEMS_IN_ROWS = "items-in-rows"


def survey_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options for reading a survey, and pass those that were given as one argument, `survey`."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        survey = {
            name: arguments.pop(name.replace("-", "_")) for name in (*_REPEATABLE, *_RULES, _ITEMS_IN_ROWS)
        }
        command(survey={name: given for name, given in survey.items() if given}, **arguments)

    for name, (choices, help) in reversed(_RULES.items()):
        click.option(f"--{name}", type=click.Choice(choices), help=help)(gathered)
    click.option(f"--{_ITEMS_IN_ROWS}", is_flag=True, help="Each row is an item, and each column an expert.")(
        gathered
    )
    for name, (metavar, help) in reversed(_REPEATABLE.items()):
        click.option(f"--{name}", metavar=metavar, multiple=True, help=help)(gathered)
    return gathered


def _open_with_progress(path: Path) -> list["Sheet"]:
    from delphi.files.sheets import open_sheets
    from delphi.files.text import read_bytes

    def progress(rows: int) -> None:
        click.echo(f"{path}: read {rows:,} rows" if rows else f"{path}: unpacking the workbook", err=True)

    with located(path):
        return open_sheets(read_bytes(path), progress)


def _parse_label(given: str) -> tuple[str, int]:
    label, _, number = given.rpartition("=")
    if not label or not number.removeprefix("-").isdecimal() or len(number) > 9:
        raise Refused(f"“{given}” gives no rating to a label. Write --label 'Quite good=4'.")
    return label, int(number)


def read_files(
    paths: Sequence[Path], survey: dict[str, Any], scale: "Scale | None", *, needs_scale: bool
) -> "Imported":
    """Read files of results. With `needs_scale`, ratings are refused unless their scale is known."""
    from delphi.files.mapping import LEFT_OUT
    from delphi.files.surveys.instructions import PART_OPTIONS, Instructions, ReadingRules, with_options
    from delphi.files.surveys.labels import Labels
    from delphi.files.surveys.sources import Source, read_results

    levels, unable, blank = (survey.get(name, ()) for name in ("level", "unable", "blank"))
    first = scale.min if scale and len(levels) == len(scale.points) else 1
    labels = Labels(levels, unable, blank, tuple(map(_parse_label, survey.get("label", ()))), first)
    rules = ReadingRules(
        **{name: survey[name] for name in _RULES if name in survey}, scale=scale, needs_scale=needs_scale
    )
    # --repeats implies that an expert's further rows are repeated responses, and not further items.
    start = Instructions(items_in_rows=_ITEMS_IN_ROWS in survey, item=LEFT_OUT if "repeats" in survey else "")
    options = [
        (name, value) for name in PART_OPTIONS if name != _ITEMS_IN_ROWS for value in survey.get(name, ())
    ]
    parts = with_options([(place, start) for place in range(len(paths))], options)
    sheets = {path: _open_with_progress(path) for path in dict.fromkeys(paths)}
    sources = [Source(str(paths[place]), sheets[paths[place]], given) for place, given in parts]
    return read_results(
        sources, labels, rules, survey_options=[f"--{name}" for name in survey if name != "sheet"]
    )
