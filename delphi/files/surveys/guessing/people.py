"""Which columns tell the expert, the group and the round, and whether the rows are people at all."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from delphi.files.clues.headings import HEADINGS, is_named
from delphi.files.clues.profiles import Kind, Profile, profile_of
from delphi.files.surveys.columns import Column, Survey
from delphi.files.surveys.guessing.identifiers import is_personal
from delphi.files.surveys.guessing.items import is_rated
from delphi.files.surveys.guessing.keys import count_distinct
from delphi.files.surveys.guessing.tool_columns import is_redcap, is_serial, is_timestamped
from delphi.files.surveys.labels import Labels

_INITIALS = re.compile(r"([A-Z]\.? ?){1,3}")
MOST_ROUNDS = 6


def names_people(column: Column) -> bool:
    return column.means("expert") and not column.means("response_id")


def may_label_rows(column: Column, labels: Labels) -> bool:
    """Return whether the column may name or number the rows, and is not just an item."""
    is_varied = 4 * len(column.counts) > 3 * column.filled
    return is_varied or names_people(column) or is_serial(column) or not is_rated(column, labels)


def _are_codes_of(cells: Profile, what: str) -> bool:
    """Return whether the cells are codes for an `expert`, such as E1 or “Judge 1”, or for an `item`."""
    prefix = (cells.prefix or "").casefold()
    return prefix in HEADINGS["prefixes"][what] or is_named(prefix, what)


def _is_padded(column: Column) -> bool:
    return any(re.fullmatch(r"0\d+", text) for text in column.counts)


def _holds_ids(survey: Survey, first: Column, round: Column | None, labels: Labels) -> bool:
    """Return whether a first column, whose cells mostly differ, holds ids or names, and not answers."""
    distinct = count_distinct([first, round or first], rows := len(survey.rows))
    if not first.is_numeric:
        return 4 * distinct >= 3 * rows and not is_rated(first, labels) and len(first.code) <= 40
    numbers = pd.unique(first.numbers())
    rises = (np.diff(numbers) > 0).all() and (len(numbers) > 3 or [*numbers] == [1, 2, 3])
    are_no_ratings = rises or not first.code or first.counts.keys().isdisjoint("123456789")
    return bool(survey.header) and (_is_padded(first) or (distinct == rows and bool(are_no_ratings)))


def likely_expert(
    survey: Survey, columns: Sequence[Column], round: Column | None, labels: Labels, *, several: bool
) -> tuple[Column | None, bool]:
    """Return the likely expert column, and whether its ids name the same people in another file."""
    if not columns:
        return None, False
    first, rows, by_hand = columns[0], len(survey.rows), not is_timestamped(survey)
    rounds = len(round.counts) if round else 1  # With rounds below one another, a person has several rows.
    telling = [column for column in columns if 2 * len(column.counts) * rounds > rows]
    addresses = [c for c in telling if c.profile.kind is Kind.ADDRESS and "anonymous" not in c.counts]
    if is_redcap(survey):
        better = [*addresses, *(column for column in telling if column is not first and names_people(column))]
        if better and several and not round:
            return better[0], True
        return first, bool(round) or not first.is_numeric
    leading = [column for column in columns[:5] if column in telling and not is_personal(column)]
    codes = [column for column in leading if column.profile.prefix and not is_rated(column, labels)]
    codes = [c for c in codes if c is first or count_distinct([c, round or c], rows) == rows]
    # Answer codes such as AO01 fill several columns, whereas ids fill one.
    codes = [
        c for c in codes if c is first or sum(o.profile.prefix == c.profile.prefix for o in columns) == 1
    ]
    is_numbered = is_serial(first) or _are_codes_of(first.profile, "expert")
    is_first = is_numbered or (first in leading and _holds_ids(survey, first, round, labels))
    # The first clue that finds a column decides. Beside it stands whether such ids link files.
    clues = (
        ([c for c in columns if names_people(c) and (c in telling or (c is first and by_hand))], True),
        ([c for c in columns if c.name == "expert" or (c.name == "code" and c in telling)], True),
        (addresses, True),
        ([c for c in telling if c.means("name") and by_hand], True),
        ([c for c in columns if c.means("response_id")], by_hand and first.name == "id"),
        (codes, True),
        ([first] if is_first and by_hand else [], not first.is_numeric or _is_padded(first)),
    )
    return next(((found[0], links) for found, links in clues if found), (None, False))


def _is_sentence(text: str) -> bool:
    """Unlike a name, a sentence is long or has later words in lower case."""
    return len(text) > 40 or "?" in text or any(map(str.islower, text.split()[1:]))


def may_be_items(labels: Sequence[Column], answers: Sequence[Column]) -> Column | None:
    """Return the column that would name the items, unless it is certain that the rows are people.

    `labels` are the columns that tell the rows apart.
    """
    if not labels or len(answers) < 2:
        return None
    first, above = labels[0], profile_of(column.wording for column in answers)
    beside = first.profile
    wordiest = max(labels, key=lambda column: sum(map(len, column.counts)) / len(column.counts))
    is_series = beside.prefix is not None
    is_coded = is_series or all(map(_INITIALS.fullmatch, beside.counts))
    # The first clue that holds decides. True means that the items may be in rows.
    clues = (
        (is_named(above.prefix or "", "expert"), True),
        (any(map(names_people, labels)) or _are_codes_of(above, "item"), False),
        (any(column.means("item") for column in labels) or _are_codes_of(beside, "item"), True),
        (_are_codes_of(beside, "expert"), False),
        (first.name == "id" and above.prefix in ("P", "p"), False),  # P stands for “pregunta” or “pergunta”.
        (_are_codes_of(above, "expert"), True),
        (above.mostly(_is_sentence), False),
        (wordiest.profile.mostly(_is_sentence), True),
        (is_series and all(map(_INITIALS.fullmatch, above.counts)), True),
        (bool(beside.prefix) and (first.name != "id" or above.kind is not Kind.TEXT), True),
        (first.means("name") or (first.name == "id" and is_series), False),
        (is_coded and not above.prefix and wordiest.profile.prefix == beside.prefix, False),
    )
    return wordiest if next((verdict for holds, verdict in clues if holds), True) else None


def counts_rounds(column: Column) -> bool:
    """Return whether the column's cells are 1, 2 and so on, in order of first appearance."""
    numbers = [str(number) for number in range(1, len(column.counts) + 1)]
    return [*column.counts] == numbers and len(numbers) < 7
