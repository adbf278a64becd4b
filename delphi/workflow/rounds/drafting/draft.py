"""The next round as it now stands: the proposal with the team's changes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from sqlmodel import Session

from delphi.analysis.rounds.summary import Analysis
from delphi.errors import Refused
from delphi.protocol.rounds.lineage import Origin
from delphi.protocol.study import RoundPlan
from delphi.protocol.validation import checked
from delphi.questions.base import BaseItem
from delphi.store.models.studies import Round, RoundState, Study
from delphi.workflow.answers.results.rated_wording import under_present_wording
from delphi.workflow.answers.results.summaries import analysis_of
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.drafting.changes import Changes, ItemEdit, draft_row
from delphi.workflow.rounds.drafting.proposal import Proposal, propose, read_item
from delphi.workflow.studies.studies import protocol_of, rounds_of

Status = Literal["carried", "reworded", "added", "reopened", "dropped", "replaced", "left out"]
_UNCHANGED = ItemEdit()


@dataclass(frozen=True)
class DraftItem:
    item: BaseItem
    """The item as the next round would ask it."""
    live: BaseItem | None
    """The item as the study has it now, or None if it is new."""
    edit: ItemEdit
    is_asked: bool
    is_proposed: bool
    was_dropped: bool
    """Whether it was dropped from an earlier round."""
    replaced_by: Sequence[str] = ()

    @property
    def id(self) -> str:
        return self.item.id

    @property
    def is_changed(self) -> bool:
        return bool(self.live and self.edit.settings)

    @property
    def new_meaning(self) -> bool:
        return self.is_changed and self.edit.new_meaning

    @property
    def status(self) -> Status:
        if not self.is_asked:
            is_dropped = self.was_dropped or self.edit.is_asked is False
            return "replaced" if self.replaced_by else "dropped" if is_dropped else "left out"
        if not self.live or self.is_changed:
            return "reworded" if self.live else "added"
        return "carried" if self.is_proposed and not self.was_dropped else "reopened"

    @property
    def origin(self) -> Origin | Literal[""]:
        if not self.live:
            return self.edit.origin or Origin.ADDED
        if self.is_changed:
            return Origin.REWORDED if self.new_meaning else Origin.CORRECTED
        return Origin.REOPENED if self.status == "reopened" else Origin.NOTED if self.note else ""

    @property
    def sources(self) -> list[str]:
        return self.edit.sources

    @property
    def note(self) -> str:
        return self.edit.note

    @property
    def reason(self) -> str:
        return self.edit.reason

    @property
    def stamp(self) -> str:
        """A digest of all that an editor sees of it, by which a stale form is recognised."""
        told = self.is_asked, self.note, self.reason, self.new_meaning
        return audit.digest(self.item.model_dump(mode="json"), *told)[:16]


def changed_item(live: BaseItem, changes: Mapping[str, Any]) -> BaseItem:
    """Apply changed settings to an item. With `kind` they are all of its own, and "" stands for criteria."""
    settings = live.model_dump(mode="json", include={*BaseItem.model_fields} if "kind" in changes else None)
    return read_item(
        {key: value for key, value in (settings | {**changes}).items() if value or key != "kind"}
    )


def _placed(ids: Iterable[str], after: Mapping[str, Sequence[str]]) -> list[str]:
    """Put each id's followers behind it, and theirs behind them."""
    found, waiting = [], list(ids)[::-1]
    while waiting:
        found.append(id := waiting.pop())
        waiting += reversed(after.get(id, ()))
    return found


def arranged(ids: Sequence[str], order: Iterable[str]) -> list[str]:
    """Put the ids in this order. One that it does not name stays behind the one that it followed."""
    known, after, last = set(ids), dict[str, list[str]](), ""
    named = {id: None for id in order if id in known}
    for id in ids:
        if id in named:
            last = id
        else:
            after.setdefault(last, []).append(id)
    return _placed([*after.get("", ()), *named], after)


class NextRound:
    """The next mailed round that has not opened. Read it within the transaction that made it."""

    def __init__(
        self, site: Site, db: Session, study: Study, rounds: Sequence[Round], so_far: Analysis | None = None
    ) -> None:
        self.site, self.db, self.study, self.rounds, self._so_far = site, db, study, rounds, so_far
        self.live = protocol_of(site, db, study)
        mailed = [each for each in rounds if not each.meeting_id][self.live.imported :]
        self.coming = [each for each in mailed if each.state == RoundState.SCHEDULED]
        self.round = self.coming[0]
        self.place = mailed.index(self.round)
        """The index of its plan in the protocol's `rounds`."""
        self.row = draft_row(db, study.id)
        self.changes = Changes.model_validate_json(self.row.changes)

    @property
    def revision(self) -> int:
        return self.row.revision

    @property
    def is_held(self) -> bool:
        return self.row.is_held

    @property
    def live_plan(self) -> RoundPlan:
        return self.live.rounds[self.place]

    @cached_property
    def plan(self) -> RoundPlan:
        return checked(RoundPlan, self.live_plan.model_dump(mode="json") | self.changes.plan)

    @property
    def awaits_results(self) -> bool:
        """Whether an earlier round has still to close, so that the proposal may yet change."""
        earlier = self.rounds[: self.round.number - 1]
        return any(each.state != RoundState.CLOSED and not each.meeting_id for each in earlier)

    @cached_property
    def answered(self) -> set[str]:
        """The ids of the questions that a round has asked."""
        return {id for each in self.rounds if each.state != RoundState.SCHEDULED for id in each.items}

    @cached_property
    def proposal(self) -> Proposal:
        closed, analysis = [each for each in self.rounds if each.state == RoundState.CLOSED], None
        if closed and self.plan.selections:
            analysis = self._so_far or analysis_of(self.site, self.db, closed)
            analysis = under_present_wording(self.db, self.study.id, analysis)
        return propose(self.site, self.db, self.live, self.round, self.plan, analysis)

    def edit_of(self, id: str) -> ItemEdit:
        """Return an item's changes. One that a selection made follows the results until it is edited."""
        own, made = self.changes.items.get(id), self.proposal.made.get(id)
        if own and made and not own.settings:
            return own.model_copy(
                update={name: getattr(made, name) for name in ("settings", "origin", "sources")}
            )
        return own or made or _UNCHANGED

    def _order(self, new: Mapping[str, ItemEdit]) -> list[str]:
        ids, after = (
            arranged([*self.live.items_by_id], self.live.by_item(self.round.items)),
            dict[str, list[str]](),
        )
        known = {*ids, *new}
        for id, edit in new.items():
            after.setdefault(next((each for each in edit.replaces if each in known), ""), []).append(id)
        return arranged(_placed([*ids, *after.get("", ())], after), self.changes.order)

    @cached_property
    def items(self) -> dict[str, DraftItem]:
        """Every item of the study and of the draft, asked or not, in the round's order."""
        proposal, lives, found = self.proposal, self.live.items_by_id, {}
        edits = {id: self.edit_of(id) for id in (*proposal.made, *self.changes.items)}
        new = {id: edit for id, edit in edits.items() if id not in lives and edit.settings}
        successors: dict[str, list[str]] = {}
        for id, edit in new.items():
            for replaced in edit.replaces if edit.is_asked else ():
                successors.setdefault(replaced, []).append(id)
        for id in self._order(new):
            edit, live = edits.get(id, _UNCHANGED), lives.get(id)
            if not live:
                item = read_item(edit.settings)
            else:
                item = changed_item(live, edit.settings) if edit.settings else live
            is_proposed = id in proposal.asked
            is_asked = (is_proposed if edit.is_asked is None else edit.is_asked) and id not in successors
            found[id] = DraftItem(
                item, live, edit, is_asked, is_proposed, id in proposal.dropped, successors.get(id, ())
            )
        return found

    @property
    def asked(self) -> list[DraftItem]:
        return [each for each in self.items.values() if each.is_asked]

    def require_revision(self, revision: int | None) -> None:
        """Refuse a step that was decided on another revision of the draft."""
        if revision not in (None, self.revision):
            raise Refused("The draft has changed since you last saw it. Check it again first.")

    def refresh(self) -> None:
        """Forget what was worked out, after `changes` has been edited."""
        before = self.plan
        del self.plan
        vars(self).pop("items", None)
        if self.plan != before:
            vars(self).pop("proposal", None)


def next_round_draft(
    site: Site, db: Session, study: Study, so_far: Analysis | None = None
) -> NextRound | None:
    """Return the draft of the next round, or None if no round is left to open.

    `so_far` holds the closed rounds' results, for a caller that has just closed one.
    """
    rounds = rounds_of(db, study.id)
    if any(each.state == RoundState.SCHEDULED and not each.meeting_id for each in rounds):
        return NextRound(site, db, db.get_one(Study, study.id), rounds, so_far)
    return None
