"""The first account, signing in and signing out."""

import hmac

from flask import Blueprint, abort, after_this_request, current_app, redirect, request, session, url_for
from flask_login import LoginManager, current_user, login_user, logout_user
from werkzeug.exceptions import TooManyRequests
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.store.models.studies import Coordinator
from delphi.web.coordinator.access import SignedIn, coordinator_page
from delphi.web.coordinator.expired_forms import HeldForm, hand_back
from delphi.web.pages import current_site, form_text
from delphi.web.security import rate_limit, set_cookie
from delphi.workflow.accounts.coordinators import (
    authenticate,
    create_first_coordinator,
    may_set_up,
    setup_token,
)
from delphi.workflow.accounts.sessions import end_session, open_session, session_holder

routes = Blueprint("signing_in", __name__)
logins = LoginManager()


@logins.user_loader  # type: ignore[untyped-decorator]
def _signed_in(token: str) -> SignedIn | None:
    with current_site().db.read() as db:
        coordinator = session_holder(current_site(), db, token)
    return SignedIn(coordinator, token) if coordinator else None


@logins.unauthorized_handler  # type: ignore[untyped-decorator]
def _to_sign_in() -> Response:
    if request.method == "POST":
        return hand_back()
    session["wanted"] = request.script_root + request.full_path.removesuffix("?")
    return redirect(url_for("signing_in.sign_in"))


def _known_browser_cookie(email: str) -> tuple[str, str]:
    """Return the name and value of a cookie that only says that this browser has used that account."""
    name = f"{current_app.config['SESSION_COOKIE_NAME']}-known"
    return name, current_site().links.seal("known browser", email.lower())


def _end_session() -> None:
    if current_user.is_authenticated:
        end_session(current_site(), current_user.token)
    logout_user()
    session.clear()


def start_session(coordinator: Coordinator, to: str | None = None) -> Response:
    @after_this_request
    def mark(response: Response) -> Response:
        set_cookie(response, *_known_browser_cookie(coordinator.email), days=365)
        return response

    site, wanted = current_site(), to or session.get("wanted")
    _end_session()
    login_user(SignedIn(coordinator, open_session(site, coordinator, now=site.now())))
    return redirect(wanted or url_for("home.index"), 303)


def require_passwords() -> None:
    if not (settings := current_site().settings).passwords:
        raise Refused(f"This server takes no passwords. Sign in with {settings.oidc_name}.")


def form_password(field: str = "password") -> str:
    """Read a password exactly as it was typed, or refuse it if passwords are switched off."""
    require_passwords()
    return request.form.get(field, "")


def checked_password(email: str) -> Coordinator:
    """Return the account if the typed password is right.

    A browser that has signed in before has its own rate limit, so that a stranger's guesses cannot lock the
    account's holder out.
    """
    name, mark = _known_browser_cookie(email)
    if hmac.compare_digest(request.cookies.get(name, "").encode(), mark.encode()):
        rate_limit("10/minute", "sign-in again as", mark)
    else:
        rate_limit("60/minute", "sign-in from", request.remote_addr)
        rate_limit("10/minute", "sign-in as", mark)
    return authenticate(current_site(), email, form_password())


@routes.route("/setup/<token>", methods=["GET", "POST"])
def setup(token: str) -> Response:
    site, error = current_site(), None
    with site.db.read() as db:
        if not may_set_up(site, db, token):
            abort(404)
    if request.method == "POST":
        try:
            given = {"email": form_text("email"), "name": form_text("name"), "password": form_password()}
            return start_session(create_first_coordinator(site, **given, now=site.now()))
        except Refused as refusal:
            error = str(refusal)
    return coordinator_page("accounts/setup", token=token, error=error)


@routes.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> Response:
    site, error, status, held = current_site(), None, 200, HeldForm.carried()
    if request.method == "POST":
        try:
            onward = start_session(checked_password(form_text("email")))
        except Refused as refusal:
            error, status = str(refusal), 422
        except TooManyRequests:
            error, status = "Too many attempts. Wait a minute and try again.", 429
        else:
            return coordinator_page("accounts/send-again", held=held) if held else onward
    with site.db.read() as db:
        no_account = setup_token(site, db) is not None
    return coordinator_page("accounts/sign-in", held=held, error=error, no_account=no_account, status=status)


@routes.post("/sign-out")
def sign_out() -> Response:
    _end_session()
    return redirect(url_for("signing_in.sign_in"), 303)
