"""Using a quantity of a closed round as a prior. Nothing is stored: the address holds the settings."""

from collections.abc import Callable
from io import StringIO
from typing import Any, TypeVar, cast

import pandas as pd
from flask import Blueprint, abort, request
from werkzeug.wrappers import Response

from delphi.analysis.priors.export import export_prior
from delphi.analysis.priors.joint_draws import draws_of
from delphi.analysis.priors.monitoring import MOST_LOOKS, Monitoring, monitor
from delphi.analysis.priors.posterior_export import export_posterior, posterior_draws
from delphi.analysis.priors.prior import Prior, Transform, prior_of, risk_denominator
from delphi.analysis.priors.simulations import drawable_quantities, propagation_of
from delphi.analysis.priors.trial_data import Arms, Data
from delphi.analysis.priors.trial_text import read_data, read_value
from delphi.analysis.priors.updates import Update, update
from delphi.errors import Refused, located
from delphi.files.draws import write_draws
from delphi.protocol.validation import checked
from delphi.questions.quantity import Quantity
from delphi.reports import prior_text
from delphi.stats.priors.formulas import parse_constant
from delphi.web.coordinator.access import as_sentence, coordinator_page, require_sign_in
from delphi.web.coordinator.reporting.results import round_report
from delphi.web.downloads import csv_download
from delphi.web.pages import current_site
from delphi.web.summary import entry_of
from delphi.workflow.answers.results.prior_conditions import conditions_of

routes = Blueprint("priors", __name__, url_prefix="/studies/<slug>/rounds/<int:number>/items/<int:item>")
routes.before_request(require_sign_in)

T = TypeVar("T")


def _text(name: str) -> str:
    return request.args.get(name, "").strip()


def _numbers(*names: str) -> dict[str, Any]:
    """Read the numbers in those of these fields that were filled in."""
    return {name: parse_constant(_text(name)) for name in names if _text(name)}


def _values(prior: Prior, *names: str) -> dict[str, Any]:
    return {name: read_value(_text(name), prior) for name in names if _text(name)}


def _level(name: str, default: str = "90") -> float:
    if not 1 <= (level := parse_constant(_text(name).removesuffix("%") or default)) < 100:
        raise Refused("give the probability in percent, from 1 to under 100, such as 90.")
    return level / 100


def _transform() -> Transform:
    given = {"transform": _text("transform") or "none", "given": _text("given") or None}
    return checked(Transform, given | _numbers("time", "cycle", "baseline"))


def _looks(prior: Prior) -> list[Data]:
    lines, looks = [line.strip() for line in _text("looks").splitlines() if line.strip()], []
    if len(lines) > MOST_LOOKS:
        raise Refused(f"give at most {MOST_LOOKS} looks.")
    intercept_sd = parse_constant(_text("intercept_sd") or str(Arms.intercept_sd))
    for number, line in enumerate(lines, 1):
        with located(f"look {number}"):
            looks.append(read_data(line, prior, intercept_sd=intercept_sd, natural=True))
    return looks


def _update(prior: Prior) -> Update:
    looks = _looks(prior)
    return update(
        prior, looks[-1] if looks else None, level=_level("level"), **_values(prior, "threshold", "no_effect")
    )


def _monitor(prior: Prior) -> Monitoring | None:
    rules = {
        name: (value, _level(f"{name}_level", "99" if name == "stop_below" else "90"))
        for name, value in _values(prior, "stop_below", "stop_above").items()
    }
    if rules and not _looks(prior):
        raise Refused("the rules need data. Under “Update it with data”, give one line for each look.")
    return monitor(prior, _looks(prior), **rules) if rules else None


def _simulation() -> dict[str, Any]:
    if not all(value.is_integer() for value in _numbers("size", "seed").values()):
        raise Refused("the number of draws and the seed are whole numbers.")
    return {name: int(value) for name, value in _numbers("size", "seed").items()} | {
        "nearest": bool(_text("nearest"))
    }


@routes.get("/prior")
def prior(slug: str, number: int, item: int) -> Response:
    report, context = round_report(slug, number)
    entry, errors = entry_of(report, item), {}
    question = entry.question
    if not isinstance(question, Quantity) or question.family != Quantity.family:
        abort(404)

    def attempt(section: str, work: Callable[[], T]) -> T | None:
        try:
            return work()
        except Refused as refusal:
            errors[section] = as_sentence(refusal)
            return None

    judgments, conditions = report.judgments, conditions_of(current_site(), context["study"], report)
    found = attempt("scale", lambda: prior_of(judgments, question.id, _transform(), conditions))
    items, formula = attempt("formula", lambda: drawable_quantities(judgments)) or [], _text("formula")
    quantities = [cast(Quantity, judgments.plan.questions[each]) for each in items]

    def draws(own: Prior) -> Response:
        wanted = dict.fromkeys(items, Transform()) | {question.id: own.how}
        frame, out = pd.DataFrame(draws_of(judgments, conditions, wanted, **_simulation()).values), StringIO()
        if own.how.transform != "none":
            frame = frame.rename(columns={question.id: f"{question.id} ({own.scale})"})
        write_draws(frame, out)
        return csv_download(out, f"{slug}-round-{number}-draws")

    def draws_after_data(own: Prior) -> Response:
        if not (looks := _looks(own)):
            raise Refused("a posterior needs data. Give them in step 2.")
        settings = {name: value for name, value in _simulation().items() if name != "nearest"}
        write_draws(posterior_draws(own, looks[-1], **settings), out := StringIO())
        return csv_download(out, f"{slug}-round-{number}-posterior-draws")

    download = draws_after_data if _text("download") == "posterior" else draws
    if found and _text("download") and (file := attempt("export", lambda: download(found))):
        return file
    updated = found and attempt("data", lambda: _update(found))
    results: dict[str, Any] = {
        "updated": updated,
        "monitored": found and updated and attempt("rules", lambda: _monitor(found)),
        "propagated": formula
        and attempt("formula", lambda: propagation_of(judgments, conditions, formula, **_simulation())),
        "exported": found and export_prior(found),
        "posterior": found and updated and updated.data and export_posterior(found, _looks(found)[-1]),
    }
    return coordinator_page(
        "results/prior",
        entry=entry,
        risk=risk_denominator(question) is not None,
        quantities=quantities,
        risks=[each for each in quantities if risk_denominator(each) and each.id != question.id],
        say=prior_text,
        found=found,
        form=request.args,
        errors=errors,
        status=422 if errors else 200,
        **results,
        **context,
    )
