import pandas as pd

from delphi.analysis.base.options import Options
from delphi.analysis.rounds.summary import summarise
from delphi.analysis.rounds.table import tabulate
from delphi.reports.report import Report
from delphi.reports.terminal import as_text


def test_two_ratings_are_too_few_and_no_lack_of_consensus():
    table = pd.DataFrame({"expert": list("ABCAB"), "item": list("xxxyy"), "rating": 9})
    judgments = tabulate(table, Options())
    lines = as_text(Report("Study", "coordinator", judgments, summarise(judgments))).splitlines()
    assert "Ratings: 1 in, 0 out, 0 without consensus, 1 with too few answers to judge." in lines
    assert [line.partition("100%")[2].split() for line in lines if line[:2] in ("x ", "y ")] == [
        ["in", "over", "9", "times", "in", "10"],
        ["too", "few"],
    ]
