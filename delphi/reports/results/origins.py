"""Says in a few words where each item came from, and what became of it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from delphi.formatting import listed
from delphi.protocol.rounds.lineage import Origin

_WORDS = {
    Origin.ADDED: "Added in round {round}",
    Origin.REWORDED: "Reworded for round {round}",
    Origin.CORRECTED: "Corrected for round {round}",
    Origin.MERGED: "Merged from {sources} for round {round}",
    Origin.SPLIT: "Split from {sources} for round {round}",
    Origin.SUGGESTION: "Added in round {round}, from a suggestion",
    Origin.THEME: "Added in round {round}, from a theme",
    Origin.SELECTED: "Selected for round {round}",
    Origin.REOPENED: "Reopened in round {round}",
}
_FATES = {Origin.MERGED: "Merged into", Origin.SPLIT: "Split into", Origin.REWORDED: "Replaced by"}


class Step(NamedTuple):
    round: int
    item: str
    origin: Origin
    sources: Sequence[str]


def origins_in_words(steps: Iterable[Step], numbers: Mapping[str, str]) -> dict[str, str]:
    """Word each item's steps, by its id. `numbers` has what reports call the items."""

    def named(ids: Sequence[str]) -> str:
        own = [numbers[id] for id in ids if id in numbers]
        return f"{'items' if own[1:] else 'item'} {listed(own)}" if own else "another item"

    found: dict[str, list[str]] = {}
    successors: dict[tuple[str, Origin], list[str]] = {}
    for step in steps:
        if step.origin in _WORDS:
            found.setdefault(step.item, []).append(
                _WORDS[step.origin].format(round=step.round, sources=named(step.sources))
            )
        for source in step.sources if step.origin in _FATES else ():
            if source != step.item:
                successors.setdefault((source, step.origin), []).append(step.item)
    for (source, origin), later in successors.items():
        found.setdefault(source, []).append(f"{_FATES[origin]} {named(later)}")
    return {item: ". ".join(own) for item, own in found.items()}
