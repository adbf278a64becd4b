"""The pages for writing a study's record, signing it off and downloading its files."""

from collections.abc import Hashable
from functools import partial

from flask import Blueprint, abort, redirect, request, url_for
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.protocol.record import DEVIATION, TOPICS
from delphi.store.models.studies import Study
from delphi.web.coordinator.access import (
    coordinator_page,
    current_actor,
    load_my_study,
    redirect_with_message,
    require_sign_in,
)
from delphi.web.downloads import attachment
from delphi.web.pages import current_site, form_text
from delphi.web.waiting import Jobs
from delphi.workflow.answers.profiles import list_background_answers
from delphi.workflow.record.record_files import FILES, WITH_NAMES, WORKBOOK, record_file
from delphi.workflow.record.statements import account_of, sign_off, store_statement

routes = Blueprint("record", __name__, url_prefix="/studies/<slug>/record")
routes.before_request(require_sign_in)

_jobs = Jobs[bytes]("record", at_once=2)
_TYPES = {
    "pdf": "application/pdf",
    "zip": "application/zip",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def _page(template: str, study: Study, error: str | None, **context: object) -> Response:
    site = current_site()
    with site.db.read() as db:
        account = account_of(site, db, study)
    return coordinator_page(
        f"record/{template}",
        study=study,
        protocol=account.protocol,
        account=account,
        topics=TOPICS,
        error=error,
        **context,
    )


@routes.route("", methods=["GET", "POST"])
def overview(slug: str) -> Response:
    site, study, error = current_site(), load_my_study(slug), None
    if request.method == "POST":
        try:
            sign_off(
                site,
                study,
                version=form_text("version"),
                capacity=form_text("capacity"),
                by=current_actor(),
                now=site.now(),
            )
        except Refused as refusal:
            error = str(refusal)
        else:
            return redirect_with_message(
                f"You have signed off this version as {form_text('capacity')}.", ".overview", slug=slug
            )
    return _page("overview", study, error)


@routes.route(f"/<any({', '.join(TOPICS)}):topic>", methods=["GET", "POST"])
def topic(slug: str, topic: str) -> Response:
    site, study, error = current_site(), load_my_study(slug), None
    if request.method == "POST":
        given = {name: form_text(name) for name in ("text", "day", "authoriser")}
        try:
            store_statement(site, study, topic, **given, by=current_actor(), now=site.now())
        except Refused as refusal:
            error = str(refusal)
        else:
            return redirect_with_message(
                f"Your entry under “{TOPICS[topic].title}” is in the record.", ".overview", slug=slug
            )
    with site.db.read() as db:
        people = list_background_answers(db, study.id) if topic == "conflicts" else []
    return _page("topic", study, error, name=topic, authorised=topic == DEVIATION, people=people)


def _job_key(study: Study, name: str) -> Hashable:
    """Name a file in the making. Whatever would change the file, such as an erasure, changes the key."""
    site = current_site()
    with site.db.read() as db:
        account = account_of(site, db, study)
    told = account.version, len(account.sign_offs), study.edition
    return id(site), study.id, name, told, current_actor() * (name == WITH_NAMES)


def _download(study: Study, name: str) -> Response:
    make = partial(record_file, current_site(), study, name, by=current_actor())
    try:
        content = _jobs.result(_job_key(study, name), make)
    except Refused as refusal:
        return _page("overview", study, str(refusal))
    return attachment(content, f"{study.slug}-{name}", _TYPES[name.rpartition(".")[2]])


@routes.get("/files/<name>")
def file(slug: str, name: str) -> Response:
    study = load_my_study(slug, "observer" if name == "pack.zip" else "editor")
    return _download(study, name) if name in (*FILES, WORKBOOK) else abort(404)


@routes.route("/names", methods=["GET", "POST"])
def dossier_with_names(slug: str) -> Response:
    """Make the dossier with names. Only a POST starts it, and the waiting page's GET collects it."""
    study = load_my_study(slug, "editor")
    if request.method != "POST" and _job_key(study, WITH_NAMES) not in _jobs:
        return redirect(url_for(".overview", slug=slug))
    return _download(study, WITH_NAMES)
