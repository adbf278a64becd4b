"""What every item's result holds.

Results are frozen as JSON when a round closes, and must open in later releases: a new field needs a
default. They hold no expert's words, so that erasing words never has to touch them.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from delphi.formatting import from_to, percent
from delphi.protocol.rules.outcomes import Outcome
from delphi.protocol.rules.rule import Verdict
from delphi.protocol.rules.rulebook import Rulebook
from delphi.questions.base import question_id

SMALLEST_GROUP = 5


def any_too_small(*sizes: int) -> bool:
    """Return whether any of these sets of people is small enough to reveal one person's answer."""
    return any(0 < size < SMALLEST_GROUP for size in sizes)


def for_coordinator(default: Any) -> Any:
    """Declare a field of a result that the panel never sees."""
    return Field(default=default, json_schema_extra={"audience": "coordinator"})


class Result(BaseModel):
    model_config = ConfigDict(frozen=True)

    def to_dict(self) -> dict[str, Any]:
        """Return what the commands print with `--format json`."""
        return self.model_dump(mode="json")


@cache
def blanks_for_panel(model: type[Result]) -> dict[str, Any]:
    """Return the defaults of the fields that only the coordinator may see."""
    return {
        name: field.get_default(call_default_factory=True)
        for name, field in model.model_fields.items()
        if isinstance(field.json_schema_extra, dict)
        and field.json_schema_extra.get("audience") == "coordinator"
    }


class Strip(Result):
    """One histogram of a flag's picture."""

    label: str
    counts: tuple[int, ...]
    note: str = ""


class Picture(Result):
    """A flag's evidence, drawn as histograms with the same bins, one under the other."""

    strips: tuple[Strip, ...]
    ends: tuple[str, str]
    """The labels of the first and the last bin."""
    mark: float | None = None
    """A position to point at, counted in bins from the left edge."""
    mark_label: str = ""


class Flag(Result):
    """A finding that a reader should weigh before trusting a result."""

    code: str
    title: str
    message: str
    """What was found, with the figures."""
    advice: str
    """What to do next."""
    strength: Literal["clear", "possible"] = "clear"
    degree: float = 0
    """How severe the finding is. It ranks only flags with the same code."""
    evidence: dict[str, float] = {}
    groups: tuple[str, ...] = ()
    """The groups whose figures the message gives away."""
    experts: tuple[str, ...] = ()
    """The experts concerned. The message never names them."""
    options: tuple[str, ...] = ()
    """The options of a ranking that the flag is about."""
    people: int = 0
    """The size of the smallest set of people, other than a group, whose figures the flag reveals, or 0."""
    picture: Picture | None = None
    """The evidence. It is None where the item's own chart or table shows it."""


class Check(Result):
    """How far one flag could be looked for in a round. A check that did not run is no reassurance."""

    code: str
    on: Literal["item", "round"]
    """Whether it is made on each question, or once on the round as a whole."""
    run: int
    """How many times it ran."""
    not_run: dict[str, int] = {}
    """Why it could not run, each with the number of times."""


class Change(Result):
    """How answers changed since the previous round, among the people who gave a judgment in both."""

    paired: int
    unchanged: int
    up: int
    down: int
    explained: int
    """How many of those who changed gave a reason."""

    @property
    def moved(self) -> int:
        return self.paired - self.unchanged


@dataclass(frozen=True)
class Comparisons:
    """Which comparisons with earlier rounds the panel may be shown, for one item in one round."""

    stayers: bool = False
    """Figures on how those who also answered the round before moved."""
    leavers: bool = False
    """Figures on the last answers of those who have left."""
    first: bool = False
    """Figures on the first answers of those who answered now."""


class GroupResult(Result):
    group: str
    n: int


class OffScale(Result):
    """How many gave the answer that a question offers off its scale, such as "Never"."""

    label: str
    count: int
    share: float
    """Their share of all who answered, leaving out those who were unable to."""

    def __str__(self) -> str:
        return f"{' '.join(self.label.split())}: {self.count} ({percent(self.share)})"


class ItemResult(Result):
    """One item's result in one round. Each family subclasses it."""

    item: str
    criterion: str | None = None
    round: int
    kind: str
    """The family's name, or "withheld" if too few answered for the panel to see it."""
    n: int
    """The number of judgments, not counting those who were unable to answer."""
    unable: int = 0
    not_asked: int = 0
    """How many of the round's respondents were not shown it. Any others left it blank."""
    off_scale: OffScale | None = None
    """Those who gave it are in neither `n` nor `unable`."""
    groups: tuple[GroupResult, ...] = ()
    change: Change | None = None
    kept_at_least: float | None = None
    """A lower bound on the share who kept their answer, shown where `change` is withheld: 0.75, 0.5 or 0."""
    replication: float | None = None
    """The chance that another panel of this size would reach the same verdict, if it has one."""
    flags: tuple[Flag, ...] = ()
    checks_run: tuple[str, ...] = ()
    """The codes of the flags that were looked for."""
    checks_not_run: dict[str, str] = {}
    """The codes of those that could not be, each with the cause."""
    notes: tuple[str, ...] = ()
    """What a reader needs to know about how the figures came about."""
    set_aside: dict[str, str] = {}
    """Experts whose answers could not be used, with the cause."""

    @property
    def question_id(self) -> str:
        """The key of its question in `Plan.questions`."""
        return question_id(self.item, self.criterion)

    @property
    def conclusion(self) -> Outcome | None:
        """The outcome under its rule, or None if no rule judges it."""
        return None

    @property
    def is_decided(self) -> bool:
        """Whether the item has its conclusion, so that a later round need not ask it."""
        return bool(self.conclusion and self.conclusion.sign)

    def needs_answer(self, flag: Flag) -> bool:
        """Say whether the record is incomplete until the team has answered this flag."""
        return True

    def drift(self, earlier: "ItemResult") -> float | None:
        """Return how far the panel moved since `earlier`, or None to use the share who changed."""
        return None

    def for_panel(self, *, every_group: bool, may: Comparisons) -> Self:
        """Drop those of the family's own figures that could expose someone.

        `every_group` says that no group is hidden, and `may` which comparisons between rounds are safe.
        """
        return self


class ContentValidity(Result):
    """The scale-level content validity index (S-CVI) of a round's rated items."""

    average: float
    universal: float
    """The share of items with everyone in favour."""


class RatingConcordance(Result):
    """Kendall's W on ratings, with Friedman's test."""

    w: float
    chi_square: float
    p: float
    raters: int
    """How many rated every item. Only they are counted."""
    left_out: int


Limit = Literal["mean", "top_share", "cv"]
Screening = Literal["keep", "consider", "drop"]


class Boundaries(Result):
    """The boundary values of a set of items, and how each item stands against them."""

    limits: dict[Limit, float]
    failed: dict[str, tuple[Limit, ...]]
    """The limits that each item fails. An item that fails none is left out."""
    decisions: dict[str, Screening]


class CriterionIndices(Result):
    """The indices of the ratings that share a criterion and a scale, and a domain if the protocol says so."""

    criterion: str | None
    domain: str | None
    scale: str
    items: int
    content_validity: ContentValidity | None
    concordance: RatingConcordance | None
    boundaries: Boundaries | None


class Coefficient(Result):
    """A coefficient with its 95% interval."""

    value: float
    low: float
    high: float


class AgreementAcrossItems(Result):
    """How far the experts agree over the ratings that share a criterion and a scale."""

    criterion: str | None
    domain: str | None
    scale: str
    items: int
    raters: int
    ratings: int
    """How many ratings were given. Blanks and "unable" are left out one by one."""
    kendall_w: Coefficient | None
    icc_single: Coefficient | None
    """ICC(2,1): the absolute agreement of single experts."""
    icc_average: Coefficient | None
    """ICC(2,k): the reliability of the panel's mean rating."""
    gwet_ac2: Coefficient | None


class AuthorityCoefficient(Result):
    familiarity: float
    grounds: float
    coefficient: float


class Priority(Result):
    """An item's score and rank."""

    item: str
    score: float
    rank: int
    rank_low: int
    rank_high: int
    """With `rank_low`, the middle 95% of its ranks when the experts are resampled."""
    name: str
    """The score's name."""
    domain: str | None = None
    """The domain within which it is ranked, if it is not ranked among all the items."""
    round: int
    """The round of the item's last answers."""
    n: int
    criteria: dict[str, float]
    """The panel's average on each criterion, from 0 to 1."""
    agreement: float | None
    """The share who gave the commonest answer, averaged over the criteria, if the protocol asks for it."""

    @property
    def interval(self) -> str:
        return str(self.rank) if self.rank_low == self.rank_high else from_to(self.rank_low, self.rank_high)


class PooledStability(Result):
    """The share of answers that were unchanged since the round before, over a round's items."""

    items: int
    answers: int
    low: float
    high: float
    """With `low`, it bounds the share. The two are equal where the share can be given exactly."""

    def __str__(self) -> str:
        if self.low == self.high:
            return percent(self.low)
        return (
            f"at least {percent(self.low)}"
            if self.high == 1
            else f"about {percent(self.low)} to {percent(self.high)}"
        )


class ItemOutcome(Result):
    """What the rule across criteria concludes about an item."""

    item: str
    verdict: Verdict
    outcome: str
    replication: float | None = None
    """The chance that another panel of this size would reach the same verdict."""

    @property
    def conclusion(self) -> Outcome:
        return Outcome(self.outcome, self.verdict)


class RoundResult(Result):
    """The turnout, flags and figures of a round as a whole."""

    round: int
    experts: int
    rulebook: Rulebook
    """The rules that judged it."""
    item_outcomes: tuple[ItemOutcome, ...] = ()
    groups: dict[str, int] = {}
    absent_groups: tuple[str, ...] = for_coordinator(())
    """The panel's groups from which no one answered in this round."""
    flags: tuple[Flag, ...] = ()
    checks: tuple[Check, ...] = ()
    """The first release recorded none."""
    content_validity: ContentValidity | None = None
    """This is filled only if the round's ratings are not on several criteria. Those are in `indices`."""
    indices: tuple[CriterionIndices, ...] = ()
    agreement: tuple[AgreementAcrossItems, ...] = for_coordinator(())
    priorities: tuple[Priority, ...] = ()
    """The items in order of rank, for one score after another."""
    authority: AuthorityCoefficient | None = None
    stability: PooledStability | None = None
    kendall_w: float | None = None
    condorcet_winner: str | None = None
    """This and `kendall_w` are filled only if the round has exactly one ranking."""
