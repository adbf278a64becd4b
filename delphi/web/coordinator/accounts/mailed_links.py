"""The pages for accepting an invitation and for replacing a forgotten password."""

from flask import Blueprint, flash, redirect, request, url_for
from flask_login import current_user
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.store.models.studies import Coordinator, Study
from delphi.web.coordinator.access import coordinator_page
from delphi.web.coordinator.accounts.sign_in import (
    checked_password,
    form_password,
    require_passwords,
    start_session,
)
from delphi.web.pages import current_site, form_text
from delphi.web.security import rate_limit
from delphi.workflow.accounts.coordinators import find_coordinator_by_email, new_coordinator
from delphi.workflow.accounts.invitations import accept, find_invitation
from delphi.workflow.accounts.resets import ask_for_reset, reset_holder, reset_password
from delphi.workflow.core.mail_problems import mail_config_problem, mail_problem
from delphi.workflow.studies.studies import protocol_of

routes = Blueprint("mailed_links", __name__)


@routes.route("/invitation/<token>", methods=["GET", "POST"])
def join(token: str) -> Response:
    site, error = current_site(), None
    with site.db.read() as db:
        if not (invitation := find_invitation(site, db, token, site.now())):
            return coordinator_page("accounts/invitation", invitation=None, status=404)
        study = db.get(Study, invitation.study_id or 0)
        title = study and protocol_of(site, db, study).title
        account, inviter = (
            find_coordinator_by_email(db, invitation.email),
            db.get_one(Coordinator, invitation.inviter_id),
        )
    signed_in = current_user.is_authenticated and current_user.coordinator.email == invitation.email
    if request.method == "POST":
        try:
            if not account:
                joiner = new_coordinator(
                    email=invitation.email, name=form_text("name"), password=form_password()
                )
            else:
                # The link alone never opens an account: the inviter may have had it in their hands.
                joiner = account if signed_in else checked_password(invitation.email)
            accept(site, token, joiner, now=site.now())
        except Refused as refusal:
            error = str(refusal)
        else:
            to = url_for("studies.overview", slug=study.slug) if study else url_for("home.index")
            response = redirect(to, 303) if signed_in else start_session(joiner, to)
            flash(f"You have joined the team as an {invitation.role}." if study else "Your account is ready.")
            return response
    return coordinator_page(
        "accounts/invitation",
        invitation=invitation,
        token=token,
        inviter=inviter,
        title=title,
        has_account=account is not None,
        signed_in=signed_in,
        error=error,
    )


def _forgot_page(*, asked: bool = False, error: str | None = None, status: int = 200) -> Response:
    with current_site().db.read() as db:
        no_mail = mail_problem(current_site(), db) is not None
    return coordinator_page("accounts/forgot", no_mail=no_mail, asked=asked, error=error, status=status)


@routes.route("/forgot", methods=["GET", "POST"])
def forgot() -> Response:
    site = current_site()
    require_passwords()
    if asked := request.method == "POST" and not mail_config_problem(site):
        rate_limit("30/hour", "reset from", request.remote_addr)
        rate_limit("3/hour", "reset for", form_text("email").lower()[:300])
        ask_for_reset(site, form_text("email"), now=site.now())
    return _forgot_page(asked=asked)


@routes.route("/reset/<token>", methods=["GET", "POST"])
def reset(token: str) -> Response:
    site, error = current_site(), None
    try:
        with site.db.read() as db:
            holder = reset_holder(site, db, token, site.now())
    except Refused as refusal:
        return _forgot_page(error=str(refusal), status=404)
    if request.method == "POST":
        try:
            response = start_session(reset_password(site, token, form_password(), now=site.now()))
        except Refused as refusal:
            error = str(refusal)
        else:
            flash("Your new password is set.")
            return response
    return coordinator_page("accounts/reset", email=holder.email, error=error)
