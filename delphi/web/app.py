"""The app factory. Every module under `delphi.web` that has a blueprint named `routes` is served."""

import pkgutil
from datetime import timedelta
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Request, abort, redirect, request
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from flask_compress import Compress
from flask_wtf.csrf import CSRFProtect
from werkzeug.exceptions import HTTPException
from werkzeug.routing import IntegerConverter, RequestRedirect

from delphi import web
from delphi.i18n import DEFAULT, spoken
from delphi.web import errors, repeated_forms, security
from delphi.web.coordinator import demo, uploads
from delphi.web.coordinator.accounts import sign_in
from delphi.workflow.core.site import Site


def _forget_language(_: BaseException | None) -> None:
    spoken.set(DEFAULT)


class _Number(IntegerConverter):
    regex = "[0-9]{1,9}"  # Nine digits fit any database's integers.


class _Sessions(SecureCookieSessionInterface):
    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        """Open the session. An expert sends no session cookie, so no time is spent on making a signer."""
        has_cookie = self.get_cookie_name(app) in request.environ.get("HTTP_COOKIE", "")
        return super().open_session(app, request) if has_cookie else self.session_class()


class _App(Flask):
    session_interface = _Sessions()

    def log_exception(self, exc_info: Any) -> None:
        """Log a failure by the route's name. Flask would log its address, which may hold an expert's link."""
        self.logger.error("%s failed.", request.endpoint, exc_info=exc_info)

    def handle_http_exception(self, e: HTTPException) -> HTTPException | ResponseReturnValue:
        """Make the router's redirects relative, or they would use any host that the request claims."""
        if isinstance(e, RequestRedirect):
            return redirect(urlsplit(e.new_url)._replace(scheme="", netloc="").geturl(), e.code)
        return super().handle_http_exception(e)


def _refuse_nul() -> None:
    """Refuse an address with a NUL character, since PostgreSQL fails on a query that holds one."""
    if "\0" in request.path:
        abort(404)


def create_app(site: Site, *, tour: demo.Tour | None = None) -> Flask:
    app = _App(__name__, static_folder=None)
    app.url_map.converters["int"] = _Number
    app.before_request(_refuse_nul)
    base = urlsplit(site.base_url)
    app.config.update(
        SECRET_KEY=site.links.seal("session", ""),
        # Browsers share cookies between ports, and two installations may run on one machine.
        SESSION_COOKIE_NAME=f"delphi-{site.links.seal('cookie', '')[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=base.scheme == "https",
        PERMANENT_SESSION_LIFETIME=timedelta(days=14),
        WTF_CSRF_TIME_LIMIT=None,
        # Behind a proxy the referrer's host need not be ours; the token alone is the check.
        WTF_CSRF_SSL_STRICT=False,
        MAX_CONTENT_LENGTH=security.LARGEST_REQUEST,
        MAX_FORM_MEMORY_SIZE=security.LARGEST_REQUEST,
        MAX_FORM_PARTS=10_000,
        COMPRESS_ALGORITHM="gzip",
        COMPRESS_LEVEL=1,
        COMPRESS_MIN_SIZE=1_500,
    )
    app.extensions.update(site=site, tour=tour, limiter={})
    Compress(app)
    sign_in.logins.init_app(app)
    csrf = CSRFProtect(app)
    for found in pkgutil.walk_packages(web.__path__, f"{web.__name__}."):
        module = import_module(found.name)
        if hasattr(module, "routes") and (tour or module is not demo):
            app.register_blueprint(module.routes)
            # An expert's or a program's secret is not in a cookie, so no other site can forge a request.
            if found.name.split(".")[2] in ("expert", "api", "meeting"):
                csrf.exempt(module.routes)
    app.teardown_request(_forget_language)
    app.after_request(security.add_security_headers)
    errors.register(app)
    uploads.register(app)
    repeated_forms.register(app)
    return app
