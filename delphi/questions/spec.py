"""The base of every part of a protocol."""

from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    StringConstraints,
)

from delphi.markdown import formatted, source_of

_AS_TYPED, _STORED = BeforeValidator(source_of), PlainSerializer(source_of, return_type=str)
MarkdownLine = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=5_000),
    _AS_TYPED,
    AfterValidator(lambda text: formatted(text, inline=True)),
    _STORED,
]
"""A wording that takes Markdown. It reads as its plain words, and is stored as it was typed."""
MarkdownText = Annotated[
    str, StringConstraints(max_length=20_000), _AS_TYPED, AfterValidator(formatted), _STORED
]
"""The same for a text that can have paragraphs, lists and tables."""


class Spec(BaseModel):
    """A frozen model that refuses unknown keys, since they are usually typing errors."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)
