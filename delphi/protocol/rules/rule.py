"""Consensus rules: an ordered list of outcomes, each with the protocol's label, a condition and a verdict."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    StringConstraints,
    field_validator,
    model_serializer,
    model_validator,
)

from delphi.formatting import listed, percent, plain, rounded
from delphi.protocol.conditions.evaluation import FEWEST_ANSWERS as FEWEST_ANSWERS
from delphi.protocol.conditions.evaluation import QUARTILES as QUARTILES
from delphi.protocol.conditions.evaluation import Sample, truth
from delphi.protocol.conditions.parser import parse_condition
from delphi.protocol.conditions.parts import (
    NAMED_ANSWERS,
    UNBANDED,
    Answers,
    Comparison,
    Condition,
    Scope,
    Scoped,
    scopes,
    walk,
)
from delphi.protocol.conditions.parts import Verdict as Verdict
from delphi.protocol.rules.outcomes import NO_RULE, TOO_FEW, USUAL_LABELS, DecisionList, Outcome
from delphi.protocol.rules.preset_conditions import preset_conditions
from delphi.protocol.rules.presets import rule_presets
from delphi.questions.base import Spec
from delphi.questions.scales import Scale, Span
from delphi.stats import Floats, Ints
from delphi.stats.ratings.descriptives import Counts, Interpolation

VERDICTS: dict[int, Verdict] = {1: "in", 0: "none", -1: "out"}
"""The verdicts by the numbers that stand for them in arrays."""

CUSTOM = "custom"
"""The name of a rule that a protocol writes out for itself."""
MOST_OUTCOMES = 12

Label = Annotated[str, StringConstraints(max_length=60), AfterValidator(lambda text: " ".join(text.split()))]

_PRESET_METHODS = ("share", "rand", "ipras", "median-iqr", "cvi", "cvr")
_ONLY_FOR = {
    **dict.fromkeys(("threshold", "strict", "can_exclude"), _PRESET_METHODS),
    "against": ("share",),
    "band": ("share", "cvi", "cvr"),
    "median": ("median-iqr",),
    "iqr": ("median-iqr",),
    "outcomes": ("conditions",),
}
_LABELS = ("in_label", "out_label", "none_label")


@cache
def common_rules() -> tuple["Rule", ...]:
    return tuple(Rule(name=name) for name, preset in rule_presets().items() if preset.get("common"))


def common_samples(tallies: Counts, scale: Scale) -> list[tuple["Rule", Sample]]:
    """Pair each common rule with its view of the tallies. Those that count alike share their statistics."""
    alike = {(rule.percentiles, rule.count_unable): rule for rule in common_rules()}
    samples = {key: rule.sample(tallies, scale) for key, rule in alike.items()}
    return [(rule, samples[rule.percentiles, rule.count_unable]) for rule in common_rules()]


@lru_cache(maxsize=4_096)  # A small panel gives the same few tallies over many items.
def common_verdicts(counts: tuple[int, ...], scale: Scale) -> Mapping[str, Verdict]:
    """Judge a tally by each common rule."""
    return {rule.name: rule.judge(sample).verdict for rule, sample in common_samples(np.array(counts), scale)}


class WrittenOutcome(Spec):
    """One of a rule's outcomes, as a study file gives it."""

    label: Label = ""
    when: str = ""
    """Its condition. The last outcome may have none, and then applies to all the rest."""
    verdict: Verdict

    @field_validator("when")
    @classmethod
    def _can_be_read(cls, when: str) -> str:
        if when := " ".join(when.split()):
            parse_condition(when)
        return when


def long_form(rule: str) -> dict[str, str]:
    """Return the settings of a rule that is given as a preset's name, or as just its condition for in."""
    return {"in": rule} if re.search("[<>=≥≤(]", rule) else {"name": rule}


def _with_outcomes(given: dict[str, Any]) -> dict[str, Any]:
    """Turn the short form, with the keys `in` and `out`, into a list of outcomes."""
    if "outcomes" in given or "in" not in given:
        raise ValueError(
            "give a condition for “in”, and if you wish one for “out”, or else a list of “outcomes”"
        )
    for verdict in given.keys() & {"in", "out"}:
        parse_condition(str(given[verdict]))
    outcomes = [{"when": given[verdict], "verdict": verdict} for verdict in ("in", "out") if verdict in given]
    return {key: value for key, value in given.items() if key not in ("in", "out")} | {"outcomes": outcomes}


class Rule(Spec):
    """A protocol's own outcomes, or a preset of `config/rules.toml` with any of its settings changed."""

    name: str = "comet"
    method: Literal["share", "rand", "ipras", "median-iqr", "cvi", "cvr", "conditions", "none"] = "share"
    threshold: float = 70
    """The percentage that must be in favour. It also decides choices, whatever the method."""
    strict: bool = False
    """Whether the threshold must be passed, not just reached."""
    against: float = Field(default=100, gt=0, le=100)
    """The percentage at the other end must be under this."""
    band: Span | None = None
    """The ratings that are in favour, if not the scale's high band."""
    median: float | None = None
    """The least median of an item that is in, if not the start of the high band."""
    iqr: float | None = Field(default=None, ge=0)
    """The widest interquartile range, if not a quarter of the scale."""
    can_exclude: bool = True
    """Whether the mirror image of the rule puts an item out."""
    percentiles: Interpolation = "linear"
    groups: Literal["panel", "each", "any"] = "panel"
    count_unable: bool = False
    """Whether "unable to score" is in the denominator of shares."""
    outcomes: tuple[WrittenOutcome, ...] = Field(default=(), max_length=MOST_OUTCOMES)
    in_label: Label = ""
    out_label: Label = ""
    none_label: Label = ""
    """The protocol's words for the three verdicts, where an outcome has no label of its own."""

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, given: Any) -> Any:
        given = long_form(given) if isinstance(given, str) else given
        if not isinstance(given, dict):
            return given
        if given.keys() & {"in", "out"}:
            given = _with_outcomes(given)
        usual = CUSTOM if given.get("outcomes") else "share" if "threshold" in given else "comet"
        name = str(given.get("name", usual)).strip().lower()
        if name not in (*rule_presets(), CUSTOM):
            raise ValueError(f"“{name}” is not a rule. Choose {listed(list(rule_presets()), 'or')}")
        preset = rule_presets().get(name, {"method": "conditions"})
        return {**{key: preset[key] for key in preset if key in cls.model_fields}, **given, "name": name}

    @field_validator("threshold", "against", mode="before")
    @classmethod
    def _without_its_sign(cls, given: Any) -> Any:
        return given.strip().removesuffix("%") if isinstance(given, str) else given

    @field_validator("threshold")
    @classmethod
    def _is_a_percentage(cls, threshold: float) -> float:
        if not 1 < threshold <= 100:
            raise ValueError("give a percentage above 1 and up to 100, such as 75")
        return threshold

    @model_validator(mode="after")
    def _settings_apply(self) -> Self:
        if self.outcomes and self.method != "conditions":
            raise ValueError(f"give either the rule “{self.name}” or your own conditions, not both")
        for setting, methods in _ONLY_FOR.items():
            if self.method not in methods and getattr(self, setting) != Rule.model_fields[setting].default:
                raise ValueError(f"“{setting}” is not a setting of the rule “{self.name}”")
        if self.strict and self.threshold == 100:
            raise ValueError("no share is over 100%. Lower the threshold, or leave out “strict”")
        return self

    @model_validator(mode="after")
    def _outcomes_can_apply(self) -> Self:
        if self.method == "conditions" and not (self.outcomes and self.outcomes[0].when):
            raise ValueError("it needs an outcome with a condition")
        if not all(each.when for each in self.outcomes[:-1]):
            raise ValueError("only the last outcome may have no condition")
        if self.groups != "panel" and any(isinstance(part, Scoped) for part in self.parts):
            raise ValueError("its conditions say where they hold, so leave out “groups”")
        verdicts = {TOO_FEW.label.casefold(): "too few"}
        for outcome in self.possible_outcomes:
            if verdicts.setdefault(outcome.label.casefold(), outcome.verdict) != outcome.verdict:
                raise ValueError(f"the label “{outcome.label}” would mean two things")
        return self

    @model_serializer(mode="wrap")
    def _settings_in_use(self, handler: SerializerFunctionWrapHandler, info: SerializationInfo):  # type: ignore[no-untyped-def]
        if info.exclude_defaults:  # A setting that is left out would be read back as the preset's.
            return self.model_dump(mode=info.mode, exclude_none=info.exclude_none)
        unused = {"outcomes"} if self.has_settings else _ONLY_FOR.keys() - {"outcomes"}
        preset = rule_presets().get(self.name, {})
        unused |= {key for key in _LABELS if not getattr(self, key) and key not in preset}
        return {key: value for key, value in handler(self).items() if key not in unused}

    @property
    def decides(self) -> bool:
        """False if the protocol has no rule, and only describes the answers."""
        return self.method != "none"

    @property
    def has_settings(self) -> bool:
        """Whether its conditions follow from settings such as `threshold`, and are not written out."""
        return self.method in _PRESET_METHODS

    def outcome_for(self, verdict: Verdict) -> Outcome:
        return Outcome(getattr(self, f"{verdict}_label") or USUAL_LABELS[verdict], verdict)

    def _written(self) -> Iterator[tuple[Outcome, Condition | None]]:
        for each in self.outcomes:
            outcome = Outcome(each.label, each.verdict) if each.label else self.outcome_for(each.verdict)
            yield outcome, parse_condition(each.when) if each.when else None

    @cached_property
    def parts(self) -> list[Condition]:
        """Every part of the protocol's own conditions. A preset with settings has none."""
        return [part for _, condition in self._written() if condition for part in walk(condition)]

    @cached_property
    def uses_moments(self) -> bool:
        """Whether a condition is about the mean or the spread round it, which reports must then show."""
        return any(isinstance(p, Comparison) and p.statistic in ("mean", "sd", "cv") for p in self.parts)

    @cached_property
    def by_group(self) -> bool:
        """Whether any condition is asked of groups."""
        return self.groups != "panel" or any(scopes(part, "group") for part in self.parts)

    @cached_property
    def named_groups(self) -> list[str]:
        return list(dict.fromkeys(s.name for part in self.parts for s in scopes(part, "group") if s.name))

    @cached_property
    def possible_outcomes(self) -> list[Outcome]:
        """The distinct outcomes, in the rule's order."""
        return list(dict.fromkeys(self.on(Scale()).outcomes[:-1])) if self.decides else []

    def on(self, scale: Scale | None) -> DecisionList:
        """Write out the rule for a scale. Only a preset's conditions depend on it."""
        bands = (scale.bands["low"], scale.bands["high"]) if scale else None
        if bands not in self._written_out:
            self._written_out[bands] = _decision_list(self, scale)
        return self._written_out[bands]

    @cached_property
    def _written_out(self) -> dict[tuple[range, range] | None, DecisionList]:
        return {}

    def sample(
        self,
        tallies: Counts,
        answers: Scale | Floats,
        groups: Sequence[str] | None = None,
        *,
        is_log: bool = False,
    ) -> Sample:
        """Describe tallies for this rule. With `groups`, the axis before the last runs over them."""
        scale = answers if isinstance(answers, Scale) else None
        return Sample(
            tallies if groups is None else tallies.sum(axis=-2),
            np.arange(answers.min, answers.max + 1.0) if isinstance(answers, Scale) else answers,
            scale,
            is_log,
            by_group=None if groups is None else tallies,
            groups=() if groups is None else groups,
            percentiles=self.percentiles,
            count_unable=self.count_unable,
        )

    def apply(self, sample: Sample) -> Ints:
        """Return the position of each tally's outcome among `on(scale).outcomes`."""
        return self.on(sample.scale).apply(lambda condition: truth(condition, sample), sample.n.shape)

    def judge(self, sample: Sample) -> Outcome:
        """Return the outcome of a single tally."""
        return self.on(sample.scale).decide(lambda condition: truth(condition, sample))

    def verdicts(self, tallies: Counts, scale: Scale, groups: Sequence[str] | None = None) -> Ints:
        """Return each tally's verdict as a number. A tally counts each scale point, and then "unable".

        With `groups`, the axis before the last runs over them. Without, a tally stands for every group.
        """
        return self.on(scale).signs[self.apply(self.sample(tallies, scale, groups))]

    @property
    def title(self) -> str:
        """The preset's title, unless the share that is needed differs from the preset's."""
        preset = rule_presets().get(self.name, {"title": "The protocol’s own"})
        has_own_limits = any(
            getattr(self, key) != preset.get(key, Rule.model_fields[key].default)
            for key in ("threshold", "against")
        )
        if self.method == "share" and (has_own_limits or "title" not in preset):
            limit = f", under {plain(self.against)}% against" if self.against < 100 else ""
            return f"{'Over' if self.strict else 'At least'} {plain(self.threshold)}%{limit}"
        return str(preset.get("title", self.name))

    @cached_property
    def _share_limits(self) -> set[Any]:
        own = [p.limit for p in self.parts if isinstance(p, Comparison) and p.statistic == "share"]
        return set(map(rounded, (self.threshold, self.against) if self.has_settings else own))

    def percent(self, share: float) -> str:
        """Format a share, with a decimal if rounding would put it on one of the rule's limits."""
        on_limit = share < 1 and rounded(100 * share) in self._share_limits
        return percent(share, 1 if on_limit else 0)

    @cached_property
    def supporting(self) -> list[Comparison]:
        """For each outcome that is in, the first part that asks for enough of some answers."""
        found = (
            next((part for part in walk(condition) if _asks_for_enough(part)), None)
            for outcome, condition in self._written()
            if condition and outcome.verdict == "in"
        )
        return [part for part in found if isinstance(part, Comparison)]

    def in_favour(self, scale: Scale) -> range:
        """Return the ratings whose share is reported as support."""
        if self.supporting:
            return _points(self.supporting[0].answers, scale)
        return self.band.points if self.band else scale.bands["high"]

    def opposed(self, scale: Scale) -> range:
        """Return the ratings that count against. For a preset, they mirror those in favour."""
        favoured = self.in_favour(scale)
        if self.supporting:
            named = (_points(part.answers, scale) for part in self.parts if isinstance(part, Comparison))
            return next((each for each in named if each and not set(each) & set(favoured)), range(0))
        if favoured == scale.bands["high"]:
            return scale.bands["low"]
        low, high = (scale.min + scale.max - end for end in (favoured[-1], favoured[0]))
        if low <= favoured[0]:
            return range(low, min(high + 1, favoured[0]))
        return range(max(low, favoured[-1] + 1), high + 1)


def _asks_for_enough(part: Condition) -> bool:
    if not isinstance(part, Comparison) or part.answers in (None, *UNBANDED):
        return False
    return part.operator[0] == ("<" if part.statistic == "binomial_p" else ">")


def _points(answers: Answers | None, scale: Scale) -> range:
    if isinstance(answers, tuple):
        return range(int(answers[0]), int(answers[1]) + 1)
    return scale.bands[NAMED_ANSWERS[answers]] if answers in NAMED_ANSWERS else range(0)


def _decision_list(rule: Rule, scale: Scale | None) -> DecisionList:
    otherwise = rule.outcome_for("none") if rule.decides else NO_RULE
    if rule.has_settings:
        conditions = preset_conditions(rule, scale or Scale())
        return DecisionList(tuple((rule.outcome_for(v), c) for v, c in conditions.items()), otherwise)
    cases = []
    for outcome, condition in rule._written():
        if condition is None:
            otherwise = outcome
        else:
            is_plain = rule.groups == "panel"
            cases.append((outcome, condition if is_plain else Scoped(Scope("group", rule.groups), condition)))
    return DecisionList(tuple(cases), otherwise)


NONE = Rule(name="none")
"""The rule of a protocol that has none."""
