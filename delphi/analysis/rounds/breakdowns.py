"""A round's results by the experts' background answers, in cells that expose no one.

A cell holds those who gave one background answer and judged one item. It is shown if it has five people or
more, and if no sum or difference of shown figures describes one to four people. That is tested against the
whole panel, against the groups, and against the cells of each earlier background question in turn.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from delphi.analysis.base.judgments import History, Judgments, Roster
from delphi.analysis.base.results import SMALLEST_GROUP, Result, any_too_small
from delphi.analysis.families.registry import FAMILIES
from delphi.protocol.conduct import AboutYou
from delphi.protocol.pooling import Pooling
from delphi.questions.base import Question
from delphi.stats import Ints


class ItemBreakdown(Result):
    """One question's results in one round, by the answers to one background question."""

    about: str
    question: str
    kind: str
    n: int
    cells: dict[str, dict[str, Any]]
    """The figures of each cell that is shown, by its background answer. They are those of a group."""


def _smallest_difference(first: Ints, second: Ints) -> int:
    """Return the fewest people that sums and differences of two partitions' cells can isolate.

    With the cells as nodes and each person as an edge between their two cells, that is the smallest cut.
    """
    # Few studies need this, and it would add 10 MB to every server.
    from scipy.sparse.csgraph import connected_components, maximum_flow

    (_, rows), (_, columns) = (np.unique(each, return_inverse=True) for each in (first, second))
    columns = columns + rows.max() + 1
    size = int(columns.max()) + 1
    graph = csr_array((np.ones(len(rows), dtype=np.int32), (rows, columns)), shape=(size, size))
    graph = graph + graph.T
    _, parts = connected_components(graph)
    sources = np.unique(parts, return_index=True)[1][parts].tolist()
    return min(int(maximum_flow(graph, s, sink).flow_value) for sink, s in enumerate(sources) if s != sink)


def safe_cells(cells: Ints, others: Sequence[Ints] = ()) -> Ints:
    """Move people into cell 0, which is not shown, until nothing about a few of them can be worked out.

    `others` are partitions of the same people whose figures are shown too. The smallest cells go first.
    """
    sizes = np.bincount(cells)
    shown = sorted((k for k in range(1, len(sizes)) if sizes[k] >= SMALLEST_GROUP), key=lambda k: -sizes[k])
    while shown:
        kept = np.where(np.isin(cells, shown), cells, 0)
        if not any_too_small(
            int((kept == 0).sum()), *(_smallest_difference(kept, other) for other in others)
        ):
            return kept
        shown.pop()
    return np.zeros_like(cells)


def _figures(history: History[Question], cells: Ints, names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Summarise the item with the cells in place of the groups, so that any family can be broken down."""
    groups = np.zeros_like(history.now.groups)
    groups[history.now.able] = cells
    by_cell = replace(
        history,
        rounds=(replace(history.now, groups=groups),),
        roster=Roster(history.roster.experts, np.array(["", *names], dtype=object)),
        plan=history.plan.model_copy(update={"pooling": Pooling()}),  # its weights name the real groups
    )
    found = {each.group: each for each in FAMILIES[history.question.family].summarise(by_cell).result.groups}
    sizes = {name: int(n) for name, n in zip(names, np.bincount(cells)[1:], strict=False) if n}
    if {name: each.n for name, each in found.items()} != sizes:  # an answer was set aside, so cells shrank
        return {}
    return {name: found[name].model_dump(mode="json", exclude={"group", "unable"}) for name in sizes}


def break_down(
    judgments: Judgments,
    round: int,
    questions: Sequence[AboutYou],
    backgrounds: Mapping[str, Mapping[str, str]],
) -> list[ItemBreakdown]:
    """Break a round's results down. `backgrounds` has each expert's answers to `questions`, by pseudonym."""
    levels = []
    for about in questions:
        code_of = {option: code for code, option in enumerate(about.options, 1)}
        given = (backgrounds.get(name, {}).get(about.id, "") for name in judgments.roster.experts)
        levels.append(np.array([code_of.get(answer, 0) for answer in given], dtype=np.intp))
    found, known = [], dict[bytes, list[Ints]]()
    for history in judgments.histories(round):
        now, question = history.now, history.question
        if question.is_prose or not len(experts := now.experts[now.able]):
            continue
        if (key := experts.tobytes()) not in known:  # most items were judged by the same people
            known[key] = [safe_cells(now.groups[now.able].astype(np.intp) + 1)]
            for level in levels:
                known[key].append(safe_cells(level[experts], known[key]))
        for about, cells in zip(questions, known[key][1:], strict=True):
            figures = _figures(history, cells, about.options) if cells.any() else {}
            place = {"about": about.id, "question": question.id, "kind": question.family}
            found.append(ItemBreakdown(**place, n=len(experts), cells=figures))
    return found
