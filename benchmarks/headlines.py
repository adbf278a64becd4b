"""How often ranges hold the truth in real studies: python -m benchmarks.headlines [FOLDER].

The folder holds `cooke/*/judgments.csv`. Reports quote these figures from `HELD_THE_TRUTH`, so the run fails
if the two differ, or if the headline's coverage is outside 85% to 95%.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from delphi import analyze, read_judgments, score
from delphi.analysis.families.quantities.headline import HELD_THE_TRUTH, PUBLIC_QUESTIONS, PUBLIC_STUDIES


def holds(low, high, truth):
    return float(low <= truth <= high)


def questions(folder):
    """Return a row for each question with a known answer, with 1 for each range that holds it."""
    rows = []
    for path in sorted(folder.glob("cooke/*/judgments.csv")):
        table = read_judgments(path)
        table = table[table["item"].isin(table.loc[pd.to_numeric(table["truth"]).notna(), "item"])]
        medians = table[pd.to_numeric(table["probability"]) == 0.5].drop(columns="probability")
        plain = {r.item: r.headline for r in analyze(medians).items}
        in_sample = score(table).pools["global"].quantiles
        for result in analyze(table).items:
            ranges = {
                "headline": result.headline,
                **result.pools,
                "cooke-global": result.cooke["global"],
                "cooke-item": result.cooke["item"],
                "consensus": result.consensus,
                "medians as plain estimates": plain.get(result.item),
            }
            row = {name: holds(own.p5, own.p95, result.truth) for name, own in ranges.items() if own}
            row["cooke-global, in sample"] = holds(
                in_sample[result.item][0], in_sample[result.item][-1], result.truth
            )
            rows.append({"study": path.parent.name, **row})
    return pd.DataFrame(rows)


def interval_over_studies(found, name):
    """Resample whole studies, since one panel's answers are not independent of each other."""
    own = found.groupby("study")[name].agg(["sum", "count"]).to_numpy()
    held, asked = own[np.random.default_rng(1).integers(len(own), size=(4000, len(own)))].sum(axis=1).T
    return np.quantile(held / asked, [0.025, 0.975])


def main(folder="../shared/data"):
    found = questions(Path(folder))
    coverage = found.drop(columns="study").mean()
    print(f"{len(found)} questions in {found['study'].nunique()} studies\n")
    print("| 90% range | Questions | Held the truth | 95% interval |\n|---|---|---|---|")
    for name, share in coverage.items():
        low, high = interval_over_studies(found, name)
        print(f"| {name} | {found[name].count()} | {share:.1%} | {low:.0%} to {high:.0%} |")
    measured = {name: round(coverage[name], 2) for name in HELD_THE_TRUTH}
    if (measured, found["study"].nunique(), len(found)) != (HELD_THE_TRUTH, PUBLIC_STUDIES, PUBLIC_QUESTIONS):
        sys.exit("Reports quote other figures than these.")
    if not 0.85 <= coverage["headline"] <= 0.95:
        sys.exit("The headline's coverage is outside 85% to 95%.")


if __name__ == "__main__":
    main(*sys.argv[1:])
