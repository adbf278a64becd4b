"""The screen for working through the items after a round, and each item's history."""

import re
from dataclasses import asdict, fields
from typing import Any

from flask import Blueprint, abort, redirect, request, url_for
from flask_login import current_user
from sqlmodel import Session
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.protocol.rounds.decisions import STATUS_LABELS
from delphi.reports.report import Report
from delphi.reports.tracked_changes import tracked
from delphi.store.models.studies import Study
from delphi.web.coordinator.access import (
    as_sentence,
    current_actor,
    load_my_study,
    my_study,
    redirect_with_message,
    require_sign_in,
    study_page,
    team_audience,
)
from delphi.web.pages import clean_text, current_site, form_number, form_text
from delphi.workflow.answers.judgments import closed_rounds
from delphi.workflow.review.comments import masked_comments
from delphi.workflow.review.evidence import evidence_on, last_ballot
from delphi.workflow.review.history import history_of, quotes_behind
from delphi.workflow.review.saving import Conflict, ItemWork, fields_of, save_work
from delphi.workflow.review.worklist import ANY_FLAG, Filters, Row, Worklist, worklist_of

routes = Blueprint("review", __name__, url_prefix="/studies/<slug>")
routes.before_request(require_sign_in)

_LISTED = 100
_LONGEST_COMPARED = 5_000
_FILTERS = [each.name for each in fields(Filters)]
_TEXTS, _TICKS = ("text", "help", "note", "reason"), ("is_correction", "is_asked")


def _filters() -> Filters:
    given = request.form or request.args
    return Filters(**{name: clean_text(given.get(name, ""))[:200] for name in _FILTERS})


def _worklist(db: Session, study: Study) -> Worklist | None:
    return worklist_of(current_site(), db, study, team_audience()) if closed_rounds(db, study.id) else None


def _count_comments(report: Report, item: str) -> int:
    def count() -> int:
        entries = report.sections[item].entries if item in report.sections else []
        return sum(side.total for entry in entries for side in report.reasons(entry.result, 0))

    return current_site().rendered(report, ("comments on", item), count)


def _chosen(worklist: Worklist, matching: list[Row], *, stays: bool) -> Row | None:
    """Return the item that was asked for. Without one, it is the one in hand if the filters allow it."""
    given = request.form or request.args
    if stays:
        return worklist.rows.get(given.get("editing", ""))
    in_hand = next((row for row in matching if row.id == given.get("editing")), None)
    return worklist.rows.get(given.get("item", "")) or in_hand or next(iter(matching), None)


def _about(db: Session, study: Study, worklist: Worklist, row: Row) -> dict[str, Any]:
    site, report, sources = current_site(), worklist.report, worklist.sources_of(row)
    draft, refs = row.draft, row.draft.edit.refs if row.draft else []
    rated = [row, *(each for each in sources if row.id in (each.draft.replaced_by if each.draft else ()))]
    ballots = [ballot for each in rated if (ballot := last_ballot(report, each.id))]
    is_new, reader = draft and not draft.live, current_user.coordinator.id
    return {
        "evidence": evidence_on(site, db, study, report, ballots, reader=reader),
        "quotes": quotes_behind(site, db, study, worklist, row.id, refs, reader=reader) if is_new else [],
        "sources": sources,
        "successors": worklist.successors_of(row),
        "team_comments": masked_comments(db, study.id, [each.id for each in rated], report.mask),
        "present": fields_of(row),
    }


@routes.get("/review/")
def screen(slug: str, refusal: Refused | None = None, work: ItemWork | None = None) -> Response:
    with current_site().db.read() as db:
        study, filters = my_study(db, slug, "observer"), _filters()
        if not (worklist := _worklist(db, study)):
            return study_page(db, study, "review/waiting", refusal and as_sentence(refusal))
        matching = worklist.matching(filters)
        row = _chosen(worklist, matching, stays=bool(refusal))
        # An item that no longer matches stays in view, in its place.
        ids = {each.id for each in matching} | {row.id} if row else set()
        listed = [each for each in worklist.rows.values() if each.id in ids]
        place = next((k for k, each in enumerate(listed) if each is row), 0)
        start = place - place % _LISTED
        return study_page(
            db,
            study,
            "review/screen",
            refusal and as_sentence(refusal),
            worklist=worklist,
            report=worklist.report,
            filters=filters,
            filter_names=_FILTERS,
            listed=listed,
            place=place,
            window=range(start, min(start + _LISTED, len(listed))),
            row=row,
            typed=work.changes if work else {},
            conflicts=refusal.fields if isinstance(refusal, Conflict) else (),
            count_comments=lambda item: _count_comments(worklist.report, item),
            ANY_FLAG=ANY_FLAG,
            STATUS_LABELS=STATUS_LABELS,
            **(_about(db, study, worklist, row) if row else {}),
        )


def _typed_fields(prefix: str) -> dict[str, Any]:
    """Read the fields that the form showed. An unticked box is not sent, but its earlier value always is."""
    shown = [name for name in (*_TEXTS, *_TICKS, "decision") if f"was.{name}" in request.form]
    values = {name: form_text(prefix + name) for name in shown}
    return {
        name: bool(value) if name in _TICKS else value if name in _TEXTS else value or None
        for name, value in values.items()
    }


def _typed_work() -> ItemWork:
    values, do, parts = _typed_fields(""), form_text("do"), form_text("split")
    values.pop("is_asked", None)
    is_split = do == "split" or parts not in ("", form_text("was.split"))
    return ItemWork(
        form_text("editing"),
        values,
        _typed_fields("was."),
        next_round=form_number("next_round") or None,
        drop=form_text("drop") or ("" if do == "drop" else None),
        restore=do == "restore",
        undo=do == "undo",
        merge_with=re.findall(r"[^\s,;]+", form_text("merge")),
        split_into=list(map(str.strip, parts.split("\n"))) if is_split else (),
        comment=form_text("comment"),
    )


@routes.post("/review/")
def save(slug: str) -> Response:
    work = ItemWork(form_text("editing")) if form_text("do") == "discard" else _typed_work()
    site, study = current_site(), load_my_study(slug, work.role_needed)
    try:
        if form_text("do") == "merge" and not work.merge_with:
            raise Refused("Give the numbers of the items to merge this one with.")
        saved = save_work(site, study, work, by=current_actor(), now=site.now())
    except Refused as refusal:
        return screen(slug, refusal, work)
    # The button for the filters names no item, and leaves the choice to them.
    where = {
        "item": request.form.get("item", saved),
        "editing": "" if request.form.get("item", saved) else saved,
    }
    arguments: dict[str, Any] = {name: value for name, value in (asdict(_filters()) | where).items() if value}
    if not work.is_empty:
        return redirect_with_message("Saved.", ".screen", slug=slug, **arguments)
    return redirect(url_for(".screen", slug=slug, **arguments), 303)


@routes.post("/review/tracked")
def tracked_changes(slug: str) -> Response:
    """Compare a wording that is being typed with the one before it. Nothing is stored."""
    load_my_study(slug)
    before, text = (form_text(name)[:_LONGEST_COMPARED] for name in ("before", "text"))
    return Response(tracked(before, text) or " ", mimetype="text/html")


@routes.get("/history")
def history(slug: str) -> Response:
    site = current_site()
    with site.db.read() as db:
        study = my_study(db, slug)
        if not (worklist := _worklist(db, study)):
            return study_page(db, study, "review/waiting")
        row = worklist.rows.get(request.args.get("item") or next(iter(worklist.rows))) or abort(404)
        return study_page(
            db,
            study,
            "review/history",
            worklist=worklist,
            report=worklist.report,
            row=row,
            history=history_of(site, db, study, worklist, row, reader=current_user.coordinator.id),
        )
