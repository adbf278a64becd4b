"""What an ethics committee has approved: the information sheets, and the statements that experts tick."""

from collections import Counter
from collections.abc import Collection, Iterable
from io import BytesIO
from pathlib import PurePath
from typing import Any, Self
from zipfile import BadZipFile, ZipFile

from pydantic import Field, field_validator, model_validator

from delphi.i18n import validate_language
from delphi.questions.dossier import Attachment
from delphi.questions.spec import MarkdownLine, Spec

ID = r"^\w[\w-]{0,63}$"


def require_unique_ids(ids: Iterable[str], noun: str) -> None:
    for id, uses in Counter(ids).items():
        if uses > 1:
            raise ValueError(f"{uses} {noun} have the id “{id}”")


def _is_word_file(content: bytes) -> bool:
    """Look at the archive's list of parts only, so that nothing is unpacked."""
    try:
        parts = ZipFile(BytesIO(content)).namelist()
    except (BadZipFile, NotImplementedError, ValueError):
        return False
    return "word/document.xml" in parts and "word/vbaProject.bin" not in parts


class InformationSheet(Attachment):
    language: str = Field(default="", max_length=20)
    """The language whose readers get it. With none, it is for everyone who has no sheet of their own."""

    @field_validator("language")
    @classmethod
    def _known_language(cls, code: str) -> str:
        return code and validate_language(code)

    @classmethod
    def checked_content(cls, file: Any, content: bytes) -> bytes:
        ending = PurePath(str(file)).suffix.lower()
        if (ending == ".pdf" and content.startswith(b"%PDF-")) or (
            ending == ".docx" and _is_word_file(content)
        ):
            return content
        raise ValueError(f"“{file}” is not a PDF or Word (.docx) file. Save the sheet as one of those")


class ConsentStatement(Spec):
    id: str = Field(pattern=ID)
    text: MarkdownLine
    required: bool = True
    """Whether someone who does not agree to it cannot take part."""


class Consent(Spec):
    label: str = Field(default="", max_length=200)
    """What the committee calls this version, such as “Version 2.1, 3 March 2027”."""
    sheets: tuple[InformationSheet, ...] = Field(default=(), max_length=20)
    statements: tuple[ConsentStatement, ...] = Field(default=(), max_length=40)
    version: int = Field(default=1, ge=1, le=1_000_000)
    """It rises with each amendment after the launch."""
    valid_from: int = Field(default=1, ge=1)
    """The first version that still counts. Whoever agreed to an earlier one is asked again."""

    @field_validator("statements")
    @classmethod
    def _own_ids(cls, statements: tuple[ConsentStatement, ...]) -> tuple[ConsentStatement, ...]:
        require_unique_ids((each.id for each in statements), "statements")
        return statements

    @model_validator(mode="after")
    def _can_be_given(self) -> Self:
        if self.valid_from > self.version:
            raise ValueError("“valid_from” cannot be higher than “version”")
        return self

    @property
    def required(self) -> set[str]:
        """The ids of the required statements. A study without any asks for consent in the standard words."""
        return {each.id for each in self.statements if each.required}

    def agreed(self, ticked: Collection[str]) -> list[str]:
        """Return the ids that someone agrees to by consenting, if they tick these optional ones."""
        return [each.id for each in self.statements if each.required or each.id in ticked]

    def sheets_in(self, language: str) -> list[InformationSheet]:
        own = [each for each in self.sheets if each.language == language]
        return own or [each for each in self.sheets if not each.language] or list(self.sheets)
