"""The record's files, checking and erasing, for small and large simulated studies of two rounds.

    python -m benchmarks.record

Times are CPU seconds. "In the server" is what a download leaves to the process that takes the experts' saves.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.study import DAY, fill, simulated_study
from benchmarks.timing import cpu
from delphi.files.archive import unzipped
from delphi.reports.pdf import to_pdf
from delphi.settings import Settings
from delphi.workflow.core.site import Site, utc_now
from delphi.workflow.ops.engine import tick
from delphi.workflow.record.recomputing import recompute
from delphi.workflow.record.record_files import FILES, record_file
from delphi.workflow.record.verification import verify

SIZES = ((30, 10), (300, 80), (1_000, 100), (20, 2_000))


def measure(folder, experts, items):
    settings, now = Settings.model_construct(data_dir=folder), utc_now()
    site = Site(settings)
    study, links = simulated_study(site, "timed", experts, items, now, DAY)
    for _ in range(2):
        tick(site, now)
        fill(site, links, now)
        tick(site, now := now + DAY)
    for name in FILES:
        start = time.process_time()
        (folder / name).write_bytes(record_file(Site(settings), study, name, to_pdf))
        yield name, time.process_time() - start
    yield "A download, in the server", cpu(record_file, site, study, "bundle.zip")
    yield "Recompute", cpu(lambda: recompute(unzipped(folder / "bundle.zip")))
    yield "Verify", cpu(verify, site)


def main():
    to_pdf('<html lang="en"><title>Loads the library and its fonts</title>')
    columns = []
    for size in SIZES:
        with TemporaryDirectory() as folder:
            columns.append(dict(measure(Path(folder), *size)))
    print("| Work |", *(f"{experts:,} x {items} |" for experts, items in SIZES))
    print("|---" * (len(SIZES) + 1) + "|")
    for work in columns[0]:
        print(f"| {work} |", *(f"{column[work]:.3f} s |" for column in columns))


if __name__ == "__main__":
    main()
