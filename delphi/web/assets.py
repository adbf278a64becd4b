"""The style sheet and the script: one request each, under a name that changes with the content."""

import gzip
import re
from functools import cache, lru_cache
from hashlib import sha256

from flask import Blueprint, Response, abort, request

from delphi.protocol.welcome.appearance import palette_of
from delphi.reports.templating import bundle
from delphi.resources import TEMPLATES

routes = Blueprint("assets", __name__)

_KINDS = {
    "css": ("styles", "text/css"),
    "js": ("scripts", "text/javascript"),
    # These are separate files, so that the questionnaire does not load them.
    "coordinator.css": ("coordinator/styles", "text/css"),
    "coordinator.js": ("coordinator/scripts", "text/javascript"),
    "meeting.css": ("meeting/styles", "text/css"),
    "meeting.js": ("meeting/scripts", "text/javascript"),
    "summary.css": ("panel/styles", "text/css"),
    "coding.css": ("coordinator/themes/styles", "text/css"),
    "coding.js": ("coordinator/themes/scripts", "text/javascript"),
    "results.css": ("coordinator/results/styles", "text/css"),
    "review.css": ("coordinator/review/styles", "text/css"),
    "review.js": ("coordinator/review/scripts", "text/javascript"),
    "importing.css": ("coordinator/importing/styles", "text/css"),
    "importing.js": ("coordinator/importing/scripts", "text/javascript"),
}
_BORROWED = {"meeting.js": ["scripts/rankings.js", "scripts/redrawing.js"]}
_COMMENT_LINE = re.compile(r"^ *(//.*|/\*[^*]*\*/)\n", re.MULTILINE)


@cache
def _content(kind: str) -> str:
    """Join a kind's files. Lines that hold only a comment are left out, for the sake of slow connections."""
    borrowed = [(TEMPLATES / name).read_text(encoding="utf-8") for name in _BORROWED.get(kind, ())]
    return _COMMENT_LINE.sub("", "\n".join([*borrowed, bundle(_KINDS[kind][0])]))


@lru_cache(50)
def _compressed(content: str) -> bytes:
    """Compress a file once, and so more tightly than the app does a page."""
    return gzip.compress(content.encode(), mtime=0)


@cache
def asset_path(kind: str) -> str:
    return f"/assets/{sha256(_content(kind).encode()).hexdigest()[:12]}.{kind}"


@routes.get("/assets/<string(length=12):version>.<kind>")
def asset(version: str, kind: str) -> Response:
    _, mimetype = _KINDS.get(kind) or abort(404)
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    content = _content(kind)
    # Pages allow no inline style, so a study's colour comes with the style sheet.
    if kind == "css" and re.fullmatch("[0-9a-f]{6}", colour := request.args.get("colour", "")):
        content += palette_of(f"#{colour}").css
    if request.accept_encodings["gzip"]:
        return Response(
            _compressed(content), mimetype=mimetype, headers=headers | {"Content-Encoding": "gzip"}
        )
    return Response(content, mimetype=mimetype, headers=headers)
