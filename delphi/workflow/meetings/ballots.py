"""Turning a nominal group's list of ideas into questions to vote on."""

from itertools import count

from delphi.errors import Refused
from delphi.markdown import literal, source_of
from delphi.protocol.study import Protocol
from delphi.protocol.validation import checked
from delphi.questions import KINDS
from delphi.questions.base import Question
from delphi.questions.rating import Rating
from delphi.workflow.answers.idea_board import Board
from delphi.workflow.meetings.stages import QUESTION

METHODS = {"ranking": "Rank the top few", "rating": "Rate each from 1 to 9", "points": "Spread 100 points"}
LONGEST_BALLOT = 200


def questions_on(board: Board, protocol: Protocol, method: str, top: int) -> list[Question]:
    """Build a vote's questions. The same list and method give the same item, so its votes are compared."""
    if method not in METHODS:
        raise Refused("Choose a way to vote.")
    if not 2 <= len(board.ideas) <= LONGEST_BALLOT:
        raise Refused(f"A vote needs from 2 to {LONGEST_BALLOT} ideas on the list.")
    options = {idea.number: f"#{idea.number} {idea.text}" for idea in board.ideas.values()}
    if method == "rating":
        anchors = ("Not important", "Critical")
        return [
            Rating(id=f"idea-{number}", text=literal(text), anchors=anchors)
            for number, text in options.items()
        ]
    spec = {"options": tuple(options.values())}
    if method == "ranking" and top < 1:
        raise Refused("Enter how many places each person ranks.")
    places = {"top": min(top, len(options))} if method == "ranking" else {}
    text = source_of(protocol.questions[QUESTION].text)
    names = ({"id": f"{method}-{n}", "text": f"{text} (list {n})" if n > 1 else text} for n in count(1))
    lists = (checked(KINDS[method], {**name, **spec, **places}) for name in names)
    return [next(each for each in lists if protocol.questions.get(each.id, each) == each)]
