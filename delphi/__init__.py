"""Delphi consensus studies. The names in `__all__` are the Python library."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from delphi.version import __version__

if TYPE_CHECKING:
    from delphi.analysis import analyze
    from delphi.analysis.elicitation.fits import fit
    from delphi.analysis.elicitation.pooling import pool
    from delphi.analysis.elicitation.scores import score
    from delphi.analysis.planning.panel_plan import plan
    from delphi.analysis.priors.export import export_prior
    from delphi.analysis.priors.monitoring import monitor
    from delphi.analysis.priors.prior import prior
    from delphi.analysis.priors.simulations import draws, propagate
    from delphi.analysis.priors.trial_data import Arms, Count, Estimate
    from delphi.analysis.priors.updates import update
    from delphi.analysis.themes.suggestions import suggest_themes
    from delphi.errors import Refused
    from delphi.files.excalibur import read_excalibur
    from delphi.files.judgments import read_judgments

__all__ = [
    "Arms",
    "Count",
    "Estimate",
    "Refused",
    "__version__",
    "analyze",
    "draws",
    "export_prior",
    "fit",
    "monitor",
    "plan",
    "pool",
    "prior",
    "propagate",
    "read_excalibur",
    "read_judgments",
    "score",
    "suggest_themes",
    "update",
]

# Loaded on first use, so that `delphi --help` does not wait for pandas.
_MODULES = {
    "Refused": "delphi.errors",
    "analyze": "delphi.analysis",
    "fit": "delphi.analysis.elicitation.fits",
    "plan": "delphi.analysis.planning.panel_plan",
    "pool": "delphi.analysis.elicitation.pooling",
    "score": "delphi.analysis.elicitation.scores",
    "Arms": "delphi.analysis.priors.trial_data",
    "Count": "delphi.analysis.priors.trial_data",
    "Estimate": "delphi.analysis.priors.trial_data",
    "draws": "delphi.analysis.priors.simulations",
    "propagate": "delphi.analysis.priors.simulations",
    "export_prior": "delphi.analysis.priors.export",
    "monitor": "delphi.analysis.priors.monitoring",
    "prior": "delphi.analysis.priors.prior",
    "update": "delphi.analysis.priors.updates",
    "suggest_themes": "delphi.analysis.themes.suggestions",
    "read_excalibur": "delphi.files.excalibur",
    "read_judgments": "delphi.files.judgments",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'delphi' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    """List the library's names, so that a notebook can complete them."""
    return __all__
