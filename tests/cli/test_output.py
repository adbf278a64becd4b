import os
import subprocess
import sys

from tests.support.commands import run


def test_redirected_output_is_utf8_whatever_the_code_page(tmp_path):
    (table := tmp_path / "table.csv").write_text(
        "expert,item,rating\n" + "".join(f"{name},Pain ≥ 3 日,9\n" for name in "abc"), encoding="utf-8"
    )
    done = subprocess.run(
        [sys.executable, "-m", "delphi", "analyze", str(table)],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert done.returncode == 0 and "Pain ≥ 3 日" in done.stdout.decode(), done.stderr


def test_long_work_shows_its_progress_on_standard_error(tmp_path, monkeypatch, pango):
    (table := tmp_path / "table.csv").write_text("expert,item,rating\na,pain,9\nb,pain,8\nc,pain,7\n")
    monkeypatch.setattr("delphi.cli.PROGRESS_SECONDS", 0)
    done = run("analyze", table, "-o", tmp_path / "report.pdf")
    assert "Laying out page 1…" in done.stderr and "Laying out" not in done.stdout
