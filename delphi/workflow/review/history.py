"""An item's whole history, with that of the items from which it was merged or split."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter
from sqlmodel import Session, col, select

from delphi.protocol.actions import Action
from delphi.protocol.plan import Item
from delphi.protocol.record import AuditStep
from delphi.protocol.rounds.decisions import Decision
from delphi.protocol.rounds.lineage import Origin
from delphi.questions.base import BaseItem
from delphi.store.models.messages import Clarification, Kind, Message, MessageStatus
from delphi.store.models.round_drafts import Lineage
from delphi.store.models.studies import ItemVersion, Study
from delphi.store.models.team_texts import ItemComment
from delphi.workflow.core.site import Site
from delphi.workflow.review.comments import masked_comments
from delphi.workflow.review.evidence import Evidence, ballots_on, evidence_on
from delphi.workflow.review.worklist import Row, Worklist
from delphi.workflow.rounds.drafting.lineage import lineages_of
from delphi.workflow.rounds.progress import milestones
from delphi.workflow.studies.decisions import decision_log
from delphi.workflow.studies.masking import name_mask
from delphi.workflow.themes.reading import coded_workspace, quotes_of

_CARRIES_ON = (Origin.MERGED, Origin.SPLIT, Origin.REWORDED)
"""The origins by which a new item takes its sources' place. Any other source only gave the idea."""
_CHANGES = (Action.ITEM_ADDED, Action.ITEM_REVISED, Action.DOSSIER_ISSUED, Action.ITEM_DROPPED)
_READER = TypeAdapter[BaseItem](Item)


@dataclass(frozen=True)
class Wording:
    """How an item was put to the panel from a round on."""

    item: BaseItem
    origin: Origin | None
    """None for a wording of the launch."""
    before: list[BaseItem] = field(default_factory=list)
    """Its own last version, or the wordings of the items that it came from."""
    note: str = ""
    step: AuditStep | None = None
    quotes: list[str] = field(default_factory=list)
    """The suggestions, or the comments under a theme, that it was made from."""
    clarifications: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Chapter:
    """What happened to the items before, in and after one round."""

    round: int
    wordings: list[Wording] = field(default_factory=list)
    drops: list[AuditStep] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    comments: list[ItemComment] = field(default_factory=list)


@dataclass(frozen=True)
class ItemHistory:
    row: Row
    ancestors: list[Row]
    chapters: list[Chapter]


def _family(row: Row, lineages: Sequence[Lineage]) -> set[str]:
    family = {row.id, *(row.draft.sources if row.draft and row.draft.origin in _CARRIES_ON else ())}
    for lineage in reversed(lineages):
        if lineage.item in family and lineage.origin in _CARRIES_ON:
            family.update(lineage.sources)
    return family


def quotes_behind(
    site: Site, db: Session, study: Study, worklist: Worklist, item: str, refs: Sequence[str], *, reader: int
) -> list[str]:
    """Return the experts' words from which an item was made. Only editors get those under a theme."""
    sent = select(Message.text).filter_by(
        study_id=study.id, kind=Kind.SUGGESTION, fate=MessageStatus.ACCEPTED
    )
    suggestions = db.exec(
        sent.where((col(Message.item) == item) | col(Message.key).in_(refs)).order_by(Message.key)
    )
    quotes = [name_mask(site, db, study.id)(text) for text in suggestions.all()]
    if refs and worklist.report.audience == "coordinator" and (space := coded_workspace(site, db, study)):
        quotes += [point.words for point in quotes_of(space, refs, coder=reader)]
    return quotes


def _wordings(
    site: Site,
    db: Session,
    study: Study,
    worklist: Worklist,
    family: Collection[str],
    lineages: Sequence[Lineage],
    steps: Sequence[AuditStep],
    reader: int,
) -> Iterator[tuple[int, Wording]]:
    """Yield every wording of these items with its first round, and every note on an unchanged one."""
    named = {*family, *(id for each in lineages for id in each.sources)}
    rows = select(ItemVersion).where(ItemVersion.study_id == study.id, col(ItemVersion.item).in_(named))
    rows = rows.order_by(col(ItemVersion.position), col(ItemVersion.version))
    versions = {(row.item, row.version): _READER.validate_python(row.spec) for row in db.exec(rows)}
    stored = {
        (step.details["item"], step.details["version"]): step for step in steps if "version" in step.details
    }
    since = {key: stored[key].details["round"] if key in stored else 1 for key in versions}
    by_version = {(each.item, each.version, each.round): each for each in lineages}
    said = select(Clarification).where(
        Clarification.study_id == study.id, col(Clarification.item).in_(family)
    )
    clarifications = db.exec(said.order_by(col(Clarification.id))).all()

    def before(id: str, round: int) -> list[BaseItem]:
        return [item for key, item in versions.items() if key[0] == id and since[key] <= round][-1:]

    for (id, version), item in versions.items():
        if id not in family:
            continue
        step, round = stored.get((id, version)), since[id, version]
        lineage = by_version.pop((id, version, round), None)
        origin: Origin | None
        if earlier := versions.get((id, version - 1)):
            origin = Origin.REWORDED if item.comparable_from == version else Origin.CORRECTED
            sources, quotes = [earlier], []
        else:
            origin = Origin(lineage.origin) if lineage else Origin.ADDED if step else None
            sources = [
                old for source in (lineage.sources if lineage else ()) for old in before(source, round)
            ]
            refs = lineage.refs if lineage else ()
            quotes = quotes_behind(site, db, study, worklist, id, refs, reader=reader)
        own = [each.text for each in clarifications if (each.item, each.version) == (id, version)]
        yield round, Wording(item, origin, sources, lineage.note if lineage else "", step, quotes, own)
    for (id, version, round), lineage in by_version.items():
        yield round, Wording(versions[id, version], Origin(lineage.origin), note=lineage.note)


def history_of(
    site: Site, db: Session, study: Study, worklist: Worklist, row: Row, *, reader: int
) -> ItemHistory:
    """Gather an item's history, round by round. `reader` is the coordinator's id."""
    family = _family(row, lineages := lineages_of(db, study.id))
    members, chapters = [each for each in worklist.rows.values() if each.id in family], dict[int, Chapter]()

    def chapter(round: int) -> Chapter:
        return chapters.setdefault(round, Chapter(round))

    steps = milestones(db, study, *_CHANGES)
    own = [each for each in lineages if each.item in family]
    for round, wording in _wordings(site, db, study, worklist, family, own, steps, reader):
        chapter(round).wordings.append(wording)
    for step in steps:
        if step.action == Action.ITEM_DROPPED and step.details["item"] in family:
            chapter(step.details["round"]).drops.append(step)
    ballots = [ballot for each in members for ballot in ballots_on(worklist.report, each.id)]
    for evidence in evidence_on(site, db, study, worklist.report, ballots, reader=reader):
        chapter(evidence.ballot.round).evidence.append(evidence)
    mask = worklist.report.mask
    for decision in decision_log(db, study.id):
        if decision.item in family:
            chapter(decision.round).decisions.append(replace(decision, reason=mask(decision.reason)))
    for comment in masked_comments(db, study.id, family, mask):
        chapter(comment.round).comments.append(comment)
    ancestors = [each for each in members if each.id != row.id]
    return ItemHistory(row, ancestors, [chapters[round] for round in sorted(chapters)])
