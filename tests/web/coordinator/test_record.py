"""The record: its pages, the bundle, the dossier and the publication pack."""

import json
import re
from datetime import timedelta
from hashlib import sha256
from io import BytesIO
from threading import Event
from xml.etree import ElementTree

import pandas as pd
import pytest
from click.testing import CliRunner
from docx import Document
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from pypdf import PdfReader

from delphi.cli import main
from delphi.errors import Refused
from delphi.files.archive import zipped
from delphi.files.workbooks import workbook
from delphi.progress import report_progress
from delphi.protocol.panel import Invitee
from delphi.web import waiting
from delphi.web.coordinator.reporting import record as record_pages
from delphi.workflow.panel.admissions import add_people
from delphi.workflow.panel.personal_deadlines import extend_personal_deadline
from delphi.workflow.privacy.erasure import erase_person
from delphi.workflow.record.recomputing import recompute
from delphi.workflow.record.record_files import WITH_NAMES
from delphi.workflow.record.statements import account_of
from delphi.workflow.record.verification import verify
from delphi.workflow.rounds.drafting.edits import add_item, drop
from delphi.workflow.rounds.items import revise_item
from delphi.workflow.studies.studies import find_study
from tests.support.data import sample_items
from tests.support.installation import ITEMS, NAMES, Installation, address, quantiles
from tests.support.meeting import MeetingDriver
from tests.support.record import add_statement, forged, made_file
from tests.support.studies import seat_of

RECORD = "/studies/knee/record"


def play(installation):
    """Five patients and two surgeons; person 6 leaves after round 1, and person 0 moves with a reason."""
    items = [ITEMS[0] | {"text": "=1+1 <b>pain</b>\x0b at rest"}, *ITEMS[1:]]
    installation.create(groups=["patient"] * 5 + ["surgeon"] * 2, items=items).open(1)
    for person in range(7):
        words = {0: {"pain.reason": "It wakes Zqbfirst"}, 1: {"pain.reason": "Secret", "pain.private": "yes"}}
        values = {"pain.rating": str(3 + person), **quantiles(1, 5 + person, 20), **words.get(person, {})}
        installation.answer(person, values | ({"other.answer": "Stairs"} if person == 0 else {}))
    installation.close(1).open(2)
    for person in range(6):
        reason = {"pain.reason": "Persuaded"} if person == 0 else {}
        installation.answer(person, {"pain.rating": "8", **quantiles(2, 8, 15), **reason})
    return installation.close(2)


def structure(parent):
    kids = parent.get("/K", []).get_object() if "/K" in parent else []
    for kid in (each.get_object() for each in (kids if isinstance(kids, list) else [kids])):
        if isinstance(kid, dict) and "/S" in kid:
            yield kid
            yield from structure(kid)


def missing(installation):
    with installation.site.db.read() as db:
        study = find_study(db, installation.study.slug)
        return " ".join(gap.text for gap in account_of(installation.site, db, study).missing)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """Tests only read it."""
    installation = play(Installation(tmp_path_factory.mktemp("record")))
    add_statement(installation, "purpose", "To choose outcomes.")
    add_statement(installation, "conflicts", "One holds shares.")
    yield installation
    installation.site.db.close()


@pytest.fixture(scope="module")
def bundle(finished):
    return made_file(finished, "bundle.zip")


def test_the_command_recomputes_a_bundle_with_no_database(finished, bundle, tmp_path):
    def run(content):
        (tmp_path / "b.zip").write_bytes(content)
        arguments = ["recompute", str(tmp_path / "b.zip")]
        return CliRunner().invoke(main, arguments, env={"DELPHI_DATA_DIR": str(tmp_path / "none")})

    done = run(zipped(bundle))
    assert done.exit_code == 0 and "Everything matches" in done.output
    assert re.findall(r"[0-9a-f]{64}", done.output) == [*verify(finished.site)[0].commitments.values()]
    assert not (tmp_path / "none").exists()
    done = run(zipped(forged(bundle, "rounds/1/answers.json", lambda c: c.replace(b":3}", b":4}"))))
    assert done.exit_code == 1 and "item “pain” counts 3: frozen 1, recomputed 0" in done.output
    assert "is NOT the recorded one" in done.output
    assert "not a ZIP file" in run(zipped(bundle)[:500]).output


def test_a_bundle_has_no_name_no_private_word_and_no_experts_step(bundle):
    everything = b"".join(bundle.values()).decode()
    assert "It wakes [name]" in everything
    assert re.findall("Zq|marker|Secret|answers.saved|consent.given|questionnaire.finished", everything) == []


def test_a_changed_summary_or_rule_does_not_match(bundle):
    summary = forged(
        bundle, "rounds/2/summary.json", lambda c: c.replace(b'"verdict":"in"', b'"verdict":"out"')
    )
    assert [(r.is_as_recorded, bool(r.differences)) for r in recompute(summary).rounds] == [
        (True, False),
        (False, True),
    ]
    plan = forged(bundle, "rounds/1/protocol.json", lambda c: c.replace(b'ation": 0.5', b'ation": 0.9'))
    assert "bayesian" in recompute(plan).rounds[0].differences[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f | {"trail.json": b"[]"}, "trail.json was altered"),
        (lambda f: f | {"extra": b""}, "extra was inserted"),
        (lambda f: {k: v for k, v in f.items() if k != "judgments.csv"}, "judgments.csv was removed"),
        (lambda f: forged(f, "judgments.csv", lambda c: c.replace(b",8,", b",9,")), "does not hold"),
        (lambda f: forged(f, "statements.json", lambda c: c.replace(b"shares", b"nothing")), "was altered"),
        (lambda f: forged(f, "trail.json", lambda c: c.replace(b"2027-03-15", b"2027-03-14")), "version"),
        (lambda f: forged(f, "rounds/1/answers.json", lambda c: b"[1]"), "not laid out"),
        (lambda f: forged(f, "protocol.json", lambda c: c.replace(b"second", b"third")), "vouches"),
        (
            lambda f: forged(f, "protocol.json", lambda c: c.replace(b"anonymous", b"confidential", 1)),
            "vouches",
        ),
        (lambda f: forged(f, "rounds/1/protocol.json", lambda c: c.replace(b"Knee", b"Hip")), "was then"),
        (lambda f: f | {"manifest.json": b"\xff"}, "not laid out"),
        (lambda f: {}, "not a bundle"),
    ],
)
def test_a_bundle_that_is_not_whole_is_refused(bundle, change, message):
    with pytest.raises(Refused, match=message):
        recompute(change(bundle))


@pytest.mark.databases
def test_after_an_erasure_it_still_matches_and_the_words_are_gone(installation):
    play(installation)
    add_statement(installation, "conflicts", "Zqafirst Zqalast holds shares.")
    erase_person(installation.site, installation.study, seat_of(installation, 0), now=installation.now)
    files = made_file(installation, "bundle.zip")
    assert recompute(files).matches and verify(installation.site)
    everything = b"".join(files.values()).decode() + made_file(installation, "dossier.pdf")
    assert re.findall("Zqa|wakes|Persuaded|Stairs", everything) == []
    assert not recompute(forged(files, "rounds/1/answers.json", lambda c: c.replace(b":3}", b":4}"))).matches


def test_a_meetings_outcome_is_recomputed_and_told(installation):
    room = MeetingDriver(installation).start(format="workshop", min="0", max="100")
    phones = [room.guest(name) for name in ("Zqa", "Zqb", "Zqc")]
    room.do("vote", item="question")
    for phone, middle in zip(phones, (20, 30, 70), strict=True):
        phone.open(phone.page.url)
        phone.submit(quantiles(middle - 10, middle, middle + 10, "question"), button="Send")
    room.do("close")
    with installation.site.db.read() as db:
        installation.study = find_study(db, room.slug)
    for outcome in ("divided", "agreed"):
        room.do("agree", item="question")
        room.do(
            outcome, item="question", p5="50", p50="60", p95="70", explanation="New.", dissent="Zqa objects."
        )
        assert recompute(files := made_file(installation, "bundle.zip")).matches
    assert not recompute(forged(files, "rounds/1/agreed.json", lambda c: c.replace(b"60", b"61"))).matches
    dossier = made_file(installation, "dossier.pdf")
    assert "the meeting agreed 60 (50 to 70)" in dossier and "Zqa objects" in dossier
    assert "A lesson" not in dossier and "gained 0 people" not in dossier
    installation.sql("UPDATE agreement SET dissent = ''")
    with pytest.raises(Refused):
        verify(installation.site)


@pytest.mark.databases
def test_every_kind_of_item_and_a_rewording_reach_all_three_files(installation):
    installation.create(
        items=[sample_items.item(kind, domain="AB"[kind > "p"]) for kind in sample_items.EXAMPLES]
    )
    for number in (1, 2):
        installation.open(number)
        for person in range(3):
            installation.answer(person, sample_items.typed(*sample_items.EXAMPLES))
        installation.close(number)
        if number == 1:
            change = {"text": "At night?", "help": "", "new_meaning": True}
            revise_item(
                installation.site, installation.study, "rating", **change, by="Lead", now=installation.now
            )
    assert recompute(made_file(installation, "bundle.zip")).matches
    dossier, pack = made_file(installation, "dossier.pdf"), made_file(installation, "pack.zip")
    assert dossier.count('id="judgments-') == len(sample_items.EXAMPLES) and "drawn by lot" in dossier
    assert "Worded then:</b> Asked as rating?" in dossier
    assert b"1 item was reworded" in pack["pack.pdf"]
    assert {*pd.read_csv(BytesIO(pack["data/results.csv"]))["item"]} == {*sample_items.EXAMPLES}


def test_the_judgments_come_as_a_workbook(installation):
    lead = installation.create().open(1).rate(7, 8, 9).close(1).coordinator()
    response = lead.client.get(f"{RECORD}/files/judgments.xlsx")
    assert response.mimetype.endswith("spreadsheetml.sheet")
    assert sorted(pd.read_excel(BytesIO(response.data), engine="openpyxl")["rating"]) == [7, 8, 9]


def test_entering_and_signing_off(installation):
    lead = installation.create().open(1).rate(7, 8, 9).close(1).coordinator()
    assert "Purpose: nothing has been entered" in lead.open(RECORD).text
    stale = lead.page
    lead.open(f"{RECORD}/minutes")
    refused = lead.submit({"text": "We met.", "day": "2031-01-01"}, button="Add")
    assert refused.status == 422 and "still to come" in refused.text and "We met." in refused.html
    lead.open(f"{RECORD}/purpose")
    page = lead.submit({"text": "<i>Dosing</i>"}, button="Add")
    assert "Purpose: nothing" not in page.text and "<i>Dosing</i>" in page.text
    assert "has changed since" in lead.submit({"capacity": "chair"}, button="Sign off", page=stale).text
    assert "Signed off by Lead" in lead.submit({"capacity": "chair"}, button="Sign off").text
    assert recompute(made_file(installation, "bundle.zip")).account.sign_offs
    add_statement(installation, "purpose")
    assert "Changed since it was last signed off" in lead.open(RECORD).text

    assert verify(installation.site)
    for change, message in [
        ("UPDATE recordentry SET statement = replace(statement, 'chair', 'king')", "altered"),
        ("DELETE FROM recordentry", "removed"),
        ("INSERT INTO recordentry VALUES (1, 1, '{}')", "inserted"),
    ]:
        installation.sql(change)
        with pytest.raises(Refused, match=rf"statement of audit entry \d+ was {message}"):
            verify(installation.site)


def test_a_change_after_trial_data_needs_a_rationale_and_an_authoriser(installation):
    installation.create().open(1).rate(7, 8, 9).close(1)
    add_item(installation.site, installation.study, text="Sleep", by="Lead", now=installation.now)
    add_statement(installation.open(2), "data", day="2027-03-15")
    add_statement(installation, "deviations", day="2027-03-18")
    assert "was added on 2027-03-18, after trial data" in missing(installation)
    add_statement(installation, "deviations", day="2027-03-18", authoriser="The steering committee")
    assert "after trial data" not in missing(installation)
    assert recompute(made_file(installation, "bundle.zip")).matches


def test_nothing_is_published_before_it_is_released(installation):
    lead = installation.create(review_gate=True).coordinator()
    assert "has closed yet" in lead.open(f"{RECORD}/files/dossier.pdf").text
    installation.open(1).rate(7, 8, 9).close(1)
    with pytest.raises(Refused, match="Release"):
        made_file(installation, "pack.zip")


def test_the_dossier_is_tagged_and_leads_to_every_judgment(finished, pango):
    pdf = PdfReader(BytesIO(finished.coordinator().client.get(f"{RECORD}/files/dossier.pdf").data))
    text = " ".join(word for page in pdf.pages for word in page.extract_text().split())
    root = pdf.trailer["/Root"]
    tags = list(structure(root["/StructTreeRoot"]))
    assert root["/MarkInfo"]["/Marked"] and root["/Lang"] == "en"
    assert {"/H1", "/H2", "/P", "/Table", "/TH", "/Link", "/Figure"} <= {tag["/S"] for tag in tags}
    assert all(tag.get("/Alt") for tag in tags if tag["/S"] == "/Figure")
    assert re.findall(r"Part (\d)\.", text) == list("12345678")
    assert "Selection of experts: nothing has been entered" in text and "One holds shares." in text
    assert re.search(r"the judgments on item 2, page \d", text) and not re.search("Zq|Secret", text)
    html = made_file(finished, "dossier.pdf")
    table = re.search(r'id="judgments-1".*?</table>', html, re.DOTALL)[0]
    assert sorted(re.findall(r"Round&nbsp;(\d): <b>(\d)", table)) == [
        *(("1", str(rating)) for rating in range(3, 10)),
        *[("2", "8")] * 6,
    ]
    assert "<b>pain" not in html


def test_the_pack_tells_what_happened_and_hides_what_the_panel_cannot_see(finished):
    files = made_file(finished, "pack.zip")
    documents = [Document(BytesIO(files[f"{name}.docx"])) for name in ("pack", "supplement", "checklists")]
    cells = [
        cell.text for word in documents for table in word.tables for row in table.rows for cell in row.cells
    ]
    text = " ".join([*(each.text for word in documents for each in word.paragraphs), *cells])
    assert "7 of 7 in round 1 and 6 of 7 in round 2" in text and "6/7 (86%)" in cells
    assert "To choose outcomes." in text and "Limitations (missing)" in cells
    plain = [
        content.decode() for name, content in files.items() if not name.endswith((".docx", ".xlsx", ".png"))
    ]
    # The patients' figures would give away the two surgeons' by subtraction.
    assert (
        re.findall(
            "P-[A-Z0-9]{3}|surgeon|patient(?!s, carers|</th><td[^>]*>5/| 5/)|wakes|Secret|holds shares",
            " ".join([text, *plain]),
        )
        == []
    )
    figures = [ElementTree.fromstring(files[f"figures/figure-{n}.svg"]).tag for n in (1, 2, 3)]
    assert figures == ["{http://www.w3.org/2000/svg}svg"] * 3

    results, codebook = (pd.read_csv(BytesIO(files[f"data/{name}.csv"])) for name in ("results", "codebook"))
    assert {*results.columns, *results["measure"]} <= {*codebook["name"]}
    assert results.query("item == 'pain' and measure == 'median'")["value"].astype(float).tolist() == [6, 8]
    assert "'=1+1" in files["data/items.csv"].decode()
    assert load_workbook(BytesIO(files["data/results.xlsx"]))["items"]["E2"].data_type == "s"


@settings(max_examples=10)
@given(st.lists(st.text(), max_size=30))
def test_any_text_makes_a_workbook_with_no_formula(texts):
    sheet = load_workbook(BytesIO(workbook({"a": pd.DataFrame({"h": [f"={t}" for t in texts]})})))["a"]
    assert [cell.data_type for cell in sheet["A"]] == ["s"] * (len(texts) + 1)


def test_the_methods_and_the_flow_chart_account_for_every_person_and_item(installation):
    site, study = installation.create(groups=[""] * 7).open(1).site, installation.study
    lead = {"by": "Lead", "now": installation.now}
    add_people(site, study, [Invitee(address(7), NAMES[7])], **lead)
    erase_person(site, study, seat_of(installation, 6), **lead)
    extend_personal_deadline(
        site,
        study,
        seat_of(installation, 5),
        closes=installation.round(1).closes + timedelta(hours=1),
        **lead,
    )
    add_item(site, study, text="Sleep?", **lead)
    drop(site, study, "other", reason="Nothing came of it.", **lead)
    installation.rate(7, 8, 9, 9).close(1).go(timedelta(hours=2)).open(2).rate(8, 8, 9)
    erase_person(site, study, seat_of(installation, 3), by="Lead", now=installation.now)
    files = made_file(installation.close(2), "pack.zip")

    assert ElementTree.fromstring(files["figures/figure-1.svg"]).get("aria-label") == (
        "Round 1: 1 person joined late, 1 in all no longer on the panel, "
        "7 people invited: 4 answered (57%), 3 did not, "
        "3 items asked: 1 consensus in, 2 with too few answers to show. "
        "Round 2: 2 in all no longer on the panel, 6 people invited: 3 answered (50%), 3 did not, "
        "1 item dropped before this round, 1 item added to this round, "
        "3 items asked: 1 consensus in, 2 with too few answers to show."
    )
    for told in (
        "1 person joined after round 1 had opened.",
        "no longer on the panel: 1 in round 1 and 2 in round 2.",
        "A later deadline for one person was granted on 1 occasion.",
        "2 people were erased",
    ):
        assert told in files["pack.pdf"].decode()


def test_evidence_that_was_swapped_in_a_bundle_is_named(installation):
    attached = {"file": "registry.csv", "digest": sha256(b"61,203").hexdigest(), "size": 6}
    dossier = {"text": "A registry.", "attachments": [attached | {"content": b"61,203"}]}
    installation.create(items=[ITEMS[0] | {"dossier": dossier}])
    files = made_file(installation.open(1).rate(7, 8, 9).close(1), "bundle.zip")
    assert recompute(files).matches
    with pytest.raises(Refused, match="attachment of item “pain” was altered"):
        recompute(forged(files, f"evidence/{attached['digest']}.csv", lambda _: b"16,203"))


def test_no_file_tells_who_answered_before_a_correction(installation):
    installation.create().open(1).rate(7)
    change = {"text": "At night?", "help": "", "new_meaning": False}
    revise_item(installation.site, installation.study, "pain", **change, by="Lead", now=installation.now)
    installation.rate(None, 8, 9).close(1)
    assert re.findall(r"Round&nbsp;1, version (\d)", made_file(installation, "dossier.pdf")) == ["2"] * 3
    assert recompute(made_file(installation, "bundle.zip")).matches
    assert "item_version" not in json.loads(made_file(installation, "bundle.zip")["rounds/1/answers.json"])


@pytest.mark.parametrize("naming", ["anonymous", "listed", "attributed"])
@pytest.mark.databases("sqlite")
def test_experts_are_named_only_as_far_as_they_were_told(installation, naming):
    installation.create(naming=naming).open(1)
    told = installation.visitor().open(installation.link(0)).text
    assert ("under a random code, not a name" in told) == (naming != "attributed")
    assert ("You will be named as a member" in told) == (naming == "listed")
    assert ("This study is not anonymous" in told) == (naming == "attributed")
    installation.rate(2, 7, 8).close(1)

    dossier = made_file(installation, "dossier.pdf")
    assert re.findall(r"Zq(\w)last", dossier) == ([] if naming == "anonymous" else list("abc"))
    assert not re.search(r"Zq\w+\W{0,9}(b|br)?\W{1,4}P-", dossier)
    if naming == "attributed":
        assert re.search(r"Zqalast<br>P-\w+</th><td>Round&nbsp;1: <b>2<", made_file(installation, WITH_NAMES))
        erase_person(installation.site, installation.study, seat_of(installation, 0), now=installation.now)
        assert re.findall(r"Zq(\w)last<br>", again := made_file(installation, WITH_NAMES)) in (
            ["b", "c"],
            ["c", "b"],
        )
        assert "1 person was later erased" in again and verify(installation.site)
    else:
        refused = installation.coordinator().open(RECORD)
        assert "dossier with names" not in refused.text
        with pytest.raises(Refused, match="were promised"):
            made_file(installation, WITH_NAMES)
    joinings = installation.sql("SELECT actor FROM auditentry WHERE action = 'names.joined'")
    assert len(joinings) == 2 * (naming == "attributed")
    if naming == "attributed":
        files = made_file(installation, "pack.zip") | made_file(installation, "bundle.zip")
        assert not any(
            b"Zq" in text for name, text in files.items() if not name.endswith((".docx", ".xlsx", ".png"))
        )


def test_the_dossier_tells_of_a_likely_slip_and_of_a_supposition_that_was_overtaken(installation):
    then = {
        "id": "then",
        "kind": "conditional",
        "given": "revision",
        "text": "And then?",
        "min": 0,
        "max": 100,
    }
    installation.create(items=[ITEMS[1], then]).open(1)
    for person, numbers in enumerate([(0.1, 0.3, 0.5), (10, 30, 50), (10, 20, 50)]):
        installation.answer(person, quantiles(*numbers) | quantiles(5, 10, 20, "then"))
    expert = installation.visitor()
    expert.open(f"{installation.link(2)}/1/1")
    expert.submit({"revision.p50": "40"})
    dossier = made_file(installation.close(1), "dossier.pdf")
    assert dossier.count("Did you mean 10, 30 and 50?") == 1
    assert re.findall(r"supposed (\d+), but their best guess was (\d+)", dossier) == [("20", "40")]


@pytest.mark.parametrize("name", ["pack.zip", WITH_NAMES])
def test_a_slow_file_shows_its_progress_and_is_made_once(installation, monkeypatch, name):
    lead = installation.create(naming="attributed").open(1).rate(7, 8, 9).close(1).coordinator()
    begun, go_on, made = Event(), Event(), []

    def slowly(site, study, name, by):
        made.append(name)
        report_progress("Drawing figure 2 of 3")
        begun.set()
        assert go_on.wait(60)
        return b"The file"

    monkeypatch.setattr(record_pages, "record_file", slowly)
    monkeypatch.setattr(waiting, "WAIT_SECONDS", 0)
    monkeypatch.setattr(waiting, "BROWSER_WAIT_SECONDS", 0)
    address = f"{RECORD}/names" if name == WITH_NAMES else f"{RECORD}/files/{name}"
    if name == WITH_NAMES:
        assert lead.client.get(address).status_code == 302 and not made
        lead.open(RECORD)
        assert lead.submit(button="Download the dossier with names").status == 202
    else:
        assert lead.client.get(address).status_code == 202
    assert begun.wait(60) and "Drawing figure 2 of 3" in lead.client.get(address).text
    monkeypatch.setattr(waiting, "WAIT_SECONDS", 60)
    go_on.set()
    assert (lead.client.get(address).data, made) == (b"The file", [name])
