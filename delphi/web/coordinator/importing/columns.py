"""One file's preview: its cells, what each row and column becomes, and any open question."""

from dataclasses import replace

from flask import abort
from werkzeug.wrappers import Response

from delphi.errors import Refused
from delphi.files.mapping import LEFT_OUT, preview
from delphi.files.surveys import roles
from delphi.files.surveys.applying.matching import set_apart
from delphi.files.surveys.applying.notes import unread_criteria
from delphi.files.surveys.guessing.identifiers import holds_identifiers
from delphi.files.surveys.instructions import Instructions
from delphi.files.surveys.proposal import Proposal
from delphi.store.models.imports import Upload
from delphi.web.coordinator.importing.pages import (
    chosen_reading,
    first_open_step,
    go_to,
    upload_page,
    upload_routes,
)
from delphi.web.pages import current_site, form_text
from delphi.workflow.importing.choices import FileChoices
from delphi.workflow.importing.sources import FileReview, confirmed_instructions, review_file
from delphi.workflow.importing.uploads import choices_in, contents_of, editing_choices

routes = upload_routes("upload_columns")

_ROLES = {
    roles.RATING: "Rating",
    roles.REASON: "Comment on the answer before",
    roles.EXPERT: "Expert",
    roles.GROUP: "Expert’s group",
    roles.ROUND: "Round",
    roles.ITEM: "Item of the row",
    roles.CRITERION: "Criterion of the row",
    roles.CHOICE: "Choice",
    roles.TEXT: "Open answer",
    roles.RANK: "Rank",
    roles.ESTIMATE: "Estimate",
    "lower": "Range: lowest",
    "best": "Range: best estimate",
    "upper": "Range: highest",
    "confidence": "Range: confidence in %",
    "probability": "Probability of the estimate",
    "truth": "True value",
}
_QUANTILES = ("p5", "p10", "p25", "p50", "p75", "p90", "p95")


def _file(upload: Upload, key: str) -> FileChoices:
    return next((file for file in choices_in(upload).files if file.key == key), None) or abort(404)


def _review(upload: Upload, file: FileChoices) -> FileReview:
    choices = choices_in(upload)
    return review_file(choices, file, lambda files: contents_of(current_site(), upload, files))


def _keep(upload: Upload, file: FileChoices) -> None:
    with editing_choices(current_site(), upload) as (_, choices):
        choices.files = [file if each.key == file.key else each for each in choices.files]


def _notes(proposal: Proposal) -> dict[int, str]:
    """Return what a column becomes, where its role does not say it all."""
    notes = {
        c.position: "Has names, addresses, places or times."
        for c in proposal.columns_left_out
        if holds_identifiers(c)
    }
    notes |= {box.position: f"Comments on column {item.letter}." for item, box in proposal.reasons.items()}
    for column in proposal.survey.columns:
        notes |= dict.fromkeys(
            column.positions[1:], f"One of the choices of column {column.letter}, whose role it has."
        )
    return notes


def _page(upload: Upload, file: FileChoices, review: FileReview, error: object = None) -> Response:
    context: dict[str, object] = {"file": file, "review": review, "proposal": (proposal := review.proposal)}
    context["criteria"] = proposal and unread_criteria(proposal)
    if proposal:
        quantiles = {role: roles.probability_of(role) for role in (*_QUANTILES, *proposal.roles.values())}
        labels = _ROLES | {role: f"Quantile: {role[1:]}%" for role, p in quantiles.items() if p is not None}
        mapping, answers = proposal.mapping, proposal.answers
        parts = dict(zip(answers, set_apart([column.wording for column in answers]), strict=True))
        headings = [parts[c][1] if c in parts else c.wording for c in proposal.survey.by_position]
        shown = preview(replace(mapping, headings=headings))
        shared = [question for question in dict.fromkeys(q for q, _ in parts.values()) if question]
        context |= {"shown": shown, "labels": labels, "notes": _notes(proposal), "shared": shared}
    return upload_page("columns", upload, error or review.problem, **context)


@routes.get("/files/<key>")
def columns(upload: Upload, key: str) -> Response:
    file = _file(upload, key)
    return _page(upload, file, _review(upload, file))


@routes.post("/files/<key>")
def save(upload: Upload, key: str) -> Response:
    file = _file(upload, key)
    review = _review(upload, file)
    if proposal := review.proposal:
        chosen = {c: form_text(f"role.{c.letter}")[:20] or LEFT_OUT for c in proposal.survey.columns}
        try:
            if letters := form_text("letters"):
                chosen = {c: LEFT_OUT if role == roles.RATING else role for c, role in chosen.items()}
                chosen |= dict.fromkeys(proposal.survey.lettered(letters), roles.RATING)
        except Refused as refusal:
            return _page(upload, file, review, f"{file.name}: {refusal}")
        is_changed = any(role != proposal.roles.get(column, LEFT_OUT) for column, role in chosen.items())
        if review.ambiguity and not is_changed:
            return _page(upload, file, review, "Answer the question first, or change a column’s role.")
        file.given = (
            confirmed_instructions(proposal, chosen) if is_changed or not file.confirmed else file.given
        )
        review = _review(upload, file)
    file.confirmed = not (review.problem or review.ambiguity or form_text("letters") or form_text("stay"))
    if review.problem:
        return _page(upload, file, FileReview(review.sheets, review.sheet, proposal), review.problem)
    _keep(upload, file)
    return go_to(
        upload, first_open_step(upload).replace("check", "scale") if file.confirmed else f"files/{key}"
    )


@routes.post("/files/<key>/reading")
def answer(upload: Upload, key: str) -> Response:
    if reading := chosen_reading(_review(upload, _file(upload, key)).ambiguity):
        with editing_choices(current_site(), upload) as (_, choices):
            choices.take(reading.options, key)
    return go_to(upload, f"files/{key}")


@routes.post("/files/<key>/layout")
def set_layout(upload: Upload, key: str) -> Response:
    """Store the chosen sheet, header and rows, and propose the columns afresh."""
    file = _file(upload, key)
    said = {name: form_text(name)[:2_000] for name in ("sheet", "header", "rows", "round", "criterion_at")}
    given = Instructions(**said, items_in_rows=form_text("items_in_rows") == "yes")
    changed = file.model_copy(update={"given": given, "confirmed": False})
    if problem := _review(upload, changed).problem:
        return _page(upload, file, _review(upload, file), problem)
    _keep(upload, changed)
    return go_to(upload, f"files/{key}")
