"""A nominal group's ideas: written in silence, shared in turn and clarified."""

import secrets
from collections.abc import Mapping, Sequence
from datetime import datetime

from sqlmodel import Session, col, func, select

from delphi.errors import Refused
from delphi.i18n import _
from delphi.protocol.actions import Action
from delphi.store.models.meetings import Attendee, Idea, ListStep, Meeting
from delphi.store.models.studies import Study
from delphi.workflow.answers import idea_board as steps
from delphi.workflow.answers.idea_board import Board, board_of
from delphi.workflow.core import audit
from delphi.workflow.core.site import Site
from delphi.workflow.meetings.room import attendee_in, device_of
from delphi.workflow.meetings.transactions import MeetingTransaction
from delphi.workflow.studies.privacy import is_anonymous

LONGEST_IDEA, MOST_WAITING = 280, 50


def waiting_ideas(db: Session, attendee: Attendee) -> Sequence[Idea]:
    theirs = select(Idea).where(
        Idea.meeting_id == attendee.meeting_id, Idea.participant_id == attendee.participant_id
    )
    return db.exec(theirs.order_by(col(Idea.id))).all()


def queue_of(db: Session, meeting: Meeting) -> Sequence[tuple[Idea, Attendee]]:
    """List the ideas that a turn could bring out, oldest first.

    A removed seat's ideas stay in turn, or removing seats would show who wrote what.
    """
    queue = select(Idea, Attendee).where(
        Idea.meeting_id == meeting.id,
        Attendee.meeting_id == meeting.id,
        Attendee.participant_id == Idea.participant_id,
        ~col(Attendee.passing),
    )
    return db.exec(queue.order_by(col(Idea.id))).all()


def count_unshared(db: Session, meeting: Meeting) -> int:
    return db.exec(select(func.count()).where(Idea.meeting_id == meeting.id)).one()


def _worded(text: str) -> str:
    if not (text := " ".join(text.split())):
        raise Refused(_("Write the idea first."))
    if len(text) > LONGEST_IDEA:
        raise Refused(
            _("Shorten the idea to %(most)s characters. It has %(n)s.", most=LONGEST_IDEA, n=len(text))
        )
    return text


def _seated(sat: MeetingTransaction, attendee: Attendee) -> Attendee:
    if (attendee := attendee_in(sat, attendee.id)).removed:
        raise Refused(_("This seat has been removed, so nothing was sent."))
    return attendee


def write_idea(sat: MeetingTransaction, attendee: Attendee, text: str) -> None:
    """Queue an idea, at any stage, unless it is already waiting or on the list."""
    text, attendee = _worded(text), _seated(sat, attendee)
    own, device = waiting_ideas(sat.db, attendee), device_of(attendee)
    if (text, device) in {(idea.text, idea.device) for idea in own}:
        return
    for listed in board_of(sat.db, sat.meeting).ideas.values():
        if text in (listed.text, *(wording for _number, wording in listed.originals)):
            raise Refused(_("That idea is already on the list, as #%(n)s.", n=listed.number))
    if len(own) >= MOST_WAITING:
        raise Refused(_("You have %(n)s ideas waiting. Withdraw one first.", n=MOST_WAITING))
    sat.db.add(
        Idea(meeting_id=sat.meeting.id, participant_id=attendee.participant_id, device=device, text=text)
    )
    sat.record(Action.IDEA_WRITTEN)


def withdraw_idea(site: Site, meeting: Meeting, attendee: Attendee, id: int, *, now: datetime) -> bool:
    """Delete an idea that was not shared, also after the meeting. Tell whether it was still waiting."""
    with site.db.write() as db:
        trail = audit.lock_trail(db, meeting.study_id)
        for idea in waiting_ideas(db, attendee):
            if (idea.id, idea.device) == (id, device_of(attendee)):
                db.delete(idea)
                trail.record(Action.IDEA_WITHDRAWN, now=now, by=audit.EXPERT, meeting=meeting.id)
                return True
    return False


def set_passing(sat: MeetingTransaction, attendee: Attendee, passing: bool) -> None:
    if (attendee := _seated(sat, attendee)).passing != passing:
        attendee.passing = passing
        sat.record(Action.TURN_PASSED if passing else Action.TURN_RESUMED)


def author_salt(site: Site, meeting_id: int, participant_id: int, number: int) -> str:
    """Make the salt by which an erasure finds a person's shared ideas.

    An anonymous meeting does not use it, since the ideas that vanished would show whose they were.
    """
    return site.links.seal("idea", f"{meeting_id}-{participant_id}-{number}")[:16]


def _step(
    sat: MeetingTransaction,
    action: str,
    sources: Sequence[int] = (),
    results: Mapping[int, str] = {},
    salt: str = "",
) -> None:
    worded = {str(number): text for number, text in results.items()}
    sat.keep(ListStep(action=action, sources=list(sources), results=worded, salt=salt), step=action)


def share(sat: MeetingTransaction, *, everything: bool = False) -> None:
    """Put the next waiting idea on the list, or all of them.

    The turn goes to whoever has had the fewest, and among those by lot, so the order identifies no one.
    """
    sat.require_no_vote()
    queue, number = list(queue_of(sat.db, sat.meeting)), board_of(sat.db, sat.meeting).next_number
    if not queue:
        raise Refused("No idea is waiting, or those who have one are passing.")
    keeps_authors = not is_anonymous(sat.db.get_one(Study, sat.meeting.study_id))
    for offset in range(len(queue) if everything else 1):
        firsts = {author.id: (idea, author) for idea, author in reversed(queue)}.values()
        fewest = min(author.turns for _idea, author in firsts)
        idea, author = secrets.choice([pair for pair in firsts if pair[1].turns == fewest])
        queue = [pair for pair in queue if pair[0] is not idea]
        author.turns += 1
        sat.db.delete(idea)
        salt = author_salt(sat.site, sat.meeting.id, author.participant_id, number + offset)
        _step(sat, steps.SHARED, results={number + offset: idea.text}, salt=salt if keeps_authors else "")


def _board_with(sat: MeetingTransaction, numbers: Sequence[int], *, single: bool = False) -> Board:
    sat.require_no_vote()
    board = board_of(sat.db, sat.meeting)
    if single and len(numbers) != 1:
        raise Refused("Tick exactly one idea for that.")
    if gone := set(numbers) - set(board.ideas):
        raise Refused(f"Idea {min(gone)} is no longer on the list.")
    return board


def add(sat: MeetingTransaction, numbers: Sequence[int], text: str) -> None:
    """Add one idea for each line of the text, such as ideas that were written on cards."""
    first = _board_with(sat, ()).next_number
    lines = [line for line in text.splitlines() if line.strip()] or [""]
    _step(sat, steps.ADDED, results=dict(enumerate(map(_worded, lines), first)))


def reword(sat: MeetingTransaction, numbers: Sequence[int], text: str) -> None:
    _board_with(sat, numbers, single=True)
    _step(sat, steps.REWORDED, numbers, {numbers[0]: _worded(text)})


def merge(sat: MeetingTransaction, numbers: Sequence[int], text: str) -> None:
    """Merge ideas under the lowest of their numbers. Without new wording, their texts are joined."""
    board, numbers = _board_with(sat, numbers), sorted(set(numbers))
    if len(numbers) < 2:
        raise Refused("Tick two or more ideas to merge.")
    text = text or " / ".join(dict.fromkeys(board.ideas[number].text for number in numbers))
    _step(sat, steps.MERGED, numbers, {numbers[0]: _worded(text)})


def split(sat: MeetingTransaction, numbers: Sequence[int], text: str) -> None:
    """Split an idea into one for each line of the text. The first keeps the number."""
    board = _board_with(sat, numbers, single=True)
    if len(lines := [_worded(line) for line in text.splitlines() if line.strip()]) < 2:
        raise Refused("Write each part on a line of its own.")
    parts = {numbers[0]: lines[0]} | dict(enumerate(lines[1:], board.next_number))
    _step(sat, steps.SPLIT, numbers, parts)


def remove(sat: MeetingTransaction, numbers: Sequence[int], text: str) -> None:
    _board_with(sat, numbers)
    if not numbers:
        raise Refused("Tick the ideas to take off the list.")
    _step(sat, steps.REMOVED, sorted(set(numbers)))


def undo(sat: MeetingTransaction, step_id: int) -> None:
    """Undo the latest change. The form names that step, so that a second press cannot undo another."""
    step = _board_with(sat, ()).undoable
    if step is None or step.id != step_id:
        raise Refused("That change has already been undone, or a later one has been made.")
    _step(sat, steps.UNDONE)


EDITS = {"add": add, "reword": reword, "merge": merge, "split": split, "remove": remove}
