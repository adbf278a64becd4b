"""The evidence that an item's experts are given. It is part of the item, and so has the item's version."""

from base64 import b64decode
from hashlib import sha256
from pathlib import PurePath
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from delphi.formatting import listed
from delphi.questions.picture_files import without_metadata
from delphi.questions.spec import MarkdownText, Spec

LARGEST_ATTACHMENT = 10_000_000
LARGEST_EVIDENCE = 100_000_000
"""The most bytes that all the attachments of one study may have together."""

_OFFICE = "application/vnd.openxmlformats-officedocument"
MEDIA_TYPES = {
    ".pdf": "application/pdf",
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".txt": "text/plain",
    ".csv": "text/csv",
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
}
"""The types that may be attached. Web pages and SVG are left out, because they can hold scripts."""


def _within_limit(file: Any, content: bytes) -> bytes:
    if len(content) > LARGEST_ATTACHMENT:
        raise ValueError(f"“{file}” is larger than the limit of {LARGEST_ATTACHMENT // 1_000_000} MB")
    return content


class Attachment(Spec):
    box: ClassVar[tuple[int, int]] = (4_000, 4_000)
    """A picture with more pixels across or down is made smaller."""

    file: str = Field(max_length=200)
    title: str = Field(default="", max_length=300)
    digest: str = ""
    size: int = 0
    content: bytes | None = Field(default=None, exclude=True, repr=False, strict=True)
    """The file's bytes, held only on their way to or from the database. JSON gives them in base64."""

    @model_validator(mode="before")
    @classmethod
    def _measured(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(encoded := given.get("content"), str):
            try:
                given = given | {"content": b64decode(encoded, validate=True)}
            except ValueError:
                raise ValueError(f"the content of “{given.get('file')}” is not in base64") from None
        if isinstance(given, dict) and isinstance(content := given.get("content"), bytes):
            file = given.get("file")
            # Redrawing can enlarge a picture, and what is kept must be fit to upload again.
            content = _within_limit(file, cls.checked_content(file, _within_limit(file, content)))
            return {**given, "content": content, "digest": sha256(content).hexdigest(), "size": len(content)}
        return given

    @classmethod
    def checked_content(cls, file: Any, content: bytes) -> bytes:
        """Return what is kept of an uploaded file, or raise ValueError."""
        return without_metadata(str(file), content, cls.box)

    @field_validator("file")
    @classmethod
    def _safe_to_serve(cls, file: str) -> str:
        if PurePath(file).suffix.lower() not in MEDIA_TYPES or not file.isprintable():
            raise ValueError(f"“{file}” cannot be attached. Use {listed(list(MEDIA_TYPES), 'or')}")
        return file

    @property
    def media_type(self) -> str:
        return MEDIA_TYPES[PurePath(self.file).suffix.lower()]


class Dossier(Spec):
    """The evidence dossier of one item."""

    text: MarkdownText = ""
    facts: MarkdownText = ""
    """What was observed."""
    judgments: MarkdownText = ""
    """What others have concluded or believe."""
    use: Literal["use", "background"] | None = None
    """Whether experts are told to use the evidence, or to leave it out as it will be analysed as data."""
    changes: str = Field(default="", max_length=2_000)
    """What is new since the version before."""
    attachments: tuple[Attachment, ...] = Field(default=(), max_length=20)

    @model_validator(mode="after")
    def _has_evidence(self) -> Self:
        if not ((self.text + self.facts + self.judgments).strip() or self.attachments):
            raise ValueError("a dossier needs a text, facts, judgments or attachments")
        return self

    @property
    def is_marked(self) -> bool:
        """Whether the evidence is sorted into facts or judgments, with an instruction on its use."""
        return bool(self.use and (self.facts or self.judgments))
