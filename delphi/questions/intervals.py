"""The three- and four-step intervals of the IDEA protocol: lowest, highest, best, and how sure."""

from abc import abstractmethod
from collections.abc import Callable

from pydantic import Field

from delphi.errors import Refused
from delphi.formatting import from_to, number
from delphi.i18n import _
from delphi.questions.base import Answer, EntryError, Fields, Row
from delphi.questions.belief import FormStep, TailsFirst, median_step
from delphi.questions.numbers import read_typed
from delphi.questions.quantity import read_each
from delphi.stats.base.conversions import RescaledInterval, rescale_interval

_VALUES = ("lower", "best", "upper")
_WIDEST_RATIO = 1e20


def _three_steps() -> list[FormStep]:
    return [
        FormStep("lower", _("Lowest plausible value"), _("Think of what would make it low")),
        FormStep("upper", _("Highest plausible value"), _("Think of what would make it high")),
        FormStep("best", _("Best estimate"), median_step().meaning),
    ]


class IdeaInterval(TailsFirst):
    @property
    def readers(self) -> dict[str, Callable[[str], float]]:
        return dict.fromkeys(_VALUES, self.read_value)

    def read_given(self, fields: Fields) -> Answer | None:
        if values := read_each(fields, self.readers):
            self.require_rising({name: values[name] for name in _VALUES})
        return values

    @abstractmethod
    def counted(self, answer: Answer) -> dict[str, float]:
        """Return the interval that is analysed, keyed by the table's column names."""

    def stated(self, answer: Answer) -> list[tuple[float, float]]:
        row = self.counted(answer)
        return [
            (round(0.5 + side * row["confidence"] / 200, 12), row[name])
            for side, name in enumerate(_VALUES, -1)
        ]

    def rows_given(self, answer: Answer) -> list[Row]:
        return [{**self.counted(answer)}]

    def describe_given(self, answer: Answer) -> str:
        return self.ranged(*(answer[name] for name in _VALUES))

    def doubts(self, answer: Answer) -> list[str]:
        return self.slips([answer[name] for name in _VALUES])


class ThreeStep(IdeaInterval):
    kind: str = "three-step"
    confidence: float = Field(default=90, ge=50, le=100)
    """How sure, in percent, the experts are asked to be of their range."""

    @property
    def range_level(self) -> float:
        return self.confidence if self.confidence < 100 else super().range_level

    def build_steps(self) -> list[FormStep]:
        lower, upper, best = _three_steps()
        sure = _("Be %(n)s%% sure that the true value lies between these two", n=number(self.confidence))
        return [lower, upper._replace(meaning=f"{upper.meaning}. {sure}"), best]

    def counted(self, answer: Answer) -> dict[str, float]:
        return {**answer, "confidence": self.confidence}


def _read_confidence(text: str) -> float:
    percent = read_typed(text.removesuffix("%"))
    if 0.5 <= percent <= 1:
        raise Refused(_("This is in percent. If you mean %(n)s%%, write %(n)s.", n=number(100 * percent)))
    if not 50 <= percent <= 100:
        raise Refused(_("Enter 50 to 100. If you are less sure than 50%, widen your range."))
    return percent


class FourStep(IdeaInterval):
    kind: str = "four-step"
    level: float | None = Field(default=None, ge=50, le=100)
    """The confidence at which every range is restated. Without it, each counts as it was given."""

    @property
    def range_level(self) -> float:
        return self.level if self.level and self.level < 100 else super().range_level

    def build_steps(self) -> list[FormStep]:
        meaning = _("That your range holds the true value, from 50 to 100")
        return [*_three_steps(), FormStep("confidence", _("How sure are you?"), meaning, "%")]

    @property
    def readers(self) -> dict[str, Callable[[str], float]]:
        return {**super().readers, "confidence": _read_confidence}

    def read_given(self, fields: Fields) -> Answer | None:
        given = super().read_given(fields)
        if given and self.level and self.scale == "log" and given["upper"] > _WIDEST_RATIO * given["lower"]:
            raise EntryError(upper=_("This range is too wide to work with. Check both ends."))
        return given

    def _restated(self, answer: Answer, level: float) -> RescaledInterval:
        return rescale_interval(**answer, level=level, limits=self.limits, log=self.scale == "log")

    def counted(self, answer: Answer) -> dict[str, float]:
        if self.level is None:
            return answer
        new = self._restated(answer, self.level)
        raw = {f"raw_{name}": answer[name] for name in ("lower", "upper", "confidence")}
        ends = {"lower": new.lower, "best": new.best, "upper": new.upper}
        return {**ends, "confidence": self.level, **raw, "clipped": int(new.clipped)}

    def describe_given(self, answer: Answer) -> str:
        sure = number(answer["confidence"], 12)
        return _("%(answer)s, %(n)s%% sure", answer=super().describe_given(answer), n=sure)

    def remarks(self, answer: Answer) -> list[str]:
        if self.level is None or self.level == answer["confidence"]:
            return []
        new = self._restated(answer, self.level)
        counts = _(
            "So that ranges can be compared, yours counts as a range that you are %(n)s%% sure of: "
            "%(range)s.",
            n=number(self.level),
            range=from_to(number(new.lower), self.with_unit(number(new.upper))),
        )
        cut = [_("It was cut off at the limit of what is possible.")] * new.clipped
        return [" ".join([counts, *cut, _("Your own numbers are kept too.")])]
