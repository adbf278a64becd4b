"""What a row's answers are measured on, and how its numbers are written."""

from dataclasses import dataclass
from typing import Literal

from delphi.formatting import fixed, from_to, number, numbers, quantiles
from delphi.protocol.rules.bands import judged_scale
from delphi.protocol.rules.rule import Rule
from delphi.questions.base import Question
from delphi.questions.choice import YES_NO, Choice
from delphi.questions.quantity import Quantity
from delphi.questions.ranking import Ballot
from delphi.questions.rating import Rating
from delphi.questions.scales import Scale
from delphi.questions.single_value import Estimate, Event
from delphi.reports.report import ReportItem

Kind = Literal["rating", "choice", "option", "rank", "estimate", "quantity", "count"]
"""An "option" is one of a multiple choice's, and a "rank" one of a ranking's. A "count" has only its n."""
Statistic = Literal["support", "median", "mean"]


@dataclass(frozen=True)
class Measure:
    """Rows with equal measures can be drawn on one axis, under one legend."""

    kind: Kind
    statistic: Statistic = "median"
    """The number that stands for an item: the one that its rule looks at."""
    criterion: str = ""
    """The criterion's id."""
    name: str = ""
    """The criterion's name, or the wording of a question whose rows are like no others."""
    scale: Scale | None = None
    """A rating's scale, with its bands where the rule puts them."""
    anchors: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    followed: int = 0
    """The position of the option whose share stands for a single choice."""
    unit: str = ""
    level: float = 90
    """The percentage of a quantity's ranges."""
    limits: tuple[float | None, float | None] = (None, None)
    is_log: bool = False
    owner: str = ""
    """The id of a question whose rows are like no others."""

    @property
    def is_yes_no(self) -> bool:
        return self.options == YES_NO

    @property
    def is_share(self) -> bool:
        return self.statistic == "support"

    @property
    def has_range(self) -> bool:
        return self.kind in ("estimate", "quantity")

    @property
    def favoured(self) -> str:
        """The answers that count as support, such as "7–9" or "Yes"."""
        if self.scale:
            return self.scale.span(self.scale.favoured).replace(" to ", "–")
        return self.options[self.followed] if self.kind == "choice" else ""

    @property
    def title(self) -> str:
        """The statistic's name, for an axis or a heading."""
        if self.is_share:
            return f"Rated {self.favoured} (%)" if self.scale else f"Chose {self.favoured or 'it'} (%)"
        noun = {"rating": " rating", "rank": " rank"}.get(self.kind, f" ({self.unit})" * bool(self.unit))
        return self.statistic.capitalize() + noun

    @property
    def axis_title(self) -> str:
        return f"{self.name}: {self.title[0].lower()}{self.title[1:]}"

    @property
    def described(self) -> str:
        """The statistic as it ends the sentence “The numbers are …”."""
        if not self.is_share:
            noun = {"rating": " ratings", "rank": " ranks"}.get(
                self.kind, "s" + f" ({self.unit})" * bool(self.unit)
            )
            return self.statistic + noun
        chosen = f"chose “{self.favoured}”" if self.favoured else "chose the option"
        return f"the percentages who {f'rated {self.favoured}' if self.scale else chosen}"

    @property
    def range_name(self) -> str:
        return f"{number(self.level)}% range" if self.kind == "quantity" else "interquartile range"

    @property
    def summary_title(self) -> str:
        """The heading over `Row.summary`."""
        if self.kind == "quantity":
            return f"Median ({self.range_name})"
        return "Median (IQR)" if self.kind in ("rating", "estimate") else "Result"

    @property
    def ends(self) -> tuple[float, float] | None:
        """The least and the most that the statistic can be, where its scale says so."""
        if self.is_share:
            return 0, 1
        if self.kind == "rank":
            return 1, len(self.options)
        return (self.scale.min, self.scale.max) if self.scale else None

    def written(self, value: float, rule: Rule) -> str:
        """Write a value of the statistic, without its unit."""
        if self.is_share:
            return rule.percent(value)
        return fixed(value) if self.statistic == "mean" else number(value)

    def with_range(self, middle: float, low: float, high: float, level: float | None) -> str:
        """Write a median with its range, and name the range's level if it is not the measure's."""
        if self.kind == "rating":
            joint = "–" if low >= 0 else " to "
            return f"{number(middle)} ({number(low)}{joint}{number(high)})"
        first, centre, last = (quantiles if self.kind == "quantity" else numbers)(low, middle, high)
        named = f"{number(level)}% range " if level and level != self.level else ""
        return f"{centre} ({named}{from_to(first, last)})"


def _judged_statistic(rule: Rule, item_rule: Rule) -> Statistic:
    if rule.method in ("rand", "ipras", "median-iqr"):
        return "median"
    if rule.has_settings or rule.supporting:
        return "support"
    if not rule.decides:
        return _judged_statistic(item_rule, rule) if item_rule.decides else "mean"
    return "mean" if rule.uses_moments else "median"


def percent_factor(question: Question) -> float:
    """Return what turns a question's stored values into those shown. Chances are shown in percent."""
    return 100 / question.limits[1] if isinstance(question, Event) else 1


def measure_of(entry: ReportItem, name: str, *, is_alone: bool) -> Measure:
    """Describe a question's answers.

    `name` is that of its criterion, if it has one. A choice `is_alone` if no other has the same options.
    """
    question, result, criterion = entry.question, entry.result, entry.question.criterion or ""
    match question:
        case Rating():
            scale = judged_scale(question.scale, entry.rule)
            statistic = _judged_statistic(entry.rule, entry.item_rule)
            return Measure("rating", statistic, criterion, name, scale, question.anchors)
        case Ballot():
            options = tuple(each.option for each in getattr(result, "options", ()))
            return Measure("rank", "mean", criterion, question.text, options=options, owner=question.id)
        case Choice() if getattr(result, "multiple", question.multiple):
            return Measure("option", "support", criterion, question.text, owner=question.id)
        case Choice():
            counts = {each.option: each.count for each in getattr(result, "options", ())}
            options = question.options or tuple(counts) or YES_NO
            leader = max(range(len(options)), key=lambda k: counts.get(options[k], 0))
            followed = leader if is_alone and options != YES_NO else 0
            return Measure("choice", "support", criterion, name, options=options, followed=followed)
        case Event():
            return Measure("estimate", "median", criterion, name, unit="%", limits=(0, 100))
        case Quantity():
            stands_alone = not (criterion or question.unit or None not in (question.min, question.max))
            return Measure(
                "estimate" if isinstance(question, Estimate) else "quantity",
                "median",
                criterion,
                question.text if stands_alone else name,
                unit=question.unit,
                limits=(question.min, question.max),
                level=question.range_level,
                is_log=question.scale == "log",
                owner=question.id if stands_alone else "",
            )
    return Measure("count", criterion=criterion, name=name)
