"""Read deadlines and opening times from a coordinator's forms, and list the time zones."""

from datetime import date, datetime, time
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from delphi.errors import Refused
from delphi.protocol.rounds.schedule import to_utc
from delphi.web.pages import form_text


@cache
def zones() -> list[str]:
    places = (zone for zone in available_timezones() if "/" in zone and not zone.startswith("Etc/"))
    return ["UTC", *sorted(places)]


def form_deadline(zone: ZoneInfo) -> datetime:
    """Read a deadline from the fields `day` and `time`. With no time, it is the end of that day."""
    return _typed_moment(form_text("day"), form_text("time"), zone, end_of_day=True)


def form_opening(zone: ZoneInfo) -> datetime | None:
    """Read an opening time from the fields `opening_day` and `opening_time`, if the form has them."""
    day = form_text("opening_day")
    return _typed_moment(day, form_text("opening_time"), zone, end_of_day=False) if day else None


def _typed_moment(day: str, hour: str, zone: ZoneInfo, *, end_of_day: bool) -> datetime:
    try:
        when = date.fromisoformat(day)
        when = datetime.combine(when, time.fromisoformat(hour)) if hour else when
        return to_utc(when, zone, end_of_day=end_of_day)
    except (ValueError, OverflowError):
        raise Refused(
            f"Enter a day and, if you wish, a time that exists on that day in {zone.key}."
        ) from None
