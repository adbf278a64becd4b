"""Simulated plain estimates, with heavy tails, round numbers, slips and people who never move."""

from dataclasses import dataclass

import numpy as np

from benchmarks.panels import Item


@dataclass(frozen=True)
class World:
    """How a crowd estimates. Errors are proportional, so `sd` is that of the logarithms."""

    sd: float = 0.7
    tails: float = 1e6
    """The degrees of freedom of Student's t."""
    coarse: float = 0
    """The share of answers with one significant digit. The rest have two."""
    slips: float = 0.02
    """The share of first answers that are off by 10, 100 or 1,000 times."""
    still: float = 0.35
    """The share who never move. The rest go 20-90% of the way."""
    habit: float = 0
    """How much of a person's error is the same on every item, from 0 to 1."""

    def rounded(self, rng, values):
        unit = 10 ** (np.floor(np.log10(values)) - (rng.random(len(values)) >= self.coarse))
        return np.rint(values / unit) * unit

    def errors(self, rng, n):
        return self.sd * rng.standard_t(self.tails, n)

    def answers(self, rng, errors):
        n = len(errors)
        slips = np.where(rng.random(n) < self.slips, rng.choice([-3, -2, -1, 1, 2, 3], n), 0)
        return self.rounded(rng, 10 ** (rng.uniform(1, 4) + slips) * np.exp(errors))

    def moved(self, rng, values, target, moves):
        steps = moves * rng.uniform(0.2, 0.9, len(values)) * (target - values)
        return np.where(steps == 0, values, self.rounded(rng, values + steps))


WORLDS = {
    "log-normal": World(),
    "heavy tails": World(sd=0.55, tails=3, coarse=0.5, slips=0.04, still=0.4, habit=0.4),
}


def herd(rng, world, n):
    """Three rounds, in which those who move at all go toward the last median."""
    rounds, moves = [world.answers(rng, world.errors(rng, n))], rng.random(n) >= world.still
    for _ in range(2):
        rounds.append(world.moved(rng, rounds[-1], np.median(rounds[-1]), moves))
    return Item(rounds, kind="estimate")


def rethink(rng, world, n):
    """Those who move hear nothing, and draw half of their error afresh. Slips are mended."""
    lasting, first, second = (world.errors(rng, n) / 2**0.5 for _ in range(3))
    before = world.answers(rng, lasting + first)
    unit = np.median(before / np.exp(lasting + first))
    after = np.where(rng.random(n) < world.still, before, world.rounded(rng, unit * np.exp(lasting + second)))
    return Item([before, after], kind="estimate")


def _minority(rng, n):
    return np.arange(n) < round(n * rng.uniform(0.25, 0.75))


def camps(rng, world, n, apart):
    return Item(
        [world.answers(rng, world.errors(rng, n) + np.log(apart) * _minority(rng, n))], kind="estimate"
    )


def grouped(rng, world, sizes, apart):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    errors = world.errors(rng, len(groups)) + np.log(apart) * (groups == 0)
    return Item([world.answers(rng, errors)], groups, kind="estimate")


def study(rng, world, n, items, target, rounds):
    """Items on which people go toward expert 0, a summary of the panel, four others, or outside evidence."""
    habits, moves, found = world.errors(rng, n), rng.random(n) >= world.still, []
    for _ in range(items):
        answers = [
            world.answers(rng, world.habit**0.5 * habits + (1 - world.habit) ** 0.5 * world.errors(rng, n))
        ]
        evidence = np.median(answers[0]) * rng.lognormal(0, 0.5)
        for _ in range(rounds - 1):
            last = answers[-1]
            targets = {
                "one": last[0],
                "median": np.median(last),
                "mean": last.mean(),
                "neighbours": last[rng.integers(0, n, (n, 4))].mean(axis=1),
                "evidence": evidence,
            }
            answers.append(world.moved(rng, last, targets[target], moves))
        found.append(Item(answers, kind="estimate"))
    return found


def _probabilities(rng, shifts):
    """Probabilities that scatter by 0.7 in log odds. Two in three are given to the nearest 5%."""
    n = len(shifts)
    exact = 1 / (1 + np.exp(-rng.normal(rng.uniform(-1, 1) + shifts, 0.7)))
    return np.where(rng.random(n) < 2 / 3, (exact * 20).round() / 20, exact.round(2))


def event_camps(rng, n, apart):
    return Item([_probabilities(rng, np.log(apart) * (_minority(rng, n) - 0.5))], kind="event")


def event_groups(rng, n, apart):
    groups = np.arange(n) % 2
    return Item([_probabilities(rng, np.log(apart) * (groups - 0.5))], groups, kind="event")
