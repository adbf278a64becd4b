"""Sentences and tables on updating, monitoring and exporting a prior, for commands and pages alike."""

from collections.abc import Iterable
from math import exp

from delphi.analysis.families.quantities.item_pools import Interval
from delphi.analysis.priors.export import Export
from delphi.analysis.priors.monitoring import RULE_PRIORS, Monitoring, StoppingRuleResult
from delphi.analysis.priors.simulations import Propagation
from delphi.analysis.priors.updates import PosteriorSummary, Update
from delphi.formatting import count, fixed, listed, number
from delphi.reports.plain_text import columns, printable

MOST_EXPERTS = 12
Table = list[list[str]]
_BEFORE_LOG = {
    "log odds ratio": "odds ratio",
    "log hazard ratio": "hazard ratio",
    "log ratio": "ratio",
    "logarithm": "value",
}
"""What each logarithmic scale is the logarithm of."""


def chance(p: float | None) -> str:
    """Format a probability as a percentage, which is never rounded to 0% or 100%."""
    if p is None:
        return "–"
    return "<0.1%" if p < 0.001 else ">99.9%" if p > 0.999 else f"{fixed(100 * p, 1)}%"


def value_on(scale: str, value: float) -> str:
    ratio = (
        f" ({_BEFORE_LOG[scale]} {number(exp(value))})" if scale in _BEFORE_LOG and abs(value) < 30 else ""
    )
    return number(value) + ratio


def _factor(value: float) -> str:
    return ">1,000,000" if value > 1e6 else "<0.0001" if value < 1e-4 else number(value)


def _heaviest(weights: dict[str, float]) -> set[str]:
    return set(sorted(weights, key=lambda name: -weights[name])[:MOST_EXPERTS])


def shown_views(found: Update) -> list[PosteriorSummary]:
    shown = _heaviest(found.weights)
    return [found.posterior, *(each for each in found.others if each.kind != "expert" or each.name in shown)]


def _as_ratio(scale: str, interval: Interval) -> str:
    if scale not in _BEFORE_LOG or max(-interval.p5, interval.p95) >= 30:
        return ""
    low, middle, high = (number(exp(each)) for each in (interval.p5, interval.p50, interval.p95))
    return f" So the {_BEFORE_LOG[scale]} is {middle} ({low} to {high})."


def before_data(found: Update) -> str:
    return (
        f"The pooled prior’s median and 90% interval are {found.prior}.{_as_ratio(found.scale, found.prior)}"
    )


def under_headline(found: Update) -> str:
    """State the outcome under the study's result, or return "" if that is the linear pool itself."""
    if not (lead := next((each for each in found.others if each.name == found.headline), None)):
        return ""
    when = f"After {found.data}, its" if found.data else "Its"
    said = f"The study’s result is “{lead.name}”. {when} median is {lead}.{_as_ratio(found.scale, lead)}"
    if found.threshold is None:
        return said
    return (
        f"{said} Its probability of at most {value_on(found.scale, found.threshold)} is {chance(lead.below)}."
    )


def conclusions(found: Update) -> list[str]:
    main, lines = found.posterior, [before_data(found)]
    if found.data:
        lines.append(f"After {found.data}, the median is {main}.{_as_ratio(found.scale, main)}")
    if found.threshold is not None:
        lines.append(
            f"The probability of at most {value_on(found.scale, found.threshold)} is {chance(main.below)}, "
            f"which {'reaches' if main.decision else 'does not reach'} {number(100 * found.level, 6)}%."
        )
    if main.conflict is not None:
        lines.append(f"The prior gave data this extreme a probability of {chance(main.conflict)}.")
    return lines


def robustness(found: Update) -> str:
    if found.threshold is None:
        return ""
    turned = [each for each in found.others if each.decision != found.posterior.decision]
    if not turned:
        return "The decision is the same under every prior."
    names = [each.name for each in turned if each.kind != "expert"]
    if experts := len(turned) - len(names):
        names.append(f"{experts:,} of {count(len(found.weights), 'expert')}")
    return f"The decision changes under: {'; '.join(names)}."


def views_table(found: Update) -> Table:
    rows = [
        [
            "Prior",
            "At most the threshold",
            "Reaches the level",
            "Weight",
            "Median (90% interval)",
            "Data this extreme",
        ]
    ]
    for each in shown_views(found):
        weight = chance(found.weights[each.name]) if each.kind == "expert" else "–"
        decision = {None: "–", True: "Yes", False: "No"}[each.decision]
        rows.append([each.name, chance(each.below), decision, weight, str(each), chance(each.conflict)])
    kept = [k for k in range(len(rows[0])) if any(row[k] != "–" for row in rows[1:])]
    return [[row[k] for k in kept] for row in rows]


def omitted_experts_note(experts: int) -> str:
    """Say that only the experts with most weight are shown, or return "" if all are."""
    return f"Of {experts:,} experts, the {MOST_EXPERTS} with most weight are shown." * (
        experts > MOST_EXPERTS
    )


def evidence(found: Update) -> str:
    if found.bayes_factor is None or found.no_effect is None:
        return ""
    return (
        f"The Bayes factor for the pooled prior against exactly {value_on(found.scale, found.no_effect)} is "
        f"{_factor(found.bayes_factor)}. Above 1, the data favour an effect. "
        "For normal priors centred on no effect:"
    )


def factors_table(found: Update) -> Table:
    rows = [[number(f.sd), *map(_factor, (f.either, f.lower, f.higher))] for f in found.bayes_factors]
    return [["Prior’s sd", "Either way", "Lower only", "Higher only"], *rows]


def rule_title(found: Monitoring, rule: StoppingRuleResult) -> str:
    side = "at most" if rule.side == "below" else "more than"
    value = value_on(found.scale, rule.threshold)
    return f"Stop if the probability of {side} {value} reaches {number(100 * rule.level, 6)}%"


def rule_outcome(rule: StoppingRuleResult) -> str:
    looks: dict[int | None, list[str]] = {}
    for judge, look in sorted(rule.first.items(), key=lambda pair: pair[1] or 10**6):
        looks.setdefault(look, []).append(RULE_PRIORS[judge])
    return " ".join(
        f"First met at look {look} by {listed(who)}." if look else f"Not met by {listed(who, 'or')}."
        for look, who in looks.items()
    )


def rule_table(found: Monitoring, rule: StoppingRuleResult) -> Table:
    rows = [
        [
            f"{k}. {look.data}",
            chance(each.pool),
            chance(each.flat),
            f"{each.convinced} of {len(each.experts)}",
        ]
        for k, (look, each) in enumerate(zip(found.looks, rule.readings, strict=True), 1)
    ]
    return [["Look", "Pooled prior", "Flat prior", "Experts who would stop"], *rows]


def weights_table(found: Monitoring) -> Table:
    shown = sorted(_heaviest(found.looks[-1].weights))
    rows = [[name, *(chance(look.weights[name]) for look in found.looks)] for name in shown]
    return [["Weight of", *(f"Look {k + 1}" for k in range(len(found.looks)))], *rows]


def results_table(found: Propagation) -> Table:
    return [
        ["Result", "Value"],
        ["Expected value", f"{number(found.expected)} ± {number(found.simulation_error, 2)}"],
        ["Plug-in value, from the inputs’ means", "None" if found.plug_in is None else number(found.plug_in)],
        ["Median (90% interval)", str(found.interval)],
        ["Probability above 0", chance(found.positive)],
        ["Value of perfect information", number(found.evpi)],
    ]


def inputs_table(found: Propagation) -> Table:
    rows = [[e.item, number(e.mean), chance(e.share), number(e.value_of_learning)] for e in found.inputs]
    return [["Input", "Mean", "Share of variance", "Value of learning it"], *rows]


def simulation_note(found: Propagation) -> str:
    return (
        f"From {found.draws:,} draws with seed {found.seed}; ± is the simulation’s standard error. "
        "The value of information takes the formula as the net gain of acting, against 0 for not acting."
    )


def parameters(found: Export) -> list[str]:
    return [
        f"{each}, within {fixed(each.miss, 3)} of the pool’s probabilities"
        + (f", worth {number(each.effective_sample_size)} people" if each.effective_sample_size else "")
        for each in found.refits
    ]


def _text(*blocks: Iterable[str]) -> str:
    return printable("\n\n".join(filter(None, ("\n".join(filter(None, block)) for block in blocks))))


def _heading(found: Update | Monitoring | Export) -> str:
    return f"{found.item}, round {found.round}, in {found.scale}"


def update_as_text(found: Update) -> str:
    return _text(
        [_heading(found), under_headline(found), *conclusions(found), robustness(found)],
        [*columns(views_table(found)), omitted_experts_note(len(found.weights))],
        [evidence(found), *columns(factors_table(found))] if found.bayes_factors else [],
        found.notes,
    )


def monitoring_as_text(found: Monitoring) -> str:
    rules = [
        [rule_title(found, rule), *columns(rule_table(found, rule)), rule_outcome(rule)]
        for rule in found.rules
    ]
    weights = [*columns(weights_table(found)), omitted_experts_note(len(found.looks[0].weights))]
    return _text([_heading(found)], *rules, weights, found.notes)


def propagation_as_text(found: Propagation) -> str:
    tables = (columns(results_table(found)), columns(inputs_table(found)))
    return _text([found.formula], *tables, [simulation_note(found), *found.notes])


def export_as_text(found: Export) -> str:
    pool = f"{found.name}{f', after {found.data}' * bool(found.data)}: {found.interval}"
    lead = found.headline
    first = (
        [f"The study’s result. {lead.name}: {lead.interval}", *parameters(lead), *lead.notes] if lead else []
    )
    return _text([_heading(found)], first, [pool, *parameters(found)], found.notes)
