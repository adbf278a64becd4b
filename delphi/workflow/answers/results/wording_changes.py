"""Finding what changed in a round's items since the panel last saw them."""

from pydantic import TypeAdapter
from sqlmodel import Session, col, select

from delphi.protocol.plan import Item, Plan
from delphi.protocol.rounds.lineage import Origin
from delphi.questions.base import BaseItem
from delphi.reports.wording_changes import WordingChange
from delphi.store.models.round_drafts import Lineage
from delphi.store.models.studies import ItemVersion, RoundState
from delphi.workflow.core.site import Site
from delphi.workflow.studies.masking import name_mask
from delphi.workflow.studies.studies import later_item_versions, rounds_of

_READER = TypeAdapter[BaseItem](Item)
_IN_PLACE_OF = (Origin.MERGED, Origin.SPLIT, Origin.REWORDED)


def wording_changes(
    site: Site, db: Session, study_id: int, plan: Plan, number: int
) -> dict[str, WordingChange]:
    """Return the changes in the items that the round with this number asks or leaves out, by item."""
    rows = select(Lineage).where(Lineage.study_id == study_id, Lineage.round <= number)
    lineages = db.exec(rows.order_by(col(Lineage.id))).all()
    since = {(entry["item"], entry["version"]): entry["round"] for entry in later_item_versions(db, study_id)}
    if not lineages and not since:
        return {}
    rounds = [each for each in rounds_of(db, study_id)[:number] if each.state != RoundState.CANCELLED]
    # Not everyone was at a meeting, so a mailed round tells what changed since the last mailed one.
    earlier = rounds[:-1] if rounds[-1].meeting_id else sorted(rounds[:-1], key=lambda r: not r.meeting_id)
    last_seen = {id: each.number for each in earlier for id in _items(plan, each.items)}
    asked = _items(plan, rounds[-1].items)
    news = {
        each.item: each
        for each in lineages
        if each.item in asked and each.round > last_seen.get(each.item, 0) and each.origin != Origin.LEFT_OUT
    }
    left_out = {
        each.item: each.note
        for each in lineages
        if each.origin == Origin.LEFT_OUT and each.round == number and each.item not in asked
    }
    revised = {
        id for (id, _), round in since.items() if id in asked and last_seen.get(id, number) < round <= number
    }
    named = {*news, *revised, *left_out, *(id for each in news.values() for id in each.sources)}
    versions: dict[str, list[ItemVersion]] = {}
    stored = select(ItemVersion).where(ItemVersion.study_id == study_id, col(ItemVersion.item).in_(named))
    for row in db.exec(stored.order_by(col(ItemVersion.version))):
        versions.setdefault(row.item, []).append(row)

    def worded(id: str, round: int) -> BaseItem:
        own = [row for row in versions[id] if since.get((id, row.version), 0) <= round] or versions[id][:1]
        return _READER.validate_python(own[-1].spec)

    found, successors, mask = {}, dict[str, list[BaseItem]](), name_mask(site, db, study_id)
    for id in (each for each in asked if each in news or each in revised):
        item, lineage = worded(id, number), news.get(id)
        origin = Origin(lineage.origin) if lineage else Origin.NOTED
        sources = lineage.sources if lineage and origin in _IN_PLACE_OF else []
        for source in (each for each in sources if each not in asked):
            successors.setdefault(source, []).append(item)
        before = [worded(each, last_seen[each]) for each in sources or [id] if each in last_seen]
        if before and not sources:
            if (before[0].text, before[0].help) == (item.text, item.help):
                before = []
            else:
                origin = Origin.REWORDED if item.comparable_from > before[0].version else Origin.CORRECTED
        note = mask(lineage.note) if lineage else ""
        if before or note or origin in (Origin.SUGGESTION, Origin.THEME):
            found[id] = WordingChange(item, origin, tuple(before), note)
    for id in (each for each in (*left_out, *successors) if each in last_seen):
        note, after = mask(left_out.get(id, "")), tuple(successors.get(id, ()))
        found[id] = WordingChange(worded(id, last_seen[id]), Origin.LEFT_OUT, (), note, after)
    return found


def _items(plan: Plan, questions: list[str]) -> dict[str, None]:
    return {plan.questions[id].item_id: None for id in questions if id in plan.questions}
