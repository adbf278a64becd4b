"""Turns each round's proposal into judgments, and links them into one judgments table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from delphi.analysis.base.cells import CodedColumn
from delphi.errors import Refused
from delphi.files.mapping import Ambiguity, Ambiguous
from delphi.files.surveys.applying.answers import AnswerReader, Cells, SheetItem, items_of, without_code
from delphi.files.surveys.applying.criteria import items_and_criteria
from delphi.files.surveys.applying.experts import ROUNDED_ID, Experts
from delphi.files.surveys.applying.matching import Heading, Matcher, StudyItem, without_round
from delphi.files.surveys.applying.notes import (
    given_twice,
    group_changes,
    rewordings,
    roles_taken,
    rows_left_out,
    unmatched_names,
)
from delphi.files.surveys.applying.responses import row_rounds, unfinished_rows
from delphi.files.surveys.applying.table import joined_parts, selected, stacked
from delphi.files.surveys.asking.answers import scale_readings
from delphi.files.surveys.asking.links import ambiguities_of
from delphi.files.surveys.columns import first_few, quoted
from delphi.files.surveys.guessing.comments import reasons_in
from delphi.files.surveys.guessing.identifiers import holds_names, is_personal, without_identifiers
from delphi.files.surveys.instructions import ReadingRules
from delphi.files.surveys.parts import in_part, share_rows
from delphi.files.surveys.proposal import Proposal
from delphi.files.surveys.roles import CRITERION, EXPERT, ITEM, RATING, ROUND

_REACHES_NINE = 8
REWORDED = "Matched as one item, although the wording differs"


@dataclass(frozen=True)
class Imported:
    table: pd.DataFrame
    rules: ReadingRules | None
    """This is None for a judgments table, to which no rules apply."""
    notes: list[str]
    """What was taken, left out or not matched."""
    experts: dict[str, str]
    """Maps a name in the table, such as `E1`, to the expert's cell as it was first written."""
    names: list[str]
    """People's names from any column of them, to be masked in the reasons."""


def _row_items(proposal: Proposal) -> CodedColumn:
    """Return the name of each row's item, in a sheet whose rows name items."""
    names = np.full(len(proposal.survey.rows), "", dtype=object)
    for place, column in enumerate(proposal.having(ITEM)):
        own = column.cells.renamed(without_code)
        names = names + " – " * bool(place) + own.names[own.codes]
    return CodedColumn(*pd.factorize(names)).renamed(
        lambda name: name.removeprefix(" – ").removesuffix(" – ")
    )


def _row_criteria(proposal: Proposal) -> CodedColumn:
    """Each row's criterion, which is empty in a sheet that has none."""
    if column := proposal.only(CRITERION):
        return column.cells.renamed(without_code)
    return CodedColumn(np.zeros(len(proposal.survey.rows), dtype=np.intp), np.array([""], dtype=object))


def _with_criteria(proposal: Proposal, items: Sequence[SheetItem]) -> tuple[list[SheetItem], list[str]]:
    """Return the items without the criteria that their headings name, and each one's criterion."""
    if not (place := proposal.given.criterion_at):
        return [*items], [""] * len(items)
    if proposal.having(ITEM) or proposal.only(CRITERION):
        raise Refused("the headings cannot name items and criteria, since a column names them.")
    pairs = items_and_criteria([item.wording for item in items], place)
    renamed = [replace(item, code=own, wording=own) for item, (own, _) in zip(items, pairs, strict=True)]
    return renamed, [criterion for _, criterion in pairs]


@dataclass
class _Study:
    """The sheets that have been read so far, with their experts and items matched."""

    rules: ReadingRules
    matcher: Matcher
    experts: Experts
    describes: bool
    parts: list[pd.DataFrame] = field(default_factory=list)
    unscaled: set[float] = field(default_factory=set)
    """The ratings of the items whose scale nothing has given."""
    last_round: int = 0

    def _items(
        self,
        proposal: Proposal,
        items: Sequence[SheetItem],
        about: CodedColumn,
        rounds: list[int],
        side_by_side: bool,
    ) -> list[list[StudyItem]]:
        """Match each of the sheet's `items` to an item of the study, once for each name in `about`."""
        headings = [Heading(item.code, item.wording, item.columns[0].letter) for item in items]
        if proposal.given.criterion_at:
            distinct = {heading.wording: heading for heading in headings}
            matched = self.matcher.match([*distinct.values()], rounds, same=proposal.given.same)
            by_wording = dict(zip(distinct, matched, strict=True))
            return [[by_wording[item.wording]] for item in items]
        if proposal.having(ITEM):
            alone = proposal.given.items_in_rows or len(items) == 1
            names = [
                name if alone else f"{name} – {h.wording}"
                for h in headings[: 1 if alone else None]
                for name in about.names
            ]
            headings = [Heading(name, name, str(place)) for place, name in enumerate(names, 1)]
            side_by_side = side_by_side and not alone
        found = self.matcher.match(headings, rounds, same=proposal.given.same, side_by_side=side_by_side)
        sets = [found[at : at + len(about.names)] for at in range(0, len(found), len(about.names))]
        return sets * len(items) if proposal.given.items_in_rows else sets

    def add(self, proposal: Proposal, beside: Sequence[Proposal]) -> Iterator[str]:
        """Read one proposal, and yield notes. `beside` are all the proposals for the same rows."""
        side_by_side = len(beside) > 1
        if not (items := items_of(proposal)):
            raise Refused("no column holds answers. Name the columns of the items (--columns C:H).")
        items, own_criteria = _with_criteria(proposal, items)
        reader, about = AnswerReader(proposal, self.rules), _row_items(proposal)
        reader.require_clear_codes()
        read = [[*reader.rows(item)] for item in items]
        none = np.zeros(len(about.codes), dtype=bool)
        answered = np.array([np.any([none, *(filled for _, filled in own)], axis=0) for own in read])
        responded = answered.sum(axis=0) > 0
        if self.describes:
            yield from roles_taken(proposal, {column.position for each in beside for column in each.answers})
        yield from rows_left_out(proposal)
        if (expert := proposal.only(EXPERT)) and any(map(ROUNDED_ID.fullmatch, expert.counts)):
            yield f"a spreadsheet has rounded ids in column {expert}, so those experts are numbered."
        unnamed = f"File {len(self.parts) + 1}, response" if self.parts and not side_by_side else "Response"
        criteria = _row_criteria(proposal)
        people = self.experts.of_rows(proposal, about.codes * len(criteria.names) + criteria.codes, unnamed)
        people["round"], events = row_rounds(
            proposal, responded, _given_round(proposal) or self.last_round + 1
        )
        positions = np.array([item.columns[0].position for item in items])
        people["unfinished"] = unfinished_rows(proposal, positions, answered)
        if unable := reader.read_as_unable():
            yield f"read as unable to score: {quoted(unable)}."
        if events:
            yield f"rounds: {first_few([f'“{name}” is {number}' for name, number in events.items()])}."
        if not responded.all():
            yield f"no item answered: row {first_few(people.row[~responded].tolist())}."
            commented = np.any([none, *(reasons_in(box) != "" for box in proposal.reasons.values())], axis=0)
            if lost := people.row[commented & ~responded].tolist():
                yield f"comments left out, as no item was answered: row {first_few(lost)}."
        for comments in dict.fromkeys(proposal.reasons.values()):
            if shortened := people.row[comments.cells.where(lambda t: without_identifiers(t) != t)].tolist():
                place = f"column {comments.letter}, row {first_few(shortened)}"
                yield f"an address, location or time in a comment became “[removed]”: {place}."
        if empty := [item.columns[0] for item, row in zip(items, answered, strict=True) if not row.any()]:
            yield f"answered by no one: column {first_few(empty)}."
        people = people[responded]
        if (column := proposal.only(CRITERION)) and (blank := ~criteria.where(bool)[people.index]).any():
            raise Refused(f"row {people.row[blank].iloc[0]}, column {column}: this names no criterion.")
        if proposal.having(ITEM):
            _require_named(proposal, people, about)
        if not proposal.given.items_in_rows:
            people = yield from self.experts.kept(people)
        if people.empty:
            raise Refused("no response with an answer is left.")
        if self.parts and people["round"].min() <= self.last_round and not proposal.given.round:
            raise Refused(
                f"column {proposal.only(ROUND)} names a round that does not follow the earlier files’."
            )
        rounds = sorted(people["round"].unique().tolist())
        is_shared, self.last_round = rounds[0] <= self.last_round, max(self.last_round, rounds[-1])

        sets = self._items(proposal, items, about, rounds, side_by_side)
        names = [item.wording or f"Column {item.columns[0].letter}" for item in items]
        names = without_round(names) if side_by_side else names
        kept, pieces = people.index.to_numpy(), []
        who = {name: people[name].to_numpy() for name in ("round", "expert", "group")}
        for item, own, name, targets, any_part, criterion in zip(
            items, read, names, sets, answered, own_criteria, strict=True
        ):
            shared: Cells = {"item": np.array([each.id for each in targets], dtype=object)[about.codes]}
            if criterion or proposal.only(CRITERION):
                shared["criterion"] = criterion or criteria.names[criteria.codes]
            if proposal.given.items_in_rows:
                shared["expert"] = self.experts.name_of(name)
            if box := next((proposal.reasons[c] for c in item.columns if c in proposal.reasons), None):
                shared["reason"] = reasons = reasons_in(box)
                if (unrated := (reasons != "") & ~any_part)[kept].any():
                    own = [*own, ({}, unrated)]  # A comment without an answer is a row with only a reason.
            for cells, filled in own:
                taken = filled[kept]
                pieces.append(selected(who, np.flatnonzero(taken)) | selected(cells | shared, kept[taken]))
        self.parts.append(stacked(pieces))
        if is_shared and self.parts[1:]:
            _require_no_overlap(self.parts)
        if not self.rules.scale and not all(map(reader.scale_of, proposal.having(RATING))):
            self.unscaled |= {*reader.numbers}
        yield from given_twice(self.parts)
        if self.describes and len(self.parts) > 1 and not is_shared:
            yield from unmatched_names(*self.parts[-2:])


def _given_round(proposal: Proposal) -> int | None:
    if (given := proposal.given.round.strip()) and not re.fullmatch(r"[1-9]\d{0,2}", given):
        raise Refused(f"“{given[:20]}” is not the number of a round, such as 1 or 2.")
    return int(given) if given else None


def _require_no_overlap(parts: Sequence[pd.DataFrame]) -> None:
    keys = ["round", "expert", "item", "criterion"]
    answered = pd.concat([part.reindex(columns=keys, fill_value="").drop_duplicates() for part in parts])
    for round, expert, item, _ in answered[answered.duplicated()].head(1).to_numpy():
        raise Refused(f"{expert} has answered “{item}” in another part of round {round} too.")


def _require_named(proposal: Proposal, people: pd.DataFrame, about: CodedColumn) -> None:
    column = proposal.having(ITEM)[-1]
    if (unnamed := about.where(lambda name: not name)[people.index]).any():
        raise Refused(f"row {people.row[unnamed].iloc[0]}, column {column}: this names no item.")
    if proposal.given.items_in_rows and (again := people.duplicated(["round", "form"])).any():
        raise Refused(
            f"row {people.row[again].iloc[0]}, column {column}: an earlier row has the same item. "
            "Add the column that tells them apart (--item A,B), "
            "or the one that tells the round (--round-column)."
        )


def _scale_note(source: str, ratings: set[float], rules: ReadingRules) -> str:
    """Say which scale is assumed, or ask for it where the ratings do not show it."""
    lowest, highest = min(ratings), max(ratings)
    found = f"{source}: ratings run from {lowest:g} to {highest:g}"
    if not rules.needs_scale:
        return f"{found}; give the scale (--scale)."
    if highest < _REACHES_NINE:
        cause = f"{found}, which does not show the scale. The verdicts depend on it (--scale)."
        raise Ambiguous(Ambiguity(cause, scale_readings(lowest, highest)))
    return f"{found}, on a scale of 1 to 9 (see --scale)."


def link(proposals: Sequence[Proposal], rules: ReadingRules, *, describe: bool = True) -> Imported:
    """Link the proposals into one judgments table.

    Only answers, reasons, groups and the experts' ids are carried over, and addresses become pseudonyms.
    Without `describe`, the notes omit the columns and whatever is unmatched, for a caller that shows those
    itself.
    """
    open_questions = [ambiguities_of(proposal, proposals)[:1] for proposal in proposals]
    for number, (proposal, own) in enumerate(zip(proposals, open_questions, strict=True), 1):
        offers = [[[r.options for r in each.readings] for each in other] for other in open_questions]
        with in_part(proposal.survey.source, None if offers.count(offers[0]) == len(offers) else number):
            replace(proposal.mapping, ambiguities=own).require_certain()
    hides_names = any(is_personal(column) for each in proposals for column in each.having(EXPERT))
    study, notes = _Study(rules, Matcher(rules.match), Experts(rules, hides_names), describe), list[str]()
    for number, proposal in enumerate(proposals, 1):
        beside = [each for each in proposals if share_rows(each, proposal)]
        with in_part(proposal.survey.source, number if proposals[1:] else None):
            notes += (f"{proposal.survey.source}: {note}" for note in study.add(proposal, beside))
    table = joined_parts(study.parts, study.matcher.items, study.experts.groups)
    study.experts.require_clear_ids(table)
    if study.unscaled:
        notes.append(_scale_note(proposals[-1].survey.source, study.unscaled, rules))
    if changes := [change for item in study.matcher.items.values() for change in rewordings(item)]:
        notes.append(f"{REWORDED}: {'; '.join(changes[:200])}.")
    notes += group_changes(table) if describe else ()
    named = (column for proposal in proposals for column in proposal.survey.columns if holds_names(column))
    return Imported(table, rules, notes, study.experts.written, [text for c in named for text in c.counts])
