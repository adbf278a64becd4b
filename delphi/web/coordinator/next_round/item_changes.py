"""What only a later round does to an item: merging, splitting, dropping and restoring."""

from flask import request
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.formatting import count
from delphi.web.coordinator.access import current_actor, show_refusal_on, team_audience
from delphi.web.coordinator.builder.items import item
from delphi.web.coordinator.builder.pages import RoundInBuilder, draft_page, draft_routes, redirect_in_draft
from delphi.web.pages import current_site, form_text
from delphi.web.paging import Paging
from delphi.workflow.answers.results.summaries import report_on
from delphi.workflow.core import audit
from delphi.workflow.rounds.drafting.edits import Editor, edited_draft
from delphi.workflow.studies.decisions import standing_decisions

pages = draft_routes("changes")


def _merge(editor: Editor, id: str) -> str:
    others = dict(reversed(each.partition(":")[::2]) for each in request.form.getlist("with"))
    stamps = {id: form_text("stamp"), **others}
    editor.merge(list(stamps), text=form_text("merged"), note=form_text("merge_note"), stamps=stamps)
    return f"Merged {count(len(stamps), 'item')} into one."


def _change(editor: Editor, id: str) -> str:
    """Carry out the pressed button, and return a sentence that says what was done."""
    stamp = form_text("stamp")
    each = editor.item(id, stamp)
    match form_text("do"):
        case "merge":
            return _merge(editor, id)
        case "split":
            parts = editor.split(id, texts=form_text("parts").splitlines(), note=form_text("split_note"))
            return f"Split the item into {len(parts)}."
        case "drop":
            editor.drop(id, reason=form_text("reason"))
            return f"“{each.item.text[:100]}” is dropped from this round on."
        case "undo":
            editor.undo(id)
            return "The item is as it was proposed again."
    raise Refused("Nothing was done. Press one of the page’s buttons.")


@pages.post("/items/<id>/change")
@show_refusal_on(item)
def change(draft: RoundInBuilder, id: str) -> Response:
    site = current_site()
    with edited_draft(site, draft.study, by=current_actor(), now=site.now()) as editor:
        message = _change(editor, id)
    return redirect_in_draft(draft, f"items?page={form_text('page') or 1}", message)


@pages.get("/not-asked")
def not_asked(draft: RoundInBuilder, error: str | None = None) -> Response:
    site, left = current_site(), [each for each in draft.items.values() if not each.is_asked]
    with site.db.read() as db:
        report = draft.last_closed and report_on(site, db, draft.study, draft.last_closed, team_audience())
        reasons, decisions = (
            audit.reasons_of(db, draft.study.id),
            standing_decisions(db, draft.live, draft.study.id),
        )
    paging = Paging(len(left), 100)
    rows = [
        (
            each,
            report.outcome_of(each.id) if report and each.id in report.sections else None,
            decisions.get(each.id),
            each.reason or reasons.get(draft.dropped.get(each.id, 0), {}).get("reason", ""),
        )
        for each in paging.of(left)
    ]
    return draft_page("not-asked", draft, error, rows=rows, paging=paging)


@pages.post("/not-asked")
@show_refusal_on(not_asked)
def restore(draft: RoundInBuilder) -> Response:
    site, (stamp, _, id) = current_site(), form_text("restore").partition(":")
    with edited_draft(site, draft.study, by=current_actor(), now=site.now()) as editor:
        text = editor.item(editor.restore(id, stamp=stamp)).item.text
    page = f"not-asked?page={request.args.get('page', 1, int)}"
    return redirect_in_draft(draft, page, f"“{text[:100]}” is asked in round {draft.number}.")
