"""Starting a draft from a template, a study file or a study, and taking a protocol away as a file."""

from typing import Any

from flask import Blueprint, request
from flask_login import current_user
from werkzeug.wrappers import Response

from delphi.errors import Refused, located
from delphi.files.study import read_uploaded_study, study_download
from delphi.protocol.editing.edits import without_imported_rounds
from delphi.protocol.editing.study_templates import templates
from delphi.web.coordinator.access import (
    coordinator_page,
    load_my_study,
    my_study,
    require_sign_in,
    show_refusal_on,
)
from delphi.web.coordinator.builder.pages import redirect_in_draft
from delphi.web.coordinator.deadlines import zones
from delphi.web.downloads import attachment
from delphi.web.pages import current_site, form_text
from delphi.workflow.drafts import editing
from delphi.workflow.studies.studies import files_of, protocol_of

routes = Blueprint("start", __name__)
routes.before_request(require_sign_in)


def starting_points() -> dict[str, Any]:
    """Return the templates and time zones that the form for a new study offers."""
    return {"templates": templates(), "zones": zones()}


@routes.get("/drafts/new")
def new(error: str | None = None) -> Response:
    return coordinator_page("builder/new", error=error, **starting_points())


@routes.post("/drafts/new")
@show_refusal_on(new)
def from_template() -> Response:
    site, given = current_site(), {"title": form_text("title"), "timezone": form_text("timezone")}
    draft = editing.start_from_template(
        site, current_user.coordinator, form_text("template"), **given, now=site.now()
    )
    return redirect_in_draft(draft, "items")


@routes.post("/drafts/upload")
@show_refusal_on(new)
def from_file() -> Response:
    site = current_site()
    if not (upload := request.files.get("file")):
        raise Refused("Choose a study file.")
    with located(f"The file {upload.filename}"):
        protocol = without_imported_rounds(read_uploaded_study(upload.read()), site.now())
    draft = editing.start_draft(site, current_user.coordinator, protocol, now=site.now())
    return redirect_in_draft(
        draft, "items", "The study file is now a draft. It holds no people: add those under Panel."
    )


@routes.post("/studies/<slug>/copy")
def from_study(slug: str) -> Response:
    site, study = current_site(), load_my_study(slug)
    draft = editing.copy_study(site, current_user.coordinator, study, now=site.now())
    return redirect_in_draft(draft, "items", "This is a copy, with its dates moved to today and no panel.")


@routes.get("/studies/<slug>/study-file")
def study_file(slug: str) -> Response:
    site = current_site()
    with site.db.read() as db:
        study = my_study(db, slug)
        protocol = without_imported_rounds(protocol_of(site, db, study), site.now())
        return attachment(*study_download(protocol, files_of(db, study.id)))
