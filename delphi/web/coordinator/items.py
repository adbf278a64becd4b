"""A launched study's items: correcting them, and issuing new evidence."""

from collections.abc import Callable, Iterable
from typing import Any

from flask import Blueprint, abort, request
from werkzeug.wrappers import Response

from delphi.errors import Refused, located
from delphi.i18n import language
from delphi.protocol.actions import Action
from delphi.protocol.editing.edits import Data, with_item_at
from delphi.protocol.study import Protocol
from delphi.protocol.translation import translated_version
from delphi.protocol.validation import checked
from delphi.questions.base import BaseItem
from delphi.store.models.studies import RoundState
from delphi.web.coordinator.access import (
    coordinator_page,
    current_actor,
    my_study,
    redirect_with_message,
    require_sign_in,
)
from delphi.web.coordinator.builder.forms.fields import apply, naming_labels, with_files
from delphi.web.coordinator.builder.forms.item_fields import CHANGES, EVIDENCE, KIND_NAMES
from delphi.web.pages import current_site, form_text
from delphi.web.paging import Paging
from delphi.workflow.core import audit
from delphi.workflow.rounds import items, progress
from delphi.workflow.rounds.drafting.draft import next_round_draft
from delphi.workflow.rounds.drafting.proposal import dropped_items
from delphi.workflow.rounds.evidence import reissue_dossiers
from delphi.workflow.studies.studies import protocol_of, rounds_of

routes = Blueprint("items", __name__, url_prefix="/studies/<slug>/items")
routes.before_request(require_sign_in)

_EVIDENCE = (*EVIDENCE, CHANGES)
_A_PAGE = 100


def _items_of(protocol: Protocol, questions: Iterable[str]) -> set[str]:
    return {protocol.questions[id].item_id for id in questions}


def _context(slug: str) -> dict[str, Any]:
    site = current_site()
    with site.db.read() as db:
        study = my_study(db, slug)
        protocol, rounds = protocol_of(site, db, study), rounds_of(db, study.id)
        draft, reasons = next_round_draft(site, db, study), audit.reasons_of(db, study.id)
        old = audit.details_of(db, study.id, Action.ITEM_DROPPED)  # Release 0.1 kept reasons in the trail.
        closed = [round for round in rounds if round.state == RoundState.CLOSED]
        return {
            "study": study,
            "protocol": protocol,
            "current": progress.current_round(rounds),
            "upcoming": draft and draft.round,
            "drafted": draft.items if draft else {},
            "last_closed": {id: round.number for round in closed for id in _items_of(protocol, round.items)},
            "dropped": {
                id: reasons.get(entry, {}).get("reason") or old[entry].get("reason", "")
                for id, entry in dropped_items(db, study.id).items()
            },
        }


def _page_or_change(template: str, change: Callable[[], str], /, **context: Any) -> Response:
    error = None
    if request.method == "POST":
        try:
            page = (context["number"] - 1) // _A_PAGE + 1
            return redirect_with_message(change(), ".index", slug=context["study"].slug, page=page)
        except Refused as refusal:
            error = str(refusal)
    return coordinator_page(template, error=error, **context)


@routes.get("")
def index(slug: str) -> Response:
    context = _context(slug)
    paging = Paging(len(context["protocol"].items), _A_PAGE)
    return coordinator_page("items", kinds=KIND_NAMES, paging=paging, **context)


@routes.route("/<int:number>", methods=["GET", "POST"])
def edit(slug: str, number: int) -> Response:
    site, context = current_site(), _context(slug)
    study, protocol = context["study"], context["protocol"]
    question = protocol.items[number - 1] if 1 <= number <= len(protocol.items) else abort(404)

    others = [
        (language(code), translated_version(protocol, question, code)) for code in protocol.translations
    ]

    # The note on what changed belongs to one version, so it is not carried into the next.
    shown = question.model_dump(mode="json", exclude={"dossier": {"changes"}})

    def change() -> str:
        if CHANGES.path in request.form:
            return _issue_evidence(protocol, question, shown)
        if form_text("version") not in ("", str(question.version)):
            raise Refused(
                "Nothing was saved. The item was changed after you opened it: see its versions below."
            )
        if form_text("meaning") not in ("same", "new"):
            raise Refused("Say whether the meaning has changed.")
        items.revise_item(
            site,
            study,
            question.id,
            text=form_text("text"),
            help=form_text("help"),
            wordings=[
                (code, form_text(f"text.{code}")[:5_000], form_text(f"help.{code}")[:20_000])
                for code in protocol.translations
            ],
            new_meaning=form_text("meaning") == "new",
            by=current_actor(),
            now=site.now(),
        )
        after = _context(slug)
        if after["protocol"].items_by_id[question.id].version == question.version:
            return f"Item {number} will be asked again in round {after['upcoming'].number}, as you worded it."
        return f"Item {number} has its new wording. The old one is kept."

    with site.db.read() as db:
        context["versions"] = items.versions_of(db, study, question.id)
    context |= {"number": number, "question": question, "others": others}
    return _page_or_change("item-edit", change, data=shown, evidence=_EVIDENCE, **context)


def _issue_evidence(protocol: Protocol, question: BaseItem, shown: Data) -> str:
    site = current_site()
    if not form_text(CHANGES.path):
        raise Refused("Say what is new in this version.")
    with naming_labels(_EVIDENCE), located("The evidence was not issued"):
        edited = checked(type(question), with_files(apply(_EVIDENCE, shown)))
        whole = with_item_at(protocol, edited, protocol.items.index(question) + 1)
        issue = reissue_dossiers(site, whole, by=current_actor(), now=site.now())[0]
    return f"The experts get version {issue.version} of the evidence from round {issue.from_round} on."
