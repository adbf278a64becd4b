"""Fits, pools and scores as plain text."""

from delphi.analysis.elicitation.fits import Fitting
from delphi.analysis.elicitation.scores import Performance, Scores, Variant
from delphi.analysis.families.quantities.refits import formula
from delphi.analysis.families.quantities.summary import QuantityResult
from delphi.formatting import count, fixed, listed, number, percent, quantiles
from delphi.reports.headline_text import PUBLIC_RECORD, held_the_truth, pool_rows, source
from delphi.reports.plain_text import columns, printable
from delphi.reports.report import Report

_MOST_VARIANTS = 10


def _table(rows: list[list[str]]) -> list[str]:
    return ["", *columns(rows)] if len(rows) > 1 else []


def _text(lines: list[str]) -> str:
    return printable("\n".join(lines).strip("\n"))


def fits_as_text(found: Fitting, candidates: bool) -> str:
    rows = [["Round", "Item", "Expert", "1%", "50%", "99%", "Squared error", "Curve"]]
    for fit in found.fits:
        curve = formula(fit.family, fit.parameters) if fit.parameters else "exact"
        rows.append(
            [
                str(fit.round),
                fit.question_id,
                fit.expert,
                *quantiles(fit.p1, fit.p50, fit.p99),
                fixed(fit.sse, 6),
                curve,
            ]
        )
        for name, other in fit.candidates.items() if candidates else ():
            verdict = f"misses by {fixed(other.miss, 3)}" + ("" if other.admissible else ", not admissible")
            rows.append([*[""] * 6, fixed(other.sse, 6), f"· {formula(name, other.parameters)} {verdict}"])
    lines = [*_table(rows), ""]
    if any(fit.family == "exact" for fit in found.fits):
        lines.append(
            "exact: the answer determines no family that keeps within the limits and within 0.02 of it."
        )
    lines.append(
        "gamma, lognormal and weibull describe X − min, mirror families max − X, and beta the span between."
    )
    return _text([*lines, *map(str, found.set_aside)])


def pools_as_text(report: Report) -> str:
    lines, pooling = [], report.judgments.plan.pooling
    for entry in report.entries:
        if not isinstance(r := entry.result, QuantityResult) or not (
            r.variance and r.headline and r.consensus
        ):
            continue
        lines += ["", "", f"{r.question_id}, round {r.round}: {count(r.n, 'expert')}"]
        lines.append(f"Result: {r.headline}. {source(r.headline)}.")
        level = r.headline.range.level
        typical = (
            []
            if r.consensus.agreed
            else [["Typical answer", r.consensus.figures(level), held_the_truth("consensus")]]
        )
        pools = [
            [row.name, row.interval.figures(level), row.held + " (mostly misses)" * row.mostly_misses]
            for row in pool_rows(r)
        ]
        lines += _table([["Pool", f"Median ({number(level)}% range)", "Held the truth"], *typical, *pools])
        lines += [
            "",
            f"Disagreement makes up {percent(r.variance.between_share)} of the linear pool’s variance.",
        ]
        if r.effective_experts:
            worth = number(r.effective_experts, 2)
            experts = f"{worth} independent expert{'s' * (worth != '1')}"
            lines.append(f"At a correlation of {pooling.correlation:g}, they are worth {experts}.")
        for refit in (r.weighted or r).refits:
            size = refit.effective_sample_size
            lines.append(
                f"{'Weighted linear' if r.weighted else 'Linear'} pool as {refit}: "
                f"off by at most {fixed(refit.miss, 3)}"
                + (f", effective sample size {number(size)}." if size else ".")
            )
        rows = [["Expert", "Alone", "Linear pool without them", "Weight", "Curve"]]
        for each in r.scenarios:
            weight = "equal" if each.weight is None else fixed(each.weight, 3)
            rows.append([each.expert, str(each), str(each.without or ""), weight, each.family])
        lines += [*_table(rows), *r.notes]
        if r.n > len(r.scenarios):
            lines.append(f"These are the {len(r.scenarios)} who move the pool most.")
        lines += [f"Set aside: {expert}, because {cause}." for expert, cause in r.set_aside.items()]
    return _text([*lines, "", f"Held the truth: how often that pool’s 90% range did, on {PUBLIC_RECORD}."])


def scores_as_text(scores: Scores) -> str:
    everyone: dict[str, Performance] = {**scores.experts}
    everyone |= {f"Pool, {name} weights": pool for name, pool in scores.pools.items()}
    lines = [f"Answers up to round {scores.round}"]
    if scores.calibration_items:
        items = count(len(scores.calibration_items), "calibration item")
        lines += ["", f"Cooke’s classical model: {items}, tested as {scores.n_effective}. Higher is better."]
        weights = {name: fixed(weight, 3) for name, weight in scores.pools["global"].weights.items()}
        rows = [["", "Calibration", "Information", "Truth by bin", "Global weight"]]
        left_out = {
            f"Pool, {name} weights, item left out": pool.item_left_out
            for name, pool in scores.pools.items()
            if pool.item_left_out
        }
        rows += [
            [
                name,
                number(own.calibration),
                fixed(own.information or 0, 3),
                " ".join(map(str, own.bins)),
                weights.get(name, ""),
            ]
            for name, own in (everyone | left_out).items()
            if own.calibration is not None
        ]
        cutoffs = [
            f"{number(scores.pools[name].cutoff or 0)} for {name} weights" for name in ("global", "item")
        ]
        lines += [*_table(rows), "", f"The cut-off is {listed(cutoffs)}."]
        if left_out:
            lines.append(
                "Judge the weighted pools with the item left out. Their other scores come from the answers "
                "that set the weights, and flatter them."
            )
    rules = ["Quadratic", "Logarithmic", "Spherical"]
    quantities, events = (
        [["Quantities", "n", *rules, "In 90% range", "Interval score"]],
        [["Events", "n", *rules]],
    )
    for name, own in everyone.items():
        for rows, got in ((quantities, own.quantities), (events, own.events)):
            if got:
                rows.append(
                    [
                        name,
                        str(got.n),
                        *(fixed(v, 3) for v in (got.quadratic, got.logarithmic, got.spherical)),
                    ]
                )
        if own.quantities:
            quantities[-1] += [percent(own.quantities.coverage), fixed(own.quantities.interval_score, 3)]
    lines += [*_table(quantities), *_table(events), ""]
    lines.append("Higher is better" + (", except for the interval score." if len(quantities) > 1 else "."))
    lines += _variants(scores.robustness, "items") + _variants(scores.expert_robustness, "expert")
    return _text([*lines, "", *scores.notes])


def _variants(variants: tuple[Variant, ...], what: str) -> list[str]:
    if not variants:
        return []
    worst = sorted(variants, key=lambda each: each.calibration)
    rows = [[f"Global pool without {what}", "Calibration", "Information"]]
    rows += [
        [", ".join(v.left_out), number(v.calibration), fixed(v.information, 3)]
        for v in worst[:_MOST_VARIANTS]
    ]
    more = f"The {_MOST_VARIANTS} worst of {len(worst):,}. The best has {number(worst[-1].calibration)}."
    return [*_table(rows), *[more] * (len(worst) > _MOST_VARIANTS)]
