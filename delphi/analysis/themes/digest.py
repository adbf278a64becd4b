"""The panel's digest of an item's comments: every theme, with its count and a quote."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from zlib import crc32

from delphi.analysis.base.masking import NameMask
from delphi.analysis.themes.coding import Coding
from delphi.analysis.themes.points import (
    CodableText,
    MaskedText,
    comparable,
    points_of,
    quoting_only,
    tidied,
)

_QUOTABLE = range(20, 301)
"""The lengths, in characters, of the points that make the best quotes."""

Rewordings = Mapping[tuple[int, str, str], str]
"""What the panel reads in place of a text, by round, pseudonym and question. It is empty if withheld."""


@dataclass(frozen=True)
class SharedPoint:
    """A coded point as the panel may read it."""

    expert: str
    words: str
    themes: tuple[int, ...]
    chosen_for: tuple[int, ...] = ()
    """The themes whose quote the team wants it to be."""


@dataclass(frozen=True)
class SharedCodes:
    """What the panel may know of the coding of one question in one round."""

    names: Mapping[int, str]
    points: list[SharedPoint]
    covered: frozenset[str]
    """The experts for whose whole text the themes stand."""


@dataclass(frozen=True)
class Quote:
    text: str
    side: str


@dataclass(frozen=True)
class DigestTheme:
    number: int
    name: str
    """It is empty where the first quote serves as the name."""
    people: int
    sides: Mapping[str, int]
    """The people by side. It is empty where the question has no sides."""
    quotes: list[Quote]


@dataclass(frozen=True)
class Digest:
    themes: list[DigestTheme]
    """Every theme, however few raised it, with the commonest first."""
    people: int
    """How many people raised at least one of them."""
    covered: frozenset[str]
    """The pseudonyms of those whose text need not be shown beside the themes. No page shows them."""


def shared_words(text: CodableText, coding: Coding, instead: str | None, mask: NameMask) -> dict[str, str]:
    """Return what the panel may read of each of a text's points, by part. `instead` is its redaction.

    A redaction takes the place of a text's only point. Of several, only those that it keeps whole stay.
    """
    if text.is_private or instead == "":
        return {}
    points = points_of(text, coding.splits.get(text.source))
    if instead and len(points) == 1:
        return {points[0].key[1]: tidied(mask(instead))}
    masked = MaskedText(text.text, mask)
    words = {point.key[1]: masked.words(point) for point in points}
    kept = instead and " ".join(mask(instead).split())
    return {part: each for part, each in words.items() if not kept or each in kept}


def quoting_hidden_words(
    wordings: Iterable[str], texts: Iterable[CodableText], rewordings: Rewordings
) -> set[str]:
    """Find the wordings that repeat words which the panel may not read."""
    hidden, readable = [], []
    for text in texts:
        instead = rewordings.get((text.round, text.expert, text.question))
        if text.is_private or instead is not None:
            hidden.append(text.text)
        if not text.is_private:
            readable.append(text.text if instead is None else instead)
    return quoting_only(wordings, hidden, readable)


def shared_names(
    texts: Iterable[CodableText], coding: Coding, rewordings: Rewordings, mask: NameMask
) -> dict[int, str]:
    """Mask the themes' names, and blank any that repeats words which the panel may not read."""
    blank = quoting_hidden_words(coding.names.values(), texts, rewordings)
    return {theme: "" if name in blank else mask(name) for theme, name in coding.names.items()}


def shared_codes(
    texts: Sequence[CodableText], coding: Coding, round: int, rewordings: Rewordings, mask: NameMask
) -> dict[str, SharedCodes]:
    """Return a round's coding as the panel may know it, by question. `texts` has every round's texts."""
    points: dict[str, list[SharedPoint]] = {}
    covered: dict[str, set[str]] = {}
    for text in (each for each in texts if each.round == round):
        keys = [point.key for point in points_of(text, coding.splits.get(text.source))]
        if not (themed := [key for key in keys if coding.codes.get(key)]):
            continue
        words = shared_words(text, coding, rewordings.get((round, text.expert, text.question)), mask)
        for key in (key for key in themed if key[1] in words):
            themes = coding.codes[key]
            chosen = tuple(each for each in themes if coding.quotes.get((each, round, text.question)) == key)
            points.setdefault(text.question, []).append(
                SharedPoint(text.expert, words[key[1]], themes, chosen)
            )
        if all(key in coding.codes and key[1] in words for key in keys):
            covered.setdefault(text.question, set()).add(text.expert)
    names = shared_names(texts, coding, rewordings, mask)
    return {
        id: SharedCodes({t: names[t] for p in own for t in p.themes}, own, frozenset(covered.get(id, ())))
        for id, own in points.items()
    }


def _by_typicality(theme: int, points: Sequence[SharedPoint], quoted: set[str]) -> list[SharedPoint]:
    """Order a theme's points as quotes: the team's choice, and then the most like the rest."""
    words = [set(comparable(point.words).split()) for point in points]
    uses = Counter(word for own in words for word in own)

    def merit(k: int) -> tuple[object, ...]:
        point, shared = points[k], sum(uses[word] - 1 for word in words[k]) / (len(words[k]) + 1) ** 0.5
        is_plain = len(point.themes) == 1 and point.words not in quoted
        fits = len(point.words) in _QUOTABLE
        return theme in point.chosen_for, fits, is_plain, shared, crc32(point.words.encode())

    return [points[k] for k in sorted(range(len(points)), key=merit, reverse=True)]


def digest_of(codes: SharedCodes, sides: Mapping[str, str]) -> Digest:
    """Summarise a question's coded points. `sides` has each expert's side, in the order of the sides.

    A theme is quoted from the side that raised it most, and also from the smallest side that raised it.
    """
    by_theme: dict[int, list[SharedPoint]] = {}
    for point in codes.points:
        for theme in point.themes:
            by_theme.setdefault(theme, []).append(point)
    sizes, themes, quoted = Counter(sides.values()), [], set[str]()
    for theme, points in sorted(by_theme.items()):
        people = Counter(sides[expert] for expert in {point.expert for point in points})
        counts = {side: people[side] for side in sizes if people[side]}
        ordered = _by_typicality(theme, points, quoted)
        leading = (
            sides[ordered[0].expert]
            if theme in ordered[0].chosen_for
            else max(counts, key=people.__getitem__)
        )
        others = [side for side in counts if side != leading]
        heard = [leading, *sorted(others, key=sizes.__getitem__)[:1]]
        quotes = [Quote(next(p.words for p in ordered if sides[p.expert] == side), side) for side in heard]
        quoted |= {quote.text for quote in quotes}
        named = {side: n for side, n in counts.items() if side}
        themes.append(DigestTheme(theme, codes.names[theme], people.total(), named, quotes))
    themes.sort(key=lambda each: -each.people)
    return Digest(themes, len({point.expert for point in codes.points}), codes.covered)
