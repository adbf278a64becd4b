"""The texts that can be coded, and the points into which they are split.

A point is a stretch of its text, never a copy, so that masking, redaction and erasure reach it.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from zlib import crc32

from delphi.analysis.audience.reasons import ERASED_WORDS, sides_of_experts
from delphi.analysis.base.judgments import History, Judgments
from delphi.analysis.base.masking import ADDRESS_MASK, MASK, MaskReason, NameMask, normalised
from delphi.analysis.themes.coding import PointKey, Split
from delphi.errors import Refused
from delphi.questions.base import Question

_BULLET = re.compile(r"^(?:[-–•*·]|\(?\d{1,2}[.)])\s+")
_BREAK = re.compile(r"(?<=[^\W\d]{3}[.!?])\s+|(?<=;)\s+|(?<=[。；！？])\s*|\s*\n\s*")  # noqa: RUF001
_TOKEN = re.compile(r"\w+|\W")
_MASKS = re.compile("|".join(map(re.escape, (MASK, ADDRESS_MASK))))
_SHORTEST_QUOTATION = 25


@dataclass(frozen=True, slots=True)
class CodableText:
    """A reason, a written answer or a nominal group's idea."""

    source: str
    """What steps call it. It holds the author's pseudonym, so it never leaves the server."""
    round: int
    question: str
    text: str
    expert: str = ""
    group: str = ""
    side: str = ""
    is_private: bool = False
    is_answer: bool = False
    """Whether it is a written answer, each line of which starts as a point of its own."""


@dataclass(frozen=True, slots=True)
class Point:
    text: CodableText
    key: PointKey
    start: int
    end: int

    @property
    def words(self) -> str:
        """The point as it was written, with no name masked."""
        return self.text.text[self.start : self.end]


def texts_in(history: History[Question]) -> list[CodableText]:
    """List what was written about a question in the history's last round, by side and then by a hash."""
    now, question, roster = history.now, history.question, history.roster
    words = now.answers if question.is_prose else now.reasons
    written = [
        (roster.experts[now.experts[k]], roster.groups[now.groups[k]], words[k], bool(now.private[k]))
        for k in (words != "").nonzero()[0]
    ]
    if now.comments and history.whole:
        groups = history.whole.once(Judgments.respondents, now.round)
        written += [
            (roster.experts[k], roster.groups[groups[k]] if groups[k] >= 0 else "", text, private)
            for k, text, private in now.comments
        ]
    if not written:
        return []
    sides = sides_of_experts(history)
    order = {side: k for k, side in enumerate(dict.fromkeys(sides.values()))}
    found = {
        expert: CodableText(
            f"{now.round}/{expert}/{question.id}",
            now.round,
            question.id,
            normalised(text).strip(),
            expert,
            group,
            sides[expert],
            private,
            question.is_prose,
        )
        for expert, group, text, private in reversed(written)
        if text != ERASED_WORDS and text.strip()
    }
    return sorted(found.values(), key=lambda each: (order[each.side], crc32(each.text.encode())))


def points_of(text: CodableText, split: Split | None) -> list[Point]:
    words = text.text
    if split is None:
        breaks = re.finditer(r"\n(?=[^\w\n]*\w)", words) if text.is_answer else ()
        split = Split(0, [each.end() for each in breaks])
    spans = enumerate(pairwise([0, *split.cuts, len(words)]))
    return [
        Point(text, (text.source, f"{split.step}.{k}"), a, b) for k, (a, b) in spans if words[a:b].strip()
    ]


def tidied(words: str) -> str:
    """Put a point on one line, without the bullet or number that it had in a list."""
    return _BULLET.sub("", " ".join(words.split()))


class MaskedText:
    """A text with its names masked. It is masked whole, so that no cut can leave half a name showing."""

    def __init__(self, text: str, mask: NameMask) -> None:
        self.text, end = text, 0
        self._origins: Sequence[int] = range(len(text))
        """For each character, its position in the text as written."""
        if spans := mask.find(text):
            self.text, origins = "", list[int]()
            for span in spans:
                placeholder = ADDRESS_MASK if span.cause is MaskReason.ADDRESS else MASK
                self.text += text[end : span.start] + placeholder
                origins += [*range(end, span.start), *[span.start] * len(placeholder)]
                end = span.end
            self.text += text[end:]
            self._origins = [*origins, *range(end, len(text))]

    def between(self, start: int, end: int) -> str:
        return self.text[bisect_left(self._origins, start) : bisect_left(self._origins, end)]

    def words(self, point: Point) -> str:
        return tidied(self.between(point.start, point.end)) or MASK

    def lines(self, points: Sequence[Point], around: Point) -> list[str]:
        """Propose a split: the present points, with one of them broken at its sentences."""
        lines: list[str] = []
        for point in points:
            words = self.between(point.start, point.end)
            lines += _BREAK.split(words) if point == around else [words]
        return [" ".join(line.split()) for line in lines if line.strip()]

    def cuts(self, lines: Sequence[str]) -> list[int]:
        """Find where the text as written must be cut to give these lines."""
        letters = [squeezed for line in lines if (squeezed := "".join(normalised(line).split()))]
        if "".join(letters) != "".join(self.text.split()):
            raise Refused("Only add or remove line breaks. The expert’s words cannot be changed here.")
        origins = [origin for origin, letter in zip(self._origins, self.text, strict=True) if letter.strip()]
        return sorted({origins[k] for k in accumulate(map(len, letters[:-1]))} - {0})


def moved_cuts(cuts: Sequence[int], before: str, after: str) -> list[int]:
    """Follow a text's cuts through the removal of a name from it."""
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    old_starts, new_starts = ([0, *accumulate(map(len, tokens))] for tokens in (old, new))

    def moved() -> Iterator[int]:
        for tag, a, b, c, _ in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            for cut in (cut for cut in cuts if old_starts[a] <= cut < old_starts[b]):
                yield new_starts[c] + (cut - old_starts[a] if tag == "equal" else 0)

    return list(moved())


def comparable(text: str) -> str:
    """Reduce a text to its words, so that case, spacing and punctuation make no difference."""
    return " ".join(re.findall(r"\w+", normalised(text).casefold()))


def is_quotation(wording: str, texts: str) -> bool:
    """Return whether a wording repeats a long stretch of `texts`, which has been made `comparable`.

    The team reads the texts masked, so what it copies can have a mask where the text has a name.
    """
    pieces = list(map(comparable, _MASKS.split(wording)))
    return sum(map(len, pieces)) >= _SHORTEST_QUOTATION and all(piece in texts for piece in pieces)


def quoting_only(wordings: Iterable[str], hidden: Iterable[str], others: Iterable[str]) -> set[str]:
    """Find the wordings that quote a hidden text, and none of the others."""
    secret = comparable("\n".join(hidden))
    suspect = {wording for wording in wordings if is_quotation(wording, secret)}
    public = comparable("\n".join(others)) if suspect else ""
    return {wording for wording in suspect if not is_quotation(wording, public)}
