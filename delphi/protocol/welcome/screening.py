"""The questions that applicants answer when they sign up, and who is let in without waiting."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field, field_validator, model_validator

from delphi.protocol.welcome.consent import ID, require_unique_ids
from delphi.questions.base import Spec, Wording


class ScreeningQuestion(Spec):
    id: str = Field(pattern=ID)
    text: Wording
    options: tuple[Wording, ...] = Field(default=(), max_length=100)
    """The options to choose from. If there are none, the answer is typed."""
    eligible: tuple[Wording, ...] = ()
    """The options that qualify. With none, any answer does. Applicants are not shown which."""

    @model_validator(mode="after")
    def _eligible_are_options(self) -> Self:
        for answer in self.eligible:
            if answer not in self.options:
                raise ValueError(
                    f"“{answer}” cannot qualify, since it is not an answer to “{self.text[:60]}”"
                )
        return self


class Screening(Spec):
    questions: tuple[ScreeningQuestion, ...] = Field(default=(), max_length=20)
    approve_automatically: bool = False
    """Whether applicants whose answers all qualify join at once. The others still wait for the team."""

    @field_validator("questions")
    @classmethod
    def _own_ids(cls, questions: tuple[ScreeningQuestion, ...]) -> tuple[ScreeningQuestion, ...]:
        require_unique_ids((each.id for each in questions), "questions")
        return questions

    def qualifies(self, answers: Mapping[str, str]) -> bool:
        return all(answers.get(each.id) in each.eligible for each in self.questions if each.eligible)
