"""Who is signed in, and which studies they reach."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import signature
from typing import Any

from flask import abort, current_app, flash, g, get_flashed_messages, redirect, request, url_for
from flask_login import UserMixin, current_user
from flask_wtf.csrf import generate_csrf
from sqlmodel import Session
from werkzeug.local import LocalProxy
from werkzeug.wrappers import Response

from delphi.analysis.audience.filtering import Audience
from delphi.errors import Refused
from delphi.store.models.studies import Coordinator, Round, Study
from delphi.web.pages import current_site, page
from delphi.web.security import role_needed
from delphi.workflow.accounts.coordinators import actor
from delphi.workflow.accounts.roles import NotAllowed, Role, authorize_study, role_includes
from delphi.workflow.studies.studies import protocol_of, rounds_of

View = Callable[..., Response]

_PUBLIC_BLUEPRINTS = ("signing_in", "mailed_links", "provider", "demo")
_FORM = LocalProxy(lambda: request.form)
"""The posted form, read only if a page uses it, since a request may have been refused for its size."""


@dataclass
class SignedIn(UserMixin):  # type: ignore[misc]
    coordinator: Coordinator
    token: str

    def get_id(self) -> str:
        return self.token


def require_sign_in() -> Any:
    return None if current_user.is_authenticated else current_app.login_manager.unauthorized()  # type: ignore[attr-defined]


def needs_sign_in() -> bool:
    """Say whether the requested route is a coordinator's page, other than those for signing in."""
    routes = current_app.blueprints.get(request.blueprint or "")
    return bool(
        routes and routes.import_name.startswith(__package__) and routes.name not in _PUBLIC_BLUEPRINTS
    )


def current_actor() -> str:
    """Name the signed-in coordinator as the audit trail does."""
    return actor(current_user.coordinator)


def my_study(db: Session, slug: str, role: Role | None = None) -> Study:
    """Return a study whose team the signed-in coordinator is on, or answer 404.

    `role` is the least that is needed. By default, any role may read and an editor may post.
    """
    study, g.role = authorize_study(db, current_user.coordinator.id, slug, role or role_needed()) or abort(
        404
    )
    return study


def team_audience() -> Audience:
    """Choose the results for the role that `my_study` last found. An observer gets no expert's own row."""
    return "coordinator" if role_includes(g.role, "editor") else "panel"


def load_my_study(slug: str, role: Role | None = None) -> Study:
    """Call `my_study` in a session of its own, for a route that reads nothing else."""
    with current_site().db.read() as db:
        return my_study(db, slug, role)


def my_round(db: Session, slug: str, number: int) -> tuple[Study, Round]:
    study = my_study(db, slug)
    return study, next((r for r in rounds_of(db, study.id) if r.number == number), None) or abort(404)


def as_sentence(refusal: Refused) -> str:
    """Start a refusal with a capital letter, unless it starts with an email address."""
    cause = str(refusal)
    return cause if "@" in cause.partition(" ")[0] else cause[0].upper() + cause[1:]


def coordinator_page(template: str, /, error: object = None, **context: Any) -> Response:
    """Render a coordinator's page.

    Its `may_edit` and `is_owner` are about the study that `my_study` last returned.
    """
    role, settings = g.get("role", ""), current_site().settings
    context = {"status": 422 if error else 200, "form": _FORM} | context
    context.setdefault("appearance", getattr(context.get("protocol"), "appearance", None))
    return page(
        f"coordinator/{template}.html",
        my_role=role,
        may_edit=role_includes(role, "editor"),
        is_owner=role_includes(role, "owner"),
        user=current_user.coordinator if current_user.is_authenticated else None,
        provider=settings.oidc_name if settings.oidc_issuer else None,
        has_passwords=settings.passwords,
        tour=current_app.extensions["tour"],
        messages=get_flashed_messages(),
        url_for=url_for,
        csrf_token=generate_csrf,
        error=error,
        **context,
    )


def study_page(db: Session, study: Study, template: str, /, error: object = None, **context: Any) -> Response:
    protocol = protocol_of(current_site(), db, study)
    return coordinator_page(template, error, study=study, protocol=protocol, **context)


def redirect_with_message(message: str, endpoint: str, /, **arguments: Any) -> Response:
    """Redirect to a page, and show a message there that says what was done."""
    flash(message)
    return redirect(url_for(endpoint, **arguments), 303)


def show_refusal_on(page: View) -> Callable[[View], View]:
    """Decorate a view so that a refusal shows `page` again, with the error and what was typed."""
    named = signature(page).parameters

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(**arguments: Any) -> Response:
            try:
                return view(**arguments)
            except NotAllowed:
                raise
            except Refused as refusal:
                own = {name: value for name, value in arguments.items() if name in named}
                return page(**own, error=as_sentence(refusal))

        return guarded

    return decorate
