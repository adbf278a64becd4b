"""The pack's tables, figures and workbooks, for a study with groups, rewordings, themes and decisions."""

import re
from functools import partial
from io import BytesIO
from statistics import median, quantiles

import pandas as pd
import pytest
from docx import Document
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from PIL import Image
from pypdf import PdfReader

from delphi.reports.pdf import to_pdf
from delphi.reports.record.blocks import Paragraph
from delphi.reports.record.tables import LANDSCAPE, PORTRAIT, Table
from delphi.workflow.record.record_files import record_file
from delphi.workflow.review.decisions import decide
from delphi.workflow.rounds.drafting.edits import merge, reword
from delphi.workflow.studies.studies import find_study
from tests.support.coding import Coding
from tests.support.data import sample_items
from tests.support.installation import Installation
from tests.support.record import made_file, pack, unpacked, visible_text
from tests.support.team import colleague, program, token_for

read_excel = partial(pd.read_excel, engine="openpyxl")
STUDY = "/studies/knee"
GROUPS = ["Patients"] * 7 + ["Surgeons"] * 5
WORDINGS = {
    "pain": "Pain at rest",
    "sleep": "Sleep",
    "stairs": "Climbing stairs",
    "steps": "Climbing steps",
    "cost": "=Cost of care to the patient and their family, including travel & time off work",
    "mood": "Mood",
}
FIRST = {
    "pain": [9, 9, 8, 7, 7, 8, 5, 9, 8, 7, 6, 9],
    "sleep": [5, 6, 7, 4, 5, 8, 2, 3, 6, 7, 5, 5],
    "stairs": [8] * 12,
    "steps": [6] * 12,
    "cost": [4, 5, 6, 7, 2, 3, 8, 5, 5, 6, 4, 1],
    "mood": [7, 8, 9] * 4,
}
SECOND = {
    "pain": [9, 9, 8, 8, 7, 8, 6, 9, 8, 7, 7],
    "sleep": [7, 8, 7, 9, 8, 8, 3, 7, 6, 7, 9],
    "cost": [4, 5, 6, 7, 4, 3, 7, 5, 5, 6, 4],
    "mood": [7, 8, 9, 7, 8, 9, 7, 8, 9, 7, 8],
}
"""The last surgeon does not answer round 2."""
MERGED = [9, 8, 7, 9, 8, 7, 9, 8, 7, 9, 5]
REASONS = {0: "It keeps people awake", 1: "Nobody can sleep with it", 6: "It is rare after a month"}
ABOUT = [
    {"id": "where", "text": "Where do you live?", "options": ["Europe", "Asia", "Africa"]},
    {"id": "years", "text": "Years of experience"},
    {"id": "post", "text": "Your post"},
]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("paper") / "data")
    items = [
        {"id": id, "kind": "rating", "text": text, "domain": "Symptoms" if k < 2 else "Daily life"}
        for k, (id, text) in enumerate(WORDINGS.items())
    ]
    installation.create(GROUPS, items=items, about=ABOUT).open(1).coordinator()
    for person in range(12):
        about = {
            "where": "Europe" if person < 9 else "Asia",
            "years": str(person + 1),
            "post": f"Zqpost {person}",
        }
        values = {f"{id}.rating": str(own[person]) for id, own in FIRST.items()}
        values |= {f"about.{id}": answer for id, answer in about.items()}
        installation.answer(person, values | {"pain.reason": REASONS.get(person, "")})
    installation.close(1)
    for words, theme in (("awake", "Lost sleep"), ("Nobody", "Lost sleep"), ("rare", "Rarity")):
        (coding := Coding(installation)).code(words, theme)
    coding.release()
    site, lead = installation.site, {"by": "Lead", "now": installation.now}
    reword(site, installation.study, "sleep", text="Sleep through the night", note="It was vague.", **lead)
    merged = merge(site, installation.study, ["stairs", "steps"], text="Using stairs", **lead)
    installation.open(2)
    for person in range(11):
        ratings = SECOND | {merged.id: MERGED}
        installation.answer(person, {f"{id}.rating": str(own[person]) for id, own in ratings.items()})
    lead["now"] = installation.close(2).now
    with site.db.read() as db:
        installation.study = find_study(db, "knee")
    decide(site, installation.study, "cost", "include", reason="Funders require it.", **lead)
    decide(site, installation.study, "mood", "exclude", reason="No measure is valid.", **lead)
    yield installation
    site.db.close()


@pytest.fixture(scope="module")
def tables(study):
    return {each.topic: each for each in pack(study).tables}


@pytest.fixture(scope="module")
def files(study):
    return made_file(study, "pack.zip")


def rows_of(document):
    return [
        [cell.text for cell in row.cells]
        for table in Document(BytesIO(document)).tables
        for row in table.rows
    ]


def test_the_final_set_follows_the_committee_and_shows_the_verdicts_beside_it(tables):
    assert tables["Final set"].rows == [
        ["Symptoms"],
        ["1. Pain at rest", "2", "91%", "Consensus in", "", ""],
        ["2. Sleep through the night", "2", "82%", "Consensus in", "", ""],
        ["Daily life"],
        [f"5. {WORDINGS['cost']}", "2", "18%", "No consensus", "Included", "Funders require it."],
        ["7. Using stairs", "2", "91%", "Consensus in", "", ""],
        ["Met the rule, but not in the set"],
        ["3. Climbing stairs", "1", "100%", "Consensus in", "", "Merged into item 7"],
        ["6. Mood", "2", "100%", "Consensus in", "Excluded", "No measure is valid."],
    ]


def test_the_manuscript_cites_its_tables_in_their_order(study):
    words = " ".join(each.text for each in pack(study).manuscript if isinstance(each, Paragraph))
    for pattern in (r"Tables? (\d+)", r"Tables? S(\d+)"):
        cited = list(map(int, re.findall(pattern, words)))
        assert cited[0] == 1 and cited == sorted(cited)


def test_the_panel_is_described_without_anyones_own_words(tables):
    assert tables["Panel"].rows == [
        ["Where do you live?"],
        ["Europe", "9 (75%)"],
        ["Asia", "3 (25%)"],
        ["Africa", "0 (0%)"],
        ["Years of experience"],
        ["Median (IQR)", "6.5 (3.75–9.25)"],
    ]


def test_the_response_is_by_group_but_names_none_of_under_five(tables):
    assert tables["Response"].rows[2:] == [
        ["Whole panel", "12/12 (100%)", "11/12 (92%)"],
        ["Patients", "7/7 (100%)", "7/7 (100%)"],
        ["Surgeons", "5/5 (100%)", "–"],
        ["Others", "–", "4/5 (80%)"],
    ]


def test_a_result_stands_beside_the_wording_that_was_rated(tables):
    rows = {row[0]: row[1:] for row in tables["History"].body}
    assert rows["2. Sleep"] == ["1", "No consensus (25%)", ""]
    assert rows["2. Sleep through the night"] == [
        "2",
        "Consensus in (82%)",
        "Reworded for round 2. Note to the panel: “It was vague.”",
    ]
    assert rows["7. Using stairs"][2] == "Merged from items 3 and 4 for round 2."
    assert tables["Results"].body[1][1] == "25%*" and "earlier wording" in tables["Results"].note


def test_themes_are_counted_and_not_quoted(tables, files):
    assert [row[:2] for row in tables["Themes"].body] == [["Lost sleep", "2 (67%)"], ["Rarity", "1 (33%)"]]
    parts = [
        part
        for name, own in files.items()
        for part in (unpacked(own).values() if name.endswith("x") else [own])
    ]
    assert not any(
        re.search(rb"people awake|Zq(post|\wlast)|P-[A-Z0-9]{3}\b", part)
        for part in parts
        if b"PNG" not in part[:4]
    )


def test_every_figure_of_the_manuscript_is_a_file_of_300_dots_to_the_inch(files):
    document = Document(BytesIO(files["pack.docx"]))
    numbers = [found[1] for each in document.paragraphs if (found := re.match(r"Figure (\d+)\. ", each.text))]
    assert numbers == ["1", "2", "3"] and len(document.inline_shapes) == 3
    for number in numbers:
        picture = Image.open(BytesIO(files[f"figures/figure-{number}.png"]))
        millimetres = float(re.search(rb'width="([\d.]+)mm"', files[f"figures/figure-{number}.svg"])[1])
        assert picture.info["dpi"] == pytest.approx((300, 300), abs=0.01)
        assert picture.convert("L").width == pytest.approx(millimetres / 25.4 * 300, abs=1)


def test_a_checklist_has_numbers_only_where_its_own_list_was_read(files):
    accord, credes, cos_star = Document(BytesIO(files["checklists.docx"])).tables
    assert [len(each.columns) for each in (accord, credes, cos_star)] == [2, 2, 3]
    rows = [[cell.text for cell in row.cells] for row in cos_star.rows[1:]]
    assert " ".join(row[1] for row in rows).strip() == "1a 1b 2a 2b 3a 3b 3c 4 5 6a 6b 7 8 9a 9b 10 11 12 13a"
    assert ["The outcomes in the final set", "", "Table 3"] in rows
    for name in ("pack.docx", "supplement.docx", "checklists.docx"):
        assert not re.search(rb"model|own words", unpacked(files[name])["word/document.xml"])


def test_the_page_the_pdf_the_pack_the_workbook_and_the_api_give_the_same_figures(study, pango):
    team, files = study.coordinator(), unpacked(record_file(study.site, study.study, "pack.zip", to_pdf))
    api = program(study, token_for(study, "lead")).get(f"/api/v1{STUDY}/results").json["rows"]
    page = re.findall(r"<tr.*?</tr>", team.open(f"{STUDY}/results/").html, re.DOTALL)
    report, printed = (
        " ".join(" ".join(each.extract_text() for each in PdfReader(BytesIO(content)).pages).split())
        for content in (team.client.get(f"{STUDY}/rounds/2/coordinator.pdf").data, files["pack.pdf"])
    )
    sheet = read_excel(BytesIO(files["data/results.xlsx"]), "Table 4 Results", header=2).set_index("Item")
    wide = read_excel(BytesIO(made_workbook(study)), "Wide")
    for id, ratings in SECOND.items():
        (q1, middle, q3), n = quantiles(ratings, method="inclusive"), len(ratings)
        high, low = sum(each >= 7 for each in ratings) / n, sum(each <= 3 for each in ratings) / n
        before = sum(each >= 7 for each in FIRST[id]) / 12
        outcome = "Consensus in" if high >= 0.7 and low < 0.15 else "No consensus"
        spread = f"{middle:g} ({q1:g}–{q3:g})"

        row = next(each for each in api if each["item"] == id)
        title, last = f"{row['number']}. {row['text']}", row["rounds"][-1]
        numbers = [
            row["rounds"][0]["support"],
            *(last[name] for name in ("support", "n", "median", "low", "high")),
        ]
        assert (numbers, row["outcome"]) == (pytest.approx([before, high, n, middle, q1, q3]), outcome)

        shown = visible_text(next(each for each in page if row["text"][:20] in each))
        assert all(words in shown for words in (f"{before:.0%}", f"{high:.0%}", spread, outcome)), shown

        cells = [f"{before:.0%}{'*' * (id == 'sleep')}", f"{high:.0%}", str(n), f"{low:.0%}", spread, outcome]
        assert [title, *cells] in rows_of(files["pack.docx"])
        assert " ".join([title, *cells]) in printed
        assert re.search(rf"{re.escape(title)}[^%]*{high:.0%}", report), report

        values = [100 * before, 100 * high, n, 100 * low, middle, q1, q3]
        assert sheet.loc[row["text"]].filter(regex="%|: (n|Median|Q.)$").tolist() == pytest.approx(values)
        assert sheet.loc[row["text"], "Outcome"] == outcome
        assert sorted(wide[f"r2_q{row['number']}"].dropna()) == sorted(ratings)


def made_workbook(installation):
    return record_file(installation.site, installation.study, "workbook.xlsx", str.encode)


def test_the_workbook_has_a_sheet_for_each_table_and_no_formula(tables, files):
    book = load_workbook(BytesIO(files["data/results.xlsx"]))
    listed = [
        row[0]
        for row in book["Contents"].iter_rows(min_row=4, max_row=len(book.sheetnames) + 2, values_only=True)
    ]
    assert listed == book.sheetnames[1:]
    for table in tables.values():
        assert book[f"{table.label} {table.topic}"]["A1"].value == f"{table.label}. {table.caption}"
    assert {cell.data_type for sheet in book for row in sheet.iter_rows() for cell in row} == {"s", "n"}
    long = read_excel(BytesIO(files["data/results.xlsx"]), "results").query("item == 'sleep'")
    assert dict(zip(long["round"], long["text"], strict=True)) == {1: "Sleep", 2: "Sleep through the night"}


def test_only_editors_get_the_rows_of_single_experts(study, files):
    assert "Wide" not in load_workbook(BytesIO(files["data/results.xlsx"])).sheetnames
    assert (
        colleague(study, "watcher", "observer").client.get(f"{STUDY}/record/files/workbook.xlsx").status_code
        == 403
    )
    wide = read_excel(BytesIO(made_workbook(study)), "Wide")
    assert sorted(zip(wide["group"], wide["r1_q1"], wide["r2_q2"].fillna(0), strict=True)) == sorted(
        zip(GROUPS, FIRST["pain"], [*SECOND["sleep"], 0], strict=True)
    )
    assert wide["r1_q5"].median() == median(FIRST["cost"])


def test_every_kind_of_answer_but_prose_has_numeric_variables_with_names_that_spss_takes(installation):
    installation.create(items=[sample_items.item(kind) for kind in sample_items.EXAMPLES]).open(1)
    for person in range(3):
        installation.answer(person, sample_items.typed(*sample_items.EXAMPLES))
    book = read_excel(BytesIO(made_workbook(installation.close(1))), None)
    wide, variables = book["Wide"], book["Variables"]
    assert wide.columns.tolist() == variables["Variable"].tolist()
    assert all(re.fullmatch(r"[a-z]\w{0,62}[a-z0-9]", name) for name in wide.columns)
    assert {*variables["Item id"].dropna()} == {*sample_items.EXAMPLES} - {"text"}
    assert {kind.kind for kind in wide.iloc[:, 2:].dtypes} <= {"i", "f"}


@settings(max_examples=30)
@given(st.lists(st.lists(st.text(max_size=200), min_size=3, max_size=3), min_size=2, max_size=14))
def test_any_table_fills_its_page_and_keeps_every_row_in_its_sheet(columns):
    header, *rows = zip(*columns, strict=True)
    table = Table("Any", header, rows)
    assert sum(each.width for each in table.columns) == pytest.approx(
        LANDSCAPE if table.is_landscape else PORTRAIT
    )
    names, *lines = table.as_sheet()
    assert len(lines) == len(rows) and len(set(names)) == len(names)
