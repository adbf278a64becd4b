"""Numbers, counts and times as people read them, in the current language."""

from collections.abc import Sequence
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache
from math import floor, isfinite, log10
from unicodedata import bidirectional
from zoneinfo import ZoneInfo

from delphi.i18n import DEFAULT, _, current, language, spoken

_HALF_UP = Context(400, ROUND_HALF_UP)
"""A rounding context with enough precision for every digit of the largest float."""


@cache
def _marks(code: str) -> dict[int, str]:
    """Return the marks for numbers. Thousands get a thin space, which cannot pass for a decimal mark."""
    if (formats := language(code).formats) is None:
        return {}
    return {ord(","): "\N{NARROW NO-BREAK SPACE}", ord("."): formats.number_symbols["latn"]["decimal"]}


def local(figures: str) -> str:
    """Give a number that Python has formatted the current language's decimal and thousands marks."""
    return figures if (code := spoken.get()) == DEFAULT else figures.translate(_marks(code))


def _decimal(value: float) -> Decimal:
    """Convert to a decimal of fifteen digits, which drops binary noise: 100 * 0.285 is just under 28.5."""
    return Decimal(f"{value:.15g}")


def rounded(value: float, places: int = 0) -> Decimal:
    """Round halves away from zero, as spreadsheets do. Python's own rounding takes them to even."""
    return _decimal(value).quantize(Decimal(1).scaleb(-places), context=_HALF_UP)


def fixed(value: float, places: int = 2) -> str:
    """Format a number with exactly this many decimals."""
    return local(f"{rounded(value, places):zf}") if isfinite(value) else str(value)


def number(value: float, digits: int = 3) -> str:
    """Round to significant digits, but never inside the whole part.

    Four digits are not grouped, since they are often a year.
    """
    if value == 0:
        return "0"
    if not 1e-5 <= abs(value) < 1e15:
        return local(f"{float(Context(digits, ROUND_HALF_UP).plus(_decimal(value))):.{digits}g}")
    shown = rounded(value, max(0, digits - 1 - floor(log10(abs(value)))))
    text = f"{shown:,f}" if abs(shown) >= 10_000 else f"{shown:f}"
    return local(text.rstrip("0").rstrip(".") if "." in text else text)


def numbers(*values: float) -> list[str]:
    """Format values that are read together, with enough digits to tell them apart."""
    spread, size = max(values) - min(values), max(map(abs, values))
    extra = max(0, floor(log10(size / spread))) if spread else 0
    return [number(value, min(3 + extra, 12)) for value in values]


def quantiles(*values: float) -> list[str]:
    """Format the quantiles of one curve. A value that a numerical search left just beside zero reads 0."""
    sizes = sorted(abs(value) for value in values if value)
    noise = 1e-9 * sizes[1] if sizes[1:] else 0
    return numbers(*(0 if abs(value) < noise else value for value in values))


def plain(value: float) -> str:
    """Format a number with every digit and no separator, the same in every language."""
    return repr(float(value)).removesuffix(".0")


def percent(share: float, places: int = 0) -> str:
    """Format a share with up to this many decimals."""
    shown = rounded(100 * share, places).normalize(_HALF_UP)
    if (formats := current().formats) is None:
        return f"{shown:zf}%"
    return str(formats.percent_formats[None].apply(shown / 100, formats, decimal_quantization=False))


def isolated(words: str) -> str:
    """Wrap right-to-left words in Unicode isolates, so that they cannot reorder the numbers beside them."""
    if words.isascii() or not any(bidirectional(letter) in ("R", "AL") for letter in words):
        return words
    return f"\N{FIRST STRONG ISOLATE}{words}\N{POP DIRECTIONAL ISOLATE}"


def from_to(low: object, high: object) -> str:
    return _("%(low)s to %(high)s", low=low, high=high)


def count(n: int, singular: str, plural: str = "") -> str:
    """Format a count with its noun, in English only. What an expert reads goes through `ngettext`."""
    return f"{n:,} {singular if n == 1 else plural or singular + 's'}"


def listed(words: Sequence[str], joint: str = "and") -> str:
    """Join words as in “a, b and c”, in the current language."""
    if formats := current().formats:
        from babel.lists import format_list

        return format_list(words, "or" if joint == "or" else "standard", formats)
    return f"{', '.join(words[:-1])} {joint} {words[-1]}" if len(words) > 1 else "".join(words)


def format_day(day: date) -> str:
    if (formats := current().formats) is None:
        return f"{day.day} {day:%B %Y}"
    from babel.dates import format_date

    return format_date(day, "long", formats)


def format_time(time: datetime | str, zone: str) -> str:
    """Format a time in a study's zone, always with the zone's name."""
    there = (datetime.fromisoformat(time) if isinstance(time, str) else time).astimezone(ZoneInfo(zone))
    if (formats := current().formats) is None:
        return f"{there:%a} {there.day} {there:%b %Y, %H:%M} ({zone.replace('_', ' ')})"
    from babel.dates import format_date, get_timezone_location

    if "/" in zone and not zone.startswith("Etc/"):
        zone = _("%(city)s time", city=get_timezone_location(there, formats, return_city=True))
    return f"{format_date(there, 'full', formats)}, {there:%H:%M} ({zone})"
