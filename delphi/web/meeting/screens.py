"""The pages that anyone in the room may see: the projector, the record, and the poll for changes."""

from flask import Blueprint, Response, abort, request

from delphi.web.meeting.page_context import meeting_context, readers_view
from delphi.web.pages import current_site, page
from delphi.workflow.meetings import meeting_view, room

routes = Blueprint("meeting_screens", __name__, url_prefix="/m")


@routes.get(f"/{room.PULSE}/<token>")
def pulse(token: str) -> Response:
    """Tell a polling page whether the meeting has changed. It answers at once, so no thread is held."""
    return Response(meeting_view.pulse(current_site(), token) or abort(404), mimetype="text/plain")


@routes.get(f"/<any({room.PROJECTOR}, {room.RECORD}):view>/<token>")
def screen(view: str, token: str) -> Response:
    site = current_site()
    with site.db.read() as db:
        meeting = room.find_meeting(site, db, token, view) or abort(404)
        if view == room.RECORD:
            scene, languages = readers_view(db, meeting)
            number = request.args.get("page", 1, type=int)
            return page(
                "meeting/record.html", languages=languages, page_number=number, **meeting_context(scene)
            )
        return page(f"meeting/{view}.html", **meeting_context(meeting_view.MeetingView(site, db, meeting)))
