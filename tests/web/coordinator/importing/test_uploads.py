"""From files to a study, through the forms."""

import json
from datetime import timedelta
from io import BytesIO
from unittest.mock import Mock

import pandas as pd
import pytest
from click.testing import CliRunner
from sqlalchemy.exc import IntegrityError
from sqlmodel import SQLModel, delete

from delphi.analysis import analyze
from delphi.analysis.base.options import Options
from delphi.analysis.rounds.table import tabulate
from delphi.cli import main
from delphi.files.column_names import column_letters
from delphi.store.models.studies import Participant
from delphi.workflow.answers.results.summaries import report_on
from delphi.workflow.importing import jobs, storing
from delphi.workflow.importing.findings import findings_in
from delphi.workflow.record.verification import verify
from tests.support.importing import (
    FIRST,
    SECOND,
    TRACES,
    export,
    field_beside,
    finish,
    placed,
    sheet,
    to_check,
    upload,
)
from tests.support.team import colleague, everything_stored, program, token_for

TWO_ROUNDS = {"round 10.csv": export(SECOND), "round 9.csv": export(FIRST)}


def ratings(installation, round):
    """Each expert's, without their pseudonyms."""
    table = installation.export().query(f"round == '{round}'")
    return sorted(tuple(map(int, own)) for _, own in table.groupby("expert")["rating"])


def analysis_of(installation, round):
    with installation.site.db.read() as db:
        return report_on(installation.site, db, installation.study, round, "coordinator").analysis


def test_two_exports_become_a_study_that_holds_nothing_else_of_them(installation):
    lead = installation.coordinator()
    to_check(lead, TWO_ROUNDS)
    assert "1 expert of round 2 is not found in an earlier round" in lead.page.text
    assert "2 rounds were imported" in finish(installation, lead).text

    assert ratings(installation, 1) == sorted(FIRST.values())
    assert ratings(installation, 2) == sorted(SECOND.values())
    assert analysis_of(installation, 2).items[-1].change.paired == len(FIRST.keys() & SECOND.keys())
    table = installation.export()
    assert set(table.status) == {"imported"}
    assert table[table.reason != ""].reason_private.tolist() == ["yes", "yes"]
    assert list(verify(installation.site)[0].commitments) == [1, 2]
    stored = str(everything_stored(installation))
    assert [trace for trace in (*TRACES, "marker") if trace in stored] == []
    installation.go(timedelta(days=1))
    assert (
        installation.sql("select count(*) from mail")
        == installation.sql("select count(*) from uploadfile")
        == [(0,)]
    )

    summary = lead.follow("Read the summary").text
    assert "Rounds 1 and 2 were run elsewhere" in summary
    assert "invited" not in summary and "Open from" not in summary
    for path in ("", "items", "panel", "inbox", "meetings", "record", "trail", "study-file", "next-round"):
        assert lead.open(f"/studies/knee/{path}").status == 200, path
    lead.open("/")
    assert lead.submit(button="Copy as a new draft").url == "/drafts/1/items"
    api = program(installation, token_for(installation, "lead"))
    for path in ("/api/v1/studies/knee", "/api/v1/studies/knee/rounds"):
        assert {(r["imported"], r["opens"]) for r in api.get(path).json["rounds"]} == {(True, None)}


def test_no_one_is_said_to_have_moved_without_a_reason_where_none_may_have_been_asked(installation):
    rows = [[1, f"E{k}", "pain", k % 9 + 1, ""] for k in range(18)] + [
        [2, f"E{k}", "pain", 5, ""] for k in range(18)
    ]
    lead = installation.coordinator()
    for reason, flagged in (("", False), ("It hurts.", True)):
        rows[0][-1] = reason
        to_check(lead, {"table.csv": sheet([["round", "expert", "item", "rating", "reason"], *rows])})
        finish(installation, lead)
        assert (
            "conformity" in [flag.code for flag in analysis_of(installation, 2).items[-1].flags]
        ) == flagged


def test_the_order_of_words_is_asked_for_and_a_refusal_keeps_what_was_chosen(installation):
    lead = installation.coordinator()
    upload(lead, {"r1.csv": export(FIRST)})
    page = lead.submit(button="Go on")
    fields = placed(page, {"A little": 2, "Not at all": 1, "Very much": 5})
    assert {page.forms[-1].values[name] for name in fields} == {""}

    page = lead.submit(fields | {"highest": "4", "rule": "rand"}, button="Go on")
    assert "r1.csv, row 6, column G: “Much” has no place on the scale" in page.text
    page = lead.submit(placed(page, {"Much": 4}), button="Go on")
    assert "r1.csv: row 4, column G (“Q2”): “Very much” is not on the scale of 1 to 4" in page.text
    assert "--" not in page.text
    assert page.forms[-1].values.items() >= (fields | {"rule": "rand"}).items()
    assert (
        "above the middle of the scale: Pain at rest; Sleep."
        in lead.submit({"highest": "9"}, button="Go on").text
    )
    lead.follow("Scale")
    assert "above the middle" not in lead.submit({"highest": "5"}, button="Go on").text
    finish(installation, lead)
    assert analysis_of(installation, 1).rule.name == "rand"


@pytest.mark.parametrize(
    ("rules", "changed"),
    [
        ({}, {0: (1, 1), 7: (3, 3)}),
        ({"repeats": "first", "unfinished": "drop"}, {}),
        ({"repeats": "keep"}, {8: (1, 1), 7: (3, 3)}),
    ],
)
def test_repeated_and_unfinished_responses_are_reported_and_follow_the_rule(installation, rules, changed):
    lead = installation.coordinator()
    text = to_check(lead, {"r1.csv": export(FIRST, more=[(0, (1, 1), True), (7, (3, 3), False)])}).text
    assert "unfinished, and kept: row 11" in text and "last response: row 4" in text
    finish(installation, lead, **rules)
    assert ratings(installation, 1) == sorted((FIRST | changed).values())


def test_a_reworded_item_and_a_mistyped_code_are_matched_by_hand(installation):
    def code(person):
        return f"P0{person}"

    second = export(SECOND, who=lambda person: "PO3" if person == 3 else code(person), sleep="Sleep at night")
    lead = installation.coordinator()
    page = to_check(lead, {"r1.csv": export(FIRST, who=code), "r2.csv": second})

    def option(words):
        return page.html.split(f'">Is “{words}”')[0].rpartition('"')[2]

    expert, item = field_beside(page, ">PO3<"), field_beside(page, ">Sleep at night<")
    twice = {expert: option("P03"), field_beside(page, ">P06<"): option("P03")}
    assert "would have “P03” twice" in lead.submit(twice, button="Update").text
    finish(installation, lead, **dict.fromkeys(twice, "") | {expert: option("P03"), item: option("Sleep")})
    assert [(r.item, r.change.paired) for r in analysis_of(installation, 2).items if r.round == 2] == [
        ("Q2", 5),
        ("Q4", 5),
    ]


def test_a_header_and_columns_can_be_corrected_and_response_numbers_link_no_one(installation):
    rows = [["Respondent ID", "Start Date", "Children", "Pain", "Team"]]
    rows += [[100 + k, "1/2/2026", k, 9 - k, "AB"[k % 2]] for k in range(4)]
    lead = installation.coordinator()
    upload(lead, dict.fromkeys(("a.csv", "b.csv"), sheet([list("vwxyz"), *rows])))
    assert "up to three rows" in lead.submit({"header": "2-9"}, button="Read the file again").text
    for _ in range(2):
        assert "4 responses" in lead.submit({"header": "2"}, button="Read the file again").text
        assert "Answer the question first" in lead.submit(button="Go on").text
        assert "tells who is who in every round" in lead.page.text
        lead.submit({"letters": "D", "role.A": "none", "role.E": "group"}, button="Update this preview")
        lead.submit(button="Go on")
    lead.submit(button="Go on")
    finish(installation, lead)
    table = installation.export()
    assert (set(table["item"]), set(table.group), table.expert.nunique()) == ({"Pain"}, {"A", "B"}, 8)


def test_a_judgments_table_gives_what_analyze_gives(installation):
    rows = []
    for k, expert in enumerate(["01", "1", "NA", "na"]):
        rows += [
            {"item": "pain at rest", "rating": 9 - k if k else "unable", "reason": "=1+1"},
            *({"item": "days", "probability": p, "value": k + 10 * p} for p in (0.25, 0.5, 0.75)),
            {"item": "cost", "lower": k, "best": 5, "upper": 9 + k, "confidence": 60 + 10 * k},
            {"item": "age", "value": 40.5 + k},
            {"item": "else", "answer": f"Idea {k}"},
            {"item": "which", "kind": "choice", "answer": "AAB"[k % 3]},
            *({"item": "order", "option": o, "rank": (k + n) % 3 + 1} for n, o in enumerate("xyz")),
        ]
        rows = [{"expert": expert} | row for row in rows]
    table, lead = pd.DataFrame(rows), installation.coordinator()
    to_check(lead, {"table.csv": table.to_csv(index=False).encode()})
    finish(installation, lead)

    def figures(analysis):
        shared = ("kind", "n", "unable", "median", "counts", "pools", "consensus", "kendall_w", "verdict")
        return [{key: each[key] for key in shared if key in each} for each in analysis.to_dict()["items"]]

    assert figures(analysis_of(installation, 1)) == figures(analyze(table))
    assert len(figures(analyze(table))) == 7


def test_every_shared_export_gives_its_expected_counts(installation, shared):
    lead = installation.coordinator()
    for path in sorted((shared / "exports").glob("*/expected.json")):
        expected = json.loads(path.read_text("utf-8"))
        upload(lead, {expected["file"]: (path.parent / expected["file"]).read_bytes()})
        column = expected["columns"][0]
        roles = {name: "none" for name in lead.page.forms[-1].names if name.startswith("role.")}
        lead.submit(roles | {f"role.{column_letters(column['column_index'])}": "rating"}, button="Go on")
        page = lead.submit(placed(lead.page, column["label_to_level"]) | {"highest": "7"}, button="Go on")
        if column["n"] < 3:
            assert "Round 1 has answers from only 1 person" in page.text
            continue
        finish(installation, lead, repeats="keep")
        counts = {**column["counts"], "unable": column["unable"]}
        assert installation.export().rating.value_counts().to_dict() == {
            k: n for k, n in counts.items() if n
        }, path


def test_an_upload_is_its_uploaders_alone_and_goes_after_three_days(installation):
    lead, other = installation.coordinator(), colleague(installation, "outsider")
    address = upload(lead, {"r1.csv": export(FIRST)}).url
    assert "r1.csv" in lead.open("/").text and "r1.csv" not in other.open("/").text
    assert other.open(address).status == 404
    assert "There is no such page" in lead.open(f"{address}/mistyped").text
    for days, kept in ((2, 1), (1, 0)):
        installation.now += timedelta(days=days)
        jobs.process_uploads(installation.site)
        assert installation.sql("select count(*) from uploadfile") == [(kept,)]
    assert "These files are not here" in lead.open(address).text


def test_a_bad_file_is_named_and_the_others_are_kept_until_deleted(installation):
    lead = installation.coordinator()
    lead.open("/imports/new")
    files = [(BytesIO(export(FIRST)), "r1.csv"), (BytesIO(b"PK\x03\x04broken"), "r2.xlsx")]
    page = lead.submit({"file": files}, button="Upload")
    assert "r2.xlsx: is not a workbook" in page.text and "1. r1.csv" in page.text
    lead.submit(button="Delete these files now")
    assert (
        installation.sql("select count(*) from uploadfile")
        == installation.sql("select count(*) from upload")
        == [(0,)]
    )


def test_only_an_upload_may_be_large_and_more_is_refused_unread(installation):
    lead = installation.coordinator()
    wide = sheet([["expert", "pain", "notes"], *([f"E{k}", 5, "x" * 100_000] for k in range(110))])
    assert "110 responses" in upload(lead, {"wide.csv": wide}).text
    for path, size in (("/imports/new", 51_000_000), ("/drafts/upload", 51_000_000)):
        body, told = BytesIO(b"x" * 100), {"CONTENT_LENGTH": str(size)}
        kind = "multipart/form-data; boundary=b"
        response = lead.client.post(path, input_stream=body, content_type=kind, environ_overrides=told)
        assert (response.status_code, body.tell()) == (413, 0)
        assert ("up to 50 MB" in response.text) == (path == "/imports/new")


@pytest.mark.databases
def test_a_large_import_runs_in_the_background_and_goes_on_after_a_failure(installation, monkeypatch):
    monkeypatch.setattr(jobs, "AT_ONCE", 0)
    monkeypatch.setattr(storing, "BATCH", 20)
    lead = installation.coordinator()
    to_check(lead, TWO_ROUNDS)
    address = lead.submit({"title": "Knee"}, button="Import the study").url
    assert "Reading the files" in lead.page.text and lead.response.headers["Refresh"]

    answers = iter([False, False])  # the third call raises
    jobs.process_uploads(installation.site, stopping=lambda: next(answers))
    assert 0 < verify(installation.site)[0].revisions < 24
    assert lead.open("/studies/knee/").status == 404
    lead.open(address)
    lead.submit(button="Try again")
    jobs.process_uploads(installation.site)
    assert lead.open(address).url == "/studies/knee/"
    assert [(each.revisions, len(each.commitments)) for each in verify(installation.site)] == [(24, 2)]


def rows_by_table(installation):
    return {
        name: installation.sql(f'select count(*) from "{name}"')[0][0] for name in SQLModel.metadata.tables
    }


@pytest.mark.databases
@pytest.mark.parametrize("discarded", [True, False])
def test_a_failed_import_leaves_nothing_once_it_is_discarded_or_too_old(installation, monkeypatch, discarded):
    lead = installation.coordinator()
    to_check(lead, TWO_ROUNDS)
    finish(installation, lead, title="Hip")
    before = rows_by_table(installation)
    to_check(lead, TWO_ROUNDS)
    with monkeypatch.context() as patch:
        patch.setattr(storing, "freeze", None)
        assert "The import stopped" in lead.submit({"title": "Knee"}, button="Import the study").text
    assert rows_by_table(installation)["revision"] == 2 * before["revision"]

    if discarded:
        lead.submit(button="Delete the files")
    else:
        installation.now += timedelta(days=3)
    jobs.process_uploads(installation.site)
    # The installation's trail says that a study was registered and discarded.
    assert rows_by_table(installation) == before | {
        "auditentry": before["auditentry"] + 2,
        "upload": int(discarded),
    }
    assert [each.slug for each in verify(installation.site)] == ["hip"]
    with pytest.raises(IntegrityError), installation.site.db.write() as db:
        db.exec(delete(Participant))
    to_check(lead, TWO_ROUNDS)
    finish(installation, lead)
    assert [each.slug for each in verify(installation.site)] == ["hip", "knee"]


@pytest.mark.databases
def test_what_a_killed_command_stored_is_cleared_when_an_upload_would_be(installation, monkeypatch):
    options, table = Options.read(), pd.DataFrame({"expert": [*"ABC"], "item": "pain", "rating": 8})
    findings = findings_in(tabulate(table, options))
    storing.Import(installation.site, findings, findings.protocol("Hip", options.rule), "command").run(None)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(storing, "freeze", Mock(side_effect=KeyboardInterrupt))
        patch.setattr(storing, "undo_import", Mock())  # a killed process cleans nothing up
        storing.Import(installation.site, findings, findings.protocol("Killed", options.rule), "command").run(
            None
        )
    installation.create()
    for days, left in ((2, ["hip", "killed", "knee"]), (1, ["hip", "knee"])):
        installation.now += timedelta(days=days)
        jobs.process_uploads(installation.site)
        assert [each.slug for each in verify(installation.site)] == left
    assert rows_by_table(installation)["revision"] == 3


def test_the_command_imports_too_and_can_be_interrupted(tmp_path, monkeypatch):
    (file := tmp_path / "r1.csv").write_bytes(sheet([["expert", "pain"], ["A", 7], ["B", 8], ["C", 9]]))
    runner = CliRunner(env={"DELPHI_DATA_DIR": str(tmp_path / "data")})
    with monkeypatch.context() as patch:
        patch.setattr(storing, "freeze", Mock(side_effect=KeyboardInterrupt))
        assert runner.invoke(main, ["import", str(file), "--title", "Knee pain"]).exit_code
    said = runner.invoke(main, ["import", str(file), "--title", "Knee pain"]).stdout
    assert said == "Imported “knee-pain”: 1 round, 1 item, 3 experts.\n"
    table = pd.read_csv(BytesIO(runner.invoke(main, ["export", "knee-pain"]).stdout_bytes))
    assert (sorted(table.rating), runner.invoke(main, ["verify"]).exit_code) == ([7, 8, 9], 0)
