"""What a preview of a later round takes from the real study: its feedback, and what changed in its items."""

from dataclasses import dataclass, replace

from sqlmodel import Session

from delphi.protocol.rounds.lineage import Origin
from delphi.reports.report import Report
from delphi.reports.wording_changes import WordingChange
from delphi.store.models.studies import Study
from delphi.workflow.answers.results.summaries import report_on, summary_links
from delphi.workflow.core.site import Site
from delphi.workflow.drafts.round_previews import previewed_round
from delphi.workflow.rounds.drafting.draft import DraftItem, NextRound, next_round_draft
from delphi.workflow.studies.masking import name_mask
from delphi.workflow.studies.seats import Seat

_IN_PLACE_OF = (Origin.MERGED, Origin.SPLIT)


@dataclass(frozen=True)
class RoundPreview:
    number: int
    rounds: int
    report: Report | None
    """The panel's latest summary, if one has been released."""
    summary: str
    changes: dict[str, WordingChange]


def _change(draft: NextRound, each: DraftItem, note: str) -> WordingChange | None:
    if each.origin in _IN_PLACE_OF:
        before = [draft.live.items_by_id[id] for id in each.sources]
    else:
        before = [each.live] if each.live and {"text", "help"} & each.edit.settings.keys() else []
    is_news = before or note or each.origin in (Origin.SUGGESTION, Origin.THEME)
    return WordingChange(each.item, Origin(each.origin), tuple(before), note) if is_news else None


def round_preview(site: Site, db: Session, seat: Seat) -> RoundPreview | None:
    """Return what the real round would add to this seat's pages, if the seat is in a preview of one."""
    if not (seat.protocol.pilot and (round := previewed_round(db, seat.study.id))):
        return None
    study = db.get_one(Study, round.study_id)
    if not (draft := next_round_draft(site, db, study)) or draft.round.id != round.id:
        return None
    links, mask = summary_links(site, db, study.id), name_mask(site, db, study.id)
    # Figures are cached with a report, and those that are drawn for a draft must not reach the panel.
    report = replace(report_on(site, db, study, max(links), "panel")) if links else None
    changes = {each.id: found for each in draft.asked if (found := _change(draft, each, mask(each.note)))}
    rounds = round.number + len(draft.coming) - 1
    return RoundPreview(round.number, rounds, report, links[max(links)] if links else "", changes)
