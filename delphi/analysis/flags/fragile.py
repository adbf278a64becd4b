"""The flag `fragile`: another panel would often conclude otherwise, or one expert moves a quantity far.

The replication already tells how firm a verdict is, so the flag is raised only with what the verdict hangs
on: a group, or one condition of the rule. An item without consensus goes on being discussed anyway, and is
flagged only if a single group holds it back.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from delphi.analysis.base.family import JudgedCase
from delphi.analysis.base.replication import Resamples, replication
from delphi.analysis.base.results import Flag
from delphi.analysis.families.polls import PollCase
from delphi.analysis.families.quantities.beliefs import to_working
from delphi.analysis.flags import pictures
from delphi.analysis.flags.stances import Stances
from delphi.formatting import count, listed, plain
from delphi.protocol.conditions.evaluation import Sample, measure, truth
from delphi.protocol.conditions.parts import Condition, Disagreement
from delphi.protocol.conditions.words import figure_in_words
from delphi.protocol.rules.rule import FEWEST_ANSWERS
from delphi.stats import Bools

TITLE = "A close call"
_ADVICE = "Report the figures with the result, and discuss it before relying on it."
_CLOSE_CALL = 0.65
"""A verdict whose replication is at most this is a close call."""
_CLOSE_BY_GROUP = 0.8
"""The limit is higher where a group can be named, since the panel's figures do not show that cause."""
_SHIFT = 0.5
"""The least shift of the median that is flagged, as a share of the consensus's 90% range."""

_Judged = JudgedCase[Any, Any]


def _group_sizes(case: _Judged) -> dict[int, int]:
    """Return the number of judgments in each group that counts, by its position in the roster."""
    now = case.history.now
    return {row: n for row, n in enumerate(np.bincount(now.groups[now.able]).tolist()) if n >= FEWEST_ANSWERS}


def name_groups(case: _Judged, rows: list[int]) -> str:
    sizes, names = _group_sizes(case), case.history.roster.groups
    return listed(
        [
            f"{f'the group “{names[row]}”' if names[row] else 'those without a group'} "
            f"({count(sizes[row], 'answer')})"
            for row in rows
        ]
    )


def blocking_group(case: _Judged) -> int | None:
    """Return the one group without which an undecided item would have a verdict, if there is just one."""
    if case.result.is_decided or not case.history.rule.by_group or len(rows := list(_group_sizes(case))) < 2:
        return None
    groups = case.history.now.groups
    without = Resamples(np.arange(len(groups)), 1 * (groups != np.array(rows)[:, None]))
    blocking = np.flatnonzero(case.signs(without))
    return rows[blocking[0]] if len(blocking) == 1 else None


def _wavering_groups(case: _Judged) -> list[int]:
    """Return the groups that most often overturn the verdict when each alone is drawn again."""
    kinds, groups = case.kinds(), case.history.now.groups
    fixed = np.unique(groups * (kinds.max() + 2) + kinds, return_inverse=True)[1] + 1
    risks = {
        row: 1 - replication(kinds, np.where(groups == row, 0, fixed), case.repeats, width=case.width)
        for row in _group_sizes(case)
    }
    least = max(max(risks.values(), default=0) / 2, 0.1)
    return sorted((row for row in risks if risks[row] >= least), key=lambda row: -risks[row])


def _on_groups(case: _Judged) -> tuple[str, list[int]] | None:
    """Name the groups on which a close call hangs."""
    if case.result.is_decided:
        rows, how = _wavering_groups(case) if len(_group_sizes(case)) > 1 else [], "met"
    else:
        rows, how = [] if (row := blocking_group(case)) is None else [row], "missed"
    if not rows:
        return None
    phrase, groups = case.result.conclusion.phrase, name_groups(case, rows)
    return f"The result, {phrase}, hangs on {groups}, where the rule is only just {how}.", rows


def _counts(case: _Judged) -> Iterator[tuple[str, Sample, Callable[[Resamples], Sample]]]:
    """Yield what the rule is applied to: an option's name if any, its count, and a way to count it again."""
    rule = case.history.rule
    if not isinstance(case, PollCase):
        yield "", case.sample(rule), partial(case.sample, rule)
        return
    for poll in case.polls:
        again = partial(
            Resamples.sample, rule=poll.rule, history=case.history, columns=poll.columns, answers=poll.scale
        )
        if poll.sign:
            yield poll.option, poll.rule.sample(poll.panel, poll.scale), again


def _turns_with_verdict(
    case: _Judged, part: Condition, sample: Sample, again: Callable[[Resamples], Sample], drawn: Resamples
) -> Bools:
    return np.asarray((truth(part, again(drawn)) != truth(part, sample)) & ~case.repeats(drawn))


def _on_condition(case: _Judged) -> str:
    """Word the part of the rule that most often turns when the verdict does."""
    rule = case.polls[0].rule if isinstance(case, PollCase) else case.history.rule
    kinds, risks = case.kinds(), []
    for option, sample, again in _counts(case):
        for part in rule.on(sample.scale).comparisons:
            turns = partial(_turns_with_verdict, case, part, sample, again)
            risks.append((replication(kinds, None, turns, width=case.width), option, part, sample))
    _, option, part, sample = max(risks, key=lambda risk: risk[0])
    if isinstance(part, Disagreement):
        cause = "the ratings are close to the rule’s limit for disagreement"
    else:
        figure = figure_in_words(part, float(measure(part, sample)), case.history.question)
        cause = f"{figure}, and the rule’s limit is {plain(part.limit)}{'%' * (part.statistic == 'share')}"
    about = f" for “{option}”" if isinstance(case, PollCase) and len(case.polls) > 1 else ""
    return f"The result{about} is {case.result.conclusion.phrase}, but only just: {cause}."


def in_verdicts(stances: Stances) -> Flag | None:
    case = stances.case
    assert isinstance(case, JudgedCase)
    chance, by_group, rows = case.replication, case.history.rule.by_group, list[int]()
    if chance is None or chance > (_CLOSE_BY_GROUP if by_group else _CLOSE_CALL):
        return None
    if by_group and (found := _on_groups(case)):
        message, rows = found
    elif case.result.is_decided and chance <= _CLOSE_CALL and (not by_group or len(_group_sizes(case)) < 2):
        message = _on_condition(case)
    else:
        return None
    names, picture = case.history.roster.groups, None
    if isinstance(case, PollCase) and len(case.polls) == 1:
        poll = case.polls[0]
        tallies = {names[row] or "No group": poll.by_group[row] for row in rows[:3]}
        picture = pictures.of_tallies(poll, tallies | {"Everyone": poll.panel})
    return Flag(
        code="fragile",
        title=TITLE,
        message=message,
        advice=_ADVICE,
        degree=case.result.is_decided + 1 - chance,
        evidence={"replication": round(chance, 1)},
        groups=tuple(filter(None, names[rows])),
        picture=picture,
    )


def in_beliefs(stances: Stances) -> Flag | None:
    consensus, history = stances.case.result.consensus, stances.case.history
    rising = np.sort(stances.now[stances.is_tame(stances.now)])
    if consensus.agreed or len(rising) <= FEWEST_ANSWERS:
        return None
    low, high = to_working(np.array([consensus.p5, consensus.p95]), history.question)
    median = np.median(rising)
    other = max(np.median(rising[1:]), np.median(rising[:-1]), key=lambda value: abs(value - median))
    if abs(other - median) <= _SHIFT * (high - low):
        return None
    return Flag(
        code="fragile",
        title=TITLE,
        message=(
            f"Without one expert, the {history.conclusion_name}’s median would move from "
            f"{stances.worded(median)} to {stances.worded(other)}, "
            "which is more than half the width of its 90% range."
        ),
        advice=_ADVICE,
        degree=abs(other - median) / (abs(other - median) + high - low),
        picture=stances.picture({"Middle estimates": rising}, mark=median, mark_label="Median"),
    )
