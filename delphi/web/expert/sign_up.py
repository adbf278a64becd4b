"""Pages for people who hold no link: signing up, and asking for a lost one.

Each says the same whether or not an address is on a panel.
"""

from collections.abc import Callable
from typing import Any

from flask import Blueprint, Response, abort, request
from sqlmodel import Session

from delphi.errors import Refused
from delphi.files.lists.panel import read_address
from delphi.i18n import DEFAULT, _, shipped_languages, spoken
from delphi.protocol.study import Protocol
from delphi.protocol.translation import languages_of, screening_options
from delphi.store.models.panel import SignUp
from delphi.store.models.studies import Study
from delphi.web.pages import current_site, form_text, page
from delphi.web.security import rate_limit
from delphi.workflow.core.mail_problems import mail_problem
from delphi.workflow.panel import sign_ups
from delphi.workflow.panel.addresses import request_links
from delphi.workflow.studies.studies import protocol_of, translated_protocol

routes = Blueprint("signing_up", __name__)


def _protocol(db: Session, study_id: int, chosen: str = "") -> Protocol:
    site, study = current_site(), db.get_one(Study, study_id)
    own = protocol_of(site, db, study)
    language = chosen or request.accept_languages.best_match(languages_of(own)) or own.language
    spoken.set(language)
    return translated_protocol(site, db, study, language)


def _ask_address(template: str, send: Callable[[str], None], **context: Any) -> Response:
    error, sent = None, False
    if request.method == "POST":
        rate_limit("30/minute", "address from", request.remote_addr)
        try:
            email = read_address(form_text("email"))
        except Refused:
            error = _("That is not an email address. Check it and try again.")
        else:
            send(email)
            sent = True
    with current_site().db.read() as db:
        no_mail = mail_problem(current_site(), db)
    sent, status = sent and not no_mail, 422 if error else 200
    return page(
        template, email=form_text("email"), error=error, sent=sent, no_mail=no_mail, status=status, **context
    )


@routes.route("/lost", methods=["GET", "POST"])
def lost() -> Response:
    site = current_site()
    spoken.set(request.accept_languages.best_match(shipped_languages()) or DEFAULT)
    return _ask_address("expert/lost.html", lambda email: request_links(site, email, now=site.now()))


@routes.route("/join/<token>", methods=["GET", "POST"])
def join(token: str) -> Response:
    site = current_site()
    with site.db.read() as db:
        sign_up = sign_ups.find_sign_up(site, db, token) or abort(404)
        study, is_open = _protocol(db, sign_up.study_id), sign_ups.accepts_sign_ups(db, sign_up)
    if not is_open:
        return page("expert/join.html", study=study, appearance=study.appearance, is_open=False)

    def send(email: str) -> None:
        # Anyone can cause this mail, so it has an overall limit, which no one network address can use up.
        rate_limit("500/hour", "sign-up from", sign_up.study_id, request.remote_addr)
        rate_limit("1000/hour", "sign-up", sign_up.study_id)
        sign_ups.ask_to_join(site, sign_up.study_id, email, now=site.now())

    return _ask_address("expert/join.html", send, study=study, appearance=study.appearance, is_open=True)


@routes.route("/confirm/<token>", methods=["GET", "POST"])
def confirm(token: str) -> Response:
    site, error = current_site(), None
    with site.db.read() as db:
        applicant = sign_ups.find_applicant(site, db, token, now=site.now()) or abort(404)
        study = _protocol(db, applicant.study_id, applicant.language)
        groups = db.get_one(SignUp, applicant.study_id).groups
    done, approved, questions = applicant.confirmed, False, study.screening.questions
    answers = {each.id: form_text(f"screening.{each.id}") for each in questions}
    if request.method == "POST" and not done:
        rate_limit("30/minute", "applicant", applicant.id)
        try:
            given = {"name": form_text("name"), "group": form_text("group")}
            approved = sign_ups.confirm(site, applicant, **given, answers=answers, now=site.now())
            done = True
        except Refused as refusal:
            error = str(refusal)
    return page(
        "expert/confirm.html",
        study=study,
        appearance=study.appearance,
        email=applicant.email,
        groups=groups,
        options={each.id: screening_options(study, each, spoken.get()) for each in questions},
        faults=sign_ups.screening_faults(study.screening, answers) if error else {},
        form=request.form,
        done=done,
        approved=approved,
        error=error,
        status=422 if error else 200,
    )
