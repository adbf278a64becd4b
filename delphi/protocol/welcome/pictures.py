"""The logo, and the pictures that the team's texts can show."""

from typing import ClassVar

from pydantic import field_validator

from delphi.questions.dossier import Attachment
from delphi.questions.picture_files import picture_format


class Picture(Attachment):
    """A picture that the team's texts can show."""

    box: ClassVar[tuple[int, int]] = (1_600, 1_600)

    @field_validator("file")
    @classmethod
    def _safe_to_serve(cls, file: str) -> str:
        if not (picture_format(file) and file.isprintable()):
            raise ValueError(f"“{file}” cannot be used as a picture. Save it as a PNG or JPEG file")
        return file


class Logo(Picture):
    box: ClassVar[tuple[int, int]] = (640, 160)
