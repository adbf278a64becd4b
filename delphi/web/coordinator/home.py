"""The home page, which lists a coordinator's drafts, imports and studies."""

from flask import Blueprint
from flask_login import current_user
from werkzeug.wrappers import Response

from delphi.store.models.studies import MailPause
from delphi.web.coordinator.access import coordinator_page, require_sign_in
from delphi.web.coordinator.builder.start import starting_points
from delphi.web.pages import current_site
from delphi.workflow.accounts.coordinators import is_first_coordinator
from delphi.workflow.drafts.editing import drafts_of
from delphi.workflow.importing.uploads import IMPORTED, uploads_of
from delphi.workflow.rounds.overview import listed_studies

routes = Blueprint("home", __name__)
routes.before_request(require_sign_in)


@routes.get("/")
def index() -> Response:
    site, coordinator = current_site(), current_user.coordinator
    with site.db.read() as db:
        listed, drafts = listed_studies(site, db, coordinator), drafts_of(db, coordinator)
        uploads = [each for each in uploads_of(db, coordinator, site.now()) if each.state != IMPORTED]
        mail_pause, is_first = db.get(MailPause, 1), is_first_coordinator(db, coordinator)
    return coordinator_page(
        "home",
        studies=[each for each in listed if not each.protocol.pilot],
        pilots=[each for each in listed if each.protocol.pilot],
        drafts=drafts,
        uploads=uploads,
        mail_pause=mail_pause,
        is_first=is_first,
        **starting_points(),
    )
