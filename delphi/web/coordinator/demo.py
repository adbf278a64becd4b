"""The link that signs a visitor in to the demo. It exists only under `delphi demo`."""

import hmac
import secrets
from dataclasses import dataclass, field

from flask import Blueprint, abort, current_app
from werkzeug.wrappers import Response

from delphi.store.models.studies import Coordinator
from delphi.web.coordinator.accounts.sign_in import start_session

routes = Blueprint("demo", __name__)


@dataclass(frozen=True)
class Tour:
    coordinator: Coordinator
    seats: dict[str, dict[str, str]]
    """For each study's slug, experts' links that a visitor may use, by their description."""
    meeting_console: str
    meeting_door: str
    token: str = field(default_factory=lambda: secrets.token_hex(12))


@routes.get("/demo/<token>")
def enter(token: str) -> Response:
    tour: Tour = current_app.extensions["tour"]
    if not hmac.compare_digest(token.encode(), tour.token.encode()):
        abort(404)
    return start_session(tour.coordinator)
