"""When rounds open and close, and when reminders fall due."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from math import ceil
from zoneinfo import ZoneInfo

DAY = timedelta(days=1)


@dataclass(frozen=True)
class Window:
    """The time in which a round takes answers, in UTC."""

    opens: datetime
    closes: datetime

    @property
    def length(self) -> timedelta:
        return self.closes - self.opens


def to_utc(given: datetime | date, zone: ZoneInfo, *, end_of_day: bool = False) -> datetime:
    """Convert a study file's date or time to UTC. A bare date is the start of that day, or its end."""
    if not isinstance(given, datetime):
        given = datetime.combine(given, time(23, 59, 59) if end_of_day else time.min)
    elif given.tzinfo is None:
        there = given.replace(tzinfo=zone).astimezone(UTC).astimezone(zone)
        if there.replace(tzinfo=None) != given:
            raise ValueError(f"{given:%Y-%m-%d %H:%M} does not exist in {zone.key}: the clocks go forward")
    return (given if given.tzinfo else given.replace(tzinfo=zone)).astimezone(UTC)


def postponed(moment: datetime, delay: timedelta, zone: ZoneInfo) -> datetime:
    """Add a delay. A delay of whole days keeps the local time of day across a change of the clocks."""
    if delay % DAY:
        return moment + delay
    return (moment.astimezone(zone) + delay).astimezone(UTC)


def rounded_up(delay: timedelta, window: Window) -> timedelta:
    """Round a delay up to whole days, so that the round keeps its time of day.

    A delay of under a day is left as it is if the round itself is shorter than half a day.
    """
    return ceil(delay / DAY) * DAY if abs(delay) >= DAY or window.length >= DAY / 2 else delay


def delay_after_downtime(window: Window, now: datetime) -> timedelta:
    """Return how far to move a round that is opening late. It stays put if half of its time is left."""
    late = now - window.opens
    if late <= window.length / 2:
        return timedelta(0)
    return rounded_up(late, window) if window.length >= DAY / 2 else late


def delay_after_pause(window: Window, paused: datetime, now: datetime) -> timedelta:
    """Return how far a pause moves an open round's deadline. A short one with much time left does not."""
    lost = now - paused
    if paused >= window.closes or lost <= timedelta(0):
        return timedelta(0)
    delay = rounded_up(lost, window)
    is_slight = delay != lost and lost < min(timedelta(hours=1), (window.closes - now) / 10)
    return timedelta(0) if is_slight else delay


def default_reminders(window: Window, zone: ZoneInfo) -> list[datetime]:
    """Return the reminder times of a round that sets none.

    A round of under a day has none, and one of under four days has one halfway. A longer one has two, at
    09:00 on the halfway day and on the day before it closes.
    """
    if window.length < DAY:
        return []
    halfway = window.opens + window.length / 2
    if window.length < 4 * DAY:
        return [halfway]
    days = {moment.astimezone(zone).date() for moment in (halfway, window.closes - DAY)}
    return [to_utc(datetime.combine(day, time(9)), zone) for day in sorted(days)]
