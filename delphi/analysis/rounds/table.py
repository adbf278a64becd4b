"""Check a judgments table and arrange it by item and round."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from delphi.analysis.base.cells import Cells, CodedColumn
from delphi.analysis.base.judgments import Comment, Judgments, Responses, Roster
from delphi.analysis.base.options import Options
from delphi.analysis.families.ballots import fold_options
from delphi.analysis.families.registry import FAMILIES
from delphi.analysis.rounds.criteria import as_cell, criteria_in, name_questions, with_item_reasons
from delphi.errors import Refused, located
from delphi.formatting import count, plain
from delphi.protocol.plan import Plan
from delphi.protocol.validation import checked
from delphi.questions import KINDS
from delphi.questions.base import Question
from delphi.questions.off_scale import OFF_SCALE, WithOffScale
from delphi.questions.rating import Rating
from delphi.questions.scales import Scale
from delphi.stats import Bools, Floats, Ints

AGREED = "consensus"
"""The name in the `expert` column of the judgment that the group agreed."""

NOT_COMPARABLE = "not comparable"
"""The status of an answer to a wording that was replaced within its round. It is not analysed."""

REASON_ONLY, NO_CONSENSUS = "reason only", "no consensus"
"""The statuses of rows that hold words but no judgment."""

NOT_ASKED = "not asked"
"""The status of a row for a question that was not put to that expert. A blank has no row."""

_NOT_JUDGMENTS = ("", REASON_ONLY, NO_CONSENSUS, NOT_ASKED)
_RATING, _RANKING = map(list(FAMILIES).index, ("rating", "ranking"))
_ITEM_NUMBERS = ("min", "max", "truth", "outcome", "low_to", "high_from")
_ITEM_TEXTS = ("scale", "unit", "item_text", "first_item", "second_item", "domain", OFF_SCALE)
_JUDGMENT_COLUMNS = ("rating", "probability", "value", "lower", "best", "upper", "answer")
_SHORTER_SCALES, _NEARLY_ALL = (5, 7), 0.9
_NO_ROUND = 10_001


def tabulate(frame: pd.DataFrame, plan: Plan | Options) -> Judgments:
    """Check a table and arrange it by item and round. Given options, infer the items from the table."""
    table = _Table(Cells(frame), has_plan=isinstance(plan, Plan))
    by_item = table.by_item()
    unscaled: dict[str, Ints] = {}
    notes: tuple[str, ...] = ()
    if isinstance(plan, Options):
        if not by_item:
            raise Refused(
                "there are no judgments. Fill “rating”; or “rank”; or “probability” and “value”; "
                "or “lower”, “best” and “upper”; or “value” alone."
            )
        unscaled = {} if plan.scale else table.without_scale(by_item)
        notes = () if plan.scale or unscaled else table.scale_doubts(by_item)
        if not plan.needs_ratings:
            by_item, unscaled = {item: rows for item, rows in by_item.items() if item not in unscaled}, {}
        questions = tuple(table.infer(item, rows, plan.scale) for item, rows in by_item.items())
        plan = plan.plan(questions, criteria_in(questions))
    responses = {item: tuple(table.rounds(plan.questions[item], rows)) for item, rows in by_item.items()}
    if unscaled:  # This comes last, because a wrong cell is the more useful error.
        table.ask_for_scale(unscaled)
    responses = with_item_reasons(plan, responses, table.comments())
    roster = Roster(table.experts.names, table.groups.names)
    judgments = Judgments(plan, roster, responses, table.groups_since(), notes)
    return replace(judgments, notes=(*notes, *_missing_groups(judgments)))


def _missing_groups(judgments: Judgments) -> list[str]:
    """Warn of each group that a rule names and the table lacks, since its name may be mistyped."""
    known = {name.casefold() for name in judgments.groups_since}
    rules = (rule for round in judgments.rounds for rule in judgments.rulebook(round).rules)
    named = dict.fromkeys(name for rule in rules for name in rule.named_groups)
    return [
        f"The rule names the group “{name}”, from which there is no answer."
        for name in named
        if name.casefold() not in known
    ]


def _with_bands(question: Rating, facts: dict[str, Any]) -> Rating:
    """Give a rating's scale the bands that the table states."""
    scale, bands = question.scale, {}
    if "low_to" in facts:
        bands["low"] = {"min": scale.min, "max": facts["low_to"]}
    if "high_from" in facts:
        bands["high"] = {"min": facts["high_from"], "max": scale.max}
    if not bands:
        return question
    return question.model_copy(update={"scale": checked(Scale, scale.model_dump() | bands)})


def _narrow(positions: Ints) -> NDArray[Any]:
    """Store positions in 32 bits, because a server keeps several rounds in memory."""
    return positions.astype(np.int32)


def _runs(rows: Ints, keys: NDArray[Any]) -> list[Ints]:
    """Split sorted rows into runs that have the same key."""
    own = keys[rows]
    if len(own) and own[0] == own[-1]:
        return [rows]
    ends = [0, *((own[1:] != own[:-1]).nonzero()[0] + 1).tolist(), len(rows)]
    return [rows[start:end] for start, end in pairwise(ends) if end > start]


def _one_spelling(column: CodedColumn) -> CodedColumn:
    """Merge names that differ only in case, under the spelling that sorts first."""
    spelling = {name.casefold(): name for name in sorted(column.names, reverse=True)}
    return column.renamed(lambda name: spelling[name.casefold()])


def _families(cells: Cells) -> NDArray[np.int8]:
    """Return each row's family, as its position in `FAMILIES`, or -1 if no family claims the row.

    If several claim it, it goes to the family of the kind that it names, and otherwise to the first.
    """
    found = np.full(len(cells), -1, dtype=np.int8)
    for number, (name, family) in enumerate(FAMILIES.items()):
        if np.count_nonzero(claimed := family.claims(cells)):
            names_own_kind = cells.of_kind(*(kind for kind, model in KINDS.items() if model.family == name))
            found[claimed & ((found < 0) | names_own_kind)] = number
    return found


class _Table:
    """A judgments table whose rows have been checked and assigned to families."""

    def __init__(self, cells: Cells, *, has_plan: bool) -> None:
        for column in ("expert", "item"):
            if column not in cells:
                raise Refused(f"there is no column “{column}”. A judgments table needs “expert” and “item”.")
        self.cells = cells
        self.family = _families(cells)
        is_judgment = self.family >= 0
        if has_plan:  # The plan gives each item's family, so a row counts even if no family recognises it.
            is_judgment |= cells.coded("status").where(lambda s: s not in _NOT_JUDGMENTS)
        unclaimed = np.flatnonzero(~is_judgment)
        for column in filter(cells.__contains__, _JUDGMENT_COLUMNS):
            cause = "“{cell}” is not a kind of judgment that can be analysed on its own."
            cells.require(unclaimed, ~cells.filled(column)[unclaimed], column, cause)

        replaced = cells.coded("status").where(lambda status: status.casefold() == NOT_COMPARABLE)
        self.rows = rows = np.flatnonzero(is_judgment & ~replaced)
        for column in ("expert", "item"):
            cells.require(rows, cells.filled(column)[rows], column, "this is empty.")
        rounds = cells.numbers("round")
        if not np.isnan(rounds[rows]).all():
            cause = "this is empty, although other rows name their round."
            cells.require(rows, ~np.isnan(rounds[rows]) | (np.nanmax(rounds[rows]) == 1), "round", cause)
        rounds = np.where(np.isnan(rounds), 1, rounds)
        whole = (rounds[rows] % 1 == 0) & (rounds[rows] >= 0) & (rounds[rows] < 10_000)
        cells.require(rows, whole, "round", "“{cell}” is not the number of a round, such as 1 or 2.")
        self.round = rounds.clip(0, 10_000).astype(np.int16)
        self.experts = cells.coded("expert").sorted()
        self.groups = _one_spelling(cells.coded("group")).sorted()
        self.agreed = self.experts.where(lambda name: name.casefold() == AGREED)
        self.lists = fold_options(cells, self.family == _RANKING)
        self.places = name_questions(cells)
        self.is_comment = ~is_judgment & ~replaced & ~self.agreed & cells.filled("reason")
        cells.label_off_scale()
        self.off_scale = cells.filled(OFF_SCALE)
        self.has_off_scale = bool(self.off_scale.any())
        self.event = cells.of_kind("event")
        self.unasked = ~is_judgment & cells.coded("status").where(lambda s: s.casefold() == NOT_ASKED)
        self.private = cells.coded("reason_private").where(
            lambda word: word.casefold() in ("yes", "true", "1")
        )

    def by_item(self) -> dict[str, Ints]:
        """Return each item's rows, sorted by round and expert."""
        items, rows = self.cells.coded("item"), self.rows
        rows = rows[np.lexsort((self.experts.codes[rows], self.round[rows], items.codes[rows]))]
        return {items.names[items.codes[run[0]]]: run for run in _runs(rows, items.codes)}

    def comments(self) -> Iterator[tuple[str, int, Comment]]:
        """Yield the rows that hold only a reason, each with its question's id and its round."""
        for row in np.flatnonzero(self.is_comment):
            comment = Comment(
                int(self.experts.codes[row]), self.cells.cell(row, "reason"), bool(self.private[row])
            )
            yield self.cells.cell(row, "item"), int(self.round[row]), comment

    def groups_since(self) -> dict[str, int]:
        """Return the first round of each named group. A row without a judgment counts too."""
        first = np.full(len(self.groups.names), _NO_ROUND, dtype=self.round.dtype)
        np.minimum.at(first, self.groups.codes[~self.agreed], self.round[~self.agreed])
        named = zip(self.groups.names, first.tolist(), strict=True)
        return {name: round for name, round in named if name and round != _NO_ROUND}

    def _ratings(self, by_item: dict[str, Ints]) -> Floats:
        given = self.cells.numbers("rating")[np.concatenate(list(by_item.values()))]
        return np.asarray(given[np.isfinite(given)])

    def _without_max(self, by_item: dict[str, Ints]) -> dict[str, Ints]:
        if _RATING not in self.family:
            return {}
        has_max = self.cells.filled("max")
        return {
            item: rows
            for item, rows in by_item.items()
            if (self.family[rows] == _RATING).all() and not has_max[rows].any()
        }

    def without_scale(self, by_item: dict[str, Ints]) -> dict[str, Ints]:
        """Return the rated items that have no `max`, unless their ratings fit the usual scale of 1 to 9."""
        rated = self._without_max(by_item)
        if not rated or not len(given := self._ratings(rated)):
            return {}
        return {} if given.min() >= 1 and 8 <= given.max() <= 9 else rated

    def scale_doubts(self, by_item: dict[str, Ints]) -> tuple[str, ...]:
        """Say where 1 to 9 was assumed from a few ratings, which may be slips or codes for no answer."""
        if not (rated := self._without_max(by_item)):
            return ()
        rows = np.concatenate(list(rated.values()))
        ratings = self.cells.numbers("rating")
        rows = rows[np.isfinite(ratings[rows])]
        for top in _SHORTER_SCALES:
            above = rows[ratings[rows] > top]
            if len(above) and (len(rows) - len(above)) / len(rows) >= _NEARLY_ALL:
                expert, item = (self.cells.cell(above.min(), column) for column in ("expert", "item"))
                return (
                    f"The scale was taken to be 1 to 9, but all except {len(above):,} of "
                    f"{count(len(rows), 'rating')} fit 1 to {top} (see {expert} on “{item}”). "
                    f"If the scale was 1 to {top}, the verdicts are wrong: correct the table and give "
                    f"--scale 1-{top}. To confirm 1 to 9, give --scale 1-9.",
                )
        return ()

    def ask_for_scale(self, unscaled: dict[str, Ints]) -> NoReturn:
        given = self._ratings(unscaled)
        low, high = plain(given.min()), plain(given.max())
        raise Refused(
            f"the ratings run from {low} to {high}, which does not show the scale that was used. "
            'Give its ends, such as --scale 1-5, 1-7 or 1-9 (in Python, scale="1-5"), '
            "or add the columns “min” and “max”."
        )

    @cached_property
    def _has_one_family(self) -> bool:
        return bool((self.family[self.rows] == self.family[self.rows[0]]).all())

    def _first_of_its_family(self, rows: Ints) -> int:
        """Return the first of an item's rows that tells its family, and refuse any that has another."""
        if self._has_one_family:
            return int(rows[rows.argmin()])
        # “unable” in `value` fits several families, so the item's other rows decide.
        telling = rows[~np.isinf(self.cells.numbers("value")[rows])]
        telling = telling if len(telling) else rows
        first = int(telling.min())
        cause = f"item “{{item}}” has another kind of judgment in {self.cells.label(first)}."
        self.cells.require(telling, self.family[telling] == self.family[first], "item", cause)
        return first

    def infer(self, item: str, rows: Ints, scale: Scale | None) -> Question:
        first = self._first_of_its_family(rows)
        facts: dict[str, Any] = {"event": True} if np.count_nonzero(self.event[rows]) else {}
        item, criterion = self.places.get(item, (item, ""))
        facts |= self.lists.get(item, {})
        if self.family[first] == _RANKING:
            facts["points"] = not np.isnan(self.cells.numbers("points")[rows]).all()
        if "confidence" in self.cells:
            judged = rows[np.isfinite(self.cells.numbers("best")[rows])]
            facts["confidences"] = set(np.unique(self.cells.numbers("confidence")[judged]).tolist())
        for column, (given, filled) in self._item_columns.items():
            if len(stated := rows[filled[rows]]):
                facts[column] = given.item(stated[0])
                if np.count_nonzero(differs := given[stated] != facts[column]):
                    other = self.cells.label(stated[0])
                    cause = f"item “{{item}}” has “{{cell}}” here and another value in {other}."
                    self.cells.require(stated, ~differs, column, cause)
        with located(f"{self.cells.label(first)}, item “{item}”"):
            question: Question = list(FAMILIES.values())[self.family[first]].infer(item, facts, scale)
            if isinstance(question, Rating):
                question = _with_bands(question, facts)
        # No family needs these to infer its question.
        if own := {
            key: facts[key] for key in ("domain", OFF_SCALE) if key in facts and hasattr(question, key)
        }:
            question = question.model_copy(update=own)
        return as_cell(question, criterion) if criterion else question

    @cached_property
    def _item_columns(self) -> dict[str, tuple[NDArray[Any], Bools]]:
        """The cells of each per-item column that is there, and which are filled."""
        cells, found = self.cells, dict[str, NDArray[Any]]()
        for column in filter(cells.__contains__, _ITEM_NUMBERS):
            found[column] = cells.numbers(column)
        for column in (name for name in _ITEM_TEXTS if cells.filled(name).any()):
            coded = cells.coded(column).renamed(str.casefold) if column == "scale" else cells.coded(column)
            found[column] = coded.names[coded.codes]
        return {column: (given, cells.filled(column)) for column, given in found.items()}

    @cached_property
    def _not_asked(self) -> dict[tuple[str, int], Ints]:
        """The rows of those who were not asked, by question and round."""
        items, rows = self.cells.coded("item"), np.flatnonzero(self.unasked)
        rows = rows[np.lexsort((self.round[rows], items.codes[rows]))]
        runs = (run for own in _runs(rows, items.codes) for run in _runs(own, self.round))
        return {(items.names[items.codes[run[0]]], int(self.round[run[0]])): run for run in runs}

    def rounds(self, question: Question, item_rows: Ints) -> Iterator[Responses]:
        for rows in _runs(item_rows, self.round):
            is_agreed = self.agreed[rows]
            agreed = rows[is_agreed]
            panel = rows[~is_agreed] if len(agreed) else rows
            if not len(panel):
                self.cells.refuse(rows[0], "expert", "no expert answered this item in this round.")
            responses = self._responses(question, panel)
            if (left_out := self._not_asked.get((question.id, responses.round))) is not None:
                experts, groups = (_narrow(each.codes[left_out]) for each in (self.experts, self.groups))
                responses = replace(responses, not_asked=experts, not_asked_groups=groups)
            if len(agreed):
                responses = replace(responses, agreed=self._responses(question, agreed).answers[0])
            yield responses

    def _responses(self, question: Question, rows: Ints) -> Responses:
        family, cells = FAMILIES[question.family], self.cells
        codes = self.experts.codes[rows]
        new_expert = np.concatenate([[True], codes[1:] != codes[:-1]])
        if family.one_row and not new_expert.all():
            again = new_expert.argmin()
            cause = (
                f"{{expert}} already answered “{{item}}” in this round, in {cells.label(rows[again - 1])}."
            )
            cells.require(rows[again, None], new_expert[again, None], "expert", cause)
        judge, starts = new_expert.cumsum() - 1, new_expert.nonzero()[0]
        answers, able = family.gather(question, cells, rows, judge)
        off_scale = None
        if isinstance(question, WithOffScale) and question.off_scale:
            off_scale = self.off_scale[rows] & ~able
        elif self.has_off_scale:
            cause = "“{cell}” can be an answer only to a rating or a single estimate that offers it."
            cells.require(rows, ~self.off_scale[rows], OFF_SCALE, cause)
        reasons = cells.texts("reason", rows[starts])
        if not family.one_row and "reason" in cells:  # A reason may stand on any of a judgment's rows.
            written = cells.texts("reason", rows)
            parts: dict[int, set[str]] = {}
            for position in np.flatnonzero(written != ""):
                parts.setdefault(judge[position], set()).add(written[position])
            for expert, texts in parts.items():
                reasons[expert] = "\n".join(sorted(texts))
        return Responses(
            round=int(self.round[rows[0]]),
            experts=_narrow(codes[starts]),
            groups=_narrow(np.maximum.reduceat(self.groups.codes[rows], starts)),
            answers=answers,
            able=able,
            reasons=reasons,
            private=np.logical_or.reduceat(self.private[rows], starts),
            meaning=cells.cell(rows[0], "meaning"),
            off_scale=off_scale,
        )
