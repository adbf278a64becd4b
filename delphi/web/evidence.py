"""The dossiers and their files, for a study's experts, its coordinators and the readers of its summaries."""

from dataclasses import replace
from io import BytesIO

from flask import Blueprint, abort, send_file
from sqlmodel import Session
from werkzeug.wrappers import Response

from delphi.i18n import spoken
from delphi.protocol.translation import languages_of
from delphi.store.models.studies import Study
from delphi.web.coordinator.access import my_study, require_sign_in
from delphi.web.expert.access import require_admitted
from delphi.web.languages import choose_reading_language
from delphi.web.pages import current_site, page
from delphi.workflow.answers.results.summaries import find_summary
from delphi.workflow.meetings.room import find_meeting
from delphi.workflow.rounds.evidence import dossier_versions, find_attachment
from delphi.workflow.studies.studies import StudyKey, protocol_of, translated_protocol
from delphi.workflow.studies.translated_versions import item_versions_in

routes = Blueprint("evidence", __name__)


def _serve(db: Session, study: Study | StudyKey, digest: str | None, round: int | None = None) -> Response:
    shown = dossier_versions(db, study.id, up_to_round=round)
    if digest is None:
        protocol = translated_protocol(current_site(), db, study, spoken.get())
        items = item_versions_in(db, study.id, protocol, spoken.get()) if shown else []
        wordings = {(item.id, item.version): item.text for item in items}
        shown = [replace(each, text=wordings[each.item, each.version]) for each in shown]
        return page("evidence.html", title=protocol.title, appearance=protocol.appearance, issues=shown)
    attachment, content = find_attachment(db, study.id, shown, digest) or abort(404)
    # It is always a download of the checked type, so that it can never run as one of our pages.
    response = send_file(
        BytesIO(content), attachment.media_type, as_attachment=True, download_name=attachment.file
    )
    response.headers["Cache-Control"] = "no-store"
    return response


@routes.get("/e/<token>/evidence/")
@routes.get("/e/<token>/evidence/<digest>")
def for_expert(token: str, digest: str | None = None) -> Response:
    with current_site().db.read() as db:
        return _serve(db, require_admitted(db, token).study, digest)


@routes.get("/m/room/<token>/evidence/")
@routes.get("/m/room/<token>/evidence/<digest>")
def for_room(token: str, digest: str | None = None) -> Response:
    site = current_site()
    with site.db.read() as db:
        meeting = find_meeting(site, db, token, "room")
        if meeting is None or meeting.ended:
            abort(404)
        study = db.get_one(Study, meeting.study_id)
        choose_reading_language(languages_of(protocol_of(site, db, study)))
        return _serve(db, study, digest)


@routes.get("/s/<token>/evidence/")
@routes.get("/s/<token>/evidence/<digest>")
def for_reader(token: str, digest: str | None = None) -> Response:
    site = current_site()
    with site.db.read() as db:
        study, round = find_summary(site, db, token) or abort(404)
        choose_reading_language(languages_of(protocol_of(site, db, study)))
        return _serve(db, study, digest, round)


@routes.get("/studies/<slug>/evidence/")
@routes.get("/studies/<slug>/evidence/<digest>")
def for_coordinator(slug: str, digest: str | None = None) -> Response:
    with current_site().db.read() as db:
        return require_sign_in() or _serve(db, my_study(db, slug), digest)
