"""What the builder's pages share. They edit a study before its launch, or a launched study's next round."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from flask import Blueprint, abort, flash, redirect, request, url_for
from flask_login import current_user
from markupsafe import Markup
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.protocol.panel import Invitee
from delphi.protocol.study import Protocol
from delphi.store.models.drafts import Draft
from delphi.store.models.studies import RoundState, Study
from delphi.web.coordinator.access import (
    coordinator_page,
    current_actor,
    my_study,
    redirect_with_message,
    require_sign_in,
)
from delphi.web.coordinator.builder.forms.stale_edits import original
from delphi.web.pages import current_site, form_id
from delphi.workflow.drafts.editing import change_protocol, find_draft, panel_in_draft, protocol_in_draft
from delphi.workflow.rounds.drafting.building import change_round, round_protocol
from delphi.workflow.rounds.drafting.composing import needs_new_id
from delphi.workflow.rounds.drafting.draft import DraftItem, NextRound, next_round_draft
from delphi.workflow.rounds.drafting.edits import Editor
from delphi.workflow.studies.audience import audience_groups


@dataclass(frozen=True)
class RoundInBuilder:
    """A launched study's next round, as it stood when the request began."""

    study: Study
    round_id: int
    number: int
    place: int
    revision: int
    protocol: Protocol
    live: Protocol
    items: Mapping[str, DraftItem]
    dropped: Mapping[str, int]
    renewed: set[str]
    """The items that have changed so much that they will get a new id."""
    last_closed: int
    awaits_results: bool
    examples: Sequence[str] = ()

    @classmethod
    def of(cls, draft: NextRound) -> Self:
        return cls(
            study=draft.study,
            round_id=draft.round.id,
            number=draft.round.number,
            place=draft.place,
            revision=draft.revision,
            protocol=round_protocol(draft),
            live=draft.live,
            items=draft.items,
            dropped=draft.proposal.dropped,
            renewed={id for id, each in draft.items.items() if each.is_changed and needs_new_id(draft, each)},
            last_closed=sum(each.state == RoundState.CLOSED for each in draft.rounds),
            awaits_results=draft.awaits_results,
        )


AnyDraft = Draft | RoundInBuilder


def _load_round(arguments: dict[str, Any]) -> Response | None:
    slug = arguments.pop("slug")
    with current_site().db.read() as db:
        if draft := next_round_draft(current_site(), db, my_study(db, slug)):
            arguments["draft"] = shown = RoundInBuilder.of(draft)
            # A page that was opened for a round must not change the one after it.
            if request.form.get("for_round", str(draft.round.id)) == str(draft.round.id):
                return None
            raise Refused(f"Nothing was saved. That round has opened, and the next is round {shown.number}.")
    if request.method == "POST":
        raise Refused("Nothing was saved. No round is left to open.")
    return redirect(url_for("next_round.overview", slug=slug))


def draft_routes(name: str) -> Blueprint:
    """Make a blueprint whose views are given the signed-in account's draft. Someone else's is a 404.

    Under a study's address they are given its next round instead, which its whole team can reach.
    """
    routes = Blueprint(f"draft_{name}", __name__, url_prefix="/drafts/<int:draft>")

    @routes.before_request
    def load() -> Any:
        if refusal := require_sign_in():
            return refusal
        arguments = request.view_args or {}
        if "slug" in arguments:
            return _load_round(arguments)
        with current_site().db.read() as db:
            draft = find_draft(current_site(), db, current_user.coordinator.id, arguments["draft"]) or abort(
                404
            )
        if draft.launched:
            message = "This study has been launched, so its draft can no longer be changed."
            if request.method == "POST" and request.endpoint != "draft_launch.launch":
                raise Refused(f"Nothing was saved. {message}")
            return redirect_with_message(message, "studies.overview", slug=draft.launched)
        arguments["draft"] = draft
        return None

    return routes


def address_of(draft: AnyDraft) -> str:
    own = f"drafts/{draft.id}" if isinstance(draft, Draft) else f"studies/{draft.study.slug}/next"
    return f"{request.script_root}/{own}"


def draft_protocol(draft: AnyDraft) -> Protocol:
    return protocol_in_draft(current_site(), draft) if isinstance(draft, Draft) else draft.protocol


def draft_panel(draft: AnyDraft) -> list[Invitee]:
    """List the panel. Of a launched study's, the builder needs only the groups."""
    if isinstance(draft, Draft):
        return panel_in_draft(draft)
    with current_site().db.read() as db:
        return [Invitee("", "", group) for group in sorted(audience_groups(db, draft.study.id).values())]


def draft_page(template: str, draft: AnyDraft, /, error: str | None = None, **context: Any) -> Response:
    if "protocol" not in context:
        context["protocol"] = draft_protocol(draft)
    shared: dict[str, Any] = {"draft": draft, "base": address_of(draft), "original": original}
    if isinstance(draft, RoundInBuilder):
        field = Markup('<input type="hidden" name="for_round" value="{}">').format(draft.round_id)
        shared |= {"next_round": draft, "study": draft.study, "form_id": lambda: form_id() + field}
    else:
        shared["files_at"] = address_of(draft)
    return coordinator_page(f"builder/{template}", error, **{"next_round": None} | shared, **context)


def redirect_in_draft(draft: AnyDraft, page: str, message: str = "") -> Response:
    if message:
        flash(message)
    return redirect(f"{address_of(draft)}/{page}", 303)


def save(
    draft: AnyDraft, change: Callable[[Protocol], Protocol], then: Callable[[Editor], None] | None = None
) -> Protocol:
    """Save an edit of the protocol. In a later round, `then` edits what only such a round has."""
    site = current_site()
    if isinstance(draft, Draft):
        return change_protocol(site, draft, change, now=site.now())
    return change_round(site, draft.study, change, then=then, by=current_actor(), now=site.now())
