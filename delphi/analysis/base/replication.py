"""How often another panel of the same size would reach the same verdict, by resampling this one."""

from collections.abc import Callable
from dataclasses import dataclass
from math import exp, log
from typing import Any

import numpy as np

from delphi.analysis.base.judgments import History
from delphi.protocol.conditions.evaluation import Sample
from delphi.protocol.conditions.parts import UNBANDED, Comparison, Disagreement
from delphi.protocol.rules.rule import Rule
from delphi.questions.scales import Scale
from delphi.stats import Bools, Floats, Ints
from delphi.stats.base.resampling import bootstrap_probability

_NEGLIGIBLE = 0.002


@dataclass(frozen=True)
class Resamples:
    """Other panels, each made of copies of some of this panel's members."""

    who: Ints
    """The members' positions in the responses."""
    copies: Ints
    """A row for each panel, and a column for each of those members."""

    def tallies(self, cells: Ints, size: int) -> Floats:
        """Count each panel's answers. `cells` has every respondent's cell, or -1 if they are not counted."""
        own, panels = cells[self.who], len(self.copies)
        places = np.arange(panels)[:, None] * size + own[own >= 0]
        counted = np.bincount(places.ravel(), self.copies[:, own >= 0].ravel(), panels * size)
        return counted.reshape(panels, size).astype(np.float64, copy=False)

    def sample(
        self,
        rule: Rule,
        history: History[Any],
        columns: Ints,
        answers: Scale | Floats,
        *,
        is_log: bool = False,
    ) -> Sample:
        """Count each panel's answers for a rule. `columns` has every respondent's column in a tally."""
        width = 1 + len(answers.points if isinstance(answers, Scale) else answers)
        if not rule.by_group:
            return rule.sample(self.tallies(columns, width), answers, is_log=is_log)
        groups = list(history.roster.groups)
        cells = np.where(columns < 0, -1, history.now.groups * width + columns)
        tallies = self.tallies(cells, len(groups) * width).reshape(-1, len(groups), width)
        return rule.sample(tallies, answers, groups, is_log=is_log)


def distinct_answers(rule: Rule, sample: Sample) -> Ints:
    """Label the columns of a tally alike where the rule cannot tell them apart, and with -1 if it skips them.

    Under a rule of shares, two items with the same shares then get exactly the same figure.
    """
    size = len(sample.values)
    starts, reads_unable = np.zeros(size + 1, dtype=np.intp), rule.count_unable
    for part in rule.on(sample.scale).comparisons:
        if isinstance(part, Comparison) and part.answers == "unable":
            reads_unable = True
        elif isinstance(part, Comparison) and part.answers not in (None, "mode"):
            columns = sample.columns(part.answers)
            starts[[columns.start, columns.stop]] = 1
        elif isinstance(part, Disagreement) or part.statistic != "n":
            starts[:] = 1
    starts[size] = 1
    labels = starts.cumsum()
    labels[size] = labels[size] if reads_unable else -1
    return labels


def is_beyond_doubt(rule: Rule, sample: Sample) -> bool:
    """Return whether a rule of shares is so far from each limit that no resample need be drawn.

    By Chernoff's bound, a share p of n people crosses a limit with a chance of at most exp(-n KL(limit, p)).
    Most items of a large panel pass.
    """
    tallies = sample.by_group if rule.by_group and sample.by_group is not None else sample.tallies[None]
    rows, risk = [row for row in tallies.tolist() if sum(row[:-1])], 0.0
    if (
        len(rows) > 1 and rule.outcomes
    ):  # A condition of the protocol's own may be asked of the whole panel too.
        rows.append(sample.tallies.tolist())
    for part in rule.on(sample.scale).comparisons:
        if not isinstance(part, Comparison) or part.statistic != "share" or part.answers in (None, *UNBANDED):
            return False
        if rule.count_unable or not 0 < (limit := part.limit / 100) < 1:
            return False
        columns = sample.columns(part.answers)
        for row in rows:
            if 0 < (p := sum(row[columns]) / (n := sum(row[:-1]))) < 1:
                risk += exp(-n * (limit * log(limit / p) + (1 - limit) * log((1 - limit) / (1 - p))))
    return risk < _NEGLIGIBLE


def replication(
    kinds: Ints,
    groups: Ints | None,
    repeats: Callable[[Resamples], Bools],
    *,
    width: int = 1,
    is_rough: bool = False,
) -> float:
    """Return the chance that a resampled panel `repeats` the verdict, to three decimals.

    People with the same number in `kinds` are interchangeable, and those with -1 are left out. With `groups`,
    each keeps its size. Only the count of each kind matters, so neither names nor the order of rows do.
    """
    members, size = np.flatnonzero(kinds >= 0), int(kinds.max()) + 1
    labels = kinds[members] if groups is None else groups[members] * size + kinds[members]
    counts = np.bincount(labels)
    present, examples = np.flatnonzero(counts), np.empty(len(counts), dtype=np.intp)
    examples[labels] = members
    who = examples[present]
    strata = np.split(counts[present], np.flatnonzero(np.diff(present // size)) + 1)
    return round(
        bootstrap_probability(
            strata, lambda copies: repeats(Resamples(who, copies)), width=width, is_rough=is_rough
        ),
        3,
    )
