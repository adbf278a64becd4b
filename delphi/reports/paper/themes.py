"""A paper's table of the themes that the team released to the panel."""

from collections.abc import Iterator, Mapping, Sequence

from delphi.analysis.themes.agreement import CoderAgreement
from delphi.formatting import count, fixed, percent
from delphi.reports.record.tables import Cell, Table, without_empty_columns
from delphi.reports.report import Report


def themes(report: Report) -> Iterator[Table]:
    """Count the people who raised each theme. Their own words were for the panel, so none is quoted."""
    rows = list[Sequence[str]]()
    for result in sorted(
        (each for each in report.analysis.items if (each.question_id, each.round) in report.codes),
        key=lambda each: each.round,
    ):
        if (
            (digest := report.digest(result))
            and digest.themes
            and (section := report.sections.get(result.item))
        ):
            entry = report.entries_by_id.get(result.question_id, section.entries[0])
            earlier = [text for text, own in report.earlier_wordings(entry).items() if result.round in own]
            title = f"{section.label}. {earlier[0]}" if earlier else section.title
            rows.append([f"{title} (round {result.round}, {count(digest.people, 'person', 'people')})"])
            for each in digest.themes:
                share = each.people / digest.people
                rows.append(
                    [
                        each.name or f"Theme {each.number} (not named)",
                        Cell(
                            f"{each.people:,} ({percent(share)})",
                            {"People": each.people, "Share (%)": 100 * share},
                        ),
                        "; ".join(f"{side}: {n:,}" for side, n in each.sides.items()),
                    ]
                )
    if rows:
        note = "Shares are of the people who raised any theme on that item. One person can raise several."
        header = ["Theme", "People", "By their own answer"]
        caption = "Themes in the panel’s comments and written answers."
        yield without_empty_columns(Table(caption, header, rows, note, sections="Item", topic="Themes"))


def coding_methods(report: Report, coders: Mapping[int, CoderAgreement]) -> Iterator[str]:
    if report.codes:
        yield "The organisers sorted comments and written answers into themes, which count people."
    for round, own in coders.items():
        kappa = "" if own.kappa is None else f" (Cohen’s kappa {fixed(own.kappa)})"
        yield (
            f"In round {round}, a second coder coded {count(own.points, 'point')} without seeing the first "
            f"coder’s choices, and gave the same themes to {percent(own.agreed / own.points)}{kappa}."
        )
