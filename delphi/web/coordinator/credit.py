"""The list of those who ask to be named in the study's paper."""

from io import StringIO

from flask import Blueprint, redirect, url_for
from werkzeug.wrappers import Response

from delphi.files.sheets import as_text, write_sheet
from delphi.web.coordinator.access import my_study, require_sign_in, study_page
from delphi.web.downloads import csv_download
from delphi.web.pages import current_site
from delphi.web.paging import Paging
from delphi.workflow.panel.credit import credited_members, takes_requests

routes = Blueprint("credit_list", __name__, url_prefix="/studies/<slug>")
routes.before_request(require_sign_in)


@routes.get("/credit")
def page(slug: str) -> Response:
    site = current_site()
    with site.db.read() as db:
        study = my_study(db, slug, "editor")
        members, is_purged = credited_members(site, db, study), not takes_requests(db, study.id)
        paging = Paging(len(members or ()), 500)
        return study_page(db, study, "record/credit", members=members, paging=paging, is_purged=is_purged)


@routes.get("/credit.csv")
def download(slug: str) -> Response:
    site, out = current_site(), StringIO()
    with site.db.read() as db:
        members = credited_members(site, db, my_study(db, slug, "editor"))
    if members is None:
        return redirect(url_for(".page", slug=slug), 303)  # That page says why there is no list yet.
    rows = [
        [*vars(each.credit).values(), each.email, "; ".join(map(str, each.rounds or ()))] for each in members
    ]
    header = ["role", "name", "affiliation", "orcid", "email", "rounds_answered"]
    write_sheet(out, header, ([as_text(cell) for cell in row] for row in rows))
    return csv_download(out, f"{slug}-credit")
