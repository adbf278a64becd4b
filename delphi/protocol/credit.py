"""How an expert asks to be named in a study's publications."""

import re
from dataclasses import dataclass
from typing import Literal

from delphi.errors import Refused
from delphi.i18n import _

CreditRole = Literal["thanks", "author"]
LONGEST_NAME, LONGEST_AFFILIATION = 120, 300

_ORCID = re.compile(r"(?:(?:https?://)?(?:www\.)?orcid\.org/)?([0-9]{15}[0-9x])/?")


@dataclass(frozen=True)
class Credit:
    role: CreditRole
    """To be thanked by name, or to be a member of the group author if the paper has one."""
    name: str
    affiliation: str = ""
    orcid: str = ""


def read_orcid(typed: str) -> str:
    """Return an ORCID iD as four groups of four, after testing its check digit (ISO 7064, MOD 11-2)."""
    if not (found := _ORCID.fullmatch(re.sub(r"[\s\-\u2010-\u2015]", "", typed.lower()))):
        raise Refused(_("An ORCID iD has 16 characters, such as 0000-0002-1825-0097."))
    characters = found[1].upper()
    values = ["0123456789X".index(each) for each in reversed(characters)]
    if sum(value * 2**place for place, value in enumerate(values)) % 11 != 1:
        raise Refused(_("This is not an ORCID iD: one of its characters is wrong. Copy it from orcid.org."))
    return "-".join(re.findall("....", characters))
