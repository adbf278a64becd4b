"""Trying a draft out, and launching, downloading or deleting it."""

from collections import Counter
from collections.abc import Hashable
from typing import Any

from flask import redirect, request
from werkzeug.wrappers import Response

from delphi.analysis.planning.design import group_sizes
from delphi.files.lists.panel import review_panel
from delphi.files.study import study_download
from delphi.protocol.editing.criteria_edits import rounds_asking
from delphi.protocol.editing.edits import families_in, settings_of
from delphi.protocol.editing.rule_places import rule_in_words
from delphi.protocol.editing.timeline import timeline
from delphi.protocol.rounds.audience import launch_problem
from delphi.protocol.study import Protocol
from delphi.questions.base import Question
from delphi.questions.rating import Rating
from delphi.reports.planning_text import hidden_groups
from delphi.store.models.drafts import Draft
from delphi.web.coordinator.access import redirect_with_message, show_refusal_on
from delphi.web.coordinator.builder.forms import method_fields
from delphi.web.coordinator.builder.forms.item_fields import KIND_NAMES
from delphi.web.coordinator.builder.orders import orders_in_words
from delphi.web.coordinator.builder.pages import draft_page, draft_protocol, draft_routes, redirect_in_draft
from delphi.web.coordinator.builder.panel import describe_panel
from delphi.web.coordinator.pasted_lists import PANEL_ROLES, read_sent_list
from delphi.web.downloads import attachment
from delphi.web.pages import current_site, form_number, form_text
from delphi.web.security import rate_limit
from delphi.workflow.core.mail_problems import mail_config_problem
from delphi.workflow.core.mail_settings import mail_settings
from delphi.workflow.drafts import editing
from delphi.workflow.drafts.pilots import pilots_of, preview_link, seat_links, start_pilot
from delphi.workflow.rounds.progress import current_round
from delphi.workflow.studies.studies import late_start_problem, rounds_of

routes = draft_routes("launch")


def _on_this_host(link: str) -> str:
    """Make a link relative, since the coordinator may use another host name than the mailed links do."""
    return request.script_root + link.removeprefix(current_site().base_url)


@routes.get("/try")
def try_out(draft: Draft, error: str | None = None, **preview: Any) -> Response:
    site = current_site()
    with site.db.read() as db:
        pilots = [
            (
                trial,
                study,
                current_round(rounds_of(db, study.id)),
                list(map(_on_this_host, seat_links(site, db, trial))),
            )
            for trial, study in pilots_of(db, draft)[:5]
        ]
    return draft_page("try", draft, error, pilots=pilots, obstacle=mail_config_problem(site), **preview)


@routes.post("/preview")
@show_refusal_on(try_out)
def preview(draft: Draft) -> Response:
    site = current_site()
    rate_limit("20/minute", "trial", draft.coordinator_id)
    return redirect(_on_this_host(preview_link(site, draft, now=site.now())), 303)


@routes.post("/pilot")
@show_refusal_on(try_out)
def pilot(draft: Draft) -> Response:
    site, sent = current_site(), read_sent_list(review_panel, PANEL_ROLES)
    if sent.needs_preview or sent.review.problems:
        return try_out(draft, sent=sent, status=422 if sent.review.problems else 200)
    rate_limit("20/minute", "trial", draft.coordinator_id)
    start_pilot(site, draft, sent.review.invitees, now=site.now())
    return redirect_in_draft(draft, "try", "The pilot has started.")


def _what_is_asked(protocol: Protocol) -> dict[str, Any]:
    """Sum up the commonest ways in which items are answered, the criteria and the orders."""
    alike: dict[Hashable, list[Question]] = {}
    for item in protocol.items:
        if isinstance(item, Question):
            own = (item.scale, item.anchors) if isinstance(item, Rating) else getattr(item, "unit", "")
            alike.setdefault((item.kind, own), []).append(item)
    uses = Counter(criterion.id for item in protocol.items for criterion in protocol.criteria_of(item))
    return {
        "kinds": KIND_NAMES,
        "families": families_in(protocol),
        "formats": [(each[0], len(each)) for each in sorted(alike.values(), key=len, reverse=True)[:8]],
        "criteria": [(each, rounds_asking(protocol, each.id), uses[each.id]) for each in protocol.criteria],
        "orders": orders_in_words(protocol),
    }


@routes.get("/launch")
def check(draft: Draft, error: str | None = None) -> Response:
    site, protocol = current_site(), draft_protocol(draft)
    return draft_page(
        "launch",
        draft,
        error,
        protocol=protocol,
        timeline=timeline(protocol, site.now()),
        audience_problem=launch_problem(protocol, editing.panel_in_draft(draft)),
        late=late_start_problem(protocol, site.now()),
        obstacle=mail_config_problem(site),
        per_minute=mail_settings(site).mail_per_minute,
        rule=rule_in_words(protocol),
        fields=method_fields,
        group_figures=hidden_groups(group_sizes(editing.panel_in_draft(draft))),
        has_privacy=editing.has_privacy(draft),
        data=settings_of(protocol),
        **_what_is_asked(protocol),
        **describe_panel(editing.panel_in_draft(draft)),
    )


@routes.post("/launch")
@show_refusal_on(check)
def launch(draft: Draft) -> Response:
    site = current_site()
    study = editing.launch(
        site, draft, revision=form_number("revision"), privacy=form_text("privacy"), now=site.now()
    )
    advice = "" if draft.panel else " It has no one on its panel yet: go to Panel."
    return redirect_with_message(f"The study is launched.{advice}", "studies.overview", slug=study.slug)


@routes.get("/study-file")
def study_file(draft: Draft) -> Response:
    with current_site().db.read() as db:
        return attachment(*study_download(draft_protocol(draft), editing.files_in_draft(db, draft)))


@routes.post("/delete")
def delete(draft: Draft) -> Response:
    site = current_site()
    editing.delete_draft(site, draft, now=site.now())
    return redirect_with_message("The draft is deleted.", "home.index")
