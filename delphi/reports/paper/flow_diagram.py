"""The flow of people and items through the rounds."""

from collections import Counter

from delphi.analysis.base.results import ItemResult, RoundResult
from delphi.formatting import count, percent
from delphi.protocol.actions import Action
from delphi.reports.charts import svg
from delphi.reports.figures import canvas, palette
from delphi.reports.figures.text import LINE, wrapped
from delphi.reports.record.blocks import Figure
from delphi.reports.record.study_history import StudyHistory
from delphi.reports.report import Report
from delphi.reports.templating import macros

_WIDTH, _GAP, _BAND, _MARGIN = 520, 20, 20, 12
_HALF = _WIDTH / 2
_WITHHELD = "with too few answers to show"


def _outcome(result: ItemResult) -> str:
    if result.kind == "withheld":
        return _WITHHELD
    if (outcome := result.conclusion) and not (result.kind == "choice" and outcome.is_usual and outcome.sign):
        return outcome.counted
    return "agreed" if result.is_decided else str(macros(f"results/{result.kind}.txt").undecided)


def _asked(account: StudyHistory, report: Report, number: int) -> set[str]:
    answered = {result.question_id for result in report.analysis.items if result.round == number}
    return answered.union(account.asked(number))


def _items(account: StudyHistory, report: Report, number: int) -> list[str]:
    results = [result for result in report.analysis.items if result.round == number]
    questions = [_asked(account, report, each) for each in range(1, number + 1)]
    *earlier, asked = (set(account.protocol.by_item(each)) for each in questions)
    before, ever = earlier[-1] if earlier else asked, set[str]().union(*earlier or [asked])
    dropped = {s.details["item"] for s in account.did(Action.ITEM_DROPPED) if s.details["round"] <= number}
    reworded = {s.details["item"] for s in account.did(Action.ITEM_REVISED) if s.details["round"] == number}
    changes = {
        "dropped before this round": (before - asked) & dropped,
        "not asked again": before - asked - dropped,
        "brought back": (asked - before) & ever,
        "added to this round": asked - ever,
        "reworded": asked & reworded,
    }
    across = next(round.item_outcomes for round in report.analysis.rounds if round.round == number)
    judged = {each.item for each in across}
    outcomes = Counter(_outcome(result) for result in results if result.item not in judged)
    outcomes.update(each.conclusion.counted for each in across)
    unanswered = questions[-1] - {result.question_id for result in results}
    outcomes[_WITHHELD] += sum(account.protocol.questions[id].item_id not in judged for id in unanswered)
    cells = f", in {len(questions[-1]):,} questions" if len(questions[-1]) > len(asked) else ""
    return [
        *(f"{count(len(items), 'item')} {words}" for words, items in changes.items() if items),
        f"{count(len(asked), 'item')} asked{cells}:",
        *(f"{n:,} {outcome}" for outcome, n in sorted(outcomes.items()) if n),
    ]


def _people(account: StudyHistory, report: Report, round: RoundResult) -> list[str]:
    if round.round <= account.protocol.imported:
        return ["Run elsewhere, and imported", f"{round.experts} answered"]
    invited, turnover = report.records[round.round].invited, account.online.get(round.round)
    lines = [] if turnover else ["A vote in a live meeting"]
    present = "present and asked" if account.protocol.audiences.groups else "present"
    if turnover and turnover.joined:
        lines.append(f"{count(turnover.joined, 'person', 'people')} joined late")
    if turnover and turnover.gone:
        lines.append(f"{turnover.gone} in all no longer on the panel")
    if turnover and turnover.uninvited:
        lines.append(f"{turnover.uninvited} not invited to this round")
    return [
        *lines,
        f"{count(invited, 'person', 'people')} {'invited' if turnover else present}:",
        f"{round.experts} answered ({percent(round.experts / invited)})",
        *[f"{invited - round.experts} did not"] * (invited > round.experts),
    ]


def _column(x: float, top: float, lines: list[str]) -> tuple[str, float]:
    """Write one half of a round's box, and return its shapes and the y at which it ends."""
    shapes, y, indent = [], top + _BAND + LINE, 0
    for line in lines:
        is_total = line.endswith(":")
        for part in wrapped(line.removesuffix(":"), _HALF - 2 * _MARGIN - indent, 3, bold=is_total):
            shapes.append(canvas.text(x + indent, y, part, bold=is_total))
            y += LINE + 1
        indent = 10 if is_total else indent
    return "".join(shapes), y


def flow(account: StudyHistory, report: Report) -> Figure:
    stages = [
        (f"Round {round.round}", _people(account, report, round), _items(account, report, round.round))
        for round in report.analysis.rounds
    ]
    parts, top = list[str](), 1.0
    for name, people, items in stages:
        if parts:
            tip = [(_HALF - 4, top - 7), (_HALF, top - 1), (_HALF + 4, top - 7)]
            parts.append(
                svg.stroked(svg.segment(_HALF, top - _GAP, _HALF, top - 1) + svg.polyline(tip), palette.INK)
            )
        (left, end), (right, other) = _column(_MARGIN, top, people), _column(_HALF + _MARGIN, top, items)
        height = max(end, other) - top
        outline = svg.box(1, top, _WIDTH - 2, height) + svg.segment(_HALF, top + _BAND, _HALF, top + height)
        parts += [
            canvas.rectangle(1, top, _WIDTH - 2, _BAND, palette.GRID),
            svg.stroked(outline, palette.INK, 0.7),
        ]
        parts += [canvas.text(_HALF, top + _BAND / 2, name, "middle", bold=True), left, right]
        top += height + _GAP
    told = " ".join(f"{name}: {', '.join([*people, *items])}." for name, people, items in stages)
    drawn = canvas.Figure(told.replace(":,", ":"), "", _WIDTH, top - _GAP + 2, "".join(parts))
    return Figure("People and items in each round.", drawn.svg, drawn.millimetres)
