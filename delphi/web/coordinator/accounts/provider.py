"""The way to an OpenID Connect provider and back.

It starts from a link, since the pages' security policy lets no form lead to another site.
"""

import logging
from typing import Any

from flask import Blueprint, abort, current_app, flash, redirect, request, session, url_for
from flask_login import current_user
from flask_wtf.csrf import validate_csrf
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.web.coordinator.access import coordinator_page, redirect_with_message
from delphi.web.coordinator.accounts.sign_in import start_session
from delphi.web.pages import current_site
from delphi.web.security import rate_limit
from delphi.workflow.accounts import provider_accounts
from delphi.workflow.accounts.coordinators import may_set_up
from delphi.workflow.accounts.provider_accounts import Claims

log = logging.getLogger(__name__)
routes = Blueprint("provider", __name__, url_prefix="/sign-in/provider")

_PURPOSES = ("invitation", "setup", "connect")


def _client() -> Any:
    from authlib.integrations.flask_client import OAuth

    settings = current_site().settings
    if "provider" not in current_app.extensions:
        current_app.extensions["provider"] = OAuth(current_app).register(
            "provider",
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret,
            server_metadata_url=settings.oidc_metadata_url,
            client_kwargs={
                "scope": "openid email profile",
                "code_challenge_method": "S256",
                "default_timeout": 10,
            },
        )
    return current_app.extensions["provider"]


@routes.before_request
def _require_provider() -> None:
    if not current_site().settings.oidc_issuer:
        abort(404)
    rate_limit("60/minute", "provider from", request.remote_addr)


@routes.errorhandler(Refused)
def _refused(refusal: Refused) -> Response:
    return coordinator_page("accounts/not-signed-in", str(refusal), status=403)


def _ask(step: str, *arguments: str) -> Any:
    """Call the provider through Authlib, and turn any failure into words."""
    from authlib.common.errors import AuthlibBaseError
    from requests import RequestException

    try:
        return getattr(_client(), step)(*arguments)
    except (AuthlibBaseError, RequestException) as error:
        name, code = current_site().settings.oidc_name, getattr(error, "error", None)
        if code == "mismatching_state":
            raise Refused("This attempt to sign in was used already, or began in another browser.") from None
        log.warning("Signing in through the provider failed: %r", str(error)[:300])
        raise Refused(
            f"{name} did not confirm who you are." if code else f"{name} cannot be reached at present."
        ) from None


@routes.get("")
def start() -> Response:
    if purpose := {key: request.args[key][:100] for key in _PURPOSES if key in request.args}:
        # A provider may send the browser back without asking, so no other site may start tying an account.
        try:
            validate_csrf(request.args.get("csrf_token"))
        except ValueError:
            raise Refused(
                "This link works only from its own page. Go back, reload it and try again."
            ) from None
    session["purpose"] = purpose
    onward: Response = _ask("authorize_redirect", f"{current_site().base_url}/sign-in/provider/return")
    return onward


def _claims() -> Claims:
    if not (said := _ask("authorize_access_token").get("userinfo")):
        raise Refused(f"{current_site().settings.oidc_name} did not confirm who you are.")
    # A provider may keep the address out of the ID token.
    said = said if said.get("email") else {**_ask("userinfo"), **said}
    name, email = (str(said.get(key) or "") for key in ("name", "email"))
    return Claims(said["sub"], name, email, said.get("email_verified") is True)


@routes.get("/return")
def finish() -> Response:
    site, claims, purpose = current_site(), _claims(), session.pop("purpose", {})
    if "connect" in purpose:
        if not current_user.is_authenticated:
            raise Refused("Sign in first, and then connect your account under Account.")
        provider_accounts.connect(site, current_user.coordinator, claims, now=site.now())
        return redirect_with_message(f"You can now sign in with {site.settings.oidc_name}.", "account.page")
    if "setup" in purpose:
        with site.db.read() as db:
            if not may_set_up(site, db, purpose["setup"]):
                return redirect(url_for("signing_in.sign_in"))
        return start_session(provider_accounts.set_up(site, claims, now=site.now()))
    if "invitation" in purpose:
        joiner = provider_accounts.join(site, purpose["invitation"], claims, now=site.now())
        response = start_session(joiner, url_for("home.index"))
        flash("You have accepted the invitation.")
        return response
    return start_session(provider_accounts.sign_in(site, claims, now=site.now()))
