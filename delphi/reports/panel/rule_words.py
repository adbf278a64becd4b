"""A rule's conditions, and the figures that they are tested on, in words for a lay reader."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from delphi.formatting import from_to, listed, number
from delphi.i18n import N_, _
from delphi.protocol.conditions.parts import (
    NAMED_ANSWERS,
    Answers,
    Comparison,
    Condition,
    Disagreement,
    HasVerdict,
    Joined,
    Not,
    Scope,
    Scoped,
)
from delphi.protocol.rules.outcomes import Outcome
from delphi.protocol.rules.rulebook import is_judged
from delphi.questions.base import Question
from delphi.questions.choice import Choice
from delphi.questions.quantity import in_percent
from delphi.questions.rating import Rating
from delphi.questions.scales import format_points

_AMOUNTS = {
    ">=": N_("at least %(limit)s"),
    ">": N_("over %(limit)s"),
    "<=": N_("at most %(limit)s"),
    "<": N_("under %(limit)s"),
    "=": N_("exactly %(limit)s"),
    "!=": N_("anything but %(limit)s"),
}
_OPPOSITES = {">=": "<", ">": "<=", "<=": ">", "<": ">=", "=": "!="}
_STATISTICS = {
    "n": N_("the number of answers was %(amount)s"),
    "median": N_("the middle answer was %(amount)s"),
    "q1": N_("the middle half of the answers began at %(amount)s"),
    "q3": N_("the middle half of the answers ended at %(amount)s"),
    "iqr": N_("the middle half of the answers spanned %(amount)s"),
    "mean": N_("the average answer was %(amount)s"),
    "min": N_("the lowest answer was %(amount)s"),
    "max": N_("the highest answer was %(amount)s"),
}
_SPREADS, _TESTS = ("sd", "cv"), ("cvr", "kappa", "binomial_p")
_VERDICTS = {
    "in": N_("the panel agreed on it"),
    "out": N_("the panel agreed against it"),
    "none": N_("the panel did not agree"),
}


@dataclass(frozen=True)
class Topic:
    """What a condition is asked of, in the reader's language."""

    question: Question | None = None
    option: str = ""
    """The option of a choice whose votes are counted."""
    criteria: Mapping[str, tuple[str, Question]] = field(default_factory=dict)
    """Each criterion's name and question, by its id."""
    label: Callable[[Outcome], str] = lambda outcome: _(outcome.label)
    """Gives an outcome's label."""


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def _did(answers: Answers, topic: Topic) -> str:
    """Say what the people who gave these answers did, as in “20 of 24 rated it 7 to 9”."""
    question = topic.question
    if answers == "unable":
        return _("could not answer")
    if answers == "mode":
        return _("gave the most common answer")
    if isinstance(question, Choice):  # A preset counts votes as 1 and 0.
        chose = answers[0] if isinstance(answers, tuple) else NAMED_ANSWERS[answers] == "high"
        if topic.option:
            option = question.label(topic.option)
            return (_("chose “%(option)s”") if chose else _("did not choose “%(option)s”")) % {
                "option": option
            }
        if question.kind == "yes-no" and isinstance(answers, str):
            return _("said yes") if chose else _("said no")
        return _("chose it") if chose else _("did not choose it")
    if isinstance(answers, tuple):
        span = from_to(*map(number, answers)) if answers[0] < answers[1] else number(answers[0])
    elif isinstance(question, Rating):
        span = format_points(question.scale.bands[NAMED_ANSWERS[answers]])
    else:
        bands = {"high": _("rated it high"), "middle": _("rated it in the middle"), "low": _("rated it low")}
        return {"yes": _("said yes"), "no": _("said no")}.get(answers) or bands[NAMED_ANSWERS[answers]]
    is_rated = question is None or isinstance(question, Rating)
    return _("rated it %(band)s", band=span) if is_rated else _("answered %(range)s", range=span)


def _operator(part: Comparison, holds: bool) -> str:
    return part.operator if holds else _OPPOSITES[part.operator]


def _amount(part: Comparison, holds: bool) -> str:
    limit = number(part.limit, 6)
    limit = in_percent(limit) if part.statistic == "share" else limit
    return _(_AMOUNTS[_operator(part, holds)]) % {"limit": limit}


def means_many(part: Comparison, holds: bool) -> bool:
    """Say whether a part with this truth means that many gave its answers."""
    return _operator(part, holds)[0] == ("<" if part.statistic == "binomial_p" else ">")


def _comparison(part: Comparison, holds: bool, topic: Topic) -> str:
    if part.statistic in _SPREADS:
        return (
            _("the answers were spread out")
            if means_many(part, holds)
            else _("the answers lay close together")
        )
    if part.answers is None:
        return _(_STATISTICS[part.statistic]) % {"amount": _amount(part, holds)}
    did = _did(part.answers, topic)
    if part.statistic in _TESTS:
        if means_many(part, holds):
            return _("clearly more people %(did)s than chance would explain", did=did)
        return _("too few people %(did)s to rule out chance", did=did)
    if part.statistic == "count":
        return _("%(amount)s people %(did)s", amount=_amount(part, holds), did=did)
    return _("%(amount)s %(did)s", amount=_amount(part, holds), did=did)


def _place(scope: Scope, topic: Topic) -> str:
    if scope.over == "group":
        places = {
            "each": _("in every group"),
            "any": _("in at least one group"),
            "no": _("in no group"),
            "at least": _("in at least %(n)s groups", n=scope.least),
            "named": _("among %(group)s", group=scope.name),
        }
    else:
        places = {
            "each": _("on every criterion"),
            "any": _("on at least one criterion"),
            "no": _("on no criterion"),
            "at least": _("on at least %(n)s criteria", n=scope.least),
            "named": _("on “%(criterion)s”", criterion=topic.criteria.get(scope.name, (scope.name,))[0]),
        }
    return places[scope.quantifier]


def _part(condition: Condition, topic: Topic) -> str:
    """Word one part of a longer condition, in brackets if it has several parts of its own."""
    inner = condition.inner if isinstance(condition, Scoped) else condition
    return f"({in_words(condition, topic)})" if isinstance(inner, Joined) else in_words(condition, topic)


def in_words(condition: Condition, topic: Topic, holds: bool = True) -> str:
    """Say that a condition held, or that it did not."""
    match condition:
        case Not(inner):
            return in_words(inner, topic, not holds)
        case Comparison():
            return _comparison(condition, holds, topic)
        case Disagreement():
            return _("opinion was sharply divided") if holds else _("opinion was not sharply divided")
        case _ if not holds:
            return _("it was not so that %(condition)s", condition=_part(condition, topic))
        case HasVerdict(verdict):
            return _(_VERDICTS[verdict])
        case Joined(joint, parts):
            return listed([_part(part, topic) for part in parts], joint)
        case Scoped(scope, inner):
            place = _place(scope, topic)
            if scope.over == "criterion":
                named = (
                    [topic.criteria[scope.name]] if scope.name in topic.criteria else topic.criteria.values()
                )
                alike = {in_words(inner, Topic(question)) for _name, question in named if is_judged(question)}
                words = alike.pop() if len(alike) == 1 else in_words(inner, replace(topic, question=None))
            else:
                words = in_words(inner, topic)
            return _("%(condition)s, %(place)s", condition=words, place=place)


def counted(part: Comparison, count: int, total: int, topic: Topic, surplus: int) -> str:
    """State how many gave a part's answers. `surplus` is -1 if they were too few, and 1 if too many."""
    assert part.answers is not None
    facts = {"n": number(count), "total": number(total), "did": _did(part.answers, topic)}
    if not count:
        return _("none of %(total)s %(did)s") % facts
    if surplus:
        return (
            _("only %(n)s of %(total)s %(did)s")
            if surplus < 0
            else _("as many as %(n)s of %(total)s %(did)s")
        ) % facts
    return _("%(n)s of %(total)s %(did)s") % facts


def measured(part: Comparison, value: float, topic: Topic, holds: bool) -> str:
    """State a statistic's value, with enough digits to tell it from the rule's limit."""
    if part.statistic not in _STATISTICS:
        return _comparison(part, holds, topic)
    shown = next((number(value, n) for n in range(2, 6) if number(value, n) != number(part.limit, n)), None)
    return _(_STATISTICS[part.statistic]) % {"amount": shown or number(value, 6)}


def with_need(found: str, part: Comparison, required: bool, share: str = "") -> str:
    """Add to a figure what the rule needed of it, and the share that the figure amounts to."""
    if part.statistic in _SPREADS:
        return found
    if part.statistic in _TESTS:
        is_short = means_many(part, required)
        return _("%(found)s, which is too few to rule out chance", found=found) if is_short else found
    need = _("the rule needs %(amount)s", amount=_amount(part, required))
    return f"{found} ({f'{share}; ' * bool(share)}{need})"
