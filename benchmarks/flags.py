"""Each flag's rates of detection and of false alarms: python -m benchmarks.flags [PANELS [WORDS]]."""

import sys
from functools import partial
from zlib import crc32

import numpy as np

from benchmarks import estimates, panels
from delphi import analyze

FINDS, FALSE = "finds", "false alarms"


def _per_item(draw, **fixed):
    """Simulate a flag on items, each with its own panel. A possible flag counts as much as a clear one."""

    def rates(code, rng, trials):
        fired = []
        if draw(rng, **fixed).doubt:  # quantities take much longer to analyse
            trials //= 2
        for _ in range(trials // 4):  # too few items for a pattern across them
            analysis = analyze(panels.table([draw(rng, **fixed) for _ in range(4)], rng), scale="1-9")
            fired += [result for result in analysis.items if result.round == analysis.rounds[-1].round]
        found = [np.mean([any(flag.code == code for flag in result.flags) for result in fired])]
        if code == "two-camps" and fired[0].kind == "rating":
            found.append(np.mean([_ipras(result) for result in fired]))
            found.append(np.mean([result.q3 - result.q1 > 2 for result in fired]))
        return found

    return rates


def _ipras(result):
    p30, p70 = np.percentile(np.repeat(range(1, 10), list(result.counts.values())), [30, 70])
    return p70 - p30 > 2.35 + 1.5 * abs(5 - (p30 + p70) / 2)


def _per_study(draw):
    """Simulate a flag on a round, where each trial is a whole study."""

    def rates(code, rng, trials):
        rounds = [analyze(panels.table(draw(rng), rng), scale="1-9").rounds[-1] for _ in range(trials // 5)]
        return [np.mean([any(flag.code == code for flag in round.flags) for round in rounds])]

    return rates


def _named(draw, kind):
    """Simulate whole studies. A find names expert 0 on the round, and a false alarm is any flag anywhere."""

    def rates(code, rng, trials):
        fired = []
        for _ in range(trials // 5):
            analysis = analyze(panels.table(draw(rng), rng))
            results = analysis.rounds[-1:] if kind == FINDS else (*analysis.rounds, *analysis.items)
            flags = [flag for result in results for flag in result.flags if flag.code == code]
            fired.append(any(kind == FALSE or flag.experts == ("0",) for flag in flags))
        return [np.mean(fired)]

    return rates


def _five_times(simulate):
    """Give a case five times the trials, where chance alone would often carry its rate past its goal."""
    return lambda code, rng, trials: simulate(code, rng, 5 * trials)


def _items(draw, items, **fixed):
    return _per_study(lambda rng: [draw(rng, **fixed) for _ in range(items)])


def _sides(n, items, sides):
    return _per_study(lambda rng: panels.study(rng, n, items, sides(rng, n)))


def _split(share):
    return lambda rng, n: np.where(np.arange(n) < share * n, 2, -2)


_HUMPS = {
    "one hump, sd 1.3": panels.hump,
    "a broad hump, sd 2.2": partial(panels.hump, sd=2.2, means=(4, 7)),
    "a skewed hump": panels.skewed,
    "a hump heaped on odd numbers": panels.heaped,
    "a hump heaped on 1, 5 and 9": panels.anchored,
    "a hump and one outlier": panels.outlier,
    "a hump with heavy tails": panels.long_tails,
}

# Flag, shape of panel, what is counted, the goal (None for a shape that has none), and the simulation.
CASES = [
    ("two-camps", "20-50% at 2 against 8, sd 1; 15 raters", FINDS, 0.9, _per_item(panels.camps, n=15)),
    ("two-camps", "the same; 30 raters", FINDS, 0.95, _per_item(panels.camps, n=30)),
    ("two-camps", "10-14%; 100 raters", FINDS, 0.85, _per_item(panels.camps, n=100, minority=(0.1, 0.14))),
    *(
        ("two-camps", f"10-14% with any centres; {n} raters", FINDS, 0.85, _per_item(panels.small_camp, n=n))
        for n in (50, 100, 300)
    ),
    *(
        (
            "two-camps",
            f"camps at {low} and {high}, sd {sd}; {n} raters",
            FINDS,
            None,
            _per_item(panels.camps, n=n, centres=(low, high), sd=sd),
        )
        for low, high, sd in [(3, 8, 1), (4, 9, 0.6), (1, 5, 0.6), (5, 9, 0)]
        for n in (15, 30)
    ),
    *(
        (
            "two-camps",
            f"{shape}; {n} raters",
            FALSE,
            0.03,
            _five_times(_per_item(draw, n=n)) if n == 15 else _per_item(draw, n=n),
        )
        for shape, draw in _HUMPS.items()
        for n in (15, 30, 100)
    ),
    *(
        ("two-camps", f"no hump, all ratings alike; {n} raters", FALSE, None, _per_item(panels.flat, n=n))
        for n in (15, 30)
    ),
    (
        "two-camps",
        "beliefs 5 sd apart, scatter 0.5; 8 experts",
        FINDS,
        0.9,
        _per_item(panels.beliefs, n=8, scatter=0.5, apart=5),
    ),
    ("two-camps", "the same, scatter 1", FINDS, None, _per_item(panels.beliefs, n=8, scatter=1, apart=5)),
    *(
        (
            "two-camps",
            f"one cluster of beliefs, scatter {sd}",
            FALSE,
            0.03,
            _five_times(_per_item(panels.beliefs, n=8, scatter=sd)),
        )
        for sd in (0.5, 1, 2, 3)
    ),
    *(
        ("two-camps", shape, kind, goal, _per_item(panels.clustered, sizes=sizes, places=places))
        for shape, kind, goal, sizes, places in [
            ("beliefs: three camps of four, 10 sd apart", FINDS, 0.9, [4, 4, 4], [0, 10, 20]),
            ("beliefs: two camps of six and a far outlier", FINDS, 0.9, [6, 6, 1], [0, 10, 40]),
            ("beliefs: 2 of 12, 10 sd away", FINDS, 0.9, [10, 2], [0, 10]),
            ("beliefs: 2 of 15, 10 sd away", FINDS, 0.9, [13, 2], [0, 10]),
            ("beliefs: 3 of 20, 10 sd away", FINDS, 0.9, [17, 3], [0, 10]),
            ("beliefs: 1 of 12, 10 sd away", FALSE, 0.03, [11, 1], [0, 10]),
        ]
    ),
    *(
        ("two-camps", f"one cluster of beliefs, {shape}; {n} experts", FALSE, goal, _per_item(draw, n=n))
        for shape, draw, goal in [
            ("rounded to tens", panels.rounded, 0.03),
            ("heavy tails", panels.heavy_tailed, 0.03),
            ("one long tail", panels.long_tailed, None),
            ("level over 10 sd", panels.level, None),
        ]
        for n in (10, 20)
    ),
    *(
        (
            "group-dissent",
            f"groups of {sizes}, {shape}",
            kind,
            goal,
            _per_item(panels.grouped, sizes=sizes, lower=lower),
        )
        for shape, lower, kind, goal in [("the first 2.5 lower", 2.5, FINDS, 0.9), ("alike", 0, FALSE, 0.05)]
        for sizes in ([20, 80], [20, 40, 40], [20] * 5)
    ),
    *(
        (
            "group-dissent",
            f"groups of [20, 80], the first 2.5 below a mean of {mean}",
            FINDS,
            0.9,
            _per_item(panels.grouped, sizes=[20, 80], lower=2.5, means=(mean, mean)),
        )
        for mean in (5, 6, 6.5, 7, 8)
    ),
    (
        "group-dissent",
        "groups of [20, 80], alike, means from 3 to 8",
        FALSE,
        0.05,
        _per_item(panels.grouped, sizes=[20, 80], lower=0, means=(3, 8)),
    ),
    *(
        (
            "attrition",
            f"doubters leave, no one moves; {n} raters",
            FINDS,
            0.9,
            _per_item(panels.doubters_leave, n=n),
        )
        for n in (20, 100)
    ),
    *(
        (
            "attrition",
            f"anyone leaves, the rest converge; {n} raters",
            FALSE,
            0.05,
            _per_item(panels.anyone_leaves, n=n),
        )
        for n in (20, 100)
    ),
    ("overconfident", "12 experts, scatter 2", FINDS, 0.85, _per_item(panels.beliefs, n=12, scatter=2)),
    ("overconfident", "the same, after they herd", FINDS, 0.85, _per_item(panels.herd, n=12, scatter=2)),
    ("overconfident", "scatter 0.5", FALSE, 0.05, _per_item(panels.beliefs, n=12, scatter=0.5)),
    ("overconfident", "the same, after they herd", FALSE, 0.05, _per_item(panels.herd, n=12, scatter=0.5)),
    *(
        (
            "conformity",
            f"75% of the way to the median, 5% explain; {n} raters",
            FINDS,
            0.8,
            _per_item(panels.converge, n=n, explained=0.05),
        )
        for n in (15, 50)
    ),
    (
        "conformity",
        "the same move, 70% explain; 15 raters",
        FALSE,
        0.05,
        _per_item(panels.converge, n=15, explained=0.7),
    ),
    (
        "conformity",
        "ratings waver, 5% explain; 15 raters",
        FALSE,
        0.05,
        _per_item(panels.waver, n=15, noise=1),
    ),
    *(
        ("churn", f"a third at each end trade places; {n} raters", FINDS, 0.8, _per_item(panels.swap, n=n))
        for n in (15, 50)
    ),
    *(
        ("churn", f"ratings waver by sd 1; {n} raters", FALSE, 0.05, _per_item(panels.waver, n=n, noise=1))
        for n in (15, 50)
    ),
    ("churn", "everyone moves up; 30 raters", FALSE, 0.05, _per_item(panels.drift, n=30)),
    (
        "dominant-voice",
        "one item: 70% of the way to an expert 3 sd out; 10 experts",
        FINDS,
        0.8,
        _per_item(panels.follow, n=10, lead=3),
    ),
    (
        "dominant-voice",
        "one item: that expert’s judgment is agreed; 8 experts",
        FINDS,
        0.8,
        _per_item(panels.agree, n=8, lead=3),
    ),
    (
        "dominant-voice",
        "10 quantities follow an ordinary expert; 10 experts",
        FINDS,
        0.8,
        _items(panels.follow, 10, n=10),
    ),
    (
        "dominant-voice",
        "10 ratings follow an ordinary expert; 20 raters",
        FINDS,
        0.8,
        _items(panels.follow_ratings, 10, n=20),
    ),
    (
        "dominant-voice",
        "one item: all close on the median; 8 experts",
        FALSE,
        0.05,
        _per_item(panels.herd, n=8, scatter=2),
    ),
    ("dominant-voice", "one item: everyone moves up; 15 raters", FALSE, 0.05, _per_item(panels.drift, n=15)),
    (
        "dominant-voice",
        "one item: agreed near the median; 8 experts",
        FALSE,
        0.05,
        _per_item(panels.agree, n=8, lead=0),
    ),
    (
        "dominant-voice",
        "10 ratings close on the median; 12 raters",
        FALSE,
        0.05,
        _items(panels.converge, 10, n=12, explained=0.7),
    ),
    (
        "dominant-voice",
        "10 ratings, where two factions close ranks; 20 raters",
        FALSE,
        0.05,
        _five_times(_items(panels.close_ranks, 10, n=20)),
    ),
    (
        "factions",
        "halves 4 points apart on 60% of 20 items; 20 raters",
        FINDS,
        0.8,
        _sides(20, 20, _split(0.5)),
    ),
    ("factions", "a quarter against the rest; 60 raters", FINDS, 0.8, _sides(60, 20, _split(0.25))),
    (
        "factions",
        "only lenient and severe raters; 20 raters",
        FALSE,
        0.05,
        _sides(20, 20, lambda rng, n: None),
    ),
    (
        "factions",
        "a continuum of opinion; 40 raters",
        FALSE,
        0.05,
        _sides(40, 20, lambda rng, n: rng.normal(0, 1, n)),
    ),
]


def _on_estimates(shape, world):
    """List the cases on plain estimates for one kind of crowd."""

    def item(code, panel, kind, goal, draw, **fixed):
        return code, f"estimates, {shape}: {panel}", kind, goal, _per_item(draw, world=world, **fixed)

    def study(panel, kind, goal, target, rounds):
        draw = partial(estimates.study, world=world, n=41, items=4, target=target, rounds=rounds)
        return (
            "dominant-voice",
            f"estimates, {shape}: {panel}; {rounds} rounds",
            kind,
            goal,
            _five_times(_named(draw, kind)) if target == "evidence" else _named(draw, kind),
        )

    for n in (9, 20, 40):
        yield item("narrowing", f"{n} hear the median", FINDS, 0.45 if n > 9 else None, estimates.herd, n=n)
        yield item("narrowing", f"{n} think again alone", FALSE, 0.05, estimates.rethink, n=n)
    for n in (12, 20, 40):
        yield item("two-camps", f"100 times apart; {n} people", FINDS, 0.7, estimates.camps, n=n, apart=100)
        yield item("two-camps", f"one cluster; {n} people", FALSE, 0.06, estimates.camps, n=n, apart=1)
    for sizes in ([10, 10], [8, 32], [10, 10, 10]):
        yield item(
            "group-dissent", f"{sizes}, 10 times apart", FINDS, 0.8, estimates.grouped, sizes=sizes, apart=10
        )
        yield item("group-dissent", f"{sizes}, alike", FALSE, 0.03, estimates.grouped, sizes=sizes, apart=1)
    for rounds in (2, 3):
        yield study("40 hear one person on 4 items", FINDS, 0.8, "one", rounds)
    for target in ("median", "mean", "neighbours", "evidence"):
        yield study(f"40 move to the {target}", FALSE, 0.07, target, 3)


CASES += [case for shape, world in estimates.WORLDS.items() for case in _on_estimates(shape, world)]
_COARSE = partial(estimates.study, world=estimates.World(coarse=1), n=41, items=4, target="one", rounds=2)
CASES += [
    ("dominant-voice", "estimates of one digit: 40 hear one person", FINDS, None, _named(_COARSE, FINDS))
]
CASES += [
    (code, f"events: {panel}; {n} people", kind, goal, _per_item(draw, n=n, apart=apart))
    for n in (12, 30)
    for code, panel, kind, goal, draw, apart in [
        ("two-camps", "odds 100 times apart", FINDS, 0.7, estimates.event_camps, 100),
        ("two-camps", "one cluster", FALSE, 0.06, estimates.event_camps, 1),
        ("group-dissent", "halves with odds 10 times apart", FINDS, 0.8, estimates.event_groups, 10),
        ("group-dissent", "halves alike", FALSE, 0.03, estimates.event_groups, 1),
    ]
]


def run(case, trials):
    code, shape, _, _, simulate = case
    return simulate(code, np.random.default_rng(crc32(f"{code} {shape}".encode())), trials)


def met(case, rate):
    _, _, kind, goal, _ = case
    return goal is None or (rate >= goal if kind == FINDS else rate <= goal)


def main(trials=1_000, only=""):
    print("| Flag | Panel | Counts | Rate | Goal | IPRAS | IQR over 2 |\n|---|---|---|---|---|---|---|")
    missed = 0
    for case in CASES:
        code, shape, kind, goal, _ = case
        if only not in f"{code} {shape}":
            continue
        rate, *peers = run(case, int(trials))
        missed += not met(case, rate)
        aim = "" if goal is None else f"{goal:.0%}" + ("" if met(case, rate) else " (missed)")
        cells = [
            f"`{code}`",
            shape,
            kind,
            f"{rate:.1%}",
            aim,
            *([f"{peer:.0%}" for peer in peers] or ["", ""]),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    return missed


if __name__ == "__main__":
    sys.exit(bool(main(*sys.argv[1:])))
