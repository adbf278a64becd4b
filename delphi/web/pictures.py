"""The logo and the pictures in a study's texts. A picture's address is its digest, which no one can guess."""

from flask import Blueprint, Response, abort

from delphi.web.pages import current_site
from delphi.workflow.studies.appearance import find_picture

routes = Blueprint("pictures", __name__)


@routes.get("/pictures/<string(length=64):digest>")
def picture(digest: str) -> Response:
    site = current_site()
    with site.db.read() as db:
        found = find_picture(site, db, digest) or abort(404)
    headers = {"Cache-Control": "private, max-age=31536000, immutable"}
    return Response(found.content, mimetype=found.media_type, headers=headers)
