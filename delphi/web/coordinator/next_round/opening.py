"""The next round's dates, its preview and its opening, and adding or removing a round."""

from collections import Counter
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from flask import Blueprint, redirect, request
from sqlmodel import Session
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.i18n import language
from delphi.protocol.editing.study_templates import MORNING
from delphi.protocol.rounds.schedule import DAY, to_utc
from delphi.protocol.study import Protocol
from delphi.protocol.translation import texts_in
from delphi.store.models.studies import Round, RoundState, Study
from delphi.web.coordinator.access import (
    current_actor,
    load_my_study,
    my_round,
    my_study,
    redirect_with_message,
    require_sign_in,
    show_refusal_on,
    study_page,
)
from delphi.web.coordinator.builder.pages import RoundInBuilder, draft_page
from delphi.web.coordinator.deadlines import form_deadline, form_opening
from delphi.web.pages import current_site, form_number, form_text
from delphi.web.security import rate_limit
from delphi.workflow.core import outbox
from delphi.workflow.drafts.round_previews import preview_link
from delphi.workflow.mail import status
from delphi.workflow.rounds import adding, steering
from delphi.workflow.rounds.drafting import readiness
from delphi.workflow.rounds.drafting.draft import NextRound, next_round_draft
from delphi.workflow.rounds.ending import reason_to_end
from delphi.workflow.rounds.lifecycle import open_round, opening_problem
from delphi.workflow.studies.studies import protocol_of, rounds_of

routes = Blueprint("next_round", __name__, url_prefix="/studies/<slug>/next")
routes.before_request(require_sign_in)

_A_WEEK = 7 * DAY


def _adding(db: Session, study: Study, protocol: Protocol, now: datetime) -> dict[str, Any]:
    """Return what the form for another round shows. It proposes a week's break and two weeks of answers."""
    standing = [each for each in rounds_of(db, study.id) if each.state != RoundState.CANCELLED]
    last = max([now, *(each.closes for each in standing if not each.meeting_id)])
    first = last.astimezone(protocol.zone).date() + _A_WEEK
    return {
        "obstacle": adding.adding_problem(db, study, protocol),
        "interrupted": adding.interrupted_round(db, study, protocol),
        "new_number": len(standing) + 1,
        "proposed": {"opening_day": first, "opening_time": f"{MORNING:%H:%M}", "day": first + 2 * _A_WEEK},
        "would_end": reason_to_end(db, study.id),
        "stamp": steering.schedule_stamp(db, study),
    }


def _untranslated(protocol: Protocol) -> dict[str, int]:
    """Count the round's items whose wording has no translation, by the language's name."""
    wordings = {path for path in protocol.originals if path[::2] == ("items", "text")}
    missing = {code: len(wordings - texts_in(protocol, code).keys()) for code in protocol.translations}
    return {language(code).name: items for code, items in missing.items() if items}


def _as_fields(round: Round, zone: ZoneInfo) -> dict[str, Any]:
    """Give a round's times as the form shows them. A deadline at the end of a day has no time."""
    opens, closes = round.opens.astimezone(zone), round.closes.astimezone(zone)
    is_whole_day = to_utc(closes.date(), zone, end_of_day=True) == round.closes
    last = {"day": closes.date(), "time": "" if is_whole_day else f"{closes:%H:%M}"}
    return {"opening_day": opens.date(), "opening_time": f"{opens:%H:%M}", **last}


def _readiness(db: Session, draft: NextRound) -> dict[str, Any]:
    composed, problems = readiness.composed_with_problems(draft)
    return {
        "round": draft.round,
        "coming": draft.coming,
        "planned": _as_fields(draft.round, draft.live.zone),
        "is_held": draft.is_held,
        "counts": Counter(
            each.status for each in draft.items.values() if each.is_asked or not each.was_dropped
        ),
        "topics": composed.topics if composed else [],
        "has_changes": bool(composed and composed.items),
        "problems": problems,
        "waits": readiness.reasons_to_wait(draft),
        "not_yet": opening_problem(db, draft.round),
    }


@routes.get("/round")
def overview(slug: str, error: str | None = None) -> Response:
    site = current_site()
    with site.db.read() as db:
        study = my_study(db, slug)
        context = _adding(db, study, protocol_of(site, db, study), site.now())
        if not (draft := next_round_draft(site, db, study)):
            return study_page(db, study, "next-round/none", error, **context)
        shown = RoundInBuilder.of(draft)
        context |= _readiness(db, draft) | {"untranslated": _untranslated(shown.protocol)}
    return draft_page("opening", shown, error, **context)


def _done(slug: str, *sentences: str) -> Response:
    return redirect_with_message(" ".join(filter(None, sentences)), ".overview", slug=slug)


def _current(slug: str) -> tuple[Study, Protocol]:
    """Load the study, unless its rounds have changed since the form was shown."""
    site = current_site()
    with site.db.read() as db:
        study = my_study(db, slug)
        if form_text("stamp") not in ("", steering.schedule_stamp(db, study)):
            raise Refused("Nothing was done, because the rounds had changed since you loaded that page.")
        return study, protocol_of(site, db, study)


def _sent_round(slug: str) -> Round:
    with current_site().db.read() as db:
        return my_round(db, slug, form_number("round"))[1]


@routes.post("/add")
@show_refusal_on(overview)
def add(slug: str) -> Response:
    site, (study, protocol) = current_site(), _current(slug)
    opens, closes = form_opening(protocol.zone) or site.now(), form_deadline(protocol.zone)
    reason, by = form_text("reason")[:2_000], current_actor()
    round = adding.add_round(site, study, opens=opens, closes=closes, reason=reason, by=by, now=site.now())
    return _done(slug, f"Round {round.number} is added.")


@routes.post("/resume")
@show_refusal_on(overview)
def resume(slug: str) -> Response:
    site = current_site()
    round = adding.resume_interrupted_round(site, _current(slug)[0], by=current_actor(), now=site.now())
    message = f"Round {round.number} is on hold again. Give it more time to reopen it."
    return redirect_with_message(message, "studies.overview", slug=slug)


@routes.post("/remove")
@show_refusal_on(overview)
def remove(slug: str) -> Response:
    site, _, round = current_site(), _current(slug), _sent_round(slug)
    adding.remove_round(site, round, reason=form_text("why")[:2_000], by=current_actor(), now=site.now())
    return _done(slug, f"Round {round.number} is taken out of the schedule.")


@routes.post("/dates")
@show_refusal_on(overview)
def move(slug: str) -> Response:
    site, (_, protocol), round = current_site(), _current(slug), _sent_round(slug)
    opens, closes, reason = (
        form_opening(protocol.zone),
        form_deadline(protocol.zone),
        form_text("reason")[:2_000],
    )
    steering.reschedule_round(
        site, round, opens=opens, closes=closes, reason=reason, by=current_actor(), now=site.now()
    )
    return _done(slug, f"The dates of round {round.number} are saved.")


@routes.post("/hold")
@show_refusal_on(overview)
def hold(slug: str) -> Response:
    site, is_held = current_site(), bool(form_text("hold"))
    readiness.set_hold(site, _current(slug)[0], is_held, by=current_actor(), now=site.now())
    return _done(slug, "The round waits until you open it." if is_held else "The round will open by itself.")


@routes.post("/preview")
@show_refusal_on(overview)
def preview(slug: str) -> Response:
    site, study = current_site(), load_my_study(slug)
    rate_limit("20/minute", "round preview", study.id)
    link = preview_link(site, study, by=current_actor(), now=site.now())
    return redirect(request.script_root + link.removeprefix(site.base_url), 303)


@routes.post("/apply")
@show_refusal_on(overview)
def apply(slug: str) -> Response:
    site, revision = current_site(), form_number("revision")
    readiness.apply_now(site, _current(slug)[0], revision=revision, by=current_actor(), now=site.now())
    return _done(slug, "The draft’s changes are now part of the study, and a meeting can vote on its items.")


@routes.post("/open")
@show_refusal_on(overview)
def open_now(slug: str) -> Response:
    site, _, round = current_site(), _current(slug), _sent_round(slug)
    open_round(site, round, now=(now := site.now()), by=current_actor(), revision=form_number("revision"))
    mail = status.describe_delivery(site, round.study_id, "The invitation", outbox.INVITATIONS, since=now)
    return redirect_with_message(
        f"Round {round.number} is open. {mail}".strip(), "studies.overview", slug=slug
    )
