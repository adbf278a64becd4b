"""The builder's page for the title, the introduction and the questions about the experts themselves."""

from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.protocol.editing import edits
from delphi.protocol.editing.edits import Data
from delphi.protocol.study import Protocol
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

routes = draft_routes("welcome")

_WELCOME = (
    Setting("title", "Title"),
    Setting(
        "introduction",
        "Introduction",
        "text",
        "What the study is for and who runs it. Experts read it before they consent.",
    ),
    Setting(
        "contact",
        "Whom experts can ask",
        hint="A name and an address, printed on their pages and mails. Their replies go to that address.",
    ),
    Setting("slug", "Short name", hint="For web addresses and file names: letters, digits and hyphens."),
)


def _about(protocol: Protocol) -> tuple[Data, list[tuple[Setting, Setting]]]:
    """Return the questions about the experts and their fields, with blank fields for one more."""
    data = {f"about{number}": each.model_dump() for number, each in enumerate(protocol.about, 1)}
    return data, [
        (
            Setting(f"about{number}.text", f"Question {number}"),
            Setting(
                f"about{number}.options",
                f"Answers to question {number}",
                "lines",
                "One a line. Empty for a typed answer.",
            ),
        )
        for number in range(1, len(data) + 2)
    ]


@routes.get("/welcome")
def welcome(draft: Draft, error: str | None = None) -> Response:
    protocol = draft_protocol(draft)
    answers, about = _about(protocol)
    data = edits.settings_of(protocol) | answers
    return draft_page("welcome", draft, error, protocol=protocol, data=data, settings=_WELCOME, about=about)


@routes.post("/welcome")
@show_refusal_on(welcome)
def save_welcome(draft: Draft) -> Response:
    def change(protocol: Protocol) -> Protocol:
        shown, pairs = _about(protocol)
        ids, about = {each.id for each in protocol.about}, []
        for question in apply([each for pair in pairs for each in pair], shown).values():
            if "text" in question:
                about.append({"id": edits.short_name(question["text"], ids, otherwise="about")} | question)
            elif "id" not in question and question:
                raise Refused("The new question has answers, but no wording.")
        with naming_labels(_WELCOME):
            return edits.with_settings(
                protocol, apply(_WELCOME, edits.settings_of(protocol)) | {"about": about}
            )

    save(draft, change)
    return redirect_in_draft(draft, "welcome", "Saved.")
