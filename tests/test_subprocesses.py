import os
from functools import partial

import pytest

from delphi.errors import Refused
from delphi.progress import progress_to
from delphi.subprocesses import make_in_subprocess

MAKER = """
import os, sys
from delphi.subprocesses import run_as_subprocess
from delphi.errors import Refused
from delphi.progress import report_progress

def make(order):
    report_progress("Halfway")
    print("A font is missing.", file=sys.stderr)
    if order == b"refuse":
        raise Refused("Release a round’s summary first.")
    return {b"key": os.environ.get("DELPHI_SECRET_KEY", "none").encode()}[order]

run_as_subprocess(make)
"""


def test_a_file_a_refusal_and_a_crash_each_come_back_as_such(tmp_path, monkeypatch, caplog):
    (tmp_path / "maker.py").write_text(MAKER, encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("DELPHI_SECRET_KEY", "secret")
    made = partial(make_in_subprocess, "maker", what="The file", instead="Try later.")
    with progress_to((steps := []).append):
        assert made(b"key") == b"none"
    assert steps == ["Halfway"] and "A font is missing." in caplog.text and "Halfway" not in caplog.text
    with pytest.raises(Refused, match=r"^Release a round’s summary first\.$"):
        made(b"refuse")
    with pytest.raises(Refused, match=r"^The file could not be made.* Try later\.$"):
        made(b"crash")
    assert "KeyError: b'crash'" in caplog.text
