"""A form that arrives after its session has ended is handed back, to be sent again after signing in."""

from typing import Self
from urllib.parse import urlsplit

from flask import redirect, request, url_for
from flask_login import current_user
from pydantic import BaseModel, Field, ValidationError
from werkzeug.wrappers import Response

from delphi.web.coordinator.access import coordinator_page, needs_sign_in
from delphi.web.pages import FORM_ID, current_site, page


class HeldForm(BaseModel):
    """A form that is held in the page until it can be sent again.

    Passwords and files are not held, and are asked for again.
    """

    action: str = Field(pattern=r"^/[^/\\\x00-\x20]")
    fields: list[tuple[str, str]]
    passwords: list[str]
    files: list[tuple[str, str]]

    @classmethod
    def of_request(cls) -> Self:
        passwords = [name for name in request.form if name.endswith("password")]
        left_out = {"csrf_token", FORM_ID, *passwords}
        return cls(
            action=request.script_root + request.full_path.removesuffix("?"),
            fields=[(name, value) for name, value in request.form.items(multi=True) if name not in left_out],
            passwords=passwords,
            files=[(name, file.filename) for name, file in request.files.items(multi=True) if file.filename],
        )

    @classmethod
    def carried(cls) -> Self | None:
        """Return the held form that was posted with the sign-in form, if there is one."""
        try:
            return cls.model_validate_json(request.form.get("held", ""))
        except ValidationError:
            return None


def written_texts() -> list[str]:
    """Give the texts that someone wrote in the form, so that a refusal need not lose them."""
    return [value for _, value in HeldForm.of_request().fields if len(value.split()) > 1]


def _from_another_site() -> bool:
    """Say whether another site sent the form. Browsers always name the origin of such a form."""
    ours = (request.host, urlsplit(current_site().base_url).netloc)
    return request.origin is not None and request.origin.partition("://")[2] not in ours


def hand_back() -> Response:
    """Answer a form whose session has ended with a page that can send it again."""
    if _from_another_site():
        advice = "This form came from another site, so it was not accepted."
        return page("problem.html", heading="Nothing was done", advice=advice, status=400)
    if request.endpoint == "signing_in.sign_in":
        if (held := HeldForm.carried()) and current_user.is_authenticated:  # They signed in in another tab.
            return coordinator_page("accounts/send-again", held=held)
        error = "This page had been open for too long. Sign in again."
        return coordinator_page("accounts/sign-in", held=held, error=error, status=400)
    if current_user.is_authenticated:
        return coordinator_page("accounts/send-again", held=HeldForm.of_request(), status=400)
    if request.endpoint == "signing_in.sign_out":
        return redirect(url_for("signing_in.sign_in"), 303)
    template = "accounts/sign-in" if needs_sign_in() else "accounts/send-again"
    return coordinator_page(template, held=HeldForm.of_request(), form={}, status=400)
