"""The base class of every kind of question, and the types of answers and form fields."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import Field, InstanceOf, StringConstraints
from pydantic.json_schema import SkipJsonSchema

from delphi.i18n import N_, _
from delphi.questions.dossier import Dossier
from delphi.questions.spec import MarkdownLine, MarkdownText
from delphi.questions.spec import Spec as Spec

Answer = dict[str, Any]
"""A judgment as it is stored: plain JSON, whose keys belong to the kind."""

Fields = Mapping[str, str]
"""What was typed for one item, by field name without the item's id."""

Row = dict[str, float | str]
"""Cells of one row of the judgments table."""

Wording = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=5_000)]
Tag = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Groups = Annotated[tuple[Tag, ...], Field(max_length=200)]
"""The only groups of the panel that something is for. With none, it is for everyone."""

UNABLE = "unable"
"""How forms, stored answers and the judgments table spell “I cannot answer this”."""
LONGEST_TEXT = 10_000
CHALLENGE = N_("Why it might fall outside my range:")
"""The heading of a reason's last paragraph, if that answers the challenge. It is stored in English."""


def shown_reason(reason: str) -> str:
    return reason.replace(CHALLENGE, _(CHALLENGE))


def is_unable(answer: Answer) -> bool:
    """Return whether the expert said that they cannot answer. Only a rating stores that as its value."""
    return UNABLE in answer or answer.get("rating") == UNABLE


class EntryError(ValueError):
    """What was typed is not an answer yet. Holds a message for each field at fault."""

    def __init__(self, **messages: str) -> None:
        super().__init__(" ".join(messages.values()))
        self.messages = messages


def question_id(item: str, criterion: str | None) -> str:
    """Return the id of an item's question on a criterion. Never split one, since both parts may hold dots."""
    return f"{item}.{criterion}" if criterion else item


class Cell(NamedTuple):
    """The item and the criterion of a cell, which is the question that puts one criterion to one item."""

    item: str
    criterion: str
    item_text: str


class BaseItem(Spec):
    """What every item has, whether it is a question itself or is judged on criteria."""

    id: str
    text: MarkdownLine
    help: MarkdownText = ""
    domain: str = Field(default="", max_length=200)
    groups: Groups = ()
    """The only groups that are asked it. With none, everyone is."""
    target: MarkdownText = ""
    """Exactly what is to be judged: in whom, under what treatment, measured how and when."""
    dossier: Dossier | None = None
    wordings: tuple[tuple[str, str, str], ...] = ()
    """Translations given after launch, as (language, text, help). They replace the study's own."""
    version: int = Field(default=1, ge=1, le=1_000_000)
    comparable_from: int = Field(default=1, ge=1)
    """The first version with the present meaning. Answers to versions before it are not compared."""
    tags: tuple[Tag, ...] = Field(default=(), max_length=50)
    """The coordinator's own labels. Experts are not shown them."""


class Question(BaseItem):
    """An item that has a kind, or a cell: how its answers are read, shown and tabulated."""

    family: ClassVar[str]
    """Which analysis its rows get."""
    control: ClassVar[str] = ""
    """Its template in `templates/questions/`, where that is not named after its kind."""
    is_prose: ClassVar[bool] = False
    """Whether the answer is the expert's own words, which can be masked and erased and take no reason."""

    kind: str
    cell: SkipJsonSchema[InstanceOf[Cell] | None] = Field(default=None, exclude=True)
    """Cells are made from the protocol, and are never stored."""

    @property
    def item_id(self) -> str:
        return self.cell.item if self.cell else self.id

    @property
    def criterion(self) -> str | None:
        return self.cell.criterion if self.cell else None

    @property
    def challenges(self) -> bool:
        """Whether it asks what would explain a value outside the expert's range."""
        return False

    @property
    def unable_answer(self) -> Answer:
        """The answer that is stored when an expert cannot answer. Test for it with `is_unable`."""
        return {UNABLE: True}

    @property
    @abstractmethod
    def field_names(self) -> tuple[str, ...]:
        """The form fields that hold the judgment."""

    @abstractmethod
    def read(self, fields: Fields) -> Answer | None:
        """Return the answer in the fields, or None if they are blank. Raises `EntryError`."""

    @abstractmethod
    def fill(self, answer: Answer) -> dict[str, str]:
        """Return the form fields from which `read` gives this answer."""

    @abstractmethod
    def describe(self, answer: Answer) -> str:
        """Put the answer in a few words."""

    @abstractmethod
    def rows(self, answer: Answer) -> list[Row]:
        """Return the answer as rows of the judgments table, with the item's own columns."""
