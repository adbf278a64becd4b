"""The parametric families that are fitted to judgments.

Each family transforms the quantity to an unbounded y, and describes y by a centre and a width. So one fitting
routine serves them all, and the unit plays no part.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from delphi.stats import Bools, Floats
from delphi.stats.base.numerics import capped_exp

Anchor = Literal["none", "lower", "upper", "both"]

ANCHORS: tuple[Anchor, ...] = ("none", "lower", "upper", "both")

_ROOT_3 = np.sqrt(3)


def possible_anchors(lower: Floats, upper: Floats) -> Bools:
    """Mark, for each of `ANCHORS`, the judgments that have the finite limits which it needs."""
    below, above = np.isfinite(lower), np.isfinite(upper)
    return np.array([np.ones_like(below), below, above, below & above])


def every_transform(x: Floats, lower: Floats, upper: Floats) -> Floats:
    """Map the quantity x to the unbounded y of each of `ANCHORS`. A row is not valid without its limits."""
    with np.errstate(divide="ignore", invalid="ignore"):
        below, above = np.log(np.maximum(np.array([x - lower, upper - x]), 0))
        return np.array([x, below, -above, below - above])


@dataclass(frozen=True)
class Distribution(ABC):
    """A two-parameter family. Its CDF, quantiles and density are those of the transformed value y."""

    anchor: Anchor
    """Which of the quantity's limits bound the family's support."""
    names: tuple[str, str]
    """The names of the parameters, as in R."""
    finite_variance: bool = True

    @property
    def shape(self) -> object:
        """A key that is the same for the families whose y has the same CDF."""
        return type(self)

    def possible(self, lower: Floats, upper: Floats) -> Bools:
        """Mark the judgments that have the finite limits which this family needs."""
        return np.asarray(possible_anchors(lower, upper)[ANCHORS.index(self.anchor)])

    def _log_distances(self, x: Floats, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        """Return the logarithms of the distances to the anchors, and 0 for a side without one."""
        with np.errstate(divide="ignore"):
            return (
                np.log((x - lower).clip(0)) if self.anchor in ("lower", "both") else np.zeros(1),
                np.log((upper - x).clip(0)) if self.anchor in ("upper", "both") else np.zeros(1),
            )

    def transform(self, x: Floats, lower: Floats, upper: Floats) -> Floats:
        """Map the quantity x to the unbounded y."""
        below, above = self._log_distances(x, lower, upper)
        return x if self.anchor == "none" else below - above

    def log_slope(self, x: Floats, lower: Floats, upper: Floats) -> Floats:
        """Return the logarithm of the derivative of `transform`."""
        below, above = self._log_distances(x, lower, upper)
        return np.asarray((np.log(upper - lower) if self.anchor == "both" else 0) - below - above)

    def restore(self, y: Floats, lower: Floats, upper: Floats) -> Floats:
        """Map y back to the quantity x."""
        match self.anchor:
            case "lower":
                return lower + capped_exp(y)
            case "upper":
                return upper - capped_exp(-y)
            case "both":
                return np.asarray(lower + (upper - lower) * special.expit(y))
        return y

    def scores(self, p: Floats) -> Floats:
        """Approximate (y - centre) / width at these probabilities, to give a fit its starting point."""
        return np.asarray(special.ndtri(p))

    def parameters(self, centre: Floats, width: Floats) -> tuple[Floats, Floats]:
        """Convert a centre and a width to the usual parameters, in the order of `names`."""
        return -centre if self.anchor == "upper" else centre, width

    @abstractmethod
    def cdf(self, y: Floats, centre: Floats, width: Floats) -> Floats: ...

    @abstractmethod
    def quantile(self, p: Floats, centre: Floats, width: Floats) -> Floats: ...

    @abstractmethod
    def log_density(self, y: Floats, centre: Floats, width: Floats) -> Floats: ...


def _gamma_shape(width: Floats) -> Floats:
    """Approximate the shape of the gamma distribution whose logarithm has this standard deviation."""
    variance = np.minimum(np.maximum(width * width, 1e-30), 1e30)
    return np.asarray((0.5 + np.sqrt(0.25 + variance)) / variance)


class _Normal(Distribution):
    def cdf(self, y: Floats, centre: Floats, width: Floats) -> Floats:
        return np.asarray(special.ndtr((y - centre) / width))

    def quantile(self, p: Floats, centre: Floats, width: Floats) -> Floats:
        return centre + width * self.scores(p)

    def log_density(self, y: Floats, centre: Floats, width: Floats) -> Floats:
        return np.asarray(-(((y - centre) / width) ** 2) / 2 - np.log(width * np.sqrt(2 * np.pi)))


class _Student(_Normal):
    """Student's t with 3 degrees of freedom, for which the CDF has a closed form."""

    def scores(self, p: Floats) -> Floats:
        return np.asarray(special.stdtrit(3, p))

    def cdf(self, y: Floats, centre: Floats, width: Floats) -> Floats:
        u = np.minimum(np.maximum((y - centre) / (width * _ROOT_3), -1e100), 1e100)
        return np.asarray(np.minimum(np.maximum(0.5 + (np.arctan(u) + u / (1.0 + u * u)) / np.pi, 0.0), 1.0))

    def log_density(self, y: Floats, centre: Floats, width: Floats) -> Floats:
        return np.asarray(
            np.log(2 / (np.pi * _ROOT_3 * width)) - 2 * np.log1p(((y - centre) / width) ** 2 / 3)
        )


class _Weibull(_Normal):
    def scores(self, p: Floats) -> Floats:
        return np.log(-np.log1p(-p))

    def parameters(self, centre: Floats, width: Floats) -> tuple[Floats, Floats]:
        return 1 / width, capped_exp(centre)

    def cdf(self, y: Floats, centre: Floats, width: Floats) -> Floats:
        return -np.expm1(-capped_exp((y - centre) / width))

    def log_density(self, y: Floats, centre: Floats, width: Floats) -> Floats:
        z = (y - centre) / width
        return z - capped_exp(z) - np.log(width)


class _Gamma(Distribution):
    @property
    def shape(self) -> object:
        return _Gamma, self._sign

    @property
    def _sign(self) -> int:
        return -1 if self.anchor == "upper" else 1

    def _log_mean(self, centre: Floats, width: Floats) -> Floats:
        return self._sign * centre + width**2 / (2 + width)

    def parameters(self, centre: Floats, width: Floats) -> tuple[Floats, Floats]:
        return (shape := _gamma_shape(width)), shape * capped_exp(-self._log_mean(centre, width))

    def cdf(self, y: Floats, centre: Floats, width: Floats) -> Floats:
        shape = _gamma_shape(width)
        is_mirrored = self.anchor == "upper"
        relative = (centre - y if is_mirrored else y - centre) - width * width / (2.0 + width)
        below = special.gammainc(shape, shape * capped_exp(relative))
        return np.asarray(1.0 - below if is_mirrored else below)

    def quantile(self, p: Floats, centre: Floats, width: Floats) -> Floats:
        shape = _gamma_shape(width)
        with np.errstate(divide="ignore"):
            relative = np.log(special.gammaincinv(shape, p if self._sign > 0 else 1 - p) / shape)
        return np.asarray(self._sign * (relative + self._log_mean(centre, width)))

    def log_density(self, y: Floats, centre: Floats, width: Floats) -> Floats:
        shape, u = _gamma_shape(width), np.minimum(self._sign * y - self._log_mean(centre, width), 300)
        return np.asarray(shape * (u - np.expm1(u)) + (shape * (np.log(shape) - 1) - special.gammaln(shape)))


class _Beta(Distribution):
    def parameters(self, centre: Floats, width: Floats) -> tuple[Floats, Floats]:
        width = np.maximum(width, 1e-6)  # with larger shapes, the CDF takes seconds to fit
        return _gamma_shape(width * np.sqrt(special.expit(-centre))), _gamma_shape(
            width * np.sqrt(special.expit(centre))
        )

    def cdf(self, y: Floats, centre: Floats, width: Floats) -> Floats:
        return np.asarray(special.betainc(*self.parameters(centre, width), special.expit(y)))

    def quantile(self, p: Floats, centre: Floats, width: Floats) -> Floats:
        return np.asarray(special.logit(special.betaincinv(*self.parameters(centre, width), p)))

    def log_density(self, y: Floats, centre: Floats, width: Floats) -> Floats:
        a, b = self.parameters(centre, width)
        return np.asarray(a * special.log_expit(y) + b * special.log_expit(-y) - special.betaln(a, b))


DISTRIBUTIONS: dict[str, Distribution] = {
    "normal": _Normal("none", ("mean", "sd")),
    "beta": _Beta("both", ("shape1", "shape2")),
    "gamma": _Gamma("lower", ("shape", "rate")),
    "lognormal": _Normal("lower", ("meanlog", "sdlog")),
    "weibull": _Weibull("lower", ("shape", "scale")),
    "t": _Student("none", ("location", "scale")),
    "logt": _Student("lower", ("locationlog", "scalelog"), finite_variance=False),
    "mirrorgamma": _Gamma("upper", ("shape", "rate")),
    "mirrorlognormal": _Normal("upper", ("meanlog", "sdlog")),
    "mirrorlogt": _Student("upper", ("locationlog", "scalelog"), finite_variance=False),
}
"""The families by name. Of those that fit equally well, the earlier is chosen."""
