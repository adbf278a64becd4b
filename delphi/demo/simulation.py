"""A simulated expert, who follows the leanings in a demo study's `simulation` table."""

from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from math import exp, log
from random import Random
from statistics import NormalDist
from typing import Any

from delphi.formatting import plain
from delphi.protocol.study import Protocol
from delphi.questions.base import Answer, Question
from delphi.questions.bins import Binned
from delphi.questions.conditional import SUPPOSED, Conditional
from delphi.questions.quantiles import Quantiles
from delphi.questions.quantity import Quantity
from delphi.questions.rating import Rating
from delphi.questions.single_value import Estimate
from delphi.workflow.answers.entries import Note, Part, Submission
from delphi.workflow.core.site import Site
from delphi.workflow.studies.seats import OpenRound, Seat, find_seat


def seat_for_link(site: Site, link: str, now: datetime) -> Seat:
    """Return the seat that an expert's link opens."""
    with site.db.read() as db:
        seat = find_seat(site, db, link.rpartition("/")[2], now=now)
    assert seat
    return seat


@dataclass
class Panellist:
    number: int
    group: str
    leanings: dict[str, dict[str, Any]]
    rng: Random
    views: dict[str, float] = field(default_factory=dict)
    given: dict[str, dict[str, str]] = field(default_factory=dict)

    def answers(self, protocol: Protocol, round: OpenRound) -> dict[str, Submission]:
        return {item: self._answer(protocol.questions[item], self.leanings[item]) for item in round.items}

    def _answer(self, question: Question, leaning: dict[str, Any]) -> Submission:
        camps = leaning["camps"]
        centre = camps[self.group] if isinstance(camps, dict) else camps[self.number % len(camps)]
        before = self.views.get(question.id)
        if before is None:
            view = self.rng.gauss(0, leaning["spread"])
        else:
            view = before * (1 - leaning.get("pull", 0.5) * (self.rng.random() < 0.75))
        self.views[question.id] = view
        fields = self.given[question.id] = self._fields(question, leaning, centre, view)

        moved = before is not None and fields != self._fields(question, leaning, centre, before)
        centres = sorted(camps.values() if isinstance(camps, dict) else camps)
        low = centre < centres[-1] if centres[0] < centres[-1] else view < 0
        side = ("up" if view > (before or 0) else "down") if moved else "low" if low else "high"
        unsaid = leaning.get(side, [])
        reason = unsaid.pop() if unsaid and self.rng.random() < (0.8 if moved else 0.4) else ""
        return Submission(Part(fields, None), Part(Note(reason), None))

    def _fields(
        self, question: Question, leaning: dict[str, Any], centre: float, view: float
    ) -> dict[str, str]:
        if isinstance(question, Rating):
            return question.fill(
                {"rating": min(max(round(centre + view), question.scale.min), question.scale.max)}
            )
        assert isinstance(question, Quantity)
        middle = centre * exp(view)
        if isinstance(question, Estimate):
            return {"value": plain(min(_rounded(middle), 95))}
        doubt = leaning["doubt"] * (0.8 + 0.1 * (self.number % 5))
        belief = NormalDist(log(middle), doubt)

        def at(p: float) -> float:
            return min(_rounded(exp(belief.inv_cdf(p))), question.limits[1])

        if isinstance(question, Binned):
            below = [round(question.total * belief.cdf(log(edge))) for edge in question.edges[1:-1]]
            return question.fill({"amounts": [b - a for a, b in pairwise([0, *below, question.total])]})
        assert isinstance(question, Quantiles)
        answer: Answer = {"values": [at(p) for p in question.points.values()]}
        if isinstance(question, Conditional):
            answer[SUPPOSED] = float(self.given[question.given]["p50"])
        return question.fill(answer)


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
