"""An upload's files, and how far its import has come."""

from flask import flash, redirect, url_for
from werkzeug.wrappers import Response

from delphi.store.models.imports import Upload
from delphi.store.models.studies import Study
from delphi.web.coordinator.importing.pages import first_open_step, go_to, upload_page, upload_routes
from delphi.web.coordinator.importing.start import add_files, take_uploads
from delphi.web.pages import current_site, form_text
from delphi.workflow.importing import uploads
from delphi.workflow.importing.jobs import retry_import

routes = upload_routes("upload")
take_uploads(routes)


@routes.get("/")
def files(upload: Upload, error: str | None = None) -> Response:
    return upload_page("files", upload, error, onward=first_open_step(upload))


@routes.post("/")
def add(upload: Upload) -> Response:
    return files(upload, causes) if (causes := add_files(upload)) else go_to(upload, "")


@routes.post("/order")
def arrange(upload: Upload) -> Response:
    if key := form_text("remove"):
        uploads.remove_file(current_site(), upload, key)
    else:
        uploads.move_up(current_site(), upload, form_text("up"))
    return go_to(upload, "")


@routes.post("/discard")
def discard(upload: Upload) -> Response:
    uploads.discard(current_site(), upload)
    flash("The uploaded files are deleted.")
    return redirect(url_for("home.index"), 303)


@routes.get("/progress")
def progress(upload: Upload) -> Response:
    if upload.state == uploads.OPEN:
        return go_to(upload, "")
    if upload.state != uploads.IMPORTED:
        response = upload_page("progress", upload)
        if upload.state == uploads.QUEUED:
            response.headers["Refresh"] = "2"
        return response
    with current_site().db.read() as db:
        slug = db.get_one(Study, upload.study_id).slug
    flash("The import is done, and the uploaded files are deleted.")
    return redirect(url_for("studies.overview", slug=slug), 303)


@routes.post("/progress")
def retry(upload: Upload) -> Response:
    retry_import(current_site(), upload)
    return go_to(upload, "progress")
