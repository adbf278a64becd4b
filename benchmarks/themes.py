"""How often a suggested theme is right, and what the coding screen costs with 5,000 texts.

    python -m benchmarks.themes FILE.csv...

A file has the columns `item`, `side`, `text` and `theme`, with several themes parted by " | ".
"""

import csv
import json
import re
import sys
import time
from collections import Counter
from multiprocessing import get_context
from pathlib import Path
from random import Random
from statistics import mean, median, quantiles
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import psutil

import delphi
from benchmarks.study import admit
from delphi.store.models.coding import CodingStep
from delphi.tuning import tune
from delphi.workflow.answers.entries import Part, Submission
from delphi.workflow.answers.saving import save_answers
from tests.support.coding import Coding
from tests.support.installation import Installation

PEOPLE, CODED, THEMES, PRESSES = 5_000, 4_500, 100, 100


def read(file):
    with open(file, encoding="utf-8") as rows:
        return [row | {"theme": [*filter(None, row["theme"].split(" | "))]} for row in csv.DictReader(rows)]


def most_used(texts, themes):
    return [[name for name, _ in Counter(name for own in themes for name in own).most_common(3)]] * len(texts)


def accuracy(rows, suggest):
    """Code the first half of each item and side, and test on the other texts whose theme is in use."""
    sets, first, among = {}, [], []
    for row in rows:
        sets.setdefault((row["item"], row["side"]), []).append(row)
    for own in sets.values():
        half = len(own) // 2
        known = [row["theme"] if k < half else [] for k, row in enumerate(own)]
        used = {name for names in known for name in names}
        for row, names in [*zip(own, suggest([row["text"] for row in own], known), strict=True)][half:]:
            if used.intersection(row["theme"]):
                first.append(names[0] in row["theme"])
                among.append(bool(set(names) & set(row["theme"])))
    return f"first right {mean(first):.1%}, among three {mean(among):.1%}, of {len(first)}"


def prepare(folder, rows, joined):
    """Close an open round in which each answer is `joined` of the rows' texts, and code most of it."""
    rng, installation = Random(1), Installation(folder)
    installation.coordinator()
    installation.create([""] * PEOPLE, items=[{"id": "open", "kind": "text", "text": "Why?"}]).open(1)
    installation.sql("UPDATE mail SET state = 'sent', sent = due")
    site, now = installation.site, installation.now
    for seat in admit(site, map(installation.link, range(PEOPLE)), now):
        text = " ".join(" ".join(row["text"].split()) for row in rng.sample(rows, joined))
        answer = Submission(Part({"answer": f"{text} {seat.id}"}, None), None)
        save_answers(site, seat, seat.round, {"open": answer}, now=now)
    installation.close(1)
    points = Coding(installation).space.points[:CODED]
    names = list(dict.fromkeys(name for row in rows for name in row["theme"]))
    with site.db.write() as db:  # Stored directly, since taking each step would add a minute.
        for number, (source, part) in enumerate((point.key for point in points), 1):
            theme = number if number <= THEMES else min(int(rng.expovariate(1 / 20)) + 1, THEMES)
            new = {str(theme): names[theme % len(names)] + f" {theme}"} if number <= THEMES else {}
            details = {"part": part, "themes": [theme], "round": 1, "second": False}
            step = {"key": str(number), "coder": 1, "kind": "code", "names": new, "details": details}
            db.add(CodingStep(study_id=installation.study.id, number=number, source=source, salt="", **step))
    site.db.close()


def measure(folder):
    """Press the first suggestion again and again as the page's script does, in a process of its own."""
    tune()
    lead = Installation(folder).coordinator()
    lead.open("/studies/knee/")
    before, start = psutil.Process().memory_info().rss / 2**20, time.process_time()
    html = lead.open("/studies/knee/themes/code").html
    opening, token, times = time.process_time() - start, lead.page.forms[0].values["csrf_token"], []
    for press in range(PRESSES):
        point, theme = (re.search(rf'name="{name}" value="([^"]+)"', html)[1] for name in ("point", "theme"))
        step = json.dumps([urlencode({"point": point, "theme": theme, "key": f"press-{press}"})])
        form = {"csrf_token": token, "steps": step, "after": point, "ahead": 6 if press % 15 else 30}
        start = time.process_time()
        reply = lead.client.post("/studies/knee/themes/code/steps?round=1", data=form).json
        times.append(1000 * (time.process_time() - start))
        assert not reply["refused"]
        html = reply["html"]
    peak = int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    print(
        f"  a press: median {median(times):.0f} ms, 95th percentile {quantiles(times, n=20)[-1]:.0f} ms, "
        f"slowest {max(times):.0f} ms; first opening {opening:.1f} s; {peak - before:.0f} MB more at most",
        flush=True,
    )


def main(files):
    for file in files:
        print(f"{Path(file).name}, the most used themes: {accuracy(read(file), most_used)}")
        print(f"{Path(file).name}, suggest_themes: {accuracy(read(file), delphi.suggest_themes)}", flush=True)
    rows = [row for file in files for row in read(file)]
    for joined in (1, 6):
        words = joined * sum(len(row["text"].split()) for row in rows) / len(rows)
        print(f"{PEOPLE:,} texts of {words:.0f} words, {CODED:,} coded into {THEMES} themes:", flush=True)
        with TemporaryDirectory() as folder:
            prepare(Path(folder), rows, joined)
            (process := get_context("spawn").Process(target=measure, args=[Path(folder)])).start()
            process.join()


if __name__ == "__main__":
    main(sys.argv[1:])
