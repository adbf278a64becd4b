"""The flag `churn`: the totals look stable, but many members swapped sides."""

from math import ceil

import numpy as np

from delphi.analysis.base.results import Flag
from delphi.analysis.families.polls import Poll
from delphi.analysis.flags import pictures
from delphi.analysis.flags.significance import SIGNIFICANCE_LEVEL, over_polls
from delphi.protocol.rules.bands import judged_scale
from delphi.stats.ratings.descriptives import binomial_sf
from delphi.stats.ratings.stability import quadratic_kappa

_NET_CHANGE = 0.2
_SWAPPED = 0.3
_WAVERING = 0.2
"""The share of members who move between bands even in a settled panel."""
_UNRELATED = 0.2
"""Up to this kappa, people's answers say next to nothing about their earlier ones."""
FEWEST_PEOPLE = 6


@over_polls
def detect(poll: Poll, polls: int) -> Flag | None:
    table, scale = poll.turnover, judged_scale(poll.scale, poll.rule)
    n = int(table.sum())
    points = np.array(scale.points)
    side = (points >= scale.bands["high"][0]).astype(int) - (points <= scale.bands["low"][-1])
    # A step to the next point is no change of sides, unless the scale is too short for any other.
    stride = max(ceil((len(points) - 1) / 4), 2) if len(points) > 4 else 1
    rises = (side > side[:, None]) & (points - points[:, None] >= stride)
    up, down = int(table[rises].sum()), int(table[rises.T].sum())
    net = np.abs(np.bincount(side + 1, table.sum(axis=0) - table.sum(axis=1))).sum() / 2
    p = float(binomial_sf(up + down, n, chance=_WAVERING))
    if net > _NET_CHANGE * n or 2 * min(up, down) < _SWAPPED * n or p > SIGNIFICANCE_LEVEL:
        return None
    # People waver most on an item without consensus, which its verdict says already.
    matters = poll.sign or poll.history.plan.stop == "stable"
    if not matters and (quadratic_kappa(table) or 0) > _UNRELATED:
        return None
    moves = (
        f"{up:,} took up “{poll.option}” and {down:,} dropped it"
        if poll.option
        else f"{up:,} up and {down:,} down"
    )
    rounds = {f"Round {round.round}": poll.tally(round).sum(axis=0) for round in poll.history.rounds[-2:]}
    return Flag(
        code="churn",
        title="Stable only on the surface",
        message=f"The totals moved little, but {up + down:,} of {n:,} people changed sides: {moves}.",
        advice="Do not count this as stable. Check that the item is clear, and ask it again.",
        degree=(up + down) / n,
        evidence={"p": min(polls * p, 1), "up": up, "down": down},
        picture=pictures.of_tallies(poll, rounds),
    )
