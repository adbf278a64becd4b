"""The files of a study's record: the dossier, the publication pack, the bundle and the workbooks."""

import pickle
from collections.abc import Callable

from delphi.collector import collector_paused
from delphi.files.archive import zipped
from delphi.files.judgments import judgments_workbook
from delphi.progress import report_progress
from delphi.reports.pdf import to_pdf
from delphi.reports.record.dossier import ElicitationDossier, dossier_html
from delphi.store.models.studies import Study
from delphi.subprocesses import make_in_subprocess, run_as_subprocess
from delphi.workflow.answers.judgments import export_table
from delphi.workflow.answers.results.summaries import last_closed
from delphi.workflow.core.site import Site
from delphi.workflow.record.bundles import make_bundle
from delphi.workflow.record.contents import dossier_of
from delphi.workflow.record.expert_names import record_names_revealed
from delphi.workflow.record.pack_contents import pack_of
from delphi.workflow.record.pack_files import pack_files, team_workbook

RESULTS_WORKBOOK = "workbook.xlsx"
FILES = ("dossier.pdf", "pack.zip", "bundle.zip", RESULTS_WORKBOOK)
WITH_NAMES = "dossier-with-names.pdf"
WORKBOOK = "judgments.xlsx"


def _made(site: Site, study_id: int, name: str, pdf: Callable[[str], bytes]) -> bytes:
    report_progress("Gathering the results")
    with site.db.read() as db:
        study = db.get_one(Study, study_id)
        if name == WORKBOOK:
            return judgments_workbook(export_table(site, db, study))
        if name == "bundle.zip":
            return make_bundle(site, db, study)
        if name == RESULTS_WORKBOOK:
            return team_workbook(site, db, study)
        made = (
            pack_of(site, db, study)
            if name == "pack.zip"
            else dossier_of(site, db, study, with_names=name == WITH_NAMES)
        )
    return pdf(dossier_html(made)) if isinstance(made, ElicitationDossier) else zipped(pack_files(made, pdf))


def record_file(
    site: Site, study: Study, name: str, pdf: Callable[[str], bytes] | None = None, *, by: str = "command"
) -> bytes:
    """Make one of `FILES`, `WITH_NAMES` or `WORKBOOK`. Nothing is kept, so an erasure has no copy to find.

    `pdf` turns HTML into a PDF in this process. Without it, a subprocess makes the file.
    """
    with site.db.read() as db:
        last_closed(db, study)
    if name == WITH_NAMES:
        record_names_revealed(site, study, by=by, now=site.now())
    if pdf:
        with collector_paused():
            return _made(site, study.id, name, pdf)
    order = pickle.dumps((site.settings, study.id, name))
    return make_in_subprocess(
        __name__, order, what="The file", instead="“delphi record” on the server may make it."
    )


def _ordered(order: bytes) -> bytes:
    settings, study_id, name = pickle.loads(order)
    return _made(Site(settings), study_id, name, to_pdf)


if __name__ == "__main__":
    run_as_subprocess(_ordered)
