"""Whether the draft's round can open, and whether it should open by itself."""

from datetime import datetime

from sqlalchemy import select
from sqlmodel import col

from delphi.analysis.audience.reasons import ERASED_WORDS
from delphi.analysis.themes.digest import quoting_hidden_words
from delphi.errors import Refused
from delphi.formatting import count
from delphi.i18n import language
from delphi.protocol.actions import Action
from delphi.protocol.rounds.audience import group_limits, group_problem
from delphi.protocol.study import Protocol
from delphi.store.models.panel import SeatPrivacy
from delphi.store.models.studies import Contact, Participant, Study
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.rounds.drafting.building import round_protocol
from delphi.workflow.rounds.drafting.composing import Composed, builds_on, compose, rule_problem
from delphi.workflow.rounds.drafting.draft import NextRound
from delphi.workflow.rounds.drafting.edits import require_draft
from delphi.workflow.rounds.drafting.opening import apply_draft
from delphi.workflow.rounds.meeting_rounds import running_meeting
from delphi.workflow.studies.audience import AUDIENCE_GROUP
from delphi.workflow.themes.reading import coded_workspace, uncoded_work


def _audience_problems(draft: NextRound, protocol: Protocol) -> list[str]:
    """Check the groups that the draft names, as the launch checked those of the protocol."""
    known = set(group_limits(draft.live))
    if not (limits := [each for each in group_limits(protocol) if each not in known]) or protocol.pilot:
        return []
    seats = (
        select(AUDIENCE_GROUP, col(Participant.group))
        .select_from(Participant)
        .outerjoin(Contact)
        .outerjoin(SeatPrivacy)
    )
    rows = draft.db.connection().execute(seats.where(col(Participant.study_id) == draft.study.id).distinct())
    reported = [(own, stored) for own, stored in rows]
    causes = (group_problem(protocol, place, groups, reported) for place, groups in limits)
    return [f"{cause[0].upper()}{cause[1:]}" for cause in causes if cause][:3]


def _quotation_problems(draft: NextRound) -> list[str]:
    """Find the items that were made of experts' words, which have since been erased or withheld."""
    made = [each.item.text for each in draft.asked if each.edit.refs]
    found = []
    if erased := made.count(ERASED_WORDS):
        found.append(
            f"{count(erased, 'new item reads', 'new items read')} “{ERASED_WORDS}”, since an expert had "
            "their words erased. Write a wording of your own, or drop the item."
        )
    if made and (space := coded_workspace(draft.site, draft.db, draft.study)):
        hidden = quoting_hidden_words(made, space.material.texts, space.material.redactions)
        found += [
            f"“{text[:60]}” repeats words that the panel may not read. Reword the item, or drop it."
            for text in made
            if text in hidden
        ]
    return found


def _problems(draft: NextRound, composed: Composed) -> list[str]:
    protocol, asked = composed.protocol, set(composed.questions)
    found = [] if asked else [f"Round {draft.round.number} has no item to ask. Add some first."]
    found += filter(None, [rule_problem(draft, composed)])
    for question in (protocol.questions[id] for id in composed.questions if id in protocol.related):
        for base in (protocol.questions[id] for id in builds_on(question) if id not in asked):
            if {question.item_id, base.item_id} & draft.changes.items.keys():
                found.append(f"“{question.text[:60]}” builds on “{base.text[:60]}”, which is not asked.")
    found += _audience_problems(draft, protocol) + _quotation_problems(draft)
    is_translated = protocol.translations and not protocol.pilot  # A pilot may try unchecked texts.
    for code, translation in round_protocol(draft).translations.items() if is_translated else ():
        if translation.to_check:
            found.append(
                f"{count(len(translation.to_check), 'text')} changed after being translated into "
                f"{language(code).name}. Check the translation under Languages, and save it."
            )
    return found


def composed_with_problems(draft: NextRound) -> tuple[Composed | None, list[str]]:
    """Compose the draft, and list what must be put right before anyone can open its round."""
    try:
        composed = compose(draft)
    except Refused as refusal:
        return None, [f"The draft no longer fits the study: {refusal}"]
    return composed, _problems(draft, composed)


def ready(draft: NextRound, revision: int | None = None) -> Composed:
    """Compose the draft, or refuse if it has a problem or is not the `revision` that a person was shown."""
    draft.require_revision(revision)
    composed, problems = composed_with_problems(draft)
    if problems or not composed:
        raise Refused(problems[0])
    return composed


def reasons_to_wait(draft: NextRound) -> list[str]:
    """List what keeps the round from opening by itself, although a person may open it."""
    proposal = draft.proposal
    found = [cause for id, cause in proposal.unmade.items() if id not in draft.items]
    if proposal.uses_themes:
        found.append("It shows the panel the team’s themes, so it opens only when one of you opens it.")
    elif not any(each.live for each in draft.asked) and (
        work := uncoded_work(draft.site, draft.db, draft.study)
    ):
        found.append(f"All its items are new, and {work}.")
    return found


def apply_now(site: Site, study: Study, *, revision: int | None = None, by: str, now: datetime) -> None:
    """Make the draft part of the study before its round opens, so that a meeting can vote on its items."""
    with site.db.write() as db:
        trail, draft = audit.lock_trail(db, study.id), require_draft(site, db, study)
        if draft.awaits_results or running_meeting(db, study.id):
            raise Refused("A round or a meeting is under way. Wait until it is over.")
        composed, is_held = ready(draft, revision), draft.is_held
        apply_draft(draft, trail, composed, now=now)
        draft.row.is_held = is_held
        trail.record(Action.DRAFT_APPLIED, now=now, by=by, round=draft.round.number)


def set_hold(site: Site, study: Study, is_held: bool, *, by: str, now: datetime) -> None:
    """Keep the next round from opening by itself, or let it again."""
    with site.db.write() as db:
        trail, draft = audit.lock_trail(db, study.id), require_draft(site, db, study)
        if draft.is_held != is_held:
            draft.row.is_held = is_held
            db.add(draft.row)
            action = Action.DRAFT_HELD if is_held else Action.DRAFT_RELEASED
            trail.record(action, now=now, by=by, round=draft.round.number)
