"""The outcomes of items whose rule combines their criteria."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from delphi.analysis.base.family import Case, JudgedCase
from delphi.analysis.base.judgments import Judgments
from delphi.analysis.base.replication import Resamples, replication
from delphi.analysis.base.results import ItemOutcome
from delphi.analysis.families.registry import FAMILIES
from delphi.protocol.conditions.evaluation import Sample, truth_of_item
from delphi.protocol.rules.outcomes import TOO_FEW
from delphi.protocol.rules.rule import VERDICTS, Rule
from delphi.protocol.rules.rulebook import is_judged
from delphi.questions.base import Question
from delphi.stats import Bools, Ints

_Cells = Mapping[str, JudgedCase[Any, Any] | None]
"""An item's cases by criterion, with None where no one has answered yet."""
_BY_SIGN = np.array([VERDICTS[sign] for sign in (0, 1, -1)])


def _latest_case(
    judgments: Judgments, cell: Question, round: int, case: Case[Any, Any] | None
) -> JudgedCase[Any, Any] | None:
    """Return a cell's case of this round, or else of the last round that asked it."""
    if case is None and (history := judgments.history(cell.id, round)).rounds:
        case = FAMILIES[cell.family].summarise(history)
    return case if isinstance(case, JudgedCase) else None


def _sample(case: JudgedCase[Any, Any], rule: Rule, drawn: Resamples | None) -> Sample:
    sample, outcome = case.sample(rule, drawn), case.result.conclusion
    if outcome is None:
        return sample
    return replace(sample, verdict=_BY_SIGN[case.signs(drawn)] if drawn else outcome.verdict)


def _positions(rule: Rule, cells: _Cells, drawn: Mapping[str, Resamples]) -> Ints:
    """Return the position of the item's outcome among the rule's, for the panel or for each drawn one."""
    samples = {id: _sample(case, rule, drawn.get(id)) if case else None for id, case in cells.items()}
    return rule.on(None).apply(partial(truth_of_item, cells=samples))


def _replication(rule: Rule, cells: _Cells, sign: int) -> float:
    """Resample whole people, since one person's answers on an item's criteria go together."""
    cases = {id: case for id, case in cells.items() if case}
    people = np.unique(np.concatenate([case.history.now.experts for case in cases.values()]))
    answers, places = np.full((len(people), len(cases), 3), -1), {}
    groups = np.zeros(len(people), dtype=np.intp)
    for k, (id, case) in enumerate(cases.items()):
        now, places[id] = case.history.now, np.full(len(people), -1)
        rows = people.searchsorted(now.experts)
        places[id][rows], groups[rows] = np.arange(len(rows)), now.groups
        answers[rows, k] = np.column_stack([case.columns, case.kinds(), now.groups])
    by_group = rule.by_group or any(case.history.rule.by_group for case in cases.values())
    answers = answers if by_group else answers[..., :2]
    kinds = np.unique(answers.reshape(len(people), -1), axis=0, return_inverse=True)[1].ravel()

    def repeats(drawn: Resamples) -> Bools:
        found = {id: place[drawn.who] for id, place in places.items()}
        own = {id: Resamples(who[who >= 0], drawn.copies[:, who >= 0]) for id, who in found.items()}
        return np.broadcast_to(rule.on(None).signs[_positions(rule, cells, own)] == sign, len(drawn.copies))

    width = sum(case.width for case in cases.values())
    return replication(kinds, groups if by_group else None, repeats, width=width)


def item_outcomes(
    judgments: Judgments, round: int, cases: Sequence[Case[Any, Any]]
) -> tuple[ItemOutcome, ...]:
    """Judge each item that was answered on any criterion in this round."""
    rule = judgments.rulebook(round).item_rule
    if not (rule and rule.decides):
        return ()
    plan, found = judgments.plan, []
    answered = {case.history.question.id: case for case in cases if case.history.question.cell}
    for item in plan.by_item(answered):
        cells = {
            cell.criterion: _latest_case(judgments, cell, round, answered.get(cell.id))
            for cell in plan.questions_of(item)
            if cell.criterion and is_judged(cell)
        }
        outcome = rule.on(None).outcomes[_positions(rule, cells, {})]
        is_judged_item = outcome != TOO_FEW and any(cells.values())
        chance = _replication(rule, cells, outcome.sign) if is_judged_item else None
        found.append(
            ItemOutcome(item=item, verdict=outcome.verdict, outcome=outcome.label, replication=chance)
        )
    return tuple(found)
