"""What the protocol, the results and the committee's decisions propose for the next round."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlmodel import Session

from delphi.analysis.rounds.selection import Candidate, item_candidates, option_candidates, select
from delphi.analysis.rounds.summary import Analysis
from delphi.errors import Refused
from delphi.formatting import listed
from delphi.markdown import literal
from delphi.protocol.actions import Action
from delphi.protocol.criteria import CriteriaItem
from delphi.protocol.editing.edits import unused_name
from delphi.protocol.editing.study_templates import scale_settings
from delphi.protocol.rounds.audience import shared_groups
from delphi.protocol.rounds.decisions import Status
from delphi.protocol.rounds.lineage import Origin
from delphi.protocol.rounds.selection import OptionList, Selection
from delphi.protocol.rules.rulebook import misfit
from delphi.protocol.study import Protocol, RoundPlan
from delphi.protocol.validation import checked
from delphi.questions import KINDS
from delphi.questions.base import BaseItem, Question
from delphi.questions.rating import Rating
from delphi.store.models.studies import Round, Study
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.drafting.changes import ItemEdit
from delphi.workflow.studies.decisions import standing_decisions
from delphi.workflow.themes.reading import theme_names


@dataclass
class Proposal:
    asked: set[str]
    """The ids of the items to ask."""
    dropped: dict[str, int]
    """The items that were dropped from an earlier round, with the audit entry that says so."""
    made: dict[str, ItemEdit] = field(default_factory=dict)
    """The items that the round's selections make."""
    unmade: dict[str, str] = field(default_factory=dict)
    """Why a list cannot be made, by its id."""
    uses_themes: bool = False


def read_item(settings: Mapping[str, Any]) -> BaseItem:
    """Validate an item. One without a kind is judged on criteria."""
    if "kind" not in settings:
        return checked(CriteriaItem, settings)
    if (kind := str(settings["kind"]).strip().lower()) not in KINDS:
        raise Refused(f"kind must be {listed([f'“{name}”' for name in KINDS], 'or')}.")
    return checked(KINDS[kind], {**settings, "kind": kind})


def usual_settings(protocol: Protocol, has_criteria: bool = False) -> dict[str, Any]:
    """Return how a new item is asked: on the study's criteria, or else on its usual scale."""
    if has_criteria or protocol.criteria:
        return {}
    like = next((item for item in reversed(protocol.items) if isinstance(item, Rating)), None)
    shared = like and like.model_dump(mode="json", include={"scale", "anchors", "off_scale"})
    return {"kind": "rating"} | (shared or usual_scale(protocol))


def usual_scale(protocol: Protocol) -> dict[str, Any]:
    """Choose an agreement scale for a study without ratings: the longest that its rule can judge."""
    for name in ("agreement-9", "agreement-7", "agreement-5"):
        if not misfit(protocol.rule, Rating(id="any", text="any", **scale_settings(name))):
            return scale_settings(name)
    return scale_settings("agreement-9")


def dropped_items(db: Session, study_id: int) -> dict[str, int]:
    """Find the items that were dropped and not restored since, with the audit entry of the drop."""
    restored = {each["item"]: n for n, each in audit.details_of(db, study_id, Action.ITEM_REOPENED).items()}
    dropped = {each["item"]: n for n, each in audit.details_of(db, study_id, Action.ITEM_DROPPED).items()}
    return {item: entry for item, entry in dropped.items() if entry > restored.get(item, 0)}


@dataclass
class _Selector:
    site: Site
    db: Session
    study: Study
    protocol: Protocol
    analysis: Analysis
    decisions: Mapping[str, Status | None]
    proposal: Proposal

    def candidates(self, selection: Selection, groups: Sequence[str] = ()) -> list[Candidate]:
        if not selection.source:
            found, items = (
                item_candidates(self.protocol, self.analysis, self.decisions),
                self.protocol.items_by_id,
            )
            return [
                each
                for each in found
                if each.key not in self.proposal.dropped
                and shared_groups(groups, items[each.key].groups) != ()
            ]
        source = self.protocol.items_by_id.get(selection.source)
        if isinstance(source, Question) and source.is_prose:
            self.proposal.uses_themes = True
            names = theme_names(self.site, self.db, self.study, source.id)
            # They come commonest first, which the panel should not be told by their order.
            return sorted(
                (Candidate(name, -place) for place, name in enumerate(names)), key=lambda c: c.key.casefold()
            )
        return option_candidates(source, self.analysis, groups) if source else []

    def choose_items(self, selection: Selection) -> None:
        """Ask the chosen items in place of all that were chosen among. Others stay as they were planned."""
        candidates, proposal = self.candidates(selection), self.proposal
        chosen, among = select(selection, candidates), [each.key for each in candidates]
        if selection.source:  # An option stands for the item with the same words, which is made if need be.
            items = (item for item in self.protocol.items if item.id not in proposal.dropped)
            worded = {item.text.casefold(): item.id for item in items}
            among = [selection.source, *(worded.get(words.casefold(), "") for words in among)]
            places = {each.key: place for place, each in enumerate(candidates, 1)}
            chosen = [
                worded.get(words.casefold()) or self._make_item(selection.source, places[words], words)
                for words in chosen
            ]
        proposal.asked = proposal.asked.difference(among).union(chosen)

    def _make_item(self, source: str, place: int, words: str) -> str:
        id = unused_name(f"{source[:50]}-{place}", self.protocol.items_by_id)
        settings = usual_settings(self.protocol) | {"id": id, "text": literal(words)}
        self.proposal.made[id] = ItemEdit(settings=settings, origin=Origin.SELECTED, sources=[source])
        return id

    def make_list(self, planned: OptionList) -> list[str]:
        """Make a list, and return the ids of the items that it draws on."""
        selection, items = planned.select, self.protocol.items_by_id
        candidates, id = self.candidates(selection, planned.groups), planned.id
        drawn_on = [selection.source] if selection.source else [each.key for each in candidates]
        if id in items:  # It was made ahead of the round, for a meeting.
            return drawn_on
        chosen = select(selection, candidates)
        options = (
            chosen
            if selection.source
            else list(dict.fromkeys(" ".join(items[k].text.split()) for k in chosen))
        )
        try:
            if len(options) < 2:
                raise Refused(
                    f"it needs two options, and its selection gives {'one' if options else 'none'}."
                )
            read_item(settings := planned.with_options(options) | {"id": id})
        except Refused as refusal:
            self.proposal.unmade[id] = f"The list “{planned.text[:60]}” cannot be made: {refusal}"
        else:
            sources = [selection.source] if selection.source else chosen
            self.proposal.made[id] = ItemEdit(settings=settings, origin=Origin.SELECTED, sources=sources)
        return drawn_on


def propose(
    site: Site, db: Session, protocol: Protocol, round: Round, plan: RoundPlan, analysis: Analysis | None
) -> Proposal:
    """Propose a round's items. `analysis` is only needed by a round that selects.

    It starts from the round's own list, which each close narrows by the protocol's `carry`.
    """
    proposal = Proposal(set(protocol.by_item(round.items)), dropped_items(db, round.study_id))
    decisions = {id: each.status for id, each in standing_decisions(db, protocol, round.study_id).items()}
    proposal.asked.difference_update(decisions)
    if analysis:
        selector = _Selector(
            site, db, db.get_one(Study, round.study_id), protocol, analysis, decisions, proposal
        )
        for planned in plan.lists:
            proposal.asked.difference_update(selector.make_list(planned))
        if plan.select:
            selector.choose_items(plan.select)
    if not (plan.select and plan.select.decisions):
        proposal.asked.difference_update(id for id, status in decisions.items() if status == "exclude")
        proposal.asked.update(id for id, status in decisions.items() if status == "rate-again")
    proposal.asked.update(proposal.made)
    return proposal
