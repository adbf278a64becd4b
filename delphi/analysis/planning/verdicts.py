"""How often a panel would reach the verdict that the whole population of its experts would give."""

from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from delphi.analysis.base.results import Result
from delphi.analysis.planning.design import PanelDesign
from delphi.errors import Refused
from delphi.protocol.conditions.parts import Comparison
from delphi.protocol.rules.outcomes import TOO_FEW
from delphi.protocol.rules.rule import FEWEST_ANSWERS, VERDICTS, Rule, Verdict
from delphi.questions.scales import Scale
from delphi.stats import Floats, Ints

SPREAD = 0.25
"""The standard deviation of opinion, as a share of the scale, before it is cut off at the ends."""
MARGIN = 10
"""How many percentage points from the threshold the items lie by which sizes are compared."""

_IN_FAVOUR = (95, 90, 85, 80, 75, 70, 65, 60, 55, 50, 40, 30)
_AGAINST = (60, 70, 80, 90)
_SIZES = (6, 10, 15, 20, 30, 50, 75, 100, 150, 200, 300)
_POPULATION = 1_000_000
_MOST_PANELS, _FEWEST_PANELS, _MOST_COUNTS = 10_000, 100, 120_000


class VerdictChances(Result):
    """What panels conclude about an item with a given standing among all such experts."""

    in_favour: float
    against: float
    """The population's shares, from 0 to 1."""
    right_verdict: Verdict
    """The rule's verdict on the whole population."""
    right: float
    """The chance that a panel reaches it."""
    chances: dict[str, float]
    """The chance of `in`, `out`, `none`, and of `too-few` answers for any verdict."""


class SizeChances(Result):
    """The chance of the right verdict with this many invited, in the same proportions."""

    invited: int
    above: float
    below: float
    """For an item that lies `MARGIN` points above, or below, the threshold."""


def hump(scale: Scale, band: range, share: float) -> Floats:
    """Return each rating's probability under a normal hump that puts this share in the band.

    The hump lies towards the end of the scale that is nearer to the band.
    """
    points, inside = np.array(scale.points), np.isin(scale.points, band)
    sd, is_high = SPREAD * (scale.max - scale.min), band[0] - scale.min >= scale.max - band[-1]
    reach = sd * ndtri(min(max(share, 0.001), 0.999))
    centre = band[0] - 0.5 + reach if is_high else band[-1] + 0.5 - reach
    p = np.diff(ndtr((points[:-1] + 0.5 - centre) / sd), prepend=0, append=1) + 1e-12
    if inside.all():
        return np.asarray(p / p.sum())
    return np.asarray(p * np.where(inside, share / p[inside].sum(), (1 - share) / p[~inside].sum()))


class Simulation:
    """Draws panels of a design, in which every group has the same opinions."""

    def __init__(self, design: PanelDesign) -> None:
        self.design, self.scale, self.rule = design, design.counted_scale, design.rule
        if design.kind == "yes-no" and self.rule.method == "share":  # As many who say no put it out.
            self.rule = Rule.model_validate(self.rule.model_dump() | {"can_exclude": True})
        self.groups = list(design.groups) if self.rule.by_group else [""]
        self.sizes = design.sizes if self.rule.by_group else np.array([design.invited])
        self.favoured, self.opposed = self.rule.in_favour(self.scale), self.rule.opposed(self.scale)
        self.outcomes = self.rule.on(self.scale)
        counts = len(self.groups) * len(self.scale.points)
        self.panels = int(np.clip(_MOST_COUNTS // counts // 100 * 100, _FEWEST_PANELS, _MOST_PANELS))

    def judge(self, counts: Floats | Ints) -> Ints:
        """Return the position of the outcome of counts that have the axes (..., groups, points)."""
        tallies = np.concatenate([counts, np.zeros_like(counts[..., :1])], axis=-1)
        return self.rule.apply(self.rule.sample(tallies, self.scale, self.groups))

    def right_signs(self, opinions: Floats, sizes: Ints) -> Ints:
        """Judge whole populations. A rule that counts people is given the numbers expected to answer."""
        parts = self.rule.parts
        counts_people = any(isinstance(p, Comparison) and p.statistic in ("count", "n") for p in parts)
        expected = np.maximum(sizes * self.design.answering(), FEWEST_ANSWERS + 1e-9)
        people = (expected if counts_people else sizes / sizes.sum() * _POPULATION) * (sizes > 0)
        return np.asarray(self.outcomes.signs[self.judge(opinions[:, None] * people[:, None])])

    def chances(self, opinion: Floats, sizes: Ints) -> dict[str, float]:
        """Simulate the last round. The same seed serves every call, so that the figures run smoothly."""
        rng = np.random.default_rng(0)
        answering = rng.binomial(sizes, self.design.answering(), size=(self.panels, len(sizes)))
        reached = np.bincount(self.judge(rng.multinomial(answering, opinion))).tolist()
        found = dict.fromkeys(("in", "none", "out", "too-few"), 0)
        for outcome, panels in zip(self.outcomes.outcomes, reached, strict=False):
            found["too-few" if outcome == TOO_FEW else outcome.verdict] += panels
        return {name: panels / self.panels for name, panels in found.items()}

    def in_favour(self, percent: float) -> Floats:
        return hump(self.scale, self.favoured, percent / 100)

    @cached_property
    def threshold(self) -> int | None:
        """The percentage in favour at which the population's verdict becomes `in`, if it ever does."""
        percents = np.arange(1, 100)  # Each is tried a little higher, for rules that must pass their limit.
        opinions = np.array([self.in_favour(each + 0.2) for each in percents])
        is_in = self.right_signs(opinions, self.sizes) == 1
        return int(percents[is_in][0]) if is_in.any() and not is_in[0] else None

    def by_support(self) -> tuple[VerdictChances, ...]:
        opinions = [self.in_favour(percent) for percent in _IN_FAVOUR]
        if self.opposed and -1 in self.outcomes.signs:
            against = (hump(self.scale, self.opposed, percent / 100) for percent in _AGAINST)
            opinions += [each for each in against if self._share(each, self.favoured) < _IN_FAVOUR[-1] / 100]
        everyone = np.array(opinions)[:, None] * _POPULATION * (self.sizes[:, None] > 0)
        if all(self.outcomes.outcomes[k] == TOO_FEW for k in self.judge(everyone)):
            raise Refused("the rule needs more groups than are invited.")
        found = []
        for opinion, sign in zip(opinions, self.right_signs(np.array(opinions), self.sizes), strict=True):
            chances = self.chances(opinion, self.sizes)
            found.append(
                VerdictChances(
                    in_favour=self._share(opinion, self.favoured),
                    against=self._share(opinion, self.opposed),
                    right_verdict=VERDICTS[sign],
                    right=chances[VERDICTS[sign]],
                    chances=chances,
                )
            )
        return tuple(found)

    def _share(self, opinion: Floats, band: range) -> float:
        return round(float(opinion[np.isin(self.scale.points, band)].sum()), 9)

    @property
    def compared_items(self) -> tuple[int, int] | None:
        """The percentages in favour of the two items by which sizes are compared."""
        return None if (at := self.threshold) is None else (min(at + MARGIN, 99), max(at - MARGIN, 1))

    def by_size(self) -> tuple[SizeChances, ...]:
        if not self.compared_items:
            return ()
        opinions, own = np.array([self.in_favour(each) for each in self.compared_items]), self.design.invited
        found = []
        for invited in sorted({own, *(size for size in _SIZES if size >= FEWEST_ANSWERS * len(self.sizes))}):
            sizes = np.diff(np.rint(self.sizes.cumsum() * invited / own).astype(np.intp), prepend=0)
            signs = self.right_signs(opinions, sizes)
            above, below = (self.chances(p, sizes)[VERDICTS[s]] for p, s in zip(opinions, signs, strict=True))
            found.append(SizeChances(invited=invited, above=above, below=below))
        return tuple(found)
