"""Plausible answers to any kind of question, for tests of the table of results and its figures."""

from itertools import product
from random import Random

import pandas as pd

from delphi.analysis.rounds.summary import summarise
from delphi.analysis.rounds.table import tabulate
from delphi.reports.report import Report
from tests.support.designs import _fields, leaning, rating


def any_answer(question, person, round, rng):
    """Answer near the panel's leaning on the question, and nearer in later rounds."""
    if question.kind == "rating":
        return rating(question, person, round, rng)
    lean = min(max(rng.gauss(leaning(question.id, 0.1, 0.8), 0.2 / round), 0.05), 0.95)
    match question.kind:
        case "ranking":
            order = sorted(
                question.options, key=lambda each: rng.gauss(question.options.index(each), 4 / round)
            )
            return {option: place for place, option in enumerate(order, 1)}
        case "choice" | "yes-no":
            return question.options[0] if rng.random() < lean else rng.choice(question.options)
        case "multiple-choice":
            return [question.options[0], *(each for each in question.options[1:] if rng.random() < lean)]
        case "text":
            return "A simulated answer."
    low, high = question.min or 0, 100 if question.event else question.max or 5_000
    least, best, most = (int(low + (high - low) * share) for share in (0.7 * lean, lean, 0.3 + 0.7 * lean))
    if question.kind == "four-step":
        return {"lower": least, "best": best, "upper": most, "confidence": 80}
    if question.kind == "quantiles":
        names = (f"p{100 * each:g}" for each in question.probabilities)
        return dict(zip(names, (least, best, most), strict=True))
    return best


def simulated_report(protocol, *, groups=("A",) * 5 + ("B",) * 5, rounds=2, most=40, audience="coordinator"):
    """Analyse simulated answers to a protocol's first questions, without a database."""
    rng, rows = Random(1), []
    for round, question in product(range(1, rounds + 1), list(protocol.questions.values())[:most]):
        for person, group in enumerate(groups):
            if (answer := any_answer(question, person, round, rng)) is not None:
                place = {"round": round, "expert": f"E{person}", "group": group}
                place |= {"item": question.item_id, "criterion": question.criterion}
                rows += [place | row for row in question.rows(question.read(_fields(question, answer)))]
    judgments = tabulate(pd.DataFrame(rows), protocol)
    return Report("Study", audience, judgments, summarise(judgments))
