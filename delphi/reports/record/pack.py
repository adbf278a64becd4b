"""The publication pack. Its figures come from the panel's report, and hide what that hides."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

from markupsafe import Markup

from delphi.analysis.base.results import SMALLEST_GROUP, ItemResult
from delphi.analysis.families.ratings import GroupRatings, RatingResult
from delphi.formatting import listed, percent
from delphi.protocol.actions import Action
from delphi.protocol.record import TOPICS, MeetingJudgment
from delphi.protocol.rules.rule import Rule
from delphi.reports.charts.priorities import MOST_DRAWN, rank_intervals
from delphi.reports.checks import checks_in_words
from delphi.reports.documents import result_table
from delphi.reports.record import procedure
from delphi.reports.record.blocks import Block, Figure, Heading, Paragraph, Table
from delphi.reports.record.checklists import checklists
from delphi.reports.record.flow_diagram import flow
from delphi.reports.record.item_changes import DROPPED, item_changes
from delphi.reports.record.study_history import StudyHistory, written_day
from delphi.reports.report import Report, ReportItem, item_title
from delphi.reports.score_tables import index_tables, priority_tables
from delphi.reports.templating import macros
from delphi.reports.wording import kept_in_words
from delphi.version import __version__

_SMALL_GROUPS = "Others are those in no group, or in one of which fewer than five answered in that round."
_HIDDEN = (
    "To keep members anonymous, a group’s figures are given only from five answers up, and only where "
    "those left out are five or more together, or no one. So a larger group can be among “All others”, "
    "to protect a small one."
)
_COARSE = (
    "Where one to four people left or joined the panel or a group, an exact count could give their answers "
    "away. The share is then given roughly, and can be one person too low. It is left out if fewer than "
    "five answered both rounds. The coordinator’s summary has the counts."
)
_WITHHELD_FLAGS = "To keep members anonymous, any flag that rests on withheld figures is left out."
_MOST_GROUPS = 6
"""The most groups that fit across a page. The data files have them all."""


def _named(entry: ReportItem) -> str:
    notes = [f" (with a new meaning after round {number})" for number in entry.reworded[-1:]]
    notes += [f" (dropped after round {entry.result.round})"] * entry.dropped
    return f"{entry.title}{''.join(notes)}"


def _kept(result: ItemResult) -> str:
    if result.change and result.change.paired:
        return f"{result.change.unchanged} of {result.change.paired}"
    if result.kept_at_least is None:
        return ""
    return kept_in_words(result.kept_at_least)


def _others(result: RatingResult, rule: Rule) -> str:
    """Give the share in favour outside the groups shown, which a reader could get by subtraction anyway."""
    parts: list[tuple[RatingResult | GroupRatings, int]] = [(result, 1), *((g, -1) for g in result.groups)]
    totals = [(part.support, sign * (part.n + part.unable * rule.count_unable)) for part, sign in parts]
    if not (n := result.n - sum(group.n for group in result.groups)):
        return "–"
    if result.off_scale:  # The panel sees no group's figures on it.
        return f"{rule.percent(result.support)} of {n}"
    in_favour = sum(round(support * total) for support, total in totals)
    return f"{rule.percent(in_favour / sum(total for _, total in totals))} of {n}"


@dataclass(frozen=True)
class Pack:
    account: StudyHistory
    report: Report
    """The panel's version of the report."""
    agreed: Sequence[tuple[int, MeetingJudgment]]

    @cached_property
    def flow(self) -> Figure:
        return flow(self.account, self.report)

    @cached_property
    def figures(self) -> list[Figure]:
        """Take each score's chart, and each item's first, from the panel's summary."""
        found = list[Figure]()
        for number, table in enumerate(priority_tables(self.report), 2):
            drawn = f"the first {MOST_DRAWN} ranks" if table.ranked[MOST_DRAWN:] else "the ranks"
            caption = f"Figure {number}. {table.title}: {drawn}, with their 95% intervals."
            found.append(Figure(caption, f"figures/figure-{number}.svg", rank_intervals(table.ranked)))
        for entry in self.report.entries:
            result = entry.result
            if result.kind == "withheld":
                continue
            detail = macros(f"results/{result.kind}.html").detail(entry, self.report)
            if chart := re.search(r'<svg class="chart".*?</svg>', detail, re.DOTALL):
                number, legend = len(found) + 2, macros(f"results/{result.kind}.txt").legend
                item = f"Item {entry.title}"
                caption = f"Figure {number}. {legend}, round {result.round}. {item}"
                found.append(Figure(caption, f"figures/figure-{number}.svg", Markup(chart[0])))
        return found

    @cached_property
    def blocks(self) -> list[Block]:
        account, report = self.account, self.report
        notes = [
            "This panel is simulated. No real person gave these answers." * account.protocol.simulated,
            "This study is a pilot. Its answers count for nothing." * account.protocol.pilot,
            f"From version {account.version[:12]} of the study’s record, up to round {report.last.round}.",
        ]
        software = f"The software was delphi (release {__version__} for this report)."
        blocks: list[Block] = [
            Paragraph(" ".join(filter(None, notes))),
            *self._entered("purpose"),
            Heading("Methods"),
            *map(Paragraph, procedure.procedure(account, report)),
            *map(Paragraph, [*procedure.analysis(account, report), software]),
            *self._entered("selection", 2),
            *self._entered("preparation", 2),
            *self._entered("facilitation", 2),
            Heading("Results"),
            self.flow,
            self._response(),
            *self._scores(),
            *self._results(),
            *self._by_group(),
            *self._stability(),
            *self._agreed(),
            *self._changes(),
            *self._cautions(),
            *self._entered("limitations"),
            *self._entered("funding"),
            *([Heading("Figures")] if self.figures else []),
            *self.figures,
            *checklists(account),
        ]
        numbers = count(1)
        return [
            replace(block, caption=f"Table {next(numbers)}. {block.caption}")
            if isinstance(block, Table)
            else block
            for block in blocks
        ]

    def _entered(self, topic: str, level: int = 1) -> list[Block]:
        texts = [Paragraph(each.statement.text) for each in self.account.on(topic)]
        absent = Paragraph("Missing: nothing has been entered in the record.", missing=True)
        return [Heading(TOPICS[topic].title, level), *(texts or [absent])]

    def _response(self) -> Table:
        rounds = self.report.analysis.rounds
        records = [self.report.records[round.round] for round in rounds]
        day, last_day = self.account.local_day, self.account.last_day
        invited = [each.invited for each in records]
        rows = [
            ["Opened", *(written_day(day(each.opened)) if each.invited else "–" for each in records)],
            ["Closed", *(written_day(last_day(each.closed)) if each.invited else "–" for each in records)],
            [
                f"Invited{' or present' * bool(self.account.did(Action.MEETING_STARTED))}",
                *(str(n or "Not known (imported)") for n in invited),
            ],
            [
                "Answered",
                *(
                    f"{r.experts} ({percent(r.experts / n)})" if n else str(r.experts)
                    for r, n in zip(rounds, invited, strict=True)
                ),
            ],
        ]
        # A group's size is shown even where its figures are hidden. A small group is not named.
        sizes = [
            {name: size for name, size in round.groups.items() if size >= SMALLEST_GROUP}
            for round in self.report.full_analysis.rounds
        ]
        for group in sorted({name for each in sizes for name in each}):
            rows.append([f"Answered: {group}", *(str(each.get(group, "–")) for each in sizes)])
        others = [round.experts - sum(each.values()) for round, each in zip(rounds, sizes, strict=True)]
        note = _SMALL_GROUPS * (any(others) and any(sizes))
        if note:
            rows.append(["Answered: others", *(str(n or "–") for n in others)])
        return Table(
            "Response by round and group.", ["Step", *(f"Round {r.round}" for r in rounds)], rows, note
        )

    def _scores(self) -> Iterator[Table]:
        for table in (*priority_tables(self.report), *index_tables(self.report)):
            yield Table(f"{table.title}.", table.header, table.as_text(), table.note)

    def _results(self) -> Iterator[Table]:
        if judged := self.report.item_outcomes.values():
            rows = [[item.title, item.outcome.label] for item in judged]
            yield Table("Each item’s outcome across its criteria.", ["Item", "Outcome"], rows)
        for family, entries in self.report.families.items():
            header, *rows = result_table(self.report, family)
            names = {e.question.id: _named(e) for e in entries}
            units = {e.question.id: getattr(e.question, "unit", "") for e in entries}
            named, before = [], ""
            for item, *cells in rows:
                unit = f" ({units[item]})" if units[item] else ""
                named.append(["" if item == before else names[item] + unit, *cells])
                before = item
            if named:
                filled = [column for column in zip(header, *named, strict=True) if any(column[1:])]
                headings, *body = zip(*filled, strict=True)
                words = macros(f"results/{family}.txt")
                yield Table(f"{words.caption}.", headings, body, getattr(words, "note", ""))

    def _by_group(self) -> Iterator[Block]:
        rated = [(e, e.result) for e in self.report.entries if isinstance(e.result, RatingResult)]
        names = sorted({group.group for _, result in rated for group in result.groups})
        rows = []
        for entry, result in rated:
            rule = entry.rule
            cells = {group.group: f"{rule.percent(group.support)} of {group.n}" for group in result.groups}
            rows.append([_named(entry), *(cells.get(name, "–") for name in names), _others(result, rule)])
        if len(names) > _MOST_GROUPS:
            yield Paragraph("The figures by group are in the data files.")
        elif names:
            with_others = any(row[-1] != "–" for row in rows)
            header, *body = (
                row if with_others else row[:-1] for row in [["Item", *names, "All others"], *rows]
            )
            caption = "Share in favour by group, in each item’s last round."
            yield Table(caption, header, body, _HIDDEN * with_others)

    @cached_property
    def _withholds_counts(self) -> bool:
        counted = {(r.question_id, r.round) for r in self.report.analysis.items if r.change}
        return any(
            r.change and (r.question_id, r.round) not in counted for r in self.report.full_analysis.items
        )

    def _stability(self) -> Iterator[Table]:
        kept = {(r.question_id, r.round): words for r in self.report.analysis.items if (words := _kept(r))}
        compared = {number for _, number in kept}
        rounds = [round for round in self.report.analysis.rounds if round.round in compared]
        rows = [["All items, pooled", *(str(round.stability or "–").capitalize() for round in rounds)]]
        rows += [
            [_named(entry), *(kept.get((entry.question.id, round.round), "–") for round in rounds)]
            for entry in self.report.entries
        ]
        if rounds:
            yield Table(
                "Stability: how many kept their answer, among those who also answered the round before.",
                ["Item", *(f"Round {round.round}" for round in rounds)],
                [row for row in rows if {*row[1:]} != {"–"}],
                _COARSE * self._withholds_counts,
            )

    def _agreed(self) -> Iterator[Block]:
        if self.agreed:
            yield Heading("Outcomes of the meeting", 2)
        numbers = {entry.question.id: entry.label for entry in self.report.entries}
        for round, made in self.agreed:
            outcome = (
                "the consensus is the group’s agreed judgment" if made.answer else "the group did not agree"
            )
            yield Paragraph(
                f"Item {numbers[made.item]}, round {round}: {outcome}. {made.explanation} "
                f"Dissent: {made.dissent or 'none was recorded.'}"
            )

    def _changes(self) -> Iterator[Block]:
        yield Heading("Changes to the items", 2)
        account, rows = self.account, []
        named, order = account.protocol.named, {id: k for k, id in enumerate(account.numbers)}
        for change in sorted(item_changes(account), key=lambda change: order[change.item]):
            name = item_title(named[change.item], account.numbers[change.item])
            since = f" {'before' if change.what == DROPPED else 'from'} round {change.round}" * bool(
                change.round
            )
            unrun = ", which is not in this pack" * ((change.round or 0) > self.report.last.round)
            what = f"{change.what}{since}{unrun}. {change.detail}".strip()
            rows.append([name, change.day or "Not known (imported)", what])
        yield (
            Table("What changed, and when.", ["Item", "Date", "Change"], rows) if rows else Paragraph("None.")
        )

    def _cautions(self) -> Iterator[Block]:
        may_lack_flags = self._withholds_counts or any(entry.rule.by_group for entry in self.report.entries)
        yield Heading("Flags on the last results", 2)
        yield Paragraph(" ".join(checks_in_words(self.report)))
        if may_lack_flags:
            yield Paragraph(_WITHHELD_FLAGS)
        for each in self.report.attention:
            items = [
                f"{entry.label}{' (possible)' * (flag.strength == 'possible')}"
                for entry, flag in sorted(each.flagged, key=lambda pair: pair[0].number)
            ]
            where = f": {'item' if len(items) == 1 else 'items'} {listed(items)}" * bool(items)
            which = f"On item {each.flagged[0][0].label}: " if len(items) > 1 and not each.of_round else ""
            yield Paragraph(f"{each.worst.title}{where}. {which}{each.worst.message}")
