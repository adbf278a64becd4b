from io import BytesIO
from random import Random

import pytest
from docx import Document
from pypdf import PdfReader

from delphi.protocol.study import Protocol
from delphi.questions import KINDS
from delphi.resources import TEMPLATES
from delphi.store.maintenance.migrate import all_tables
from delphi.web.ethics.pack import EthicsPack
from delphi.web.ethics.sample_answers import sample_fields
from delphi.web.ethics.stored_data import stored_data
from tests.support.builder import Builder
from tests.support.data import sample_items
from tests.support.data.welcome import SHEET, welcome
from tests.support.installation import ITEMS, ROUNDS, START

STUDY = {"slug": "knee", "title": "Knee", "rounds": ROUNDS, "items": ITEMS}


def test_the_pack_has_every_screen_and_mail_and_what_is_stored():
    items = [*ITEMS, {"id": "own", "kind": "yes-no", "text": "Only for **nurses**?", "groups": ["Nurses"]}]
    about = [{"id": "role", "text": "What is your role?"}]
    settings = {
        "items": items,
        "about": about,
        "discussion": True,
        "retention": "Ten years.",
        "carry": "undecided",
    }
    protocol = Protocol.model_validate(STUDY | welcome() | settings)
    files = {each.digest: each.content for each in protocol.files}
    document = Document(BytesIO(EthicsPack(protocol, files, {"Surgeons": 9}, "en", START).file("docx")))
    cells = [cell.text for table in document.tables for row in table.rows for cell in row.cells]
    text = "\n".join([*(each.text for each in document.paragraphs), *cells])
    for words in (
        *("☐ I have read the information sheet.", "our page (https://example.org/knee)", "Who sees what"),
        *("What is your role?", "How important is pain at rest?", "Only for nurses?", "Check and finish"),
        *("The panel in round 1", "Erase me", "How long have you treated knees?", "passphrase"),
        *("Knee: round 1 is open", "Reminder: round 1 of Knee", "the consent form has changed"),
        *("Thank you for taking part in Knee", "The team sees counts only.", "The team’s plan: Ten years."),
    ):
        assert words in text
    assert "**" not in text and "/e/" not in text and len(document.inline_shapes) > 10
    assert "Round 2 is planned to open" in text and "asks about everything again" not in text
    own_wording = {"message", "own_reminder"}
    mails = [
        path for topic in ("rounds", "messages", "panel") for path in (TEMPLATES / "mail" / topic).iterdir()
    ]
    assert text.count("From: Knee") >= sum(path.stem not in own_wording for path in mails)


@pytest.mark.usefixtures("pango")
def test_a_draft_gives_its_pack_as_a_pdf_once_its_privacy_is_chosen(installation):
    builder = Builder(installation).start("ranking")
    refused = builder.do("ethics", "Download as PDF", {"retention": "Ten years."}, status=422)
    assert "First choose under Method" in refused.text
    builder.do("method", "Save", {"privacy": "confidential"})
    builder.send(f"{builder.base}/consent", {"sheets": (BytesIO(SHEET), "sheet.pdf")})
    builder.do("ethics", "Download as PDF")
    assert PdfReader(BytesIO(builder.visitor.response.data)).attachments["sheet.pdf"] == [SHEET]
    text = " ".join(
        " ".join(p.extract_text() for p in PdfReader(BytesIO(builder.visitor.response.data)).pages).split()
    )
    assert "This study is confidential" in text and "The team’s plan: Ten years." in text
    assert installation.sql("SELECT count(*) FROM study") == [(0,)]


def test_every_table_about_a_person_is_accounted_for():
    named = {name for each in stored_data(Protocol.model_validate(STUDY)) for name in each.tables}
    tables = all_tables().tables
    assert {name for name, table in tables.items() if "participant_id" in table.c} <= named <= tables.keys()


def test_every_kind_of_question_gets_a_sample_answer():
    protocol = Protocol.model_validate(STUDY | {"items": list(map(sample_items.item, sample_items.EXAMPLES))})
    assert {each.kind for each in protocol.items if each.read(sample_fields(each, Random(0)))} == KINDS.keys()
