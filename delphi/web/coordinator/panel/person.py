"""One person on a panel, and what a coordinator can do for them. No answer or pseudonym is read here."""

from datetime import datetime

from flask import Blueprint, abort
from sqlmodel import Session
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.store.models.consent import ScreeningAnswers
from delphi.store.models.studies import Study
from delphi.web.coordinator.access import (
    current_actor,
    my_study,
    redirect_with_message,
    require_sign_in,
    show_refusal_on,
)
from delphi.web.coordinator.deadlines import form_deadline
from delphi.web.coordinator.panel.members import panel_page
from delphi.web.pages import current_site, form_text
from delphi.web.security import rate_limit
from delphi.workflow.core.mail_problems import mail_config_problem, mail_problem
from delphi.workflow.core.outbox import DEADLINE, INVITATION
from delphi.workflow.mail.status import describe_delivery
from delphi.workflow.meetings.room import groups_of
from delphi.workflow.panel import addresses, admissions
from delphi.workflow.panel.personal_deadlines import extend_personal_deadline
from delphi.workflow.privacy import erasure
from delphi.workflow.rounds import progress
from delphi.workflow.rounds.progress import Person
from delphi.workflow.studies import seats
from delphi.workflow.studies.leaving import grant_wish
from delphi.workflow.studies.privacy import is_anonymous
from delphi.workflow.studies.seats import Seat
from delphi.workflow.studies.studies import protocol_of, rounds_of

routes = Blueprint("person", __name__, url_prefix="/studies/<slug>/panel/<int:id>")
routes.before_request(require_sign_in)


def my_person(db: Session, slug: str, id: int) -> tuple[Study, Person]:
    study = my_study(db, slug, "editor")
    found = progress.people(db, study, progress.current_round(rounds_of(db, study.id)), only=id)
    return (study, found[0]) if found and (found[0].name or found[0].email) else abort(404)


@routes.get("")
def page(slug: str, id: int, error: str | None = None) -> Response:
    with current_site().db.read() as db:
        study, person = my_person(db, slug, id)
        return panel_page(
            db,
            study,
            "person",
            error,
            person=person,
            round=admissions.open_round_of(db, study.id),
            started=addresses.has_started(db, study),
            groups=groups_of(db, study),
            screening=db.get(ScreeningAnswers, id),
        )


def _study_of(slug: str, id: int) -> Study:
    with current_site().db.read() as db:
        return my_person(db, slug, id)[0]


def _seat(slug: str, id: int) -> Seat:
    site = current_site()
    with site.db.read() as db:
        my_person(db, slug, id)
        return seats.proxy_seat(site, db, id, now=site.now())


@routes.post("/contact")
@show_refusal_on(page)
def correct(slug: str, id: int) -> Response:
    site, study, name, email = current_site(), _study_of(slug, id), form_text("name"), form_text("email")
    was_theirs = {"theirs": True, "wrong": False}.get(form_text("old_address"))
    seat = addresses.correct_contact(
        site,
        study,
        id,
        name=name,
        email=email,
        was_theirs=was_theirs,
        by=current_actor(),
        now=(now := site.now()),
    )
    if seat is None:
        return redirect_with_message("Saved. The address is the same as before.", ".page", slug=slug, id=id)
    advice = _new_link_advice(study, seat, email, now)
    message = f"The address is corrected, and the old link no longer works. {advice}"
    return redirect_with_message(message, ".page", slug=slug, id=seat)


def _new_link_advice(study: Study, seat: int, email: str, since: datetime) -> str:
    site = current_site()
    with site.db.read() as db:
        if not addresses.has_started(db, study):
            return "They get their link when the first round opens."
    if mail_config_problem(site) or not email:
        return "No mail can go to them from here: download the mail-merge file again for their new link."
    return describe_delivery(
        site, study.id, "The new one", [addresses.LINK, INVITATION], since=since, seat=seat
    )


@routes.post("/restart")
@show_refusal_on(page)
def restart(slug: str, id: int) -> Response:
    site = current_site()
    with site.db.read() as db:
        study, person = my_person(db, slug, id)
    if not form_text("asked"):
        raise Refused("Tick the box to confirm that they asked for this. Nothing has changed.")
    seat = addresses.give_new_seat(site, study, id, by=current_actor(), now=(now := site.now()))
    advice = _new_link_advice(study, seat, person.email, now)
    message = f"They have a fresh start, and the old link no longer works. {advice}"
    return redirect_with_message(message, ".page", slug=slug, id=seat)


@routes.post("/link")
@show_refusal_on(page)
def send_link(slug: str, id: int) -> Response:
    site, study = current_site(), _study_of(slug, id)
    rate_limit("5/hour", "link again", id)
    addresses.send_link(site, study, id, by=current_actor(), now=(now := site.now()))
    return redirect_with_message(
        describe_delivery(site, study.id, "Their link", [addresses.LINK], since=now, seat=id),
        ".page",
        slug=slug,
        id=id,
    )


@routes.post("/group")
@show_refusal_on(page)
def move(slug: str, id: int) -> Response:
    site = current_site()
    if admissions.move_person(
        site, _study_of(slug, id), id, form_text("group"), by=current_actor(), now=site.now()
    ):
        message = "Moved. Their answers are kept, and are reported with the new group."
        with site.db.read() as db:
            if protocol_of(site, db, my_study(db, slug, "editor")).asks_by_group:
                message += " Those to questions that are not for that group no longer count."
    else:
        message = "Moved on this list. In the results, any answers of theirs stay with their first group."
    return redirect_with_message(message, ".page", slug=slug, id=id)


@routes.post("/extend")
@show_refusal_on(page)
def extend(slug: str, id: int) -> Response:
    site, closes = current_site(), form_deadline(_seat(slug, id).protocol.zone)
    extend_personal_deadline(
        site, study := _study_of(slug, id), id, closes=closes, by=current_actor(), now=(now := site.now())
    )
    message = "They have more time. The round waits for them, and later rounds move if they must."
    if is_anonymous(study):  # whether a mail goes would show that they had left
        message += " Their own page shows the new deadline."
        with site.db.read() as db:
            problem = mail_problem(site, db)
        if problem:
            message += f" Any mail that tells them has not been sent. {problem}"
        else:
            message += " If they still need it, they are mailed."
    else:
        news = "The mail that tells them, unless they have finished,"
        message += f" {describe_delivery(site, study.id, news, [DEADLINE, INVITATION], since=now, seat=id)}"
    return redirect_with_message(message, ".page", slug=slug, id=id)


@routes.post("/wish/<any(stop, resume, leave, return):wish>")
@show_refusal_on(page)
def grant(slug: str, id: int, wish: str) -> Response:
    site, seat = current_site(), _seat(slug, id)
    if not form_text("asked"):
        raise Refused("Tick the box to confirm that they asked for this. Nothing has changed.")
    grant_wish(site, seat, wish, by=current_actor(), now=site.now())
    return redirect_with_message("Done, as they asked.", ".page", slug=slug, id=id)


@routes.post("/erase")
@show_refusal_on(page)
def erase(slug: str, id: int) -> Response:
    site, study = current_site(), _study_of(slug, id)
    if not form_text("asked"):
        raise Refused("Tick the box to confirm. Nothing was erased.")
    erasure.erase_person(site, study, id, by=current_actor(), now=site.now())
    message = "The person has been erased. Delete any export or report that you downloaded before."
    return redirect_with_message(message, "panel.panel", slug=slug)
