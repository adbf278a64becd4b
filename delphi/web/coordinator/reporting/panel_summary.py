"""The panel's summary as the team previews it, and its covering note."""

from flask import Blueprint, abort, request
from sqlmodel import Session
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.i18n import language
from delphi.protocol.translation import languages_of
from delphi.store.models.studies import Round, RoundState, Study
from delphi.web.coordinator.access import (
    current_actor,
    my_round,
    redirect_with_message,
    require_sign_in,
    study_page,
)
from delphi.web.downloads import panel_download
from delphi.web.languages import choose_reading_language
from delphi.web.pages import current_site, form_text
from delphi.web.summary import asked_summary, summary_context
from delphi.workflow.answers.results.summaries import summary_links
from delphi.workflow.studies.covering_notes import LONGEST_NOTE, notes_of, write_notes
from delphi.workflow.studies.studies import protocol_of

routes = Blueprint("panel_summary", __name__, url_prefix="/studies/<slug>/rounds/<int:number>")
routes.before_request(require_sign_in)


def _closed_round(db: Session, slug: str, number: int) -> tuple[Study, Round, dict[str, str]]:
    """Find a closed round, and switch to the language in which its summary is to be read."""
    study, round = my_round(db, slug, number)
    if round.state != RoundState.CLOSED:
        abort(404)
    offered = languages_of(protocol_of(current_site(), db, study))
    return study, round, choose_reading_language(offered, offered[0])


@routes.get("/for-panel/")
@routes.get("/for-panel/items/<int:item>")
def preview(slug: str, number: int, item: int | None = None) -> Response:
    with current_site().db.read() as db:
        study, round, languages = _closed_round(db, slug, number)
        context = summary_context(asked_summary(db, study, number), item)
        link = summary_links(current_site(), db, study.id).get(number)
        return study_page(
            db, study, "results/for-panel", round=round, languages=languages, link=link, **context
        )


@routes.get("/panel.<extension>")
def document(slug: str, number: int, extension: str) -> Response:
    with current_site().db.read() as db:
        study, _round, _languages = _closed_round(db, slug, number)
        summary = asked_summary(db, study, number)
    return panel_download(summary, slug, extension)


@routes.route("/note", methods=["GET", "POST"])
def note(slug: str, number: int) -> Response:
    site, error = current_site(), None
    with site.db.read() as db:
        study, round = my_round(db, slug, number)
        offered = languages_of(protocol_of(site, db, study))
    if request.method == "POST":
        texts, seen = ({code: form_text(f"{field}.{code}") for code in offered} for field in ("note", "seen"))
        try:
            write_notes(site, round, texts, seen=seen, by=current_actor(), now=site.now())
        except Refused as refusal:
            error = str(refusal)
        else:
            endpoint = ".preview" if round.state == RoundState.CLOSED else ".note"
            message = (
                "The covering note is saved." if any(texts.values()) else "The summary has no covering note."
            )
            return redirect_with_message(message, endpoint, slug=slug, number=number)
    with site.db.read() as db:
        return study_page(
            db,
            study,
            "results/note",
            error,
            round=round,
            notes=notes_of(db, study.id, number),
            languages={code: language(code).name for code in offered},
            longest=LONGEST_NOTE,
        )
