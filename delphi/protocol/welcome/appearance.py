"""How a study looks: who runs it, its logo and colour, and the pictures in its texts."""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple, Self

from markupsafe import Markup
from pydantic import Field, field_validator

from delphi.markdown import PICTURE_TAG
from delphi.protocol.welcome.pictures import Logo, Picture
from delphi.questions.spec import Spec

USUAL_COLOUR = "#0b6481"
LARGEST_PICTURES = 25_000_000
LEAST_CONTRAST = 4.5
"""What WCAG 2.2 asks of text at level AA."""
_DARKEST_BACKGROUND = "#ebebeb"
"""No background that the accent is read on is darker than this."""


def _channels(colour: str) -> bytes:
    return bytes.fromhex(colour[1:])


def _mixed(colour: str, grey: int, share: float) -> str:
    return "#" + bytes(round(each + (grey - each) * share) for each in _channels(colour)).hex()


def _luminance(colour: str) -> float:
    parts = (each / 255 for each in _channels(colour))
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


class Palette(NamedTuple):
    band: str
    """The colour as it was chosen, which never carries text."""
    accent: str
    """The colour for links and buttons, darkened as far as their contrast needs."""
    tint: str

    @property
    def css(self) -> str:
        """The style rules. Verdicts keep the charts' colours, so that “in” never looks like “out”."""
        own = f":root {{ --band: {self.band}; --accent: {self.accent}; --tint: {self.tint}; }}"
        return f"{own} .verdict {{ --accent: {USUAL_COLOUR}; }}"


@lru_cache(100)
def palette_of(colour: str) -> Palette:
    darkest = (_luminance(_DARKEST_BACKGROUND) + 0.05) / LEAST_CONTRAST - 0.05
    shades = (_mixed(colour, 0, step / 100) for step in range(101))
    return Palette(colour, next(c for c in shades if _luminance(c) <= darkest), _mixed(colour, 255, 0.92))


def _data_address(picture: Picture) -> str:
    return f"data:{picture.media_type};base64,{b64encode(picture.content or b'').decode()}"


class Appearance(Spec):
    institution: str = Field(default="", max_length=200)
    logo: Logo | None = None
    colour: str = ""
    """Such as #8a1538. With none, pages have the usual colour."""
    pictures: tuple[Picture, ...] = Field(default=(), max_length=200)
    """A text shows one by its file's name, as in ![A knee from the side](knee.png)."""

    @field_validator("colour")
    @classmethod
    def _as_six_digits(cls, colour: str) -> str:
        digits = colour.strip().removeprefix("#").lower()
        if colour and not re.fullmatch("[0-9a-f]{3}|[0-9a-f]{6}", digits):
            raise ValueError(f"“{colour[:40]}” is not a colour code. Write one such as #8a1538")
        return colour and "#" + (digits if len(digits) == 6 else "".join(2 * digit for digit in digits))

    @field_validator("pictures")
    @classmethod
    def _fit_together(cls, pictures: tuple[Picture, ...]) -> tuple[Picture, ...]:
        for name, uses in Counter(each.file for each in pictures).items():
            if uses > 1:
                raise ValueError(f"{uses} pictures are named “{name}”. Give each its own name")
        if sum(each.size for each in pictures) > LARGEST_PICTURES:
            raise ValueError(f"the pictures come to more than {LARGEST_PICTURES // 1_000_000} MB")
        return pictures

    @property
    def palette(self) -> Palette:
        return palette_of(self.colour or USUAL_COLOUR)

    @property
    def files(self) -> tuple[Picture, ...]:
        return (self.logo, *self.pictures) if self.logo else self.pictures

    def with_contents(self, contents: Mapping[str, bytes]) -> Self:
        """Return a copy whose files hold their contents, which are given by digest."""

        def loaded(picture: Picture) -> Picture:
            return picture.model_copy(update={"content": contents[picture.digest]})

        logo, pictures = self.logo and loaded(self.logo), tuple(map(loaded, self.pictures))
        return self.model_copy(update={"logo": logo, "pictures": pictures})

    def with_pictures(self, html: str, address: Callable[[Picture], str] = _data_address) -> str:
        """Give the logo and the pictures in rendered HTML their addresses. By default they are embedded."""
        if not (files := self.files):
            return html
        # The logo is the picture without a name, which no text can ask for.
        named = {"" if each is self.logo else each.file: each for each in files}

        def addressed(tag: re.Match[str]) -> str:
            picture = named.get(Markup(tag[1]).unescape())
            return f'<img src="{address(picture)}"' if picture else tag[0]

        return PICTURE_TAG.sub(addressed, html)
