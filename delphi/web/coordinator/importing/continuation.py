"""Planning, previewing and launching an imported study's live rounds."""

from datetime import date, datetime, timedelta
from typing import Any

from flask import Blueprint, flash, redirect, request, url_for
from sqlmodel import Session
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.files.lists.panel import PanelReview, count_addresses
from delphi.mail.compose import Address
from delphi.protocol.editing.edits import today_in
from delphi.protocol.editing.study_templates import MORNING
from delphi.protocol.editing.timeline import timeline
from delphi.protocol.study import Protocol
from delphi.store.models.studies import Study
from delphi.web.coordinator.access import (
    as_sentence,
    coordinator_page,
    current_actor,
    my_study,
    require_sign_in,
)
from delphi.web.coordinator.builder.forms.method_fields import PRIVACY
from delphi.web.coordinator.deadlines import zones
from delphi.web.coordinator.pasted_lists import PANEL_ROLES, SentList, is_list_field, read_sent_list
from delphi.web.pages import FORM_ID, current_site, form_text
from delphi.workflow.answers.results.summaries import last_closed, report_on
from delphi.workflow.core.mail_problems import mail_config_problem
from delphi.workflow.importing import continuation
from delphi.workflow.mail.letters.rounds import preview
from delphi.workflow.studies.studies import protocol_of

routes = Blueprint("going_on", __name__, url_prefix="/studies/<slug>/next-round")
routes.before_request(require_sign_in)

_ROUNDS = 3
_ROLES = PANEL_ROLES | {"id": "Id in the imported files"}
_TEXTS = ("timezone", "introduction", "contact", "privacy")


def _study(db: Session, slug: str) -> tuple[Study, Protocol]:
    """Load the study for an owner only, since whoever matches the panel could open anyone's answers."""
    protocol = protocol_of(current_site(), db, study := my_study(db, slug))
    continuation.require_no_live_rounds(protocol)
    return my_study(db, study.slug, "owner"), protocol


def _page(template: str, db: Session, study: Study, protocol: Protocol, **context: Any) -> Response:
    report = report_on(current_site(), db, study, last_closed(db, study), "panel")
    context |= {"report": report, "first": report.last.round + 1}
    return coordinator_page(f"importing/{template}", study=study, protocol=protocol, **context)


def _form_page(
    slug: str,
    form: dict[str, str] | None = None,
    error: str | None = None,
    sent: SentList[PanelReview] | None = None,
) -> Response:
    site = current_site()
    with site.db.read() as db:
        study, protocol = _study(db, slug)
        undecided, today = continuation.undecided_items(db, study, protocol), today_in(protocol, site.now())
        if form is None:
            form = {f"item.{id}": "yes" for id in undecided or protocol.questions}
            form |= {"opens.0": str(today), "closes.0": str(today + timedelta(days=14))}
        people = continuation.match_panel(site, db, study, continuation.read_list(""))
        context = {
            "people": people,
            "zones": zones(),
            "rounds": _ROUNDS,
            "undecided": undecided,
            "privacy": PRIVACY,
        }
        return _page("next-round", db, study, protocol, form=form, error=error, sent=sent, **context)


def _rounds() -> list[dict[str, date]]:
    """Return the rounds' days from the form.

    A later round opens in the morning, when its mail will be read.
    """
    rounds = list[dict[str, date]]()
    for days in ([form_text(f"{end}.{place}") for end in ("opens", "closes")] for place in range(_ROUNDS)):
        if any(days):
            try:
                opens, closes = map(date.fromisoformat, days)
            except ValueError:
                raise Refused("Give each round a first and a last day, such as 2027-03-01.") from None
            rounds.append({"opens": datetime.combine(opens, MORNING) if rounds else opens, "closes": closes})
    return rounds


@routes.get("")
def plan(slug: str) -> Response:
    return _form_page(slug)


@routes.post("")
def preview_or_launch(slug: str) -> Response:
    """Preview or launch. The plan travels in the form, so a list that is never launched is not stored."""
    site = current_site()
    with site.db.read() as db:
        study, protocol = _study(db, slug)
    form = {
        name: value for name, value in request.form.items() if name not in ("csrf_token", FORM_ID, "step")
    }
    items = [id for id in protocol.questions if form_text(f"item.{id}")]
    sent = None
    try:
        sent = read_sent_list(continuation.read_list, _ROLES, size=count_addresses)
        listed, form["pasted"] = sent.review, sent.text
        if sent.needs_preview or form_text("step") == "change":
            return _form_page(slug, form, sent=sent)
        if form_text("list.was.text") != sent.shown_with["list.was.text"]:
            # The list is new and its layout certain, so choices made for an earlier one must not travel on.
            form = {name: value for name, value in form.items() if not is_list_field(name)}
        settings: dict[str, Any] = {name: form_text(name) for name in _TEXTS} | {"rounds": _rounds()}
        if form_text("step") == "launch":
            continuation.launch_live_rounds(
                site, study, settings, items, listed, by=current_actor(), now=site.now()
            )
            flash("The live round is launched.")
            return redirect(url_for("studies.overview", slug=slug), 303)
        with site.db.read() as db:
            people = continuation.match_panel(site, db, study, listed)
            protocol = continuation.planned_protocol(site, db, study, settings, items, people, now=site.now())
            reader = [*(person for _, person in people.known.values()), *people.newcomers][0]
            letter = preview(
                protocol, "invitation", Address(reader.name, reader.email), f"{site.base_url}/e/…"
            )
            context = {
                "people": people,
                "items": items,
                "letter": letter,
                "obstacle": mail_config_problem(site),
            }
            return _page(
                "launch", db, study, protocol, form=form, timeline=timeline(protocol, site.now()), **context
            )
    except Refused as refusal:
        return _form_page(slug, form, as_sentence(refusal), sent)
