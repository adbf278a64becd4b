"""What a meeting's phone, projector and facilitator pages share."""

import secrets
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import segno
from flask import request
from markupsafe import Markup
from sqlmodel import Session

from delphi.i18n import shipped_languages, spoken, use_language
from delphi.protocol.translation import languages_of
from delphi.reports.templating import macros
from delphi.settings import is_loopback
from delphi.store.models.meetings import Meeting
from delphi.store.models.studies import Study
from delphi.web.languages import choose_reading_language
from delphi.web.pages import current_site, form_text
from delphi.workflow.answers.entries import AnswerRevision, AnswerState, Note, Submission
from delphi.workflow.core import audit
from delphi.workflow.meetings import room
from delphi.workflow.meetings.meeting_view import MeetingView
from delphi.workflow.studies.studies import protocol_of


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


def readers_view(db: Session, meeting: Meeting, own: str = "") -> tuple[MeetingView, dict[str, str]]:
    """Switch to a phone's language, and return the meeting in it with the languages on offer.

    A meeting on its own has no translations, and offers every language whose standard wording ships.
    """
    site = current_site()
    protocol = protocol_of(site, db, db.get_one(Study, meeting.study_id))
    offered = dict.fromkeys([*languages_of(protocol), *(shipped_languages() if meeting.alone else ())])
    languages = choose_reading_language(list(offered), own)
    return MeetingView(site, db, meeting, language=spoken.get()), languages


def meeting_context(scene: MeetingView) -> dict[str, Any]:
    """Build the template context of every page that follows the meeting."""
    site, meeting = scene.site, scene.meeting

    def part(name: str, *about: str) -> Markup:
        """Render a part that everyone sees alike, once for each change of the meeting."""
        language = spoken.get()

        def render() -> Markup:
            with use_language(language):
                return Markup(getattr(macros("meeting/results.html"), name)(scene, *about))

        key = (meeting.id, meeting.beat, scene.study.edition, language, scene.language, name, *about)
        return site.meeting_parts.get(key, render)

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
