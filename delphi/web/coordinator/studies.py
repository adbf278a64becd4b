"""A study's progress, and steering its rounds."""

from collections.abc import Callable
from datetime import datetime
from functools import wraps
from io import StringIO
from typing import Any
from zoneinfo import ZoneInfo

from flask import Blueprint
from sqlmodel import Session
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.protocol.actions import Action
from delphi.store.models.studies import MailPause, Round, RoundState, Study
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
from delphi.web.coordinator.deadlines import form_deadline, form_opening
from delphi.web.downloads import csv_download
from delphi.web.pages import current_site, form_number, form_text
from delphi.web.paging import Paging
from delphi.web.security import rate_limit
from delphi.workflow.accounts.roles import NotAllowed
from delphi.workflow.answers.judgments import closed_rounds
from delphi.workflow.core import outbox
from delphi.workflow.mail import chasing, status
from delphi.workflow.rounds import progress, steering
from delphi.workflow.rounds.adding import adding_problem
from delphi.workflow.rounds.closing import close_round
from delphi.workflow.rounds.drafting.draft import next_round_draft
from delphi.workflow.rounds.drafting.readiness import composed_with_problems, reasons_to_wait
from delphi.workflow.rounds.ending import reason_to_end, waiting_work
from delphi.workflow.rounds.holds import hold_of
from delphi.workflow.rounds.invitees import missing_groups, plan_of
from delphi.workflow.rounds.lifecycle import last_deadline, open_round
from delphi.workflow.rounds.response import response_curves
from delphi.workflow.rounds.retries import is_overdue
from delphi.workflow.studies.studies import protocol_of, rounds_of

routes = Blueprint("studies", __name__)
routes.before_request(require_sign_in)


def _what_follows(db: Session, study: Study) -> dict[str, Any]:
    """Describe the next round's draft, and why a study that would have ended has not."""
    site, would_end = current_site(), reason_to_end(db, study.id)
    draft = next_round_draft(site, db, study)
    return {
        "would_end": would_end,
        "work": waiting_work(site, db, study, closed_rounds(db, study.id)[-1]) if would_end else [],
        "can_add": not adding_problem(db, study, protocol_of(site, db, study)),
        "draft_problems": composed_with_problems(draft)[1] if draft and not draft.awaits_results else [],
        "draft_number": draft and draft.round.number,
        "draft_revision": draft and draft.revision,
        "draft_size": draft and not draft.awaits_results and len(draft.asked),
        "is_draft_held": draft and (draft.is_held or (not draft.awaits_results and reasons_to_wait(draft))),
    }


@routes.get("/studies/<slug>/")
def overview(slug: str, error: str | None = None) -> Response:
    site = current_site()
    with site.db.read() as db:
        study = my_study(db, slug)
        rounds = rounds_of(db, study.id)
        current = progress.current_round(rounds)
        chased = chasing.round_to_chase(db, study, site.now())
        return study_page(
            db,
            study,
            "study",
            error,
            rounds=rounds,
            current=current,
            groups=progress.by_group(db, study, current),
            plan=current and plan_of(db, protocol_of(site, db, study), current),
            missing_groups=missing_groups(db, protocol_of(site, db, study), study.id),
            curves=response_curves(db, study, protocol_of(site, db, study), site.now(), last=2),
            chased=chased,
            reminded=chased and chasing.last_reminded(db, study, chased),
            mail=progress.count_mail(site, db, study),
            last_deadline=current and last_deadline(db, current),
            overdue=current and is_overdue(db, current, site.now()),
            hold=hold_of(db, current) if current and current.state == RoundState.HELD else None,
            restore=steering.pending_restore(db, study),
            stamp=steering.schedule_stamp(db, study),
            mail_pause=db.get(MailPause, 1),
            thanked=status.all_mail_sent(db, study.id, outbox.THANKS),
            milestones=progress.milestones(
                db, study, Action.ROUND_CLOSED, Action.STUDY_ENDED, Action.PANEL_THANKED
            ),
            **_what_follows(db, study),
        )


def _round(slug: str, number: int) -> Round:
    with current_site().db.read() as db:
        return my_round(db, slug, number)[1]


def _zone(slug: str) -> ZoneInfo:
    with current_site().db.read() as db:
        return protocol_of(current_site(), db, my_study(db, slug)).zone


def _done(slug: str, *sentences: str) -> Response:
    return redirect_with_message(" ".join(filter(None, sentences)), ".overview", slug=slug)


def _decision(view: Callable[..., Response]) -> Callable[..., Response]:
    """Carry out a step only if the study is still as its page showed it, and otherwise say why not."""

    @wraps(view)
    def guarded(slug: str, **arguments: Any) -> Response:
        with current_site().db.read() as db:
            stamp = steering.schedule_stamp(db, my_study(db, slug))
        if form_text("stamp") not in ("", stamp):
            return _done(slug, "Nothing was done, because the study had changed since you loaded that page.")
        try:
            return view(slug=slug, **arguments)
        except NotAllowed:
            raise
        except Refused as refusal:
            return _done(slug, "Nothing was done.", str(refusal))

    return guarded


@routes.get("/studies/<slug>/trail")
def trail(slug: str) -> Response:
    with current_site().db.read() as db:
        study = my_study(db, slug)
        paging = Paging(progress.count_milestones(db, study), 200)
        steps = progress.milestones(db, study, part=paging.part)
        return study_page(db, study, "trail", steps=steps, paging=paging)


@routes.post("/studies/<slug>/mail-merge.csv")
def mail_merge(slug: str) -> Response:
    site, out = current_site(), StringIO()
    progress.write_mail_merge(site, load_my_study(slug), out, by=current_actor(), now=site.now())
    return csv_download(out, f"{slug}-mail-merge")


@routes.post("/studies/<slug>/rounds/<int:number>/open")
@_decision
def open_now(slug: str, number: int) -> Response:
    site, round = current_site(), _round(slug, number)
    revision = form_number("revision") if form_text("revision") else None
    open_round(site, round, now=(now := site.now()), by=current_actor(), revision=revision)
    mail = status.describe_delivery(site, round.study_id, "The invitation", outbox.INVITATIONS, since=now)
    return _done(slug, f"Round {number} is open.", mail)


@routes.post("/studies/<slug>/rounds/<int:number>/close")
@_decision
def close_now(slug: str, number: int) -> Response:
    site, round = current_site(), _round(slug, number)
    steering.bring_deadline_forward(site, round, by=current_actor(), now=site.now())
    close_round(site, round, now=site.now())
    return _done(slug, f"Round {number} takes no more answers.")


def _news_of_deadline(study_id: int, since: datetime) -> str:
    kinds = [outbox.DEADLINE, outbox.EARLIER, *outbox.INVITATIONS, outbox.RESTORED]
    return status.describe_delivery(
        current_site(), study_id, "The mail with the deadline", kinds, since=since
    )


@routes.post("/studies/<slug>/rounds/<int:number>/extend")
@_decision
@show_refusal_on(overview)
def extend(slug: str, number: int) -> Response:
    site, round = current_site(), _round(slug, number)
    closes, reason = form_deadline(_zone(slug)), form_text("reason")[:2_000]
    steering.extend_round(
        site, round, closes=closes, reason=reason, by=current_actor(), now=(now := site.now())
    )
    return _done(slug, f"Round {number} is extended.", _news_of_deadline(round.study_id, now))


@routes.post("/studies/<slug>/rounds/<int:number>/reschedule")
@_decision
@show_refusal_on(overview)
def reschedule(slug: str, number: int) -> Response:
    site, round, zone = current_site(), _round(slug, number), _zone(slug)
    opens, closes, reason, now = (
        form_opening(zone),
        form_deadline(zone),
        form_text("reason")[:2_000],
        site.now(),
    )
    steering.reschedule_round(
        site, round, opens=opens, closes=closes, reason=reason, by=current_actor(), now=now
    )
    mail = _news_of_deadline(round.study_id, now) if round.state == RoundState.OPEN else ""
    return _done(slug, f"The dates of round {number} are saved.", mail)


@routes.post("/studies/<slug>/stop")
@_decision
def stop(slug: str) -> Response:
    site = current_site()
    steering.stop_study(
        site, load_my_study(slug), reason=form_text("why")[:2_000], by=current_actor(), now=site.now()
    )
    return _done(slug, "The study has ended.")


@routes.post("/studies/<slug>/pause")
@_decision
def pause(slug: str) -> Response:
    site = current_site()
    steering.pause_study(
        site,
        load_my_study(slug),
        reason=form_text("pause_reason")[:2_000],
        by=current_actor(),
        now=site.now(),
    )
    return _done(slug, "The study is paused.")


@routes.post("/studies/<slug>/resume")
@_decision
def resume(slug: str) -> Response:
    site = current_site()
    steering.resume_study(site, load_my_study(slug), by=current_actor(), now=site.now())
    return _done(slug, "The study is running again.")


@routes.post("/studies/<slug>/rounds/<int:number>/release")
@_decision
def release(slug: str, number: int) -> Response:
    site, round = current_site(), _round(slug, number)
    steering.release_summary(site, round, by=current_actor(), now=(now := site.now()))
    mail = status.describe_delivery(
        site, round.study_id, "The mail with its link", [outbox.SUMMARY], since=now
    )
    return _done(slug, f"The summary of round {number} is released.", mail)


@routes.post("/studies/<slug>/thank")
@_decision
def thank(slug: str) -> Response:
    site, study = current_site(), load_my_study(slug)
    steering.thank_panel(site, study, by=current_actor(), now=(now := site.now()))
    return _done(
        slug, status.describe_delivery(site, study.id, "The thank-you mail", [outbox.THANKS], since=now)
    )


@routes.post("/studies/<slug>/retry-mail")
def retry_mail(slug: str) -> Response:
    load_my_study(slug)
    rate_limit("3/hour", "mail retry")  # each try with a wrong password counts against the mail account
    status.retry_now(current_site())
    return _done(slug, "Mail is being tried again. Reload this page in a few seconds.")
