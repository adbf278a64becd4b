"""CPU time and peak memory of a PDF's own process, start-up included: python -m benchmarks.printing."""

import subprocess
import sys

from benchmarks.tables import quantities, ratings
from delphi.analysis.base.options import Options
from delphi.analysis.rounds.summary import summarise
from delphi.analysis.rounds.table import tabulate
from delphi.reports.documents import document_html
from delphi.reports.report import Report

# A child's peak memory starts at its parent's, so a small parent stands between.
_MEASURED = """
import resource, sys
from delphi.reports.pdf import to_pdf_in_subprocess
to_pdf_in_subprocess(sys.stdin.buffer.read().decode())
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024 ** (2 if sys.platform == "darwin" else 1))
"""


def documents():
    yield "An empty page", '<html lang="en"><title>Empty</title>'
    for name, audience, table in [
        (
            "100 ratings, no groups or reasons",
            "coordinator",
            ratings(1_000, 100, reasons=0).drop(columns="group"),
        ),
        ("100 ratings, three groups, reasons and two rounds", "coordinator", ratings(1_000, 100, rounds=2)),
        ("100 quantities", "coordinator", quantities(60, 100)),
        ("2,000 ratings over two rounds", "coordinator", ratings(20, 2_000, rounds=2)),
        ("The same for the panel", "panel", ratings(20, 2_000, rounds=2)),
    ]:
        judgments = tabulate(table, Options())
        yield name, document_html(Report("Study", audience, judgments, summarise(judgments)), ".pdf")


def main():
    print("| PDF | CPU seconds | Peak MB |\n|---|---|---|")
    for name, html in documents():
        said = subprocess.check_output([sys.executable, "-c", _MEASURED], input=html.encode())
        seconds, megabytes = map(float, said.split())
        print(f"| {name} | {seconds:.1f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
