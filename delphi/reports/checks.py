"""Which checks ran on a report's results and which could not, since a missing flag is no reassurance."""

from collections import Counter

from delphi.formatting import count, listed
from delphi.reports.report import Report

_LOOKS_FOR = {
    "two-camps": "split opinion",
    "group-dissent": "groups that disagree",
    "small-group": "groups too small to count",
    "factions": "factions",
    "cycle": "preferences that run in a circle",
    "overconfident": "ranges that are too narrow",
    "narrowing": "answers drawing together",
    "conformity": "moving without a reason",
    "dominant-voice": "following one person",
    "churn": "swapping sides",
    "attrition": "the effect of drop-out",
    "out-of-order": "answers out of order",
    "rule-dependent": "dependence on the method",
    "fragile": "close calls",
}
_LEADER = "following one person across items"


def _tallies(report: Report) -> tuple[set[str], dict[str, Counter[str]]]:
    """Return the names of the checks that ran, and for each cause how often it stopped each check."""
    run, not_run = set[str](), dict[str, Counter[str]]()
    for entry in report.entries:
        run.update(_LOOKS_FOR[code] for code in entry.result.checks_run)
        for code, cause in entry.result.checks_not_run.items():
            not_run.setdefault(cause, Counter())[_LOOKS_FOR[code]] += 1
    for check in (each for each in report.last.checks if each.on == "round"):
        name = _LOOKS_FOR[check.code]
        for cause in check.not_run:
            is_told = name not in run and name in not_run.get(cause, ())
            if not is_told:
                not_run.setdefault(cause, Counter())[_LEADER if check.code == "dominant-voice" else name] = 1
        if check.run:
            run.add(name)
    return run, not_run


def checks_in_words(report: Report) -> list[str]:
    """Say in a sentence what was checked, and in one more for each cause what could not be."""
    if report.analysis.version == 1:
        return ["This summary was made by an earlier version, which did not record which checks ran."]
    run, not_run = report.memo.get("checks", lambda: _tallies(report))
    order = [*_LOOKS_FOR.values(), _LEADER]
    made = [name for name in order if name in run]
    sentences = [f"Checked for {listed(made)}." if made else "No check could be made on these answers."]
    for cause, stopped in sorted(not_run.items(), key=lambda pair: (-len(pair[1]), pair[0])):
        names = [
            f"{name} (on {count(stopped[name], 'question')})" if name in run else name
            for name in order
            if name in stopped
        ]
        sentences.append(f"Not checked for {listed(names, 'or')}, because {cause}.")
    return sentences
