"""What the import shows of a file, what it asks, and what becomes of the answers."""

import io
import zlib
from contextlib import contextmanager

import pytest
from openpyxl import Workbook

from delphi.store.models.imports import Upload, UploadFile
from delphi.workflow.importing import jobs, storing
from delphi.workflow.record.verification import verify
from delphi.workflow.studies.studies import item_versions, later_item_versions, protocol_of
from tests.support.importing import finish, sheet, to_check, upload

PEOPLE = [["E1", 8, 2], ["E2", 9, 7], ["E3", 7, 8], ["E4", 8, 7], ["E5", 9, 8]]


def case(shared, folder):
    return {path.name: path.read_bytes() for path in sorted((shared.parent / "cases" / folder).iterdir())}


def test_the_preview_shows_the_files_cells_and_what_is_left_out(installation):
    rows = [["Knee study"], ["Expert", "Pain", "Scar"], *PEOPLE, [], ["Mediana", 8, 7]]
    text = upload(installation.coordinator(), {"a.csv": sheet(rows)}).text
    assert "Left out: above the headerKnee study" in text and "Left out: a summaryMediana87" in text
    assert "3E182" in text and "5 responses" in text


def test_a_question_must_be_answered_and_its_answer_turns_the_sheet(installation):
    rows = [["Aussage", "AB", "CD", "EF"], ["Walk on day one", 8, 9, 8], ["Use a drain", 2, 1, 3]]
    lead = installation.coordinator()
    upload(lead, {"a.csv": sheet(rows)})
    assert "Answer the question first" in lead.submit(button="Go on").text
    assert "--" not in lead.page.text
    lead.submit(button="The items are “Walk")
    lead.submit(button="Go on")
    lead.submit(button="Go on")
    finish(installation, lead)
    assert installation.export().groupby("item").rating.agg(sorted).map("".join).tolist() == ["123", "889"]


def test_each_sheet_of_a_workbook_can_be_a_round(installation):
    book = Workbook()
    for name, shift in (("First", 1), ("Second", 0)):
        own = book.create_sheet(name)
        for row in [["Expert", "Pain"], *([who, pain - shift] for who, pain, _ in PEOPLE)]:
            own.append(row)
    book.save(out := io.BytesIO())
    lead = installation.coordinator()
    upload(lead, {"a.xlsx": out.getvalue()})
    lead.submit(button="Each is a round")
    for _ in range(3):
        lead.submit(button="Go on")
    finish(installation, lead)
    assert installation.export().groupby("round").rating.agg(sorted).map("".join).tolist() == [
        "67788",
        "78899",
    ]


def test_roles_can_be_changed_to_read_a_long_table_of_ranges(installation):
    rows = [
        ["Kuka", "Mikä", "a", "b", "c"],
        *([who, q, n, n + 10, n + 30] for q in "xy" for who, n, _ in PEOPLE),
    ]
    lead = installation.coordinator()
    upload(lead, {"a.csv": sheet(rows)})
    roles = dict(zip("ABCDE", ("expert", "item", "lower", "best", "upper"), strict=True))
    lead.submit({f"role.{letter}": role for letter, role in roles.items()}, button="Go on")
    assert "Highest rating" not in lead.page.text
    lead.submit(button="Go on")
    finish(installation, lead)
    table = installation.export()
    assert (table.expert.nunique(), sorted({*table["item"]})) == (5, ["x", "y"])


def test_two_columns_of_experts_are_refused_and_the_choices_stay(installation):
    lead = installation.coordinator()
    upload(lead, {"a.csv": sheet([["Expert", "Pain", "Scar"], *PEOPLE])})
    page = lead.submit({"role.B": "expert"}, button="Go on")
    assert "cannot both tell the expert" in page.text and page.forms[-1].values["role.B"] == "expert"


def test_a_short_scale_is_not_filled_in(installation):
    lead = installation.coordinator()
    page = to_check(lead, {"a.csv": sheet([["Expert", "Pain"], ["A", 4], ["B", 3], ["C", 4]])})
    assert "Give the lowest and the highest rating" in page.text


def test_seconds_taken_do_not_make_repeats(installation, shared):
    lead = installation.coordinator()
    to_check(lead, case(shared, "duration-as-expert"))
    finish(installation, lead)
    assert installation.export().expert.nunique() == 6


def test_a_shared_question_is_kept_apart_and_padded_ids_are_proposed_as_the_same(installation, shared):
    lead = installation.coordinator()
    assert "“001” and “1”" in to_check(lead, case(shared, "long-stem")).text
    text = lead.submit(button="They are the same expert").text
    assert "Every expert is in every round" in text and "their last counts in every round: 001." in text
    finish(installation, lead)
    with installation.site.db.read() as db:
        items = protocol_of(installation.site, db, installation.study).items
    assert [item.text for item in items] == ["Pain at rest", "Walking distance", "Scar length", "Sleep"]
    assert all(item.help.startswith("Please rate how important") for item in items)


@pytest.mark.databases
def test_every_wording_is_kept_by_round_and_the_newest_is_the_studys(installation):
    def export(*wordings):
        codes = ["Expert", *(f"Q{n}" for n, _ in enumerate(wordings, 1))]
        return sheet([codes, ["Expert", *wordings], *([*row, 5][: len(codes)] for row in PEOPLE)])

    lead = installation.coordinator()
    to_check(lead, {"r1.csv": export("Pain", "Scar"), "r2.csv": export("Pain at rest", "Scar", "Mood")})
    assert "Pain became Pain at rest" in lead.submit({"match": "id"}, button="Update").text
    finish(installation, lead)
    with installation.site.db.read() as db:
        versions = [
            (row.item, row.version, row.spec["text"]) for row in item_versions(db, installation.study.id)
        ]
        changes = [
            (each["item"], each["version"], each["round"])
            for each in later_item_versions(db, installation.study.id)
        ]
        assert protocol_of(installation.site, db, installation.study).questions["Q1"].text == "Pain at rest"
    assert versions == [("Q1", 1, "Pain"), ("Q1", 2, "Pain at rest"), ("Q2", 1, "Scar"), ("Q3", 1, "Mood")]
    assert changes == [("Q1", 2, 2), ("Q3", 1, 2)]
    asked = installation.export().query("item == 'Q1'").groupby("round").item_version.unique()
    assert [[*map(int, own)] for own in asked] == [[1], [2]]
    assert list(verify(installation.site)[0].commitments) == [1, 2]


def test_an_upload_that_the_first_release_left_half_way_goes_on(installation):
    lead = installation.coordinator()
    address = upload(lead, {"a.csv": b"Expert,Pain\nA,1\n"}).url.partition("files/")[0]
    columns = {"roles": {"C": "item", "D": "comment"}, "expert": "A", "group": "none"}
    file = {"key": "0a", "name": "old.csv", "is_table": False, "header": [1, 1], "columns": columns}
    content = sheet([["Expert", "Pain", "Scar", "Why"], *([*row, "It shows"] for row in PEOPLE)])
    with installation.site.db.write() as db:
        stored = db.get_one(Upload, address.split("/")[2])
        stored.choices = {
            "files": [file],
            "labels": {"2": "unable"},
            "lowest": "1",
            "highest": "9",
            "rule": "comet",
        }
        db.add(UploadFile(upload_id=stored.id, key="0a", content=zlib.compress(content)))
    assert "5 responses" in lead.open(f"{address}files/0a").text
    lead.open(f"{address}check")
    finish(installation, lead)
    table = installation.export()
    assert (sorted(table.rating), {*table["item"]}, {*table.reason}) == (
        [*"7788", "unable"],
        {"Scar"},
        {"It shows"},
    )


def test_a_response_number_that_was_confirmed_for_one_file_does_not_link_a_later_one(installation):
    content = sheet([["ResponseId", "Pain"], *([f"R_{who}", pain] for who, pain, _ in PEOPLE)])
    lead = installation.coordinator()
    address = upload(lead, {"a.csv": content}).url
    lead.submit(button="Go on")
    lead.follow("Files")
    lead.submit({"file": [(io.BytesIO(content), "b.csv")]}, button="Upload")
    assert "tells who is who in every round" in lead.open(address).text


@pytest.mark.databases
def test_a_long_import_keeps_its_turn_after_every_batch(installation, monkeypatch):
    monkeypatch.setattr(jobs, "AT_ONCE", 0)
    monkeypatch.setattr(storing, "BATCH", 1)
    lead, sole, stored = installation.coordinator(), installation.site.db.sole, []

    @contextmanager
    def watched(job):
        def keep_turn():
            turn()
            with installation.site.db.read() as db:
                stored.append(db.connection().exec_driver_sql("select count(*) from revision").scalar())

        with sole(job) as turn:
            yield keep_turn

    to_check(lead, {"a.csv": sheet([["Expert", "Pain", "Scar"], *PEOPLE])})
    lead.submit({"title": "Knee"}, button="Import the study")
    monkeypatch.setattr(installation.site.db, "sole", watched)
    jobs.process_uploads(installation.site)
    assert {*stored} == {0, 2, 4, 6, 8, 10}


def test_headings_that_pair_items_with_criteria_are_pointed_out_and_can_be_read_so(installation):
    header = ["Expert", "Pain - Importance", "Pain - Cost", "Scar - Importance", "Scar - Cost"]
    lead = installation.coordinator()
    page = upload(lead, {"a.csv": sheet([header, *([*row, 9, 1] for row in PEOPLE)])})
    assert "If Importance; Cost are criteria" in page.text
    lead.submit({"criterion_at": "end"}, button="Read the file again")
    lead.submit(button="Go on")
    lead.submit(button="Go on")
    finish(installation, lead)
    found = installation.export().groupby(["item", "criterion"]).rating.agg(sorted).map("".join)
    assert found.tolist() == ["27788", "78899", "11111", "99999"]
