"""What every route needs: the installation, and a way to answer with a page."""

import secrets
from typing import Any

from flask import Response, current_app, request
from markupsafe import Markup

from delphi.protocol.welcome.appearance import Appearance
from delphi.reports.templating import render
from delphi.web.assets import asset_path
from delphi.workflow.core.mail_problems import mail_config_problem
from delphi.workflow.core.site import Site

FORM_ID = "form_id"


def current_site() -> Site:
    site: Site = current_app.extensions["site"]
    return site


def form_id() -> Markup:
    """Make the hidden field by which a form is recognised if it arrives twice."""
    return Markup('<input type="hidden" name="{}" value="{}">').format(FORM_ID, secrets.token_hex(16))


def page(
    template: str,
    /,
    *,
    status: int = 200,
    appearance: Appearance | None = None,
    files_at: str = "",
    **context: Any,
) -> Response:
    """Render a page. With a study's `appearance` it has that study's colour, masthead and pictures.

    `files_at` is the address of a draft, whose pictures only its author can open.
    """
    site = current_site()
    shared = {"root": request.script_root, "asset_path": asset_path, "form_id": form_id}
    shared |= {"now": site.now(), "can_mail": not mail_config_problem(site)}
    html = render(template, appearance=appearance, **shared | context)
    if appearance:
        folder = files_at or request.script_root
        html = appearance.with_pictures(html, lambda picture: f"{folder}/files/{picture.digest}")
    return Response(html, status)


def clean_text(text: str) -> str:
    """Normalise line breaks, and strip outer spaces and the NUL characters that a database cannot hold."""
    return text.replace("\r\n", "\n").replace("\0", "").strip()


def form_text(name: str) -> str:
    return clean_text(request.form.get(name, ""))


def whole_number(text: str) -> int | None:
    """Read a whole number that any database can hold, or return None."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else None


def form_number(name: str) -> int:
    """Read a posted field as a whole number. Anything else gives 0."""
    return whole_number(form_text(name)) or 0
