"""How far two coders agree."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

Pair = tuple[tuple[int, ...], tuple[int, ...]]
"""The themes that the first and the second coder gave one point."""


@dataclass(frozen=True)
class ThemeAgreement:
    both: int
    first_only: int
    second_only: int
    kappa: float | None


@dataclass(frozen=True)
class CoderAgreement:
    points: int
    """How many points both have coded."""
    agreed: int
    """On how many of those they gave exactly the same themes."""
    kappa: float | None
    """Cohen's kappa, with each set of themes as a category."""
    themes: dict[int, ThemeAgreement]


def cohen_kappa(table: Counter[tuple[Hashable, Hashable]]) -> float | None:
    """Return Cohen's kappa from the counts of pairs of categories, or None if only one category was used."""
    first, second, n = Counter[Hashable](), Counter[Hashable](), table.total()
    for (one, other), count in table.items():
        first[one] += count
        second[other] += count
    agreed = sum(count for (one, other), count in table.items() if one == other)
    by_chance = sum(count * second[category] for category, count in first.items())
    return (n * agreed - by_chance) / (n * n - by_chance) if by_chance < n * n else None


def coder_agreement(pairs: Sequence[Pair]) -> CoderAgreement:
    uses: dict[int, Counter[tuple[Hashable, Hashable]]] = {}
    for first, second in pairs:
        for theme in {*first, *second}:
            uses.setdefault(theme, Counter())[theme in first, theme in second] += 1
    themes = {}
    for theme, table in sorted(uses.items()):
        table[False, False] = len(pairs) - table.total()
        counts = table[True, True], table[True, False], table[False, True]
        themes[theme] = ThemeAgreement(*counts, cohen_kappa(table))
    agreed = sum(first == second for first, second in pairs)
    return CoderAgreement(len(pairs), agreed, cohen_kappa(Counter(pairs)), themes)
