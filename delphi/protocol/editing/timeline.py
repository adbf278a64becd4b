"""The times at which a protocol's rounds and reminders would fall if it were launched now."""

from dataclasses import dataclass
from datetime import datetime

from delphi.protocol.rounds.schedule import Window, default_reminders
from delphi.protocol.study import Protocol


@dataclass(frozen=True)
class PlannedRound:
    number: int
    opens: datetime | None
    """The opening time, or None if the round opens at launch."""
    closes: datetime
    reminders: list[datetime]
    items: int
    questions: int


def reminders_in(protocol: Protocol, number: int, window: Window) -> list[datetime]:
    """Return a round's own reminders, or else the default ones for the window that it really has."""
    own = protocol.reminders(number)
    return default_reminders(window, protocol.zone) if own is None else own


def timeline(protocol: Protocol, now: datetime) -> list[PlannedRound]:
    """List the rounds as they would run if the study were launched now."""
    rounds, sizes = [], dict[tuple[str, tuple[str, ...]], tuple[int, int]]()
    for number, window in enumerate(protocol.windows, 1):
        reminders = reminders_in(protocol, number, Window(max(window.opens, now), window.closes))
        opens = None if number == 1 and window.opens <= now < window.closes else window.opens
        due = [each for each in reminders if each > now]
        plan = protocol.rounds[number - 1]
        if (key := (plan.asks, plan.criteria)) not in sizes:  # a study can have 20,000 questions
            asked = list(filter(plan.covers, protocol.questions.values()))
            sizes[key] = len({each.item_id for each in asked}), len(asked)
        rounds.append(PlannedRound(number, opens, window.closes, due, *sizes[key]))
    return rounds
