"""The difference between two wordings, word by word, as a word processor tracks changes."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from markupsafe import Markup, escape

from delphi.i18n import _

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|\d+(?:[.,]\d+)+|[^\W\u3040-\u30ff\u3400-\u9fff]+|\s+|.")
_LEAST_KEPT = 0.3
"""If a smaller share of the shorter wording is kept, the scraps would only hinder reading."""


class Run(NamedTuple):
    change: Literal["kept", "removed", "added"]
    text: str


def runs(before: str, after: str) -> list[Run]:
    """Split two wordings into runs of words that are kept, removed or added, in reading order."""
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    matches = SequenceMatcher(str.isspace, old, new).get_matching_blocks()[:-1]
    # A lone space between two changed words would break one change into many.
    matches = [each for each in matches if "".join(old[each.a : each.a + each.size]).strip()]
    kept = sum(len(token) for each in matches for token in old[each.a : each.a + each.size])
    if kept < _LEAST_KEPT * min(len(before), len(after)):
        matches = []
    found, i, j = [], 0, 0
    for a, b, size in [*matches, (len(old), len(new), 0)]:
        found += [Run("removed", "".join(old[i:a])), Run("added", "".join(new[j:b]))]
        found.append(Run("kept", "".join(old[a : a + size])))
        i, j = a + size, b + size
    return [run for run in found if run.text]


def _shortened(found: list[Run], context: int) -> Iterator[Run]:
    """Cut the unchanged runs down to a few words on either side of each change."""
    for place, run in enumerate(found):
        words = re.findall(r"\s*\S+\s*", run.text)
        head, tail = context * (place > 0), context * (place < len(found) - 1)
        if run.change == "kept" and len(words) > head + tail + context:
            run = Run("kept", f"{''.join(words[:head])}… {''.join(words[len(words) - tail :])}")
        yield run


def tracked(before: str, after: str, context: int | None = None) -> Markup:
    """Render the changes, in the whole wording or with `context` unchanged words beside each.

    Screen readers do not announce <del> and <ins>, so each has unseen words too.
    """
    found = runs(before, after)
    marks = {"removed": ("del", _("removed")), "added": ("ins", _("added"))}
    marked = Markup('<{0}><span class="unseen">[{1}: </span>{2}<span class="unseen">]</span></{0}>')
    return Markup().join(
        escape(run.text) if run.change == "kept" else marked.format(*marks[run.change], run.text)
        for run in (_shortened(found, context) if context else found)
    )
