"""The questionnaire's pages of items, and its review."""

import gzip
import secrets
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from flask import Response, abort, request
from sqlmodel import Session

from delphi.reports.report import Report
from delphi.reports.wording_changes import WordingChange
from delphi.store.models.messages import Kind
from delphi.store.models.studies import Round
from delphi.web.expert import form
from delphi.web.expert.access import expert_page, home
from delphi.web.expert.breaches import breach_notes
from delphi.web.expert.feedback import (
    entries_of,
    feedback,
    item_reasons,
    protocol_of_report,
    real_time_feedback,
)
from delphi.web.expert.grid import sections
from delphi.web.expert.item_view import ItemView, cards, item_views, items_a_page
from delphi.web.expert.round_preview import RoundPreview, round_preview
from delphi.web.pages import current_site, form_text
from delphi.workflow.answers import messages, saving
from delphi.workflow.answers.conditional import known_answers
from delphi.workflow.answers.entries import AnswerState
from delphi.workflow.answers.overview import count_keepable, overview
from delphi.workflow.answers.profiles import own_order
from delphi.workflow.answers.results.summaries import report_on, summary_links
from delphi.workflow.answers.results.wording_changes import wording_changes
from delphi.workflow.rounds.invitees import plan_of
from delphi.workflow.studies.seats import OpenRound, Seat
from delphi.workflow.studies.studies import rounds_of

_REVIEW_LINES = 300


def pages_of(seat: Seat, round: OpenRound) -> list[list[str]]:
    """Return the ids of each page's questions. An item's cells stay on one page."""
    by_item = seat.protocol.by_item(round.items)
    size, items = items_a_page(seat.protocol, by_item), list(by_item.values())
    return [list(chain(*items[start : start + size])) for start in range(0, len(items), size)]


def in_own_order(db: Session, seat: Seat, round: OpenRound) -> OpenRound:
    return replace(round, items=own_order(current_site(), db, seat, round))


def _form_page(
    template: str, seat: Seat, round: OpenRound, token: str, items: list[ItemView], **more: Any
) -> Response:
    faults = [item for item in items if item.standing.errors or item.standing.conflict]
    in_numbers = [item for item in items if item.guidance]
    response = expert_page(
        template,
        seat,
        token,
        round=round,
        at=f"{home(token)}/{round.number}",
        items=items,
        faults=faults,
        in_numbers=in_numbers,
        tab=secrets.token_hex(6),
        **more,
    )
    # The app's quick compression suits ratings. A page full of curves needs more to stay within 50 kB.
    if in_numbers and request.accept_encodings["gzip"]:
        response.data, response.content_encoding = gzip.compress(response.data, 6), "gzip"
    return response


def _changes(
    db: Session, seat: Seat, round: OpenRound, report: Report, preview: RoundPreview | None
) -> dict[str, WordingChange]:
    """Return what changed in the round's items since the panel last saw them, in the expert's language."""
    site, protocol = current_site(), seat.protocol

    def find() -> dict[str, WordingChange]:
        found = (
            preview.changes if preview else wording_changes(site, db, seat.study.id, protocol, round.number)
        )
        return {
            id: change.translated(protocol, seat.language, protocol_of_report(report))
            for id, change in found.items()
        }

    return site.rendered(protocol, ("changes", round.id), find)


def _opening_words(db: Session, seat: Seat, round: OpenRound) -> str:
    def find() -> str:
        plan = plan_of(db, seat.protocol, db.get_one(Round, round.id))
        return plan.introduction if plan else ""

    return current_site().rendered(seat.protocol, ("opening words", round.id), find)


def items_page(
    db: Session,
    seat: Seat,
    round: OpenRound,
    token: str,
    page: int,
    *,
    arriving: bool = False,
    rejected: Mapping[str, AnswerState] = {},
) -> Response:
    site, pages = current_site(), pages_of(seat, round)
    items = pages[page - 1] if 1 <= page <= len(pages) else abort(404)
    on_page = list(seat.protocol.by_item(items))
    blank = []
    if (finished := saving.has_finished(db, seat, round) if arriving else None) is False:
        whole = overview(db, seat, round)
        blank = [item for item in round.items if item not in whole.answered or item in whole.invalid]
    resume = (
        item_views(seat, round, saving.answer_states(db, seat, round, blank[:1]), {}, {}) if blank else []
    )
    standings = saving.answer_states(db, seat, round, items) | dict(rejected)
    feedbacks, reasons, summary, new, posts, changes = {}, {}, None, set(), {}, {}
    preview = round_preview(site, db, seat)
    report = preview and preview.report
    if round.number > 1:
        report = report_on(site, db, seat.study, round.number - 1, "panel")
    if report:
        feedbacks = {item: feedback(site, report, seat, item, in_grid=True) for item in items}
        changes = _changes(db, seat, round, report, preview)
        for id, seen in feedbacks.items():
            if seen and seen.reworded and (change := changes.get(seat.protocol.questions[id].item_id)):
                feedbacks[id] = replace(seen, shows_change=bool(change.before))
        reasons = {item: item_reasons(site, report, seat, item, feedbacks) for item in on_page}
        new = {item for item in items if item not in entries_of(site, report)}
        if new:
            new -= {item for each in rounds_of(db, seat.study.id)[: round.number - 1] for item in each.items}
        if seat.protocol.discussion:
            posts = messages.posts(site, db, seat.study.id, round.number - 1, on_page)
        summary = (
            preview.summary
            if preview
            else site.rendered(
                report, "link", lambda: summary_links(site, db, seat.study.id)[round.number - 1]
            )
        )
    earlier, known = saving.earlier_answers(db, seat, round, items), known_answers(db, seat, round, items)
    standings, protocol = {item: standings[item] for item in items}, seat.protocol
    views = item_views(seat, round, standings, earlier, known, feedbacks, new)
    return _form_page(
        "items",
        seat,
        round,
        token,
        views,
        sections=sections(cards(views)),
        page=page,
        pages=len(pages),
        summary=summary,
        posts=posts,
        so_far=real_time_feedback(site, db, seat, round, standings),
        clarified=site.rendered(
            protocol, "clarified", lambda: messages.clarifications(db, seat.study.id, protocol)
        ),
        changes=changes,
        numbering=(preview.number, preview.rounds) if preview else (round.number, seat.rounds),
        opening_words=_opening_words(db, seat, round) if page == 1 else "",
        finished=finished,
        blank=blank,
        resume=resume,
        reasons=reasons,
        breaches=breach_notes(db, seat, round, items),
        rejected=bool(rejected),
        status=422 if rejected else 200,
    )


def invalid_items(db: Session, seat: Seat, round: OpenRound) -> list[ItemView]:
    """Return the items whose latest entry is not a complete, valid answer."""
    if not (invalid := overview(db, seat, round).invalid):
        return []
    return item_views(
        seat, in_own_order(db, seat, round), saving.answer_states(db, seat, round, [*invalid]), {}, {}
    )


def _review_parts(seat: Seat, pages: list[list[str]]) -> list[list[str]]:
    """Divide a long review into runs of whole pages. A quantity has a chart, and so takes more room."""
    questions, parts, room = seat.protocol.questions, list[list[str]](), 0
    for page in pages:
        needed = sum(3 if questions[id].family == "quantity" else 1 for id in page)
        if needed > room:
            parts.append([])
            room = _REVIEW_LINES
        parts[-1] += page
        room -= needed
    return parts or [[]]


def _needs_second_look(item: ItemView) -> bool:
    """Say whether the review should query an answer: it raised a doubt, or was left while being entered."""
    saved, reading = item.standing.saved, item.guidance and item.guidance.reading
    is_unconfirmed = saved.draft and saved.answer and not item.standing.errors
    return bool(is_unconfirmed or (reading and reading.doubts))


def review_page(
    db: Session,
    seat: Seat,
    round: OpenRound,
    token: str,
    rejected: Mapping[str, AnswerState] = {},
    refusal: str = "",
) -> Response:
    round = in_own_order(db, seat, round)
    pages, whole = pages_of(seat, round), overview(db, seat, round)
    parts = _review_parts(seat, pages)
    part = min(max(request.args.get("part", 1, int), 1), len(parts))
    # Whatever needs another look is named in every part.
    listed = set(parts[part - 1])
    shown = [*(listed | whole.invalid | whole.drafts | rejected.keys())]
    standings = saving.answer_states(db, seat, round, shown) | dict(rejected)
    earlier = saving.earlier_answers(db, seat, round, shown)
    items = item_views(seat, round, standings, earlier, known_answers(db, seat, round, shown))
    unsent = messages.unsent(db, seat) if seat.protocol.suggestions else ""
    return _form_page(
        "review",
        seat,
        round,
        token,
        items,
        pages=len(pages),
        part=part,
        parts=len(parts),
        listed=listed,
        answered=len(whole.answered),
        keepable=count_keepable(db, seat, round, whole),
        to_explain=[
            card
            for card in cards(items)
            if (holder := card.reason_holder)
            and (
                holder.question.id in rejected
                or (holder.question.id in listed and card.moved and not holder.reason)
            )
        ],
        breaches=breach_notes(db, seat, round, parts[part - 1]),
        readings=any(item.guidance and item.guidance.reading for item in items),
        doubted=[item for item in items if _needs_second_look(item)],
        rejected=bool(rejected),
        suggested=messages.own_messages(db, seat, Kind.SUGGESTION) if seat.protocol.suggestions else [],
        draft=form_text("suggestion") if refusal else unsent,
        draft_rev=form.text_rev(unsent),
        refusal=refusal,
        status=422 if rejected or refusal else 200,
    )
