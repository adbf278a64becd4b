"""Error pages in plain words."""

from math import ceil

from flask import Flask, request
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException, TooManyRequests
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.i18n import _, ngettext
from delphi.logs import rate_limited_log
from delphi.store.connections.failures import OUTAGE
from delphi.web.api.problems import problem
from delphi.web.coordinator.access import coordinator_page, needs_sign_in
from delphi.web.coordinator.expired_forms import hand_back, written_texts
from delphi.web.pages import page
from delphi.workflow.accounts.roles import NotAllowed

log = rate_limited_log(__name__)


def _is_for_coordinator() -> bool:
    """Say whether the request is a coordinator's. A mistyped address has no route, so its path decides."""
    return needs_sign_in() or request.path.startswith(("/studies/", "/drafts/", "/imports/"))


def _describe(error: Exception) -> tuple[int, str, str]:
    """Return the status, the heading and the advice for an error."""
    back = _("Go back, and what you typed should still be there.")
    match error:
        case NotAllowed():
            return 403, "Your role does not allow that", str(error)
        case Refused():
            return 409, _("That could not be done"), str(error)
        case HTTPException(code=404) if _is_for_coordinator():
            return 404, "There is no such page", "It may belong to a study whose team you are not on."
        case HTTPException(code=404):
            advice = _("Check that the whole link was copied. If you have a newer mail, use its link.")
            return 404, _("This link does not work"), advice
        case HTTPException(code=413) if request.mimetype == "multipart/form-data":
            return 413, "That file is too large", f"Nothing was saved. {back} Choose a smaller file."
        case HTTPException(code=413):
            advice = f"{_('Nothing was saved.')} {back} {_('Shorten it and try again.')}"
            return 413, _("That is too much text"), advice
        case TooManyRequests(retry_after=seconds):
            minutes = ceil(seconds / 60) if isinstance(seconds, int) else 1
            wait = ngettext(
                "Wait %(num)s minute and try again.",
                "Wait %(num)s minutes and try again.",
                minutes,
                num=minutes,
            )
            return 429, _("Too many attempts"), f"{wait} {back}"
        case HTTPException(code=int(status)) if status < 500:
            return status, error.name, error.description or ""
    # The route's name is logged, since its address may hold an expert's link.
    log.error("%s failed.", request.endpoint, exc_info=error)
    advice = f"{_('What was saved before is safe.')} {_('Try again in a moment.')}"
    return 503 if isinstance(error, OUTAGE) else 500, _("Something went wrong on our side"), advice


def _unsaved() -> list[tuple[str, str]]:
    """Return the failed form's fields to send again, since a browser's Back button may lose them."""
    has_secret = any(name.endswith(("password", "passphrase")) for name in request.form)
    has_file = any(file.filename for file in request.files.values())
    return [] if has_secret or has_file else list(request.form.items(multi=True))


def _as_json(error: Exception, status: int) -> Response:
    if not isinstance(error, HTTPException):
        return problem(
            status, str(error) if isinstance(error, Refused) else "The server failed. See its log."
        )
    # Retry-After and Allow are among the headers.
    headers = {name: value for name, value in error.get_headers() if name != "Content-Type"}
    return problem(status, error.description or error.name, headers=headers)


def register(app: Flask) -> None:
    @app.errorhandler(Exception)
    def explain(error: Exception) -> Response:
        if isinstance(error, CSRFError):
            return hand_back()
        status, heading, advice = _describe(error)
        if request.path.startswith("/api/"):
            return _as_json(error, status)
        # A coordinator's error page keeps its navigation, unless the database may have failed.
        if _is_for_coordinator() and status < 500:
            texts = [] if status == 413 else written_texts()
            return coordinator_page("problem", status=status, heading=heading, advice=advice, texts=texts)
        unsaved = _unsaved() if status >= 500 else []
        return page(
            "problem.html",
            status=status,
            heading=heading,
            advice=advice,
            unsaved=unsaved,
            is_lost=status == 404,
        )
