"""The builder's pages for a draft's appearance, consent form and sign-up questions."""

from flask import abort
from werkzeug.wrappers import Response

from delphi.store.models.drafts import Draft
from delphi.web.coordinator.access import show_refusal_on
from delphi.web.coordinator.builder.pages import (
    draft_page,
    draft_protocol,
    draft_routes,
    redirect_in_draft,
    save,
)
from delphi.web.coordinator.welcome.forms import AppearanceForm, ConsentForm, Form, ScreeningForm
from delphi.web.files import file_reply
from delphi.web.pages import current_site
from delphi.workflow.drafts.editing import file_in_draft

routes = draft_routes("welcome_parts")

_FORMS: dict[str, type[Form]] = {each.template: each for each in (AppearanceForm, ConsentForm, ScreeningForm)}
_PART = f"/<any({', '.join(_FORMS)}):part>"


@routes.get(_PART)
def show(draft: Draft, part: str, error: str | None = None) -> Response:
    return draft_page("welcome-part", draft, error, part=_FORMS[part](draft_protocol(draft)))


@routes.post(_PART)
@show_refusal_on(show)
def save_part(draft: Draft, part: str) -> Response:
    save(draft, lambda protocol: _FORMS[part](protocol).sent())
    return redirect_in_draft(draft, part, "Saved.")


@routes.get("/files/<digest>")
def file(draft: Draft, digest: str) -> Response:
    named = draft_protocol(draft).attachments.get(digest) or abort(404)
    with current_site().db.read() as db:
        return file_reply(named, file_in_draft(db, draft, digest))
