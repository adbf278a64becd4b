"""Which checks ran on a report's results and which could not, since a missing flag is no reassurance."""

from collections import Counter

from delphi.formatting import listed, number
from delphi.i18n import N_, _, ngettext
from delphi.reports.report import Report

_LOOKS_FOR = {
    "two-camps": N_("split opinion"),
    "group-dissent": N_("groups that disagree"),
    "small-group": N_("groups too small to count"),
    "factions": N_("factions"),
    "cycle": N_("preferences that run in a circle"),
    "overconfident": N_("ranges that are too narrow"),
    "narrowing": N_("answers drawing together"),
    "conformity": N_("moving without a reason"),
    "dominant-voice": N_("following one person"),
    "churn": N_("swapping sides"),
    "attrition": N_("the effect of drop-out"),
    "out-of-order": N_("answers out of order"),
    "rule-dependent": N_("dependence on the method"),
    "fragile": N_("close calls"),
}
_LEADER = N_("following one person across items")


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
        return [_("This summary was made by an earlier version, which did not record which checks ran.")]
    (run, not_run), order = _tallies(report), [*_LOOKS_FOR.values(), _LEADER]
    if not run:
        sentences = [_("No check could be made on these answers.")]
    else:
        sentences = [_("Checked for %(checks)s.", checks=listed([_(name) for name in order if name in run]))]
    for cause, stopped in sorted(not_run.items(), key=lambda pair: (-len(pair[1]), pair[0])):
        names = [
            ngettext(
                "%(check)s (on %(n)s question)",
                "%(check)s (on %(n)s questions)",
                stopped[name],
                check=_(name),
                n=number(stopped[name]),
            )
            if name in run
            else _(name)
            for name in order
            if name in stopped
        ]
        sentences.append(
            _("Not checked for %(checks)s, because %(cause)s.", checks=listed(names, "or"), cause=_(cause))
        )
    return sentences
