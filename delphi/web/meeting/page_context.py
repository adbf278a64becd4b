"""What a meeting's phone, projector and facilitator pages share."""

import secrets
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import segno
from flask import request
from markupsafe import Markup

from delphi.reports.templating import macros
from delphi.settings import is_loopback
from delphi.web.pages import form_text
from delphi.workflow.answers.entries import AnswerRevision, AnswerState, Note, Submission
from delphi.workflow.core import audit
from delphi.workflow.meetings import room
from delphi.workflow.meetings.meeting_view import MeetingView


def receipt(part: str = "") -> str:
    """Identify the posted form by its random id, `once`, and all its fields."""
    fields = [field for field in request.form.items(multi=True) if field[0] != "csrf_token"]
    return form_text("once") and audit.digest(request.path, part, fields)


def as_typed(submissions: Mapping[str, Submission]) -> dict[str, AnswerState]:
    """Turn a refused ballot back into fields, so that it can be shown as it was typed."""
    return {
        item: AnswerState(
            AnswerRevision(),
            each.fields.value if each.fields else {},
            each.note.value if each.note else Note(),
            {},
        )
        for item, each in submissions.items()
    }


@lru_cache(32)
def _qr(link: str) -> Markup:
    code = segno.make(link, error="m")
    return Markup(code.svg_inline(omitsize=True, light="#fff", svgclass=None, lineclass=None))


def meeting_context(scene: MeetingView) -> dict[str, Any]:
    """Build the template context of every page that follows the meeting."""
    site, meeting = scene.site, scene.meeting

    def part(name: str, *about: str) -> Markup:
        """Render a part that everyone sees alike, once for each change of the meeting."""
        key = (meeting.id, meeting.beat, scene.study.edition, name, *about)
        return site.meeting_parts.get(
            key, lambda: Markup(getattr(macros("meeting/results.html"), name)(scene, *about))
        )

    return {
        "scene": scene,
        "appearance": scene.protocol.appearance,
        "meeting": meeting,
        "part": part,
        "path": lambda purpose: request.script_root + room.path_of(site, meeting, purpose),
        "code_of": lambda holder: room.code_of(site, holder),
        "base_url": site.base_url,
        "is_local": is_loopback(site.base_url),
        "once": secrets.token_hex(16),
        "qr": lambda: _qr(site.base_url + room.path_of(site, meeting, room.DOOR)),
    }
