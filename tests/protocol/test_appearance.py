from io import BytesIO

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image

from delphi.protocol.welcome.appearance import Appearance
from delphi.protocol.welcome.pictures import Logo, Picture
from tests.support.data.welcome import picture


def contrast(one, other):
    """WCAG 2.2's ratio, from its definition."""

    def luminance(colour):
        parts = [int(colour[k : k + 2], 16) / 255 for k in (1, 3, 5)]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts]
        return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))

    darker, lighter = sorted(map(luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.binary(min_size=3, max_size=3))
@example(b"\xff\xff\xff")
@example(b"\0\0\0")
@example(b"\xff\xff\0")
def test_any_colour_gives_readable_links_and_buttons(channels):
    palette = Appearance(colour=channels.hex().upper()).palette
    assert palette.band == f"#{channels.hex()}"
    for background in ("#ffffff", "#f5f7f8", "#fdf3e7", palette.tint):
        assert contrast(palette.accent, background) >= 4.5
    assert contrast("#55626e", palette.tint) >= 4.5


def test_a_dark_colour_is_used_as_it_is():
    assert Appearance(colour="#036").palette.accent == "#003366"


@pytest.mark.parametrize(("format", "size"), [("PNG", (120, 40)), ("JPEG", (40, 120))])
def test_a_picture_keeps_its_pixels_upright_and_nothing_else(format, size):
    name = f"knee.{format.lower()}"
    kept = Picture(file=name, content=picture(format) + b"<script>Zqsecret</script>")
    assert b"Zqsecret" not in kept.content and Image.open(BytesIO(kept.content)).size == size
    assert Picture(file=name, content=kept.content).digest == kept.digest


def test_a_logo_is_made_small_enough_for_a_mail():
    assert Image.open(BytesIO(Logo(file="a.png", content=picture(size=(2000, 1000))).content)).size == (
        320,
        160,
    )
