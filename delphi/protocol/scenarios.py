"""Scenarios: one item for each combination of some factors' levels, tagged with those levels."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, TypeAdapter, model_validator

from delphi.markdown import source_of
from delphi.questions.base import BaseItem, Spec

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
Level = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=130)]
_PLACEHOLDER = re.compile(r"\{([^{}]{1,60})\}")


def level_tag(factor: str, level: str) -> str:
    return f"{factor}: {level}"


def levels_of(items: Iterable[BaseItem]) -> dict[str, list[str]]:
    """Read the factors back from items' tags, each with its levels in the order in which they first come."""
    found: dict[str, list[str]] = {}
    for tag in dict.fromkeys(tag for item in items for tag in item.tags):
        factor, _, level = tag.partition(": ")
        if level:
            found.setdefault(factor, []).append(level)
    return found


class Factors(Spec):
    """The settings that turn an item into a pattern for scenarios."""

    factors: dict[Name, tuple[Level, ...]] = Field(min_length=1, max_length=20)
    """Each factor's levels. The last factor changes fastest."""
    omit: tuple[dict[Name, Level], ...] = Field(default=(), max_length=200)
    """Levels that cannot occur together. A scenario that has all those of one entry is left out."""

    @model_validator(mode="after")
    def _levels_are_usable(self) -> Self:
        for name, levels in self.factors.items():
            if re.search(r"[:{}]", name):
                raise ValueError(f"the factor “{name}” cannot have a colon or a curly bracket in its name")
            if len(levels) < 2 or len(set(levels)) < len(levels):
                raise ValueError(f"the factor “{name}” needs at least two levels, all different")
        if not all(self.omit):
            raise ValueError("a combination to leave out must name at least one level")
        for name, level in (pair for entry in self.omit for pair in entry.items()):
            if level not in self.factors.get(name, ()):
                raise ValueError(f"“{level_tag(name, level)}” cannot be left out, since it is not a level")
        return self

    @property
    def size(self) -> int:
        """The number of combinations, before any is left out."""
        return prod(map(len, self.factors.values()))

    def scenarios(self, pattern: BaseItem) -> Iterator[BaseItem]:
        """Fill the pattern with each combination. Levels that its wording does not name are added to it."""
        named = _PLACEHOLDER.findall(pattern.text)
        for name in (*named, *_PLACEHOLDER.findall(f"{pattern.help} {pattern.domain} {pattern.target}")):
            if name not in self.factors:
                raise ValueError(f"“{{{name}}}” is not the name of a factor")
        for number, combination in enumerate(product(*self.factors.values()), 1):
            levels = dict(zip(self.factors, combination, strict=True))
            if any(entry.items() <= levels.items() for entry in self.omit):
                continue
            tags = {name: level_tag(name, level) for name, level in levels.items()}
            words = {
                key: _filled(source_of(getattr(pattern, key)), levels)
                for key in ("text", "help", "domain", "target")
            }
            if rest := " · ".join(tag for name, tag in tags.items() if name not in named):
                words["text"] += f" — {rest}"
            # The pattern's id is a tag too, so that an order never compares scenarios of two patterns.
            own = {
                "id": f"{pattern.id}-{number}",
                "tags": (*pattern.tags, pattern.id, *tags.values()),
                **words,
            }
            valid = BaseItem.model_validate(own)
            yield pattern.model_copy(update={key: getattr(valid, key) for key in own})


def _filled(text: str, levels: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: levels[found[1]], text)


def default_wording(factors: Iterable[str]) -> str:
    return " · ".join(level_tag(name, f"{{{name}}}") for name in factors)


_FACTORS = TypeAdapter(list[Factors | None])


def with_scenarios(given: Any, read: Callable[[Any], Sequence[BaseItem]], most: int) -> tuple[BaseItem, ...]:
    """Read a list of items with `read`, and replace each that has `factors` by its scenarios."""
    if not isinstance(given, list | tuple) or not any(map(_has_factors, given)):
        return tuple(read(given))
    keys = Factors.model_fields
    designs = _FACTORS.validate_python(
        [{key: each[key] for key in keys if key in each} if _has_factors(each) else None for each in given]
    )
    if (total := sum(design.size if design else 1 for design in designs)) > most:
        raise ValueError(
            f"with every combination of the factors’ levels there would be {total:,}, and the limit is "
            f"{most:,}. Use fewer factors or levels"
        )
    patterns = read(
        [
            {"text": default_wording(design.factors)} | {k: v for k, v in each.items() if k not in keys}
            if design
            else each
            for each, design in zip(given, designs, strict=True)
        ]
    )
    items: list[BaseItem] = []
    for pattern, design in zip(patterns, designs, strict=True):
        if not (made := list(design.scenarios(pattern)) if design else [pattern]):
            raise ValueError(f"every scenario of “{pattern.id}” is left out")
        items += made
    return tuple(items)


def _has_factors(entry: Any) -> bool:
    return isinstance(entry, dict) and "factors" in entry
