import re
import struct
import zlib
from base64 import b64encode
from io import BytesIO

import pytest
from pypdf import PdfReader

from delphi.errors import Refused
from delphi.files.study import read_uploaded_study
from delphi.questions.dossier import Attachment
from delphi.reports.pdf import to_pdf
from tests.support.browser import signed_in
from tests.support.builder import Builder
from tests.support.data.welcome import SHEET, picture, welcome
from tests.support.installation import ROUNDS, address
from tests.support.team import program, token_for

ITEMS = [
    {
        "id": "pain",
        "kind": "rating",
        "text": "Pain **at rest** of 2*3*4",
        "help": "- One\n- ![A knee](knee.jpg)",
    }
]
SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


def bomb(side):
    """A small PNG file that claims to be this many pixels wide and high."""
    content = picture()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


def test_the_study_has_its_own_face_in_mails_pages_and_reports(installation, mail_server):
    installation.create(items=ITEMS, **welcome()).open(1)
    (mail,) = mail_server.to(address(0))
    html, logo = (
        next(p for p in mail.walk() if p.get_content_type() == t) for t in ("text/html", "image/png")
    )
    assert mail["From"].addresses[0].display_name == "Knee" and mail["Reply-To"] == "office@example.org"
    assert re.findall('src="([^"]*)"', html.get_content()) == [f"cid:{logo['Content-ID'][1:-1]}"]
    assert "University of Zq" in html.get_content()

    visitor = installation.visitor()
    first = visitor.open(installation.link(0))
    assert "University of Zq" in first.text and "<b>Not bold</b>" in first.text
    assert '<a href="https://example.org/knee" target="_blank" rel="noreferrer noopener">' in first.html
    pictures = [visitor.client.get(path) for path in re.findall('<img src="([^"]*)"', first.html)]
    assert [each.mimetype for each in pictures] == ["image/png", "image/jpeg"]
    assert pictures[0].data == logo.get_content()
    styles = visitor.client.get(re.search('stylesheet" href="([^"]*)"', first.html)[1])
    assert "--band: #ffcc00" in styles.text
    questions = visitor.submit({"statement.read": "yes"})
    assert "Pain <strong>at rest</strong> of 2*3*4" in questions.html and 'alt="A knee"' in questions.html

    for person in range(3):
        answers = {"pain.rating": "8", "pain.reason": "My **own** words"}
        installation.answer(person, answers | ({"statement.read": "yes"} if person else {}))
    installation.close(1)
    report = installation.coordinator().client.get("/studies/knee/rounds/1/coordinator.html").text
    assert "Pain at rest of 2*3*4" in report and "My **own** words" in report and "**at rest" not in report
    assert f"data:image/png;base64,{b64encode(pictures[0].data).decode()}" in report
    assert "--band: #ffcc00" in report


@pytest.mark.usefixtures("pango")
def test_a_pdf_shows_an_embedded_picture():
    printed = to_pdf(
        f'<html lang="en"><img alt="Logo" src="data:image/png;base64,{b64encode(picture()).decode()}">'
    )
    assert [each.image.size for each in PdfReader(BytesIO(printed)).pages[0].images] == [(120, 40)]


def test_a_bad_upload_is_refused_by_name_and_what_was_typed_stays(installation):
    builder = Builder(installation).start()
    before = builder.file()
    pictures = [
        ("a.svg", SVG, "cannot be used as a picture"),
        ("a.png", SVG, "is not a picture"),
        ("a.jpg", b"<html><script>alert(1)</script>", "is not a picture"),
        ("a.png", picture()[:60], "is damaged"),
        ("a.png", b"", "is not a picture"),
        ("a.png", bomb(6_000), "over 25 million pixels"),
        ("a.png", bomb(60_000), "over 25 million pixels"),
        ("a.png", picture() + bytes(11_000_000), "larger than the limit of 10 MB"),
    ]
    sheets = [
        *((name, SVG, "is not a PDF or Word") for name in ("a.html", "a.svg", "a.pdf", "a.docx")),
        ("a.pdf", SHEET + bytes(11_000_000), "larger than the limit of 10 MB"),
    ]
    tries = [("appearance", "appearance.institution", field, pictures) for field in ("logo", "pictures")]
    tries += [("consent", "consent.label", "sheets", sheets)]
    for path, typed, field, files in tries:
        for name, content, cause in files:
            page = builder.send(f"{builder.base}/{path}", {typed: "Zqtyped", field: (BytesIO(content), name)})
            assert page.status == 422 and f"“{name}”" in page.text and cause in page.text, page.text
            assert 'value="Zqtyped"' in page.html and f"“{field}" not in page.text
    assert builder.file() == before


def test_evidence_and_lists_are_checked_like_other_uploads(installation):
    builder = Builder(installation).start("statements")
    huge, item = bytes(11_000_000), f"{builder.base}/items/plan"
    for name, content, cause in (("a.pdf", huge, "limit of 10 MB"), ("a.png", SVG, "is not a picture")):
        builder.visitor.open(item)
        page = builder.visitor.submit({"help": "Zqtyped", "attach": (BytesIO(content), name)}, button="Save")
        assert (
            page.status == 422
            and cause in page.text
            and "Zqtyped" in page.html
            and "“dossier" not in page.text
        )
    page = builder.send(f"{builder.base}/panel", {"file": (BytesIO(huge), "a.csv")})
    assert page.status == 422 and "a.csv: is larger than the limit of 10 MB" in page.text


@pytest.mark.parametrize(("name", "format"), [("scan.png", "PNG"), ("scan.JPG", "JPEG")])
def test_a_picture_in_the_evidence_loses_its_metadata_once(name, format):
    kept = Attachment(file=name, content=picture(format))
    assert b"Zqsecret" not in kept.content and Attachment(file=name, content=kept.content) == kept


def test_a_browser_does_not_send_a_file_that_would_be_refused_unread(
    live_installation, open_browser, tmp_path
):
    page = signed_in(live_installation, open_browser(1280))
    page.goto(live_installation.site.base_url + Builder(live_installation).start().base + "/appearance")
    with (huge := tmp_path / "huge.png").open("wb") as file:
        file.truncate(70_000_000)
    (logo := page.locator("[name=logo]")).set_input_files(huge)
    assert (
        logo.evaluate("field => field.validationMessage") == "“huge.png” is larger than the limit of 10 MB."
    )
    logo.set_input_files({"name": "logo.png", "mimeType": "image/png", "buffer": picture()})
    assert logo.evaluate("field => field.form.checkValidity()")


def test_the_builder_the_study_file_and_the_api_make_one_protocol(installation):
    builder = Builder(installation).start()
    files = {"logo": (BytesIO(picture()), "logo.png"), "pictures": (BytesIO(picture("JPEG")), "knee.jpg")}
    look = {"appearance.institution": "University of Zq", "appearance.colour": "FC0"}
    saved = builder.send(f"{builder.base}/appearance", look | files)
    shown = re.findall('<img src="([^"]*)"', saved.html)
    assert [builder.visitor.client.get(path).mimetype for path in shown] == ["image/png", "image/jpeg"]
    assert installation.visitor().client.get(shown[0].removeprefix(builder.base)).status_code == 404
    builder.send(f"{builder.base}/consent", {"sheets": (BytesIO(SHEET), "sheet.pdf")})
    typed = {
        "rows.+1.text": "Read",
        "rows.+2.text": "Quote",
        "rows.+2.optional": "yes",
        "consent.label": "Form 2.1",
    }
    builder.do("consent", "Save the consent form", typed)
    exported = builder.protocol
    builder.upload(builder.file())
    built = builder.launch()

    given = welcome()
    given["consent"]["statements"] = [
        {"id": "read", "text": "Read"},
        {"id": "quote", "text": "Quote", "required": False},
    ]
    for file in (given["appearance"]["logo"], *given["appearance"]["pictures"], *given["consent"]["sheets"]):
        file["content"] = b64encode(file["content"]).decode()
    protocol = given | {"slug": "api", "title": "Knee", "rounds": ROUNDS, "items": ITEMS}
    api = program(installation, token_for(installation, "lead"))
    reply = api.post("/api/v1/studies", json={"protocol": protocol, "panel": [{"email": address(0)}]})
    assert reply.status_code == 201, reply.json
    again = read_uploaded_study(builder.visitor.client.get("/studies/api/study-file").data)
    parts = {"appearance", "consent"}
    for each in (exported, built, again):
        assert each.model_dump(mode="json", include=parts) == {
            key: reply.json["protocol"][key] for key in parts
        }
    assert again.items[0].model_dump()["text"] == ITEMS[0]["text"]


def test_a_study_that_lacks_a_picture_is_not_launched(installation):
    with pytest.raises(Refused, match=r"Item pain: help shows the picture “knee\.jpg”"):
        installation.create(items=ITEMS)
