"""Letting a signed-in coordinator's form with files hold more than an ordinary request may."""

from typing import Any

from flask import Flask, request
from flask_login import current_user

from delphi.workflow.importing.uploads import LARGEST_UPLOAD

_FORM_AROUND = 100_000


def register(app: Flask) -> None:
    """Read large forms, so that a file that is over its own limit is refused with the typed text kept."""

    # This must run before any `before_request`, because checking the form's token reads the request.
    @app.url_value_preprocessor
    def allow(*_: Any) -> None:
        if request.mimetype == "multipart/form-data" and current_user.is_authenticated:
            request.max_content_length = LARGEST_UPLOAD + _FORM_AROUND
