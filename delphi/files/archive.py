"""ZIP files that are held in memory."""

import zlib
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from delphi.errors import Refused, reading

_COMPRESSED = (".png", ".docx", ".xlsx")


def zipped(files: Mapping[str, bytes]) -> bytes:
    """Pack the files without time stamps, so that the same files give the same bytes."""
    out = BytesIO()
    with ZipFile(out, "w") as archive:
        for name, content in files.items():
            member = ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, ZIP_STORED if name.endswith(_COMPRESSED) else ZIP_DEFLATED)
    return out.getvalue()


def unzipped(source: Path | BinaryIO, limit: int = 2_000_000_000) -> dict[str, bytes]:
    with reading():
        try:
            with ZipFile(source) as archive:
                members = [member for member in archive.infolist() if not member.is_dir()]
                if sum(member.file_size for member in members) <= limit:
                    # Without a size, a member would be unpacked whole before its declared size is checked.
                    return {each.filename: archive.open(each).read(each.file_size + 1) for each in members}
        except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
            raise Refused("is not a ZIP file, or it is damaged.") from None
    raise Refused(f"unpacks to more than the limit of {limit // 1_000_000:,} MB.")
