import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from benchmarks import flags_on_studies
from delphi import analyze, read_judgments
from delphi.cli import main


def study(shared, name, scale):
    folder = shared / "ratings" / name
    return analyze(read_judgments(folder / "ratings.csv"), scale=scale), pd.read_csv(folder / "published.csv")


def test_enlights_24_of_61_is_one_command(shared):
    folder = shared / "ratings/enlight"
    options = "--scale 1-7 --threshold 75 --band 5-7 --strict --count-unable --format json"
    printed = CliRunner().invoke(main, ["analyze", str(folder / "ratings.csv"), *options.split()]).stdout
    items = {item["item"]: item for item in json.loads(printed)["items"]}
    assert sum(item["verdict"] == "in" for item in items.values()) == 24
    for row in pd.read_csv(folder / "published.csv").itertuples():
        assert items[row.item]["support"] == pytest.approx(row.rating_incl)
        assert (items[row.item]["verdict"] == "in") == (row.incl_yn == "y")


def test_the_trauma_audits_medians_by_site(shared):
    analysis, published = study(shared, "trauma-audit", "1-10")
    for row in published.itertuples():
        medians = {group.group: group.median for group in analysis.item(row.item, row.round).groups}
        assert medians[row.group] == row.median_score


def test_idesigns_means_spreads_and_full_scores(shared):
    analysis, published = study(shared, "idesign", "1-5")
    for row in published.itertuples():
        own = analysis.item(row.item, row.round).agreement
        expected = (row.Mean, row.StdDev, row.CV, row.FullScoreRate)
        assert (own.mean, own.sd, own.cv, own.top_share) == pytest.approx(expected)


def test_pool_mass_predicts_how_often_the_consensus_holds_the_truth(shared):
    known = flags_on_studies.coverage(shared)
    missed = 1 - known.groupby("flagged")["covered"].mean()
    assert known.pool_mass.mean() == pytest.approx(known.covered.mean(), abs=2 * known.covered.sem())
    assert missed[True] >= 1.5 * missed[False]


def test_groups_dealt_at_random_seldom_dissent(shared):
    assert flags_on_studies.shuffled_dissent(shared, "uppsala", 5) <= 0.05


def test_real_ratings_draw_few_flags_and_their_replication_predicts_changed_verdicts(shared):
    analyses = [
        analyze(read_judgments(shared / "ratings" / name / "ratings.csv"), scale=scale)
        for name, scale in flags_on_studies.SCALES.items()
    ]
    assert np.mean([len(result.flags) for analysis in analyses for result in analysis.items]) <= 0.2
    assert flags_on_studies.auc(flags_on_studies.changed_verdicts(analyses)) >= 0.72
