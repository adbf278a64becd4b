"""Headings that name both an item and a criterion, as `Pain – Importance` does."""

from collections.abc import Sequence

from delphi.errors import Refused

START, END = "start", "end"
_SEPARATORS = (" – ", " - ", "[", "? ", ": ", "(", "|", "/", "_", ".", " ")
_PUNCTUATION = " –-:[]|/_"


def _crossed(wordings: Sequence[str]) -> list[tuple[str, str]]:
    """Split each heading in two, so that most of the starts meet most of the ends. Return [] if none do."""
    for separator in _SEPARATORS:
        for split in (str.rpartition, str.partition):
            pairs = [
                ((start + mark * (mark == "? ")).strip(_PUNCTUATION), end.removesuffix(")" * (mark == "(")))
                for start, mark, end in (split(wording, separator) for wording in wordings)
            ]
            pairs = [(start, end.strip(_PUNCTUATION)) for start, end in pairs]
            starts, ends = ({*side} for side in zip(*pairs, strict=True))
            is_full = 3 * len({*pairs}) == 3 * len(pairs) > 2 * len(starts) * len(ends)
            if is_full and min(len(starts), len(ends)) > 1 and "" not in starts | ends:
                return pairs
    return []


def items_and_criteria(wordings: Sequence[str], place: str) -> list[tuple[str, str]]:
    """Return each heading's item and criterion. `place` is where the criterion stands."""
    if place not in (START, END):
        raise Refused(f"“{place[:20]}” is no place in a heading. Give {START} or {END}.")
    if not (pairs := _crossed(wordings)):
        raise Refused(
            "the headings of the answers do not pair a set of items with a set of criteria, "
            "as “Pain – Importance” and “Pain – Feasibility” do."
        )
    return [(end, start) for start, end in pairs] if place == START else pairs


def likely_criteria(wordings: Sequence[str]) -> tuple[str, list[str]] | None:
    """Return the place and the names of the criteria that these headings seem to hold."""
    if not (pairs := _crossed(wordings)):
        return None
    starts, ends = ([*dict.fromkeys(side)] for side in zip(*pairs, strict=True))
    place, names = (START, starts) if len(starts) < len(ends) else (END, ends)
    # Numbers and codes such as Q3_1 cross too, but name nothing.
    return (place, names) if all(sum(map(str.isalpha, name)) > 1 for name in names) else None
