"""A paper's tables of who was on the panel, and who answered each round."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from delphi.analysis.base.results import SMALLEST_GROUP
from delphi.formatting import count, number, percent
from delphi.protocol.conduct import AboutYou
from delphi.reports.record.study_history import StudyHistory, written_day
from delphi.reports.record.tables import BLANK, Cell, Table
from delphi.reports.report import Report

_NUMBER = re.compile(r"\d{1,9}(\.\d{1,9})?")
_SMALL_GROUPS = "Others are those in no group, or in one of which fewer than five answered in that round."


def _people(n: int, total: int) -> Cell:
    return Cell(f"{n:,} ({percent(n / total)})", {"n": n, "Share (%)": 100 * n / total})


def _described(question: AboutYou, tally: Mapping[str, int], total: int) -> Iterator[list[str]]:
    """Tabulate one question. A typed answer appears only in a median, or if five people gave it."""
    given = sum(tally.values())
    typed = [float(text) for text, n in tally.items() if _NUMBER.fullmatch(text) for _ in range(n)]
    shown = {text: n for text, n in tally.items() if question.options or n >= SMALLEST_GROUP}
    if not question.options and len(typed) >= max(SMALLEST_GROUP, given / 2):
        low, middle, high = np.percentile(typed, [25, 50, 75]).tolist()
        values = {"n": len(typed), "Median": middle, "Q1": low, "Q3": high}
        yield [question.text]
        yield ["Median (IQR)", Cell(f"{number(middle)} ({number(low)}–{number(high)})", values)]
        rest = given - len(typed)
    elif given and shown:
        yield [question.text]
        yield from ([text, _people(n, total)] for text, n in shown.items())
        rest = given - sum(shown.values())
    else:
        return
    for name, n in (("Other answers", rest), ("Not stated", total - given)):
        yield from [[name, _people(n, total)]] * bool(n)


def characteristics(
    questions: Sequence[AboutYou], tallies: Mapping[str, Mapping[str, int]], total: int
) -> Iterator[Table]:
    """Describe the panel as a whole. Counts by round could tell which of its members missed one."""
    rows = [row for each in questions if total for row in _described(each, tallies[each.id], total)]
    if rows:
        note = f"The {count(total, 'member')} who were asked about themselves, after consent, are counted."
        header = ["Characteristic", f"n (%), N = {total:,}"]
        yield Table("Characteristics of the panel.", header, rows, note, sections="Question", topic="Panel")


def _answered(round: int, n: int | None, invited: int | None) -> Cell:
    if not n:
        return Cell(BLANK, {})
    share = n / invited if invited else None
    values = {"Answered": n, "Invited": invited or None, "Response (%)": share and 100 * share}
    return Cell(f"{n:,}/{invited:,} ({percent(share)})" if share else f"{n:,}", values).under(
        f"Round {round}"
    )


def response(account: StudyHistory, report: Report, invited: Mapping[int, Mapping[str, int]]) -> Table:
    """Give the response by round and group. `invited` has the groups' sizes, where they are known."""
    rounds, records = report.full_analysis.rounds, report.records
    # A group's size is shown even where its figures are hidden. A small group is not named.
    sizes = [{name: n for name, n in each.groups.items() if n >= SMALLEST_GROUP} for each in rounds]
    names = sorted({name for each in sizes for name in each})
    columns = []
    for round, own in zip(rounds, sizes, strict=True):
        n, record, asked = round.round, records[round.round], Counter(invited.get(round.round, {}))
        others = round.experts - sum(own.values()), asked.total() - sum(asked[name] for name in own)
        days = (account.local_day(record.opened), account.last_day(record.closed))
        columns.append(
            [
                *(
                    Cell(words := written_day(day), {f"Round {n}: Date": words}) if record.invited else BLANK
                    for day in days
                ),
                _answered(n, round.experts, record.invited),
                *(_answered(n, own.get(name), asked[name]) for name in names),
                Cell(f"0/{others[1]:,} (0%)", {})
                if names and others[1] and not others[0]
                else _answered(n, *others),
            ]
        )
    labels = ["Opened", "Closed", "Whole panel", *names, "Others"]
    rows = [[label, *cells] for label, *cells in zip(labels, *columns, strict=True)]
    rows = [row for row in rows[: None if names else -1] if set(row[1:]) != {BLANK}]
    notes = [
        f"Figures are those who answered, of those invited{' or present' * bool(report.votes)}.",
        "The number invited to an imported round is not known." * bool(account.protocol.imported),
        _SMALL_GROUPS * (rows[-1][0] == "Others"),
    ]
    header = ["Panel", *(f"Round {r.round}{' (meeting)' * (r.round in report.votes)}" for r in rounds)]
    caption = f"Response by round{' and group' * bool(names)}."
    return Table(caption, header, rows, " ".join(filter(None, notes)), topic="Response")
