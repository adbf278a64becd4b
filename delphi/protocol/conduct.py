"""The protocol's settings for privacy, feedback and deadlines."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from delphi.protocol.rounds.audience import Domain
from delphi.questions.base import Spec, Wording

Privacy = Literal["anonymous", "confidential"]


def privacy_in(settings: Mapping[str, Any]) -> Any:
    """Read a protocol's privacy. One that does not state it is anonymous, unless it names its experts."""
    names_experts = settings.get("naming") in ("listed", "attributed")
    return settings.get("privacy", "confidential" if names_experts else "anonymous")


class AboutYou(Spec):
    """A question about the expert, asked once after consent and stored apart from their answers."""

    id: str = Field(pattern=r"^\w[\w-]{0,63}$")
    text: Wording
    options: tuple[Wording, ...] = Field(default=(), max_length=100)
    """The options to choose from. If there are none, the answer is typed."""
    breakdown: bool = False
    """Whether the team of a confidential study gets the results by this answer. Experts are told so."""

    @model_validator(mode="after")
    def _breakdown_has_options(self) -> Self:
        if self.breakdown and not self.options:
            raise ValueError(f"results cannot be broken down by “{self.text}”, since it has no options")
        return self


class FeedbackPlan(Spec):
    groups: Literal["all", "own", "none"] = "all"
    """Whose figures an expert sees beside the whole panel's."""
    reasons: bool = True
    distribution: bool = True
    """Whether experts see how many gave each rating or estimate."""
    median: bool = True
    quartiles: bool = False
    mean: bool = False
    """Whether they see the mean and the standard deviation, or a ranking's mean ranks, top half and W."""
    rank: bool = False
    """Whether they see each item's rank on the first score."""
    outcome: bool = False
    """Whether they see what the rule concluded in the last round."""


class Conduct(Spec):
    privacy: Privacy = "anonymous"
    """An anonymous study's team sees how many have answered, and a confidential study's team sees who."""
    naming: Literal["anonymous", "listed", "attributed"] = "anonymous"
    """Whether the dossier lists who took part, and whether it may also say who gave which judgment."""
    about: tuple[AboutYou, ...] = Field(default=(), max_length=20)
    domains: tuple[Domain, ...] = Field(default=(), max_length=500)
    """The domains that are only for some groups, or for the experts who choose them."""
    shuffle_domains: bool = True
    suggestions: bool = False
    """Whether experts are asked if an item is missing."""
    discussion: bool = False
    feedback: FeedbackPlan = FeedbackPlan()
    real_time: bool = False
    batch: int = Field(default=5, ge=5, le=1_000)
    """In real time, how many people's answers must be new before the feedback changes."""
    close_when_complete: bool = False
    extend_under: float | None = Field(default=None, gt=1, le=100)
    """The response rate, in percent, below which a round is extended once at its deadline."""
    extend_days: int = Field(default=7, ge=1, le=90)
    review_gate: bool = False
    """Whether a summary waits for the coordinator before the panel sees anything of it."""

    @model_validator(mode="before")
    @classmethod
    def _with_privacy(cls, given: Any) -> Any:
        return given | {"privacy": privacy_in(given)} if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _anonymous_names_no_one(self) -> Self:
        if self.privacy == "anonymous" and self.naming != "anonymous":
            raise ValueError(
                "an anonymous study cannot name its experts. Make it confidential, or name no one"
            )
        if self.privacy == "anonymous" and self.breakdowns:
            raise ValueError(
                "an anonymous study cannot break its results down by background answers. "
                "Make it confidential, or ask for no breakdown"
            )
        return self

    @property
    def breakdowns(self) -> list[AboutYou]:
        """The background questions by which results are broken down."""
        return [each for each in self.about if each.breakdown]
