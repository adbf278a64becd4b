"""The flags on real estimates: python -m benchmarks.flags_on_estimates PARTISAN NETWORKS [FOLDER].

The first two are clones of wisdom-of-partisan-crowds and emergent-network-structure, from
github.com/joshua-a-becker. The folder holds `aggrecat/judgments.csv`.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import real_estimates
from delphi import analyze

_COLUMNS = ["expert", "item", "round", "value"]


def _has(result, code):
    return any(flag.code == code for flag in result.flags)


def _row(code, study, what, fired):
    print(
        f"| `{code}` | {study} | {what} | {sum(fired)} of {len(fired)} ({np.mean(fired):.0%}) |", flush=True
    )


def _last(analysis):
    return [result for result in analysis.items if result.round == analysis.rounds[-1].round]


def _some(panel, people, rng):
    return panel[panel["expert"].isin(rng.permutation(panel["expert"].unique())[:people])]


def revisions(study, table, rng):
    """Count `narrowing` and `dominant-voice` in each condition, and `narrowing` among nine of each panel."""
    for condition, rows in table.groupby("condition"):
        panels = [panel for _, panel in rows.groupby("panel")]
        analyses = [analyze(panel[_COLUMNS]) for panel in panels]
        items = [result for analysis in analyses for result in _last(analysis)]
        _row("narrowing", study, condition, [_has(result, "narrowing") for result in items])
        if condition != "one voice" and panels[0]["expert"].nunique() > 10:
            draws = max(1, 400 // len(items)) if condition == "control" else 1
            small = [analyze(_some(panel, 9, rng)[_COLUMNS]) for panel in panels * draws]
            fired = [_has(result, "narrowing") for analysis in small for result in _last(analysis)]
            _row("narrowing", study, f"{condition}, nine people", fired)
        if condition == "one voice":
            hubs = [(panel.loc[panel["is_central"].eq(True), "expert"].iloc[0],) for panel in panels]
            named = [
                any(
                    (flag.code, flag.experts) == ("dominant-voice", hub) for flag in analysis.rounds[-1].flags
                )
                for analysis, hub in zip(analyses, hubs, strict=True)
            ]
            _row("dominant-voice", study, "names the one voice", named)
            continue
        _row(
            "dominant-voice",
            study,
            f"{condition}, items",
            [_has(result, "dominant-voice") for result in items],
        )
        if table["item"].groupby(table["panel"]).nunique().max() >= 4:
            fired = [_has(analysis.rounds[-1], "dominant-voice") for analysis in analyses]
            _row("dominant-voice", study, f"{condition}, panels", fired)


def splits(study, table, rng):
    """Count flags on first answers: as they are, in random groups, and with one group's multiplied."""
    first = table[table["round"] == 1]
    first = first.assign(item=first["panel"].astype(str) + " " + first["item"])
    ranks = pd.Series(rng.random(len(first)), first.index).groupby(first["item"]).rank(pct=True)
    first = first.assign(group=np.where(ranks <= 0.4, "Some", "The rest"))[[*_COLUMNS, "group"]]
    for factor, codes in ((1, ("two-camps", "group-dissent")), (100, ["two-camps"]), (10, ["group-dissent"])):
        results = analyze(
            first.assign(value=first["value"] * np.where(first["group"] == "Some", factor, 1))
        ).items
        for code in codes:
            what = f"two in five multiplied by {factor}" if factor > 1 else "as answered, in random groups"
            _row(code, study, what, [_has(result, code) for result in results])


def events(folder, rng):
    """Count flags on aggrecat's best estimates of probabilities, taken as plain events."""
    rows = pd.read_csv(folder / "aggrecat" / "judgments.csv").dropna(subset="best")
    experts = rows["expert"].unique()
    groups = dict(zip(rng.permutation(experts), np.arange(len(experts)) % 2, strict=True))
    table = rows.assign(value=rows["best"], kind="event", group=rows["expert"].map(groups))
    analysis = analyze(table[[*_COLUMNS, "kind", "group"]])
    for code in ("two-camps", "group-dissent"):
        _row(code, "aggrecat", "as answered, in random groups", [_has(r, code) for r in analysis.items])
    for code in ("narrowing", "dominant-voice"):
        _row(code, "aggrecat", "after discussion, items", [_has(result, code) for result in _last(analysis)])


def main(partisan, networks, folder="../shared/data"):
    rng = np.random.default_rng(1)
    print("| Flag | Study | Panels | Flagged |\n|---|---|---|---|")
    for study, table in {
        "partisan crowds": real_estimates.partisan(partisan),
        "networks": real_estimates.networks(networks),
        "teams": real_estimates.teams(networks),
        "Delphi trials": real_estimates.delphi_trials(networks),
    }.items():
        revisions(study, table, rng)
        splits(study, table, rng)
    events(Path(folder), rng)


if __name__ == "__main__":
    main(*sys.argv[1:])
