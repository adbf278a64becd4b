"""The builder's page for downloading the ethics pack."""

from collections import Counter
from threading import Semaphore

from flask import request
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.i18n import language
from delphi.protocol.editing import edits
from delphi.protocol.study import Protocol
from delphi.protocol.translation import languages_of
from delphi.questions.dossier import MEDIA_TYPES
from delphi.store.models.drafts import Draft
from delphi.web.coordinator.access import show_refusal_on
from delphi.web.coordinator.builder.forms.fields import Setting, apply, naming_labels
from delphi.web.coordinator.builder.pages import (
    draft_page,
    draft_protocol,
    draft_routes,
    redirect_in_draft,
    save,
)
from delphi.web.downloads import attachment
from delphi.web.ethics.pack import EthicsPack, ethics_file
from delphi.web.pages import current_site, form_text
from delphi.workflow.drafts import editing

routes = draft_routes("ethics")

_RETENTION = Setting(
    "retention",
    "Where the data are kept, and for how long",
    "text",
    "Such as “On the university’s server in Leeds. Names are purged within six months of the last round, "
    "and the rest is deleted after ten years.” The pack quotes it. The server deletes nothing by itself.",
)
# Each pack holds a server thread and a process while it is made.
_making = Semaphore(1)


@routes.get("/ethics")
def show(draft: Draft, error: str | None = None) -> Response:
    protocol = draft_protocol(draft)
    languages = {code: language(code).name for code in languages_of(protocol)}
    context = {"retention": _RETENTION, "data": {"retention": protocol.retention}, "languages": languages}
    return draft_page("ethics", draft, error, has_privacy=editing.has_privacy(draft), **context)


@routes.post("/ethics")
@show_refusal_on(show)
def download(draft: Draft) -> Response:
    def change(protocol: Protocol) -> Protocol:
        with naming_labels([_RETENTION]):
            return edits.with_settings(protocol, apply([_RETENTION], edits.settings_of(protocol)))

    site, protocol = current_site(), draft_protocol(draft)
    if _RETENTION.is_changed({"retention": protocol.retention}):
        protocol = save(draft, change)
    if (extension := form_text("format")) not in ("docx", "pdf"):
        return redirect_in_draft(draft, "ethics", "Saved.")
    if not editing.has_privacy(draft):
        raise Refused("First choose under Method whether the study is anonymous or confidential.")
    with site.db.read() as db:
        files = editing.files_in_draft(db, draft)
    groups = Counter(person.group for person in editing.panel_in_draft(draft))
    chosen = request.form.get("language", "")
    pack = EthicsPack(
        protocol, files, groups, chosen if chosen in protocol.translations else protocol.language, site.now()
    )
    if not _making.acquire(blocking=False):
        raise Refused("Another ethics pack is being made. Try again in a moment.")
    try:
        content = ethics_file(pack, extension)
    finally:
        _making.release()
    return attachment(content, f"{protocol.slug}-ethics-pack.{extension}", MEDIA_TYPES[f".{extension}"])
