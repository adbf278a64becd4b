"""A study's logo, pictures and information sheets. A file's address is its digest, which no one can guess."""

from io import BytesIO

from flask import Blueprint, Response, abort, send_file

from delphi.protocol.welcome.pictures import Picture
from delphi.questions.dossier import Attachment
from delphi.web.pages import current_site
from delphi.workflow.studies.appearance import find_own_file

routes = Blueprint("files", __name__)


def file_reply(file: Attachment, content: bytes) -> Response:
    """Send a file. Only a picture that was redrawn is shown in the browser, and all else is a download."""
    is_shown = isinstance(file, Picture)
    reply = send_file(BytesIO(content), file.media_type, as_attachment=not is_shown, download_name=file.file)
    reply.headers["Cache-Control"] = "private, max-age=31536000, immutable" if is_shown else "no-store"
    return reply


@routes.get("/files/<digest>")
def own_file(digest: str) -> Response:
    site = current_site()
    with site.db.read() as db:
        return file_reply(*find_own_file(site, db, digest) or abort(404))
