"""Measuring and wrapping text for SVG, which does neither."""

import re
from functools import cache
from unicodedata import combining, east_asian_width

SIZE = 10.5
"""The size of a figure's text. At a width of 180 mm it prints at about 8 points."""
LINE = 13

# The reader's machine chooses the font, so these are the widths of the widest likely one, DejaVu Sans.
_WIDTHS = {
    0.32: " ,.'’ijlIJ·",
    0.41: "!()-/:;[]|frt",
    0.55: 'cszL?"“”–',
    0.64: "abdeghknopquvxy0123456789EFPSTY",
    0.79: "ABCDGHKNOQRUVXZ&",
}
_BOLDER = 1.13


@cache
def _letter(letter: str) -> float:
    if known := next((width for width, letters in _WIDTHS.items() if letter in letters), None):
        return known
    if combining(letter):
        return 0
    if east_asian_width(letter) in "WF" or letter in "mMW%@—…":
        return 1
    return 0.66 if letter.islower() and letter != "w" else 0.83


def width_of(words: str, size: float = SIZE, *, bold: bool = False) -> float:
    return size * sum(map(_letter, words)) * (_BOLDER if bold else 1)


def _longest_start(words: str, room: float) -> int:
    """Count the letters that fit, in units of the font's size."""
    for count, letter in enumerate(words):
        if (room := room - _letter(letter)) < -1e-6:
            return max(count, 1)
    return len(words)


def wrapped(words: str, width: float, most: int, size: float = SIZE, *, bold: bool = False) -> list[str]:
    """Break text into at most `most` lines. What is left over is replaced by an ellipsis."""
    rest, lines, room = " ".join(words.split()), list[str](), width / size / (_BOLDER if bold else 1)
    while (end := _longest_start(rest, room)) < len(rest):
        is_last = len(lines) == most - 1
        end = _longest_start(rest, room - 1) if is_last else end
        if (gap := re.search(r"^.+(?= )|^.+[-/](?=.)", rest[: end + 1])) and not is_last:
            word = rest[gap.end() :].split()[0]
            # A word that is too long for any line, as in Chinese, is broken where it stands.
            end = gap.end() if _longest_start(word, room) == len(word) or gap.end() > end / 2 else end
        elif gap and gap.end() > end / 2:
            end = gap.end()
        if is_last:
            return [*lines, rest[:end].rstrip(" ,;:") + "…"]
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return [*lines, rest]
