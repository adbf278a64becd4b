"""One's own account: name, ways of signing in and API tokens."""

from flask import Blueprint
from flask_login import current_user
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.web.coordinator.access import coordinator_page, redirect_with_message, require_sign_in
from delphi.web.coordinator.accounts.sign_in import form_password, start_session
from delphi.web.pages import current_site, form_text
from delphi.web.security import rate_limit
from delphi.workflow.accounts import coordinators, provider_accounts, tokens
from delphi.workflow.accounts.roles import NotAllowed

routes = Blueprint("account", __name__, url_prefix="/account")
routes.before_request(require_sign_in)


@routes.get("")
def page(error: str | None = None, new_token: str | None = None, status: int = 200) -> Response:
    site, me = current_site(), current_user.coordinator
    with site.db.read() as db:
        return coordinator_page(
            "accounts/account",
            tokens=tokens.tokens_of(db, me),
            new_token=new_token,
            is_first=coordinators.is_first_coordinator(db, me),
            is_connected=provider_accounts.connection_of(site, db, me) is not None,
            error=error,
            status=status,
        )


@routes.errorhandler(Refused)
def _refused(refusal: Refused) -> Response:
    return page(str(refusal), status=403 if isinstance(refusal, NotAllowed) else 422)


@routes.post("/name")
def rename() -> Response:
    site = current_site()
    coordinators.rename(site, current_user.coordinator, form_text("name"), now=site.now())
    return redirect_with_message("Your name is saved.", ".page")


@routes.post("/password")
def change_password() -> Response:
    site, me = current_site(), current_user.coordinator
    rate_limit("10/minute", "new password", me.id)
    old, new = form_password("current_password"), form_password("new_password")
    start_session(coordinators.change_password(site, me, old=old, new=new, now=site.now()))
    return redirect_with_message("Your password is changed, and you are signed out everywhere else.", ".page")


@routes.post("/tokens")
def issue_token() -> Response:
    site, read_only = current_site(), form_text("access") != "write"
    me, name = current_user.coordinator, form_text("token_name")
    return page(new_token=tokens.issue_token(site, me, name=name, read_only=read_only, now=site.now()))


@routes.post("/tokens/<int:id>/revoke")
def revoke_token(id: int) -> Response:
    site = current_site()
    tokens.revoke_token(site, current_user.coordinator, id, now=site.now())
    return redirect_with_message("The token is revoked.", ".page")
