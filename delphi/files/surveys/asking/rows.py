"""The questions that an import asks when a sheet's rows could be responses, items, rounds or summaries."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest

import numpy as np

from delphi.files.mapping import LEFT_OUT, Ambiguity, Reading
from delphi.files.surveys import roles
from delphi.files.surveys.asking.answers import answer_readings, quantity_readings
from delphi.files.surveys.columns import Column, Survey, first_few, quoted, row_numbers
from delphi.files.surveys.guessing.identifiers import is_personal
from delphi.files.surveys.guessing.items import is_rated
from delphi.files.surveys.guessing.keys import are_crossed, count_distinct, is_regular, key_columns
from delphi.files.surveys.guessing.people import (
    MOST_ROUNDS,
    counts_rounds,
    may_be_items,
    names_people,
)
from delphi.files.surveys.guessing.tool_columns import is_export, is_serial, is_timestamped
from delphi.files.surveys.labels import Labels, means_unable
from delphi.files.surveys.proposal import Proposal
from delphi.files.surveys.roles import CRITERION, EXPERT, GROUP, ITEM, ROUND
from delphi.stats import Bools

_LONG_TABLE = ("rating", "probability")
_MOST_READINGS = 8


def about_summaries(survey: Survey, unsure: Bools) -> Ambiguity:
    return Ambiguity(
        f"row {first_few(survey.rows[unsure].tolist())} may sum up the rows above, and not be a response.",
        [
            Reading("It is a summary: leave it out", [("rows", row_numbers(survey.rows[~unsure]))]),
            Reading("It is a response", [("rows", row_numbers(survey.rows))]),
        ],
    )


def about_header(survey: Survey, items: Sequence[Column]) -> Iterator[Ambiguity]:
    """Ask about a header that holds ratings, since it may be the first response."""
    headings = [column.wording for column in items]
    answers = {text for column in items for text in column.counts}
    is_run = all(a.isdecimal() and b.isdecimal() and int(a) + 1 == int(b) for a, b in pairwise(headings))
    are_answers = all(text in answers or re.fullmatch(r"\d", text) or means_unable(text) for text in headings)
    if are_answers and not (is_run and headings[2:] and (headings[0] == "1" or headings[5:])):
        rows = f"{survey.header[0]}-{survey.header[-1]}"
        readings = [
            Reading("The sheet has no header", [("header", LEFT_OUT), ("rows", f"{survey.header[0]}-")]),
            Reading("That row names the items", [("header", rows)]),
        ]
        yield Ambiguity(f"row {survey.header[-1]} holds answers where the items’ names should be.", readings)


def about_direction(
    survey: Survey, label: Column, expert: Column | None, answers: Sequence[Column]
) -> Ambiguity:
    rows, columns = quoted(label.counts, 2), quoted((column.wording for column in answers), 2)
    return Ambiguity(
        "it is not certain whether this has items in rows and experts in columns, or the other way round.",
        [
            Reading(
                f"The items are {rows}; the experts are {columns}",
                [("items-in-rows", ""), ("item", survey.reference(label))],
            ),
            Reading(
                f"The experts are {quoted((expert or label).counts, 2)}; the items are {columns}",
                [("expert", survey.reference(expert or label))],
            ),
        ],
    )


def _key_roles(survey: Survey, keys: Sequence[Column], expert: Column, *, is_wide: bool) -> Iterator[Reading]:
    """Yield the readings in which this column is the expert, and the other keys name the item or round."""
    others = [key for key in keys if key is not expert]
    few = [key for key in others if len(key.counts) <= MOST_ROUNDS and not key.means("item", "criterion")]
    counted = [key for key in few if is_wide or (counts_rounds(key) and len(key.counts) < 4 and others[1:])]
    for round in [*counted, None] if is_wide else [None, *counted]:
        parts, options = [f"Column {expert} is the expert"], [("expert", survey.reference(expert))]
        items = [key for key in others if key is not round]
        criterion = next((key for key in items if key.means("criterion")), None)
        if criterion and (is_wide or items[1:]):  # otherwise the criteria are the items
            items.remove(criterion)
            parts.append(f"{criterion} the criterion")
            options.append(("criterion", survey.reference(criterion)))
        if items:
            parts.append(f"{' with '.join(map(str, items))} the item")
            options.append(("item", ",".join(map(survey.reference, items))))
        if round:
            parts.append(f"{round} the round")
            options.append(("round-column", survey.reference(round)))
        if options[1:]:
            yield Reading(", ".join(parts), options)


def about_long_table(
    survey: Survey,
    keys: Sequence[Column],
    columns: Sequence[Column],
    labels: Labels,
    *,
    expert: Column | None,
) -> Ambiguity:
    """Ask how to read a long table. `keys` tell a round's rows apart, and `columns` may hold the answers."""
    rows, others = len(survey.rows), [column for column in columns if column not in keys]

    def describes_a_key(column: Column) -> bool:
        return any(count_distinct([key, column], rows) == len(key.counts) < rows for key in keys)

    varying = [
        column
        for column in others
        if not (describes_a_key(column) or (is_serial(column) and len(column.counts) == rows))
    ]
    answers = answer_readings(varying or others, labels) or [Reading("", [])]
    is_wide = sum(is_rated(column, labels) for column in varying) > 1 and not quantity_readings(varying)
    experts = [expert] if expert else [key for key in keys if not key.means("item")]
    if is_wide:  # with the items in columns, the experts outnumber the rounds or criteria
        experts.sort(key=lambda key: -len(key.counts))
    ways = [[*_key_roles(survey, keys, each, is_wide=is_wide)] for each in experts]
    readings = [
        Reading(", ".join(filter(None, [way.meaning, held.meaning])), [*way.options, *held.options])
        for held in answers
        for alike in zip_longest(*ways)
        for way in filter(None, alike)
    ]
    return Ambiguity(
        "each expert seems to have several rows (--item names their items; a judgments table has "
        "the columns “expert” and “item”).",
        [*readings[:_MOST_READINGS], Reading("Each row is a response of its own", [("item", LEFT_OUT)])],
    )


def about_blocks(survey: Survey, expert: Column) -> Ambiguity:
    """Ask about experts who appear again further down, where no column explains the repeat."""
    starts, seen = [0], set[int]()
    is_blank = expert.cells.where(lambda text: not text)
    for row, code in enumerate(expert.cells.codes.tolist()):
        if code in seen and not is_blank[row]:
            # If a new expert precedes the first repeat, the block begins at the last gap in the rows.
            gaps = np.flatnonzero(np.diff(survey.rows[starts[-1] : row + 1]) > 1) + starts[-1] + 1
            starts.append(int(gaps[-1]) if len(gaps) else row)
            seen = {*expert.cells.codes[starts[-1] : row].tolist()}
        seen.add(code)
    readings = [Reading("They are repeated responses in one round", [("item", LEFT_OUT)])]
    if len(starts) <= MOST_ROUNDS:
        options = [("rows", row_numbers(block)) for block in np.split(survey.rows, starts[1:])]
        readings.insert(0, Reading(f"They are {len(starts)} rounds, one below the other", options))
    return Ambiguity(f"most experts of column {expert} have several rows.", readings)


def about_repeating(survey: Survey, column: Column) -> Ambiguity:
    """Ask about a column that sorts the rows into a few kinds, where no column names the experts."""
    at, no_one = survey.reference(column), ("expert", LEFT_OUT)
    groups = Reading("They are groups, and each row is another expert", [no_one, ("group", at)])
    criteria = Reading(
        "They are criteria, each judged by the same experts in the same order", [no_one, ("criterion", at)]
    )
    items = Reading(
        "They are items, each judged by the same experts in the same order", [no_one, ("item", at)]
    )
    are_equal = len({*column.counts.values()}) == 1
    return Ambiguity(
        f"column {column} repeats {quoted(column.counts, 3)}, which may be groups, criteria or rounds.",
        [
            *((criteria, items, groups) if are_equal else (groups, criteria, items)),
            Reading("They are rounds", [no_one, ("round-column", at)]),
            Reading("They are the experts", [("expert", at)]),
            Reading("Leave that column out", [no_one, ("item", LEFT_OUT)]),
        ],
    )


def _about_repeats(proposal: Proposal, said: dict[Column, str], free: list[Column]) -> Ambiguity | None:
    """Ask about experts with several rows, as in a long table or in rounds below one another."""
    survey, labels, rows = proposal.survey, proposal.labels, len(proposal.survey.rows)
    expert, round = proposal.only(EXPERT), proposal.only(ROUND)
    has_answers = any(map(roles.is_answer, said.values()))
    named = expert if expert and expert not in free else next(filter(names_people, free), None)
    who = named or expert
    criterion = proposal.only(CRITERION)
    known = [column for column in (who, round, criterion) if column]
    is_full = who is not None and len(who.counts) > 1 and who.filled > 0.9 * rows
    repeats = is_full and rows >= 1.4 * count_distinct(known, rows)
    keys = key_columns([*known, *(column for column in free if column is not who)], rows)
    others = [key for key in keys if key not in known]
    is_worded = not all(is_rated(key, labels) for key in others)
    # In a table of few rows, columns of ratings can look crossed by chance.
    is_crossed = bool(keys) and are_crossed(keys, rows) and (rows > 11 or (is_worded and not expert))
    keys, candidates = [key for key in keys if key not in (round, criterion)], [] if has_answers else free
    if repeats and who and not (is_worded or is_crossed or any(map(counts_rounds, others))):
        return about_blocks(survey, who)
    if repeats or (is_crossed and not (named or has_answers or proposal.given.expert)):
        return about_long_table(survey, keys, candidates, labels, expert=named)
    if not has_answers and survey.named(*_LONG_TABLE):
        keys = [column for column in free if not column.is_numeric and column is not named]
        return about_long_table(survey, keys, free, labels, expert=named)
    return None


def questions_on_rows(proposal: Proposal, said: dict[Column, str]) -> Iterator[Ambiguity]:
    """Ask what the rows are, unless each is certainly one expert's response."""
    survey, given, rows = proposal.survey, proposal.given, len(proposal.survey.rows)
    if given.item or given.items_in_rows or ITEM in said.values() or is_export(survey):
        return
    expert, rounds = proposal.only(EXPERT), [*proposal.having(ROUND), *proposal.having(CRITERION)]
    taken = {*said, *rounds, *proposal.having(GROUP)}
    free = [c for c in survey.columns if c.counts and c not in taken and not is_personal(c)]
    if doubt := _about_repeats(proposal, said, free):
        yield doubt
    elif not given.expert and EXPERT not in said.values() and not is_timestamped(survey):
        has_answers = any(map(roles.is_answer, said.values()))
        first = min((column.position for column in proposal.answers), default=0)
        leading = [column for column in free if column.position < first]
        repeating = [c for c in leading if c is not expert and 1 < len(c.counts) <= 0.6 * c.filled]
        doubtful = [
            c for c in repeating if c.means("criterion") or (not (expert or has_answers) and is_regular(c))
        ]
        telling = [c for c in leading if 4 * count_distinct([c, *rounds], rows) >= 3 * rows]
        is_addressed = expert is not None and expert not in free
        if not (has_answers or is_addressed) and (label := may_be_items(telling, proposal.answers)):
            yield about_direction(survey, label, expert, proposal.answers)
        elif doubtful:
            yield about_repeating(survey, doubtful[0])
