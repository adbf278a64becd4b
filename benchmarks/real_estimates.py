"""Real estimates over several rounds, read in place from two repositories of Joshua Becker's.

Neither has a licence, so none of their data is kept here. Each function takes the path of a clone, which
need not have a work tree, and returns one row for each person, item and round, with their `panel` and its
`condition`.
"""

import subprocess
from io import BytesIO

import pandas as pd

COLUMNS = ["panel", "condition", "expert", "item", "round", "value"]


def read_csv(clone, path):
    content = subprocess.run(["git", "-C", clone, "show", f"HEAD:{path}"], check=True, capture_output=True)
    return pd.read_csv(BytesIO(content.stdout), encoding="latin-1")


def _long(wide, rounds, *extra):
    wide = wide.rename(columns={column: k for k, column in enumerate(rounds, 1)})
    wide = wide.drop_duplicates(["panel", "expert", "item"]).astype({"expert": str, "item": str})
    kept = [*COLUMNS[:4], *extra]
    return wide.melt(kept, range(1, len(rounds) + 1), "round").dropna(subset="value")


def partisan(clone):
    """Becker, Porter and Centola (2019), in wisdom-of-partisan-crowds: 35 people, 4 items and 3 rounds.

    People saw the mean of four others' answers, or in the controls nothing.
    """
    rows = read_csv(clone, "Becker Centola Porter - Wisdom of Partisan Crowds - Supplementary Dataset.csv")
    panel = rows[["experiment", "network", "party", "pair_id", "set"]].astype(str).agg(" ".join, axis=1)
    condition = rows["network"].map({"Social": "influenced", "Control": "control"})
    rows = rows.assign(panel=panel, condition=condition, expert=rows["user_id"], item=rows["q"])
    return _long(rows, ["response_1", "response_2", "response_3"])


def networks(clone):
    """Becker, Brackbill and Centola (2017), in emergent-network-structure: 40 people and 3 rounds.

    People saw the mean of four others' answers, or one central person's answer, or nothing.
    """
    rows = read_csv(clone, "Reanalysis Data/pnas.1615978114.sd01.csv")
    condition = rows["network"].map({"Decentralized": "influenced", "Centralized": "one voice"})
    rows = rows.assign(panel=rows["group_number"], expert=rows["subject_id"], item=rows["task"])
    rows = rows.assign(condition=condition.fillna("control"))
    return _long(rows, ["response_1", "response_2", "response_3"], "is_central")


def teams(clone):
    """Gürçay and others (2015), in emergent-network-structure: small teams, 16 items and 2 rounds."""
    rows = read_csv(clone, "Reanalysis Data/GURCAY_et_al_newDataApr30.csv")
    rows = rows.assign(panel=rows["group"], expert=rows["subject.no"], item=rows["question.no"])
    rows = rows.assign(condition=(rows["condition"] == "C").map({True: "control", False: "influenced"}))
    return _long(rows, ["est1", "est2"])


def delphi_trials(clone):
    """The Delphi trials of emergent-network-structure: 20 people, one item and 5 rounds, with no controls."""
    rows = read_csv(clone, "Replication Data/delphi_data.csv")
    rows = rows.assign(panel=rows["trial"], condition="influenced", expert=rows.index, item=rows["question"])
    return _long(rows, [f"response_{k}" for k in range(1, 6)])
