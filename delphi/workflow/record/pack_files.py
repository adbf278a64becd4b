"""Writing the publication pack's files, and the team's workbook."""

from collections.abc import Callable, Mapping
from io import StringIO

import pandas as pd
from sqlmodel import Session

from delphi.files.sheets import as_text, write_sheet
from delphi.files.workbooks import TitledSheet, workbook
from delphi.progress import report_progress
from delphi.reports import breakdowns
from delphi.reports.paper import data_sheets
from delphi.reports.paper.checklists import checklists
from delphi.reports.paper.data_sheets import Sheet
from delphi.reports.paper.pack import Pack
from delphi.reports.paper.wide_sheet import RoundAnswers, wide_sheets
from delphi.reports.pdf import PangoMissing
from delphi.reports.record.blocks import as_html
from delphi.reports.record.word_document import as_docx
from delphi.reports.results.sheet import sheet
from delphi.reports.templating import render
from delphi.store.models.studies import Study
from delphi.workflow.answers.judgments import closed_rounds, counted_answers, protocol_in_round
from delphi.workflow.answers.results.breakdowns import breakdowns_of
from delphi.workflow.core.site import Site
from delphi.workflow.record.pack_contents import pack_of

_HOLDS = {
    "Overview": "Every item and round on one sheet, with a row for each question",
    "Wide": "Each expert’s answers under a pseudonym, for SPSS or Stata. Keep it from the panel",
    "Variables": "What each column of the wide sheet holds. An empty cell there is a missing answer",
    "By background": "Results by what experts said about themselves. Keep it from the panel",
    "results": "Every figure, unrounded, with a row for each",
    "items": "The items’ wordings and units",
    "changes": "The changes to the items",
    "priorities": "Every figure of the priority scores",
    "indices": "Every figure of the indices",
    "codebook": "What the columns and measures of the sheets with lower-case names mean",
}


def _frame(rows: Sheet) -> pd.DataFrame:
    return pd.DataFrame(rows[1:], columns=[*rows[0]], dtype=object)


def _with_wordings(pack: Pack, rows: Sheet) -> pd.DataFrame:
    """Add to a long sheet the wording that each item had in the row's round."""
    frame, report = _frame(rows), pack.report
    if {"item", "round"} <= {*frame.columns}:
        latest = {item.id: item.text for item in report.judgments.plan.items}
        earlier = {
            (entry.question.item_id, round): text
            for entry in report.entries
            for text, rounds in report.earlier_wordings(entry).items()
            for round in rounds
        }
        places = zip(frame["item"], frame["round"], strict=True)
        texts = [earlier.get(place) or latest.get(place[0], "") for place in places]
        frame.insert(len(frame.columns) - 2, "text", texts)
    return frame


def _workbook(pack: Pack, data: Mapping[str, Sheet], for_team: Mapping[str, Sheet]) -> bytes:
    report_progress("Writing the workbook")
    tables = {
        f"{each.label} {each.topic}": TitledSheet(
            f"{each.label}. {each.caption}", _frame(each.as_sheet()), each.note
        )
        for each in pack.tables
        if each.body
    }
    plain = {"Overview": pd.DataFrame(sheet(pack.table, pack.table.rows), dtype=object)}
    plain |= {name: _frame(rows) for name, rows in for_team.items()}
    plain |= {name: _with_wordings(pack, rows) for name, rows in data.items()}
    contents: Sheet = [
        ("Sheet", "Holds"),
        *((name, each.title.partition(". ")[2]) for name, each in tables.items()),
    ]
    contents += [(name, f"{_HOLDS[name.rstrip(' 0123456789')]}.") for name in plain]
    simulated = "This panel is simulated. " * pack.account.protocol.simulated
    note = f"{simulated}The results run up to round {pack.report.last.round}."
    return workbook({"Contents": TitledSheet(pack.report.title, _frame(contents), note), **tables, **plain})


def team_workbook(site: Site, db: Session, study: Study) -> bytes:
    """Return the pack's workbook with the sheets that only editors and owners may have."""
    pack = pack_of(site, db, study)
    protocol, given, by_background = pack.account.protocol, list[RoundAnswers](), Sheet()
    for round in (each for each in closed_rounds(db, study.id) if each.number in pack.table.rounds):
        report_progress(f"Reading the answers of round {round.number}")
        then = protocol_in_round(db, protocol, round)
        answers = counted_answers(db, then, round)[["expert", "group", "item", "answer"]]
        given.append(RoundAnswers(round.number, then, answers.to_numpy().tolist()))
        by_background += breakdowns.rows(then, round.number, breakdowns_of(db, round))
    for_team = wide_sheets(given, protocol.numbers)
    if by_background:
        for_team["By background"] = [breakdowns.COLUMNS, *by_background]
    return _workbook(pack, data_sheets.sheets(pack.report, pack.account), for_team)


def pack_files(pack: Pack, pdf: Callable[[str], bytes]) -> dict[str, bytes]:
    title, appearance, files = pack.report.title, pack.report.appearance, dict[str, bytes]()
    files["README.txt"] = render("record/pack.txt", pack=pack).encode()
    for number, figure in enumerate(pack.figures, 1):
        report_progress(f"Drawing figure {number} of {len(pack.figures)}")
        files[f"{figure.file}.png"] = figure.png
    files |= {f"{each.file}.svg": each.standalone.encode() for each in (*pack.figures, *pack.further_figures)}
    report_progress("Writing the documents")
    files["pack.docx"] = as_docx(title, pack.manuscript, appearance)
    files["supplement.docx"] = as_docx(f"{title}: supplement", pack.supplement, appearance)
    files["checklists.docx"] = as_docx(f"{title}: reporting checklists", [*checklists(pack)], appearance)
    data = data_sheets.sheets(pack.report, pack.account)
    files["data/results.xlsx"] = _workbook(pack, data, {})
    for name, (header, *rows) in data.items():
        out = StringIO()
        write_sheet(out, header, ([as_text(c) if isinstance(c, str) else c for c in row] for row in rows))
        files[f"data/{name}.csv"] = out.getvalue().encode("utf-8-sig")
    try:
        files["pack.pdf"] = pdf(as_html(title, pack.manuscript, appearance))
    except PangoMissing as refusal:
        files["pack.pdf is missing.txt"] = f"pack.docx has the same content. {refusal}\n".encode()
    return files
