"""A rule for each group, where a whole group stays away."""

import pytest

from delphi.files.archive import unzipped
from delphi.workflow.answers.results.summaries import report_on
from delphi.workflow.record.recomputing import recompute
from delphi.workflow.record.record_files import record_file
from tests.support.installation import ITEMS

pytestmark = pytest.mark.databases


def test_the_team_is_told_of_an_invited_group_that_never_answered_and_the_bundle_recomputes(
    installation, tmp_path
):
    installation.create(["Surgeons"] * 5 + ["Patients"] * 4, items=ITEMS[:1], rule={"groups": "each"})
    installation.open(1).rate(9, 9, 9, 9, 9).close(1)
    with installation.site.db.read() as db:
        team, panel = (
            report_on(installation.site, db, installation.study, 1, who) for who in ("coordinator", "panel")
        )
    assert "leaves out “Patients” (0 answers)" in team.analysis.item("pain").flags[0].message
    assert "Patients" not in panel.analysis.model_dump_json()
    (bundle := tmp_path / "bundle.zip").write_bytes(
        record_file(installation.site, installation.study, bundle.name, str.encode)
    )
    assert recompute(unzipped(bundle)).matches
