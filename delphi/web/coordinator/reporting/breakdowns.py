"""A closed round's results by the experts' background answers."""

from io import StringIO

from flask import Blueprint, abort, request
from werkzeug.wrappers import Response

from delphi.analysis.rounds.breakdowns import ItemBreakdown
from delphi.files.sheets import as_text, write_sheet
from delphi.protocol.study import Protocol
from delphi.reports import breakdowns
from delphi.store.models.studies import Round, RoundState, Study
from delphi.web.coordinator.access import coordinator_page, my_round, my_study, require_sign_in
from delphi.web.downloads import csv_download
from delphi.web.pages import current_site
from delphi.web.paging import Paging
from delphi.workflow.answers.judgments import protocol_in_round
from delphi.workflow.answers.results.breakdowns import breakdowns_of
from delphi.workflow.studies.studies import protocol_of, rulebooks_of

routes = Blueprint("breakdowns", __name__, url_prefix="/studies/<slug>/rounds/<int:number>")
routes.before_request(require_sign_in)


def _load(slug: str, number: int) -> tuple[Study, Round, Protocol, list[ItemBreakdown]]:
    site = current_site()
    with site.db.read() as db:
        study, round = my_study(db, slug, "editor"), my_round(db, slug, number)[1]
        protocol = protocol_of(site, db, study)
        if round.state != RoundState.CLOSED or not protocol.breakdowns:
            abort(404)
        return study, round, protocol_in_round(db, protocol, round), breakdowns_of(db, round)


@routes.get("/background")
def page(slug: str, number: int) -> Response:
    study, round, protocol, found = _load(slug, number)
    asked = protocol.breakdowns
    about = next((each for each in asked if each.id == request.args.get("by")), asked[0])
    own = [each for each in found if each.about == about.id]
    with current_site().db.read() as db:
        rulebook = rulebooks_of(db, protocol, study.id)[number]
    return coordinator_page(
        "results/background",
        study=study,
        protocol=protocol,
        round=round,
        about=about,
        found=own,
        paging=Paging(len(own)),
        rulebook=rulebook,
        in_words=breakdowns.in_words,
    )


@routes.get("/background.csv")
def download(slug: str, number: int) -> Response:
    _, _, protocol, found = _load(slug, number)
    rows = breakdowns.rows(protocol, number, found)
    cells = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    write_sheet(out := StringIO(), list(breakdowns.COLUMNS), cells)
    return csv_download(out, f"{slug}-round-{number}-by-background")
