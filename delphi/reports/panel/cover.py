"""What the panel's summary says besides the results: the team's note, and what comes next."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from delphi.formatting import format_time, number
from delphi.i18n import _, ngettext
from delphi.reports.panel.outline import Outline


@dataclass(frozen=True)
class NextStep:
    """Where the study stands now, which can be long after the summary's round."""

    state: Literal["ended", "later", "meeting", "open", "scheduled", "undecided"]
    """With "later", a later round's summary is out. With "undecided", the team has no date to give."""
    round: int = 0
    time: datetime | None = None
    """When a scheduled round opens, or an open one closes."""
    items: frozenset[str] = frozenset()
    """The ids of the items that the round asks."""
    closes: datetime | None = None
    """When a scheduled round closes."""


@dataclass(frozen=True)
class Cover:
    notes: Mapping[str, str] = field(default_factory=dict)
    """The covering note as it was typed, by language."""
    next_step: NextStep | None = None
    """None for a table that was analysed apart from any study."""


def _what_it_asks(step: NextStep, outline: Outline) -> str:
    again = step.items & outline.page_of.keys()
    still_open = {item.section.id for item in outline.items if item.outcome and not item.outcome.sign}
    n, new, sentences = len(again), len(step.items - again), []
    if again and n == len(outline.items):
        sentences.append(
            _("It asks about everything again, so that people can think again with these results.")
        )
    elif again and again == still_open:
        sentences.append(
            ngettext(
                "It asks again about the item that is still open.",
                "It asks again about the %(n)s items that are still open.",
                n,
                n=number(n),
            )
        )
    elif again:
        sentences.append(
            ngettext(
                "It asks again about %(n)s of these items.",
                "It asks again about %(n)s of these items.",
                n,
                n=number(n),
            )
        )
    if new:
        sentences.append(ngettext("It has %(n)s new item.", "It has %(n)s new items.", new, n=number(new)))
    return " ".join(sentences)


def next_in_words(step: NextStep, outline: Outline, timezone: str) -> str:
    match step.state:
        case "ended":
            return _("The study has ended, and these are its final results. Thank you for taking part.")
        case "later":
            return _(
                "The study has moved on. Round %(round)s has closed since, and has its own summary.",
                round=step.round,
            )
        case "meeting":
            return _("The study goes on in a meeting.")
        case "undecided":
            return _("The study team is deciding on the next step, and will tell the panel.")
    assert step.time
    when = {"round": step.round, "time": format_time(step.time, timezone)}
    if step.state == "open":
        lead = _("Round %(round)s is open until %(time)s.") % when
    else:
        assert step.closes
        lead = _(
            "Round %(round)s is planned to open on %(time)s, with a new invitation, and to close on %(end)s."
        ) % (when | {"end": format_time(step.closes, timezone)})
    return f"{lead} {_what_it_asks(step, outline)}".strip()
