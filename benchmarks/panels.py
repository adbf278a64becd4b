"""Simulated panels, with and without the patterns that the flags look for. Each function draws one item."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

NINETY = np.array([-1.645, 0, 1.645])
REASON = "The trial changed my mind."


@dataclass
class Item:
    """One item's answers: an array for each round, with an entry for each expert and NaN for no answer."""

    rounds: list
    groups: np.ndarray | None = None
    explained: float = 0
    """The share of each round's answers that carry a reason."""
    doubt: list | None = None
    """For a quantity: each round's own standard deviation. `rounds` then holds medians."""
    agreed: float | None = None
    kind: str = ""
    """Is "estimate" or "event" where the answers are plain numbers."""


def table(items, rng):
    """A judgments table of the items, on which expert k is the same person throughout."""
    parts = []
    for number, item in enumerate(items):
        for round, answers in enumerate(item.rounds, 1):
            who = np.flatnonzero(~np.isnan(answers))
            part = {
                "expert": who.astype(str),
                "group": (np.zeros(len(answers), int) if item.groups is None else item.groups)[who].astype(
                    str
                ),
                "reason": np.where(rng.random(len(who)) < item.explained, REASON, ""),
                "rating": answers[who],
            }
            if item.agreed is not None and round == len(item.rounds):
                last = {"expert": "consensus", "group": "0", "reason": "", "rating": item.agreed}
                part = {column: np.append(cells, last[column]) for column, cells in part.items()}
            if item.doubt:
                values = part.pop("rating")[:, None] + item.doubt[round - 1] * NINETY
                part |= dict(zip(("lower", "best", "upper"), values.T, strict=True))
            size = len(part["expert"])
            if item.kind:
                part |= {"value": part.pop("rating"), "kind": np.full(size, item.kind)}
            parts.append(part | {"item": np.full(size, f"q{number}"), "round": np.full(size, round)})
    return pd.DataFrame({column: np.concatenate([part[column] for part in parts]) for column in parts[0]})


def rated(opinions):
    return np.clip(np.rint(opinions), 1, 9)


def hump(rng, n, sd=1.3, means=(3, 8)):
    return Item([rated(rng.normal(rng.uniform(*means), sd, n))])


def skewed(rng, n):
    return Item([rated(9.5 - rng.gamma(2, rng.uniform(0.7, 1.2), n))])


def heaped(rng, n):
    ratings = rated(rng.normal(rng.uniform(4, 7), 1.8, n))
    return Item([ratings + (ratings % 2 == 0) * (rng.random(n) < 0.7) * rng.choice([-1, 1], n)])


def anchored(rng, n):
    """Three in five give the nearest of 1, 5 and 9."""
    ratings = rated(rng.normal(6, 2, n))
    return Item([np.where(rng.random(n) < 0.6, 1 + 4 * np.digitize(ratings, [3, 8]), ratings)])


def outlier(rng, n):
    return Item([np.append(rated(rng.normal(7.5, 1, n - 1)), 1)])


def flat(rng, n):
    return Item([rng.integers(1, 10, n).astype(float)])


def camps(rng, n, minority=(0.2, 0.5), centres=(2, 8), sd=1):
    few = np.arange(n) < round(n * rng.uniform(*minority))
    return Item([rated(rng.normal(np.where(few, *rng.permutation(centres)), sd))])


def small_camp(rng, n):
    """A minority of 10-14% and a majority, with centres anywhere from 1 to 3 and from 7 to 9."""
    return camps(rng, n, (0.1, 0.14), (rng.uniform(1, 3), rng.uniform(7, 9)), rng.uniform(0.7, 1.2))


def long_tails(rng, n):
    return Item([rated(rng.uniform(3, 8) + 1.1 * rng.standard_t(3, n))])


def beliefs(rng, n, scatter, apart=0):
    few = np.arange(n) < rng.integers(2, n // 2 + 1)
    return Item([50 + rng.normal(0, scatter, n) + apart * few], doubt=[1])


def clustered(rng, sizes, places, scatter=0.5):
    return Item([50 + rng.normal(np.repeat(places, sizes), scatter)], doubt=[1])


def rounded(rng, n, reach=5):
    """One cluster with a standard deviation of 4, stated to the nearest ten, give or take `reach`."""
    return Item([rng.normal(rng.uniform(30, 40), 4, n).round(-1)], doubt=[reach / NINETY[-1]])


def heavy_tailed(rng, n):
    return Item([50 + 1.5 * rng.standard_t(3, n)], doubt=[1])


def long_tailed(rng, n):
    return Item([10 + 3 * rng.lognormal(0, 0.8, n)], doubt=[1])


def level(rng, n):
    return Item([rng.uniform(45, 55, n)], doubt=[1])


def herd(rng, n, scatter, pull=0.8):
    first = 50 + rng.normal(0, scatter, n)
    return Item([first, first + pull * (np.median(first) - first)], doubt=[1, 1], explained=0.8)


def grouped(rng, sizes, lower, means=(7.2, 8.2)):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    return Item([rated(rng.normal(rng.uniform(*means) - lower * (groups == 0), 1.2))], groups)


def doubters_leave(rng, n):
    """Three in five are in favour, and four in five of the others leave."""
    doubter = np.arange(n) < 0.4 * n
    first = np.where(doubter, rng.integers(2, 7, n), rng.integers(7, 10, n)).astype(float)
    return Item([first, np.where(np.arange(n) < 0.32 * n, np.nan, first)])


def anyone_leaves(rng, n):
    first = rated(rng.normal(6.3, 2, n))
    second = rated(first + 0.7 * (8 - first) + rng.normal(0, 0.4, n))
    return Item([first, np.where(rng.random(n) < 0.3, np.nan, second)], explained=0.8)


def converge(rng, n, explained, pull=0.75):
    first = rated(rng.normal(rng.uniform(4, 7), 2, n))
    return Item([first, rated(first + pull * (np.median(first) - first))], explained=explained)


def waver(rng, n, noise, explained=0.05):
    opinions = rng.normal(rng.uniform(4, 7), 1.8, n)
    return Item([rated(opinions + rng.normal(0, noise, n)) for _ in range(2)], explained=explained)


def drift(rng, n):
    first = rated(rng.normal(rng.uniform(4, 6), 1.5, n))
    return Item([first, rated(first + rng.normal(1.5, 0.7, n))], explained=0.8)


def swap(rng, n):
    """A third of the panel from each end trade answers."""
    first = np.sort(rated(rng.normal(5.5, 2.2, n)))
    ends = np.minimum(np.arange(n), np.arange(n)[::-1]) < n / 3
    return Item([first, np.where(ends, first[::-1], first)])


def follow(rng, n, lead=None):
    """The others go 70% of the way to expert 0, who stands `lead` scatters out or else anywhere."""
    first = rng.normal(0, 1, n)
    first[0] = first[0] if lead is None else lead * rng.choice([-1, 1])
    second = first + 0.7 * (first[0] - first) + rng.normal(0, 0.2, n)
    return Item([50 + first, 50 + second], doubt=[1, 1], explained=0.8)


def follow_ratings(rng, n):
    first = rated(rng.normal(5, 2, n))
    return Item([first, rated(first + 0.7 * (first[0] - first) + rng.normal(0, 0.3, n))], explained=0.8)


def close_ranks(rng, n):
    """The first two thirds and the rest stand apart, and everyone goes toward their own side's median."""
    side = np.arange(n) < 2 * n / 3
    first = rated(rng.normal(5 + rng.choice([-4, 4]) * (side - 0.5), 1.2))
    middle = np.where(side, np.median(first[side]), np.median(first[~side]))
    return Item([first, rated(first + 0.7 * (middle - first))], explained=0.8)


def agree(rng, n, lead):
    """The group agrees on expert 0's judgment, or with no lead on one near its median."""
    medians = rng.normal(0, 1, n)
    medians[0] = lead or medians[0]
    return Item([50 + medians], doubt=[1], agreed=50 + (lead or np.median(medians)) + rng.normal(0, 0.2))


def study(rng, n, items, sides=None, leniency=0.7):
    """Items on which experts lean by their entry in `sides`, and each rates a little high or low."""
    habit, sides = rng.normal(0, leniency, n), np.zeros(n) if sides is None else sides
    leanings = rng.choice([-1, 0, 1], items, p=[0.3, 0.4, 0.3])
    return [Item([rated(rng.normal(rng.uniform(4, 7) + habit + lean * sides, 1.2))]) for lean in leanings]
