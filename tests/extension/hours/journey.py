"""A study with the toy kind and preset. It passes only in the copy that `test_extension.py` extends."""

from io import BytesIO
from zipfile import ZipFile

import pandas as pd
from docx import Document
from pypdf import PdfReader

import delphi
from delphi.workflow.record.recomputing import recompute
from delphi.workflow.studies.studies import find_study
from tests.support import importing
from tests.support.installation import address


def build(installation, lead):
    lead.open("/drafts/new")
    start = {"template": "core-outcome-set", "title": "Knee", "timezone": "Europe/London"}
    draft = lead.submit(start, button="Start the draft").url.removesuffix("/items")
    assert 'value="hour"' in lead.page.html
    items = "id\ttext\tkind\npain\tPain at rest\trating\nvisit\tWhen should the nurse call?\thour"
    lead.submit({"pasted": items, "replace": "all"}, button="Add the items")

    assert "Latest hour on offer" in lead.open(f"{draft}/items/visit").text
    lead.submit({"latest": "18"}, button="Save")
    assert "Two in three rate it high" in lead.open(f"{draft}/method").text
    choices = {"rule.name": "two-thirds", "stop": "all-decided", "privacy": "anonymous", "review_gate": None}
    lead.submit(choices, button="Save the method")

    lead.open(f"{draft}/panel")
    lead.submit({"pasted": "\n".join(map(address, range(6)))}, button="Add these people")
    lead.open(f"{draft}/launch")
    lead.submit(button="Launch the study")
    with installation.site.db.read() as db:
        installation.study = find_study(db, "knee")


def test_the_toy_kind_and_preset_reach_the_record(installation):
    lead = installation.coordinator()
    build(installation, lead)

    expert = installation.expert(0)
    expert.submit(button="Continue")
    assert "Choose an earlier hour." in expert.submit({"visit.hour": "19"}).text
    ratings, hours = ["8", "8", "8", "8", "2", "unable"], ["14", "9", "9", "9", "17", "unable"]
    for person in range(6):
        installation.answer(person, {"pain.rating": ratings[person], "visit.hour": hours[person]})
    installation.close(1).open(2)
    assert "Most chose 9:00, and you chose 14." in installation.expert(0).page.text
    for person in range(6):
        installation.answer(person, {"pain.rating": ratings[person], "visit.hour": "10"})
    installation.close(2)

    table = installation.export()
    assert sorted(table.query("item == 'visit' and round == '1'")["hour"]) == sorted(hours)
    first = delphi.analyze(table).item("visit", 1)
    assert (first.n, first.unable, first.favourite) == (5, 1, 9)

    lead.open("/studies/knee/")
    summary = lead.follow("Report on round 2").text
    assert "All chose 10:00." in summary and "The favourite of 6 people is 10:00." in summary
    assert "Of 5 people who also answered the round before, 0 kept their answer" in summary

    def download(name):
        return lead.client.get(f"/studies/knee/record/files/{name}").data

    bundle = ZipFile(BytesIO(download("bundle.zip")))
    assert recompute({name: bundle.read(name) for name in bundle.namelist()}).matches
    dossier = " ".join(page.extract_text() for page in PdfReader(BytesIO(download("dossier.pdf"))).pages)
    assert "The favourite of 6 people is 10:00." in " ".join(dossier.split())

    pack = ZipFile(BytesIO(download("pack.zip")))
    words = " ".join(each.text for each in Document(BytesIO(pack.read("pack.docx"))).paragraphs)
    assert "Hours of the day." in words and "The favourite hour is the mode." in words
    assert "at least 66% rate it 7 to 9" in words and "“Unable to score” is counted in" in words
    assert "1 without one hour" in pack.read("figures/figure-1.svg").decode()
    values = pd.read_csv(BytesIO(pack.read("data/results.csv"))).groupby("measure")["value"].agg(list)
    # Four of six are in favour, which meets the toy preset's 66% and misses the default's 70%.
    assert (values["favourite"], values["verdict"]) == (["9", "10"], ["in", "in"])


def test_an_import_is_offered_the_toy_preset(installation):
    files = {"round1.csv": importing.export(importing.FIRST)}
    lead = installation.coordinator()
    check = importing.to_check(lead, files, rule="two-thirds")
    assert "at least 66% rate it 4 to 5" in check.text
    assert "Two in three rate it high" in lead.open("scale").text
