"""The result types of rankings and budgets of points."""

from typing import Self

from delphi.analysis.base.results import Comparisons, GroupResult, ItemResult, Result


class Standing(Result):
    """One option's place and points in a vote."""

    option: str
    place: int
    """The place by points. Options with equal points share the better place."""
    points: float
    voters: int
    """How many gave it a place, or any points."""
    share: float
    """The option's share of all the points given."""
    mean_rank: float
    """Options that a voter left out share that voter's remaining places."""
    top_half: float | None = None
    """The share of voters who put it in the top half of the list."""
    importance: float | None = None
    """The mean of 1/rank over all the voters, counting 0 for those who left it out."""


class PanelStanding(Standing):
    firsts: float
    """The number of first choices. A shared first place is split."""
    schulze: int
    place_low: int | None = None
    place_high: int | None = None
    """With `place_low`, the middle 95% of its places when the ballots are resampled."""
    place_before: int | None = None
    """The place in the previous vote, among the options that were in both."""
    moved: int | None = None
    """The places gained since the previous vote, among the options that were in both."""
    share_before: float | None = None
    place_equal_groups: int | None = None


class GroupRanking(GroupResult):
    options: tuple[Standing, ...]
    """The group's standings, listed in the panel's order."""
    kendall_w: float | None = None


class Comparison(Result):
    """How far the groups with three or more ballots agree with each other."""

    kendall_w: float | None
    """Kendall's W between the groups' orders."""
    p: float


class OptionResult(PanelStanding, ItemResult):
    """The entry of an option that is an item of its own in the table."""

    kind: str = "option"
    list: str


class RankingResult(ItemResult):
    kind: str = "ranking"
    options: tuple[PanelStanding, ...] = ()
    """The standings, with the most points first."""
    top: int | None = None
    """The points that a first place earns, or None for a budget of points."""
    pairwise: tuple[tuple[int, ...], ...] = ()
    """How many put the row's option above the column's, in the order of `options`."""
    condorcet_winner: str | None = None
    circle: tuple[int, ...] = ()
    """A Condorcet cycle, as positions in `options`: each beats the next, and the last beats the first."""
    methods: dict[str, tuple[str, ...]] = {}
    """Who wins under each way of counting."""
    kendall_w: float | None = None
    chi_square: float | None = None
    p: float | None = None
    kendall_w_before: float | None = None
    groups: tuple[GroupRanking, ...] = ()
    comparison: Comparison | None = None
    options_are_items: bool = False

    @property
    def leaders(self) -> list[str]:
        return [each.option for each in self.options if each.place == 1]

    @property
    def circling(self) -> tuple[str, ...]:
        return tuple(self.options[k].option for k in self.circle)

    def by_option(self) -> list[OptionResult]:
        shared = {"round": self.round, "n": self.n, "unable": self.unable, "list": self.item}
        return [
            OptionResult(
                item=each.option,
                criterion=self.criterion,
                flags=tuple(flag for flag in self.flags if each.option in flag.options),
                **shared,
                **vars(each),
            )
            for each in self.options
        ]

    def for_panel(self, *, every_group: bool, may: Comparisons) -> Self:
        if every_group:
            return self
        options = tuple(each.model_copy(update={"place_equal_groups": None}) for each in self.options)
        return self.model_copy(update={"options": options, "comparison": None})
