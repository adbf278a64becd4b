"""The experts' words about an item, arranged so that every side is heard."""

from collections.abc import Collection
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from delphi.analysis.audience.filtering import Audience
from delphi.analysis.base.judgments import History
from delphi.analysis.families.registry import FAMILIES
from delphi.i18n import _
from delphi.protocol.rules.bands import as_judged
from delphi.questions.base import Question
from delphi.questions.off_scale import WithOffScale
from delphi.stats import Bools

ERASED_WORDS = "[erased]"
"""What is stored in place of an erased person's written answer or idea."""


@dataclass(frozen=True)
class Reason:
    text: str
    expert: str = ""
    """Only the coordinator's version fills this field, `answer` and `private`."""
    answer: str = ""
    private: bool = False


@dataclass(frozen=True)
class Side:
    """The reasons under one heading, such as "Rated 7 to 9". `total` includes those that were cut."""

    heading: str
    reasons: list[Reason]
    total: int


def _off_scale_label(question: Question) -> str:
    return question.off_scale if isinstance(question, WithOffScale) else ""


def _headings(history: History[Question]) -> dict[str, Bools]:
    now, question = history.now, history.question
    family = FAMILIES[question.family]
    headings = family.sides(as_judged(question, history.rule), family.positions(question, now.answers))
    if now.off_scale is not None:
        headings = {heading: members & ~now.off_scale for heading, members in headings.items()}
        headings[f"“{_off_scale_label(question)}”"] = now.off_scale
    return headings


def sides_of_experts(history: History[Question]) -> dict[str, str]:
    """Return each expert's side in the last round, by pseudonym and in the order of the sides."""
    now, names = history.now, history.roster.experts
    sides = {
        name: heading
        for heading, members in _headings(history).items()
        for name in names[now.experts[members]]
    }
    for name in names[now.experts]:
        sides.setdefault(name, "")
    for comment in now.comments:
        sides.setdefault(names[comment.expert], _("Left this question blank"))
    return sides


def sides(
    history: History[Question], audience: Audience, *, most: int | None = None, without: Collection[str] = ()
) -> list[Side]:
    """Return up to `most` reasons for each side, leaving out the experts in `without`.

    The reasons are ordered by a hash of their wording, so that the order reveals nothing.
    """
    now, question = history.now, history.question
    family = FAMILIES[question.family]
    words = now.answers if question.is_prose else now.reasons
    named = audience == "coordinator"
    shown = (words != "") & (words != ERASED_WORDS) & (named | ~now.private)
    if without:
        shown[shown] = [expert not in without for expert in history.roster.experts[now.experts[shown]]]
    if not shown.any():
        return _comments(history, named, most, without)

    headings, label, off_scale = _headings(history), _off_scale_label(question), now.off_scale

    def reason(k: int) -> Reason:
        if not named:
            return Reason(words[k])
        answer = "" if question.is_prose else family.describe(question, now.answers[k])
        answer = label if off_scale is not None and off_scale[k] else answer
        return Reason(words[k], history.roster.experts[now.experts[k]], answer, bool(now.private[k]))

    found = []
    for heading, members in headings.items():
        authors = sorted(
            np.flatnonzero(members & shown).tolist(), key=lambda k: crc32(str(words[k]).encode())
        )
        if authors:
            found.append(Side(heading, [reason(k) for k in authors[:most]], len(authors)))
    return found + _comments(history, named, most, without)


def _comments(
    history: History[Question], named: bool, most: int | None, without: Collection[str]
) -> list[Side]:
    """Return the reasons of those who left the question blank, as one more side."""
    reasons = [
        Reason(text, name, private=private) if named else Reason(text)
        for expert, text, private in history.now.comments
        if (name := history.roster.experts[expert]) not in without and (named or not private)
    ]
    reasons.sort(key=lambda reason: crc32(reason.text.encode()))
    return [Side(_("Left this question blank"), reasons[:most], len(reasons))] if reasons else []
