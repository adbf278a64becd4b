"""The flags on real studies: python -m benchmarks.flags_on_studies [FOLDER [DELIBERR]].

The folder holds `cooke/*/judgments.csv` and `ratings/*/ratings.csv`. The second path is a clone of
github.com/gumbelino/deliberr, which has ratings from before and after citizens' forums.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from benchmarks.real_estimates import read_csv
from delphi import analyze, read_judgments

SCALES = {
    "enlight": "1-7",
    "trauma-audit": "1-10",
    "idesign": "1-5",
    "energy-futures": "1-11",
    "uppsala": "1-7",
}
GROUPED = ("energy-futures", "uppsala", "trauma-audit")


def coverage(folder):
    """Each question with a known answer: its pool mass, and whether it is flagged and covered."""
    rows = []
    for path in sorted(folder.glob("cooke/*/judgments.csv")):
        table = read_judgments(path)
        truths = pd.to_numeric(table["truth"], errors="coerce").groupby(table["item"]).first().dropna()
        for result in analyze(table[table["item"].isin(truths.index)]).items:
            flagged = any(flag.code == "overconfident" for flag in result.flags)
            consensus = result.consensus
            rows.append((consensus.pool_mass, flagged, consensus.p5 <= truths[result.item] <= consensus.p95))
    return pd.DataFrame(rows, columns=["pool_mass", "flagged", "covered"])


def shuffled_dissent(folder, study, shuffles):
    """The share of results with `group-dissent` once people are dealt into the groups at random."""
    table, rng = read_judgments(folder / "ratings" / study / "ratings.csv"), np.random.default_rng(1)
    groups, fired = table.groupby("expert")["group"].first(), []
    for _ in range(shuffles):
        dealt = dict(zip(groups.index, rng.permutation(groups.to_numpy()), strict=True))
        results = analyze(table.assign(group=table["expert"].map(dealt)), scale=SCALES[study]).items
        fired += [any(flag.code == "group-dissent" for flag in r.flags) for r in results if len(r.groups) > 1]
    return np.mean(fired)


def forums(clone):
    """Analyse each of deliberr's surveys. Its ratings are moved to start at 1."""
    for _, wide in read_csv(clone, "data-raw/human_data.csv").groupby("survey"):
        wide = wide.rename(columns={"stage_id": "round", "pnum": "expert", "case": "group"})
        table = wide.melt(["round", "expert", "group"], list(wide.filter(regex=r"^C\d")), "item", "rating")
        table = table[table["rating"] % 1 == 0].drop_duplicates(["round", "expert", "item"])
        ratings = table["rating"] - table["rating"].min() + 1
        yield analyze(table.assign(rating=ratings), scale=f"1-{ratings.max():.0f}")


def changed_verdicts(analyses):
    """Each verdict's replication, and whether the next round kept that verdict."""
    rows = []
    for analysis in analyses:
        verdicts = {(result.item, result.round - 1): result.verdict for result in analysis.items}
        judged = (r for r in analysis.items if r.replication is not None and (r.item, r.round) in verdicts)
        rows += [(r.replication, r.verdict == verdicts[r.item, r.round]) for r in judged]
    return pd.DataFrame(rows, columns=["replication", "kept"])


def other_halves(folder, splits=20):
    """Each verdict's replication in half of a real panel, and whether the other half reaches that verdict."""
    rng, rows = np.random.default_rng(1), []
    for study, scale in SCALES.items():
        table = read_judgments(folder / "ratings" / study / "ratings.csv")
        experts = table["expert"].unique()
        for _ in range(splits if len(experts) > 6 else 0):
            half = table["expert"].isin(rng.permutation(experts)[::2])
            ones, others = (analyze(table[side], scale=scale).items for side in (half, ~half))
            verdicts = {(r.item, r.round): r.verdict for r in others if r.replication is not None}
            judged = (r for r in ones if r.replication is not None and (r.item, r.round) in verdicts)
            rows += [(r.replication, r.verdict == verdicts[r.item, r.round]) for r in judged]
    return pd.DataFrame(rows, columns=["replication", "kept"])


def auc(verdicts):
    """The chance that a verdict that was kept had a higher replication than one that was not."""
    kept, changed = (verdicts["replication"][verdicts["kept"] == side] for side in (True, False))
    return mannwhitneyu(kept, changed).statistic / len(kept) / len(changed)


def _print_replication(name, verdicts):
    bins = verdicts.groupby(pd.cut(verdicts["replication"], [0, 0.65, 0.85, 0.95, 1]), observed=False)
    cells = [f"{own['kept'].mean():.0%} of {len(own)}" for _, own in bins]
    print(f"| {name} | {len(verdicts)} | {auc(verdicts):.2f} | {' | '.join(cells)} |")


def _print_flags(name, analyses, shuffled=""):
    results = [result for analysis in analyses for result in analysis.items]
    found = Counter(flag.code for result in results for flag in result.flags)
    codes = ", ".join(f"`{code}` {n}" for code, n in found.most_common())
    on_rounds = Counter(flag.code for analysis in analyses for each in analysis.rounds for flag in each.flags)
    codes += "".join(f"; on a round, `{code}` {n}" for code, n in on_rounds.items())
    print(f"| {name} | {len(results)} | {100 * found.total() / len(results):.0f} | {codes} | {shuffled} |")


def main(folder="../shared/data", deliberr=None):
    folder = Path(folder)
    known = coverage(folder)
    missed = 1 - known.groupby("flagged")["covered"].mean()
    print(f"{len(known)} questions: mean pool mass {known.pool_mass.mean():.2f}", end=", ")
    print(f"coverage {known.covered.mean():.2f}")
    print(f"Flagged ones miss {missed[True]:.0%}, the rest {missed[False]:.0%}", end=": ")
    print(f"{missed[True] / missed[False]:.1f}x")
    cooke = [analyze(read_judgments(path)) for path in sorted(folder.glob("cooke/*/judgments.csv"))]
    studies = {
        study: analyze(read_judgments(folder / "ratings" / study / "ratings.csv"), scale=scale)
        for study, scale in SCALES.items()
    }
    sets = {"The five studies": [*studies.values()]} | ({"Forums": [*forums(deliberr)]} if deliberr else {})
    print("\n| Study | Results | Flags in 100 | Flags | `group-dissent`, groups shuffled |")
    print("|---|---|---|---|---|")
    for study, analysis in studies.items():
        _print_flags(
            study, [analysis], f"{shuffled_dissent(folder, study, 40):.1%}" if study in GROUPED else ""
        )
    for name, analyses in sets.items():
        _print_flags(name, analyses)
    _print_flags("Cooke's studies", cooke)
    _print_flags("aggrecat", [analyze(read_judgments(folder / "aggrecat" / "judgments.csv"))])
    print("\n| Verdict kept | Verdicts | AUC | Replication up to 0.65 | To 0.85 | To 0.95 | Over 0.95 |")
    print("|---|---|---|---|---|---|---|")
    for name, analyses in sets.items():
        _print_replication(f"{name}, in the next round", changed_verdicts(analyses))
    _print_replication("In the other half of the panel", other_halves(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
