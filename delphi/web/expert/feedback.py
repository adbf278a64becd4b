"""What an expert is shown about the round before, and in real time about the open one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from markupsafe import Markup
from sqlmodel import Session

from delphi.analysis.audience.filtering import seen_by
from delphi.analysis.audience.reasons import Side
from delphi.analysis.base.results import ItemResult
from delphi.analysis.families.quantities.estimates import EstimateResult
from delphi.analysis.families.quantities.summary import Density, QuantityResult
from delphi.analysis.families.ratings import RatingResult
from delphi.analysis.families.registry import FAMILIES
from delphi.analysis.themes.digest import Digest
from delphi.i18n import _
from delphi.protocol.conduct import FeedbackPlan
from delphi.protocol.criteria import Criterion
from delphi.protocol.rules.bands import as_judged
from delphi.protocol.study import Protocol
from delphi.protocol.translation import translated_outcome, translated_version
from delphi.questions.base import Question
from delphi.reports import feedback_text
from delphi.reports.report import Report, ReportItem
from delphi.reports.templating import macros
from delphi.web.expert.grid import scale_words
from delphi.workflow.answers.entries import AnswerState
from delphi.workflow.answers.realtime import REASONS_A_SIDE, earns_feedback, live_feedback
from delphi.workflow.answers.results.summaries import pages_of
from delphi.workflow.core.site import Site
from delphi.workflow.studies.seats import OpenRound, Seat


@dataclass(frozen=True)
class Feedback:
    round: int
    number: int
    """The item's number in that round's summary."""
    figures: Markup
    sides: list[Side]
    pool: Density | None
    """The panel's curve, to draw behind the expert's own."""
    reworded: str = ""
    """The wording that the panel answered, where the item's meaning has changed since."""
    shows_change: bool = False
    """Whether the page already shows how the wording changed, so that it need not be quoted."""
    includes_own: bool = True
    """In real time, whether the figures hold the expert's present answer."""
    digest: Digest | None = None
    """The themes of the reasons, if they were coded. `sides` then has only the other reasons."""

    @property
    def has_words(self) -> bool:
        return bool(self.sides or self.digest)

    @property
    def reasons(self) -> int:
        return sum(side.total for side in self.sides)


def _without_own_reason(sides: list[Side], own: str) -> list[Side]:
    others = []
    for side in sides:
        mine = next((reason for reason in side.reasons if reason.text == own), None)
        if mine:
            side, own = (
                replace(side, reasons=[r for r in side.reasons if r is not mine], total=side.total - 1),
                "",
            )
        others.append(side)
    return [side for side in others if side.reasons]


def _paragraphs(*texts: str) -> Markup:
    return Markup().join(Markup("<p>{}</p>").format(text) for text in texts if text)


def _figures(
    question: Question,
    result: ItemResult,
    own: Any,
    plan: FeedbackPlan,
    group: str | None = None,
    *,
    in_grid: bool = True,
    notes: str = "",
) -> Markup:
    """Render a result's figures with all its groups, or with only the one that `group` names."""
    several = group is None and len(result.groups) > 1
    groups = [each for each in result.groups if several or (group and each.group == group)]
    notes = _paragraphs(feedback_text.off_scale(question, result)) + notes
    if result.kind == "withheld":
        return Markup(notes)
    if isinstance(result, RatingResult | EstimateResult) and not plan.distribution:
        notes, groups = _paragraphs(*feedback_text.by_group(question, groups, plan)) + notes, []
    if in_grid and isinstance(result, RatingResult) and scale_words(question):
        return Markup(macros("results/rating-row.html").feedback(question, result, own, groups, plan, notes))
    template = macros(f"results/{result.kind}.html")
    chosen = {"plan": plan} if "plan" in template.feedback.arguments else {}
    if group is None:
        return Markup(template.feedback(question, result, own, **chosen)) + notes
    parts = [template.feedback(question, result.model_copy(update={"groups": ()}), own, **chosen)]
    parts += [template.own_group(question, each) for each in groups]
    return Markup("".join(parts)) + notes


def _ranks(site: Site, report: Report) -> dict[str, str]:
    """State each item's rank on the first score, by the item's id."""
    tables = pages_of(site, report).priorities
    first = [table.ranked for table in tables if table.ranked[0][1].name == tables[0].ranked[0][1].name]
    return {each.item: feedback_text.rank(each, len(ranked)) for ranked in first for _entry, each in ranked}


def _rank(site: Site, report: Report, entry: ReportItem) -> Markup:
    """Render an item's rank once, beside its first cell."""
    ranks, item = site.rendered(report, "ranks", lambda: _ranks(site, report)), entry.question.item_id
    return _paragraphs(ranks.get(item, "") if report.sections[item].number == entry.number else "")


def _outcome(report: Report, entry: ReportItem, seat: Seat) -> Markup:
    """Render a result's outcome in the expert's language. An item's first cell also has the item's."""
    result, whole = entry.result, report.item_outcomes.get(entry.question.item_id)
    overall = whole.outcome if whole and whole.number == entry.number and not entry.dropped else None
    own = feedback_text.conclusion(seat.protocol.questions[entry.question.id], result)
    words = (translated_outcome(seat.protocol, each, seat.language) for each in (own, overall))
    return Markup(macros("report/outcomes.html").feedback(*words).strip())


def protocol_of_report(report: Report) -> Protocol:
    """Return a study's protocol as its panel last answered it, with the translations of that time."""
    return cast(Protocol, report.judgments.plan)


def entries_of(site: Site, report: Report) -> dict[str, ReportItem]:
    return site.rendered(report, "entries", lambda: {e.question.id: e for e in report.entries})


def feedback(site: Site, report: Report, seat: Seat, item: str, *, in_grid: bool = False) -> Feedback | None:
    """Return an expert's feedback on an item, or None where too few answered.

    `report` must be the panel's version. With `in_grid`, a rating that fits in a row gets a row's figures.
    """
    entry, plan = entries_of(site, report).get(item), seat.protocol.feedback
    if entry is None or (entry.result.kind == "withheld" and not entry.result.off_scale):
        return None
    result: ItemResult = entry.result
    question, now = seat.protocol.questions[item], report.history(result).now
    roster = site.rendered(
        report, "roster", lambda: {n: k for k, n in enumerate(report.judgments.roster.experts)}
    )
    me = roster.get(seat.pseudonym, -1)
    mine = np.flatnonzero(now.experts == me)
    answer = now.answers[mine[0]] if len(mine) and now.able[mine[0]] else None
    group = {"all": None, "own": seat.group, "none": ""}[plan.groups]

    if plan.groups == "own":  # the summary is the same for everyone, and so has no group
        grouped = site.rendered(
            report,
            "groups",
            lambda: {r.question_id: r.groups for r in seen_by("panel", report.full_analysis).items},
        )
        result = result.model_copy(update={"groups": grouped[item]})

    def figures() -> Markup:
        own = None if answer is None else FAMILIES[question.family].own(entry.question, answer)
        notes = _paragraphs(_("These are the votes of a meeting.") if result.round in report.votes else "")
        notes += _outcome(report, entry, seat) if plan.outcome else ""
        notes += _rank(site, report, entry) if plan.rank else ""
        return _figures(
            as_judged(question, entry.rule), result, own, plan, group, in_grid=in_grid, notes=notes
        )

    sides, digest = [], None
    if plan.reasons:
        digest = site.rendered(report, ("digest", item), lambda: report.digest(result))
        coded = digest.covered if digest else frozenset()
        sides = site.rendered(
            report, ("reasons", item), lambda: report.reasons(result, REASONS_A_SIDE, coded)
        )
    if sides and len(mine) and not now.private[mine[0]]:
        sides = _without_own_reason(
            sides, report.mask((now.answers if question.is_prose else now.reasons)[mine[0]])
        )
    for comment in now.comments:
        if comment.expert == me and not comment.private:
            sides = _without_own_reason(sides, report.mask(comment.text))
    # Ratings have few possible charts, so those are cached. Other answers rarely repeat.
    shared = answer is None or question.family == "rating"
    reworded = ""
    if entry.question.version < question.comparable_from:
        then = protocol_of_report(report)
        reworded = translated_version(then, then.items_by_id[question.item_id], seat.language).text
    elif entry.is_outdated:
        reworded = [question.text, *report.earlier_wordings(entry)][-1]
    return Feedback(
        result.round,
        entry.number,
        site.rendered(report, (item, answer, group, in_grid), figures) if shared else figures(),
        sides,
        result.density if isinstance(result, QuantityResult) and not reworded else None,
        reworded,
        digest=digest,
    )


def item_reasons(
    site: Site, report: Report, seat: Seat, item: str, known: Mapping[str, Feedback | None]
) -> list[tuple[Question, Criterion, Feedback]]:
    """Find the reasons that were last given for an item with criteria, even on one that is not asked now.

    `known` has the feedback that is already made, by question.
    """
    found = [
        (question, seat.protocol.criteria_by_id[question.cell.criterion], seen)
        for question in seat.protocol.questions_of(item)
        if question.cell and not question.is_prose
        if (seen := known[question.id] if question.id in known else feedback(site, report, seat, question.id))
    ]
    last = max((seen.round for *_, seen in found), default=0)
    return [each for each in found if each[2].round == last and each[2].has_words]


def real_time_feedback(
    site: Site, db: Session, seat: Seat, round: OpenRound, standings: Mapping[str, AnswerState]
) -> dict[str, Feedback | None]:
    """Return real-time feedback on each item that this expert judged, or None where too few others did."""
    if not seat.protocol.real_time:
        return {}
    own = {item: each.saved.answer or {} for item, each in standings.items() if earns_feedback(each.saved)}
    found: dict[str, Feedback | None] = dict.fromkeys(own)
    for item, live in live_feedback(site, db, seat, round, own).items():
        question = as_judged(seat.protocol.questions[item], live.rule)
        figures = _figures(question, live.result, own[item].get("rating"), seat.protocol.feedback)
        found[item] = Feedback(round.number, 0, figures, live.sides, None, includes_own=live.includes_own)
    return found
