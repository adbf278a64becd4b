import json

import pytest

from tests.support.commands import run

TABLE = """expert,item,lower,best,upper,min,truth
A,q1,1,2,4,0,3
B,q1,2,5,9,0,3
A,q2,10,20,30,0,12
B,q2,15,18,22,0,12
"""


@pytest.fixture
def table(tmp_path):
    (tmp_path / "table.csv").write_text(TABLE)
    return tmp_path / "table.csv"


def test_fit_keeps_its_contract(table):
    first = json.loads(run("fit", table, "--format", "json").stdout)["fits"][0]
    assert (first["round"], first["expert"], first["item"], first["family"]) == (1, "A", "q1", "lognormal")
    assert first["p1"] * first["p99"] == pytest.approx(first["p50"] ** 2) == 4
    assert first["candidates"]["gamma"]["sse"] > first["sse"]
    assert "normal(mean 20, sd 6.08)" in run("fit", table, "--candidates").stdout


def test_score_keeps_its_contract(table):
    found = json.loads(run("score", table, "--leave-out", 1, "--format", "json").stdout)
    assert found["experts"]["A"]["calibration"] > found["experts"]["B"]["calibration"]
    assert list(found["pools"]) == ["equal", "global", "item"]
    assert [variant["left_out"] for variant in found["robustness"]] == [["q1"], ["q2"]]
    assert "Global pool without items" in run("score", table, "--leave-out", 1).stdout


def test_pool_takes_weights_only_with_a_rationale(table):
    refused = run("pool", table, "--weight", "B=0")
    assert refused.exit_code == 1 and "need a rationale" in refused.stderr
    shown = run("pool", table, "--weight", "B=0", "--rationale", "B has a conflict.").stdout
    assert "Result: 2 (1 to 4). Linear pool, weighted." in " ".join(shown.split())


def test_a_converted_study_scores_as_published(shared, tmp_path):
    (tmp_path / "cwd.csv").write_bytes(run("convert", shared / "cooke/cwd/CWD.DTT").stdout_bytes)
    found = json.loads(run("score", tmp_path / "cwd.csv", "--format", "json").stdout)
    expected = json.loads((shared / "cooke/cwd/expected.json").read_text())["decision_makers"]["item_opt"]
    assert found["pools"]["item"]["information"] == pytest.approx(expected["information_seed"])
