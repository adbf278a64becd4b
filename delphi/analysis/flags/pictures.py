"""The evidence that a flag carries, as histograms."""

from collections.abc import Mapping, Sequence

import numpy as np

from delphi.analysis.base.results import Picture, Strip
from delphi.analysis.families.polls import Poll
from delphi.stats import Floats, Ints

_CELLS = 21


def of_values(
    rows: dict[str, Floats],
    ends: tuple[float, float],
    labels: Sequence[str],
    *,
    cells: int = _CELLS,
    mark: float | None = None,
    mark_label: str = "",
    note: str = "",
) -> Picture:
    """Draw a histogram of each row of values. The first and last bins are centred on `ends`."""
    step = (ends[1] - ends[0]) / (cells - 1) or 1
    strips: list[Strip] = []
    for label, values in rows.items():
        places = np.rint((values[~np.isnan(values)] - ends[0]) / step).astype(np.intp)
        counts = np.bincount(places, minlength=cells).tolist()
        strips.append(Strip(label=label, counts=counts, note="" if strips else note))
    return Picture(
        strips=tuple(strips),
        ends=(labels[0], labels[1]),
        mark=None if mark is None else (mark - ends[0]) / step + 0.5,
        mark_label=mark_label,
    )


def of_tallies(
    poll: Poll, tallies: Mapping[str, Ints], *, mark: float | None = None, mark_label: str = ""
) -> Picture:
    """Draw a histogram of each tally, with its share in favour."""
    return Picture(
        strips=tuple(
            Strip(
                label=name,
                counts=tally[:-1].tolist(),
                note=f"{poll.rule.percent(poll.support(tally))} in favour",
            )
            for name, tally in tallies.items()
        ),
        ends=("Not chosen", "Chosen") if poll.option else (str(poll.scale.min), str(poll.scale.max)),
        mark=mark,
        mark_label=mark_label,
    )
