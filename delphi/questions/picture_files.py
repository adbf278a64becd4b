"""Drawing an uploaded picture afresh, so that only its pixels are kept."""

import warnings
from io import BytesIO
from pathlib import PurePath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_PIXELS = 25_000_000
_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}


def picture_format(file: str) -> str | None:
    return _FORMATS.get(PurePath(file).suffix.lower())


def _is_bare_jpeg(image: "Image", content: bytes) -> bool:
    """Say whether a JPEG file has nothing but its pixels, so that it need not lose quality once more."""
    segments = [(name, len(data)) for name, data in getattr(image, "applist", ())]
    return segments == [("APP0", 14)] and content.find(b"\xff\xd9") == len(content) - 2


def _redrawn(content: bytes, format: str, box: tuple[int, int]) -> bytes:
    from PIL import Image, ImageOps

    image: Image.Image = Image.open(BytesIO(content), formats=["PNG", "JPEG", "WEBP", "GIF"])
    fits = image.width <= box[0] and image.height <= box[1]
    image.draft(None, (max(box), max(box)))  # a large JPEG is then decoded at a fraction of its size
    if image.width * image.height > MOST_PIXELS:
        raise Image.DecompressionBombError
    image.load()
    if format == "JPEG" and fits and _is_bare_jpeg(image, content):
        return content
    # A phone stores which way is up among the metadata.
    image = ImageOps.exif_transpose(image)
    if image.mode == "I;16":
        image = image.point(lambda grey: grey / 256)
    image = image.convert("RGBA" if image.has_transparency_data and format == "PNG" else "RGB")
    image.thumbnail(box)
    image.info.clear()
    image.save(out := BytesIO(), format, quality=88)
    return out.getvalue()


def without_metadata(file: str, content: bytes, box: tuple[int, int]) -> bytes:
    """Return a picture redrawn to fit the box, or any other file as it is, or raise ValueError."""
    if not (format := picture_format(file)):
        return content
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            return _redrawn(content, format, box)
    except Image.DecompressionBombError:
        limit = MOST_PIXELS // 1_000_000
        raise ValueError(f"“{file}” has over {limit} million pixels. Make it smaller") from None
    except (OSError, SyntaxError, ValueError):
        raise ValueError(f"“{file}” is not a picture, or is damaged. Save it as a PNG or JPEG file") from None
