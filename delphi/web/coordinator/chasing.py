"""Reminding the panel, writing to it, and rewording its standard mails."""

from io import StringIO
from typing import Any, get_args

from flask import Blueprint, request
from flask_login import current_user
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.i18n import language
from delphi.protocol.mails import MailName, MailText
from delphi.protocol.study import Protocol
from delphi.protocol.translation import languages_of
from delphi.protocol.validation import checked
from delphi.store.models.studies import Study
from delphi.web.coordinator.access import (
    current_actor,
    load_my_study,
    my_study,
    redirect_with_message,
    require_sign_in,
    show_refusal_on,
    study_page,
)
from delphi.web.coordinator.builder.mails import MAILS
from delphi.web.downloads import csv_download
from delphi.web.pages import current_site, form_number, form_text
from delphi.web.paging import Paging
from delphi.web.security import rate_limit
from delphi.workflow.mail import chasing, status
from delphi.workflow.mail.chasing import Recipients
from delphi.workflow.mail.letters.chasing import preview_for
from delphi.workflow.rounds import progress
from delphi.workflow.studies.studies import protocol_of
from delphi.workflow.studies.team_texts import wording_for, wording_in

routes = Blueprint("chasing", __name__, url_prefix="/studies/<slug>")
routes.before_request(require_sign_in)

_WORDING = f"/mail/<any({','.join(get_args(MailName))}):name>"


def _typed_words() -> MailText:
    return checked(MailText, {"subject": " ".join(form_text("subject").split()), "text": form_text("text")})


def _chosen_recipients() -> Recipients:
    given = request.form or request.args
    # The group comes after a mark, so that “no group” differs from “all groups”.
    group = given.get("group", "")
    to: chasing.To = "unfinished" if given.get("to") == "unfinished" else "everyone"
    return Recipients(to, group[1:] if group else None)


def _send_test(study: Study, name: MailName | chasing.To, words: MailText, code: str = "") -> str:
    site, reader = current_site(), current_user.coordinator
    rate_limit("10/minute", "test mail", reader.id)
    chasing.send_test(site, study, name, words, language=code, to=reader, now=site.now())
    return f"A test is on its way to {reader.email}."


@routes.post("/remind")
def remind(slug: str) -> Response:
    site, study = current_site(), load_my_study(slug)
    try:
        if chasing.remind_now(site, study, by=current_actor(), now=site.now()):
            message = status.describe_queued(site, study.id, "The reminder to those who have not finished")
        else:
            message = "A reminder was sent in the last half hour, so no second one goes."
    except Refused as refusal:
        message = f"Nothing was sent. {refusal}"
    return redirect_with_message(message, "studies.overview", slug=slug)


@routes.get("/mail/")
def write(slug: str, error: str | None = None, **shown: Any) -> Response:
    site = current_site()
    with site.db.read() as db:
        study = my_study(db, slug)
        paging = Paging(len(sent := chasing.messages_of(db, study.id)), 20)
        return study_page(
            db,
            study,
            "mail/write",
            error,
            mails=MAILS,
            recipients=_chosen_recipients(),
            round=chasing.round_to_chase(db, study, site.now()),
            groups=list(progress.by_group(db, study, None)),
            sent=paging.of(sent),
            paging=paging,
            **{"letter": None, "notice": ""} | shown,
        )


@routes.post("/mail/")
@show_refusal_on(write)
def send(slug: str) -> Response:
    site, study = current_site(), load_my_study(slug)
    recipients, words, do = _chosen_recipients(), _typed_words(), form_text("do")
    chasing.require_message(words)
    if do == "send":
        if chasing.send_message(site, study, recipients, words, by=current_actor(), now=site.now()):
            message = status.describe_queued(site, study.id, "Your message")
        else:
            message = "The same message was sent in the last half hour, so it does not go again."
        return redirect_with_message(message, ".write", slug=slug)
    if do == "download":
        out = StringIO()
        chasing.write_message_merge(site, study, recipients, words, out, by=current_actor(), now=site.now())
        return csv_download(out, f"{slug}-message")
    with site.db.read() as db:
        people = len(chasing.addressees(db, study, recipients, site.now()))
        letter = preview_for(site, db, study, recipients.to, words, current_user.coordinator)
    notice = _send_test(study, recipients.to, words) if do == "test" else ""
    return write(slug, letter=letter, people=people, notice=notice)


def _language(protocol: Protocol) -> str:
    asked = request.args.get("language", "")
    return asked if asked in protocol.translations else protocol.language


@routes.get(_WORDING)
def wording(slug: str, name: MailName, error: str | None = None) -> Response:
    site = current_site()
    with site.db.read() as db:
        study = my_study(db, slug)
        code = _language(protocol := protocol_of(site, db, study))
        own = {each: wording_in(db, study.id, protocol, name, each) for each in languages_of(protocol)}
        words = wording_for(db, study.id, protocol, name, code)
        return study_page(
            db,
            study,
            "mail/wording",
            error,
            mails=MAILS,
            name=name,
            words=own[code],
            version=chasing.wording_version(db, study, name, code),
            letter=preview_for(site, db, study, name, words, current_user.coordinator, code),
            shown=language(code),
            languages=list(map(language, own)),
            apart=[language(each).name for each, text in own.items() if each != code and text != MailText()],
        )


@routes.post(_WORDING)
@show_refusal_on(wording)
def reword(slug: str, name: MailName) -> Response:
    site, study, message = current_site(), load_my_study(slug), "Saved. It applies to all mail from now on."
    with site.db.read() as db:
        code = _language(protocol := protocol_of(site, db, study))
    words, version = _typed_words(), form_number("version")
    chasing.reword_mail(site, study, name, code, words, replaces=version, by=current_actor(), now=site.now())
    if form_text("test"):
        with site.db.read() as db:
            words = wording_for(db, study.id, protocol, name, code)
        try:
            message += f" {_send_test(study, name, words, code)}"
        except Refused as refusal:
            message += f" {refusal}"
    return redirect_with_message(message, ".wording", slug=slug, name=name, language=code)
