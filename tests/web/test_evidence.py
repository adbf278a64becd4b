from hashlib import sha256

import pytest

from delphi.errors import Refused
from delphi.files.study import read_study
from delphi.workflow.answers.results.summaries import summary_links
from delphi.workflow.record.verification import verify
from delphi.workflow.rounds.evidence import reissue_dossiers
from delphi.workflow.studies.studies import create_study
from tests.support.data import criteria
from tests.support.installation import address
from tests.support.studies import summary_link

FIRST, SECOND = b"%PDF-1.7 first", b"%PDF-1.7 second"
STUDY = """
slug = "prior"
title = "Prior"
panel = "panel.csv"
rounds = [{opens = 2027-03-01, closes = 2027-03-15}, {opens = 2027-03-18, closes = 2027-04-01}]
[[items]]
id = "pain"
kind = "rating"
text = "%s"
target = "At <rest>"
dossier = {text = "Two <b>trials</b>", attachments = %s}
"""


@pytest.fixture
def written(tmp_path):
    folder = tmp_path / "study"
    folder.mkdir()
    (folder / "panel.csv").write_text("email,name\n" + "".join(f"{address(k)},N{k}\n" for k in range(4)))

    def write(content=FIRST, attachments='["études.pdf"]', text="Pain?"):
        for name in ("études.pdf", "page.html", "../outside.pdf"):
            (folder / name).write_bytes(content)
        (folder / "study.toml").write_text(STUDY % (text, attachments), encoding="utf-8")
        return read_study(folder / "study.toml")

    return write


@pytest.fixture
def begun(installation, written):
    installation.study = create_study(installation.site, *written(), now=installation.now)
    return installation.open(1).rate(7, 8, 9)


def file(content):
    return f"evidence/{sha256(content).hexdigest()}"


def issue(installation, study):
    return reissue_dossiers(installation.site, study[0], by="command", now=installation.now)


def test_an_expert_reads_the_target_and_downloads_the_evidence(begun):
    expert = begun.expert(0)
    assert "At <rest>" in expert.page.text and "Two <b>trials</b>" in expert.page.text
    expert.follow("études.pdf")
    assert (expert.response.data, expert.response.mimetype) == (FIRST, "application/pdf")
    assert expert.response.headers["Content-Disposition"].startswith("attachment;")
    assert expert.response.headers["Cache-Control"] == "no-store"


def test_only_that_studys_people_reach_a_file(begun):
    def gets(visitor, base):
        visitor.open(f"{base.rstrip('/')}/{file(FIRST)}")
        return visitor.response.data == FIRST

    with begun.close(1).site.db.read() as db:
        summary = summary_links(begun.site, db, begun.study.id)[1]
    assert gets(begun.visitor(), summary) and gets(begun.coordinator(), "/studies/prior")
    assert not gets(begun.visitor(), "/studies/prior")
    assert not gets(begun.visitor(), begun.link(3)), "before consent"
    assert not gets(begun.visitor(), begun.link(0) + "x")
    other = begun.create(rounds=[{"opens": "2027-03-01", "closes": "2027-05-01"}]).open(1)
    assert not gets(other.expert(0), other.link(0))


def test_each_answer_records_the_version_that_was_seen(begun, written):
    with pytest.raises(Refused, match="round 1 is under way"):
        issue(begun, written(SECOND))
    issue(begun.close(1), written(SECOND))
    expert = begun.open(2).expert(0)
    assert "version 2" in expert.page.text
    assert "Version 1, from round 1" in expert.follow("Every version").text
    assert "Version 2, from round 2" in expert.page.text
    export = begun.rate(7, 8, 9).close(2).export()
    assert set(zip(export["round"], export.item_version, strict=True)) == {("1", "1"), ("2", "2")}
    with begun.site.db.read() as db:
        links = summary_links(begun.site, db, begun.study.id)
    assert [begun.visitor().open(links[round] + file(SECOND)).status for round in (1, 2)] == [404, 200]
    assert verify(begun.site)


@pytest.mark.parametrize(
    ("edit", "words"), [({}, "no dossier differs"), ({"text": "Ache?"}, "differs in more than its dossier")]
)
def test_only_a_changed_dossier_can_be_issued(begun, written, edit, words):
    with pytest.raises(Refused, match=words):
        issue(begun.close(1), written(**edit))


@pytest.mark.parametrize(
    "statement",
    [
        *(f"UPDATE attachedfile SET content = x'00' WHERE content = x'{c.hex()}'" for c in (FIRST, SECOND)),
        "DELETE FROM attachedfile",
        "DELETE FROM itemversion WHERE version = 2",
        "UPDATE itemversion SET spec = replace(spec, 'Two', 'Ten') WHERE version = 2",
        "INSERT INTO itemversion SELECT study_id, item, 3, position, spec FROM itemversion WHERE version = 2",
    ],
)
@pytest.mark.databases("sqlite")
def test_verify_notices_altered_evidence(begun, written, statement):
    issue(begun.close(1), written(SECOND))
    assert begun.sql(statement)
    with pytest.raises(Refused, match=r"of item “pain” was (altered|removed|inserted)"):
        verify(begun.site)


@pytest.mark.parametrize(
    ("attachments", "words"),
    [
        ('["missing.pdf"]', r"item 1 \(pain\): the attachment “missing.pdf”: cannot be read"),
        ('["page.html"]', "cannot be attached"),
        ('["../outside.pdf"]', "must be in the study file’s folder"),
        ("[3]", "must name its file"),
        ('"études.pdf"', "attachments"),
    ],
)
def test_an_attachment_that_cannot_be_served_is_refused(written, attachments, words):
    with pytest.raises(Refused, match=words):
        written(attachments=attachments)


def test_an_attachment_has_a_size_limit(written):
    with pytest.raises(Refused, match="larger than the limit of 10 MB"):
        written(bytes(10_000_001))


def test_the_evidence_on_an_item_with_criteria_is_in_each_readers_language(installation):
    french = {"fr": {"title": "Genou", "items": {"pain": {"text": "Douleur au repos"}}}}
    items = [criteria.ITEMS[0] | {"dossier": {"text": "Two trials"}}]
    installation.create(criteria=criteria.CRITERIA, items=items, translations=french).open(1)
    for person in range(3):
        installation.answer(person, criteria.rated("pain", 8, 4))
    installation.close(1).sql("UPDATE participant SET language = 'fr'")
    reader = installation.visitor()
    reader.open(f"{summary_link(installation, 1)}?language=fr")
    for page in (reader.open("evidence/"), installation.visitor().open(f"{installation.link(0)}/evidence/")):
        assert page.status == 200 and '<html lang="fr"' in page.html
        assert all(words in page.text for words in ("Genou", "Douleur au repos", "Two trials"))
