"""The administrator's pages: the server's checks, its accounts, its backups and its mail server."""

import re
from typing import Any

from flask import Blueprint, request
from flask_login import current_user
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.protocol.validation import checked
from delphi.store.models.mail_server import MailAccount
from delphi.web.coordinator.access import (
    coordinator_page,
    redirect_with_message,
    require_sign_in,
    show_refusal_on,
)
from delphi.web.pages import current_site, form_text
from delphi.web.security import INVITATION_RATE, rate_limit
from delphi.workflow.accounts import invitations
from delphi.workflow.accounts.coordinators import is_first_coordinator
from delphi.workflow.accounts.roles import NotAllowed
from delphi.workflow.core.mail_problems import mail_problem
from delphi.workflow.core.mail_settings import mail_settings
from delphi.workflow.mail import setup
from delphi.workflow.mail.sending import sender_of
from delphi.workflow.ops import administration, doctor

routes = Blueprint("admin", __name__, url_prefix="/admin")

_FIELDS = {
    "host": "Server",
    "port": "Port",
    "scheme": "Connection",
    "username": "User name",
    "password": "Password",
    "sender": "Sender’s address",
    "per_minute": "Mails a minute",
}


@routes.before_request
def _require_administrator() -> Any:
    if refusal := require_sign_in():
        return refusal
    with current_site().db.read() as db:
        if not is_first_coordinator(db, current_user.coordinator):
            raise NotAllowed("Only this server’s administrator can do that.")
    return None


def _limit_connections() -> None:
    """Limit the steps that sign in to the mail server, which may lock an account that fails often."""
    rate_limit("20/hour", "server checks")


@routes.get("")
def page(error: str | None = None, *, thorough: bool = False) -> Response:
    site = current_site()
    findings = [*doctor.run_checks(site.settings, thorough=thorough)]
    with site.db.read() as db:
        return coordinator_page(
            "accounts/admin",
            error,
            findings=findings,
            thorough=thorough,
            mail_problem=mail_problem(site, db),
            sender=sender_of(site, mail_settings(site)).email,
            accounts=administration.accounts(site.settings, db),
            pending=invitations.pending(site, db, None, site.now()),
            last_backup=administration.last_backup(db),
        )


@routes.post("/checks")
def check() -> Response:
    _limit_connections()
    return page(thorough=True)


@routes.post("/invitations")
@show_refusal_on(page)
def invite() -> Response:
    site, me = current_site(), current_user.coordinator
    rate_limit(INVITATION_RATE, "invitations", me.id)
    invitations.invite(site, None, email=form_text("email"), by=me, now=site.now())
    return redirect_with_message("The invitation is made. It is listed under “Invited”.", ".page")


@routes.post("/invitations/<int:id>/withdraw")
@show_refusal_on(page)
def withdraw(id: int) -> Response:
    site = current_site()
    invitations.withdraw(site, None, id, by=current_user.coordinator, now=site.now())
    return redirect_with_message("The invitation is withdrawn. Its link no longer works.", ".page")


@routes.get("/mail")
def mail(error: str | None = None) -> Response:
    site = current_site()
    settings = mail_settings(site, fresh=True)
    with site.db.read() as db:
        account = db.get(MailAccount, 1)
        return coordinator_page(
            "accounts/mail",
            error,
            labels=_FIELDS,
            saved=account.model_dump(exclude={"password"}) if account else {},
            is_set=bool(settings.smtp_url),
            from_environment={*site.settings.model_dump(exclude_unset=True, exclude_none=True)},
            mail_problem=mail_problem(site, db),
            sender=sender_of(site, settings).email,
        )


@routes.post("/mail")
@show_refusal_on(mail)
def save_mail() -> Response:
    site, me = current_site(), current_user.coordinator
    typed = {name: value for name in _FIELDS if (value := request.form.get(name, ""))}
    try:
        form = checked(setup.MailServerForm, typed)
    except Refused as refusal:
        labelled = re.sub(r"^“(\w+)”", lambda field: _FIELDS[field[1]], str(refusal))
        raise Refused(labelled) from None
    _limit_connections()
    setup.set_mail_server(site, form, by=me, now=site.now())
    return redirect_with_message(f"Saved. The server took a test mail to {me.email}: look for it.", ".mail")


@routes.post("/mail/test")
@show_refusal_on(mail)
def test_mail() -> Response:
    site, me = current_site(), current_user.coordinator
    _limit_connections()
    setup.send_test(site, mail_settings(site, fresh=True), me, now=site.now())
    return redirect_with_message(f"The server took a test mail to {me.email}: look for it.", ".mail")


@routes.post("/mail/remove")
def remove_mail() -> Response:
    site = current_site()
    setup.remove_mail_server(site, by=current_user.coordinator, now=site.now())
    return redirect_with_message("The saved mail server and its password are deleted.", ".mail")
