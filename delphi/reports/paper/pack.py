"""The manuscript and its supplement. They are made from the panel's report, and hide what that hides."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from delphi.analysis.themes.agreement import CoderAgreement
from delphi.formatting import count, listed
from delphi.protocol.record import TOPICS, MeetingJudgment
from delphi.reports.checks import checks_in_words
from delphi.reports.documents import result_table
from delphi.reports.paper import items, participants, results, scores
from delphi.reports.paper.figures import LEADING_RANKS, figures_of
from delphi.reports.paper.flow_diagram import flow
from delphi.reports.paper.outcome_counts import judged_sets, outcome_counts
from delphi.reports.paper.stability import stability, withholds_counts
from delphi.reports.paper.statistics import Series, series_of
from delphi.reports.paper.themes import coding_methods, themes
from delphi.reports.record import procedure
from delphi.reports.record.blocks import Block, Figure, Heading, Paragraph
from delphi.reports.record.study_history import StudyHistory
from delphi.reports.record.tables import Table, without_empty_columns
from delphi.reports.report import Report
from delphi.reports.results.table import ResultsTable, outcomes_in_order
from delphi.reports.templating import macros
from delphi.version import __version__

_MOST_IN_MANUSCRIPT, MOST_IN_SUPPLEMENT = 120, 1_000
"""The most rows of a table. A longer one moves to the supplement, and from there to the workbook."""
_MOST_CITED, _MOST_TOLD = 30, 4
"""The most items that a flag lists, and the most criteria, lists or winners that the findings name."""
_WITHHELD_FLAGS = "To keep members anonymous, any flag that rests on withheld figures is left out."
_OVERVIEWED = ("rating", "choice", "ranking", "text")
"""The families whose own tables add nothing to the paper's."""


@dataclass(frozen=True)
class Pack:
    account: StudyHistory
    report: Report
    """The panel's version of the report."""
    table: ResultsTable
    agreed: Sequence[tuple[int, MeetingJudgment]] = ()
    lineage: Sequence[items.Descent] = ()
    invited: Mapping[int, Mapping[str, int]] = field(default_factory=dict)
    """The number invited by round and group, where it is known."""
    backgrounds: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """For each question about the experts, how many gave each answer."""
    described: int = 0
    """How many were asked those questions."""
    coders: Mapping[int, CoderAgreement] = field(default_factory=dict)

    @cached_property
    def _series(self) -> list[Series]:
        return series_of(self.table.rows, self.table.plan, with_mean=self.account.protocol.feedback.mean)

    def _results(self) -> Iterator[tuple[Table, bool]]:
        """Yield the tables of results, each with whether it belongs in the manuscript."""
        table, series, report = self.table, self._series, self.report
        ranked = list(scores.priorities(report))
        for whole, first in zip(ranked, scores.priorities(report, LEADING_RANKS), strict=True):
            is_long = len(whole.body) > max(2 * LEADING_RANKS, len(first.body))
            yield from [(first, True), (whole, False)] if is_long else [(whole, True)]
        criteria = [each for each in series if each.rows[0].criterion and not each.rows[0].option]
        criteria = criteria if len({each.name for each in criteria}) > 1 else []
        is_alone, is_long = len(series) == 1, len(report.sections) > _MOST_IN_MANUSCRIPT
        yield from ((each, is_long) for each in outcome_counts(table, by_factor=is_long))
        yield from ((each, not ranked) for each in results.by_criterion(criteria))
        for each in series:
            if not any(each is other for other in criteria):
                is_scored = bool(each.rows[0].priorities) and not each.rows[0].outcome
                yield results.by_item(table, each, is_alone=is_alone), not is_scored
        yield from ((own, False) for own in (results.by_round(each, is_alone=is_alone) for each in series))
        for each in series:
            is_judged = any(row.entry.rule.by_group for row in each.rows) and not criteria
            yield from ((own, is_judged) for own in results.by_group(table, each, is_alone=is_alone))
        yield from self._family_tables()

    def _family_tables(self) -> Iterator[tuple[Table, bool]]:
        """Yield the figures that only a family knows, such as pools. They lead where it has no others."""
        tabled = {row.entry.result.kind for each in self._series for row in each.rows}
        for family, entries in self.report.families.items():
            header, *rows = [[]] if family in _OVERVIEWED else result_table(self.report, family)
            names = {
                each.question.id: results.with_unit(each.title, getattr(each.question, "unit", ""))
                for each in entries
            }
            if rows:
                words, named = macros(f"results/{family}.txt"), [[names[id], *cells] for id, *cells in rows]
                made = Table(f"{words.caption}.", header, named, getattr(words, "note", ""), topic="Details")
                yield without_empty_columns(made), family not in tabled or family == "dependence"

    def _placed(self) -> Iterator[tuple[Table, bool]]:
        account, report, table = self.account, self.report, self.table
        is_latest = account.analysis is not None and account.analysis.rounds[-1].round == report.last.round
        ended = is_latest and account.ending is not None
        leading = [
            *participants.characteristics(account.protocol.about, self.backgrounds, self.described),
            participants.response(account, report, self.invited),
            *items.final_set(report, table, self._series, self.lineage, ended=ended),
        ]
        yield from ((each, True) for each in leading)
        yield from self._results()
        yield from ((each, True) for each in scores.indices(report, table))
        further = [
            *stability(report, table),
            *scores.agreement(report),
            *items.history(account, report, table, self.lineage),
            *items.changes(account, report.last.round),
            *themes(report),
        ]
        yield from ((each, False) for each in further)

    @cached_property
    def _tables(self) -> tuple[list[Table], list[Table]]:
        main, further = list[Table](), list[Table]()
        for table, leads in self._placed():
            own, name = (
                (main, "Table ") if leads and len(table.body) <= _MOST_IN_MANUSCRIPT else (further, "Table S")
            )
            own.append(replace(table, label=f"{name}{len(own) + 1}"))
        return main, further

    @property
    def tables(self) -> list[Table]:
        return [*self._tables[0], *self._tables[1]]

    @cached_property
    def _figures(self) -> tuple[list[Figure], list[Figure]]:
        main, further = figures_of(self.report, self.table)
        return (
            [
                replace(each, label=f"Figure {k}")
                for k, each in enumerate([flow(self.account, self.report), *main], 1)
            ],
            [replace(each, label=f"Figure S{k}") for k, each in enumerate(further, 1)],
        )

    @property
    def figures(self) -> list[Figure]:
        """The manuscript's figures. The first is the flow chart."""
        return self._figures[0]

    @property
    def further_figures(self) -> list[Figure]:
        return self._figures[1]

    def cited(self, *topics: str) -> str:
        """Name the tables on these topics, as in “Tables 3 and S1”."""
        return _cited(each for each in self.tables if each.topic in topics)

    def _notices(self) -> Iterator[Paragraph]:
        if self.account.protocol.simulated:
            yield Paragraph("This panel is simulated. No real person gave these answers.")
        if self.account.protocol.pilot:
            yield Paragraph("This study is a pilot. Its answers count for nothing.")

    @cached_property
    def manuscript(self) -> list[Block]:
        account, report, (flow_chart, *figures) = self.account, self.report, self.figures
        software = f"The study was run and analysed with delphi (version {__version__} for this report)."
        has_cvi = any(map(scores.is_content_validity, self.table.rows))
        analysis = [
            *procedure.analysis(account, report, with_content_validity=has_cvi),
            " ".join([*coding_methods(report, self.coders), software]),
        ]
        people = [each for each in self._tables[0] if each.topic in ("Panel", "Response")]
        return [
            *self._notices(),
            *self._entered("purpose"),
            Heading("Methods"),
            *self._entered("selection", 2),
            *self._entered("preparation", 2),
            *self._entered("facilitation", 2),
            Heading("Procedure", 2),
            *map(Paragraph, procedure.procedure(account, report)),
            Heading("Analysis", 2),
            *map(Paragraph, analysis),
            Heading("Results"),
            Heading("The panel", 2),
            Paragraph(self._turnout()),
            *people,
            flow_chart,
            Heading("Findings", 2),
            *map(Paragraph, filter(None, (" ".join(self._findings()), *self._agreed(), self._pointers()))),
            *self._tables[0][len(people) :],
            *figures,
            *self._entered("limitations"),
            *self._entered("funding"),
        ]

    @cached_property
    def supplement(self) -> list[Block]:
        blocks: list[Block] = [*self._notices()]
        for table in self._tables[1]:
            where = f"Its {len(table.body):,} rows are in the workbook, on the sheet of the same name."
            is_printed = len(table.body) <= MOST_IN_SUPPLEMENT
            blocks.append(table if is_printed else Paragraph(f"{table.label}. {table.caption} {where}"))
        blocks += self._flags()
        if self.further_figures:
            blocks.append(Heading("Legends of the supplementary figures"))
            blocks += (Paragraph(f"{each.label}. {each.caption}") for each in self.further_figures)
        return blocks

    def _entered(self, topic: str, level: int = 1) -> list[Block]:
        texts = [Paragraph(each.statement.text) for each in self.account.on(topic)]
        absent = Paragraph("Missing: nothing has been entered in the record.", missing=True)
        return [Heading(TOPICS[topic].title, level), *(texts or [absent])]

    def _turnout(self) -> str:
        first, *later = self.report.analysis.rounds
        last = f", and {later[-1].experts:,} answered round {later[-1].round}" if later else ""
        described = f"{panel} describes the panel. " if (panel := self.cited("Panel")) else ""
        people = count(first.experts, "person", "people")
        return (
            f"{described}In all, {people} answered round {first.round}{last} "
            f"({self.cited('Response')}). Figure 1 follows the people and the items."
        )

    def _findings(self) -> Iterator[str]:
        table, sets = self.table, judged_sets(self.table)
        for name, own in (
            sets.items() if len(sets) <= _MOST_TOLD else [each for each in sets.items() if not each[0]]
        ):
            counts = Counter(outcome for _, outcome in own)
            found = listed(
                [f"“{each.label}” for {counts[each]:,}" for each in outcomes_in_order(table.rows, [*counts])]
            )
            subject = f" on “{name}”" * bool(
                name and len(table.plan.criteria) > 1
            ) or " across the criteria" * (not name and len(sets) > 1)
            yield f"Of {count(len(own), 'item')} judged{subject}, the outcome was {found}."
        if final := next((each for each in self.tables if each.topic == "Final set"), None):
            kept, set_aside = items.final_items(self.report, table, self.lineage)
            added = sum(
                row.item in table.decisions
                and table.decisions[row.item].departs_from(self.report.outcome_of(row.item))
                for row in kept
            )
            has = "The final set has" if "final" in final.caption else "The set so far has"
            yield f"{has} {count(len(kept), 'item') if kept else 'no item'} ({final.label})."
            if added:
                yield f"The committee included {count(added, 'item')} that had not met the rule."
            if set_aside:
                yield f"The set leaves out {count(len(set_aside), 'item')} that had met the rule."
        for name in dict.fromkeys(
            each.name for row in table.rows for each in row.priorities if not each.domain
        ):
            best = [
                row
                for row in results.items_of(table.rows)
                if any((p.name, p.rank) == (name, 1) for p in row.priorities)
            ]
            if 0 < len(best) <= _MOST_TOLD:
                yield f"On “{name}”, the first rank went to {listed([f'“{row.text}”' for row in best])}."
        for entry in self.report.families.get("ranking", [])[:_MOST_TOLD]:
            if 0 < len(leaders := getattr(entry.result, "leaders", [])) <= _MOST_TOLD:
                names = listed([f"“{each}”" for each in leaders])
                yield f"In item {entry.label} (“{entry.question.text}”), the first place went to {names}."
        shown = _cited(
            each for each in self._tables[0] if each.topic not in ("Panel", "Response", "Final set")
        )
        if places := list(filter(None, (shown, _cited(self.figures[1:])))):
            yield f"The results are in {' and in '.join(places)}."

    def _pointers(self) -> str:
        subjects = {
            ("Priorities", "Criteria", "Results", "Final set"): "the full results",
            ("Outcomes",): "the counts of outcomes",
            ("Rounds", "Details"): "the results of each round",
            ("Groups",): "the results by group",
            ("Stability",): "the stability of the answers",
            ("Agreement",): "the agreement across items",
            ("History", "Changes"): "the history of each item",
            ("Themes",): "the themes of the comments",
        }
        cited: dict[str, list[Table]] = {}
        for table in self._tables[1]:  # Journals ask for tables to be cited in their order.
            if words := next((words for topics, words in subjects.items() if table.topic in topics), ""):
                cited.setdefault(words, []).append(table)
        found = [f"{words} ({_cited(own)})" for words, own in cited.items()]
        return f"The supplement has {listed(found)}." * bool(found)

    def _agreed(self) -> Iterator[str]:
        for round, made in self.agreed:
            outcome = (
                "the consensus is the group’s agreed judgment" if made.answer else "the group did not agree"
            )
            yield (
                f"Item {self.report.entries_by_id[made.item].label}, at the meeting after round {round}: "
                f"{outcome}. {made.explanation} Dissent: {made.dissent or 'none was recorded.'}"
            )

    def _flags(self) -> Iterator[Block]:
        report = self.report
        yield Heading("Checks on the last results")
        yield Paragraph(" ".join(checks_in_words(report)))
        if withholds_counts(report) or any(entry.rule.by_group for entry in report.entries):
            yield Paragraph(_WITHHELD_FLAGS)
        for each in report.attention:
            labels = [
                f"{entry.label}{' (possible)' * (flag.strength == 'possible')}"
                for entry, flag in sorted(each.flagged, key=lambda pair: pair[0].number)
            ]
            named = (
                labels
                if len(labels) <= _MOST_CITED
                else [*labels[:_MOST_CITED], f"{len(labels) - _MOST_CITED:,} more"]
            )
            where = f": {'item' if len(labels) == 1 else 'items'} {listed(named)}" * bool(labels)
            which = f"On item {each.flagged[0][0].label}: " if len(labels) > 1 and not each.of_round else ""
            yield Paragraph(f"{each.worst.title}{where}. {which}{each.worst.message}")


def _cited(exhibits: Iterable[Table | Figure]) -> str:
    labels = [each.label.split() for each in exhibits]
    if len(labels) < 2:
        return " ".join(*labels or [[]])
    numbers = [number for _, number in labels]
    places = [(number[0] == "S", int(number.lstrip("S"))) for number in numbers]
    is_run = len(places) > 2 and places[-1] == (places[0][0], places[0][1] + len(places) - 1)
    return f"{labels[0][0]}s {f'{numbers[0]} to {numbers[-1]}' if is_run else listed(numbers)}"
