"""Which columns look like the items of a rating scale."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile

from delphi.files.surveys.columns import Column
from delphi.files.surveys.guessing.comments import asks_for_comment, is_comment, pair_comments
from delphi.files.surveys.guessing.summaries import summary_columns
from delphi.files.surveys.labels import MOST_LEVELS, Labels, label_key, number_in, words_in
from delphi.questions.scales import Scale

_MEASURED = re.compile(r"(?i)\d ?(%|\+|(year|yr|month|jahr|año|ans\b|år))|\.[a-z]{3,4}$")
USUAL_RATINGS = (-5, 10)


def _is_numbered_series(column: Column) -> bool:
    """Return whether the column's labels differ only in their numbers, as “Group 1” and “Group 2” do."""
    words = {words_in(text) if text[0].isalpha() else "" for text in column.counts}
    return len(words) == 1 < len(column.counts) and "" not in words


def is_rated(column: Column, labels: Labels, scale: Scale | None = None) -> bool:
    """Return whether at least half the column's cells are ratings, so that a typing error loses no item."""
    if len(column.counts) > 200:
        return False
    if _is_numbered_series(column) and not any(map(labels.is_level, column.counts)):
        return False
    ends = (*USUAL_RATINGS, scale.min, scale.max) if scale else USUAL_RATINGS
    rated = other = unable = 0
    for text, n in column.counts.items():
        value = labels.read(text)
        is_point = value is not None and min(ends) <= value <= max(ends) and not value % 1
        if value is not None and not math.isfinite(value):
            unable += value == math.inf
        elif labels.is_level(text) or (is_point and not _MEASURED.search(text)):
            rated += n
        else:
            other += n
    return rated >= other and bool(rated or (unable and not asks_for_comment(column)))


def _shared(own: dict[Column, set[str]]) -> dict[Column, set[str]]:
    """Return those of each column's labels that another column has too."""
    uses = Counter(key for keys in own.values() for key in keys)
    return {column: {key for key in keys if uses[key] > 1} for column, keys in own.items()}


def worded_items(columns: Sequence[Column], labels: Labels) -> list[Column]:
    """Return the largest set of columns that share a few labels, as the items of one scale do."""
    few = [column for column in columns if len(column.counts) <= 2 * MOST_LEVELS]
    unknown = {column: {label_key(t) for t in column.counts if labels.read(t) is None} for column in few}
    shared = _shared(unknown)
    scales = Counter(frozenset(own) for own in shared.values() if len(own) > 1).most_common(100)
    families = [[c for c, own in shared.items() if 2 * len(own & keys) > len(own) > 1] for keys, _ in scales]
    # Yes and No count for less: they also answer the boxes of a checklist.
    found = max(families, key=lambda family: sum(len(shared[c]) - 1 for c in family), default=[])
    # An item on which all agree shows one label only, and one rated unlike the rest may show other codes.
    forms = {column: {re.sub(r"\d", "0", key) for key in own} for column, own in unknown.items()}
    levels = {form for column in found for form in forms[column]}
    return [column for column, own in forms.items() if 2 * len(own & levels) > len(own)]


def _is_mistyped_item(column: Column, items: set[int], labels: Labels) -> bool:
    """Return whether a column of numbers or errors between two items is an item with many typing errors."""
    is_between = {column.position - 1, column.positions.stop} <= items
    others = [text for text in column.counts if is_between and labels.read(text) is None]
    are_figures = all(re.fullmatch(r"-?[\d.,]+|#.+", text) for text in others)
    return is_between and are_figures and not any(map(_MEASURED.search, column.counts))


def _is_binary(column: Column) -> bool:
    return {*map(number_in, column.counts)} <= {None, 0, 1, 2}


def likely_items(columns: Sequence[Column], labels: Labels, scale: Scale | None) -> list[Column]:
    has_headings = any(column.code for column in columns)
    asked = [c for c in columns if (c.code or not has_headings) and not c.means("no_item")]
    asked = [column for column in asked if not (column.means("background") and _is_binary(column))]
    items = {column for column in asked if is_rated(column, labels, scale)}
    boxes = pair_comments(asked, [c for c in asked if c not in items and is_comment(c)])
    asked = [column for column in asked if column not in boxes.values()]
    if not labels.levels and len(worded := worded_items(asked, labels)) > len(items):
        items |= {*worded}
    places = {position for item in items for position in item.positions}
    return [column for column in asked if column in items or _is_mistyped_item(column, places, labels)]


def _on_other_labels(items: Sequence[Column]) -> list[Column]:
    """Return the columns with labels of their own, such as `1 = Male`, or with bare numbers among labels."""
    worded = {c: {label_key(t) for t in c.counts if number_in(t) is not None and words_in(t)} for c in items}
    shared = _shared(worded)
    apart = [column for column in items if len(worded[column]) > 1 and not shared[column]]
    bare = [column for column in items if any(map(str.isdecimal, column.counts))]
    are_few = 2 * len(bare) < len(items) and all(c.is_numeric and not worded[c] for c in bare)
    # Where only the ends of a scale have labels, its middle is bare in any item.
    labelled = {number_in(text) for column in items if column not in bare for text in column.counts}
    bare = [c for c in bare if are_few and (labelled <= {None} or labelled & {*map(number_in, c.counts)})]
    return [*bare, *(apart if any(shared.values()) else [])]


def _exceptions(items: Sequence[Column], trait: Callable[[Column], object]) -> set[Column]:
    """Return the columns that lack a trait which most of the items share."""
    usual, times = Counter(map(trait, items)).most_common(1)[0]
    is_shared = usual and times > 2 and 2 * times > len(items)
    return {column for column in items if trait(column) != usual} if is_shared else set()


def _suffix(column: Column) -> str:
    """Return the last word of a code such as `s1_rating`. A sentence has none."""
    words = re.findall(r"[^\W\d_]+", column.code)
    return words[-1] if words and " " not in column.code else ""


def _background_questions(items: Sequence[Column], *, has_expert: bool) -> set[Column]:
    """Return ids and coded background questions, which are headed or answered unlike the items."""
    tops = {column: max(number_in(text) or 0 for text in column.counts) for column in items}
    top, words = max(tops.values()), {column: len(column.wording.split()) for column in items}
    found = _exceptions(items, lambda column: re.sub(r"[\d\W_]+", "", column.code))
    found |= _exceptions(items, _suffix)
    short = _exceptions(items, lambda column: words[column] > 5)
    found |= {c for c in short if words[c] < 4 and 0 < tops[c] < top}
    found.update(takewhile(lambda column: tops[column] <= 2 < top - 1 and column.filled > 7, items))
    if not has_expert and len(items[0].counts) == items[0].filled > 4:
        found.add(items[0])
    return found


def doubtful_items(items: Sequence[Column], *, has_expert: bool) -> list[Column]:
    """Return columns of small numbers that are unlike the other items, and so may be something else."""
    doubtful = {*_on_other_labels(items)}
    if others := [column for column in items if column not in doubtful]:
        doubtful |= _background_questions(others, has_expert=has_expert)
    doubtful.update(*summary_columns(items))
    found = [column for column in items if column in doubtful or column.means("background")]
    return found if len(found) < len(items) else []
