"""The inbox: experts' questions, suggestions and posts, and what they said about themselves."""

from io import StringIO

from flask import Blueprint, abort, request
from sqlmodel import Session
from werkzeug.wrappers import Response

from delphi.files.sheets import as_text, write_sheet
from delphi.formatting import count
from delphi.protocol.item_shuffling import domains_of
from delphi.protocol.study import Protocol
from delphi.questions.base import BaseItem
from delphi.store.models.messages import Kind, MessageStatus
from delphi.store.models.studies import Study
from delphi.web.coordinator.access import (
    coordinator_page,
    current_actor,
    load_my_study,
    my_study,
    redirect_with_message,
    require_sign_in,
    show_refusal_on,
)
from delphi.web.downloads import csv_download
from delphi.web.pages import current_site, form_text
from delphi.web.paging import Paging
from delphi.workflow.answers import profiles
from delphi.workflow.answers.messages import clarifications
from delphi.workflow.rounds import inbox
from delphi.workflow.rounds.drafting.draft import next_round_draft
from delphi.workflow.studies.studies import protocol_of

routes = Blueprint("inbox", __name__, url_prefix="/studies/<slug>/inbox")
routes.before_request(require_sign_in)

_TRAY = "/<any(questions, suggestions, posts):tray>"


def _known_items(db: Session, study: Study, protocol: Protocol) -> dict[str, BaseItem]:
    """Return the study's items and the new ones in the next round's draft."""
    draft = next_round_draft(current_site(), db, study)
    return protocol.items_by_id | {
        id: e.item for id, e in (draft.items if draft else {}).items() if not e.live
    }


@routes.get("")
@routes.get(_TRAY)
def show(slug: str, tray: str = "", error: str = "") -> Response:
    site, waiting = current_site(), "handled" not in request.args
    with site.db.read() as db:
        study = my_study(db, slug)
        protocol, counts = protocol_of(site, db, study), inbox.counts(db, study.id)
        kind = Kind(tray[:-1]) if tray else next((k for k in Kind if counts[k, True]), Kind.QUESTION)
        paging = Paging(counts[kind, waiting], inbox.PAGE)
        return coordinator_page(
            f"inbox/{kind}s",
            study=study,
            protocol=protocol,
            tray=f"{kind}s",
            counts=counts,
            waiting=waiting,
            others=counts[kind, not waiting],
            received=inbox.received(site, db, study.id, kind, waiting=waiting, page=paging.number),
            clarified=clarifications(db, study.id, protocol),
            known=(known := _known_items(db, study, protocol)),
            domains=domains_of(list(known.values())),
            paging=paging,
            error=error,
        )


def _act(study: Study, kind: Kind, keys: list[str]) -> str:
    """Carry out the pressed button on the ticked messages, and return a sentence that says what was done."""
    site = current_site()
    by, now = current_actor(), site.now()
    match kind, form_text("do"):
        case Kind.QUESTION, "answer":
            inbox.answer(site, study, keys, form_text("text"), by=by, now=now)
            return "Your answer now stands at the item, and is in the outbox for the whole panel."
        case Kind.SUGGESTION, "add":
            text, help, domain = form_text("text"), form_text("help"), form_text("domain")
            item = inbox.merge_into_new(
                site, study, keys, text=text, help=help, domain=domain, by=by, now=now
            )
            return f"“{item.text}” will be asked from the next round on."
        case Kind.SUGGESTION, "cover":
            item = inbox.merge_into(site, study, keys, form_text("item"), by=by, now=now)
            return f"Recorded as covered by “{item.text}”."
        case Kind.POST, "approve":
            fate, past = MessageStatus.ACCEPTED, "approved"
        case _, "decline":
            fate, past = MessageStatus.DECLINED, "declined"
        case _, "reopen":
            fate, past = MessageStatus.WAITING, "put back to wait"
        case _:
            abort(400)
    return f"{count(inbox.decide(site, study, kind, keys, fate, by=by, now=now), kind)} {past}."


@routes.post(_TRAY)
@show_refusal_on(show)
def act(slug: str, tray: str) -> Response:
    study = load_my_study(slug)
    keys = [name.removeprefix("tick.") for name in request.form if name.startswith("tick.")]
    message = _act(study, Kind(tray[:-1]), [key for key in keys[: inbox.PAGE] if key.isalnum()])
    return redirect_with_message(message, ".show", slug=slug, tray=tray)


@routes.get("/about")
def about(slug: str) -> Response:
    site = current_site()
    with site.db.read() as db:
        study = my_study(db, slug)
        protocol, people = protocol_of(site, db, study), profiles.list_background_answers(db, study.id)
        return coordinator_page(
            "inbox/about",
            study=study,
            protocol=protocol,
            tray="about",
            counts=inbox.counts(db, study.id),
            tallies={each.id: profiles.tally(people, each.id, each.options) for each in protocol.about},
            people=people,
            paging=Paging(len(people), inbox.PAGE),
        )


@routes.get("/about.csv")
def about_sheet(slug: str) -> Response:
    site, out = current_site(), StringIO()
    with site.db.read() as db:
        study = my_study(db, slug, "editor")
        asked, people = protocol_of(site, db, study).about, profiles.list_background_answers(db, study.id)
    rows = [[each.name, each.group, *(each.answers.get(q.id, "") for q in asked)] for each in people]
    write_sheet(
        out, ["name", "group", *(as_text(q.text) for q in asked)], ([*map(as_text, row)] for row in rows)
    )
    return csv_download(out, f"{slug}-about-the-panel")
