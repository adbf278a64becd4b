"""The pages that receive the files of an import."""

import re
from pathlib import PureWindowsPath

from flask import Blueprint, flash, request
from flask_login import current_user
from werkzeug.datastructures import FileStorage
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.store.models.imports import Upload
from delphi.web.coordinator.access import coordinator_page, require_sign_in
from delphi.web.coordinator.importing.pages import LIMITS, first_open_step, go_to, upload_page
from delphi.web.pages import current_site
from delphi.workflow.importing import uploads

routes = Blueprint("importing", __name__, url_prefix="/imports")
routes.before_request(require_sign_in)


def take_uploads(blueprint: Blueprint) -> None:
    @blueprint.errorhandler(413)
    def too_large(_: Exception) -> Response:
        return coordinator_page("importing/too-large", status=413, **LIMITS)


take_uploads(routes)


def _name(file: FileStorage) -> str:
    return "".join(filter(str.isprintable, PureWindowsPath(file.filename or "").name))[-100:] or "File"


def add_files(upload: Upload) -> str:
    """Add the sent files in the order of their names, and return what is wrong with any that were refused."""
    files, causes = [file for file in request.files.getlist("file") if file.filename], []
    for file in sorted(files, key=lambda f: re.sub(r"\d+", lambda n: n[0].zfill(20), _name(f).casefold())):
        try:
            uploads.add_file(current_site(), upload, _name(file), file.read())
        except Refused as refusal:
            causes.append(str(refusal))
    return " ".join(causes) if files else "Choose a file."


@routes.get("/new")
def new(error: str | None = None) -> Response:
    return coordinator_page("importing/new", error=error, **LIMITS)


@routes.post("/new")
def begin() -> Response:
    site = current_site()
    upload = uploads.start_upload(site, current_user.coordinator, now=site.now())
    causes, files = add_files(upload), uploads.choices_in(upload).files
    if not files:
        uploads.discard(site, upload)
        return new(causes)
    if causes:
        return upload_page(
            "files", upload, f"{causes} The other files are kept.", onward=first_open_step(upload)
        )
    if len(files) > 1:
        flash("Check that the files are in the order of their rounds.")
    return go_to(upload, "" if len(files) > 1 else first_open_step(upload))
