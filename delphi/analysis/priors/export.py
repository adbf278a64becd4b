"""Exports a prior as parameters, and as code for R, Stan and PyMC."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from delphi.analysis.base.results import Result
from delphi.analysis.families.quantities.beliefs import MEDIAN_AND_90
from delphi.analysis.families.quantities.item_pools import Interval
from delphi.analysis.families.quantities.refits import Refit, refit_points
from delphi.analysis.priors.headline import headline_prior
from delphi.analysis.priors.prior import TRANSFORMS, Prior
from delphi.stats import Floats
from delphi.stats.curves.distributions import DISTRIBUTIONS
from delphi.stats.curves.exact import Cdfs
from delphi.stats.curves.fitting import FIT_TOLERANCE, CdfPoints
from delphi.stats.pooling import pools


class _Syntax(NamedTuple):
    """How each language writes a family with the parameters a and b."""

    r: str
    """The stem of R's function names, such as "norm" for rnorm and qnorm."""
    stan: str
    pymc: str
    arguments: str
    """The keyword arguments of the PyMC class."""


_SYNTAX = {
    "normal": _Syntax("norm", "normal_lpdf({z} | {a}, {b})", "Normal", "mu={a}, sigma={b}"),
    "beta": _Syntax("beta", "beta_lpdf({z} | {a}, {b})", "Beta", "alpha={a}, beta={b}"),
    "gamma": _Syntax("gamma", "gamma_lpdf({z} | {a}, {b})", "Gamma", "alpha={a}, beta={b}"),
    "lognormal": _Syntax("lnorm", "lognormal_lpdf({z} | {a}, {b})", "LogNormal", "mu={a}, sigma={b}"),
    "weibull": _Syntax("weibull", "weibull_lpdf({z} | {a}, {b})", "Weibull", "alpha={a}, beta={b}"),
    "t": _Syntax("t", "student_t_lpdf({z} | 3, {a}, {b})", "StudentT", "nu=3, mu={a}, sigma={b}"),
}


class Export(Result):
    item: str
    round: int
    scale: str
    name: str = "Linear pool"
    """What is exported."""
    data: str | None = None
    """The data that the pool was updated with, if this is its posterior."""
    interval: Interval
    """The median and 90% interval of the pool itself, not of a refit."""
    refits: tuple[Refit, ...]
    """The best single family, then a mixture if that is closer."""
    code: dict[str, str]
    """Code for the last of the refits, under the keys `r`, `stan` and `pymc`."""
    notes: tuple[str, ...]
    headline: "Export | None" = None
    """The same for the study's result, if that is not the linear pool."""


def _real_literal(number: float) -> str:
    """Write a number for code. Large whole ones get ".0", since Stan's integers have only 32 bits."""
    text = f"{number:.12g}"
    return f"{text}.0" if abs(number) >= 1e9 and text.lstrip("-").isdigit() else text


@dataclass(frozen=True)
class _Variable:
    """The random variable that the family describes, before it is shifted and scaled to the item's unit."""

    name: str
    syntax: _Syntax
    weights: list[str]
    pairs: list[list[str]]
    """The two parameters of each mixture component."""
    support: dict[str, float]
    """The family's own `lower` and `upper` ends."""
    cuts: dict[str, float]
    """The item's limits that the family would pass, where it must be truncated."""

    def in_r(self) -> list[str]:
        stem, (a, b), lines = self.syntax.r, self.pairs[0], ["n <- 10000"]
        if len(self.pairs) > 1:
            a, b = (f"c({', '.join(column)})[k]" for column in zip(*self.pairs, strict=True))
            lines.append(
                f"k <- sample({len(self.pairs)}, n, replace = TRUE, prob = c({', '.join(self.weights)}))"
            )
        rest = {"t": "3", "gamma": f"{a}, rate = {b}"}.get(stem, f"{a}, {b}")
        draw = f"r{stem}(n, {rest})"
        if self.cuts:
            at = {
                side: f"({_real_literal(x)} - {a}) / {b}" if stem == "t" else _real_literal(x)
                for side, x in self.cuts.items()
            }
            ends = {"lower": "0", "upper": "1"} | {side: f"p{stem}({x}, {rest})" for side, x in at.items()}
            lines.append(f"u <- runif(n, {', '.join(ends.values())})")
            draw = f"q{stem}(u, {rest})"
        return [*lines, f"{self.name} <- {f'{a} + {b} * ' * (stem == 't')}{draw}"]

    def in_stan(self) -> tuple[str, str]:
        """Return Stan's `parameters` and `model` blocks."""
        bounds = ", ".join(
            f"{side}={_real_literal(x)}" for side, x in sorted((self.support | self.cuts).items())
        )
        terms = [self.syntax.stan.format(z=self.name, a=a, b=b) for a, b in self.pairs]
        summed = ",\n".join(f"    log({w}) + {term}" for w, term in zip(self.weights, terms, strict=True))
        target = f"log_sum_exp({{\n{summed}\n  }})" if len(terms) > 1 else terms[0]
        return (
            f"parameters {{\n  real{f'<{bounds}>' * bool(bounds)} {self.name};\n}}",
            f"model {{\n  target += {target};\n}}",
        )

    def in_pymc(self) -> list[str]:
        z, kind = self.name, self.syntax.pymc
        arguments = [self.syntax.arguments.format(a=a, b=b) for a, b in self.pairs]
        parts = [f"pm.{kind}.dist({each})" for each in arguments]
        if len(parts) > 1:
            opening = f'{z} = pm.Mixture("{z}", w=[{", ".join(self.weights)}], comp_dists=['
            return [opening, *(f"    {part}," for part in parts), "])"]
        if self.cuts:
            bounds = self.support | self.cuts
            if kind == "StudentT":  # PyMC has no value for its CDF at infinity
                centre, scale = map(float, self.pairs[0])
                bounds = {"lower": centre - 1000 * scale, "upper": centre + 1000 * scale} | bounds
            ends = ", ".join(f"{side}={float(_real_literal(x))!r}" for side, x in sorted(bounds.items()))
            return [f'{z} = pm.Truncated("{z}", {parts[0]}, {ends})']
        return [f'{z} = pm.{kind}("{z}", {arguments[0]})']


def code_for(
    item: str, refit: Refit, lower: float, upper: float, scale: str, stage: str = "prior"
) -> dict[str, str]:
    """Write a distribution in R, Stan and PyMC, as a variable whose name starts with `stage`.

    No user text can become code: only the ASCII letters and digits of the item's id enter, as part of a name.
    """
    name = "_".join([stage, *re.findall("[A-Za-z0-9]+", item)])
    anchor = DISTRIBUTIONS[refit.family].anchor
    start = {"none": 0, "upper": upper}.get(anchor, lower)
    stretch = {"both": upper - lower, "upper": -1}.get(anchor, 1)
    moved = (start, stretch) != (0, 1)
    support = {"none": {}, "both": {"lower": 0.0, "upper": 1.0}}.get(anchor, {"lower": 0.0})
    ends = zip(("lower", "upper"), sorted((limit - start) / stretch for limit in (lower, upper)), strict=True)
    z = _Variable(
        f"{name}_raw" if moved else name,
        _SYNTAX[refit.family.removeprefix("mirror")],
        [_real_literal(each.weight) for each in refit.components],
        [[_real_literal(number) for number in each.parameters.values()] for each in refit.components],
        support,
        {side: end for side, end in ends if np.isfinite(end) and side not in support},
    )
    r, (parameters, model), pymc = z.in_r(), z.in_stan(), z.in_pymc()
    stan = [parameters, model]
    if moved:
        value = (
            f"{_real_literal(start)} {'-' if stretch < 0 else '+'} {_real_literal(abs(stretch))} * {z.name}"
        )
        value = value.removeprefix("0 + ").replace(" 1 * ", " ")
        r.append(f"{name} <- {value}")
        stan.insert(1, f"transformed parameters {{\n  real {name} = {value};\n}}")
        pymc.append(f'{name} = pm.Deterministic("{name}", {value})')
    about = f"Scale: {scale.replace('’', chr(39))}"
    return {
        "r": "\n".join([f"# {about}", *r]),
        "stan": "\n".join([f"// {about}", *stan]),
        "pymc": "\n    ".join([f"# {about}\nimport pymc as pm\n\nwith pm.Model() as model:", *pymc]),
    }


def export_points(prior: Prior, p: Floats, x: Floats, interval: Interval, stage: str) -> Export:
    """Refit points of a CDF on the prior's scale, by one family or a small mixture, and write it as code."""
    (lower, upper), notes = prior.limits, list(prior.cautions)
    refits: list[Refit] = []
    if x[0] < x[-1] and p[0] < p[-1]:
        (refits,) = refit_points(
            CdfPoints(p, x, np.array([len(p)]), np.array([lower]), np.array([upper]), np.array([False]))
        )
    if not refits or refits[-1].miss > FIT_TOLERANCE:
        notes.append(f"No formula comes within {FIT_TOLERANCE} of the pool’s probabilities. Use the draws.")
    scale = TRANSFORMS[prior.how.transform]
    return Export(
        item=prior.question.id,
        round=prior.history.now.round,
        scale=prior.scale,
        interval=interval,
        refits=tuple(refits),
        code=code_for(prior.question.id, refits[-1], lower, upper, scale, stage) if refits else {},
        notes=tuple(notes),
    )


def _export_pool(prior: Prior, curves: Cdfs, weights: Floats) -> Export:
    p, x = pools.linear_pool_points(curves, weights=weights)
    interval = Interval.of(pools.linear_quantiles(curves, MEDIAN_AND_90, weights=weights))
    return export_points(prior, p, x, interval, "prior")


def export_prior(prior: Prior) -> Export:
    """Refit the linear pool on the prior's scale, and write it as code, with any other headline."""
    found = _export_pool(prior, prior.curves, prior.weights)
    if not (lead := headline_prior(prior)):
        return found
    headline = _export_pool(replace(prior, notes=()), lead.curve, np.ones(1))
    return found.model_copy(update={"headline": headline.model_copy(update={"name": lead.name})})
