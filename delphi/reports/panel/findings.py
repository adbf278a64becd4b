"""Flags in plain words for the panel: what was found, with no method's name and no advice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from delphi.analysis.base.results import Check, Flag, ItemResult
from delphi.analysis.families.choices import ChoiceResult
from delphi.analysis.families.quantities.estimates import EstimateResult
from delphi.analysis.families.quantities.summary import QuantityResult
from delphi.analysis.families.ratings import RatingFigures, RatingResult
from delphi.analysis.flags.overconfident import rounded_mass
from delphi.formatting import listed, number, percent
from delphi.i18n import N_, _, ngettext
from delphi.questions.base import Question
from delphi.questions.choice import Choice
from delphi.questions.quantity import Quantity
from delphi.questions.rating import Rating
from delphi.questions.scales import format_points
from delphi.questions.single_value import Estimate
from delphi.reports.charts.ratings import band_counts

DISAGREEMENTS = ("two-camps", "group-dissent")
_SHOWN_AT_ONCE = (*DISAGREEMENTS, "attrition", "small-group", "cycle", "factions")
"""The codes whose clear findings change how a result should be read. The others wait for a tap."""

Doubt = Literal["too-narrow", "each-too-sure", "drew-together"]
"""The range that is shown is too narrow, or it already allows for people's own being so, or for herding."""

_FIXED = {
    "attrition": N_(
        "People who have stopped answering saw this differently. With them, the result would differ."
    ),
    "small-group": N_("A group with fewer than three answers did not count in this outcome."),
    "narrowing": N_(
        "The answers drew together after people saw each other’s. That alone does not make them more certain."
    ),
    "conformity": N_("Many people moved towards the panel’s earlier answer, and few said why."),
    "churn": N_("The totals hardly changed, but many people changed sides."),
    "dominant-voice": N_("People tended to move towards one person’s answer."),
    "rule-dependent": N_("Another usual way of counting the answers would give a different result."),
    "fragile": N_("This was close. A few different answers could have changed the result."),
}
_LOOKED_FOR = {
    "two-camps": N_("a split in opinion"),
    "group-dissent": N_("a group that saw things differently"),
    "overconfident": N_("ranges that are too narrow"),
    "narrowing": N_("answers that drew together"),
    "attrition": N_("any effect of people dropping out"),
}


@dataclass(frozen=True)
class Finding:
    code: str
    text: str
    is_prominent: bool
    answer: str = ""
    """What the study team wrote about it."""


def doubt_of(flag: Flag, result: ItemResult | None) -> Doubt | None:
    """Tell which kind of overconfidence a clear flag is about, if any."""
    if flag.strength != "clear" or flag.code not in ("overconfident", "narrowing"):
        return None
    if flag.code == "narrowing":
        return "drew-together"
    shown = result.headline if isinstance(result, QuantityResult) else None
    return "each-too-sure" if shown and shown.source in ("linear", "histogram") else "too-narrow"


def doubt_in_words(doubt: Doubt, n: int) -> str:
    """Say once, for all the items, what a kind of overconfidence means."""
    if doubt == "too-narrow":
        return ngettext(
            "On %(n)s item, the range is narrower than people’s own answers support:",
            "On %(n)s items, the range is narrower than people’s own answers support:",
            n,
            n=number(n),
        )
    if doubt == "each-too-sure":
        found = ngettext(
            "On %(n)s item, people were surer than they could all be: their ranges often miss each other.",
            "On %(n)s items, people were surer than they could all be: their ranges often miss each other.",
            n,
            n=number(n),
        )
        return f"{found} {_('The ranges shown here take in everyone’s view, so they are wider.')}"
    found = ngettext(
        "On %(n)s item, the answers drew together after people saw each other’s.",
        "On %(n)s items, the answers drew together after people saw each other’s.",
        n,
        n=number(n),
    )
    why = _("That alone does not make them more certain, so the ranges shown here are of the first answers.")
    return f"{found} {why}"


def _value(question: Quantity, value: float) -> str:
    return question.shown(value) if isinstance(question, Estimate) else question.with_unit(number(value))


def _two_camps(flag: Flag, question: Question | None, result: ItemResult | None) -> str:
    split, found = flag.evidence.get("split"), ""
    if isinstance(result, RatingResult) and split is not None:
        given = {int(point): count for point, count in result.counts.items() if count}
        sides = [point for point in given if point > split], [point for point in given if point < split]
        (high, upper), (low, lower) = (
            (number(sum(given[point] for point in side)), format_points(range(side[0], side[-1] + 1)))
            for side in sides
        )
        found = _(
            "%(high)s people rated it %(upper)s, and %(low)s rated it %(lower)s.",
            high=high,
            upper=upper,
            low=low,
            lower=lower,
        )
    elif isinstance(question, Quantity) and split is not None:
        found = _("Some put it well below %(value)s and others well above.", value=_value(question, split))
    elif isinstance(question, Choice) and len(flag.options) == 2:
        one, other = map(question.label, flag.options)
        found = _("Some favour “%(one)s”, and others “%(other)s”.", one=one, other=other)
    return f"{headline(flag)}. {found}".strip()


def _group_figures(name: str, question: Question | None, result: ItemResult | None) -> str:
    """State a group's answer beside that of the others, or of the whole panel."""
    if isinstance(result, RatingResult) and isinstance(question, Rating):
        scale, group = question.scale, next(each for each in result.groups if each.group == name)
        own, everyone = (band_counts(each, scale)[scale.favoured] for each in (group, result))
        return _(
            "%(n)s of %(total)s rated it %(band)s, against %(rest)s of the other %(others)s people.",
            n=number(own),
            total=number(group.n),
            band=scale.span(scale.favoured),
            rest=number(everyone - own),
            others=number(result.n - group.n),
        )
    if isinstance(result, ChoiceResult) and isinstance(question, Choice):
        choices = next(each for each in result.groups if each.group == name)
        pairs = zip(choices.options, result.options, strict=True)
        theirs, whole = max(
            pairs, key=lambda pair: (round(abs(pair[0].share - pair[1].share), 9), pair[0].share)
        )
        return _(
            "%(n)s of %(total)s chose “%(option)s”, against %(rest)s of the other %(others)s people.",
            n=number(theirs.count),
            total=number(choices.n),
            option=question.label(theirs.option),
            rest=number(whole.count - theirs.count),
            others=number(result.n - choices.n),
        )
    if isinstance(result, EstimateResult) and isinstance(question, Estimate) and result.median is not None:
        middle = next(each.median for each in result.groups if each.group == name)
        return _(
            "Their middle answer was %(theirs)s, and the whole panel’s %(panel)s.",
            theirs=question.shown(middle),
            panel=question.shown(result.median),
        )
    return ""


def _group_dissent(flag: Flag, question: Question | None, result: ItemResult | None) -> str:
    return f"{headline(flag, result)}. {_group_figures(flag.groups[0], question, result)}".strip()


def _overconfident(flag: Flag, question: Question | None, result: ItemResult | None) -> str:
    consensus = result.consensus if isinstance(result, QuantityResult) else None
    if not (consensus and consensus.agreed):
        if doubt_of(flag, result) == "too-narrow":
            return _(
                "People’s own ranges often miss each other, so the truth could well lie outside this one."
            )
        return _("People were surer than they could all be: their own ranges often miss each other.")
    lead = _("This range claims more certainty than people’s own answers do.")
    if not (
        masses := [flag.evidence[key] for key in ("pool_mass", "first_pool_mass") if key in flag.evidence]
    ):
        return lead
    chance = percent(rounded_mass(min(masses)))
    if min(masses) < flag.evidence["pool_mass"]:
        return (
            f"{lead} {_('Their first answers gave that range a chance of only %(chance)s.', chance=chance)}"
        )
    return f"{lead} {_('Together, those give that range a chance of only %(chance)s.', chance=chance)}"


def _cycle(flag: Flag, question: Question | None, result: ItemResult | None) -> str:
    names = [f"“{question.label(each) if isinstance(question, Choice) else each}”" for each in flag.options]
    return _(
        "None of %(options)s is a clear favourite: whichever is chosen, most people prefer another.",
        options=listed(names),
    )


def _factions(flag: Flag, question: Question | None, result: ItemResult | None) -> str:
    items, people = int(flag.evidence["items"]), number(flag.evidence["minority"])
    return ngettext(
        "The same %(people)s people took a different view from the rest on %(n)s item.",
        "The same %(people)s people took a different view from the rest on %(n)s items.",
        items,
        people=people,
        n=number(items),
    )


_WORDED: dict[str, Callable[[Flag, Question | None, ItemResult | None], str]] = {
    "two-camps": _two_camps,
    "group-dissent": _group_dissent,
    "overconfident": _overconfident,
    "cycle": _cycle,
    "factions": _factions,
}


def checks_in_words(checks: Sequence[Check]) -> str:
    """Say what was looked for and what could not be, since silence is no reassurance."""
    made, unmade = list[str](), dict[str, list[str]]()
    for check in (each for each in checks if each.code in _LOOKED_FOR):
        if check.run:
            made.append(_(_LOOKED_FOR[check.code]))
        elif check.not_run:
            cause = max(check.not_run, key=check.not_run.__getitem__)
            unmade.setdefault(cause, []).append(_(_LOOKED_FOR[check.code]))
    said = [
        _("There was no check for %(things)s, because %(cause)s.", things=listed(own, "or"), cause=_(cause))
        for cause, own in unmade.items()
    ]
    lead = _("As far as their number allowed, the answers were checked for %(things)s.", things=listed(made))
    return " ".join([lead] * bool(made) + said)


def _mean(figures: RatingFigures) -> float:
    return sum(int(point) * count for point, count in figures.counts.items()) / sum(figures.counts.values())


def headline(flag: Flag, result: ItemResult | None = None) -> str:
    """Name a disagreement in a few words."""
    if flag.code != "group-dissent":
        return _("Opinion is split")
    if isinstance(result, RatingResult) and not flag.groups[1:]:
        group = next(each for each in result.groups if each.group == flag.groups[0])
        if _mean(group) < _mean(result):
            return _("%(group)s rated it lower than the others", group=group.group)
        if _mean(group) > _mean(result):
            return _("%(group)s rated it higher than the others", group=group.group)
    return _("%(group)s saw it differently", group=listed(flag.groups))


def finding(flag: Flag, question: Question | None, result: ItemResult | None, answer: str) -> Finding | None:
    """Word a flag of the panel's version. One that has no plain words is shown only if it was answered."""
    if flag.code in _WORDED:
        text = _WORDED[flag.code](flag, question, result)
    else:
        text = _(_FIXED[flag.code]) if flag.code in _FIXED else f"{flag.title}." if answer else ""
    is_clear = flag.strength == "clear"
    if not text:
        return None
    text = (
        text
        if is_clear or flag.code in ("fragile", "rule-dependent")
        else f"{text} {_('This may be chance.')}"
    )
    is_prominent = (is_clear and flag.code in _SHOWN_AT_ONCE) or doubt_of(flag, result) == "too-narrow"
    return Finding(flag.code, text, is_prominent or bool(answer), answer)
