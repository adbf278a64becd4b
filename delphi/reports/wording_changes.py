"""What changed in an item since the panel last saw it, and why."""

from dataclasses import dataclass, replace

from delphi.protocol.rounds.lineage import Origin
from delphi.protocol.study import Protocol
from delphi.protocol.translation import translated_version
from delphi.questions.base import BaseItem


@dataclass(frozen=True)
class WordingChange:
    item: BaseItem
    """The item as this round asks it."""
    origin: Origin
    before: tuple[BaseItem, ...]
    """The wording that the panel last saw, or those of the items that it was merged or split from."""
    note: str
    """The team's note for the panel, in Markdown and with members' names masked."""
    after: tuple[BaseItem, ...] = ()
    """The items that took its place, if it was merged or split."""

    def translated(
        self, protocol: Protocol, language: str, earlier: Protocol | None = None
    ) -> "WordingChange":
        """Translate it. `earlier` is the protocol that still has the translations of the former wordings."""
        before = tuple(translated_version(earlier or protocol, each, language) for each in self.before)
        item, *after = (translated_version(protocol, each, language) for each in (self.item, *self.after))
        return replace(self, item=item, before=before, after=tuple(after))
