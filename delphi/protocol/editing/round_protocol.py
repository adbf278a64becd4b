"""The protocol of one later round, which lets the builder edit that round like a first one."""

from typing import Self

from pydantic import Field, model_validator

from delphi.protocol.plan import Item
from delphi.protocol.study import MOST_ITEMS, Protocol

ROUND_TEXTS = ("title", "about", "domains", "outcomes", "rounds", "lists", "criteria", "items")
"""What a round's draft translates. The consent form and the mails have their own versions and pages."""


class RoundProtocol(Protocol):
    """A launched study with only its next round, that round's items, and that round's rules as the study's.

    `imported` counts all the rounds before it. It may be unfinished, so some checks wait for its opening,
    and the others are made on the whole study.
    """

    imported: int = 0
    items: tuple[Item, ...] = Field(max_length=MOST_ITEMS)

    @property
    def is_amended(self) -> bool:
        return True

    @model_validator(mode="after")
    def _first_round_asks_something(self) -> Self:
        return self

    @model_validator(mode="after")
    def _items_build_on_quantities(self) -> Self:
        return self

    @model_validator(mode="after")
    def _scores_fit(self) -> Self:
        return self

    @model_validator(mode="after")
    def _selections_fit(self) -> Self:
        return self
