"""CPU time of fitting, against an earlier release in the same run: python -m benchmarks.fits RELEASE.

RELEASE is a checkout of that release. The judgments are those of `../shared/data/shelf`. The two take
turns, so that a busy machine slows both alike.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median

HERE = Path(__file__).parents[1]
CASES = HERE.parent / "shared" / "data" / "shelf" / "fits.json"
TIMING = """
import json, sys, time
from itertools import cycle, islice
import pandas as pd
import delphi

def table(cases):
    return pd.DataFrame(
        {"expert": "E1", "item": f"q{k}", "probability": p, "value": x, "min": c["lower"], "max": c["upper"]}
        for k, c in enumerate(cases) for p, x in zip(c["probs"], c["values"])
    )

def cpu(tables):
    start = time.process_time()
    for each in tables:
        delphi.fit(each)
    return (time.process_time() - start) / len(tables)

cases = json.load(open(sys.argv[1]))
thousand, singles = [table(islice(cycle(cases), 1000))], [table([case]) for case in cases]
cpu(thousand)
print(json.dumps([[cpu(thousand) for _ in range(5)], [cpu(singles) for _ in range(3)]]))
"""


def timed(checkout):
    settings = os.environ | {"PYTHONPATH": str(checkout), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", TIMING, CASES]
    return json.loads(subprocess.check_output(command, cwd=checkout, env=settings))


def main(release):
    runs = [(timed(Path(release).resolve()), timed(HERE)) for _ in range(3)]
    print(
        "| Work | Release, ms | Now, ms | Ratio of medians | Ratio of the best runs |\n|---|---|---|---|---|"
    )
    for k, work in enumerate(["1,000 judgments", "One judgment"]):
        before, now = ([1000 * seconds for run in runs for seconds in run[side][k]] for side in (0, 1))
        ratios = f"{median(before) / median(now):.2f} | {min(before) / min(now):.2f}"
        print(f"| {work} | {median(before):.1f} | {median(now):.1f} | {ratios} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
