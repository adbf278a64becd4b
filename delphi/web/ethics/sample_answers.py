"""Made-up answers to any question, so that the pack can show feedback and a summary."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from math import isfinite
from random import Random

from delphi.formatting import plain
from delphi.questions.base import UNABLE, EntryError, Question
from delphi.questions.bins import Binned
from delphi.questions.conditional import SUPPOSED
from delphi.questions.quantity import Quantity
from delphi.questions.ranking import Points
from delphi.questions.rating import Rating

SAMPLE_WORDS = "(Here stands what a member of the panel wrote.)"


def _shares(names: list[str], total: int, rng: Random) -> dict[str, str]:
    drawn = Counter(rng.choices(names, k=total))
    return {name: str(drawn[name]) for name in names}


def _numbers(question: Quantity, names: list[str], rng: Random) -> dict[str, str]:
    low, high = question.limits
    low = low if isfinite(low) else min(0, high - 100)
    high = high if isfinite(high) else low + 100
    rising = list(getattr(question, "points", None) or [n for n in ("lower", "best", "upper") if n in names])
    rising = rising or names[:1]
    shares = sorted(rng.sample(range(10, 90), len(rising)))
    values = [plain(round(low + (high - low) * share / 100, 6)) for share in shares]
    others = {name: "80" for name in names if name not in rising and len(rising) + 1 == len(names)}
    return others | {SUPPOSED: values[0]} | dict(zip(rising, values, strict=True))


def _guesses(question: Question, rng: Random) -> Iterator[dict[str, str]]:
    names = [name for name in question.field_names if name not in (UNABLE, SUPPOSED)]
    if isinstance(question, Rating):
        yield {"rating": str(max(rng.choices(question.scale.points, k=2)))}
    elif isinstance(question, Binned):
        yield _shares(names, question.total, rng)
    elif isinstance(question, Points):
        yield _shares(names, question.budget, rng)
    elif isinstance(question, Quantity):
        yield _numbers(question, names, rng)
        yield {names[0]: str(rng.randint(10, 90))}
    elif question.is_prose:
        yield {names[0]: SAMPLE_WORDS}
    elif len(names) == 1:
        yield {names[0]: str(rng.randint(1, 2))}
    else:
        order = rng.sample(names, getattr(question, "top", None) or len(names))
        yield {name: str(place) for place, name in enumerate(order, 1)}
        yield {names[rng.randint(0, 1)]: "yes"}


def sample_fields(question: Question, rng: Random) -> dict[str, str]:
    """Return form fields that the question accepts. If no guess fits, the question is left blank."""
    for fields in _guesses(question, rng):
        with suppress(EntryError):
            if question.read(fields):
                return {
                    name: text for name, text in fields.items() if name in (*question.field_names, SUPPOSED)
                }
    return {}
