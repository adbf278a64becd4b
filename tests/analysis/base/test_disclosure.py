"""A reader who knows everyone's group and rounds adds and subtracts all that the panel is ever shown.

Each figure is a sum over a known set of people's answers. Those of a set of people can be derived if
leaving their answers out lowers the rank of these sums.
"""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from delphi.analysis.audience.filtering import seen_by
from delphi.analysis.base.options import Options
from delphi.analysis.rounds.summary import summarise
from delphi.analysis.rounds.table import tabulate
from delphi.protocol.study import Protocol
from delphi.reports.documents import page_content
from delphi.reports.report import Report
from tests.support.installation import ROUNDS


def table(people, kind="rating"):
    """Each person is a group and an answer for each round, or None."""
    rows = [
        {"round": round, "expert": f"E{k}", "group": group, "item": "x"}
        | ({"rating": x} if kind == "rating" else {"lower": x - 0.5, "best": x, "upper": x + 0.5})
        for k, (group, answers) in enumerate(people)
        for round, x in enumerate(answers, 1)
        if x is not None
    ]
    return pd.DataFrame(rows)


class Shown(list):
    """An item's results by round, from 0, with those of the `rounds` themselves."""


def shown(people, audience="panel", kind="rating", **options):
    """The item has a twin, so that stability is pooled and says as much about it as it can."""
    rows = table(people, kind)
    judgments = tabulate(
        pd.concat([rows, rows.assign(item="twin")], ignore_index=True), Options.read(scale="1-9", **options)
    )
    analysis = seen_by(audience, summarise(judgments), judgments)
    results = Shown(result for result in analysis.items if result.item == "x")
    results.rounds = analysis.rounds
    return results


def derivable(people, results):
    """The size of the smallest set of people whose figures follow, if it is under five."""
    kinds = Counter((group, tuple(x is not None for x in answers)) for group, answers in people)
    sizes, groups = np.array(list(kinds.values())), np.array([group for group, _ in kinds])
    came = np.array([rounds for _, rounds in kinds]).T
    sums, ties, rounds = [], [], np.eye(len(came))

    def total(round, who):
        return np.outer(rounds[round], came[round] & who)

    for now, result in enumerate(results):
        sums += [total(now, True), *(total(now, groups == each.group) for each in result.groups)]
        codes, moves = (
            {flag.code for flag in result.flags},
            getattr(result, "movement", None),
        )
        if moves or codes & {"dominant-voice", "conformity", "churn"}:
            sums += [total(now - 1, came[now]), total(now, came[now - 1])]
        if "leavers-carried" in getattr(result, "contrasts", ()) or "attrition" in codes:
            sums.append(sum(total(k, ~came[k + 1 : now + 1].any(axis=0)) for k in range(now)))
        if getattr(result, "first_pool", None):
            sums.append(total(0, came[now]))
        pooled = results.rounds[now].stability
        if (
            (result.change and not result.change.moved)
            or (moves and np.trace(moves.flows) == np.sum(moves.flows))
            or (
                result.kept_at_least
                and (1 - result.kept_at_least) * sizes[came[now - 1] & came[now]].sum() < 1
            )
            or (pooled and (1 - pooled.low) * pooled.answers < 1)
        ):
            stayers = came[now - 1] & came[now]
            ties += [total(now, one) - total(now - 1, one) for one in np.eye(len(kinds), dtype=bool)[stayers]]

    def rank(rows, without):
        kept = np.delete(np.array(rows).reshape(-1, *came.shape), without, axis=2)
        return np.linalg.matrix_rank(kept.reshape(len(kept), -1)) if kept.size else 0

    def known(without=()):
        return rank(sums + ties, list(without)) - rank(ties, list(without))

    few, everything = np.flatnonzero(sizes < 5), known()
    sets = (list(some) for k in range(1, 5) for some in combinations(few, k))
    return min(
        (n for some in sets if (n := sizes[some].sum()) < 5 and known(some) < everything), default=None
    )


@st.composite
def panels(draw):
    """Five people answer throughout, since an item's own figures are shown from three answers."""
    rounds, rng = draw(st.integers(2, 4)), np.random.default_rng(draw(st.integers(0, 10**6)))
    moving, people = draw(st.sampled_from([0, 0.05, 0.6])), []
    for block in range(draw(st.integers(3, 7))):
        group = "ABC"[rng.integers(3)] if rng.random() < 0.9 else ""
        came = rng.random(rounds) < (0.7 if block else 1)
        for _ in range(rng.choice([1, 2, 5, 6, 9]) if block else 5):
            answers = [int(rng.integers(1, 10))]
            while len(answers) < rounds:
                answers.append(int(rng.integers(1, 10)) if rng.random() < moving else answers[-1])
            people += [(group, [x if here else None for x, here in zip(answers, came, strict=True)])] * any(
                came
            )
    return people


@settings(max_examples=100)
@given(panels(), st.sampled_from(["rating", "rating", "quantity"]))
def test_no_figures_of_under_five_people_can_be_derived(people, kind):
    assert derivable(people, shown(people, kind=kind)) is None


MOVERS = [("A", [k, 10 - k]) for k in (1, 2, 3, 7, 8, 9)]
TRAPS = {
    "no one moved, and one person left": [*[("", [7, 7])] * 6, ("", [2, None])],
    "the leavers are a whole group and one more": [*MOVERS, *[("B", [8, None])] * 5, ("A", [2, None])],
    "the joiners are a whole group and one more": [*MOVERS, *[("B", [None, 8])] * 5, ("A", [None, 2])],
    "no one moved, and a group lost one member": [
        *[("A", [7, 7]), ("B", [8, 8])] * 6,
        *[("B", [8, None])] * 6,
        ("A", [2, None]),
    ],
    "those who joined leave again, with one more": [
        *[("", [k, 10 - k, k]) for k in (1, 2, 3, 7, 8, 9)],
        *[("", [None, 8, None])] * 5,
        ("", [2, 2, None]),
    ],
}


@pytest.mark.parametrize("people", TRAPS.values(), ids=list(TRAPS))
def test_one_person_who_shows_in_the_full_results_does_not_in_the_panels(people):
    assert derivable(people, shown(people, "coordinator")) == 1
    assert derivable(people, shown(people)) is None


def test_the_first_pool_does_not_point_to_a_lone_leavers_answer():
    people = [("", [k, 5]) for k in (1, 2, 3, 7, 8, 9)] + [("", [6, None])]
    full, seen = (shown(people, audience, "quantity")[1] for audience in ("coordinator", "panel"))
    assert full.first_pool and (seen.first_pool, seen.consensus.first_pool_mass) == (None, None)
    (flag,) = (flag for flag in seen.flags if flag.code == "overconfident")
    assert "%" not in flag.message and not flag.evidence


def page(table, audience="panel", groups="all"):
    study = {"slug": "s", "title": "S", "timezone": "UTC", "rounds": ROUNDS, "feedback": {"groups": groups}}
    items = [{"id": item, "kind": "rating", "text": item} for item in table["item"].unique()]
    judgments = tabulate(table, Protocol.model_validate(study | {"items": items}))
    return str(page_content(Report("T", audience, judgments, summarise(judgments))))


def group(name, *blocks):
    return [(name, answers) for size, *answers in blocks for _ in range(size)]


OTHERS = group("B", (5, 8, 8), (1, 2, 2), (1, 2, None), (1, 5, None), (3, 8, None))
# Beside the people who are alike in both, one who left and one who stayed have swapped their first answers.
TWO_WORLDS = {
    "conformity counts the movers": (group("", (4, 1, 5), (8, 5, 5)), "", (1, 5), 5),
    "churn counts the moves each way": (group("", (4, 2, 8), (4, 8, 2), (1, 5, 5)), "", (5, 2), 5),
    "a leader is followed only if an outlier left": (
        group("", (3, 2, 7), (3, 3, 7), (1, 9, 9)),
        "",
        (3, 9),
        7,
    ),
    "no flow leaves the low band": ([*group("A", (6, 5, 8), (2, 8, 2)), *OTHERS], "A", (8, 2), 8),
    "hiding the flows says that few moved": (
        [*group("A", (5, 5, 5)), *group("C", (5, 8, 8), (4, 5, 8)), *OTHERS],
        "A",
        (5, 2),
        5,
    ),
}


@pytest.mark.parametrize(("alike", "name", "first", "then"), TWO_WORLDS.values(), ids=list(TWO_WORLDS))
def test_the_summary_is_the_same_whichever_answer_was_the_lone_leavers(alike, name, first, then):
    one, other = (table([*alike, (name, [a, then]), (name, [b, None])]) for a, b in (first, first[::-1]))
    assert page(one) == page(other)
    assert page(one, "coordinator") != page(other, "coordinator")


DOUBTERS_LEAVE = [
    *(person for name in "ABC" for person in group(name, (5, 8, 8), (1, 5, 8))),
    *((name, [2, None]) for name in "AAABBBC"),
]


def test_a_few_leavers_a_group_leave_neither_a_flag_nor_figures():
    result = shown(DOUBTERS_LEAVE)[1]
    assert "attrition" in {flag.code for flag in shown(DOUBTERS_LEAVE, "coordinator")[1].flags}
    assert "attrition" not in {flag.code for flag in result.flags}
    assert (len(result.groups), result.movement, result.change) == (3, None, None)
    assert "leavers-carried" not in result.contrasts


def test_five_leavers_a_group_hide_nothing():
    people = [person for name in "AB" for person in group(name, (6, 5, 8), (5, 2, None))]
    result = shown(people)[1]
    assert (len(result.groups), result.movement.left, result.change.moved) == (2, (10, 0, 0), 12)
    assert "leavers-carried" in result.contrasts


@pytest.mark.parametrize(("groups", "compared"), [("own", False), ("none", True)])
def test_groups_that_no_one_is_shown_hide_nothing(groups, compared):
    summary = page(table(DOUBTERS_LEAVE), groups=groups)
    assert ("15 kept their answer" in summary) == compared == ("A: 100% rated" not in summary)


@pytest.mark.parametrize(
    ("names", "flagged", "placed"), [("AAA", False, False), ("AAAAABB", True, False), ("AAAAA", True, True)]
)
def test_factions_neither_follow_a_few_people_nor_place_a_hidden_group(names, flagged, placed):
    people = [*((name, 2) for name in names), *[("C", 8)] * 12]
    rows = [
        {"expert": f"E{k}", "group": name, "item": f"q{item}", "rating": x if item % 2 else 10 - x}
        for k, (name, x) in enumerate(people)
        for item in range(6)
    ]
    assert "follow the declared groups" in page(pd.DataFrame(rows), "coordinator")
    summary = page(pd.DataFrame(rows))
    assert ("side together" in summary, "declared groups" in summary) == (flagged, placed)


def test_a_small_panel_that_stays_together_is_told_how_it_moved():
    assert shown([("", [7, 7]), ("", [8, 8]), ("", [2, 5])])[1].change.unchanged == 2


def test_the_hidden_group_that_a_verdict_hangs_on_is_not_named():
    people = [*[("A", [9])] * 12, ("B", [9]), ("B", [9]), ("B", [6])]
    rule = {"name": "comet", "groups": "each"}
    for audience, quoted in (("coordinator", True), ("panel", False)):
        flags = [flag for flag in shown(people, audience, rule=rule)[0].flags if flag.code == "fragile"]
        assert ["“B” (3 answers)" in flag.message for flag in flags] == [True] * quoted
